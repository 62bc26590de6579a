"""The simulated populations have their closed-form parameters, and the simulation detects invalid tests."""

import pickle
from statistics import NormalDist

import numpy as np
import pytest

from clozeit.analysis.tables.claims import build_claims_table
from clozeit.analysis.validation import simulation
from clozeit.analysis.validation.simulation import NEWS, POETRY, simulate_studies
from clozeit.schema.contrasts import CLAIM_GENRES, CLAIMS


@pytest.fixture(scope="module")
def large_study():
    return simulate_studies((POETRY, NEWS), (10_000, 10_000), 1, np.random.default_rng(0))


@pytest.fixture(scope="module")
def claim_results(large_study):
    return build_claims_table(large_study, CLAIM_GENRES).set_index("claim")


@pytest.fixture(scope="module")
def true_values():
    low_frequency_rates = [
        1 - NormalDist(genre.frequency_bits, genre.frequency_sd).cdf(17) for genre in (POETRY, NEWS)
    ]
    surprisal_difference = POETRY.surprisal_bits - NEWS.surprisal_bits
    return {
        "genre_gap": surprisal_difference,
        "order_poetry": POETRY.order_bits,
        "order_news_small": NEWS.order_bits,
        "order_by_genre": POETRY.order_bits - NEWS.order_bits,
        "low_frequency_share": low_frequency_rates[0] - low_frequency_rates[1],
        "frequency_explains": POETRY.r_squared - NEWS.r_squared,
        "context_supplies": surprisal_difference - (POETRY.frequency_bits - NEWS.frequency_bits),
        "score_gap": (NEWS.hit_rate - POETRY.hit_rate) * (1 - 0.03),
    }


@pytest.mark.slow
def test_estimates_converge_to_closed_form_values(claim_results, true_values):
    actual = claim_results.loc[list(true_values), "estimate"].to_dict()
    assert actual == pytest.approx(true_values, rel=0.02, abs=0.01)


def test_true_claims_are_supported(claim_results, true_values):
    """With the other claims supported, Holm's correction is at its least conservative for a false one."""
    assert set(claim_results.loc[list(true_values), "verdict"]) == {"supported"}


def test_order_effect_has_closed_form_standard_deviation(large_study):
    poetry = large_study.query("genre == 'poetry'")
    means = poetry.groupby(["order", "sentence_id"])["surprisal_bits"].mean()
    order_effects = means["noncanonical"] - means["canonical"]
    assert order_effects.std() == pytest.approx(POETRY.between_pairs_sd, rel=0.03)


def map_pickled(function, items):
    """Pass the function, the items and the results through pickle, as a process pool does."""
    function, items = pickle.loads(pickle.dumps((function, list(items))))
    return pickle.loads(pickle.dumps(list(map(function, items))))


@pytest.fixture(scope="module")
def table():
    """The results of 20 studies whose confidence intervals are too narrow."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("clozeit.analysis.stats.estimates.stdtrit", lambda degrees, level: 0.1)
        patch.setattr(simulation, "SAMPLE_SIZES", ((7, 11),))
        return simulation.run_simulation(seed=0, study_count=20, map_function=map_pickled)


def test_table_has_check_columns(table):
    assert list(table) == ["check", "data", "n", "estimate", "ci_low", "ci_high", "baseline", "target", "met"]


def test_rates_cover_all_studies(table):
    assert (table["n"][table["check"].str.contains("order_poetry|hit rate|half")] == 20).all()


def test_every_claim_has_false_positive_rate(table):
    assert all(table["check"].str.contains(f"supported: {name}").any() for name in CLAIMS)


def test_narrow_intervals_fail_validation(table):
    assert not table["met"][table["check"].str.contains("covers|before correction")].any()
