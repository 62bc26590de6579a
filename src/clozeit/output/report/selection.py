"""Row selection on the result tables."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

Tables = Mapping[str, pd.DataFrame]  # a study's results, by file stem


def filter_rows(table: pd.DataFrame, **values: Any) -> pd.DataFrame:
    """Return the rows of ``table`` whose columns equal the given ``values``."""
    for column, value in values.items():
        table = table[table[column] == value]
    return table


def select_model_rows(tables: Tables, name: str, model: str, **values: Any) -> pd.DataFrame:
    """Return the rows of ``tables[name]`` that match ``model`` and ``values``; empty if it is absent."""
    return filter_rows(tables[name], model=model, **values) if name in tables else pd.DataFrame()


def get_records(tables: Tables, name: str, model: str) -> list[Any]:
    """Return the rows of ``tables[name]`` for ``model``, as named tuples."""
    return list(select_model_rows(tables, name, model).itertuples())


def group_records(rows: Iterable[Any], *columns: str) -> defaultdict[tuple, list[Any]]:
    """Return ``rows`` grouped by the tuple of their values in ``columns``."""
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(getattr(row, column) for column in columns)].append(row)
    return groups
