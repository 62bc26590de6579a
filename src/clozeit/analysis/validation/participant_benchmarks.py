"""The result tables of the studies on public behavioral datasets."""

from collections.abc import Mapping, Sequence

import pandas as pd


def build_benchmark_tables(
    reading_gains: Sequence[pd.DataFrame],
    word_order: Mapping[str, pd.DataFrame],
    gap_fillers: Mapping[str, pd.DataFrame],
) -> dict[str, pd.DataFrame]:
    """Return the benchmark tables, keyed by file stem.

    Args:
        reading_gains: The log-likelihood gains on reading times, as tables with a ``context`` column.
        word_order: The result tables of the word-order study.
        gap_fillers: The result tables of the gap-filler study.
    """
    gains = pd.concat(reading_gains, ignore_index=True)
    gains.insert(1, "context", gains.pop("context"))
    model_effects = word_order["contrasts"].drop(columns="is_scoped")
    participant_effects = word_order["human_contrasts"].rename(columns={"human_measure": "measure"})
    effects = pd.concat([participant_effects.assign(model="people"), model_effects])
    return {
        "reading_times": gains.astype({"n": "Int64"}),
        "ratings": word_order["human"],
        "word_order": word_order["human_pairs"],
        "word_order_effects": effects[model_effects.columns],
        # A single answer has no entropy.
        "gap_fillers": gap_fillers["human"].query("human_measure != 'cloze_entropy_bits'"),
        "gap_fillers_cloze": gap_fillers["cloze"].filter(regex="^(source|gaps|probability|weighted_score)"),
    }
