import re
import subprocess

import pandas as pd
import pytest

from clozeit.output.report.latex import escape_latex, render_latex
from clozeit.output.report.table_views import build_table_views
from clozeit.schema.tables import RESULT_TABLES
from support.programs import require_program
from support.report_studies import build_markup_results, build_synthetic_results


def write_latex(tables, output_directory):
    for name, table in tables.items():
        (output_directory / f"{name}.tex").write_text(
            render_latex(name, build_table_views(name, table, {}), {}), encoding="utf-8"
        )


def assert_latex_compiles(directory):
    pdflatex = require_program("pdflatex")
    inputs = "".join(f"\\input{{{path.name}}}\\clearpage" for path in sorted(directory.glob("*.tex")))
    document = (
        f"\\documentclass{{article}}\\usepackage{{booktabs}}\\begin{{document}}{inputs}\\end{{document}}"
    )
    (directory / "paper.tex").write_text(document)
    command = [pdflatex, "-interaction=nonstopmode", "-draftmode", "paper.tex"]
    process = subprocess.run(command, cwd=directory, capture_output=True, text=True, errors="replace")
    assert re.findall(r"^(?:!|Overfull|.*too large).*", process.stdout, re.MULTILINE) == []
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("50% of a_b & $5", r"50\% of a\_b \& \$5"),
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("<b>\n\nperché", r"\textless{}b\textgreater{} perché"),
        ("[a] 1--2", "{[}a{]} 1-{}-2"),
        ("😀", "U+1F600"),
    ],
)
def test_escape(text, expected):
    assert escape_latex(text) == expected


def test_table_is_rendered_with_intervals(tmp_path):
    row = {"model": "a_model", "genre": "news", "order": "canonical", "masked": 1200, "predicted": 300}
    table = pd.DataFrame([row | {"ratio": 0.25, "ci_low": 0.2, "ci_high": 0.312}])
    write_latex({"predicted_words": table}, tmp_path)
    source = (tmp_path / "predicted_words.tex").read_text(encoding="utf-8")
    assert r"\caption{Predicted words (a\_model)." in source
    assert "\\midrule\nnews & canonical & 1,200 & 300 & " in source
    assert r"25.0\%\\{[}20.0, 31.2{]}" in source


def test_oversized_table_is_split_without_losing_cells(tmp_path):
    cells = {f"c{column}": [100 + 10 * row + column for row in range(60)] for column in range(10)}
    table = pd.DataFrame(cells).add_prefix("a_lengthyheading_")
    table.insert(0, "genre", [f"g{row}" for row in range(60)])
    write_latex({"masked_words": table}, tmp_path)
    source, actual = (tmp_path / "masked_words.tex").read_text(encoding="utf-8"), {}
    for genre, values in re.findall(r"^(g\d+) & (.*) \\\\$", source, re.MULTILINE):
        actual.setdefault(genre, []).extend(map(int, values.split(" & ")))
    assert actual == {genre: values for genre, *values in table.to_numpy().tolist()}
    assert source.count("continued") >= 3
    assert source.count(r"\label") == 1


@pytest.mark.parametrize(
    "build_study",
    [
        build_markup_results,
        lambda: build_synthetic_results(
            {"poetry": 6, "news": 6, "a genre with a long name, WHICH MUST WRAP": 1}, scrambled=True
        ),
    ],
    ids=["markup", "three genres"],
)
def test_every_table_compiles_without_overflow(tmp_path, build_study):
    write_latex(
        {name: table for name, table in build_study()[0].items() if RESULT_TABLES[name].section}, tmp_path
    )
    assert_latex_compiles(tmp_path)


def test_long_and_wide_table_compiles_with_every_sentence(tmp_path):
    rows = build_synthetic_results(3, unpaired_counts={"prose": 2})[0]["by_sentence"]
    table = pd.concat([rows] * 100, ignore_index=True)
    table["sentence_id"] = [f"s{index}" for index in table.index]
    write_latex({"by_sentence": table}, tmp_path)
    source = (tmp_path / "by_sentence.tex").read_text(encoding="utf-8")
    assert set(re.findall(r"^s\d+", source, re.MULTILINE)) == set(table["sentence_id"])
    assert_latex_compiles(tmp_path)
