"""The reports of two real runs in a browser: the bundled study, and one that uses nearly everything."""

import html
import re
import shutil
from base64 import b64decode
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from clozeit.output.report.citations import AUTHORS, TITLE
from clozeit.schema.glossary import VALUE_TERMS
from clozeit.schema.set_methods import SET_SIMILARITY_METHODS
from clozeit.schema.tables import RESULT_TABLES
from support.browser import download_file, get_displayed_ids, is_in_viewport, read_table_rows
from support.first_screen import assert_first_screen
from support.panel_values import assert_panel_matches_files
from support.studies import CHECKOUT, StudyFixture

IDENTIFIER_PATTERN = re.compile(
    r"\w+_\w+|\w\[\w|\b(?:noncanonical|unspecified|HIGH|LOW|NOUN|VERB|ADJ|nan|NaN|null|undefined|dcor|wmd)\b|[{}]"
)


@pytest.fixture(scope="module")
def varied_study(tmp_path_factory, models):
    """Two models, a design, behavioral data, whole-word candidates, pairs and two pages of sentences."""
    corpus = [
        {"path": str(CHECKOUT / "data/objects.csv"), "ids": ["objects-1..objects-20"]},
        {"path": str(CHECKOUT / "data/corpus.csv"), "ids": ["v1", "n6"]},
    ]
    config = {"models": models, "corpus": corpus, "marks": True, "decode": "words", "top_k": 3}
    config["design"] = {
        "item": "item",
        "factors": {"structure": ["SVO", "OVS"], "noun": ["frequent", "rare"]},
    }
    config["human"] = {"words": {"path": "times.csv", "measures": ["gaze"]}, "answers": "answers.csv"}
    study = StudyFixture.create(
        tmp_path_factory.mktemp("varied") / "study", config | {"set_methods": ["dcor"]}
    )
    times = [
        f"objects-{n},{token},{200 + 7 * (n * token % 11)}" for n in range(1, 21) for token in range(1, 9)
    ]
    (study.directory / "times.csv").write_text("\n".join(["sentence_id,token,gaze", *times]))
    answers = ["sentence_id,target_id,answer,count", "objects-1,dolce,pane,3", "objects-1,dolce,dolce,1"]
    (study.directory / "answers.csv").write_text("\n".join(answers))
    study.run_in_process(draw_figures=True)
    return study


@pytest.fixture(params=["finished_study", "varied_study"])
def any_study(request):
    return request.getfixturevalue(request.param)


def copy_report(study, directory):
    return Path(shutil.copy(study.directory / "results/report.html", directory / "sent.html"))


@pytest.fixture
def expanded_report(any_study, open_report):
    """The report at a phone's width, with a word selected and every section expanded."""
    report = open_report(any_study.directory / "results/report.html", width=360)
    report.locator(".target").first.click()
    report.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    return report


def test_report_fits_a_narrow_screen(expanded_report):
    assert expanded_report.evaluate("document.documentElement.scrollWidth") <= 360


def test_no_identifier_is_visible(any_study, expanded_report, models):
    label_script = (
        "all => all.flatMap(node => [node.title, node.alt, node.ariaLabel, node.label]).filter(Boolean)"
    )
    texts = [
        expanded_report.inner_text("body"),
        *expanded_report.locator("body *").evaluate_all(label_script),
    ]
    for file in (any_study.directory / "results/latex").iterdir():
        source = re.sub(r"(?m)^%.*|\\label\{.*?\}", "", file.read_text("utf-8"))
        texts.append(re.sub(r"\\begin\{\w+\}(\[.*?\])?|[{}]", "", source).replace("\\_", "_"))
    text = "\n".join(texts).replace(expanded_report.inner_text("#signature"), "")
    # Third-party names, and three warnings that quote what to look for in the CSV files.
    for name in (
        *models,
        "it_core_news_md",
        "doubtful_words.csv",
        "in human_words.csv",
        "so all count as unspecified",
    ):
        text = text.replace(name, "")
    assert IDENTIFIER_PATTERN.findall(text) == []


