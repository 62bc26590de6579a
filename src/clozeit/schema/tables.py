"""The result tables of ``tables.toml``: the path, columns and report section of each."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from clozeit.schema.measures import MEASURES


@dataclass(frozen=True)
class ResultTable:
    """The declaration of a result table. The fields are the keys of ``tables.toml``."""

    title: str
    row: str  # what one row represents
    columns: str  # all but user columns; @words and @measures expand to those groups of columns
    description: str = ""
    needs: str = ""  # what a study needs to produce it, if most studies do not
    directory: str = "tables/"
    has_user_columns: bool = False  # whether its rows include user columns
    content_only: bool = False  # whether it counts only the targets that are ``in_main_figures``
    section: str = ""  # of the report; empty for a table that the report does not display
    report_columns: str = ""  # the report's columns, with "|" between separate tables; empty for all
    methods: str = ""  # those behind the figures that the report displays of it; see report/methods.py
    report_flags: str = ""  # boolean columns that select the report's wording, and are not published


_DECLARATIONS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
RESULT_TABLES = {name: ResultTable(**declaration) for name, declaration in _DECLARATIONS.items()}


def _expand_columns(table: ResultTable) -> list[str]:
    names = table.columns.replace("@words", RESULT_TABLES["words"].columns).replace(
        "@measures", " ".join(MEASURES)
    )
    return list(dict.fromkeys(names.split()))


RESULT_COLUMNS = {name: _expand_columns(table) for name, table in RESULT_TABLES.items()}

_FACTOR_TABLES = ("conditions", "observations", "human_conditions", "human_trials")
# The tables that can have user columns: sentence fields, factors or participants' measures.
USER_COLUMN_TABLES = (
    *(name for name, table in RESULT_TABLES.items() if table.has_user_columns),
    *_FACTOR_TABLES,
)

_RELEASED_COLUMNS = tomllib.loads(
    Path(__file__).with_name("released_columns.toml").read_text(encoding="utf-8")
)
RESERVED_COLUMNS = frozenset(_RELEASED_COLUMNS["reserved"].split())
UNRESERVED_COLUMNS = frozenset(_RELEASED_COLUMNS["unreserved"].split())
# A user column may predate a built-in column of the same name, so it keeps that name in published files.
ADDED_COLUMNS = frozenset(
    column
    for name in USER_COLUMN_TABLES
    for column in RESULT_COLUMNS[name]
    if column not in RESERVED_COLUMNS and column not in UNRESERVED_COLUMNS
)
DISPLACED_PREFIX = "clozeit_"  # for an added column whose name a user column has in a published table


def get_user_column_name(header: str) -> str:
    """Return the internal name of the user column ``header``; see also ``get_published_name``."""
    name = normalize_column_name(header)
    return f"own_{header}" if name in RESERVED_COLUMNS or name in ADDED_COLUMNS else header


def get_published_name(column: str) -> str:
    """Return the name of ``column`` in published files: without ``own_`` for one of ``ADDED_COLUMNS``."""
    return column.removeprefix("own_") if normalize_column_name(column) in ADDED_COLUMNS else column


def normalize_column_name(column: str) -> str:
    """Return ``column`` casefolded and without ``own_``, so that a header and its result column match."""
    return re.sub("^(own_)+", "", column.casefold())


def get_csv_path(name: str) -> str:
    """Return the path of the table ``name``, relative to the results directory."""
    return f"{RESULT_TABLES[name].directory}{name}.csv"
