"""Summary tables as LaTeX that needs only ``booktabs`` and fits a page of the standard article class.

``DataFrame.to_latex`` lets a table overflow the page, and emits characters on which pdfLaTeX fails.
"""

import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, groupby, takewhile, zip_longest
from typing import NamedTuple

from clozeit.output.report.formatting import truncate_middle
from clozeit.output.report.labels import get_content_only_note
from clozeit.output.report.signature import StudyMetadata
from clozeit.output.report.table_views import FormattedColumn, TableView
from clozeit.schema.tables import RESULT_TABLES, get_csv_path

MAX_LINE_WIDTH = 74  # characters
MAX_PAGE_LINES = 30
MAX_CELL_WIDTH = 17  # characters
MAX_PENDING_FLOATS = 6  # LaTeX's queue of unplaced floats is limited
_ESCAPES = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*"},  # after \\ they would be its arguments
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "`": r"\textasciigrave{}"},
    **{'"': "''", "−": "$-$", "±": r"$\pm$", "²": "$^2$", "«": r"$\ll$", "»": r"$\gg$"},
}
_SUPPORTED_GLYPH_PATTERN = re.compile("[ -~][\u0300-\u0303\u0308\u030a\u030c\u0327]?|[–—‘’“”…×·°ßæœøÆŒØłŁ]")
_FLOAT_TEMPLATE = r"""\begin{table}[!htbp]
\caption{%(caption)s}\smallskip
\centering\footnotesize\setlength{\tabcolsep}{3pt}
\begin{tabular}{@{}%(alignments)s@{}}
\toprule
%(header)s \\
\midrule
%(rows)s\bottomrule
\end{tabular}
\par\smallskip\raggedright\scriptsize
%(notes)s\end{table}
"""


class _ColumnLayout(NamedTuple):
    """A column with its header and each cell wrapped into lines."""

    column: FormattedColumn
    header: list[str]
    cells: list[list[str]]
    width: float  # in digit widths, including the gap to the next column


@lru_cache(maxsize=4096)  # a long table repeats its numbers
def escape_latex(text: str) -> str:
    """Return the LaTeX source that prints ``text`` literally."""
    return re.sub(
        "-(?=-)",
        "-{}",
        "".join(_ESCAPES.get(character, character) for character in _replace_unsupported_characters(text)),
    )


def _replace_unsupported_characters(text: str) -> str:
    """Collapse whitespace, and replace each character that pdfLaTeX lacks with its code point."""
    return re.sub("[^ -~]", lambda match: _encode_character(match[0]), " ".join(text.split()))


def _encode_character(character: str) -> str:
    is_supported = _SUPPORTED_GLYPH_PATTERN.fullmatch(unicodedata.normalize("NFD", character))
    if character in _ESCAPES or (is_supported and not 0x180 <= ord(character) < 0x2000):
        return character
    return f"U+{ord(character):04X}"


def render_latex(name: str, views: Sequence[TableView], study: StudyMetadata) -> str:
    """Return the LaTeX file of the table ``name`` of ``study``.

    Each of ``views`` becomes a float, which is continued in another if it would overflow the page.
    """
    floats = [text for view in views for text in _render_floats(name, view, study)]
    if floats:
        floats[0] = floats[0].replace("\\smallskip", f"\\label{{tab:{name}}}\\smallskip", 1)
    for index in range(MAX_PENDING_FLOATS - 1, len(floats), MAX_PENDING_FLOATS):
        floats[index] += "\\clearpage\n"
    preamble = f"% Needs \\usepackage{{booktabs}}. Every column and digit is in {get_csv_path(name)}.\n"
    return preamble + ("\n".join(floats) or "% This table has no rows.\n")


