"""The array type, the exception and the vector operations that all set-similarity methods share."""

import math

import numpy as np
from numpy.typing import NDArray

#: A set of word vectors has the shape (word_count, dimension_count).
Array = NDArray[np.float64]

#: A squared norm below this proportion of the squared norm of its inputs is rounding error.
ROUNDING_TOLERANCE = 1e-26


class UndefinedScoreError(Exception):
    """A method is undefined for its input. The message is the reason, which ``note`` columns show."""


def compute_squared_norm(x: Array) -> float:
    """Return the sum of the squared elements of ``x``."""
    return float(np.vdot(x, x))


def normalize_vector(vector: Array, source: Array, reason: str) -> Array:
    """Return ``vector`` scaled to unit norm.

    Raises:
        UndefinedScoreError: With ``reason``, if ``vector`` is only rounding error relative to ``source``, the
            array that it was computed from.
    """
    squared_norm = compute_squared_norm(vector)
    if squared_norm <= ROUNDING_TOLERANCE * compute_squared_norm(source):
        raise UndefinedScoreError(reason)
    return vector / math.sqrt(squared_norm)
