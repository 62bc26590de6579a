"""Each guide is executed in a new study directory, as a reader would follow it.

The text before a block gives its role. One after "as `FILE`:" is saved, and one after "under `KEY` in
`FILE`:" is put below that key. An `sh` block is run, and a `text` block shows what the last one printed.

A tiny model replaces the real one, so model-dependent output is masked before comparison. Two variables
make the check stricter:

    CLOZEIT_REAL_GUIDES=1     uses the default model, and compares exactly with XLM-R's lines
    CLOZEIT_GUIDES_BIN=PATH   takes the commands from the bin directory of another environment
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from clozeit.cli.main import main
from support.hosted_run.host import run_hosted_snakemake
from support.r_session import run_script
from support.studies import CHECKOUT, link_shared_resources, patch_figures, skip_rendering
from support.tiny_models import make_xlmr

USE_REAL_MODEL = bool(os.environ.get("CLOZEIT_REAL_GUIDES"))
BIN_DIRECTORY = os.environ.get("CLOZEIT_GUIDES_BIN")
# tests/workflow/test_installed.py runs the guide for Python in a notebook's kernel.
GUIDES = sorted(page for page in CHECKOUT.glob("docs/guides/*.md") if page.stem != "python")

BLOCK_PATTERN = re.compile(r"([^\n]*)\n\n```(\w+)\n(.*?)^```", re.M | re.S)
FILE_NAME_PATTERN = re.compile(r"`([\w/-]+\.(?:csv|html|md|pdf|R|txt|yaml))`")
MODEL_FREE_COMMANDS = ("clozeit check", "snakemake lists")

# Patterns of model-dependent output, and their placeholders. The first replaces every number with N.
MODEL_OUTPUT_PLACEHOLDERS = {
    r"-?\d+(?:[.,]\d+)*": "N",
    r"p [<=] N": "p",
    r"(Among the|Expected by|Fairly likely|Hard|Somewhat hard)[ ,][^.]*\.(?= Its N bits)": "CAUSE.",
    r"(plus|less) N for (its N tokens|the model's vocabulary)": "VOCABULARY",
    r"(plus|less) N that the context (costs|saves)": "CONTEXT",
    r" Helped most by [^.]*\.": "",
    r"\w+ \(line N\)": "WORD (line N)",
    r"(hit|miss), (rank N|N tokens), N bits( \S+ N)+": "OUTCOME, N bits CANDIDATES",
    r"\b(?!N\b)\w+( N){5}\b": "ROW",
    r"(?<=\], p )(agree|disagree|participants only|model only|neither)\b": "AGREEMENT",
}


def mask_model_output(text):
    text = " ".join(text.split())
    for pattern, placeholder in MODEL_OUTPUT_PLACEHOLDERS.items():
        text = re.sub(pattern, placeholder, text)
    return text


def assert_output_matches(expected, actual, is_exact):
    """Assert that the ``expected`` lines occur in ``actual``, in order. A line of ... matches any lines."""
    remaining_output = f"\n{actual}" if is_exact else mask_model_output(actual)
    for lines in expected.split("...\n"):
        expected_text = f"\n{lines}" if is_exact else mask_model_output(lines)
        assert expected_text in remaining_output, f"The guide shows:\n{lines}\nThe command printed:\n{actual}"
        remaining_output = "\n" + remaining_output.partition(expected_text)[2]


def run_shell(command):
    process = subprocess.run(["bash", "-ec", command], capture_output=True, text=True)
    assert process.returncode == 0, command + process.stdout + process.stderr
    return process.stdout


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    """A cache shared by all guides, so that the tiny model's prior is computed once."""
    directory = tmp_path_factory.mktemp("cache")
    link_shared_resources(directory)
    return directory


@pytest.fixture
def run_command(guide, tmp_path, monkeypatch, capsys, request):
    """A function that runs a command in a new directory and returns its output."""
    directory = Path(BIN_DIRECTORY).absolute() if BIN_DIRECTORY else Path(sys.executable).parent
    assert (directory / "clozeit").is_file()
    assert (directory / "snakemake").is_file()
    monkeypatch.setenv("PATH", str(directory), prepend=os.pathsep)
    if BIN_DIRECTORY:
        monkeypatch.delenv("PYTHONPATH", raising=False)
    if not USE_REAL_MODEL:
        monkeypatch.setenv("CLOZEIT_CACHE", str(request.getfixturevalue("cache")))
    monkeypatch.chdir(tmp_path)

    def run_in_process(command):
        """Run the code of ``command`` in this process, which saves seconds of imports."""
        program, *arguments = shlex.split(command)
        if program == "snakemake":
            with patch_figures(draw_figures="figures/" in guide.read_text("utf-8")), skip_rendering():
                status, output = run_hosted_snakemake(arguments, tmp_path)
            assert status == 0, output
            return output
        if program != "clozeit":
            return run_shell(command)
        assert main(arguments) == 0
        return capsys.readouterr().out

    return run_shell if USE_REAL_MODEL or BIN_DIRECTORY else run_in_process


