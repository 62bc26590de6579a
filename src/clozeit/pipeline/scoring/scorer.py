"""A study's scores: of each candidate, and of each target by its best candidate and against chance."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clozeit.config.schema import ScoreWeights
from clozeit.models.prepared import load_embeddings
from clozeit.models.queries import Checkpoint
from clozeit.pipeline.annotation.frequency import Frequencies
from clozeit.pipeline.scoring.candidate_scores import (
    CandidateScores,
    ScoringTarget,
    build_target,
    build_weight_matrix,
    find_group_argmax,
    format_reason,
    iter_encoder_inputs,
    score_candidates,
)
from clozeit.pipeline.scoring.chance import ChanceBaseline, ChanceKey, correct_for_chance
from clozeit.pipeline.scoring.cosine import compute_row_cosines, compute_word_vectors
from clozeit.pipeline.scoring.embedding_statistics import load_embedding_statistics
from clozeit.pipeline.scoring.encoder import Encoder
from clozeit.schema.keys import TARGET_KEY
from clozeit.schema.measures import SCORE_COMPONENTS
from clozeit.schema.records import Analysis

ALTERNATIVE_WEIGHTS = {
    "equal": ScoreWeights(morphological=1, lexical=1, syntactic=1, semantic=1),
    "no semantic": ScoreWeights(semantic=0),
    "meaning only": ScoreWeights(morphological=0, syntactic=0),
    "semantic only": ScoreWeights(morphological=0, lexical=0, syntactic=0),
}
FIRST_TOKEN_REASON = "the target's own first token"
_CANDIDATE_BLOCK_SIZE = 2048  # candidates whose embeddings are in memory together


@dataclass(frozen=True)
class Scores:
    """The scores by target, by candidate, and by target and alternative weighting."""

    words: pd.DataFrame
    candidates: pd.DataFrame
    by_weights: pd.DataFrame


class Scorer:
    """Scores a study chunk by chunk. A target's results do not depend on the other targets."""

    def __init__(
        self,
        frequencies: Frequencies,
        weights: ScoreWeights,
        seed: int,
        checkpoint: Checkpoint,
        encoder: Encoder | None = None,
    ) -> None:
        self._weights = build_weight_matrix([weights, *ALTERNATIVE_WEIGHTS.values()])
        self._encoder, self._chance = encoder, ChanceBaseline(frequencies, self._weights, seed, encoder)
        self._embeddings = np.asarray(load_embeddings(checkpoint))
        self._embedding_statistics = load_embedding_statistics(checkpoint)

    def prepare_shards(
        self, shards: Iterable[tuple[pd.DataFrame, pd.DataFrame]], executor: Executor | None = None
    ) -> None:
        """Compute the chance scores of all ``shards`` together, so that ``score_predictions`` is faster.

        Args:
            shards: For each shard, the arguments of ``score_predictions``.
            executor: Where the encoder embeds the words meanwhile. It is one thread or one process.
        """

        def prefetch(pairs: Iterable[tuple[ScoringTarget, Iterable[str]]]) -> None:
            if self._encoder and executor:
                self._encoder.prefetch_words(iter_encoder_inputs(pairs), executor)

        chance_keys: dict[ChanceKey, None] = {}
        for words, candidates in shards:
            targets, target_indices = _build_targets(words), _find_target_rows(words, candidates)
            is_word = candidates["is_word"].to_numpy(bool)
            counts = _count_candidates(target_indices, is_word, len(words))
            chance_keys |= dict.fromkeys(zip(targets, counts, strict=True))
            prefetch(
                _iter_word_candidates(targets, target_indices[is_word], candidates["candidate"][is_word])
            )
        prefetch(self._chance.iter_samples(chance_keys))
        self._chance.precompute_scores(chance_keys)
        if self._encoder:
            self._encoder.wait_for_prefetch()

    def score_predictions(self, words: pd.DataFrame, candidates: pd.DataFrame) -> Scores:
        """Score ``candidates``, and each target in ``words`` by its best candidate and against chance."""
        targets, target_indices = _build_targets(words), _find_target_rows(words, candidates)
        is_word = candidates["is_word"].to_numpy(bool)
        probability = candidates["probability"].to_numpy(float)
        texts = candidates["candidate"].to_numpy(object)

        # Group the word candidates by target, the most probable first, so that it wins a tie.
        scored_rows = np.flatnonzero(is_word)
        rank = candidates["candidate_rank"].to_numpy(int)
        sort_keys = (rank[scored_rows], -probability[scored_rows], target_indices[scored_rows])
        scored_rows = scored_rows[np.lexsort(sort_keys)]
        row_targets = [targets[row] for row in target_indices[scored_rows].tolist()]
        scored_targets, starts = np.unique(target_indices[scored_rows], return_index=True)
        candidate_counts = _count_candidates(target_indices, is_word, len(words))
        row_texts = texts[scored_rows].tolist()
        candidate_scores = score_candidates(row_targets, row_texts, self._weights, self._encoder)
        chance_values = self._chance.compute_chance_scores(targets, candidate_counts)
        candidate_scores = self._chance.verify_relatedness(row_targets, candidate_scores)
        measures = self._compute_cosine_columns(words, candidates, target_indices)
        measures = measures.join(_build_score_frame(candidate_scores, scored_rows))
        is_hit = np.array(
            [semantic_reason == "same word" for semantic_reason, _ in candidate_scores.reasons], dtype=bool
        )
        # A candidate equal to the target's first token may be a prefix of the target, not a separate word.
        first_token_ids = np.array(
            [token_ids[0] if len(token_ids) > 1 else -1 for token_ids in words["piece_ids"]], dtype=int
        )
        is_first_token = candidates["piece_id"].to_numpy(int) == first_token_ids[target_indices]
        is_first_token[scored_rows[is_hit]] = False
        reason = measures["reason"].fillna("not a word")
        measures["reason"] = reason.mask(is_first_token, f"{FIRST_TOKEN_REASON}; " + reason)
        measures["first_piece"] = is_first_token

        best_rows = np.full(len(words), -1)
        best_rows[scored_targets] = scored_rows[
            find_group_argmax(candidate_scores.scores[:, 0] + is_hit, starts)
        ]
        scores = np.zeros((len(words), self._weights.shape[1]))
        scores[scored_targets] = np.maximum.reduceat(candidate_scores.scores, starts)
        chance_scores, chance_components = np.hsplit(chance_values.clip(0, 1), [scores.shape[1]])
        corrected_scores = correct_for_chance(scores, chance_scores)

        inflects = np.array([target.frame.inflects for target in targets], dtype=bool)
        chance_components[~inflects, 0] = np.nan
        chance_components[best_rows < 0] = np.nan
        best_candidates = measures.assign(best_candidate=pd.array(texts, dtype="str"))
        best_candidates = best_candidates.reindex(best_rows).reset_index(drop=True)
        missing_count = best_candidates[list(SCORE_COMPONENTS)].isna().sum(axis=1)
        # The morphological score does not apply to a target that does not inflect.
        undefined_count = missing_count.where(inflects, missing_count - 1)
        probability_mass = np.bincount(target_indices, probability, len(words))
        weighted_sum = np.bincount(
            target_indices[scored_rows], probability[scored_rows] * candidate_scores.scores[:, 0], len(words)
        )
        keys = words[TARGET_KEY].reset_index(drop=True)
        scored_words = keys.join(best_candidates[["best_candidate", *measures]]).assign(
            linguistic_score=scores[:, 0],
            reason=best_candidates["reason"].fillna("no word candidate"),
            first_piece=best_candidates["first_piece"].eq(True),
            unjudged_parts=undefined_count.astype("Int64").mask(best_rows < 0),
            weighted_score=np.divide(
                weighted_sum, probability_mass, out=np.zeros(len(words)), where=probability_mass > 0
            ).clip(0, 1),
            chance_score=chance_scores[:, 0],
            corrected_score=corrected_scores[:, 0],
            **{
                f"chance_{component}": chance_components[:, index]
                for index, component in enumerate(SCORE_COMPONENTS)
            },
        )
        repeated_keys = keys.loc[keys.index.repeat(len(ALTERNATIVE_WEIGHTS))].reset_index(drop=True)
        by_weights = repeated_keys.assign(
            weights=pd.array(list(ALTERNATIVE_WEIGHTS) * len(words), dtype="str"),
            linguistic_score=scores[:, 1:].ravel(),
            corrected_score=corrected_scores[:, 1:].ravel(),
        )
        return Scores(scored_words, candidates.reset_index(drop=True).join(measures), by_weights)

    def score_fillers(self, words: pd.DataFrame, fillers: Sequence[str]) -> pd.DataFrame:
        """Score each of ``fillers`` as a candidate for the target in the same row of ``words``."""
        targets = _build_targets(words)
        candidate_scores = score_candidates(targets, list(fillers), self._weights, self._encoder)
        return _build_score_frame(self._chance.verify_relatedness(targets, candidate_scores), words.index)

    def _compute_cosine_columns(
        self, words: pd.DataFrame, candidates: pd.DataFrame, target_indices: np.ndarray
    ) -> pd.DataFrame:
        target_token_ids, token_ids = words["piece_ids"].tolist(), candidates["piece_id"].to_numpy(int)
        mean, standard_deviation = self._embedding_statistics
        values = np.empty((len(token_ids), 2))
        for start in range(0, len(token_ids), _CANDIDATE_BLOCK_SIZE):
            block = slice(start, start + _CANDIDATE_BLOCK_SIZE)
            rows, inverse = np.unique(target_indices[block], return_inverse=True)
            target_vectors = compute_word_vectors(self._embeddings, [target_token_ids[row] for row in rows])
            candidate_vectors = self._embeddings[token_ids[block]].astype(np.float32, copy=False)
            values[block, 0] = compute_row_cosines(target_vectors[inverse], candidate_vectors)
            standardized_targets = (target_vectors - mean) / standard_deviation
            values[block, 1] = compute_row_cosines(
                standardized_targets[inverse], (candidate_vectors - mean) / standard_deviation
            )
        return pd.DataFrame(values, columns=["cosine", "cosine_standardised"])


