"""What a plain `make` leaves on a Mac: none of the `dev` extra, and no .pth file that Python will read.

Nothing is downloaded. The environment links to the installed libraries that pyproject.toml requires.
"""

import runpy
import subprocess
import sys
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from clozeit.models.devices import choose_device
from support import tiny_models
from support.studies import CHECKOUT, StudyFixture

script_globals = runpy.run_path(str(CHECKOUT / "scripts/install.py"))["install_environment"].__globals__
DIRECT_REQUIREMENTS = list(
    map(Requirement, tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"])
)


def list_required_libraries():
    """Return the names of the transitive dependencies that pip installs for clozeit on this platform."""
    visited, pending = set(), list(DIRECT_REQUIREMENTS)
    while pending:
        library = pending.pop()
        for extra in ("", *library.extras):
            if (key := (canonicalize_name(library.name), extra)) not in visited:
                visited.add(key)
                requirements = map(Requirement, distribution(library.name).requires or ())
                pending += [
                    requirement
                    for requirement in requirements
                    if not requirement.marker or requirement.marker.evaluate({"extra": extra})
                ]
    return {name for name, _ in visited}


@pytest.fixture
def site_packages(tmp_path, monkeypatch):
    """The site-packages of a clone's .venv, which is as pip left it, less its .pth files."""
    clone = tmp_path / "Documenti" / "il mio clone"
    venv.create(clone / ".venv", symlinks=True)
    monkeypatch.chdir(clone)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    Path("src").symlink_to(CHECKOUT / "src")
    (directory,) = clone.glob(".venv/lib/*/site-packages")
    (directory / "clozeit/_shipped").mkdir(parents=True)
    for library in map(distribution, [*list_required_libraries(), "clozeit"]):
        for name in {file.parts[0] for file in library.files} - {"..", "__pycache__"}:
            if not name.endswith(".pth") and not (directory / name).exists():
                (directory / name).symlink_to(library.locate_file(name))
    return directory


def run_for_stderr(code):
    return subprocess.run([".venv/bin/python", "-c", code], capture_output=True, text=True).stderr


@pytest.mark.slow
def test_study_runs_with_sentencepiece_only_models(site_packages, tmp_path, monkeypatch):
    assert "No module named 'pytest'" in run_for_stderr("import pytest")
    assert "No module named 'clozeit.planning'" in run_for_stderr("import clozeit.planning")
    assert script_globals["write_import_shim"](site_packages)
    families = ("llama", "deberta-v2")  # a BPE and a Unigram tokenizer
    models = [str(tiny_models.make_sentencepiece_only(tmp_path / name, name)) for name in families]
    sentences = [{"noncanonical": "Lenta scende la neve.", "canonical": "La neve scende lenta."}]
    study = StudyFixture.create(tmp_path / "study", {"sentences": sentences, "models": models})
    (study.cache / "models").unlink()  # so that the plain install converts the tokenizers itself
    monkeypatch.setattr(sys, "executable", str(Path(".venv/bin/python").absolute()))
    study.run()
    assert study.load_results().words.groupby("model").surprisal_bits.count().to_dict() == dict.fromkeys(
        models, 6
    )
    assert (study.directory / "results/report.html").is_file()
    assert study.load_results().manifest["device"].split()[0] == choose_device("auto").type


def test_make_repairs_an_install_that_cannot_import_clozeit(site_packages, monkeypatch):
    """pip is a mock that restores the libraries in ``missing_libraries``."""
    missing_libraries, calls = [], []

    def mock_pip(command, **options):
        calls.append(command)
        while missing_libraries:
            (site_packages / "pydantic").symlink_to(missing_libraries.pop())
        return 0

    def run_installer():
        calls.clear()
        script_globals["install_environment"](False)
        return len(calls)

    for name in ("requirements.txt", "pyproject.toml"):
        Path(name).symlink_to(CHECKOUT / name)
    monkeypatch.setitem(script_globals, "is_venv_valid", lambda: True)
    monkeypatch.setenv("TORCH", "auto")
    monkeypatch.setitem(script_globals, "should_install_cpu_torch", lambda: False)
    monkeypatch.setattr(subprocess, "call", mock_pip)
    assert run_installer() == 1

    (site_packages / "clozeit/__init__.py").unlink()
    assert run_for_stderr("import clozeit.planning")
    assert run_installer() == 0
    assert not run_for_stderr("import clozeit.planning")

    missing_libraries.append((site_packages / "pydantic").readlink())
    (site_packages / "pydantic").unlink()
    assert run_installer() == 1
    assert not run_for_stderr("import clozeit.planning.start")

    (site_packages / "pydantic").unlink()
    with pytest.raises(SystemExit, match=r"delete \.venv"):
        run_installer()


def test_pins_satisfy_every_direct_requirement():
    lines = (CHECKOUT / "requirements.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    versions = {canonicalize_name(pin.name): str(pin.specifier).removeprefix("==") for pin in pins}
    assert [
        requirement
        for requirement in DIRECT_REQUIREMENTS
        if versions[canonicalize_name(requirement.name)] not in requirement.specifier
    ] == []


@pytest.mark.parametrize(
    ("name", "broken_version"),
    [("spacy-lookups-data", "1.0.0"), ("simplemma", "1.1.0"), ("torch", "2.11.0"), ("protobuf", "6.33.0")],
)
def test_known_broken_release_is_excluded(name, broken_version):
    (requirement,) = (requirement for requirement in DIRECT_REQUIREMENTS if requirement.name == name)
    assert broken_version not in requirement.specifier
