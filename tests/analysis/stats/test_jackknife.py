"""The cluster jackknife, against t-tests and against an explicit leave-one-cluster-out loop."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from clozeit.analysis.stats.clusters import Clusters
from clozeit.analysis.stats.jackknife import ClusteredSample, compute_mean, estimate_contrast, estimate_mean


def estimate_independent_mean(values):
    return estimate_mean(values, Clusters.from_labels(np.arange(len(values))))


def estimate_difference(rows):
    """Return group a minus group b."""
    clusters = Clusters.from_labels(rows["sentence"], document=rows["document"], lemma=rows["lemma"])
    indices = [np.flatnonzero(rows["group"] == group) for group in "ab"]
    samples = [ClusteredSample([rows["value"].to_numpy()[index]], clusters.take(index)) for index in indices]
    return estimate_contrast(samples, [1, -1], compute_mean)


def build_rows(unit, cluster_count, seed=0):
    """Return two groups of 60 one-word sentences, whose values depend mostly on the cluster of ``unit``."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"group": np.repeat(["a", "b"], 60), "sentence": range(120)})
    rows = rows.assign(document=None, lemma=None)
    rows[unit] = rows["sentence"] // (60 // cluster_count)
    return rows.assign(value=rng.normal(0, 5, 120)[rows[unit]] + rng.normal(size=120))


@pytest.mark.parametrize("count", [5, 11, 300])
def test_independent_values_get_students_interval(count):
    values = np.random.default_rng(count).gamma(2, size=count)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert estimate_independent_mean(values).compute_interval() == pytest.approx(expected)


def test_missing_values_are_excluded():
    values = [0.3, 0.9, 0.1, 0.5, 0.45, 0.2]
    expected = estimate_independent_mean(values).compute_interval()
    assert estimate_independent_mean([math.nan, *values]).compute_interval() == pytest.approx(expected)


@pytest.mark.parametrize("values", [[], [0.4], [0.1] * 7, [math.nan, math.nan]])
def test_constant_values_have_no_interval(values):
    assert np.isnan(estimate_independent_mean(values).compute_interval()).all()


@pytest.mark.parametrize(
    ("unit", "cluster_count"), [("sentence", 60), ("document", 5), ("lemma", 4), ("lemma", 2)]
)
def test_equal_clusters_get_welchs_test_of_their_means(unit, cluster_count):
    rows = build_rows(unit, cluster_count)
    means = rows.groupby(["group", unit])["value"].mean()
    expected = stats.ttest_ind(means["a"], means["b"], equal_var=False)
    actual = estimate_difference(rows)
    assert actual.compute_interval() == pytest.approx(expected.confidence_interval())
    assert (actual.cluster_unit, actual.cluster_count) == (unit, 2 * cluster_count)


def test_four_documents_are_resampled_by_sentence():
    rows = build_rows("document", 4)
    assert estimate_difference(rows) == estimate_difference(rows.assign(document=None))


def test_group_with_one_document_adds_its_variance_by_sentence():
    rows = build_rows("document", 5)
    rows.loc[rows["group"] == "b", "document"] = 99
    a, b = rows[rows["group"] == "a"].groupby("document")["value"].mean(), rows["value"][60:]
    expected = stats.ttest_ind(a, b, equal_var=False)
    assert estimate_difference(rows).compute_p_value() == pytest.approx(expected.pvalue)


def test_lemmas_in_both_groups_get_the_paired_test():
    rows = build_rows("lemma", 6)
    rows["lemma"] %= 6
    means = rows.groupby(["group", "lemma"])["value"].mean()
    expected = stats.ttest_rel(means["a"], means["b"])
    assert estimate_difference(rows).compute_interval() == pytest.approx(expected.confidence_interval())


def test_unequal_clusters_have_leave_one_out_variance():
    sizes = np.array([2, 3, 4, 6, 9, 20])
    documents = np.repeat(np.arange(6), sizes)
    values = np.random.default_rng(0).normal(0, 9, 6)[documents]
    changes = np.array([values[documents != document].mean() for document in range(6)]) - values.mean()
    actual = estimate_mean(values, Clusters.from_labels(np.arange(44), document=documents))
    assert (actual.variance, actual.degrees) == pytest.approx((5 / 6 * (changes**2).sum(), 44**2 / 546 - 1))


def test_no_hits_have_wilsons_upper_bound():
    estimate = estimate_mean(np.zeros(56), Clusters.from_labels(np.arange(56) % 7))
    t_squared = stats.t.ppf(0.975, 6) ** 2
    assert estimate.compute_wilson_interval(56) == pytest.approx((0, t_squared / (56 + t_squared)))


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 9)), min_size=2, max_size=60))
def test_wilson_interval_contains_proportion_within_unit_range(observations):
    hits, sentences = zip(*observations, (False, 10), strict=True)
    estimate = estimate_mean(hits, Clusters.from_labels(sentences))
    low, high = estimate.compute_wilson_interval(len(hits))
    assert 0 <= low <= estimate.value < high <= 1
