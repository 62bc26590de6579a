import csv
import datetime
import hashlib
import io
import zipfile
from pathlib import Path

import openpyxl
import pytest

from clozeit.core import limits
from clozeit.core.errors import ClozeitError
from clozeit.corpus.loader import read_study

HEADER = ["id", "genre", "noncanonical", "canonical"]
ROWS = [
    ["1", "poetry", "Già nell'ombra, muta, tace la città.", "La città tace già muta nell'ombra."],
    ["NA", "news", '"No" è ciò che dice; ma perché?', 'Ciò che dice è "no"; ma perché?'],
]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load_corpus(content, name="a.csv", **entry):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_study([], {"corpus": [{"path": name, **entry}]})[1]


def to_rows(corpus):
    return [
        [sentence.id, sentence.genre, *(version.text for version in sentence.versions)]
        for sentence in corpus.sentences
    ]


def build_csv(rows, delimiter=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **options).writerows(rows)
    return text.getvalue()


def build_workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def build_zip(member):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as zipped:
        zipped.writestr(member, "x")
    return file.getvalue()


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be", "mac_roman", "cp850"]
)
@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_italian_excel_export_matches_clean_file(encoding, delimiter):
    header = ["ID", " Genere", "Non-canonical", "Frase canonica", "Note"]
    rows = [["Frasi", "", ""], [], header, ROWS[0], ["", "", ""], [*ROWS[1], "da rivedere"]]
    corpus = load_corpus(build_csv(rows, delimiter).encode(encoding))
    assert to_rows(corpus) == ROWS
    encoding_warnings = [
        f"read as {encoding.replace('_', '-')}: Già" in warning.message for warning in corpus.warnings
    ]
    assert encoding_warnings == ([] if encoding.startswith("utf") else [True])
    assert [sentence.user_columns for sentence in corpus.sentences] == [{"Note": ""}, {"Note": "da rivedere"}]
    assert str(corpus.sentences[1].location) == "a.csv, row 6"


@pytest.mark.parametrize(
    "content",
    [
        "sep=;\n" + build_csv([HEADER, *ROWS], ";"),
        build_csv([HEADER, *ROWS], lineterminator="\r", quoting=csv.QUOTE_ALL),
        "\n".join("\t".join(row) for row in [HEADER, *ROWS]),
        build_csv([HEADER, ROWS[0]]).encode("utf-8-sig") + build_csv([HEADER, ROWS[1]]).encode("utf-8-sig"),
        build_csv([HEADER, ROWS[0], *([a, b, d, c] for a, b, c, d in (HEADER, ROWS[1]))]),
        build_csv([["id", "genere", "frase", ""], ["", "", "non canonica", "canonica"], *ROWS]),
        build_workbook(A=[["id", None, "Frasi"], [None, "genere", "marcata", "non marcata"], *ROWS]),
        build_csv([["", *reversed(row)] for row in [HEADER, *ROWS]]),
        build_workbook(
            Leggimi=[["Frase"], ["Scrivere qui"]], Dati=[["Titolo"], [], HEADER, [1.0, *ROWS[0][1:]], ROWS[1]]
        ),
        build_workbook(Versi=[HEADER, ROWS[0]], Notizie=[HEADER, ROWS[1]]),
    ],
    ids=[
        "sep",
        "quoted",
        "typed",
        "joined",
        "swapped",
        "two header rows",
        "upper header row",
        "columns",
        "workbook",
        "sheets",
    ],
)
def test_other_layouts_match_clean_file(content):
    assert to_rows(load_corpus(content)) == ROWS


def test_marked_sentence_sheet_is_read_unmodified():
    corpus = load_corpus(build_csv([HEADER, ["a", "news", "'- Vieni qui.", ""]]).encode("utf-8-sig"))
    assert [(version.order, version.text) for version in corpus.sentences[0].versions] == [
        ("noncanonical", "- Vieni qui.")
    ]


