"""The joint surprisal of a span of a sentence, such as a region or an alternative."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from clozeit.models.queries import InferenceFunction, Query
from clozeit.models.tokenizer import Tokenizer
from clozeit.pipeline.prediction.boundaries import build_word_end_queries, compute_surprisals
from clozeit.pipeline.prediction.masking import MaskedSpan, build_left_to_right_queries
from clozeit.pipeline.prediction.surprisal import sum_segments


def build_span_queries(tokenizer: Tokenizer, spans: Sequence[MaskedSpan]) -> list[Query]:
    """Return every query that ``measure_spans`` makes for ``spans`` with ``tokenizer``."""
    queries_by_span = (
        build_left_to_right_queries(span.encoded.ids, span.first, span.last, tokenizer.mask_token_id)
        for span in spans
    )
    return [query for queries in queries_by_span for query in queries] + build_word_end_queries(
        tokenizer, spans
    )


def measure_spans(
    tokenizer: Tokenizer, spans: Sequence[MaskedSpan], run_inference: InferenceFunction, top_k: int
) -> pd.DataFrame:
    """Return the tokens and the surprisals of each of ``spans``, one row for each.

    Tokens are scored from left to right with the later ones masked, so that no word reveals another.
    ``tokenizer`` and ``run_inference`` belong to the same model, and ``top_k`` only selects the cache.
    """
    token_counts = np.array([len(span.ids) for span in spans], np.int64)
    token_predictions, end_predictions = np.split(
        run_inference(build_span_queries(tokenizer, spans), top_k), [token_counts.sum()]
    )
    first_indices = token_counts.cumsum() - token_counts
    start_predictions = np.zeros(len(spans), token_predictions.dtype)
    start_predictions[token_counts > 0] = token_predictions[first_indices[token_counts > 0]]
    return pd.DataFrame(
        {
            "n_pieces": token_counts,
            "pieces": pd.array([tokenizer.format_tokens(span.ids) for span in spans], "str"),
            **compute_surprisals(
                tokenizer,
                spans,
                sum_segments(token_predictions["log_p"], token_counts),
                start_predictions,
                end_predictions,
            ),
        }
    )
