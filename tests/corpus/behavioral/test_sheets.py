"""Participants' sheets in the formats that programs save, and rows that match no sentence."""

from pathlib import Path

import openpyxl
import pytest

from clozeit.config.loader import load_config
from clozeit.core.errors import ClozeitError
from clozeit.corpus.behavioral.loader import read_participant_data
from clozeit.corpus.loader import read_corpus

SENTENCES = [
    {"id": "1", "genre": "news", "text": "La città dorme, perché è l'alba – un po' tardi."},
    {"id": "007", "genre": "news", "text": "Il papa e il re stanno ne' campi da ieri."},
    {
        "id": "p2",
        "genre": "poetry",
        "noncanonical": "Lenta scende la neve.",
        "canonical": "La neve scende lenta.",
    },
]


pytestmark = pytest.mark.usefixtures("in_tmp_path")


def read_sheet(kind, content, encoding="utf-8", path="people.csv"):
    if content:
        Path(path).write_text(content, encoding)
    entry = {"path": path} | ({} if kind == "answers" else {"measures": "ms"})
    config = load_config([], {"sentences": SENTENCES, "human": {kind: entry}})
    data = read_participant_data(config.settings.human, read_corpus(config, []))
    messages = " ".join(warning.message for warning in data.warning_log.private)
    return data.tables[kind].to_numpy().tolist(), messages


MEANS = [["1", "unspecified", 2, 250.25, 2], ["1", "unspecified", 5, 100, 1], ["p2", "canonical", 1, 90, 1]]


@pytest.mark.parametrize(
    "content",
    [
        "sentence_id,order,token,word,participant,ms\n1,,2,città,a,200.5\n1,,2,città,b,300\n1,,5,è,a,100\n"
        "p2,canonical,1,La,a,90\n",
        "Tempi\nSentence ID;Ordine;Token;Parola;Partecipante;MS\n1;;2;CITTÀ ;a;200,5\n1;;2;città;b;300\n;;;\n"
        "1;;2;città;c;NA\n1;;2;città;d;\n1;;5;è;a;100\n1;;6;l’alba;a;NA\n p2 ;Canonica;1;la;a;90\n",
        # As R writes it. One reader has two rows for a token, and counts once.
        '"","id","order","token","word","participant","ms"\n"1",1,NA,2,"città","a",100\n'
        '"2",1,NA,2,"città","a",301\n'
        '"3",1.0,NA,2.0,"città","b",300\n"4",1,NA,5,"è","a",100\n"5","p2","canonical",1,"La","a",90\n',
    ],
)
def test_times_are_averaged_over_participants_in_any_csv_dialect(content):
    assert read_sheet("words", content)[0] == MEANS


@pytest.fixture
def workbook_result(in_tmp_path):
    book = openpyxl.Workbook()
    rows = [
        (1, None, 2, 200.5),
        (1, None, 2, 300),
        (1, None, 2, None),
        (1, None, 5, 100),
        ("p2", "canonical", 1, 90),
    ]
    for row in [("sentence_id", "order", "token", "ms"), *rows]:
        book.active.append(row)
    book.save("people.xlsx")
    return read_sheet("words", "", path="people.xlsx")


def test_workbook_gives_the_same_means_as_csv(workbook_result):
    actual, _ = workbook_result
    assert actual == MEANS


def test_missing_workbook_data_emits_warnings(workbook_result):
    _, warnings = workbook_result
    assert "row 4: ms has no value" in warnings
    assert "no column word" in warnings


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("p3,canonical,1,La,5", 'row 3: the study has no sentence "p3".* 2 rows are like this: 3, 4'),
        (",,1,La,5", "row 3.*sentence_id is empty"),
        ("p2,,1,La,5", "row 3.*is a pair"),
        ("1,7,1,La,5", 'row 3.*no order "7"'),
        ("1,,0,La,5", 'row 3.*no token "0"; token is a number from 1 to 10'),
        ("1,,11,,5", 'row 3.*no token "11"'),
        ("1,,7,un,5", 'row 3.*token 7 of sentence "1" is "–", not "un"; that is token 8'),
        ("p2,noncanonical,2,neve,5", "row 3.*that is token 4"),
        ("1,,1,La,lento", 'row 3 .also row 4.: ms "lento" is not a number'),
    ],
)
def test_unmatched_row_is_an_error(row, expected):
    with pytest.raises(ClozeitError, match=expected):
        read_sheet("words", f"sentence_id,order,token,word,ms\n1,,1,La,5\n{row}\n{row}\n")


