"""Lookup and download of spaCy models, which are not on PyPI and so are not installed with clozeit."""

import importlib.util
import shutil
import subprocess
import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from clozeit.core.artifact_cache import get_or_build_directory
from clozeit.core.diagnostics import Diagnostic
from clozeit.core.downloads import fetch_file
from clozeit.core.errors import ClozeitError
from clozeit.core.optional_torch import exclude_torch

if TYPE_CHECKING:
    from spacy.language import Language

ITALIAN_MODEL = "it_core_news_md"
MODEL_VERSION = "3.8.0"
_RELEASES_URL = "https://github.com/explosion/spacy-models/releases/download"
# The SHA-256 of each wheel. Any other model has only the checksums inside its wheel.
_WHEEL_CHECKSUMS = {
    ITALIAN_MODEL: "a731d2d8e7c5a7093ac42f88774ea2a2ad3d5809959eedee65632b3533f804ec",
    "en_core_web_lg": "293e9547a655b25499198ab15a525b05b9407a75f10255e405e8c3854329ab63",
}


def resolve_model_directory(name: str = ITALIAN_MODEL) -> Path:
    """Return the directory of the model ``name`` for ``spacy.load``, without importing spaCy.

    An installed model takes precedence. Otherwise the model is downloaded into the cache.
    """
    spec = importlib.util.find_spec(name)
    for package in (spec and spec.submodule_search_locations) or ():
        if (config := Path(package, f"{name}-{MODEL_VERSION}", "config.cfg")).is_file():
            return config.parent
    return get_or_build_directory(
        f"spacy/{name}@{MODEL_VERSION}", lambda directory: _install_model(directory, name)
    )


def load_spacy(name: str = ITALIAN_MODEL, exclude: Sequence[str] = ()) -> "Language":
    """Load the spaCy model ``name`` without the pipeline components in ``exclude``."""
    directory = resolve_model_directory(name)

    with exclude_torch():
        import spacy
        from thinc.api import use_ops

    # NumPy's matrix products are up to three times as fast as those of thinc's default, BLIS.
    with use_ops("numpy", use_blis=False):
        return spacy.load(directory, exclude=list(exclude))


def _install_model(directory: Path, name: str) -> None:
    release = f"{name}-{MODEL_VERSION}"
    with tempfile.TemporaryDirectory(dir=directory.parent, prefix=".draft-") as temporary_directory:
        _download_model(name, Path(temporary_directory))
        source = next(Path(temporary_directory).rglob(f"{release}/config.cfg")).parent
        shutil.copytree(source, directory, dirs_exist_ok=True)  # conda may link into its own cache


def _download_model(name: str, temporary_directory: Path) -> None:
    """Extract spaCy's wheel of ``name`` or, if that fails, conda-forge's package."""
    url = f"{_RELEASES_URL}/{name}-{MODEL_VERSION}/{name}-{MODEL_VERSION}-py3-none-any.whl"
    try:
        with zipfile.ZipFile(fetch_file(url, _WHEEL_CHECKSUMS.get(name))) as wheel:
            wheel.extractall(temporary_directory)
    except (ClozeitError, zipfile.BadZipFile, zlib.error) as error:
        shutil.rmtree(temporary_directory)
        conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), "")
        command = [conda, "create", "--yes", "--quiet", "--no-deps", "--prefix", str(temporary_directory)]
        command += ["--override-channels", "--channel", "conda-forge", f"spacy-model-{name}={MODEL_VERSION}"]
        if not conda or subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode:
            failure = Diagnostic(f"Failed to download spaCy model {name}=={MODEL_VERSION}")
            if isinstance(error, ClozeitError):
                raise ClozeitError(failure, *error.diagnostics) from None
            cause = Diagnostic(f"{url} is not a valid wheel: {error}", hint="run the same command again")
            raise ClozeitError(failure, cause) from None