@pytest.fixture(scope="module")
def tiny_model_setting(tmp_path_factory):
    """The line of a config that names the tiny model."""
    model = make_xlmr(tmp_path_factory.mktemp("tiny"))
    return f"models: [{json.dumps(str(model))}]\n"


@pytest.fixture
def save_file(tiny_model_setting):
    def write_file(file, text):
        if file.suffix == ".yaml" and not USE_REAL_MODEL:
            text = re.sub(r"^(models|semantic_model):.*\n( .*\n)*", "", text, flags=re.M) + tiny_model_setting
        file.write_text(text, "utf-8")

    return write_file


@pytest.mark.parametrize(
    "guide",
    [
        pytest.param(guide, id=guide.stem, marks=pytest.mark.slow if guide.stem == "corpus" else ())
        for guide in GUIDES
    ],
)
def test_guide_runs_as_written(guide, run_command, save_file, tmp_path, monkeypatch, request):
    page = guide.read_text("utf-8")
    if "url: https:" in page:
        monkeypatch.setenv("CLOZEIT_MIRROR", str(request.getfixturevalue("test_data") / "data"))
    run_command("clozeit init .")
    save_file(tmp_path / "config.yaml", (tmp_path / "config.yaml").read_text("utf-8"))

    blocks = BLOCK_PATTERN.findall(page)
    assert 2 * len(blocks) == page.count("```") > 0
    for introduction, language, block in blocks:
        if save_match := re.search(r"as `(\S+)`:$", introduction):
            save_file(tmp_path / save_match[1], block)
        elif insert_match := re.search(r"under `(\S+)` in `(\S+)`:$", introduction):
            key, file = f"\n{insert_match[1]}\n", tmp_path / insert_match[2]
            save_file(file, file.read_text("utf-8").replace(key, key + block))
        elif language == "sh":
            command, actual = block, run_command(block)
        else:
            assert language == "text", f"The guide does not say what to do with:\n{block}"
            assert_output_matches(
                block, actual, is_exact=USE_REAL_MODEL or command.startswith(MODEL_FREE_COMMANDS)
            )

    for name in FILE_NAME_PATTERN.findall(page):
        assert any(tmp_path.rglob(name)), f"The guide names {name}, which is not there."
    if shutil.which("Rscript"):
        # The tiny model's random surprisals can leave a degenerate fit, which the script must then report.
        pattern = (
            "t value" if USE_REAL_MODEL else "t value|No mixed model is reported: the fit did not converge"
        )
        for script in tmp_path.glob("results*/analysis.R"):
            assert re.search(pattern, run_script(script.parent))


def test_readme_commands_are_make_targets_or_guide_commands(monkeypatch):
    def list_commands(page):
        blocks = [
            block for _, language, block in BLOCK_PATTERN.findall(page.read_text("utf-8")) if language == "sh"
        ]
        return [line.partition("  #")[0].strip() for block in blocks for line in block.splitlines()]

    guide_commands = {command for guide in GUIDES for command in list_commands(guide)}
    other_commands = [
        command for command in list_commands(CHECKOUT / "README.md") if command not in guide_commands
    ]
    assert other_commands == ["make", "source .venv/bin/activate", "make test"]
    monkeypatch.chdir(CHECKOUT)
    assert "snakemake --cores 4" in run_shell("make --dry-run")
    assert "pytest" in run_shell("make test --dry-run")


def test_comparison_ignores_only_model_dependent_output():
    expected = "  structure  1.68 bits [0.9, 2.4], p = 0.003  agree\n...\nThe mean is 2.0 bits.\n"
    actual = "  structure  -0.10 bits [-2.0, 1.8], p < 0.5  neither\nMore.\nThe mean is 11.5 bits.\n"
    assert_output_matches(expected, actual, is_exact=False)
    assert_output_matches(expected, expected.replace("...", "More."), is_exact=True)
    reversed_output = "".join(reversed(actual.splitlines(keepends=True)))
    for mismatched_output, is_exact in [
        (actual, True),
        (actual.replace("mean", "sum"), False),
        (reversed_output, False),
    ]:
        with pytest.raises(AssertionError):
            assert_output_matches(expected, mismatched_output, is_exact)
