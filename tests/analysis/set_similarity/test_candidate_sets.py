import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from clozeit.analysis.set_similarity.api import set_similarities, set_similarity
from clozeit.analysis.set_similarity.candidate_sets import build_set_similarity_tables
from clozeit.analysis.set_similarity.chance_baseline import iter_baseline_draws
from clozeit.schema.set_methods import SET_SIMILARITY_METHODS

EMBEDDINGS = np.random.default_rng(0).normal(size=(400, 24)).astype(np.float32)
ZIPF = np.random.default_rng(1).uniform(2, 7.5, 400)
FIRST_WORD_ID = 10  # tokens with lower ids are not words
TWO_SENTENCES = (
    ("a", "news", "unspecified", [([20, 21], [30, 31]), ([22], [1, 32]), ([23], [2, 3])]),
    ("b", "news", "unspecified", [([40], [50]), ([41], [51]), ([42], [52])]),
)


def mock_frequencies(kind):
    def lookup_zipf(words):
        return pd.DataFrame({"zipf": [ZIPF[int(word[1:])] for word in words]})

    return SimpleNamespace(lookup=lookup_zipf, describe=lambda: {"kind": kind})


def make_study(*sentences):
    """Return the words and the candidates of (id, genre, order, [(token_ids, candidate_ids), ...]) tuples."""
    words, candidates = [], []
    for sentence_id, genre, order, targets in sentences:
        for index, (token_ids, candidate_ids) in enumerate(targets):
            key = {"sentence_id": sentence_id, "order": order, "target_id": f"w{index}#1"}
            word = {"genre": genre, "document_cluster": None, "piece_ids": token_ids}
            words.append(key | word | {"zipf": ZIPF[token_ids[0]]})
            for rank, token_id in enumerate(candidate_ids, 1):
                candidate = {"candidate_rank": rank, "candidate": f"p{token_id}", "piece_id": token_id}
                candidates.append(key | candidate | {"is_word": token_id >= FIRST_WORD_ID})
    return pd.DataFrame(words), pd.DataFrame(candidates)


def make_random_study(pair_count, is_model_perfect=False):
    rng = np.random.default_rng(pair_count)
    sentences = []
    for index in range(pair_count):
        token_ids = rng.choice(np.arange(FIRST_WORD_ID, 400), rng.integers(2, 7), replace=False)
        for order in ("noncanonical", "canonical"):
            targets = [
                ([token_id], [token_id if is_model_perfect else rng.integers(FIRST_WORD_ID, 400)])
                for token_id in token_ids
            ]
            sentences.append((f"s{index}", ["news", "poetry"][index % 2], order, targets))
    return make_study(*sentences)


def compute_tables(study, methods=("mean_cosine",), seed=0, frequency_kind="shares"):
    tables = build_set_similarity_tables(
        "tiny", *study, EMBEDDINGS, methods, seed, mock_frequencies(frequency_kind)
    )
    return tables["set_similarity"], tables["set_similarity_sentences"]


@pytest.fixture(scope="module")
def expected_sets():
    """The target sets and the candidate sets of ``TWO_SENTENCES``, and the probabilities of both."""
    xs = [[EMBEDDINGS[[20, 21]].mean(axis=0), *EMBEDDINGS[[22, 23]]], EMBEDDINGS[[40, 41, 42]]]
    ys = [EMBEDDINGS[[30, 32, 2]], EMBEDDINGS[[50, 51, 52]]]
    p = 10 ** (ZIPF - 9)
    return xs, ys, [p[[20, 22, 23]], p[[40, 41, 42]]], [[p[30], p[32], 0], p[[50, 51, 52]]]


@pytest.fixture(scope="module", params=SET_SIMILARITY_METHODS)
def method_name(request):
    return request.param


@pytest.fixture(scope="module")
def two_sentence_rows(method_name):
    return compute_tables(make_study(*TWO_SENTENCES), [method_name])[1]


def test_similarity_compares_targets_with_top_word_candidates(method_name, two_sentence_rows, expected_sets):
    xs, ys, px, py = expected_sets
    assert two_sentence_rows["similarity"].tolist() == pytest.approx(
        set_similarities(xs, ys, method_name, px=px, py=py)
    )


def test_chance_uses_candidates_of_other_sentence(method_name, two_sentence_rows, expected_sets):
    xs, ys, px, py = expected_sets
    expected = set_similarities(
        xs, ys[::-1], method_name, px=px, py=py[::-1], corpus=xs + ys, pcorpus=px + py
    )
    assert two_sentence_rows["chance"].tolist() == pytest.approx(expected)


def test_nonword_candidates_are_counted(two_sentence_rows):
    assert two_sentence_rows["guesses_not_words"].tolist() == [1, 0]


@pytest.mark.parametrize("method", ["mean_cosine", "wmd"])
def test_perfect_candidates_are_above_chance(method):
    summary, _ = compute_tables(make_random_study(60, is_model_perfect=True), [method])

    assert (summary["above_chance_ci_low"] > 0.8).all()
    assert summary["is_distance"].all() == (method == "wmd")


@pytest.mark.parametrize("method", ["mean_cosine", "wmd"])
def test_random_candidates_are_at_chance(method):
    summary, _ = compute_tables(make_random_study(60), [method])

    assert (summary["above_chance"].abs() < 0.15).all()


