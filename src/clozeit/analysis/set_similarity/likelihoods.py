"""Similarity as model comparison (Vargas, Brestnichki and Hammerla 2019).

Each ``compute_*_fit`` measures how well one distribution fits one set. The similarity of the sets x and y is
fit(x and y together) - fit(x) - fit(y). Terms proportional to the word count cancel in it and are omitted.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from clozeit.analysis.set_similarity.arrays import (
    ROUNDING_TOLERANCE,
    Array,
    UndefinedScoreError,
    compute_squared_norm,
    normalize_vector,
)

VARIANCE_FLOOR = 1e-5

# The authors' slides give no prior for the Bayes factor. This one is conjugate and was not fitted to data:
# each variance is inverse-gamma, and the prior of the mean has the weight of one word at the origin.
_PRIOR_SHAPE = 1.5
_PRIOR_SCALE = 0.5


class VmfMoments(NamedTuple):
    """The moments of u = 1 - cos(word, mean direction) under a von Mises-Fisher distribution."""

    log_normalizer: float  # log of the integral of exp(-kappa u) (u (2 - u))^((d - 3) / 2) from 0 to 2
    mean: float  # 1 - A, where A is the Bessel ratio I(d/2, kappa) / I(d/2 - 1, kappa)
    variance: float  # the derivative of A


def compute_vmf_moments(kappa: float, dimension_count: int) -> VmfMoments:
    """Return the moments for the concentration ``kappa`` in ``dimension_count`` (d) dimensions.

    The Bessel terms come from their integral, which neither underflows nor cancels at any ``kappa``. With
    u = 1 - tanh(s) the integrand is smooth and has one peak, about 1 / sqrt(d - 1) wide, so the trapezoid
    rule around that peak is exact up to rounding.
    """
    power = dimension_count - 1
    step = 0.1 / math.sqrt(power)
    half_width = 10 / math.sqrt(power) + 40 / power
    step_count = int(half_width / step)
    s = math.asinh(2 * kappa / power) / 2 + step * np.arange(-step_count, step_count + 1)
    u = 2 / (1 + np.exp(2 * s))
    log_weights = power * (np.log(u) + s) - kappa * u
    max_log_weight = log_weights.max()
    weights = np.exp(log_weights - max_log_weight)
    total = weights.sum()
    mean = weights @ u / total
    return VmfMoments(max_log_weight + math.log(total * step), mean, weights @ (u - mean) ** 2 / total)


def compute_vmf_tic_fit(x: Array) -> float:
    """Return the von Mises-Fisher log-likelihood of the set ``x`` minus Takeuchi's penalty.

    The concentration kappa is estimated as in Banerjee et al. (2005).
    """
    word_count, dimension_count = x.shape
    norms = np.sqrt(np.einsum("ij,ij->i", x, x))
    if dimension_count < 2 or not norms.all():
        raise UndefinedScoreError("every word needs a vector that is not zero, in two dimensions or more")
    directions = x / norms[:, None]
    centroid = directions.mean(axis=0)
    dispersion = compute_squared_norm(directions - centroid) / word_count  # 1 - R^2, without cancellation
    if dispersion <= ROUNDING_TOLERANCE:
        raise UndefinedScoreError("it needs two words that point in different directions")
    offsets = directions - normalize_vector(centroid, directions, "its directions add up to zero")
    u = np.einsum("ij,ij->i", offsets, offsets) / 2
    resultant_length = math.sqrt(compute_squared_norm(centroid))
    kappa = resultant_length * (dimension_count - resultant_length**2) / dispersion
    moments = compute_vmf_moments(kappa, dimension_count)
    log_likelihood = -kappa * u.sum() - word_count * moments.log_normalizer
    concentration_penalty = compute_squared_norm(u - moments.mean) / moments.variance
    direction_penalty = kappa / resultant_length * (u @ (2 - u))
    return float(log_likelihood - (concentration_penalty + direction_penalty) / word_count)


def compute_diag_aic_fit(x: Array) -> float:
    """Return the negative Akaike information criterion of a diagonal Gaussian fitted to the set ``x``."""
    word_count, dimension_count = x.shape
    return float(-word_count * np.log(x.var(axis=0) + VARIANCE_FLOOR).sum() - 4 * dimension_count)


def compute_bayes_diag_fit(x: Array) -> float:
    """Return the log evidence of the set ``x`` for independent Gaussians with normal-inverse-gamma priors."""
    word_count, dimension_count = x.shape
    shape = _PRIOR_SHAPE + word_count / 2
    residuals = _compute_posterior_residuals(x)
    scales = _PRIOR_SCALE + np.einsum("ij,ij->j", residuals, residuals) / 2
    constant_per_dimension = (
        math.lgamma(shape)
        - math.lgamma(_PRIOR_SHAPE)
        + _PRIOR_SHAPE * math.log(_PRIOR_SCALE)
        - math.log1p(word_count) / 2
    )
    return float(dimension_count * constant_per_dimension - shape * np.log(scales).sum())


def compute_bayes_full_fit(x: Array) -> float:
    """Return the log evidence of the set ``x`` for a Gaussian with an inverse-Wishart(d + 2, I) prior."""
    word_count, dimension_count = x.shape
    # At most word_count factors of the d x d determinant differ from 1.
    singular_values = np.linalg.svd(_compute_posterior_residuals(x), compute_uv=False)
    log_determinant = np.log1p(singular_values**2).sum()
    constant = _compute_wishart_constant(word_count, dimension_count)
    return float(constant - (dimension_count + 2 + word_count) / 2 * log_determinant)


def _compute_posterior_residuals(x: Array) -> Array:
    """Return rows with the posterior scatter matrix x^T x - s s^T / (1 + n), where s sums the n rows."""
    return x - (1 - 1 / math.sqrt(1 + len(x))) * x.mean(axis=0)


@lru_cache(maxsize=1024)
def _compute_wishart_constant(word_count: int, dimension_count: int) -> float:
    log_gamma_ratios = (
        math.lgamma((j + word_count) / 2) - math.lgamma(j / 2) for j in range(3, dimension_count + 3)
    )
    return math.fsum(log_gamma_ratios) - dimension_count / 2 * math.log1p(word_count)
