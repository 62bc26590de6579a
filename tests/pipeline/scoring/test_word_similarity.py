import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clozeit.core.errors import ClozeitError
from clozeit.italian.morphology.tagged_words import load_tagged_words
from clozeit.italian.resources.preparation import prepare_resources
from clozeit.pipeline.scoring.similarity import word_similarity

SCORE_COMPONENTS = ("morphological", "lexical", "syntactic", "semantic")


def parametrize_pairs(text):
    return pytest.mark.parametrize(("a", "b"), [pair.split("/") for pair in text.split()])


@parametrize_pairs("colle/colli casa/case bella/bello amica/amico andare/vado core/cuore uomo/uomini")
def test_inflected_forms_have_same_lemma(a, b):
    for actual in (word_similarity(a, b), word_similarity(b, a)):
        assert (actual.lexical, actual.semantic) == (1, 1)
        assert actual.reason.startswith("same lemma")


@parametrize_pairs(
    "ove/dove pria/prima omai/ormai sovra/sopra anco/anche gittare/gettare ruina/rovina dicea/diceva"
)
def test_archaic_form_has_modern_lemma(a, b):
    assert word_similarity(a, b).reason.startswith("same lemma")


def test_related_reason_requires_similarity_above_chance():
    assert word_similarity("maestrale", "vento").reason == "loosely related"
    actual = word_similarity("prende", "arriva")  # as alike as any two common verbs
    assert actual.semantic > 0.2
    assert actual.reason == "distant meaning"


def test_score_is_weighted_mean_of_components():
    actual = word_similarity("casa", "case")
    assert actual.score == pytest.approx(0.15 * 0.5 + 0.20 + 0.15 + 0.50)
    weights = {"morphological": 3, "lexical": 1, "syntactic": 0, "semantic": 0}
    assert word_similarity("casa", "case", weights).score == pytest.approx((3 * 0.5 + 1) / 4)


def test_reason_names_the_differing_feature():
    assert word_similarity("casa", "case").reason == "same lemma; number differs"


@parametrize_pairs(
    "guardo/sguardo giovinezza/gioventù triste/tristezza lento/lentamente leggere/lettura "
    "decidere/decisione paura/pauroso nuovo/novità lavorare/lavoratore colle/collina"
)
def test_derivationally_related_words_have_half_lexical_score(a, b):
    assert word_similarity(a, b).lexical == word_similarity(b, a).lexical == 0.5


@parametrize_pairs(
    "casa/caso porta/porto matto/mattone burro/burrone mare/marito cane/canale forma/formaggio vetta/cima"
)
def test_similar_spelling_or_meaning_alone_has_zero_lexical_score(a, b):
    assert word_similarity(a, b).lexical == word_similarity(b, a).lexical == 0


@pytest.mark.parametrize(
    "words", ["vetta cima valle forchetta", "scende cade corre scrive", "auto macchina treno cipolla"]
)
def test_semantic_score_decreases_with_distance_in_meaning(words):
    word, *others = words.split()
    synonym, related, unrelated = (word_similarity(word, other).semantic for other in others)
    assert synonym > 0.6 > related > unrelated
    assert unrelated < 0.15


# From the list; inherited from the English WordNet; by the prefix alone.
@parametrize_pairs(
    "amaro/dolce amari/dolci scende/sale importare/esportare maschile/femminile efficace/inefficace"
)
def test_antonyms_have_zero_semantic_score(a, b):
    for actual in (word_similarity(a, b), word_similarity(b, a)):
        assert actual.semantic == 0
        assert "opposites" in actual.reason


@parametrize_pairs("vetta/cima auto/macchina viso/volto iniziare/cominciare veloce/rapido")
def test_words_with_common_main_senses_are_synonyms(a, b):
    assert "synonyms" in word_similarity(a, b).reason


@parametrize_pairs(
    "giorni/anni accendono/fa prendere/avere bello/buono prima/sola fine/metà andare/essere primo/secondo "
    "positivo/dispositivo figlio/figlia"
)
def test_link_between_minor_senses_is_neither_synonymy_nor_antonymy(a, b):
    for actual in (word_similarity(a, b), word_similarity(b, a)):
        assert "synonyms" not in actual.reason
        assert "opposites" not in actual.reason


def test_adverb_excludes_morphological_score_from_mean():
    actual = word_similarity("velocemente", "rapidamente")
    assert actual.morphological is None
    assert actual.score == pytest.approx((0.20 * actual.lexical + 0.15 + 0.50 * actual.semantic) / 0.85)


def test_unknown_word_scores_0():
    for actual in (word_similarity("casa", "xqzvk"), word_similarity("xqzvk", "casa")):
        assert [getattr(actual, component) for component in SCORE_COMPONENTS] == [None] * 4
        assert actual.score == 0


@pytest.mark.parametrize("word", ["città", "sempre", "Roma", "xqzvk"])
def test_input_word_is_normalized(word):
    assert word_similarity(word, f"\u00a0{unicodedata.normalize('NFD', word.upper())}. ").score == 1


@pytest.mark.parametrize(
    "weights",
    [dict.fromkeys(SCORE_COMPONENTS, 0), {"semantic": -1}, {"semantic": float("inf")}, {"semantik": 1}],
)
def test_invalid_weights_are_rejected(weights):
    with pytest.raises(ClozeitError, match="weights"):
        word_similarity("vetta", "cima", weights)


@pytest.mark.parametrize("word", ["", " ’ ", None])
def test_non_word_is_rejected(word):
    with pytest.raises(ClozeitError, match="is not a word"):
        word_similarity("vetta", word)


WORDS = st.deferred(lambda: st.sampled_from(list(load_tagged_words())[:30_000])) | st.from_regex(
    r"[a-zA-Zàèìòùßİ0-9]{1,12}", fullmatch=True
)
WEIGHTS = st.fixed_dictionaries(dict.fromkeys(SCORE_COMPONENTS, st.floats(0, 1e300))).filter(
    lambda weights: any(weights.values())
)


@given(WORDS, WORDS, WEIGHTS)
def test_scores_stay_between_0_and_1(a, b, weights):
    actual = word_similarity(a, b, weights)
    assert 0 <= actual.score <= 1
    assert all(0 <= (getattr(actual, component) or 0) <= 1 for component in SCORE_COMPONENTS)


def test_scoring_imports_neither_spacy_nor_torch():
    prepare_resources()
    code = (
        "import sys, clozeit, clozeit.pipeline.scoring.scorer; clozeit.word_similarity('vetta', 'cima');"
        "sys.exit(bool({'spacy', 'torch'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
