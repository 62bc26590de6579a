"""Measures of association between two variables, with intervals from the cluster jackknife."""

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from clozeit.analysis.stats.clusters import SENTENCE, Clusters
from clozeit.analysis.stats.estimates import MIN_SENTENCES, Estimate
from clozeit.analysis.stats.jackknife import ClusteredSample, Statistic, compute_mean, estimate_statistic
from clozeit.analysis.stats.simple_regression import build_moment_terms, compute_correlation

FOLD_COUNT = 10
MIN_REGRESSION_ROWS = 50  # with fewer, a fold's regression has barely more rows than coefficients

ValueWithInterval = tuple[float, float, float]  # value, ci_low, ci_high (95%)


def estimate_spearman(x: ArrayLike, y: ArrayLike, clusters: Clusters) -> ValueWithInterval:
    """Return Spearman's correlation of ``x`` and ``y`` with its 95% interval, resampled by ``clusters``.

    The correlation is NaN if either variable is constant. The interval is symmetric in Fisher's z, and so
    stays within [-1, 1]. It is NaN if all but a few sentences have one value, as when a model has two hits,
    because the correlation would depend on those few alone.
    """
    x_ranks, y_ranks = (pd.Series(np.asarray(values, float)).rank().to_numpy() for values in (x, y))
    if min(len(set(x_ranks)), len(set(y_ranks))) < 2:
        return math.nan, math.nan, math.nan
    x_ranks, y_ranks = (x_ranks - x_ranks.mean()) / x_ranks.std(), (y_ranks - y_ranks.mean()) / y_ranks.std()
    sample = ClusteredSample(build_moment_terms(x_ranks, y_ranks), clusters)
    estimate = _estimate_if_testable(sample, compute_correlation)
    value = min(max(estimate.value, -1.0), 1.0)
    non_modal_counts = (_count_non_modal_sentences(ranks, clusters) for ranks in (x_ranks, y_ranks))
    if abs(value) == 1 or min(non_modal_counts) < MIN_SENTENCES - 1:
        return value, math.nan, math.nan
    fisher_z = Estimate(math.atanh(value), estimate.variance / (1 - value**2) ** 2, estimate.degrees)
    low, high = map(math.tanh, fisher_z.compute_interval())
    return value, low, high


def _count_non_modal_sentences(values: np.ndarray, clusters: Clusters) -> int:
    """Return the number of sentences that have a value other than the mode of ``values``."""
    return len(set(clusters.ids[SENTENCE][values != pd.Series(values).mode()[0]]))


def estimate_clustered_mean(values: ArrayLike, clusters: Clusters) -> Estimate:
    """Return the mean of ``values``, with a variance if ``clusters`` has at least ``MIN_SENTENCES``."""
    return _estimate_if_testable(ClusteredSample([values], clusters), compute_mean)


def estimate_area_under_curve(higher: ArrayLike, lower: ArrayLike, clusters: Clusters) -> ValueWithInterval:
    """Return the area under the ROC curve with its 95% interval, resampled by ``clusters``.

    The area is the probability that a value of ``higher`` exceeds one of ``lower``; a tie counts half. Each
    row has one value of both. The variance is that of the rows' placement values (DeLong, DeLong and
    Clarke-Pearson 1988).
    """
    pair_scores = (np.sign(np.subtract.outer(np.asarray(higher, float), np.asarray(lower, float))) + 1) / 2
    estimate = estimate_clustered_mean(
        pair_scores.mean(axis=1) + pair_scores.mean(axis=0) - pair_scores.mean(), clusters
    )
    return estimate.value, *estimate.compute_wilson_interval(len(pair_scores))


def compute_loglik_gains(
    response: np.ndarray, baseline: np.ndarray, added_predictors: np.ndarray
) -> np.ndarray:
    """Return each row's gain in held-out log-likelihood, in nats, from ``added_predictors``.

    ``response`` is regressed on ``baseline`` with and without them, as in Wilcox, Pimentel, Meister,
    Cotterell and Levy (2023): least squares, normal errors, and folds of adjacent rows, split as R's ``cut``
    splits the row numbers.
    """
    folds = pd.cut(np.arange(len(response)), FOLD_COUNT, labels=False)
    return _compute_held_out_loglik(
        response, np.column_stack([baseline, added_predictors]), folds
    ) - _compute_held_out_loglik(response, baseline, folds)


def _compute_held_out_loglik(response: np.ndarray, predictors: np.ndarray, folds: np.ndarray) -> np.ndarray:
    design = np.column_stack([np.ones(len(response)), predictors])
    log_likelihoods = np.full(len(response), np.nan)
    for fold in range(FOLD_COUNT):
        is_training = folds != fold
        coefficients, _, rank, _ = np.linalg.lstsq(design[is_training], response[is_training], rcond=None)
        residuals = response - design @ coefficients
        variance = (residuals[is_training] ** 2).sum() / (is_training.sum() - rank)
        if variance > 1e-18 * (response**2).mean():  # a perfect fit has no likelihood
            log_likelihoods[~is_training] = (
                -(math.log(2 * math.pi * variance) + residuals[~is_training] ** 2 / variance) / 2
            )
    return log_likelihoods


def _estimate_if_testable(sample: ClusteredSample, statistic: Statistic) -> Estimate:
    """Return the estimate, without a variance if ``sample`` has fewer than ``MIN_SENTENCES`` sentences."""
    estimate = estimate_statistic(sample, statistic)
    return estimate if len(sample.sentence_ids) >= MIN_SENTENCES else Estimate(estimate.value)
