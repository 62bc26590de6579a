"""The third source of semantic similarity: the cosine of two words in a sentence encoder."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor, Future
from functools import cached_property
from itertools import islice

import numpy as np

from clozeit.italian.morphology.tagged_words import load_tagged_words
from clozeit.models.queries import Checkpoint
from clozeit.models.word_vectors import WordEncoder

_MEAN_SAMPLE_SLICE = (0, 20_000, 20)  # start, stop and step: 1,000 of the most frequent words
_PREFETCH_BATCH_SIZE = 2000  # words; a reader waits for a whole batch, and so does an interruption


class Encoder:
    """A cache of centered unit vectors of words.

    ``embed`` returns a row for each word. It is slow to start, so words are embedded in batches.
    """

    def __init__(self, embed: Callable[[Sequence[str]], np.ndarray]) -> None:
        self._embed = embed
        self._vectors: dict[str, np.ndarray] = {}
        self._prefetched_words: set[str] = set()
        self._pending_batches: deque[tuple[list[str], Future[np.ndarray]]] = deque()
        self._pending_sample: Future[np.ndarray] | None = None

    @cached_property
    def _mean_vector(self) -> np.ndarray:
        """The component that all isolated Italian words share, which would make them all similar."""
        sample = self._pending_sample
        return (sample.result() if sample else self._embed(_list_sample_words())).mean(axis=0)

    def prefetch_words(self, words: Iterable[str], executor: Executor) -> None:
        """Start to embed ``words`` on ``executor``: one thread or one process."""

        def is_new(word: str) -> bool:
            return word not in self._prefetched_words and word not in self._vectors

        self._pending_sample = self._pending_sample or executor.submit(self._embed, _list_sample_words())
        new_words = filter(is_new, words)
        while batch := list(dict.fromkeys(islice(new_words, _PREFETCH_BATCH_SIZE))):
            self._prefetched_words.update(batch)
            self._pending_batches.append((batch, executor.submit(self._embed, batch)))

    def wait_for_prefetch(self) -> None:
        """Wait until the executor of ``prefetch_words`` is no longer needed."""
        if self._pending_sample:
            self._pending_sample.result()
        self.embed_words(list(self._prefetched_words))

    def embed_words(self, words: Sequence[str]) -> list[np.ndarray]:
        """Return the vector of each of ``words``.

        Those that are neither cached nor prefetched are embedded in one batch, once no batch is pending.
        """
        missing_words = set(words).difference(self._vectors)
        while missing_words and self._pending_batches:
            batch, future = self._pending_batches.popleft()
            self._store_vectors(batch, future.result())
            missing_words.difference_update(batch)
        if batch := sorted(missing_words):
            self._store_vectors(batch, self._embed(batch))
        return [self._vectors[word] for word in words]

    def _store_vectors(self, words: list[str], vectors: np.ndarray) -> None:
        centered = vectors - self._mean_vector
        lengths = np.linalg.norm(centered, axis=1, keepdims=True)
        self._vectors.update(zip(words, centered / np.maximum(lengths, 1e-12), strict=True))


def _list_sample_words() -> list[str]:
    return list(islice(load_tagged_words(), *_MEAN_SAMPLE_SLICE))


def load_encoder(checkpoint: Checkpoint | None, threads: int) -> Encoder | None:
    """Return the encoder of ``checkpoint`` on ``threads`` threads, or None without a checkpoint."""
    return Encoder(WordEncoder(checkpoint, threads)) if checkpoint else None
