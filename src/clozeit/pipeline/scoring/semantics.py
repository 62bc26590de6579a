"""The lexical score (same lemma or derivational family) and the semantic score of two lemmas."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np

from clozeit.core.interning import intern_set
from clozeit.italian.morphology.archaic_forms import MODERN_FUNCTION_WORDS, modernize_lemma_spelling
from clozeit.italian.morphology.derivation import (
    KNOWN_DERIVATION,
    POSSIBLE_DERIVATION,
    REGULAR_DERIVATION,
    UNLIKELY_DERIVATION,
    WordFormation,
    analyze_word_formation,
    classify_relatedness,
    list_base_adjectives,
    strip_negative_prefix,
)
from clozeit.italian.morphology.word_analyses import analyze_word, to_wordnet_lemma
from clozeit.italian.resources.lemma_vectors import load_lemma_vectors
from clozeit.italian.resources.word_lists import ANTONYM_PAIRS, LITERARY_SYNONYMS
from clozeit.italian.resources.wordnet import WORDNET_CLASSES, load_wordnet
from clozeit.pipeline.scoring.columns import (
    Column,
    compute_dot_products,
    compute_min_shared_cost,
    find_intersecting_rows,
)
from clozeit.pipeline.scoring.encoder import Encoder

UNDEFINED_SCORE = math.nan
SAME_FAMILY_SCORE = 0.5
# The reasons for a pair that the dictionaries list as antonyms, the most certain first.
OPPOSITE_REASON = "opposites"
CONTRASTING_REASON = "contrasting in one sense"
FAR_APART_REASON = "far apart in meaning"
ANTONYMY_REASONS = (OPPOSITE_REASON, CONTRASTING_REASON, FAR_APART_REASON)
# The reasons that call two words related on the evidence of a similarity score alone.
CLOSE_REASON = "close in meaning"
ONE_SENSE_REASON = "related in one sense"
LOOSE_REASON = "loosely related"
RELATED_REASONS = (CLOSE_REASON, ONE_SENSE_REASON, LOOSE_REASON)
DISTANT_REASON = "distant meaning"
# The reason for a semantic score below, between and from the two bounds.
_SCORE_REASONS = np.array([DISTANT_REASON, LOOSE_REASON, CLOSE_REASON], object)
_SCORE_REASON_BOUNDS = (0.2, 0.45)
SINGLE_SOURCE_FACTOR = 2 / 3  # discounts a similarity source if no other covers the words
# WordNet also links marginal senses: giorni and anni are both "times". Two words are called synonyms or
# opposites only if the link covers this proportion of their senses.
_MIN_SENSE_PROPORTION = 0.5
_RELATED_COSINE, _CLOSE_COSINE = 0.25, 0.45
# The cosine that confirms a derivation. Unrelated words average 0, with a standard deviation of about 0.13.
_MIN_FAMILY_COSINE = {
    KNOWN_DERIVATION: -1.0,
    REGULAR_DERIVATION: 0.25,
    POSSIBLE_DERIVATION: 0.45,
    UNLIKELY_DERIVATION: 0.60,
}
_LISTED_ANTONYMS = {
    lemma: {antonym for _, antonym in pairs}
    for lemma, pairs in groupby(
        sorted(pair for a, b in ANTONYM_PAIRS for pair in ((a, b), (b, a))), itemgetter(0)
    )
}
_NO_FORMATION = WordFormation("", "", frozenset(), frozenset(), frozenset())


@dataclass(frozen=True, slots=True, eq=False)
class Lexeme:
    """A lemma in one part of speech, with the data needed to compare it."""

    lemma: str  # lower-case, in modern spelling
    spelling: str  # the encoder's input: common_lemma, or a proper noun with its capital
    is_known: bool  # False if the lemma is only the written word, which is in no dictionary
    formation: WordFormation
    vector: np.ndarray | None
    synset_distances: dict[int, float]  # the path length from its senses to each nearby synset
    senses: frozenset[int]
    heads: frozenset[int]
    common_lemma: str  # the lemma or, for a literary one, its common synonym
    negation_base: str  # felice, for infelice
    antonyms: frozenset[int]  # of its senses and of their heads


# A function of two lexemes, their path length in WordNet, and their cosine if both have a vector.
_PairClassifier = Callable[[Lexeme, Lexeme, float, float | None], Any]


@lru_cache(maxsize=60_000)
def build_lexeme(upos: str, lemma: str) -> Lexeme:
    """Return the lexeme of ``lemma``. An empty ``upos`` denotes a word that is not in the lexicon."""
    wordnet, vectors, word_class = load_wordnet(), load_lemma_vectors(), WORDNET_CLASSES.get(upos, "")
    proper_noun = lemma.capitalize() if lemma.islower() else lemma
    lemma = to_wordnet_lemma(word_class, _normalize_lemma(upos, lemma.lower()))
    common_lemma = LITERARY_SYNONYMS.get(f"{word_class}_{lemma}", lemma)
    senses = {*_get_senses(word_class, lemma), *_get_senses(word_class, common_lemma)}
    vector = vectors.get(word_class, common_lemma)
    if upos == "PROPN":
        senses = set(_get_senses(word_class, proper_noun)) or senses
        vector = (
            vector
            if (proper_noun_vector := vectors.average_forms("", [proper_noun])) is None
            else proper_noun_vector
        )
    elif not upos:
        senses = {sense for other_class in "nvar" for sense in _get_senses(other_class, lemma)}
    elif upos == "ADJ" and not senses:
        senses = set(_get_senses("v", _find_participle_verb(lemma) or ""))
    elif upos == "ADV":
        senses.update(*(_get_senses("a", base) for base in list_base_adjectives(lemma)))

    heads = senses.union(*(wordnet.heads[sense] for sense in senses))
    is_derivable = word_class and upos != "PROPN"
    return Lexeme(
        lemma=lemma,
        spelling=proper_noun if upos == "PROPN" else common_lemma,
        is_known=bool(upos),
        formation=analyze_word_formation(word_class, lemma, _find_participle_verb)
        if is_derivable
        else _NO_FORMATION,
        vector=vector,
        synset_distances=wordnet.compute_distances(senses),
        senses=intern_set(senses),
        heads=intern_set(heads),
        common_lemma=common_lemma,
        negation_base=strip_negative_prefix(word_class, lemma),
        antonyms=intern_set(antonym for head in heads for antonym in wordnet.antonyms[head]),
    )


def _normalize_lemma(upos: str, lemma: str) -> str:
    """Return the modern lemma: ove is dove and gittare is gettare, but the adjective tosto is not subito."""
    if upos in ("NOUN", "PROPN", "VERB", "ADJ"):
        return modernize_lemma_spelling(lemma)
    return MODERN_FUNCTION_WORDS.get(lemma, lemma)


def compare_lexemes(
    a: Column[Lexeme], b: Column[Lexeme], encoder: Encoder | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the lexical score, the semantic scores and the reason for each row of ``a`` and ``b``.

    The semantic scores are two columns: with ``encoder`` as a further source, and without it.
    """

    def select_field(name: str) -> tuple[Column[Any], Column[Any]]:
        return a.map(attrgetter(name)), b.map(attrgetter(name))

    def are_both_true(name: str) -> np.ndarray:
        a_field, b_field = select_field(name)
        return a_field.to_array(bool) & b_field.to_array(bool)

    cosines = compute_dot_products(a.map(_get_vector), b.map(_get_vector))
    path_lengths = compute_min_shared_cost(*select_field("synset_distances"))

    def classify_rows(is_selected: np.ndarray, classify: _PairClassifier, dtype: type) -> np.ndarray:
        """Return ``classify`` of each selected row, and False or "" for the others."""
        classes = np.full(len(is_selected), dtype(), object)
        for row in np.flatnonzero(is_selected).tolist():
            cosine = None if math.isnan(cosines[row]) else cosines[row]
            classes[row] = classify(a[row], b[row], path_lengths[row], cosine)
        return classes

    shares_stem = find_intersecting_rows(*select_field("formation.all_stems"))
    is_same_family = classify_rows(shares_stem, _is_same_family, bool).astype(bool)
    are_known = are_both_true("is_known")
    lexical_scores = np.select([is_same_family, are_known], [SAME_FAMILY_SCORE, 0.0], UNDEFINED_SCORE)

    # WordNet has hardly any links between parts of speech, so a derivation counts as one step.
    wordnet_scores = 2 ** (-np.where(is_same_family, path_lengths.clip(max=1), path_lengths) / 2)
    source_scores = [np.where(is_same_family | are_both_true("senses"), wordnet_scores, np.nan), cosines]
    semantic_scores = np.tile(_average_sources(source_scores)[:, None], 2)
    if encoder and are_known.any():  # for a non-word it would measure only spelling
        encoder_scores = np.where(are_known, _compute_encoder_cosines(a, b, encoder), np.nan)
        semantic_scores[:, 0] = _average_sources([*source_scores, encoder_scores])

    may_be_antonyms = find_intersecting_rows(a.map(_list_opposed_keys), b.map(_list_keys))
    may_be_antonyms |= find_intersecting_rows(a.map(_list_keys), b.map(_list_opposed_keys))
    antonymy_reasons = classify_rows(may_be_antonyms, _classify_antonymy, str)
    are_antonyms = antonymy_reasons != ""
    semantic_scores[are_antonyms] = 0.0

    # Each assignment overrides those before it.
    reasons = _SCORE_REASONS[np.digitize(semantic_scores[:, 0], _SCORE_REASON_BOUNDS)]
    reasons[is_same_family] = "same family"
    reasons[np.isnan(semantic_scores[:, 0])] = "meaning unknown"
    for relation_reasons in (classify_rows(path_lengths == 0, _classify_shared_sense, str), antonymy_reasons):
        rows = np.flatnonzero(relation_reasons != "")
        reasons[rows] = np.where(
            is_same_family[rows], "same family; " + relation_reasons[rows], relation_reasons[rows]
        )
    is_same_lemma = np.equal(*(lemmas.to_array(object) for lemmas in select_field("lemma")))
    lexical_scores[is_same_lemma] = semantic_scores[is_same_lemma] = 1.0
    reasons[is_same_lemma] = "same lemma"
    return lexical_scores, semantic_scores, reasons


