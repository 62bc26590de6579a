"""Evaluation of each method on semantic textual similarity (STS): its correlation with the ratings, x 100.

Protocol A (van Niekerk 2020) is the unweighted mean of the subsets' Pearson correlations. Protocol B (Vargas
et al. 2019) is the mean of the subsets' Spearman correlations, weighted by their numbers of pairs.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from clozeit.analysis.set_similarity import sts_data
from clozeit.analysis.set_similarity.arrays import Array
from clozeit.analysis.set_similarity.lookup import lookup_input_embeddings, lookup_vectors
from clozeit.analysis.set_similarity.methods import build_method, compare_sets
from clozeit.analysis.set_similarity.pooling import compute_centered_ranks
from clozeit.analysis.set_similarity.sts_data import StsSubset, collect_tokens
from clozeit.analysis.set_similarity.token_sets import (
    PADDING_TOKENS,
    WordVectorTable,
    lookup_wordfreq_probabilities,
)
from clozeit.analysis.set_similarity.transport import disable_pot_torch_backend
from clozeit.core.diagnostics import Diagnostic
from clozeit.core.errors import ClozeitError
from clozeit.core.threads import MapFunction
from clozeit.models.queries import Checkpoint
from clozeit.schema.set_methods import DISTANCE_METHODS, MODEL_COMPARISON_METHODS, SET_SIMILARITY_METHODS

_SUBSET_COLUMNS = ["subset", "pairs", "unjudged", "known_tokens", "pearson", "spearman", "spearman_pairs"]

# For these methods, the authors' code replaces an undefined score with 0 instead of dropping the pair.
_ZERO_FILLED_FOR_PEARSON = set(SET_SIMILARITY_METHODS) - DISTANCE_METHODS - MODEL_COMPARISON_METHODS
_ZERO_FILLED_FOR_SPEARMAN = {"mean_cosine", "sif", "sif_pca"}

# The file names of the vectors that the published scores use. spaCy's English vectors perform like GloVe's.
_VECTOR_FAMILY_PATTERNS = {
    "GloVe": r"glove|^en_core_web_lg$",
    "word2vec": r"google|word2vec",
    "fastText": r"fasttext|crawl|\.vec\b",
}


def build_sts_tables(
    checkpoints: Sequence[Checkpoint], vectors: str, map_function: MapFunction = map
) -> dict[str, pd.DataFrame]:
    """Return the tables ``sts`` and ``sts_subsets`` for ``vectors``, ``stsb_italian`` for ``checkpoints``.

    ``map_function`` may distribute the methods among processes.
    """
    disable_pot_torch_backend()
    subset_scores = evaluate_english_sts(sts_data.load_english_subsets(), vectors, map_function)
    return {
        "sts": summarize_by_year(subset_scores),
        "sts_subsets": subset_scores,
        "stsb_italian": evaluate_italian_sts(sts_data.load_italian_subset(), checkpoints),
    }


def evaluate_english_sts(
    subsets_by_year: Mapping[int, Sequence[StsSubset]],
    vectors: str,
    map_function: MapFunction = map,
) -> pd.DataFrame:
    """Return a row for each method and each subset of ``subsets_by_year``, scored with ``vectors``."""
    words = collect_tokens(subset for subsets in subsets_by_year.values() for subset in subsets)
    vectors_by_word = lookup_vectors(vectors, words | set(PADDING_TOKENS))
    if not vectors_by_word.keys() & words:
        raise ClozeitError(
            Diagnostic(
                f"{vectors} has a vector for no word of the STS sentences",
                hint="set sts_vectors to English vectors",
            )
        )
    vector_table = WordVectorTable(vectors_by_word, sts_data.load_english_probabilities(words))
    label = Path(vectors).name if Path(vectors).exists() else vectors
    results = map_function(partial(_evaluate_years, subsets_by_year, vector_table), SET_SIMILARITY_METHODS)
    progress = tqdm(results, "STS", len(SET_SIMILARITY_METHODS), unit="method", disable=None)
    rows = [{"vectors": label, **row} for method_rows in progress for row in method_rows]
    return pd.DataFrame(rows, columns=["vectors", "method", "year", *_SUBSET_COLUMNS])


def _evaluate_years(
    subsets_by_year: Mapping[int, Sequence[StsSubset]], vector_table: WordVectorTable, method_name: str
) -> list[dict[str, Any]]:
    return [
        {"year": year, **row}
        for year, subsets in subsets_by_year.items()
        for row in evaluate_subsets(subsets, vector_table, method_name)
    ]


def evaluate_italian_sts(subset: StsSubset, checkpoints: Sequence[Checkpoint]) -> pd.DataFrame:
    """Return a row for each of ``checkpoints`` and each method, scoring ``subset`` with input embeddings."""
    words = collect_tokens([subset]) | set(PADDING_TOKENS)
    probabilities = lookup_wordfreq_probabilities(words, "it")
    rows = []
    for checkpoint in checkpoints:
        vector_table = WordVectorTable(lookup_input_embeddings(checkpoint, words), probabilities)
        for method in tqdm(SET_SIMILARITY_METHODS, "Italian STS-B", unit="method", disable=None):
            for row in evaluate_subsets([subset], vector_table, method):
                rows.append({"model": checkpoint.name, **row})
    return pd.DataFrame(rows, columns=["model", "method", "pairs", "unjudged", "pearson", "spearman"])


def evaluate_subsets(
    subsets: Sequence[StsSubset], vector_table: WordVectorTable, method_name: str
) -> Iterator[dict[str, Any]]:
    """Yield a row for each of ``subsets``, scored by ``method_name`` with the vectors of ``vector_table``.

    ``sif_pca`` is fitted on all the subsets together.
    """
    texts = (text for subset in subsets for pair in subset.pairs for text in pair)
    method = build_method(
        method_name, filter(len, (vector_table.build_set(text, method_name) for text in texts))
    )
    for subset in subsets:
        set_pairs = ([vector_table.build_set(text, method_name) for text in pair] for pair in subset.pairs)
        scores = np.array([compare_sets(method, x, [y])[0].value for x, y in set_pairs])
        if method_name in DISTANCE_METHODS:
            scores = -scores
        is_defined = ~np.isnan(scores)
        filled_scores = np.nan_to_num(scores)
        pearson_mask = is_defined | (method_name in _ZERO_FILLED_FOR_PEARSON)
        spearman_mask = is_defined | (method_name in _ZERO_FILLED_FOR_SPEARMAN)
        # Rounded, so that the scores of identical sentences tie.
        score_ranks = compute_centered_ranks(filled_scores.round(10)[spearman_mask])
        gold_ranks = compute_centered_ranks(subset.gold[spearman_mask])
        tokens = [token for pair in subset.pairs for text in pair for token in text]
        yield {
            "method": method_name,
            "subset": subset.name,
            "pairs": len(scores),
            "unjudged": int((~is_defined).sum()),
            "known_tokens": len(vector_table.filter_known(tokens)) / len(tokens),
            "pearson": _compute_correlation(filled_scores[pearson_mask], subset.gold[pearson_mask]),
            "spearman": _compute_correlation(score_ranks, gold_ranks),
            "spearman_pairs": int(spearman_mask.sum()),
        }


def summarize_by_year(subset_scores: pd.DataFrame) -> pd.DataFrame:
    """Return the yearly means of ``subset_scores`` and the published scores, by protocol and method."""
    rows = []
    for protocol in "AB":
        for (vectors, method), group in subset_scores.groupby(["vectors", "method"], sort=False):
            row = {"protocol": protocol, "method": method}
            for year, year_scores in group.groupby("year"):
                row[f"sts{int(year) % 100}"] = _average_subsets(year_scores, protocol)
            rows.append(row | {"vectors": vectors, "unjudged": group["unjudged"].sum()})
    published_scores = _load_published_scores(subset_scores["vectors"].iloc[0])
    table = pd.DataFrame(rows).merge(published_scores, "left", ["protocol", "method"])
    table["note"] = np.where(
        table["printed_row"].notna(), "sts12 lacks MSRvid, which printed_sts12 includes", ""
    )
    return table


def _average_subsets(subset_scores: pd.DataFrame, protocol: str) -> float:
    """Return NaN if any subset has no correlation: the mean of the rest would be mistaken for the year's."""
    if protocol == "A":
        return subset_scores["pearson"].mean(skipna=False)
    pair_counts = subset_scores["spearman_pairs"]
    return (subset_scores["spearman"] * pair_counts).sum(skipna=False) / max(pair_counts.sum(), 1)


def _load_published_scores(vectors: str) -> pd.DataFrame:
    """Return a row for each protocol and method: that for the family of ``vectors``, or else the first."""
    scores = pd.read_csv(Path(__file__).with_name("published_scores.csv"))
    family = next(
        (name for name, pattern in _VECTOR_FAMILY_PATTERNS.items() if re.search(pattern, vectors.lower())), ""
    )
    family_first = scores.sort_values("printed_vectors", key=lambda names: names != family, kind="stable")
    return family_first.drop_duplicates(["protocol", "method"])


def _compute_correlation(a: Array, b: Array) -> float:
    """Return Pearson's r x 100, or NaN for fewer than three values or a constant array."""
    if len(a) < 3 or not (np.ptp(a) and np.ptp(b)):
        return math.nan
    return 100 * float(np.corrcoef(a, b)[0, 1])
