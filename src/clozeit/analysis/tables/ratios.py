"""The ratio tables of Delmonte and Busetto. Each has one row for each row of its ``keys``."""

import pandas as pd

from clozeit.analysis.tables.cells import ColumnArrays, TableCells
from clozeit.schema.keys import PAIRED_TARGET_KEY
from clozeit.schema.measures import MEASURES, SCORE_COMPONENTS, compute_measure
from clozeit.schema.records import CANONICAL, NONCANONICAL


def build_hit_columns(cells: TableCells, words: pd.DataFrame) -> ColumnArrays:
    """Return the hit counts and hit ratios of ``words`` in each row of ``cells``.

    A single mask almost never predicts a multi-token word, so single-token words have a separate ratio.
    """
    is_hit = words["hit"]
    is_single_token = words["n_pieces"] == 1
    return {
        "masked": cells.count_words(),
        "predicted": cells.count_words(is_hit),
        **cells.summarize_proportions("ratio", is_hit),
        "one_piece": cells.count_words(is_single_token),
        "one_piece_predicted": cells.count_words(is_hit & is_single_token),
        **cells.summarize_proportions("one_piece_ratio", is_hit.astype(float).where(is_single_token)),
    }


def build_masked_words_table(forms: pd.DataFrame, keys: pd.DataFrame) -> pd.DataFrame:
    """Return ``masked_words.csv``: the proportion of word ``forms`` that are targets, by ``keys``."""
    cells = TableCells(forms, keys)
    return cells.build_table(
        sentences=cells.count_sentences(),
        word_forms=cells.count_words(),
        masked=cells.count_words(forms["is_target"]),
        **cells.summarize_proportions("ratio", forms["is_target"]),
    )


def build_predicted_words_table(words: pd.DataFrame, keys: pd.DataFrame) -> pd.DataFrame:
    """Return ``predicted_words.csv``: the hit ratios and mean surprisal of ``words``, by ``keys``."""
    cells = TableCells(words, keys)
    columns = build_hit_columns(cells, words)
    if "word_hit" in words:
        columns["word_predicted"] = cells.count_words(words["word_hit"])
        columns |= cells.summarize_proportions("word_ratio", words["word_hit"])
    return cells.build_table(**columns, **cells.summarize_means("surprisal_bits", words["surprisal_bits"]))


def build_canonicity_table(words: pd.DataFrame, keys: pd.DataFrame) -> pd.DataFrame:
    """Return ``canonicity.csv``: non-canonical over canonical hits on paired ``words``, by ``keys``."""
    paired = words[words["paired"].astype(bool)]
    cells = TableCells(paired, keys)
    is_noncanonical_hit, is_canonical_hit = (
        paired["hit"] & (paired["order"] == order) for order in (NONCANONICAL, CANONICAL)
    )
    # A word must be a single token in both orders, or the two counts would be of different words.
    is_single_token = paired.groupby(PAIRED_TARGET_KEY)["n_pieces"].transform("max") == 1
    return cells.build_table(
        paired=cells.count_words(paired["order"] == NONCANONICAL),
        noncanonical=cells.count_words(is_noncanonical_hit),
        canonical=cells.count_words(is_canonical_hit),
        **cells.summarize_odds("ratio", is_noncanonical_hit, is_canonical_hit),
        **cells.summarize_odds(
            "one_piece_ratio", is_noncanonical_hit & is_single_token, is_canonical_hit & is_single_token
        ),
    )


def build_frequency_bands_table(targets: pd.DataFrame, keys: pd.DataFrame) -> pd.DataFrame:
    """Return ``frequency_bands.csv``: the count of ``targets`` in each band, by ``keys``."""
    cells = TableCells(targets, keys)
    is_high = targets["band"] == "HIGH"
    return cells.build_table(
        **{band.lower(): cells.count_words(targets["band"] == band) for band in ("HIGH", "LOW", "VERY_LOW")},
        **cells.summarize_odds("high_to_low", is_high, ~is_high),
        **cells.summarize_odds("low_to_high", ~is_high, is_high),
    )


