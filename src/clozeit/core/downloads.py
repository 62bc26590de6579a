"""Files identified by URL and checksum, which come from a mirror or are downloaded once and verified."""

import os
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from clozeit.core.diagnostics import Diagnostic
from clozeit.core.errors import ClozeitError
from clozeit.core.files import (
    compute_digest,
    compute_sha256,
    copy_directory_permissions,
    get_cache_directory,
    resolve_local_path,
)


def get_url_file_name(url: str) -> str:
    """Return the last segment of the path of ``url``, or ``download`` if there is none."""
    return PurePosixPath(unquote(urlsplit(url).path)).name or "download"


def fetch_file(url: str, expected_sha256: str | None) -> Path:
    """Return a local copy of ``url``, from ``CLOZEIT_MIRROR``, the cache or the network, in that order.

    The copy has the checksum ``expected_sha256``. If that is None, the cache is bypassed.
    """
    name = get_url_file_name(url)
    expected_sha256 = expected_sha256 and expected_sha256.lower()
    cached_path = get_cache_directory() / "downloads" / (expected_sha256 or compute_digest(url))[:16] / name
    if not expected_sha256:
        cached_path.unlink(missing_ok=True)
    for path in [*_find_in_mirror(name), cached_path]:
        if path.is_file() and (not expected_sha256 or compute_sha256(path) == expected_sha256):
            return path

    import pooch

    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(
            url,
            expected_sha256,
            fname=name,
            path=cached_path.parent,
            downloader=pooch.HTTPDownloader(timeout=60),
        )
    except OSError as error:  # the errors of requests are OSErrors too
        raise ClozeitError(
            Diagnostic(
                f"{url} could not be downloaded ({_describe_failure(error)})",
                hint=f"check the URL and the network, and run again; or put {name} in a directory and set "
                "the environment variable CLOZEIT_MIRROR to it",
            )
        ) from None
    except ValueError:
        raise ClozeitError(
            Diagnostic(
                f"{url} does not have the checksum {expected_sha256}",
                hint="run again, in case the download was interrupted; if the file has changed at its "
                "source, correct sha256",
            )
        ) from None
    copy_directory_permissions(cached_path)
    return cached_path


def _find_in_mirror(name: str) -> list[Path]:
    mirror = os.environ.get("CLOZEIT_MIRROR")
    if not mirror:
        return []
    return sorted(
        Path(directory, name) for directory, _, names in os.walk(resolve_local_path(mirror)) if name in names
    )


def _describe_failure(error: OSError) -> str:
    from requests.exceptions import SSLError

    if isinstance(error, SSLError):
        return "its certificate is not trusted; if your network has its own, name it in REQUESTS_CA_BUNDLE"
    response = getattr(error, "response", None)
    if response is not None:
        return f"the server returned HTTP status {response.status_code}"
    return error.strerror or "the connection failed"
