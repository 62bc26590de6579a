"""Effects over participants and items, against the classical analysis of variance and by simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from clozeit.analysis.stats import mixed
from clozeit.analysis.tables.human_effects import (
    build_human_conditions_table,
    build_human_contrasts_table,
    build_trials,
)
from clozeit.schema.contrasts import Factor

FACTOR = Factor("condition", ("b", "a"), within=True)
DESIGN_MASKS = {
    "two groups": lambda participant_index, item, level: participant_index % 2 == level,
    "fully crossed": lambda participant_index, item, level: level >= 0,
    "Latin square": lambda participant_index, item, level: (participant_index + item) % 2 == level,
}


def simulate_trials(design, rng, item_slopes=0, missing=0.0):
    participant_index, item, level = (indices.ravel() for indices in np.indices((30, 24, 2)))
    times = (
        rng.normal(400, 80, 30)[participant_index]
        + rng.normal(0, 40, 24)[item]
        + rng.normal(0, 100, len(level))
    )
    times += (level - 0.5) * (rng.normal(0, 40, 30)[participant_index] + rng.normal(0, item_slopes, 24)[item])
    rows = pd.DataFrame({"participant": participant_index.astype(str), "item": item, "human_value": times})
    rows = rows.assign(
        condition=np.array(FACTOR.levels)[level], region="r", human_measure="ms", human_level="token"
    )
    rows = rows.assign(document_cluster=None, lemma=None)
    return rows[DESIGN_MASKS[design](participant_index, item, level) & (rng.random(len(level)) >= missing)]


def test_items_with_one_lemma_are_one_cluster():
    rng = np.random.default_rng(2)
    rows = simulate_trials("fully crossed", rng)
    lemmas = rows["item"] % 4
    rows["human_value"] += rng.normal(0, 200, 4)[lemmas] * (rows["condition"] == "a")
    (expected,) = build_human_contrasts_table(rows.assign(item=lemmas), [FACTOR]).itertuples()
    (actual,) = build_human_contrasts_table(rows.assign(lemma=lemmas.astype(str)), [FACTOR]).itertuples()
    assert actual.p_value == pytest.approx(expected.p_value)
    assert "clustered by lemma" in actual.note


def test_balanced_contrast_matches_clarks_quasi_f():
    rows = simulate_trials("fully crossed", np.random.default_rng(1), item_slopes=60)
    wide = rows.pivot(index="participant", columns=["condition", "item"], values="human_value")
    difference = (wide["a"] - wide["b"]).to_numpy()
    participant_means, item_means = difference.mean(axis=1), difference.mean(axis=0)
    difference_residual = difference - participant_means[:, None] - item_means + difference.mean()
    # The model pools this residual with that of the two conditions' sum.
    total = (wide["a"] + wide["b"]).to_numpy()
    sum_residual = total - total.mean(axis=1)[:, None] - total.mean(axis=0) + total.mean()
    residual = ((difference_residual**2).sum() + (sum_residual**2).sum()) / (2 * 29 * 23)
    parts = np.array([participant_means.var(ddof=1) / 30, item_means.var(ddof=1) / 24, -residual / 720])
    degrees = parts.sum() ** 2 / (parts**2 / [29, 23, 2 * 29 * 23]).sum()
    (actual,) = build_human_contrasts_table(rows, [FACTOR]).itertuples()
    assert (actual.estimate, actual.n_participants, actual.n_items) == (
        pytest.approx(difference.mean()),
        30,
        24,
    )
    assert actual.degrees_of_freedom == pytest.approx(degrees, rel=0.01)
    assert actual.ci_high - actual.estimate == pytest.approx(
        stats.t.ppf(0.975, degrees) * parts.sum() ** 0.5, rel=0.002
    )
    means = build_human_conditions_table(rows, [FACTOR])
    assert means["mean"].tolist() == pytest.approx([wide["b"].mean(axis=None), wide["a"].mean(axis=None)])
    assert ((means.ci_high - means["mean"]) > 2 * 60 / 30**0.5).all()  # includes participant variance


@pytest.mark.parametrize("design", DESIGN_MASKS)
@pytest.mark.slow
def test_type_one_error_rate_is_nominal(design):
    """benchmarks/people.py has the 1,000 runs. A valid test rejects over 6 of 50 with probability 1/80."""
    rng = np.random.default_rng(0)
    runs = [
        build_human_contrasts_table(simulate_trials(design, rng, missing=0.1), [FACTOR]) for _ in range(50)
    ]
    p_values = pd.concat(runs).p_value
    assert (p_values < 0.05).sum() <= 6
    assert stats.kstest(p_values, "uniform").pvalue > 0.01


def test_third_level_does_not_affect_other_contrast():
    rng = np.random.default_rng(2)
    rows = simulate_trials("fully crossed", rng)
    third = rows[rows.condition == "a"].assign(condition="c", human_value=rng.normal(0, 900, 720))
    actual = build_human_contrasts_table(
        pd.concat([third, rows]), [Factor("condition", ("b", "a", "c"), True)]
    )
    assert actual.p_value[0] == pytest.approx(build_human_contrasts_table(rows, [FACTOR]).p_value[0])
    assert actual.estimate[1] == pytest.approx(
        third.human_value.mean() - rows.query("condition == 'b'").human_value.mean()
    )


@pytest.mark.parametrize(
    ("participant", "max_work", "reason"),
    [({"participant": ""}, 1e10, "not named"), ({"participant": "x"}, 1e10, "too few"), ({}, 1, "too large")],
)
def test_fallback_to_item_test_is_noted(participant, max_work, reason, monkeypatch):
    monkeypatch.setattr(mixed, "_MAX_MULTIPLICATIONS", max_work)
    rows = simulate_trials("Latin square", np.random.default_rng(3)).assign(**participant)
    means = rows.groupby(["item", "condition"]).human_value.mean().unstack()
    (actual,) = build_human_contrasts_table(rows, [FACTOR]).itertuples()
    assert actual.p_value == pytest.approx(stats.ttest_rel(means.a, means.b).pvalue)
    assert "by items only" in actual.note
    assert reason in actual.note
    assert pd.isna(actual.n_participants) == (reason == "not named")


def test_values_without_residual_variance_are_handled():
    rows = simulate_trials("two groups", np.random.default_rng(0))
    participant_numbers = rows.participant.astype(int)
    actual = build_human_contrasts_table(rows.assign(human_value=participant_numbers * 1.0), [FACTOR])
    assert actual.p_value[0] == pytest.approx(
        stats.ttest_ind(range(1, 30, 2), range(0, 30, 2)).pvalue, abs=0.001
    )
    (actual,) = build_human_contrasts_table(
        rows.assign(human_value=participant_numbers % 2 * 3.0), [FACTOR]
    ).itertuples()
    assert actual.estimate == pytest.approx(3)
    assert np.isnan(actual.p_value)
    assert "the same" in actual.note


def test_region_time_requires_all_its_tokens():
    parts = pd.DataFrame({"sentence_id": "s", "order": "o", "token": [1, 2, 3], "region": [None, "r", "r"]})
    rows = pd.DataFrame(
        {"participant": list("aaaabb"), "token": [1, 2, 3, 3, 1, 2], "ms": [1, 10, 20, 40, 1, 5]}
    )
    actual = build_trials(rows.assign(sentence_id="s", order="o"), parts, ["ms"], total=True)
    assert actual[["participant", "region", "human_value"]].to_numpy().tolist() == [["a", "r", 40]]
