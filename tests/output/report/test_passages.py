"""The report's prose: the answer section, the terminal summary, the signature and the Methods paragraph."""

import html
import re
from unittest.mock import patch

import pandas as pd
import pytest

from clozeit.output.report import page
from clozeit.output.report.figures import FigureData
from clozeit.output.report.findings import build_model_findings, group_claim_rows
from clozeit.output.report.formatting import format_number, round_to_scaled_integers
from clozeit.output.report.signature import format_signature
from clozeit.output.report.templating import render_paragraphs, render_passage
from clozeit.output.report.terminal_summary import render_terminal_summary
from support.report_studies import build_synthetic_results, render_methods

UMBERTO, XLMR = "Musixmatch/umberto-commoncrawl-cased-v1", "FacebookAI/xlm-roberta-base"


@pytest.fixture
def study():
    return build_synthetic_results(None, [XLMR])


def render_verdicts(tables, manifest):
    return render_passage("verdicts.describe_verdicts", build_model_findings(tables, manifest)[0], manifest)


def render_cautions(manifest):
    return render_paragraphs("corpus.describe_cautions", manifest)


def render_page_body(tables, manifest, output_directory):
    """Return the page's body, without figures or scripts."""
    with patch.object(page, "draw_figures", return_value=[]):
        page.write_report(tables, manifest, output_directory)
    return (
        (output_directory / "report.html").read_text("utf-8").partition("<body>")[2].partition("<script")[0]
    )


@pytest.fixture(scope="module")
def answer_page(tmp_path_factory):
    """The tables and the page body of a study with three decided claims."""
    tables, manifest = build_synthetic_results(None, [XLMR])
    decided = {
        "frequency_explains": "contradicted",
        "context_supplies": "supported",
        "score_gap": "supported",
    }
    tables["claims"]["verdict"] = tables["claims"]["claim"].map(decided).fillna("inconclusive")
    return tables, render_page_body(tables, manifest, tmp_path_factory.mktemp("report"))


def test_answer_counts_verdicts(answer_page):
    tables, text = answer_page
    assert f"2 are supported, 1 is contradicted and {len(tables['claims']) - 3} are inconclusive" in text


def test_answer_lists_decided_claims_first(answer_page):
    _, text = answer_page
    assert re.findall('data-claim="(.*?)"', text)[:3] == [
        "context_supplies",
        "score_gap",
        "frequency_explains",
    ]


def test_sections_follow_the_answer_in_order(answer_page):
    assert re.findall('<(?:header|section) id="(.*?)"', answer_page[1])[:3] == [
        "answer",
        "ratios",
        "verdicts",
    ]


@pytest.mark.parametrize(
    ("value", "text"),
    [(46 / 80, "0.58"), (-0.125, "−0.13"), (-0.001, "0.00"), (1e3, "1,000.00"), (None, "–")],
)
def test_numbers_round_as_in_a_spreadsheet(value, text):
    assert format_number(value) == text


def test_scaled_integers_match_formatted_numbers():
    values = pd.Series([n / d for d in (8, 80, 200, 400, 7) for n in range(-300, 300)] + [1.005, 2.675, 1e-9])
    assert [format_number(value / 100) for value in round_to_scaled_integers(values, 2)] == list(
        map(format_number, values)
    )
    assert round_to_scaled_integers(pd.Series([None, float("inf")]), 2).isna().all()


def test_too_few_sentences_are_not_tested():
    tables, manifest = build_synthetic_results(2)  # too few even for a claim that pools the genres
    (findings,) = build_model_findings(tables, manifest)
    assert render_verdicts(tables, manifest).startswith("There are too few sentences")
    evidence = [render_passage("verdicts.describe_evidence", claim.row) for claim in findings.claims]
    assert "[" not in " ".join(evidence)


def test_missing_genre_explains_absent_claims():
    tables, manifest = build_synthetic_results({}, unpaired_counts={"news": 6})
    assert "has no poetry sentences" in render_verdicts(tables, manifest)
    paragraph = render_methods(tables, manifest)
    assert "Holm" not in paragraph
    assert "pair" not in paragraph


@pytest.mark.parametrize(("genres", "has_hint"), [(["law", "sport"], True), (["law"], False)])
def test_verdicts_suggest_compare_setting_for_other_genres(genres, has_hint):
    tables, manifest = build_synthetic_results({}, unpaired_counts=dict.fromkeys(genres, 5))
    assert ("name them under “compare”" in render_verdicts(tables, manifest)) == has_hint


def test_ratio_section_has_one_caveat_on_split_words(tmp_path):
    tables, manifest = build_synthetic_results({}, [XLMR, UMBERTO], unpaired_counts={"law": 5})
    section = render_page_body(tables, manifest, tmp_path).partition('id="ratios"')[2]
    assert section.partition("</section>")[0].count("can hardly") == 1


