"""The example design, through every step."""

import math
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

from clozeit import word_similarity
from clozeit.core.messages import format_enumeration
from support.browser import get_displayed_ids, is_in_viewport
from support.r_session import fit_fixed_effects
from support.readme_checks import assert_documented
from support.reference_frequencies import compute_zipf
from support.studies import CHECKOUT, StudyFixture, skip_rendering


@pytest.fixture(scope="module")
def designed_study(tmp_path_factory, models):
    design = {"item": "item", "factors": {"structure": ["SVO", "OVS"], "noun": ["frequent", "rare"]}}
    filler = {
        "id": "f",
        "text": "Scende la [neve] sui tetti.",
        "before": "Era sera.",
        "alternatives": ["pioggia"],
    }
    config = {"models": models[1:], "corpus": ["objects.csv"], "sentences": [filler]}
    study = StudyFixture.create(
        tmp_path_factory.mktemp("design") / "study",
        config | {"marks": True, "design": design, "targets": "all"},
    )
    sheet = pd.read_csv(CHECKOUT / "data/objects.csv")
    is_swapped = sheet["item"].isin([3, 7])  # so that some items go against the effect of structure
    sheet.loc[is_swapped, "structure"] = sheet["structure"].map({"SVO": "OVS", "OVS": "SVO"})
    sheet.to_csv(study.directory / "objects.csv", index=False)
    # Every second sentence has the rare noun, which adds 10 ms times the item number to each token.
    sentence_numbers = range(1, 49)
    times = [
        f"objects-{n};{t};{100 + (n % 2 == 0) * 10 * ((n + 3) // 4)}"
        for n in sentence_numbers
        for t in range(1, 9)
    ]
    (study.directory / "times.csv").write_text("\n".join(["sentence_id;token;gaze_ms", *times]))
    (study.directory / "back-1.csv").write_text("sentence_id,target_id,answer\nf,neve,Neve\nf,neve,pioggia\n")
    study.configure(human={"words": {"path": "times.csv", "measures": ["gaze_ms"]}, "answers": "back-*.csv"})
    with skip_rendering():
        study.output = study.run_in_process(draw_figures=True)
    return study


def test_span_surprisal_matches_transformers(designed_study, models):
    tokenizer = AutoTokenizer.from_pretrained(models[1])
    model = AutoModelForMaskedLM.from_pretrained(models[1])

    tokens = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
    boundaries = [not token.startswith("##") or not token[2:3].isalnum() for token in tokens]

    def compute_surprisal(sentence_id, text, words):
        text = "Era sera. " + text if sentence_id == "f" else text
        start, encoded = text.lower().index(words.lower()), tokenizer(text, return_offsets_mapping=True)
        token_indices = [
            index
            for index, (token_start, token_end) in enumerate(encoded["offset_mapping"])
            if start <= token_start < token_end <= start + len(words)
        ]
        masked_inputs = torch.tensor([encoded["input_ids"]] * len(token_indices))
        for row, index in enumerate(token_indices):
            masked_inputs[row, index : token_indices[-1] + 1] = tokenizer.mask_token_id
        with torch.no_grad():
            log_probabilities = model(masked_inputs).logits.log_softmax(-1)
        nats = -sum(
            float(log_probabilities[row, index, encoded["input_ids"][index]])
            for row, index in enumerate(token_indices)
        )
        if text[:start].rstrip()[-1:].isalpha():  # it is known that the previous word has ended
            nats += float(log_probabilities[0, token_indices[0], boundaries].logsumexp(0))
        return nats / math.log(2)

    results = designed_study.load_results()
    texts = results.sentences.set_index("sentence_id").text
    assert len(results.regions) == 49
    assert len(results.alternatives) == 5
    for row in results.regions.itertuples():
        assert row.surprisal_bits == pytest.approx(
            compute_surprisal(row.sentence_id, texts[row.sentence_id], row.text), abs=0.001
        )
    for row in results.alternatives.itertuples():
        alternative_bits = compute_surprisal(row.sentence_id, row.text, row.alternative)
        original_bits = compute_surprisal(row.sentence_id, texts[row.sentence_id], row.original)
        assert [row.surprisal_bits, row.against_original_bits] == pytest.approx(
            [alternative_bits, alternative_bits - original_bits], abs=0.001
        )


