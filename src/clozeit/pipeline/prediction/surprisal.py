"""The measures of a masked word and of a sentence, from the predictions for their queries."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from clozeit.core.diagnostics import Diagnostic
from clozeit.core.errors import ClozeitError
from clozeit.models.queries import CAUSAL, MASKED, InferenceFunction, Query
from clozeit.models.tokenizer import SubwordToken, Tokenizer
from clozeit.pipeline.prediction.boundaries import build_word_end_queries, compute_surprisals
from clozeit.pipeline.prediction.masking import (
    EncodedSentence,
    MaskedSpan,
    build_left_to_right_queries,
    build_sentence_queries,
    build_single_mask_query,
    is_unmarked_word_start,
)


class MeasuredWords(NamedTuple):
    """The measures of some masked words, and their candidates."""

    words: pd.DataFrame  # a row for each span
    candidates: pd.DataFrame  # its column "span_index" is a row number of ``words``


def build_word_queries(tokenizer: Tokenizer, spans: Sequence[MaskedSpan]) -> list[Query]:
    """Return every query that ``measure_words`` makes for ``spans`` with ``tokenizer``.

    The order is: a single mask for each span, each token of the multi-token spans, then the word ends.
    """
    queries = [build_single_mask_query(span, tokenizer.mask_token_id) for span in spans]
    for span in spans:
        if span.last - span.first > 1:  # for one token, the single-mask query gives the surprisal
            queries += build_left_to_right_queries(
                span.encoded.ids, span.first, span.last, tokenizer.mask_token_id
            )
    return queries + build_word_end_queries(tokenizer, spans)


def validate_top_k(tokenizer: Tokenizer, top_k: int) -> None:
    """Raise if ``top_k`` is not between 1 and the vocabulary size of ``tokenizer``."""
    if not 1 <= top_k <= tokenizer.vocab_size:
        hint = f"set it between 1 and the model's vocabulary size, {tokenizer.vocab_size}"
        raise ClozeitError(Diagnostic(f"top_k={top_k} is out of range", hint=hint))


def measure_words(
    tokenizer: Tokenizer, spans: Sequence[MaskedSpan], run_inference: InferenceFunction, top_k: int
) -> MeasuredWords:
    """Return the measures and the ``top_k`` candidates of each of ``spans``.

    ``tokenizer`` and ``run_inference`` belong to the same model.
    """
    validate_top_k(tokenizer, top_k)
    token_counts = np.array([len(span.ids) for span in spans], np.int64)
    is_multi_token = token_counts > 1
    multi_token_counts = token_counts[is_multi_token]
    predictions = run_inference(build_word_queries(tokenizer, spans), top_k)
    single_mask_predictions, token_predictions, end_predictions = np.split(
        predictions, [len(spans), len(spans) + multi_token_counts.sum()]
    )
    log_p, start_predictions = single_mask_predictions["log_p"].astype(float), single_mask_predictions.copy()
    log_p[is_multi_token] = sum_segments(token_predictions["log_p"], multi_token_counts)
    start_predictions[is_multi_token] = token_predictions[multi_token_counts.cumsum() - multi_token_counts]
    candidates = _build_candidate_table(tokenizer, spans, single_mask_predictions, top_k)
    words = {
        "n_pieces": token_counts,
        "pieces": pd.array([tokenizer.format_tokens(span.ids) for span in spans], "str"),
        "piece_ids": pd.Series([list(span.ids) for span in spans], dtype=object),
        "target_rank": pd.Series(single_mask_predictions["rank"], dtype="Int64").mask(is_multi_token),
        "hit": _is_target(candidates, spans).reshape(-1, top_k).any(axis=1),
        **compute_surprisals(tokenizer, spans, log_p, start_predictions, end_predictions),
        "entropy_bits": single_mask_predictions["entropy"].astype(float),
        "kind": pd.array([CAUSAL if tokenizer.is_causal else MASKED] * len(spans), "str"),
    }
    return MeasuredWords(pd.DataFrame(words), candidates)


def _build_candidate_table(
    tokenizer: Tokenizer, spans: Sequence[MaskedSpan], predictions: np.ndarray, top_k: int
) -> pd.DataFrame:
    """Return each span's likeliest tokens. Millions of rows share a few thousand tokens, decoded once."""
    top_ids = predictions["top_ids"].astype(np.int64).ravel()
    codes, distinct_ids = pd.factorize(top_ids)
    tokens = [tokenizer.get_token(token_id) for token_id in distinct_ids.tolist()]
    span_indices = np.repeat(np.arange(len(spans)), top_k)
    is_unmarked = np.array([is_unmarked_word_start(tokenizer, span) for span in spans], bool)
    starts_word = np.array([token.starts_word for token in tokens], bool)[codes] | is_unmarked[span_indices]
    is_word = np.array([token.is_alphabetic for token in tokens], bool)[codes] & starts_word
    candidate_texts = pd.array([token.text for token in tokens], "str").take(codes)
    for index, span in enumerate(spans):
        if span.leading_punctuation:
            rows = slice(index * top_k, (index + 1) * top_k)
            span_tokens = [tokens[code] for code in codes[rows]]
            words = [_strip_leading_punctuation(tokenizer, span, token) for token in span_tokens]
            is_word[rows] = [bool(word) for word in words]
            candidate_texts[rows] = [
                word or token.text for word, token in zip(words, span_tokens, strict=True)
            ]
    if tokenizer.drops_accents:
        texts = candidate_texts.tolist()
        for row in np.flatnonzero(is_word):
            texts[row] = tokenizer.restore_accents(texts[row], spans[span_indices[row]].word)
        candidate_texts = pd.array(texts, "str")
    candidates = {
        "span_index": span_indices,
        "candidate_rank": np.tile(np.arange(1, top_k + 1), len(spans)),
        "candidate": candidate_texts,
        "piece": pd.array([token.name for token in tokens], "str").take(codes),
        "piece_id": top_ids,
        "probability": np.exp2(predictions["top_log_p"].astype(float).ravel()),
        "is_word": is_word,
    }
    return pd.DataFrame(candidates)