def test_terminal_summary_tabulates_hit_rates(study):
    tables, manifest = study
    text = render_terminal_summary(tables, manifest)
    for (genre, order), words in tables["words"].groupby(["genre", "order"]):
        line = re.search(rf"{genre} +{order.replace('nonc', 'non-c')} (.*)", text)[1].split()
        assert line[:3] == [str(len(words)), str(words["hit"].sum()), f"{words['hit'].mean():.1%}"]
        assert line[-2:] == [
            f"{words[column].mean():.2f}" for column in ("surprisal_bits", "linguistic_score")
        ]


def test_study_without_fallback_has_no_cautions(study):
    assert render_cautions(study[1]) == []


@pytest.fixture(scope="module")
def fallback_summary():
    tables, manifest = build_synthetic_results(None, [XLMR])
    manifest["models"][0].update(fallback=True, asked=UMBERTO, reason="HTTP 403\x1b[2J")
    return render_terminal_summary(tables, manifest)


def test_terminal_summary_starts_with_fallback_caution(fallback_summary):
    assert fallback_summary.startswith(f"Fallback model: {XLMR} ran in place of {UMBERTO}")


def test_terminal_summary_is_ascii_without_escape_sequences(fallback_summary):
    assert fallback_summary.isascii()
    assert "\x1b" not in fallback_summary


@pytest.mark.parametrize(
    ("verdict", "expected"),
    [
        ("supported", "The models give the same verdict on every claim."),
        ("inconclusive", "Only some of the models decide “Genre gap”, which does not show that they differ."),
        ("contradicted", "The models give opposite verdicts on “Genre gap”."),
    ],
)
def test_two_models_are_compared_on_each_claim(verdict, expected):
    tables, manifest = build_synthetic_results(None, ["test/a", "test/b"])
    claims = tables["claims"].assign(verdict="supported")
    claims.loc[(claims["model"] == "test/b") & (claims["claim"] == "genre_gap"), "verdict"] = verdict
    claim_rows = group_claim_rows(build_model_findings(tables | {"claims": claims}, manifest))
    assert render_passage("verdicts.describe_model_agreement", claim_rows, manifest).startswith(expected)


def test_fallback_to_requested_model_counts_once(study):
    tables, manifest = study
    expected = (
        format_signature(manifest),
        render_methods(tables, manifest),
        repr(build_model_findings(tables, manifest)),
    )
    manifest["models"].insert(0, manifest["models"][0] | {"fallback": True, "asked": UMBERTO})
    assert (
        format_signature(manifest),
        render_methods(tables, manifest),
        repr(build_model_findings(tables, manifest)),
    ) == expected
    assert FigureData(tables, manifest).models == [XLMR]
    text = render_terminal_summary(tables, manifest)
    assert text.count("on 18 sentences") == 1
    assert f"ran in place of {UMBERTO}" in text


def test_verdicts_name_substituted_genres(study):
    tables, manifest = study
    assert "place of" not in render_verdicts(tables, manifest)
    manifest["settings"]["compare"] = ["news", "poetry"]
    assert "Here news takes the place of the slides' poetry" in render_verdicts(tables, manifest)


def test_signature_format(study):
    manifest = study[1]
    assert format_signature(manifest) == (
        f"clozeit:1.2.3|model:{XLMR}@01234567|top_k:10|list:wordfreq|high_rank:10000|dictionary_size:50000"
        "|weights:0.15,0.2,0.15,0.5|corpus:18@cccccccc|seed:0"
    )


def test_signature_uses_checksums_for_local_files(study):
    manifest = study[1]
    manifest["models"][0].update(name="my\nfolder", revision=None)
    manifest["frequency"].update(list="mine.txt", sha256="a" * 64)
    assert "|model:my folder@ffffffff|top_k:10|list:mine.txt@aaaaaaaa|" in format_signature(manifest)


@pytest.mark.parametrize(
    ("others", "name"), [({}, "targets in this corpus"), ({"news": 5}, "in unlabelled text")]
)
def test_unspecified_genre_gets_display_label(tmp_path, others, name):
    tables, manifest = build_synthetic_results({}, unpaired_counts={"unspecified": 5, **others})
    text = render_page_body(tables, manifest, tmp_path)
    assert name in text
    for output in (
        text,
        render_terminal_summary(tables, manifest),
        *((tmp_path / f"latex/{table}.tex").read_text("utf-8") for table in ("by_band", "regression")),
    ):
        assert not re.search(r"unspecified(?!-\d)", output)  # the sentence ids start with it


def test_model_written_canonical_orders_are_disclosed(study):
    tables, manifest = study
    manifest["corpus"]["canonical_orders"] = {"model-written and model-checked": 12, "Anna Rossi": 6}
    expected = "The canonical order of 12 pairs is model-written and model-checked."
    assert render_cautions(manifest) == [expected]
    assert expected in render_terminal_summary(tables, manifest)
    paragraph = render_methods(tables, manifest)
    assert f"{expected} The canonical order of 6 pairs is credited to Anna Rossi." in paragraph


