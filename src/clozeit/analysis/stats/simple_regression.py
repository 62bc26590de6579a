"""Simple linear regression and correlation, from totals that can be resampled by cluster."""

import numpy as np

from clozeit.analysis.stats.arrays import divide_or_nan


def build_moment_terms(x: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    """Return the terms whose totals, after the count, determine the regression of ``y`` on ``x``."""
    return [x, y, x * x, y * y, x * y]


def compute_r_squared(totals: np.ndarray) -> np.ndarray:
    """Return R squared from the ``totals`` of ``build_moment_terms``. This is a ``Statistic``."""
    x_variance, y_variance, covariance = _compute_scaled_covariances(totals)
    return np.minimum(divide_or_nan(covariance**2, x_variance * y_variance), 1.0)


def compute_correlation(totals: np.ndarray) -> np.ndarray:
    """Return Pearson's r from the ``totals`` of ``build_moment_terms``. This is a ``Statistic``."""
    x_variance, y_variance, covariance = _compute_scaled_covariances(totals)
    return divide_or_nan(covariance, np.sqrt(x_variance * y_variance))


def compute_slope(totals: np.ndarray) -> np.ndarray:
    """Return the slope of y on x from the ``totals`` of ``build_moment_terms``. This is a ``Statistic``."""
    x_variance, _, covariance = _compute_scaled_covariances(totals)
    return divide_or_nan(covariance, x_variance)


def _compute_scaled_covariances(totals: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the variances of x and y and their covariance, each multiplied by the squared count."""
    count, sum_x, sum_y, sum_xx, sum_yy, sum_xy = totals
    x_variance = count * sum_xx - sum_x * sum_x
    y_variance = count * sum_yy - sum_y * sum_y
    # A constant variable leaves a rounding error, and the ratio of two such errors is arbitrary.
    x_variance = np.where(x_variance > 1e-10 * count * sum_xx, x_variance, 0.0)
    y_variance = np.where(y_variance > 1e-10 * count * sum_yy, y_variance, 0.0)
    return x_variance, y_variance, count * sum_xy - sum_x * sum_y
