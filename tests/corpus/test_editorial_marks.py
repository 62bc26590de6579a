"""Editorial marks of meter and stress are removed from every input. The sentences are model-written."""

import hashlib
import unicodedata
from pathlib import Path

import pytest

from clozeit.cli.main import main
from clozeit.config.sources import FileSource
from clozeit.corpus.behavioral.matching import SentenceMatcher
from clozeit.corpus.cloze import normalize_cloze_answer
from clozeit.corpus.loader import read_study
from clozeit.corpus.normalization import normalize_text
from clozeit.corpus.readers.frequency_list import read_frequency_list

EDITION_TEXT = "Scende la quïete sul mare."
PLAIN_TEXT = "Scende la quiete sul mare."
FOREIGN_WORDS = "Müller Zürich würstel Björk Brontë Citroën naïf Noël Anaïs Fräulein Agüero Gaëtan Sigüenza"
FOREIGN_WORDS += " élite Cézanne Mérida château Ibáñez fée giùe dàgli"
CONLLU_ROWS = [
    "1 Scende scendere VERB _ _ 0 root _ _",
    "2 la il DET _ _ 3 det _ _",
    "3 quïete quïete NOUN _ _ 1 nsubj _ _",
    "4 sul su ADP _ _ 5 case _ _",
    "5 mare mare NOUN _ _ 1 obl _ SpaceAfter=No",
    "6 . . PUNCT _ _ 1 punct _ _",
]
FILE_CONTENTS = {
    "book.txt": EDITION_TEXT,
    "book.xml": f"<TEI><text><body><l>{EDITION_TEXT.replace('ï', '&iuml;')}</l></body></text></TEI>",
    "book.csv": f"text\n{EDITION_TEXT}",
    "book.conllu": "".join(row.replace(" ", "\t") + "\n" for row in CONLLU_ROWS),
}


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_sentence_from_file(file_name, **entry_keys):
    Path(file_name).write_text(FILE_CONTENTS[file_name], "utf-8")
    _, corpus = read_study([], {"corpus": [{"path": file_name, "genre": "poetry", **entry_keys}]})
    (sentence,) = corpus.sentences
    return sentence


def read_typed_corpus(text=EDITION_TEXT, settings=None, **fields):
    sentence = {"id": "s", "genre": "poetry", "text": text, **fields}
    return read_study([], {"sentences": [sentence], **(settings or {})})[1]


@pytest.mark.parametrize(
    ("raw_word", "expected"),
    [
        ("quïete", "quiete"),
        ("QUÏETE", "QUIETE"),
        ("oblìo", "oblio"),
        ("Desío", "Desio"),
        ("vôlte", "volte"),
        ("vizî", "vizi"),
        ("uggiolìo", "uggiolio"),
        (unicodedata.normalize("NFD", "quïete"), "quiete"),
        ("orïental", "oriental"),
        ("vïole", "viole"),
        ("pazïenza", "pazienza"),
        ("ïo", "io"),
        ("süave", "suave"),
        ("argüire", "arguire"),
        ("poëta", "poeta"),
        ("aër", "aer"),
        ("Bëatrice", "Beatrice"),
        ("eröico", "eroico"),
        ("päura", "paura"),
        ("naïade", "naiade"),  # French spells this Italian word with the sign
        ("oblïoso", "oblioso"),  # in no dictionary, like the names below
        ("Endimïon", "Endimion"),
        ("Eünoè", "Eunoè"),
        ("Ëufratès", "Eufrates"),
        ("trïonfó", "trionfò"),
    ],
)
def test_metrical_diaeresis_is_removed(raw_word, expected):
    assert normalize_text(f"Ecco {raw_word}.") == f"Ecco {expected}."


@pytest.mark.parametrize("word", FOREIGN_WORDS.split())
def test_foreign_word_keeps_its_diaeresis(word):
    assert normalize_text(f"Ecco {word}.") == f"Ecco {word}."


