import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from clozeit.analysis.set_similarity.api import set_similarities, set_similarity
from clozeit.core.errors import ClozeitError
from clozeit.schema.set_methods import (
    DISTANCE_METHODS,
    MODEL_COMPARISON_METHODS,
    SET_SIMILARITY_METHODS,
    VALUE_RANGES,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

X, Y = np.random.default_rng(0).normal(size=(2, 4, 768))
CORRELATION_METHODS = sorted(set(SET_SIMILARITY_METHODS) - DISTANCE_METHODS - MODEL_COMPARISON_METHODS)


def compute_similarity(x, y, method):
    """Derive each word's probability from its vector, so that permuting the words permutes both."""
    x, y = np.asarray(x), np.asarray(y)
    corpus = np.random.default_rng(1).normal(size=(3, 1, y.shape[1]))
    px, py = (np.where(words[:, 0] > 0, 0.01, 0.0) for words in (x, y))
    return set_similarity(x, y, method, px=px, py=py, corpus=corpus, pcorpus=[[0]] * 3)


def sample_pair(seed, x_size, y_size, dimension_count):
    rng = np.random.default_rng(seed)
    return rng.standard_t(3, (x_size, dimension_count)), rng.standard_t(3, (y_size, dimension_count))


SEEDS = st.integers(0, 2**32)
SET_PAIRS = st.builds(
    sample_pair, SEEDS, st.integers(2, 9), st.integers(2, 9), st.sampled_from([3, 8, 51, 130])
)


@pytest.mark.parametrize("method", SET_SIMILARITY_METHODS)
@settings(max_examples=20)
@given(SET_PAIRS)
def test_score_is_symmetric(method, pair):
    x, y = pair
    assert compute_similarity(y, x, method) == pytest.approx(
        compute_similarity(x, y, method), rel=1e-9, abs=1e-9
    )


@pytest.mark.parametrize("method", SET_SIMILARITY_METHODS)
@settings(max_examples=20)
@given(SET_PAIRS, SEEDS)
def test_score_is_permutation_invariant(method, pair, seed):
    permuted_pair = map(np.random.default_rng(seed).permutation, pair)
    expected = compute_similarity(*pair, method)
    assert compute_similarity(*permuted_pair, method) == pytest.approx(expected, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("method", SET_SIMILARITY_METHODS)
@settings(max_examples=20)
@given(SET_PAIRS)
def test_score_is_within_declared_range(method, pair):
    low, high = VALUE_RANGES.get(method, (-math.inf, math.inf))
    assert low <= compute_similarity(*pair, method) <= high


EXTREME_SETS = arrays(
    float,
    st.tuples(st.integers(0, 3), st.just(4)),
    elements=st.sampled_from([0, 1, -1, 0.1, 1e-300, 1e-160, 1e-25, 1e25, 1e90, 1e300, math.inf, math.nan]),
)


@pytest.mark.parametrize("method", SET_SIMILARITY_METHODS)
@settings(max_examples=60)
@given(EXTREME_SETS, EXTREME_SETS)
def test_extreme_input_never_gives_out_of_range_score(method, x, y):
    low, high = VALUE_RANGES.get(method, (-math.inf, math.inf))
    try:
        value = compute_similarity(x, y, method)
    except ClozeitError as error:
        assert f"{method} has no value" in str(error)
    else:
        assert math.isfinite(value)
        assert low <= value <= high


@pytest.mark.parametrize("method", [*CORRELATION_METHODS, *sorted(DISTANCE_METHODS), "diag_aic"])
def test_self_similarity_has_expected_value(method):
    expected = 4 * 768 if method == "diag_aic" else 0 if method in DISTANCE_METHODS else 1
    assert compute_similarity(X, X[::-1], method) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("method", [*CORRELATION_METHODS, "vmf_tic"])
@pytest.mark.parametrize("scale", [1e-200, 1e-20, 1e200])
def test_score_is_scale_invariant(method, scale):
    assert compute_similarity(X * scale, Y, method) == pytest.approx(compute_similarity(X, Y, method))


CENTERED_METHODS = {"mean_pearson", "max_spearman", "cka_linear", "cka_gaussian", "dcor"}
DEGENERATE_CASES = {
    "empty": (X[:0], set(SET_SIMILARITY_METHODS)),
    "one word": (X[:1], {"vmf_tic"}),
    "one word at three lengths": (X[0] * [[0.1], [0.7], [3]], {"vmf_tic"}),
    "constant words": (np.ones(768) * [[0.1], [0.7], [0.3]], {*CENTERED_METHODS, "vmf_tic"}),
    "zeros": (0 * X, {*CORRELATION_METHODS, "vmf_tic"}),
    "a word and its opposite": ([X[0], -X[0]], {"mean_cosine", "mean_pearson", "vmf_tic"}),
    "not a number": ([X[0], X[1] * np.nan], set(SET_SIMILARITY_METHODS)),
}


@pytest.mark.parametrize("method", SET_SIMILARITY_METHODS)
@pytest.mark.parametrize("case", DEGENERATE_CASES)
def test_degenerate_set_raises_only_for_undefined_methods(case, method):
    x, undefined_methods = DEGENERATE_CASES[case]
    if method in undefined_methods:
        with pytest.raises(ClozeitError, match=f"{method} has no value for the set x: "):
            compute_similarity(x, Y, method)
    else:
        assert math.isfinite(compute_similarity(x, Y, method))


def test_rounding_error_in_zero_mean_raises():
    with pytest.raises(ClozeitError, match="add up to zero"):
        set_similarity(X - X.mean(axis=0), Y, "mean_cosine")


@pytest.mark.parametrize("method", SET_SIMILARITY_METHODS)
def test_float16_input_is_computed_in_float64(method):
    x = X.astype(np.float16)
    actual = compute_similarity(x, Y, method)
    assert type(actual) is float
    assert actual == pytest.approx(compute_similarity(x.tolist(), Y, method), rel=1e-10)


@pytest.mark.parametrize("method", SET_SIMILARITY_METHODS)
def test_read_only_column_major_input_gives_same_score(method):
    y = np.asfortranarray(Y)
    y.flags.writeable = False
    assert compute_similarity(X, y, method) == pytest.approx(compute_similarity(X, Y, method), rel=1e-10)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "cka_gausian"}, "Did you mean cka_gaussian"),
        ({"x": X[0]}, r"x has the shape \(768,\).*\[vector\]"),
        ({"x": X.T}, "y has 768 dimensions, not 4"),
        ({"x": [[1, 2], [3]]}, "rows of equal length"),
        ({"y": ["la", "neve"]}, "y must be an array of real numbers"),
        ({"y": Y * 1j}, "real numbers"),
        ({"method": "sif"}, "pass those of x as px"),
        ({"method": "sif", "px": [0] * 4, "py": [5] * 4}, "py must contain a probability"),
        ({"method": "sif", "px": [0] * 3, "py": [0] * 4}, "each of the 4 words"),
        ({"method": "sif_pca", "px": [0] * 4, "py": [0] * 4}, "fitted on a corpus"),
        (
            {"method": "sif_pca", "px": [0] * 4, "py": [0] * 4, "corpus": [X, Y], "pcorpus": [[0] * 4] * 2},
            "fewer than three sets",
        ),
    ],
)
def test_invalid_argument_raises(arguments, message):
    with pytest.raises(ClozeitError, match=message):
        set_similarity(**{"x": X, "y": Y} | arguments)


def test_batch_error_names_undefined_pair():
    with pytest.raises(ClozeitError, match="the set y of pair 1: it has no words"):
        set_similarities([X, X], [Y, []], "dcor")


def test_batch_returns_nan_for_undefined_pair_on_request():
    actual = set_similarities(iter([X, X]), iter([Y, []]), "dcor", undefined="nan")

    np.testing.assert_array_equal(actual, [set_similarity(X, Y, "dcor"), np.nan])


def test_empty_batch_returns_empty_array():
    assert set_similarities([], [], "sif_pca").shape == (0,)


def test_batches_of_unequal_length_raise():
    with pytest.raises(ClozeitError, match="xs has 2 sets and ys has 1"):
        set_similarities([X, X], [Y])


def test_probability_batch_of_wrong_length_raises():
    with pytest.raises(ClozeitError, match="px has 1 entries for 2 sets"):
        set_similarities([X, X], [Y, Y], "sif", px=[[0] * 4])
