"""Context-free analyses. The expected values come from a school grammar and from a treebank."""

import subprocess
import sys

import conllu
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clozeit.italian.morphology.lexicon import load_lexicon


def parse_feature_values(feats):
    return {value for item in feats.split("|") for value in item.partition("=")[2].split(",")} - {"", "Fin"}


def list_analyses(word):
    return [
        (analysis.upos, analysis.lemma, parse_feature_values(analysis.feats))
        for analysis in load_lexicon().get_analyses(word)
    ]


def split_cases(text):
    return [line.strip() for line in text.strip().splitlines()]


@pytest.mark.parametrize(
    "case",
    split_cases("""
        sera NOUN sera Fem Sing
        Città NOUN città Fem Sing Plur
        problemi NOUN problema Masc Plur
        mani NOUN mano Fem Plur
        uova NOUN uovo Fem Plur
        artiste NOUN artista Fem Plur
        nipote NOUN nipote Fem Masc Sing
        stazioni NOUN stazione Fem Plur
        fiume NOUN fiume Masc Sing
        neve NOUN neve Fem Sing
        nozze NOUN nozze Fem Plur
        bianche ADJ bianco Fem Plur
        lievi ADJ lieve Plur
        bellissima ADJ bello Abs Fem Sing
        ermissimi ADJ ermo Abs Masc Plur
        fiocamente ADV fiocamente
        cantavano VERB cantare Ind Imp 3 Plur
        mangerò VERB mangiare Ind Fut 1 Sing
        cercheremmo VERB cercare Cnd Pres 1 Plur
        finisce VERB finire Ind Pres 3 Sing
        vengono VERB venire Ind Pres 3 Plur
        verrà VERB venire Ind Fut 3 Sing
        scrissero VERB scrivere Ind Past 3 Plur
        facessimo VERB fare Sub Imp 1 Plur
        traducendo VERB tradurre Ger
        speso VERB spendere Part Past Masc Sing
        rifà VERB rifare Ind Pres 3 Sing
        vergognò VERB vergognare Ind Past 3 Sing
        fu AUX essere Ind Past 3 Sing
        dirglielo VERB dire Inf
        portami VERB portare Imp Pres 2 Sing
        dimmi VERB dire Imp Pres 2 Sing
        levossi VERB levare Ind Past 3 Sing
        amor NOUN amore Masc Sing
        cor NOUN cuore Masc Sing
        buon ADJ buono Masc Sing
        dicean VERB dire Ind Imp 3 Plur
        andaro VERB andare Ind Past 3 Plur
        lambe VERB lambire Ind Pres 3 Sing
        virtude NOUN virtù Fem Sing Plur
        tintinnìo NOUN tintinnio Masc Sing
        delle ADP di Fem Plur
        dell ADP di Sing
        un' DET uno Fem Sing
        la DET il Fem Sing
        1.377 NUM 1.377
    """),
)
def test_most_probable_analysis(case):
    word, upos, lemma, *features = case.split()
    assert list_analyses(word)[0] == (upos, lemma, set(features))


@pytest.mark.parametrize(
    "case",
    split_cases("""
        colle NOUN/colle NOUN/colla
        colli NOUN/colle NOUN/collo
        porta NOUN/porta VERB/portare
        lente ADJ/lento NOUN/lente
        visto VERB/vedere NOUN/visto
        era AUX/essere NOUN/era
        dei ADP/di NOUN/dio
    """),
)
def test_ambiguous_form_has_all_lemmas(case):
    word, *expected = case.split()
    assert set(expected) <= {f"{upos}/{lemma}" for upos, lemma, _ in list_analyses(word)}


def test_syncretic_form_has_all_paradigm_cells():
    actual = [features for _, lemma, features in list_analyses("parli") if lemma == "parlare"]
    expected = ["Ind Pres 2 Sing", "Sub Pres 1 Sing", "Sub Pres 2 Sing", "Sub Pres 3 Sing"]
    assert sorted(map(sorted, actual)) == sorted(sorted(cell.split()) for cell in expected)


def test_irregular_verb_has_no_regular_forms():
    assert "salire" not in {lemma for _, lemma, _ in list_analyses("sala")}
    assert "venire" not in {lemma for _, lemma, _ in list_analyses("vena")}


def test_lexicon_word_is_apocope_only_in_verse():
    def collect_lemmas(word, verse):
        return {entry.analysis.lemma for entry in load_lexicon().get_weighted_analyses(word, verse)}

    assert collect_lemmas("fan", False) == {"fan"}
    assert collect_lemmas("bar", False) == {"bar"}
    assert "fare" in collect_lemmas("fan", True)


@pytest.mark.parametrize("word", ["", "'", "xqzw", "digital", "line", "two words", "\udcff", "\n"])
def test_unknown_word_has_no_analysis(word):
    assert list_analyses(word) == []


@given(st.text("aeioulmnrstcg'àì", max_size=9), st.booleans())
def test_weights_form_descending_distribution(word, verse):
    weights = [entry.weight for entry in load_lexicon().get_weighted_analyses(word, verse)]
    assert weights == sorted(weights, reverse=True)
    assert not weights or sum(weights) == pytest.approx(1)


def test_cached_lexicon_imports_no_heavy_library():
    load_lexicon()
    code = (
        "import sys; from clozeit.italian.morphology.lexicon import load_lexicon;"
        "load_lexicon().get_analyses('cor');"
        "print({'spacy', 'wordfreq', 'simplemma', 'pandas'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_features_match_treebank(test_data):
    text = (test_data / "data/treebanks/markit/it_markit-ud-test.conllu").read_text(encoding="utf-8")
    words = [word for tree in conllu.parse(text) for word in tree if word["upos"] in ("NOUN", "VERB", "ADJ")]

    def matches_gold(word, analysis):
        features = dict(item.split("=") for item in analysis.feats.split("|") if item)
        gold = word["feats"] or {}
        has_same_features = all(
            gold[name] in features[name].split(",") for name in features.keys() & gold.keys()
        )
        return has_same_features and (analysis.upos, analysis.lemma) == (word["upos"], word["lemma"])

    match_count = sum(
        any(matches_gold(word, analysis) for analysis in load_lexicon().get_analyses(word["form"]))
        for word in words
    )
    assert len(words) > 3000
    assert match_count / len(words) > 0.93


def test_index_finds_forms_at_both_file_ends():
    lexicon = load_lexicon()
    lines = lexicon._data[:].strip().split(b"\n")
    for line in lines[:100] + lines[-100:]:
        form, *cells = line.decode().split("\t")
        assert [entry.analysis.lemma for entry in lexicon.get_stored_analyses(form)] == [
            cell.split()[2] for cell in cells
        ]
    assert lexicon.get_stored_analyses("") == lexicon.get_stored_analyses("\uffff") == []
