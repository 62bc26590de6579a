"""The answer of a study without a design."""

import pandas as pd
import pytest

from clozeit.analysis.tables.claims import build_claims_table
from clozeit.analysis.tables.controls import build_frequency_explains_table
from clozeit.analysis.tables.genre_decomposition import (
    build_decomposition_table,
    build_genre_difference_table,
)
from clozeit.config.schema import Settings
from clozeit.output.report.answer import format_answer
from clozeit.output.report.findings import build_model_findings
from support.report_studies import build_manifest, build_synthetic_results
from support.synthetic import make_synthetic_study


@pytest.fixture
def study():
    """A study of two genres in which no claim is decided, and no control changes that."""
    tables, manifest = build_synthetic_results()
    tables["claims"]["verdict"] = "inconclusive"
    tables["sensitivity"] = tables["sensitivity"][:0]
    return tables, manifest


def render_answer(tables, manifest):
    sentences = format_answer(tables, manifest, build_model_findings(tables, manifest)[0])
    assert len(sentences) <= 3
    return " ".join(sentences)


def set_claim(tables, name, **values):
    tables["claims"].loc[tables["claims"]["claim"] == name, list(values)] = list(values.values())


def add_control(tables, name, verdict):
    """Add a control with ``verdict`` to the claim ``name``."""
    claim = tables["claims"].query("claim == @name")
    configured = claim.assign(setting="as configured", value="", targets=2, poetry_targets=1, news_targets=1)
    tables["sensitivity"] = pd.concat([configured, configured.assign(setting="targets", verdict=verdict)])


def set_gains(tables, gains):
    """Set the ``gains`` of news and then poetry, each with an interval of ±2 bits."""
    table = tables["frequency_baseline"].assign(gain_bits=gains)
    tables["frequency_baseline"] = table.eval(
        "gain_bits_ci_low = gain_bits - 2\ngain_bits_ci_high = gain_bits + 2"
    )


@pytest.mark.parametrize(
    ("gains", "slopes", "expected"),
    [
        ([3, 3], [1, 1], "both context and frequency make a word predictable;"),
        ([3, 1], [1, 1], "frequency makes a word predictable, and the context gives no gain that is clear"),
        ([3, 3], [-1, 1], "the context makes a word predictable, and frequency has no effect that is clear"),
        ([-3, -3], [1, 1], "frequency makes a word predictable, and the context does not help;"),
    ],
)
def test_answer_states_only_findings_common_to_all_genres(study, gains, slopes, expected):
    tables, manifest = study
    set_gains(tables, gains)
    tables["frequency_explains"] = tables["frequency_explains"].assign(slope_ci_low=slopes)
    assert render_answer(tables, manifest).startswith(f"In these texts of poetry and news, {expected}")


def test_answer_generalizes_to_genres_with_five_documents(study):
    tables, manifest = study
    tables["words"]["document_cluster"] = tables["words"]["sentence_id"]
    assert render_answer(tables, manifest).startswith("In poetry and news, ")


@pytest.mark.parametrize(
    ("verdict", "estimate", "expected"),
    [
        ("inconclusive", 2, "in news, with no clear difference between the two."),
        ("supported", 2, "in news, which is clearly more in news than in poetry."),
        ("contradicted", -2, "in news, which is clearly more in poetry than in news."),
    ],
)
def test_answer_contrasts_the_gains_only_by_their_claim(study, verdict, estimate, expected):
    set_claim(study[0], "context_supplies", estimate=estimate, verdict=verdict)
    assert expected in render_answer(*study)


def test_answer_does_not_call_words_predictable_without_hits(study):
    study[0]["words"]["hit"] = False
    text = render_answer(*study)
    assert "but the model hardly predicts any" in text
    assert "predictable" not in text


@pytest.mark.parametrize("compare", [("poetry", "news"), ("news", "poetry")])
@pytest.mark.parametrize(
    ("rarity", "gain", "gap", "parts"),
    [
        (2, -9, "12.00 bits harder to predict in poetry than in news", "Weaker help from the context adds "
         "9.00 bits and the words' rarity and tokenization add 3.00 bits, so the context matters more."),
        (9, 3, "7.00 bits harder to predict in poetry than in news", "Stronger help from the context "
         "subtracts 3.00 bits and the words' rarity and tokenization add 10.00 bits, so the words matter"),
        (4, -5, "10.00 bits", "add 5.00 bits; these sentences cannot tell which matters more."),
        (-1, -9, "9.00 bits", "adds 9.00 bits and the words' rarity and tokenization add nothing clear,"),
        (9, 0, "10.00 bits", "The context adds nothing clear to that gap and the words' rarity"),
        (2, 13, "10.00 bits harder to predict in news than in poetry", "adds 13.00 bits and the words' "
         "rarity and tokenization subtract 3.00 bits"),
    ],
)  # fmt: skip
def test_answer_decomposes_genre_gap(study, rarity, gain, gap, parts, compare):
    synthetic_study, settings = make_synthetic_study(), Settings(compare=compare)
    words, poetry = synthetic_study.words, synthetic_study.words["genre"] == "poetry"
    noise = words[["length", "log_rank"]]
    noise = noise - noise.groupby([words["genre"], words["order"]]).transform("mean")
    words["frequency_surprisal_bits"] = 20 + rarity * poetry + noise["length"]
    words["vocabulary_bits"] = 1.0 * poetry + noise["length"] / 10
    words["gain_bits"] = 5 + gain * poetry + noise["log_rank"]
    words["prior_bits"] = words["frequency_surprisal_bits"] + words["vocabulary_bits"]
    words["surprisal_bits"] = words["prior_bits"] - words["gain_bits"]
    tables = study[0] | {
        "words": words,
        "claims": build_claims_table(words, compare),
        "account": build_decomposition_table(words),
        "account_gap": build_genre_difference_table(words, compare),
        "frequency_explains": build_frequency_explains_table(words),
    }
    text = render_answer(tables, build_manifest(tables, settings))
    assert f"a word is {gap}" in text
    assert "taking pairs in non-canonical order." in text
    assert parts in text


