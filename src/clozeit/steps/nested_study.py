"""A study nested in a step, which runs the workflow's steps sequentially as far as the result tables."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from clozeit.config.loader import Config
from clozeit.config.schema import Settings
from clozeit.config.yaml_document import YamlNode
from clozeit.core.diagnostics import SourceLocation
from clozeit.core.files import write_json
from clozeit.planning.dependency_records import StepDirectory
from clozeit.planning.directories import PLAN_FILE
from clozeit.planning.graph import build_step_graph, list_required_steps
from clozeit.planning.plan import build_plan
from clozeit.steps import annotate, corpus, frequency, human, human_sheets, predict, score, statistics
from clozeit.steps.job import Job, read_parts, run_job

_OUTER_STEPS = ("lexicons", "model", "encoder")  # the enclosing run has completed these
# The steps are imported, and not only named, so that the digest of this module covers their code.
_INNER_STEPS = {
    module.__name__.rpartition(".")[2]
    for module in (annotate, corpus, frequency, human, human_sheets, predict, score, statistics)
}


def run_study(
    work_directory: Path,
    settings: Settings,
    model_directories: Sequence[Path],
    threads: int,
    encoder_directories: Sequence[Path] = (),
) -> dict[str, pd.DataFrame]:
    """Run a study in this process, and return its result tables by name.

    Args:
        work_directory: The directory for the steps' outputs.
        settings: The study's settings, which must have ``human``.
        model_directories: The outputs of the enclosing run's ``model`` steps.
        threads: The number of threads for each step.
        encoder_directories: The output of its ``encoder`` step, if it has one.
    """
    config = Config(
        settings.model_copy(update={"shards": 1}), (), YamlNode({}, SourceLocation(str(work_directory)))
    )
    write_json(work_directory / PLAN_FILE, build_plan(config))
    copies = [
        shutil.copytree(path, work_directory / f"model/{index}")
        for index, path in enumerate(model_directories)
    ]
    copies += [shutil.copytree(path, work_directory / "encoder") for path in encoder_directories]
    completed = {
        directory.name: directory
        for directory in (StepDirectory.from_path(work_directory, copy) for copy in copies)
    }

    graph = build_step_graph(settings, shard_count=1)
    for name in list_required_steps(graph, ["human", "statistics"] if settings.design else ["human"]):
        directory = StepDirectory(work_directory, name)
        if directory.step in _OUTER_STEPS:
            continue
        if directory.step not in _INNER_STEPS:
            raise LookupError(f"The step {directory.step} is in neither _INNER_STEPS nor _OUTER_STEPS.")
        run_job(directory, [completed[step] for step in graph[name] if step in completed], threads)
        completed[name] = directory
    parts_by_table = Job(
        completed["human"], list(completed.values()), work_directory, threads
    ).collect_result_parts()
    return {name: read_parts(parts) for name, parts in parts_by_table.items()}
