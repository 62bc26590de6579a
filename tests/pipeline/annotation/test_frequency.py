import math
import re
from collections import Counter

import pandas as pd
import pytest
import wordfreq

from clozeit.config.schema import FrequencyConfig
from clozeit.config.sources import FileSource
from clozeit.corpus.readers.frequency_list import read_frequency_list
from clozeit.pipeline.annotation.frequency import Frequencies, load_frequencies
from support.reference_frequencies import compute_zipf, sum_elided_frequencies

COUNTS = {"la": 50, "dell'": 20, "sera": 10, "neve": 10, "tintinnio": 6, "città": 4}
BANDS = FrequencyConfig(high_rank=2, dictionary_size=5)


@pytest.fixture
def measures():
    words = ["La", "dell'", "sera", "neve", "tintinnìo", "città"]
    return Frequencies("user_list", "counts", COUNTS, BANDS).lookup(words)


def test_ties_share_their_best_rank(measures):
    assert measures.frequency_rank.tolist() == [1, 2, 3, 3, 5, 6]


def test_bands_include_their_threshold(measures):
    assert measures.band.tolist() == ["HIGH", "HIGH", "LOW", "LOW", "LOW", "VERY_LOW"]


def test_counts_are_normalized_by_their_sum(measures):
    assert measures.frequency_surprisal_bits[0] == pytest.approx(1)
    assert measures.zipf[2] == pytest.approx(8)


def test_absent_word_gets_half_the_lowest_frequency():
    (word,) = Frequencies("user_list", "counts", COUNTS, BANDS).lookup(["oblioso"]).itertuples()
    assert (word.frequency_absent, word.band) == (True, "VERY_LOW")
    assert pd.isna(word.frequency_rank)
    assert pd.isna(word.zipf)
    assert word.frequency_surprisal_bits == pytest.approx(math.log2(100 / 2))


def test_final_accent_is_not_stripped():
    assert Frequencies("user_list", "counts", COUNTS, BANDS).lookup(["serà"]).frequency_absent[0]


def test_rank_list_gives_log_rank_only():
    ranks = Frequencies("user_list", "ranks", {"neve": 999, "la": 1, "sera": 100}, BANDS)
    actual = ranks.lookup(["sera", "oblioso"])
    assert actual.log_rank.tolist() == pytest.approx([2, 3])
    assert actual.zipf.isna().all()
    assert actual.frequency_surprisal_bits.isna().all()
    assert ranks.ranked_words == ["la", "sera", "neve"]
    assert ranks.describe()["count_at_cutoff"] is None


@pytest.fixture(scope="module")
def default_proportions():
    """wordfreq's proportions, with each elided entry added to its words."""
    entries = wordfreq.get_frequency_dict("it").items()
    proportions = Counter(
        {entry: proportion for entry, proportion in entries if not re.search(r"[^\W\d_]'[^\W\d_]", entry)}
    )
    proportions.update(sum_elided_frequencies())
    return proportions


def test_default_list_is_sorted_by_frequency_then_alphabetically(default_proportions):
    ranked = load_frequencies(FrequencyConfig()).ranked_words
    assert set(ranked) == set(default_proportions)
    proportions = [default_proportions[word] for word in ranked]
    assert proportions == pytest.approx(sorted(proportions, reverse=True), rel=1e-9, abs=0)
    unchanged = [word for word in ranked if word not in sum_elided_frequencies()]
    assert unchanged == sorted(unchanged, key=lambda word: (-default_proportions[word], word))


def test_default_list_matches_wordfreq(default_proportions):
    words = ["anima", "Bellissima", "ermo", "dell'", "1984"]
    actual = load_frequencies(FrequencyConfig()).lookup(words)
    assert actual.zipf.tolist() == pytest.approx(
        [compute_zipf(word.rstrip("'")) for word in words], abs=0.011
    )
    more_frequent_count = sum(
        proportion > default_proportions["ermo"] for proportion in default_proportions.values()
    )
    assert actual.frequency_rank[2] == more_frequent_count + 1


def test_count_at_cutoff_comes_from_the_list(test_data):
    path = test_data / "data/frequency/opensubtitles/it_50k.txt"
    description = load_frequencies(
        FrequencyConfig(), read_frequency_list(FileSource(path=str(path)))
    ).describe()
    assert description["count_at_cutoff"] == int(path.read_text("utf-8").split()[-1])


def test_lemma_frequency_sums_its_forms():
    counts = {"la": 900, "cacciatore": 60, "cacciatori": 39, "cacciator": 1}
    frequencies = Frequencies("user_list", "counts", counts | {"fronzuta": 6, "fronzuti": 4}, BANDS)
    words, lemmas = ["cacciator", "fronzute", "speme"], ["cacciatore", "fronzuto", "speme"]
    actual = frequencies.lookup_lemmas(words, lemmas, ["NOUN", "ADJ", "NOUN"])
    assert actual.lemma_zipf[:2].tolist() == pytest.approx(
        [9 + math.log10(n / 1010) for n in (100, 10)], abs=0.005
    )
    assert actual.lemma_band.tolist() == ["HIGH", "LOW", "VERY_LOW"]
    assert pd.isna(actual.lemma_zipf[2])


def test_ambiguous_form_is_split_between_its_lemmas():
    actual = Frequencies("user_list", "counts", {"porta": 10}, BANDS).lookup_lemmas(
        ["porta"] * 2, ["porta", "portare"], ["NOUN", "VERB"]
    )
    assert (10 ** (actual.lemma_zipf - 9)).sum() == pytest.approx(1, abs=0.01)


def test_rank_list_gives_lemma_the_band_of_its_best_form():
    ranks = Frequencies("user_list", "ranks", {"gatti": 2, "gatto": 9}, BANDS)
    (actual,) = ranks.lookup_lemmas(["gatto"], ["gatto"], ["NOUN"]).itertuples()
    assert actual.lemma_band == "HIGH"
    assert pd.isna(actual.lemma_zipf)


def test_rare_form_of_common_lemma_has_high_lemma_band():
    frequencies, words = load_frequencies(FrequencyConfig()), ["cacciator", "toccherò"]
    assert set(frequencies.lookup(words).band) == {"VERY_LOW"}
    assert set(frequencies.lookup_lemmas(words, ["cacciatore", "toccare"], ["NOUN", "VERB"]).lemma_band) == {
        "HIGH"
    }


def test_proper_noun_is_not_counted_as_archaic_spelling():
    frequencies = Frequencies("user_list", "counts", {"rocco": 90, "roco": 10}, BANDS)
    assert frequencies.lookup_lemmas(["roco"], ["roco"], ["ADJ"]).lemma_zipf[0] == pytest.approx(8)
