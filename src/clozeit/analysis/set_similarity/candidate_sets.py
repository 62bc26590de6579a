"""The set similarity between each sentence's masked words and the model's top candidates for them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clozeit.analysis.set_similarity.arrays import Array
from clozeit.analysis.set_similarity.averages import summarize_similarities
from clozeit.analysis.set_similarity.chance_baseline import iter_baseline_draws, shuffle_sentences
from clozeit.analysis.set_similarity.methods import (
    SimilarityMethod,
    build_method,
    build_undefined_method,
    compare_sets,
)
from clozeit.analysis.set_similarity.pooling import apply_sif_weights
from clozeit.analysis.set_similarity.transport import disable_pot_torch_backend
from clozeit.pipeline.annotation.frequency import Frequencies
from clozeit.pipeline.scoring.cosine import compute_word_vectors
from clozeit.schema.keys import DOCUMENT_CLUSTER, SENTENCE_KEY, TARGET_KEY
from clozeit.schema.set_methods import DISTANCE_METHODS, WEIGHTED_METHODS

_SIDE_LABELS = {"x": "the masked words", "y": "the candidates", "": "the two sets"}
_SET_COLUMNS = [
    "model", "sentence_id", "genre", "order", "method", "is_distance", "masked", "guesses_not_words",
]  # fmt: skip
_SCORE_DTYPES = {"similarity": "float64", "chance": "float64", "chance_draws": "int64", "note": "str"}
_SETS_PER_BATCH = 512


def build_set_similarity_tables(
    model: str,
    words: pd.DataFrame,
    candidates: pd.DataFrame,
    embeddings: np.ndarray,
    methods: Sequence[str],
    seed: int,
    frequencies: Frequencies | None,
) -> dict[str, pd.DataFrame]:
    """Build one model's set-similarity tables.

    Args:
        model: The value of the ``model`` column.
        words: One row for each target.
        candidates: The model's ranked candidates for each target.
        embeddings: The model's input embeddings, indexed by token id.
        methods: The names of the set-similarity methods.
        seed: The seed of the shuffle behind the chance baseline.
        frequencies: The unigram frequencies, which only the SIF methods use.

    Returns:
        ``set_similarity_sentences``, with a row for each sentence, order and method, and ``set_similarity``,
        with its means by genre, order and method.
    """
    disable_pot_torch_backend()
    targets = words[[*TARGET_KEY, "genre", "piece_ids", "zipf"]]
    targets = targets.merge(select_top_candidates(candidates), on=TARGET_KEY, validate="1:1")
    targets = shuffle_sentences(targets.assign(is_nonword=~targets["is_word"].astype(bool)), seed)
    sets = targets.groupby(["sentence_id", "genre", "order"], sort=False, as_index=False).agg(
        masked=("target_id", "size"), guesses_not_words=("is_nonword", "sum")
    )
    baseline_draws = list(iter_baseline_draws(sets))
    method_tables = []
    for method_name in dict.fromkeys(methods):
        rows = _score_sets(method_name, targets, sets, baseline_draws, embeddings, frequencies)
        scores = pd.DataFrame(rows, columns=list(_SCORE_DTYPES))
        method_tables.append(
            sets.assign(method=method_name, is_distance=method_name in DISTANCE_METHODS).join(scores)
        )
    if not method_tables:
        method_tables.append(sets[:0].assign(method="", is_distance=False, **dict.fromkeys(_SCORE_DTYPES)))
    scored_sets = pd.concat(method_tables).astype(_SCORE_DTYPES)
    in_corpus_order = words[SENTENCE_KEY].drop_duplicates().merge(scored_sets, on=SENTENCE_KEY)
    sentences = in_corpus_order.assign(model=model)[[*_SET_COLUMNS, *_SCORE_DTYPES]]
    documents = words.groupby("sentence_id")[DOCUMENT_CLUSTER].first()
    averages = summarize_similarities(sentences.join(documents, on="sentence_id"))
    return {"set_similarity": averages, "set_similarity_sentences": sentences}


def select_top_candidates(candidates: pd.DataFrame) -> pd.DataFrame:
    """Return each target's top-ranked word in ``candidates``, or its top-ranked token if none is a word.

    No target is dropped, because the model performs worst where none of its candidates is a word.
    """
    ranked = candidates[[*TARGET_KEY, "candidate_rank", "candidate", "piece_id", "is_word"]]
    return ranked.sort_values(["is_word", "candidate_rank"], ascending=[False, True]).drop_duplicates(
        TARGET_KEY
    )


@dataclass(frozen=True)
class _SetBuilder:
    """Builds sets on demand, because all the vectors of a large study would take gigabytes."""

    embeddings: np.ndarray
    offsets: NDArray[np.intp]  # set i has the targets offsets[i]:offsets[i + 1]
    target_token_ids: list[Sequence[int]]
    candidate_token_ids: NDArray[np.intp]
    probabilities: tuple[Array, Array] | None  # of the targets and of the candidates, for SIF

    def iter_target_sets(self) -> Iterator[Array]:
        for batch_start in range(0, len(self.offsets) - 1, _SETS_PER_BATCH):
            offsets = self.offsets[batch_start : batch_start + _SETS_PER_BATCH + 1]
            batch = slice(offsets[0], offsets[-1])
            vectors = compute_word_vectors(self.embeddings, self.target_token_ids[batch]).astype(np.float64)
            if self.probabilities:
                vectors = apply_sif_weights(vectors, self.probabilities[0][batch])
            yield from np.split(vectors, offsets[1:-1] - offsets[0])

    def embed_candidates(self, target_indices: NDArray[np.intp]) -> Array:
        vectors = self.embeddings[self.candidate_token_ids[target_indices]].astype(np.float64)
        if self.probabilities:
            return apply_sif_weights(vectors, self.probabilities[1][target_indices])
        return vectors

    def build_candidate_set(self, set_index: int) -> Array:
        return self.embed_candidates(np.arange(self.offsets[set_index], self.offsets[set_index + 1]))

    def iter_all_sets(self) -> Iterator[Array]:
        for set_index, target_set in enumerate(self.iter_target_sets()):
            yield from (target_set, self.build_candidate_set(set_index))


def _score_sets(
    method_name: str,
    targets: pd.DataFrame,
    sets: pd.DataFrame,
    baseline_draws: Sequence[NDArray[np.intp]],
    embeddings: np.ndarray,
    frequencies: Frequencies | None,
) -> Iterator[tuple[float, float, int, str]]:
    """Yield the values of the ``_SCORE_DTYPES`` columns for each row of ``sets``."""
    probabilities = None
    method: SimilarityMethod | None = None
    if method_name in WEIGHTED_METHODS:
        if frequencies is None or frequencies.describe()["kind"] == "ranks":
            method = build_undefined_method("it needs a frequency list with counts, not ranks alone")
        else:
            candidate_zipf = frequencies.lookup(targets["candidate"])["zipf"].mask(targets["is_nonword"])
            probabilities = _convert_zipf(targets["zipf"]), _convert_zipf(candidate_zipf)
    builder = _SetBuilder(
        embeddings=np.asarray(embeddings),
        offsets=np.concatenate(([0], sets["masked"].to_numpy().cumsum())),
        target_token_ids=targets["piece_ids"].tolist(),
        candidate_token_ids=targets["piece_id"].to_numpy(np.intp),
        probabilities=probabilities,
    )
    method = method or build_method(method_name, builder.iter_all_sets())
    sets_with_draws = zip(builder.iter_target_sets(), baseline_draws, strict=True)
    for set_index, (target_set, draws) in enumerate(sets_with_draws):
        candidate_sets = [builder.build_candidate_set(set_index), *builder.embed_candidates(draws)]
        observed, *baselines = compare_sets(method, target_set, candidate_sets)
        chance_scores = [baseline.value for baseline in baselines if not baseline.reason]
        if observed.reason:
            yield math.nan, math.nan, 0, f"no value for {_SIDE_LABELS[observed.side]}: {observed.reason}"
        elif not chance_scores:
            yield observed.value, math.nan, 0, "no chance level: too few usable candidates in other sentences"
        else:
            yield observed.value, math.fsum(chance_scores) / len(chance_scores), len(chance_scores), ""


def _convert_zipf(zipf: pd.Series) -> Array:
    """Return the unigram probabilities for the Zipf frequencies ``zipf``, 0 where one is missing."""
    return 10 ** (zipf.to_numpy(float, na_value=-np.inf) - 9)
