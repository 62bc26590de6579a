"""The units and the layout of the report's tables."""

import pandas as pd
import pytest

from clozeit.output.report import page
from clozeit.output.report.table_units import format_measure_value
from clozeit.output.report.table_views import build_table_views, collect_legend_terms
from clozeit.schema.tables import RESULT_TABLES
from support.report_studies import build_synthetic_results


@pytest.fixture(scope="module")
def tables():
    return build_synthetic_results(scrambled=True, whole_words=True)[0]


def read_cells(view):
    """Return the cells of ``view`` by group and header, each with its interval."""
    return {
        f"{column.group} {column.header}".strip(): [
            " ".join(f"{value} {interval}".split())
            for value, interval in zip(column.values, column.intervals or [""] * view.row_count, strict=True)
        ]
        for column in view.columns
    }


def test_every_hit_rate_column_is_in_percent(tables):
    columns = [
        column
        for name, table in tables.items()
        if RESULT_TABLES[name].section
        for view in build_table_views(name, table, {})
        for column in view.columns
        if column.header.startswith("Hit rate")
    ]
    assert len(columns) >= 8
    assert {value[-1] for column in columns for value in column.values} <= {"%", "–"}


@pytest.mark.parametrize(
    ("name", "column", "header", "expected"),
    [
        ("conditions", "mean", "Mean", "16.7% [10.0, 25.0]"),
        ("measures", "estimate", "Mean", "16.7% [10.0, 25.0]"),
        ("contrasts", "estimate", "Estimate", "16.7 pp [10.0, 25.0]"),
        ("order_effects", "estimate", "Difference", "16.7 pp [10.0, 25.0]"),
    ],
)
def test_unit_follows_the_measure_of_the_row(name, column, header, expected):
    row = {"region": "sentence", column: 1 / 6, "ci_low": 0.1, "ci_high": 0.25}
    table = pd.DataFrame([row | {"measure": measure} for measure in ("hit", "surprisal_bits")])
    (view,) = build_table_views(name, table, {})
    assert read_cells(view)[header] == [expected, "0.17 [0.10, 0.25]"]


@pytest.mark.parametrize(
    ("measure", "is_difference", "expected"),
    [("hit", False, "50.0%"), ("hit", True, "50.0\xa0pp"), ("surprisal_bits", True, "0.50")],
)
def test_item_value_has_the_unit_of_the_tables(measure, is_difference, expected):
    assert format_measure_value(0.5, measure, is_difference) == expected


def test_claim_about_hits_is_in_percentage_points(tables):
    claims = tables["claims"].query("unit == 'share of targets'").assign(estimate=-0.25)
    views = build_table_views("claims", claims, {})
    assert {cell.split(" [")[0] for cell in read_cells(views[0])["Estimate"]} == {"−25.0 pp"}
    assert "pp" in [term.label for term in collect_legend_terms(views)]


def test_ratio_of_two_counts_is_no_percentage():
    table = pd.DataFrame(
        [{"genre": "poetry", "paired": 54, "noncanonical": 7, "canonical": 12, "ratio": 7 / 12}]
    )
    assert read_cells(build_table_views("canonicity", table, {})[0])["Ratio of hits"] == ["0.58"]


def test_main_ratios_stand_beside_those_of_the_slides(tables):
    (view,) = (view for view in build_table_views("published", tables["published"], {}) if not view.is_detail)
    cells = read_cells(view)
    assert list(cells) == ["Figure", "poetry Slides", "poetry This study", "news Slides", "news This study"]
    assert cells["poetry Slides"] == ["0.65", "13.0%", "22.2%", "0.58", "0.82", "0.46"]
    hits = tables["words"].query("genre == 'news'").groupby("order")["hit"].mean()
    expected = [f"{hits['noncanonical']:.1%}", f"{hits['canonical']:.1%}"]
    assert cells["news This study"][1:4] == [*expected, f"{hits['noncanonical'] / hits['canonical']:.2f}"]


def test_each_published_figure_is_in_one_view(tables):
    views = build_table_views("published", tables["published"], {})
    labels = [label for view in views for label in view.columns[0].values]
    assert sorted(labels) == sorted(set(tables["published"]["label"]))


def test_main_ratios_of_a_corpus_without_pairs_omit_word_order():
    tables, _ = build_synthetic_results({}, unpaired_counts={"poetry": 5, "news": 5})
    view = build_table_views("published", tables["published"], {})[0]
    assert read_cells(view)["news Slides"] == ["0.56", "36.0%", "0.14", "0.66"]


def test_page_names_the_file_of_a_table_too_long_to_embed(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MAX_ROWS", 10)
    monkeypatch.setattr(page, "MAX_EMBEDDED_ROWS", 17)
    monkeypatch.setattr(page, "draw_figures", lambda *arguments: [])
    page.write_report(*build_synthetic_results(), tmp_path)
    text = (tmp_path / "report.html").read_text("utf-8")
    assert "(the first 10 rows; by_sentence.csv has all 18)" in text
    assert 'download="by_sentence.csv"' not in text
