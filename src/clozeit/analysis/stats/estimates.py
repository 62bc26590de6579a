"""An estimate with its variance, its 95% interval and its test, from Student's t."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

ALPHA = 0.05
MIN_SENTENCES = 5  # with fewer in a group, nothing is tested
TIE_TOLERANCE = 1e-9  # a smaller difference or standard error is floating-point error


@dataclass(frozen=True, slots=True)
class Estimate:
    """A statistic with its sampling variance: NaN if there are too few sentences, and 0 if all are equal."""

    value: float
    variance: float = math.nan
    degrees: float = math.nan
    cluster_unit: str = ""  # the grouping that set the variance
    cluster_count: int = 0

    @property
    def half_width(self) -> float:
        """The half-width of the 95% interval."""
        return self._compute_t_quantile() * math.sqrt(self.variance)

    def compute_interval(self) -> tuple[float, float]:
        """Return the 95% interval, or NaN at zero variance: a few equal values do not imply certainty."""
        if not self.variance > 0:
            return math.nan, math.nan
        return self.value - self.half_width, self.value + self.half_width

    def compute_wilson_interval(self, trial_count: float) -> tuple[float, float]:
        """Return Wilson's interval for a value in [0, 1], at the sample size that the variance implies.

        If the sentences do not vary, as with no hits at all, the sample size is ``trial_count``.
        """
        if math.isnan(self.variance):
            return math.nan, math.nan
        observed = min(max(self.value, 0.0), 1.0)
        bernoulli_variance = observed * (1 - observed)
        inverse_sample_size = (
            self.variance / bernoulli_variance if self.variance and bernoulli_variance else 1 / trial_count
        )
        t_squared_over_n = self._compute_t_quantile() ** 2 * inverse_sample_size
        center = observed + t_squared_over_n / 2
        half_width = math.sqrt(t_squared_over_n * bernoulli_variance + t_squared_over_n**2 / 4)
        low = (center - half_width) / (1 + t_squared_over_n)
        high = (center + half_width) / (1 + t_squared_over_n)
        return (low if observed > 0 else 0.0), (high if observed < 1 else 1.0)

    def compute_p_value(self, null_value: float = 0.0) -> float:
        """Return the two-sided p-value, which is below ``ALPHA`` iff the interval excludes ``null_value``."""
        if not self.variance > 0:
            return math.nan
        return 2 * float(stdtr(self.degrees, -abs(self.value - null_value) / math.sqrt(self.variance)))

    def to_columns(self) -> dict[str, float]:
        """Return the value, its interval and its test, keyed by their column names in a result table."""
        low, high = self.compute_interval()
        test_columns = {"p_value": self.compute_p_value(), "degrees_of_freedom": self.degrees}
        return {"estimate": self.value, "ci_low": low, "ci_high": high, **test_columns}

    def _compute_t_quantile(self) -> float:
        return float(stdtrit(self.degrees, 1 - ALPHA / 2))


def compute_welch_degrees(variance_components: Sequence[tuple[float, float]]) -> float:
    """Return the Welch-Satterthwaite degrees of freedom of ``variance_components``, (variance, degrees)."""
    variance = sum(component for component, _ in variance_components)
    if not variance > TIE_TOLERANCE**2:
        return min(degrees for _, degrees in variance_components)
    return variance**2 / sum(component**2 / degrees for component, degrees in variance_components)


def apply_holm_correction(p_values: Sequence[float]) -> np.ndarray:
    """Return ``p_values`` with Holm's (1979) correction. A NaN does not count as a test, and stays NaN."""
    corrected = np.array(p_values, dtype=float)
    test_count = np.count_nonzero(~np.isnan(corrected))
    ascending_indices = np.argsort(corrected)[:test_count]
    scaled = corrected[ascending_indices] * np.arange(test_count, 0, -1)
    corrected[ascending_indices] = np.minimum(np.maximum.accumulate(scaled), 1.0)
    return corrected


def estimate_proportion(success_count: int, trial_count: int) -> tuple[float, float, float]:
    """Return ``success_count / trial_count`` with Wilson's interval for independent trials."""
    if not trial_count:
        return math.nan, math.nan, math.nan
    value = success_count / trial_count
    return value, *Estimate(value, value * (1 - value) / trial_count, math.inf).compute_wilson_interval(
        trial_count
    )
