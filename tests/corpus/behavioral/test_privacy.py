"""The step that reads participants' files outputs no identifying data. test_package covers the package."""

import logging
from pathlib import Path

import pandas as pd
import pytest

from clozeit.config.loader import load_config
from clozeit.core.files import write_json
from clozeit.planning.directories import PLAN_FILE, get_message_directory
from clozeit.planning.plan import build_plan
from clozeit.steps.process import execute_step
from support.leak_search import find_leaks
from support.participant_files import SENTENCE_TEXTS
from support.planted_identities import plant_identities

SENTENCES = {name: SENTENCE_TEXTS[name] for name in ("s1", "s2", "s3", "s4")}


@pytest.fixture(autouse=True)
def restore_logging(in_tmp_path):
    handlers = logging.root.handlers[:]
    yield
    logging.basicConfig(handlers=handlers, force=True)


def run_sheet_step(seed, is_corrupted):
    human, secrets = plant_identities(".", SENTENCES, seed, is_corrupted)
    sentences = [{"id": name, "genre": "lab", "text": text} for name, text in SENTENCES.items()]
    write_json(Path("work", PLAN_FILE), build_plan(load_config([], {"sentences": sentences, "human": human})))
    execute_step("work", "work/corpus", "1")
    return execute_step("work", "work/human_sheets", "1", "work/corpus"), secrets


@pytest.mark.parametrize("seed", range(12))
def test_step_output_contains_no_identity(seed):
    status, secrets = run_sheet_step(seed, is_corrupted=False)
    assert status == 0
    output = Path("work/human_sheets")
    tables = [pd.read_parquet(path).to_csv() for path in output.rglob("*.parquet")]
    text = "".join([*tables, *(path.read_text("utf-8") for path in output.glob("[!.]*.json"))])
    assert "cosa" in text
    assert [secret for secret in secrets if secret in text] == []
    assert find_leaks(Path("logs"), secrets) == set()


@pytest.mark.parametrize("seed", range(8))
def test_failed_step_names_the_file_only_on_the_screen(seed):
    status, secrets = run_sheet_step(seed, is_corrupted=True)
    assert status == 1
    assert find_leaks(get_message_directory(), secrets)
    assert find_leaks(Path("logs"), secrets) == set()


def test_unexpected_exception_logs_no_message(monkeypatch):
    def raise_with_file_name(human, corpus):
        raise ValueError(human.words.path)

    monkeypatch.setattr("clozeit.steps.human_sheets.read_participant_data", raise_with_file_name)
    _, secrets = run_sheet_step(0, is_corrupted=False)
    assert "Failed with ValueError" in Path("logs/work/human_sheets.log").read_text("utf-8")
    assert find_leaks(Path("logs"), secrets) == set()
