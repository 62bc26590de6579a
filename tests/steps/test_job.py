"""A step reads its settings, files and inputs only through its job, and is current while they match."""

import os
from pathlib import Path

import pandas as pd
import pytest

from clozeit.config.loader import load_config
from clozeit.core.checksum_manifest import write_checksum_manifest
from clozeit.core.files import write_json
from clozeit.planning.dependency_records import (
    StepDirectory,
    find_stale_directories,
    read_dependency_record,
    serialize_dependency_record,
)
from clozeit.planning.outdated import move_outdated_results
from clozeit.planning.plan import build_plan
from clozeit.schema.tables import RESULT_COLUMNS
from clozeit.steps.job import Job

WORK_DIRECTORY = Path("work")


@pytest.fixture(autouse=True)
def work_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_json(WORK_DIRECTORY / "plan.json", build_test_plan())


def build_test_plan(**config):
    return build_plan(load_config([], config))


def simulate_step(name, read, *input_names):
    job = Job(
        StepDirectory(WORK_DIRECTORY, name),
        [StepDirectory(WORK_DIRECTORY, input_name) for input_name in input_names],
        WORK_DIRECTORY / name,
        1,
    )
    read(job)
    write_json(job.output_directory / "made.json", name)
    write_checksum_manifest(job.output_directory, serialize_dependency_record(job.dependencies))


def list_current_steps(**config):
    current = {path.parent for path in WORK_DIRECTORY.rglob("made.json")} - find_stale_directories(
        WORK_DIRECTORY, build_test_plan(**config)
    )
    return {path.relative_to(WORK_DIRECTORY).as_posix() for path in current}


def test_changed_setting_invalidates_its_readers_transitively():
    simulate_step("first", lambda job: job.settings.top_k)
    simulate_step("second", lambda job: job.get_input_path("first"), "first")
    simulate_step("other", lambda job: job.settings.weights.semantic)
    assert list_current_steps(seed=5) == {"first", "second", "other"}
    assert list_current_steps(top_k=3) == {"other"}
    assert list_current_steps(weights={"lexical": 1}) == {"first", "second"}


@pytest.mark.parametrize(
    "read", [lambda job: job.get_parameter("absent"), lambda job: job.settings.model_dump()]
)
def test_unrecorded_access_raises(read):
    with pytest.raises(KeyError):
        simulate_step("first", read)


def test_file_is_compared_by_content_not_timestamp():
    Path("input.csv").write_text("Piove.")
    simulate_step("first", lambda job: job.track_file("input.csv"))
    os.utime("input.csv", (4e9, 4e9))
    assert list_current_steps() == {"first"}
    Path("input.csv").write_text("Tuona.")
    os.utime("input.csv", (0, 0))
    assert list_current_steps() == set()


def test_added_model_invalidates_a_step_over_all_models():
    simulate_step("score/0", lambda job: job.get_parameter("models.0"))
    simulate_step("tables", lambda job: job.list_input_directories("score"), "score/0")
    simulate_step("score/1", lambda job: None)
    assert list_current_steps(models=[*build_test_plan()["models"], "another/model"]) == {
        "score/0",
        "score/1",
    }


def test_rebuilt_input_with_other_content_invalidates_a_step():
    simulate_step("first", lambda job: None)
    simulate_step("second", lambda job: job.get_input_path("first"), "first")
    simulate_step("first", lambda job: (job.output_directory / "more").write_text("new"))
    assert list_current_steps() == {"first"}


def test_auxiliary_results_are_moved_when_their_model_is_removed():
    simulate_step("model/0", lambda job: job.get_parameter("models.0"))
    simulate_step("sts_tables", lambda job: job.list_input_directories("model"), "model/0")
    manifest = {
        "format_version": 1,
        "files": {"a.csv": {}},
        "made_from": serialize_dependency_record(read_dependency_record(WORK_DIRECTORY / "sts_tables")),
    }
    write_json(Path("results/sts/manifest.json"), manifest)
    for name in ("a.csv", "notes.txt"):
        Path("results/sts", name).write_text(name)
    assert list(move_outdated_results(Path("results"), WORK_DIRECTORY, build_test_plan(top_k=3))) == []
    (message,) = move_outdated_results(
        Path("results"), WORK_DIRECTORY, build_test_plan(models="another/model")
    )
    assert "snakemake sts" in message
    assert [path.name for path in Path("results/sts").iterdir()] == ["notes.txt"]
    assert Path("results/outdated/sts/a.csv").read_text() == "a.csv"


def create_job(step_name):
    return Job(StepDirectory(WORK_DIRECTORY, step_name), [], WORK_DIRECTORY / step_name, 1)


@pytest.mark.parametrize(
    ("step_name", "table", "columns", "expected"),
    [
        ("annotate", "warnings", ["sentence_id"], r"missing columns \['message'\]"),
        ("annotate", "warnings", ["sentence_id", "message", "note"], r"undeclared columns \['note'\]"),
        ("annotate", "user_columns", ["era"], r"missing columns \['sentence_id'\]"),
        ("annotate", "warning", ["sentence_id", "message"], "no table 'warning'"),
        ("statistics", "results/claims", ["claim", "estimat"], r"undeclared columns \['estimat'\]"),
        (
            "score/0",
            "results/words",
            sorted({*RESULT_COLUMNS["words"]} - {"gain_bits"}),
            r"missing columns \['gain_bits'\]",
        ),
    ],
)
def test_write_table_rejects_a_table_that_differs_from_its_declaration(step_name, table, columns, expected):
    with pytest.raises(ValueError, match=expected):
        create_job(step_name).write_table(table, pd.DataFrame(columns=columns))


def test_write_table_accepts_user_columns_where_they_are_declared():
    create_job("annotate").write_table("user_columns", pd.DataFrame({"sentence_id": ["s1"], "era": ["old"]}))
    assert pd.read_parquet(WORK_DIRECTORY / "annotate/user_columns")["era"].tolist() == ["old"]


def test_list_parts_rejects_an_undeclared_table():
    with pytest.raises(ValueError, match="no table 'results/region'"):
        create_job("statistics").list_parts("score", "results/region")
