"""One declaration puts a claim into the tables, the simulation and the report."""

from itertools import cycle
from unittest.mock import patch

import pytest

from clozeit.analysis.tables.claim_inputs import join_claim_columns
from clozeit.analysis.tables.claims import build_claims_table
from clozeit.analysis.validation import simulation
from clozeit.output.report import page
from clozeit.schema.contrasts import CLAIM_GENRES, CLAIMS, ORDER_COST_WEIGHTS, Claim, Contrast
from clozeit.schema.records import Corpus, Sentence
from support.report_studies import build_manifest
from support.synthetic import make_synthetic_study

MORE_IN_POETRY = {"genre": {"poetry": 1, "news": -1}}
ADDED_CLAIMS = {
    "order_alone": Claim(
        "Word order",
        "A marked order makes words harder.",
        Contrast("surprisal_bits", within=ORDER_COST_WEIGHTS),
    ),
    "pieces_gap": Claim(
        "Pieces by genre", "Words have more pieces in {poetry}.", Contrast("n_pieces", MORE_IN_POETRY)
    ),
    "third_genre": Claim(
        "Verse and {law}",
        "Words are harder in {poetry} than in {law}.",
        Contrast("surprisal_bits", {"genre": {"poetry": 1, "law": -1}}),
    ),
    "entropy_gap": Claim(
        "Entropy gap", "The model is less sure in {poetry}.", Contrast("entropy_bits", MORE_IN_POETRY)
    ),
    "band_gap": Claim(
        "Band gap", "Rare words are harder.", Contrast("surprisal_bits", {"band": {"LOW": 1, "HIGH": -1}})
    ),
    "nouns": Claim("Nouns", "Nouns are easier.", Contrast("hit", {"upos": {"NOUN": 1, "VERB": -1}})),
}


@pytest.fixture(scope="module", autouse=True)
def declared_claims():
    with patch.dict(CLAIMS, ADDED_CLAIMS):
        yield


@pytest.fixture(scope="module")
def study(declared_claims):
    tables = make_synthetic_study({"poetry": 12, "news": 11, "law": 9}).build_tables()
    return tables, build_manifest(tables)


def test_claims_table_has_declared_contrasts(study):
    tables, _ = study
    words = tables["words"]
    noncanonical = words[words["order"] == "noncanonical"]

    def compute_difference(rows, measure, factor, first, second):
        means = rows.groupby(factor)[measure].mean()
        return means[first] - means[second]

    actual = tables["claims"].set_index("claim").loc[list(ADDED_CLAIMS)]
    assert actual["estimate"].to_dict() == pytest.approx(
        {
            "order_alone": compute_difference(words, "surprisal_bits", "order", "noncanonical", "canonical"),
            "pieces_gap": compute_difference(noncanonical, "n_pieces", "genre", "poetry", "news"),
            "third_genre": compute_difference(noncanonical, "surprisal_bits", "genre", "poetry", "law"),
            "entropy_gap": compute_difference(noncanonical, "entropy_bits", "genre", "poetry", "news"),
            "band_gap": compute_difference(noncanonical, "surprisal_bits", "band", "LOW", "HIGH"),
            "nouns": compute_difference(noncanonical, "hit", "upos", "NOUN", "VERB"),
        }
    )
    assert actual["p_value"].notna().all()
    assert actual["statement"]["third_genre"] == "In these texts, words are harder in poetry than in law."


def test_claims_get_their_applicable_controls(study):
    tables, _ = study
    controls = tables["sensitivity"].groupby("claim")["value"].agg(set)
    assert controls["order_alone"] == {"", "one piece", "not repeated, same pieces"}
    assert controls["pieces_gap"] == {""}
    assert controls["band_gap"] == {"", "one piece", "by lemma", "2000", "5000", "20000", "50000"}


def test_sensitivity_counts_targets_of_each_claim(study):
    tables, _ = study
    sizes = tables["words"].query("order == 'noncanonical'")["genre"].value_counts()
    rows = tables["sensitivity"].query("setting == 'as configured'").set_index("claim")
    counts = rows[["poetry_targets", "news_targets", "targets"]]
    assert list(counts.loc["order_alone"]) == [sizes["poetry"], sizes["news"], sizes.sum()]
    assert list(counts.loc["third_genre"]) == [sizes["poetry"], 0, sizes["poetry"] + sizes["law"]]


def test_simulation_checks_declared_claims(monkeypatch):
    monkeypatch.setattr(simulation, "SAMPLE_SIZES", ((12, 12),))
    monkeypatch.setattr(simulation, "_check_power", lambda *_: [])
    table = simulation.run_simulation(seed=0, study_count=60).set_index("check")
    for name in ADDED_CLAIMS:
        coverage = table.loc[f"Interval covers the planted value: {name}"]
        assert coverage.n == 60
        assert coverage.estimate > 0.8
        assert table["estimate"][f"Just false, yet supported: {name}"] < 0.15
    assert table["data"]["Just false, yet supported: entropy_gap"].endswith("surprisal_bits for entropy_bits")


def test_report_states_declared_claims(study, tmp_path):
    with patch.object(page, "draw_figures", return_value=[]):
        page.write_report(*study, tmp_path)
    text = (tmp_path / "report.html").read_text("utf-8")
    for claim in ADDED_CLAIMS.values():
        assert claim.statement.format(poetry="poetry", law="law") in text
        assert claim.label.format(law="law") in text


def test_claim_can_compare_sentence_measure_by_user_column(study):
    words, sentences = study[0]["words"], study[0]["sentences"]
    sentences = sentences.assign(pll_word_l2r_bits=-1.0 * sentences["text"].str.len())
    noncanonical = sentences[sentences["order"] == "noncanonical"]
    eras = dict(zip(noncanonical["sentence_id"], cycle(["old", "new"])))
    corpus = Corpus(tuple(Sentence(name, "", (), user_columns={"era": era}) for name, era in eras.items()))
    contrast = Contrast("pll_word_l2r_bits", {"era": {"new": 1, "old": -1}}, cell="items")
    with patch.dict(CLAIMS, era=Claim("Era", "", contrast)):
        actual = build_claims_table(join_claim_columns(words, sentences, corpus), CLAIM_GENRES)
    means = noncanonical.groupby(noncanonical["sentence_id"].map(eras))["pll_word_l2r_bits"].mean()
    assert actual.set_index("claim")["estimate"]["era"] == pytest.approx(means["new"] - means["old"])
