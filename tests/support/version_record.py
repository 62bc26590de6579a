"""Summaries of every result column of one study on a tiny model, recorded once for each version.

A record detects changes; it is no evidence that a value is correct. After raising ``__version__``, write the
new record with ``make record``, which runs this file.
"""

import math
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from clozeit import __version__
from clozeit.core.files import compute_digest, write_json
from support.studies import CHECKOUT, StudyFixture, skip_steps
from support.tiny_models import make_bert

RECORD_PATH = CHECKOUT / "tests/releases/values" / f"{__version__}.json"
TOLERANCE = 0.001  # relative and absolute: processors differ in the last digits


@skip_steps("report")
def run_reference_study(directory):
    """Run the recorded study under ``directory``, and return its result tables by name."""
    config = {"models": ["./m"], "corpus": ["corpus.csv", "objects.csv"], "marks": True, "scrambled": True}
    config["design"] = {
        "item": "item",
        "factors": {"structure": ["SVO", "OVS"], "noun": ["frequent", "rare"]},
    }
    study = StudyFixture.create(directory / "study", config)
    for name in config["corpus"]:
        (study.directory / name).write_bytes((CHECKOUT / "data" / name).read_bytes())
    make_bert(study.directory / "m")
    study.run_in_process()
    return dict(study.load_results().items())


def summarize_tables(tables):
    """Return the summary of each column of ``tables``, keyed by ``table.column``."""
    # Two candidates that nearly tie can exchange ranks on another processor. Neither view depends on that.
    candidates = tables["candidates"]
    by_candidate = candidates.sort_values(["sentence_id", "order", "target_id", "candidate"])
    tables = tables | {
        "candidates": by_candidate.drop(columns="candidate_rank"),
        "candidates_by_rank": candidates[["candidate_rank", "probability"]],
    }
    return {
        f"{name}.{column}": summarize_column(table[column])
        for name, table in tables.items()
        for column in table
        if column != "explanation"  # it quotes other columns, which another processor may round differently
    }


def summarize_column(column):
    """Return a digest of a text ``column``, or the count and three sums of a numeric one.

    Both depend on the row order. The sums are the plain one, that of squares, and a position-weighted one.
    """
    if not pd.api.types.is_numeric_dtype(column):
        return compute_digest([None if pd.isna(value) else str(value) for value in column])[:12]
    values = column.astype(float).clip(-1e9, 1e9).fillna(0).to_numpy()
    # Linear weights would hardly differ between adjacent rows. RandomState's stream is frozen by NumPy.
    weights = np.random.RandomState(0).standard_normal(len(values))
    return f"{column.count()} {values.sum():.6g} {values @ values:.6g} {weights @ values:.6g}"


def is_same_summary(actual, expected):
    """Return True if two results of ``summarize_column`` are equal within ``TOLERANCE``."""
    if " " not in actual or " " not in expected:
        return actual == expected
    count, total, sum_of_squares, weighted_sum = map(float, expected.split())
    # The weighted sum can cancel to zero, so its rounding error scales with the column's norm instead.
    scales = [0, abs(total), sum_of_squares, math.sqrt(sum_of_squares)]
    errors = np.array(actual.split(), dtype=float) - [count, total, sum_of_squares, weighted_sum]
    return bool(np.all(np.abs(errors) <= TOLERANCE * np.maximum(scales, 1)))


def write_record():
    """Write the record of the current version. An existing record is never overwritten."""
    if RECORD_PATH.exists():
        sys.exit(f"{RECORD_PATH} exists. Raise __version__, or delete it if {__version__} is unreleased.")
    with tempfile.TemporaryDirectory() as directory:
        write_json(RECORD_PATH, summarize_tables(run_reference_study(Path(directory))))


if __name__ == "__main__":
    write_record()
