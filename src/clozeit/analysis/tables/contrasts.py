"""Estimation of any contrast: within each item, then over the items of each group, then between groups."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from clozeit.analysis.stats.arrays import divide_or_nan, find_row_indices, to_float_array
from clozeit.analysis.stats.clusters import DOCUMENT, LEMMA, has_enough_clusters
from clozeit.analysis.stats.estimates import Estimate
from clozeit.analysis.stats.jackknife import ClusteredSample, compute_mean, estimate_contrast
from clozeit.analysis.stats.proportions import add_variance_of_constant_proportions
from clozeit.analysis.stats.simple_regression import build_moment_terms, compute_r_squared
from clozeit.analysis.tables.cells import TableCells
from clozeit.schema.contrasts import Contrast, LevelWeights, compute_cell_weights
from clozeit.schema.keys import DOCUMENT_CLUSTER
from clozeit.schema.measures import PROPORTION_UNIT

GroupLevels = tuple[str, ...]  # the levels of the factors between items


@dataclass(frozen=True)
class ContrastResult:
    """The estimate of a contrast, with the size and the coverage of the groups that it compares."""

    estimate: Estimate
    item_counts: dict[GroupLevels, int]  # the item count of each group
    total_item_count: int  # an item in several groups counts once
    few_documents: tuple[GroupLevels, ...] = ()  # the groups with too few documents to resample
    single_lemma: tuple[GroupLevels, ...] = ()  # the groups whose observations all have one lemma
    compares_few_documents: bool = False  # whether such a group's documents differ from another group's


def compute_contrast_results(
    contrast: Contrast, rows: pd.DataFrame, keys: pd.DataFrame, item_column: str = "sentence_id"
) -> list[ContrastResult]:
    """Return the result of ``contrast`` for each row of ``keys``, such as each model.

    ``rows`` has the columns of ``keys``, the factors, ``item_column``, ``CLUSTER_COLUMNS`` and ``value``. It
    also has ``x`` for a proportion of explained variance, and ``target_id`` to compare the orders of a word.
    """
    if contrast.cell == "explained":  # no single item has a proportion of explained variance
        contrast = replace(contrast, between=contrast.levels, within={})
    weights = compute_cell_weights(contrast.between)
    group_keys = _cross_with_cells(keys, contrast.between)
    if untyped_factors := [factor for factor in contrast.levels if rows[factor].dtype != "str"]:
        rows = rows.astype(dict.fromkeys(untyped_factors, str))
    if contrast.cell == "words" and list(contrast.within) == ["order"]:
        rows = collapse_within_units(rows, [*group_keys.columns, item_column, "target_id"], contrast.within)
    elif contrast.cell == "items" or contrast.within:
        rows = collapse_within_units(rows, [*group_keys.columns, item_column], contrast.within)
    values = to_float_array(rows["value"])
    terms = (
        build_moment_terms(to_float_array(rows["x"]), values) if contrast.cell == "explained" else [values]
    )
    samples = TableCells(rows, group_keys, item_column).build_samples(terms)
    return [
        _compare_groups(contrast, dict(zip(weights, samples[start : start + len(weights)], strict=True)))
        for start in range(0, len(samples), len(weights))
    ]


def collapse_within_units(rows: pd.DataFrame, unit_columns: list[str], within: LevelWeights) -> pd.DataFrame:
    """Return a row for each word or item of ``rows`` that has all the cells of the factors ``within``.

    ``unit_columns`` identify such a unit. Its ``value`` is the weighted sum of its cell means. It has the
    unit's first document, and a lemma column for each cell whose lemmas differ from those of earlier cells.
    """
    weights = list(compute_cell_weights(within).values())
    cell_indices = find_row_indices(rows, _build_cell_table(within))
    values = to_float_array(rows["value"])
    unit_indices = rows.groupby(unit_columns, dropna=False).ngroup().to_numpy()
    first_rows = np.unique(unit_indices, return_index=True)[1]
    is_valid = (cell_indices >= 0) & ~np.isnan(values)
    bin_indices = (unit_indices * len(weights) + cell_indices)[is_valid]
    bin_count = len(first_rows) * len(weights)
    means = divide_or_nan(
        np.bincount(bin_indices, values[is_valid], bin_count), np.bincount(bin_indices, minlength=bin_count)
    )
    sums = (means.reshape(-1, len(weights)) * weights).sum(axis=1)
    is_complete = ~np.isnan(sums)
    lemma_keys = _hash_lemmas(rows[LEMMA][is_valid], bin_indices, bin_count).reshape(-1, len(weights))[
        is_complete
    ]
    lemma_columns = {
        f"{LEMMA}[{index}]" if index else LEMMA: pd.arrays.IntegerArray(column, mask=column == 0)
        for index, column in enumerate({keys.tobytes(): keys for keys in lemma_keys.T}.values())
    }
    units = rows[list(dict.fromkeys([*unit_columns, DOCUMENT_CLUSTER]))].iloc[first_rows[is_complete]]
    return units.assign(value=sums[is_complete], **lemma_columns)


def _hash_lemmas(lemmas: pd.Series, bin_indices: np.ndarray, bin_count: int) -> np.ndarray:
    """Return a key for each bin that is equal for equal multisets of ``lemmas``, and 0 for none."""
    codes, distinct = lemmas.factorize()
    hashes = np.append(pd.util.hash_array(np.asarray(distinct)), np.uint64(0))  # code -1 is a missing lemma
    hashes[:-1][distinct == ""] = 0
    keys = np.zeros(bin_count, np.uint64)
    np.add.at(keys, bin_indices, hashes[codes])
    return keys


def _build_cell_table(levels: LevelWeights) -> pd.DataFrame:
    return pd.DataFrame(list(compute_cell_weights(levels)), columns=list(levels), dtype=str)


def _cross_with_cells(keys: pd.DataFrame, levels: LevelWeights) -> pd.DataFrame:
    """Return each row of ``keys`` once for each cell of ``levels``, faster than a cross merge does."""
    cells = list(compute_cell_weights(levels))
    columns = {name: keys[name].array.repeat(len(cells)) for name in keys}
    for index, factor in enumerate(levels):
        columns[factor] = pd.array([cell[index] for cell in cells] * len(keys), dtype="str")
    return pd.DataFrame(columns, index=range(len(keys) * len(cells)), copy=False)


def _compare_groups(contrast: Contrast, groups: dict[GroupLevels, ClusteredSample]) -> ContrastResult:
    samples, weights = list(groups.values()), list(compute_cell_weights(contrast.between).values())
    result = estimate_contrast(
        samples, weights, compute_r_squared if contrast.cell == "explained" else compute_mean
    )
    if (
        contrast.cell == "words"
        and contrast.unit == PROPORTION_UNIT
        and not contrast.within
        and result.variance >= 0
    ):
        result = add_variance_of_constant_proportions(result, samples, weights)
    document_ids = {levels: sample.by_grouping[DOCUMENT].ids for levels, sample in groups.items()}
    lemma_ids = {levels: sample.by_grouping[LEMMA].ids for levels, sample in groups.items()}
    few_documents = tuple(key for key, ids in document_ids.items() if not has_enough_clusters(DOCUMENT, ids))
    document_sets = {frozenset(ids[ids >= 0].tolist()) for ids in document_ids.values()}
    return ContrastResult(
        result,
        item_counts={levels: len(sample.sentence_ids) for levels, sample in groups.items()},
        total_item_count=len(np.unique(np.concatenate([sample.sentence_ids for sample in samples]))),
        few_documents=few_documents,
        compares_few_documents=bool(few_documents) and len(document_sets) > 1,
        single_lemma=tuple(key for key, ids in lemma_ids.items() if len(ids) == 1 and ids[0] >= 0),
    )
