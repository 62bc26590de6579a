"""The Methods describe each method behind the page's tables and figures, and no other."""

import html
import re

import pytest

from clozeit.config.schema import UMBERTO, XLMR
from clozeit.output.report import methods
from clozeit.output.report.methods import FIGURE_METHODS, METHOD_PARAGRAPHS, build_methods
from clozeit.output.report.page import write_report
from clozeit.pipeline.prediction.reference import load_reference_sentences
from clozeit.schema.tables import RESULT_TABLES
from support.report_studies import build_synthetic_results, render_methods


@pytest.fixture
def study():
    return build_synthetic_results(None, [XLMR])


def test_every_table_of_the_report_declares_its_methods():
    assert [name for name, table in RESULT_TABLES.items() if table.section and not table.methods] == []


def test_declared_methods_are_those_of_the_paragraphs():
    declarations = [
        *(table.methods for table in RESULT_TABLES.values()),
        *FIGURE_METHODS.values(),
        "likelihood",
    ]
    assert set(" ".join(declarations).split()) == set(" ".join(METHOD_PARAGRAPHS).split())


def test_page_describes_exactly_the_methods_of_its_tables_and_figures(tmp_path, monkeypatch):
    passages, render_passage = {}, methods.render_passage

    def record_passage(name, *arguments):
        return passages.setdefault(name.removeprefix("methods.describe_"), render_passage(name, *arguments))

    monkeypatch.setattr(methods, "render_passage", record_passage)
    write_report(*build_synthetic_results(scrambled=True, whole_words=True), tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    declarations = [
        RESULT_TABLES[name].methods for name in ["words", *re.findall(r'data-table="(\w+)"', page)]
    ]
    declarations += [FIGURE_METHODS[name] for name in re.findall(r'id="figure-(\w+)"', page)]
    text = html.unescape(page.partition('id="methods-text"')[2])
    described = {method for method, passage in passages.items() if passage and passage in text}
    assert described == {"corpus", *" ".join(declarations).split()}


def test_table_that_is_not_displayed_adds_no_method(study):
    tables, manifest = study
    text = " ".join(build_methods(tables, manifest, ["predicted_words"], []).paragraphs)
    assert not re.search("regression|Holm|baseline|moved|controls", text)


def test_methods_give_the_size_of_the_reference_text(study):
    assert f"of {len(load_reference_sentences())} unrelated" in render_methods(*study)


def test_list_of_ranks_has_no_cost_of_the_vocabulary():
    assert "cost of the vocabulary" not in render_methods(*build_synthetic_results(ranks_only=True))


def test_methods_describe_paired_study(study):
    tables, manifest = study
    noncanonical_words = tables["words"].query("order == 'noncanonical'")
    text = render_methods(tables, manifest)
    assert f"are the content words, {len(noncanonical_words)} in all" in text
    assert f"{sum(noncanonical_words['upos'] == 'ADV')} adverbs" in text
    assert "proper noun" not in text
    assert re.search(
        r"“Score gap above chance”[^.]*, we took the sentences in their non-canonical order\.", text
    )
    assert not re.search("region|design|causal|treebank|beam", text)


def test_methods_describe_treebank_study():
    tables, manifest = build_synthetic_results({}, unpaired_counts={"poetry": 5, "news": 5})
    tables["words"]["analysed_by"], manifest["corpus"]["named_targets"] = "gold", 3
    text = render_methods(tables, manifest)
    assert "the corpus names in 3 sentences and the content words in 7 sentences" in text
    assert "from the treebank." in text
    assert "stand alone" in text
    assert not re.search("canonical|spaCy|Word order", text)


@pytest.fixture
def customized_methods(study):
    tables, manifest = study
    manifest["models"][0].update(fallback=True, asked=UMBERTO)
    manifest["settings"].update(
        top_k=5, weights={"morphological": 1, "lexical": 0, "syntactic": 2, "semantic": 3}
    )
    manifest["frequency"].update(list="mine.txt", sha256="a" * 64, high_rank=2000)
    return build_methods(tables, manifest, tables, [])


def test_methods_reflect_settings(customized_methods):
    for phrase in (
        "first 5 subword tokens",
        "syntactic 2 and semantic 3",
        "mine.txt: a word's frequency is high up to rank 2,000",
    ):
        assert phrase in " ".join(customized_methods.paragraphs)


def test_methods_cite_only_resources_used(customized_methods):
    authors = [reference.split(",")[0] for reference in customized_methods.references]
    assert authors == [
        "Conneau",
        "Delmonte",
        "Holm",
        "Honnibal",
        "Kauf",
        "MacKinnon",
        "Pianta",
        "Pimentel",
        "Zanchetta",
    ]