@pytest.mark.parametrize(("raw_word", "expected"), [("Quïete", "quiete"), ("Bëatrice", "Beatrice")])
def test_line_initial_capital_is_classified_on_plain_spelling(raw_word, expected):
    assert normalize_text(f"Ancora cerca / {raw_word}", verse=True) == f"Ancora cerca {expected}"


def test_capital_inside_line_keeps_line_initial_capital():
    (sentence,) = read_typed_corpus("Chiamo Vïola, e tace / Vïola").sentences
    assert sentence.versions[0].text == "Chiamo Viola, e tace Viola"


@pytest.mark.parametrize("file_name", FILE_CONTENTS)
def test_reader_removes_diaeresis(file_name):
    assert read_sentence_from_file(file_name).versions[0].text == PLAIN_TEXT


def test_gold_analyses_stay_aligned():
    gold = read_sentence_from_file("book.conllu").versions[0].gold
    assert [analysis.lemma for analysis in gold] == ["scendere", "il", "quiete", "su", "mare"]


def test_removal_is_reported():
    assert any("quïete as quiete" in warning.message for warning in read_typed_corpus().warnings)


@pytest.mark.parametrize("target", ["quïete", "quiete"])
def test_target_is_named_in_either_spelling(target):
    assert read_typed_corpus(targets=[target]).sentences[0].targets == ("quiete#1",)


def test_correction_row_with_diaeresis_matches():
    rows = f"sentence_id,target_id,word,text,upos\ns,quïete#1,quïete,{EDITION_TEXT},ADJ"
    Path("analyses.csv").write_text(rows, "utf-8")
    (sentence,) = read_typed_corpus(settings={"analyses": "analyses.csv"}).sentences
    assert sentence.corrections["quiete#1"].upos == "ADJ"


def test_participant_row_with_diaeresis_matches():
    matcher = SentenceMatcher(read_typed_corpus(PLAIN_TEXT).sentences, has_gaps=False)
    assert matcher.match_sentence("", "", EDITION_TEXT) == ("s", "unspecified")


def test_cloze_answer_loses_diaeresis():
    assert normalize_cloze_answer("Quïete", "quiete") == "quiete"


def test_frequency_list_sums_both_spellings():
    Path("list.csv").write_text("word,count\nmare,900\nquiete,40\nquïete,2\n", "utf-8")
    assert read_frequency_list(FileSource(path="list.csv")).values["quiete"] == 42


def test_id_prefix_hashes_edition_spelling():
    digest = hashlib.sha256(EDITION_TEXT.encode()).hexdigest()
    assert read_sentence_from_file("book.txt").id == f"book-{digest[:4]}-1"


@pytest.mark.parametrize("file_name", FILE_CONTENTS)
def test_reorder_checksum_of_edition_spelling_matches(file_name):
    sentence_id = read_sentence_from_file(file_name).id
    digest = hashlib.sha256(EDITION_TEXT.encode()).hexdigest()[:8]
    checksum = digest.translate(str.maketrans("0123456789", "ghjkmnpqrs"))
    Path("orders.csv").write_text(f"id,checksum,order\n{sentence_id},{checksum},2 3 1 4 5.", "utf-8")
    sentence = read_sentence_from_file(file_name, reorder="orders.csv")
    assert sentence.versions[1].text == "La quiete scende sul mare."


def test_new_reorder_file_matches_edition():
    sentence_id = read_sentence_from_file("book.txt").id
    pairs = f"id,noncanonical,canonical\n{sentence_id},{PLAIN_TEXT},La quiete scende sul mare."
    Path("pairs.csv").write_text(pairs, "utf-8")
    main(["reorder", "pairs.csv", "orders.csv"])
    sentence = read_sentence_from_file("book.txt", reorder="orders.csv")
    assert sentence.versions[1].text == "La quiete scende sul mare."
