"""One model's per-word and per-sentence tables for one shard of a study."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from clozeit.pipeline.annotation.frequency import Frequencies
from clozeit.pipeline.rows import (
    add_model_column,
    build_alternative_rows,
    build_candidate_rows,
    build_region_rows,
    build_sentence_rows,
    build_word_rows,
    compute_sentence_surprisal,
    join_predictions,
    select_single_word_alternatives,
)
from clozeit.pipeline.scoring.scorer import Scorer
from clozeit.schema.keys import SENTENCE_KEY, TARGET_KEY
from clozeit.schema.measures import SENTENCE_SURPRISAL
from clozeit.schema.records import SCRAMBLED

_LIKELIHOOD_DTYPES = {"pll_original_bits": "float64", "pll_word_l2r_bits": "float64", "n_pieces": "Int64"}


class ScoredShard(NamedTuple):
    """A shard's tables, and the token ids whose embeddings are exported."""

    tables: dict[str, pd.DataFrame]  # only scrambled_words has rows in the scrambled order
    target_token_ids: dict[tuple[str, str], Sequence[int]]  # by a target's word and tokens
    candidate_token_ids: dict[str, int]  # by a candidate's token


def build_scored_tables(
    model: str,
    texts: pd.DataFrame,
    targets: pd.DataFrame,
    predictions: Mapping[str, pd.DataFrame],
    scorer: Scorer,
    frequencies: Frequencies,
    has_causal_model: bool,
) -> ScoredShard:
    """Score the sentences of one shard.

    Args:
        model: The name of the model.
        texts: The annotation's texts, which may cover more sentences than the shard.
        targets: The annotation's targets, likewise.
        predictions: The shard's tables of ``Predictions``, by field name.
        scorer: The scorer of the candidates and the alternatives.
        frequencies: The study's frequency list.
        has_causal_model: Whether any model of the study is causal. Such a model always has likelihoods,
            and the rows of all models share one file.
    """
    likelihoods, form_tokens = predictions["sentences"], predictions["form_pieces"]
    texts = texts[texts["sentence_id"].isin(likelihoods["sentence_id"])]
    targets = targets[targets["sentence_id"].isin(likelihoods["sentence_id"])]
    predicted = join_predictions(targets, predictions["words"])
    predicted[SENTENCE_SURPRISAL] = compute_sentence_surprisal(predicted, likelihoods)
    scores = scorer.score_predictions(predicted, predictions["candidates"])
    words = build_word_rows(model, predicted, scores.words)
    if has_causal_model:
        likelihoods = likelihoods.reindex(columns=[*SENTENCE_KEY, *_LIKELIHOOD_DTYPES]).astype(
            _LIKELIHOOD_DTYPES
        )

    tables = {
        "words": words,
        "candidates": build_candidate_rows(model, scores.candidates, frequencies),
        "sentences": build_sentence_rows(model, texts, form_tokens, words, likelihoods),
        "by_weights": add_model_column(scores.by_weights, model),
        "form_pieces": add_model_column(form_tokens, model),
        "piece_ids": predicted[[*TARGET_KEY, "piece_ids"]],
    }
    if "word_candidates" in predictions:
        tables["word_candidates"] = add_model_column(predictions["word_candidates"], model)
    if "spans" in predictions:
        tables |= _build_span_tables(model, predictions["spans"], predicted, scorer, frequencies)
    tables = {name: frame[frame["order"] != SCRAMBLED] for name, frame in tables.items()}
    if (texts["order"] == SCRAMBLED).any():
        tables["scrambled_words"] = words[words["order"] == SCRAMBLED].merge(
            texts[[*SENTENCE_KEY, "text"]], on=SENTENCE_KEY
        )

    spellings = zip(predicted["word"], predicted["pieces"], strict=True)
    target_token_ids = dict(zip(spellings, predicted["piece_ids"], strict=True))
    candidates = scores.candidates.drop_duplicates("piece")
    candidate_token_ids = dict(zip(candidates["piece"], candidates["piece_id"], strict=True))
    return ScoredShard(tables, target_token_ids, candidate_token_ids)


def _build_span_tables(
    model: str, spans: pd.DataFrame, words: pd.DataFrame, scorer: Scorer, frequencies: Frequencies
) -> dict[str, pd.DataFrame]:
    """Return the tables ``regions`` and ``alternatives``, without one that has no rows."""
    pairs = select_single_word_alternatives(spans, words)
    scores = pairs[[*SENTENCE_KEY, "alternative"]].join(scorer.score_fillers(pairs, pairs["filler"].tolist()))
    tables = {
        "regions": build_region_rows(model, spans),
        "alternatives": build_alternative_rows(model, spans, scores, frequencies),
    }
    return {name: frame for name, frame in tables.items() if len(frame)}