def _get_vector(lexeme: Lexeme) -> np.ndarray:
    """Return the vector of ``lexeme``, or NaNs if it has none."""
    if lexeme.vector is None:
        return np.full(load_lemma_vectors().table.shape[1], np.nan, np.float32)
    return lexeme.vector


def _compute_encoder_cosines(a: Column[Lexeme], b: Column[Lexeme], encoder: Encoder) -> np.ndarray:
    """Return the cosine in ``encoder`` of each row. An unknown lexeme is not embedded, and gives 0."""
    known_lexemes = [lexeme for lexeme in (*a.values, *b.values) if lexeme.is_known]
    known_vectors = encoder.embed_words([lexeme.spelling for lexeme in known_lexemes])
    vectors = dict(zip(known_lexemes, known_vectors, strict=True))
    zero_vector = np.zeros_like(known_vectors[0])
    return compute_dot_products(
        *(column.map(lambda lexeme: vectors.get(lexeme, zero_vector)) for column in (a, b))
    )


def _average_sources(source_scores: list[np.ndarray]) -> np.ndarray:
    """Return the mean of ``source_scores``, each clipped to [0, 1]. A source's missing score is NaN."""
    clipped = np.clip(source_scores, 0, 1)
    source_counts, sums = np.isfinite(clipped).sum(axis=0), np.nansum(clipped, axis=0)
    means = np.where(source_counts > 1, sums / source_counts.clip(min=1), sums * SINGLE_SOURCE_FACTOR)
    return np.where(source_counts > 0, means, UNDEFINED_SCORE)


