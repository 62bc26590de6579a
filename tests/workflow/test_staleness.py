"""After any combination of changes, a rerun gives the results of a fresh run.

The seed partitions all kinds of change into a few rounds. CLOZEIT_TEST_SEEDS=1,2,3 tries other partitions.
"""

import os
import random
import shutil
import time

import pandas as pd
import pytest
from safetensors.numpy import load_file, save_file

from support.studies import StudyFixture, skip_steps
from support.tiny_models import TRAINING_TEXT, make_bert

SENTENCES = [f"{part.strip()}." for part in TRAINING_TEXT.split(".") if part.strip()]
ROUND_COUNT = 2


def write_corpus(study, rng):
    rows = [f's{n},{rng.choice(["poetry", "news"])},"{SENTENCES[n]}"' for n in rng.sample(range(12), 6)]
    (study.directory / "mine.csv").write_text("\n".join(["id,genre,text", *rows]), "utf-8")


def add_inline_sentence(study, rng):
    study.configure(sentences=[{"id": "typed", "genre": "news", "text": rng.choice(SENTENCES[12:])}])


def write_frequency_list(study, rng):
    rows = [f"{word},{rng.randrange(1, 1000)}" for word in ("neve", "sera", "scende", "voto", "la")]
    (study.directory / "list.csv").write_text("\n".join(["word,count", *rows]))
    study.configure(frequency={"list": "list.csv", "dictionary_size": 5, "high_rank": rng.randrange(1, 4)})


def perturb_model_weights(study, rng, directory=None):
    """Change the model's weights, but neither the size nor the mtime of their file."""
    path = (directory or study.directory) / "m/model.safetensors"
    stat, weights = path.stat(), load_file(path)
    weights["bert.encoder.layer.0.output.dense.weight"] *= 1 + rng.random()
    save_file(weights, path, metadata={"format": "pt"})
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))


def update_score_weights(study, rng):
    study.configure(weights={"semantic": rng.random()}, seed=rng.randrange(100))


def update_prediction_settings(study, rng):
    study.configure(top_k=rng.randrange(2, 9), scrambled=rng.random() < 0.5)


def shift_mtimes(study, rng):
    for path in study.directory.rglob("*"):
        os.utime(path, (time.time() + rng.choice([3600, 3600, -86400]),) * 2)


def move_study(study, rng):
    """Continue in a copy of ``study``. The original directory remains, with different weights."""
    original = study.directory
    study.directory = shutil.copytree(original, original.with_name(f"{original.name}+"))
    perturb_model_weights(study, rng, original)


def truncate_random_files(study, rng):
    """Empty some working files and results, as a power failure can."""
    for name in (".clozeit", ".snakemake"):
        files = sorted(path for path in (study.directory / name).rglob("*") if path.is_file())
        for path in rng.sample(files, 4):
            path.write_bytes(b"")
    for name in ("manifest.json", "words.csv"):
        (study.directory / "results" / name).write_bytes(b"")


CHANGES = [
    write_corpus,
    add_inline_sentence,
    write_frequency_list,
    perturb_model_weights,
    update_score_weights,
    update_prediction_settings,
    shift_mtimes,
    move_study,
    truncate_random_files,
]


def compute_fresh_results(study, directory):
    shutil.copytree(
        study.directory, directory / "study", ignore=shutil.ignore_patterns(".*", "results", "model-*")
    )
    fresh = StudyFixture.create(directory / "study", {})
    fresh.run_in_process()
    return fresh.load_results()


@pytest.mark.parametrize("seed", os.environ.get("CLOZEIT_TEST_SEEDS", "0").split(","))
@skip_steps("report")
def test_rerun_matches_a_fresh_run(tmp_path, seed):
    rng = random.Random(seed)
    study = StudyFixture.create(tmp_path / "study", {"models": ["./m"], "corpus": ["mine.csv"]})
    make_bert(study.directory / "m")
    write_corpus(study, rng)
    study.run_hosted()
    changes = rng.sample(CHANGES, len(CHANGES))
    for number in range(ROUND_COUNT):
        for change in changes[number::ROUND_COUNT]:
            change(study, rng)
        study.run_hosted()
        actual, expected = study.load_results(), compute_fresh_results(study, tmp_path / f"fresh-{number}")
        assert actual.keys() == expected.keys()
        for name in expected:
            pd.testing.assert_frame_equal(actual[name], expected[name], atol=0.001, obj=name)
        for key in ("models", "inputs", "settings", "signature"):
            assert actual.manifest[key] == expected.manifest[key]
        assert not list(study.directory.rglob("*.yours-*"))
    shift_mtimes(study, rng)
    move_study(study, rng)
    assert "Nothing to be done" in study.run_hosted()
