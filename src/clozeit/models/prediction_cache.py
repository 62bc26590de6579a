"""The prediction cache: write-once files that are named by their checksum.

Writers never share a file and need no lock. A file that does not match its name is damaged, and is deleted.
"""

import hashlib
from array import array
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from clozeit.core.artifact_cache import compute_code_digest
from clozeit.core.diagnostics import Diagnostic
from clozeit.core.errors import ClozeitError
from clozeit.core.files import compute_digest, get_cache_directory, make_slug, write_atomically
from clozeit.models.queries import CPU, Query, build_prediction_dtype

_MERGED_FILE_RECORDS = 20_000  # records in a merged file, which bounds the loss from one damaged file
_MAX_SMALL_FILES = 64  # above this count, they are merged
# The sorted key prefixes of each file that this process has read, so that a small lookup in a large
# cache reads only the files that can match. A file's name fixes its content.
_key_prefixes_by_path: dict[Path, np.ndarray] = {}


def compute_cache_keys(queries: Sequence[Query]) -> np.ndarray:
    """Return a 128-bit cache key for each of ``queries``.

    The checkpoint, top_k, the device and the code digest are in the name of the cache directory.
    """
    rows = (
        array("i", (query.position, query.target_token_id, query.vocabulary_filter, *query.ids))
        for query in queries
    )
    return np.array([hashlib.blake2b(row.tobytes(), digest_size=16).digest() for row in rows], "S16")


def open_prediction_cache(prediction_key: str, top_k: int, device: str = CPU) -> "PredictionCache":
    """Return the cache of the model with this ``prediction_key``, for ``top_k`` and ``device``."""
    return PredictionCache(
        f"{prediction_key}-top{top_k}-{make_slug(device)}",
        build_prediction_dtype(top_k),
        "clozeit.models.engine",
    )


class PredictionCache:
    """Records of ``prediction_dtype``, stored under ``name`` and the code digest of ``module``."""

    def __init__(self, name: str, prediction_dtype: np.dtype, module: str) -> None:
        code_digest = compute_digest([compute_code_digest(module), compute_code_digest(__name__)])[:16]
        self.directory = get_cache_directory() / "predictions" / f"{name}-{code_digest}"
        self._record_dtype = np.dtype([("key", "S16"), ("prediction", prediction_dtype)])

    def lookup(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the predictions for the distinct ``keys``, and a boolean array that marks the cache hits.

        One file is in memory at a time.
        """
        order = np.argsort(keys)
        sorted_keys = keys[order]
        key_prefixes = _get_key_prefixes(keys)
        matches = [np.empty(0, self._record_dtype)]
        visited_paths: set[Path] = set()
        small_paths: list[Path] = []
        while len(keys) and (paths := sorted(set(self.directory.glob("[0-9a-f]*.bin")) - visited_paths)):
            has_missing_file = False
            for path in paths:
                visited_paths.add(path)
                if not _can_skip_file(path, key_prefixes):
                    records = self._read_file(path)
                    if records is None:
                        has_missing_file = True
                        continue
                    nearest = np.searchsorted(sorted_keys, records["key"]).clip(max=len(keys) - 1)
                    matches.append(records[sorted_keys[nearest] == records["key"]])
                    if path not in _key_prefixes_by_path:
                        _key_prefixes_by_path[path] = np.sort(_get_key_prefixes(records["key"]))
                if len(_key_prefixes_by_path[path]) < _MERGED_FILE_RECORDS:
                    small_paths.append(path)
            if not has_missing_file:  # otherwise another process has merged it into a file not listed yet
                break
        if len(small_paths) > _MAX_SMALL_FILES:
            with suppress(ClozeitError, OSError):  # merging is optional; the cache may be read-only
                self._merge_files(small_paths)
        records = _deduplicate_records(np.concatenate(matches))
        indices = order[np.searchsorted(sorted_keys, records["key"])]
        predictions = np.zeros(len(keys), self._record_dtype["prediction"])
        is_cached = np.zeros(len(keys), bool)
        predictions[indices], is_cached[indices] = records["prediction"], True
        return predictions, is_cached

    def store(self, keys: np.ndarray, predictions: np.ndarray) -> None:
        """Store ``predictions`` under ``keys`` in a new file."""
        records = np.empty(len(keys), self._record_dtype)
        records["key"], records["prediction"] = keys, predictions
        self._write_file(records)

    def _write_file(self, records: np.ndarray) -> Path:
        content = records.tobytes()
        path = self.directory / _compute_filename(content)
        try:
            with write_atomically(path) as temporary_path:
                temporary_path.write_bytes(content)
        except OSError as error:
            message = f"Predictions could not be saved in {self.directory} ({error.strerror})"
            hint = "free disk space, or set the variable CLOZEIT_CACHE to another directory, and run again"
            raise ClozeitError(Diagnostic(message, hint=hint)) from None
        return path

    def _read_file(self, path: Path) -> np.ndarray | None:
        with suppress(OSError):
            content = path.read_bytes()
            if _compute_filename(content) == path.name and len(content) % self._record_dtype.itemsize == 0:
                return np.frombuffer(content, self._record_dtype)
            path.unlink()
        return None

    def _merge_files(self, paths: list[Path]) -> None:
        """Merge ``paths``. A file is deleted only after its records are written, so a kill loses none."""
        pending: dict[Path, np.ndarray] = {}
        for path in paths:
            if (records := self._read_file(path)) is not None:
                pending[path] = records
            if pending and (path == paths[-1] or sum(map(len, pending.values())) >= _MERGED_FILE_RECORDS):
                merged_path = self._write_file(_deduplicate_records(np.concatenate(list(pending.values()))))
                for source in pending.keys() - {merged_path}:
                    source.unlink(missing_ok=True)
                pending = {}


def _get_key_prefixes(keys: np.ndarray) -> np.ndarray:
    return keys.astype("S8").view(np.uint64)


def _can_skip_file(path: Path, key_prefixes: np.ndarray) -> bool:
    """Return True if an earlier read of ``path`` shows that it has none of ``key_prefixes``."""
    if (stored := _key_prefixes_by_path.get(path)) is None:
        return False
    nearest = np.searchsorted(stored, key_prefixes).clip(max=len(stored) - 1)
    return not (stored[nearest] == key_prefixes).any()


def _compute_filename(content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()[:32]}.bin"


def _deduplicate_records(records: np.ndarray) -> np.ndarray:
    """Return one record for each key, chosen deterministically: writers can differ in rounding."""
    records = records[np.argsort(records.view(f"S{records.itemsize}"))]
    return records[np.unique(records["key"], return_index=True)[1]]
