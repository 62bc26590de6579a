import pytest
from scipy import stats

from clozeit.analysis.stats.estimates import Estimate, estimate_proportion


def test_independent_words_get_wilson_interval():
    hit_rate = 19 / 54
    estimate = Estimate(hit_rate, hit_rate * (1 - hit_rate) / 54, degrees=1e9)
    assert estimate.compute_wilson_interval(54) == pytest.approx(
        stats.binomtest(19, 54).proportion_ci(method="wilson")
    )


@pytest.mark.parametrize("success_count", [0, 19, 54])
def test_proportion_has_wilson_interval(success_count):
    expected = stats.binomtest(success_count, 54).proportion_ci(method="wilson")
    assert estimate_proportion(success_count, 54) == pytest.approx((success_count / 54, *expected))
