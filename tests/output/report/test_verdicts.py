"""The caveats that controls add to a verdict."""

import pandas as pd
import pytest

from clozeit.output.report.findings import build_model_findings
from clozeit.output.report.templating import render_passage
from support.report_studies import build_manifest, build_synthetic_results
from support.synthetic import make_synthetic_study


@pytest.fixture
def study():
    return build_synthetic_results()


def build_findings_with_control(study, target_count=130, **control):
    """Return the findings for one claim, of 4 bits on 50 and 80 words, with one ``control``."""
    tables, study_manifest = study
    claim = tables["claims"].query("claim == 'genre_gap'").iloc[0].to_dict()
    claim |= {"estimate": 4.0, "ci_low": 3.0, "ci_high": 5.0, "p_value": 0.001, "verdict": "supported"}
    configured = claim | {"setting": "as configured", "value": "", "poetry_targets": 50, "news_targets": 80}
    configured["targets"] = target_count
    inconclusive = {"verdict": "inconclusive", "p_value": 0.4, "p_uncorrected": 0.2, "poetry_targets": 10}
    control_row = configured | {"setting": "targets", "value": "one piece"} | inconclusive | control
    (findings,) = build_model_findings(
        tables | {"claims": pd.DataFrame([claim]), "sensitivity": pd.DataFrame([configured, control_row])},
        study_manifest,
    )
    return findings


def render_caveats(claim):
    return [render_passage("verdicts.describe_caveat", claim.row, caveat) for caveat in claim.caveats]


def make_estimate(estimate, low, high):
    return {"estimate": estimate, "ci_low": low, "ci_high": high}


@pytest.mark.parametrize(
    ("control", "kind", "text", "summary"),
    [
        (
            make_estimate(3, -1, 7),
            "too few words",
            "On words that the model keeps whole (10 of 50 in poetry), the difference is 3.00 bits "
            "[−1.00, 7.00], p = 0.400. That points the same way; these words are too few to tell.",
            "inconclusive for lack of words. It is not reversed.",
        ),
        (
            make_estimate(-1, -7, 5),
            "too few words",
            "too uncertain to be a reversal",
            "Under a control, the one decided verdict becomes",
        ),
        (
            make_estimate(0.2, -0.3, 0.7),
            "not confirmed",
            "smaller, but no reversal.",
            "becomes inconclusive. ",
        ),
        (
            make_estimate(3, -1, 7) | {"poetry_targets": 48},
            "not confirmed",
            "the same way.",
            "inconclusive. ",
        ),
        (
            make_estimate(3, 1, 5) | {"p_uncorrected": 0.02},
            "too few words",
            "only after the correction",
            "lack",
        ),
        (
            make_estimate(-2, -3, -1) | {"verdict": "contradicted", "p_value": 0.01},
            "reversed",
            "−2.00 bits [−3.00, −1.00], p = 0.010. That is a reversal",
            "A control reverses the one decided verdict.",
        ),
    ],
)
def test_caveat_is_classified_by_control_result(study, control, kind, text, summary):
    findings = build_findings_with_control(study, **control)
    (caveat,) = findings.claims[0].caveats
    assert caveat.kind == kind
    assert text in render_caveats(findings.claims[0])[0]
    assert summary in render_passage("verdicts.describe_robustness", findings)


def test_target_loss_is_pooled_for_claim_on_other_genres(study):
    findings = build_findings_with_control(study, target_count=200, targets=40, **make_estimate(3, -1, 7))
    assert findings.claims[0].caveats[0].kind == "too few words"
    assert "keeps whole (40 of 200 targets), the difference" in render_caveats(findings.claims[0])[0]


def test_agreeing_control_adds_no_caveat(study):
    findings = build_findings_with_control(study, verdict="supported")
    assert findings.claims[0].caveats == []
    assert render_passage("verdicts.describe_robustness", findings).startswith("Every control gives the same")


@pytest.fixture(scope="module")
def split_poetry_study():
    """The words and tables of a study in which every poetry target has two tokens."""
    synthetic_study = make_synthetic_study(30)
    synthetic_study.words.loc[synthetic_study.words["genre"] == "poetry", "n_pieces"] = 2
    return synthetic_study.words, synthetic_study.build_tables()


def test_control_without_targets_is_reported_as_not_run(split_poetry_study):
    _, tables = split_poetry_study
    (findings,) = build_model_findings(tables, build_manifest(tables))
    gap = next(claim for claim in findings.claims if claim.row.claim == "genre_gap")
    assert render_caveats(gap) == [
        "On words that the model keeps whole, this control could not be run: it leaves no target in poetry."
    ]
    assert "a control could not be run" in render_passage("verdicts.describe_robustness", findings)


def test_sensitivity_counts_retained_targets_by_genre(split_poetry_study):
    words, tables = split_poetry_study
    rows = tables["sensitivity"].query("claim == 'genre_gap'")
    news = words.query("genre == 'news'").groupby(["sentence_id", "target_id"])["n_pieces"].max()
    assert list(rows["news_targets"]) == [len(news), sum(news == 1)]
    assert rows["poetry_targets"].iloc[1] == 0
