"""Sums, means and ratios over words, aggregated for each row of a table."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from clozeit.analysis.stats.arrays import divide_or_nan, find_row_indices, to_float_array
from clozeit.analysis.stats.clusters import Clusters
from clozeit.analysis.stats.estimates import Estimate
from clozeit.analysis.stats.jackknife import ClusteredSample, compute_mean, estimate_statistic
from clozeit.analysis.stats.proportions import count_independent_trials
from clozeit.analysis.tables.cluster_labels import build_clusters
from clozeit.schema.keys import ORDER_LABELS
from clozeit.schema.measures import ALL_MEASURES

ColumnArrays = dict[str, np.ndarray]

# The interval of a mean over a few sentences can exceed the range of the measure.
_MEASURE_BOUNDS = {name: measure.bounds for name, measure in ALL_MEASURES.items()}
_MEASURE_BOUNDS |= {"above_chance_misses": (-1, 1), "r_squared": (0, 1)}


def find_level_combinations(
    rows: pd.DataFrame, keys: Sequence[str], **level_orders: Iterable[str]
) -> pd.DataFrame:
    """Return the combinations of the columns ``keys`` that occur in ``rows``, sorted.

    A column is sorted alphabetically, unless ``level_orders`` lists its values. Models keep their configured
    order and word orders start with the non-canonical one, so that no row's index depends on the order of
    the sentences.
    """
    combinations = rows[list(keys)].drop_duplicates().astype(str)
    level_orders = {"order": ORDER_LABELS, "model": combinations.get("model", ()), **level_orders}

    def compute_sort_key(column: pd.Series) -> pd.Series:
        if column.name not in level_orders:
            return column
        ordered_levels = dict.fromkeys(level_orders[str(column.name)])
        return column.map({name: index for index, name in enumerate(ordered_levels)})

    return combinations.sort_values(list(keys), key=compute_sort_key, ignore_index=True)


def build_interval_columns(
    name: str, values: np.ndarray, intervals: Sequence[tuple[float, float]]
) -> ColumnArrays:
    """Return the column ``name`` with ``values``, and the bounds of ``intervals`` clipped to its range.

    The bounds of a table's main statistic are ``ci_low`` and ``ci_high``. Any others have ``name`` as prefix.
    """
    prefix = "" if name in ("ratio", "estimate") else f"{name}_"
    bounds = _MEASURE_BOUNDS.get(name, (-np.inf, np.inf))
    low, high = np.array(intervals, dtype=float).reshape(-1, 2).T.clip(*bounds)
    return {name: values, f"{prefix}ci_low": low, f"{prefix}ci_high": high}


def build_estimate_columns(name: str, estimates: Sequence[Estimate]) -> ColumnArrays:
    """Return the column ``name`` with the values of ``estimates``, and the columns of their intervals."""
    values = np.array([estimate.value for estimate in estimates], dtype=float)
    return build_interval_columns(name, values, [estimate.compute_interval() for estimate in estimates])


class TableCells:
    """Words grouped into the rows of a table, given by ``keys``, and within each row by ``item_column``.

    Every method takes a value for each word and returns a value for each row of the table. Missing values
    are excluded, as are words that belong to no row. A row without words remains in the table.
    """

    def __init__(self, words: pd.DataFrame, keys: pd.DataFrame, item_column: str = "sentence_id") -> None:
        self._keys = keys
        self._clusters = build_clusters(words, item_column)
        self._row_indices = find_row_indices(words, keys)
        item_codes, item_ids = pd.factorize(words[item_column], sort=True)
        # A unit is one (table row, sentence) pair. This numbering makes each row's units contiguous.
        units, self._unit_indices = np.unique(
            self._row_indices * len(item_ids) + item_codes, return_inverse=True
        )
        edges = np.searchsorted(units, np.arange(len(keys) + 1) * len(item_ids))
        self._unit_spans = [slice(start, end) for start, end in pairwise(edges)]

    def build_table(self, **columns: object) -> pd.DataFrame:
        """Return the key columns followed by ``columns``."""
        return pd.concat([self._keys, pd.DataFrame(columns, index=self._keys.index)], axis=1)

    def build_samples(self, terms: Sequence[np.ndarray]) -> list[ClusteredSample]:
        """Return, for each row of the table, the sample of its words that have every one of ``terms``."""
        return [
            ClusteredSample([term[indices] for term in terms], clusters)
            for indices, clusters in self._words_by_row
        ]

    @cached_property
    def _words_by_row(self) -> list[tuple[np.ndarray, Clusters]]:
        """For each row of the table, the indices of its words and their clusters."""
        order = np.argsort(self._unit_indices, kind="stable")
        edges = np.searchsorted(self._row_indices[order], np.arange(len(self._keys) + 1))
        return [(order[start:end], self._clusters.take(order[start:end])) for start, end in pairwise(edges)]

    def sum_values(self, values: pd.Series | np.ndarray) -> np.ndarray:
        """Return the sum of ``values`` in each row."""
        floats = to_float_array(values) if isinstance(values, pd.Series) else values
        sums = np.bincount(self._unit_indices, np.nan_to_num(floats))
        return np.array([sums[span].sum() for span in self._unit_spans], dtype=float)

    def count_words(self, mask: pd.Series | None = None) -> np.ndarray:
        """Return the number of words in each row for which ``mask`` is true, or of all if it is None."""
        return self.sum_values(np.ones(len(self._unit_indices)) if mask is None else mask).astype(np.int64)

    def count_sentences(self) -> np.ndarray:
        """Return the number of sentences in each row."""
        return np.array([span.stop - span.start for span in self._unit_spans], dtype=np.int64)

    def compute_means(self, values: pd.Series) -> np.ndarray:
        """Return the mean of ``values`` in each row."""
        return divide_or_nan(self.sum_values(values), self.sum_values(values.notna()))

    def estimate_means(self, values: pd.Series) -> list[Estimate]:
        """Return the mean of ``values`` in each row, with its clustered variance."""
        return [
            estimate_statistic(sample, compute_mean)
            for sample in self.build_samples([to_float_array(values)])
        ]

    def summarize_means(self, name: str, values: pd.Series) -> ColumnArrays:
        """Return the column ``name`` with the mean of ``values``, and the columns of its interval."""
        return build_estimate_columns(name, self.estimate_means(values))

    def summarize_proportions(self, name: str, values: pd.Series) -> ColumnArrays:
        """Return the column ``name`` with the mean of ``values`` in [0, 1], and its Wilson interval."""
        return build_interval_columns(
            name, self.compute_means(values), self._compute_proportion_intervals(values)
        )

    def summarize_odds(self, name: str, numerator: pd.Series, denominator: pd.Series) -> ColumnArrays:
        """Return the column ``name`` with the ratio of two counts, and the columns of its interval.

        ``numerator`` and ``denominator`` are disjoint masks of words. The interval is derived from the first
        count's proportion of both, which is defined in every resample.
        """
        values = divide_or_nan(self.sum_values(numerator), self.sum_values(denominator))
        proportion_bounds = np.array(
            self._compute_proportion_intervals(numerator.astype(float).where(numerator | denominator))
        ).reshape(-1, 2)
        proportion_bounds[np.isnan(values)] = np.nan
        return build_interval_columns(
            name, values, divide_or_nan(proportion_bounds, 1 - proportion_bounds).tolist()
        )

    def _compute_proportion_intervals(self, values: pd.Series) -> list[tuple[float, float]]:
        return [
            estimate_statistic(sample, compute_mean).compute_wilson_interval(count_independent_trials(sample))
            for sample in self.build_samples([to_float_array(values)])
        ]