def test_entry_keys_apply_to_sheet():
    content = "frase\nPiove, e tace.\nNevica.\n"
    corpus = load_corpus(content, "le mie frasi è.csv", genre="News", source="mine", min_words=2)
    assert [
        (sentence.genre, sentence.source, sentence.versions[0].text) for sentence in corpus.sentences
    ] == [("news", "mine", "Piove, e tace.")]
    assert corpus.checksums == {"le mie frasi è.csv": hashlib.sha256(content.encode()).hexdigest()}


def test_url_is_resolved_from_mirror(monkeypatch, tmp_path):
    checksum = load_corpus(build_csv([HEADER, *ROWS])).checksums["a.csv"]
    monkeypatch.setenv("CLOZEIT_MIRROR", str(tmp_path))
    assert (
        to_rows(read_study([], {"corpus": {"url": "https://example.invalid/a.csv", "sha256": checksum}})[1])
        == ROWS
    )


def test_space_after_quoted_cell_is_not_a_split():
    corpus = load_corpus('id, genre, noncanonical, canonical\n1, a, "Lenta, scende", Scende lenta.')
    assert to_rows(corpus) == [["1", "a", "Lenta, scende", "Scende lenta."]]


def test_integer_ids_drop_decimal_zeros():
    assert [
        sentence.id for sentence in load_corpus("id,genre,text\n1.0,a,Piove.\n2.0,a,Tace.").sentences
    ] == ["1", "2"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("id,genre,text\nSezione prima\n1,a,Piove.", "row 2: the row has no sentence"),
        ("genre;frase;\na;Lenta scende.;Scende lenta, lei.", 'row 2: column C contains "Scende lenta, lei."'),
        (build_workbook(A=[["genre", "text"], ["a", "Piove.", None, "x"]]), 'column D contains "x"'),
        (build_workbook(A=[["genre", "text"], ["a", "Piove."]], B=[["Tace."]]), 'sheet "B" has no header'),
        ("genre;frase;riordinata\na;Lenta scende.;Scende lenta.", '"riordinata" has the sentence\'s words'),
        ("a;Tace.\ngenre;text\na;Piove.", '"a Tace." is above the header'),
    ],
    ids=range(6),
)
def test_skipped_or_misplaced_content_emits_warning(content, expected):
    (warning,) = load_corpus(content).warnings
    assert expected in warning.message


def test_sheet_without_ids_keeps_user_columns():
    corpus = load_corpus(
        "Frasi\nitem,order,role,text, Plausibility \n"
        "1,canonical,target,Il cuoco ha tagliato il pane ieri sera.,6.40\n"
        "a,marked,target,Il pane lo taglia lui\n",
        genre="lab",
    )
    assert [(sentence.id, sentence.user_columns) for sentence in corpus.sentences] == [
        ("a-1", {"item": "1", "order": "canonical", "role": "target", "Plausibility": "6.40"}),
        ("a-2", {"item": "a", "order": "marked", "role": "target", "Plausibility": ""}),
    ]


@pytest.mark.parametrize("header", ["prime", "number", "gender", "fase", "target_pos", "canonicity", "test"])
def test_word_resembling_standard_header_is_user_column(header):
    corpus = load_corpus(f"{header},text\nsg,Piove.\npl,Piovono.", genre="a")
    assert [(sentence.id, sentence.user_columns) for sentence in corpus.sentences] == [
        ("a-1", {header: "sg"}),
        ("a-2", {header: "pl"}),
    ]
    assert not corpus.warnings


@pytest.mark.parametrize("header", ["N.", "numero", "number"])
def test_numbering_column_provides_ids_unless_repeated(header):
    assert [sentence.id for sentence in load_corpus(f"{header},text\n7,Piove.\n8a,Tace.").sentences] == [
        "7",
        "8a",
    ]
    assert [sentence.id for sentence in load_corpus(f"{header},text\n1,Piove.\n1,Tace.").sentences] == [
        "a-1",
        "a-2",
    ]