def test_every_column_has_a_legend_entry(expanded_report):
    unexplained_script = """all => all.map(table => {
        const legend = [...document.querySelectorAll(".legend")]
            .find(node => table.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING);
        const explained = [...legend.querySelectorAll("dt")].map(term => term.textContent);
        return [...table.tHead.lastElementChild.cells].map(cell => cell.textContent)
            .filter(heading => !explained.includes(heading));
    })"""
    unexplained = expanded_report.locator("[data-table]").evaluate_all(unexplained_script)
    assert len(unexplained) > 15
    assert not any(unexplained), unexplained


def test_every_set_method_has_a_label():
    assert set(SET_SIMILARITY_METHODS) == set(VALUE_TERMS["method"])


def test_standalone_report_embeds_every_download(any_study, open_report, tmp_path):
    report, results = open_report(copy_report(any_study, tmp_path)), any_study.directory / "results"
    links = report.locator("a[download]").evaluate_all("all => all.map(link => [link.download, link.href])")
    downloads = {file: b64decode(uri.partition(",")[2]) for file, uri in links}
    displayed_tables = set(
        report.locator("[data-table]").evaluate_all("all => all.map(table => table.dataset.table)")
    )
    assert all(RESULT_TABLES[name].section for name in displayed_tables)
    expected_files = {
        f"{name}.{kind}"
        for name in displayed_tables
        for kind in ("csv", "tex")
        if RESULT_TABLES[name].directory
    }
    for file in expected_files | {path.name for path in (results / "figures").iterdir()}:
        assert downloads[file] == next(results.rglob(file)).read_bytes(), file
    assert download_file(report, "parts_chance.pdf") == (results / "figures/parts_chance.pdf").read_bytes()
    assert ("models.pdf" in downloads) == (len(any_study.load_results().manifest["models"]) > 1)


def test_standalone_report_has_the_citations(any_study, open_report, tmp_path):
    report = open_report(copy_report(any_study, tmp_path))
    citations, citation_file = report.inner_text("#citations"), (CHECKOUT / "CITATION.cff").read_text("utf-8")
    assert all(part in citations and part in citation_file for part in (AUTHORS, TITLE, "2022.isa-1.6"))
    assert any_study.load_results().manifest["corpus"]["sha256"][:8] in citations


def test_first_screen_has_the_answer_and_its_figure(any_study, open_report):
    report = open_report(any_study.directory / "results/report.html")
    assert "Model-written corpus" in report.inner_text("header")
    assert_first_screen(report, "figure img")


def test_bundled_report_is_short_until_expanded(finished_study, open_report):
    report = open_report(finished_study.directory / "results/report.html")
    assert len(report.inner_text("body").split()) - len(report.inner_text("#explorer").split()) <= 2_000


def test_terminal_ends_with_the_answer_a_table_and_the_report(finished_study):
    summary = finished_study.output.partition("The study is complete")[2]
    *_, answer, table, last_line = summary.strip().split("\n\n")
    page = html.unescape((finished_study.directory / "results/report.html").read_text("utf-8"))
    assert f">{' '.join(answer.split())}</p>" in page.replace("−", "-")
    assert table.split()[:3] == ["genre", "order", "masked"]
    assert last_line == f"Open the report: {finished_study.directory / 'results/report.html'}"
    assert len(summary.split()) <= 180


def test_every_statistic_on_the_page_is_in_a_table(any_study, expanded_report):
    """A number with decimals must be a value of a summary table, or 100 times one, apart from its sign."""
    paths = (any_study.directory / "results/tables").glob("*.csv")
    tables = [pd.read_csv(path).select_dtypes("number") for path in paths]
    values = np.abs(np.concatenate([table.to_numpy(float).ravel() for table in tables]))
    values = np.concatenate([values, 100 * values])
    prose = expanded_report.locator(".answer, #ratios > p, #verdicts, #effects").all_inner_texts()
    numbers = set(re.findall(r"(?<![<±\d] )(?<![±\d])\d+\.(?:\d+)", " ".join(prose)))
    assert len(numbers) > 10
    for number in numbers - {"0.5"}:  # a claim's margin
        tolerance = 0.5001 * 10 ** -len(number.partition(".")[2])
        assert (np.abs(values - float(number)) <= tolerance).any(), number


