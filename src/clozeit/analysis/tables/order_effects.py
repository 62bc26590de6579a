"""Paired tests of word order: each target against itself in another order."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from clozeit.analysis.stats.estimates import MIN_SENTENCES, Estimate
from clozeit.analysis.tables.cells import TableCells, build_estimate_columns, find_level_combinations
from clozeit.analysis.tables.contrasts import compute_contrast_results
from clozeit.analysis.tables.order_rows import expand_sentences, is_causal
from clozeit.analysis.tables.pairs import has_order
from clozeit.schema.contrasts import INTACT, MOVEMENT_EFFECTS, ORDER_EFFECTS, SCRAMBLING_EFFECTS, Contrast
from clozeit.schema.keys import CLUSTER_COLUMNS, PAIRED_TARGET_KEY, TARGET_KEY
from clozeit.schema.measures import SENTENCE_SURPRISAL
from clozeit.schema.records import CANONICAL

_INPUT_COLUMNS = ["model", "genre", *TARGET_KEY, *CLUSTER_COLUMNS, *ORDER_EFFECTS]


def build_order_effects_table(words: pd.DataFrame) -> pd.DataFrame:
    """Return ``order_effects.csv``: non-canonical minus canonical, for the paired ``words``.

    Further subsets exclude the words whose difference may have another cause: repetition or tokenization.
    """
    rows, keys = _build_subsets(words, ["all", "not repeated", "same pieces", "not repeated, same pieces"])
    sentences = expand_sentences(words[is_causal(words)]).query("paired").assign(subset="all")
    sentence_keys = find_level_combinations(sentences, ["model", "genre", "subset"])
    by_sentence = _test_measures(
        {SENTENCE_SURPRISAL: ORDER_EFFECTS["surprisal_bits"]}, sentences, sentence_keys
    )
    return _replace_causal_surprisal(_test_measures(ORDER_EFFECTS, rows, keys), by_sentence)


def build_scrambled_order_table(words: pd.DataFrame, scrambled: pd.DataFrame) -> pd.DataFrame:
    """Return ``scrambled`` minus the intact ``words``. The intact order of a pair is its canonical one."""
    intact = words[(words["order"] == CANONICAL) | ~has_order(words, words, CANONICAL)]
    combined = pd.concat([scrambled, intact.assign(order=INTACT)], ignore_index=True)
    rows = combined.loc[combined.duplicated(PAIRED_TARGET_KEY, keep=False), _INPUT_COLUMNS]
    sentences = expand_sentences(combined[is_causal(combined)]).query("paired")
    contrasts = {SENTENCE_SURPRISAL: SCRAMBLING_EFFECTS["surprisal_bits"]}
    by_sentence = _test_measures(contrasts, sentences, find_level_combinations(sentences, ["model", "genre"]))
    by_target = _test_measures(SCRAMBLING_EFFECTS, rows, find_level_combinations(rows, ["model", "genre"]))
    return _replace_causal_surprisal(by_target, by_sentence)


def _replace_causal_surprisal(by_target: pd.DataFrame, by_sentence: pd.DataFrame) -> pd.DataFrame:
    """Return ``by_target``, in which a causal model has the rows of ``by_sentence`` for its surprisal."""
    is_replaced = by_target["model"].isin(by_sentence["model"]) & (by_target["measure"] == "surprisal_bits")
    table = pd.concat([by_sentence, by_target[~is_replaced]], ignore_index=True)
    return find_level_combinations(by_target, ["model", "genre"]).merge(table, on=["model", "genre"])


def build_moved_words_table(words: pd.DataFrame) -> pd.DataFrame:
    """Return ``moved_words.csv``: a masked model's order cost on moved and on unmoved ``words``."""
    rows, keys = _build_subsets(words[~is_causal(words)], ["all", "same pieces"])
    tables = [
        keys.assign(words=name).join(_test_contrast(contrast, rows, keys))
        for name, contrast in MOVEMENT_EFFECTS.items()
    ]
    return pd.concat(tables).sort_index(kind="stable", ignore_index=True)


def _build_subsets(words: pd.DataFrame, names: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the paired targets, once for each subset in ``names`` that has them, and the table's keys."""
    paired = words.loc[words["paired"].astype(bool), [*_INPUT_COLUMNS, "moved", "repeated", "pieces_differ"]]
    in_either_order = (
        paired.groupby(PAIRED_TARGET_KEY)[["repeated", "pieces_differ"]].transform("max").astype(bool)
    )
    subsets = {
        "all": paired,
        "not repeated": paired[~in_either_order["repeated"]],
        "same pieces": paired[~in_either_order["pieces_differ"]],
        "not repeated, same pieces": paired[~in_either_order.any(axis=1)],
    }
    rows = pd.concat([subsets[name].assign(subset=name) for name in names], ignore_index=True)
    return rows, find_level_combinations(paired, ["model", "genre"]).merge(
        pd.DataFrame({"subset": names}), how="cross"
    )


def _test_contrast(contrast: Contrast, rows: pd.DataFrame, keys: pd.DataFrame) -> pd.DataFrame:
    """Return the statistics of ``contrast`` for each of ``keys``. Too few sentences give no test."""
    results = compute_contrast_results(
        contrast, rows.assign(value=rows[contrast.measure].astype(float)), keys
    )
    effects = [
        result.estimate if result.total_item_count >= MIN_SENTENCES else Estimate(result.estimate.value)
        for result in results
    ]
    table = pd.DataFrame(build_estimate_columns("estimate", effects)).clip(*contrast.bounds)
    table.insert(0, "sentences", np.array([result.total_item_count for result in results], dtype=np.int64))
    return table.assign(p_value=np.array([effect.compute_p_value() for effect in effects], dtype=float))


def _test_measures(contrasts: Mapping[str, Contrast], rows: pd.DataFrame, keys: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each of ``keys`` and each measure, with the mean of each order beside the test."""
    cells = TableCells(rows, keys)
    tables = []
    for measure, contrast in contrasts.items():
        tests = _test_contrast(contrast, rows, keys)
        values = rows[measure].astype(float)
        table = keys.assign(
            measure=measure, sentences=tests.pop("sentences"), targets=cells.count_words() // 2
        )
        for order in contrast.within["order"]:
            table[order] = cells.compute_means(values.where(rows["order"] == order))
        tests["note"] = np.select(
            [table["sentences"] < MIN_SENTENCES, tests["p_value"].isna()],
            ["Too few to test: fewer than five sentences.", "The difference is the same in every sentence."],
            "",
        )
        tables.append(table.join(tests))
    return pd.concat(tables).sort_index(kind="stable", ignore_index=True)
