"""Word and lemma frequency measures: rank, Zipf value, band and unigram surprisal.

A band is a range of frequency ranks: HIGH up to ``high_rank``, LOW up to ``dictionary_size``, and VERY_LOW
for the remaining words.
"""

from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from importlib.metadata import version
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from clozeit.config.schema import FrequencyConfig
from clozeit.corpus.readers.frequency_list import FrequencyList
from clozeit.italian.morphology.lemma_counts import load_default_lemma_frequencies, load_lemma_frequencies
from clozeit.italian.morphology.lexicon import load_lexicon
from clozeit.italian.morphology.nominals import generate_adjective_forms, generate_plurals
from clozeit.italian.orthography.spellings import strip_internal_diacritics
from clozeit.italian.resources.default_frequencies import load_default_frequencies

_WORDFREQ_KIND = "shares"  # the kind of wordfreq's list, and of no other


class Frequencies:
    """A frequency list with the thresholds of the bands.

    Args:
        name: The name of the list in the manifest.
        kind: What ``values`` contains: "counts", "shares" (relative frequencies) or "ranks".
        values: The value of each entry.
        settings: The thresholds of the bands.
        sha256: The checksum of the list's file.
        unit: What an entry is: "form" or "lemma".
        corpus_size: The divisor of counts. The default is their sum.
        partial_list: The user's list, if ``values`` completes it with wordfreq's.
    """

    def __init__(
        self,
        name: str,
        kind: str,
        values: Mapping[str, float],
        settings: FrequencyConfig,
        sha256: str | None = None,
        unit: str = "form",
        corpus_size: float | None = None,
        partial_list: "Frequencies | None" = None,
    ) -> None:
        self.partial_list = partial_list
        self._name, self._kind, self._values = name, kind, values
        self.settings, self._sha256, self._unit = settings, sha256, unit
        self._sorted_values = np.sort(np.fromiter(values.values(), float, len(values)))
        self._total = (corpus_size or float(self._sorted_values.sum())) if kind == "counts" else 1.0
        self.last_rank = int(self._sorted_values[-1]) if kind == "ranks" else len(values)

    @cached_property
    def ranked_words(self) -> list[str]:
        """The words, the most frequent first and ties in alphabetical order."""
        if self._kind == _WORDFREQ_KIND:
            return list(self._values)  # wordfreq's list is already in that order
        return sorted(sorted(self._values), key=self._values.__getitem__, reverse=self._kind != "ranks")

    def lookup(self, words: Iterable[str]) -> pd.DataFrame:
        """Return a row of frequency measures for each of ``words``.

        Pass an elided word with its apostrophe, which some lists keep. A list of lemmas gives each word the
        frequency of its most probable lemma.
        """
        codes, distinct_words = pd.factorize(pd.Series(words, dtype="str"))
        entries = distinct_words.tolist()
        if self._unit == "lemma":
            entries = list(map(_infer_lemma, entries))
        values = np.array([self._lookup_word_value(entry) for entry in entries], dtype=float)
        return self._compute_measures(values[codes])

    def lookup_forms(self, forms: pd.DataFrame) -> pd.DataFrame:
        """Return the frequency, lemma frequency and length of each row of ``forms``, the word forms table."""
        spellings = forms.word.mask(forms.elided, forms.word + "'")
        table = self._compute_measures(self._lookup_form_values(forms))
        if self._unit == "lemma":
            table = table.join(table[["zipf", "band"]].add_prefix("lemma_"))
        else:
            table = table.join(
                self.lookup_lemmas(spellings.tolist(), forms.lemma.tolist(), forms.upos.tolist())
            )
        lengths = [sum(map(str.isalnum, word)) for word in forms.word.tolist()]
        return table.assign(length=np.array(lengths, "int64"))

    def find_absent(self, forms: pd.DataFrame) -> np.ndarray:
        """Return whether the list lacks each row of ``forms``, the word forms table."""
        return np.isnan(self._lookup_form_values(forms))

    def _lookup_form_values(self, forms: pd.DataFrame) -> np.ndarray:
        entries = forms.word.mask(forms.elided, forms.word + "'")
        if self._unit == "lemma":
            entries = forms.lemma.mask(forms.lemma == "", entries)
        codes, distinct_words = pd.factorize(entries)
        return np.array(list(map(self._lookup_word_value, distinct_words.tolist())), dtype=float)[codes]

    def lookup_lemmas(
        self, words: Iterable[str], lemmas: Iterable[str], upos_tags: Iterable[str]
    ) -> pd.DataFrame:
        """Return ``lemma_zipf`` and ``lemma_band`` for the parallel ``words``, ``lemmas`` and ``upos_tags``.

        The band is that of a form with the lemma's frequency.
        """
        rows = list(zip(words, lemmas, upos_tags, strict=True))
        values = {row: self._lookup_lemma_value(*row) for row in set(rows)}
        measures = self._compute_measures(np.array([values[row] for row in rows], dtype=float))
        return measures[["zipf", "band"]].add_prefix("lemma_")

    @cached_property
    def _lemma_values(self) -> dict[str, float]:
        if self._kind == _WORDFREQ_KIND:
            return load_default_lemma_frequencies()
        return load_lemma_frequencies(self._values, self._kind == "ranks")

    def _lookup_lemma_value(self, word: str, lemma: str, upos: str) -> float:
        if upos in ("PROPN", "NUM"):  # one form each; the list conflates Rosa and rosa
            return self._lookup_word_value(word)
        lemma = lemma.lower() or word.lower()
        if lemma in self._lemma_values:
            return self._lemma_values[lemma]
        # No dictionary has the lemma, as with a participle used as an adjective: its forms are regular.
        forms = {lemma, strip_internal_diacritics(word.lower().rstrip("'"))}
        if upos == "ADJ":
            forms.update(*generate_adjective_forms(lemma))
        elif upos == "NOUN":
            forms.update(generate_plurals(lemma))
        form_values = [value for form in sorted(forms) if (value := self._get_entry_value(form))]
        if not form_values:
            return self._lookup_word_value(word)
        return min(form_values) if self._kind == "ranks" else sum(form_values)

    def _compute_measures(self, values: np.ndarray) -> pd.DataFrame:
        is_absent = np.isnan(values)
        if self._kind == "ranks":
            rank, relative_frequency = values, np.full(len(values), np.nan)
        else:
            rank = np.where(
                is_absent, np.nan, self.last_rank - np.searchsorted(self._sorted_values, values, "right") + 1
            )
            relative_frequency = np.where(is_absent, self._sorted_values[0] / 2, values) / self._total
        band_conditions = [rank <= self.settings.high_rank, rank <= self.settings.dictionary_size]
        return pd.DataFrame(
            {
                "frequency_rank": pd.array(np.floor(rank), dtype="Int64"),
                "zipf": np.where(is_absent, np.nan, np.log10(relative_frequency) + 9),
                "band": pd.array(np.select(band_conditions, ["HIGH", "LOW"], "VERY_LOW"), dtype="str"),
                "frequency_absent": is_absent,
                "frequency_surprisal_bits": -np.log2(relative_frequency),
                "log_rank": np.log10(np.where(is_absent, self.last_rank + 1, rank)),
            }
        )

    def describe(self) -> dict[str, Any]:
        """Return the list's entry in the manifest. The cutoff is the word at rank ``dictionary_size``."""
        cutoff_rank = min(self.settings.dictionary_size, len(self._sorted_values))
        cutoff_value = float(self._sorted_values[-cutoff_rank])
        cutoff_zipf = None if self._kind == "ranks" else round(np.log10(cutoff_value / self._total) + 9, 2)
        count = int(cutoff_value) if cutoff_value.is_integer() else cutoff_value
        return {
            "list": self._name,
            "kind": self._kind,
            "unit": self._unit,
            "words": len((self.partial_list or self)._sorted_values),
            "dictionary_size": self.settings.dictionary_size,
            "high_rank": self.settings.high_rank,
            "count_at_cutoff": count if self._kind == "counts" and not self.partial_list else None,
            "zipf_at_cutoff": cutoff_zipf,
            "is_completed": self.partial_list is not None,
            "sha256": self._sha256,
        }

    def _lookup_word_value(self, word: str) -> float:
        word = word.lower()
        for form in (word, strip_internal_diacritics(word)):
            # The apostrophe may be a closing quotation mark, so the more frequent spelling counts.
            values = [
                value for spelling in {form, form.rstrip("'")} if (value := self._get_entry_value(spelling))
            ]
            if values:
                return min(values) if self._kind == "ranks" else max(values)
        return np.nan

    def _get_entry_value(self, word: str) -> float | None:
        if self._kind == _WORDFREQ_KIND and any(map(str.isdigit, word)):
            from wordfreq import word_frequency

            # Its list pools all numbers of one shape (0000), and it estimates each one's proportion.
            return word_frequency(word, "it")
        return self._values.get(word)


