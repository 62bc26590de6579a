"""Export of ``results.xlsx``, with one sheet per table."""

import io
import math
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd
from xlsxwriter import Workbook

from clozeit.core.files import write_atomically
from clozeit.schema.tables import get_csv_path

MAX_ROWS = 1_048_575  # Excel's limit, less the header
MAX_CELLS = 500_000  # per sheet; XlsxWriter needs a few seconds for that many
MAX_CELL_LENGTH = 32_767  # Excel's limit for a cell
NOTE_SHEET = "left_out"
WORKBOOK_PROPERTIES = {"created": datetime(2000, 1, 1)}  # so that the same content gives the same bytes


def is_oversized(row_count: int, column_count: int) -> bool:
    """Return True if a table of ``row_count`` rows and ``column_count`` columns gets no sheet."""
    return row_count > MAX_ROWS or row_count * column_count > MAX_CELLS


def write_workbook(tables: Mapping[str, pd.DataFrame], path: Path) -> None:
    """Write ``tables`` to the workbook at ``path``.

    Oversized tables are only listed, in a first sheet. One may be passed as its index alone.
    """
    oversized_names = [
        name for name, table in tables.items() if table.columns.empty or is_oversized(*table.shape)
    ]
    notes = [
        (name, len(tables[name]), f"Too large for a sheet. Every row is in {get_csv_path(name)}.")
        for name in oversized_names
    ]
    sheets = {NOTE_SHEET: pd.DataFrame(notes, columns=["table", "rows", "note"])} if oversized_names else {}
    sheets |= {name: table for name, table in tables.items() if name not in oversized_names}

    buffer = io.BytesIO()  # XlsxWriter would wrap the OSError of a full disk in its own exception
    with Workbook(buffer, {"in_memory": True}) as workbook:
        workbook.set_properties(WORKBOOK_PROPERTIES)
        for name, table in sheets.items():
            _add_sheet(workbook, name, table)
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(buffer.getvalue())


def _add_sheet(workbook: Workbook, name: str, table: pd.DataFrame) -> None:
    sheet = workbook.add_worksheet(name[:31])
    header_format = workbook.add_format({"bold": True, "bg_color": "#E8EEF4", "bottom": 1})
    for column_index, (column_name, values) in enumerate(table.reset_index(drop=True).items()):
        sheet.set_column(
            column_index,
            column_index,
            _compute_column_width(values),
            workbook.add_format(_choose_number_format(values)),
        )
        write_text(sheet, 0, column_index, column_name, header_format)
        non_null_values = values.dropna()
        for row_index, value in zip(
            (non_null_values.index + 1).tolist(), non_null_values.tolist(), strict=True
        ):
            # Worksheet.write would convert some strings to formulas or hyperlinks.
            if isinstance(value, bool):
                sheet.write_boolean(row_index, column_index, value)
            elif isinstance(value, int | float) and math.isfinite(value):
                sheet.write_number(row_index, column_index, value)
            elif text := str(value):
                write_text(sheet, row_index, column_index, _truncate_text(text, name))
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(table), len(table.columns) - 1)


def write_text(sheet: Any, row_index: int, column_index: int, text: str, *cell_format: Any) -> None:
    """Write ``text`` literally to ``sheet`` at (``row_index``, ``column_index``), in any ``cell_format``."""
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would write it as raw XML
        sheet.write_rich_string(row_index, column_index, text[0], text[1], text[2:], *cell_format)
    else:
        sheet.write_string(row_index, column_index, text, *cell_format)


def _truncate_text(text: str, table_name: str) -> str:
    if len(text) <= MAX_CELL_LENGTH:
        return text
    suffix = f" [cut: the whole text is in {get_csv_path(table_name)}]"
    return text[: MAX_CELL_LENGTH - len(suffix)] + suffix


def _choose_number_format(values: pd.Series) -> dict[str, str]:
    if not pd.api.types.is_float_dtype(values):
        return {}
    # Three decimals would show a small probability as zero.
    is_probability = values.name == "probability" or str(values.name).startswith("p_")
    return {"num_format": "[<0.0001]0.0E+00;0.0000" if is_probability else "0.000"}


def _compute_column_width(values: pd.Series) -> float:
    """Return a width in characters that fits the header, its filter button and all but the longest texts."""
    max_length = 8
    if not pd.api.types.is_numeric_dtype(values):
        max_length = max((len(str(value)) for value in values.head(500).dropna()), default=0)
    return min(max(len(str(values.name)) + 4, max_length + 2), 70)
