import errno
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pandas as pd
import pytest

from clozeit.output.results.xlsx import write_workbook


def write_and_load(tmp_path, **tables):
    write_workbook(tables, tmp_path / "results.xlsx")
    return openpyxl.load_workbook(tmp_path / "results.xlsx")


def test_cells_keep_their_types(tmp_path):
    words = pd.DataFrame(
        {
            "word": ["città", None],
            "rank": pd.array([None, 12], dtype="Int64"),
            "bits": [1.23456789, float("nan")],
            "hit": [True, False],
            "word_hit": pd.array([None, True], dtype="boolean"),
        }
    )
    workbook = write_and_load(tmp_path, claims=pd.DataFrame({"claim": []}), words=words)
    assert workbook.sheetnames == ["claims", "words"]
    sheet = workbook["words"]
    assert list(sheet.values) == [
        tuple(words),
        ("città", None, 1.23456789, True, None),
        (None, 12, None, False, True),
    ]
    assert [sheet[address].data_type for address in ("A2", "B3", "C2", "D3", "E3")] == list("snnbb")


def test_header_is_frozen_with_filters(tmp_path):
    sheet = write_and_load(tmp_path, words=pd.DataFrame(0, index=range(2), columns=list("abcde")))["words"]
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", "A1:E3")


@pytest.mark.parametrize(
    "text", ["=SOMMA(A1)", "{=A1}", "010", "TRUE", "nan", "http://a.it", "<r>a & b</r>", " a "]
)
def test_text_is_written_literally(tmp_path, text):
    cell = write_and_load(tmp_path, sentences=pd.DataFrame({"text": [text]}))["sentences"]["A2"]
    assert (cell.value, cell.data_type, cell.hyperlink) == (text, "s", None)


@pytest.fixture
def special_sheet(tmp_path):
    """A sheet with markup, control characters, an empty text and a tiny probability."""
    table = pd.DataFrame({"<r>a</r>": ["a\x01b\r", "_x0041_", ""], "bits": 0.5, "probability": 1e-20})
    return write_and_load(tmp_path, words=table)["words"]


def test_float_columns_have_number_formats(special_sheet):
    assert [cell.number_format for cell in special_sheet[4]] == [
        "General",
        "0.000",
        "[<0.0001]0.0E+00;0.0000",
    ]


def test_empty_text_is_an_empty_cell(special_sheet):
    assert special_sheet["A4"].value is None


def test_control_characters_round_trip(special_sheet, tmp_path):
    # openpyxl decodes only some of the escapes in shared strings, so they are read from the XML.
    with zipfile.ZipFile(tmp_path / "results.xlsx") as archive:
        strings = ElementTree.fromstring(archive.read("xl/sharedStrings.xml"))
    texts = [openpyxl.utils.escape.unescape("".join(string.itertext())) for string in strings]
    assert texts == ["<r>a</r>", "a\x01b\r", "_x0041_", "bits", "probability"]


def test_streaming_reader_gets_every_row(special_sheet, tmp_path):
    streamed = openpyxl.load_workbook(tmp_path / "results.xlsx", read_only=True)["words"]
    assert [row[2] for row in streamed.values] == ["probability", 1e-20, 1e-20, 1e-20]


def test_overlong_text_is_truncated_with_a_note(tmp_path):
    text = write_and_load(tmp_path, sentences=pd.DataFrame({"before": ["a" * 40_000]}))["sentences"][
        "A2"
    ].value
    assert len(text) == 32_767
    assert text.endswith("the whole text is in sentences.csv]")


@pytest.mark.parametrize(("limit", "value"), [("MAX_ROWS", 3), ("MAX_CELLS", 6)])
def test_oversized_table_is_replaced_by_a_note(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(f"clozeit.output.results.xlsx.{limit}", value)
    table = pd.DataFrame({"a": range(4), "b": range(4)})
    workbook = write_and_load(tmp_path, candidates=table, words=table[:3])
    assert workbook.sheetnames == ["left_out", "words"]
    name, rows, note = list(workbook["left_out"].values)[1]
    assert (name, rows) == ("candidates", 4)
    assert "candidates.csv" in note


def test_table_passed_as_its_index_is_replaced_by_a_note(tmp_path):
    workbook = write_and_load(tmp_path, candidates=pd.DataFrame(index=range(4)))
    assert [row[:2] for row in workbook["left_out"].values] == [("table", "rows"), ("candidates", 4)]


def test_row_order_is_independent_of_the_index(tmp_path):
    workbook = write_and_load(tmp_path, words=pd.DataFrame({"n": range(5)}, index=[9, 3, 3, 0, 1]))
    assert [row[0] for row in workbook["words"].values] == ["n", 0, 1, 2, 3, 4]


def test_workbook_dates_are_constant(tmp_path):
    workbook = write_and_load(tmp_path, words=pd.DataFrame({"n": range(5)}))
    assert workbook.properties.created.year == workbook.properties.modified.year == 2000


def test_full_disk_raises_os_error(tmp_path, monkeypatch):
    def raise_disk_full(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        write_workbook({"words": pd.DataFrame({"word": ["neve"]})}, tmp_path / "results.xlsx")
    assert not list(tmp_path.iterdir())
