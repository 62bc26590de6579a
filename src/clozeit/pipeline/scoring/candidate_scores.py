"""The linguistic score of many candidates at once, each by its best-scoring analysis.

The score is a weighted mean of four components: morphological, lexical, syntactic and semantic. A weighting
is one set of weights for them.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import filterfalse
from operator import attrgetter, itemgetter
from typing import NamedTuple

import numpy as np

from clozeit.config.schema import ScoreWeights
from clozeit.italian.morphology.word_analyses import analyze_word, filter_by_word_class
from clozeit.pipeline.scoring.columns import (
    Column,
    encode_column,
    explode_column,
    find_distinct_pairs,
    zip_columns,
)
from clozeit.pipeline.scoring.encoder import Encoder
from clozeit.pipeline.scoring.morphosyntax import (
    SyntacticFrame,
    build_syntactic_frame,
    compare_morphosyntax,
    is_inflected,
)
from clozeit.pipeline.scoring.semantics import UNDEFINED_SCORE, Lexeme, build_lexeme, compare_lexemes
from clozeit.schema.measures import SCORE_COMPONENTS
from clozeit.schema.records import Analysis


class ScoringTarget(NamedTuple):
    """The properties of a masked word on which a candidate's score depends."""

    word: str  # lower-case
    upos: str
    lemmas: tuple[str, ...]
    frame: SyntacticFrame


@dataclass(frozen=True)
class CandidateScores:
    """A row for each candidate. The components and the reason are those under the first weighting."""

    components: np.ndarray  # candidates x SCORE_COMPONENTS; NaN if undefined or not applicable
    scores: np.ndarray  # candidates x weightings
    reasons: list[tuple[str, str]]  # (semantic reason, morphosyntactic reason)
    semantic_without_encoder: np.ndarray  # the semantic component that scoring without an encoder gives


@lru_cache(maxsize=100_000)
def build_target(
    word: str, analysis: Analysis, agreement: str = "", is_lemma_fixed: bool = True
) -> ScoringTarget:
    """Return the target for ``word`` with ``analysis``, in a position that imposes the feats ``agreement``.

    Unless ``is_lemma_fixed``, the word's other lemmas with that part of speech count too.
    """
    upos, lemma, feats = analysis.upos, analysis.lemma, analysis.feats
    analyses = filter_by_word_class(analyze_word(word), upos)
    lemmas = (
        [lemma] if lemma and is_lemma_fixed else [lemma, *(word_analysis.lemma for word_analysis in analyses)]
    )
    if analyses and not is_inflected(feats):
        feats = next(
            (word_analysis for word_analysis in analyses if word_analysis.lemma == lemma), analyses[0]
        ).feats
    distinct_lemmas = tuple(dict.fromkeys(filter(None, lemmas))) or (word,)
    return ScoringTarget(
        word.lower(), upos, distinct_lemmas, build_syntactic_frame(upos, feats, analysis.deprel, agreement)
    )


def build_weight_matrix(weightings: Sequence[ScoreWeights]) -> np.ndarray:
    """Return ``weightings`` as a matrix of components x weightings, with each column summing to 1."""
    matrix = np.array(
        [[getattr(weights, component) for weights in weightings] for component in SCORE_COMPONENTS],
        dtype=float,
    )
    return matrix / matrix.sum(axis=0)


def score_candidates(
    targets: Sequence[ScoringTarget],
    candidates: Sequence[str],
    weights: np.ndarray,
    encoder: Encoder | None = None,
) -> CandidateScores:
    """Score each of ``candidates`` against the target at the same index of ``targets``.

    ``weights`` has a column for each weighting. ``encoder`` adds a source to the semantic score.
    """
    target_column, candidate_column = encode_column(targets), encode_column(candidates)
    pair_indices, components, reasons = _compare_analyses(target_column, candidate_column, encoder)
    group_starts = np.searchsorted(pair_indices, np.arange(len(targets)))
    row_inflects = target_column.map(attrgetter("frame.inflects")).to_array(bool)[pair_indices]
    target_words = target_column.map(attrgetter("word")).to_array(object)
    hit_rows = np.flatnonzero(
        (candidate_column.map(str.lower).to_array(object) == target_words)[pair_indices]
    )
    components[hit_rows] = 1.0
    components[hit_rows, 0] = np.where(row_inflects[hit_rows], 1.0, UNDEFINED_SCORE)
    reasons[hit_rows] = "same word", ""

    def compute_scores(component_values: np.ndarray, weightings: np.ndarray) -> np.ndarray:
        applied_weight = np.where(row_inflects[:, None], 1.0, weightings[1:].sum(axis=0))
        weighted_sum = np.einsum("ij,jk->ik", np.nan_to_num(component_values), weightings)
        # Rounded, so that floating-point error does not break ties.
        scores = np.divide(
            weighted_sum, applied_weight, out=np.zeros_like(weighted_sum), where=applied_weight > 0
        ).round(12)
        scores[hit_rows] = 1.0
        return scores

    *other_components, semantic, semantic_without_encoder = components.T
    components = np.column_stack([*other_components, semantic])
    components_without_encoder = np.column_stack([*other_components, semantic_without_encoder])
    scores = compute_scores(components, weights)
    best_rows = find_group_argmax(scores[:, 0], group_starts)
    scores_without_encoder = compute_scores(components_without_encoder, weights[:, :1])
    return CandidateScores(
        components[best_rows],
        np.maximum.reduceat(scores, group_starts),
        list(zip(*reasons[best_rows].T.tolist(), strict=True)),
        semantic_without_encoder[find_group_argmax(scores_without_encoder[:, 0], group_starts)],
    )


