"""A step's interface to its plan, its input directories and its output directory.

Everything that a step reads through its ``Job`` enters its dependency record, which decides when it reruns.

In the output directory, a table is a directory of Parquet parts. The tables under ``results/`` are published
as ``schema.tables`` declares, and the files under ``files/`` are published unchanged.
"""

import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from clozeit.config.schema import Settings
from clozeit.core.checksum_manifest import write_checksum_manifest
from clozeit.core.files import make_temporary_path, read_json, write_json
from clozeit.planning.dependency_records import (
    DependencyRecord,
    StepDirectory,
    hash_input,
    hash_parameter,
    hash_step_output,
    resolve_portable_path,
    serialize_dependency_record,
)
from clozeit.planning.directories import PLAN_FILE
from clozeit.schema.step_tables import get_table_schema, validate_columns
from clozeit.schema.tables import RESULT_TABLES

if TYPE_CHECKING:
    import pandas as pd


class _RecordingSettings:
    """A proxy for ``settings`` that calls ``on_access`` with each key that is read."""

    def __init__(self, settings: Settings, on_access: Callable[[str], object]) -> None:
        self._settings = settings
        self._on_access = on_access

    def __getattr__(self, key: str) -> Any:
        self._on_access(key)
        return getattr(self._settings, key)


@dataclass(frozen=True)
class Job:
    """One execution of a step.

    Attributes:
        destination: The step's final output directory.
        output_directory: The temporary directory to write to. It is renamed to ``destination`` on success.
        threads: The number of threads that the step may use.
        messages: The messages to print when the run ends.
        dependencies: The record of everything that the step has read.
    """

    destination: StepDirectory
    _inputs: Sequence[StepDirectory]
    output_directory: Path
    threads: int
    messages: list[str] = field(default_factory=list)
    dependencies: DependencyRecord = field(default_factory=DependencyRecord)

    def get_parameter(self, name: str) -> Any:
        """Record and return the plan parameter ``name``. Raise ``KeyError`` if the plan lacks it."""
        self.dependencies.parameters[name] = hash_parameter(self._plan[name])
        return self._plan[name]

    @cached_property
    def settings(self) -> Settings:
        """The study's settings. Each key that is read is recorded."""
        settings = Settings.model_validate({key: self._plan[key] for key in Settings.model_fields})
        return cast(Settings, _RecordingSettings(settings, self.get_parameter))

    def track_file(self, portable_path: str) -> Path:
        """Record the external file or model directory ``portable_path``, and return its path.

        Call this before reading the file.
        """
        self.dependencies.files[portable_path] = hash_input(portable_path)
        return resolve_portable_path(portable_path)

    def get_input_path(self, step: str, subpath: str = "") -> Path:
        """Return the rule's only input from ``step``, or ``subpath`` in it to depend on that alone."""
        (directory,) = (directory for directory in self._inputs if directory.step == step)
        return self._track_input(directory, subpath)

    def list_input_directories(self, step: str | None = None) -> list[Path]:
        """Return the rule's inputs from ``step``, or all of them for None, in the rule's order."""
        return [self._track_input(directory, "") for directory in self._select_inputs(step)]

    def select_model(self, model_index: int) -> "Job":
        """Return this job without the inputs of models other than ``model_index``."""
        inputs = [directory for directory in self._inputs if directory.model_index in (None, model_index)]
        return replace(self, _inputs=inputs)

    def _select_inputs(self, step: str | None) -> list[StepDirectory]:
        directories = [directory for directory in self._inputs if step in (None, directory.step)]
        # Another model or shard would add an input, so the selection depends on these parameters.
        if any(directory.model_index is not None for directory in directories):
            self.get_parameter("models")
        if any(directory.shard_index is not None for directory in directories):
            self.get_parameter("shards")
        return directories

    def _track_input(self, directory: StepDirectory, subpath: str) -> Path:
        subpath_digests = self.dependencies.steps.setdefault(directory.name, {})
        subpath_digests[subpath] = hash_step_output(directory.path, subpath)
        return directory.path / subpath

    @cached_property
    def _plan(self) -> dict[str, Any]:
        return read_json(self.destination.work_directory / PLAN_FILE)

    def list_parts(self, step: str, table: str) -> list[Path]:
        """Return the Parquet parts of the ``table`` of ``step``, from each model and shard that has it."""
        get_table_schema(step, table)  # a misspelled name must not read as a table with no parts
        table_directories = [self._track_input(directory, table) for directory in self._select_inputs(step)]
        return [part for directory in table_directories for part in sorted(directory.glob("[!.]*.parquet"))]

    def collect_result_parts(self) -> dict[str, list[Path]]:
        """Return the Parquet parts of each result table in the rule's inputs, in the declared order."""
        parts_by_table: dict[str, list[Path]] = {}
        for directory in self.list_input_directories():
            for part in sorted(directory.glob("results/*/[!.]*.parquet")):
                parts_by_table.setdefault(part.parent.name, []).append(part)
        return {name: parts_by_table[name] for name in sorted(parts_by_table, key=list(RESULT_TABLES).index)}

    def read_table(self, step: str, table: str, columns: list[str] | None = None) -> "pd.DataFrame":
        """Return ``columns``, or all columns, of the ``table`` that ``step`` wrote."""
        return read_parts(self.list_parts(step, table), columns)

    def write_table(self, table: str, frame: "pd.DataFrame") -> None:
        """Append ``frame`` to ``table``. Raise ``ValueError`` if its columns differ from the declaration."""
        validate_columns(self.destination.step, table, frame.columns)
        directory = self.output_directory / table
        directory.mkdir(parents=True, exist_ok=True)
        part_index = len(list(directory.iterdir()))
        frame.to_parquet(directory / f"{part_index:06}.parquet", index=False)

    def write_csv(self, tables: Mapping[str, Iterable["pd.DataFrame"]]) -> None:
        """Write CSV files for publishing. ``tables`` maps the relative path of each to its parts.

        The column types of each file are stored in ``columns.json``.
        """
        from clozeit.output.results.csv_files import write_csv

        directory = self.output_directory / "files"
        column_types = {path: write_csv(parts, directory / path) for path, parts in tables.items()}
        write_json(self.output_directory / "columns.json", column_types)


