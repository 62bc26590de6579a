"""Results by construction, against the sentences of the same genre and order that have none."""

import pandas as pd

from clozeit.analysis.stats.estimates import Estimate
from clozeit.analysis.tables.cells import TableCells, build_estimate_columns, find_level_combinations
from clozeit.analysis.tables.contrasts import compute_contrast_results
from clozeit.analysis.tables.order_rows import select_order_rows
from clozeit.analysis.tables.ratios import build_hit_columns
from clozeit.schema.contrasts import NO_CONSTRUCTION, ORDER_EFFECTS, build_construction_contrast
from clozeit.schema.keys import CLUSTER_COLUMNS
from clozeit.schema.records import NONCANONICAL

_INPUT_COLUMNS = [
    *("model", "sentence_id", "genre", "order", "target_id", "paired", "construction", "band"),
    *("hit", "n_pieces", "surprisal_bits", "linguistic_score", *CLUSTER_COLUMNS),
]


def _expand_constructions(words: pd.DataFrame) -> pd.DataFrame:
    """Return each of ``words`` once for each construction of its sentence."""
    raw_labels = words["construction"].fillna("").astype(str)
    labels = {
        text: sorted({label.strip() for label in text.split(";")} - {""}) for text in raw_labels.unique()
    }
    rows = words.assign(construction=[labels[text] or [NO_CONSTRUCTION] for text in raw_labels])
    return rows.explode("construction", ignore_index=True).astype({"construction": str})


def build_constructions_table(words: pd.DataFrame) -> pd.DataFrame:
    """Return ``constructions.csv``: the measures of ``words`` by model, genre, construction and order."""
    rows = _expand_constructions(words[_INPUT_COLUMNS].assign(value=words["surprisal_bits"]))
    names = [NO_CONSTRUCTION, *sorted(rows["construction"].unique())]
    keys = find_level_combinations(rows, ["model", "genre", "construction", "order"], construction=names)
    effects_against_none = [Estimate(float("nan"))] * len(keys)
    for name, construction_keys in keys[keys["construction"] != NO_CONSTRUCTION].groupby("construction"):
        compared_rows = rows[rows["construction"].isin([name, NO_CONSTRUCTION])]
        results = compute_contrast_results(
            build_construction_contrast(str(name)),
            compared_rows,
            construction_keys.drop(columns="construction"),
        )
        for row_index, result in zip(construction_keys.index, results, strict=True):
            effects_against_none[row_index] = result.estimate
    # The effect of order is reported in the row of the non-canonical order.
    order_rows = select_order_rows(words)
    paired = _expand_constructions(order_rows.loc[order_rows["paired"].astype(bool), _INPUT_COLUMNS])
    paired = paired.assign(row=NONCANONICAL, value=paired["surprisal_bits"])
    order_results = compute_contrast_results(
        ORDER_EFFECTS["surprisal_bits"], paired, keys.rename(columns={"order": "row"})
    )
    cells = TableCells(rows, keys)
    return cells.build_table(
        sentences=cells.count_sentences(),
        **build_hit_columns(cells, rows),
        **cells.summarize_proportions("linguistic_score", rows["linguistic_score"]),
        **cells.summarize_proportions("low_frequency_share", rows["band"] != "HIGH"),
        **cells.summarize_means("surprisal_bits", rows["surprisal_bits"]),
        **build_estimate_columns("against_none_bits", effects_against_none),
        **build_estimate_columns("order_effect_bits", [result.estimate for result in order_results]),
    )