def test_duplicate_header_keeps_both_cells():
    (sentence,) = load_corpus("text,note,note\nPiove.,a,b").sentences
    assert sentence.user_columns == {"note": "a", "note (column C)": "b"}


def test_trailing_empty_columns_are_ignored():
    assert to_rows(load_corpus("frase;;\nPiove.;;", genre="a")) == [["a-1", "a", "Piove."]]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("id,genre,noncanonical,cannonical\n1,a,Piove.,Piove.", "did you mean canonical"),
        ("id,genre,text,tragets\n1,a,Piove.,piove", "did you mean targets"),
        ("id,genre,noncanonical,canonicl\n1,a,Piove.,Piove.", "did you mean canonical"),
        ("id,genre,text,source\n1,a,“Piove, e tuona.”", "row 2.*split at"),
        ('id,text,note\n1,Piove.,"mia\n2,Tace.,sua"', "row 2.*extends into"),
        (
            "text\nCittà.\n".encode() + "Perché più.".encode("cp1252"),
            "line 2.*the rest is in another encoding",
        ),
        (rb"{\rtf1 text\par Piove.}", "RTF"),
        ("id,genre,text,testo\n1,a,Piove.,Tace.", "both name text"),
        ("1,news,Piove.", "no row names the columns"),
        ("1,news,Piove forte oggi.\nid,genre,text\n2,news,Tace.", "above the header"),
        ("id,genre,text\n1,a,Piove, e tace.", "row 2.*more cells"),
        ("id,genre,text,source\n1,a,Piove, e tace.", "row 2.*split at"),
        ("genre,text,source\na,Lenta scende, sui tetti", 'row 2.*continue with " sui tetti"'),
        ("genre,text,source\na,«Piove!», disse.", 'row 2.*continue with " disse."'),
        ("id,genre,text,notes\n1,news,Piove forte,e tuona.", 'row 2.*continue with "e tuona."'),
        ("id,genre,text,,\n1,a,Piove, e tace,", "row 2.*split at"),
        ("id,genre,text\n1,a,Piove\ne tace.", "row 3.*continue the sentence above"),
        ('id,genre,text\n1,a,"Piove.\n2,a,Tace.\n', "row 2.*not closed"),
        ('id,genre,text\n1,a,"Piove.\n2,a,Tace."\n', "row 2.*extends into"),
        ('id,genre,text\n"1,a,Piove."', "whole row is in one cell"),
        ("id,genre,text\n1,a,Piove.\n2,,Tace.", "row 3.*genre is missing"),
        ("id;genre;text\n1;a;#NOME?", "spreadsheet's error"),
        ("id,genre,text\n1,a,Tace lâ€™anima.", "wrong encoding"),
        ("id,genre,text\n", "no sentences"),
        ("", "is empty"),
        (build_workbook(A=[HEADER, [datetime.date(2024, 2, 1), *ROWS[0][1:]]]), "row 2.*into a date"),
        (build_workbook(A=[HEADER, ["1", "a", "Piove.", "=C2"]]), "formula with no stored value"),
        (build_workbook(A=[["id;genre;text"], ["1;a;Piove."]]), "Text to Columns"),
        (build_workbook(A=[HEADER, *ROWS])[:-200], "damaged"),
        (build_zip("Index/Document.iwa"), "Numbers"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "has a password"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "file",
)
def test_malformed_sheet_error_names_cause(content, expected):
    with pytest.raises(ClozeitError, match=expected):
        load_corpus(content)


def test_oversized_unpacked_workbook_is_rejected(monkeypatch):
    monkeypatch.setattr(limits, "MAX_WORKBOOK_UNPACKED_BYTES", 20_000)
    with pytest.raises(ClozeitError, match="unpacks to"):
        load_corpus(build_workbook(A=[HEADER, *ROWS * 200]))


