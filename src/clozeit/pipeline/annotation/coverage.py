"""How many of a study's targets the frequency list covers, and whether an absent target is really rare."""

from dataclasses import dataclass

import pandas as pd

from clozeit.config.schema import FrequencyConfig
from clozeit.core.diagnostics import Diagnostic, quote_value
from clozeit.core.errors import ClozeitError
from clozeit.core.messages import format_enumeration
from clozeit.pipeline.annotation.frequency import Frequencies, is_partial_list, load_frequencies
from clozeit.schema.keys import WORD_KEY
from clozeit.schema.records import SCRAMBLED


@dataclass(frozen=True)
class Coverage:
    """Counts of targets by their source of frequency. The field names are keys of the manifest."""

    n_targets: int  # a target counts once for both orders of a pair
    n_listed: int
    n_from_wordfreq: int  # absent from a partial list, but present in wordfreq's list

    def __str__(self) -> str:
        proportion = self.n_listed / (self.n_targets or 1)
        return f"{self.n_listed:,} of the {self.n_targets:,} targets ({proportion:.1%})"


def check_coverage(frequencies: Frequencies, forms: pd.DataFrame, targets: pd.DataFrame) -> Coverage:
    """Count the ``targets`` that are in ``frequencies``, taking their spellings from ``forms``.

    Raises:
        ClozeitError: If a partial list would put common targets in the band ``VERY_LOW``.
    """
    targets = targets[targets["order"] != SCRAMBLED].drop_duplicates(["sentence_id", "target_id"])
    words = targets[WORD_KEY].merge(forms, on=WORD_KEY)
    is_absent = frequencies.find_absent(words)
    is_absent_from_list = (frequencies.partial_list or frequencies).find_absent(words)
    coverage = Coverage(
        len(words), int((~is_absent_from_list).sum()), int((is_absent_from_list & ~is_absent).sum())
    )
    if is_absent.any() and is_partial_list(frequencies):
        _validate_absent_words(frequencies, words[is_absent], coverage)
    return coverage


def _validate_absent_words(frequencies: Frequencies, words: pd.DataFrame, coverage: Coverage) -> None:
    reference = load_frequencies(FrequencyConfig()).lookup(words["word"]).set_axis(words.index)
    ranks = reference["frequency_rank"].dropna().sort_values()
    common_words = words.loc[ranks.index[ranks <= frequencies.settings.dictionary_size]]
    if common_words.empty:
        return
    description = frequencies.describe()
    examples = format_enumeration(map(quote_value, common_words["word"].unique()[:3]))
    hints = ["give the whole list", "use list: wordfreq"]
    if frequencies.last_rank < frequencies.settings.dictionary_size:
        hints.append(
            f"if it contains the most frequent words, set dictionary_size: "
            f"{frequencies.last_rank} and a high_rank below that"
        )
    is_lemma_absent = frequencies.lookup(common_words["lemma"])["frequency_absent"]
    if description["unit"] == "form" and is_lemma_absent.mean() < 0.5:
        hints.append("if its words are lemmas, add unit: lemma")
    message = (
        f"frequency: {description['list']} has only part of the vocabulary, and covers {coverage}. Common "
        f"words that it lacks, such as {examples}, would count as VERY_LOW"
    )
    raise ClozeitError(Diagnostic(message, hint="; or ".join(hints)))
