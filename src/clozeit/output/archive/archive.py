"""Building the archive for reviewers.

Its results come from running the packed study. They therefore name only the archive's files and models, even
in figure labels, and the study is known to run.
"""

import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from clozeit.config.schema import Settings
from clozeit.config.yaml_document import YamlNode
from clozeit.core.diagnostics import Diagnostic
from clozeit.core.files import read_json, resolve_local_path, write_atomically
from clozeit.core.temporary_directories import create_temporary_directory
from clozeit.output.archive.checks import find_differing_tables, find_files_with_paths
from clozeit.output.archive.participant_sheets import write_participant_sheets
from clozeit.output.archive.portable import write_portable_study
from clozeit.output.archive.readme import render_package_readme
from clozeit.output.archive.rerun import run_packed_study
from clozeit.output.archive.software import write_software
from clozeit.output.results.manifest import MANIFEST_FILE_NAME
from clozeit.output.results.package_file import (
    PACKAGE_FILE_NAME,
    compute_manifest_digest,
    read_manifest_digest,
)
from clozeit.output.results.publish import find_backup_path


@dataclass(frozen=True)
class StudyInputs:
    """What the archive needs of a study, apart from its published results."""

    settings: Settings
    sentences: Sequence[YamlNode]  # those written in the config
    input_files: Sequence[str]  # as the config spells them, without participants' files
    participant_rows: Mapping[str, pd.DataFrame]  # anonymized, by kind of sheet
    texts: pd.DataFrame  # the annotated sentences


def build_package(study: StudyInputs, core_count: int, hub_cache: Path) -> list[str]:
    """Write the archive of ``study`` to its results directory, and return the messages for the user.

    The packed study runs on ``core_count`` cores, and finds its models in ``hub_cache``.
    """
    results_directory = resolve_local_path(study.settings.results_dir)
    archive_path = results_directory / PACKAGE_FILE_NAME
    manifest = read_json(results_directory / MANIFEST_FILE_NAME)
    settings = _pin_encoder_revision(study.settings, manifest)

    with create_temporary_directory() as staging_directory:
        relocations = write_portable_study(settings, study.sentences, study.input_files, staging_directory)
        sheet_descriptions: list[str] = []
        if settings.human:
            sheet_descriptions += write_participant_sheets(
                settings.human, study.participant_rows, study.texts, staging_directory
            )
        write_software(staging_directory)
        run_packed_study(staging_directory, core_count, hub_cache)
        packed_manifest = read_json(staging_directory / "results" / MANIFEST_FILE_NAME)
        readme_text = render_package_readme(packed_manifest, relocations, sheet_descriptions)
        (staging_directory / "README.md").write_text(readme_text, "utf-8")
        messages = list(_check_contents(staging_directory, results_directory, relocations.directories))
        backup_path = _write_archive(staging_directory, archive_path, compute_manifest_digest(manifest))

    if backup_path:
        messages.append(f"{archive_path} was not written by clozeit, so it was renamed to {backup_path}.")
    messages.extend(
        f"The model in {source} is not in the package. Reviewers need a copy of it, as {name}."
        for name, source in relocations.models.items()
    )
    messages.extend(
        f"Of the participants, the package holds {description}" for description in sheet_descriptions
    )
    messages.append(f"The package for reviewers is {archive_path.absolute()}.")
    return messages


def _pin_encoder_revision(settings: Settings, manifest: Mapping[str, Any]) -> Settings:
    """Return ``settings`` with the semantic model's revision, which no model-choices file records."""
    encoder = manifest.get("semantic_model")
    if not encoder or not settings.semantic_model:
        return settings
    pinned_model = settings.semantic_model.model_copy(update={"revision": encoder["revision"]})
    return settings.model_copy(update={"semantic_model": pinned_model})


def _check_contents(
    staging_directory: Path, results_directory: Path, input_directories: Iterable[Path]
) -> Iterator[str]:
    """Yield a warning for numbers that differ from the user's, and one for local paths in the files."""
    if table_names := list(find_differing_tables(results_directory, staging_directory / "results")):
        message = f"the package's numbers differ from yours in {', '.join(table_names)}"
        warning = Diagnostic(message, hint="compare them before you send it")
        yield f"Warning: {warning}"
    software_directory = staging_directory / "software"
    study_files = (
        path for path in _list_members(staging_directory) if not path.is_relative_to(software_directory)
    )
    if leaking_files := find_files_with_paths(study_files, [Path.cwd(), Path.home(), *input_directories]):
        file_names = ", ".join(str(path.relative_to(staging_directory)) for path in leaking_files)
        message = f"these files of the package contain a local directory path: {file_names}"
        warning = Diagnostic(message, hint="look for it in your sentences, sheets and settings")
        yield f"Warning: {warning}"


def _write_archive(staging_directory: Path, archive_path: Path, comment: bytes) -> Path | None:
    """Zip ``staging_directory``. Return the new path of a user's file that was at ``archive_path``."""
    backup_path = None
    with write_atomically(archive_path) as temporary_path:
        with zipfile.ZipFile(temporary_path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.comment = comment
            for path in _list_members(staging_directory):
                archive.write(path, path.relative_to(staging_directory))
        if archive_path.exists() and not read_manifest_digest(archive_path):
            backup_path = archive_path.rename(find_backup_path(archive_path))
    return backup_path


def _list_members(staging_directory: Path) -> list[Path]:
    children = (child for child in staging_directory.glob("[!.]*") if child.name not in ("logs", "models"))
    paths = (path for child in children for path in (child, *child.rglob("*")))
    return sorted(path for path in paths if path.is_file() and "__pycache__" not in path.parts)