def _compare_analyses(
    targets: Column[ScoringTarget], candidates: Column[str], encoder: Encoder | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compare each analysis of a candidate with each lemma of the target in the same row.

    Returns:
        For each comparison: the index of that row, the score components followed by the semantic one
        without ``encoder``, and the two reasons.
    """
    upos_tags = targets.map(attrgetter("upos")).deduplicate()
    pair_indices, form_groups = explode_column(
        zip_columns(candidates, upos_tags).map(lambda key: _group_forms_by_lexeme(*key))
    )
    rows, target_lexemes = explode_column(targets.take(pair_indices).map(_list_lexemes))
    pair_indices, form_groups = pair_indices[rows], form_groups.take(rows)
    candidate_lexemes = form_groups.map(itemgetter(0)).deduplicate()
    distinct_rows, comparison_rows = find_distinct_pairs(target_lexemes, candidate_lexemes)
    lexical, semantic, semantic_reasons = compare_lexemes(
        target_lexemes.take(distinct_rows), candidate_lexemes.take(distinct_rows), encoder
    )

    rows, forms = explode_column(form_groups.map(itemgetter(1)))
    pair_indices, comparison_rows = pair_indices[rows], comparison_rows[rows]
    frames = targets.map(attrgetter("frame")).deduplicate().take(pair_indices)
    comparisons = zip_columns(frames, forms).map(lambda key: compare_morphosyntax(key[0], *key[1]))
    morphological, syntactic = (comparisons.map(itemgetter(index)).to_array(float) for index in (0, 1))
    return (
        pair_indices,
        np.column_stack([morphological, lexical[comparison_rows], syntactic, semantic[comparison_rows]]),
        np.column_stack([semantic_reasons[comparison_rows], comparisons.map(itemgetter(2)).to_array(object)]),
    )


def iter_encoder_inputs(pairs: Iterable[tuple[ScoringTarget, Iterable[str]]]) -> Iterator[str]:
    """Yield the words that ``score_candidates`` embeds for ``pairs`` of a target and its candidates."""
    seen_candidates: defaultdict[str, set[str]] = defaultdict(set)  # by part of speech
    for target, candidates in pairs:
        lexemes = _list_lexemes(target)
        seen = seen_candidates[target.upos]
        for candidate in filterfalse(seen.__contains__, candidates):
            seen.add(candidate)
            lexemes += (lexeme for lexeme, _ in _group_forms_by_lexeme(candidate, target.upos))
        yield from (lexeme.spelling for lexeme in lexemes if lexeme.is_known)


def _list_lexemes(target: ScoringTarget) -> list[Lexeme]:
    return [build_lexeme(target.upos, lemma) for lemma in target.lemmas]


def find_group_argmax(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Return the index of the first maximum in each group of ``values``. The groups begin at ``starts``."""
    maxima = np.maximum.reduceat(values, starts).repeat(np.diff(starts, append=len(values)))
    indices = np.flatnonzero(values == maxima)
    return indices[np.searchsorted(indices, starts)]


@lru_cache(maxsize=10_000)
def format_reason(reason: tuple[str, str]) -> str:
    """Join the non-empty semantic and morphosyntactic reasons in ``reason``."""
    return "; ".join(filter(None, reason))


@lru_cache(maxsize=150_000)
def _group_forms_by_lexeme(word: str, upos: str) -> tuple[tuple[Lexeme, tuple[tuple[str, str], ...]], ...]:
    forms: dict[Lexeme, list[tuple[str, str]]] = {}
    analyses = analyze_word(word)
    # An implausible analysis must not win: as the noun, sale would not count as an antonym of scende.
    for analysis in filter_by_word_class(analyses, upos) or analyses:
        lexeme = build_lexeme(analysis.upos, analysis.lemma)
        forms.setdefault(lexeme, []).append((analysis.upos, analysis.feats))
    return tuple((lexeme, tuple(lexeme_forms)) for lexeme, lexeme_forms in forms.items())
