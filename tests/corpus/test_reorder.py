import csv
import re
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clozeit.cli.main import main
from clozeit.core.errors import ClozeitError
from clozeit.core.files import compute_sha256
from clozeit.corpus.loader import read_study
from clozeit.corpus.permutation import apply_order, encode_order, find_moved_words
from clozeit.output.report.templating import render_paragraphs, render_passage
from clozeit.pipeline.annotation.corpus_summary import describe_corpus
from clozeit.pipeline.annotation.targets import annotate_corpus
from clozeit.schema.records import SentenceVersion

BOOK = "Lenta scende, sui tetti, la neve. Piove forte. L'ombra guarda Maria."
HEADER = "id;noncanonical;canonical;construction\n"


@pytest.mark.parametrize(
    ("noncanonical", "order", "canonical"),
    [
        ("Lenta scende, sui tetti, la neve.", "5 6 2 1 3 4.", "La neve scende lenta sui tetti."),
        ("Roma l'ombra copre.", "2'3 4 ^1.", "L'ombra copre Roma."),
        ("ONU e CEE cita il testo", "5 6 4 1 2 3", "Il testo cita ONU e CEE"),
        ("«Vieni», disse Ada.", "3 2: «^1».", "Ada disse: «Vieni»."),
        ("costa 1.377 euro il pane", "4 5 1 2 3", "il pane costa 1.377 euro"),
        ("Oh! Tace il mare.", "1! ^3 4 _2.", "Oh! Il mare tace."),
        ("La luna guarda la sera.", "4 5 3 1 2.", "La sera guarda la luna."),
    ],
)
def test_order_string_round_trips(noncanonical, order, canonical):
    assert apply_order(SentenceVersion("unspecified", noncanonical), order).text == canonical
    assert encode_order(noncanonical, canonical) == order


@given(st.permutations(["la", "La", "neve,", "Roma", "ONU", "3,5", "«va»", "po'", "è"]))
def test_any_permutation_round_trips_through_letterless_order_string(words):
    noncanonical, canonical = "Ora la La neve, Roma ONU 3,5 «va» po' è", " ".join([*words, "ora"])
    order = encode_order(noncanonical, canonical)
    assert apply_order(SentenceVersion("unspecified", noncanonical), order).text == canonical
    assert not any(map(str.isalpha, order))


@pytest.mark.parametrize("order", ["2 3", "2 3 1 1", "2 3 4", "2'3 e 1", "1 2'3", "2 3 1", "0 1 2"])
def test_invalid_order_string_raises(order):
    with pytest.raises(ClozeitError):
        apply_order(SentenceVersion("unspecified", "Tace l'anima."), order)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("Ora canta il gallo nero, e tace.", "Ora il gallo nero canta, e tace.", "canta il gallo nero"),
        ("Pane mangia Ada.", "Ada mangia pane.", "pane mangia ada"),
        ("Ieri il libro l'ho letto qui.", "Ieri ho letto il libro qui.", "il libro ho letto"),
        ("Ecco, tace il mare.", "Tace il mare!", ""),
    ],
)
def test_moved_words_are_those_with_changed_relative_order(first, second, expected):
    assert (
        find_moved_words(first, second)
        == find_moved_words(second, first)
        == {f"{word}#1" for word in expected.split()}
    )


@pytest.fixture
def book_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("book.txt").write_text(BOOK, "utf-8")


def read_book_corpus(**keys):
    return read_study([], {"corpus": [{"path": "book.txt", "genre": "prosa", **keys}]})[1]


def write_orders(*rows, options=()):
    ids = [sentence.id for sentence in read_book_corpus().sentences]
    Path("pairs.csv").write_text(HEADER + "\n".join(rows).format(*ids), "utf-8")
    return main(["reorder", "pairs.csv", "orders.csv", *options])


SNOW_ROW = "{0};Lenta scende, sui tetti, la neve.;La neve scende lenta sui tetti.;fronted predicate"
SHADOW_ROW = "{2};L'ombra guarda Maria.;Maria guarda l'ombra.;"


@pytest.fixture
def orders_path(book_directory):
    assert (
        write_orders(SNOW_ROW, "{1};Piove forte.;;", SHADOW_ROW, options=["--credit", "model-written"]) == 0
    )
    return Path("orders.csv")


def test_reorder_file_contains_no_words(orders_path):
    assert not re.search("neve|ombra|maria", orders_path.read_text("utf-8"), re.IGNORECASE)


def test_reorder_file_restores_pairs(orders_path):
    actual = read_book_corpus(reorder="orders.csv", context=1)
    assert [
        [(version.order, version.text) for version in sentence.versions] for sentence in actual.sentences
    ] == [
        [
            ("noncanonical", "Lenta scende, sui tetti, la neve."),
            ("canonical", "La neve scende lenta sui tetti."),
        ],
        [("noncanonical", "L'ombra guarda Maria."), ("canonical", "Maria guarda l'ombra.")],
    ]
    snow = actual.sentences[0]
    assert (snow.construction, snow.after) == ("fronted predicate", "Piove forte.")
    assert snow.source == "book.txt; canonical order: model-written"


def test_sentences_absent_from_reorder_file_are_skipped(orders_path):
    actual = read_book_corpus(reorder="orders.csv", context=1)
    assert [(row.reason, row.sentences, row.words) for row in actual.skipped] == [
        ("not in the reorder file", 1, 2)
    ]


def test_reorder_file_checksum_is_recorded(orders_path):
    assert read_book_corpus(reorder="orders.csv").checksums["orders.csv"] == compute_sha256(orders_path)


