"""``package.zip`` in the results directory. Its ZIP comment identifies the results that it was built from.

The package is the archive for reviewers: a copy of a study with its software and its results.
"""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from clozeit.core.files import compute_digest

PACKAGE_FILE_NAME = "package.zip"
_COMMENT_PREFIX = b"clozeit package "


def compute_manifest_digest(manifest: Mapping[str, Any]) -> bytes:
    """Return the ZIP comment for the results that ``manifest`` describes.

    It depends only on the settings, the inputs and the tables, not on the run that wrote them.
    """
    table_checksums = {
        name: record["sha256"] for name, record in manifest["files"].items() if "columns" in record
    }
    return (
        _COMMENT_PREFIX
        + compute_digest([manifest.get("settings"), manifest.get("inputs"), table_checksums]).encode()
    )


def read_manifest_digest(path: Path) -> bytes | None:
    """Return the ZIP comment of the package at ``path``, or None if that is not a clozeit package."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.comment if archive.comment.startswith(_COMMENT_PREFIX) else None
    except (OSError, zipfile.BadZipFile):
        return None
