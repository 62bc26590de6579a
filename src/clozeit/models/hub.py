"""Model downloads from huggingface.co. Its client caches the files, which are verified against the hub.

A verified snapshot gets a verification marker in clozeit's cache, named by the content of its files, and
needs no further request.
"""

import errno
import hashlib
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import huggingface_hub as client  # it imports each of its parts on first use

from clozeit.core.diagnostics import Diagnostic
from clozeit.core.errors import ClozeitError
from clozeit.core.files import compute_digest, compute_sha256, get_cache_directory
from clozeit.models import model_files
from clozeit.models.architectures import validate_architecture
from clozeit.models.errors import ModelEntryError

_UNAVAILABLE_STATUSES = (401, 403, 404)
_CHECKSUM_PATTERN = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
_REQUEST_TIMEOUT_SECONDS = 30
_MAX_GIT_BLOB_BYTES = 50_000_000  # exceeds any file that the hub stores in git rather than LFS


class ModelUnavailableError(ModelEntryError):
    """The hub responded and denied access to the model. No other error triggers a fallback."""

    def __init__(self, name: str, revision: str | None, status: int, is_gated: bool = False) -> None:
        model = f"{name} (revision {revision})" if revision else name
        self.reason = f"huggingface.co refused {name} (HTTP {status})"
        hint = "check its spelling under `{key}`; if it is private, log in with `hf auth login`"
        if is_gated:
            self.reason += f" until its terms are accepted at https://huggingface.co/{name}"
            hint = f"it is gated: accept its terms at https://huggingface.co/{name} and wait for access"
            if status == 401 or not client.get_token():
                hint += ", then log in with `hf auth login`"
        message = f"The model {model} is unavailable: huggingface.co returned HTTP {status}"
        hint += "; or name a directory that contains it, or another model"
        super().__init__(Diagnostic(message, hint=hint))


def fetch_snapshot(name: str, revision: str | None) -> Path:
    """Return the directory, named by its commit, of the model ``name`` at ``revision``.

    The model is downloaded unless a verified copy is cached.
    """
    cached_directory = find_cached_snapshot(name, revision)
    if cached_directory and has_verification_marker(name, cached_directory):
        return cached_directory
    try:
        directory = _download_snapshot(
            name, cached_directory.name if cached_directory and _is_complete(cached_directory) else revision
        )
    except ClozeitError as error:
        cached_directory = find_cached_snapshot(name, revision) or (
            None if revision else _find_only_snapshot(name)
        )
        if cached_directory and (
            has_verification_marker(name, cached_directory) or _matches_blob_checksums(name, cached_directory)
        ):
            return cached_directory
        if (
            cached_directory
            and _is_complete(cached_directory)
            and not isinstance(error, ModelUnavailableError)
        ):
            message = f"The copy in {cached_directory} is damaged, or cannot be checked without the hub"
            if isinstance(error, ModelEntryError):
                template = replace(error.template, message=f"{message}. {error.template.message}")
                raise ModelEntryError(template) from None
            raise ClozeitError(Diagnostic(message), *error.diagnostics) from None
        raise
    marker_path = _get_marker_path(name, directory)
    with suppress(OSError):  # the marker only saves requests, and a shared cache may be read-only
        marker_path.parent.mkdir(parents=True, exist_ok=True)
        marker_path.touch()
    return directory


def find_cached_snapshot(name: str, revision: str | None) -> Path | None:
    """Return the client's cache directory for ``name`` at ``revision``, unverified and with no request."""
    with suppress(OSError, ValueError):
        if isinstance(config := client.try_to_load_from_cache(name, "config.json", revision=revision), str):
            return Path(config).absolute().parent
    return None


def has_verification_marker(name: str, directory: Path) -> bool:
    """Return True if the snapshot of ``name`` in ``directory`` is complete and was verified."""
    return _is_complete(directory) and _get_marker_path(name, directory).is_file()


def _get_marker_path(name: str, directory: Path) -> Path:
    return (
        get_cache_directory()
        / "receipts"
        / compute_digest([name, directory.name, model_files.compute_model_fingerprint(directory)])[:32]
    )


def _is_complete(directory: Path) -> bool:
    with suppress(ClozeitError):  # the list of shards may be damaged
        return not model_files.list_missing_files(directory)
    return False


def _find_only_snapshot(name: str) -> Path | None:
    """Return the only cached snapshot of ``name``, for an unpinned model when the hub is unreachable."""
    with suppress(client.CacheNotFound, OSError, ValueError):
        for repository in client.scan_cache_dir().repos:
            if (repository.repo_type, repository.repo_id, len(repository.revisions)) == ("model", name, 1):
                return find_cached_snapshot(name, next(iter(repository.revisions)).commit_hash)
    return None


def _matches_blob_checksums(name: str, directory: Path) -> bool:
    """Verify a snapshot offline: the client links each file to a blob that is named by its checksum."""
    if not _is_complete(directory):
        return False
    files = model_files.list_model_files(directory)
    if not all(path.is_symlink() and _has_checksum(path, path.readlink().name) for path in files):
        return False
    # Another program may have fetched only tokenizer.json, which is not to be trusted for CamemBERT.
    if model_files.read_settings(directory / "config.json").get("model_type") == "camembert":
        return bool(
            client.try_to_load_from_cache(name, model_files.SENTENCEPIECE_FILENAME, revision=directory.name)
        )
    return True


