import numpy as np
import pytest
from statsmodels.regression.linear_model import OLS

from clozeit.analysis.tables.regression import MAX_GENRES, build_regression_table
from support.synthetic import make_synthetic_study

FREQUENCY = "frequency_surprisal_bits"


def fit_regression(words):
    return build_regression_table(words, ("poetry", "news")).set_index("term")


@pytest.mark.parametrize("unit", ["sentence_id", "lemma"])
def test_standard_errors_match_leave_one_cluster_out_refits(unit):
    words = make_synthetic_study().words
    if unit == "lemma":  # twelve lemmas, each with a large separate effect in each genre and order
        lemmas = words["frequency_surprisal_bits"].rank(method="dense") // 11
        cells = words.assign(lemma=lemmas).groupby(["lemma", "genre", "order"]).ngroup()
        effects = np.random.default_rng(0).normal(0, 100, cells.max() + 1)[cells]
        words = words.assign(lemma=lemmas, surprisal_bits=words["surprisal_bits"] + effects)
    else:
        words = words.assign(lemma=None)
    rarity = words[FREQUENCY] - words[FREQUENCY].mean()
    poetry, marked = words["genre"] == "poetry", words["order"] == "noncanonical"
    columns = [
        np.ones(len(words)),
        rarity,
        words["n_pieces"] - 1,
        poetry,
        rarity * poetry,
        marked,
        poetry & marked,
    ]
    design, response = np.column_stack(columns).astype(float), words["surprisal_bits"].to_numpy()
    coefficients, labels = OLS(response, design).fit().params, words[unit].to_numpy()
    refits = np.array(
        [OLS(response[labels != label], design[labels != label]).fit().params for label in set(labels)]
    )
    standard_errors = np.sqrt(((refits - coefficients) ** 2).sum(axis=0) * (len(refits) - 1) / len(refits))
    table = fit_regression(words)
    assert list(table["estimate"]) == pytest.approx(coefficients)
    assert list(table["std_error"]) == pytest.approx(standard_errors, rel=1e-5)


@pytest.mark.parametrize(
    ("study", "terms"),
    [
        ({"pairs_per_genre": {"prose": 6}}, [FREQUENCY, "n_pieces", "order[noncanonical]"]),
        ({"pairs_per_genre": {}, "unpaired_counts": {"prose": 6}}, [FREQUENCY, "n_pieces"]),
        (
            {"pairs_per_genre": {}, "unpaired_counts": {"prose": 6}, "ranks_only": True},
            ["log_rank", "n_pieces"],
        ),
    ],
)
def test_reduced_study_has_only_applicable_terms(study, terms):
    table = fit_regression(make_synthetic_study(**study).words)
    assert list(table.index) == ["intercept", *terms]
    assert table["estimate"].notna().all()


def test_constant_predictor_is_dropped_with_note():
    words = make_synthetic_study().words
    table, doubled = fit_regression(words.assign(n_pieces=1)), fit_regression(words.assign(n_pieces=2))
    assert np.isnan(table["estimate"]["n_pieces"])
    assert "cannot tell" in table["note"]["n_pieces"]
    assert list(doubled["estimate"]) == pytest.approx(list(table["estimate"]), nan_ok=True)


@pytest.mark.parametrize(("paired", "single"), [("poetry", "news"), ("news", "poetry")])
def test_order_effect_is_attributed_to_genre_with_pairs(paired, single):
    words = make_synthetic_study({paired: 8}, unpaired_counts={single: 8}).words
    words["surprisal_bits"] = (
        5 + 3.0 * (words["order"] == "noncanonical") + 7.0 * (words["genre"] == "poetry")
    )
    table = fit_regression(words)
    assert table["estimate"]["genre[poetry]"] == pytest.approx(7)
    (term,) = table.dropna(subset="estimate").filter(like="order", axis=0).itertuples()
    assert term.estimate == pytest.approx(3)
    assert paired in term.note
    assert single not in term.note


def test_excluded_genres_have_notes():
    sizes = {"poetry": 4, **{f"genre {index}": 5 + (index > 0) for index in range(MAX_GENRES + 1)}}
    table = fit_regression(make_synthetic_study(sizes).words)
    assert "fewer than five" in table["note"]["genre[poetry]"]
    assert "Left out" in table["note"]["genre[genre 0]"]
    assert table["estimate"].isna().sum() == 2


def test_raw_difference_of_opposite_sign_is_reported():
    words = make_synthetic_study().words
    is_poetry = words["genre"] == "poetry"
    words[FREQUENCY] += 20 * is_poetry
    words["surprisal_bits"] = (
        words[FREQUENCY] - 7 * is_poetry + np.random.default_rng(0).normal(0, 0.1, len(words))
    )
    row = fit_regression(words).loc["genre[poetry]"]
    means = words[words["order"] == "canonical"].groupby("genre")["surprisal_bits"].mean()
    assert row["plain_estimate"] == pytest.approx(means["poetry"] - means["news"])
    assert row["plain_estimate"] > 0
    assert row["estimate"] == pytest.approx(-7, abs=0.3)
    assert "the other sign" in row["note"]
    assert row["held_fixed"] == "frequency and tokens"
