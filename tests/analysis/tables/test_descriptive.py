"""The tables against plain counting over the rows of the per-word frames."""

import math
from statistics import fmean

import pandas as pd
import pytest

from clozeit.config.schema import Settings
from clozeit.schema.measures import MEASURES
from support.synthetic import SCORE_COMPONENTS, build_ratio_tables, make_synthetic_study


def build_tables(study, **settings):
    return build_ratio_tables(study.words, study.word_forms, study.form_pieces, Settings(**settings))


@pytest.fixture(scope="module")
def study():
    """Two models; pairs, single sentences of each order, unpaired words, and a genre without targets."""
    study = make_synthetic_study(
        {"poetry": 7, "news": 11, "letters": 1},
        models=("z/first", "a/second"),
        unpaired_counts={"news": 3, "prose": 4},
        whole_words=True,
    )
    for name in ("words", "word_forms", "form_pieces"):
        frame = getattr(study, name)
        version_keys = frame["sentence_id"] + " " + frame["order"]
        setattr(study, name, frame[~version_keys.isin(["news-1 noncanonical", "poetry-1 canonical"])])
    words = study.words[study.words["genre"] != "letters"]
    is_unpaired_sentence = words["sentence_id"].isin(["news-1", "poetry-1"])
    unmatched = (words["sentence_id"] == "news-2") & words["hit"]
    assert unmatched.any()
    unmatched = (words["sentence_id"] == "news-2") & words["target_id"].isin(words["target_id"][unmatched])
    study.words = words.assign(paired=words["paired"] & ~is_unpaired_sentence & ~unmatched)
    forms = study.word_forms
    is_target = forms["is_target"] & (forms["genre"] != "letters")
    study.word_forms = forms.assign(is_target=is_target, in_main_figures=is_target)
    return study


@pytest.fixture(scope="module")
def tables(study):
    return build_tables(study)


def select_rows(frame, **values):
    rows = frame.to_dict("records") if isinstance(frame, pd.DataFrame) else frame
    return [row for row in rows if all(row[key] == value for key, value in values.items())]


def select_deduplicated_rows(frame, **values):
    return [
        row
        for row in select_rows(frame, **values)
        if row["order"] != "canonical" or row["sentence_id"] == "news-1"
    ]


def divide_or_nan(numerator, denominator):
    return numerator / denominator if denominator else math.nan


def compute_mean(rows, column):
    values = [row[column] for row in rows if not math.isnan(row[column])]
    return fmean(values) if values else math.nan


def assert_row_values(row, **expected):
    assert {key: row[key] for key in expected} == pytest.approx(expected, nan_ok=True)


def test_every_genre_has_rows_in_fixed_order(tables):
    genres = ["letters", "news", "poetry", "prose"]
    assert list(tables["masked_words"]["genre"]) == list(tables["frequency_bands"]["genre"]) == genres
    assert list(tables["canonicity"]["model"]) == ["z/first"] * 4 + ["a/second"] * 4
    assert len(tables["dictionary"]) == 2 * 4 * 2
    for name in ("predicted_words", "linguistic_score"):
        rows = select_rows(tables[name], model="a/second")
        initials = [row["genre"][0] + row["order"][0] for row in rows]
        assert initials == ["ln", "lc", "nn", "nc", "nu", "pn", "pc", "pu"]


def test_masked_words_match_direct_counts(study, tables):
    for row in select_rows(tables["masked_words"]):
        forms = select_deduplicated_rows(study.word_forms, genre=row["genre"])
        masked = len(select_deduplicated_rows(study.words, genre=row["genre"], model="z/first"))
        assert_row_values(row, word_forms=len(forms), masked=masked, ratio=masked / len(forms))
    assert list(tables["masked_words"]["sentences"]) == [1, 14, 7, 4]