def _layout_column(column: FormattedColumn) -> _ColumnLayout:
    """Wrap the header and cells of ``column``, with each interval on a line below its value."""
    lines_by_value = {value: _wrap_cell(value) for value in set(column.values)}
    cells = [
        [*lines_by_value[value], interval] if interval else lines_by_value[value]
        for value, interval in zip_longest(column.values, column.intervals)
    ]
    lines = list({line for cell in cells for line in cell})
    header_text = _replace_unsupported_characters(f"{truncate_middle(column.group, 40)} {column.header}")
    max_length = max(map(len, header_text.split() + lines))
    header = textwrap.wrap(header_text, min(max_length, MAX_CELL_WIDTH))
    width = max(
        len(line) + 0.6 * sum(character.isupper() or character in "mw" for character in line)
        for line in header + lines
    )
    return _ColumnLayout(column, header, cells, width + 1)


def _wrap_cell(text: str) -> list[str]:
    return textwrap.wrap(_replace_unsupported_characters(truncate_middle(text, 200)), MAX_CELL_WIDTH) or [""]


def _split_columns(columns: list[_ColumnLayout]) -> list[list[_ColumnLayout]]:
    """Split ``columns`` into blocks that fit a line. The leading text columns repeat in every block."""
    key_columns = list(takewhile(lambda layout: not layout.column.is_numeric, columns[:-1]))
    blocks = [list(key_columns)]
    for column in columns[len(key_columns) :]:
        width = sum(layout.width for layout in [*blocks[-1], column])
        if len(blocks[-1]) > len(key_columns) and width > MAX_LINE_WIDTH:
            blocks.append(list(key_columns))
        blocks[-1].append(column)
    return blocks


def _paginate_rows(block: list[_ColumnLayout], view: TableView) -> list[list[int]]:
    """Return the indices of the rows that fit on each page together with their notes."""
    heights = []
    for row, note_numbers in enumerate(view.note_numbers):
        notes = " ".join(view.notes[note_number - 1] for note_number in note_numbers)
        heights.append(max(len(layout.cells[row]) for layout in block) + len(notes) / MAX_LINE_WIDTH)
    pages = [height // MAX_PAGE_LINES for height in accumulate(heights)]
    return [list(rows) for _, rows in groupby(range(view.row_count), key=lambda row: pages[row])]


def _render_floats(name: str, view: TableView, study: StudyMetadata) -> Iterator[str]:
    title = f"{RESULT_TABLES[name].title} ({view.caption})" if view.caption else RESULT_TABLES[name].title
    for block in _split_columns([_layout_column(column) for column in view.columns]):
        note = get_content_only_note(name, study)
        if any(any(layout.column.intervals) for layout in block):
            note += " Brackets hold 95% intervals."
        for rows in _paginate_rows(block, view):
            note_numbers = sorted({note_number for row in rows for note_number in view.note_numbers[row]})
            yield _FLOAT_TEMPLATE % {
                "caption": escape_latex(f"{title}. {note}"),
                "alignments": "".join(_get_alignment(layout) for layout in block),
                "header": " & ".join(
                    _stack_lines(layout.header, _get_alignment(layout), "b") for layout in block
                ),
                "rows": "".join(_render_row(block, row, view.note_numbers[row]) for row in rows),
                "notes": "".join(
                    f"$^{{{note_number}}}${escape_latex(view.notes[note_number - 1])}\\par\n"
                    for note_number in note_numbers
                ),
            }
            title = title.removesuffix(", continued") + ", continued"


def _render_row(block: list[_ColumnLayout], row: int, note_numbers: list[int]) -> str:
    cells = [_stack_lines(layout.cells[row], _get_alignment(layout), "t") for layout in block]
    if note_numbers:
        cells[0] += "$^{" + ",".join(map(str, note_numbers)) + "}$"
    return " & ".join(cells) + " \\\\\n"


def _get_alignment(layout: _ColumnLayout) -> str:
    return "r" if layout.column.is_numeric else "l"


def _stack_lines(lines: list[str], alignment: str, vertical_alignment: str) -> str:
    text = r"\\".join(map(escape_latex, lines))
    return (
        rf"\begin{{tabular}}[{vertical_alignment}]{{@{{}}{alignment}@{{}}}}{text}\end{{tabular}}"
        if len(lines) > 1
        else text
    )
