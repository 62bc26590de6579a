"""Sentence-encoder vectors of isolated words. The encoder is loaded only on a cache miss."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np

from clozeit.models.model_files import assert_unchanged
from clozeit.models.prediction_cache import PredictionCache
from clozeit.models.prepared import prepare_model
from clozeit.models.queries import Checkpoint
from clozeit.models.tokenizer_loading import load_tokenizer

if TYPE_CHECKING:
    from clozeit.models.engine import Engine

_WORDS_PER_ROUND = 5000  # bounds the work that an interruption loses


class WordEncoder:
    """Computes the mean of the last layer over a word's tokens, including the special tokens."""

    def __init__(self, checkpoint: Checkpoint, threads: int | None = None) -> None:
        self._checkpoint, self._threads = checkpoint, threads
        vector_dtype = np.dtype([("vector", "<f4", (prepare_model(checkpoint).config["hidden_size"],))])
        self._cache = PredictionCache(f"{checkpoint.fingerprint}-words", vector_dtype, __name__)

    def __reduce__(self) -> tuple[Callable[..., "WordEncoder"], tuple[Checkpoint, int | None]]:
        """Unpickle as the receiving process's one encoder, so that a pool process loads the model once."""
        return _get_process_encoder, (self._checkpoint, self._threads)

    def __call__(self, words: Sequence[str]) -> np.ndarray:
        """Return one vector for each of the distinct ``words``."""
        keys = np.array([hashlib.blake2b(word.encode(), digest_size=16).digest() for word in words], "S16")
        records, is_cached = self._cache.lookup(keys)
        missing = np.flatnonzero(~is_cached)
        for start in range(0, len(missing), _WORDS_PER_ROUND):
            indices = missing[start : start + _WORDS_PER_ROUND]
            records["vector"][indices] = self._compute_vectors([words[index] for index in indices])
            assert_unchanged(self._checkpoint)
            self._cache.store(keys[indices], records[indices])
        return records["vector"]

    @cached_property
    def _engine(self) -> "Engine":
        from clozeit.models.engine import Engine

        return Engine(self._checkpoint, "cpu", self._threads)  # on a cluster, only prediction has a GPU

    def _compute_vectors(self, words: list[str]) -> np.ndarray:
        tokenizer = load_tokenizer(self._checkpoint)
        word_token_ids = (tokenizer.encode(word)[0][: tokenizer.max_text_tokens] for word in words)
        sequences = [
            (*tokenizer.prefix_token_ids, *ids, *tokenizer.suffix_token_ids) for ids in word_token_ids
        ]
        order = sorted(range(len(words)), key=lambda index: len(sequences[index]))
        return self._engine.compute_mean_states([sequences[index] for index in order])[np.argsort(order)]


@cache
def _get_process_encoder(checkpoint: Checkpoint, threads: int | None) -> WordEncoder:
    return WordEncoder(checkpoint, threads)