def test_url_fragment_restores_the_explorer_state(finished_study, open_report):
    results = finished_study.load_results()
    fragment = "#explorer?search=piu'&sentence=v5&order=canonical&word=aprile%231"
    report = open_report(finished_study.directory / "results/report.html", fragment=fragment)
    assert "più" in report.locator("[data-id=v5] mark").all_inner_texts()
    assert is_in_viewport(report, "#detail")
    word = results.words.query("sentence_id == 'v5' and target_id == 'aprile#1'")
    assert report.locator("[data-fact=surprisal_bits] td").all_text_contents() == [
        f"{bits:.2f}" for bits in word["surprisal_bits"]
    ]
    assert report.inner_text(".explanation") == word["explanation"].iloc[1]
    report.fill("[name=search]", "essere")
    forms = results.word_forms[results.word_forms["lemma"] == "essere"]
    assert report.locator("mark").all_inner_texts() == list(forms["word"])


@pytest.fixture
def report(varied_study, open_report, models):
    """The report of ``varied_study``, with the second model selected in the explorer."""
    return open_report(
        varied_study.directory / "results/report.html", fragment=f"#explorer?model={models[1]}"
    )


def test_report_summarizes_the_design_per_model(varied_study, report, models):
    results = varied_study.load_results()
    assert [answer.get_attribute("data-model") for answer in report.locator(".answer").all()] == models
    for model, text in zip(models, report.locator(".answer").all_inner_texts(), strict=True):
        for row in (
            results.contrasts[results.contrasts.model == model].query("term == 'noun[rare]'").itertuples()
        ):
            direction = "higher" if row.estimate > 0 else "lower"
            assert (f"{direction} with rare than with frequent" in text) == (row.p_value < 0.05)
    assert len(get_displayed_ids(report)) == 20
    assert report.inner_text("#page") == "Page 1 of 2"
    assert "noun (rare minus frequent)" in {row["Term"] for row in read_table_rows(report, "contrasts")}
    caption = report.locator("[data-table=conditions] caption").first.text_content().strip()
    assert caption == f"{models[0]}, Surprisal (bits), the region “object”"
    assert "gaze" in {row["Participants' measure"] for row in read_table_rows(report, "human")}


def test_explorer_shows_the_design_of_a_sentence(varied_study, report, models):
    results = varied_study.load_results()
    condition = "model == @models[1] and sentence_id == 'objects-1'"
    spans = pd.concat([results.regions.query(condition), results.alternatives.query(condition)])
    assert re.findall(r"[\d.]+(?= bits)", report.inner_text("[data-id=objects-1] .slots")) == [
        f"{bits:.2f}" for bits in spans["surprisal_bits"]
    ]
    report.locator("#filters").get_by_label("structure").select_option("OVS")
    assert get_displayed_ids(report) == list(
        results.sentences.query("structure == 'OVS'")["sentence_id"].unique()
    )


def test_panel_matches_the_csv_files(varied_study, report, models):
    results = varied_study.load_results()
    word = results.words.query("model == @models[1] and sentence_id == 'objects-1' and word == 'dolce'").iloc[
        0
    ]
    button = report.locator("[data-id=objects-1] [data-target='dolce#1']")
    file_stems = {file_stem for file_stem, *_ in assert_panel_matches_files(button, results, word)}
    assert file_stems == {"words", "candidates", "word_candidates", "answers"}


def test_methods_paragraph_describes_the_study(report):
    paragraph = report.text_content("#methods-text")
    for phrase in ("regions in 20 sentences and the content words in 2", "5 items", "beam search", "gaze"):
        assert phrase in paragraph
    assert "Holm" not in paragraph