def _classify_shared_sense(a: Lexeme, b: Lexeme, path_length: float, cosine: float | None) -> str:
    covers_main_senses = len(a.senses & b.senses) >= _MIN_SENSE_PROPORTION * max(
        1, min(len(a.senses), len(b.senses))
    )
    if cosine is None:
        return "synonyms" if covers_main_senses else ONE_SENSE_REASON
    if cosine >= _CLOSE_COSINE:
        return "synonyms" if covers_main_senses else CLOSE_REASON
    return CLOSE_REASON if covers_main_senses and cosine >= _RELATED_COSINE else ONE_SENSE_REASON


def _is_same_family(a: Lexeme, b: Lexeme, path_length: float, cosine: float | None) -> bool:
    derivation_level = classify_relatedness(a.formation, b.formation)
    if derivation_level is None:
        return False
    if cosine is None and derivation_level <= REGULAR_DERIVATION:
        return True
    return path_length <= (0 if derivation_level == UNLIKELY_DERIVATION else 1) or (
        cosine is not None and cosine >= _MIN_FAMILY_COSINE[derivation_level]
    )


def _list_keys(lexeme: Lexeme) -> list[int | str]:
    """Return the synsets and lemmas by which an antonym can refer to ``lexeme``."""
    return [*lexeme.heads, lexeme.lemma, lexeme.common_lemma]


