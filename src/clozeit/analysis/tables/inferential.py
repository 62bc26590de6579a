"""The inferential tables: the claims and their controls."""

from collections.abc import Mapping

import pandas as pd

from clozeit.analysis.tables import controls
from clozeit.analysis.tables.claims import build_claims_table
from clozeit.analysis.tables.genre_decomposition import (
    build_decomposition_table,
    build_genre_difference_table,
)
from clozeit.analysis.tables.order_effects import (
    build_moved_words_table,
    build_order_effects_table,
    build_scrambled_order_table,
)
from clozeit.analysis.tables.pairs import select_main_targets
from clozeit.analysis.tables.regression import build_regression_table
from clozeit.analysis.tables.sensitivity import build_sensitivity_table
from clozeit.config.schema import Settings
from clozeit.schema.contrasts import CLAIMS, Claim


def build_inferential_tables(
    words: pd.DataFrame,
    scores_by_weights: pd.DataFrame,
    scrambled_words: pd.DataFrame | None,
    frequent_words: list[str],
    settings: Settings,
    declared_claims: Mapping[str, Claim] = CLAIMS,
    genre_names: Mapping[str, str] | None = None,
) -> dict[str, pd.DataFrame]:
    """Return the inferential tables, keyed by file stem.

    A table that does not apply, such as the order effects without pairs, has columns and no rows.

    Args:
        words: Each model's scored targets.
        scores_by_weights: Their scores under each alternative set of weights.
        scrambled_words: The targets in scrambled order, or None.
        frequent_words: The top of the frequency list, in lower case.
        settings: The study's settings.
        declared_claims: The claims, by name.
        genre_names: The spelling of the genres in the statements of the claims.
    """
    compare = settings.compare
    main_targets = select_main_targets(words)
    tables = {
        "claims": build_claims_table(main_targets, compare, declared_claims, genre_names),
        "account": build_decomposition_table(main_targets),
        "account_gap": build_genre_difference_table(main_targets, compare),
        "order_effects": build_order_effects_table(main_targets),
        "moved_words": build_moved_words_table(main_targets),
        "regression": build_regression_table(main_targets, compare),
        "frequency_explains": controls.build_frequency_explains_table(main_targets),
        "frequency_baseline": controls.build_frequency_baseline_table(
            main_targets, frequent_words[: settings.top_k]
        ),
        "by_band": controls.summarize_by_column(main_targets, "band"),
        "by_pieces": controls.summarize_by_token_count(main_targets),
        "sensitivity": build_sensitivity_table(
            main_targets, scores_by_weights, declared_claims, settings, genre_names
        ),
    }
    if settings.targets == "all" or len(main_targets) < len(words):
        tables["by_class"] = controls.summarize_by_column(words, "word_class")
    if scrambled_words is not None:
        tables["scrambled_order"] = build_scrambled_order_table(
            main_targets, select_main_targets(scrambled_words)
        )
    return tables
