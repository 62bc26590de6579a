from contextlib import suppress

import psutil
import pytest

from support.shared_builds import get_or_build
from support.studies import CHECKOUT, StudyFixture, assert_outcome, wait_until
from support.tiny_models import make_bert, make_umberto


@pytest.fixture(scope="session")
def models():
    def build(directory):
        return [str(make_umberto(directory / "tiny umberto")), str(make_bert(directory / "tiny-bert"))]

    return get_or_build("models", build)


def run_and_monitor(study):
    """Run ``study``, and set its ``output``, ``text_worker_paths`` and ``surviving_pids``."""
    snakemake = study.start()
    wait_until(lambda: list(study.directory.glob(".clozeit/results/.draft-*-annotate")), snakemake)
    processes = psutil.Process(snakemake.pid).children(recursive=True)
    (worker,) = (process for process in processes if is_text_worker(process))
    study.text_worker_paths = set()

    def has_opened_report_log():
        study.text_worker_paths.update(file.path for file in worker.open_files())
        return any("report.log" in path for path in study.text_worker_paths)

    wait_until(has_opened_report_log, snakemake)
    study.output = snakemake.communicate(timeout=300)[0]
    assert_outcome(snakemake.returncode, study.output, fails=False)
    study.surviving_pids = [process.pid for process in processes if process.is_running()]


def is_text_worker(process):
    with suppress(psutil.NoSuchProcess):  # a job may have ended since it was listed
        return process.cmdline()[-2:] == ["clozeit.steps", "texts"]
    return False


@pytest.fixture(scope="session")
def finished_study(models):
    """The bundled corpus, run once on a tiny model. Tests that run it again take a copy."""

    def build(directory):
        config = {"models": models[:1], "corpus": [str(CHECKOUT / "data/corpus.csv")]}
        study = StudyFixture.create(directory / "però, il mio studio", config)
        run_and_monitor(study)
        return study

    return get_or_build("finished", build)


@pytest.fixture
def study(finished_study, tmp_path):
    return finished_study.copy(tmp_path / "l'altro studio è qui")
