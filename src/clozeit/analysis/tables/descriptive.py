"""The descriptive tables: the ratios of the slides, and the mean of every measure."""

import pandas as pd

from clozeit.analysis.tables import ratios
from clozeit.analysis.tables.by_sentence import build_by_sentence_table
from clozeit.analysis.tables.cells import find_level_combinations
from clozeit.analysis.tables.constructions import build_constructions_table
from clozeit.analysis.tables.pairs import deduplicate_pairs, select_main_targets
from clozeit.analysis.tables.published import build_published_table
from clozeit.schema.keys import CLUSTER_COLUMNS, WORD_KEY


def build_descriptive_tables(
    words: pd.DataFrame,
    word_forms: pd.DataFrame,
    token_counts: pd.DataFrame,
    published_values: pd.DataFrame,
    compare: tuple[str, str],
) -> dict[str, pd.DataFrame]:
    """Return the descriptive tables, keyed by file stem.

    Args:
        words: Each model's scored targets.
        word_forms: Every word form. The tables' rows come from these, so a genre without targets has a row.
        token_counts: Each model's ``n_pieces`` for each word form.
        published_values: The values printed in the slides, from ``data/published.csv``.
        compare: The two genres that stand for the slides' poetry and news.
    """
    models = pd.DataFrame({"model": token_counts["model"].unique()}, dtype=str)
    genres = find_level_combinations(word_forms, ["genre"])
    genre_keys = models.merge(genres, how="cross")
    order_keys = models.merge(find_level_combinations(word_forms, ["genre", "order"]), how="cross")
    words = select_main_targets(words)
    forms = word_forms[[*WORD_KEY, *CLUSTER_COLUMNS, "genre", "band", "frequency_absent"]]
    forms = forms.assign(is_target=word_forms["in_main_figures"])
    deduplicated_forms = deduplicate_pairs(forms)
    tokenized_forms = forms.merge(token_counts, on=WORD_KEY)
    return {
        "masked_words": ratios.build_masked_words_table(deduplicated_forms, genres),
        "predicted_words": ratios.build_predicted_words_table(words, order_keys),
        "canonicity": ratios.build_canonicity_table(words, genre_keys),
        "frequency_bands": ratios.build_frequency_bands_table(
            deduplicated_forms[deduplicated_forms["is_target"]], genres
        ),
        "dictionary": ratios.build_dictionary_table(deduplicate_pairs(tokenized_forms), genre_keys),
        "linguistic_score": ratios.build_linguistic_score_table(words, order_keys),
        "by_sentence": build_by_sentence_table(words, word_forms, models),
        "measures": ratios.build_measures_table(words, order_keys),
        "published": build_published_table(
            words, tokenized_forms, list(models["model"]), published_values, compare
        ),
        "constructions": build_constructions_table(words),
    }
