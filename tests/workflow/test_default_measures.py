"""One study with a masked and a causal model, in which every word is masked and the genres are names."""

import re

import pandas as pd
import pytest

from clozeit.analysis.tables.experiment import build_experiment_tables
from clozeit.schema.contrasts import Experiment, Factor
from support.r_session import run_r
from support.readme_checks import assert_documented
from support.studies import CHECKOUT, StudyFixture, skip_rendering
from support.tiny_models import make_bert, make_causal

POEMS = ["Sera", "Alba", "Notte", "Vespro", "Aurora", "Sera", "Sera"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    config = {"corpus": ["corpus.csv"], "models": ["./masked", "./causal"], "targets": "all"}
    config |= {"compare": ["leopardi", "corriere"], "scrambled": True}
    study = StudyFixture.create(tmp_path_factory.mktemp("defaults") / "study", config)
    corpus = pd.read_csv(CHECKOUT / "data/corpus.csv")
    corpus["genre"] = corpus["genre"].map({"poetry": "Leopardi", "news": "Corriere"})
    corpus["Poesia"] = pd.Series(POEMS)
    is_verse = corpus["genre"] == "Leopardi"  # with a line break, each row is a poem of its own name
    corpus.loc[is_verse, "noncanonical"] = corpus["noncanonical"].str.replace(" ", " / ", n=1)
    corpus.to_csv(study.directory / "corpus.csv", index=False)
    make_bert(study.directory / "masked")
    make_causal(study.directory / "causal")
    with skip_rendering():
        study.summary = " ".join(study.run_in_process(draw_figures=True).split())
    return study


@pytest.fixture(scope="module")
def results(study):
    return study.load_results()


@pytest.fixture(scope="module")
def claims(results):
    return results.claims.set_index(["model", "claim"])


@pytest.fixture(scope="module")
def content_words(results):
    return results.words[results.words.word_class == "content"]


def compute_order_effect_per_word(sentences):
    """Return the non-canonical minus the canonical surprisal per word, weighted by each pair's length."""
    table = sentences.assign(bits=-sentences.pll_word_l2r_bits / sentences.word_forms)
    table = table.pivot(index="sentence_id", columns="order", values=["bits", "word_forms"]).astype(float)
    lengths = table["word_forms"].max(axis=1)
    return (table["bits"].eval("noncanonical - canonical") * lengths).sum() / lengths.sum()


def test_every_column_is_documented(study):
    assert_documented(study, user_columns={"Poesia"})


def test_results_have_format_2(results):
    assert results.manifest["format_version"] == 2


def test_hit_rates_count_content_words(results, content_words):
    expected = content_words.groupby(["model", "genre", "order"]).agg(
        masked=("hit", "size"), ratio=("hit", "mean"), surprisal_bits=("surprisal_bits", "mean")
    )
    actual = results.predicted_words.set_index(["model", "genre", "order"])[expected.columns].sort_index()
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False)


def test_masked_ratio_beside_the_slides_counts_content_words(results):
    words = results.words.query("model == './masked' and genre == 'leopardi' and order == 'noncanonical'")
    row = results.published.query("model == './masked' and genre == 'poetry' and figure == 'masked_ratio'")
    assert row["ours"].item() == pytest.approx((words.word_class == "content").mean())


def test_function_words_stay_in_the_table_by_class(results):
    assert results.by_class.masked.sum() == len(results.words)


@pytest.mark.parametrize(("claim", "genre"), [("order_poetry", "leopardi"), ("order_news_small", "corriere")])
def test_causal_order_claim_uses_the_sentence_likelihood(results, claims, claim, genre):
    sentences = results.sentences[
        (results.sentences.model == "./causal") & (results.sentences.genre == genre)
    ]
    assert claims.estimate["./causal", claim] == pytest.approx(compute_order_effect_per_word(sentences))


