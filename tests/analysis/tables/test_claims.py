import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from clozeit.analysis.stats.estimates import Estimate, apply_holm_correction
from clozeit.analysis.tables.claims import build_claims_table, evaluate_claims
from clozeit.analysis.tables.contrasts import ContrastResult
from clozeit.schema.contrasts import CLAIMS, Claim, Contrast
from support.synthetic import make_synthetic_study

GENRES = ("poetry", "news")
ORDER_CLAIMS = ["order_poetry", "order_news_small", "order_by_genre"]
SLIDE_CLAIMS = [
    "genre_gap",
    *ORDER_CLAIMS,
    "low_frequency_share",
    "frequency_explains",
    "context_supplies",
    "score_gap",
]
PLANTED_CLAIMS = ["genre_gap", "order_by_genre", "low_frequency_share", "score_gap"]


def build_slide_claims(words, compare=GENRES):
    return build_claims_table(words, compare, {name: CLAIMS[name] for name in SLIDE_CLAIMS}).set_index(
        "claim"
    )


def evaluate_contrast(words, contrast, compare=GENRES):
    table = build_claims_table(words, compare, {"custom": Claim("Custom", "In {poetry}.", contrast)})
    return table.iloc[0] if len(table) else None


@pytest.fixture(scope="module")
def words():
    return make_synthetic_study(40, unpaired_counts={"news": 6, "prose": 5}).words


def test_estimates_match_direct_computation(words):
    def compute_statistics(genre):
        rows = words[words["genre"] == genre]
        deduplicated = rows[rows["order"] != "canonical"]
        by_order = rows.groupby("order")["surprisal_bits"].mean()
        return np.array(
            [
                deduplicated["surprisal_bits"].mean(),
                by_order["noncanonical"] - by_order["canonical"],
                deduplicated["band"].isin(["LOW", "VERY_LOW"]).mean(),
                deduplicated["surprisal_bits"].corr(deduplicated["frequency_surprisal_bits"]) ** 2,
                deduplicated["gain_bits"].mean(),
                deduplicated["corrected_score"].mean(),
            ]
        )

    poetry, news = compute_statistics("poetry"), compute_statistics("news")
    difference = poetry - news
    assert build_slide_claims(words)["estimate"].to_dict() == pytest.approx(
        {
            "genre_gap": difference[0],
            "order_poetry": poetry[1],
            "order_news_small": news[1],
            "order_by_genre": difference[1],
            "low_frequency_share": difference[2],
            "frequency_explains": difference[3],
            "context_supplies": -difference[4],
            "score_gap": -difference[5],
        }
    )


def test_planted_effects_are_supported(words):
    assert set(build_slide_claims(words)["verdict"][[*PLANTED_CLAIMS, "order_poetry"]]) == {"supported"}


@pytest.fixture(scope="module")
def reversed_claims(words):
    return build_slide_claims(words, ("news", "poetry"))


def test_reversed_effects_are_contradicted(reversed_claims):
    assert set(reversed_claims["verdict"][[*PLANTED_CLAIMS, "order_news_small"]]) == {"contradicted"}


def test_statement_names_the_compared_genres(reversed_claims):
    expected = "In these texts, words are harder to predict in news than in poetry."
    assert reversed_claims["statement"]["genre_gap"] == expected


def test_duplicated_words_do_not_narrow_intervals(words):
    copies = words.loc[words.index.repeat(3)].reset_index(drop=True)
    copies["target_id"] += (copies.index % 3).astype(str)
    assert list(build_slide_claims(copies)["ci_low"]) == pytest.approx(
        list(build_slide_claims(words)["ci_low"])
    )


@pytest.mark.parametrize("p_values", [[0.2], [0.04, 0.01, 0.03, 0.005], [0.6, 0.02, 0.02, 0.7, 0.0]])
def test_holm_correction_matches_statsmodels(p_values):
    expected = [math.nan, *multipletests(p_values, method="holm")[1]]
    assert list(apply_holm_correction([math.nan, *p_values])) == pytest.approx(expected, nan_ok=True)


