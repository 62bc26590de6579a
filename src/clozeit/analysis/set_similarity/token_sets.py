"""Conversion of token lists to sets of vectors, with the preprocessing of the methods' authors."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from wordfreq import word_frequency

from clozeit.analysis.set_similarity.arrays import Array
from clozeit.analysis.set_similarity.pooling import apply_sif_weights
from clozeit.schema.set_methods import MODEL_COMPARISON_METHODS, WEIGHTED_METHODS

#: For a model comparison, the first of these that has a vector is appended to each set, so that a set of one
#: word has a nonzero variance.
PADDING_TOKENS = (".", "the")


@dataclass(frozen=True)
class WordVectorTable:
    """The vectors and the unigram probabilities of tokens."""

    vectors: Mapping[str, Array]  # should include the PADDING_TOKENS that the vector source contains
    probabilities: Mapping[str, float]

    def filter_known(self, tokens: Sequence[str]) -> list[str]:
        """Return the ``tokens`` that have a vector."""
        return [token for token in tokens if token in self.vectors]

    def build_set(self, tokens: Sequence[str], method: str) -> Array:
        """Return the vectors of ``tokens``, padded or weighted as ``method`` requires.

        Tokens without a vector are dropped. An empty set is not padded, as padding carries no information.
        """
        known_tokens = self.filter_known(tokens)
        if not known_tokens:
            return np.empty((0, 0))
        if method in MODEL_COMPARISON_METHODS:
            known_tokens += self.filter_known(PADDING_TOKENS)[:1]
        x = np.array([self.vectors[token] for token in known_tokens])
        if method in WEIGHTED_METHODS:
            probabilities = np.array([self.probabilities.get(token, 0.0) for token in known_tokens])
            return apply_sif_weights(x, probabilities)
        return x


def lookup_wordfreq_probabilities(words: Iterable[str], language: str) -> dict[str, float]:
    """Return wordfreq's unigram probability in ``language`` for each of ``words``, 0 if it is unknown."""
    return {word: word_frequency(word, language) for word in words}
