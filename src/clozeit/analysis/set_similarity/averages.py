"""Mean set similarity by genre and order, with confidence intervals clustered by sentence and document."""

import math
from typing import Any

import numpy as np
import pandas as pd

from clozeit.analysis.stats.clusters import Clusters
from clozeit.analysis.stats.jackknife import estimate_mean
from clozeit.analysis.tables.cells import find_level_combinations
from clozeit.schema.keys import DOCUMENT_CLUSTER
from clozeit.schema.set_methods import VALUE_RANGES

_CELL_KEY = ["model", "genre", "order"]
_GROUP_KEY = [*_CELL_KEY, "method", "is_distance"]
_COUNT_COLUMNS = ["unjudged", "with_chance", "masked", "guesses_not_words"]
_ABOVE_CHANCE_COLUMNS = ["above_chance", "above_chance_ci_low", "above_chance_ci_high"]
_STATISTIC_COLUMNS = ["similarity", "ci_low", "ci_high", "chance", *_ABOVE_CHANCE_COLUMNS]


def summarize_similarities(sentences: pd.DataFrame) -> pd.DataFrame:
    """Return the means of the scores in ``sentences``, one row for each model, genre, order and method."""
    rows = [_summarize_group(group) for _, group in sentences.groupby(_GROUP_KEY, sort=False)]
    columns = [*_CELL_KEY, "method", "sentences", *_STATISTIC_COLUMNS, "is_distance", *_COUNT_COLUMNS]
    dtypes = sentences[_GROUP_KEY].dtypes.to_dict()
    dtypes |= dict.fromkeys(["sentences", *_COUNT_COLUMNS], "int64")
    dtypes |= dict.fromkeys(_STATISTIC_COLUMNS, "float64")
    table = pd.DataFrame(rows, columns=columns).astype(dtypes)
    return find_level_combinations(sentences, _CELL_KEY).merge(table, on=_CELL_KEY)


def _summarize_group(group: pd.DataFrame) -> dict[str, Any]:
    key = group[_GROUP_KEY].iloc[0].to_dict()
    similarity, chance = group["similarity"].to_numpy(), group["chance"].to_numpy()
    above_chance = chance - similarity if key["is_distance"] else similarity - chance
    clusters = Clusters.from_labels(group["sentence_id"], document=group[DOCUMENT_CLUSTER])
    bounds = VALUE_RANGES.get(key["method"], (-math.inf, math.inf))
    ci_low, ci_high = np.clip(estimate_mean(similarity, clusters).compute_interval(), *bounds)
    above_chance_low, above_chance_high = estimate_mean(above_chance, clusters).compute_interval()
    return key | {
        "sentences": group["similarity"].count(),
        "similarity": _compute_exact_mean(similarity),
        "ci_low": ci_low,
        "ci_high": ci_high,
        "chance": _compute_exact_mean(chance),
        "above_chance": _compute_exact_mean(above_chance),
        "above_chance_ci_low": above_chance_low,
        "above_chance_ci_high": above_chance_high,
        "unjudged": group["similarity"].isna().sum(),
        "with_chance": group["chance"].count(),
        "masked": group["masked"].sum(),
        "guesses_not_words": group["guesses_not_words"].sum(),
    }


def _compute_exact_mean(values: np.ndarray) -> float:
    """Ignore NaN and sum exactly, so that no digit of the mean depends on the order of ``values``."""
    valid_values = values[~np.isnan(values)]
    return math.fsum(valid_values) / len(valid_values) if len(valid_values) else math.nan
