"""The parallel map over processes."""

import os
import subprocess
import sys
from dataclasses import asdict
from functools import partial

import pandas as pd
import psutil
import pytest

from clozeit.core.errors import ClozeitError
from clozeit.pipeline.annotation.targets import annotate_corpus
from clozeit.schema.records import Corpus, Sentence, SentenceVersion
from clozeit.steps.process_pool import map_in_processes


@pytest.fixture(autouse=True)
def _two_cores(monkeypatch):
    monkeypatch.setattr("clozeit.steps.process_pool.count_available_cores", lambda: 2)


def test_parallel_annotation_equals_serial_annotation(monkeypatch):
    monkeypatch.setattr("clozeit.pipeline.annotation.targets._BATCH_SIZE", 2)
    nouns = ["neve", "pioggia", "nebbia", "sera", "notte", "luce", "cenere"]
    versions = [(SentenceVersion("unspecified", f"Lenta scende sui tetti la {noun}."),) for noun in nouns]
    corpus = Corpus(
        tuple(Sentence(noun, "any", version) for noun, version in zip(nouns, versions, strict=True))
    )
    actual = annotate_corpus(corpus, scrambled=True, map_function=partial(map_in_processes, threads=2))
    assert actual.texts.sentence_id.unique().tolist() == nouns
    for name, expected in asdict(annotate_corpus(corpus, scrambled=True)).items():
        pd.testing.assert_frame_equal(getattr(actual, name), expected)


def test_few_items_are_mapped_in_process():
    assert map_in_processes(lambda _: os.getpid(), range(3), 4) == [os.getpid()] * 3


def test_killed_process_raises_a_user_error():
    with pytest.raises(ClozeitError, match="lack of memory"):
        map_in_processes(exec, ["import os; os._exit(1)"] * 4, 2)


def test_pool_processes_exit_with_a_killed_parent():
    code = (
        "from clozeit.steps import process_pool; process_pool.count_available_cores = lambda: 2;"
        "process_pool.map_in_processes(exec, ['import time; print(flush=True); time.sleep(600)'] * 4, 2)"
    )
    with psutil.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as step:
        for _ in range(2):
            assert step.stdout.readline()
        assert len(step.children()) >= 2
        step.kill()
        step.communicate(timeout=60)  # the pipes close only when every pool process has exited
