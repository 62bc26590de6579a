"""Generation of a results directory's ``README.md``, which describes its files and their columns."""

import csv
import html
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from clozeit.output.results.manifest import MANIFEST_FILE_NAME
from clozeit.schema.columns import INTERVAL_SUFFIXES, explain_column
from clozeit.schema.files import CONVENTIONS, FEATURED_FILES, RESULT_FILES
from clozeit.schema.tables import (
    ADDED_COLUMNS,
    DISPLACED_PREFIX,
    get_published_name,
    get_user_column_name,
    normalize_column_name,
)

README_FILE_NAME = "README.md"
ColumnsByFile = Mapping[str, Sequence[str]]  # the column names of each file, by its key in ``RESULT_FILES``

_USER_FILES_NOTE = """\
Your own files here are never removed. If you edit one of ours, the next run keeps it under another name."""
_AUXILIARY_TARGETS_NOTE = """\
Commands such as `snakemake lists` and `snakemake package` add results with a README of their own. When those
no longer fit the study, a run moves them to the directory `outdated`."""
_PROVENANCE_NOTE = f"`{MANIFEST_FILE_NAME}` notes what these files were made from."
_WORDS_REFERENCE, _SHARED_REFERENCE = "As in `words.csv`.", "See the shared columns."


def render_study_readme(files: Mapping[str, Path], manifest: Mapping[str, Any]) -> str:
    """Return the README of a study's results.

    Args:
        files: The source path of each file, by its name in the results directory.
        manifest: The study's manifest.
    """
    declared_files = _match_declared_files({**files, MANIFEST_FILE_NAME: Path(MANIFEST_FILE_NAME)}, "")
    featured_files = {
        _format_name(RESULT_FILES[name].path): reason
        for name, reason in FEATURED_FILES.items()
        if _has_content(declared_files.get(name))
    }
    parameters = {key: f"{manifest['frequency'][key]:,}" for key in ("high_rank", "dictionary_size")}
    parameters["top_k"] = str(manifest["settings"]["top_k"])
    markdown_blocks = [
        "# The results of this study",
        "## Start here",
        _format_table("File", featured_files),
        _USER_FILES_NOTE,
        _AUXILIARY_TARGETS_NOTE,
        "## How to read the files",
        CONVENTIONS.format_map(parameters),
        *render_file_sections(
            {name: _read_column_names(name, path) for name, path in declared_files.items()},
            parameters,
            manifest,
        ),
    ]
    return "\n\n".join(markdown_blocks) + "\n"


def render_auxiliary_readme(files: Mapping[str, Path], subdirectory: str) -> str:
    """Return the README of the ``files`` that an auxiliary target publishes in ``subdirectory``."""
    columns = {
        name: _read_column_names(name, path)
        for name, path in _match_declared_files(files, subdirectory).items()
    }
    markdown_blocks = [
        f"# The results in `{subdirectory}/`",
        f"{_PROVENANCE_NOTE} {_USER_FILES_NOTE}",
        *render_file_sections(columns, {}, {}),
    ]
    return "\n\n".join(markdown_blocks) + "\n"


def render_file_sections(
    columns: ColumnsByFile, parameters: Mapping[str, str], manifest: Mapping[str, Any] | None
) -> Iterator[str]:
    """Yield the Markdown blocks that describe files and their columns.

    Args:
        columns: The column names of each file to describe.
        parameters: The formatted settings that fill the placeholders of the descriptions.
        manifest: The study's manifest. With None, each description also states what produces the file.
    """
    descriptions = {}
    for name in columns:
        file = RESULT_FILES[name]
        requirement = f" It comes with {file.needs}." if file.needs and manifest is None else ""
        descriptions[name] = file.description.format_map(parameters) + requirement
    if non_table_files := {
        _format_name(RESULT_FILES[name].path): descriptions[name] for name in columns if not columns[name]
    }:
        yield "## Files other than tables"
        yield _format_table("File", non_table_files)

    yield "## Tables and their columns"
    displaced = {name: _find_displaced_columns(columns[name]) for name in columns}
    references = _build_cross_references(
        {name: sorted(set(columns[name]) - set(displaced[name].values())) for name in columns}
    )
    for name in sorted(
        filter(columns.get, columns), key=lambda name: (name != "words", name not in FEATURED_FILES)
    ):
        meanings = {}
        for column in columns[name]:
            if column in displaced[name]:
                meanings[column] = explain_column(name, displaced[name][column]).format_map(parameters)
            elif column in displaced[name].values() or column not in RESULT_FILES[name].columns.split():
                meanings[column] = _describe_user_column(name, column, manifest or {})
            elif name != "words" and column in references and _has_generic_meaning(name, column):
                meanings[column] = references[column]
            else:
                meanings[column] = explain_column(name, column).format_map(parameters)
        yield from (f"### `{RESULT_FILES[name].path}`", descriptions[name], _format_column_table(meanings))
        if name == "words":
            shared_columns = sorted(
                column for column, reference in references.items() if reference == _SHARED_REFERENCE
            )
            yield "### Shared columns"
            yield _format_column_table(
                {column: explain_column("any", column).format_map(parameters) for column in shared_columns}
            )


