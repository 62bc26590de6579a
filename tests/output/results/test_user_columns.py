"""A user's column keeps the name that it had in release 3, whichever result columns are added."""

import hashlib

import pandas as pd
import pytest

from clozeit.output.results.csv_files import write_csv
from clozeit.output.results.readme import render_auxiliary_readme
from clozeit.output.results.user_columns import join_user_columns, restore_user_names
from clozeit.pipeline.annotation.user_columns import build_user_column_rows
from clozeit.schema.tables import (
    RESERVED_COLUMNS,
    RESULT_COLUMNS,
    UNRESERVED_COLUMNS,
    USER_COLUMN_TABLES,
    get_user_column_name,
)
from support.readme_checks import parse_readme


def export_table(table, *headers):
    """Return the one row of ``table``. A result column holds "result", and a user's column its header."""
    rows = pd.DataFrame([dict.fromkeys(RESULT_COLUMNS[table], "result") | {"sentence_id": "s1"}])
    user_columns = build_user_column_rows({"s1": {header: header for header in headers}})
    return restore_user_names(join_user_columns(rows, user_columns))


def test_released_names_never_change():
    names = " ".join([*sorted(RESERVED_COLUMNS), *sorted(UNRESERVED_COLUMNS)])
    assert hashlib.sha256(names.encode()).hexdigest()[:16] == "e316e878a32161e2"


@pytest.mark.parametrize("table", USER_COLUMN_TABLES)
def test_no_result_column_added_since_release_3_renames_a_user_column(table):
    headers = sorted(set(RESULT_COLUMNS[table]) - RESERVED_COLUMNS - UNRESERVED_COLUMNS)
    assert export_table(table, *headers).loc[0, headers].tolist() == headers


@pytest.mark.parametrize(
    ("table", "header", "expected"),
    [
        ("words", "era", "era"),
        ("words", "lemma", "own_lemma"),
        ("words", "boundary_bits", "own_boundary_bits"),
        ("words", "count", "count"),
        ("answers", "count", "own_count"),
        ("words", "net_support_bits", "net_support_bits"),
        ("words", "Document_Cluster", "Document_Cluster"),
        ("words", "own_document_cluster", "own_document_cluster"),
        ("sentences", "document_cluster", "document_cluster"),
    ],
)
def test_user_column_has_its_name_of_release_3(table, header, expected):
    assert export_table(table, header).loc[0, expected] == header


def test_displaced_result_column_gets_a_prefix():
    assert export_table("words", "in_main_figures").loc[0, "clozeit_in_main_figures"] == "result"


def test_prefixed_result_column_never_duplicates_a_user_column():
    assert export_table("words", "in_main_figures", "clozeit_in_main_figures").columns.is_unique


def test_participant_measure_keeps_its_name_as_a_value():
    rows = pd.DataFrame(
        {"human_measure": [get_user_column_name("subword_surprisal_bits"), get_user_column_name("length")]}
    )
    assert restore_user_names(rows)["human_measure"].tolist() == ["subword_surprisal_bits", "own_length"]


def test_readme_distinguishes_the_user_column_from_the_displaced_one(tmp_path):
    def describe_words(*headers):
        write_csv([export_table("words", *headers).filter(like="in_main_figures")], tmp_path / "words.csv")
        return parse_readme(render_auxiliary_readme({"words.csv": tmp_path / "words.csv"}, ""))["words.csv"]

    meanings = describe_words("in_main_figures")
    assert meanings["in_main_figures"].startswith("Your own")
    assert meanings["clozeit_in_main_figures"] == describe_words()["in_main_figures"]
