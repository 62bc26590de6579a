"""A poem as a figure: its lines with each target shaded, and the most surprising words beside them.

Coordinates are in points, from the top left corner of a page.
"""

import math
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D
from PIL import Image

from clozeit.italian.orthography.words import split_word_forms
from clozeit.output.report.canvas import GRID_COLOR, MUTED_COLOR, TEXT_COLOR, apply_figure_style
from clozeit.output.report.formatting import format_number, truncate_middle
from clozeit.output.report.selection import group_records
from clozeit.output.report.templating import render_passage
from clozeit.schema.color_scales import ColorScale

# Lightness decreases monotonically, so the shades are colorblind-safe and print in grayscale.
SHADE_COLORS = ("#f7f2e6", "#fcdf9f", "#f8bb66", "#ea9240", "#d2652b")
FONTS = ["STIXGeneral", "DejaVu Sans"]  # both come with matplotlib
PAGE_WIDTH = 500
MARGIN = 16
VERSE_LEFT = 44
VERSE_WIDTH = 310
LIST_LEFT = 362
VERSE_FONT_SIZE = 12.5
ROW_HEIGHT = 17.5
ROWS_PER_PAGE = 33
TOP_SURPRISAL_COUNT = 8
MAX_POEM_LINES = 1_000  # a longer poem is drawn only if the study names it
DPI = 220


class _Row(NamedTuple):
    """A verse line, or one wrapped segment of it."""

    line: int
    text: str
    start: int  # character offset in the line's text
    space_above: float  # in rows, for a new stanza or for lines that are not in the study


def locate_words_in_lines(words: pd.DataFrame, lines: pd.DataFrame) -> pd.DataFrame:
    """Return the ``words`` that occur in ``lines``, with the offsets ``line_start`` and ``line_end``."""
    spans = pd.DataFrame(
        [
            (line.document, line.line, position, form.start, form.end)
            for line in lines.itertuples()
            for position, form in enumerate(split_word_forms(str(line.text)), 1)
        ],
        columns=["document", "line", "line_position", "line_start", "line_end"],
    )
    return words.merge(spans, on=["document", "line", "line_position"])


def draw_poems(
    lines: pd.DataFrame, words: pd.DataFrame, color_scale: ColorScale, paths: Sequence[Path]
) -> list[Path]:
    """Draw each poem once per model, and return the paths of the written files.

    Args:
        lines: Rows of ``verse_lines``.
        words: Their targets, from ``locate_words_in_lines``.
        color_scale: The measure and thresholds that set each word's shade.
        paths: The output files. A PDF has all pages. A PNG has one, so the second is NAME.2.png.
    """
    figures: list[Figure] = []
    written_paths = []
    with apply_figure_style():
        for (title, _), poem_words in words.groupby(["document", "model"], sort=False):
            figures += _draw_pages(lines[lines["document"] == title], poem_words, color_scale)
        for path in paths:
            written_paths.append(path)
            if path.suffix.lower() == ".pdf":
                with PdfPages(path, metadata={"CreationDate": None}) as pdf:
                    for figure in figures:
                        pdf.savefig(figure)
                continue
            written_paths += [
                path.with_suffix(f".{page_number}.png") for page_number in range(2, len(figures) + 1)
            ]
            for figure, page_path in zip(figures, written_paths[-len(figures) :], strict=True):
                _save_png(figure, page_path)
    return written_paths


def _save_png(figure: Figure, path: Path) -> None:
    """Save ``figure`` with a palette, which makes the file a third of the size: the page embeds it."""
    figure.set_dpi(DPI)
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()
    image = Image.frombuffer("RGBA", size, pixels).convert("RGB")
    image.quantize(method=Image.Quantize.MAXCOVERAGE).save(path, "PNG", dpi=(DPI, DPI))


@lru_cache(maxsize=4096)
def _measure_width(text: str, size: float = VERSE_FONT_SIZE) -> float:
    """Return the advance width of ``text``. The bars around it make leading and trailing spaces count."""
    font = FontProperties(family=FONTS, size=size)
    measure = text_to_path.get_text_width_height_descent
    return measure(f"|{text}|", font, False)[0] - measure("||", font, False)[0]


def _wrap_text(text: str, width: float, size: float) -> list[str]:
    """Return segments that fit ``width`` and whose concatenation is ``text``."""
    if _measure_width(text, size) <= width:
        return [text]
    segments = [""]
    for word in re.findall(r"\S{1,30} *", text):
        if segments[-1] and _measure_width(segments[-1] + word.rstrip(), size) > width:
            segments.append("")
        segments[-1] += word
    return segments


def _iter_rows(lines: pd.DataFrame) -> Iterator[_Row]:
    previous: Any = None
    for line in lines.itertuples():
        has_gap = previous and (line.stanza != previous.stanza or line.line != previous.line + 1)
        start, previous = 0, line
        for text in _wrap_text(str(line.text), VERSE_WIDTH - ROW_HEIGHT, VERSE_FONT_SIZE):
            yield _Row(previous.line, text, start, 0.6 if has_gap and not start else 0)
            start += len(text)


def _compute_height(rows: Sequence[_Row]) -> float:
    return len(rows) + sum(row.space_above for row in rows[1:])


def _paginate_rows(rows: list[_Row]) -> Iterator[list[_Row]]:
    """Yield pages of similar length, preferring a stanza break to a line break."""
    for remaining_page_count in range(math.ceil(_compute_height(rows) / ROWS_PER_PAGE), 1, -1):
        target_height = _compute_height(rows) / remaining_page_count
        costs = {
            index: abs(_compute_height(rows[:index]) - target_height)
            + 3 * (not row.space_above)
            + 4 * bool(row.start)
            for index, row in enumerate(rows[1 : ROWS_PER_PAGE + 3], 1)
        }
        end = min(costs, key=costs.__getitem__)
        yield rows[:end]
        rows = rows[end:]
    yield rows


