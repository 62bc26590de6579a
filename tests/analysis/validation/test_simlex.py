import pytest
from scipy.stats import spearmanr

from clozeit.analysis.validation import simlex
from clozeit.pipeline.scoring.similarity import word_similarity

# These ratings are model-generated, and test only the computation.
RATED_PAIRS = [
    ("vetta", "cima", 9),
    ("neve", "pioggia", 4),
    ("cane", "tavolo", 0),
    ("casa", "xqzvk", 5),
    ("amaro", "dolce", 1),
    ("cadere", "scendere", 4),
]


def test_undefined_similarity_counts_as_zero():
    row = simlex.correlate_with_ratings(RATED_PAIRS, "toy").iloc[0]
    scores = [word_similarity(a, b).semantic or 0 for a, b, _ in RATED_PAIRS]
    assert row.n == 6
    assert row.estimate == pytest.approx(spearmanr(scores, [rating for *_, rating in RATED_PAIRS]).statistic)
    assert row.ci_low < row.estimate < row.ci_high


def test_semantic_similarity_meets_simlex_threshold(test_data, monkeypatch):
    monkeypatch.setenv("CLOZEIT_MIRROR", str(test_data))
    row = simlex.evaluate_semantic_similarity().iloc[0]
    assert (row.n, row.met) == (999, True)
    assert row.baseline == pytest.approx(0.23, abs=0.01)
