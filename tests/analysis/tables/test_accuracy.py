"""The accuracy of a benchmark of minimal pairs, against a calculation with transformers alone."""

import math
import re

import pandas as pd
import pytest

import clozeit
from clozeit.analysis.tables.accuracy import select_category_columns
from clozeit.schema.records import Sentence
from support.browser import get_displayed_ids
from support.minimal_pairs import CONDITIONS, compute_reference_scores, read_clever_pairs
from support.studies import StudyFixture, skip_rendering, skip_steps
from support.tiny_models import make_causal, make_xlmr

# Model-written. The first sentence occurs in two rows, the third row is a tie, and the last is incomplete.
IRREGULAR_PAIRS = """sen\twrong_sen\tphenomenon
Il cane abbaia.\tIl cane abbaiano.\t<b>verb</b>
Il cane abbaia.\tI cane abbaia.\tarticle
La neve cade.\tLa neve cade.\t<b>verb</b>
La luna splende.\tLa luna splendono.\t<b>verb</b>
Il mare tace.\t\tarticle
"""


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    directory = tmp_path_factory.mktemp("models")
    return {"masked": str(make_xlmr(directory / "masked")), "causal": str(make_causal(directory / "causal"))}


@skip_rendering()
def run_benchmark(directory, sheet, conditions, models):
    config = {"models": list(models.values()), "corpus": [{"path": "pairs.tsv", "conditions": conditions}]}
    study = StudyFixture.create(directory / "study", config)
    (study.directory / "pairs.tsv").write_text(sheet, "utf-8")
    return study, " ".join(study.run_in_process().split())


@pytest.fixture(scope="module")
def irregular_run(tmp_path_factory, models):
    conditions = {"good": "sen", "bad": "wrong_sen"}
    return run_benchmark(tmp_path_factory.mktemp("irregular"), IRREGULAR_PAIRS, conditions, models)


@pytest.fixture(scope="module")
def clever_pairs(test_data):
    """Every seventh pair, which covers both voices. benchmarks/minimal_pairs.py checks them all."""
    pairs = read_clever_pairs(test_data / "data/minimal-pairs/CLEVER-Semantic Minimal Pairs.csv")
    return pairs[::7].reset_index(drop=True)


@pytest.fixture(scope="module")
def clever_accuracy(tmp_path_factory, clever_pairs, models):
    sheet = clever_pairs.to_csv(sep="\t", index=False)
    with skip_steps("report"):
        study, _ = run_benchmark(tmp_path_factory.mktemp("clever"), sheet, CONDITIONS, models)
    return pd.read_csv(study.directory / "results/tables/accuracy.csv")


@pytest.mark.parametrize("kind", ["masked", "causal"])
@pytest.mark.slow
def test_accuracy_on_clever_equals_that_of_transformers(clever_pairs, clever_accuracy, models, kind):
    good, bad = (compute_reference_scores(models[kind], kind, clever_pairs[name]) for name in ("good", "bad"))
    is_correct = good["bits"] > bad["bits"]
    subsets = [is_correct, is_correct[good["token_count"] == bad["token_count"]]]
    subsets += [is_correct[clever_pairs["condition"] == value] for value in ("AI", "AA")]
    actual = clever_accuracy[clever_accuracy["model"] == models[kind]]
    actual = actual[actual["column"].isna() | (actual["column"] == "own_condition")]
    assert list(actual["n_pairs"]) == list(map(len, subsets))
    assert list(actual["accuracy"]) == pytest.approx([subset.mean() for subset in subsets])


@pytest.mark.parametrize("kind", ["masked", "causal"])
def test_summary_leads_with_the_accuracy(irregular_run, models, kind):
    rows = [line.split("\t") for line in IRREGULAR_PAIRS.splitlines()[1:5]]
    good, bad = (compute_reference_scores(models[kind], kind, [row[i] for row in rows]) for i in (0, 1))
    correct_count = (good["bits"] > bad["bits"]).sum()
    summary = irregular_run[1].split("The accuracy is ")[1 + list(models).index(kind)]
    assert re.match(rf"{100 * correct_count / 3:.1f}% \[[\d.]+, [\d.]+\]", summary)
    assert (
        f"in {correct_count} of 4 minimal pairs, and the accuracy leaves out 1 tie and 1 incomplete"
        in summary
    )


def test_summary_lists_each_phenomenon(irregular_run):
    assert re.search(
        r"phenomenon: <b>verb</b> [^a-z]+ of 2, and 1 tie .*phenomenon: article", irregular_run[1]
    )


@pytest.mark.parametrize("protocol", ["PLL-word-l2r (Kauf and Ivanova 2023)", "summed log-probability"])
def test_summary_and_methods_name_the_protocol(irregular_run, protocol):
    study, summary = irregular_run
    assert protocol in summary
    assert (
        protocol in (study.directory / "results/report.html").read_text("utf-8").partition('id="methods"')[2]
    )


def test_report_escapes_a_category(irregular_run):
    page = (irregular_run[0].directory / "results/report.html").read_text("utf-8")
    assert "&lt;b&gt;verb&lt;/b&gt;" in page
    assert "<b>verb</b>" not in page


def test_report_lists_the_sentences_without_targets(irregular_run, open_report):
    page = open_report(irregular_run[0].directory / "results/report.html")
    assert get_displayed_ids(page)[:2] == ["1-good", "1-bad"]


def test_likelihoods_equal_those_of_score_sentences(irregular_run, models):
    study = irregular_run[0]
    actual = study.load_results().sentences.set_index("model").loc[models["masked"]]
    with study.patch_environment():
        expected = clozeit.score_sentences(list(actual["text"]), models["masked"])
    assert list(actual["pll_word_l2r_bits"]) == pytest.approx(list(expected["pll_word_l2r_bits"]), abs=1e-3)


def test_no_word_is_scored(irregular_run):
    assert pd.read_csv(irregular_run[0].directory / "results/candidates.csv").empty


def test_rows_that_share_a_sentence_share_a_cluster(irregular_run):
    rows = pd.read_csv(irregular_run[0].directory / "results/observations.csv").set_index("sentence_id")
    assert set(rows.loc[["1-good", "2-good"], "lemma"]) == {"abbaiare cane"}


def test_category_columns_have_few_values_and_phenomena_come_first():
    columns = {
        "constant": lambda index: "it",
        "verb": lambda index: f"verb {index}",
        "position": lambda index: str(index % 11),
        "distance": lambda index: str(index % 3),
        "voice": lambda index: "passive" * (index % 2),
        "Phenomenon": lambda index: f"type {math.isqrt(index)}",
    }
    sentences = [
        Sentence(
            str(index),
            "",
            (),
            item=str(index),
            user_columns={name: get_value(index) for name, get_value in columns.items()},
        )
        for index in range(40)
    ]
    assert list(select_category_columns(sentences)) == ["Phenomenon", "distance", "voice"]
