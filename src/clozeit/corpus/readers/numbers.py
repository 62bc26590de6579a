"""Parsing of numbers in Italian or English notation. The whole column determines what 1.377 means."""

import math
import re
from collections.abc import Sequence

from clozeit.core.diagnostics import Diagnostic, quote_value
from clozeit.core.errors import ClozeitError
from clozeit.core.messages import raise_if_errors
from clozeit.corpus.raw_records import RawRecord
from clozeit.corpus.readers.workbook import TypedCell

_MIN_FRACTION_IN_RANGE = 0.8
_NUMBER_PATTERNS = {  # by decimal separator
    decimal: re.compile(
        rf"[+-]?(?=[{decimal}]?\d)(?:[1-9]\d{{0,2}}(?:[{thousands}'’\s]\d{{3}})+|\d*)(?:[{decimal}]\d+)?"
        r"(?:[eE][+-]?\d{1,2})?%?"
    )
    for decimal, thousands in (".,", ",.")
}


def is_number(cell: str) -> bool:
    """Return True if ``cell`` is a number in either notation."""
    return cell.isdecimal() or any(notation.fullmatch(cell) for notation in _NUMBER_PATTERNS.values())


def read_numbers(
    rows: Sequence[RawRecord],
    column: str,
    is_whole: bool = False,
    expected_range: tuple[float, float] | None = None,
) -> list[float]:
    """Return the numbers in ``column`` of ``rows``, with NaN for an empty cell.

    A workbook's numbers are kept as stored. If no cell determines the decimal separator, 1.377 is 1377 when
    ``is_whole``. Otherwise ``expected_range`` must select one of the two values, or an error is raised.
    """
    cells = [row.cells.get(column, "") for row in rows]
    stored_values = {
        index: float(cell.value)
        for index, cell in enumerate(cells)
        if isinstance(cell, TypedCell) and isinstance(cell.value, int | float)
    }
    possible_separators = {
        index: [separator for separator, notation in _NUMBER_PATTERNS.items() if notation.fullmatch(cell)]
        for index, cell in enumerate(cells)
        if cell and index not in stored_values and not cell.isdecimal()
    }

    def parse_cells(decimal_separators: str) -> list[float]:
        table = str.maketrans(dict.fromkeys(".,'’%") | dict.fromkeys(decimal_separators, "."))
        return [
            stored_values[index]
            if index in stored_values
            else float("".join(cell.translate(table).split()) or math.nan)
            for index, cell in enumerate(cells)
        ]

    invalid_indices = [index for index, separators in possible_separators.items() if not separators]
    raise_if_errors(
        [
            Diagnostic(
                f"{column} {quote_value(cells[index])} is not a number",
                hint="correct it",
                location=rows[index].location,
                value=cells[index],
                code=f"{column}-not-a-number",
            )
            for index in invalid_indices
        ]
    )
    unambiguous_separators = {
        separators[0]: index
        for index, separators in reversed(possible_separators.items())
        if len(separators) == 1
    }
    if len(unambiguous_separators) > 1:
        first, second = sorted(unambiguous_separators.values())
        raise ClozeitError(
            Diagnostic(
                f"{column} {quote_value(cells[second])} has another mark for decimals than "
                f"{quote_value(cells[first])}",
                hint="use one",
                location=rows[second].location,
            )
        )
    ambiguous_index = next((index for index in possible_separators if re.search("[.,]", cells[index])), None)
    if unambiguous_separators or is_whole or ambiguous_index is None:
        return parse_cells("".join(unambiguous_separators))

    as_thousands, as_decimals = parse_cells(""), parse_cells(".,")
    if expected_range:
        for candidate, other in ((as_thousands, as_decimals), (as_decimals, as_thousands)):
            count, other_count = (_count_within(numbers, *expected_range) for numbers in (candidate, other))
            if count > other_count and count >= _MIN_FRACTION_IN_RANGE * sum(map(bool, cells)):
                return candidate
    cell = cells[ambiguous_index]
    raise ClozeitError(
        Diagnostic(
            f"{column} {quote_value(cell)} may be {as_thousands[ambiguous_index]:.10g} or "
            f"{as_decimals[ambiguous_index]:g}, and no other cell shows which",
            hint="if the mark groups thousands, remove it from the column; if it is a decimal mark, write "
            f"this one cell as {cell}0",
            location=rows[ambiguous_index].location,
        )
    )


def _count_within(numbers: list[float], low: float, high: float) -> int:
    return sum(low <= number <= high for number in numbers)