@pytest.mark.parametrize(
    ("verdict", "expected"),
    [("supported", "bits harder"), ("inconclusive", "the gap between the two is inconclusive.")],
)
def test_answer_decomposes_gap_only_if_claim_is_decided(study, verdict, expected):
    set_claim(study[0], "genre_gap", verdict=verdict)
    assert expected in render_answer(*study)


@pytest.mark.parametrize(
    ("verdict", "expected"),
    [
        ("supported", "order. "),
        ("inconclusive", "order (not confirmed by a control). "),
        ("contradicted", "order (reversed by a control). "),
    ],
)
def test_cited_claim_carries_its_caveat(study, verdict, expected):
    set_claim(study[0], "genre_gap", verdict="supported")
    add_control(study[0], "genre_gap", verdict)
    assert f"taking pairs in non-canonical {expected}" in render_answer(*study)


@pytest.mark.parametrize(
    ("poetry_verdict", "p_value", "expected"),
    [
        ("supported", 0.5, "costs 1.50 bits a word in poetry, and has no clear effect in news."),
        ("supported", 0.01, "costs 1.50 bits a word in poetry and saves 0.25 bits a word in news."),
        ("inconclusive", 0.01, "saves 0.25 bits a word in news, and has no clear effect in poetry."),
        ("inconclusive", 0.5, "has no clear effect in poetry or news."),
    ],
)
def test_answer_ends_with_word_order(study, poetry_verdict, p_value, expected):
    tables, manifest = study
    set_claim(tables, "order_poetry", verdict=poetry_verdict)
    effects = tables["order_effects"]
    tables["order_effects"] = effects.assign(
        estimate=effects["genre"].map({"poetry": 1.5, "news": -0.25}), p_value=p_value
    )
    assert render_answer(tables, manifest).endswith(f". Non-canonical order {expected}")


def test_answer_reports_no_context_for_word_list():
    tables, manifest = build_synthetic_results({}, unpaired_counts={"words": 15})
    tables["sentences"]["word_forms"] = 1
    text = render_answer(tables, manifest)
    assert "and the words stand alone, with no context" in text
    assert "bits" not in text


def test_small_study_names_its_hardest_word_and_draws_no_conclusion():
    tables, manifest = build_synthetic_results(2)
    words = tables["words"]
    words["cause"] = "context"
    hardest = words.query("order == 'noncanonical'").nlargest(1, "surprisal_bits").iloc[0]
    text = render_answer(tables, manifest)
    assert text.startswith(
        f"The most surprising targets are “{hardest.word}” ({hardest.surprisal_bits:.2f} bits)"
    )
    count = (words["order"] == "noncanonical").sum()
    assert f"from the context, in {count} of {count} hard words. There are too few sentences" in text


@pytest.mark.parametrize(
    ("causes", "expected"),
    [
        (["mixed", "mixed", "rarity"], "The commonest single cause is rarity, in 1 of 3 hard words."),
        (["rarity", "order"], "causes are rarity and the word order, each in 1 of 2 hard words."),
        (["mixed", "mixed"], "No hard word has a single cause."),
    ],
)
def test_small_study_names_its_commonest_single_cause(causes, expected):
    tables, manifest = build_synthetic_results({}, unpaired_counts={"news": 2})
    tables["words"]["cause"] = causes + ["none"] * (len(tables["words"]) - len(causes))
    assert expected in render_answer(tables, manifest)


def test_compared_genres_are_named_if_a_third_is_described():
    tables, manifest = build_synthetic_results({}, unpaired_counts={"poetry": 5, "news": 5, "law": 5})
    tables["claims"]["verdict"] = "inconclusive"
    assert "the gap between poetry and news is inconclusive." in render_answer(tables, manifest)


def test_gap_with_no_significant_part_is_not_decomposed(study):
    tables, manifest = study
    set_claim(tables, "genre_gap", verdict="supported")
    for part in ("prior_bits_gap", "context_lead_bits_gap"):
        tables["account_gap"][[f"{part}_ci_low", f"{part}_ci_high"]] = [-1.0, 1.0]
    assert "order. These sentences cannot tell whether that is due to" in render_answer(tables, manifest)


def test_only_genre_is_named_once():
    text = render_answer(*build_synthetic_results({"news": 6}))
    assert "Non-canonical order" in text
    assert text.count("news") == 1
