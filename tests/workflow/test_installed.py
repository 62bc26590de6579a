"""The package installed outside the checkout, with the real model. tests/manual/ runs the guides."""

import os
import re
import shutil
import site
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from clozeit import read_results
from clozeit.config.schema import XLMR
from support.browser import read_table_rows
from support.notebook import execute_cells
from support.studies import CHECKOUT, link_shared_resources


def run_command(*command, **options):
    process = subprocess.run(command, capture_output=True, text=True, **options)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def extract_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (CHECKOUT / page).read_text("utf-8"), re.M | re.S)


def install_in_new_venv(requirement, directory):
    """Install ``requirement`` in a new venv that shares this one's dependencies; return its environment."""
    venv.create(directory)
    (site_packages,) = directory.glob("lib/*/site-packages")
    (site_packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    python = directory / "bin/python"
    options = ["--no-deps", "--no-build-isolation", "--ignore-installed", "--no-compile"]
    run_command(python, "-m", "pip", "install", *options, requirement)
    (directory / "bin/snakemake").write_text('#!/bin/sh\nexec "$(dirname "$0")/python" -m snakemake "$@"\n')
    (directory / "bin/snakemake").chmod(0o755)
    env = os.environ | {"PATH": f"{directory / 'bin'}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": ""}
    module_path = run_command(python, "-c", "import clozeit; print(clozeit.__file__)", cwd=directory, env=env)
    assert module_path.startswith(str(site_packages))
    return env


def find_installed_package(env):
    (package,) = Path(env["PATH"].split(os.pathsep)[0]).parent.glob("lib/*/site-packages/clozeit")
    return package


def read_package_files(package):
    files = (file for file in package.rglob("*") if file.is_file() and file.suffix != ".pyc")
    return {file.relative_to(package): file.read_bytes() for file in files}


def filter_lines(file, select_lines):
    lines = file.read_text("utf-8").splitlines(keepends=True)
    file.write_text("".join(select_lines(lines)), "utf-8")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    run_command(sys.executable, "-m", "build", "--no-isolation", "--outdir", directory, CHECKOUT)
    return next(directory.glob("*.whl"))


@pytest.fixture(scope="module")
def wheel_environment(wheel, tmp_path_factory):
    return install_in_new_venv(wheel, tmp_path_factory.mktemp("installed") / "my env")


@pytest.fixture(scope="module")
def real_study(wheel_environment, tmp_path_factory):
    """The default study with the real model, run by the commands in the manual.

    The installed corpus and the prior's reference text are cut to a few sentences, which saves minutes.
    """
    package, row_prefixes = find_installed_package(wheel_environment), ("id,", "v1,", "n1,", "n3,", "n7,")
    filter_lines(
        package / "_shipped/data/corpus.csv", lambda rows: (r for r in rows if r.startswith(row_prefixes))
    )
    filter_lines(package / "pipeline/prediction/reference.txt", lambda lines: lines[-5:])
    directory = tmp_path_factory.mktemp("real")
    (script,) = extract_code_blocks("docs/running.md", "sh")
    run_command("bash", "-ec", script, cwd=directory, env=wheel_environment)
    return directory / "my-study"


def test_git_install_matches_the_wheel(tmp_path, wheel):
    repository = tmp_path / "repository"
    for name in run_command(
        "git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT
    ).splitlines():
        if (CHECKOUT / name).is_file():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(CHECKOUT / name, repository / name)
    author = "-c user.name=test -c user.email=test@example.org"
    run_command("bash", "-ec", f"git init -q && git add -A && git {author} commit -qm all", cwd=repository)
    env = install_in_new_venv(f"git+{repository.as_uri()}", tmp_path / "env")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "unpacked")
    assert (
        read_package_files(find_installed_package(env))
        == read_package_files(tmp_path / "unpacked/clozeit")
        != {}
    )
    run_command("clozeit", "init", "study", cwd=tmp_path, env=env)
    assert (tmp_path / "study/Snakefile").is_file()


def test_python_guide_runs_in_a_notebook(wheel_environment, models, tmp_path):
    cells = extract_code_blocks("docs/guides/python.md", "python")
    cells = [cell.replace(XLMR, models[0]) for cell in cells]
    cells += [
        "assert 'site-packages' in clozeit.__file__",
        "pd.testing.assert_series_equal(content.surprisal_bits, results.words.surprisal_bits, "
        "check_index=False, atol=0.001)",
    ]
    link_shared_resources(tmp_path / "cache")
    env = wheel_environment | {"CLOZEIT_CACHE": str(tmp_path / "cache")}
    python = shutil.which("python", path=env["PATH"])
    _, regression, plot, _, study, *_ = execute_cells(cells, python, tmp_path, env)
    assert re.search(r"n_pieces +-?\d+\.\d", regression.text)
    assert "image/png" in plot.mime_types
    assert "The study is complete" in study.text
    assert (tmp_path / "my-study/results/report.html").is_file()


@pytest.mark.real_model
def test_real_model_predicts_above_chance(real_study):
    results = read_results(real_study / "results")
    assert set(results.words.model) == {results.manifest["models"][0]["name"]}
    assert results.words.query("genre == 'news'").hit.mean() > 0.3  # random weights give no hits


@pytest.mark.real_model
def test_report_matches_the_csv_files(real_study, open_report):
    results = read_results(real_study / "results")
    page = open_report(real_study / "results/report.html")
    actual = [row["Predicted"] for row in read_table_rows(page, "predicted_words")]
    assert actual == results.predicted_words.predicted.astype(str).tolist()
    page.get_by_role("searchbox").fill("carabinieri")
    page.wait_for_function("document.querySelectorAll('.sentence').length === 1")
    page.locator(".sentence").get_by_role("button", name="carabinieri").first.click()
    candidates = results.candidates.query("target_id == 'carabinieri#1' and order == 'noncanonical'")
    rows = page.locator(".sentence table.candidates tbody tr").all_text_contents()
    for row, candidate in zip(rows, candidates.itertuples(), strict=True):
        assert candidate.candidate in row
        assert not candidate.is_word or f"{candidate.linguistic_score:.2f}" in row


@pytest.mark.real_model
@pytest.mark.parametrize("page", ["api", "set-similarity"])
def test_documented_python_examples_run(real_study, page, monkeypatch):
    blocks = extract_code_blocks(f"docs/{page}.md", "python")
    assert blocks
    monkeypatch.chdir(real_study)
    exec("\n".join(blocks), {})
