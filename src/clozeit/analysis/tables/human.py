"""Participants' reading times and ratings beside a model's measures, and the agreement between the two."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from clozeit.analysis.stats.agreement import (
    MIN_REGRESSION_ROWS,
    compute_loglik_gains,
    estimate_clustered_mean,
    estimate_spearman,
)
from clozeit.analysis.stats.clusters import Clusters
from clozeit.analysis.stats.estimates import MIN_SENTENCES, TIE_TOLERANCE
from clozeit.analysis.tables.cluster_labels import build_clusters, label_clusters
from clozeit.analysis.tables.pairs import select_main_targets
from clozeit.schema.keys import CLUSTER_COLUMNS, SENTENCE_KEY
from clozeit.schema.measures import ALL_MEASURES, PARTICIPANT_COMPARISON_MEASURES, SENTENCE_MEASURES
from clozeit.schema.records import CANONICAL, NONCANONICAL

TOKEN_KEY = [*SENTENCE_KEY, "token"]
SPILLOVER_WORD_COUNT = 2  # the number of following words whose reading time a word still affects
# The item of each (sentence id, order). An unmapped sentence is a separate item.
ItemMapping = Mapping[tuple[str, str], str]

_SUMMED_MEASURES = ["surprisal_bits", "subword_surprisal_bits", "entropy_bits", "frequency_surprisal_bits"]
_CORRELATION_COLUMNS = ["human_measure", "measure", "n", "spearman", "ci_low", "ci_high"]
_PREFERENCE_COLUMNS = [
    "told_apart",
    "prefers_higher",
    "prefers_higher_ci_low",
    "prefers_higher_ci_high",
    "ties",
]
_ACCURACY_COLUMNS = ["accuracy", "accuracy_ci_low", "accuracy_ci_high"]


class LoglikGain(NamedTuple):
    """The mean gain in a token's held-out log-likelihood from adding a measure, in nats."""

    delta_loglik: float
    delta_loglik_ci_low: float
    delta_loglik_ci_high: float
    delta_loglik_n: int  # the tokens with no missing or infinite value


def merge_phrase_tokens(rows: pd.DataFrame, times: pd.DataFrame) -> pd.DataFrame:
    """Return ``rows``, with each token of a phrase in ``times`` renumbered as the phrase's first token."""
    spans = times[[*TOKEN_KEY, "n_tokens"]].drop_duplicates().itertuples(index=False)
    phrase_starts = {
        (*sentence_key, token + offset): token
        for *sentence_key, token, token_count in spans
        for offset in range(token_count)
    }
    return rows.assign(
        token=[phrase_starts.get(key, key[-1]) for key in rows[TOKEN_KEY].itertuples(index=False, name=None)]
    )


def build_token_rows(texts: pd.DataFrame, forms: pd.DataFrame, times: pd.DataFrame) -> pd.DataFrame:
    """Return every token or phrase of ``texts`` in reading order, with one model's measures of ``forms``.

    ``times`` determines the phrases. A token has a measure only if all of its word forms have it. ``passage``
    numbers the spans that are read continuously: a sentence continues the previous one if its context ends
    with that sentence.
    """
    rows = list(texts[[*SENTENCE_KEY, "text", "before"]].fillna("").itertuples(index=False))
    starts_passage = [
        previous.sentence_id == current.sentence_id or not current.before.endswith(previous.text)
        for previous, current in pairwise(rows)
    ]
    tokens = texts[["sentence_id", "genre", "order"]]
    tokens = tokens.assign(text=texts["text"].str.split(" "), passage=np.cumsum([True, *starts_passage]))
    tokens = tokens.explode("text", ignore_index=True).astype({"text": "str"})
    tokens.insert(3, "token", tokens.groupby(SENTENCE_KEY).cumcount() + 1)
    phrases = merge_phrase_tokens(tokens, times).groupby(
        [*tokens.columns[:4], "passage"], as_index=False, sort=False
    )
    tokens = phrases.agg(text=("text", " ".join), n_tokens=("text", "size"))
    forms = merge_phrase_tokens(forms, times)
    measures = [
        name for name in dict.fromkeys([*_SUMMED_MEASURES, *PARTICIPANT_COMPARISON_MEASURES]) if name in forms
    ]
    letter_counts = [sum(map(str.isalnum, word)) for word in forms["word"]]
    groups = forms.astype(dict.fromkeys(measures, float)).assign(length=letter_counts).groupby(TOKEN_KEY)
    values = {
        "length": groups["length"].sum(),
        "zipf": groups["zipf"].min(skipna=False),
        "log_rank": groups["log_rank"].max(),
    }
    for name in measures:
        values[name] = (
            groups[name].sum(skipna=False) if name in _SUMMED_MEASURES else groups[name].mean(skipna=False)
        )
    tokens = tokens.merge(pd.DataFrame(values).reset_index(), on=TOKEN_KEY, how="left")
    tokens = tokens.merge(label_clusters(forms, TOKEN_KEY), on=TOKEN_KEY, how="left")
    return tokens.assign(length=tokens["length"].fillna(0).astype("int64"))


