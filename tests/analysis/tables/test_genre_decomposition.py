"""The surprisal decomposition by genre, and the difference between two genres."""

import pytest

from clozeit.analysis.tables.claims import build_claims_table
from clozeit.analysis.tables.genre_decomposition import (
    build_decomposition_table,
    build_genre_difference_table,
)
from support.synthetic import make_synthetic_study

TERMS = ["surprisal_bits", "frequency_surprisal_bits", "vocabulary_bits", "prior_bits", "gain_bits"]


@pytest.fixture(scope="module")
def words():
    return make_synthetic_study(models=["test/a", "test/b"], unpaired_counts={"news": 3}).words


@pytest.fixture(scope="module")
def rows_with_words(words):
    """Each row of the decomposition table, with the words that it summarizes."""
    table = build_decomposition_table(words)
    assert len(table) == 10
    groups = words.groupby(["model", "genre", "order"])
    return [
        (row, groups.get_group((row["model"], row["genre"], row["order"])))
        for row in table.to_dict("records")
    ]


def test_row_has_mean_of_each_term(rows_with_words):
    for row, row_words in rows_with_words:
        assert [row[name] for name in TERMS] == pytest.approx(list(row_words[TERMS].mean()))
        assert row["gain_bits_ci_low"] < row["gain_bits"] < row["gain_bits_ci_high"]


def test_row_has_count_of_each_cause(rows_with_words):
    for row, row_words in rows_with_words:
        counts = {name[6:]: count for name, count in row.items() if name.startswith("cause_") and count}
        assert counts == row_words["cause"].value_counts().to_dict()


def test_genre_difference_matches_term_means(words):
    table = build_genre_difference_table(words, ("poetry", "news")).set_index("model")
    means = words[words["order"] != "canonical"].groupby(["genre", "model"])[TERMS].mean()
    differences = means.loc["poetry"] - means.loc["news"]
    assert table[[f"{name}_gap" for name in TERMS]].to_numpy() == pytest.approx(differences.to_numpy())
    assert list(table["context_lead_bits_gap"]) == pytest.approx(
        list(differences.eval("surprisal_bits - 2 * prior_bits"))
    )


def test_genre_difference_has_interval_of_the_claim(words):
    table = build_genre_difference_table(words, ("poetry", "news"))
    claim = build_claims_table(words, ("poetry", "news")).query("claim == 'genre_gap'")
    assert list(table["surprisal_bits_gap_ci_low"]) == pytest.approx(list(claim["ci_low"]))
    reversed_table = build_genre_difference_table(words, ("news", "poetry"))
    assert list(reversed_table["surprisal_bits_gap_ci_high"]) == pytest.approx(list(-claim["ci_low"]))


def test_genre_difference_requires_five_sentences_per_genre(words):
    assert build_genre_difference_table(words, ("poetry", "law")).empty
    assert build_genre_difference_table(make_synthetic_study(4).words, ("poetry", "news")).empty
