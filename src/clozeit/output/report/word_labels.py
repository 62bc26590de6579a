"""Labels for the outliers in the plot of surprisal against frequency."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.transforms import Affine2D, Bbox

from clozeit.analysis.stats.arrays import to_float_array
from clozeit.output.report.formatting import truncate_middle

MAX_LABELS_ABOVE = 5
MAX_LABELS_BELOW = 3
# In points.
FONT_SIZE = 6
CHARACTER_WIDTH = 3.5
LABEL_OFFSET = 3
DOT_RADIUS = 2
# From the dot to its label, as (x, y): beside it, above or below it, and then diagonally.
_DIRECTIONS = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))


def _select_outliers(words: pd.DataFrame) -> pd.DataFrame:
    """Return the ``words`` with the largest residuals from the regression of surprisal on ``x``."""
    design_matrix = np.column_stack([np.ones(len(words)), to_float_array(words["x"])])
    bits = to_float_array(words["surprisal_bits"])
    words = words.assign(residual=bits - design_matrix @ np.linalg.lstsq(design_matrix, bits, rcond=None)[0])
    words = words.sort_values("residual", key=abs, ascending=False, kind="stable")
    words = words.drop_duplicates("word")
    return pd.concat(
        [
            words[words["residual"] >= 0].head(MAX_LABELS_ABOVE),
            words[words["residual"] < 0].head(MAX_LABELS_BELOW),
        ]
    )


def label_outliers(axes: Axes, dots: pd.DataFrame) -> None:
    """Label the outliers among ``dots`` on ``axes``.

    A label goes in the first of ``_DIRECTIONS`` where it covers no dot and no other label, and is inside the
    plot. It is omitted if there is none.
    """
    to_points = axes.transData + Affine2D().scale(72 / axes.figure.dpi)
    centers = to_points.transform(dots[["x", "surprisal_bits"]].to_numpy(float))
    plot_box = axes.viewLim.transformed(to_points)
    label_boxes: list[Bbox] = []
    for word in _select_outliers(dots).to_dict("records"):
        text, dot = truncate_middle(word["word"], 18), (word["x"], word["surprisal_bits"])
        (x, y), width = to_points.transform(dot), CHARACTER_WIDTH * len(text)
        for x_direction, y_direction in _DIRECTIONS:
            x_offset = x_direction * (LABEL_OFFSET + width / 2)
            y_offset = y_direction * (LABEL_OFFSET + FONT_SIZE / 2)
            box = Bbox.from_bounds(x + x_offset - width / 2, y + y_offset - FONT_SIZE / 2, width, FONT_SIZE)
            is_inside = plot_box.count_contains(box.corners()) == 4
            is_covering = box.padded(DOT_RADIUS).count_contains(centers) or box.count_overlaps(label_boxes)
            if is_inside and not is_covering:
                label_boxes.append(box)
                axes.annotate(
                    text,
                    dot,
                    (x_direction * LABEL_OFFSET, y_offset),
                    textcoords="offset points",
                    size=FONT_SIZE,
                    va="center",
                    ha={1: "left", 0: "center", -1: "right"}[x_direction],
                )
                break
