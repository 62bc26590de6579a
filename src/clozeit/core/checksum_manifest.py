"""Checksum manifests, which list every file of a directory so that corruption is detected."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from clozeit.core.files import compute_sha256, read_json, write_json

CHECKSUM_MANIFEST_NAME = ".seal.json"


def write_checksum_manifest(directory: Path, provenance: Mapping[str, Any] | None = None) -> None:
    """Write the checksums of the files in ``directory``, and their ``provenance``, to its manifest."""
    write_json(
        directory / CHECKSUM_MANIFEST_NAME, {"made_from": provenance, "files": _compute_checksums(directory)}
    )


def read_valid_checksum_manifest(directory: Path) -> dict[str, Any] | None:
    """Return the checksum manifest of ``directory``, or None if it is missing or no longer matches.

    It does not match once a file has been added, removed or modified.
    """
    try:
        manifest = read_json(directory / CHECKSUM_MANIFEST_NAME)
        return manifest if manifest["files"] == _compute_checksums(directory) else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _compute_checksums(directory: Path) -> dict[str, str]:
    """Return the SHA-256 of each file, except hidden ones, which Snakemake and macOS create."""
    files = (path for path in sorted(directory.rglob("[!.]*")) if path.is_file())
    return {path.relative_to(directory).as_posix(): compute_sha256(path) for path in files}
