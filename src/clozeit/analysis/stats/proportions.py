"""Uncertainty of a proportion that is exactly 0 or 1, for which the jackknife variance is zero."""

from dataclasses import replace

from clozeit.analysis.stats.clusters import LEMMA
from clozeit.analysis.stats.estimates import Estimate, compute_welch_degrees
from clozeit.analysis.stats.jackknife import ClusteredSample, compute_mean


def count_independent_trials(sample: ClusteredSample) -> int:
    """Return the size of a ``sample`` that does not vary. The occurrences of one lemma count once."""
    return len(sample.get_resampled_sums(LEMMA).ids)


def add_variance_of_constant_proportions(
    estimate: Estimate, samples: list[ClusteredSample], weights: list[float]
) -> Estimate:
    """Return the contrast ``estimate`` with a variance added for each of ``samples`` at 0 or 1.

    Such a proportion is still evidence: Agresti and Caffo (2000) add one trial of each outcome. ``weights``
    has the weight of each sample in the contrast.
    """
    variance_components = [(estimate.variance, estimate.degrees)]
    for sample, weight in zip(samples, weights, strict=True):
        if compute_mean(sample.totals) in (0, 1):
            trial_count = count_independent_trials(sample)
            adjusted_proportion = 1 / (trial_count + 2)
            degrees = min(trial_count, len(sample.sentence_ids)) - 1
            variance_components.append(
                (weight**2 * adjusted_proportion * (1 - adjusted_proportion) / (trial_count + 2), degrees)
            )
    return replace(
        estimate,
        variance=sum(variance for variance, _ in variance_components),
        degrees=compute_welch_degrees(variance_components),
    )
