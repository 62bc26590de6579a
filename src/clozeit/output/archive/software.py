"""A pip-installable copy of the running clozeit, with the versions of its dependencies."""

import json
import re
import shutil
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from clozeit import __version__
from clozeit.shipped import shipped

# The files that a study reads. A clone's config.yaml, corpus and studies may be private, so are excluded.
_SHIPPED_PATTERNS = ("workflow/rules/*.smk", "data/published.csv", "LICENSE")
_PYPROJECT_TEMPLATE = """[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "clozeit"
version = "{version}"
license = "MIT"
requires-python = ">=3.11"
dependencies = {dependencies}
"""


def write_software(directory: Path) -> None:
    """Write ``software/``, ``requirements.txt``, the Snakefile and its profile to ``directory``."""
    package_directory = directory / "software/clozeit"
    shipped_root = shipped(".")
    ignore_patterns = shutil.ignore_patterns(".*", "__pycache__", "_shipped")
    shutil.copytree(
        Path(__file__).parents[2], package_directory, ignore=ignore_patterns, copy_function=shutil.copyfile
    )
    destinations = {
        file: package_directory / "_shipped"
        for pattern in _SHIPPED_PATTERNS
        for file in shipped_root.glob(pattern)
    }
    destinations |= {shipped_root / name: directory for name in ("Snakefile", "profiles/default/config.yaml")}
    for file, destination in destinations.items():
        (destination / file.relative_to(shipped_root)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, destination / file.relative_to(shipped_root))
    pyproject = _PYPROJECT_TEMPLATE.format(
        version=__version__, dependencies=json.dumps(_list_requirements("clozeit"), indent=4)
    )
    (directory / "software/pyproject.toml").write_text(pyproject, encoding="utf-8")
    (directory / "requirements.txt").write_text(
        "".join(f"{pin}\n" for pin in _list_pinned_requirements()), encoding="utf-8"
    )


def _list_pinned_requirements() -> list[str]:
    """Return ``name==version`` for each installed transitive dependency, without a build tag such as +cpu."""
    versions: dict[str, str] = {}
    pending_requirements = _list_requirements("clozeit")
    while pending_requirements:
        with suppress(PackageNotFoundError):  # required on another platform only
            library = distribution(re.split(r"[^\w.-]", pending_requirements.pop())[0])
            if library.name not in versions:
                versions[library.name] = library.version.partition("+")[0]
                pending_requirements += _list_requirements(library.name)
    return sorted((f"{name}=={version}" for name, version in versions.items()), key=str.lower)


def _list_requirements(name: str) -> list[str]:
    return [
        requirement
        for requirement in distribution(name).requires or ()
        if not re.search(r"\bextra\s*==", requirement)
    ]
