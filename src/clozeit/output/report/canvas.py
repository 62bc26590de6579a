"""A figure as a grid of panels, with a fixed layout that needs no layout engine.

Each panel has its own title, legend and labels, so that the page can stack them on a narrow screen.
"""

import io
import math
import string
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.style
from fontTools import subset
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont
from matplotlib.text import Text
from PIL import Image

from clozeit.output.report.downloads import DownloadLink, build_download
from clozeit.output.report.formatting import truncate_middle

DPI = 300
PANEL_WIDTH = 3.4  # inches: two fill a page's text width
TEXT_COLOR = "#1f2933"
MUTED_COLOR = "#56616d"
GRID_COLOR = "#e3e6ea"
# Okabe and Ito's colorblind-safe palette. Markers encode the series redundantly.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "osD^vPX*"

STYLE: Any = {
    "font.size": 7.5,
    "text.parse_math": False,  # a genre or a model may have $ in its name
    "text.color": TEXT_COLOR,
    "text.hinting": "no_hinting",
    "axes.edgecolor": MUTED_COLOR,
    "axes.labelcolor": TEXT_COLOR,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": GRID_COLOR,
    "grid.linewidth": 0.5,
    "xtick.color": MUTED_COLOR,
    "ytick.color": MUTED_COLOR,
    "ytick.labelcolor": TEXT_COLOR,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0,
    "legend.handlelength": 1.3,
    "legend.handletextpad": 0.4,
    "legend.columnspacing": 1.1,
    "legend.labelspacing": 0.45,
    "pdf.fonttype": 42,  # journals reject Type 3 fonts
}


@dataclass(frozen=True)
class PanelImage:
    """One panel as an image for the page. ``width`` and ``height`` are in pixels."""

    description: str
    uri: str
    width: int
    height: int


@contextmanager
def apply_figure_style() -> Iterator[None]:
    """Apply ``STYLE`` within the context, overriding the user's matplotlibrc."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=r"Glyph \d+")  # a missing glyph is drawn as a box
        yield


def apply_font_subset(figures: Sequence[Figure], path: Path) -> None:
    """Write a font subset with the characters of ``figures`` to ``path``, and use it for their texts.

    Each PDF would otherwise subset the whole font, which takes longer than the drawing.
    """
    texts = [text for figure in figures for text in figure.findobj(Text)]
    options = subset.Options(layout_features=[], legacy_kern=True, notdef_outline=True)
    options.drop_tables += ["FFTM", "GDEF", "GPOS", "GSUB", "MATH"]
    subsetter = subset.Subsetter(options)
    tick_characters = string.printable + "−"  # tick labels do not exist until the figure is drawn
    subsetter.populate(text=tick_characters + "".join(text.get_text() for text in texts))
    with subset.load_font(findfont("DejaVu Sans"), options) as font:
        subsetter.subset(font)
        font.save(path)
    for text in texts:
        text.get_fontproperties().set_file(path)


class Canvas:
    """A matplotlib figure of up to two columns of panels, with a note below them. Lengths are in inches."""

    def __init__(self, panel_count: int, plot_height: float, note: str, legend_line_count: int = 1) -> None:
        self.note = note
        self.column_count = min(panel_count, 2)
        self.plot_height = plot_height
        self.header_height = 0.46 + 0.15 * legend_line_count
        self.panel_height = round(self.header_height + plot_height + 0.44, 2)
        lines = textwrap.wrap(note, 66 * self.column_count)
        self.width = PANEL_WIDTH * self.column_count
        self.height = self.panel_height * math.ceil(panel_count / 2) + 0.11 * len(lines) + 0.06
        self.figure = Figure(figsize=(self.width, self.height), dpi=DPI)
        self.descriptions: list[str] = []
        self.panel_images: list[PanelImage] = []
        self.downloads: list[DownloadLink] = []
        self._draw_text(0.06, 0.05, "\n".join(lines), size=6, color=MUTED_COLOR, va="bottom")

    def add_panel(self, title: str, model: str, label_width: float) -> Axes:
        """Add a panel headed by ``title`` and ``model``, and return its axes.

        ``label_width`` inches are reserved for the labels on the left of the axes.
        """
        row, column = divmod(len(self.descriptions), self.column_count)
        self.descriptions.append(f"{title} ({model})")
        left, top = column * PANEL_WIDTH, self.height - row * self.panel_height
        self._draw_text(left + 0.06, top - 0.18, truncate_middle(title, 42), size=9)
        self._draw_text(left + 0.06, top - 0.32, truncate_middle(model, 58), size=6.5, color=MUTED_COLOR)
        left += label_width
        bottom, width = top - self.header_height - self.plot_height, PANEL_WIDTH - label_width - 0.2
        box = (left / self.width, bottom / self.height, width / self.width, self.plot_height / self.height)
        axes = self.figure.add_axes(box)
        # With fixed coordinates, matplotlib need not measure every tick label.
        axes.xaxis.set_label_coords(0.5, -0.24 / self.plot_height)
        axes.yaxis.set_label_coords(-0.3 / width, 0.5)
        axes.set_title("", y=1)
        return axes

    def add_legend(self, axes: Axes, handles: Sequence, labels: Sequence[str], column_count: int) -> None:
        """Add a legend of ``handles`` and ``labels``, in ``column_count`` columns, above ``axes``."""
        position = axes.get_position()
        left = math.floor(position.x0 * self.column_count) * PANEL_WIDTH + 0.06
        anchor = (left / self.width, position.y1 + (self.header_height - 0.39) / self.height)
        self.figure.legend(handles, labels, loc="upper left", bbox_to_anchor=anchor, ncols=column_count)

    def save(self, stem: Path) -> None:
        """Write ``stem`` as PDF and PNG. Pillow compresses in a thread while matplotlib draws."""
        pdf_path, png_path = stem.with_suffix(".pdf"), stem.with_suffix(".png")
        pixels, size = FigureCanvasAgg(self.figure).print_to_buffer()
        image = Image.frombytes("RGB", size, pixels, "raw", "RGBX")
        with ThreadPoolExecutor(1) as pool:
            png_future = pool.submit(self._save_png, image, png_path)
            self.figure.savefig(pdf_path, dpi=DPI, metadata={"CreationDate": None})
            png_future.result()
        self.downloads = [build_download(file.name, file.read_bytes()) for file in (pdf_path, png_path)]

    def _save_png(self, image: Image.Image, png_path: Path) -> None:
        """Write ``image`` to ``png_path``, and crop it into ``panel_images``."""
        image.save(png_path, dpi=(DPI, DPI), compress_level=2)
        width, height = round(PANEL_WIDTH * DPI), round(self.panel_height * DPI)
        for index, description in enumerate(self.descriptions):
            row, column = divmod(index, self.column_count)
            buffer = io.BytesIO()
            box = (column * width, row * height, (column + 1) * width, (row + 1) * height)
            image.crop(box).save(buffer, "png", compress_level=2)
            self.panel_images.append(
                PanelImage(description, build_download(png_path.name, buffer.getvalue()).uri, width, height)
            )

    def _draw_text(self, x: float, y: float, text: str, **style: Any) -> None:
        self.figure.text(x / self.width, y / self.height, text, **style)


@dataclass(frozen=True)
class ReportFigure:
    """A figure with its file stem (``name``), title and caption."""

    name: str
    title: str
    caption: str
    canvas: Canvas
