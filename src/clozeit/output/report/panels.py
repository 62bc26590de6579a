"""The two kinds of panel: a dot plot with named rows and intervals, and a scatter plot."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from clozeit.analysis.stats.arrays import to_float_array
from clozeit.output.report.canvas import COLORS, MARKERS, MUTED_COLOR, TEXT_COLOR, Canvas
from clozeit.output.report.formatting import truncate_middle
from clozeit.output.report.table_views import find_interval_columns

BASELINE_STYLE = -1  # a hollow gray square
MAX_DOTS = 1_500  # per panel


@dataclass(frozen=True)
class PlotSeries:
    """One value and its interval for each row of a dot panel."""

    label: str
    style: int  # index into COLORS and MARKERS
    values: np.ndarray
    low: np.ndarray
    high: np.ndarray
    row_offset: float = 0.0  # downwards, in rows
    starts: np.ndarray | None = None  # if set, each value is drawn as a bar from its start


def build_series(
    label: str, style: int, table: pd.DataFrame, column: str, row_keys: Sequence, row_offset: float = 0
) -> PlotSeries:
    """Return ``column`` of ``table`` and its interval as a series.

    Args:
        label: The legend entry.
        style: The index of the color and marker.
        table: A result table.
        column: A column that has interval columns.
        row_keys: The labels in the index of ``table`` to plot, in order.
        row_offset: The downward offset, in rows.
    """
    selected_rows = table.reindex(list(row_keys))
    values, low, high = (
        to_float_array(selected_rows[name]) for name in [column, *find_interval_columns(table, column)]
    )
    return PlotSeries(label, style, values, low, high, row_offset)


def compute_plot_height(row_count: int, series_count: int) -> float:
    """Return the height in inches of a dot panel with ``row_count`` rows and ``series_count`` series."""
    return max(row_count * (0.16 + 0.1 * series_count), 1.2)


def compute_dot_size(dot_count: int) -> float:
    """Return the marker size in points for a panel with ``dot_count`` dots."""
    return 3.2 if dot_count < 300 else 1.8


def _wrap_to_two_lines(name: str) -> str:
    first, *rest = name.split("\n") if "\n" in name else textwrap.wrap(name, 16) or [name]
    return f"{truncate_middle(first, 16)}\n{truncate_middle(' '.join(rest), 16)}".rstrip()


def draw_dot_panel(
    canvas: Canvas,
    title: str,
    model: str,
    row_names: Sequence[str],
    series: Sequence[PlotSeries],
    label: str,
    *,
    as_percent: bool = False,
    zero_line: bool = False,
    strips: Sequence[np.ndarray] = (),
    strip_label: str = "a pair",
    stack_legend: bool = False,
    use_full_names: bool = False,
) -> Axes:
    """Add a dot plot to ``canvas`` and return its axes.

    Args:
        canvas: The figure to draw on.
        title: The panel's title.
        model: The subtitle.
        row_names: The label of each row.
        series: The series, each with one value per row.
        label: The label of the x axis.
        as_percent: Whether the axis shows proportions as 0 to 100%.
        zero_line: Whether to draw a vertical line at 0.
        strips: Each row's individual observations, drawn as small dots above its mean.
        strip_label: The legend entry of ``strips``.
        stack_legend: Whether the legend has one entry per line.
        use_full_names: Whether to draw ``row_names`` as given, instead of shortened to two lines.
    """
    names = list(row_names if use_full_names else map(_wrap_to_two_lines, row_names))
    max_line_length = max(len(line) for name in names for line in name.split("\n"))
    axes = canvas.add_panel(title, model, label_width=0.22 + 0.064 * max_line_length)
    if same_label_axes := [other for other in canvas.figure.axes if other.get_xlabel() == label]:
        axes.sharex(same_label_axes[0])  # panels of the same quantity share a scale
    handles: list[object] = []
    labels = []
    if strips:
        x = np.concatenate(strips)
        y = np.repeat(np.arange(len(strips)), [len(strip) for strip in strips]) - 0.14
        y += 0.24 * (np.arange(len(x)) * 0.618 % 1 - 0.5)  # deterministic low-discrepancy jitter
        handles += axes.plot(x, y, "o", color=COLORS[0], ms=compute_dot_size(len(x)), mew=0, alpha=0.65)
        labels.append(strip_label)
    series_spacing = 0.66 / max(len(series), 2.5)
    for index, current_series in enumerate(series):
        y = (
            np.arange(len(row_names))
            + current_series.row_offset
            + (index - (len(series) - 1) / 2) * series_spacing
        )
        color = face_color = COLORS[current_series.style % len(COLORS)]
        marker = MARKERS[current_series.style % len(MARKERS)]
        if current_series.style == BASELINE_STYLE:
            color, face_color, marker = MUTED_COLOR, "white", "s"
        if current_series.starts is None:
            axes.hlines(y, current_series.low, current_series.high, color=color, lw=1.1)
            handles += axes.plot(
                current_series.values, y, marker, color=color, mfc=face_color, ms=4.2, mew=0.8
            )
        else:
            handles.append(
                axes.hlines(y, current_series.starts, current_series.values, color=color, lw=7, alpha=0.6)
            )
            axes.hlines(y, current_series.low, current_series.high, color=TEXT_COLOR, lw=0.8)
        labels.append(truncate_middle(current_series.label, 52))
    canvas.add_legend(axes, handles, labels, 1 if stack_legend else len(labels))
    axes.set_yticks(range(len(row_names)), names)
    axes.set_ylim(len(row_names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.grid(axis="x")
    axes.set_xlabel(label)
    if as_percent:
        axes.set_xlim(-0.03, 1.03)
        axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    else:
        axes.autoscale(axis="x")
    if zero_line:
        axes.axvline(0, color=MUTED_COLOR, lw=0.6)
    return axes


def add_scatter_panel(
    canvas: Canvas, title: str, model: str, label_width: float, x_label: str, y_label: str
) -> Axes:
    """Add a panel headed by ``title`` and ``model`` to ``canvas``, and return its empty axes.

    ``x_label`` and ``y_label`` name the axes. ``label_width`` inches are reserved on the left.
    """
    axes = canvas.add_panel(title, model, label_width)
    axes.set(xlabel=x_label, ylabel=y_label)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.grid(axis="y")
    return axes
