"""Regression of surprisal on frequency, genre, order, their interactions and token count."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clozeit.analysis.stats.arrays import to_float_array
from clozeit.analysis.stats.estimates import MIN_SENTENCES, Estimate
from clozeit.analysis.stats.least_squares import LinearFit, find_independent_columns
from clozeit.analysis.tables.cluster_labels import build_clusters
from clozeit.analysis.tables.order_rows import is_causal
from clozeit.analysis.tables.pairs import deduplicate_pairs
from clozeit.schema.keys import CLUSTER_COLUMNS, ORDER_LABELS, WORD_KEY
from clozeit.schema.measures import select_frequency_column
from clozeit.schema.records import UNSPECIFIED

MAX_GENRES = 10  # each adds up to four columns to a matrix with a row for every word

_COVARIATE_PHRASE = "for words alike in frequency and tokens"
_COLUMN_DTYPES = {"model": str, "term": str, "estimate": float, "std_error": float, "ci_low": float}
_COLUMN_DTYPES |= {"ci_high": float, "p_value": float, "degrees_of_freedom": float, "note": str}
_COLUMN_DTYPES |= {"plain_estimate": float, "held_fixed": str}


@dataclass(frozen=True)
class Regressor:
    """A column of the design, with the groups of words that its coefficient compares."""

    name: str
    values: np.ndarray
    groups: tuple[np.ndarray, ...]
    meaning: str
    is_difference: bool = False  # whether it compares its first group with its second


def _describe_order(order: str) -> str:
    return "the order as written" if order == UNSPECIFIED else f"{ORDER_LABELS[order]} order"


def _build_regressors(words: pd.DataFrame, genres: list[str], frequency_column: str) -> list[Regressor]:
    """Return the columns of the design matrix. The first of ``genres`` is the reference.

    Genres need not share their orders, so each has a separate reference order: canonical, if it has that.
    """
    reference_genre, *other_genres = genres
    in_genre = {genre: (words["genre"] == genre).to_numpy() for genre in genres}
    in_order = {order: (words["order"] == order).to_numpy() for order in sorted(words["order"].unique())}
    in_cell = {(genre, order): in_genre[genre] & in_order[order] for genre in genres for order in in_order}
    reference_orders = {
        genre: next(order for order in in_order if in_cell[genre, order].any()) for genre in genres
    }
    in_reference_cell = {genre: in_cell[genre, reference_orders[genre]] for genre in genres}
    reference_labels = {genre: f"{genre} ({_describe_order(reference_orders[genre])})" for genre in genres}
    centered_rarity = to_float_array(words[frequency_column]) - to_float_array(words[frequency_column]).mean()
    extra_tokens = to_float_array(words["n_pieces"]) - 1
    frequency_step = "ten times the rank" if frequency_column == "log_rank" else "half the frequency"
    description = f"Bits for a one-token word of average frequency in {reference_labels[reference_genre]}."
    regressors = [
        Regressor("intercept", np.ones(len(words)), (in_reference_cell[reference_genre],), description),
        Regressor(
            frequency_column,
            centered_rarity,
            (in_genre[reference_genre],),
            f"Bits more for {frequency_step}, in {reference_genre}.",
        ),
        Regressor("n_pieces", extra_tokens, (extra_tokens > 0,), "Bits more for each further token."),
    ]
    for genre in other_genres:
        comparison = f"in {reference_labels[genre]} than in {reference_labels[reference_genre]}"
        description = f"Bits more {comparison}, {_COVARIATE_PHRASE}."
        groups = (in_reference_cell[genre], in_reference_cell[reference_genre])
        regressors.append(
            Regressor(f"genre[{genre}]", in_genre[genre], groups, description, is_difference=True)
        )
        description = f"How much more {frequency_step} costs in {genre} than in {reference_genre}."
        groups = (in_genre[genre], in_genre[reference_genre])
        regressors.append(
            Regressor(
                f"{frequency_column}:genre[{genre}]", centered_rarity * in_genre[genre], groups, description
            )
        )
    for order in in_order:
        genres_with_order = [
            genre for genre in genres if order != reference_orders[genre] and in_cell[genre, order].any()
        ]
        for genre in genres_with_order:
            first_genre = genres_with_order[0]
            compared_groups = (
                in_cell[genre, order],
                in_reference_cell[genre],
                in_cell[first_genre, order],
                in_reference_cell[first_genre],
            )
            if genre == first_genre:
                comparison = f"in {_describe_order(order)} than in {_describe_order(reference_orders[genre])}"
                description = f"Bits more {comparison}, in {genre}, {_COVARIATE_PHRASE}."
                values = np.any([in_cell[other_genre, order] for other_genre in genres_with_order], axis=0)
                regressors.append(
                    Regressor(f"order[{order}]", values, compared_groups, description, is_difference=True)
                )
            else:
                description = (
                    f"How much more {_describe_order(order)} costs in {genre} than in {first_genre}."
                )
                name = f"genre[{genre}]:order[{order}]"
                regressors.append(Regressor(name, in_cell[genre, order], compared_groups, description))
    return regressors


def _fit_regression(words: pd.DataFrame, genres: list[str], frequency_column: str) -> list[dict[str, object]]:
    regressors = _build_regressors(words, genres, frequency_column)
    design = np.column_stack([regressor.values for regressor in regressors]).astype(float)
    independent_indices = find_independent_columns(design)
    if len(words) <= len(independent_indices):
        return [{"term": "all", "note": "Too few words for a regression."}]
    surprisal_bits = to_float_array(words["surprisal_bits"])
    sentence_codes = pd.factorize(words["sentence_id"])[0]
    fit = LinearFit(
        surprisal_bits, design[:, independent_indices], build_clusters(words), pd.factorize(words["genre"])[0]
    )
    rows: list[dict[str, object]] = [
        {"term": regressor.name, "note": "These sentences cannot tell it from the terms above."}
        for regressor in regressors
    ]
    for column_index, index in enumerate(independent_indices):
        estimate = fit.estimate_coefficient(column_index, regressors[index].groups)
        rows[index] = _build_coefficient_row(regressors[index], estimate, surprisal_bits, sentence_codes)
    return rows


def _build_coefficient_row(
    regressor: Regressor, estimate: Estimate, surprisal_bits: np.ndarray, sentence_codes: np.ndarray
) -> dict[str, object]:
    min_sentence_count = min(len(np.unique(sentence_codes[group])) for group in regressor.groups)
    value, note = estimate.value, regressor.meaning
    if min_sentence_count < MIN_SENTENCES:
        estimate, note = Estimate(value), f"{note} Too few to test: fewer than five sentences."
    elif estimate.variance == 0:
        estimate, note = Estimate(value), f"{note} The values do not vary enough for a test."
    row = {"term": regressor.name, **estimate.to_columns(), "std_error": math.sqrt(estimate.variance)}
    if regressor.is_difference:
        raw_difference = (
            surprisal_bits[regressor.groups[0]].mean() - surprisal_bits[regressor.groups[1]].mean()
        )
        row |= {"plain_estimate": raw_difference, "held_fixed": "frequency and tokens"}
        if raw_difference * value < 0:
            note += " The plain difference has the other sign, and it is that which compares the groups."
    return row | {"note": note}


def build_regression_table(words: pd.DataFrame, compare: tuple[str, str]) -> pd.DataFrame:
    """Return ``regression.csv``, by model and term, with clustered standard errors.

    The second genre of ``compare`` is the reference. A masked model's ``words`` count in every order. A
    causal model's pairs count once, since only its sentence likelihoods compare the orders.
    """
    frequency_column = select_frequency_column(words)
    numeric_columns = ["n_pieces", "surprisal_bits", frequency_column]
    records = []
    for model, model_words in words.groupby("model", sort=False):
        rows = deduplicate_pairs(model_words) if is_causal(model_words).any() else model_words
        rows = rows[[*WORD_KEY, "genre", *CLUSTER_COLUMNS, *numeric_columns]].dropna(subset=numeric_columns)
        sentence_counts = rows.groupby("genre")["sentence_id"].nunique()
        largest_first = sentence_counts.sort_values(ascending=False, kind="stable").index
        genre_priority = dict.fromkeys([compare[1], compare[0], *largest_first])
        ranked_genres = [genre for genre in genre_priority if genre in sentence_counts]
        genres = [genre for genre in ranked_genres if sentence_counts[genre] >= MIN_SENTENCES][:MAX_GENRES]
        rows = rows[rows["genre"].isin(genres)].sort_values(["sentence_id", "order", "start"])
        model_records = _fit_regression(rows, genres, frequency_column) if genres else []
        for genre in ranked_genres:
            if genre not in genres:
                is_too_small = sentence_counts[genre] < MIN_SENTENCES
                reason = (
                    "fewer than five sentences" if is_too_small else f"only {MAX_GENRES} genres are fitted"
                )
                model_records.append(
                    {"term": f"genre[{genre}]", "note": f"Left out of the regression: {reason}."}
                )
        records += [{"model": model, **record} for record in model_records]
    return pd.DataFrame(records, columns=list(_COLUMN_DTYPES)).astype(_COLUMN_DTYPES)
