"""The measures of Delmonte and Busetto for each sentence. The ratio tables are their totals by genre."""

import pandas as pd

from clozeit.analysis.stats.arrays import divide_or_nan, to_float_array
from clozeit.analysis.tables.order_rows import select_order_rows
from clozeit.analysis.tables.pairs import compute_pair_changes, deduplicate_pairs
from clozeit.schema.records import CANONICAL, NONCANONICAL
from clozeit.schema.tables import RESULT_COLUMNS

_ROW_KEY = ["model", "sentence_id"]


def build_by_sentence_table(words: pd.DataFrame, forms: pd.DataFrame, models: pd.DataFrame) -> pd.DataFrame:
    """Return ``by_sentence.csv``: a row for each of ``models`` and each sentence of ``forms``, in order.

    ``words`` are the targets to count. A sentence without targets has counts of 0. The columns that compare
    the two orders are empty for a sentence that has no paired target.
    """
    sentences = forms[["sentence_id", "genre"]].drop_duplicates("sentence_id").astype(str)
    order_effects = compute_pair_changes(select_order_rows(words), "surprisal_bits").droplevel("genre")
    words = words[
        [*_ROW_KEY, "order", "paired", "hit", "band", "cosine", "linguistic_score", "surprisal_bits"]
    ]
    table = models.merge(sentences, how="cross").set_index(_ROW_KEY)
    table = table.join(_summarize_targets(deduplicate_pairs(words, forms)))
    count_columns = ["masked", "predicted", "high", "low", "very_low"]
    table[count_columns] = table[count_columns].fillna(0).astype("int64")
    table = table.join(_compare_orders(words[words["paired"].astype(bool)]))
    table = table.join(order_effects.rename("order_effect_bits"))
    return table.reset_index()[RESULT_COLUMNS["by_sentence"]]


def _summarize_targets(words: pd.DataFrame) -> pd.DataFrame:
    is_in_band = {band.lower(): words["band"] == band for band in ("HIGH", "LOW", "VERY_LOW")}
    return (
        words.assign(**is_in_band)
        .groupby(_ROW_KEY)
        .agg(
            masked=("hit", "size"),
            predicted=("hit", "sum"),
            cosine=("cosine", "mean"),
            linguistic_score=("linguistic_score", "mean"),
            surprisal_bits=("surprisal_bits", "mean"),
            **{column: (column, "sum") for column in is_in_band},
        )
    )


def _compare_orders(paired: pd.DataFrame) -> pd.DataFrame:
    noncanonical, canonical = (
        paired[paired["order"] == order].groupby(_ROW_KEY) for order in (NONCANONICAL, CANONICAL)
    )
    table = pd.DataFrame(
        {
            "paired": noncanonical.size().astype("Int64"),
            "noncanonical": noncanonical["hit"].sum().astype("Int64"),
            "canonical": canonical["hit"].sum().astype("Int64"),
            "noncanonical_cosine": noncanonical["cosine"].mean(),
            "canonical_cosine": canonical["cosine"].mean(),
        }
    )
    # A negative denominator would reverse the meaning of a ratio below 1.
    positive_cosine = table["canonical_cosine"].where(table["canonical_cosine"] > 0)
    return table.assign(
        ratio=divide_or_nan(to_float_array(table["noncanonical"]), to_float_array(table["canonical"])),
        cosine_ratio=table["noncanonical_cosine"] / positive_cosine,
    )