def _list_opposed_keys(lexeme: Lexeme) -> list[int | str]:
    """Return the synsets and lemmas that ``lexeme`` may oppose."""
    return [*lexeme.antonyms, lexeme.negation_base, *_LISTED_ANTONYMS.get(lexeme.lemma, ())]


def _classify_antonymy(a: Lexeme, b: Lexeme, path_length: float, cosine: float | None) -> str:
    """Return one of ``ANTONYMY_REASONS``, or an empty string."""
    if any(y.common_lemma in _LISTED_ANTONYMS.get(x.lemma, ()) for x, y in ((a, b), (b, a))):
        return OPPOSITE_REASON
    if path_length == 0:  # a shared sense outweighs opposite ones, and an apparent negative prefix
        return ""
    is_negation = a.lemma == b.negation_base or b.lemma == a.negation_base
    if not is_negation and a.antonyms.isdisjoint(b.heads) and b.antonyms.isdisjoint(a.heads):
        return ""
    antonyms = load_wordnet().antonyms
    direct_link_count = sum(
        not y.senses.isdisjoint(antonyms[sense]) for x, y in ((a, b), (b, a)) for sense in x.senses
    )
    # Antonyms have similar distributions; positivo and dispositivo do not.
    has_similar_usage = cosine is None or cosine >= _RELATED_COSINE
    if is_negation:
        return OPPOSITE_REASON if direct_link_count or has_similar_usage else FAR_APART_REASON
    if direct_link_count:
        covers_main_senses = direct_link_count >= _MIN_SENSE_PROPORTION * (len(a.senses) + len(b.senses))
        is_gender_pair = a.lemma[:-1] == b.lemma[:-1]  # figlio and figlia
        return (
            OPPOSITE_REASON
            if covers_main_senses and has_similar_usage and not is_gender_pair
            else CONTRASTING_REASON
        )
    if path_length <= 2:
        return ""
    # Only their clusters are opposed: piccolo and enorme, but also primo and solo.
    return CONTRASTING_REASON if cosine is not None and cosine >= _CLOSE_COSINE else FAR_APART_REASON


def _get_senses(word_class: str, lemma: str) -> tuple[int, ...]:
    return load_wordnet().senses.get(f"{word_class} {lemma}", ())


@lru_cache(maxsize=20_000)
def _find_participle_verb(participle: str) -> str | None:
    if load_lemma_vectors().word_vectors.get(participle) is None:  # unattested, and the lexicon would guess
        return None
    return next(
        (analysis.lemma for analysis in analyze_word(participle) if "VerbForm=Part" in analysis.feats), None
    )