def test_predicted_words_match_direct_counts(study, tables):
    for row in select_rows(tables["predicted_words"]):
        words = select_rows(study.words, model=row["model"], genre=row["genre"], order=row["order"])
        single_token_words = select_rows(words, n_pieces=1)
        assert_row_values(
            row,
            masked=len(words),
            predicted=len(select_rows(words, hit=True)),
            ratio=compute_mean(words, "hit"),
        )
        assert_row_values(
            row, one_piece=len(single_token_words), one_piece_ratio=compute_mean(single_token_words, "hit")
        )
        assert_row_values(
            row,
            word_ratio=compute_mean(words, "word_hit"),
            surprisal_bits=compute_mean(words, "surprisal_bits"),
        )


def test_canonicity_counts_only_paired_targets(study, tables):
    for row in select_rows(tables["canonicity"]):
        words = select_rows(study.words, model=row["model"], genre=row["genre"], paired=True)
        split = {(word["sentence_id"], word["target_id"]) for word in words if word["n_pieces"] > 1}
        single_token_words = [word for word in words if (word["sentence_id"], word["target_id"]) not in split]
        noncanonical_hits, canonical_hits, single_token_noncanonical_hits, single_token_canonical_hits = (
            len(select_rows(rows, hit=True, order=order))
            for rows in (words, single_token_words)
            for order in ("noncanonical", "canonical")
        )
        assert_row_values(
            row,
            paired=len(words) / 2,
            noncanonical=noncanonical_hits,
            canonical=canonical_hits,
            ratio=divide_or_nan(noncanonical_hits, canonical_hits),
        )
        assert_row_values(
            row, one_piece_ratio=divide_or_nan(single_token_noncanonical_hits, single_token_canonical_hits)
        )


def test_frequency_bands_match_direct_counts(study, tables):
    for row in select_rows(tables["frequency_bands"]):
        words = select_deduplicated_rows(study.words, genre=row["genre"], model="z/first")
        high, low, very_low = (len(select_rows(words, band=band)) for band in ("HIGH", "LOW", "VERY_LOW"))
        assert_row_values(row, high=high, low=low, very_low=very_low)
        assert_row_values(
            row,
            high_to_low=divide_or_nan(high, low + very_low),
            low_to_high=divide_or_nan(low + very_low, high),
        )


def test_dictionary_coverage_matches_direct_counts(study, tables):
    token_counts = {tuple(row.values())[:4]: row["n_pieces"] for row in select_rows(study.form_pieces)}
    for row in select_rows(tables["dictionary"]):
        forms = [
            form
            for form in select_deduplicated_rows(study.word_forms, genre=row["genre"])
            if row["scope"] == "all" or form["is_target"]
        ]
        absent = sum(form["frequency_rank"] is None for form in forms)
        inside = sum((form["frequency_rank"] or math.inf) <= 50_000 for form in forms)
        split = sum(
            token_counts[row["model"], form["sentence_id"], form["order"], form["start"]] > 1
            for form in forms
        )
        assert_row_values(
            row, total=len(forms), inside=inside, outside=len(forms) - inside, absent=absent, split=split
        )


def test_linguistic_score_matches_direct_means(study, tables):
    for row in select_rows(tables["linguistic_score"]):
        words = select_rows(study.words, model=row["model"], genre=row["genre"], order=row["order"])
        unjudged = [word for word in words if word["unjudged_parts"]]
        assert_row_values(
            row, unjudged=len(unjudged), semantic_unjudged=len(unjudged), morphological_unjudged=0
        )
        for word in unjudged:
            word["semantic"] = 0.0
        misses, total = select_rows(words, hit=False), sum(word["linguistic_score"] for word in words)
        assert_row_values(
            row, masked=len(words), total=total, ratio=divide_or_nan(total, len(words)), misses=len(misses)
        )
        for name in ["cosine", *SCORE_COMPONENTS, "chance_score"]:
            assert_row_values(
                row, **{name: compute_mean(words, name), f"{name}_misses": compute_mean(misses, name)}
            )
        above_chance = compute_mean(misses, "linguistic_score") - compute_mean(misses, "chance_score")
        assert_row_values(
            row, above_chance_misses=above_chance, no_candidate=len(select_rows(words, reason="not a word"))
        )
        other_misses = select_rows(misses, first_piece=False)
        assert_row_values(row, first_piece_misses=len(misses) - len(other_misses))
        assert_row_values(
            row,
            **{
                f"{name}_other_misses": compute_mean(other_misses, name)
                for name in ("linguistic_score", "chance_score")
            },
        )
    assert (tables["linguistic_score"][["unjudged", "first_piece_misses"]].sum() > 0).all()


