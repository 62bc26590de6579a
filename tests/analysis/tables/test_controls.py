import numpy as np
import pandas as pd
import pytest
from scipy import stats

from clozeit.analysis.tables.claims import build_claims_table
from clozeit.analysis.tables.order_effects import build_order_effects_table
from clozeit.config.schema import Settings
from clozeit.schema.contrasts import CLAIMS
from support.synthetic import build_statistics_tables, make_synthetic_study


def build_tables(study, **settings):
    frames = (study.words, study.by_weights, study.scrambled_words)
    return build_statistics_tables(*frames, study.frequent_words, Settings(**settings))


@pytest.fixture(scope="module")
def study():
    study = make_synthetic_study(
        15, models=("z/first", "a/second"), unpaired_counts={"news": 3}, scrambled=True
    )
    study.frequent_words = list(study.words["word"].str.lower().unique()[:30])
    return study


@pytest.fixture(scope="module")
def all_model_tables(study):
    return build_tables(study)


@pytest.fixture(scope="module")
def tables(all_model_tables):
    return {
        name: table.query("model == 'a/second'").reset_index(drop=True)
        for name, table in all_model_tables.items()
    }


@pytest.fixture(scope="module")
def words(study):
    return study.words.query("model == 'a/second'")


def test_order_effects_match_subset_means(words, tables):
    repeated, tokenization_differs = words["repeated"], words["pieces_differ"]
    assert repeated.any()
    assert tokenization_differs.any()
    subsets = {"all": words["paired"], "not repeated": ~repeated, "same pieces": ~tokenization_differs}
    subsets["not repeated, same pieces"] = ~repeated & ~tokenization_differs
    assert len(tables["order_effects"]) == 2 * 4 * 3
    for row in tables["order_effects"].itertuples():
        means = (
            words[subsets[row.subset] & (words["genre"] == row.genre)].groupby("order")[row.measure].mean()
        )
        assert (row.noncanonical, row.canonical) == pytest.approx((means["noncanonical"], means["canonical"]))
        assert row.estimate == pytest.approx(means["noncanonical"] - means["canonical"])


def test_one_target_per_sentence_gives_paired_t_test(words):
    poetry = words[words["genre"] == "poetry"].sort_values("target_id")
    single = poetry.drop_duplicates(["sentence_id", "order"])
    wide = single.pivot(index="sentence_id", columns="order", values="surprisal_bits")
    expected = stats.ttest_rel(wide["noncanonical"], wide["canonical"])
    row = build_order_effects_table(single.assign(lemma=None)).iloc[0]
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(expected.confidence_interval())
    assert row["p_value"] == pytest.approx(expected.pvalue)


def test_moved_word_effects_are_computed_within_sentences(words, tables):
    wide = words[words["paired"]].pivot(
        index=["genre", "sentence_id", "target_id", "moved", "pieces_differ"],
        columns="order",
        values="surprisal_bits",
    )
    costs = (wide["noncanonical"] - wide["canonical"]).rename("cost").reset_index()
    assert len(tables["moved_words"]) == 2 * 2 * 3
    for row in tables["moved_words"].itertuples():
        selected = costs[(costs["genre"] == row.genre) & ((row.subset == "all") | ~costs["pieces_differ"])]
        if row.words != "moved minus not moved":
            selected = selected[selected["moved"] == (row.words == "moved")]
            assert (row.sentences, row.estimate) == pytest.approx(
                (selected["sentence_id"].nunique(), selected["cost"].mean())
            )
            continue
        sentence_costs = selected.pivot_table(index="sentence_id", columns="moved", values="cost").dropna()
        expected = stats.ttest_rel(sentence_costs[True], sentence_costs[False])
        assert (row.sentences, row.p_value, row.ci_low, row.ci_high) == pytest.approx(
            (len(sentence_costs), expected.pvalue, *expected.confidence_interval())
        )


def test_shared_statistics_agree_across_tables(tables):
    claims_table = tables["claims"].set_index("claim")
    effect = tables["order_effects"].query("genre == 'poetry'").iloc[0]
    assert effect["ci_low"] == pytest.approx(claims_table["ci_low"]["order_poetry"], rel=1e-12)
    assert effect["p_value"] == pytest.approx(claims_table["p_uncorrected"]["order_poetry"], rel=1e-9)
    configured = tables["sensitivity"].query("setting == 'as configured'")
    assert list(configured["p_value"]) == list(claims_table["p_value"])


def test_scrambled_is_compared_with_the_canonical_or_only_order(study, words, tables):
    scrambled = study.scrambled_words.query("model == 'a/second'")
    intact = words[words["order"] != "noncanonical"]
    assert len(tables["scrambled_order"]) == 2 * 3
    for row in tables["scrambled_order"].itertuples():
        first, second = (
            frame[frame["genre"] == row.genre][row.measure].mean() for frame in (scrambled, intact)
        )
        assert row.estimate == pytest.approx(first - second)