def build_sentence_rows(sentences: pd.DataFrame, words: pd.DataFrame) -> pd.DataFrame:
    """Return each model's ``sentences``, with the means of their target ``words`` and any likelihood."""
    keys, measures = ["model", *SENTENCE_KEY], list(PARTICIPANT_COMPARISON_MEASURES)
    targets = select_main_targets(words).astype(dict.fromkeys(measures, float))
    means = targets.groupby(keys, as_index=False)[measures].mean()
    sentence_measures = [
        name for name in SENTENCE_MEASURES if name in sentences and sentences[name].notna().any()
    ]
    rows = sentences[["model", "sentence_id", "genre", "order", "text", *sentence_measures]]
    return rows.merge(means, on=keys, how="left").merge(
        label_clusters(words, SENTENCE_KEY), on=SENTENCE_KEY, how="left"
    )


def build_agreement_table(
    rows: pd.DataFrame, level: str, human_measures: Sequence[str], items: ItemMapping
) -> pd.DataFrame:
    """Return the agreement of each model measure in ``rows`` with each of ``human_measures``.

    ``level`` is token, sentence or gap; for token, ``rows`` must have every token. ``items`` determines which
    sentences are resampled together.
    """
    rows = rows.assign(item=label_resampling_units(rows, items))
    records = []
    for model, human_measure, model_measure, model_rows in _iter_measure_pairs(rows, human_measures):
        complete_rows = model_rows.dropna(subset=[human_measure, model_measure])
        row = {
            "model": model,
            "level": level,
            **_build_correlation_columns(complete_rows, human_measure, model_measure),
        }
        # The baseline already includes frequency.
        if level == "token" and model_measure != "frequency_surprisal_bits":
            gain = _estimate_measure_gain(model_rows, human_measure, model_measure)
            row |= gain._asdict()
            if gain.delta_loglik_n < MIN_REGRESSION_ROWS:
                size_note = (
                    f"The gain needs {MIN_REGRESSION_ROWS} tokens with a value, as have the two before each."
                )
                row["note"] = f"{row['note']} {size_note}".strip()
        records.append(row)
    table = pd.DataFrame(
        records, columns=["model", "level", *_CORRELATION_COLUMNS, *LoglikGain._fields, "note"]
    )
    return table.astype(dict.fromkeys(LoglikGain._fields, float) | {"delta_loglik_n": "Int64", "note": "str"})


def _iter_measure_pairs(
    rows: pd.DataFrame, human_measures: Sequence[str]
) -> Iterator[tuple[str, str, str, pd.DataFrame]]:
    for model, model_rows in rows.groupby("model", sort=False):
        for human_measure in human_measures:
            for model_measure in (*SENTENCE_MEASURES, *PARTICIPANT_COMPARISON_MEASURES):
                if model_measure in model_rows and model_rows[model_measure].notna().any():
                    yield str(model), human_measure, model_measure, model_rows


def label_resampling_units(rows: pd.DataFrame, items: ItemMapping) -> list[str]:
    """Return the resampling unit of each of ``rows``: its item in ``items``, or else its sentence."""
    keys = zip(rows["sentence_id"], rows["order"], strict=True)
    return [f"item {items[key]}" if key in items else f"sentence {key[0]}" for key in keys]


def _build_correlation_columns(
    rows: pd.DataFrame, human_measure: str, model_measure: str
) -> dict[str, object]:
    value, low, high = estimate_spearman(
        rows[human_measure], rows[model_measure], build_clusters(rows, "item")
    )
    note = ""
    if math.isnan(value):
        note = "One of the two never varies, so there is no correlation."
    elif math.isnan(low):
        note = f"An interval needs {MIN_SENTENCES} sentences or items that differ."
    statistics = {"n": len(rows), "spearman": value, "ci_low": low, "ci_high": high}
    return {"human_measure": human_measure, "measure": model_measure, **statistics, "note": note}


