"""Lists for participants: a Latin square, in which each list has every item once, and every filler.

A filler is a sentence that belongs to no item of the design.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

import pandas as pd

from clozeit.analysis.tables.experiment import build_design_table, get_factor_column
from clozeit.core.diagnostics import Diagnostic, quote_value
from clozeit.core.messages import raise_if_errors
from clozeit.corpus.conditions import describe_cell
from clozeit.schema.contrasts import Experiment
from clozeit.schema.keys import SENTENCE_KEY
from clozeit.schema.records import UNSPECIFIED, Corpus

_FILLER_CONDITION: tuple = ()  # a filler has no factor levels


def validate_item_conditions(rows: pd.DataFrame, design: Experiment | None, row_kind: str) -> None:
    """Raise if an item of ``design`` has none of ``rows`` in a condition. ``row_kind`` names such a row."""
    if design is None:
        return
    present_conditions = {
        design.item_conditions.get(sentence_key)
        for sentence_key in rows[SENTENCE_KEY].itertuples(index=False)
    }
    items = {item: (sentence_id, cell) for (sentence_id, _), (item, *cell) in design.item_conditions.items()}
    errors = []
    for item, (sentence_id, item_cell) in items.items():
        factor_levels = zip(design.factors, item_cell, strict=True)
        cells = product(*(factor.levels if factor.within else [level] for factor, level in factor_levels))
        errors += [
            Diagnostic(
                f"Item {quote_value(item)} (see sentence {quote_value(sentence_id)}) has no {row_kind} with "
                f"{describe_cell(design.factors, cell)}, which unbalances the lists",
                hint="add one, or remove the item",
            )
            for cell in cells
            if (item, *cell) not in present_conditions
        ]
    raise_if_errors(errors)


def assign_latin_square(rows: pd.DataFrame, design: Experiment | None) -> list[list[int]]:
    """Return, for each list, the indices of its ``rows``: sentences or their gaps, with a ``genre``.

    The conditions of an item of ``design`` rotate from list to list, and each item starts one step later than
    the previous one. The item with the longest rotation sets the number of lists; fillers do not affect it.
    """
    rotations = list(_iter_rotations(rows, design))
    all_rotations = [indices for _, indices in rotations]
    design_rotations = [indices for is_item, indices in rotations if is_item]
    list_count = max(map(len, design_rotations or all_rotations))
    return [
        [indices[(list_index + offset) % len(indices)] for offset, indices in enumerate(all_rotations)]
        for list_index in range(list_count)
    ]


def _iter_rotations(rows: pd.DataFrame, design: Experiment | None) -> Iterator[tuple[bool, list[int]]]:
    """Yield, for each item or filler, whether it is in ``design``, and its row indices in rotation order."""
    items: defaultdict[tuple, defaultdict[tuple, list[int]]] = defaultdict(lambda: defaultdict(list))
    genres: dict[tuple, str] = {}
    for row_index, (sentence_id, order, genre) in enumerate(
        rows[[*SENTENCE_KEY, "genre"]].itertuples(index=False)
    ):
        assignment = design.item_conditions.get((sentence_id, order)) if design else None
        item = (True, assignment[0]) if assignment else (False, sentence_id)
        items[item][assignment[1:] if assignment else (order,)].append(row_index)
        genres.setdefault(item, genre)
    # Items with the same conditions are adjacent, so that the rotation balances each such group.
    for item in sorted(items, key=lambda item: (sorted(items[item]), genres[item])):
        cells = [indices for _, indices in sorted(items[item].items())]
        step_count = max(map(len, cells))
        yield item[0], [indices[step % len(indices)] for step in range(step_count) for indices in cells]


def build_sentence_lists(corpus: Corpus, design: Experiment | None, seed: int) -> list[pd.DataFrame]:
    """Return each list of the sentences of ``corpus``, in a presentation order that ``seed`` determines.

    A filler, which is not in ``design``, has no item and no levels.
    """
    rows = pd.DataFrame(
        {"sentence_id": sentence.id, "order": version.order, "genre": sentence.genre}
        | {"before": sentence.before, "text": version.text, "after": sentence.after}
        for sentence in corpus.sentences
        for version in sentence.versions
    )
    validate_item_conditions(rows, design, "sentence")
    assignments = assign_latin_square(rows, design)
    has_pairs = rows["sentence_id"].duplicated().any()
    if design:
        factor_columns = list(map(get_factor_column, design.factors))
        item_levels = rows[SENTENCE_KEY].merge(build_design_table(design), on=SENTENCE_KEY, how="left")
        conditions = [
            design.item_conditions.get(sentence_key, ())[1:]
            for sentence_key in rows[SENTENCE_KEY].itertuples(index=False)
        ]
    else:
        factor_columns, item_levels = [], rows[SENTENCE_KEY].assign(item=rows["sentence_id"])
        conditions = [(order,) if order != UNSPECIFIED else () for order in rows["order"]]
    label_columns = dict.fromkeys(["sentence_id", "item", *factor_columns, *(["order"] if has_pairs else [])])
    text_columns = [name for name in ("before", "text", "after") if rows[name].ne("").any()]
    stimuli = item_levels[list(label_columns)].fillna("").join(rows[text_columns])
    # A list has few built-in columns, so a factor that the results call own_word can keep its name.
    configured_names = {get_factor_column(factor): factor.name for factor in design.factors} if design else {}
    stimuli = stimuli.rename(
        columns={column: name for column, name in configured_names.items() if name not in stimuli}
    )
    return [
        stimuli.iloc[_shuffle_without_repeats(indices, conditions, random.Random(f"{seed} {list_index}"))]
        for list_index, indices in enumerate(assignments)
    ]


def _shuffle_without_repeats(
    row_indices: list[int], conditions: Sequence[tuple], rng: random.Random
) -> list[int]:
    """Shuffle ``row_indices`` so that no condition repeats adjacently, unless it has a majority."""
    pending: defaultdict[tuple, list[int]] = defaultdict(list)
    for row_index in rng.sample(row_indices, len(row_indices)):
        pending[conditions[row_index]].append(row_index)
    ordered: list[int] = []
    previous = _FILLER_CONDITION
    for remaining_count in range(len(row_indices), 0, -1):
        allowed = [
            condition
            for condition, indices in pending.items()
            if indices and (condition != previous or condition == _FILLER_CONDITION)
        ]
        # A condition with more than half of the remaining rows must take every second position from here on.
        forced = [
            condition
            for condition in allowed
            if condition != _FILLER_CONDITION and 2 * len(pending[condition]) > remaining_count
        ]
        choices = forced or allowed or [previous]
        (previous,) = rng.choices(choices, [len(pending[condition]) for condition in choices])
        ordered.append(pending[previous].pop())
    return ordered
