"""The chance baseline of a set of candidates: sets of equal size, drawn from other sentences' candidates."""

import hashlib
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

MIN_DRAWS_PER_SET = 2
MAX_DRAWS_PER_SET = 10

# A larger group needs fewer draws per set for the same precision of its mean.
_DRAWS_PER_GROUP = 5_000


def shuffle_sentences(words: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Return ``words`` sorted by order and genre, with the sentences of each group shuffled.

    The permutation depends only on ``seed`` and the sentence ids, not on the order of the rows.
    """
    shuffle_keys = {
        sentence_id: hashlib.blake2b(f"{seed}:{sentence_id}".encode(), digest_size=8).hexdigest()
        for sentence_id in words["sentence_id"].unique()
    }
    words = words.assign(shuffle_key=words["sentence_id"].map(shuffle_keys))
    return words.sort_values(["order", "genre", "shuffle_key", "sentence_id", "target_id"], ignore_index=True)


def iter_baseline_draws(sets: pd.DataFrame) -> Iterator[NDArray[np.intp]]:
    """Yield, for each set, the row indices of the shuffled words whose candidates form its baseline.

    Draw k starts at the k-th next sentence of the same genre and order, and continues until it is as large
    as the set, because most methods depend on set size. If the genre has too few other candidates, the draws
    come from all genres; if those have too few as well, there is no draw.

    Args:
        sets: The columns ``order``, ``genre`` and ``masked`` (the set size), in the shuffled order.

    Yields:
        An array of shape (draw_count, set_size).
    """
    offsets = np.concatenate(([0], sets["masked"].to_numpy().cumsum()))
    group_bounds = [_find_group_bounds(sets, keys) for keys in (["order", "genre"], ["order"])]
    for index in range(len(sets)):
        set_end = offsets[index + 1]
        set_size = set_end - offsets[index]
        draws = np.empty((0, 0), dtype=np.intp)
        for group_start, group_end in (bounds[index] for bounds in group_bounds):
            set_count = group_end - group_start
            word_count = offsets[group_end] - offsets[group_start]
            other_word_count = word_count - set_size
            if other_word_count >= set_size:
                draw_budget = max(_DRAWS_PER_GROUP // set_count, MIN_DRAWS_PER_SET)
                draw_count = min(set_count - 1, MAX_DRAWS_PER_SET, draw_budget)
                source_sets = group_start + (index - group_start + 1 + np.arange(draw_count)) % set_count
                # The group's words form a circular buffer, and positions are relative to set_end.
                positions = ((offsets[source_sets] - set_end) % word_count)[:, None] + np.arange(set_size)
                group_offset = offsets[group_start]
                draws = group_offset + (set_end - group_offset + positions % other_word_count) % word_count
                break
        yield draws


def _find_group_bounds(sets: pd.DataFrame, keys: list[str]) -> NDArray[np.intp]:
    """Return, for each row of ``sets``, the start index and the exclusive end index of its group."""
    groups = sets.groupby(keys, sort=False)
    starts = np.arange(len(sets)) - groups.cumcount().to_numpy()
    return np.column_stack((starts, starts + groups["masked"].transform("size").to_numpy()))
