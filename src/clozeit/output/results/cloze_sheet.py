"""One list of the cloze questionnaire, as a workbook for a participant."""

from pathlib import Path

import pandas as pd
from xlsxwriter import Workbook

from clozeit.output.results.xlsx import MAX_CELL_LENGTH, WORKBOOK_PROPERTIES, write_text
from clozeit.schema.keys import TARGET_KEY

_INSTRUCTION = (
    "Scrivi nella colonna gialla la prima parola che ti viene in mente per lo spazio vuoto: una sola"
)
_COLUMN_WIDTHS = {"before": 45, "text": 80, "after": 45, "answer": 22, "participant": 14}


def write_cloze_sheet(rows: pd.DataFrame, path: Path) -> None:
    """Write the cloze items in ``rows`` as a workbook at ``path``.

    The columns that identify the target are hidden. Every cell has the text format, so that Excel converts no
    answer.
    """
    with Workbook(path) as workbook:
        workbook.set_properties(WORKBOOK_PROPERTIES)
        sheet = workbook.add_worksheet("cloze")
        base_style = {"num_format": "@", "text_wrap": True, "valign": "top"}
        text_format = workbook.add_format(base_style)
        answer_format = workbook.add_format(base_style | {"bg_color": "#FFF8D6", "border": 1})
        sheet.write_string(0, len(TARGET_KEY), _INSTRUCTION, workbook.add_format({"italic": True}))
        for column_index, column_name in enumerate(rows.columns):
            sheet.set_column(
                column_index,
                column_index,
                _COLUMN_WIDTHS.get(column_name),
                text_format,
                {"hidden": column_name in TARGET_KEY},
            )
            sheet.write_string(2, column_index, column_name, workbook.add_format({"bold": True, "bottom": 1}))
            for row_index, value in enumerate(rows[column_name], 3):
                value = value[-MAX_CELL_LENGTH:] if column_name == "before" else value[:MAX_CELL_LENGTH]
                if value:
                    write_text(sheet, row_index, column_index, value)
                elif column_name == "answer":
                    sheet.write_blank(row_index, column_index, None, answer_format)
        sheet.freeze_panes(3, 0)
