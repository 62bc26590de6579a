"""A spaCy model's table of word vectors, read without importing spaCy."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from clozeit.core.artifact_cache import get_or_build_artifact
from clozeit.core.optional_torch import exclude_torch
from clozeit.italian.resources.spacy_model import ITALIAN_MODEL, resolve_model_directory


@dataclass(frozen=True)
class WordVectors:
    """A table of word vectors with case-sensitive lookup: ``Fermo`` is not ``fermo``.

    A pruned model has fewer rows than words. Each of the most frequent words has a row, and every other
    (pruned) word maps to the row of its nearest neighbor among them.
    """

    table: np.ndarray  # rows x dimensions
    keys: np.ndarray  # the words' digests, sorted
    key_rows: np.ndarray
    directory: Path

    def get_row_indices(self, words: Sequence[str]) -> np.ndarray:
        """Return the row index in ``table`` of each of ``words``, or -1 for an unknown word."""
        query_keys = _hash_words(words)
        indices = np.searchsorted(self.keys, query_keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[indices] == query_keys, self.key_rows[indices], -1)

    def get(self, word: str) -> np.ndarray | None:
        """Return the vector of ``word``, or None if it is unknown."""
        key = _hash_words([word])[0]
        index = min(self.keys.searchsorted(key), len(self.keys) - 1)
        return self.table[self.key_rows[index]] if self.keys[index] == key else None

    def read_words(self) -> list[str]:
        """Return all words in descending order of frequency. The first word of each row is unpruned."""
        return json.loads((self.directory / "words.json").read_text(encoding="utf-8"))


@cache
def load_vectors(name: str = ITALIAN_MODEL) -> WordVectors:
    """Return the memory-mapped vectors of the spaCy model ``name``."""
    source = resolve_model_directory(name) / "vocab"
    directory = get_or_build_artifact(
        f"italian/vectors-{name}", lambda temporary_path: _build_index(source, temporary_path)
    )
    table, keys, rows = (
        np.asarray(np.load(path, mmap_mode="r"))
        for path in (source / "vectors", directory / "keys.npy", directory / "rows.npy")
    )
    return WordVectors(table, keys, rows, directory)


def _hash_words(words: Sequence[str]) -> np.ndarray:
    joined = b"".join(
        hashlib.blake2b(word.encode(errors="replace"), digest_size=8).digest() for word in words
    )
    return np.frombuffer(joined, dtype="<u8")


def _build_index(source: Path, directory: Path) -> None:
    words, rows = zip(*_iter_word_rows(source), strict=True)
    keys = _hash_words(words)
    order = np.argsort(keys, kind="stable")
    np.save(directory / "keys.npy", keys[order])
    np.save(directory / "rows.npy", np.array(rows, dtype=np.int32)[order])
    (directory / "words.json").write_text(json.dumps(words), encoding="utf-8")


def _iter_word_rows(source: Path) -> Iterator[tuple[str, int]]:
    with exclude_torch():
        import srsly
        from spacy.strings import get_string_id  # the model stores hashes, which only spaCy computes
        from spacy.symbols import IDS

    strings = json.loads((source / "strings.json").read_text(encoding="utf-8"))
    words_by_key = {get_string_id(word): word for word in [*strings, *IDS]}
    for key, row in srsly.read_msgpack(source / "key2row").items():
        if key in words_by_key:
            yield words_by_key[key], row
