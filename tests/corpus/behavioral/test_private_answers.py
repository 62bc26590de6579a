"""Cloze answers that could identify a participant are replaced with placeholders."""

import csv

import pytest

from clozeit.corpus.behavioral.loader import read_participant_data
from clozeit.corpus.loader import read_study

PRIVATE = [
    "anna.neri@example.com",
    "347 123 4567",
    "Anna Neri",
    "anna neri",
    "Zampieron",
    "via Roma 12",
    "non lo so, chiedete a me",
]
ORDINARY = ["divano", "Divano!", "ottomana", "sofà-letto", "letto matrimoniale", "l'amaca", "Roma", "1990"]


def read_answers(tmp_path, answers):
    (tmp_path / "corpus.csv").write_text("id,genre,text\ns1,lab,Il gatto dorme sul divano.\n", "utf-8")
    with (tmp_path / "answers.csv").open("w", encoding="utf-8", newline="") as file:
        rows = [(f"p{index}", "s1", "divano", answer) for index, answer in enumerate(answers)]
        csv.writer(file).writerows([("participant", "sentence_id", "target_id", "answer"), *rows])
    config = {"corpus": [str(tmp_path / "corpus.csv")], "human": {"answers": str(tmp_path / "answers.csv")}}
    settings, corpus = read_study([], config)
    return read_participant_data(settings.human, corpus)


@pytest.mark.parametrize("answer", PRIVATE)
def test_withheld_answer_is_still_counted(tmp_path, answer):
    data = read_answers(tmp_path, ["divano", answer, answer])
    assert data.rows["answers"]["typed"].tolist() == ["divano", "[withheld 1]", "[withheld 1]"]
    assert data.tables["answers"].set_index("answer")["count"].to_dict() == {"divano": 1, "[withheld 1]": 2}
    assert any(
        "identify a participant: 2." in warning.message
        for warning in data.warning_log.build_anonymized_warnings()
    )


def test_ordinary_answers_are_not_withheld(tmp_path):
    assert read_answers(tmp_path, ORDINARY).rows["answers"]["typed"].tolist() == ORDINARY


def test_packaged_answers_give_the_same_table(tmp_path):
    original = read_answers(tmp_path, PRIVATE + ORDINARY)
    packaged = read_answers(tmp_path, original.rows["answers"]["typed"])
    assert packaged.tables["answers"].equals(original.tables["answers"])