def _estimate_measure_gain(tokens: pd.DataFrame, human_measure: str, model_measure: str) -> LoglikGain:
    # A frequency list of ranks has no Zipf values.
    frequency_column = "zipf" if tokens["zipf"].notna().any() else "log_rank"
    passages = tokens.groupby("passage")
    baseline, added_predictors = (
        np.hstack([passages[columns].shift(lag).to_numpy(float) for lag in range(SPILLOVER_WORD_COUNT + 1)])
        for columns in ([frequency_column, "length"], [model_measure])
    )
    return estimate_delta_loglik(
        tokens[human_measure].to_numpy(float), baseline, added_predictors, build_clusters(tokens, "item")
    )


def estimate_delta_loglik(
    times: np.ndarray, baseline: np.ndarray, added_predictors: np.ndarray, clusters: Clusters
) -> LoglikGain:
    """Return the mean gain in the log-likelihood of ``times`` from ``added_predictors`` over ``baseline``.

    The interval is resampled by ``clusters``. The gain is NaN if the number of complete tokens is below
    ``MIN_REGRESSION_ROWS``.
    """
    is_complete = np.isfinite(np.column_stack([times, baseline, added_predictors])).all(axis=1)
    token_count = int(is_complete.sum())
    if token_count < MIN_REGRESSION_ROWS:
        return LoglikGain(math.nan, math.nan, math.nan, token_count)
    mean_gain = estimate_clustered_mean(
        compute_loglik_gains(times[is_complete], baseline[is_complete], added_predictors[is_complete]),
        clusters.take(is_complete),
    )
    return LoglikGain(mean_gain.value, *mean_gain.compute_interval(), token_count)


def build_pair_agreement_table(
    rows: pd.DataFrame, directions: Mapping[str, int], items: ItemMapping
) -> pd.DataFrame:
    """Return how often each model measure agrees with participants on the pairs rated in both orders.

    Args:
        rows: Each model's sentences, with the participants' mean ratings.
        directions: For each human measure, 1 if a higher value means easier, and otherwise -1.
        items: Which sentences are resampled together.
    """
    rows = rows.assign(item=label_resampling_units(rows, items))
    records = []
    for model, human_measure, model_measure, model_rows in _iter_measure_pairs(rows, list(directions)):
        canonical, noncanonical = (
            model_rows[model_rows["order"] == order].set_index("sentence_id")
            for order in (CANONICAL, NONCANONICAL)
        )
        columns = [human_measure, model_measure]
        differences = (canonical[columns] - noncanonical[columns]).dropna()
        if differences.empty:
            continue
        differences = (
            differences.mask(differences.abs() < TIE_TOLERANCE, 0.0)
            .round(9)
            .join(canonical[["item", *CLUSTER_COLUMNS]])
        )
        distinguished = differences[differences[human_measure] != 0]
        agreement_signs = (
            np.sign(distinguished[human_measure] * distinguished[model_measure])
            * ALL_MEASURES[model_measure].direction
        )
        is_tie = agreement_signs == 0
        row = {
            "model": model,
            **_build_correlation_columns(differences, human_measure, model_measure),
            "told_apart": len(distinguished),
        }
        row |= _estimate_proportion("prefers_higher", agreement_signs > 0, distinguished)
        row |= _estimate_proportion(
            "accuracy", agreement_signs[~is_tie] == directions[human_measure], distinguished[~is_tie]
        )
        records.append(row | {"ties": is_tie.mean()})
    return pd.DataFrame(
        records, columns=["model", *_CORRELATION_COLUMNS, *_PREFERENCE_COLUMNS, "note", *_ACCURACY_COLUMNS]
    )


def _estimate_proportion(name: str, outcomes: pd.Series, rows: pd.DataFrame) -> dict[str, float]:
    """Return the column ``name``, the proportion of true ``outcomes`` of ``rows``, and its interval."""
    mean = estimate_clustered_mean(outcomes, build_clusters(rows, "item"))
    low, high = mean.compute_wilson_interval(len(rows))
    return {name: mean.value, f"{name}_ci_low": low, f"{name}_ci_high": high}
