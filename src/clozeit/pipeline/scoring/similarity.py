"""The linguistic score of two words out of context."""

import math
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate, pairwise
from os import PathLike

from pydantic import ValidationError

from clozeit.config.schema import ModelName, ScoreWeights
from clozeit.core.diagnostics import Diagnostic
from clozeit.core.errors import ClozeitError
from clozeit.core.files import resolve_local_path
from clozeit.italian.morphology.word_analyses import analyze_word, compute_joint_class_probability
from clozeit.italian.orthography.words import split_word_forms
from clozeit.italian.resources.lemma_vectors import load_lemma_vectors
from clozeit.models.checkpoint import find_encoder
from clozeit.models.queries import Checkpoint
from clozeit.models.word_vectors import WordEncoder
from clozeit.pipeline.scoring.candidate_scores import (
    CandidateScores,
    ScoringTarget,
    build_target,
    build_weight_matrix,
    format_reason,
    score_candidates,
)
from clozeit.pipeline.scoring.chance import ChanceBaseline
from clozeit.pipeline.scoring.encoder import Encoder
from clozeit.pipeline.scoring.semantics import ANTONYMY_REASONS
from clozeit.schema.measures import SCORE_COMPONENTS
from clozeit.schema.records import Analysis

_MIN_RELATIVE_PROBABILITY = 0.05  # of an analysis, relative to the most probable one
_MIN_SAME_LEMMA_COSINE = 0.4  # below it, two forms are not treated as forms of one lemma
_find_hub_encoder = cache(find_encoder)


@dataclass(frozen=True)
class Similarity:
    """Four score components and their weighted mean, each from 0 to 1.

    A component is None if it is undefined, and then counts as 0. The morphological one is also None
    if the first word does not inflect, and is then left out of the mean.
    """

    morphological: float | None
    lexical: float | None
    syntactic: float | None
    semantic: float | None
    score: float
    reason: str


def word_similarity(
    a: str,
    b: str,
    weights: ScoreWeights | Mapping[str, float] | None = None,
    semantic_model: ModelName | Mapping[str, str] | str | PathLike[str] | None = None,
) -> Similarity:
    """Score the Italian word ``b`` as a candidate for ``a``, by their best-matching analyses.

    Without a sentence there is no relation or agreement to check.

    Args:
        a: The target word.
        b: The candidate word.
        weights: The weight of each component, as in ``config.yaml``. An omitted one keeps its default.
        semantic_model: A sentence encoder, the third source of the semantic score: a model name, a
            directory, or a dict with name and revision.

    Returns:
        The attributes ``morphological``, ``lexical``, ``syntactic``, ``semantic``, ``score`` and ``reason``.
        A component that cannot be judged is None.

    Raises:
        ClozeitError: If an argument is invalid.
    """
    a, b = _normalize_word(a), _normalize_word(b)
    try:
        weights = ScoreWeights.model_validate(weights or {})
    except ValidationError:
        raise ClozeitError(
            Diagnostic(
                f"weights={weights} is invalid",
                hint=f"give numbers from 0 up for {', '.join(SCORE_COMPONENTS)}, not all 0",
            )
        ) from None
    try:
        model_setting = str(semantic_model) if isinstance(semantic_model, PathLike) else semantic_model
        model = None if model_setting is None else ModelName.model_validate(model_setting)
    except ValidationError:
        raise ClozeitError(
            Diagnostic(
                f"semantic_model={semantic_model!r} is invalid",
                hint="give a name on huggingface.co, a directory, or a dict with name and revision",
            )
        ) from None
    encoder = _resolve_encoder(model) if model else None
    weight_matrix = build_weight_matrix([weights])
    targets = _build_targets(a, b)
    candidate_scores = score_candidates(targets, [b] * len(targets), weight_matrix, encoder)
    chance = _build_chance_baseline(weights, encoder)
    return _select_best_similarity(chance.verify_relatedness(targets, candidate_scores), range(len(targets)))