def run_job(destination: StepDirectory, inputs: Sequence[StepDirectory], threads: int) -> list[str]:
    """Run the step that writes ``destination`` from ``inputs`` on ``threads``, and return its messages.

    The write is atomic: ``destination`` is never left incomplete.
    """
    dependencies = DependencyRecord(steps={directory.name: {} for directory in inputs})
    job = Job(destination, inputs, make_temporary_path(destination.path), threads, dependencies=dependencies)
    try:
        job.output_directory.mkdir(parents=True)
        job.get_parameter(f"code.{destination.step}")
        import_module(f"clozeit.steps.{destination.step}").run_step(job)
        write_checksum_manifest(job.output_directory, serialize_dependency_record(dependencies))
        shutil.rmtree(destination.path, ignore_errors=True)
        job.output_directory.rename(destination.path)
    finally:
        shutil.rmtree(job.output_directory, ignore_errors=True)
    return job.messages


def read_parts(
    parts: list[Path],
    columns: list[str] | None = None,
    row_filter: Callable[["pd.DataFrame"], "pd.DataFrame"] = lambda part: part,
) -> "pd.DataFrame":
    """Return ``columns``, or all columns, of the concatenated Parquet files ``parts``.

    ``row_filter`` is applied to each part as it is read, so that the full table is never in memory.
    """
    import pandas as pd
    import pyarrow.parquet as pq

    # ParquetFile spares each step the import of pyarrow.dataset, which pandas.read_parquet needs.
    frames = [row_filter(pq.ParquetFile(part).read(columns).to_pandas()) for part in parts]
    return pd.concat([frame for frame in frames if len(frame)] or frames[:1], ignore_index=True)
