"""Frequency lists of lemmas, with elided entries, or with only some words."""

import math

import numpy as np
import pandas as pd
import pytest

from clozeit.config.loader import load_config
from clozeit.config.schema import FrequencyConfig
from clozeit.core.errors import ClozeitError
from clozeit.corpus.readers.frequency_list import read_frequency_list
from clozeit.pipeline.annotation.frequency import load_frequencies
from support.reference_frequencies import compute_zipf


def load_frequency_list(tmp_path, text, unit=None):
    (tmp_path / "list.csv").write_text(text, "utf-8")
    settings = FrequencyConfig(list=str(tmp_path / "list.csv"), unit=unit)
    return load_frequencies(settings, read_frequency_list(settings.list, settings.unit))


def test_list_of_lemmas_is_looked_up_by_lemma(tmp_path):
    frequencies = load_frequency_list(tmp_path, "lemma,freq\nil,900\nanno,60\nportare,30\nporta,10\n")
    words = {"word": ["anni", "porta"], "lemma": ["anno", "portare"], "upos": ["NOUN", "VERB"]}
    actual = frequencies.lookup_forms(pd.DataFrame(words).assign(elided=False))
    assert actual["frequency_surprisal_bits"].tolist() == pytest.approx(-np.log2([0.06, 0.03]))
    assert frequencies.lookup(["anni"])["frequency_rank"].item() == 2


def test_elided_entry_counts_for_both_words(tmp_path):
    frequencies = load_frequency_list(
        tmp_path, "word,count\nl'acqua,600\ndell'acqua,300\nacqua,100\nl'Italia,90\n"
    )
    actual = frequencies.lookup(["acqua", "Italia", "l'", "dell'"])["frequency_surprisal_bits"]
    assert actual.tolist() == pytest.approx(-np.log2(np.array([1000, 90, 690, 300]) / 2080))


def test_elided_entry_gives_its_rank_to_a_rarer_word(tmp_path):
    frequencies = load_frequency_list(tmp_path, "word,rank\ndi,1\nl'acqua,2\nvino,3\nacqua,4\n")
    assert frequencies.lookup(["acqua"])["frequency_rank"].item() == 2


@pytest.mark.parametrize("text", ["word,per_million\ncane,100\nrovo,1\n", "word,zipf\ncane,5\nrovo,3\n"])
def test_partial_list_keeps_its_absolute_frequencies(tmp_path, text):
    assert load_frequency_list(tmp_path, text).lookup(["cane", "rovo"])["zipf"].tolist() == pytest.approx(
        [5, 3]
    )


LEMMAS = "essere,600\navere,300\nanno,100\n"
FORMS = "sono,500\nha,300\nanni,100\nessere,60\nanno,40\n"


@pytest.mark.parametrize(
    ("text", "hint", "unit"),
    [
        (f"word,count\n{LEMMAS}", "write unit: lemma", "lemma"),
        (LEMMAS, "write unit: lemma", "lemma"),
        (f"lemma,count\n{FORMS}", "write unit: form", "form"),
    ],
)
def test_list_of_the_other_unit_is_rejected_until_unit_is_set(tmp_path, text, hint, unit):
    with pytest.raises(ClozeitError, match=hint):
        load_frequency_list(tmp_path, text)
    assert load_frequency_list(tmp_path, text, unit).lookup(["anni"])["zipf"].item() == pytest.approx(8)


def test_lemma_list_is_detected_despite_a_few_inflected_forms(tmp_path):
    with pytest.raises(ClozeitError, match="seems to list lemmas"):
        load_frequency_list(tmp_path, f"{LEMMAS}sono,2\nanni,1\n")


def test_unit_lemma_is_rejected_for_a_list_of_forms(tmp_path):
    with pytest.raises(ClozeitError, match="has inflected forms, such as sono and ha"):
        load_frequency_list(tmp_path, FORMS, "lemma")


def test_unit_lemma_is_rejected_for_wordfreq():
    with pytest.raises(ClozeitError, match="wordfreq lists forms"):
        load_config([], {"frequency": {"unit": "lemma"}})


@pytest.mark.parametrize("header", ["form,lemma,count\n", ""])
@pytest.mark.parametrize(("unit", "expected_count"), [(None, 30), ("form", 30), ("lemma", 40)])
def test_unit_chooses_between_two_word_columns(tmp_path, header, unit, expected_count):
    frequencies = load_frequency_list(
        tmp_path, f"{header}neve,neve,60\ngatti,gatto,30\ngatto,gatto,10\n", unit
    )
    assert frequencies.lookup(["gatti"])["zipf"].item() == pytest.approx(9 + np.log10(expected_count / 100))


@pytest.mark.parametrize(
    "rows",
    [
        "neve,neve,60\ngatti,gatto,40\ngatto,gatto,40",
        "re,re,20\nre,re,20\ngru,gru,40\ngru,gru,40\ngatti,gatto,30\ngatto,gatto,10",
    ],
    ids=["of a lemma", "of a form"],
)
def test_repeated_count_is_added_to_its_lemma_once(tmp_path, rows):
    frequencies = load_frequency_list(tmp_path, f"form,lemma,count\n{rows}", "lemma")
    assert frequencies.lookup(["gatti"])["zipf"].item() == pytest.approx(9 + np.log10(0.4))


@pytest.mark.parametrize("text", ["fpmw\ncane,500,100\nrovo,1,0.2", "zipf\ncane,500,5\nrovo,5,3"])
def test_counts_take_their_corpus_size_from_a_column_of_rates(tmp_path, text):
    assert load_frequency_list(tmp_path, f"word,count,{text}").lookup(["cane"])[
        "zipf"
    ].item() == pytest.approx(5)


def test_default_lemma_frequency_counts_elided_entries():
    actual = (
        load_frequencies(FrequencyConfig()).lookup_lemmas(["acqua"], ["acqua"], ["NOUN"])["lemma_zipf"].item()
    )
    expected = math.log10(10 ** compute_zipf("acqua") + 10 ** compute_zipf("acque"))
    assert actual == pytest.approx(expected, abs=0.02)