class _Page:
    def __init__(self, height: float) -> None:
        self.figure = Figure(figsize=(PAGE_WIDTH / 72, height / 72))
        self.transform = (
            Affine2D().scale(1 / PAGE_WIDTH, -1 / height).translate(0, 1) + self.figure.transFigure
        )

    def draw_text(
        self, x: float, y: float, text: str, size: float, color: str = TEXT_COLOR, **style: Any
    ) -> None:
        self.figure.text(x, y, text, transform=self.transform, family=FONTS, size=size, color=color, **style)

    def draw_box(self, x: float, y: float, width: float, height: float, color: str) -> None:
        self.figure.add_artist(Rectangle((x, y), width, height, transform=self.transform, color=color, lw=0))


def _draw_pages(lines: pd.DataFrame, words: pd.DataFrame, color_scale: ColorScale) -> Iterator[Figure]:
    """Yield the equally sized pages of one poem and model."""
    title, credit = lines["document"].iloc[0], lines["credit"].iloc[0]
    title_lines = [
        (text, 17, TEXT_COLOR)
        for text in _wrap_text(truncate_middle(title, 160), PAGE_WIDTH - 2 * MARGIN, 17)
    ]
    if credit:
        title_lines.append((truncate_middle(credit, 100), 10, MUTED_COLOR))
    note = render_passage("poems.format_figure_note", words["model"].iloc[0])
    notes = _wrap_text(note, PAGE_WIDTH - 2 * MARGIN, 8)
    pages = list(_paginate_rows(list(_iter_rows(lines))))
    top = MARGIN + sum(1.25 * size for _, size, _ in title_lines) + 10
    body_height = ROW_HEIGHT * max(*map(_compute_height, pages), 6)
    for page_number, rows in enumerate(pages, 1):
        page, y = _Page(top + body_height + 50 + 10 * len(notes)), MARGIN - 4.0
        for text, size, color in title_lines:
            y += 1.25 * size
            page.draw_text(MARGIN, y, text, size, color)
        page_words = words[words["line"].between(rows[0].line, rows[-1].line)]
        _draw_verse(page, top, rows, page_words, color_scale)
        _draw_surprising_words(
            page,
            top,
            page_words.nlargest(min(TOP_SURPRISAL_COUNT, int((body_height - 20) // 27)), "surprisal_bits"),
        )
        _draw_legend(page, top + body_height + 10, color_scale, notes)
        if len(pages) > 1:
            page.draw_text(
                PAGE_WIDTH - MARGIN,
                top + body_height + 27.5,
                f"{page_number} of {len(pages)}",
                9,
                MUTED_COLOR,
                ha="right",
            )
        yield page.figure


def _draw_verse(
    page: _Page, top: float, rows: Sequence[_Row], words: pd.DataFrame, color_scale: ColorScale
) -> None:
    words_by_line = group_records(words.itertuples(), "line")
    y = top - ROW_HEIGHT * rows[0].space_above
    for row in rows:
        y += ROW_HEIGHT * (1 + row.space_above)
        left = VERSE_LEFT + (ROW_HEIGHT if row.start else 0)
        if not row.start:
            page.draw_text(VERSE_LEFT - 10, y - 5, str(row.line), 8, MUTED_COLOR, ha="right")
        for word in words_by_line[(row.line,)]:
            start, end = max(word.line_start - row.start, 0), word.line_end - row.start
            if start < len(row.text) and end > 0:
                shade = SHADE_COLORS[color_scale.get_shade(getattr(word, color_scale.column))]
                x, right = _measure_width(row.text[:start]), _measure_width(row.text[:end])
                page.draw_box(left + x - 0.6, y - 15.5, right - x + 1.2, 14, shade)
        page.draw_text(left, y - 5, row.text, VERSE_FONT_SIZE, "black")


def _draw_surprising_words(page: _Page, top: float, words: pd.DataFrame) -> None:
    page.draw_text(LIST_LEFT, top + 12, "Most surprising, and why", 9, MUTED_COLOR)
    page.draw_text(PAGE_WIDTH - MARGIN, top + 12, "bits", 9, MUTED_COLOR, ha="right")
    page.draw_box(LIST_LEFT, top + 16, PAGE_WIDTH - MARGIN - LIST_LEFT, 0.6, GRID_COLOR)
    for index, word in enumerate(words.to_dict("records")):
        y = top + 31 + 27 * index
        page.draw_text(LIST_LEFT, y, truncate_middle(word["word"], 18), 11)
        page.draw_text(PAGE_WIDTH - MARGIN, y, format_number(word["surprisal_bits"], 1), 10, ha="right")
        page.draw_text(LIST_LEFT, y + 10, f"line {word['line']}: {word['cause']}", 8.5, MUTED_COLOR)


def _draw_legend(page: _Page, top: float, color_scale: ColorScale, notes: Sequence[str]) -> None:
    page.draw_box(MARGIN, top, PAGE_WIDTH - 2 * MARGIN, 0.6, GRID_COLOR)
    page.draw_text(MARGIN, top + 17.5, color_scale.label, 10)
    x = MARGIN + _measure_width(color_scale.label, 10) + 8
    for shade, text in zip(SHADE_COLORS, color_scale.ranges, strict=True):
        page.draw_box(x, top + 7, 56, 14.5, shade)
        page.draw_text(x + 28, top + 17.5, text, 9, "black", ha="center")
        x += 58
    for index, text in enumerate(notes):
        page.draw_text(MARGIN, top + 35 + 10 * index, text, 8, MUTED_COLOR)
