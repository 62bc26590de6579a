"""Following the hint of each diagnostic about a sheet makes it read like the valid sheet."""

import datetime
import io
from pathlib import Path

import openpyxl
import pytest

from clozeit.config.loader import load_config
from clozeit.core.errors import ClozeitError
from clozeit.corpus.behavioral.loader import read_participant_data
from clozeit.corpus.loader import read_study
from clozeit.corpus.readers.frequency_list import read_frequency_list

FIRST, SECOND = "Piove, e tuona.", "La città tace."
CLEAN = f"id;genre;text\n1;a;{FIRST}\n2;a;{SECOND}\n"
COMMAS = f'id,genre,text\n1,a,"{FIRST}"\n2,a,{SECOND}\n'
WITH_NOTES = f'id,genre,text,nota\n1,a,"{FIRST}",\n2,a,{SECOND},\n'


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def build_workbook(*rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def build_workbook_with_first_row(*cells):
    return build_workbook(["id", "genre", "text"], cells, ["2", "a", SECOND])


def try_read(read, content, entry):
    """Return the result of ``read``, or None on an error, and the text of all diagnostics."""
    Path("a.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    try:
        result, warnings = read({"path": "a.csv", **entry})
    except ClozeitError as error:
        return None, str(error)
    return result, " ".join(warning.message for warning in warnings)


def apply_hint(read, invalid, hint, corrected):
    """Check that ``invalid`` gives ``hint``, and return the result of reading it once corrected.

    ``corrected`` is the new content, or the keys to add to the file's entry.
    """
    assert hint in try_read(read, invalid, {})[1]
    result, messages = (
        try_read(read, invalid, corrected) if isinstance(corrected, dict) else try_read(read, corrected, {})
    )
    assert messages == ""
    return result


def read_sentences(entry):
    corpus = read_study([], {"corpus": entry})[1]
    return [
        (sentence.genre, *(version.text for version in sentence.versions)) for sentence in corpus.sentences
    ], corpus.warnings


def edit_sheet(old, new, sheet=CLEAN):
    return sheet.replace(old, new)


VALID_WORKBOOK = build_workbook_with_first_row("1", "a", FIRST)
NUMBERED = f"id;genre;text\n0;1;a;{FIRST}\n0;2;a;{SECOND}\n"
EXTRA = f"id;genre;text\n1;a;{FIRST};sì\n2;a;{SECOND};no\n"
SHEET_CASES = [
    (edit_sheet('"', "", COMMAS), "in straight double quotes", COMMAS),
    (edit_sheet('"', "", WITH_NOTES), "in straight double quotes", WITH_NOTES),
    (edit_sheet(f'"{FIRST}"', f"“{FIRST}”", WITH_NOTES), "seems split", WITH_NOTES),
    (
        edit_sheet(f'"{FIRST}",', "Piove, e tuona", WITH_NOTES),
        "put the whole sentence in straight double",
        WITH_NOTES,
    ),
    (EXTRA, "give the extra column a header", edit_sheet("text", "text;nota", EXTRA)),
    (NUMBERED, "before the others, if it numbers the rows", "riga;" + NUMBERED),
    (edit_sheet("text", "text;", EXTRA), "give it a header", edit_sheet("text", "text;nota", EXTRA)),
    (edit_sheet(FIRST, f'"{FIRST}'), "close it", edit_sheet(FIRST, f'"{FIRST}"')),
    (edit_sheet(FIRST, f'"{FIRST}').replace(SECOND, f'{SECOND}"'), "close its quotation mark", CLEAN),
    (edit_sheet(f"2;a;{SECOND}", f'"2;a;{SECOND}"'), "no quotes around the whole row", CLEAN),
    (edit_sheet(", e", ",\ne"), "in one cell, in double quotes", edit_sheet(FIRST, '"Piove,\ne tuona."')),
    (edit_sheet("text", "stimolo"), "columns: {text: HEADER}", {"columns": {"text": "stimolo"}}),
    (edit_sheet("id;genre;text\n", ""), "add a header", CLEAN),
    (edit_sheet("text", "text;testo"), 'columns: {text: "text"}', {"columns": {"text": "text"}}),
    (edit_sheet("text", "text;text"), "rename one", edit_sheet("text", "text;nota")),
    (edit_sheet("text", "text;tragets"), "columns: {targets: none}", {"columns": {"targets": "none"}}),
    (
        edit_sheet("text", "text;marcata", EXTRA),
        "{noncanonical: none}",
        {"columns": {"noncanonical": "none"}},
    ),
    (edit_sheet("genre", "gnere"), "did you mean genre", CLEAN),
    (edit_sheet("2;", "1;"), "columns: {id: none}", {"columns": {"id": "none"}}),
    (edit_sheet("2;a", "2;"), "give every sentence its own", CLEAN),
    (f"1;a;{FIRST}\nid;genre;text\n2;a;{SECOND}", "move the header to the top", CLEAN),
    (edit_sheet("à", "Ã "), "type them again", CLEAN),
    (edit_sheet("città", "___"), "write the sentence whole", CLEAN),
    (edit_sheet("La c", "La~c"), "the space that it stands for", CLEAN),
    (edit_sheet(", e", ",/E"), "verse: true", {"verse": True}),
    (CLEAN.encode("cp1252"), "encoding: cp1252", {"encoding": "cp1252"}),
    (edit_sheet(FIRST, "#NOME?"), "format the column as Text and type it again", CLEAN),
    (
        build_workbook_with_first_row(datetime.date(2024, 2, 1), "a", FIRST),
        "format the column as Text",
        VALID_WORKBOOK,
    ),
    (
        build_workbook_with_first_row("1", "a", "=C3"),
        "open the workbook in Excel and save it",
        VALID_WORKBOOK,
    ),
    (build_workbook(*([line] for line in CLEAN.splitlines())), "Text to Columns", VALID_WORKBOOK),
    (build_workbook_with_first_row("1", "a", FIRST, *[None] * 2000, "x"), "remove some", VALID_WORKBOOK),
    (VALID_WORKBOOK[:-200], "save it as XLSX, ODS or CSV", CLEAN),
]


@pytest.mark.parametrize(
    ("invalid", "hint", "corrected"), SHEET_CASES, ids=[hint for _, hint, _ in SHEET_CASES]
)
def test_hint_fixes_sentence_sheet(invalid, hint, corrected):
    assert apply_hint(read_sentences, invalid, hint, corrected) == [("a", FIRST), ("a", SECOND)]


def test_hint_fixes_pair_with_unknown_header():
    rows = "\na;Tace la città.;La città tace."
    actual = apply_hint(
        read_sentences,
        "genre;text;altra" + rows,
        "noncanonical and canonical",
        "genre;noncanonical;canonical" + rows,
    )
    assert actual == [("a", "Tace la città.", SECOND)]


def make_participant_reader(kind, **keys):
    def read(entry):
        inline_sentences = [{"id": name, "genre": "a", "text": SECOND, "source": name} for name in ("1", "2")]
        human = load_config([], {"human": {kind: entry | keys}}).settings.human
        data = read_participant_data(human, read_study([], {"sentences": inline_sentences})[1])
        return data.tables[kind], data.warning_log.private

    return read


@pytest.mark.parametrize(
    ("invalid", "hint", "corrected"),
    [
        ("frase;ms\n2;1200", "columns: {sentence_id: HEADER}", {"columns": {"sentence_id": "frase"}}),
        ("id;frase;ms\n1;2;1200", "columns: {sentence_id: HEADER}", {"columns": {"sentence_id": "frase"}}),
        ("sentence_id;tempo\n2;1200", "columns: {ms: HEADER}", {"columns": {"ms": "tempo"}}),
        ("sentence_id;order;ms\n2;7;1200", "columns: {order: none}", {"columns": {"order": "none"}}),
        ("sentence_id;ms\n2;#DIV/0!", "correct its formula", "sentence_id;ms\n2;1200"),
        ("sentence_id,ms\n2,1200,0", "in straight double quotes", 'sentence_id,ms\n2,"1200,0"'),
    ],
)
def test_hint_fixes_participant_sheet(invalid, hint, corrected):
    table = apply_hint(make_participant_reader("sentences", measures="ms"), invalid, hint, corrected)
    assert table[["sentence_id", "ms"]].to_numpy().tolist() == [["2", 1200]]


def test_hint_fixes_counts_with_unknown_header():
    sheet = "sentence_id;target_id;answer;quanti\n1;città;gente;12"
    table = apply_hint(
        make_participant_reader("answers"),
        sheet,
        "columns: {count: HEADER}",
        {"columns": {"count": "quanti"}},
    )
    assert list(table["count"]) == [12]


def read_frequencies(entry):
    frequency_list = read_frequency_list(
        load_config([], {"frequency": {"list": entry}}).settings.frequency.list
    )
    return frequency_list.values, frequency_list.warnings


@pytest.mark.parametrize(
    ("invalid", "hint", "corrected"),
    [
        (
            "word;a;b\ndi;1370;40\nneve;12;9",
            "rename a column or add a header.",
            "word;count;b\ndi;1370;40\nneve;12;9",
        ),
        ("word;freq;freq\ndi;1370;4\nneve;12;9", "below the first.", "word;freq;b\ndi;1370;4\nneve;12;9"),
        ("word;count\ndi;1.37\nneve;12", "in plain digits", "word;count\ndi;1370\nneve;12"),
    ],
)
def test_frequency_list_hint_suggests_no_unsupported_key(invalid, hint, corrected):
    assert apply_hint(read_frequencies, invalid, hint, corrected) == {"di": 1370, "neve": 12}
