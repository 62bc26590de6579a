"""Study directories for tests, and three ways to run them. Use the cheapest that shows the behavior.

``run_in_process`` calls the steps, ``run_hosted`` adds Snakemake, and ``run`` starts every process anew.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import pytest

from clozeit import read_results
from clozeit.config.loader import load_config
from clozeit.config.schema import Settings
from clozeit.core.files import get_cache_directory, write_json
from clozeit.planning.dependency_records import StepDirectory
from clozeit.planning.directories import PLAN_FILE, get_work_directory
from clozeit.planning.graph import build_step_graph, list_required_steps
from clozeit.planning.plan import build_plan
from clozeit.steps import job
from support.hosted_run.host import run_hosted_snakemake
from support.loopback_hub import MockHub, serve_hub

CHECKOUT = Path(__file__).resolve().parents[2]
TEST_DPI = 110  # a panel is still wider than a phone's screen


@dataclass
class StudyFixture:
    """A study with a private prediction cache. The slow lexical resources come from the user's cache."""

    directory: Path
    cache: Path

    @classmethod
    def create(cls, directory, config):
        directory.mkdir(parents=True, exist_ok=True)
        study = cls(directory, directory.parent / "cache")
        link_shared_resources(study.cache)
        study.configure(**config)
        return study

    def configure(self, **changes):
        file = self.directory / "config.yaml"
        config = json.loads(file.read_text("utf-8")) if file.exists() else {}
        file.write_text(json.dumps(config | changes, indent=1, ensure_ascii=False), "utf-8")

    def build_arguments(self, arguments, use_study_snakefile):
        location_arguments = ["--snakefile", CHECKOUT / "Snakefile", "--directory", self.directory]
        return ["--cores", "4", *([] if use_study_snakefile else location_arguments), *arguments]

    def build_environment(self, changes):
        """Return the environment of a run. A value of None in ``changes`` removes that variable."""
        env = os.environ | {"CLOZEIT_CACHE": str(self.cache)} | (changes or {})
        return {name: value for name, value in env.items() if value is not None}

    def start(self, *arguments, env=None, use_study_snakefile=False, **options):
        return subprocess.Popen(
            [sys.executable, "-m", "snakemake", *self.build_arguments(arguments, use_study_snakefile)],
            env=self.build_environment(env),
            cwd=self.directory,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            **options,
        )

    def run(self, *arguments, fails=False, **options):
        process = self.start(*arguments, **options)
        output, _ = process.communicate(timeout=900)
        assert_outcome(process.returncode, output, fails)
        return output

    def run_hosted(self, *arguments, fails=False, env=None, use_study_snakefile=False, draw_figures=False):
        """Run Snakemake like ``run``, but execute the steps in this process: see ``support.hosted_run``."""
        with patch_figures(draw_figures):
            status, output = run_hosted_snakemake(
                self.build_arguments(arguments, use_study_snakefile),
                self.directory,
                self.build_environment(env),
            )
        assert_outcome(status, output, fails)
        return output

    def run_in_process(self, *steps, draw_figures=False):
        """Run ``steps`` (by default, all) without Snakemake, and return the final messages."""
        with self.patch_environment(), patch_figures(draw_figures):
            config = load_config([Path("config.yaml")])
            work_directory, plan = get_work_directory(config.settings.results_dir), build_plan(config)
            write_json(work_directory / PLAN_FILE, plan)
            graph = build_step_graph(config.settings, plan["shards"])
            completed, messages = {}, []
            for name in steps or list_required_steps(graph, ["publish"]):
                inputs = [completed[step] for step in graph[name] if step in completed]
                completed[name] = StepDirectory(work_directory, name)
                messages += job.run_job(completed[name], inputs, 1)
        return "\n\n".join(messages)

    def compute_scored_tables(self, *tables):
        """Return these result ``tables`` of the first model, skipping the slow later steps."""
        self.run_in_process(*list_required_steps(build_step_graph(Settings(), shard_count=1), ["score/0"]))
        results_directory = self.directory / get_work_directory("results") / "score/0/results"
        return [pd.read_parquet(results_directory / table) for table in tables]

    @contextmanager
    def patch_environment(self):
        with pytest.MonkeyPatch.context() as monkeypatch:
            monkeypatch.chdir(self.directory)
            monkeypatch.setenv("CLOZEIT_CACHE", str(self.cache))
            yield

    def reset_prediction_cache(self, directory):
        self.cache = directory / "empty cache"
        link_shared_resources(self.cache)

    def list_planned_rules(self, *arguments, **options):
        """Return the names of the rules that a run would execute."""
        lines = self.run_hosted("--dry-run", *arguments, **options).splitlines()
        return {line.split()[0] for line in lines if len(line.split()) == 2 and line.split()[1].isdigit()}

    def load_results(self):
        """Return a copy of the results. They are parsed again only if their files have changed."""
        files = self.read_published_files("*.csv") | self.read_published_files("manifest.json")
        return deepcopy(read_cached_results(self.directory / "results", frozenset(files.items())))

    def read_published_files(self, pattern="*"):
        files = (self.directory / "results").rglob(pattern)
        return {str(file.relative_to(self.directory)): file.read_bytes() for file in files if file.is_file()}

    def copy(self, directory):
        """Return an up-to-date copy of the study in ``directory``, with the same cache."""
        shutil.copytree(self.directory, directory)
        return StudyFixture(directory, self.cache)


@lru_cache(maxsize=4)
def read_cached_results(directory, _file_contents):
    return read_results(directory)


def patch_figures(draw_figures):
    """Return a patch that skips the figures, which take seconds, or else lowers their resolution."""
    if draw_figures:
        return patch("clozeit.output.report.canvas.DPI", TEST_DPI)
    return patch("clozeit.output.report.page.draw_figures", return_value=[])


@contextmanager
def skip_rendering():
    """Make the steps in this process write empty files for the workbook and for the figures they lay out."""

    def touch_figure_files(canvas, stem):
        for suffix in (".pdf", ".png"):
            stem.with_suffix(suffix).touch()

    with (
        patch("clozeit.output.report.canvas.Canvas.save", touch_figure_files),
        patch("clozeit.steps.export.write_workbook", lambda sheets, path: path.touch()),
    ):
        yield


@contextmanager
def skip_steps(*steps):
    """Make ``steps`` write nothing in this process, and skip the workbook. A run publishes the rest."""
    with skip_rendering(), ExitStack() as stack:
        for step in steps:
            stack.enter_context(patch(f"clozeit.steps.{step}.run_step"))
        yield


def assert_outcome(status, output, fails):
    assert (status != 0) == fails, output
    assert "Traceback" not in output, output


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.communicate()[0]
        time.sleep(0.03)


def link_shared_resources(cache):
    from clozeit.italian.resources.preparation import prepare_resources

    prepare_resources()
    cache.mkdir(exist_ok=True)
    # These must exist to be linked, so that a new machine also builds each of their entries once.
    for name in ("boundaries", "checksums", "models", "priors"):
        (get_cache_directory() / name).mkdir(exist_ok=True)
    for entry in get_cache_directory().iterdir():
        if entry.name not in ("predictions", "receipts") and not (cache / entry.name).exists():
            (cache / entry.name).symlink_to(entry)


@contextmanager
def serve_hub_status(status):
    """Serve a loopback hub that always responds with ``status``; yield its environment and request log."""
    with serve_hub(MockHub({}, default_status=status)) as hub:
        yield {"HF_ENDPOINT": hub.address}, hub.requests