def test_answers_are_normalized_before_counting():
    answers = {
        "città": [" Città ", "CITTA'", "città.", "gente", "citta", "NA", "", "?"],
        "perché#1": ["perchè", "perche'", "Poiché", "poichè", "poiché", "dato  che"],
        "po": ["po'", "po’", "Po"],
    }
    rows = "".join(f"1;{gap};{answer}\n" for gap, gap_answers in answers.items() for answer in gap_answers)
    actual, warnings = read_sheet("answers", "sentence_id;target_id;Risposta\n" + rows, "cp1252")
    assert {tuple(row[2:]) for row in actual} == {
        ("città#1", "città", 3),
        ("città#1", "gente", 1),
        ("città#1", "citta", 1),
        ("perché#1", "perché", 2),
        ("perché#1", "poiché", 3),
        ("perché#1", "dato che", 1),
        ("po#1", "po", 3),
    }
    assert "row 7 (also row 8, row 9): there is no answer" in warnings


@pytest.mark.parametrize(
    ("gap", "typed", "answer"),
    [
        ("papa", "papa'", "papà"),
        ("e", "E’", "è"),
        ("re", "liberta'", "libertà"),
        ("re", "ne'", "né"),
        ("ne", "ne'", "ne"),
        ("da", "da'", "da'"),
        ("re", "'papa'", "papa"),
    ],
)
def test_final_apostrophe_is_an_accent_unless_word_is_truncated(gap, typed, answer):
    assert read_sheet("answers", f"sentence_id;target_id;answer\n007;{gap};{typed}\n")[0][0][3] == answer


def test_id_matches_without_leading_zeros():
    assert read_sheet("sentences", "sentence_id;ms\n7;3\n007;5\n") == ([["007", "unspecified", 4, 2]], "")


@pytest.mark.parametrize(
    ("kind", "content", "expected"),
    [
        ("words", "sentence_id;token;word;participant;ms\n1;1;La;a;1\n1;1;La;a;3", "row 3: a participant"),
        ("sentences", "ID;frase;ms\n1;7;5", "row 2: the column id is taken to name the sentence"),
        ("answers", "sentence_id;target_id;answer;count\n1;alba;ora;4\n1;alba;ora;4", "row 3: an earlier"),
    ],
)
def test_ambiguous_row_emits_warning(kind, content, expected):
    assert expected in read_sheet(kind, content)[1]


def test_duplicate_file_emits_warning():
    for name in ("a.csv", "a (1).csv"):
        Path(name).write_text("sentence_id,target_id,answer\n1,alba,ora\n")
    assert "a.csv is the same as a (1).csv" in read_sheet("answers", "", path="*.csv")[1]


def test_count_column_is_optional_per_worksheet():
    book, header = openpyxl.Workbook(), ("sentence_id", "target_id", "answer")
    for sheet, count_column in ((book.active, ()), (book.create_sheet(), ("count", 9))):
        sheet.append(header + count_column[:1])
        sheet.append((1, "alba", "ora", *count_column[1:]))
    book.save("people.xlsx")
    assert read_sheet("answers", "", path="people.xlsx")[0][0][-1] == 10


def test_counts_are_summed_over_wildcard_matches():
    Path("directory.csv").mkdir()
    for name, count in (("a [1].csv", 3), ("b.CSV", 2), ("~$b.csv", 50)):
        Path(name).write_text(f"sentence_id,target_id,answer,count\n1,alba#1,ora,{count}\n1,alba#1,una,0\n")
    assert read_sheet("answers", "", path="*.csv")[0] == [["1", "unspecified", "alba#1", "ora", 5]]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (
            "1,albe#1,ora,1,",
            'row 2: in sentence "1", target_id "albe#1" is not in the sentence; did you mean alba',
        ),
        ("1,alba#2,ora,1,", "row 2.*does not exist"),
        ("1,alba,ora,,", 'row 2: count is ""'),
        ("1,alba,ora,0.25,", 'row 2: count is "0.25"'),
        ("1,word 2,casa,1,La bella ___ dorme", "row 2.*restore the sentence as participants saw it"),
        ("1,alba,,1,", "no answer is filled in"),
    ],
)
def test_invalid_answer_row_is_an_error(row, expected):
    with pytest.raises(ClozeitError, match=expected):
        read_sheet("answers", f"sentence_id,target_id,answer,count,text\n{row}\n")


@pytest.mark.parametrize(
    ("human", "expected"),
    [
        ({"words": "times.csv"}, "human.words.measures is missing"),
        ({"sentences": {"path": "r.csv", "measure": "rating"}}, "did you mean measures"),
        ({"words": {"path": "t.csv", "measures": "token"}}, "name a column of numbers"),
    ],
)
def test_invalid_human_setting_is_an_error(human, expected):
    with pytest.raises(ClozeitError, match=expected):
        load_config([], {"human": human})
