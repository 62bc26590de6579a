"""Each participant counts once. All the data are invented."""

from pathlib import Path

import numpy as np
import pytest

from clozeit.core.errors import ClozeitError
from clozeit.corpus.behavioral.loader import read_participant_data
from clozeit.corpus.loader import read_study
from support.participant_files import (
    SENTENCE_TEXTS,
    capture_load_error,
    count_participants,
    load_participant_data,
    parse_hint,
    write_rows,
)

pytestmark = pytest.mark.usefixtures("in_tmp_path")

RESPONSES = [[7, 3, 6, 2, 5, 4], [6, 2, 7, 4, 5, 3], [5, 4, 7, 1, 6, 2], [7, 1, 5, 3, 4, 4]]
FORM = {"path": "form.csv", "measures": ["rating"]}
LISTS = {"path": "list-*.csv", "measures": ["rating"]}


def write_form(responses, **columns):
    timestamps = [f"2024/03/01 10:{minute:02}:00" for minute in range(len(responses))]
    rows = zip(timestamps, *columns.values(), *zip(*responses, strict=True), strict=True)
    write_rows("form.csv", [("Informazioni cronologiche", *columns, *SENTENCE_TEXTS.values()), *rows])


def write_ratings(name, rows):
    write_rows(name, [("participant", "sentence_id", "rating"), *rows])


def write_numbered_lists():
    for number, sentence_id in ((1, "s1"), (2, "s2")):
        write_ratings(
            f"list-{number}.csv", [(person, sentence_id, person + number) for person in range(1, 5)]
        )


def test_form_submitted_three_times_is_an_error():
    write_form([RESPONSES[0], *[RESPONSES[1]] * 3, *RESPONSES[2:]])
    assert "rows 3, 4 and 5 have the same answers" in capture_load_error({"sentences": FORM})


def test_form_without_its_repeats_has_four_participants():
    write_form(RESPONSES)
    assert count_participants(load_participant_data({"sentences": FORM})) == 4


def test_identical_responses_are_distinct_with_participant_none():
    write_form([*RESPONSES, RESPONSES[-1]])
    hint = parse_hint(capture_load_error({"sentences": FORM}), "columns")
    assert count_participants(load_participant_data({"sentences": FORM | hint})) == 5


def test_identical_responses_with_distinct_addresses_are_distinct_participants():
    write_form([*RESPONSES, RESPONSES[-1]], Email=[f"{letter}@example.org" for letter in "abcde"])
    assert count_participants(load_participant_data({"sentences": FORM})) == 5


def test_repeated_address_is_an_error():
    write_form(RESPONSES, Email=["a@example.org", "b@example.org", "A@example.org ", ""])
    assert 'rows 2 and 4 have the same "Email"' in capture_load_error({"sentences": FORM})


@pytest.mark.parametrize("seed", range(5))
def test_chance_agreement_under_ceiling_effect_is_accepted(seed):
    write_form(np.random.default_rng(seed).choice([5, 6, 7], (60, 6), p=[0.1, 0.2, 0.7]).tolist())
    assert count_participants(load_participant_data({"sentences": FORM})) == 60


def test_spellings_of_one_id_are_one_participant():
    rows = [("P1", "s1", 7), ("p1", "s2", 6), ("P1.", "s3", 5), ("P 01", "s4", 4), ("P11", "s1", 3)]
    write_ratings("list-1.csv", [*rows, ("P1.1", "s1", 2)])
    actual = load_participant_data({"sentences": LISTS}).rows["sentences"]["participant"].tolist()
    assert actual == ["P001"] * 4 + ["P002", "P003"]


def test_spellings_of_one_id_with_the_same_sentence_are_an_error():
    write_ratings("list-1.csv", [("P1", "s1", 7), ("p1", "s1", 6)])
    assert 'row 3: participant "p1" differs only in spelling from "P1"' in capture_load_error(
        {"sentences": LISTS}
    )


def test_overlapping_serial_ids_across_files_are_an_error():
    write_numbered_lists()
    assert 'participant "1" occurs in both list-1.csv and list-2.csv' in capture_load_error(
        {"sentences": LISTS}
    )


@pytest.mark.parametrize(("setting", "expected"), [("separate", 8), ("shared", 4)])
def test_participant_ids_setting_selects_separate_or_shared_ids(setting, expected):
    write_numbered_lists()
    assert (
        count_participants(load_participant_data({"sentences": LISTS | {"participant_ids": setting}}))
        == expected
    )


def test_overlapping_serial_ids_across_lists_are_an_error():
    write_rows(
        "list-1.csv",
        [("participant", "lista", "sentence_id", "rating"), (1, "A", "s1", 7), (1, "B", "s2", 3)],
    )
    message = capture_load_error({"sentences": LISTS})
    assert (
        count_participants(
            load_participant_data({"sentences": LISTS | parse_hint(message, "participant_ids")})
        )
        == 2
    )


def test_unique_id_in_two_files_is_one_participant():
    write_ratings("list-1.csv", [("5f3a9c77e1", "s1", 7)])
    write_ratings("list-2.csv", [("5f3a9c77e1", "s2", 3)])
    assert count_participants(load_participant_data({"sentences": LISTS})) == 1


def write_time_files(*names):
    for name in names:
        write_rows(
            name, [("sentence_id", "token", "word", "ms"), ("s1", 1, "Il", 312), ("s1", 2, "pescatore", 407)]
        )
    return {"path": "*.csv", "measures": ["ms"]}


def test_downloaded_copy_of_a_file_counts_once():
    assert count_participants(load_participant_data({"words": write_time_files("a.csv", "a (1).csv")})) == 1


def test_identical_times_under_another_name_are_an_error():
    entry = write_time_files("a.csv", "b.csv")
    message = capture_load_error({"words": entry})
    assert (
        count_participants(load_participant_data({"words": entry | parse_hint(message, "participant_ids")}))
        == 2
    )


def write_answers(answers):
    write_rows(
        "a.csv",
        [
            ("participant", "sentence_id", "target_id", "answer"),
            *((name, "s3", "forno", answer) for name, answer in answers),
        ],
    )


def test_repeated_cloze_answer_counts_once():
    write_answers([("a", "forno"), ("a", "Forno"), ("b", "frigo")])
    assert load_participant_data({"answers": "a.csv"}).tables["answers"]["count"].tolist() == [1, 1]


def test_two_cloze_answers_of_one_participant_are_an_error():
    write_answers([("a", "forno"), ("a", "frigo")])
    hint = parse_hint(capture_load_error({"answers": "a.csv"}), "columns")
    assert load_participant_data({"answers": {"path": "a.csv"} | hint}).tables["answers"][
        "count"
    ].tolist() == [1, 1]


def test_participants_file_cannot_also_be_the_corpus():
    Path("both.csv").write_text(
        f"id,genre,text,participant,rating\ns1,lab,{SENTENCE_TEXTS['s1']},Anna,7\n", "utf-8"
    )
    human = {"sentences": {"path": "both.csv", "measures": ["rating"]}}
    settings, corpus = read_study([], {"corpus": "both.csv", "human": human})
    with pytest.raises(ClozeitError, match="is also under corpus"):
        read_participant_data(settings.human, corpus)
