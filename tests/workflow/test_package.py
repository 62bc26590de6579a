"""The archive for reviewers runs elsewhere, and reveals neither local paths nor participants."""

import io
import json
import re
import shutil
import zipfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from clozeit import read_results
from support.leak_search import find_leaks, iter_contents
from support.planted_identities import plant_identities
from support.studies import CHECKOUT, StudyFixture, skip_steps

VERSE = """
sentences:
  - id: 010
    genre: poetry
    text: Lenta sui tetti scende
      Bianca la neve.
"""


def assert_cache_was_empty(manifest):
    """Assert that ``manifest`` has no cache hits, except the few prior queries that the shards share."""
    assert manifest["queries_cached"] < manifest["queries_computed"] / 20


@skip_steps("statistics", "report")
def test_values_are_independent_of_corpus_composition_and_sharding(finished_study, models, tmp_path):
    study = StudyFixture.create(
        tmp_path / "study", {"models": models[:1], "corpus": ["frasi.csv"], "shards": 2}
    )
    pd.read_csv(CHECKOUT / "data/corpus.csv")[:0:-1].to_csv(study.directory / "frasi.csv", index=False)
    study.run_in_process()
    assert_cache_was_empty(study.load_results().manifest)
    key = ["sentence_id", "order", "target_id"]
    actual, expected = (
        current_study.load_results().words.query("sentence_id != 'v1'").sort_values(key, ignore_index=True)
        for current_study in (study, finished_study)
    )
    pd.testing.assert_frame_equal(actual, expected, atol=0.001)


@pytest.fixture(scope="module")
def package_run(finished_study, models, tmp_path_factory):
    """A run of ``package`` with an external config file. The study and its inputs are then deleted."""
    directory = tmp_path_factory.mktemp("package")
    study = finished_study.copy(directory / "l'altro studio è qui")
    external = directory / "Documenti di Anna"
    external.mkdir()
    corpus = pd.read_csv(CHECKOUT / "data/corpus.csv")[:0:-3]
    corpus[:3].to_csv(study.directory / "frasi.csv", index=False)
    corpus[3:].to_csv(external / "frasi.csv", index=False)
    config = f"models: ['{models[0]}']\ncorpus: [frasi.csv, '{external}/frasi.csv']\n"
    human, secrets = plant_identities(external, corpus[:3].set_index("id")["canonical"].to_dict(), seed=1)
    config += f"human: {json.dumps(human)}\n"
    (external / "my.yaml").write_text(f"# in {external}\n{config}{VERSE}")
    study.reset_prediction_cache(directory)
    output = study.run_hosted("package", "--configfile", external / "my.yaml")
    run = SimpleNamespace(
        output=output,
        original_results=study.load_results(),
        archive_bytes=(study.directory / "results/package.zip").read_bytes(),
        secrets=secrets,
        leaked=[find_leaks(study.directory / name, secrets) for name in ("results", "logs", ".snakemake")],
        time_count=4 * len(" ".join(corpus[:3].canonical).split()),
    )
    shutil.rmtree(study.directory)
    shutil.rmtree(external)
    return run


@pytest.fixture
def unpacked_directory(package_run, tmp_path):
    zipfile.ZipFile(io.BytesIO(package_run.archive_bytes)).extractall(tmp_path / "review")
    return tmp_path / "review"


def test_output_describes_the_package(package_run):
    assert "Warning" not in package_run.output
    assert "people/answers.csv`: 12 rows" in package_run.output
    assert "package.zip" in package_run.output.splitlines()[-1]


def test_package_contains_no_local_path(package_run, tmp_path):
    for directory in (tmp_path.parent, CHECKOUT):
        for encoding in ("utf-8", "utf-32-le"):  # NumPy stores text as UTF-32
            encoded_path = str(directory).encode(encoding)
            assert not any(encoded_path in content for content in iter_contents(package_run.archive_bytes))


def test_run_leaks_no_participant_identity(package_run):
    assert package_run.leaked == [set(), set(), set()]
    assert [secret for secret in package_run.secrets if secret in package_run.output] == []


def test_package_pins_the_installed_libraries(unpacked_directory):
    assert f"numpy=={np.__version__}\n" in (unpacked_directory / "requirements.txt").read_text()


def test_package_describes_the_behavioral_data(package_run, unpacked_directory):
    exclusion = f"Values of ms outside 100 to 3000 were excluded (1 of {package_run.time_count})"
    assert exclusion in (unpacked_directory / "results/report.html").read_text("utf-8")
    assert "4 participants, each named by a code" in (unpacked_directory / "README.md").read_text("utf-8")


@skip_steps("report")
def test_package_reproduces_the_results(package_run, unpacked_directory, finished_study, models):
    original = package_run.original_results
    assert_cache_was_empty(original.manifest)
    packed = read_results((unpacked_directory / "results").rename(unpacked_directory / "results-as-sent"))
    fingerprint = original.manifest["models"][0]["fingerprint"]
    readme = (unpacked_directory / "README.md").read_text("utf-8")
    (model,) = re.findall(rf"`(.*)` \| `{fingerprint}`", readme)
    shutil.copytree(models[0], unpacked_directory / model)
    study = StudyFixture(unpacked_directory, finished_study.cache)
    study.reset_prediction_cache(unpacked_directory)
    study.run_hosted(use_study_snakefile=True)
    # Nothing is stale only if the packed code of every step has the digest of the code that just ran.
    packed_software = {"PYTHONPATH": str(unpacked_directory / "software")}
    assert "Nothing to be done" in study.run(use_study_snakefile=True, env=packed_software)
    reproduced = study.load_results()
    assert_cache_was_empty(reproduced.manifest)
    assert reproduced.keys() == packed.keys() == original.keys()
    for name in original.keys() - {"warnings"}:  # warnings name file paths
        expected = original[name].replace(models[0], model)
        pd.testing.assert_frame_equal(packed[name], expected, obj=name)
        pd.testing.assert_frame_equal(reproduced[name], expected, atol=0.001, obj=name)