def test_table_breakdowns_sum_to_their_totals(any_study):
    results, cell_keys = any_study.load_results(), ["model", "genre", "order"]
    words, forms = results.words[results.words.in_main_figures], results.word_forms

    def assert_sums_match(parts, keys, column, totals):
        assert parts.groupby(keys)[column].sum().to_dict() == pytest.approx(totals.to_dict()), column

    masked, hits = (words.groupby(cell_keys)["hit"].agg(aggregation) for aggregation in ("size", "sum"))
    for table in (results.predicted_words, results.by_band, results.by_pieces, results.sentences):
        assert_sums_match(table, cell_keys, "masked", masked)
        assert_sums_match(table, cell_keys, "predicted", hits)
    assert_sums_match(
        results.by_pieces.query("pieces == '1'"),
        cell_keys,
        "masked",
        words.query("n_pieces == 1").groupby(cell_keys).size(),
    )
    assert_sums_match(
        results.account.assign(causes=results.account.filter(like="cause_").sum(axis=1)),
        cell_keys,
        "causes",
        masked,
    )
    assert_sums_match(results.measures.query("measure == 'hit'"), cell_keys, "targets", masked)
    assert_sums_match(results.set_similarity.drop_duplicates(cell_keys), cell_keys, "masked", masked)
    score = results.linguistic_score
    assert_sums_match(score, cell_keys, "misses", masked - hits)
    assert_sums_match(score, cell_keys, "total", words.groupby(cell_keys)["linguistic_score"].sum())
    assert list(score.total) == pytest.approx(
        list(score.masked - score.misses + score.misses * score.linguistic_score_misses)
    )
    labels = words["construction"].fillna("").str.count(";") + 1  # a word counts under each of its labels
    assert_sums_match(
        results.constructions,
        cell_keys,
        "masked",
        words.assign(labels=labels).groupby(cell_keys)["labels"].sum(),
    )

    single_order_forms = forms[forms["order"] != "canonical"]
    form_counts, target_counts = (
        rows.groupby("genre").size()
        for rows in (single_order_forms, single_order_forms[single_order_forms["in_main_figures"]])
    )
    assert_sums_match(results.masked_words, "genre", "word_forms", form_counts)
    assert_sums_match(results.masked_words, "genre", "masked", target_counts)
    assert_sums_match(
        results.frequency_bands.eval("bands = high + low + very_low"), "genre", "bands", target_counts
    )
    for _, model_rows in results.dictionary.eval("both = inside + outside").groupby("model"):
        assert (model_rows.both == model_rows.total).all()
        assert (model_rows.absent <= model_rows.outside).all()
        assert_sums_match(model_rows[model_rows.scope == "all"], "genre", "total", form_counts)
        assert_sums_match(model_rows[model_rows.scope == "targets"], "genre", "total", target_counts)
    for table in (results.frequency_baseline, results.frequency_explains):
        assert_sums_match(table.drop_duplicates("genre"), "genre", "masked", target_counts)

    paired_hits = words[words["paired"]].groupby(cell_keys[:2])["hit"]
    orders = results.canonicity.query("paired > 0").eval("hits = noncanonical + canonical")
    assert_sums_match(orders, cell_keys[:2], "hits", paired_hits.sum())
    assert_sums_match(orders, cell_keys[:2], "paired", paired_hits.size() / 2)
    effects = results.order_effects.query("subset == 'all' and measure == 'hit'")
    assert_sums_match(effects, cell_keys[:2], "targets", paired_hits.size() / 2)
    assert list(effects.estimate) == pytest.approx(list(effects.noncanonical - effects.canonical))
    statistics = results.published.query("genre != 'all'").pivot(
        index=cell_keys[:2], columns="figure", values="ours"
    )
    assert (statistics.noncanonical_hits + statistics.canonical_hits).to_dict() == paired_hits.sum().to_dict()
    assert statistics.predicted.to_dict() == paired_hits.sum().to_dict()
    assert list(statistics.predicted_ratio * statistics.paired) == pytest.approx(list(statistics.predicted))
    assert (statistics.paired < statistics.masked).any()  # n6 has a target in one order only


def test_order_effect_on_each_card_is_that_of_the_targets(finished_study, open_report):
    results = finished_study.load_results()
    report = open_report(finished_study.directory / "results/report.html")
    bits = results.words.query("paired").pivot_table("surprisal_bits", "sentence_id", "order")
    expected = (bits["noncanonical"] - bits["canonical"])[get_displayed_ids(report)].tolist()
    texts = report.locator(".sentence .effect").all_inner_texts()
    assert [float(text.split()[2].replace("−", "-")) for text in texts] == pytest.approx(
        expected, abs=0.00501
    )
    assert results.by_sentence["order_effect_bits"].tolist() == pytest.approx(expected)
