"""Linear regression with standard errors from the cluster jackknife."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from clozeit.analysis.stats.clusters import (
    SENTENCE,
    Clusters,
    count_effective_clusters,
    get_cluster_unit,
    has_enough_clusters,
)
from clozeit.analysis.stats.estimates import Estimate
from clozeit.analysis.stats.jackknife import select_widest_interval

_MAX_BLOCK_CELLS = 1 << 22  # cross products of clusters that are in memory at one time
_RIDGE = 1e-10  # leaves a coefficient unchanged if only the omitted cluster determines it


def find_independent_columns(design: np.ndarray) -> list[int]:
    """Return the indices of the columns of ``design`` that earlier columns do not determine."""
    products = design.T @ design
    independent_indices: list[int] = []
    for column in range(len(products)):
        cross_products = products[independent_indices, column]
        residual = products[column, column] - cross_products @ np.linalg.solve(
            products[np.ix_(independent_indices, independent_indices)], cross_products
        )
        if residual > 1e-9 * max(products[column, column], 1.0):
            independent_indices.append(column)
    return independent_indices


class LinearFit:
    """The least-squares fit of ``response`` on the independent columns of ``design``.

    ``strata`` labels each observation's group, such as its genre. A group with too few documents or lemmas
    is resampled by sentence.
    """

    def __init__(
        self, response: np.ndarray, design: np.ndarray, clusters: Clusters, strata: np.ndarray
    ) -> None:
        self.coefficients = np.linalg.lstsq(design, response, rcond=None)[0]
        residuals = response - design @ self.coefficients
        self._cluster_ids = {name: _get_resampled_ids(clusters, name, strata) for name in clusters.ids}
        self._variances = {
            grouping: _compute_variances(design, residuals, ids)
            for grouping, ids in self._cluster_ids.items()
        }

    def estimate_coefficient(self, index: int, groups: Sequence[np.ndarray]) -> Estimate:
        """Return coefficient ``index``, which compares the observations in the boolean masks ``groups``.

        The smallest of those groups sets the degrees of freedom, however large the others are.
        """
        estimates = []
        for grouping, ids in self._cluster_ids.items():
            sizes = [np.unique(ids[group], return_counts=True)[1] for group in groups]
            degrees = max(min(map(count_effective_clusters, sizes)) - 1, 1)
            value, variance = float(self.coefficients[index]), float(self._variances[grouping][index])
            estimates.append(
                Estimate(value, variance, degrees, get_cluster_unit(grouping), len(np.unique(ids)))
            )
        return select_widest_interval(estimates)


def _get_resampled_ids(clusters: Clusters, grouping: str, strata: np.ndarray) -> np.ndarray:
    ids = clusters.ids[grouping].copy()
    for stratum in np.unique(strata):
        in_stratum = strata == stratum
        if not has_enough_clusters(grouping, np.unique(ids[in_stratum])):
            ids[in_stratum] = clusters.ids[SENTENCE][in_stratum]
    return ids


def _compute_variances(design: np.ndarray, residuals: np.ndarray, cluster_ids: np.ndarray) -> np.ndarray:
    """Return the jackknife variance of each coefficient.

    Without cluster g, the coefficients change by -(X'X - Xg'Xg)^-1 Xg'eg.
    """
    row_count, term_count = design.shape
    codes = np.unique(cluster_ids, return_inverse=True)[1]
    cluster_count = int(codes.max()) + 1
    membership = csr_array((np.ones(row_count), (codes, np.arange(row_count))))
    scores = membership @ (design * residuals[:, None])
    products = design.T @ design
    products += _RIDGE * np.diag(np.diag(products))
    squared_changes = np.zeros(term_count)
    block_size = math.ceil(_MAX_BLOCK_CELLS / term_count**2)
    for start in range(0, cluster_count, block_size):
        block = membership[start : start + block_size]
        cluster_products = np.stack([block.multiply(column) @ design for column in design.T], axis=1)
        changes = np.linalg.solve(products - cluster_products, scores[start : start + block_size, :, None])
        squared_changes += (changes[:, :, 0] ** 2).sum(axis=0)
    return squared_changes * (cluster_count - 1) / cluster_count
