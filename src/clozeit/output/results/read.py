"""Loading of a results directory as DataFrames."""

import os
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from clozeit.core.diagnostics import Diagnostic
from clozeit.core.errors import ClozeitError
from clozeit.core.files import compute_sha256
from clozeit.output.results.csv_files import read_csv
from clozeit.output.results.manifest import FORMAT_VERSION, MANIFEST_FILE_NAME, get_table_types, read_manifest


class Results(dict[str, pd.DataFrame]):
    """The result tables by file stem, as keys or attributes: ``results["words"]`` or ``results.words``."""

    manifest: dict[str, Any]

    def __getattr__(self, name: str) -> pd.DataFrame:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"no table {name!r}; the tables are {', '.join(self)}") from None


def read_results(folder: str | os.PathLike[str] = "results") -> Results:
    """Return every table of the results directory ``folder``, with its recorded column types.

    An empty cell is a missing value. A table that was edited after the run emits a ``UserWarning``.

    Raises:
        ClozeitError: If the manifest or a table is unreadable, or has a later format version.
    """
    directory = Path(folder)
    manifest = read_manifest(directory / MANIFEST_FILE_NAME)
    if manifest is None:
        message = f"{directory} has no readable {MANIFEST_FILE_NAME}"
        hint = "pass the results directory of a finished run, or run `snakemake --cores 4` first"
        raise ClozeitError(Diagnostic(message, hint=hint))
    if (format_version := manifest["format_version"]) > FORMAT_VERSION:
        message = f"{directory} has format_version={format_version}, from a later release of clozeit"
        raise ClozeitError(Diagnostic(message, hint="upgrade clozeit to read it"))
    results = Results()
    results.manifest = manifest
    for name, column_types in get_table_types(manifest).items():
        path = directory / name
        try:
            results[Path(name).stem] = read_csv(path, column_types)
        except (OSError, ValueError, TypeError) as error:
            message = f"{path} is missing, or was saved again in another format ({error})"
            hint = "move it away if it exists, and run `snakemake --cores 4` to regenerate it"
            raise ClozeitError(Diagnostic(message, hint=hint)) from None
        if compute_sha256(path) != manifest["files"][name]["sha256"]:
            warning = Diagnostic(f"{path} was edited after the run that wrote it")
            warnings.warn(str(warning), stacklevel=2)
    return results