def test_only_single_word_alternative_is_graded(designed_study):
    graded_alternatives = designed_study.load_results().alternatives.dropna(subset="linguistic_score")
    assert list(graded_alternatives.alternative) == ["pioggia"]
    assert graded_alternatives.semantic.item() == pytest.approx(word_similarity("neve", "pioggia").semantic)


def test_alternatives_have_frequency_and_length(designed_study):
    alternatives = designed_study.load_results().alternatives
    row = alternatives.set_index("alternative").loc["il pane"]
    assert (row.zipf, row.length) == (pytest.approx(compute_zipf("pane"), abs=0.011), 6)


def test_candidates_have_frequency_and_length(designed_study):
    candidates = designed_study.load_results().candidates
    known_candidates = candidates.dropna(subset="zipf").query("candidate.str.isalpha()", engine="python")
    assert len(known_candidates)
    assert known_candidates.is_word.all()
    assert (known_candidates.length == known_candidates.candidate.str.len()).all()
    assert list(known_candidates.zipf) == pytest.approx(
        [compute_zipf(w) for w in known_candidates.candidate], abs=0.011
    )


def test_lme4_matches_the_contrasts(designed_study):
    expected = designed_study.load_results().contrasts.set_index("term").estimate.to_dict()
    assert fit_fixed_effects(designed_study.directory / "results") == pytest.approx(expected, abs=1e-6)


def test_design_effect_is_reported(designed_study):
    results, page = (
        designed_study.load_results(),
        (designed_study.directory / "results/report.html").read_text("utf-8"),
    )
    rare_effect = results.contrasts.set_index("term").estimate["noun[rare]"]
    for text in (" ".join(designed_study.output.split()), page.replace("−", "-")):
        assert f"{abs(rare_effect):.2f} bits {'higher' if rare_effect > 0 else 'lower'} with rare" in text
        assert "noun also differ in" in text


def test_design_replaces_the_default_claims(designed_study):
    results = designed_study.load_results()
    page = (designed_study.directory / "results/report.html").read_text("utf-8")
    assert results.claims.empty
    assert "data-claim" not in page
    assert "inconclusive" not in designed_study.output
    for name in ("conditions", "surprisal_frequency"):
        assert (designed_study.directory / f"results/figures/{name}.pdf").is_file()
        assert (f'id="figure-{name}"' in page) == (name == "conditions")
    assert len(results.frequency_bands)
    assert 'data-table="frequency_bands"' not in page
    assert "poetry" not in designed_study.output
    assert not results.warnings.message.str.contains("genre").any()


def test_report_lists_items_that_oppose_an_effect(designed_study, open_report):
    results, results_directory = designed_study.load_results(), designed_study.directory / "results"
    rows = results.regions.query("sentence_id != 'f'")
    bits = rows.pivot_table(index="item", columns="structure", values="surprisal_bits")
    effects = bits["OVS"] - bits["SVO"]
    opposing_items = sorted(effects.index[effects * effects.mean() < 0], key=int)
    assert 1 < len(opposing_items) < 12

    report = open_report(results_directory / "report.html")
    assert f"Items {format_enumeration(opposing_items)} go against" in report.inner_text("#effects")
    cards = report.locator(".item")

    def get_displayed_items():
        return cards.evaluate_all("all => all.map(card => card.dataset.item)")

    report.locator("[data-term='structure[OVS]']").get_by_role("link", name="See them").click()
    assert get_displayed_items() == opposing_items
    assert is_in_viewport(report, "#item-filters")
    item_rows = rows[rows["item"] == opposing_items[0]].sort_values(
        "structure", ascending=False, kind="stable"
    )
    assert cards.first.locator("u").all_inner_texts() == list(item_rows["text"])
    assert cards.first.locator("td").all_inner_texts() == [
        f"{value:.2f}" for value in item_rows["surprisal_bits"]
    ]
    report.get_by_label("Only those against").uncheck()
    report.get_by_label("Items sorted by").select_option("effect, highest first")
    assert get_displayed_items() == list(effects.sort_values(ascending=False).index)
    report.get_by_label("Find an item").fill("1")
    assert get_displayed_items() == ["1"]
    assert "With il pane" in cards.inner_text()
    assert "item: 1" in report.inner_text("[data-id=objects-1] .about")
    report.select_option("[name=factor0]", "none (filler)")
    assert get_displayed_ids(report) == ["f"]


