import numpy as np
import pandas as pd
import pytest
from scipy import stats

from clozeit.analysis.set_similarity import sts, sts_data
from clozeit.analysis.set_similarity.sts_data import StsSubset
from clozeit.analysis.set_similarity.token_sets import WordVectorTable
from clozeit.core.errors import ClozeitError
from clozeit.schema.files import RESULT_FILES

YEAR_COLUMNS = [f"sts{year}" for year in range(12, 17)]
ROW_KEY = ["protocol", "method"]


@pytest.fixture
def mirror(test_data, monkeypatch):
    monkeypatch.setenv("CLOZEIT_MIRROR", str(test_data))
    return test_data / "set-similarity"


@pytest.mark.slow
def test_2016_scores_match_reference_implementation(mirror, monkeypatch):
    """One method for each kind of preprocessing: none, weighting with fitting, padding, and a distance."""
    monkeypatch.setattr(sts_data, "SUBSET_CHECKSUMS", {"2016": sts_data.SUBSET_CHECKSUMS["2016"]})
    monkeypatch.setattr(sts, "SET_SIMILARITY_METHODS", ["cka_linear", "sif_pca", "diag_aic", "wmd"])

    table = sts.summarize_by_year(sts.evaluate_english_sts(sts_data.load_english_subsets(), "en_core_web_lg"))

    merged = table.merge(pd.read_csv(mirror / "reference_scores.csv"), on=ROW_KEY, suffixes=("", "_expected"))
    assert len(merged) == 8
    assert merged["sts16"].tolist() == pytest.approx(merged["sts16_expected"].tolist(), abs=0.006)


@pytest.fixture
def yearly_scores(mirror):
    """The summary of the reference subset scores, and the reference summary."""
    subsets = pd.read_csv(mirror / "reference_subsets.csv").assign(vectors="en_core_web_lg", unjudged=0)
    expected = pd.read_csv(mirror / "reference_scores.csv").set_index(ROW_KEY)
    actual = sts.summarize_by_year(subsets.assign(spearman_pairs=subsets["pairs"])).set_index(ROW_KEY)
    return actual.loc[expected.index], expected


def test_yearly_means_match_reference(yearly_scores):
    actual, expected = yearly_scores
    np.testing.assert_allclose(actual[YEAR_COLUMNS], expected[YEAR_COLUMNS], atol=0.006)


def test_published_scores_match_reference(yearly_scores):
    actual, expected = yearly_scores
    np.testing.assert_array_equal(
        actual[[f"printed_{year}" for year in YEAR_COLUMNS]],
        expected[[f"slide_{year}" for year in YEAR_COLUMNS]],
    )


def test_italian_subset_uses_italian_tokenization(mirror):
    subset = sts_data.load_italian_subset()

    assert len(subset.pairs) == len(subset.gold) == 1500
    assert subset.pairs[0][0] == ["un", "uomo", "con", "l'", "elmetto", "sta", "ballando", "."]


# Unit vectors at these angles from ".". The last pair has the unknown word "?", whose cosine counts as 0.
ANGLES = {"a": 0.2, "b": 0.9, "c": 0.5, "d": 2.5}
COSINES = [*np.cos(list(ANGLES.values())), 0]
TOY_SUBSET = StsSubset("toy", np.array([5, 3, 2, 0, 4.0]), [(["."], [word]) for word in "abcd?"])


def evaluate_toy_subset(method):
    vectors = {word: np.array([np.cos(angle), np.sin(angle)]) for word, angle in (ANGLES | {".": 0}).items()}
    return next(sts.evaluate_subsets([TOY_SUBSET], WordVectorTable(vectors, {}), method))


def test_undefined_cosine_is_scored_as_zero():
    row = evaluate_toy_subset("mean_cosine")

    assert row["pearson"] == pytest.approx(100 * stats.pearsonr(COSINES, TOY_SUBSET.gold)[0])
    assert row["spearman"] == pytest.approx(100 * stats.spearmanr(COSINES, TOY_SUBSET.gold)[0])


def test_undefined_distance_is_dropped():
    row = evaluate_toy_subset("mean_euclidean")

    assert row["spearman"] == pytest.approx(100 * stats.spearmanr(COSINES[:4], TOY_SUBSET.gold[:4])[0])


@pytest.mark.parametrize(
    ("method", "pair_count"), [("mean_cosine", 5), ("mean_euclidean", 4), ("diag_aic", 4)]
)
def test_undefined_pair_is_counted(method, pair_count):
    row = evaluate_toy_subset(method)

    assert row["unjudged"] == 1
    assert row["spearman_pairs"] == pair_count


def run_on_fasttext_file(content, directory, test_data):
    path = directory / "crawl-300d-2M.vec"
    path.write_text(content)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLOZEIT_MIRROR", str(test_data))
        checksums = {"2013": {"FNWN": sts_data.SUBSET_CHECKSUMS["2013"]["FNWN"]}}
        patch.setattr(sts_data, "SUBSET_CHECKSUMS", checksums)
        patch.setattr(sts, "SET_SIMILARITY_METHODS", ["mean_cosine"])
        return sts.build_sts_tables([], str(path))


@pytest.fixture(scope="module")
def fasttext_tables(tmp_path_factory, test_data):
    return run_on_fasttext_file("3 2\nthe 1 0\nof 0 1\na 1 2\n", tmp_path_factory.mktemp("sts"), test_data)


def test_tables_have_only_declared_columns(fasttext_tables):
    assert list(fasttext_tables) == ["sts", "sts_subsets", "stsb_italian"]
    for name, table in fasttext_tables.items():
        assert set(table) <= set(RESULT_FILES[f"sts/{name}"].columns.split())


def test_fasttext_file_selects_published_fasttext_scores(fasttext_tables):
    assert fasttext_tables["sts"]["printed_sts13"].tolist() == [57.9, 64.94]


def test_subset_row_is_labeled_with_vector_file_name(fasttext_tables):
    assert fasttext_tables["sts_subsets"].loc[0, ["vectors", "pairs"]].tolist() == ["crawl-300d-2M.vec", 189]


def test_vectors_without_english_words_raise(tmp_path, test_data):
    with pytest.raises(ClozeitError, match="no word of the STS sentences"):
        run_on_fasttext_file("neve 1 0\n", tmp_path, test_data)
