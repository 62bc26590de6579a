"""The set-similarity methods, each in two steps, so that a set is summarized once for many comparisons."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from clozeit.analysis.set_similarity import kernels, likelihoods, pooling, transport
from clozeit.analysis.set_similarity.arrays import Array, UndefinedScoreError, compute_squared_norm
from clozeit.core.diagnostics import Diagnostic, quote_value
from clozeit.core.errors import ClozeitError
from clozeit.schema.set_methods import SET_SIMILARITY_METHODS


@dataclass(frozen=True)
class SimilarityMethod:
    """A set-similarity method. Both of its steps may raise ``UndefinedScoreError``.

    Attributes:
        summarize_set: Reduces a set to what the comparison needs, such as a pooled vector or a kernel.
        compare_summaries: Returns the score of two summaries.
        is_scale_invariant: Whether a set can be rescaled without changing the score.
    """

    summarize_set: Callable[[Array], Any]
    compare_summaries: Callable[[Any, Any], float]
    is_scale_invariant: bool = True


class SetComparison(NamedTuple):
    """The result of comparing two sets.

    Attributes:
        value: The score, or NaN if it is undefined.
        reason: Why the score is undefined; empty if it is defined.
        side: The set that makes the score undefined: "x", "y", or "" for the pair.
    """

    value: float
    reason: str = ""
    side: str = ""


def _build_model_comparison(compute_fit: Callable[[Array], float]) -> SimilarityMethod:
    def compare_fits(first: tuple[Array, float], second: tuple[Array, float]) -> float:
        (x, x_fit), (y, y_fit) = first, second
        return compute_fit(np.concatenate((x, y))) - (x_fit + y_fit)

    is_scale_invariant = compute_fit is likelihoods.compute_vmf_tic_fit
    return SimilarityMethod(lambda x: (x, compute_fit(x)), compare_fits, is_scale_invariant)


_METHODS_BY_NAME = {
    "mean_cosine": SimilarityMethod(pooling.compute_mean_direction, pooling.compute_cosine),
    "mean_pearson": SimilarityMethod(pooling.compute_centered_mean_direction, pooling.compute_cosine),
    "mean_euclidean": SimilarityMethod(
        pooling.pool_mean, pooling.compute_euclidean_distance, is_scale_invariant=False
    ),
    "max_cosine": SimilarityMethod(pooling.compute_max_direction, pooling.compute_cosine),
    "max_spearman": SimilarityMethod(pooling.compute_max_rank_direction, pooling.compute_cosine),
    "sif": SimilarityMethod(pooling.compute_mean_direction, pooling.compute_cosine),
    "cka_linear": SimilarityMethod(kernels.compute_linear_kernel, kernels.compute_linear_alignment),
    "cka_gaussian": SimilarityMethod(kernels.compute_gaussian_kernel, kernels.compute_alignment),
    "dcor": SimilarityMethod(kernels.compute_distance_kernel, kernels.compute_distance_correlation),
    "vmf_tic": _build_model_comparison(likelihoods.compute_vmf_tic_fit),
    "diag_aic": _build_model_comparison(likelihoods.compute_diag_aic_fit),
    "bayes_full": _build_model_comparison(likelihoods.compute_bayes_full_fit),
    "bayes_diag": _build_model_comparison(likelihoods.compute_bayes_diag_fit),
    "wmd": SimilarityMethod(np.asarray, transport.compute_word_movers_distance, is_scale_invariant=False),
}


def validate_method_name(name: str) -> None:
    """Raise ``ClozeitError`` unless ``name`` is the name of a set-similarity method."""
    if name not in SET_SIMILARITY_METHODS:
        hint = f"choose from {', '.join(SET_SIMILARITY_METHODS)}"
        if close_matches := get_close_matches(str(name), SET_SIMILARITY_METHODS, 1):
            hint += f". Did you mean {close_matches[0]}?"
        raise ClozeitError(Diagnostic(f"method={quote_value(name)} is unknown", hint=hint))


def build_method(name: str, corpus: Iterable[Array]) -> SimilarityMethod:
    """Return the method ``name``. Only ``sif_pca`` reads ``corpus``, to fit its common component.

    Both SIF methods expect sets that ``pooling.apply_sif_weights`` has weighted.
    """
    if name != "sif_pca":
        return _METHODS_BY_NAME[name]
    try:
        component = pooling.fit_common_component(corpus)
    except UndefinedScoreError as error:
        return build_undefined_method(str(error))
    return SimilarityMethod(
        partial(pooling.compute_residual_direction, component=component), pooling.compute_cosine
    )


def build_undefined_method(reason: str) -> SimilarityMethod:
    """Return a method that is undefined for every pair, with ``reason`` as the reason."""

    def raise_undefined(x: Array, y: Array) -> float:
        raise UndefinedScoreError(reason)

    return SimilarityMethod(np.asarray, raise_undefined)


def compare_sets(method: SimilarityMethod, x: Array, ys: Iterable[Array]) -> list[SetComparison]:
    """Return the comparison of the set ``x`` with each set of ``ys`` by ``method``."""
    x_summary = _summarize_set(method, x)
    return [_compare_summaries(method, x_summary, _summarize_set(method, y)) for y in ys]


def _summarize_set(method: SimilarityMethod, x: Array) -> Any:
    """Return the summary of ``x``, or an ``UndefinedScoreError`` if ``method`` is undefined for it."""
    if not len(x):
        return UndefinedScoreError("it has no words")
    if not 1e-60 < compute_squared_norm(x) < 1e60:  # fourth powers must neither underflow nor overflow
        max_magnitude = np.abs(x).max()
        if not np.isfinite(max_magnitude):
            return UndefinedScoreError("it holds NaN or infinity")
        if method.is_scale_invariant and max_magnitude:
            x = x / max_magnitude
        elif max_magnitude > 1e100:
            return UndefinedScoreError("its numbers are too large to compute with")
    try:
        return method.summarize_set(x)
    except UndefinedScoreError as error:
        return error


def _compare_summaries(method: SimilarityMethod, x_summary: Any, y_summary: Any) -> SetComparison:
    if isinstance(x_summary, UndefinedScoreError):
        return SetComparison(math.nan, str(x_summary), "x")
    if isinstance(y_summary, UndefinedScoreError):
        return SetComparison(math.nan, str(y_summary), "y")
    try:
        value = method.compare_summaries(x_summary, y_summary)
    except UndefinedScoreError as error:
        return SetComparison(math.nan, str(error))
    if not math.isfinite(value):
        return SetComparison(math.nan, "the result is not a finite number")
    return SetComparison(value)
