"""The effect of a word's position in its line of verse on its surprisal.

A word that ends a line is often rare, long and followed by punctuation, so the raw difference is confounded.
The estimate comes from a regression within poems, which controls for all three.
"""

from typing import Any

import numpy as np
import pandas as pd

from clozeit.analysis.stats.arrays import to_float_array
from clozeit.analysis.stats.estimates import MIN_SENTENCES, Estimate
from clozeit.analysis.stats.least_squares import LinearFit, find_independent_columns
from clozeit.analysis.tables.cluster_labels import build_clusters
from clozeit.schema.keys import SENTENCE_KEY
from clozeit.schema.measures import select_frequency_column

LINE_END = "line_end"
AFTER_ENJAMBMENT = "after_enjambment"
AFTER_PAUSE = "after_pause"
LINE_INTERNAL = "inside"
_COMPARED_POSITIONS = (LINE_END, AFTER_ENJAMBMENT, AFTER_PAUSE)
_PUNCTUATION_COLUMNS = ["opens_sentence", "mark_before", "ends_sentence", "mark_after", "comma_after"]
_COLUMN_DTYPES = dict.fromkeys(["model", "genre", "subset", "place"], "str")
_COLUMN_DTYPES |= {"targets": "int64", "poems": "int64"}
_COLUMN_DTYPES |= dict.fromkeys(
    ["surprisal_bits", "plain_estimate", "estimate", "ci_low", "ci_high"], "float64"
)
_COLUMN_DTYPES |= {"p_value": "float64", "degrees_of_freedom": "float64", "note": "str"}


def build_line_ends_table(words: pd.DataFrame, sentences: pd.DataFrame) -> pd.DataFrame:
    """Return ``line_ends.csv``, by model, genre, subset and line position, for the ``words`` in verse.

    ``sentences`` has the texts, from which the punctuation is read.
    """
    words = words[words["line"].notna() & words["surprisal_bits"].notna()]
    words = _classify_line_positions(
        words.merge(sentences[[*SENTENCE_KEY, "text"]].drop_duplicates(SENTENCE_KEY), on=SENTENCE_KEY)
    )
    rows = []
    for (model, genre), genre_words in words.groupby(["model", "genre"], sort=False):
        for subset, subset_words in {
            "all": genre_words,
            "no punctuation": genre_words[~genre_words[_PUNCTUATION_COLUMNS].any(axis=1)],
        }.items():
            rows += [
                {"model": model, "genre": genre, "subset": subset} | row
                for row in _compare_positions(subset_words)
            ]
    return pd.DataFrame(rows, columns=list(_COLUMN_DTYPES)).astype(_COLUMN_DTYPES)


def _classify_line_positions(words: pd.DataFrame) -> pd.DataFrame:
    """Return ``words`` with the punctuation columns, and with the line position in the column ``place``.

    An enjambment is a line end without punctuation inside a sentence. An apostrophe is not punctuation.
    """
    spans = list(zip(words["text"], words["start"], words["end"], strict=True))
    reversed_prefixes = pd.Series([text[:start].rstrip(" '")[::-1] for text, start, _ in spans], dtype="str")
    suffixes = pd.Series([text[end:].lstrip(" '") for text, _, end in spans], dtype="str")
    words = words.assign(
        opens_sentence=words["position"] == 1,
        mark_before=~reversed_prefixes.str[:1].str.isalnum(),
        ends_sentence=[not any(map(str.isalnum, suffix)) for suffix in suffixes],
        mark_after=~suffixes.str[:1].str.isalnum(),
        comma_after=suffixes.str.startswith(","),
    )
    starts_line = (words["line_position"] == 1).to_numpy(bool)
    conditions = [words["ends_line"].to_numpy(bool), starts_line & ~words["mark_before"], starts_line]
    return words.assign(place=np.select(conditions, _COMPARED_POSITIONS, LINE_INTERNAL))


def _compare_positions(words: pd.DataFrame) -> list[dict[str, Any]]:
    if words.empty:
        return []
    inside_words = words[words["place"] == LINE_INTERNAL]
    effects = _estimate_position_effects(words) if len(inside_words) else {}
    rows = []
    for line_position in (*_COMPARED_POSITIONS, LINE_INTERNAL):
        position_words = words[words["place"] == line_position]
        mean_bits = position_words["surprisal_bits"].mean()
        poem_count = position_words["document"].nunique()
        row = {
            "place": line_position,
            "targets": len(position_words),
            "poems": poem_count,
            "surprisal_bits": mean_bits,
        }
        if line_position != LINE_INTERNAL and len(position_words):
            row["plain_estimate"] = mean_bits - inside_words["surprisal_bits"].mean()
            row |= _build_test_columns(
                effects.get(line_position),
                position_words["document"][position_words["document"].isin(inside_words["document"])],
            )
        rows.append(row)
    return rows


def _build_test_columns(effect: Estimate | None, poems: pd.Series) -> dict[str, Any]:
    """Return the test of ``effect``. ``poems`` has each word's poem, if that also has line-internal words."""
    if effect is None:
        return {"note": "These words cannot tell the line position from frequency, tokens and punctuation."}
    if poems.nunique() < MIN_SENTENCES:
        return {"estimate": effect.value, "note": "Too few to test: fewer than five poems."}
    return effect.to_columns()


def _estimate_position_effects(words: pd.DataFrame) -> dict[str, Estimate]:
    """Return the effect of each line position against the inside of a line."""
    covariates = [select_frequency_column(words), "frequency_absent", "n_pieces", *_PUNCTUATION_COLUMNS]
    terms = pd.DataFrame({name: to_float_array(words[name]) for name in covariates}, index=words.index)
    terms["is_split"] = words["n_pieces"] > 1
    for line_position in _COMPARED_POSITIONS:
        terms[line_position] = words["place"] == line_position
    terms = terms.assign(bits=words["surprisal_bits"]).astype(float)
    terms -= terms.groupby(words["document"]).transform("mean")
    names = list(terms.columns[find_independent_columns(terms.drop(columns="bits").to_numpy())])
    if len(words) <= len(names) + words["document"].nunique():
        return {}
    fit = LinearFit(
        to_float_array(terms["bits"]), terms[names].to_numpy(), build_clusters(words), np.zeros(len(words))
    )
    return {
        line_position: fit.estimate_coefficient(index, [(words["place"] == line_position).to_numpy()])
        for index, line_position in enumerate(names)
        if line_position in _COMPARED_POSITIONS
    }
