"""``manifest.json``: the inputs of a run, and the files that it wrote to the results directory."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NotRequired, TypedDict

FORMAT_VERSION = 2
MANIFEST_FILE_NAME = "manifest.json"


class EncoderIdentity(TypedDict):
    """The identity of the semantic model."""

    name: str
    revision: str | None
    fingerprint: str


class PublishedFileRecord(TypedDict):
    """The record of one published file."""

    sha256: str
    columns: NotRequired[dict[str, str]]  # of a CSV file: the type of each column


class StudyDescription(TypedDict):
    """The keys of a study's manifest that precede publishing. Users have stored them, so none is renamed."""

    format_version: int
    versions: dict[str, str]
    models: list[dict[str, Any]]  # the fields of Checkpoint, without its directory
    semantic_model: EncoderIdentity | None
    frequency: dict[str, Any]
    design: dict[str, Any] | None
    inputs: dict[str, str]  # the checksum of each input file
    corpus: dict[str, Any]
    human_exclusions: list[dict[str, Any]]
    settings: dict[str, Any]


class StudyManifest(StudyDescription):
    """The manifest of a study, to which publishing adds ``files``."""

    signature: str
    device: str
    queries_computed: int
    queries_cached: int


class AuxiliaryManifest(TypedDict):
    """The manifest of an auxiliary target such as ``sts``, to which publishing adds ``files``."""

    format_version: int
    versions: dict[str, str]
    made_from: dict[str, Any]  # the fields of the dependency record


def read_manifest(path: Path) -> dict[str, Any] | None:
    """Return the manifest at ``path``, or None if the file is missing or is not a clozeit manifest."""
    try:
        manifest = json.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError):
        return None
    if not isinstance(manifest, dict) or "format_version" not in manifest:
        return None
    return manifest if isinstance(manifest.get("files"), dict) else None


def get_table_types(manifest: Mapping[str, Any]) -> dict[str, dict[str, str]]:
    """Return the column types of each table in ``manifest``, by file name."""
    return {name: record["columns"] for name, record in manifest["files"].items() if "columns" in record}
