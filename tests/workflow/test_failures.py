"""A failed or interrupted run loses nothing, and a plain rerun completes the study."""

import os
import resource
import shutil
import signal
from types import SimpleNamespace

import pandas as pd
import pytest

from clozeit import read_results
from support.loopback_hub import MockHub, serve_hub
from support.studies import CHECKOUT, serve_hub_status, skip_steps, wait_until

NO_PRELOAD = ("--cores", "1")  # or the workers would import libraries for steps that never run


@skip_steps("statistics", "report")
def test_study_recovers_from_interrupted_runs(study, finished_study, tmp_path):
    original_files = study.read_published_files()
    study.reset_prediction_cache(tmp_path)
    work_directory = study.directory / ".clozeit/results"

    process = study.start("--forcerun", "annotate", *NO_PRELOAD)
    wait_until(lambda: list(work_directory.glob(".draft-*-annotate")), process)
    os.killpg(process.pid, signal.SIGSTOP)
    assert "Another run is already working" in study.run_hosted(fails=True)
    process.kill()  # kill -9 of Snakemake alone: its step must not continue as an orphan
    os.killpg(process.pid, signal.SIGCONT)
    process.communicate(timeout=120)  # returns once the step has ended too
    assert not (work_directory / "annotate").exists()

    # The last file that the step opens is a pipe with no reader, so it cannot end before the signal.
    # Tests that a shell started in the background would pass on an ignored SIGINT.
    process = study.start(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until(lambda: list(work_directory.glob("predict/0/.draft-*")), process)
    os.mkfifo(next(work_directory.glob("predict/0/.draft-*")) / "queries.json")
    wait_until(lambda: list(study.cache.glob("predictions/*/[0-9a-f]*.bin")), process)
    os.killpg(process.pid, signal.SIGINT)  # Ctrl-C
    output = process.communicate(timeout=120)[0]
    assert "Traceback" not in output
    assert "Error in rule" not in output
    assert "same command" in output.splitlines()[-1]
    assert study.read_published_files() == original_files
    assert not (work_directory / "predict/0/0").exists()

    study.run_hosted()
    results = study.load_results()
    assert results.manifest["queries_cached"] > 0
    pd.testing.assert_frame_equal(results.words, finished_study.load_results().words, atol=0.001)
    assert not list(work_directory.rglob(".draft-*"))


@pytest.mark.parametrize(
    ("settings", "expected_texts"),
    [({}, ['mine.csv, row 2 (id "m1")', "absent.csv"]), ({"weigths": {}}, ["weights", "m1", "absent.csv"])],
    ids=["valid config", "misspelled key"],
)
def test_input_errors_are_reported_together_before_any_download(study, settings, expected_texts):
    original_files = study.read_published_files()
    (study.directory / "mine.csv").write_text("id,genre,text\nm1,news,Il gatto <mask> sul divano.\n")
    study.configure(corpus=["mine.csv", "absent.csv"], models=["no/such-model"], **settings)
    with serve_hub_status(404) as (env, requests):
        output = study.run_hosted(fails=True, env=env)
    assert [text for text in expected_texts if text not in output] == []
    if not settings:
        assert "absent.csv" in output.splitlines()[-1]
        assert "Error" not in output
        assert len(output.splitlines()) < 10
    assert requests == []
    assert study.read_published_files() == original_files


def test_write_failure_preserves_the_results(study):
    def limit_file_size():  # simulates a full disk at 100 kB per file
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    original_files = study.read_published_files()
    assert "disk is full" in study.run("--forcerun", "export", fails=True, preexec_fn=limit_file_size)
    assert study.read_published_files() == original_files


@pytest.mark.parametrize(
    ("status", "fallback", "expected_hint"), [(404, False, "spelling"), (None, True, "network")]
)
def test_unavailable_model_error_has_a_hint(study, models, status, fallback, expected_hint):
    original_files = study.read_published_files()
    study.configure(models=[{"name": "no/such-model"} | ({"fallback": models[0]} if fallback else {})])
    with serve_hub_status(status) as (env, _):
        last_line = study.run(*NO_PRELOAD, fails=True, env=env).strip().splitlines()[-1]
    assert "no/such-model" in last_line
    assert expected_hint in last_line
    assert study.read_published_files() == original_files


@pytest.fixture(scope="module")
def fallback_runs(finished_study, models, tmp_path_factory):
    """A download and then a forced rerun, with a hub that serves only the fallback model."""
    directory = tmp_path_factory.mktemp("fallback")
    study = finished_study.copy(directory / "l'altro studio è qui")
    study.configure(models=[{"name": "no/such-model", "fallback": "it/second"}])
    study.configure(corpus=[{"path": str(CHECKOUT / "data/corpus.csv"), "ids": ["v2"]}])
    user_environment = {"HF_HOME": str(directory / "hf"), "HF_HUB_DISABLE_XET": None, "HF_TOKEN": None}
    with serve_hub(MockHub({"it/second": models[1]}, default_status=403)) as hub:
        env = user_environment | {"HF_ENDPOINT": hub.address}
        download_output = study.run("download", "verify", env=env)
        downloads = list(hub.downloads)
        hub.requests.clear()
        env |= dict.fromkeys(["http_proxy", "https_proxy"], hub.address)
        rerun_output = study.run("--forcerun", "model", "lexicons", env=env)
    return SimpleNamespace(
        study=study,
        env=env,
        download_output=download_output,
        downloads=downloads,
        rerun_output=rerun_output,
        rerun_requests=hub.requests,
    )


def test_fallback_is_downloaded_from_the_hub(fallback_runs):
    assert ("xet", "model.safetensors") in fallback_runs.downloads


def test_fallback_is_reported_at_the_end_of_every_run(fallback_runs):
    last_lines = fallback_runs.download_output.strip().splitlines()[-3:]
    assert "in place of no/such-model" in last_lines[0]
    assert last_lines[-1].startswith("Nothing was verified")
    assert "in place of no/such-model" in fallback_runs.rerun_output.partition("The study is complete")[2]


def test_rerun_with_a_fallback_sends_no_request(fallback_runs):
    assert fallback_runs.rerun_requests == []


def test_results_name_only_the_fallback(fallback_runs):
    results = fallback_runs.study.load_results()
    assert results.manifest["models"][0]["fallback"]
    assert {name for table in results.values() if "model" in table for name in table.model} == {"it/second"}
    assert len(fallback_runs.study.read_published_files("*.npz")) == 1


def test_modified_model_choice_reruns_the_model_step(fallback_runs, models):
    study = fallback_runs.study
    (choice_path,) = (study.directory / "model-choices").glob("such-model*")
    # A run with another config can do this.
    choice_path.write_text(choice_path.read_text().replace("it/second", models[0]))
    assert "model" in study.list_planned_rules(env=fallback_runs.env)


def test_failed_verification_publishes_its_table(study, models, test_data):
    shutil.copytree(models[1], study.directory / "bert-base-multilingual-cased")
    study.configure(models=["./bert-base-multilingual-cased"])
    output = study.run_hosted("verify", fails=True, env={"CLOZEIT_MIRROR": str(test_data)})
    assert "DISAGREES" in output.strip().splitlines()[-1]
    table = read_results(study.directory / "results/verify").predictions
    assert len(table) == 562
    assert table.agrees.mean() < 0.1
