"""Resolution of a spaCy model, with a release server on loopback and a mock conda."""

import hashlib
import io
import sys
import zipfile
from types import SimpleNamespace

import pytest

from clozeit.core.errors import ClozeitError
from clozeit.italian.resources import spacy_model
from clozeit.italian.resources.spacy_model import resolve_model_directory
from support.loopback_hub import serve_hub

NAME = "xx_toy_sm"
CONFIG, WHEEL = f"{NAME}/{NAME}-3.8.0/config.cfg", f"{NAME}-3.8.0-py3-none-any.whl"


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def build_wheel(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo(CONFIG), content)
    return buffer.getvalue()


def read_model_config():
    return (resolve_model_directory(NAME) / "config.cfg").read_text()


@pytest.fixture(autouse=True)
def release_server(tmp_path, monkeypatch):
    """A server that returns each of ``bodies`` once, and then 404."""

    def handle_request(method, path, headers):
        assert path == f"/{NAME}-3.8.0/{WHEEL}"
        return (200, {}, server.bodies.pop(0)) if server.bodies else (404, {}, b"")

    monkeypatch.setenv("CLOZEIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("CLOZEIT_MIRROR", str(tmp_path / "mirror"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setitem(
        spacy_model._WHEEL_CHECKSUMS, NAME, hashlib.sha256(build_wheel("release")).hexdigest()
    )
    with serve_hub(SimpleNamespace(handle_request=handle_request, bodies=[])) as server:
        monkeypatch.setattr(spacy_model, "_RELEASES_URL", server.address)
        yield server


@pytest.mark.parametrize(("version", "expected"), [("3.8.0", "installed"), ("3.7.0", "release")])
def test_installed_model_takes_precedence_if_version_matches(
    release_server, tmp_path, monkeypatch, version, expected
):
    write_file(tmp_path / "site" / CONFIG.replace("3.8.0", version), b"installed")
    monkeypatch.syspath_prepend(tmp_path / "site")
    release_server.bodies = [build_wheel("release")]
    assert read_model_config() == expected


@pytest.fixture(params=[True, False])
def corrupt_wheel_error(request, release_server, monkeypatch):
    """The error from downloading a corrupt wheel, with the phrase that it must contain."""
    has_checksum = request.param
    if not has_checksum:
        monkeypatch.delitem(spacy_model._WHEEL_CHECKSUMS, NAME)
    release_server.bodies = [
        build_wheel("release").replace(b"release", b"damaged"),
        build_wheel("release"),
        b"",
    ]
    with pytest.raises(ClozeitError) as raised:
        read_model_config()
    return raised.value, "checksum" if has_checksum else "CRC"


def test_corrupt_wheel_is_rejected(corrupt_wheel_error):
    error, expected_phrase = corrupt_wheel_error
    assert expected_phrase in str(error)


def test_retry_downloads_valid_wheel_once(corrupt_wheel_error, release_server):
    assert [read_model_config(), read_model_config()] == ["release", "release"]
    assert len(release_server.bodies) == 1


@pytest.fixture
def download_error():
    with pytest.raises(ClozeitError) as raised:
        read_model_config()
    return raised


def test_download_error_suggests_mirror(download_error):
    assert download_error.match(f"404.*{WHEEL}.*CLOZEIT_MIRROR")


def test_failed_download_leaves_no_cache_directory(download_error, tmp_path):
    assert not [path for path in (tmp_path / "cache/spacy").iterdir() if path.is_dir()]


def test_mirror_supplies_wheel_after_failed_download(download_error, tmp_path):
    write_file(tmp_path / "mirror" / WHEEL, build_wheel("release"))
    assert read_model_config() == "release"


def test_failed_download_falls_back_to_conda_forge(tmp_path):
    script = f"""#!{sys.executable}
import pathlib, sys
config = pathlib.Path(sys.argv[sys.argv.index("--prefix") + 1], "lib", "{CONFIG}")
config.parent.mkdir(parents=True)
config.write_text(sys.argv[-1])
"""
    write_file(tmp_path / "bin/mamba", script.encode())
    (tmp_path / "bin/mamba").chmod(0o755)
    assert read_model_config() == "spacy-model-xx_toy_sm=3.8.0"
