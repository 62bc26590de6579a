import numpy as np
import pandas as pd
import pytest
from scipy.stats import t

from clozeit.analysis.tables.line_ends import build_line_ends_table
from clozeit.italian.orthography.words import split_word_forms

MARKS = ["", ",", ";"]


def simulate_verse(rng, sizes, line_end_effect=0.0, after_enjambment=0.0, effect_sd=0.0):
    """Return words and sentences in which line-final words are rarer and more often precede punctuation."""
    words, sentences = [], []
    for poem, size in enumerate(sizes):
        poem_intercept, poem_effect = rng.normal(0, 3), line_end_effect + rng.normal(0, effect_sd)
        for number in range(size):
            marks = [
                rng.choice(MARKS, p=[0.5, 0.3, 0.2] if index % 4 == 3 else [0.8, 0.1, 0.1])
                for index in range(11)
            ]
            marks.append(".")
            text = " ".join(f"eco{mark}" for mark in marks)
            key = {"model": "m", "genre": "poetry", "sentence_id": f"{poem}-{number}", "order": "unspecified"}
            sentences.append(key | {"text": text})
            for index, form in enumerate(split_word_forms(text)):
                ends_line, enjambed = index % 4 == 3, index in (4, 8) and not marks[index - 1]
                rarity, token_count = rng.normal(14 + 4 * ends_line, 2), rng.integers(1, 4)
                bits = poem_intercept + rarity + 2 * token_count + 3 * bool(marks[index]) + rng.normal()
                words.append(
                    key
                    | {
                        "document": str(poem),
                        "line": 3 * number + index // 4 + 1,
                        "line_position": index % 4 + 1,
                    }
                    | {"document_cluster": str(poem), "lemma": None}
                    | {"start": form.start, "end": form.end, "position": index + 1, "ends_line": ends_line}
                    | {"frequency_surprisal_bits": rarity, "frequency_absent": False, "n_pieces": token_count}
                    | {"surprisal_bits": bits + poem_effect * ends_line + after_enjambment * enjambed}
                    | {"mark": marks[index], "mark_before": marks[index - 1], "enjambed": enjambed}
                )
    return pd.DataFrame(words), pd.DataFrame(sentences)


def build_line_end_table(words, sentences, subset="all"):
    table = build_line_ends_table(words, sentences)
    return table[table.subset == subset].set_index("place")


@pytest.mark.parametrize("subset", ["all", "no punctuation"])
def test_line_end_effect_is_adjusted_for_confounds(subset):
    words, sentences = simulate_verse(np.random.default_rng(0), [12] * 20, after_enjambment=1.5)
    table = build_line_end_table(words, sentences, subset)
    assert table.plain_estimate["line_end"] > 3
    assert table.ci_low["line_end"] < 0 < table.ci_high["line_end"] < 0.5
    assert 1 < table.ci_low["after_enjambment"] < 1.5 < table.ci_high["after_enjambment"] < 2


def test_estimate_matches_leave_one_poem_out_refits():
    words, sentences = simulate_verse(
        np.random.default_rng(1), [2, 3, 4, 6, 9, 20], line_end_effect=1, effect_sd=1
    )

    def fit_line_end_effect(rows):
        opens = rows.line_position == 1
        positions = [rows.ends_line, rows.enjambed, opens & ~rows.enjambed]
        covariates = [rows.frequency_surprisal_bits, rows.position == 1, rows.mark_before != ""]
        design = np.column_stack(
            [
                *positions,
                *covariates,
                *(pd.get_dummies(rows[column]) for column in ("mark", "n_pieces", "document")),
            ]
        )
        return np.linalg.lstsq(design.astype(float), rows.surprisal_bits)[0][0]

    shifts = np.array(
        [fit_line_end_effect(words[words.document != poem]) for poem in "012345"]
    ) - fit_line_end_effect(words)
    degrees = 44**2 / 546 - 1  # 546 is the sum of the squared poem sizes
    half_width = t.ppf(0.975, degrees) * np.sqrt(5 / 6 * (shifts**2).sum())
    row = build_line_end_table(words, sentences).loc["line_end"]
    assert row.estimate == pytest.approx(fit_line_end_effect(words))
    assert row.ci_high - row.estimate == pytest.approx(half_width)
    assert (row.targets, row.poems) == (words.ends_line.sum(), 6)
    assert build_line_end_table(words, sentences).targets["after_enjambment"] == words.enjambed.sum()


def test_one_poem_gives_estimate_without_interval():
    row = build_line_end_table(*simulate_verse(np.random.default_rng(2), [30], line_end_effect=2)).loc[
        "line_end"
    ]
    assert row.estimate == pytest.approx(2, abs=0.5)
    assert np.isnan(row.ci_low)
    assert "five poems" in row.note


def test_position_collinear_with_punctuation_has_no_estimate():
    words, sentences = simulate_verse(np.random.default_rng(3), [10] * 6)
    row = build_line_end_table(words[words.ends_line == (words["mark"] != "")], sentences).loc["line_end"]
    assert np.isnan(row.estimate)
    assert "cannot tell" in row.note
