"""The files of a results directory: the tables of ``tables.toml``, and the others of ``files.toml``."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from clozeit.schema.tables import RESULT_COLUMNS, RESULT_TABLES, get_csv_path


@dataclass(frozen=True)
class ResultFile:
    """The documentation of a result file."""

    path: str  # relative to the results directory; * is a wildcard
    description: str
    columns: str = ""  # its columns, keys or arrays
    needs: str = ""  # the setting or command that produces it


def _describe_table_file(name: str) -> ResultFile:
    table = RESULT_TABLES[name]
    sentences = [f"{table.title}.", table.description, f"Each row stands for {table.row}."]
    if table.content_only:
        sentences.append("Only content words count under `targets: all`.")
    return ResultFile(
        get_csv_path(name), " ".join(filter(None, sentences)), " ".join(RESULT_COLUMNS[name]), table.needs
    )


_DECLARATIONS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))

CONVENTIONS: str = _DECLARATIONS["conventions"]
FEATURED_FILES: dict[str, str] = _DECLARATIONS["first"]
# The tables of words and sentences precede those of ``tables/``, which summarize them.
RESULT_FILES = {
    name: _describe_table_file(name)
    for name in sorted(RESULT_TABLES, key=lambda name: RESULT_TABLES[name].directory)
}
RESULT_FILES |= {name: ResultFile(**declaration) for name, declaration in _DECLARATIONS["files"].items()}
