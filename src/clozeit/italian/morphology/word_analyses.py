"""The context-free analyses of a word, as the linguistic score uses them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache

from clozeit.italian.morphology import nominals
from clozeit.italian.morphology.lexicon import load_lexicon
from clozeit.italian.morphology.verbs import strip_reflexive_clitic
from clozeit.italian.resources.lemma_vectors import load_lemma_vectors
from clozeit.italian.resources.word_lists import LITERARY_SYNONYMS, SPELLING_VARIANTS
from clozeit.italian.resources.wordnet import WORDNET_CLASSES, load_wordnet
from clozeit.schema.records import Analysis

_OPEN_CLASSES = ("NOUN", "PROPN", "VERB", "ADJ")
_RARE_PROPORTION = 0.05  # of a function word's occurrences


def analyze_word(word: str) -> dict[Analysis, float]:
    """Return each analysis of ``word`` with its estimated proportion of the word's occurrences.

    An unknown word has one analysis, with an empty ``upos``.
    """
    lexicon, lower = load_lexicon(), word.lower()
    weighted_analyses = lexicon.get_weighted_analyses(word) or (
        lexicon.get_weighted_analyses(SPELLING_VARIANTS[lower]) if lower in SPELLING_VARIANTS else ()
    )
    # Without a minimum, di (gods) and dopo (I dope) would match any noun or verb target.
    min_proportion = (
        _RARE_PROPORTION
        if weighted_analyses and weighted_analyses[0].analysis.upos not in _OPEN_CLASSES
        else 0
    )
    proportions = {
        analysis: weight
        for weight, analysis, _ in weighted_analyses
        if weight >= min_proportion or analysis.upos not in _OPEN_CLASSES
    }
    for analysis in _build_literary_analyses().get(lower, ()):
        if not any(other.upos == analysis.upos and other.lemma == analysis.lemma for other in proportions):
            proportions[analysis] = _RARE_PROPORTION

    non_propn_proportions = {
        analysis: weight for analysis, weight in proportions.items() if analysis.upos != "PROPN"
    }
    if not word[:1].isupper():
        return non_propn_proportions or proportions or {Analysis("", word): 1.0}
    if len(non_propn_proportions) == len(proportions) and (
        not proportions or load_lemma_vectors().is_proper_noun(word)
    ):
        proportions[Analysis("PROPN", word)] = 1.0
    return proportions


def to_wordnet_lemma(word_class: str, lemma: str) -> str:
    """Return ``lemma`` as WordNet spells it in ``word_class`` (n, v, a or r)."""
    senses = load_wordnet().senses
    if word_class == "v":
        lemma = strip_reflexive_clitic(lemma)
    if lemma in SPELLING_VARIANTS or f"{word_class} {lemma}" in senses:
        return SPELLING_VARIANTS.get(lemma, lemma)
    diphthongized = lemma.replace("o", "uo", 1)  # core, foco, novo
    return diphthongized if f"{word_class} {diphthongized}" in senses else lemma


def get_word_class(upos: str) -> str:
    """Return the class of ``upos``. NOUN and PROPN share one, and so do VERB and AUX."""
    return WORDNET_CLASSES.get(upos, upos)


def filter_by_word_class(analyses: Iterable[Analysis], upos: str) -> list[Analysis]:
    """Return the ``analyses`` that have the same word class as ``upos``."""
    return [analysis for analysis in analyses if get_word_class(analysis.upos) == get_word_class(upos)]


def compute_joint_class_probability(
    first: Mapping[Analysis, float], second: Mapping[Analysis, float], upos: str
) -> float:
    """Return the probability that two words both have the class of ``upos``.

    ``first`` and ``second`` are results of ``analyze_word``.
    """
    return math.prod(
        sum(proportions[analysis] for analysis in filter_by_word_class(proportions, upos))
        for proportions in (first, second)
    )


@cache
def _build_literary_analyses() -> dict[str, list[Analysis]]:
    """Return the analyses of the literary nouns and adjectives by form. The lexicon lacks many of them."""
    analyses_by_form = defaultdict(list)
    for class_code, lemma in (key.split("_") for key in LITERARY_SYNONYMS):
        if class_code == "n":
            for form in (lemma, *nominals.generate_plurals(lemma)[:1]):
                analyses_by_form[form].append(
                    Analysis("NOUN", lemma, nominals.infer_noun_features(form, lemma))
                )
        elif class_code == "a":
            for form in (lemma, *(cell[0] for cell in nominals.generate_adjective_forms(lemma) if cell)):
                analyses_by_form[form].append(
                    Analysis("ADJ", lemma, nominals.infer_adjective_features(form, lemma))
                )
    return analyses_by_form