def _find_displaced_columns(header: Sequence[str]) -> dict[str, str]:
    """Return the declared name of each result column of ``header`` that a user's column displaced."""
    names = {column.casefold() for column in header}
    displaced = {DISPLACED_PREFIX + column: column for column in ADDED_COLUMNS if column in names}
    return {column: declared for column, declared in displaced.items() if column in header}


def _build_cross_references(columns: ColumnsByFile) -> dict[str, str]:
    """Return a reference to the single explanation of each column that means the same in several files."""
    if "words" not in columns:
        return {}
    file_counts = Counter(
        column for name in columns for column in columns[name] if _has_generic_meaning(name, column)
    )
    references = {column: _SHARED_REFERENCE for column, count in file_counts.items() if count > 1}
    return references | {
        column: _WORDS_REFERENCE for column in columns["words"] if _has_generic_meaning("words", column)
    }


def _has_generic_meaning(name: str, column: str) -> bool:
    is_declared = column in RESULT_FILES[name].columns.split() and not column.endswith(INTERVAL_SUFFIXES)
    return is_declared and explain_column(name, column) == explain_column("any", column)


def _match_declared_files(files: Mapping[str, Path], subdirectory: str) -> dict[str, Path]:
    """Return one of ``files`` for each matching declaration in ``RESULT_FILES``, in that order."""
    paths = {PurePosixPath("/", subdirectory, name): source for name, source in sorted(files.items())}
    declared_files: dict[str, Path] = {}
    for name, file in RESULT_FILES.items():
        if matching_path := next((path for path in paths if path.match(f"/{file.path}")), None):
            declared_files[name] = paths[matching_path]
    return declared_files


def _read_column_names(name: str, path: Path) -> list[str]:
    if path.suffix != ".csv":
        return RESULT_FILES[name].columns.split()
    with path.open(encoding="utf-8-sig", newline="") as file:
        return next(csv.reader(file), [])


def _has_content(path: Path | None) -> bool:
    """Return True if ``path`` has a data row. ``claims.csv`` has none in a design with other genres."""
    if path is None:
        return False
    with path.open("rb") as file:
        return bool(file.readline() and file.read(1))


def _describe_user_column(name: str, column: str, manifest: Mapping[str, Any]) -> str:
    sheet = (manifest.get("settings", {}).get("human") or {}).get(name.removeprefix("human_"))
    measures = sheet["measures"] if sheet and name.startswith("human_") else []
    if column in (get_published_name(get_user_column_name(measure)) for measure in measures):
        return "A measure in your sheet of participants' data, as the mean over the participants."
    for factor in (manifest.get("design") or {}).get("factors", ()):
        if normalize_column_name(factor["name"]) == normalize_column_name(column):
            baseline, *other_levels = map(_format_name, factor["levels"])
            return (
                f"A factor of your design. Its baseline {baseline} is set against {', '.join(other_levels)}."
            )
    return "Your own, as you wrote it."


def _format_name(text: str) -> str:
    """Return a simple name as inline code, and other ``text`` escaped so that it is no markup or link."""
    if re.fullmatch(r"[\w./*-]+( [\w./*-]+)*", text):
        return f"`{text}`"
    one_line = "".join(char if char.isprintable() else " " for char in text)
    return "“" + re.sub(r"[\\`*_\[\]|~$:.@!]", r"\\\g<0>", html.escape(one_line, quote=False)) + "”"


def _format_column_table(meanings: Mapping[str, str]) -> str:
    """Return a Markdown table of ``meanings``, in which columns with the same meaning share a row."""
    rows: dict[str, list[str]] = {}
    for column, meaning in meanings.items():
        rows.setdefault(meaning, []).append(_format_name(column))
    return _format_table("Name", {", ".join(names): meaning for meaning, names in rows.items()})


def _format_table(header: str, rows: Mapping[str, str]) -> str:
    lines = [f"| {header} | Holds |", "|---|---|", *(f"| {name} | {text} |" for name, text in rows.items())]
    return "\n".join(lines)
