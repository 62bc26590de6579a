import io
import subprocess
import sys

import pytest

import clozeit
from clozeit.cli.main import main
from support.tiny_models import make_umberto

SLOW_LIBRARIES = {"numpy", "pandas", "spacy", "torch", "transformers", "matplotlib", "scipy"}


@pytest.mark.parametrize(
    "code",
    [
        "import clozeit.cli.main; clozeit.cli.main._build_parser().format_help()",
        "import clozeit.planning.start",
        "import clozeit.cli.check",
    ],
)
def test_startup_imports_no_slow_library(code):
    script = f"import sys; {code}; print(*sys.modules)"
    imported_modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert not SLOW_LIBRARIES & set(imported_modules.split())


def test_init_creates_a_valid_study(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["init", "."]) == main(["check"]) == 0
    assert "Sentences: 18 (poetry 7, news 11)" in capsys.readouterr().out


@pytest.fixture
def invalid_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["init", "."]) == 0
    (tmp_path / "config.yaml").write_text("top-k: 5\nsentences: [{id: a, genre: news, text: Piove <mask>.}]")
    return tmp_path


def test_init_does_not_overwrite_files(invalid_study, capsys):
    assert main(["init", "."]) == 1
    assert "Nothing was written" in capsys.readouterr().err
    assert (invalid_study / "config.yaml").read_text().startswith("top-k: 5")


def test_check_reports_all_errors_at_once(invalid_study, capsys):
    assert main(["check"]) == 1
    errors = capsys.readouterr().err
    assert "top_k" in errors
    assert 'id "a"' in errors


def test_warning_is_escaped_on_an_ascii_terminal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "stdout", terminal := io.TextIOWrapper(io.BytesIO(), "ascii"))
    pair = "{id: a, genre: news, noncanonical: Tace il mare., canonical: Il mare più tace.}"
    (tmp_path / "config.yaml").write_text(f"corpus: []\nsentences: [{pair}]", "utf-8")
    assert main(["check"]) == 0
    terminal.seek(0)
    assert r'only the canonical has "pi\xf9"' in terminal.read()


def test_predict_output_matches_the_api(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model, text = str(make_umberto(tmp_path / "tiny")), "La neve scende lenta sui tetti."
    assert main(["predict", text, "--model", model, "--top-k", "3"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[0] for line in lines if line.endswith("bits")] == [
        "neve",
        "scende",
        "lenta",
        "tetti",
    ]
    expected_bits = clozeit.load_model(model).predict([(text, 3, 7)]).surprisal_bits[0]
    assert float(lines[3].split()[-2]) == pytest.approx(expected_bits, abs=0.006)
    assert len(lines[4].split()) == 2 * 3


def test_error_in_an_argument_is_not_attributed_to_a_config(capsys):
    assert main(["predict", "neve " * 1001]) == 1
    message = capsys.readouterr().err
    assert message.startswith("Your text")
    assert "config" not in message