def test_frequency_explains_matches_linear_regression(words, tables):
    for index, (_, genre_words) in enumerate(words[words["order"] != "canonical"].groupby("genre")):
        expected = stats.linregress(genre_words["frequency_surprisal_bits"], genre_words["surprisal_bits"])
        row = tables["frequency_explains"].iloc[index]
        assert (row["r_squared"], row["slope"]) == pytest.approx((expected.rvalue**2, expected.slope))


def test_frequency_baseline_matches_direct_computation(study, words, tables):
    assert tables["frequency_baseline"]["frequency_predicted"].sum() > 0
    for index, (_, genre_words) in enumerate(words[words["order"] != "canonical"].groupby("genre")):
        row = tables["frequency_baseline"].iloc[index]
        hit_count = sum(word.lower() in study.frequent_words[:10] for word in genre_words["word"])
        assert row["frequency_predicted"] == hit_count
        assert row["context_bits"] == pytest.approx(genre_words["context_bits"].mean())


def test_split_tables_partition_the_targets(words, tables):
    pieces = np.where(words["n_pieces"] > 2, "3 or more", words["n_pieces"].astype(str))
    for name, column in {"by_band": "band", "by_pieces": "pieces"}.items():
        keys = ["genre", "order", column]
        expected = words.assign(pieces=pieces).groupby(keys)["hit"].agg(masked="size", ratio="mean")
        pd.testing.assert_frame_equal(
            tables[name].set_index(keys).sort_index()[["masked", "ratio"]], expected
        )


def test_sensitivity_row_equals_rerun_with_that_setting(study, words, tables):
    table = tables["sensitivity"].set_index(["claim", "value"])
    equal = study.by_weights.query("model == 'a/second' and weights == 'equal'")["corrected_score"]
    bands = ["HIGH" if rank <= 2000 else "LOW" for rank in words["frequency_rank"].fillna(10**9)]
    single_token_words = words.groupby(["sentence_id", "target_id"]).filter(
        lambda pair: set(pair["n_pieces"]) == {1}
    )
    bits = (-np.log2(10 ** (words["lemma_zipf"] - 9))).fillna(words["frequency_surprisal_bits"])
    by_lemma = words.assign(band=words["lemma_band"], frequency_surprisal_bits=bits)
    for key, changed_words in {
        ("score_gap", "equal"): words.assign(corrected_score=equal.to_numpy()),
        ("low_frequency_share", "2000"): words.assign(band=bands),
        ("genre_gap", "one piece"): single_token_words,
        ("low_frequency_share", "by lemma"): by_lemma,
        ("frequency_explains", "by lemma"): by_lemma,
    }.items():
        expected = build_claims_table(changed_words, ("poetry", "news")).set_index("claim").loc[key[0]]
        assert (table["estimate"][key], table["p_value"][key]) == pytest.approx(
            (expected["estimate"], expected["p_value"]), rel=1e-9
        )
        assert table["estimate"][key] != table["estimate"][key[0], ""]


def test_same_verdict_compares_with_configured_verdict(tables):
    table = tables["sensitivity"].set_index(["claim", "value"])
    verdicts = tables["claims"].set_index("claim")["verdict"]
    assert list(table["same_verdict"]) == [
        verdicts[key[0]] == verdict for key, verdict in table["verdict"].items()
    ]
    assert not table["same_verdict"].all()


def test_tables_are_independent_of_sentence_order_or_other_models(study, tables):
    frames = [
        frame.query("model == 'a/second'").sort_values("sentence_id", ascending=False, kind="stable")
        for frame in (study.words, study.by_weights, study.scrambled_words)
    ]
    for name, table in build_statistics_tables(*frames, study.frequent_words, Settings()).items():
        pd.testing.assert_frame_equal(table, tables[name], check_exact=True)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("shape", "row_count"),
    [
        ({"pairs_per_genre": {}, "unpaired_counts": {"prose": 1}}, None),
        ({"pairs_per_genre": 2, "ranks_only": True}, None),
        ({"pairs_per_genre": 1}, 0),
    ],
)
def test_tiny_studies_give_same_columns_without_p_values(tables, shape, row_count):
    study = make_synthetic_study(**shape, scrambled=True)
    study.words, study.by_weights = study.words[:row_count], study.by_weights[:row_count]
    for name, table in build_tables(study).items():
        assert table.dtypes.to_dict() == tables[name].dtypes.to_dict(), name
        assert "p_value" not in table or table["p_value"].isna().all()


def test_control_without_targets_in_a_genre_is_reported_as_skipped():
    study = make_synthetic_study(6)
    study.words.loc[study.words["genre"] == "poetry", "n_pieces"] = 2
    rows = build_tables(study)["sensitivity"].query("value == 'one piece'").set_index("claim")
    poetry_claims = [
        name for name in rows.index if "poetry" in CLAIMS[name].contrast.between.get("genre", ())
    ]
    assert len(poetry_claims) == 6
    assert rows["estimate"][poetry_claims].isna().all()
    assert rows["estimate"].drop(poetry_claims).notna()["order_news_small"]
    assert rows["note"]["genre_gap"] == "This control could not be run: it leaves no target in poetry."
