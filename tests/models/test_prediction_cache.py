"""The prediction cache: no query is computed twice, and no damaged file is used."""

import errno
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from clozeit.core.errors import ClozeitError
from clozeit.models import placement
from clozeit.models.backends import head
from clozeit.models.checkpoint import find_checkpoint
from clozeit.models.prediction_cache import compute_cache_keys, open_prediction_cache
from clozeit.models.queries import Query, VocabularyFilter, build_prediction_dtype

pytestmark = pytest.mark.usefixtures("empty_cache")
TEXTS = ["Tace l'anima.", "Scende un sonno oblioso."]


def test_added_sentence_computes_only_its_queries(tiny, study):
    first = study(tiny["bert"], *TEXTS)
    extended = study(tiny["bert"], "Piove sul mare.", *TEXTS)  # three words of one token each
    assert first.queries_cached == 0
    assert extended.queries_computed == 3
    assert extended.queries_cached == first.queries_computed
    assert extended.words.surprisal_bits[3:].tolist() == first.words.surprisal_bits.tolist()


def test_cache_is_not_shared_across_models_contexts_top_k_or_code_versions(tiny, study, monkeypatch):
    study(tiny["umberto"], "la sera")
    assert study(tiny["umberto"], "la sera").queries_computed == 0
    assert study(tiny["uncased"], "la sera").queries_cached == 0
    assert study(tiny["umberto"], {"text": "la sera", "after": "tace"}).queries_cached == 0
    assert study(tiny["umberto"], "la sera", top_k=5).queries_cached == 0
    monkeypatch.setattr("clozeit.models.prediction_cache.compute_code_digest", lambda module: "edited")
    assert study(tiny["umberto"], "la sera").queries_cached == 0


def test_cache_key_includes_every_query_field():
    query = Query((1, 2, 3), 1)
    others = [
        query._replace(position=2),
        query._replace(target_token_id=1),
        query._replace(vocabulary_filter=VocabularyFilter.WORD_STARTS),
    ]
    assert len(set(compute_cache_keys([query, *others]))) == 4


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda content: content[:-7],
        lambda content: b"",
        lambda content: content[:18] + bytes([content[18] ^ 1]) + content[19:],
    ],
)
def test_damaged_cache_file_is_recomputed(tiny, study, empty_cache, corrupt):
    first = study(tiny["xlmr"], *TEXTS)
    (path,) = empty_cache.glob("predictions/*/*.bin")
    path.write_bytes(corrupt(path.read_bytes()))
    rerun = study(tiny["xlmr"], *TEXTS)
    assert rerun.queries_computed == first.queries_computed
    assert rerun.words.equals(first.words)
    assert study(tiny["xlmr"], *TEXTS).queries_computed == 0


def test_interrupted_run_keeps_completed_rounds(tiny, study, monkeypatch):
    original, rounds = head.build_predictions, iter([True, True, False])

    def interrupt_third_round(*arguments):
        if not next(rounds, True):
            raise KeyboardInterrupt
        return original(*arguments)

    # A batch is then one query, and a round eight.
    monkeypatch.setattr(placement, "CPU_LIMITS", placement.CPU_LIMITS._replace(batch_tokens=1))
    monkeypatch.setattr(head, "build_predictions", interrupt_third_round)
    with pytest.raises(KeyboardInterrupt):
        study(tiny["xlmr"], *TEXTS)
    assert study(tiny["xlmr"], *TEXTS).queries_cached == 16


def build_records(numbers):
    predictions = np.zeros(len(numbers), build_prediction_dtype(3))
    predictions["rank"] = numbers
    return compute_cache_keys([Query((number,), 0) for number in numbers]), predictions


def test_concurrent_merging_writers_lose_no_records(monkeypatch):
    monkeypatch.setattr("clozeit.models.prediction_cache._MAX_SMALL_FILES", 3)
    monkeypatch.setattr("clozeit.models.prediction_cache._MERGED_FILE_RECORDS", 200)

    def write_records(writer):
        cache = open_prediction_cache("model", 3)
        for start in range(writer * 200, writer * 200 + 400, 10):
            keys, predictions = build_records(range(start, start + 10))
            cache.store(keys, predictions)
            actual, is_cached = cache.lookup(keys)
            assert np.array_equal(actual[is_cached], predictions[is_cached])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write_records, range(4)))
    cache = open_prediction_cache("model", 3)
    actual, is_cached = cache.lookup(build_records(range(1001))[0])
    assert is_cached.tolist() == [True] * 1000 + [False]
    assert actual["rank"][:1000].tolist() == list(range(1000))
    assert len(list(cache.directory.iterdir())) < 50  # of 160 written


def test_second_lookup_reads_only_the_files_that_match(monkeypatch):
    cache = open_prediction_cache("model", 3)
    for start in (0, 10, 20):
        cache.store(*build_records(range(start, start + 10)))
    cache.lookup(build_records([0])[0])
    read_bytes, read_paths = Path.read_bytes, []
    monkeypatch.setattr(Path, "read_bytes", lambda path: read_paths.append(path) or read_bytes(path))
    assert cache.lookup(build_records([15, 99])[0])[0]["rank"].tolist() == [15, 0]
    assert len(read_paths) == 1


def test_full_disk_error_names_cache_variable(monkeypatch):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", raise_disk_full)
    with pytest.raises(ClozeitError, match=r"No space left.*CLOZEIT_CACHE"):
        open_prediction_cache("model", 3).store(*build_records([1]))


def test_cached_study_does_not_import_torch(tiny, study):
    study(tiny["umberto"], "sera")
    script = """
import json, sys
import pandas as pd
import clozeit.models.checkpoint
from clozeit.models import prepared
from clozeit.models.queries import Checkpoint
from clozeit.pipeline.prediction import cached_engine, predictions
loaded = clozeit.models.checkpoint.find_checkpoint(sys.argv[1])
assert loaded == Checkpoint(**json.loads(sys.argv[2]))
prepared.load_embeddings(loaded)
row = dict(sentence_id="a", order="canonical", text="sera", before="", after="", target_id="", start=0, end=4)
engine = cached_engine.CachedEngine(loaded)
assert predictions.predict_study(engine, *[pd.DataFrame([row])] * 3).queries_cached == 1
assert not {"torch", "transformers"} & sys.modules.keys()
"""
    arguments = [tiny["umberto"].directory, json.dumps(asdict(tiny["umberto"]))]
    subprocess.run([sys.executable, "-c", script, *arguments], check=True)


def test_weights_modified_during_run_are_not_cached(tiny, study, tmp_path):
    directory = shutil.copytree(tiny["bert"].directory, tmp_path / "copy")
    checkpoint = find_checkpoint(str(directory))
    with (directory / "model.safetensors").open("r+b") as file:
        file.seek(-4, 2)
        file.write(bytes(4))
    with pytest.raises(ClozeitError, match="changed while"):
        study(checkpoint, "Tace il vento")
    assert study(tiny["bert"], "Tace il vento").queries_cached == 0