def evaluate_order_claims(poetry, news):
    """Return the findings for order effects given as (value, standard error), with 11 pairs per genre."""
    poetry, news = (Estimate(value, error**2, 10) for value, error in (poetry, news))
    items = {("poetry",): 11, ("news",): 11}
    effects = (poetry, news, Estimate(poetry.value - news.value, poetry.variance + news.variance, 10))
    results = {
        name: ContrastResult(estimate, items, 22)
        for name, estimate in zip(ORDER_CLAIMS, effects, strict=True)
    }
    return {finding.claim: finding for finding in evaluate_claims(results, CLAIMS)}


@pytest.mark.parametrize(
    ("effect", "verdict"),
    [
        ((0.0, 0.1), "supported"),
        ((0.3, 0.02), "supported"),  # nonzero, and within the margin
        ((0.0, 1.0), "inconclusive"),  # too imprecise to show equivalence
        ((0.55, 0.1), "inconclusive"),  # nonzero, and possibly within the margin
        ((1.0, 0.1), "contradicted"),
        ((-1.0, 0.1), "contradicted"),
    ],
)
def test_equivalence_verdict_depends_on_margin(effect, verdict):
    assert evaluate_order_claims((5, 0.1), effect)["order_news_small"].verdict == verdict


def test_note_reports_verdict_changed_by_correction():
    finding = evaluate_order_claims((2.3, 1.0), (0.4, 3.0))["order_poetry"]
    assert finding.ci_low > 0
    assert finding.p_value == pytest.approx(3 * 0.04425, abs=1e-4)
    assert finding.verdict == "inconclusive"
    assert "would be supported" in finding.note
    assert "3 tests" in finding.note


@given(*[st.tuples(st.floats(-3, 3), st.floats(0.01, 2))] * 2)
def test_verdict_differs_from_interval_only_with_note(poetry, news):
    for claim, finding in evaluate_order_claims(poetry, news).items():
        low, high = (-0.5, 0.5) if claim == "order_news_small" else (0, math.inf)
        inside = low < finding.ci_low and finding.ci_high < high
        outside = finding.ci_high < low or finding.ci_low > high
        by_interval = "supported" if inside else "contradicted" if outside else "inconclusive"
        assert (finding.verdict != "inconclusive") == (finding.p_value < 0.05)
        assert (finding.verdict != by_interval) == (f"would be {by_interval}" in finding.note)


def test_fewer_than_five_sentences_give_no_estimate():
    table = build_slide_claims(make_synthetic_study({"poetry": 4, "news": 5}).words)
    untested = table.drop("order_news_small")
    assert len(untested) == len(SLIDE_CLAIMS) - 1
    assert untested[["estimate", "ci_low", "ci_high", "p_value"]].isna().all(axis=None)
    assert set(untested["verdict"]) == {"inconclusive"}
    assert untested["note"].str.contains(r"fewer than five .*\(poetry has 4\)").all()
    assert table["p_value"]["order_news_small"] == table["p_uncorrected"]["order_news_small"]


@pytest.mark.parametrize(
    ("study", "omitted_claims"),
    [
        ({"pairs_per_genre": {}, "unpaired_counts": {"poetry": 6, "news": 6}}, ORDER_CLAIMS),
        ({"pairs_per_genre": {"poetry": 6}, "unpaired_counts": {"news": 6}}, ORDER_CLAIMS[1:]),
        ({"ranks_only": True}, []),
    ],
)
def test_inapplicable_claims_are_omitted(words, study, omitted_claims):
    table = build_slide_claims(make_synthetic_study(**study).words)
    assert list(table.index) == list(build_slide_claims(words).index.drop(omitted_claims))
    assert table["p_value"].notna().all()


def test_claims_about_absent_genres_are_omitted(words):
    assert list(build_slide_claims(words, ("poetry", "letters")).index) == ["order_poetry"]
    assert build_slide_claims(words, ("dante", "letters")).empty


def test_constant_data_are_inconclusive(words):
    table = build_slide_claims(words.assign(surprisal_bits=0.1)).loc[
        ["genre_gap", "frequency_explains", *ORDER_CLAIMS]
    ]
    assert set(table["verdict"]) == {"inconclusive"}
    assert table["p_value"].isna().all()
    assert table["note"].str.contains("do not vary").all()


