"""Checks of a package, for the warnings that its author must see before sending it."""

import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from clozeit.core.files import read_json
from clozeit.output.results.csv_files import read_csv
from clozeit.output.results.manifest import MANIFEST_FILE_NAME, get_table_types


def find_differing_tables(original_directory: Path, packed_directory: Path) -> Iterator[str]:
    """Yield the tables whose numbers differ between ``original_directory`` and ``packed_directory``.

    Text columns are not compared, since they may name different paths.
    """
    original_types, packed_types = (
        get_table_types(read_json(directory / MANIFEST_FILE_NAME))
        for directory in (original_directory, packed_directory)
    )
    for name in sorted((original_types | packed_types).keys() - {"warnings.csv"}):  # warnings name file paths
        if original_types.get(name) != packed_types.get(name):
            yield name
            continue
        original = _read_numeric_values(original_directory / name, original_types[name])
        packed = _read_numeric_values(packed_directory / name, original_types[name])
        if original.shape != packed.shape or not np.allclose(original, packed, atol=0.001, equal_nan=True):
            yield name


def _read_numeric_values(path: Path, column_types: dict[str, str]) -> np.ndarray:
    return read_csv(path, column_types).select_dtypes(exclude="str").to_numpy(float, na_value=np.nan)


def find_files_with_paths(files: Iterable[Path], directories: Iterable[Path]) -> list[Path]:
    """Return the ``files`` that contain a path under one of ``directories``, as a user column may."""
    prefixes = {f"{directory}/".encode(errors="replace") for directory in directories if directory.name}
    return [
        file
        for file in files
        if any(prefix in content for content in _iter_contents(file) for prefix in prefixes)
    ]


def _iter_contents(file: Path) -> Iterator[bytes]:
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            yield from map(archive.read, archive.namelist())
    else:
        yield file.read_bytes()