def test_causal_order_table_has_only_the_figure_of_the_claim(results, claims):
    rows = results.order_effects.query("model == './causal' and genre == 'leopardi'")
    rows = rows[rows.measure.str.contains("surprisal")]
    assert rows.estimate.item() == pytest.approx(claims.estimate["./causal", "order_poetry"])


def test_causal_scrambling_is_measured_by_the_sentence_likelihood(results):
    rows = results.scrambled_order.query("model == './causal' and genre == 'corriere'").set_index("measure")
    intact = results.sentences.query("model == './causal' and genre == 'corriere' and order == 'canonical'")
    expected = -intact.pll_word_l2r_bits.sum() / intact.word_forms.sum()
    assert rows.intact["sentence_surprisal_bits"] == pytest.approx(expected)


@pytest.mark.parametrize("measure", ["pll_word_l2r_bits", "sentence_surprisal_bits"])
def test_design_of_whole_sentences_has_one_measure_for_each_kind_of_model(results, measure):
    sentences = results.sentences.eval("sentence_surprisal_bits = -pll_word_l2r_bits / word_forms")
    item_conditions = {
        (row.sentence_id, row.order): (row.sentence_id, row.order) for row in sentences.itertuples()
    }
    order = Factor("order", ("canonical", "noncanonical"), within=True)
    design = Experiment((order,), ("surprisal_bits",), item_conditions, (measure,))
    table = build_experiment_tables(design, results.words, sentences, sentences[:0])["contrasts"].set_index(
        "model"
    )
    means = sentences[sentences.model == "./causal"].groupby("order")[measure].mean()
    assert table.measure.to_dict() == {"./masked": "surprisal_bits", "./causal": measure}
    assert table.estimate["./causal"] == pytest.approx(means["noncanonical"] - means["canonical"])


def test_masked_order_claim_is_the_mean_of_order_bits(claims, content_words):
    words = content_words.query("model == './masked' and genre == 'leopardi'")
    assert claims.estimate["./masked", "order_poetry"] == pytest.approx(words.order_bits.mean())


def test_claim_about_the_corpus_is_the_same_for_both_models(results):
    rows = results.claims.query("claim == 'low_frequency_share'").drop(columns="model")
    assert len(rows.drop_duplicates()) == 1
    assert rows.p_value.iloc[0] == rows.p_uncorrected.iloc[0]


def test_context_claim_tests_the_gain(claims, content_words):
    gains = content_words.query("model == './masked' and order == 'noncanonical'").groupby("genre").gain_bits
    expected = gains.mean()["corriere"] - gains.mean()["leopardi"]
    assert claims.estimate["./masked", "context_supplies"] == pytest.approx(expected)


def test_typed_verse_is_clustered_by_the_poem_that_it_names(results):
    words = results.words[results.words.genre == "leopardi"]
    assert words.document.nunique() == len(POEMS)
    assert set(words.document_cluster) == set(POEMS)


def test_verdict_on_a_genre_of_one_document_is_about_these_texts(claims):
    expected = "In these texts, words are harder to predict in Leopardi than in Corriere."
    assert claims.statement["./masked", "genre_gap"] == expected


def test_verdict_on_a_genre_of_five_documents_is_about_the_genre(claims):
    expected = "Non-canonical order makes words harder to predict in Leopardi."
    assert claims.statement["./masked", "order_poetry"] == expected


def test_summary_keeps_the_capitals_of_names(study):
    assert "in Leopardi" in study.summary
    assert not re.search("leopardi|corriere", study.summary)


def test_summary_of_a_model_without_hits_does_not_call_words_predictable(study):
    assert study.summary.count("but the model hardly predicts any") == 2
    assert "predictable" not in study.summary


def test_r_script_fits_a_causal_model_by_sentence(study, results):
    code = "cat(nobs(fits[['./causal | words | sentence_surprisal_bits']]))"
    assert run_r(study.directory / "results", code).strip() == str(len(results.sentences) // 2)