def test_summary_has_mean_of_each_group():
    summary, rows = compute_tables(make_random_study(12), ["max_spearman", "cka_linear"])
    groups = rows.groupby(["genre", "order", "method"])

    assert summary[["genre", "order", "method"]].to_numpy().tolist()[:3] == [
        ["news", "noncanonical", "max_spearman"],
        ["news", "noncanonical", "cka_linear"],
        ["news", "canonical", "max_spearman"],
    ]
    for row in summary.itertuples():
        group = groups.get_group((row.genre, row.order, row.method))
        assert row.sentences == 6
        assert row.similarity == pytest.approx(group["similarity"].mean())
        assert row.above_chance == pytest.approx(row.similarity - row.chance)
        assert row.ci_low < row.similarity < row.ci_high


@pytest.fixture(scope="module")
def study_with_tables():
    study = make_random_study(40)
    return study, *compute_tables(study)


def test_results_are_independent_of_sentence_order(study_with_tables):
    study, summary, rows = study_with_tables

    reversed_summary, reversed_rows = compute_tables([frame[::-1] for frame in study])

    pd.testing.assert_frame_equal(summary, reversed_summary, check_exact=True)
    pd.testing.assert_frame_equal(rows, reversed_rows[::-1].reset_index(drop=True), check_exact=True)


def test_chance_depends_on_seed(study_with_tables):
    study, _, rows = study_with_tables

    assert not np.allclose(compute_tables(study, seed=1)[1]["chance"], rows["chance"])


@pytest.fixture(scope="module", params=[3, 12, 40, 6000])
def sets_per_genre(request):
    return request.param


@pytest.fixture(scope="module")
def set_sizes(sets_per_genre):
    return np.random.default_rng(0).integers(3, 6, 2 * sets_per_genre)


@pytest.fixture(scope="module")
def draws_by_set(sets_per_genre, set_sizes):
    genres = np.repeat(["a", "b"], sets_per_genre)
    sets = pd.DataFrame({"order": "canonical", "genre": genres, "masked": set_sizes})
    return list(iter_baseline_draws(sets))


def test_draws_have_size_of_their_set(sets_per_genre, set_sizes, draws_by_set):
    draw_count = {3: 2, 12: 10, 40: 10, 6000: 2}[sets_per_genre]
    assert [draws.shape for draws in draws_by_set] == [(draw_count, size) for size in set_sizes]


def test_draws_come_from_other_sets_of_same_genre(sets_per_genre, set_sizes, draws_by_set):
    set_indices = np.repeat(np.arange(len(set_sizes)), set_sizes)
    for index, draws in enumerate(draws_by_set):
        assert (set_indices[draws] != index).all()
        assert (set_indices[draws] // sets_per_genre == index // sets_per_genre).all()


def test_draw_has_no_repeated_word(set_sizes, draws_by_set):
    assert [len(set(draws[0])) for draws in draws_by_set] == list(set_sizes)


def test_draws_start_at_distinct_words(draws_by_set):
    assert all(len(set(draws[:, 0])) == len(draws) for draws in draws_by_set)


def test_single_sentence_genre_draws_from_other_genres():
    _, rows = compute_tables(make_study(TWO_SENTENCES[0], ("b", "poetry", *TWO_SENTENCES[1][2:])))

    expected = set_similarity(EMBEDDINGS[[40, 41, 42]], EMBEDDINGS[[30, 32, 2]], "mean_cosine")
    assert rows["chance"][1] == pytest.approx(expected)


def test_single_sentence_study_has_no_chance_baseline():
    summary, rows = compute_tables(make_study(TWO_SENTENCES[0]))

    assert rows["chance"].isna().all()
    assert "too few" in rows["note"][0]
    assert summary.loc[0, ["sentences", "with_chance"]].tolist() == [1, 0]


def test_undefined_score_is_reported_as_missing():
    study = make_study(*TWO_SENTENCES, ("c", "news", "unspecified", [([60], [61])]))

    summary, rows = compute_tables(study, ["vmf_tic"])

    assert rows["similarity"].isna().tolist() == [False, False, True]
    assert "the masked words: it needs two words" in rows["note"][2]
    assert summary.loc[0, ["sentences", "unjudged"]].tolist() == [2, 1]


def test_sif_is_undefined_for_rank_only_frequency_list():
    summary, rows = compute_tables(make_study(*TWO_SENTENCES), ["sif", "sif_pca"], frequency_kind="ranks")

    assert summary["unjudged"].tolist() == [2, 2]
    assert rows["note"].str.contains("with counts").all()


def test_results_are_independent_of_batch_size(monkeypatch):
    _, expected = compute_tables(make_random_study(9), ["sif_pca"])
    monkeypatch.setattr(f"{build_set_similarity_tables.__module__}._SETS_PER_BATCH", 4)

    pd.testing.assert_frame_equal(compute_tables(make_random_study(9), ["sif_pca"])[1], expected)


@pytest.mark.parametrize(
    ("row_count", "methods"), [(0, SET_SIMILARITY_METHODS), (None, [])], ids=["no targets", "no methods"]
)
def test_empty_tables_keep_their_schema(row_count, methods):
    study = make_study(*TWO_SENTENCES)

    empty_tables = compute_tables([frame[:row_count] for frame in study], methods)

    for actual, expected in zip(empty_tables, compute_tables(study), strict=True):
        assert actual.empty
        pd.testing.assert_series_equal(actual.dtypes, expected.dtypes)


def test_default_methods_import_no_slow_library(request):
    code = (
        "import runpy, sys; from clozeit.config.schema import Settings;"
        f"module = runpy.run_path({str(request.path)!r});"
        "module['compute_tables'](module['make_random_study'](8), Settings().set_methods);"
        "print({'scipy.stats', 'scipy.spatial', 'ot', 'torch', 'spacy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
