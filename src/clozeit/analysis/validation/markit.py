"""Evaluation of the construction labels on MarkIT (Paccosi, Palmero Aprosio and Tonelli).

Only the constructions that both schemes have are evaluated. MarkIT gives each sentence one type, whereas the
rules label every construction in any of its clauses. A correct label on a sentence of another type therefore
counts as a false positive.
"""

import pandas as pd

from clozeit.analysis.stats.estimates import estimate_proportion
from clozeit.analysis.validation.checks import ValidationCheck, build_check_table
from clozeit.core import public_data
from clozeit.corpus.readers.conllu import read_conllu_trees
from clozeit.italian.syntax.marked_orders import detect_constructions

MARKIT_TYPES_BY_LABEL = {"dislocation": {"DISLOCAZIONI_SX", "DISLOCAZIONI_DX"}}


def evaluate_constructions() -> pd.DataFrame:
    """Return the precision and the recall of the construction labels on MarkIT's test set."""
    with public_data.fetch_dataset("markit").open(encoding="utf-8") as file:
        examples = [
            (detect_constructions(tree.words), tree.comments["type"])
            for tree in read_conllu_trees(file, "MarkIT")
        ]
    return compute_precision_recall(examples)


def compute_precision_recall(examples: list[tuple[list[str], str]]) -> pd.DataFrame:
    """Return precision and recall, with 95% Wilson intervals, on ``examples`` of (labels, MarkIT type).

    The baseline is the expected score of the same number of labels, assigned at random.
    """
    rows = []
    for label, gold_types in MARKIT_TYPES_BY_LABEL.items():
        predicted_count = sum(label in labels for labels, _ in examples)
        gold_count = sum(gold_type in gold_types for _, gold_type in examples)
        true_positives = sum(label in labels and gold_type in gold_types for labels, gold_type in examples)
        for metric, denominator, baseline_count in (
            ("precision", predicted_count, gold_count),
            ("recall", gold_count, predicted_count),
        ):
            estimate = estimate_proportion(true_positives, denominator)
            baseline = baseline_count / len(examples)
            rows.append(
                ValidationCheck(f"{label}: {metric}", "MarkIT (test)", denominator, *estimate, baseline)
            )
    return build_check_table(rows)
