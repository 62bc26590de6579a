import pytest

from clozeit.analysis.validation import markit
from clozeit.corpus.marked_sheet import MARKED_SHEET_COLUMNS, build_marked_sheet
from clozeit.corpus.readers.conllu import read_conllu_trees
from clozeit.italian.syntax.marked_orders import detect_constructions
from clozeit.schema.records import Corpus, Sentence, SentenceVersion

FIN = "VerbForm=Fin"


@pytest.fixture
def detect_labels(build_conllu):
    def detect_row_labels(rows):
        numbered_rows = ";".join(f"{index} {row}" for index, row in enumerate(rows.split(";"), 1))
        return detect_constructions(
            next(read_conllu_trees(build_conllu(numbered_rows).split("\n"), "test")).words
        )

    return detect_row_labels


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (f"Pane _ NOUN 2 obj; chiedo chiedere VERB 0 root {FIN}", ["fronted object"]),
        (
            f"Bella _ ADJ 0 root; era essere AUX 1 cop {FIN}; Roma _ PROPN 1 nsubj",
            ["fronted predicate"],
        ),
        (f"Stanco _ ADJ 2 xcomp; sembri sembrare VERB 0 root {FIN}", ["fronted predicate"]),
        (f"Venuto venire VERB 0 root; sei essere AUX 1 aux {FIN}", ["fronted predicate"]),
        (f"Ugo _ PROPN 3 obj; lo lo PRON 3 expl; vedo vedere VERB 0 root {FIN}", ["dislocation"]),
        (f"Lo lo PRON 2 obj; vedo vedere VERB 0 root {FIN}; Ugo _ PROPN 2 dislocated", ["dislocation"]),
    ],
)
def test_marked_order_is_labeled(detect_labels, rows, expected):
    assert detect_labels(rows) == expected


NEUTRAL = {
    "subject first": f"Ugo _ PROPN 2 nsubj; legge leggere VERB 0 root {FIN}; libri _ NOUN 2 obj",
    "opening time phrase": f"Ieri _ ADV 3 advmod; Ugo _ PROPN 3 nsubj; cantava cantare VERB 0 root {FIN}",
    "clitic": f"Lo lo PRON 2 obj; vedo vedere VERB 0 root {FIN}",
    "dative le": f"Le le PRON 2 obj; porto portare VERB 0 root {FIN}; pane _ NOUN 2 obj Number=Sing",
    "relative": f"Pane _ NOUN 0 root; che che PRON 3 obj; mangio mangiare VERB 1 acl:relcl {FIN}",
    "question": f"Che _ DET 2 det PronType=Int; via _ NOUN 3 obj; fa _ VERB 0 root {FIN}; Ugo _ X 3 nsubj",
    "cleft": f"È _ AUX 5 cop {FIN}; qui _ ADV 5 advmod; che _ SCONJ 5 mark; Ugo _ PROPN 5 nsubj; "
    f"canta cantare VERB 0 root {FIN}",
    "relative tagged as conjunction": "Pane _ NOUN 0 root; che che SCONJ 3 obj; mangio _ VERB 1 acl:relcl",
    "clitic tagged as article": "Lo il DET 2 obj; vedo vedere VERB 0 root",
    "definite predicate": "Il il DET 2 det; capo _ NOUN 0 root; è _ AUX 2 cop; Ugo _ PROPN 2 nsubj",
    "adjunct predicate": "Stanco _ ADJ 3 advcl:pred; Ugo _ PROPN 3 nsubj; sedette sedere VERB 0 root",
    "infinitive of a cleft": "A _ ADP 2 mark; cantare _ VERB 4 xcomp; è _ AUX 4 cop; Ugo _ PROPN 0 root",
    "cyclic heads": f"Pane _ NOUN 2 obj; chiedo chiedere VERB 1 acl {FIN}",
}


@pytest.mark.parametrize("kind", NEUTRAL)
def test_neutral_or_obligatory_order_is_not_labeled(detect_labels, kind):
    assert detect_labels(NEUTRAL[kind]) == []


@pytest.mark.parametrize(
    "rows",
    [
        "Ci ci PRON 2 expl; vuole volere VERB 0 root; ben bene ADV 4 advmod; altro altro PRON 2 nsubj",
        "Ha avere AUX 2 aux; telefonato telefonare VERB 0 root; Ugo _ PROPN 2 nsubj",
        "Canta cantare VERB 0 root; Maria _ PROPN 1 nsubj",
    ],
)
def test_postverbal_subject_is_not_labeled(detect_labels, rows):
    assert detect_labels(rows) == []


def test_discontinuous_phrase_is_not_labeled(detect_labels):
    assert detect_labels("Antica _ ADJ 3 amod; serbo serbare VERB 0 root; pena _ NOUN 2 obj") == []


def test_dislocation_precision_on_markit_is_above_chance(test_data, monkeypatch):
    monkeypatch.setenv("CLOZEIT_MIRROR", str(test_data))
    precision = markit.evaluate_constructions().set_index("check").loc["dislocation: precision"]
    assert precision.ci_low > 3 * precision.baseline


def test_marked_sheet_has_only_labeled_unpaired_sentences():
    unpaired = (SentenceVersion("unspecified", "Pane chiedo."),)
    pair = (SentenceVersion("noncanonical", "Pane chiedo."), SentenceVersion("canonical", "Chiedo pane."))
    corpus = Corpus(
        (
            Sentence("a", "poetry", unpaired, construction="fronted object", source="model-written"),
            Sentence("b", "poetry", unpaired),
            Sentence("c", "poetry", pair, construction="fronted object"),
        )
    )
    (row,) = build_marked_sheet(corpus)
    assert tuple(row) == MARKED_SHEET_COLUMNS
    assert list(row.values()) == ["a", "poetry", "Pane chiedo.", "", "fronted object", "model-written"]


def test_agreement_matches_hand_computed_values():
    labeled = [(["dislocation"], "DISLOCAZIONI_SX"), (["dislocation"], "ALTRO")]
    labeled += [([], "DISLOCAZIONI_DX")] * 3
    table = markit.compute_precision_recall(labeled).set_index("check")
    assert table.loc["dislocation: precision", ["n", "estimate", "baseline"]].tolist() == [2, 0.5, 0.8]
    assert table.loc["dislocation: recall", ["n", "estimate", "baseline"]].tolist() == [4, 0.25, 0.4]
    # Wilson for 1 of 2: 1/2 - 1.96 / (2 sqrt(2 + 1.96^2))
    assert table.loc["dislocation: precision", "ci_low"] == pytest.approx(0.0945, abs=1e-4)
