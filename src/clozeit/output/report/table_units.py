"""The units of table cells. A CSV file has a proportion from 0 to 1, and a report has it in percent."""

from typing import Any

import pandas as pd

from clozeit.output.report.formatting import format_interval, format_number
from clozeit.schema.columns import is_proportion_column
from clozeit.schema.measures import ALL_MEASURES, PROPORTION_UNIT

PERCENT, PERCENTAGE_POINTS = "%", "\N{NO-BREAK SPACE}pp"  # the suffixes of a proportion and of a difference
# The columns that are in the unit of their row's measure. In ``measures.csv``, ``estimate`` is a mean.
_MEASURE_SUFFIXES = {"mean": PERCENT, "scrambled": PERCENT, "intact": PERCENT, "estimate": PERCENTAGE_POINTS}


def get_cell_suffixes(name: str, table: pd.DataFrame, column: str) -> list[str]:
    """Return, for each cell of ``column`` of the ``table`` called ``name``, the suffix of its unit.

    That is ``PERCENT``, ``PERCENTAGE_POINTS``, or an empty string for a value that is no proportion.
    """
    if is_proportion_column(name, column):
        return [PERCENT] * len(table)
    if column not in _MEASURE_SUFFIXES:
        return [""] * len(table)
    suffix = PERCENT if name == "measures" else _MEASURE_SUFFIXES[column]
    return [suffix if is_proportion else "" for is_proportion in _find_proportion_rows(table)]


def _find_proportion_rows(table: pd.DataFrame) -> list[bool]:
    if "unit" in table:
        return table["unit"].str.startswith("share").tolist()
    return list(map(_is_proportion_measure, table.get("measure", [""] * len(table))))


def _is_proportion_measure(name: str) -> bool:
    return name in ALL_MEASURES and ALL_MEASURES[name].unit == PROPORTION_UNIT


def format_measure_value(value: Any, measure: str, is_difference: bool = False) -> str:
    """Return a ``value`` of ``measure`` as a table has it. ``is_difference`` selects percentage points."""
    suffix = PERCENTAGE_POINTS if is_difference else PERCENT
    return format_cell(value, suffix if _is_proportion_measure(measure) else "")


def format_cell(value: Any, suffix: str, decimals: int = 2) -> str:
    """Return ``value`` with ``decimals`` decimals or, with a ``suffix``, times 100 with one decimal."""
    if not suffix or pd.isna(value):
        return format_number(value, decimals)
    return format_number(100 * value, 1) + suffix


def format_cell_interval(low: float, high: float, suffix: str, decimals: int) -> str:
    """Return the interval from ``low`` to ``high`` like ``format_cell`` with ``suffix`` and ``decimals``."""
    return format_interval(100 * low, 100 * high, 1) if suffix else format_interval(low, high, decimals)
