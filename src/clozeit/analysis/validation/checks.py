"""The row type that the tables of ``snakemake validate`` share."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd


class ValidationCheck(NamedTuple):
    """One validation result. The fields are result columns, which docs/columns.md describes."""

    check: str
    data: str
    n: int
    estimate: float
    ci_low: float
    ci_high: float
    baseline: float = math.nan
    target: float | str = math.nan
    met: bool | None = None


def build_check_table(checks: Iterable[ValidationCheck]) -> pd.DataFrame:
    """Return a table with one row for each of ``checks``."""
    return pd.DataFrame(checks).astype({"met": "boolean"})