@pytest.mark.parametrize("write", [build_csv, lambda rows: build_workbook(A=rows)], ids=["text", "workbook"])
def test_row_limit_is_checked_before_parsing(monkeypatch, write):
    content = write([HEADER, *ROWS * 40])
    monkeypatch.setattr(limits, "MAX_SENTENCES", 10)
    monkeypatch.delattr(openpyxl, "load_workbook")
    with pytest.raises(ClozeitError, match=r"a\.csv has more than 10 rows"):
        load_corpus(content)


def test_merged_sentence_cell_keeps_targets_of_each_row():
    book = openpyxl.load_workbook(
        io.BytesIO(build_workbook(A=[["text", "targets"], ["Cade la neve.", "neve"], [None, "cade"]]))
    )
    book["A"].merge_cells("A2:A3")
    book.save(file := io.BytesIO())
    assert [sentence.targets for sentence in load_corpus(file.getvalue()).sentences] == [
        ("neve#1",),
        ("cade#1",),
    ]


def test_merged_cell_applies_only_to_its_rows():
    rows = [
        ["id", "genre", "text", "source"],
        [1, "poetry", "Ride.", "Mia"],
        [2, None, "Tace."],
        [3, "news", "Vota."],
    ]
    book = openpyxl.load_workbook(io.BytesIO(build_workbook(A=rows)))
    book["A"].merge_cells("B2:B3")
    book["A"].merge_cells("D2:D3")
    book.save(file := io.BytesIO())
    actual = [
        (sentence.genre, sentence.source) for sentence in load_corpus(file.getvalue(), "a.xlsx").sentences
    ]
    assert actual == [("poetry", "Mia"), ("poetry", "Mia"), ("news", "")]


@pytest.mark.parametrize("last", ["source", "notes"])
@pytest.mark.parametrize(
    ("row", "warning"),
    [
        ('"Piove forte,e tuona."', 'A space seems to be missing in "forte,e"'),
        ('"Piove forte",da rivedere.', ""),
        ("Piove forte.,da rivedere.", ""),
        ("Piove forte,Pascoli 1891.", ""),
        ("Piove forte,mia", ""),
    ],
)
def test_comma_that_splits_no_sentence_is_accepted(last, row, warning):
    warnings = load_corpus(f"id,genre,text,{last}\n1,news,{row}\n").warnings
    assert [
        (sentence_warning.sentence_id, warning in sentence_warning.message) for sentence_warning in warnings
    ] == ([("1", True)] if warning else [])


_FIRST, _PAIR = "Lenta scende la neve.", "Forte soffia il vento.,Il vento soffia forte."


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            f"genre,text\na,{_FIRST}\nid,genre,marked,canonical\n2,a,{_PAIR}",
            "row 1.*the header of another table",
        ),
        (f"id,genre,text\n1,a,{_FIRST}\nid;genre;text\n2;a;Piove.", "row 1.*the header of another table"),
        ("id,genre,text,note\n1,a,“Piove,e tuona”", 'seems split at "," after "“Piove"'),
        ("id;genre;text;note\n1;a;Disse: «Piove; e tuona»", 'seems split at ";"'),
    ],
)
def test_lost_or_split_rows_are_rejected(content, expected):
    with pytest.raises(ClozeitError, match=expected):
        load_corpus(content)


def test_sentence_above_header_is_reported_in_any_column():
    warning = load_corpus(f"{_FIRST}\nid,genre,marked,canonical\n2,a,{_PAIR}").warnings[0]
    assert f'"{_FIRST}" is above the header, and was left out' in warning.message


def test_second_header_with_unknown_column_remaps_columns():
    corpus = load_corpus(f"id,genre,canonical,marked\n1,a,Piove.,\nid,genre,marked,plain\n2,a,{_PAIR}")
    assert to_rows(corpus) == [["1", "a", "Piove."], ["2", "a", "Forte soffia il vento."]]
    assert corpus.sentences[1].versions[0].order == "noncanonical"
    assert any('"plain" has the sentence\'s words' in warning.message for warning in corpus.warnings)
