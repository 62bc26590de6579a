"""The slides' statistics: as printed, as recomputed from their counts, and for this study.

The slides are Delmonte and Busetto's presentation of the original study.
"""

import math
from itertools import product

import pandas as pd

from clozeit.analysis.tables.pairs import deduplicate_pairs
from clozeit.schema.records import CANONICAL, NONCANONICAL


def _divide_or_nan(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else math.nan


def _compute_statistics(words: pd.DataFrame, forms: pd.DataFrame) -> dict[str, float]:
    """Return the statistics of one model's ``words`` and ``forms``, named as in ``data/published.csv``."""
    unique_targets = deduplicate_pairs(words, forms)
    unique_forms = deduplicate_pairs(forms)
    high_count = (unique_targets["band"] == "HIGH").sum()
    is_outside = unique_forms["band"] == "VERY_LOW"
    score_total = unique_targets["linguistic_score"].sum()
    statistics = {
        "sentences": forms["sentence_id"].nunique(),
        "word_forms": len(unique_forms),
        "masked": len(unique_targets),
        "masked_ratio": _divide_or_nan(len(unique_targets), len(unique_forms)),
        "hit_rate": _divide_or_nan(unique_targets["hit"].sum(), len(unique_targets)),
        "high_to_low": _divide_or_nan(high_count, len(unique_targets) - high_count),
        "low_to_high": _divide_or_nan(len(unique_targets) - high_count, high_count),
        "linguistic_total": score_total,
        "linguistic_score": _divide_or_nan(score_total, len(unique_targets)),
        "outside": is_outside.sum(),
        "outside_ratio": _divide_or_nan(is_outside.sum(), len(unique_forms)),
        "low": (unique_forms["band"] == "LOW").sum(),
        "outside_split": (is_outside & (unique_forms["n_pieces"] > 1)).sum(),
        "absent": unique_forms["frequency_absent"].sum(),
    }
    # The two orders are compared and added on the same targets, so that the parts give the total.
    paired = words[words["paired"].astype(bool)]
    if len(paired):
        noncanonical_hits, canonical_hits = (
            paired["hit"][paired["order"] == order] for order in (NONCANONICAL, CANONICAL)
        )
        statistics |= {
            "paired": len(noncanonical_hits),
            "predicted": noncanonical_hits.sum() + canonical_hits.sum(),
            "predicted_ratio": _divide_or_nan(
                noncanonical_hits.sum() + canonical_hits.sum(), len(noncanonical_hits)
            ),
            "noncanonical_hits": noncanonical_hits.sum(),
            "canonical_hits": canonical_hits.sum(),
            "canonical_hit_rate": _divide_or_nan(canonical_hits.sum(), len(canonical_hits)),
            "canonicity_ratio": _divide_or_nan(noncanonical_hits.sum(), canonical_hits.sum()),
        }
    return statistics


def build_published_table(
    words: pd.DataFrame,
    forms: pd.DataFrame,
    models: list[str],
    published_values: pd.DataFrame,
    compare: tuple[str, str],
) -> pd.DataFrame:
    """Return ``published.csv``: the ``published_values`` beside this study's, for each of ``models``.

    The study's values come from the targets ``words`` and the word ``forms``. The two genres of ``compare``
    stand for the slides' poetry and news, and all genres together for the slides' total.
    """
    published_values = published_values.fillna({"note": ""})
    published_values["from_counts"] = published_values["numerator"] / published_values["denominator"].fillna(
        1
    )
    genres = list(forms["genre"].unique())
    poetry, news = compare
    genre_mapping = {"poetry": [poetry], "news": [news], "all": genres}
    words = words[["model", "sentence_id", "genre", "order", "paired", "band", "hit", "linguistic_score"]]
    # Floating-point sums depend on the order of their terms.
    words = words.sort_values("linguistic_score")
    statistics = {}
    for model, (genre, study_genres) in product(models, genre_mapping.items()):
        if set(study_genres) & set(genres):
            subsets = (
                rows[(rows["model"] == model) & rows["genre"].isin(study_genres)] for rows in (words, forms)
            )
            statistics[model, genre] = _compute_statistics(*subsets)
    table = pd.DataFrame({"model": models}, dtype=str).merge(published_values, how="cross")
    study_values = [
        statistics.get((row.model, row.genre), {}).get(row.figure, math.nan) for row in table.itertuples()
    ]
    table["ours"] = pd.Series(study_values, dtype=float)
    table["our_genre"] = table["genre"].replace({"poetry": poetry, "news": news})
    return table[["model", "figure", "genre", "label", "printed", "from_counts", "ours", "our_genre", "note"]]
