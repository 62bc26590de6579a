"""With no true difference, the claims' tests reject at most 7% of 1,000 draws from published verse."""

import runpy

import numpy as np
import pytest

from clozeit.config.schema import FrequencyConfig
from clozeit.corpus.loader import read_study
from clozeit.pipeline.annotation.frequency import load_frequencies
from clozeit.pipeline.annotation.targets import annotate_corpus
from support.studies import CHECKOUT

BENCHMARK = runpy.run_path(str(CHECKOUT / "benchmarks" / "calibration.py"))
DRAW_COUNT = 1000


@pytest.fixture(scope="module")
def pool(test_data):
    """Pascoli's Myricae. The surprisal from frequency stands in for a model's."""
    entry = {"path": str(test_data / "data/verse/biblioteca-italiana/bibit001525"), "genre": "poetry"}
    targets = annotate_corpus(read_study([], {"corpus": [entry | {"max_words": 15}]})[1]).targets
    frequencies = load_frequencies(FrequencyConfig()).lookup(targets["word"])
    targets = targets.assign(band=frequencies["band"], surprisal_bits=frequencies["frequency_surprisal_bits"])
    return targets[BENCHMARK["POOL_COLUMNS"]]


@pytest.mark.parametrize(
    ("sampler_name", "claim_names"),
    [
        ("draw_poems", ["genre_gap", "low_frequency_share"]),
        ("draw_nouns", ["genre_gap", "low_frequency_share"]),
        ("draw_sentences", ["genre_gap", "low_frequency_share"]),
        ("draw_order_effects", ["order_poetry", "order_by_genre"]),
    ],
)
@pytest.mark.slow
def test_false_positive_rate_is_at_most_seven_percent(pool, sampler_name, claim_names):
    words = BENCHMARK["draw_studies"](pool, BENCHMARK[sampler_name], DRAW_COUNT, seed=1)
    assert BENCHMARK["measure_rejection_rates"](words, claim_names).max() <= 0.07


def test_ignoring_lemmas_inflates_false_positive_rate(pool):
    words = BENCHMARK["draw_studies"](pool, BENCHMARK["draw_nouns"], 100, seed=1)
    rates = BENCHMARK["measure_rejection_rates"](words.assign(lemma=np.nan), ["genre_gap"])
    assert rates["genre_gap"] > 0.2
