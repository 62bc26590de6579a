"""A design in participants' data: each trial's value, each cell's mean, and each effect."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from math import prod

import numpy as np
import pandas as pd

from clozeit.analysis.stats.clusters import SENTENCE, has_enough_clusters
from clozeit.analysis.stats.estimates import MIN_SENTENCES, Estimate
from clozeit.analysis.stats.jackknife import select_widest_interval
from clozeit.analysis.stats.mixed import ModelTooLargeError, estimate_mixed_contrasts
from clozeit.analysis.tables.cluster_labels import build_clusters, join_lemmas
from clozeit.analysis.tables.experiment import (
    STATISTIC_COLUMNS,
    build_cell_mean_contrast,
    describe_clusters,
    estimate_by_items,
    get_factor_column,
    label_region_clusters,
)
from clozeit.schema.contrasts import (
    Contrast,
    Factor,
    build_contrast,
    compute_cell_weights,
    format_effect_name,
    iter_effects,
)
from clozeit.schema.keys import DOCUMENT_CLUSTER, SENTENCE_KEY, WHOLE_SENTENCE_REGION

_RESULT_KEY = ["region", "human_measure", "human_level"]
_VALUE_COLUMN = "human_value"


def build_trials(
    rows: pd.DataFrame, regions: pd.DataFrame, measures: Sequence[str], total: bool
) -> pd.DataFrame:
    """Return a value for each participant, sentence, region and each of ``measures``.

    ``rows`` are about sentences, tokens or gaps, and ``regions`` has the ``region`` of each. With ``total``,
    a region has the sum of its rows, and no value if one is missing. Otherwise it has their mean, as a
    sentence has if no regions are marked.
    """
    unit_columns = list(regions.columns.drop("region"))
    trial_key = ["participant", *SENTENCE_KEY, "region"]
    has_regions = regions["region"].notna().any()
    rows = rows.groupby(["participant", *unit_columns], as_index=False, sort=False)[list(measures)].mean()
    rows = (
        rows.merge(regions.dropna(), on=unit_columns)
        if has_regions
        else rows.assign(region=WHOLE_SENTENCE_REGION)
    )
    groups = rows.groupby(trial_key, sort=False)[list(measures)]
    values = groups.mean()
    if total and has_regions:
        region_sizes = (
            regions.groupby([*SENTENCE_KEY, "region"]).size().reindex(values.index.droplevel("participant"))
        )
        values = groups.sum().where(groups.count().eq(region_sizes.to_numpy(), axis=0))
    long_values = values.melt(var_name="human_measure", value_name=_VALUE_COLUMN, ignore_index=False)
    return long_values.dropna().reset_index()


def label_item_clusters(words: pd.DataFrame, sentence_items: pd.DataFrame) -> pd.DataFrame:
    """Return the cluster labels of ``words`` by region and item. ``sentence_items`` has the items."""
    labels = label_region_clusters(words).merge(sentence_items[[*SENTENCE_KEY, "item"]], on=SENTENCE_KEY)
    return labels.groupby(["region", "item"], as_index=False).agg(
        {DOCUMENT_CLUSTER: "first", "lemma": join_lemmas}
    )


def build_human_conditions_table(rows: pd.DataFrame, factors: Sequence[Factor]) -> pd.DataFrame:
    """Return ``human_conditions.csv``: the mean of each cell of ``factors``.

    ``rows`` are trials with their item and levels. All trials of a measure name a participant, or none does.
    """
    cells = pd.DataFrame(
        product(*(factor.levels for factor in factors)), columns=list(map(get_factor_column, factors))
    )
    contrasts = [build_cell_mean_contrast(_VALUE_COLUMN, factors, cell) for cell in cells.to_numpy()]
    table = _build_table(rows, factors, contrasts, cells).rename(columns={"estimate": "mean"})
    table["note"] = table["note"].str.replace("The test", "The interval")
    return table[
        [*_RESULT_KEY, *cells.columns, "n_items", "n_participants", "mean", "ci_low", "ci_high", "note"]
    ]


def build_human_contrasts_table(rows: pd.DataFrame, factors: Sequence[Factor]) -> pd.DataFrame:
    """Return ``human_contrasts.csv``: each main effect and interaction of ``factors`` in ``rows``."""
    contrasts = [build_contrast(term, factors, _VALUE_COLUMN) for term in iter_effects(factors)]
    table = _build_table(
        rows, factors, contrasts, pd.DataFrame({"term": map(format_effect_name, iter_effects(factors))})
    )
    return table[
        [
            "region",
            "human_measure",
            "term",
            *STATISTIC_COLUMNS,
            "n_participants",
            "human_level",
            "is_by_items",
        ]
    ]


def _build_table(
    rows: pd.DataFrame, factors: Sequence[Factor], contrasts: list[Contrast], labels: pd.DataFrame
) -> pd.DataFrame:
    """Return ``contrasts`` for each region and measure, each beside its row of ``labels``.

    Contrasts of the same cells share a fit. Other cells are excluded, since their variance may differ.
    """
    contrasts_by_cells: dict[tuple, dict[int, Contrast]] = {}
    for index, contrast in enumerate(contrasts):
        involved_levels = tuple(tuple(sorted(contrast.levels[factor.name])) for factor in factors)
        contrasts_by_cells.setdefault(involved_levels, {})[index] = contrast
    partial_tables = []
    for key, measure_rows in rows.groupby(_RESULT_KEY, sort=False):
        statistics: dict[int, dict] = {}
        for involved_levels, shared_contrasts in contrasts_by_cells.items():
            columns = _iter_statistic_columns(
                measure_rows, factors, involved_levels, list(shared_contrasts.values())
            )
            statistics |= zip(shared_contrasts, columns, strict=True)
        table = pd.DataFrame(
            statistics.values(),
            list(statistics),
            columns=[*STATISTIC_COLUMNS, "n_participants", "is_by_items"],
        )
        if key[1] in ("cloze_probability", "cloze_score"):  # bounded by 0 and 1
            weights = [_compute_cell_weights(contrasts[index], factors) for index in statistics]
            lower_bounds = [cell_weight[cell_weight < 0].sum() for cell_weight in weights]
            upper_bounds = [cell_weight[cell_weight > 0].sum() for cell_weight in weights]
            for bound in ("ci_low", "ci_high"):
                table[bound] = np.clip(table[bound].to_numpy(float), lower_bounds, upper_bounds)
        partial_tables.append(labels.join(table).assign(**dict(zip(_RESULT_KEY, key, strict=True))))
    return pd.concat(partial_tables, ignore_index=True).astype({"n_participants": "Int64"})


def _iter_statistic_columns(
    rows: pd.DataFrame, factors: Sequence[Factor], involved_levels: tuple, contrasts: list[Contrast]
) -> Iterator[dict]:
    """Yield the statistics of ``contrasts``, from a mixed model if possible and otherwise by items."""
    columns = zip(map(get_factor_column, factors), involved_levels, strict=True)
    levels = np.column_stack([pd.Index(names).get_indexer(rows[column]) for column, names in columns])
    is_involved = (levels >= 0).all(axis=1)
    involved_rows, levels = rows[is_involved], levels[is_involved]
    participants, items = (pd.factorize(involved_rows[name])[0] for name in ("participant", "item"))
    shape = list(map(len, involved_levels))
    cells = np.ravel_multi_index(tuple(levels.T), shape)
    min_participant_count, min_item_count = (
        _count_min_members(member_ids, cells, prod(shape)) for member_ids in (participants, items)
    )
    has_participant_ids = rows["participant"].iloc[0] != ""
    counts = {"n_participants": len(set(participants)) if has_participant_ids else None}
    reason = "a condition has too few participants or items"
    if not has_participant_ids:
        reason = "participants are not named on every row"
    if rows["human_measure"].iloc[0] == "cloze_entropy_bits":
        reason = "one participant's answer has no entropy"
    if has_participant_ids and min(min_participant_count, min_item_count) > 1:
        weights = [_compute_cell_weights(contrast, factors) for contrast in contrasts]
        try:
            estimates = _fit_mixed_models(involved_rows, levels, participants, cells, weights)
        except ModelTooLargeError:
            reason = "the mixed model is too large to fit here, and analysis.R has it"
        else:
            for estimate in estimates:
                note = _format_note(estimate, min_participant_count, min_item_count)
                yield (
                    estimate.to_columns()
                    | counts
                    | {"n_items": len(set(items)), "note": note, "is_by_items": False}
                )
            return
    for contrast in contrasts:
        statistics = estimate_by_items(rows.assign(model=""), factors, contrast).iloc[0].to_dict()
        note = f"The test is by items only: {reason}. {statistics['note']}".strip()
        yield statistics | counts | {"note": note, "is_by_items": True}


def _fit_mixed_models(
    rows: pd.DataFrame,
    levels: np.ndarray,
    participants: np.ndarray,
    cells: np.ndarray,
    weights: list[np.ndarray],
) -> list[Estimate]:
    """Return each contrast from the fit that gives it the widest interval.

    Participants are crossed with items, and in further fits with any documents or lemmas that items share.
    """
    values, item_count = rows[_VALUE_COLUMN].to_numpy(), rows["item"].nunique()
    fits = []
    for grouping, ids in build_clusters(rows, "item").ids.items():
        member_ids = pd.factorize(ids)[0]
        is_coarser = member_ids.max() + 1 < item_count
        is_resampled = all(
            has_enough_clusters(grouping, np.unique(ids[cells == cell])) for cell in set(cells)
        )
        if grouping == SENTENCE or (is_coarser and is_resampled):
            estimates = estimate_mixed_contrasts(values, levels, [participants, member_ids], weights)
            fits.append([replace(estimate, cluster_unit=grouping) for estimate in estimates])
    return [select_widest_interval(estimates) for estimates in zip(*fits, strict=True)]


def _compute_cell_weights(contrast: Contrast, factors: Sequence[Factor]) -> np.ndarray:
    """Return the weights of the cells of ``contrast``, with each factor's levels sorted."""
    levels = {factor.name: dict(sorted(contrast.levels[factor.name].items())) for factor in factors}
    return np.array(list(compute_cell_weights(levels).values()))


def _count_min_members(member_ids: np.ndarray, cells: np.ndarray, cell_count: int) -> int:
    """Return the minimum number of distinct ``member_ids`` in any of ``cell_count`` cells."""
    return np.bincount(np.unique(member_ids * cell_count + cells) % cell_count, minlength=cell_count).min()


def _format_note(estimate: Estimate, participant_count: int, item_count: int) -> str:
    if not estimate.variance > 0:
        return "It is the same for every participant and item, so there is no interval or test."
    if min(participant_count, item_count) < MIN_SENTENCES:
        smallest_group = (
            f"{participant_count} participants" if participant_count < item_count else f"{item_count} items"
        )
        return f"A condition has only {smallest_group}, too few to show how much they vary."
    return "" if estimate.cluster_unit == SENTENCE else describe_clusters(estimate)
