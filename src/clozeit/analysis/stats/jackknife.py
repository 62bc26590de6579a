"""Standard errors from the cluster jackknife, which leaves out each cluster in turn.

The variance is computed by sentence, by document and by lemma, after MacKinnon, Nielsen and Webb (2024). The
grouping with the widest interval is used, so that an effect is significant only if all three agree.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from clozeit.analysis.stats.clusters import (
    SENTENCE,
    Clusters,
    ClusterSums,
    count_effective_clusters,
    get_cluster_unit,
    has_enough_clusters,
)
from clozeit.analysis.stats.estimates import TIE_TOLERANCE, Estimate, compute_welch_degrees

# Maps totals (terms x replicates, with the observation count first) to a value for each replicate, or NaN.
Statistic = Callable[[np.ndarray], np.ndarray]


class ClusteredSample:
    """The observations of one group, as totals by cluster. Observations with a missing term are excluded."""

    def __init__(self, terms: Sequence[ArrayLike], clusters: Clusters) -> None:
        values = np.array(terms, dtype=float)
        is_complete = ~np.isnan(values).any(axis=0)
        values = np.vstack([is_complete, np.where(is_complete, values, 0.0)])
        self.by_grouping = {grouping: clusters.sum_terms(grouping, values) for grouping in clusters.ids}
        self.sentence_ids, sentence_sums = self.by_grouping[SENTENCE]
        self.totals = sentence_sums.sum(axis=1)

    def get_resampled_sums(self, grouping: str) -> ClusterSums:
        """Return the totals by ``grouping``, or by sentence if the group has too few such clusters."""
        sums = self.by_grouping[grouping]
        return sums if has_enough_clusters(grouping, sums.ids) else self.by_grouping[SENTENCE]


def compute_mean(totals: np.ndarray) -> np.ndarray:
    """Return the mean of a sample's first term from its ``totals``. This is a ``Statistic``."""
    return totals[1] / totals[0]


def estimate_mean(values: ArrayLike, clusters: Clusters) -> Estimate:
    """Return the mean of ``values`` with its variance over ``clusters``. NaN values are excluded."""
    return estimate_statistic(ClusteredSample([values], clusters), compute_mean)


def estimate_statistic(sample: ClusteredSample, statistic: Statistic) -> Estimate:
    """Return ``statistic`` of one ``sample`` with its clustered variance."""
    return estimate_contrast([sample], [1.0], statistic)


def estimate_contrast(
    samples: Sequence[ClusteredSample], weights: Sequence[float], statistic: Statistic
) -> Estimate:
    """Return the sum of ``statistic`` over ``samples``, weighted by ``weights``, with its clustered variance.

    The variance is NaN if a sample has one sentence, and the value too if a sample has none.
    """
    min_sentence_count = min(len(sample.sentence_ids) for sample in samples)
    if min_sentence_count == 0:
        return Estimate(math.nan)
    value = float(np.dot(weights, [statistic(sample.totals) for sample in samples]))
    if min_sentence_count == 1 or math.isnan(value):
        return Estimate(value)
    groupings = samples[0].by_grouping
    estimates = (_leave_out_clusters(value, samples, weights, statistic, name) for name in groupings)
    return select_widest_interval(estimates)


def select_widest_interval(estimates: Iterable[Estimate]) -> Estimate:
    """Return the one of ``estimates`` with the widest interval. In a tie, return the first."""
    widest, *others = estimates
    for estimate in others:
        if estimate.half_width > widest.half_width * (1 + TIE_TOLERANCE) + TIE_TOLERANCE:
            widest = estimate
    return widest if widest.variance > TIE_TOLERANCE**2 else replace(widest, variance=0.0)


def _leave_out_clusters(
    value: float,
    samples: Sequence[ClusteredSample],
    weights: Sequence[float],
    statistic: Statistic,
    grouping: str,
) -> Estimate:
    """Return ``value`` with its jackknife variance under ``grouping``.

    A cluster is left out of all samples at once, so a lemma shared by two genres cancels in their contrast.
    """
    cluster_ids, deviations, variance_components = [], [], []
    for sample, weight in zip(samples, weights, strict=True):
        ids, sums = sample.get_resampled_sums(grouping)
        change = statistic(sample.totals[:, None] - sums) - statistic(sample.totals)
        deviation = weight * math.sqrt(1 - 1 / len(ids)) * np.where(np.isnan(change), 0.0, change)
        cluster_ids.append(ids)
        deviations.append(deviation)
        variance_components.append(
            (float(deviation @ deviation), max(count_effective_clusters(sums[0]) - 1, 1))
        )
    distinct_ids, inverse = np.unique(np.concatenate(cluster_ids), return_inverse=True)
    variance = float((np.bincount(inverse, np.concatenate(deviations)) ** 2).sum())
    degrees = min(compute_welch_degrees(variance_components), len(distinct_ids) - 1)
    return Estimate(value, variance, degrees, get_cluster_unit(grouping), len(distinct_ids))
