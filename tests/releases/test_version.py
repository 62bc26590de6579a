"""Results must not change within a version, since the signature uses it to mark results as comparable."""

import numpy as np
import pandas as pd
import pytest

from clozeit import __version__
from clozeit.core.files import read_json
from support.studies import CHECKOUT
from support.version_record import (
    RECORD_PATH,
    is_same_summary,
    run_reference_study,
    summarize_column,
    summarize_tables,
)

SURPRISALS = pd.Series(np.random.default_rng(0).uniform(0, 20, 1000))


def test_results_match_the_record_of_this_version(tmp_path):
    assert RECORD_PATH.is_file(), f"Version {__version__} has no record. Run `make record`."
    expected = read_json(RECORD_PATH)
    actual = summarize_tables(run_reference_study(tmp_path))
    changed = [name for name in expected if not is_same_summary(actual.get(name, ""), expected[name])]
    assert changed == [], f"These columns differ from {__version__}. Raise __version__ and run `make record`."


@pytest.mark.parametrize(
    "column",
    [SURPRISALS, pd.Series(["neve", "tetti", "lenta"]), pd.Series([True, False]), pd.Series([2.0, None])],
    ids=["numbers", "text", "booleans", "missing value"],
)
def test_summary_detects_values_swapped_between_adjacent_rows(column):
    swapped = column.iloc[[1, 0, *range(2, len(column))]]
    assert not is_same_summary(summarize_column(swapped), summarize_column(column))


def test_summary_tolerates_rounding_error():
    assert is_same_summary(summarize_column(SURPRISALS.round(3)), summarize_column(SURPRISALS))


def test_citation_file_names_this_version():
    assert f"\nversion: {__version__}\n" in (CHECKOUT / "CITATION.cff").read_text("utf-8")