def test_proportions_of_one_versus_zero_are_significant(words):
    bands = words["genre"].map({"poetry": "LOW"}).fillna("HIGH")
    finding = build_slide_claims(words.assign(band=bands)).loc["low_frequency_share"]
    assert finding["verdict"] == "supported"
    assert 0.9 < finding["ci_low"] < finding["estimate"] == finding["ci_high"] == 1


@pytest.mark.parametrize(
    ("factor", "higher", "lower"),
    [("band", "LOW", "HIGH"), ("n_pieces", 2, 1), ("n_pieces", "2", "1"), ("moved", True, False)],
)
def test_any_word_column_can_be_a_factor(words, factor, higher, lower):
    words = words.assign(lemma=None)  # so that the sentences alone set the interval
    deduplicated = words[words["order"] != "canonical"]
    first, second = (
        deduplicated[deduplicated[factor].astype(str) == str(level)] for level in (higher, lower)
    )
    weights = {factor: {higher: 1, lower: -1}}
    between = evaluate_contrast(words, Contrast("entropy_bits", between=weights))
    assert between.estimate == pytest.approx(first["entropy_bits"].mean() - second["entropy_bits"].mean())
    assert between.sentences == len({*first["sentence_id"], *second["sentence_id"]})
    means = [rows.groupby("sentence_id")["entropy_bits"].mean() for rows in (first, second)]
    expected = stats.ttest_1samp((means[0] - means[1]).dropna(), 0)
    within = evaluate_contrast(words, Contrast("entropy_bits", within=weights, cell="items"))
    assert (within.ci_low, within.ci_high) == pytest.approx(expected.confidence_interval())


@pytest.mark.parametrize("sign", [1, -1])
def test_groups_that_share_sentences_get_paired_interval(words, sign):
    """With a word of each band in every sentence it is the paired t-test, however the two correlate."""
    high = (
        words[words["order"] == "noncanonical"].drop_duplicates("sentence_id").assign(band="HIGH", lemma=None)
    )
    noise = np.random.default_rng(0).normal(size=len(high))
    low = high.assign(band="LOW", target_id="other", entropy_bits=50 + sign * high["entropy_bits"] + noise)
    finding = evaluate_contrast(
        pd.concat([high, low]), Contrast("entropy_bits", {"band": {"LOW": 1, "HIGH": -1}})
    )
    expected = stats.ttest_rel(low["entropy_bits"], high["entropy_bits"]).confidence_interval()
    assert finding.ci_high - finding.ci_low == pytest.approx(expected.high - expected.low)


def test_explained_variance_can_be_compared_between_orders(words):
    orders = {"order": {"noncanonical": 1, "canonical": -1}}
    finding = evaluate_contrast(words, Contrast("surprisal_bits", within=orders, cell="explained"))
    r_squared = {
        order: rows["surprisal_bits"].corr(rows["frequency_surprisal_bits"]) ** 2
        for order, rows in words.groupby("order")
    }
    assert finding.estimate == pytest.approx(r_squared["noncanonical"] - r_squared["canonical"])


def test_third_genre_is_not_remapped_by_compare(words):
    contrast = Contrast("surprisal_bits", {"genre": {"prose": 1, "news": -1}})
    assert (
        evaluate_contrast(words, contrast, ("prose", "news")).estimate
        == evaluate_contrast(words, contrast).estimate
    )
    assert evaluate_contrast(words, contrast, ("poetry", "prose")) is None  # prose against itself


def test_small_sample_note_names_the_groups():
    words = make_synthetic_study({"poetry": 3}).words
    order = Contrast("surprisal_bits", within={"order": {"noncanonical": 1, "canonical": -1}})
    assert "the study has 3" in evaluate_contrast(words, order).note
    assert "HIGH has 3" in evaluate_contrast(words, Contrast("hit", {"band": {"HIGH": 1, "LOW": -1}})).note


def test_claim_rejects_undeclared_measure():
    with pytest.raises(ValueError, match="unknown measure 'entropy'"):
        Claim("Entropy", "", Contrast("entropy"))
