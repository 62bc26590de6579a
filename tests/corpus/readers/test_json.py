"""JSON and JSON Lines files are read as sheets."""

import json

import pytest

from clozeit.config.sources import FileSource
from clozeit.core.errors import ClozeitError
from clozeit.corpus.raw_records import DiagnosticCollector
from clozeit.corpus.readers.columns import ColumnSpec
from clozeit.corpus.readers.frequency_list import read_frequency_list
from clozeit.corpus.readers.numbers import read_numbers
from clozeit.corpus.readers.table import read_table

RECORDS = [
    {"buona": "Le ragazze cantano in coro.", "errata": "Le ragazze canta in coro.", "n_coppia": 1},
    {"buona": "Il treno parte alle otto.", "errata": "Il treno partono alle otto.", "n_coppia": 2},
    {"buona": "I nonni abitano in città.", "errata": "I nonni abita in città.", "n_coppia": 3},
]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.ndjson", "a.txt", "a.csv", "a"])
@pytest.mark.parametrize("content", [LINES, json.dumps(RECORDS, indent=2)], ids=["lines", "list"])
def test_records_are_rows_under_any_suffix(read_texts, name, content):
    assert read_texts(name, content, columns={"text": "buona"}) == [record["buona"] for record in RECORDS]


@pytest.mark.parametrize("name", ["a.jsonl", "a.txt"])
def test_unknown_keys_are_listed_in_error(read_file, name):
    with pytest.raises(ClozeitError, match=r'"buona", "errata".*columns: \{text: HEADER\}'):
        read_file(name, LINES)


def test_json_with_format_text_is_rejected(read_file):
    with pytest.raises(ClozeitError, match=r"is JSON.*remove format"):
        read_file("a.txt", LINES, format="text")


def test_user_column_values_are_kept_as_text(read_file):
    content = (
        '{"text": "Piove.", "a": 1.10, "b": null, "c": true}\n{"d": {"x": "y"}, "a": NaN, "text": "Tace."}'
    )
    assert [sentence.user_columns for sentence in read_file("a.jsonl", content).sentences] == [
        {"a": "1.10", "b": "", "c": "true", "d": ""},
        {"a": "", "b": "", "c": "", "d": '{"x": "y"}'},
    ]


def test_targets_may_be_a_list(read_file):
    (sentence,) = read_file("a.json", '[{"text": "Cade la neve.", "targets": ["cade", "neve"]}]').sentences
    assert sentence.targets == ("cade#1", "neve#1")


def test_json_number_has_no_thousands_separator(tmp_path):
    (path := tmp_path / "a.json").write_text('[{"time": 1.234}, {"time": 987}]')
    rows = list(read_table(FileSource(path=str(path)), ColumnSpec(["time"]), DiagnosticCollector()).records)
    assert read_numbers(rows, "time", []) == [1.234, 987]


def test_frequency_list_is_read_from_json(tmp_path):
    (path := tmp_path / "a.json").write_text('[{"word": "di", "count": 900}, {"word": "neve", "count": 12}]')
    assert read_frequency_list(FileSource(path=str(path))).values == {"di": 900, "neve": 12}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('{"text": "Piove."}\n\n{"text": "Tace.",}\n', "line 3: this is not valid JSON"),
        ('{"text": "Piove."\n{"text": "Tace."}\n', "line 1: this is not valid JSON"),
        ("[{'text': 'Piove.'}]", "line 1: this is not valid JSON"),
        ('{"text": "Piove."}\n{"text": "Tace.", "text": "Va."}', 'line 2: the key "text" occurs twice'),
        ('[{"text": "Piove."}, {"txet": "Tace."}]', "row 2: the record has no sentence"),
        ('[{"text": "Piove."}, {"text": null}]', "row 2: the record has no sentence"),
        ('[{"text": ["Cade", "la", "neve"]}]', "row 1: text .* is a JSON list or object"),
        ('[{"text": 12}]', "row 1.* has no words"),
        ('["Piove.", "Tace."]', 'row 1: "Piove." is not a JSON object'),
        ('{"data": [{"text": "Piove."}]}', "not a list of records"),
        ('[{"text": "Piove.", "note": "\\ud83d"}]', "half a character"),
        pytest.param('{"a": ' * 100_000, "nested too deep", id="deep"),
    ],
)
@pytest.mark.parametrize("name", ["a.json", "a.txt"])
def test_invalid_json_error_has_location(read_file, name, content, expected):
    with pytest.raises(ClozeitError, match=expected):
        read_file(name, content)
