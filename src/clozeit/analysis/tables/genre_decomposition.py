"""The surprisal decomposition by genre: each genre's mean terms, and the difference between two genres."""

from collections.abc import Sequence

import pandas as pd

from clozeit.analysis.stats.estimates import MIN_SENTENCES
from clozeit.analysis.tables.cells import (
    ColumnArrays,
    TableCells,
    build_estimate_columns,
    find_level_combinations,
)
from clozeit.analysis.tables.contrasts import compute_contrast_results
from clozeit.analysis.tables.pairs import deduplicate_pairs
from clozeit.schema.contrasts import Contrast
from clozeit.schema.glossary import CAUSE_TERMS
from clozeit.schema.keys import CLUSTER_COLUMNS

_DECOMPOSITION_TERMS = (
    "surprisal_bits",
    "frequency_surprisal_bits",
    "vocabulary_bits",
    "prior_bits",
    "gain_bits",
)


def build_decomposition_table(words: pd.DataFrame) -> pd.DataFrame:
    """Return ``account.csv``: the mean decomposition of ``words`` and the count of each cause."""
    cells = TableCells(words, find_level_combinations(words, ["model", "genre", "order"]))
    columns = {"sentences": cells.count_sentences(), "masked": cells.count_words()}
    for name in _DECOMPOSITION_TERMS:
        columns |= cells.summarize_means(name, words[name])
    for cause in CAUSE_TERMS:
        columns[f"cause_{cause}"] = cells.count_words(words["cause"] == cause)
    return cells.build_table(**columns)


def build_genre_difference_table(words: pd.DataFrame, compare: Sequence[str]) -> pd.DataFrame:
    """Return ``account_gap.csv``: the first genre of ``compare`` minus the second, for each term.

    Each pair in ``words`` counts once. The table is empty if either genre has too few sentences.
    """
    deduplicated = deduplicate_pairs(words)
    sentence_counts = deduplicated.groupby("genre")["sentence_id"].nunique().reindex(compare, fill_value=0)
    table = find_level_combinations(
        deduplicated if sentence_counts.min() >= MIN_SENTENCES else deduplicated[:0], ["model"]
    )
    contrast = Contrast("surprisal_bits", {"genre": dict(zip(compare, (1, -1), strict=True))})
    terms = {name: deduplicated[name] for name in _DECOMPOSITION_TERMS}
    # The context contributes minus the difference in gain, and the words the difference in the prior.
    terms["context_lead_bits"] = -deduplicated["gain_bits"] - deduplicated["prior_bits"]
    rows = deduplicated[["model", "genre", "sentence_id", *CLUSTER_COLUMNS]]
    columns: ColumnArrays = {}
    for name, values in terms.items():
        results = compute_contrast_results(contrast, rows.assign(value=values), table)
        columns |= build_estimate_columns(f"{name}_gap", [result.estimate for result in results])
    return table.assign(genre=compare[0], minus=compare[1], **columns)
