"""Paths, checksums and atomic writes."""

import hashlib
import json
import os
import re
import time
import unicodedata
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

_MIN_MEMOIZED_BYTES = 2**22
_TIMESTAMP_RESOLUTION_SECONDS = 3.0  # some file systems round timestamps to 2 seconds


def get_cache_directory() -> Path:
    """Return the directory for downloads and predictions, which ``CLOZEIT_CACHE`` overrides."""
    override = os.environ.get("CLOZEIT_CACHE")
    return Path(override).expanduser().absolute() if override else user_cache_path("clozeit")


def resolve_local_path(path_text: str) -> Path:
    """Return the path that the user wrote as ``path_text``, preferring a variant that exists.

    A path from Windows has backslashes, and one from macOS may have decomposed accents.
    """
    path = os.path.expanduser(path_text)  # noqa: PTH111, Path.expanduser raises on an unknown user
    posix_path = path.replace("\\", "/")
    variants = (
        path,
        posix_path,
        unicodedata.normalize("NFC", posix_path),
        unicodedata.normalize("NFD", posix_path),
    )
    return Path(next(filter(os.path.exists, variants), posix_path))


def compute_sha256(path: Path) -> str:
    """Return the SHA-256 of the file at ``path``. A large file's is memoized until its metadata changes."""

    def hash_file() -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    stat = path.stat()
    # A write within the timestamp resolution would leave the metadata unchanged.
    is_recent = abs(time.time() - stat.st_ctime) <= _TIMESTAMP_RESOLUTION_SECONDS
    if is_recent or stat.st_size < _MIN_MEMOIZED_BYTES:
        return hash_file()
    metadata = [path.resolve(), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]
    return memoize_checksum(metadata, hash_file)


def memoize_checksum(key: object, compute: Callable[[], str]) -> str:
    """Return the SHA-256 stored in the cache directory under ``key``; call ``compute`` on a miss."""
    path = get_cache_directory() / "checksums" / compute_digest(key)[:32]
    with suppress(OSError):
        if re.fullmatch("[0-9a-f]{64}", stored := path.read_text(errors="replace")):
            return stored
    checksum = compute()
    with suppress(OSError), write_atomically(path) as temporary_path:  # the cache may be read-only
        temporary_path.write_text(checksum)
    return checksum


def compute_digest(value: object) -> str:
    """Return the SHA-256 of ``value`` serialized as JSON."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def make_slug(name: str) -> str:
    """Convert ``name`` to a safe file name. A changed name gets a checksum suffix to stay unique."""
    sanitized = re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-")[-60:]
    return sanitized if sanitized == name else f"{sanitized}-{compute_digest(name)[:6]}".lstrip("-")


def read_json(path: Path) -> Any:
    """Return the parsed content of the JSON file at ``path``."""
    return json.loads(path.read_bytes())


def write_json(path: Path, value: object) -> None:
    """Write ``value`` to ``path`` as indented JSON, creating the parent directories."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, ensure_ascii=False, indent=2) + "\n", "utf-8", "backslashreplace")


def make_temporary_path(path: Path) -> Path:
    """Return a unique hidden path in the directory of ``path``, with the same suffix."""
    return path.with_name(f".draft-{uuid.uuid4().hex[:12]}-{path.name}")


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces ``path`` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = make_temporary_path(path)
    try:
        yield temporary_path
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def copy_directory_permissions(path: Path) -> None:
    """Give ``path`` the read and write permissions of its directory, if the file system has permissions.

    Some libraries create files that only their owner can read, while a cache may be shared.
    """
    with suppress(OSError):
        path.chmod(path.parent.stat().st_mode & 0o666)
