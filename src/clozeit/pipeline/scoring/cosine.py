"""Words as vectors of the model's first layer, and their cosines."""

from collections.abc import Sequence
from itertools import chain

import numpy as np


def compute_word_vectors(embeddings: np.ndarray, token_ids: Sequence[Sequence[int]]) -> np.ndarray:
    """Return, for each word, the mean of the rows of ``embeddings`` at its ``token_ids``.

    A word without tokens gets zeros.
    """
    counts = np.fromiter(map(len, token_ids), dtype=np.int64, count=len(token_ids))
    ids = np.fromiter(chain.from_iterable(token_ids), dtype=np.int64)
    starts = counts.cumsum() - counts
    vectors = np.zeros((len(counts), embeddings.shape[1]), dtype=np.float32)
    for position in range(counts.max(initial=0)):
        has_token = counts > position
        vectors[has_token] += embeddings[ids[starts[has_token] + position]]
    vectors /= counts.clip(min=1).astype(np.float32)[:, None]
    return vectors


def compute_row_cosines(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the cosine of each row of ``a`` with that row of ``b``; NaN where either is all zeros."""
    norm_products = np.sqrt(_compute_row_dots(a, a) * _compute_row_dots(b, b))
    return np.divide(
        _compute_row_dots(a, b), norm_products, out=np.full(len(a), np.nan), where=norm_products > 0
    ).clip(-1, 1)


def _compute_row_dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", a, b).astype(float)
