"""A plain rerun executes exactly the steps that a change affects."""

import base64
import shutil

import pytest

from clozeit.steps import annotate
from support.studies import CHECKOUT, skip_steps

EXTRA_SENTENCE = {
    "id": "mine-1",
    "genre": "mine",
    "noncanonical": "Lenta scende sui tetti la neve.",
    "canonical": "La neve scende lenta sui tetti.",
}


@skip_steps("report")
def test_added_sentence_round_trips_through_every_table(study, models):
    original = study.read_published_files("*.csv")
    (study.directory / "results/notes.txt").write_text("mine")
    study.configure(sentences=[EXTRA_SENTENCE])
    assert "only the first time" not in study.run_hosted()
    results = study.load_results()
    for name in ("words", "candidates", "word_forms", "sentences"):
        assert "mine-1" in set(results[name].sentence_id)
    for name, table in results.items():
        if "genre" in table and name not in (
            "published",
            "regression",
            "account_gap",
        ):  # these compare two genres
            assert "mine" in set(table.genre), name
    added_words = results.words[results.words.sentence_id == "mine-1"]
    prior_query_count = 3 * (added_words.n_pieces - 1).sum()
    assert (
        len(added_words)
        <= results.manifest["queries_computed"]
        <= added_words.n_pieces.sum() + len(added_words) + prior_query_count
    )

    study.configure(sentences=[], models=models)
    study.run_hosted("predictions")
    study.configure(models=models[:1])
    study.run_hosted()
    assert study.read_published_files("*.csv") == original
    assert (study.directory / "results/notes.txt").read_text() == "mine"


def test_dry_run_lists_stale_steps_without_writing(study):
    def read_mtimes():
        paths = (path for path in study.directory.rglob("*") if ".snakemake" not in path.parts)
        return {path: path.stat().st_mtime_ns for path in paths}

    original = read_mtimes()
    planned_rules = study.list_planned_rules("--config", "seed=1")
    assert {"corpus", "predict", "publish"} <= planned_rules
    assert not planned_rules & {"model", "lexicons"}
    assert read_mtimes() == original


def test_annotation_worker_is_reused_for_the_report(finished_study):
    assert any("report.log" in path for path in finished_study.text_worker_paths)


def test_workers_exit_with_snakemake(finished_study):
    assert finished_study.surviving_pids == []


def test_input_modified_during_run_emits_warning(study, monkeypatch):
    sheet = shutil.copy(CHECKOUT / "data/corpus.csv", study.directory / "mine.csv")
    study.configure(corpus=["mine.csv"])
    run_step = annotate.run_step

    def modify_corpus_and_annotate(job):
        sheet.write_bytes(sheet.read_bytes().replace(b"aprile", b"maggio"))
        run_step(job)

    monkeypatch.setattr(annotate, "run_step", modify_corpus_and_annotate)
    output = study.run_hosted("annotate")
    assert output.splitlines()[-1].startswith("Warning: mine.csv changed during the run")


def test_touch_after_an_edit_is_an_error(study):
    study.configure(sentences=[EXTRA_SENTENCE])
    assert "Run without it" in study.run_hosted("--touch", fails=True)


def test_independently_stale_steps_are_all_planned(study, models):
    study.configure(sentences=[EXTRA_SENTENCE], models=models[1:])
    assert {"corpus", "model", "predict"} <= study.list_planned_rules()


@skip_steps("statistics", "report")
def test_scoring_settings_rerun_no_prediction(study):
    original = study.load_results().words
    study.configure(weights={"morphological": 0, "lexical": 0, "syntactic": 0, "semantic": 1})
    study.configure(frequency={"high_rank": 100})
    shutil.rmtree(study.directory / ".snakemake")  # change detection does not need Snakemake's metadata
    for part in list(study.directory.glob(".clozeit/**/*.parquet")):  # as macOS leaves them on a USB stick
        part.with_name(f"._{part.name}").write_bytes(b"\0\5\x16\7")
    output = study.run_hosted()
    results = study.load_results()
    assert "Predicting" not in output
    assert results.manifest["queries_computed"] == 0
    words = results.words
    assert words.surprisal_bits.equals(original.surprisal_bits)
    assert (words.band == "HIGH").equals((words.frequency_rank <= 100).fillna(False).astype(bool))
    assert words.linguistic_score[~words.hit].tolist() == pytest.approx(
        words.semantic[~words.hit].fillna(0).tolist()
    )


@pytest.fixture
def upgraded_package(tmp_path, monkeypatch):
    """The package directory of a copy of the source code, which new processes import."""
    for name in ("src", "workflow", "data"):
        shutil.copytree(CHECKOUT / name, tmp_path / "checkout" / name)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "checkout/src"))
    return tmp_path / "checkout/src/clozeit"


def test_upgrade_reruns_only_the_modified_steps(study, upgraded_package):
    with (upgraded_package / "analysis/tables/claims.py").open("a") as file:
        file.write("EDITED = True\n")
    output = study.run("--dry-run")
    assert "Testing the claims" in output
    assert "Predicting" not in output
    assert "Scoring" not in output


def test_upgrade_replaces_the_readme(study, upgraded_package):
    declarations_path = upgraded_package / "schema/files.toml"
    declarations_path.write_text(
        declarations_path.read_text("utf-8").replace("What made these", "The next release's"), "utf-8"
    )
    study.run()
    (readme,) = study.read_published_files("README*").values()
    assert b"The next release's results." in readme


@pytest.fixture(scope="module")
def repaired_study(finished_study, tmp_path_factory):
    """The study after a result file was deleted and the workflow was rerun."""
    study = finished_study.copy(tmp_path_factory.mktemp("repair") / "l'altro studio è qui")
    (study.directory / "results/tables/claims.csv").unlink()
    study.run_hosted()
    return study


def test_missing_result_is_republished(repaired_study, finished_study):
    assert repaired_study.read_published_files("*.csv") == finished_study.read_published_files("*.csv")


def test_snakemake_report_embeds_the_study_report(repaired_study):
    repaired_study.run_hosted("--report", "run.html")
    study_report = (repaired_study.directory / "results/report.html").read_bytes()
    assert base64.b64encode(study_report) in (repaired_study.directory / "run.html").read_bytes()
