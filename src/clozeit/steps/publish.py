"""The step that copies finished files to the results directory, or to an auxiliary target's subdirectory."""

import os
from pathlib import Path
from typing import Any

from clozeit.core.files import read_json, resolve_local_path
from clozeit.output.report.signature import format_signature
from clozeit.output.results.manifest import (
    FORMAT_VERSION,
    MANIFEST_FILE_NAME,
    AuxiliaryManifest,
    StudyDescription,
    StudyManifest,
)
from clozeit.output.results.publish import publish_files
from clozeit.output.results.readme import README_FILE_NAME, render_auxiliary_readme, render_study_readme
from clozeit.planning.dependency_records import read_dependency_record, serialize_dependency_record
from clozeit.planning.directories import RUN_ID_ENV_VAR
from clozeit.steps.job import Job


def run_step(job: Job) -> None:
    """Publish the files in the inputs of ``job``, with a README and a manifest."""
    auxiliary_name = job.destination.name.partition("-")[2]  # publish-sts writes results/sts
    configured_directory = Path(job.settings.results_dir, auxiliary_name)
    results_directory = resolve_local_path(job.settings.results_dir) / auxiliary_name
    files: dict[str, Path] = {}
    columns: dict[str, Any] = {}
    for source in job.list_input_directories():
        paths = (path for path in source.glob("files/**/[!.]*") if path.is_file())
        files |= {path.relative_to(source / "files").as_posix(): path for path in paths}
        if (source / "columns.json").is_file():
            columns |= read_json(source / "columns.json")
        if (source / "headline.txt").is_file():
            job.messages.append((source / "headline.txt").read_text(encoding="utf-8").rstrip())

    manifest: StudyManifest | AuxiliaryManifest
    if auxiliary_name:
        (input_directory,) = job.list_input_directories()
        manifest = AuxiliaryManifest(
            format_version=FORMAT_VERSION,
            versions=job.get_parameter("versions"),
            made_from=serialize_dependency_record(read_dependency_record(input_directory)),
        )
        final_message = f"The results are in {results_directory.absolute()}: {', '.join(sorted(files))}."
        readme_text = render_auxiliary_readme(files, auxiliary_name)
    else:
        study: StudyDescription = read_json(job.get_input_path("tables") / "study.json")
        manifest = _build_study_manifest(job, study)
        final_message = f"Open the report: {results_directory.absolute() / 'report.html'}"
        readme_text = render_study_readme(files, study)
    files[README_FILE_NAME] = job.output_directory / README_FILE_NAME
    files[README_FILE_NAME].write_text(readme_text, encoding="utf-8", newline="\n")

    journal_path = job.destination.path.with_suffix(".json")
    backup_paths = publish_files(files, columns, manifest, results_directory, journal_path)
    for name in (*files, MANIFEST_FILE_NAME):
        job.track_file(str(configured_directory / name))
    job.messages.extend(
        f"A file of yours had the name of a result, and was moved to {path}." for path in backup_paths
    )
    job.messages.append(final_message)


def _build_study_manifest(job: Job, study: StudyDescription) -> StudyManifest:
    shards = [
        read_json(file)
        for shard in job.list_input_directories("predict")
        for file in shard.glob("queries.json")
    ]
    computed_count = sum(
        shard["computed"] for shard in shards if shard["run"] == os.environ.get(RUN_ID_ENV_VAR)
    )
    total_count = sum(shard["computed"] + shard["cached"] for shard in shards)
    device = ", ".join(sorted({name for shard in shards for name in shard["devices"]}))
    return {
        **study,
        "signature": format_signature(study),
        "device": device,
        "queries_computed": computed_count,
        "queries_cached": total_count - computed_count,
    }
