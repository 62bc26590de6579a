"""Scores against independent implementations: the authors' code, SciPy, mpmath and explicit formulas."""

import json

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from scipy.spatial.distance import cdist

from clozeit.analysis.set_similarity import kernels
from clozeit.analysis.set_similarity.api import set_similarities, set_similarity
from clozeit.analysis.set_similarity.likelihoods import compute_vmf_moments
from clozeit.schema.set_methods import SET_SIMILARITY_METHODS


def sample_sets(dimension_count, *sizes):
    rng = np.random.default_rng(dimension_count)
    return [rng.normal(0.3, 1, (size, dimension_count)) for size in sizes]


ORACLE_METHODS = [name for name in SET_SIMILARITY_METHODS if name != "mean_euclidean"]


@pytest.fixture(scope="module")
def oracle(test_data):
    """The lists of ``x``, ``y``, ``px``, ``py`` and ``values`` (the reference scores), in pair order."""
    pairs = json.loads((test_data / "set-similarity" / "oracle.json").read_text())["pairs"]
    return [[pair[key] for pair in pairs] for key in ("x", "y", "px", "py", "values")]


@pytest.mark.parametrize("method", ORACLE_METHODS)
def test_batch_scores_match_oracle(oracle, method):
    xs, ys, px, py, reference_scores = oracle

    actual = set_similarities(xs, ys, method, px=px, py=py)

    assert actual == pytest.approx([scores[method] for scores in reference_scores], abs=1e-6, rel=0)


@pytest.mark.parametrize("method", ORACLE_METHODS)
def test_single_pair_scores_match_oracle(oracle, method):
    xs, ys, pxs, pys, reference_scores = oracle

    actual = [
        set_similarity(x, y, method, px=px, py=py, corpus=xs + ys, pcorpus=pxs + pys)
        for x, y, px, py in zip(xs, ys, pxs, pys, strict=True)
    ]

    assert actual == pytest.approx([scores[method] for scores in reference_scores], abs=1e-6, rel=0)


def test_mean_euclidean_is_distance_between_means():
    assert set_similarity([[0, 0], [2, 2]], [[4, 5]], "mean_euclidean") == 5


@pytest.mark.parametrize(
    ("method", "pool", "correlate"),
    [("max_spearman", np.max, stats.spearmanr), ("mean_pearson", np.mean, stats.pearsonr)],
)
def test_correlation_with_ties_matches_scipy(method, pool, correlate):
    x, y = (np.round(words) for words in sample_sets(60, 3, 4))

    assert set_similarity(x, y, method) == pytest.approx(correlate(pool(x, axis=0), pool(y, axis=0))[0])


def test_wmd_of_equal_sizes_matches_optimal_assignment_at_any_scale():
    x, y = sample_sets(30, 6, 6)
    costs = cdist(x, y)
    expected = costs[optimize.linear_sum_assignment(costs)].mean()

    for scale in (1, 1e-20, 1e20):
        assert set_similarity(x * scale, y * scale, "wmd") / scale == pytest.approx(expected)


def test_sif_pca_removes_leading_singular_vector():
    corpus = sample_sets(12, *[3] * 1100)
    p = [np.array([0.0, 0.001, 0.003])] * len(corpus)
    vectors = np.array([[1, 1 / 2, 1 / 4] @ words for words in corpus])
    component = np.linalg.svd(vectors, full_matrices=False).Vh[0]
    residuals = vectors[:2] - np.outer(vectors[:2] @ component, component)

    value = set_similarity(*corpus[:2], "sif_pca", px=p[0], py=p[1], corpus=corpus, pcorpus=p)

    assert value == pytest.approx(1 - cdist(residuals, residuals, "cosine")[0, 1])


def compute_explicit_alignment(x, y, method):
    def compute_centered_kernel(words):
        squares = cdist(words.T, words.T, "sqeuclidean")
        kernel = {
            "cka_linear": -squares / 2,
            "cka_gaussian": np.exp(-squares / (2 * np.median(squares[squares > 0]))),
            "dcor": np.sqrt(squares),
        }[method]
        return kernel - kernel.mean(0) - kernel.mean(1)[:, None] + kernel.mean()

    a, b = compute_centered_kernel(x), compute_centered_kernel(y)
    return ((a * b).sum() / np.linalg.norm(a) / np.linalg.norm(b)) ** (0.5 if method == "dcor" else 1)


KERNEL_CASES = {
    "768 dimensions": sample_sets(768, 7, 12),
    "one word": sample_sets(300, 1, 1),
    "more words than dimensions": sample_sets(5, 40, 9),
    "equal columns": [np.tile(words, 9) for words in sample_sets(11, 3, 4)],
    "sparse": [words * (words > 2) for words in sample_sets(120, 2, 3)],
    "far from the origin": [words + 1e6 for words in sample_sets(50, 3, 4)],
    "one huge dimension": [words * np.r_[1e7, np.ones(49)] for words in sample_sets(50, 3, 4)],
}


@pytest.mark.parametrize("method", ["cka_linear", "cka_gaussian", "dcor"])
@pytest.mark.parametrize("case", KERNEL_CASES)
def test_kernel_method_matches_explicit_matrices(case, method):
    x, y = KERNEL_CASES[case]
    assert set_similarity(x, y, method) == pytest.approx(compute_explicit_alignment(x, y, method), abs=1e-9)


