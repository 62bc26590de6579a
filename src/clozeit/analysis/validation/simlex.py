"""Evaluation of semantic similarity on Italian SimLex-999 (Leviant and Reichart 2015)."""

from collections.abc import Sequence

import pandas as pd

from clozeit.analysis.stats.agreement import estimate_spearman
from clozeit.analysis.stats.clusters import Clusters
from clozeit.analysis.validation.checks import ValidationCheck, build_check_table
from clozeit.config.schema import ScoreWeights
from clozeit.core import public_data
from clozeit.italian.morphology.word_analyses import analyze_word, compute_joint_class_probability
from clozeit.italian.resources.vectors import load_vectors
from clozeit.pipeline.scoring.cosine import compute_row_cosines
from clozeit.pipeline.scoring.encoder import Encoder
from clozeit.pipeline.scoring.similarity import compute_word_similarities

MIN_CORRELATION = 0.50
MIN_CORRELATION_WITH_ENCODER = 0.59
_SUBSET_LABELS = {"NOUN": "nouns", "VERB": "verbs", "ADJ": "adjectives"}


def evaluate_semantic_similarity(encoder: Encoder | None = None) -> pd.DataFrame:
    """Return the correlations with SimLex-999: with ``encoder``, if there is one, and then without it."""
    ratings = pd.read_csv(public_data.fetch_dataset("simlex"), sep="\t", keep_default_na=False)
    rated_pairs = list(ratings.itertuples(index=False))
    variants = [encoder, None] if encoder else [None]
    tables = [correlate_with_ratings(rated_pairs, "Italian SimLex-999", variant) for variant in variants]
    return pd.concat(tables, ignore_index=True)


def correlate_with_ratings(
    rated_pairs: Sequence[tuple[str, str, float]], dataset: str, encoder: Encoder | None = None
) -> pd.DataFrame:
    """Return Spearman's rho between semantic similarity and ratings, overall and by part of speech.

    An undefined similarity counts as 0. The baseline is the cosine of spaCy's vectors. The confidence
    intervals treat the pairs as independent.

    Args:
        rated_pairs: Tuples of two words and their similarity rating.
        dataset: The label in the ``data`` column.
        encoder: The sentence encoder of ``semantic_model``, if any.
    """
    scores = compute_word_similarities(
        [(first, second) for first, second, _ in rated_pairs], ScoreWeights(), encoder
    )
    component = "semantic part with semantic_model" if encoder else "semantic part"
    check_name = f"{component} against human ratings (Spearman)"
    threshold = MIN_CORRELATION_WITH_ENCODER if encoder else MIN_CORRELATION
    pairs = pd.DataFrame(
        {
            "subset": _infer_subset_label(first, second),
            "rating": rating,
            "semantic": score.semantic or 0.0,
            "spacy": _compute_spacy_cosine(first, second),
        }
        for (first, second, rating), score in zip(rated_pairs, scores, strict=True)
    )
    subsets = {"all pairs": pairs}
    subsets |= {label: pairs[pairs["subset"] == label] for label in _SUBSET_LABELS.values()}
    rows = []
    for label, subset in subsets.items():
        if len(subset) < 3:
            continue
        clusters = Clusters.from_labels(subset.index)
        correlation = estimate_spearman(subset["rating"], subset["semantic"], clusters)
        baseline, _, _ = estimate_spearman(subset["rating"], subset["spacy"], clusters)
        row = ValidationCheck(check_name, f"{dataset}, {label}", len(subset), *correlation, baseline)
        if label == "all pairs":
            row = row._replace(target=threshold, met=row.estimate >= threshold)
        rows.append(row)
    return build_check_table(rows)


def _compute_spacy_cosine(first: str, second: str) -> float:
    vectors = load_vectors()
    rows = vectors.get_row_indices([first, second])
    return (
        0.0
        if rows.min() < 0
        else float(compute_row_cosines(vectors.table[rows[:1]], vectors.table[rows[1:]])[0])
    )


def _infer_subset_label(first: str, second: str) -> str:
    """Use the lexicon's most probable part of speech for both words, because the dataset gives none."""
    first_analyses, second_analyses = analyze_word(first), analyze_word(second)
    probabilities = {
        upos: compute_joint_class_probability(first_analyses, second_analyses, upos)
        for upos in _SUBSET_LABELS
    }
    best_upos = max(probabilities, key=probabilities.__getitem__)
    return _SUBSET_LABELS[best_upos] if probabilities[best_upos] else ""
