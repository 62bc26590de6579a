"""Mean pooling, max pooling and smooth inverse frequency (SIF) pooling (Arora, Liang and Ma 2017).

The ``compute_*_direction`` functions return unit vectors, whose dot product is the cosine or the correlation.
"""

import math
from collections.abc import Iterable
from itertools import islice

import numpy as np

from clozeit.analysis.set_similarity.arrays import (
    Array,
    UndefinedScoreError,
    compute_squared_norm,
    normalize_vector,
)

SIF_SMOOTHING = 1e-3
_SCATTER_BATCH_SIZE = 1024


def pool_mean(x: Array) -> Array:
    """Return the mean vector of the set ``x``."""
    return np.add.reduce(x) / len(x)


def compute_mean_direction(x: Array) -> Array:
    """Return the normalized mean vector of the set ``x``."""
    return normalize_vector(pool_mean(x), x, "its vectors add up to zero")


def compute_centered_mean_direction(x: Array) -> Array:
    """Return the mean vector of the set ``x``, centered over its dimensions and normalized."""
    pooled = pool_mean(x)
    return normalize_vector(pooled - pooled.mean(), x, "its mean is the same in every dimension")


def compute_max_direction(x: Array) -> Array:
    """Return the normalized elementwise maximum of the set ``x``."""
    pooled = x.max(axis=0)
    return normalize_vector(pooled, pooled, "its maximum is zero in every dimension")


def compute_max_rank_direction(x: Array) -> Array:
    """Return the normalized centered ranks of the elementwise maximum of the set ``x``."""
    ranks = compute_centered_ranks(x.max(axis=0))
    return normalize_vector(ranks, ranks, "its maximum is the same in every dimension")


def compute_centered_ranks(values: Array) -> Array:
    """Return the ranks of ``values`` minus their mean. Ties get their average rank."""
    # Not SciPy's rankdata, which takes a second to import.
    order = values.argsort()
    sorted_values = values[order]
    tie_offsets = np.flatnonzero(np.concatenate(([True], sorted_values[1:] != sorted_values[:-1], [True])))
    starts, ends = tie_offsets[:-1], tie_offsets[1:]
    ranks = np.empty(len(values))
    ranks[order] = np.repeat((starts + ends - len(values)) / 2, ends - starts)
    return ranks


def compute_cosine(u: Array, v: Array) -> float:
    """Return the cosine of the unit vectors ``u`` and ``v``, clipped to [-1, 1]."""
    return min(max(float(u @ v), -1.0), 1.0)


def compute_euclidean_distance(u: Array, v: Array) -> float:
    """Return the Euclidean distance between the vectors ``u`` and ``v``."""
    return math.sqrt(compute_squared_norm(u - v))


def apply_sif_weights(x: Array, probabilities: Array) -> Array:
    """Return the set ``x`` weighted by its words' unigram ``probabilities``. Its mean is the SIF vector."""
    return x * (SIF_SMOOTHING / (SIF_SMOOTHING + probabilities))[..., None]


def fit_common_component(sets: Iterable[Array]) -> Array:
    """Return the leading right singular vector of the uncentered mean vectors of ``sets``."""
    means = (pool_mean(x) for x in sets)
    set_count, scatter = 0, np.zeros(())
    while batch := list(islice(means, _SCATTER_BATCH_SIZE)):
        stacked = np.array(batch)
        set_count += len(batch)
        scatter = scatter + stacked.T @ stacked
    if set_count < 3:  # the residuals of two vectors always have a cosine of -1 or 1
        raise UndefinedScoreError("its corpus has fewer than three sets")
    if not (np.isfinite(scatter).all() and scatter.any()):
        raise UndefinedScoreError("the vectors of its corpus are all zero, or too large")
    return np.linalg.eigh(scatter).eigenvectors[:, -1]


def compute_residual_direction(x: Array, component: Array) -> Array:
    """Return the mean vector of the set ``x`` minus its projection on ``component``, normalized."""
    pooled = pool_mean(x)
    residual = pooled - (pooled @ component) * component
    return normalize_vector(
        residual, x, "nothing is left of it once the corpus's common component is removed"
    )
