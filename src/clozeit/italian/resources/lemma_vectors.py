"""Lemma vectors, averaged from spaCy's vectors of each lemma's forms.

Averaging cancels inflection, which the morphological component of the score already measures. It also reduces
noise for the many pruned words, which spaCy maps to the row of another word.
"""

import pickle
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from clozeit.core.artifact_cache import get_or_build_artifact
from clozeit.italian.morphology.lexicon import load_lexicon
from clozeit.italian.resources.vectors import WordVectors, load_vectors
from clozeit.italian.resources.wordnet import WORDNET_CLASSES

# The mean cosine between the rarest unpruned words and their nearest neighbors. It estimates the similarity
# between a pruned word's original vector and the row that replaces it.
PRUNED_WORD_NORM = 0.7
_MAX_FORMS = 200_000  # the most frequent of spaCy's words; the rest are mostly typos


@dataclass(frozen=True)
class LemmaVectors:
    """Lemma vectors centered by part of speech, so that unrelated words have a dot product near 0.

    The norm is 1, or ``PRUNED_WORD_NORM`` for a lemma whose forms are all pruned.
    """

    word_vectors: WordVectors
    row_words: list[str]  # the unpruned word of each row of spaCy's table, in order of frequency
    centroids: dict[str, np.ndarray]  # by word class; the key "" is for all words
    index: dict[str, int]  # by class and lemma: "n cima"
    table: np.ndarray

    def get(self, word_class: str, lemma: str) -> np.ndarray | None:
        """Return the vector of ``lemma`` in ``word_class``, or None if it has no reliable one."""
        row = self.index.get(f"{word_class} {lemma}")
        return self.average_forms(word_class, [lemma]) if row is None else self.table[row].astype(np.float32)

    def average_forms(self, word_class: str, forms: Sequence[str]) -> np.ndarray | None:
        """Return the mean vector of ``forms`` centered for ``word_class``, or None if none is reliable."""
        form_rows = zip(forms, self.word_vectors.get_row_indices(forms).tolist(), strict=True)
        reliable_rows = [
            (row, reliability)
            for form, row in form_rows
            if row >= 0 and (reliability := self._compute_reliability(form, row))
        ]
        if not reliable_rows:
            return None
        rows, reliabilities = zip(*reliable_rows, strict=True)
        # A verb has dozens of rare, pruned forms, which must not outweigh its few unpruned ones.
        unpruned_rows = [row for row, reliability in reliable_rows if reliability == 1]
        vector = (
            self.word_vectors.table[unpruned_rows or list(rows)].mean(axis=0) - self.centroids[word_class]
        )
        return vector * np.float32(max(reliabilities) / np.linalg.norm(vector))

    def is_proper_noun(self, word: str) -> bool:
        """Return True if the capitalized ``word`` is unpruned and more frequent than its lower-case form."""
        row_count = len(self.row_words)
        return self._rows_by_word.get(word, row_count) < self._rows_by_word.get(word.lower(), row_count)

    @cached_property
    def _rows_by_word(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.row_words)}

    def _compute_reliability(self, word: str, row: int) -> float:
        row_word = self.row_words[row]
        if row_word == word:
            return 1.0
        # The vectors were trained on character n-grams, so a rare word often maps to a mere rhyme.
        is_rhyme = row_word[-4:] == word[-4:] and row_word[:3].lower() != word[:3].lower()
        if is_rhyme or not row_word.isalpha() or row_word.islower() != word.islower():
            return 0.0
        return PRUNED_WORD_NORM


@cache
def load_lemma_vectors() -> LemmaVectors:
    """Return the lemma vectors. The first call on a machine builds them into the cache."""
    directory = get_or_build_artifact("italian/lemma-vectors", _build_lemma_vectors)
    row_words, centroids, index = pickle.loads((directory / "words.pickle").read_bytes())
    table = np.asarray(np.load(directory / "table.npy", mmap_mode="r"))
    return LemmaVectors(load_vectors(), row_words, centroids, index, table)


def _build_lemma_vectors(directory: Path) -> None:
    word_vectors = load_vectors()
    words = word_vectors.read_words()
    row_words = words[: len(word_vectors.table)]
    rows = defaultdict(list)
    for row, word in enumerate(row_words):
        if word.isalpha() and word.islower():
            top_analyses = load_lexicon().get_analyses(word)[:1]
            for word_class in {"", *(WORDNET_CLASSES.get(analysis.upos, "") for analysis in top_analyses)}:
                rows[word_class].append(row)
    centroids = {
        word_class: word_vectors.table[class_rows].mean(axis=0) for word_class, class_rows in rows.items()
    }
    unindexed = LemmaVectors(word_vectors, row_words, centroids, {}, word_vectors.table[:0])
    mean_vectors = {
        key: unindexed.average_forms(key[0], forms)
        for key, forms in _group_forms_by_lemma(words[:_MAX_FORMS]).items()
    }
    vectors = {key: vector for key, vector in mean_vectors.items() if vector is not None}
    np.save(directory / "table.npy", np.array(list(vectors.values()), dtype=np.float16))
    index = {key: row for row, key in enumerate(vectors)}
    (directory / "words.pickle").write_bytes(pickle.dumps((row_words, centroids, index), protocol=5))


def _group_forms_by_lemma(words: Iterable[str]) -> dict[str, list[str]]:
    """Group ``words`` by the lemma whose proportion exceeds 0.5: porta is under the noun, not portare."""
    lexicon = load_lexicon()
    paradigms: dict[str, list[str]] = {}
    for word in words:
        proportions: defaultdict[tuple[str, str], float] = defaultdict(float)
        for weight, analysis, modern_form in (
            lexicon.get_weighted_analyses(word) if word.isalpha() and word.islower() else ()
        ):
            if modern_form == word and analysis.upos in WORDNET_CLASSES and analysis.upos != "PROPN":
                proportions[WORDNET_CLASSES[analysis.upos], analysis.lemma] += weight
        for (word_class, lemma), proportion in proportions.items():
            if proportion > 0.5 and word != lemma:
                paradigms.setdefault(f"{word_class} {lemma}", [lemma]).append(word)
    return paradigms
