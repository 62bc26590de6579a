"""The config keys ``columns`` and ``where``, R's row names, and summaries of repeated diagnostics."""

import csv
from pathlib import Path

import openpyxl
import pytest

from clozeit.cli.main import main
from clozeit.config.loader import load_config
from clozeit.core.errors import ClozeitError
from clozeit.corpus.behavioral.loader import read_participant_data
from clozeit.corpus.loader import read_study

STIMULI = """Stimolo;Frase;Fonte;voce;lista
Il cane morde.;1;alta;attiva;1
Il ___ dorme.;2;#N/A;prova;1
Il pane è morso.;3;bassa;passiva;1
Il gatto beve.;4;alta; Attiva.;2
"""


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load_corpus(content, name="a.csv", **entry):
    if content:
        Path(name).write_text(content, "utf-8")
    return read_study([], {"corpus": [{"path": name, "genre": "lab", **entry}]})[1]


def get_texts_by_id(corpus):
    return {sentence.id: sentence.versions[0].text for sentence in corpus.sentences}


def load_participant_data(kind, path="p.csv", **entry):
    sentences = [{"id": name, "genre": "lab", "text": "La neve scende.", "source": name} for name in "ab12"]
    human = load_config([], {"human": {kind: {"path": path, **entry}}}).settings.human
    return read_participant_data(human, read_study([], {"sentences": sentences})[1])


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_explicit_columns_with_where_preserve_ids(name):
    columns = {"text": "stimolo", "source": "none"}
    corpus = load_corpus(STIMULI, name, columns=columns, where={"voce": ["attiva", "passiva"]})
    assert get_texts_by_id(corpus) == {
        "a-1": "Il cane morde.",
        "a-3": "Il pane è morso.",
        "a-4": "Il gatto beve.",
    }
    assert corpus.sentences[0].user_columns == {"Frase": "1", "Fonte": "alta", "voce": "attiva", "lista": "1"}
    assert [(row.reason, row.sentences) for row in corpus.skipped] == [("not chosen by where", 1)]
    assert not corpus.warnings


def test_where_requires_every_condition():
    where = {"genre": "alta", "lista": [2]}
    corpus = load_corpus(STIMULI, columns={"text": "Stimolo", "genre": "Fonte"}, where=where)
    assert list(get_texts_by_id(corpus)) == ["a-4"]


def test_context_includes_rows_excluded_by_where():
    (sentence,) = load_corpus("text,n\nPiove.,a\nTace.,b", where={"n": "b"}, context=1).sentences
    assert sentence.before == "Piove."


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"columns": {"text": "Stimoli"}}, 'row 1: columns names "Stimoli".*did you mean "Stimolo"'),
        ({"columns": {"txet": "Stimolo"}}, "did you mean text"),
        ({"columns": {"Stimolo": "text"}}, "write the standard name first, as in {text: Stimolo}"),
        ({"columns": {"text": "Stimolo", "id": "stimolo"}}, "given twice"),
        ({"columns": ["Stimolo"]}, "must be keys and values"),
        ({"where": {"voci": "attiva"}}, 'where names "voci".*did you mean "voce"'),
        ({"where": {"voce": ["attiva", "pasiva"]}}, '"pasiva", which no row has; did you mean "passiva"'),
        ({"where": {"voce": "passiva", "lista": 2}}, "no row has all the values"),
        ({"where": {"voce": []}}, "has no values"),
        ({"format": "text"}, "only a sheet has columns"),
    ],
)
def test_invalid_entry_is_rejected(entry, message):
    with pytest.raises(ClozeitError, match=message):
        load_corpus(STIMULI, **{"columns": {"text": "Stimolo"}} | entry)


def test_shifted_row_is_rejected_before_where_applies():
    with pytest.raises(ClozeitError, match=r"row 3.*more cells"):
        load_corpus("text,voce\nPiove.,a\nTace, e dorme.,a", where={"voce": "a"})


def test_participant_sheet_accepts_entry_keys():
    rows = "a,p1,1,200,no\na,p1,2,200,no\na,p2,1,600,no\nx,p2,3,#N/A,sì\n"
    Path("p.csv").write_text("Item,Subject,order,RT (ms),prova\n" + rows, "utf-8")
    columns = {"sentence_id": "Item", "participant": "Subject", "order": None, "time": "RT (ms)"}
    actual = load_participant_data("sentences", measures="time", columns=columns, where={"prova": "no"})
    assert actual.tables["sentences"].to_numpy().tolist() == [["a", "unspecified", 400, 2]]


def test_one_of_several_files_may_lack_where_value():
    for name in "xy":
        Path(f"{name}.csv").write_text(f"sentence_id,target_id,answer,group\na,neve,{name},{name}\n")
    assert list(
        load_participant_data("answers", "*.csv", where={"group": "y"}).tables["answers"]["answer"]
    ) == ["y"]


