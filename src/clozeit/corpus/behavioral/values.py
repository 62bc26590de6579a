"""Parsing of a numeric column of a participants' file."""

import math
import re

import pandas as pd

from clozeit.core.diagnostics import Diagnostic, quote_value
from clozeit.core.errors import ClozeitError
from clozeit.corpus.behavioral.sheet import ParticipantSheet, is_missing, unwrap_value
from clozeit.corpus.raw_records import RawRecord
from clozeit.corpus.readers.numbers import is_number, read_numbers
from clozeit.corpus.readers.workbook import TypedCell

# The package for reviewers has this in place of a value outside valid_range, which could be a phone number.
EXCLUDED_CELL = "[excluded value]"
_SCALE_POINT_PATTERN = r"(?P<number>[+-]?\d{1,3})"
_SCALE_LABEL_PATTERN = r"[^\W\d_]\D*"
# 5- Moltissimo, 1 (per niente), 1 per niente; Moltissimo (5), Molto - 4
_LABELED_POINT_PATTERNS = (
    re.compile(rf"{_SCALE_POINT_PATTERN}\s*(?P<separator>[-–—=:.)(\[]|\s)\s*{_SCALE_LABEL_PATTERN}"),
    re.compile(rf"{_SCALE_LABEL_PATTERN}?\s*(?P<separator>[=:(\[]|[-–—]\s)\s*{_SCALE_POINT_PATTERN}[)\]]?"),
)


def parse_numeric_column(
    sheet: ParticipantSheet,
    name: str,
    is_whole: bool = False,
    expected_range: tuple[float, float] | None = None,
) -> pd.Series:
    """Return column ``name`` of ``sheet`` as floats: NaN if missing, and infinity if excluded.

    ``is_whole`` and ``expected_range`` decide between the two interpretations of a cell such as 1.234.
    """
    cells = sheet.get_column(name)
    keys = [(cell, type(cell)) for cell in cells]  # a workbook's number is equal to its text
    first_locations = dict(zip(reversed(keys), reversed(sheet.locations.tolist()), strict=True))
    texts = {key: _clean_cell(key[0], sheet.source.missing or []) for key in dict.fromkeys(keys)}
    plain_texts = set(texts.values())
    texts = {key: _strip_label(text, plain_texts) for key, text in texts.items()}
    invalid_keys = {key for key, text in texts.items() if text and not _is_numeric(text)}
    if invalid_keys:
        indices = [index for index, key in enumerate(keys) if key in invalid_keys]
        raise ClozeitError(
            Diagnostic(
                f"{name} {quote_value(cells[indices[0]])} is not a number (such cells: {len(indices):,})",
                hint="correct each, export the survey with numeric values, or list under missing what "
                "means no data",
            ).with_locations(sheet.locations.iloc[indices].tolist())
        )
    records = [RawRecord(first_locations[key], {name: text}, {}) for key, text in texts.items()]
    numbers = dict(zip(texts, read_numbers(records, name, is_whole, expected_range), strict=True))
    numbers[EXCLUDED_CELL, str] = math.inf
    return pd.Series([numbers[key] for key in keys], dtype=float)


def _clean_cell(cell: str, missing_codes: list[str]) -> str:
    if cell == EXCLUDED_CELL:
        return ""
    text = cell if isinstance(cell, TypedCell) else unwrap_value(cell).replace("−", "-")
    return "" if is_missing(text, missing_codes) else text


def _is_numeric(text: str) -> bool:
    return is_number(text) or (isinstance(text, TypedCell) and isinstance(text.value, int | float))


def _strip_label(text: str, column_texts: set[str]) -> str:
    """Return the number of a labelled scale point, and any other ``text`` unchanged.

    A survey has one label per point, so in a column that also has a plain 3, "3 e mezzo" is free text.
    """
    for pattern in _LABELED_POINT_PATTERNS:
        match = pattern.fullmatch(text[:200])
        if match and (match["separator"].strip() or _is_only_spelling(match["number"], text, column_texts)):
            return match["number"]
    return text


def _is_only_spelling(number: str, text: str, column_texts: set[str]) -> bool:
    """Return True if ``text`` is the only spelling of the scale point ``number`` in ``column_texts``.

    A label belongs to one point, which a unit such as "s" beside "ms" does not.
    """
    label = text.removeprefix(number).strip()
    has_shared_label = any(other != text and other.endswith(f" {label}") for other in column_texts)
    return number not in column_texts and not has_shared_label and not re.match("(e|o|m?s|sec|min)\\b", label)
