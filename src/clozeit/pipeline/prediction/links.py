"""Pairwise conditional PMI: how much each other word of a sentence supports a target, for a masked model.

A link is a pair of a target and another word of its sentence.

The support is the conditional mutual information of Hoover, Du, Sordoni and O'Donnell (2021): the target's
surprisal with the other word masked too, minus its surprisal with that word visible. Both surprisals have the
correction for the boundary before the target.

Masking the next word also hides where the target ends. By Bayes' rule, that adds to the target's surprisal
the log ratio of two probabilities that a word begins at the next one: with the target visible, and with it
masked.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from clozeit.models.queries import InferenceFunction, Query
from clozeit.models.tokenizer import Tokenizer
from clozeit.pipeline.prediction.boundaries import is_previous_word_boundary
from clozeit.pipeline.prediction.masking import MaskedSpan, build_left_to_right_queries
from clozeit.pipeline.prediction.spans import build_span_queries, measure_spans

Link = tuple[MaskedSpan, MaskedSpan]  # a target, and another word of its sentence


def build_link_queries(tokenizer: Tokenizer, links: Sequence[Link]) -> list[Query]:
    """Return every query that ``measure_links`` makes for ``links`` with ``tokenizer``."""
    targets = [_mask_other_word(tokenizer, target, other) for target, other in links]
    return build_span_queries(tokenizer, targets) + _build_edge_queries(tokenizer, links)


def measure_links(
    tokenizer: Tokenizer,
    links: Sequence[Link],
    surprisal_bits: np.ndarray,
    run_inference: InferenceFunction,
    top_k: int,
) -> pd.DataFrame:
    """Return ``support_bits``, ``edge_bits`` and ``net_support_bits`` for each link.

    Args:
        tokenizer: The model's tokenizer.
        links: Pairs of a target and another word of its sentence.
        surprisal_bits: The surprisal of each link's target in the intact sentence.
        run_inference: The model's inference function.
        top_k: The number of candidates, which only selects the cache.
    """
    targets = [_mask_other_word(tokenizer, target, other) for target, other in links]
    support_bits = measure_spans(tokenizer, targets, run_inference, top_k)["surprisal_bits"] - surprisal_bits
    log_boundary = run_inference(_build_edge_queries(tokenizer, links), top_k)["log_boundary"]
    target_visible, target_masked = log_boundary.astype(float).reshape(-1, 2).T
    edge_bits = np.zeros(len(links))
    edge_bits[[_is_next_word(tokenizer, *link) for link in links]] = target_visible - target_masked
    return pd.DataFrame(
        {"support_bits": support_bits, "edge_bits": edge_bits, "net_support_bits": support_bits - edge_bits}
    )


def _build_edge_queries(tokenizer: Tokenizer, links: Sequence[Link]) -> list[Query]:
    """Return two queries for the first token of each target's next word: target visible, then masked."""
    queries = []
    for target, other in links:
        if _is_next_word(tokenizer, target, other):
            for span in (other, _mask_other_word(tokenizer, other, target)):
                queries.append(
                    build_left_to_right_queries(
                        span.encoded.ids, span.first, span.last, tokenizer.mask_token_id
                    )[0]
                )
    return queries


def _mask_other_word(tokenizer: Tokenizer, span: MaskedSpan, other: MaskedSpan) -> MaskedSpan:
    """Return ``span`` in a sentence in which ``other`` is masked, except for a token that they share."""
    assert tokenizer.mask_token_id is not None
    masked_indices = set(range(other.first, other.last)) - set(range(span.first, span.last))
    ids = tuple(
        tokenizer.mask_token_id if index in masked_indices else token
        for index, token in enumerate(span.encoded.ids)
    )
    return span._replace(encoded=replace(span.encoded, ids=ids))


def _is_next_word(tokenizer: Tokenizer, target: MaskedSpan, other: MaskedSpan) -> bool:
    return target.first < target.last == other.first and is_previous_word_boundary(tokenizer, other)
