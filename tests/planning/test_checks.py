import json
from pathlib import Path

import pytest
from safetensors.numpy import load_file, save_file

from clozeit.cli.main import main
from clozeit.config.schema import ModelEntry
from clozeit.core.files import write_json
from clozeit.models.choices import get_choice_path
from clozeit.planning.checks import check_models_offline, check_study_config
from support.tiny_models import make_bert


@pytest.mark.parametrize(
    "config",
    [
        {"corpus": "results/marked_sentences.csv"},
        {"corpus": "data/sentences.csv", "results_dir": "data"},
        {"corpus": "data/../out/Sentences.csv", "results_dir": "./out/"},
        {"corpus": {"path": "book.txt", "reorder": "results/tables/claims.csv"}},
        {"analyses": "results/doubtful_words.csv"},
        {"frequency": {"list": "results/words.csv"}},
        {"human": {"answers": "results/answers*.csv"}},
        {"human": {"answers": "results/*.xlsx"}},
        {"corpus": "results/results.xlsx"},
        {"corpus": "results/lists/list-01.csv"},
        {"human": {"answers": "results/questionnaire/list-*.xlsx"}},
        {"human": {"sentences": {"path": "results/human_sentences.csv", "measures": "rating"}}},
    ],
)
def test_input_at_a_result_path_is_rejected_before_the_first_run(tmp_path, monkeypatch, config):
    monkeypatch.chdir(tmp_path)
    (error,) = check_study_config([], config)[1]
    assert "a run writes" in error.message
    assert "another directory" in error.hint
    assert not check_study_config([], config | {"results_dir": "elsewhere"})[1]


def test_other_paths_in_the_results_directory_are_accepted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    answers = ["results/back-*.csv", "results/questionnaire/list-*-*.xlsx", "*.csv"]
    assert not check_study_config([], {"corpus": "results/frasi[1].csv", "human": {"answers": answers}})[1]


def test_input_listed_only_in_a_manifest_is_rejected(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_json(Path("results/people/manifest.json"), {"format_version": 1, "files": {"ratings.csv": {}}})
    assert len(check_study_config([], {"corpus": "results/people/ratings.csv"})[1]) == 1


@pytest.mark.parametrize(
    ("config_changes", "dropped_weight", "expected_error", "expected_status"),
    [
        ({}, None, None, "has all the weights"),
        ({"architectures": ["BertModel"]}, None, None, "has all the weights"),
        ({"architectures": ["BertModel"]}, "cls.predictions.bias", "lacks weights", None),
        ({"architectures": ["BertModel"], "hidden_act": "relu"}, None, None, "may not run"),
        ({"is_decoder": True}, None, "from left to right", None),
        ({"is_encoder_decoder": True}, None, "writes text", None),
    ],
)
def test_second_model_is_checked_from_its_directory(
    tmp_path, monkeypatch, config_changes, dropped_weight, expected_error, expected_status
):
    monkeypatch.chdir(tmp_path)
    make_bert("first")
    file = make_bert("second") / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | config_changes))
    weights = load_file("second/model.safetensors")
    save_file(
        {name: array for name, array in weights.items() if name != dropped_weight}, "second/model.safetensors"
    )

    status_lines, errors = check_models_offline(
        check_study_config([], {"models": ["./first", "./second"]})[0]
    )

    assert (len(status_lines), len(errors)) == ((1, 1) if expected_error else (2, 0))
    actual = str([*status_lines, *errors][1])
    assert "./second" in actual
    assert (expected_error or expected_status) in actual


@pytest.fixture
def fallback_config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_bert("second")
    entry = ModelEntry(name="no/such-model", fallback="./second")
    choice = {"entry": entry.dump_identity(), "name": "./second", "revision": None, "reason": "refused"}
    write_json(get_choice_path(entry), choice)
    return {
        "models": [entry.model_dump(exclude_none=True)],
        "sentences": [{"genre": "news", "text": "Piove."}],
    }


def test_check_reports_a_recorded_fallback(fallback_config, capsys):
    write_json(Path("config.yaml"), fallback_config)
    assert main(["check"]) == 0
    assert "./second, which runs in place of no/such-model" in capsys.readouterr().out


def test_check_reports_a_missing_model_directory(fallback_config, capsys):
    write_json(Path("config.yaml"), fallback_config | {"models": ["./second", "./third"]})
    assert main(["check"]) == 1
    assert '"./third" is neither a directory' in capsys.readouterr().err
