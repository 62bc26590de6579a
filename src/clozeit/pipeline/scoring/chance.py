"""The chance level: the expected score of random words with the target's part of speech and frequency."""

import random
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import accumulate, chain, compress, pairwise
from math import ceil, comb

import numpy as np

from clozeit.italian.morphology.tagged_words import load_tagged_words
from clozeit.pipeline.annotation.frequency import Frequencies
from clozeit.pipeline.scoring.candidate_scores import (
    CandidateScores,
    ScoringTarget,
    score_candidates,
)
from clozeit.pipeline.scoring.encoder import Encoder
from clozeit.pipeline.scoring.semantics import DISTANT_REASON, RELATED_REASONS

MIN_SAMPLE_SIZE = 40  # random words scored for each target
WINDOW_FACTOR = 3  # the sample is drawn from this many times as many words, the nearest in frequency
MIN_CORRECTION_DENOMINATOR = 0.1
RELATEDNESS_QUANTILE = 0.9  # of the random words' semantic scores, which a related candidate must exceed
_TARGET_BATCH_SIZE = 2000  # targets whose random words are scored together

ChanceKey = tuple[ScoringTarget, int]  # a target and its number of candidates


class _WordPool:
    """A frequency list's words, indexed by part of speech."""

    def __init__(self, ranked_words: Sequence[str]) -> None:
        self._word_count = len(ranked_words)
        self.index_by_word = {word: index for index, word in enumerate(ranked_words)}
        self.indices_by_upos: defaultdict[str, list[int]] = defaultdict(list)
        self._words_by_upos: defaultdict[str, list[str]] = defaultdict(list)
        tags = load_tagged_words()
        for index, word in enumerate(ranked_words):
            if upos := tags.get(word):
                self.indices_by_upos[upos].append(index)
                self._words_by_upos[upos].append(word)

    def find_nearest(self, word: str, upos: str, count: int) -> list[str]:
        """Return the ``count`` words with ``upos`` nearest in rank to ``word``, which is last if absent."""
        indices = self.indices_by_upos[upos]
        word_index = self.index_by_word.get(word, self._word_count)
        start = max(0, min(bisect_left(indices, word_index) - count // 2, len(indices) - count - 1))
        window = self._words_by_upos[upos][start : start + count + 1]
        if word in window:
            window.remove(word)
        return window[:count]


@cache
def _load_default_pool() -> _WordPool:
    return _WordPool(list(load_tagged_words()))


class ChanceBaseline:
    """Scores of random words, matched to a target in part of speech and in rank in ``frequencies``."""

    def __init__(
        self, frequencies: Frequencies | None, weights: np.ndarray, seed: int, encoder: Encoder | None = None
    ) -> None:
        self._study_pool = self._default_pool = _load_default_pool()
        if frequencies is not None and frequencies.describe()["kind"] != "shares":
            self._study_pool = _WordPool(frequencies.ranked_words)
        self._weights, self._seed, self._encoder = weights, seed, encoder
        self._chance_scores: dict[ChanceKey, np.ndarray] = {}
        # The semantic scores that a related candidate must exceed, with and without the encoder.
        self._thresholds: dict[ScoringTarget, list[float]] = {}
        self.sample_words = lru_cache(maxsize=50_000)(self._sample_words)

    def _sample_words(self, word: str, upos: str, count: int) -> Sequence[str]:
        """Return ``count`` random words for a target. They depend only on ``word``, ``upos`` and the seed."""
        window_size = WINDOW_FACTOR * count
        if len(self._default_pool.indices_by_upos[upos]) < 2:  # a symbol or a foreign word
            upos = "NOUN"
        # A list of nouns has no verbs, and a short list has no words as rare as one that it lacks.
        pool = self._study_pool
        if word not in pool.index_by_word or len(pool.indices_by_upos[upos]) <= window_size:
            pool = self._default_pool
        window = pool.find_nearest(word, upos, window_size)
        sample = random.Random(f"{self._seed} {word}").sample(window, min(count, len(window)))
        return [sampled.capitalize() for sampled in sample] if upos == "PROPN" else sample

    def compute_chance_scores(
        self, targets: Sequence[ScoringTarget], candidate_counts: Sequence[int]
    ) -> np.ndarray:
        """Return the expected maximum score of ``candidate_counts`` random words, for each of ``targets``.

        A row has that score under each weighting, followed by the expected value of each component.
        """
        keys = list(zip(targets, candidate_counts, strict=True))
        self.precompute_scores(keys)
        column_count = sum(self._weights.shape)
        return np.array([self._chance_scores[key] for key in keys]).reshape(len(keys), column_count)

    def precompute_scores(self, keys: Iterable[ChanceKey]) -> None:
        """Compute and cache the chance scores of ``keys``. One large call is faster than several."""
        counts_by_sample = self._group_by_sample(keys)
        scores_by_sample = self._score_samples(list(counts_by_sample))
        for ((target, _), counts), sample_scores in zip(
            counts_by_sample.items(), scores_by_sample, strict=True
        ):
            for count in counts:
                probabilities = _compute_maximum_probabilities(len(sample_scores), count)
                self._chance_scores[target, count] = (probabilities * sample_scores).sum(axis=0)

    def iter_samples(self, keys: Iterable[ChanceKey]) -> Iterator[tuple[ScoringTarget, Sequence[str]]]:
        """Yield each target and the random words that ``precompute_scores`` scores for ``keys``."""
        for target, size in self._group_by_sample(keys):
            yield target, self.sample_words(target.word, target.upos, size)

    def _group_by_sample(self, keys: Iterable[ChanceKey]) -> dict[tuple[ScoringTarget, int], set[int]]:
        """Return the candidate counts of the uncached ``keys``, by target and sample size.

        Targets are ordered by part of speech and rank, so that those of a batch share their random words.
        """
        ranks = self._study_pool.index_by_word
        new_keys = [key for key in keys if key not in self._chance_scores]
        new_keys.sort(key=lambda key: (key[0].upos, ranks.get(key[0].word, len(ranks)), key[0].word))
        counts_by_sample = defaultdict(set)
        for target, count in new_keys:
            counts_by_sample[target, max(MIN_SAMPLE_SIZE, 2 * count)].add(count)
        return counts_by_sample

    def verify_relatedness(
        self, targets: Sequence[ScoringTarget], candidate_scores: CandidateScores
    ) -> CandidateScores:
        """Return ``candidate_scores`` with a "related" reason only where it exceeds the chance level.

        ``targets`` and the rows of ``candidate_scores`` are parallel.
        """
        reasons = list(candidate_scores.reasons)
        rows = [
            row
            for row, (semantic_reason, _) in enumerate(reasons)
            if semantic_reason.endswith(RELATED_REASONS)
        ]
        # It must exceed chance without the encoder too, which alone would relate ragazzo to fiume.
        thresholds = self._compute_thresholds([targets[row] for row in rows])
        is_above_chance = np.all(_stack_semantic_scores(candidate_scores)[rows] > thresholds, axis=1)
        for row in compress(rows, (~is_above_chance).tolist()):
            semantic_reason, morphosyntactic_reason = reasons[row]
            *family_reasons, _ = semantic_reason.split("; ")
            reasons[row] = "; ".join([*family_reasons, DISTANT_REASON]), morphosyntactic_reason
        return replace(candidate_scores, reasons=reasons)

    def _compute_thresholds(self, targets: Sequence[ScoringTarget]) -> np.ndarray:
        new_targets = dict.fromkeys(target for target in targets if target not in self._thresholds)
        for _ in self._score_samples([(target, MIN_SAMPLE_SIZE) for target in new_targets]):
            pass  # scoring a sample records its thresholds
        return np.array([self._thresholds[target] for target in targets]).reshape(-1, 2)

    def _score_samples(self, samples: Sequence[tuple[ScoringTarget, int]]) -> Iterator[np.ndarray]:
        """Score the random words of ``samples``, each a target and a size, and record the thresholds.

        Yields:
            For each sample, a row for each random word, in ascending order of score. The columns are the
            score under each weighting, followed by the score components.
        """
        for start in range(0, len(samples), _TARGET_BATCH_SIZE):
            batch = samples[start : start + _TARGET_BATCH_SIZE]
            words = [self.sample_words(target.word, target.upos, size) for target, size in batch]
            targets = [target for (target, _), sample in zip(batch, words, strict=True) for _ in sample]
            scored = score_candidates(targets, list(chain.from_iterable(words)), self._weights, self._encoder)
            all_components = np.nan_to_num(scored.components)
            all_semantic_scores = np.nan_to_num(_stack_semantic_scores(scored))
            bounds = pairwise(accumulate(map(len, words), initial=0))
            for (target, size), (first_row, end_row) in zip(batch, bounds, strict=True):
                scores, components = scored.scores[first_row:end_row], all_components[first_row:end_row]
                if size == MIN_SAMPLE_SIZE:
                    quantile_index = ceil(RELATEDNESS_QUANTILE * len(components)) - 1
                    semantic_scores = np.sort(all_semantic_scores[first_row:end_row], axis=0)
                    self._thresholds[target] = semantic_scores[quantile_index].tolist()
                order = scores[:, 0].argsort(kind="stable")
                yield np.concatenate([np.sort(scores, axis=0), components[order]], axis=1)


def _stack_semantic_scores(candidate_scores: CandidateScores) -> np.ndarray:
    return np.column_stack([candidate_scores.components[:, -1], candidate_scores.semantic_without_encoder])


def correct_for_chance(score: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """Return (``score`` - ``chance``) / (1 - ``chance``), as in Cohen's kappa.

    The denominator has a lower bound: if only the morphosyntactic components have weight, ``chance`` can
    approach 1, where the quotient would be mostly noise.
    """
    return (score - chance) / np.maximum(1 - chance, MIN_CORRECTION_DENOMINATOR)


@cache
def _compute_maximum_probabilities(sample_size: int, subset_size: int) -> np.ndarray:
    """Return, for each index of a sorted sample, the probability that it is a random subset's maximum."""
    subset_size = min(subset_size, sample_size)
    subset_counts = [comb(rank, subset_size - 1) if subset_size else 0 for rank in range(sample_size)]
    return np.array([count / comb(sample_size, subset_size) for count in subset_counts])[:, None]
