"""The proportion of the targets that a frequency list covers, and lists that contain only some words."""

import json

import pytest
import wordfreq

from clozeit.cli.main import main
from clozeit.config.schema import FrequencyConfig
from clozeit.core.errors import ClozeitError
from clozeit.corpus.readers.frequency_list import read_frequency_list
from clozeit.pipeline.annotation.frequency import load_frequencies
from support.studies import StudyFixture

# The targets are famiglia, mastica, pane and tintinnio. Only the first is among the top 1,000 words.
SENTENCES = [{"genre": "news", "text": "La famiglia mastica il pane con un tintinnio."}]
TOP_WORDS = "\n".join(f"{word},{2000 - index}" for index, word in enumerate(wordfreq.top_n_list("it", 1000)))


def create_study(tmp_path, rows, **frequency):
    config = {"corpus": [], "sentences": SENTENCES, "frequency": {"list": "list.csv", **frequency}}
    study = StudyFixture.create(tmp_path / "study", config)
    (study.directory / "list.csv").write_text(rows, "utf-8")
    return study


def run_frequency_step(study):
    study.run_in_process("corpus", "annotate", "frequency")
    return json.loads((study.directory / ".clozeit/results/frequency/list.json").read_text())


def test_truncated_list_raises_error(tmp_path):
    with pytest.raises(ClozeitError, match=r'covers 1 of the 4 targets.*"pane".*dictionary_size: \d+ '):
        run_frequency_step(create_study(tmp_path, TOP_WORDS))


def test_truncated_list_is_accepted_with_smaller_dictionary_size(tmp_path):
    study = create_study(tmp_path, TOP_WORDS, dictionary_size=950, high_rank=500)
    assert run_frequency_step(study)["coverage"] == {"n_targets": 4, "n_listed": 1, "n_from_wordfreq": 0}


def test_check_reports_coverage_of_list_that_lacks_only_a_rare_word(tmp_path, capsys):
    with create_study(tmp_path, "word,count\nfamiglia,90\nmastica,2\npane,30").patch_environment():
        main(["check"])
    assert "looked up by form, covers 3 of the 4 targets (75.0%)" in capsys.readouterr().out


def test_short_lemma_list_is_rejected_until_unit_is_set(tmp_path):
    study = create_study(tmp_path, "word,count\nfamiglia,90\nmasticare,2\npane,30")
    with pytest.raises(ClozeitError, match="add unit: lemma"):
        run_frequency_step(study)
    study.configure(frequency={"list": "list.csv", "unit": "lemma"})
    assert run_frequency_step(study)["coverage"]["n_listed"] == 3


def test_partial_list_of_rates_is_counted_separately_from_wordfreq(tmp_path):
    study = create_study(tmp_path, "word,zipf\nfamiglia,5.5\npane,4.5")
    assert run_frequency_step(study)["coverage"] == {"n_targets": 4, "n_listed": 2, "n_from_wordfreq": 2}


def test_noun_list_is_completed_from_wordfreq(test_data):
    settings = FrequencyConfig(list=str(test_data / "data/frequency/flexit/Flex_it_nouns.csv"))
    actual = load_frequencies(settings, read_frequency_list(settings.list)).lookup(["abate", "dorme"])
    # 3.458 is the Zipf value of abate in the file.
    assert actual["zipf"].tolist() == pytest.approx([3.458, wordfreq.zipf_frequency("dorme", "it")], abs=0.01)
    assert actual["band"].tolist() == ["LOW", "HIGH"]
