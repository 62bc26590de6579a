"""Writing and reading the CSV dialect of the results."""

import io
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TextIO

import pandas as pd

from clozeit.output.results.cell_formatting import format_cells

_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")
_NUMBER_PATTERN = re.compile(r"[-+]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]+)?")
_QUOTED_CHARACTER_PATTERN = re.compile(r'[,"\r\n]')
_DTYPES = {"text": "str", "integer": "Int64", "number": "float64", "boolean": "boolean"}
_TYPES_BY_DTYPE_KIND = {"b": "boolean", "i": "integer", "u": "integer", "f": "number"}


def infer_column_types(frame: pd.DataFrame) -> dict[str, str]:
    """Return the type of each column of ``frame``: text, integer, number or boolean."""
    return {str(name): _TYPES_BY_DTYPE_KIND.get(dtype.kind, "text") for name, dtype in frame.dtypes.items()}


def escape_text_cell(text: str) -> str:
    """Escape ``text`` unless it is a number, which is no formula even in a text column."""
    return text if _NUMBER_PATTERN.fullmatch(text) else _escape_formula(text)


def write_csv(
    chunks: Iterable[pd.DataFrame], path: Path, escape_text: Callable[[str], str] = escape_text_cell
) -> dict[str, str]:
    """Write the ``chunks`` of one table to ``path``, and return the type of each column.

    ``escape_text`` is applied to every text cell.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        return _write_chunks(chunks, file, escape_text)


def serialize_csv(table: pd.DataFrame) -> bytes:
    """Return the bytes that ``write_csv`` would write for ``table``."""
    buffer = io.StringIO(newline="")
    _write_chunks([table], buffer, escape_text_cell)
    return buffer.getvalue().encode("utf-8-sig")


def _write_chunks(
    chunks: Iterable[pd.DataFrame], file: TextIO, escape_text: Callable[[str], str]
) -> dict[str, str]:
    # csv.writer would scan every cell for quotes, which takes longer than all the formatting.
    column_types: dict[str, str] = {}
    for chunk in chunks:
        if not column_types:
            column_types = infer_column_types(chunk)
            _write_rows([[_quote_text(_escape_formula(name)) for name in column_types]], file)
        columns = [
            _format_column(chunk[name], column_type, escape_text)
            for name, column_type in column_types.items()
        ]
        _write_rows(zip(*columns, strict=True), file)
    return column_types


def _write_rows(rows: Iterable[Iterable[str]], file: TextIO) -> None:
    lines = map(",".join, rows)
    file.writelines((line or '""') + "\r\n" for line in lines)  # readers skip an empty line


def _format_column(column: pd.Series, column_type: str, escape_text: Callable[[str], str]) -> list[str]:
    if column_type == "boolean":
        return format_cells(column, lambda value: "true" if value else "false")
    if column_type == "number":
        return format_cells(column, lambda value: f"{value + 0.0:.10g}")  # + 0.0 turns -0 into 0
    if column_type == "integer":
        return format_cells(column, str)
    return format_cells(column.astype("str"), lambda text: _quote_text(escape_text(text)))


def _quote_text(text: str) -> str:
    """Quote ``text`` if RFC 4180 requires it."""
    return '"' + text.replace('"', '""') + '"' if _QUOTED_CHARACTER_PATTERN.search(text) else text


def _escape_formula(text: str) -> str:
    """Prefix an apostrophe to ``text`` if a spreadsheet would evaluate it as a formula.

    Text that already has apostrophes before a formula prefix gets one more, so that escaping is reversible.
    """
    return "'" + text if text.lstrip("'").startswith(_FORMULA_PREFIXES) else text


def read_csv(path: Path, column_types: Mapping[str, str]) -> pd.DataFrame:
    """Return the table at ``path``, given the ``column_types`` that ``write_csv`` returned.

    Raises:
        ValueError: If the file no longer has those columns and types.
    """
    names_by_header = {_escape_formula(name): name for name in column_types}
    dtypes = {header: _DTYPES[column_types[name]] for header, name in names_by_header.items()}
    frame = pd.read_csv(path, encoding="utf-8-sig", dtype=dtypes, keep_default_na=False, na_values=[""])
    frame = frame.rename(columns=names_by_header)
    if missing_names := [name for name in column_types if name not in frame]:
        raise ValueError(f"column {missing_names[0]} is missing")
    for name, column_type in column_types.items():
        if column_type == "text" and (has_apostrophe := frame[name].str.startswith("'")).any():
            column = frame[name]
            is_escaped = has_apostrophe & column.str.lstrip("'").str.startswith(_FORMULA_PREFIXES)
            frame[name] = column.mask(is_escaped, column.str.slice(1))
        elif column_type == "boolean" and not frame[name].hasnans:
            frame[name] = frame[name].astype(bool)
    return frame
