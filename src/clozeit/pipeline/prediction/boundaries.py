"""The correction from the probability of a word's tokens to that of the word (Pimentel and Meister 2024).

A word ends only when the next token is a boundary: a space, punctuation or the end of the text. So a word's
surprisal includes the boundary after it, and excludes the one before it, which belongs to the previous word.
"""

from collections.abc import Sequence

import numpy as np

from clozeit.models.queries import Query
from clozeit.models.tokenizer import Tokenizer, is_word_character
from clozeit.pipeline.prediction.masking import MaskedSpan, build_next_token_query


def is_previous_word_boundary(tokenizer: Tokenizer, span: MaskedSpan) -> bool:
    """Return True if, for ``tokenizer``, the first token of ``span`` ends the previous word.

    After an elision, the apostrophe has already ended it.
    """
    return span.first < span.last and span.follows_word and tokenizer.is_boundary(span.ids[0])


def can_continue_word(tokenizer: Tokenizer, span: MaskedSpan) -> bool:
    """Return True if the model of ``tokenizer`` could extend ``span``. A masked model sees its end."""
    return tokenizer.is_causal and span.first < span.last and is_word_character(span.covered_text[-1:])


def build_word_end_queries(tokenizer: Tokenizer, spans: Sequence[MaskedSpan]) -> list[Query]:
    """Return a query for the boundary after each of ``spans`` that the model of ``tokenizer`` could extend.

    Most are also the query for the next word's first token.
    """
    return [
        build_next_token_query(span.encoded.ids, span.last)
        for span in spans
        if can_continue_word(tokenizer, span)
    ]


def compute_surprisals(
    tokenizer: Tokenizer,
    spans: Sequence[MaskedSpan],
    log_p: np.ndarray,
    start_predictions: np.ndarray,
    end_predictions: np.ndarray,
) -> dict[str, np.ndarray]:
    """Return the columns ``surprisal_bits`` and ``subword_surprisal_bits``, with a value for each span.

    Args:
        tokenizer: The model's tokenizer.
        spans: The spans to score.
        log_p: The summed log2 probability of each span's tokens.
        start_predictions: The prediction for each span's first token.
        end_predictions: The predictions for ``build_word_end_queries``.
    """
    follows_word = [is_previous_word_boundary(tokenizer, span) for span in spans]
    correction = np.where(follows_word, start_predictions["log_boundary"].astype(float), 0)
    correction[[can_continue_word(tokenizer, span) for span in spans]] -= end_predictions["log_boundary"]
    return {
        "surprisal_bits": np.maximum(correction - log_p, 0.0),  # float32 rounding can exceed probability 1
        "subword_surprisal_bits": 0.0 - log_p,
    }
