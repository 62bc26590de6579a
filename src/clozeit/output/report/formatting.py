"""The formatting of numbers and names, shared by the page, the terminal and LaTeX."""

from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import Any

import numpy as np
import pandas as pd

from clozeit.analysis.stats.arrays import to_float_array
from clozeit.schema.keys import ORDER_LABELS
from clozeit.schema.measures import SCORE_UNIT

MISSING_SYMBOL = "–"
CONTENT_ONLY_NOTE = "Only content words count."


def format_number(value: Any, decimals: int = 2) -> str:
    """Return ``value`` with ``decimals`` decimals and a Unicode minus, or ``MISSING_SYMBOL`` for NaN."""
    if pd.isna(value):
        return MISSING_SYMBOL
    # Round the CSV's ten significant digits half up, as a spreadsheet does: 46/80 is 0.58.
    with localcontext(rounding=ROUND_HALF_UP):
        return f"{Decimal(f'{value:.10g}'):z,.{decimals}f}".replace("-", "−")


def format_percent(proportion: Any, decimals: int = 1) -> str:
    """Return ``proportion`` as a percentage with ``decimals`` decimals, or ``MISSING_SYMBOL`` for NaN."""
    return MISSING_SYMBOL if pd.isna(proportion) else f"{format_number(100 * proportion, decimals)}%"


def format_p_value(value: Any) -> str:
    """Return ``value`` for a table cell: ``0.004`` or ``<0.001``."""
    return "<0.001" if pd.notna(value) and value < 0.001 else format_number(value, 3)


def format_p_statement(value: float) -> str:
    """Return ``value`` for running text: ``p = 0.004`` or ``p < 0.001``."""
    return "p < 0.001" if value < 0.001 else f"p = {format_number(value, 3)}"


def round_to_scaled_integers(values: pd.Series, decimals: int) -> pd.Series:
    """Return ``values`` times ``10**decimals``, rounded like ``format_number``: 0.575 becomes 58."""
    scaled = to_float_array(values) * 10**decimals
    magnitude = np.where(np.isfinite(scaled), np.abs(scaled), np.nan)
    tenth_digit = 10 ** (np.floor(np.log10(magnitude.clip(min=0.1))) - 9)
    return pd.Series(
        np.sign(scaled) * np.floor(magnitude + 0.5 + tenth_digit / 2), values.index, dtype="Int64"
    )


def format_interval(low: Any, high: Any, decimals: int = 2) -> str:
    """Return ``[low, high]`` with ``decimals`` decimals, or an empty string if ``low`` is NaN.

    The interval of a ratio may have no upper bound.
    """
    return "" if pd.isna(low) else f"[{format_number(low, decimals)}, {format_number(high, decimals)}]"


def format_quantity(
    value: Any, low: Any, high: Any, unit: str, percent_suffix: str = " percentage points"
) -> str:
    """Return ``value`` in ``unit`` with its ``low`` and ``high`` bounds: ``3.10 bits [1.20, 5.00]``.

    A proportion is multiplied by 100 and followed by ``percent_suffix``. A score has no unit.
    The bounds may be None.
    """
    if unit.startswith("share"):
        interval = "" if low is None else format_interval(100 * low, 100 * high, 1)
        return f"{format_number(100 * value, 1)}{percent_suffix} {interval}".rstrip()
    value_text = format_number(value) if unit == SCORE_UNIT else f"{format_number(value)} {unit}"
    return f"{value_text} {format_interval(low, high)}".rstrip()


def format_estimate(row: Any) -> str:
    """Return a ``row`` of the claims table as ``3.10 bits [1.20, 5.00], p = 0.004``."""
    text = format_quantity(
        row.estimate, row.ci_low, row.ci_high, "in score" if row.unit == SCORE_UNIT else row.unit
    )
    return text if pd.isna(row.p_value) else f"{text}, {format_p_statement(row.p_value)}"


def format_integer(value: int) -> str:
    """Return ``value`` with thousands separators."""
    return f"{value:,}"


def format_count(count: int, noun: str) -> str:
    """Return ``count`` followed by ``noun``, in the plural unless ``count`` is 1."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def get_order_label(order: str) -> str:
    """Return the display label of the word ``order``."""
    return ORDER_LABELS.get(order, order)


def truncate_middle(text: str, max_length: int) -> str:
    """Return ``text`` on one line of at most ``max_length`` characters.

    The middle is dropped, since names often differ at the end.
    """
    text = " ".join(text.split())
    if len(text) <= max_length:
        return text
    head_length, tail_length = max_length // 2, (max_length - 1) // 2
    return f"{text[:head_length]}…{text[-tail_length:]}"
