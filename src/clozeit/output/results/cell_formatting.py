"""Formatting of a column's cells. Results repeat their values, so each unique value is formatted once."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd


def format_cells(column: pd.Series, format_value: Callable[[Any], str], missing: str = "") -> list[str]:
    """Return ``format_value`` of each cell of ``column``, and ``missing`` for a missing value."""
    codes, unique_values = pd.factorize(column)  # a missing value has the code -1
    return np.array([*map(format_value, unique_values.tolist()), missing], dtype=object)[codes].tolist()