def test_sample_is_drawn_from_reordered_pairs(orders_path):
    assert len(read_book_corpus(reorder="orders.csv", sample=1).sentences[0].versions) == 2


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (
            "{2};L'ombra guarda Maria.;Maria vede l'ombra.;",
            "non-canonical has guarda; only the canonical has vede",
        ),
        ("{2};L'ombra guarda Maria.;Maria guarda la ombra.;", "has l'; only the canonical has la"),
        ("{2};L'ombra guarda Maria.;L'ombra, guarda Maria.;", "same words in the same order"),
        ("{2};L'ombra guarda Maria.;MARIA guarda l'ombra.;", "only the case of a first letter"),
        (";L'ombra guarda Maria.;Maria guarda l'ombra.;", "id is missing"),
    ],
)
def test_inexpressible_pair_error_names_row(book_directory, capsys, row, message):
    assert write_orders(SNOW_ROW, row) == 1
    assert re.search(rf"pairs\.csv, row 3.*{message}", capsys.readouterr().err)
    assert not Path("orders.csv").exists()


def test_command_overwrites_only_reorder_files(book_directory):
    assert (
        write_orders(SNOW_ROW, SHADOW_ROW) == write_orders(SNOW_ROW, SHADOW_ROW, options=["--ids", "3"]) == 0
    )
    assert len(read_book_corpus(reorder="orders.csv").sentences) == 1
    assert main(["reorder", "pairs.csv", "pairs.csv"]) == 1
    assert "La neve" in Path("pairs.csv").read_text("utf-8")


@pytest.mark.parametrize(
    ("book", "message"),
    [
        (BOOK.replace("guarda", "cerca"), "written for another sentence.*L'ombra cerca Maria"),
        (BOOK.replace("Piove", "Tuona. Piove"), r'has the id "book-\w+-4"'),
        (BOOK.removesuffix(" L'ombra guarda Maria."), "has no sentence with this id"),
    ],
)
def test_changed_sentence_raises(book_directory, book, message):
    write_orders(SNOW_ROW, SHADOW_ROW)
    Path("book.txt").write_text(book, "utf-8")
    with pytest.raises(ClozeitError, match=rf"^orders\.csv, row 3.*{message}"):
        read_book_corpus(reorder="orders.csv")


def test_gold_analyses_are_permuted_with_words(book_directory):
    rows = ["1 Rose rosa NOUN _ Gender=Fem|Number=Plur 2 obj", "2 coglie cogliere VERB _ _ 0 root"]
    rows += ["3 Ada Ada PROPN _ _ 2 nsubj", "4 rosse rosso ADJ _ Gender=Fem|Number=Plur 1 amod"]
    Path("book.txt").write_text(
        "# sent_id = s\n" + "".join(f"{row} _ _\n".replace(" ", "\t") for row in rows)
    )
    assert write_orders("s;Rose coglie Ada rosse;Ada coglie rose rosse;") == 0
    actual = read_book_corpus(reorder="orders.csv")
    gold = actual.sentences[0].versions[1].gold
    assert [(word.lemma, word.head) for word in gold] == [
        ("Ada", 1),
        ("cogliere", None),
        ("rosa", 1),
        ("rosso", 2),
    ]
    assert "fronted object" in actual.sentences[0].construction
    targets = annotate_corpus(actual).targets
    assert set(targets.word[~targets.moved]) == {"rosse"}
    assert set(targets.analysed_by) == {"gold"}
    assert Counter(zip(targets.lemma, targets.deprel, strict=True))["rosa", "obj"] == 2


@pytest.mark.parametrize(
    ("credit", "verb_phrase", "has_caution"),
    [("model-written and model-checked", "is", True), ("A. Rossi", "is credited to", False)],
)
def test_report_credits_author_of_canonical_orders(book_directory, credit, verb_phrase, has_caution):
    write_orders(SNOW_ROW, SHADOW_ROW, options=["--credit", credit])
    study = {"models": [], "corpus": describe_corpus(read_book_corpus(reorder="orders.csv"), None)}
    expected = [f"The canonical order of 2 pairs {verb_phrase} {credit}."]
    credits = study["corpus"]["canonical_orders"].items()
    assert [render_passage("corpus.describe_canonical_order", *item) for item in credits] == expected
    assert render_paragraphs("corpus.describe_cautions", study) == (expected if has_caution else [])


def test_order_study_loads_from_new_directory(test_data, tmp_path, monkeypatch):
    monkeypatch.setenv("CLOZEIT_MIRROR", str(test_data))
    monkeypatch.chdir(tmp_path)
    assert main(["init", "."]) == 0
    actual = read_study([Path("workflow/studies/order.yaml")])[1]
    files = [file.read_text("utf-8-sig").splitlines() for file in Path("workflow/studies/order").iterdir()]
    assert {sentence.id for sentence in actual.sentences} == {
        row["id"] for lines in files for row in csv.DictReader(lines)
    }
    assert Counter(sentence.genre for sentence in actual.sentences) == {"poetry": 145, "news": 54}
    for sentence in actual.sentences:
        first, second = (re.findall(r"\w+", version.text.lower()) for version in sentence.versions)
        assert first != second
        assert sorted(first) == sorted(second)
        assert sentence.construction
        assert "order: model-written and model-checked" in sentence.source


def test_reordering_sentence_with_regions_raises(book_directory):
    Path("sheet.csv").write_text("id;text\na;Tace [il mare].", "utf-8")
    Path("pairs.csv").write_text(HEADER + "a;Tace il mare.;Il mare tace.;", "utf-8")
    assert main(["reorder", "pairs.csv", "orders.csv"]) == 0
    with pytest.raises(ClozeitError, match=r"orders\.csv, row 2.*cannot encode this sentence's regions"):
        read_study([], {"marks": True, "corpus": [{"path": "sheet.csv", "reorder": "orders.csv"}]})
