"""Columns of repeated Python objects, so that Python code runs once for each distinct value."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

Value = TypeVar("Value")
Item = TypeVar("Item", bound=Hashable)

_BLOCK_SIZE = 2048  # rows that are gathered together; small enough to stay in the CPU cache


@dataclass(frozen=True)
class Column(Generic[Value]):
    """A dictionary-encoded column: row ``i`` is ``values[codes[i]]``."""

    codes: np.ndarray
    values: Sequence[Value]

    def __getitem__(self, row: int) -> Value:
        return self.values[self.codes[row]]

    def take(self, rows: np.ndarray) -> "Column[Value]":
        """Return the column of the row indices ``rows``."""
        return Column(self.codes[rows], self.values)

    def map(self, function: Callable[[Value], Any]) -> "Column[Any]":
        """Return the column of ``function`` of each row."""
        return Column(self.codes, list(map(function, self.values)))

    def deduplicate(self) -> "Column[Value]":
        """Return the same rows, with one code for equal values."""
        return encode_column(self.values).take(self.codes)

    def to_array(self, dtype: type) -> np.ndarray:
        """Return the rows as an array of ``dtype``."""
        return np.fromiter(self.values, dtype, len(self.values))[self.codes]


def encode_column(items: Iterable[Item]) -> Column[Item]:
    """Return the column of ``items``."""
    codes_by_item: defaultdict[Item, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(codes_by_item.__getitem__, items), int)
    return Column(codes, list(codes_by_item))


def find_distinct_pairs(a: Column[Any], b: Column[Any]) -> tuple[np.ndarray, np.ndarray]:
    """Return a row index for each distinct pair of codes in ``a`` and ``b``, and each row's pair index."""
    pair_indices, pair_codes = pd.factorize(a.codes * len(b.values) + b.codes)
    rows = np.empty(len(pair_codes), int)
    rows[pair_indices] = np.arange(len(pair_indices))
    return rows, pair_indices


def zip_columns(a: Column[Any], b: Column[Any]) -> Column[tuple[Any, Any]]:
    """Return the column of pairs of the rows of ``a`` and ``b``."""
    rows, codes = find_distinct_pairs(a, b)
    value_indices = zip(a.codes[rows].tolist(), b.codes[rows].tolist(), strict=True)
    return Column(codes, [(a.values[a_index], b.values[b_index]) for a_index, b_index in value_indices])


def explode_column(groups: Column[Sequence[Item]]) -> tuple[np.ndarray, Column[Item]]:
    """Return, for each item of each row of ``groups``, the index of that row and the item."""
    items, bounds = _flatten_groups(groups.values)
    sizes = np.diff(bounds)[groups.codes]
    rows = np.arange(len(sizes)).repeat(sizes)
    positions = np.arange(len(rows)) - (sizes.cumsum() - sizes)[rows]
    return rows, items.take(bounds[groups.codes[rows]] + positions)


def _flatten_groups(groups: Sequence[Any]) -> tuple[Column[Any], np.ndarray]:
    return encode_column(chain.from_iterable(groups)), np.cumsum([0, *map(len, groups)])


def compute_dot_products(a: Column[np.ndarray], b: Column[np.ndarray]) -> np.ndarray:
    """Return the dot product of each row of ``a`` with that row of ``b``."""
    a_matrix, b_matrix = np.asarray(a.values), np.asarray(b.values)
    products = np.empty(len(a.codes))
    for block in _iter_blocks(len(products), _BLOCK_SIZE):
        products[block] = np.vecdot(a_matrix[a.codes[block]], b_matrix[b.codes[block]])
    return products


def compute_min_shared_cost(a: Column[dict[Any, float]], b: Column[dict[Any, float]]) -> np.ndarray:
    """Return, for each row, the least sum of a key's costs in ``a`` and ``b``; infinity if none is shared."""
    costs = np.fromiter(chain.from_iterable(map(dict.values, [*a.values, *b.values])), float)
    with np.errstate(divide="ignore"):
        return -np.log2(_compute_max_shared_product(a, b, np.exp2(-costs)))  # a product adds the exponents


def find_intersecting_rows(a: Column[Collection[Any]], b: Column[Collection[Any]]) -> np.ndarray:
    """Return whether each row of ``a`` shares an item with that row of ``b``."""
    return _compute_max_shared_product(a, b, 1.0) > 0


def _compute_max_shared_product(a: Column[Any], b: Column[Any], weights: np.ndarray | float) -> np.ndarray:
    """Return, for each row, the greatest product of a shared item's weights in ``a`` and ``b``, or 0.

    ``weights`` are those of the items of ``a.values``, followed by those of ``b.values``.
    """
    items, bounds = _flatten_groups([*a.values, *b.values])
    shape = len(bounds) - 1, max(1, len(items.values))
    matrix = sparse.csr_array((np.full(len(items.codes), weights), items.codes, bounds), shape)
    matrix.sum_duplicates()  # this also sorts the indices, which makes the products faster
    maxima = np.zeros(len(a.codes))
    for block in _iter_blocks(len(maxima), 8 * _BLOCK_SIZE):
        products = matrix[a.codes[block]] * matrix[len(a.values) + b.codes[block]]
        maxima[block] = products.max(axis=1).toarray().ravel()
    return maxima


def _iter_blocks(row_count: int, block_size: int) -> Iterator[slice]:
    return (slice(start, start + block_size) for start in range(0, row_count, block_size))