def _has_checksum(path: Path, checksum: str) -> bool:
    """Return True if ``checksum`` is the SHA-256 (large files) or git blob hash (small) of ``path``."""
    if compute_sha256(path) == checksum:
        return True
    if (size := path.stat().st_size) > _MAX_GIT_BLOB_BYTES:
        return False
    blob = b"blob %d\0" % size + path.read_bytes()
    return checksum == hashlib.new("sha1" if len(checksum) == 40 else "sha256", blob).hexdigest()


def _download_snapshot(name: str, revision: str | None) -> Path:
    from huggingface_hub import constants
    from huggingface_hub.errors import GatedRepoError

    info, token = _request_model_info(name, revision)
    filenames = {sibling.rfilename for sibling in info.siblings or []}
    weights_filename = model_files.select_weights_filename(filenames)
    if "config.json" not in filenames or weights_filename is None:
        message = f"{name} has no config.json or no PyTorch weights"
        raise ClozeitError(Diagnostic(message, hint="name another model"))

    def download_file(filename: str, file_revision: str | None) -> Path:
        url = client.hf_hub_url(name, filename, revision=file_revision)
        timeout = max(_REQUEST_TIMEOUT_SECONDS, constants.HF_HUB_ETAG_TIMEOUT)
        etag = client.get_hf_file_metadata(url, token=token, timeout=timeout, retry_on_errors=True).etag or ""
        # If a mirror sends no checksum, only a fresh download is trusted.
        has_checksum = _CHECKSUM_PATTERN.fullmatch(etag)
        for force in (False, True) if has_checksum else (True,):
            path = Path(
                client.hf_hub_download(
                    name, filename, revision=file_revision, force_download=force, token=token
                )
            )
            if not has_checksum or _has_checksum(path, etag):
                return path.absolute()
        message = f"The download of {name} is damaged: {filename} does not match its checksum"
        raise ClozeitError(Diagnostic(message, hint="run again"))

    directory = None
    try:
        # A request by branch name makes the client record the commit, for offline runs.
        directory = download_file("config.json", revision).parent
        validate_architecture(model_files.read_settings(directory / "config.json"), name)
        for filename in sorted(filenames.intersection(model_files.METADATA_FILENAMES) - {"config.json"}):
            download_file(filename, directory.name)
        # The weights come last, so that a directory that has them is complete.
        weights_path = download_file(weights_filename, directory.name)
        for path in model_files.list_shards(weights_path):
            if path != weights_path:
                download_file(path.name, directory.name)
    except ClozeitError:
        raise
    except Exception as error:  # the client propagates the exceptions of its HTTP library and of Xet
        status = _get_http_status(error) or 0
        if isinstance(error, GatedRepoError) or (info.gated and directory is None and status in (401, 403)):
            raise ModelUnavailableError(name, revision, status, is_gated=True) from None
        raise _build_download_error(error, name, has_model_info=True) from None
    return directory


def _request_model_info(
    name: str, revision: str | None, token: bool | None = None
) -> tuple[Any, bool | None]:
    """Return the hub's model info, and the ``token`` argument that the hub accepted."""
    from huggingface_hub.errors import GatedRepoError, RevisionNotFoundError

    try:
        return _fetch_model_info(name, revision, token), token
    except RevisionNotFoundError:
        message = f"{name} has no revision {revision}"
        raise ModelEntryError(Diagnostic(message, hint="correct it under `{key}`")) from None
    except Exception as error:
        status = _get_http_status(error)
        if status == 401 and token is None and client.get_token():  # an expired token fails every request
            return _request_model_info(name, revision, token=False)
        if status in _UNAVAILABLE_STATUSES:
            raise ModelUnavailableError(name, revision, status, isinstance(error, GatedRepoError)) from None
        raise _build_download_error(error, name, has_model_info=False) from None


def _fetch_model_info(name: str, revision: str | None, token: bool | None) -> Any:
    """Fetch ``HfApi.model_info``, which has no retries, with the client's backoff on a 429 or 5xx.

    A connection error is not retried, so that an offline run uses its cached model at once.
    """
    from huggingface_hub import constants, utils

    url = f"{constants.ENDPOINT}/api/models/{name}"
    if revision:
        url += f"/revision/{quote(revision, safe='')}"
    headers = utils.build_hf_headers(token=token)
    response = utils.http_backoff(
        "GET", url, headers=headers, timeout=_REQUEST_TIMEOUT_SECONDS, retry_on_exceptions=()
    )
    utils.hf_raise_for_status(response)
    return client.ModelInfo(**response.json())


def _get_http_status(error: BaseException | None) -> int | None:
    if error is None:
        return None
    return getattr(getattr(error, "response", None), "status_code", None) or _get_http_status(error.__cause__)


def _build_download_error(error: Exception, name: str, has_model_info: bool) -> ClozeitError:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS):
        message = f"The model {name} could not be saved ({error.strerror})"
        hint = "free disk space, or set the variable HF_HOME to another directory, and run again"
        return ClozeitError(Diagnostic(message, hint=hint))
    status, error_text = _get_http_status(error), " ".join(str(error).split())[:250] or type(error).__name__
    cause = f"huggingface.co returned HTTP {status}" if status else error_text
    hint = "check the network and run again, or name a directory that contains the model under `{key}`"
    if has_model_info:
        hint += ". If a firewall blocks only some downloads, set HF_HUB_DISABLE_XET=1"
    return ModelEntryError(Diagnostic(f"The model {name} could not be downloaded ({cause})", hint=hint))
