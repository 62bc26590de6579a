"""Item effects and minimal-pair accuracy, against plain loops and against a known truth."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from clozeit.analysis.tables.experiment import build_contrasts_table
from clozeit.analysis.tables.items import build_item_tables, build_minimal_pairs, estimate_accuracy
from support.designs import (
    BETWEEN_ITEM_FACTOR,
    NOUN_FACTOR,
    POSITION_FACTOR,
    STRUCTURE_FACTOR,
    simulate_observations,
)


def build_tables(rows, factors, measure="surprisal_bits"):
    rows = rows if "n_pieces" in rows else rows.assign(n_pieces=1.0)
    return build_item_tables(rows, factors, build_contrasts_table(rows, factors, [measure]))


@pytest.mark.parametrize("missing_rate", [0, 0.04])
def test_three_factor_design_matches_reference_loops(missing_rate):
    factors = [STRUCTURE_FACTOR, NOUN_FACTOR, POSITION_FACTOR]
    rows = simulate_observations(factors, 12).sample(frac=1 - missing_rate, random_state=1).sort_index()
    bits = {(row.item, row.structure, row.noun, row.place): row.surprisal_bits for row in rows.itertuples()}
    tables, items = build_tables(rows, factors), list(map(str, range(12)))
    other_cells = list(product(STRUCTURE_FACTOR.levels, NOUN_FACTOR.levels))
    pairs = {
        item: [
            bits.get((item, *cell, "last"), np.nan) - bits.get((item, *cell, "first"), np.nan)
            for cell in other_cells
        ]
        for item in items
    }
    expected = {
        "place[last]": {item: np.mean(differences) for item, differences in pairs.items()},
        "noun[rare]:place[last]": {item: (b - a + d - cell) / 2 for item, (a, b, cell, d) in pairs.items()},
    }
    for term, by_item in expected.items():
        by_item = {item: value for item, value in by_item.items() if not np.isnan(value)}
        actual = tables["item_effects"][tables["item_effects"]["term"] == term]
        assert (len(by_item) < 12) == bool(missing_rate)
        assert list(actual["item"]) == list(by_item)
        assert list(actual["estimate"]) == pytest.approx(list(by_item.values()))
        overall = np.mean(list(by_item.values()))
        assert list(actual["against"]) == [value * overall < 0 for value in by_item.values()]
    complete_differences = [
        value for differences in pairs.values() for value in differences if not np.isnan(value)
    ]
    table = tables["contrasts"].set_index("term")
    assert table["n_pairs"]["place[last]"] == len(complete_differences)
    assert table["share_higher"]["place[last]"] == pytest.approx(np.mean(np.array(complete_differences) > 0))
    assert list(table["n_pairs"].notna()) == [":" not in term for term in table.index]


def test_mixed_design_has_item_effects_only_for_within_factor():
    mixed = build_tables(
        simulate_observations([STRUCTURE_FACTOR, BETWEEN_ITEM_FACTOR], 7),
        [STRUCTURE_FACTOR, BETWEEN_ITEM_FACTOR],
    )
    assert set(mixed["item_effects"]["term"]) == {"structure[OVS]"}
    assert mixed["contrasts"]["n_pairs"].fillna(0).tolist() == [7, 0, 0]


def test_between_items_design_has_no_minimal_pairs():
    between = build_tables(simulate_observations([BETWEEN_ITEM_FACTOR], 7), [BETWEEN_ITEM_FACTOR])
    assert list(between) == ["contrasts"]
    assert between["contrasts"]["share_higher"].isna().all()


@pytest.fixture(scope="module", params=[("surprisal_bits", 1), ("pll_word_l2r_bits", -1)], ids=str)
def opposed_items(request):
    """The measure's sign, and the tables of five items: one large effect, three opposite ones and a tie."""
    measure, sign = request.param
    rows = simulate_observations([STRUCTURE_FACTOR], 5)
    rows[measure] = sign * np.array([0, 9, 1, 0, 1, 0, 1, 0, 0.1 + 0.2, 0.3])
    rows["n_pieces"] = [2, 1, 2, 1, 1, 1, 1, 2, 2, 1]
    return sign, build_tables(rows, [STRUCTURE_FACTOR], measure)


def test_tie_counts_in_neither_direction(opposed_items):
    sign, tables = opposed_items
    assert list(tables["item_effects"]["against"]) == [False, True, True, True, False]
    assert tables["contrasts"]["share_higher"].item() == (0.2 if sign > 0 else 0.6)


def test_token_count_may_explain_only_effects_in_its_direction(opposed_items):
    _, tables = opposed_items
    assert list(tables["item_effects"]["pieces_may_explain"]) == [False, True, False, False, False]


@pytest.mark.parametrize(
    ("measure", "sign"), [("surprisal_bits", 1), ("pll_word_l2r_bits", -1), ("gain_bits", -1)]
)
def test_accuracy_is_proportion_of_pairs_that_prefer_baseline(measure, sign):
    rows = simulate_observations([STRUCTURE_FACTOR], 10)
    rows[measure] = sign * np.array([5, 9] * 7 + [9, 5] * 3)
    assert build_tables(rows, [STRUCTURE_FACTOR], measure)["contrasts"]["accuracy"].item() == 0.7


@pytest.mark.parametrize(
    ("hits", "accuracy", "tie_count"),
    [([1, 0] * 3 + [0, 1] + [1, 1] * 20, 0.75, 20), ([0, 0] * 24, np.nan, 24)],
)
def test_ties_are_counted_apart_from_accuracy(hits, accuracy, tie_count):
    rows = simulate_observations([STRUCTURE_FACTOR], 24).assign(hit=np.array(hits, float))
    row = build_tables(rows, [STRUCTURE_FACTOR], "hit")["contrasts"].iloc[0]
    assert (row.accuracy, row.n_ties, row.n_pairs) == pytest.approx((accuracy, tie_count, 24), nan_ok=True)


@pytest.mark.parametrize(("item_count", "planted", "missing_rate"), [(12, 0, 0), (24, 2, 0.1), (40, 3, 0)])
@pytest.mark.slow
def test_interval_covers_true_accuracy(item_count, planted, missing_rate, record_property):
    rows = simulate_observations(
        [STRUCTURE_FACTOR, NOUN_FACTOR], item_count, study_count=1000, seed=item_count, effect_size=planted
    )
    rows = rows.sample(frac=1 - missing_rate, random_state=0)
    factors = [STRUCTURE_FACTOR, NOUN_FACTOR]
    pairs = build_minimal_pairs(rows, factors, ((STRUCTURE_FACTOR, "OVS"),), "surprisal_bits")
    table = pd.DataFrame(estimate_accuracy(study, "surprisal_bits") for _, study in pairs.groupby("model"))
    truth = stats.norm.cdf(planted / np.sqrt(2 * 1.5**2 + 2))  # two slopes of the item, and two residuals
    coverage = ((table["accuracy_ci_low"] < truth) & (truth < table["accuracy_ci_high"])).mean()
    record_property("coverage", float(coverage))
    assert 0.92 <= coverage <= 0.98