def test_passage_preserves_user_text(study, tmp_path):
    tables, manifest = study
    manifest["models"][0].update(fallback=True, asked="./{{ 1 + 1 }} ¶ <b>", reason="a , b")
    expected = "ran in place of ./{{ 1 + 1 }} ¶ <b>: a , b."
    assert render_cautions(manifest) == [f"Fallback model: {XLMR} {expected}"]
    assert expected.replace("<b>", "&lt;b&gt;") in render_page_body(tables, manifest, tmp_path)


@pytest.fixture
def design_study(study):
    """A design of two factors with one clear effect, in a corpus that lacks the compared genres."""
    tables, manifest = study
    levels = {"structure": ["SVO", "OVS"], "noun": ["common", "rare"]}
    factors = [{"name": name, "levels": values, "within": True} for name, values in levels.items()]
    manifest["design"] = {"factors": factors, "description": "9 items"}
    manifest["settings"]["compare"] = ["law", "prose"]
    common_columns = {
        "model": XLMR,
        "region": "object",
        "measure": "surprisal_bits",
        "n_items": 9,
        "note": "",
    }
    common_columns |= {"ci_low": -3.0, "ci_high": -1.0}
    effects = {"term": ["structure[OVS]", "noun[rare]", "structure[OVS]:noun[rare]"], "estimate": -2.0}
    effects["is_scoped"] = False
    tables["contrasts"] = pd.DataFrame(common_columns | effects | {"p_value": [0.0001, 0.4, 0.5]})
    tables["balance"] = pd.DataFrame(
        common_columns | effects | {"measure": "n_pieces", "p_value": [0.01, 0.9, 0.9]}
    )
    negligible = tables["balance"].assign(measure="zipf", estimate=0.02)
    tables["balance"] = pd.concat([tables["balance"], negligible])
    cells = {"structure": ["SVO", "SVO", "OVS", "OVS"], "noun": ["common", "rare"] * 2, "mean": 0.5}
    tables["conditions"] = pd.DataFrame(common_columns | cells)
    observation = {"region": "object", "item": "a", "structure": "SVO", "noun": "rare", "surprisal_bits": 1.0}
    tables["observations"] = tables["sentences"][["model", "sentence_id", "order"]].assign(**observation)
    values = {
        "item": ["a", "b", "c"],
        "against": [True, False, True],
        "pieces_may_explain": [False, False, True],
    }
    tables["item_effects"] = pd.DataFrame(
        common_columns
        | values
        | {"term": "structure[OVS]", "estimate": [1.0, -8.0, 1.0], "pieces_effect": 1.0}
    )
    manifest["settings"]["design"] = {"measures": ["surprisal_bits"]}
    return tables, manifest


def render_design_texts(tables, manifest, output_directory):
    """Return the page's text and the terminal summary, with single spaces and ASCII punctuation."""
    page_text = html.unescape(re.sub("<.*?>", " ", render_page_body(tables, manifest, output_directory)))
    texts = (page_text.translate(str.maketrans("−“”", '-""')), render_terminal_summary(tables, manifest))
    return [" ".join(text.split()) for text in texts]


@pytest.mark.parametrize(
    ("p_values", "expected"),
    [
        ([0.001, 0.4, 0.5], "is 2.00 bits lower with OVS than with SVO (structure), and does not clearly "
         "differ by noun; the levels of structure also differ in tokens. The factors do not clearly "
         "interact."),
        ([0.4, 0.4, 0.01], "does not clearly differ by structure or noun. The effect of structure depends "
         "on noun."),
    ],
)  # fmt: skip
def test_design_answer_covers_main_effects_and_interaction(design_study, tmp_path, p_values, expected):
    tables, manifest = design_study
    tables["contrasts"]["p_value"] = p_values
    for text in render_design_texts(tables, manifest, tmp_path):
        assert f'The surprisal of the region "object" {expected}' in text


def test_effect_table_has_estimates_and_confounds(design_study, tmp_path):
    page_text, summary = render_design_texts(*design_study, tmp_path)
    assert "structure (OVS minus SVO) -2.00 bits [-3.00, -1.00], p < 0.001 noun" in summary
    for expected in (
        "structure (OVS minus SVO) clear -2.00 bits [-3.00, -1.00], p < 0.001 Easier with OVS.",
        "noun (rare minus common) unclear",
        "This is how the difference OVS minus SVO changes from common to rare.",
        "the OVS condition has 2.00 fewer",
        "Items a and c go against this effect. In item c, a difference in subword tokens may be why.",
    ):
        assert expected in page_text


def test_single_sentence_is_described_in_singular():
    tables, manifest = build_synthetic_results({"poetry": 1})
    manifest["corpus"]["model_written"] = 1
    text = " ".join(render_terminal_summary(tables, manifest).split())
    assert "on 1 sentence (poetry), in two word orders" in text
    assert "wrote the sentence, wholly" in text


def test_tested_claim_is_displayed_without_compared_genres(design_study, tmp_path):
    tables, manifest = design_study
    claim = tables["claims"].query("claim == 'score_gap'")
    text = render_page_body(tables | {"claims": claim}, manifest, tmp_path)
    assert re.findall('data-claim="(.*?)"', text) == ["score_gap"]
    assert 'id="ratios"' not in text