def _find_target_rows(words: pd.DataFrame, candidates: pd.DataFrame) -> np.ndarray:
    """Return the row index in ``words`` of the target of each of ``candidates``."""
    rows = words[TARGET_KEY].assign(row=range(len(words)))
    matches = candidates[TARGET_KEY].merge(rows, how="left", on=TARGET_KEY, validate="m:1")
    return matches["row"].astype(int).to_numpy()


def _iter_word_candidates(
    targets: Sequence[ScoringTarget], target_indices: np.ndarray, texts: pd.Series
) -> Iterator[tuple[ScoringTarget, list[str]]]:
    """Yield each of ``targets`` with those of ``texts`` that ``target_indices`` assigns to it."""
    texts_by_target: list[list[str]] = [[] for _ in targets]
    for target_index, text in zip(target_indices.tolist(), texts.tolist(), strict=True):
        texts_by_target[target_index].append(text)
    yield from zip(targets, texts_by_target, strict=True)


def _count_candidates(target_indices: np.ndarray, is_word: np.ndarray, target_count: int) -> list[int]:
    """Return each target's number of word candidates.

    For a target with none all candidates count, so that it ranks below any target that has one.
    """
    word_counts = np.bincount(target_indices[is_word], minlength=target_count)
    total_counts = np.bincount(target_indices, minlength=target_count)
    return np.where(word_counts > 0, word_counts, total_counts).tolist()


def _build_score_frame(candidate_scores: CandidateScores, index: np.ndarray | pd.Index) -> pd.DataFrame:
    return pd.DataFrame(candidate_scores.components, columns=list(SCORE_COMPONENTS), index=index).assign(
        linguistic_score=candidate_scores.scores[:, 0],
        reason=pd.array([format_reason(reason) for reason in candidate_scores.reasons], dtype="str"),
    )


def _build_targets(words: pd.DataFrame) -> list[ScoringTarget]:
    names = ("word", "upos", "lemma", "feats", "deprel", "agreement", "analysed_by")
    columns = (words[name].astype("str").fillna("").tolist() for name in names)
    return [
        build_target(word, Analysis(upos, lemma, feats, deprel), agreement, is_lemma_fixed=source != "spacy")
        for word, upos, lemma, feats, deprel, agreement, source in zip(*columns, strict=True)
    ]
