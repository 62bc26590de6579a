"""The report page in headless Chromium."""

import re

import pandas as pd
import pytest

from clozeit.output.report import explorer, page
from clozeit.output.report.page import write_report
from support.browser import download_file, get_displayed_ids, read_table_rows
from support.report_studies import MARKUP_TEXT, build_markup_results, build_synthetic_results
from support.studies import patch_figures

MODELS = ["test/first", "test/second"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    tables, manifest = build_synthetic_results(
        {"poetry": 9, "news": 13}, MODELS, unpaired_counts={"prose": 1}, whole_words=True
    )
    manifest["models"][0].update(fallback=True, asked="test/refused", reason="the hub refused it")
    manifest["corpus"]["model_written"] = 23
    tables["warnings"] = pd.DataFrame({"sentence_id": ["poetry-2"], "message": ["Look at this one."]})
    output_directory = tmp_path_factory.mktemp("report")
    with patch_figures(draw_figures=True):
        write_report(tables, manifest, output_directory)
    return tables, output_directory / "report.html"


@pytest.fixture
def without_figures(monkeypatch):
    monkeypatch.setattr(page, "draw_figures", lambda *_: [])


def parse_numbers(text):
    return [float(match) for match in re.findall(r"-?\d+\.?\d*", text.replace("−", "-"))]


def make_approx(*values):
    return pytest.approx([value for value in values if pd.notna(value)], abs=0.00501)


def test_header_displays_cautions(study, visit_report):
    report = visit_report(study[1])
    header_text = report.inner_text("header")
    assert "test/first ran in place of test/refused" in header_text
    assert "a language model wrote 23 of 23 sentences" in header_text


def test_claim_list_matches_claims_table(study, visit_report):
    tables, path = study
    report = visit_report(path)
    for model, claim_list in zip(MODELS, report.locator(".claims").all(), strict=True):
        for claim in tables["claims"][tables["claims"]["model"] == model].itertuples():
            item = claim_list.locator(f"[data-claim={claim.claim}]")
            assert item.locator(".verdict").text_content() == claim.verdict
            scale = 100 if claim.unit.startswith("share") else 1
            expected = [scale * value for value in (claim.estimate, claim.ci_low, claim.ci_high)]
            assert parse_numbers(item.locator(".evidence").text_content())[:3] == pytest.approx(
                expected, abs=0.051
            )


def test_every_figure_loads_with_alt_text(study, visit_report):
    report = visit_report(study[1])
    assert report.locator("figure").count() == 7
    assert report.evaluate("[...document.images].every(image => image.naturalWidth > 0 && image.alt)")


def test_page_tables_match_result_tables(study, visit_report):
    tables, path = study
    report = visit_report(path)
    for actual, row in zip(
        read_table_rows(report, "predicted_words"), tables["predicted_words"].itertuples(), strict=True
    ):
        assert (actual["model"], actual["Genre"]) == (row.model, row.genre)
        assert (actual["Masked"], actual["Predicted"]) == (str(row.masked), str(row.predicted))
        assert parse_numbers(actual["Hit rate"]) == pytest.approx(
            [100 * value for value in (row.ratio, row.ci_low, row.ci_high) if pd.notna(value)], abs=0.0501
        )
    for actual, row in zip(
        read_table_rows(report, "regression"), tables["regression"].itertuples(), strict=True
    ):
        assert parse_numbers(actual["Adjusted estimate"]) == make_approx(
            row.estimate, row.ci_low, row.ci_high
        )
    masked = tables["masked_words"].set_index("genre")["masked"]
    published_row = report.locator(
        "[data-table=published][data-model='test/first'] tr", has_text=re.compile(r"^Masked words\d")
    )
    assert published_row.locator("td").all_text_contents()[1:] == [
        *map(str, [54, 54, masked["poetry"], 86, 86, masked["news"]])
    ]
    summaries = set(tables) - {
        "words",
        "candidates",
        "sentences",
        "word_forms",
        "warnings",
    }
    assert (
        set(report.locator("[data-table]").evaluate_all("all => all.map(t => t.dataset.table)")) == summaries
    )


def test_verdict_table_compares_models(study, visit_report):
    tables, path = study
    report = visit_report(path, f"#explorer?model={MODELS[1]}&sentence=news-2")
    assert report.locator("#verdicts thead th").all_inner_texts()[1:] == MODELS
    for row in report.locator("#verdicts tbody tr").all():
        claims = tables["claims"][tables["claims"]["statement"] == row.locator("th").inner_text()]
        assert row.locator(".verdict").all_inner_texts() == list(claims["verdict"])


def test_page_fits_phone_viewport(study, visit_report):
    report = visit_report(study[1], width=360)
    report.locator(".target").first.click()
    report.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert report.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.fixture(scope="module")
def markup_study(tmp_path_factory):
    tables, manifest = build_markup_results()
    output_directory = tmp_path_factory.mktemp("markup")
    with patch_figures(draw_figures=True):
        write_report(tables, manifest, output_directory)
    return tables, manifest, output_directory / "report.html"


def test_target_offsets_count_code_points(markup_study, visit_report):
    tables, _, path = markup_study
    report = visit_report(path, width=360)
    assert report.locator(".text").all_text_contents() == tables["sentences"]["text"].tolist()
    assert report.locator(".target").all_text_contents() == tables["words"]["word"].tolist()


def test_user_text_is_escaped(markup_study, visit_report):
    _, manifest, path = markup_study
    report = visit_report(path, width=360)
    assert report.inner_text(".basis").startswith(MARKUP_TEXT)
    assert read_table_rows(report, "skipped")[0]["File"] == MARKUP_TEXT
    assert [MARKUP_TEXT in text for text in report.locator(".warning").all_text_contents()] == [True] * 3
    report.select_option("[name=genre]", manifest["settings"]["compare"][1])
    report.locator(".target").first.click()
    assert report.text_content(".candidates td.reason") == MARKUP_TEXT
    url = report.url
    report.reload()
    assert (report.url, report.text_content(".candidates td.reason")) == (url, MARKUP_TEXT)
    assert report.input_value("[name=genre]") == manifest["settings"]["compare"][1]
    assert "\n'=1+1 <i>$x^$," in download_file(report, "masked_words.csv").decode()
    assert report.locator("script").count() == 2
    assert report.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.usefixtures("without_figures")
@pytest.mark.parametrize(("limit", "value"), [("MAX_SENTENCES", 5), ("MAX_CANDIDATES", 600)])
def test_truncated_explorer_covers_each_genre(tmp_path, open_report, monkeypatch, limit, value):
    monkeypatch.setattr(explorer, limit, value)
    write_report(*build_synthetic_results(), tmp_path)
    report = open_report(tmp_path / "report.html")
    ids = get_displayed_ids(report)
    assert {"poetry-1", "poetry-2", "news-1", "news-2"} <= set(ids)
    assert len(ids) < 8
    assert f"holds {len(ids)} of the study's 18 sentences" in report.inner_text("#explorer .notice")


def test_single_sentence_with_rank_list_displays_no_nan(tmp_path, open_report):
    tables, manifest = build_synthetic_results({}, unpaired_counts={"prose": 1}, ranks_only=True)
    with patch_figures(draw_figures=True):
        write_report(tables, manifest, tmp_path)
    report = open_report(tmp_path / "report.html")
    assert "too few sentences" in report.inner_text("#answer")
    report.locator(".target").first.click()
    assert not re.search(r"\b(nan|NaN|null|undefined|None)\b|<NA>", report.inner_text("body"))
