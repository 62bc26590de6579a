"""Selection of the words that a table counts: the main targets, and one order of a pair or both."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from clozeit.schema.keys import PAIRED_TARGET_KEY
from clozeit.schema.records import CANONICAL, NONCANONICAL


def select_main_targets(words: pd.DataFrame) -> pd.DataFrame:
    """Return the ``words`` that the main statistics count: content words, and any that the user chose."""
    return words[words["in_main_figures"]]


def deduplicate_pairs(rows: pd.DataFrame, versions: pd.DataFrame | None = None) -> pd.DataFrame:
    """Return ``rows`` without the canonical half of each pair.

    ``versions``, which defaults to ``rows``, determines which orders a sentence has.
    """
    versions = rows if versions is None else versions
    return rows[~((rows["order"].array == CANONICAL) & has_order(rows, versions, NONCANONICAL))]


def has_order(rows: pd.DataFrame, versions: pd.DataFrame, order: str) -> np.ndarray:
    """Return, for each of ``rows``, whether ``versions`` has its sentence in ``order``."""
    codes, sentence_ids = rows["sentence_id"].array.factorize()
    ids_with_order = set(versions["sentence_id"].array[versions["order"].array == order].tolist())
    return np.array([name in ids_with_order for name in sentence_ids.tolist()], dtype=bool)[codes]


def join_paired_targets(words: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """Return the paired non-canonical ``words``, with the canonical ``columns`` as ``canonical_<column>``."""
    paired = words[words["paired"].astype(bool)]
    canonical = paired[paired["order"] == CANONICAL]
    canonical = canonical[PAIRED_TARGET_KEY].join(canonical[list(columns)].add_prefix("canonical_"))
    return paired[paired["order"] == NONCANONICAL].merge(canonical, on=PAIRED_TARGET_KEY)


def compute_pair_changes(words: pd.DataFrame, measure: str) -> pd.Series:
    """Return the mean of ``measure`` in the non-canonical ``words`` minus that in the canonical ones.

    Only paired targets count. The index is the model, genre and sentence id.
    """
    rows = join_paired_targets(words[[*PAIRED_TARGET_KEY, "order", "genre", "paired", measure]], [measure])
    rows[measure] -= rows[f"canonical_{measure}"]
    return rows.groupby(["model", "genre", "sentence_id"])[measure].mean()