def build_dictionary_table(forms: pd.DataFrame, keys: pd.DataFrame) -> pd.DataFrame:
    """Return ``dictionary.csv``: the coverage of the frequency list, for each of ``keys`` and each scope.

    ``forms`` has each model's word forms with their token counts. ``outside`` includes ``absent``.
    """
    targets = forms[forms["is_target"]]
    scoped = pd.concat([forms.assign(scope="all"), targets.assign(scope="targets")], ignore_index=True)
    cells = TableCells(scoped, keys.merge(pd.DataFrame({"scope": ["all", "targets"]}), how="cross"))
    is_outside = scoped["band"] == "VERY_LOW"
    is_split = scoped["n_pieces"] > 1
    return cells.build_table(
        total=cells.count_words(),
        inside=cells.count_words(~is_outside),
        outside=cells.count_words(is_outside),
        absent=cells.count_words(scoped["frequency_absent"]),
        split=cells.count_words(is_split),
        **cells.summarize_proportions("outside_ratio", is_outside),
        **cells.summarize_proportions("split_ratio", is_split),
    )


def build_linguistic_score_table(words: pd.DataFrame, keys: pd.DataFrame) -> pd.DataFrame:
    """Return ``linguistic_score.csv``: the mean score of ``words`` and its components, by ``keys``.

    An undefined component counts as 0 in its mean, as it does in the score and in the chance score.
    """
    # A component has a chance score wherever it applies and there is a word candidate.
    is_undefined = {
        component: words[component].isna() & words[f"chance_{component}"].notna()
        for component in SCORE_COMPONENTS
    }
    words = words.assign(
        **{component: words[component].mask(is_undefined[component], 0.0) for component in SCORE_COMPONENTS}
    )
    cells = TableCells(words, keys)
    score = words["linguistic_score"]
    is_miss = ~words["hit"].astype(bool)
    averaged_columns = ["cosine", "cosine_standardised", *SCORE_COMPONENTS]
    miss_columns = [*averaged_columns, *(f"chance_{component}" for component in SCORE_COMPONENTS)]
    return cells.build_table(
        masked=cells.count_words(),
        total=cells.sum_values(score),
        **cells.summarize_proportions("ratio", score),
        **cells.summarize_proportions("weighted_score", words["weighted_score"]),
        **cells.summarize_proportions("chance_score", words["chance_score"]),
        **cells.summarize_means("corrected_score", words["corrected_score"]),
        **{name: cells.compute_means(words[name]) for name in averaged_columns},
        misses=cells.count_words(is_miss),
        **_compare_with_chance(cells, words, is_miss, "misses"),
        **{f"{name}_misses": cells.compute_means(words[name].where(is_miss)) for name in miss_columns},
        no_candidate=cells.count_words(words["best_candidate"].fillna("") == ""),
        unjudged=cells.count_words(words["unjudged_parts"] > 0),
        **{
            f"{component}_unjudged": cells.count_words(is_undefined[component])
            for component in SCORE_COMPONENTS
        },
        first_piece_misses=cells.count_words(is_miss & words["first_piece"]),
        **_compare_with_chance(cells, words, is_miss & ~words["first_piece"], "other_misses"),
    )


def _compare_with_chance(
    cells: TableCells, words: pd.DataFrame, mask: pd.Series, suffix: str
) -> ColumnArrays:
    score, chance = (words[column].where(mask) for column in ("linguistic_score", "chance_score"))
    return {
        **cells.summarize_proportions(f"linguistic_score_{suffix}", score),
        **cells.summarize_proportions(f"chance_score_{suffix}", chance),
        **cells.summarize_means(f"above_chance_{suffix}", score - chance),
    }


def build_measures_table(words: pd.DataFrame, keys: pd.DataFrame) -> pd.DataFrame:
    """Return ``measures.csv``: each declared measure's mean over the ``words`` that have it, by ``keys``."""
    cells = TableCells(words, keys)
    tables = []
    for name, measure in MEASURES.items():
        values = compute_measure(name, words)
        table = cells.build_table(measure=name, unit=measure.unit, targets=cells.count_words(values.notna()))
        summarize = cells.summarize_proportions if measure.bounds == (0, 1) else cells.summarize_means
        mean, low, high = summarize(name, values).values()
        tables.append(table.assign(estimate=mean, ci_low=low, ci_high=high))
    return pd.concat(tables, ignore_index=True)