def _strip_leading_punctuation(tokenizer: Tokenizer, span: MaskedSpan, token: SubwordToken) -> str:
    """Return the word in ``token`` if it has the leading punctuation of ``span``, else an empty string."""
    word = token.text.removeprefix(span.leading_punctuation)
    has_same_prefix = (
        token.text.startswith(span.leading_punctuation)
        and token.starts_word == tokenizer.get_token(span.ids[0]).starts_word
    )
    return word if has_same_prefix and word.isalpha() else ""


def _is_target(candidates: pd.DataFrame, spans: Sequence[MaskedSpan]) -> np.ndarray:
    codes, distinct_texts = pd.factorize(candidates["candidate"])
    candidate_texts = np.array([text.lower() for text in distinct_texts], object)[codes]
    targets = np.array([span.word.lower() for span in spans], object)[candidates["span_index"]]
    return candidates["is_word"].to_numpy() & (candidate_texts == targets)


def build_likelihood_queries(tokenizer: Tokenizer, sentences: Sequence[EncodedSentence]) -> list[Query]:
    """Return every query that ``measure_sentences`` makes for ``sentences`` with ``tokenizer``."""
    return [
        query
        for sentence in sentences
        for queries in build_sentence_queries(sentence, tokenizer.mask_token_id)
        for query in queries
    ]


def measure_sentences(
    tokenizer: Tokenizer, sentences: Sequence[EncodedSentence], run_inference: InferenceFunction, top_k: int
) -> pd.DataFrame:
    """Return both pseudo-log-likelihoods of each of ``sentences``.

    Each is the summed log2 probability of every token, punctuation included. For a causal model both are the
    true log-likelihood. ``tokenizer`` and ``run_inference`` belong to the same model, and ``top_k`` only
    selects the cache.
    """
    queries = build_likelihood_queries(tokenizer, sentences)
    counts = np.repeat(np.array([len(encoded.starts) for encoded in sentences], np.int64), 2)
    sums = sum_segments(run_inference(queries, top_k)["log_p"], counts)
    return pd.DataFrame(sums.reshape(-1, 2), columns=["pll_original_bits", "pll_word_l2r_bits"])


def sum_segments(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the sums of consecutive runs of ``values``, whose lengths are ``counts``."""
    return np.bincount(np.repeat(np.arange(len(counts)), counts), values, len(counts)).astype(float)