def test_check_reports_column_roles(capsys):
    Path("a.csv").write_text(
        "N.,Stimolo,voce,lista,nota\n1,Piove.,a,1\n2,Tace.,a,1\n3,Va.,b,1\n4,Sta.,b,1.0\n5,Fa.,b,2"
    )
    Path("p.csv").write_text("id frase;voto;età\n1;5;30\n")
    Path("config.yaml").write_text(
        "corpus: {path: a.csv, genre: lab, columns: {text: Stimolo}, where: {lista: 1}}\n"
        "design: {factors: {voce: [a, b]}}\nhuman: {sentences: {path: p.csv, measures: voto}}"
    )
    assert main(["check"]) == 0
    assert (
        """Columns of a.csv:
  "N." is id
  "Stimolo" is text
  "voce" is a factor of the design
  "lista" is a column of where, which leaves out "2" (1)
  Not used, and only copied into the results: "nota"
Columns of p.csv:
  "id frase" is sentence_id
  "voto" is voto
  Not used, and left out: "età"
"""
        in capsys.readouterr().out
    )


@pytest.mark.parametrize(
    "content",
    [
        "codice,frase,item\n0,p1,Il cane morde.,1\n1,p2,Il pane è morso.,1\n",
        '"id" "text" "item"\n"1" "p1" "Il cane morde." 1\n"2" "p2" "Il pane è morso." 1\n',
        "text\tid\n7\tIl cane morde.\tp1\n3\tIl pane è morso.\tp2\n",
        "id;text;item;\n0;p1;Il cane morde.;1;\n1;p2;Il pane è morso.;1;\n",
        "id;text;item;\nuno;p1;Il cane morde.;1\ndue;p2;Il pane è morso.;1\n",
    ],
)
def test_short_header_implies_row_names(content):
    corpus = load_corpus(content)
    assert get_texts_by_id(corpus) == {"p1": "Il cane morde.", "p2": "Il pane è morso."}
    assert not corpus.warnings


def test_row_names_are_detected_in_workbook():
    book = openpyxl.Workbook()
    for row in (["id", "text"], [0, "p1", "Il cane morde."]):
        book.active.append(row)
    book.save("a.xlsx")
    assert get_texts_by_id(load_corpus("", "a.xlsx")) == {"p1": "Il cane morde."}


def test_row_names_are_detected_with_single_column():
    assert get_texts_by_id(load_corpus("text\n1,Il cane morde.\n")) == {"a-1": "Il cane morde."}


@pytest.mark.parametrize(
    "rows", ["1,Piove,e tuona forte.\n2,Tace,e dorme ora.", "1,Piove.,è una nota\n2,Tace.,è la mia nota"]
)
def test_other_extra_cells_are_not_row_names(rows):
    with pytest.raises(ClozeitError, match="more cells"):
        load_corpus("id,text\n" + rows)


def test_row_names_in_numeric_sheet_emit_warning():
    Path("p.csv").write_text('"sentence_id","voto"\n"1","a",6\n"2","b",4\n')
    actual = load_participant_data("sentences", measures="voto")
    assert list(actual.tables["sentences"]["voto"]) == [6, 4]
    assert "one cell short" in actual.warning_log.private[0].message


def test_possible_decimal_commas_are_not_row_names():
    Path("p.csv").write_text("sentence_id,voto\n1,2,5\n2,1,5\n")
    with pytest.raises(ClozeitError, match="more cells"):
        load_participant_data("sentences", measures="voto")


def test_clever_dataset_is_read_unmodified(test_data):
    path = test_data / "data/minimal-pairs/CLEVER-Semantic Minimal Pairs.csv"
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))[1:]
    corpus = load_corpus("", str(path), columns={"id": "id_number"}, where={"condition": ["AI"]})
    expected = {row[1]: " ".join(row[2].replace("’", "'").split()) for row in rows if row[4] == "AI"}
    assert len(expected) == 544
    assert get_texts_by_id(corpus) == expected
    assert len(load_corpus("", str(path)).sentences) == len(rows) == 1772


def test_repeated_error_is_summarized():
    rows = "".join(f"Piove ora.,sole{chr(97 + index % 26)}\n" for index in range(190))
    with pytest.raises(ClozeitError) as error:
        load_corpus("text,targets\n" + rows + "Il ___ va.,")
    repeated, other = str(error.value).splitlines()
    assert repeated.startswith('a.csv, row 2: target "solea" is not in the sentence')
    assert '190 rows are like this: 2 ("solea"), 3 ("soleb"), ' in repeated
    assert other.startswith("a.csv, row 192")
    assert "like this" not in other


def test_repeated_warning_is_printed_once(capsys):
    Path("a.csv").write_text("text\n" + "".join(f"La via e' lunga {n} metri.\n" for n in range(60)))
    Path("config.yaml").write_text("corpus: {path: a.csv, genre: lab}")
    assert main(["check"]) == 0
    (line,) = [line for line in capsys.readouterr().out.splitlines() if "accent" in line]
    assert '60 sentences are like this: "a-1", "a-2"' in line