def test_a_sentence_counts_under_each_of_its_constructions(study, tables):
    table = tables["constructions"]
    assert set(table["construction"]) == {"none", "fronted object", "postverbal subject"}
    assert table["against_none_bits"].notna().any()
    for row in select_rows(table):
        peers = select_rows(study.words, model=row["model"], genre=row["genre"], order=row["order"])
        words = [word for word in peers if row["construction"] in (word["construction"] or "none")]
        assert_row_values(
            row, sentences=len({word["sentence_id"] for word in words}), ratio=compute_mean(words, "hit")
        )
        difference = compute_mean(words, "surprisal_bits") - compute_mean(
            select_rows(peers, construction=""), "surprisal_bits"
        )
        assert_row_values(row, against_none_bits=math.nan if row["construction"] == "none" else difference)
        if row["order"] == "noncanonical":
            ids = {word["sentence_id"] for word in words}
            canonical_words = select_rows(study.words, model=row["model"], order="canonical", paired=True)
            canonical = compute_mean(
                [word for word in canonical_words if word["sentence_id"] in ids], "surprisal_bits"
            )
            assert_row_values(
                row,
                order_effect_bits=compute_mean(select_rows(words, paired=True), "surprisal_bits") - canonical,
            )


def test_each_sentence_has_a_row_for_each_model_in_corpus_order(study, tables):
    sentence_ids = dict.fromkeys(study.word_forms["sentence_id"])
    expected = [[model, sentence_id] for model in ("z/first", "a/second") for sentence_id in sentence_ids]
    assert tables["by_sentence"][["model", "sentence_id"]].to_numpy().tolist() == expected


def test_sentence_measures_match_direct_counts(study, tables):
    all_words = select_deduplicated_rows(study.words)
    for row in select_rows(tables["by_sentence"]):
        words = select_rows(all_words, model=row["model"], sentence_id=row["sentence_id"])
        assert_row_values(
            row,
            masked=len(words),
            predicted=len(select_rows(words, hit=True)),
            cosine=compute_mean(words, "cosine"),
            linguistic_score=compute_mean(words, "linguistic_score"),
            surprisal_bits=compute_mean(words, "surprisal_bits"),
            **{band.lower(): len(select_rows(words, band=band)) for band in ("HIGH", "LOW", "VERY_LOW")},
        )


def test_sentence_orders_are_compared_on_paired_targets(study, tables):
    paired_words = select_rows(study.words, paired=True)
    rows = select_rows(tables["by_sentence"].dropna(subset="paired"))
    assert {row["canonical"] == 0 for row in rows} == {True, False}
    for row in rows:
        noncanonical, canonical = (
            select_rows(paired_words, model=row["model"], sentence_id=row["sentence_id"], order=order)
            for order in ("noncanonical", "canonical")
        )
        hit_counts = [len(select_rows(words, hit=True)) for words in (noncanonical, canonical)]
        cosines = [compute_mean(words, "cosine") for words in (noncanonical, canonical)]
        assert_row_values(
            row,
            paired=len(canonical),
            noncanonical=hit_counts[0],
            canonical=hit_counts[1],
            ratio=divide_or_nan(*hit_counts),
            noncanonical_cosine=cosines[0],
            canonical_cosine=cosines[1],
            cosine_ratio=cosines[0] / cosines[1],
            order_effect_bits=compute_mean(noncanonical, "surprisal_bits")
            - compute_mean(canonical, "surprisal_bits"),
        )