def test_report_sent_alone_downloads_the_r_script(designed_study, open_report, tmp_path):
    results_directory = designed_study.directory / "results"
    report = open_report(Path(shutil.copy(results_directory / "report.html", tmp_path)))
    with report.expect_download() as download_info:
        report.locator("a[download='analysis.R']").dispatch_event("click")
    assert download_info.value.path().read_bytes() == (results_directory / "analysis.R").read_bytes()


def test_methods_describe_the_numbers_shown(designed_study):
    page = " ".join((designed_study.directory / "results/report.html").read_text("utf-8").split())
    content_count = (designed_study.load_results().words.word_class == "content").sum()
    assert f"count only {content_count} of them, without the function words" in page
    assert "time for a region is the sum over its words" in page
    assert "for a proportion, Wilson" in page


def test_function_words_are_reported_separately(designed_study):
    results = designed_study.load_results()
    assert len(results.words) == len(results.word_forms)
    means = results.words.groupby("word_class").surprisal_bits.mean().to_dict()
    assert results.by_class.set_index("word_class").surprisal_bits.to_dict() == pytest.approx(means)
    assert 'data-table="by_class"' in (designed_study.directory / "results/report.html").read_text("utf-8")


def test_every_column_is_documented(designed_study):
    assert_documented(designed_study, user_columns={"item", "structure", "noun", "gaze_ms"})


def test_behavioral_data_use_the_same_design(designed_study):
    results = designed_study.load_results()
    effects = results.human_contrasts.query("human_measure == 'gaze_ms'").set_index("term").estimate
    assert effects.to_dict() == pytest.approx(
        {"structure[OVS]": 0, "noun[rare]": 2 * 10 * 6.5, "structure[OVS]:noun[rare]": 0}
    )


def test_cloze_answers_are_graded_like_alternatives(designed_study):
    results = designed_study.load_results()
    alternative = results.alternatives.linguistic_score.dropna().item()
    assert results.answers.linguistic_score.tolist() == [1, alternative]


def test_manifest_lists_the_behavioral_files(designed_study):
    results = designed_study.load_results()
    assert {"words file 1", "answers file 1"} <= set(results.manifest["inputs"])


def test_correlation_with_behavioral_data_is_reported(designed_study):
    page = (designed_study.directory / "results/report.html").read_text("utf-8")
    human = designed_study.load_results().human
    spearman = human.query("human_measure == 'gaze_ms' and measure == 'surprisal_bits'").spearman.iloc[0]
    assert f">{spearman:.2f} <" in page.partition('data-table="human"')[2].partition("</table>")[0].replace(
        "−", "-"
    )


def test_new_behavioral_file_reruns_no_prediction(designed_study, tmp_path):
    updated_study = designed_study.copy(tmp_path / "later")
    (updated_study.directory / "back-2.csv").write_text("sentence_id,target_id,answer\nf,neve,notte\n")
    assert updated_study.list_planned_rules() & {"human", "publish", "predict", "annotate"} == {
        "human",
        "publish",
    }
