"""A design's cells and contrasts, against SciPy's t-tests and against planted effects."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from clozeit.analysis.tables.experiment import (
    build_conditions_table,
    build_contrasts_table,
    build_observations,
)
from clozeit.schema.contrasts import Experiment, Factor
from support.designs import (
    BETWEEN_ITEM_FACTOR,
    NOUN_FACTOR,
    POSITION_FACTOR,
    STRUCTURE_FACTOR,
    simulate_observations,
)

MEASURES = ["surprisal_bits"]


def assert_matches_t_test(row, test, estimate):
    actual = [row.estimate, row.ci_low, row.ci_high, row.p_value, row.degrees_of_freedom]
    assert actual == pytest.approx([estimate, *test.confidence_interval(), test.pvalue, test.df])


def pivot_by_item(rows, *factors):
    return rows.pivot_table(index="item", columns=list(factors), values="surprisal_bits")


def test_contrasts_within_items_are_paired_t_tests():
    rows = simulate_observations([STRUCTURE_FACTOR, NOUN_FACTOR, POSITION_FACTOR], 12)
    table = build_contrasts_table(rows, [STRUCTURE_FACTOR, NOUN_FACTOR, POSITION_FACTOR], MEASURES).set_index(
        "term"
    )
    by_structure = pivot_by_item(rows, "structure")
    by_position = pivot_by_item(rows, "place")
    two_way = pivot_by_item(rows, "structure", "noun")
    three_way = pivot_by_item(rows, "place", "structure", "noun")

    def compute_interaction(cells):
        return (
            cells["OVS", "rare"] - cells["SVO", "rare"] - cells["OVS", "frequent"] + cells["SVO", "frequent"]
        )

    expected = {
        "structure[OVS]": by_structure["OVS"] - by_structure["SVO"],
        "place[last]": by_position["last"] - by_position["first"],
        "structure[OVS]:noun[rare]": compute_interaction(two_way),
        "structure[OVS]:noun[rare]:place[middle]": compute_interaction(three_way["middle"])
        - compute_interaction(three_way["first"]),
    }
    assert len(table) == 2 * 2 * 3 - 1
    assert set(table["n_items"]) == {12}
    for term, differences in expected.items():
        assert_matches_t_test(table.loc[term], stats.ttest_1samp(differences, 0), differences.mean())


def test_contrasts_between_items_are_welchs_t_tests():
    rows = simulate_observations([STRUCTURE_FACTOR, BETWEEN_ITEM_FACTOR], 13)
    table = build_contrasts_table(rows, [STRUCTURE_FACTOR, BETWEEN_ITEM_FACTOR], MEASURES).set_index("term")
    speech, motion = (
        pivot_by_item(rows[rows["verb"] == level], "structure") for level in ("speech", "motion")
    )
    for term, value in (
        ("verb[speech]", lambda cells: cells.mean(axis=1)),
        ("structure[OVS]:verb[speech]", lambda cells: cells["OVS"] - cells["SVO"]),
    ):
        a, b = value(speech), value(motion)
        assert_matches_t_test(table.loc[term], stats.ttest_ind(a, b, equal_var=False), a.mean() - b.mean())


def test_cell_mean_includes_incomplete_items():
    rows = simulate_observations([STRUCTURE_FACTOR, NOUN_FACTOR], 8).iloc[1:]
    cells = build_conditions_table(rows, [STRUCTURE_FACTOR, NOUN_FACTOR], MEASURES)
    assert list(cells["n_items"]) == [7, 8, 8, 8]
    for cell in cells.itertuples():
        values = rows["surprisal_bits"][(rows["structure"] == cell.structure) & (rows["noun"] == cell.noun)]
        interval = stats.ttest_1samp(values, 0).confidence_interval()
        assert [cell.mean, cell.ci_low, cell.ci_high] == pytest.approx([values.mean(), *interval])


def test_contrast_excludes_incomplete_items():
    rows = simulate_observations([STRUCTURE_FACTOR, NOUN_FACTOR], 8).iloc[1:]
    complete = build_contrasts_table(rows[rows["item"] != "0"], [STRUCTURE_FACTOR, NOUN_FACTOR], MEASURES)
    pd.testing.assert_frame_equal(
        build_contrasts_table(rows, [STRUCTURE_FACTOR, NOUN_FACTOR], MEASURES), complete
    )


@pytest.fixture(scope="module", params=[(12, 0), (12, 0.1), (40, 0), (40, 0.1)], ids=str)
def simulated_contrasts(request):
    """By term, the contrasts of 1,000 studies with an effect of 2 bits for structure and no other."""
    item_count, missing_rate = request.param
    rows = simulate_observations(
        [STRUCTURE_FACTOR, NOUN_FACTOR], item_count, study_count=1000, seed=item_count, effect_size=2.0
    )
    rows = rows.groupby("model").sample(frac=1 - missing_rate, random_state=0)
    return dict(list(build_contrasts_table(rows, [STRUCTURE_FACTOR, NOUN_FACTOR], MEASURES).groupby("term")))


@pytest.mark.slow
def test_intervals_cover_planted_effect(simulated_contrasts, record_property):
    planted = simulated_contrasts["structure[OVS]"]
    coverage = ((planted["ci_low"] < 2) & (planted["ci_high"] > 2)).mean()
    record_property("coverage", float(coverage))
    assert len(planted) == 1000
    assert 0.92 <= coverage <= 0.98


def test_null_effects_have_nominal_false_positive_rate(simulated_contrasts, record_property):
    null_tables = [table for term, table in simulated_contrasts.items() if term != "structure[OVS]"]
    rates = [float((table["p_value"] < 0.05).mean()) for table in null_tables]
    record_property("rates", rates)
    assert len(rates) == 2
    assert all(0.025 <= rate <= 0.07 for rate in rates)


def test_user_column_named_order_is_distinct_from_word_order():
    factor = Factor("order", ("SVO", "OVS"), True, own=True)
    rows = (
        simulate_observations([factor], 6).rename(columns={"order": "own_order"}).assign(order="unspecified")
    )
    cells = pivot_by_item(rows, "own_order")
    assert build_contrasts_table(rows, [factor], MEASURES)["estimate"].item() == pytest.approx(
        (cells["OVS"] - cells["SVO"]).mean()
    )


@pytest.fixture
def one_sentence():
    """Il pane ieri, whose first two words are a region."""
    key = {"model": "m", "sentence_id": "s", "order": "unspecified"}
    words = pd.DataFrame({"region": ["object", "object", None], "surprisal_bits": [1.0, 5, 9]}).assign(
        **key,
        word_class=["function", "content", "content"],
        hit=[True, False, False],
        lemma=["il", "pane", "ieri"],
        document_cluster="d",
        n_pieces=1,
        length=[2, 4, 4],
        frequency_surprisal_bits=np.log2([10, 1000, 100_000]),
    )
    regions = pd.DataFrame([key | {"region": "object", "surprisal_bits": 8.5, "n_pieces": 2, "length": 6}])
    sentence_measures = {"text": "Il pane ieri.", "pll_word_l2r_bits": -20.0, "n_pieces": 4, "word_forms": 3}

    def build_observation(measures, has_regions, words=words):
        design = Experiment((STRUCTURE_FACTOR,), measures, {("s", "unspecified"): ("1", "SVO")})
        rows = build_observations(
            design, words, pd.DataFrame([key | sentence_measures]), regions if has_regions else regions[:0]
        )
        (row,) = (
            rows.drop(columns=[*key, "item", "structure", "document_cluster", "lemma"])
            .round(9)
            .to_dict("records")
        )
        return row

    return build_observation, words


REGION_TOTALS = {"region": "object", "surprisal_bits": 8.5, "n_pieces": 2, "length": 6, "zipf": 6}


def test_region_has_joint_surprisal(one_sentence):
    build_observation, _ = one_sentence
    assert build_observation(("surprisal_bits",), True) == REGION_TOTALS


def test_region_means_cover_content_words_only(one_sentence):
    build_observation, _ = one_sentence
    means = {"hit": 0, "pieces_per_word": 1, "letters_per_word": 4}
    assert build_observation(("surprisal_bits", "hit"), True) == REGION_TOTALS | means


def test_region_without_content_words_averages_function_words(one_sentence):
    build_observation, words = one_sentence
    assert build_observation(("hit",), True, words.assign(word_class="function"))["hit"] == 0.5


def test_sentence_confounds_are_aggregated_like_the_measure(one_sentence):
    build_observation, _ = one_sentence
    row = build_observation(("surprisal_bits", "hit"), False)
    assert (row["region"], row["surprisal_bits"], row["n_pieces"], row["zipf"]) == ("sentence", 5, 1, 6)
    assert row["hit"] == pytest.approx(1 / 3)
    row = build_observation(("pll_word_l2r_bits", "hit"), False)
    assert (row["n_pieces"], row["length"], row["word_forms"], row["pieces_per_word"]) == (4, 10, 3, 1)


def test_items_that_share_their_words_are_tested_by_lemma():
    rows = simulate_observations([BETWEEN_ITEM_FACTOR], 48)
    lemmas = rows["item"].astype(int) % 8
    rows = rows.assign(lemma=lemmas.astype(str), surprisal_bits=rows["surprisal_bits"] + 20 * lemmas)
    means = rows.groupby(["verb", "lemma"])["surprisal_bits"].mean()
    expected = stats.ttest_ind(means["speech"], means["motion"], equal_var=False)
    (actual,) = build_contrasts_table(rows, [BETWEEN_ITEM_FACTOR], MEASURES).itertuples()
    assert actual.p_value == pytest.approx(expected.pvalue)
    assert "clustered by lemma" in actual.note


@pytest.mark.parametrize(("document_count", "is_scoped"), [(1, False), (4, True), (10, False)])
def test_few_documents_add_scope_note(document_count, is_scoped):
    rows = simulate_observations([BETWEEN_ITEM_FACTOR], 40)
    rows["document_cluster"] = (rows["item"].astype(int) % document_count).astype(str)
    assert (
        "about these texts only"
        in build_contrasts_table(rows, [BETWEEN_ITEM_FACTOR], MEASURES)["note"].item()
    ) == is_scoped


def test_words_that_one_condition_repeats_are_tested_by_lemma():
    rows = simulate_observations([STRUCTURE_FACTOR], 24)
    lemmas = rows["item"].where(
        rows["structure"] == "SVO", "noun " + (rows["item"].astype(int) % 4).astype(str)
    )
    rows["lemma"] = lemmas
    rows["surprisal_bits"] += lemmas.map({"noun 0": 30, "noun 1": -20, "noun 2": 10}).fillna(0)
    differences = rows.pivot(index="item", columns="structure", values="surprisal_bits").eval("OVS - SVO")
    expected = stats.ttest_1samp(differences.groupby(differences.index.astype(int) % 4).mean(), 0)
    assert build_contrasts_table(rows, [STRUCTURE_FACTOR], MEASURES)["p_value"].item() == pytest.approx(
        expected.pvalue
    )


def test_between_items_note_reports_smallest_group():
    (note,) = build_contrasts_table(
        simulate_observations([BETWEEN_ITEM_FACTOR], 8), [BETWEEN_ITEM_FACTOR], MEASURES
    )["note"]
    assert note.startswith("Its smallest group has 4 items")