def compute_word_similarities(
    pairs: Iterable[tuple[str, str]], weights: ScoreWeights, encoder: Encoder | None
) -> list[Similarity]:
    """Return ``word_similarity`` for each of ``pairs``, with ``weights`` and ``encoder``.

    The reasons are not verified against the chance level.
    """
    words = [(_normalize_word(a), _normalize_word(b)) for a, b in pairs]
    target_groups = [_build_targets(a, b) for a, b in words]
    candidate_scores = score_candidates(
        [target for targets in target_groups for target in targets],
        [b for (_, b), targets in zip(words, target_groups, strict=True) for _ in targets],
        build_weight_matrix([weights]),
        encoder,
    )
    bounds = pairwise(accumulate(map(len, target_groups), initial=0))
    return [_select_best_similarity(candidate_scores, range(start, end)) for start, end in bounds]


def _build_targets(a: str, b: str) -> list[ScoringTarget]:
    return [build_target(a, analysis) for analysis in _select_plausible_analyses(a, b)]


@lru_cache(maxsize=2)
def _build_chance_baseline(weights: ScoreWeights, encoder: Encoder | None) -> ChanceBaseline:
    return ChanceBaseline(None, build_weight_matrix([weights]), 0, encoder)


def _resolve_encoder(model: ModelName) -> Encoder:
    """Return the encoder of ``model``. A directory is resolved on each call, since its files may change."""
    find_checkpoint = find_encoder if resolve_local_path(model.name).is_dir() else _find_hub_encoder
    return _load_encoder(find_checkpoint(model.name, model.revision))


@lru_cache(maxsize=2)
def _load_encoder(checkpoint: Checkpoint) -> Encoder:
    return Encoder(WordEncoder(checkpoint))


def _select_best_similarity(candidate_scores: CandidateScores, rows: range) -> Similarity:
    # Opposite adjectives stay opposites, even if they are also nouns that WordNet does not oppose.
    antonym_rows = [row for row in rows if candidate_scores.reasons[row][0].endswith(ANTONYMY_REASONS)]
    best_row = max(antonym_rows or rows, key=lambda row: candidate_scores.scores[row, 0])
    components = {
        component: None if math.isnan(value) else value
        for component, value in zip(
            SCORE_COMPONENTS, candidate_scores.components[best_row].tolist(), strict=True
        )
    }
    return Similarity(
        **components,
        score=float(candidate_scores.scores[best_row, 0]),
        reason=format_reason(candidate_scores.reasons[best_row]),
    )


def _normalize_word(text: str) -> str:
    """Return ``text`` without the spaces, punctuation or apostrophe around it."""
    forms = split_word_forms(unicodedata.normalize("NFC", text)) if isinstance(text, str) else []
    if not forms:
        raise ClozeitError(
            Diagnostic(
                f"{text!r} is not a word", hint='give two words, as in word_similarity("vetta", "cima")'
            )
        )
    return " ".join(form.word for form in forms)


def _select_plausible_analyses(a: str, b: str) -> list[Analysis]:
    """Return the analyses of ``a`` that are plausible next to ``b``: amica next to amico is no verb."""
    analyses_a, analyses_b = analyze_word(a), analyze_word(b)
    # Porta and porto are a door and a port, though both are also forms of portare. Bella is a noun
    # too, but its vector is close to that of bello.
    if _is_noun(a, analyses_a) and _is_noun(b, analyses_b):
        vector_a, vector_b = (load_lemma_vectors().average_forms("", [word.lower()]) for word in (a, b))
        if vector_a is not None and vector_b is not None and vector_a.dot(vector_b) < _MIN_SAME_LEMMA_COSINE:
            lemmas = {(analysis.upos, analysis.lemma) for analysis in analyses_b}
            analyses_a = {
                analysis: probability
                for analysis, probability in analyses_a.items()
                if (analysis.upos, analysis.lemma) not in lemmas
            } or analyses_a
    joint_probabilities = {
        analysis: compute_joint_class_probability(analyses_a, analyses_b, analysis.upos)
        for analysis in analyses_a
    }
    is_joint_plausible = max(joint_probabilities.values()) > _MIN_RELATIVE_PROBABILITY**2
    probabilities = joint_probabilities if is_joint_plausible else analyses_a
    threshold = _MIN_RELATIVE_PROBABILITY * max(probabilities.values())
    return [analysis for analysis in analyses_a if probabilities[analysis] >= threshold]


def _is_noun(word: str, analyses: Iterable[Analysis]) -> bool:
    return any(analysis.upos == "NOUN" and analysis.lemma == word.lower() for analysis in analyses)