@given(st.integers(1, 9000), st.integers(1, 12), st.floats(0, 0.99), st.booleans())
def test_positive_median_is_exact_with_biased_sample(size, period, zero_proportion, has_ties):
    rng = np.random.default_rng(size)
    values = rng.integers(1, 4, size).astype(float) if has_ties else rng.random(size) + 0.1
    values[rng.random(size) < zero_proportion] = 0
    values[::period] += 10

    assert kernels._compute_positive_median(values) == np.median(values[values > 0])


def compute_bessel_terms(kappa, d):
    nu = mpmath.mpf(d) / 2 - 1
    low, high = (mpmath.besseli(order, kappa, maxterms=10**6) for order in (nu, nu + 1))
    return nu, mpmath.log(low), high / low, 1 - (high / low) ** 2 - (d - 1) * high / low / kappa


@pytest.mark.parametrize("d", [2, 3, 50, 300, 768, 1025])
@pytest.mark.parametrize("kappa", [1e-8, 1, 50, 800, 1e4, 2e9, 1e20])
@mpmath.workdps(80)
def test_vmf_moments_match_mpmath_at_extreme_parameters(d, kappa):
    exact = mpmath.mpf(kappa)
    nu, log_bessel, ratio, ratio_derivative = compute_bessel_terms(exact, d)
    log_normalizer = (
        log_bessel - exact - nu * mpmath.log(exact / 2) + mpmath.loggamma(nu + 0.5) + mpmath.loggamma(0.5)
    )

    expected = [float(value) for value in (log_normalizer, 1 - ratio, ratio_derivative)]

    assert list(compute_vmf_moments(kappa, d)) == pytest.approx(expected, rel=1e-11, abs=0)


def compute_exact_vmf_fit(words):
    rows = [row / mpmath.norm(row) for row in map(mpmath.matrix, words.tolist())]
    n, d = words.shape
    mean = sum(rows[1:], rows[0]) / n
    r = mpmath.norm(mean)
    kappa = r * (d - r**2) / (1 - r**2)
    nu, log_bessel, ratio, ratio_derivative = compute_bessel_terms(kappa, d)
    cosines = [mpmath.fdot(row, mean) / r for row in rows]
    penalty = sum((c - ratio) ** 2 / ratio_derivative + kappa / r * (1 - c**2) for c in cosines) / n
    return n * (kappa * r + nu * mpmath.log(kappa) - log_bessel) - penalty


@pytest.mark.parametrize("kind", ["scattered", "nearly opposite", "nearly equal"])
@mpmath.workdps(60)
def test_vmf_tic_matches_mpmath_at_768_dimensions(kind):
    x, y = sample_sets(768, 2, 3)
    x[1] = {"scattered": x[1], "nearly opposite": x[1] / 100 - x[0], "nearly equal": x[1] / 1e5 + x[0]}[kind]
    expected = compute_exact_vmf_fit(np.vstack((x, y))) - compute_exact_vmf_fit(x) - compute_exact_vmf_fit(y)

    assert set_similarity(x, y, "vmf_tic") == pytest.approx(float(expected), abs=1e-6, rel=0)


def compute_sequential_evidence(words):
    """Sum each word's Student-t log density, conditional on the preceding words."""
    d = words.shape[1]
    mean, scatter, total = np.zeros(d), np.eye(d), 0
    for weight, word in enumerate(words, 1):
        degrees_of_freedom = weight + 2
        total += stats.multivariate_t(
            mean, scatter * (weight + 1) / (weight * degrees_of_freedom), degrees_of_freedom
        ).logpdf(word)
        scatter = scatter + weight / (weight + 1) * np.outer(word - mean, word - mean)
        mean = mean + (word - mean) / (weight + 1)
    return total


def compute_log_bayes_factor(x, y):
    joint_evidence = compute_sequential_evidence(np.vstack((x, y)))
    return joint_evidence - compute_sequential_evidence(x) - compute_sequential_evidence(y)


def test_bayes_full_matches_sequential_predictive_densities():
    x, y = sample_sets(4, 1, 7)

    assert set_similarity(x, y, "bayes_full") == pytest.approx(compute_log_bayes_factor(x, y))


def test_bayes_diag_matches_sum_over_dimensions():
    x, y = sample_sets(4, 1, 7)
    expected = sum(compute_log_bayes_factor(x[:, [j]], y[:, [j]]) for j in range(4))

    assert set_similarity(x, y, "bayes_diag") == pytest.approx(expected)


def test_diag_aic_matches_gaussian_log_likelihoods():
    def compute_fit(words):
        return stats.norm(words.mean(0), words.std(0)).logpdf(words).sum() - 2 * words.shape[1]

    x, y = (100 * words for words in sample_sets(768, 5, 8))  # scaled to make the variance floor negligible
    expected = 2 * (compute_fit(np.vstack((x, y))) - compute_fit(x) - compute_fit(y))

    assert set_similarity(x, y, "diag_aic") == pytest.approx(expected)
