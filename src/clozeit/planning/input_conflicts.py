"""Detection of input files that a run would overwrite. It works before the first run, without results."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from glob import escape
from pathlib import Path

from pydantic import BaseModel

from clozeit.config.loader import Config
from clozeit.config.sources import FileSource
from clozeit.core.diagnostics import Diagnostic, quote_value
from clozeit.core.files import resolve_local_path
from clozeit.output.results.manifest import MANIFEST_FILE_NAME, read_manifest
from clozeit.output.results.package_file import PACKAGE_FILE_NAME
from clozeit.planning.directories import STATE_DIRECTORY
from clozeit.planning.outdated import AUXILIARY_TARGETS
from clozeit.schema.tables import RESULT_TABLES, get_csv_path

KeyPath = tuple[str | int, ...]  # the keys and indices that lead to a value in the config

_FIXED_RESULT_FILES = (
    MANIFEST_FILE_NAME,
    PACKAGE_FILE_NAME,
    "README.md",
    "report.html",
    "results.xlsx",
    "analysis.R",
)
_LIST_NUMBERS = [*range(1, 100), *(f"0{number}" for number in range(1, 10))]
_LIST_FILE_TEMPLATES = ("questionnaire/list-{}.csv", "questionnaire/list-{}.xlsx", "lists/list-{}.csv")


def find_input_conflicts(config: Config) -> list[Diagnostic]:
    """Return an error for each path or pattern in ``config`` that matches a file that some target writes."""
    results_dir = config.settings.results_dir
    results_directory = resolve_local_path(results_dir).resolve()
    # Paths are compared case-insensitively, as macOS compares them.
    result_names = {
        str(results_directory / name).casefold(): name for name in _iter_result_names(results_directory)
    }
    errors = []
    for key_path, source in _iter_sources(config.settings, ()):
        if not source.path:
            continue
        path = resolve_local_path(source.path).resolve()
        pattern = "*".join(map(escape, str(path).casefold().split("*")))
        same_depth_files = (file for file in result_names if file.count("/") == pattern.count("/"))
        conflict = next((result_names[file] for file in same_depth_files if fnmatchcase(file, pattern)), None)
        if conflict and "*" in path.name:
            message = (
                f"{quote_value(source.path)} also matches {conflict}, which a run writes in {results_dir}"
            )
            hint = "move your files to another directory, and update the pattern"
        elif conflict or path.is_relative_to(STATE_DIRECTORY.resolve()):
            message = f"{quote_value(source.path)} is where a run writes a result"
            hint = "copy it to another directory and use the copy, or set another results_dir"
        else:
            continue
        errors.append(Diagnostic(message, hint, config.get_location(*key_path)))
    return errors


def _iter_result_names(results_directory: Path) -> Iterator[str]:
    yield from _FIXED_RESULT_FILES
    yield from map(get_csv_path, RESULT_TABLES)
    yield from (template.format(number) for template in _LIST_FILE_TEMPLATES for number in _LIST_NUMBERS)
    for subdirectory in (Path(), *map(Path, AUXILIARY_TARGETS)):
        manifest = read_manifest(results_directory / subdirectory / MANIFEST_FILE_NAME) or {"files": {}}
        yield from ((subdirectory / name).as_posix() for name in manifest["files"])


def _iter_sources(value: object, key_path: KeyPath) -> Iterator[tuple[KeyPath, FileSource]]:
    """Yield every ``FileSource`` nested in ``value``, with its key path."""
    if isinstance(value, FileSource):
        yield key_path, value
    if isinstance(value, BaseModel):
        for key, child in value:
            yield from _iter_sources(child, (*key_path, key))
    elif isinstance(value, list):
        for index, child in enumerate(value):
            yield from _iter_sources(child, (*key_path, index))
