"""The public functions for the similarity of one pair of sets and of a batch of pairs."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from clozeit.analysis.set_similarity.arrays import Array
from clozeit.analysis.set_similarity.methods import (
    SetComparison,
    SimilarityMethod,
    build_method,
    compare_sets,
    validate_method_name,
)
from clozeit.analysis.set_similarity.pooling import apply_sif_weights
from clozeit.core.diagnostics import Diagnostic, quote_value
from clozeit.core.errors import ClozeitError
from clozeit.schema.set_methods import DEFAULT_METHOD, WEIGHTED_METHODS

ArrayBatch = Iterable[ArrayLike]

_UNDEFINED_SCORE_HINT = "check the vectors or choose another method"


def set_similarity(
    x: ArrayLike,
    y: ArrayLike,
    method: str = DEFAULT_METHOD,
    *,
    px: ArrayLike | None = None,
    py: ArrayLike | None = None,
    corpus: ArrayBatch | None = None,
    pcorpus: ArrayBatch | None = None,
) -> float:
    """Compute the similarity of two sets of word vectors. Neither set is padded.

    Args:
        x: The first set, of shape (word_count, dimension_count).
        y: The second set, with the same number of dimensions.
        method: The name of a method of docs/set-similarity.md.
        px: The unigram probability of each word of ``x``, 0 if unknown. ``sif`` and ``sif_pca`` require it.
        py: The same for ``y``.
        corpus: The sets on which ``sif_pca`` fits its common component.
        pcorpus: One array of unigram probabilities for each set of ``corpus``.

    Returns:
        The score, never NaN. Larger is more similar, except for the distances ``wmd`` and ``mean_euclidean``.

    Raises:
        ClozeitError: If an argument is invalid, or ``method`` is undefined for this pair.
    """
    validate_method_name(method)
    x_set = _prepare_set(x, px, method, "x")
    y_set = _prepare_set(y, py, method, "y")
    dimension_count = _validate_dimensions({"x": x_set, "y": y_set})
    if method == "sif_pca" and corpus is None:
        raise ClozeitError(
            Diagnostic(
                "sif_pca is fitted on a corpus, but corpus is None",
                hint="pass corpus and pcorpus, or pass all pairs to set_similarities, which fits on them",
            )
        )
    fitted_method = _fit_method(method, corpus, pcorpus, (), dimension_count)
    (comparison,) = compare_sets(fitted_method, x_set, [y_set])
    if comparison.reason:
        raise ClozeitError(_describe_undefined_score(method, comparison))
    return comparison.value


def set_similarities(
    xs: ArrayBatch,
    ys: ArrayBatch,
    method: str = DEFAULT_METHOD,
    *,
    px: ArrayBatch | None = None,
    py: ArrayBatch | None = None,
    corpus: ArrayBatch | None = None,
    pcorpus: ArrayBatch | None = None,
    undefined: Literal["raise", "nan"] = "raise",
) -> Array:
    """Compute ``set_similarity`` for a batch of pairs.

    Args:
        xs: The first set of each pair.
        ys: The second set of each pair.
        method: The name of a method of docs/set-similarity.md.
        px: One array of unigram probabilities for each set of ``xs``. ``sif`` and ``sif_pca`` require it.
        py: The same for ``ys``.
        corpus: The sets on which ``sif_pca`` is fitted; by default, all sets of ``xs`` and ``ys``.
        pcorpus: One array of unigram probabilities for each set of ``corpus``.
        undefined: Whether a pair for which ``method`` is undefined raises ``ClozeitError`` or scores NaN.

    Returns:
        One score for each pair.
    """
    validate_method_name(method)
    if undefined not in ("raise", "nan"):
        raise ClozeitError(
            Diagnostic(f"undefined={quote_value(undefined)} is invalid", hint='pass "raise" or "nan"')
        )
    x_sets = _prepare_sets(xs, px, method, "x")
    y_sets = _prepare_sets(ys, py, method, "y")
    if len(x_sets) != len(y_sets):
        raise ClozeitError(
            Diagnostic(
                f"xs has {len(x_sets)} sets and ys has {len(y_sets)}", hint="pass the same number in both"
            )
        )
    all_sets = x_sets | y_sets
    fitted_method = _fit_method(method, corpus, pcorpus, all_sets.values(), _validate_dimensions(all_sets))
    scores = np.empty(len(x_sets))
    for index, (x, y) in enumerate(zip(x_sets.values(), y_sets.values(), strict=True)):
        (comparison,) = compare_sets(fitted_method, x, [y])
        if comparison.reason and undefined == "raise":
            raise ClozeitError(_describe_undefined_score(method, comparison, pair_index=index))
        scores[index] = comparison.value
    return scores


def _fit_method(
    method: str,
    corpus: ArrayBatch | None,
    pcorpus: ArrayBatch | None,
    default_corpus: Iterable[Array],
    dimension_count: int | None,
) -> SimilarityMethod:
    training_sets = default_corpus
    if method == "sif_pca" and corpus is not None:
        corpus_sets = _prepare_sets(corpus, pcorpus, method, "corpus")
        _validate_dimensions(corpus_sets, dimension_count)
        training_sets = corpus_sets.values()
    return build_method(method, (x for x in training_sets if len(x) and np.isfinite(x).all()))


def _prepare_sets(
    sets: ArrayBatch, probabilities: ArrayBatch | None, method: str, parameter_name: str
) -> dict[str, Array]:
    """Return the validated ``sets``, keyed by their labels in error messages, such as ``x[0]``."""
    try:
        set_list = list(sets)
        probability_list = [None] * len(set_list) if probabilities is None else list(probabilities)
    except TypeError:
        raise ClozeitError(
            Diagnostic(
                f"The sets of {parameter_name}, or their probabilities p{parameter_name}, are not iterable",
                hint="pass them as lists of arrays",
            )
        ) from None
    if len(probability_list) != len(set_list):
        raise ClozeitError(
            Diagnostic(
                f"p{parameter_name} has {len(probability_list)} entries for {len(set_list)} sets",
                hint="pass one array of probabilities for each set",
            )
        )
    prepared_sets = {}
    for index, (vectors, word_probabilities) in enumerate(zip(set_list, probability_list, strict=True)):
        label = f"{parameter_name}[{index}]"
        prepared_sets[label] = _prepare_set(vectors, word_probabilities, method, label)
    return prepared_sets


def _prepare_set(vectors: ArrayLike, probabilities: ArrayLike | None, method: str, label: str) -> Array:
    """Return ``vectors`` as a validated float64 matrix, with SIF weights if ``method`` uses them."""
    x = _convert_to_float64(vectors, label)
    if x.shape[:1] == (0,):
        return np.empty((0, 0))
    if x.ndim != 2 or not x.size:
        raise ClozeitError(
            Diagnostic(
                f"{label} has the shape {x.shape}, but a set has the shape (words, dimensions)",
                hint="pass a single word as [vector]",
            )
        )
    if method not in WEIGHTED_METHODS:
        return x
    if probabilities is None:
        raise ClozeitError(
            Diagnostic(
                f"{method} requires the words' unigram probabilities",
                hint=f"pass those of {label} as p{label}",
            )
        )
    p = _convert_to_float64(probabilities, f"p{label}")
    if p.shape != (len(x),) or not ((p >= 0) & (p <= 1)).all():
        raise ClozeitError(
            Diagnostic(f"p{label} must contain a probability from 0 to 1 for each of the {len(x)} words")
        )
    return apply_sif_weights(x, p)


def _convert_to_float64(values: ArrayLike, label: str) -> Array:
    try:
        return np.asarray(values).astype(np.float64, casting="same_kind", copy=False)
    except (TypeError, ValueError):
        raise ClozeitError(
            Diagnostic(f"{label} must be an array of real numbers, with rows of equal length")
        ) from None


def _validate_dimensions(sets: dict[str, Array], expected: int | None = None) -> int | None:
    """Return the dimension count that all nonempty ``sets`` share, or ``expected`` if all are empty."""
    for label, x in sets.items():
        expected = expected or x.shape[1] or None  # an empty set has no dimensions
        if len(x) and x.shape[1] != expected:
            raise ClozeitError(
                Diagnostic(
                    f"{label} has {x.shape[1]} dimensions, not {expected}",
                    hint="take all vectors from one model, with one row for each word",
                )
            )
    return expected


def _describe_undefined_score(
    method: str, comparison: SetComparison, pair_index: int | None = None
) -> Diagnostic:
    subject = f"the set {comparison.side}" if comparison.side else "the two sets"
    hint = _UNDEFINED_SCORE_HINT
    if pair_index is not None:
        subject += f" of pair {pair_index}"
        hint += ', or pass undefined="nan"'
    return Diagnostic(f"{method} has no value for {subject}: {comparison.reason}", hint=hint)
