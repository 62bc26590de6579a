"""Centered kernel alignment (CKA) and distance correlation (Zhelezniak et al. 2019; Szekely et al. 2007).

The samples are the d dimensions, not the words, so each kernel is d x d for a set of any size.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clozeit.analysis.set_similarity.arrays import (
    ROUNDING_TOLERANCE,
    Array,
    UndefinedScoreError,
    compute_squared_norm,
)

# Below this proportion of the largest squared column norm, a squared distance that is computed by
# subtraction has lost half of its digits to cancellation.
_CANCELLATION_THRESHOLD = 1e-8
_RECOMPUTE_BATCH_SIZE = 4096

# Until a block this large has been freed once, glibc returns each kernel's memory to the system, and the
# page faults on reallocating it take longer than computing the kernel.
np.empty(24 << 20, dtype=np.uint8)


class FactoredKernel(NamedTuple):
    """The centered linear kernel ``factor.T @ factor``, which is never materialized."""

    factor: Array
    norm: float  # Frobenius norm


class Kernel(NamedTuple):
    """An uncentered symmetric kernel. Its row sums give inner products of centered kernels directly."""

    upper_triangle: Array  # the elements above the diagonal, in row-major order
    diagonal: float
    row_sums: Array
    norm: float  # Frobenius norm of the centered kernel


class _TriangleIndices(NamedTuple):
    """The indices of the elements above the diagonal of a square matrix."""

    flat_indices: NDArray[np.intp]
    column_indices: NDArray[np.intp]
    row_starts: NDArray[np.intp]


def compute_linear_kernel(x: Array) -> FactoredKernel:
    """Return the centered linear kernel between the columns of the set ``x``."""
    factor = _center_rows(x)
    word_count, dimension_count = factor.shape
    if word_count > dimension_count:  # the triangular factor gives the same kernel with fewer rows
        factor = np.asarray(np.linalg.qr(factor, mode="r"))
    gram = factor.dot(factor.copy().T)  # without the copy, NumPy picks a routine that is slower at this size
    return FactoredKernel(factor, math.sqrt(compute_squared_norm(gram)))


def compute_linear_alignment(first: FactoredKernel, second: FactoredKernel) -> float:
    """Return the CKA of the linear kernels ``first`` and ``second``, from 0 to 1."""
    return min(compute_squared_norm(first.factor.dot(second.factor.T)) / (first.norm * second.norm), 1.0)


def compute_gaussian_kernel(x: Array) -> Kernel:
    """Return the Gaussian kernel between the columns of ``x``, with the median heuristic's bandwidth."""
    exponents = _compute_squared_distances(x)
    exponents *= -0.5 / _compute_positive_median(exponents)
    return _build_kernel(np.exp(exponents, out=exponents), 1.0, x.shape[1])


def compute_distance_kernel(x: Array) -> Kernel:
    """Return the Euclidean distances between the columns of ``x``."""
    squared_distances = _compute_squared_distances(x)
    return _build_kernel(np.sqrt(squared_distances, out=squared_distances), 0.0, x.shape[1])


def compute_alignment(first: Kernel, second: Kernel) -> float:
    """Return the CKA of the kernels ``first`` and ``second``, from 0 to 1."""
    return min(max(_compute_centered_product(first, second) / (first.norm * second.norm), 0.0), 1.0)


def compute_distance_correlation(first: Kernel, second: Kernel) -> float:
    """Return the distance correlation from the distance kernels ``first`` and ``second``."""
    return math.sqrt(compute_alignment(first, second))


def _center_rows(x: Array) -> Array:
    centered = x - x.dot(_build_mean_weights(x.shape[1]))
    if compute_squared_norm(centered) <= ROUNDING_TOLERANCE * compute_squared_norm(x):
        raise UndefinedScoreError("each of its words has the same value in every dimension")
    return centered


def _compute_squared_distances(x: Array) -> Array:
    """Return the upper triangle for the columns of ``x``, by one matrix product. Equal columns give 0."""
    centered = _center_rows(x)
    dimension_count = centered.shape[1]
    squared_norms = np.einsum("ij,ij->j", centered, centered)
    ones = np.ones(dimension_count)
    matrix = np.vstack((centered, squared_norms, ones)).T @ np.vstack((-2 * centered, ones, squared_norms))
    flat_indices = _build_triangle_indices(dimension_count).flat_indices
    squared_distances = matrix.take(flat_indices)
    imprecise_indices = np.flatnonzero(squared_distances < _CANCELLATION_THRESHOLD * squared_norms.max())
    # In batches, because a sparse set can have d * d imprecise distances.
    for start in range(0, len(imprecise_indices), _RECOMPUTE_BATCH_SIZE):
        batch = imprecise_indices[start : start + _RECOMPUTE_BATCH_SIZE]
        first_columns, second_columns = np.divmod(flat_indices[batch], dimension_count)
        differences = x[:, first_columns] - x[:, second_columns]
        squared_distances[batch] = np.einsum("ij,ij->j", differences, differences)
    return squared_distances


def _compute_positive_median(values: Array) -> float:
    """Return the exact median of the positive elements of the nonnegative array ``values``.

    A sample brackets the median first, because a full partition costs as much as the kernel.
    """
    zero_count = np.count_nonzero(values == 0)
    median_indices = np.array([zero_count + len(values) - 1, zero_count + len(values)]) // 2
    sample = np.sort(values[:: max(len(values) // 700, 1) | 1])
    low, high = sample.take((median_indices * len(sample)) // len(values) + [-45, 45], mode="clip")
    meets_lower_bound = values >= low
    below_count = len(values) - np.count_nonzero(meets_lower_bound)
    bracketed = values.compress(meets_lower_bound & (values <= high))
    if below_count <= median_indices[0] and median_indices[1] < below_count + len(bracketed):
        values, median_indices = bracketed, median_indices - below_count
    return float(np.partition(values, median_indices)[median_indices].sum() / 2)


def _build_kernel(upper_triangle: Array, diagonal: float, dimension_count: int) -> Kernel:
    indices = _build_triangle_indices(dimension_count)
    row_sums = np.add(np.bincount(indices.column_indices, upper_triangle), diagonal, dtype=np.float64)
    row_sums[:-1] += np.add.reduceat(upper_triangle, indices.row_starts)
    kernel = Kernel(upper_triangle, diagonal, row_sums, math.nan)
    return kernel._replace(norm=math.sqrt(_compute_centered_product(kernel, kernel)))


def _compute_centered_product(a: Kernel, b: Kernel) -> float:
    """Return the Frobenius inner product <HAH, HBH>, where H is the centering matrix."""
    d = len(a.row_sums)
    uncentered = 2 * (a.upper_triangle @ b.upper_triangle) + d * a.diagonal * b.diagonal
    return float(uncentered - 2 * (a.row_sums @ b.row_sums) / d + a.row_sums.sum() * b.row_sums.sum() / d**2)


@lru_cache(maxsize=4)
def _build_mean_weights(dimension_count: int) -> Array:
    return np.full((dimension_count, 1), 1 / dimension_count)


@lru_cache(maxsize=4)
def _build_triangle_indices(dimension_count: int) -> _TriangleIndices:
    rows, columns = np.triu_indices(dimension_count, 1)
    return _TriangleIndices(
        flat_indices=rows * dimension_count + columns,
        column_indices=columns.copy(),
        row_starts=np.flatnonzero(columns == rows + 1),
    )
