"""A content word stays a target when the tagger does not know it. The sentences are model-written."""

import pytest

from clozeit.pipeline.annotation.targets import annotate_corpus
from clozeit.schema.records import Analysis, Corpus, Sentence, SentenceVersion

CUOIA = "Il vecchio zio ha tirato le cuoia ieri notte."

in_prose_and_verse = pytest.mark.parametrize("verse", [False, True])


def annotate_text(text, verse=False, gold=None, **fields):
    sentence = Sentence("s", "any", (SentenceVersion("unspecified", text, gold),), verse=verse, **fields)
    return annotate_corpus(Corpus((sentence,)))


def analyze_word(word, text, verse=False, **fields):
    return annotate_text(text, verse, **fields).word_forms.set_index("word").loc[word]


@in_prose_and_verse
def test_rare_noun_is_a_target(verse):
    targets = annotate_text(CUOIA, verse).targets
    assert list(targets.word) == ["vecchio", "zio", "tirato", "cuoia", "ieri", "notte"]


@in_prose_and_verse
@pytest.mark.parametrize(
    ("text", "word", "expected"),
    [
        (CUOIA, "cuoia", ("NOUN", "cuoio")),
        ("Vide da lontano le castella del re.", "castella", ("NOUN", "castello")),
        ("Le greggi pascolano per le prata.", "prata", ("NOUN", "prato")),
        ("Ha comprato un mico allo zoo.", "mico", ("NOUN", "mico")),  # one letter from meco
        ("Quel micco non capisce nulla.", "micco", ("NOUN", "micco")),
        ("Dàgli il pane.", "Dàgli", ("VERB", "dare")),
        ("Tu non ài pace.", "ài", ("VERB", "avere")),
        ("Ora digli che torno.", "digli", ("VERB", "dire")),
        ("Si beve il the alle cinque.", "the", ("NOUN", "the")),
    ],
)
def test_unusual_word_gets_content_analysis(text, word, expected, verse):
    form = analyze_word(word, text, verse)
    assert (form.upos, form.lemma) == expected


@in_prose_and_verse
@pytest.mark.parametrize("word", ["tussauds", "retraibile", "cicatriziale", "cholèra", "sgnaus", "lonfo"])
def test_unknown_word_is_a_target(word, verse):
    assert analyze_word(word, f"Il vecchio zio ha comprato il {word} ieri notte.", verse).is_target


@pytest.mark.parametrize("word", ["sgnaus", "mico"])
def test_guessed_analysis_is_flagged_as_uncertain(word):
    assert analyze_word(word, f"Ha comprato un {word} allo zoo.").doubtful


def test_verb_that_resembles_abbreviation_is_a_target():
    assert analyze_word("par", "Così a me par. Tu che dici?", verse=True).is_target


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("Lo dice il par. 3 del decreto.", "par"),
        ("Lavora alla Bank of America.", "of"),
        ("Tornò a casa doppo la festa.", "doppo"),
        ("Il dono viene dagli amici.", "dagli"),
    ],
)
def test_function_word_or_abbreviation_is_no_target(text, word):
    assert not analyze_word(word, text).is_target


def test_respelled_function_word_is_flagged_as_uncertain():
    assert analyze_word("doppo", "Tornò a casa doppo la festa.").doubtful


def test_gold_upos_x_is_preserved():
    gold = (Analysis("VERB", "dire"), Analysis("X", "miserere"))
    assert list(annotate_text("Disse miserere.", gold=gold).targets.word) == ["Disse"]


def test_override_upos_x_is_preserved():
    assert not analyze_word("cuoia", CUOIA, overrides={"cuoia#1": Analysis("X")}).is_target