@pytest.mark.parametrize("sentence_id", ["prose-1", "news-1", "poetry-1", "letters-1"])
def test_sentence_without_paired_targets_has_no_order_measures(tables, sentence_id):
    rows = tables["by_sentence"].query("sentence_id == @sentence_id")
    assert rows.loc[:, "paired":"cosine_ratio"].count().tolist() == [0] * 7


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("masked_words", ["masked"]),
        ("frequency_bands", ["high", "low", "very_low"]),
        ("canonicity", ["paired", "noncanonical", "canonical"]),
    ],
)
def test_sentence_counts_sum_to_the_ratio_tables(tables, name, columns):
    totals = tables["by_sentence"].query("model == 'a/second'").groupby("genre")[columns].sum()
    expected = tables[name].query("model == 'a/second'") if "model" in tables[name] else tables[name]
    assert totals.to_numpy().tolist() == expected[columns].to_numpy().tolist()


def test_sentence_scores_sum_to_the_total_beside_the_slides(tables):
    rows = tables["by_sentence"].query("model == 'z/first' and genre == 'news'")
    (total,) = select_rows(tables["published"], model="z/first", genre="news", figure="linguistic_total")
    assert (rows["masked"] * rows["linguistic_score"]).sum() == pytest.approx(total["ours"])


def test_sentence_measures_exclude_function_words():
    study = make_synthetic_study(2)
    expected = build_tables(study)["by_sentence"]
    study.words = pd.concat([study.words, study.words.assign(in_main_figures=False, hit=True, cosine=1.0)])
    pd.testing.assert_frame_equal(build_tables(study)["by_sentence"], expected)


def test_negative_canonical_cosine_gives_no_ratio():
    study = make_synthetic_study(2)
    study.words["cosine"] = study.words["order"].map({"noncanonical": -0.2, "canonical": -0.1})
    assert build_tables(study)["by_sentence"]["cosine_ratio"].count() == 0


def test_every_ratio_lies_within_its_interval(tables):
    for name, table in tables.items():
        if name == "by_sentence":  # one sentence has no interval
            continue
        for column in table.filter(regex="(ratio|_to_low|_to_high)$"):
            prefix = "" if column == "ratio" else f"{column}_"
            rows_with_interval = table[table[f"{prefix}ci_low"].notna()]
            assert len(rows_with_interval), (name, column)
            assert (
                rows_with_interval[column]
                .between(rows_with_interval[f"{prefix}ci_low"], rows_with_interval[f"{prefix}ci_high"])
                .all()
            )


def test_tables_are_independent_of_sentence_order_or_other_models(study, tables):
    frames = (study.words, study.word_forms, study.form_pieces)
    frames = [frame.sort_values("sentence_id", ascending=False, kind="stable") for frame in frames]
    frames = [frame.query("model == 'a/second'") if "model" in frame else frame for frame in frames]
    for name, table in build_ratio_tables(*frames, Settings()).items():
        expected = tables[name].query("model == 'a/second'") if "model" in table else tables[name]
        if name == "by_sentence":  # its rows follow the corpus
            expected = expected.sort_values("sentence_id", ascending=False)
        pd.testing.assert_frame_equal(table, expected.reset_index(drop=True), check_exact=True)


def test_one_sentence_gives_ratios_without_intervals():
    tables = build_tables(make_synthetic_study({}, unpaired_counts={"prose": 1}))
    (row,) = select_rows(tables["masked_words"])
    assert 0 < row["ratio"] < 1
    assert math.isnan(row["ci_low"])
    assert tables["canonicity"]["ratio"].isna().all()


def test_study_without_targets_has_same_dtypes(tables):
    study = make_synthetic_study(2, whole_words=True)
    study.words, study.word_forms = study.words[:0], study.word_forms.assign(is_target=False)
    for name, table in build_tables(study).items():
        assert table.dtypes.to_dict() == tables[name].dtypes.to_dict()


def test_every_declared_measure_has_its_mean():
    study = make_synthetic_study(6)
    table = (
        build_tables(study)["measures"].query("genre == 'news' and order == 'canonical'").set_index("measure")
    )
    words = study.words.query("genre == 'news' and order == 'canonical'")
    assert list(table.index) == list(MEASURES)
    assert table["estimate"]["entropy_bits"] == pytest.approx(words["entropy_bits"].mean())
    assert table["estimate"]["low_frequency"] == pytest.approx(words["band"].isin(["LOW", "VERY_LOW"]).mean())
