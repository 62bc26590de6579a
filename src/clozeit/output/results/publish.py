"""Atomic replacement of the generated files in a results directory. The user's files are preserved."""

import itertools
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from clozeit.core.diagnostics import Diagnostic
from clozeit.core.errors import ClozeitError
from clozeit.core.files import compute_sha256, read_json, write_atomically, write_json
from clozeit.output.results.manifest import MANIFEST_FILE_NAME, PublishedFileRecord, read_manifest

# Inside the results directory, so that every move is a rename on one file system.
_STAGING_NAME = ".publishing"


def publish_files(
    files: Mapping[str, Path],
    column_types: Mapping[str, Any],
    metadata: Mapping[str, Any],
    directory: Path,
    journal_path: Path,
) -> list[Path]:
    """Replace the generated files in ``directory`` with ``files``, and write their manifest.

    Everything is copied before anything is replaced, so a full disk changes nothing.

    Args:
        files: The source path of each file, by its name in ``directory``.
        column_types: The column types of each CSV file, by the same names.
        metadata: The keys of the manifest other than ``files``.
        directory: The results directory.
        journal_path: A second record of the generated files. It identifies them after a kill between two
            renames, or if the manifest is missing.

    Returns:
        The backup paths of the conflicting files: those that no run wrote, or that were edited since.
    """
    staging_directory = directory / _STAGING_NAME
    incoming_directory, outgoing_directory = staging_directory / "new", staging_directory / "old"
    try:
        shutil.rmtree(incoming_directory, ignore_errors=True)
        file_records: dict[str, PublishedFileRecord] = {}
        for name, source in sorted(files.items()):
            if (directory / name).is_dir():
                raise ClozeitError(
                    Diagnostic(f"The result path {directory / name} is a directory", hint="rename it")
                )
            (incoming_directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, incoming_directory / name)
            file_records[name] = {"sha256": compute_sha256(source)}
            if name in column_types:
                file_records[name]["columns"] = column_types[name]
        write_json(incoming_directory / MANIFEST_FILE_NAME, {**metadata, "files": file_records})

        new_files = {(name, record["sha256"]) for name, record in file_records.items()}
        generated_files = _load_generated_files(directory, journal_path) | new_files
        _write_journal(journal_path, generated_files)

        moves, backup_paths = [], []
        for name in sorted({name for name, _ in generated_files}):
            path = directory / name
            if path.is_file() and (_is_blank_file(path) or (name, compute_sha256(path)) in generated_files):
                moves.append((path, outgoing_directory / name))
            elif path.is_file():
                backup_paths.append(find_backup_path(path))
                moves.append((path, backup_paths[-1]))
            if name in file_records:
                moves.append((incoming_directory / name, path))
        manifest_path = directory / MANIFEST_FILE_NAME
        if (
            manifest_path.exists()
            and not _is_blank_file(manifest_path)
            and read_manifest(manifest_path) is None
        ):
            backup_paths.append(find_backup_path(manifest_path))
            moves.append((manifest_path, backup_paths[-1]))
        _move_files([*moves, (incoming_directory / MANIFEST_FILE_NAME, manifest_path)])
    except BaseException:
        shutil.rmtree(incoming_directory, ignore_errors=True)
        raise
    shutil.rmtree(staging_directory)
    _write_journal(journal_path, new_files)
    return backup_paths


def _is_blank_file(path: Path) -> bool:
    """Return True if ``path`` has no bytes or only zeros, as a power failure can leave a file."""
    with path.open("rb") as file:
        return not any(block.strip(b"\0") for block in iter(lambda: file.read(2**16), b""))


def _write_journal(journal_path: Path, files: set[tuple[str, str]]) -> None:
    with write_atomically(journal_path) as temporary_path:
        write_json(temporary_path, sorted(files))


def _load_generated_files(directory: Path, journal_path: Path) -> set[tuple[str, str]]:
    """Return the (name, checksum) of each file that an earlier run published or was about to publish."""
    manifest = read_manifest(directory / MANIFEST_FILE_NAME) or {"files": {}}
    generated_files = {(name, record["sha256"]) for name, record in manifest["files"].items()}
    with suppress(OSError, ValueError, TypeError):
        generated_files |= {(name, checksum) for name, checksum in read_json(journal_path)}
    return {
        (name, checksum)
        for name, checksum in generated_files
        if not Path(name).is_absolute() and ".." not in Path(name).parts
    }


def find_backup_path(path: Path) -> Path:
    """Return the first unused ``STEM.yours-N`` sibling of ``path``."""
    backup_paths = (path.with_stem(f"{path.stem}.yours-{number}") for number in itertools.count(1))
    return next(backup_path for backup_path in backup_paths if not backup_path.exists())


def _move_files(moves: list[tuple[Path, Path]]) -> None:
    """Apply the (source, destination) ``moves``, and roll them back if one fails."""
    completed_moves = []
    try:
        for source, destination in moves:
            destination.parent.mkdir(parents=True, exist_ok=True)
            source.replace(destination)
            completed_moves.append((source, destination))
    except BaseException:
        for source, destination in reversed(completed_moves):
            destination.replace(source)
        raise
