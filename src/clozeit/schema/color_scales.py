"""The color scales by which the words of a poem can be shaded."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import pairwise

import pandas as pd


@dataclass(frozen=True)
class ColorScale:
    """A measure and the value ranges of its shades. The report's scripts read the fields by name."""

    column: str  # of words.csv
    label: str
    thresholds: tuple[float, ...]  # between shades; fixed, so that poems are comparable
    is_inverted: bool = False  # True if a lower value means a harder word

    @property
    def ranges(self) -> list[str]:
        """The legend label of each shade, from the lightest to the darkest."""
        inner_ranges = [f"{low:g}–{high:g}" for low, high in pairwise(self.thresholds)]
        ranges = [f"under {self.thresholds[0]:g}", *inner_ranges, f"{self.thresholds[-1]:g}+"]
        return ranges[::-1] if self.is_inverted else ranges

    def get_shade(self, value: float) -> int:
        """Return the index of the shade of ``value``. A higher index is darker, and means a harder word."""
        if pd.isna(value):  # a word with no rank is the rarest
            return len(self.thresholds)
        index = bisect_right(self.thresholds, value)
        return len(self.thresholds) - index if self.is_inverted else index


def build_color_scales(words: pd.DataFrame) -> dict[str, ColorScale]:
    """Return the color scales for the DataFrame ``words``, keyed by their names in the config.

    A frequency list of ranks gives no bits, so rarity then uses the rank.
    """
    rarity = ColorScale("frequency_surprisal_bits", "Rarity (bits)", (13, 16, 19, 22))
    if words[rarity.column].isna().all():
        rarity = ColorScale("frequency_rank", "Rarity (rank)", (1_000, 5_000, 20_000, 50_000))
    return {
        "surprisal": ColorScale("surprisal_bits", "Surprisal (bits)", (4, 8, 14, 22)),
        "rarity": rarity,
        "gain": ColorScale("gain_bits", "Gain from the context (bits)", (0, 3, 6, 9), is_inverted=True),
    }