def _infer_lemma(word: str) -> str:
    """Return the lemma of the most probable analysis of ``word``, or ``word`` if the lexicon lacks it."""
    analyses = load_lexicon().get_analyses(word)
    return analyses[0].lemma if analyses else word


def is_partial_list(frequencies: Frequencies) -> bool:
    """Return whether ``frequencies`` omits whole word classes, or ends well before ``dictionary_size``.

    The evidence is the proportion of wordfreq's most frequent words that it lacks.
    """
    if frequencies.partial_list or frequencies.describe()["kind"] == _WORDFREQ_KIND:
        return False
    dictionary_size = frequencies.settings.dictionary_size
    if _compute_absent_proportion(frequencies, 300) > 0.25:
        return True
    is_short = frequencies.last_rank < dictionary_size
    return is_short and _compute_absent_proportion(frequencies, dictionary_size) > 0.5


def _compute_absent_proportion(frequencies: Frequencies, word_count: int) -> float:
    """Return the proportion that the list lacks, in a sample of wordfreq's top ``word_count`` words."""
    sample = islice(load_default_frequencies(), 0, word_count, word_count // 1000 + 1)
    return float(frequencies.lookup(filter(str.isalpha, sample))["frequency_absent"].mean())


def load_frequencies(settings: FrequencyConfig, user_list: FrequencyList | None = None) -> Frequencies:
    """Return ``user_list``, or else wordfreq's list, with the band thresholds of ``settings``.

    A partial list of forms that states its corpus size is on wordfreq's scale, and is completed from it.
    Otherwise the words that it lacks would be ``VERY_LOW``, and its ranks would count only its entries.
    """
    if user_list is None:
        return Frequencies(
            f"wordfreq {version('wordfreq')}", _WORDFREQ_KIND, load_default_frequencies(), settings
        )
    build_frequencies = partial(
        Frequencies,
        user_list.name,
        user_list.kind,
        settings=settings,
        sha256=user_list.sha256,
        unit=user_list.unit,
        corpus_size=user_list.corpus_size,
    )
    frequencies = build_frequencies(user_list.values)
    if user_list.corpus_size and user_list.unit == "form" and is_partial_list(frequencies):
        counts = {
            word: relative_frequency * user_list.corpus_size
            for word, relative_frequency in load_default_frequencies().items()
        }
        counts |= user_list.values
        return build_frequencies(counts, partial_list=frequencies)
    return frequencies
