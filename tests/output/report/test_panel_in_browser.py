"""A word's panel: its values, its key, and how it opens and closes."""

import numpy as np
import pytest

from clozeit.schema.keys import SENTENCE_KEY, TARGET_KEY
from support.browser import get_top, is_in_viewport
from support.panel_values import assert_panel_matches_files
from support.report_studies import build_synthetic_results, write_page

MODELS = ["test/first", "test/second"]
ORDERS = ["noncanonical", "canonical"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    tables, manifest = build_synthetic_results({"poetry": 5, "news": 5}, MODELS, whole_words=True)
    words, candidates = tables["words"], tables["candidates"]
    candidates["probability"] *= np.random.default_rng(0).uniform(0.7, 1, len(candidates))
    candidates.loc[0, ["candidate", "is_word"]] = "", False
    words.loc[0, ["pieces", "surprisal_bits"]] = "▁ ba ce", 0.575
    top_candidates = candidates[candidates["candidate_rank"] <= 2]
    tables["word_candidates"] = top_candidates.assign(candidate=top_candidates["candidate"] + "ne")
    answers = top_candidates[top_candidates["model"] == MODELS[1]]
    tables["answers"] = answers[TARGET_KEY].assign(
        answer=answers["candidate"] + "zi", cloze_probability=2 * answers["probability"]
    )
    tables["links"] = build_links(words, tables["word_forms"])
    return tables, write_page(tables, manifest, tmp_path_factory.mktemp("panel"))


def build_links(words, forms):
    """Return links for the first model. Only short words pass the threshold, and later ones by more."""
    others = forms.rename(columns={"word": "other", "start": "other_start"})
    links = words[words["model"] == MODELS[0]].merge(
        others[[*SENTENCE_KEY, "other", "other_start"]], on=SENTENCE_KEY
    )
    links = links[links["start"] != links["other_start"]][
        ["model", *TARGET_KEY, "word", "other", "other_start"]
    ]
    short = links["other"].str.len() <= 3
    return links.assign(net_support_bits=np.where(short, 0.5 + links["other_start"] / 50, 0.2))


def find_button(report, word):
    return report.locator(
        f"[data-id={word.sentence_id}] [data-order={word.order}] [data-target='{word.target_id}']"
    )


def open_word(visit_report, study, condition, width=1366):
    """Return the report with the first word that meets ``condition`` open, and that word's row."""
    word = study[0]["words"].query(f"model == 'test/first' and {condition}").iloc[0]
    report = visit_report(study[1], width=width)
    find_button(report, word).click()
    return report, word


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("order", ORDERS)
def test_each_value_is_a_cell_of_a_result_file(study, visit_report, model, order):
    tables, path = study
    report = visit_report(path, f"#explorer?model={model}")
    words = tables["words"].query("model == @model and order == @order and sentence_id == 'news-5'")
    compared = set()
    for word in words.nlargest(3, "gain_bits").itertuples():
        compared |= assert_panel_matches_files(find_button(report, word), tables, word)
    for displayed_order in ORDERS:
        assert compared >= {
            ("words", "surprisal_bits", displayed_order),
            ("candidates", "probability", displayed_order),
            ("word_candidates", "probability", displayed_order),
            ("answers", "cloze_probability", displayed_order),
        }
    assert ("candidates", "linguistic_score", order) in compared
    assert (("links", "net_support_bits", order) in compared) == (model == MODELS[0])
    assert (("words", "order_bits", order) in compared) == (order == "noncanonical")


def test_best_candidate_is_tagged(study, visit_report):
    report, word = open_word(visit_report, study, "not hit and best_candidate.notna() and start > 0")
    assert report.text_content(".candidates .best .word") == word.best_candidate


def test_models_are_compared(study, visit_report):
    report, _ = open_word(visit_report, study, "hit")
    assert report.locator("#detail .models thead th").all_text_contents() == MODELS


def test_bars_are_as_long_as_their_values(study, visit_report):
    report, word = open_word(visit_report, study, "sentence_id == 'poetry-3' and order == 'noncanonical'")
    columns = ["frequency_surprisal_bits", "vocabulary_bits", "gain_bits", "surprisal_bits", "order_bits"]
    bits = word[columns].abs()
    widths = report.locator(".bars .bar").evaluate_all("all => all.map(bar => bar.offsetWidth)")
    assert widths == pytest.approx(list(bits * widths[0] / bits.iloc[0]), abs=1.5)


def test_whitespace_token_is_displayed_as_a_symbol(study, visit_report):
    report, _ = open_word(visit_report, study, "start >= 0")
    assert report.locator(".candidate-list .word").first.inner_text() == "␣"
    assert report.locator("[data-fact=pieces] td").first.text_content() == "␣ · ba · ce"


def test_values_are_rounded_half_up(study, visit_report):
    report, _ = open_word(visit_report, study, "start >= 0")
    assert report.inner_text(".bars [data-column=surprisal_bits]") == "0.58"


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("hit", "predicted"),
        ("n_pieces > 1", "split into {n_pieces} tokens"),
        ("n_pieces == 1 and not hit and cause == 'none'", "missed, at rank {target_rank}"),
    ],
)
def test_heading_names_the_outcome(study, visit_report, condition, expected):
    report, word = open_word(visit_report, study, condition)
    assert report.inner_text(".detail-head p").startswith(f"{word.word} {expected.format(**word)} · ")


@pytest.fixture
def supported_word(study, visit_report):
    """The report and the open word, which has supporting words in both orders."""
    gains = (
        study[0]["words"].query("model == 'test/first'").groupby(["sentence_id", "target_id"])["gain_bits"]
    )
    sentence_id, target_id = gains.min().idxmax()
    return open_word(visit_report, study, f"sentence_id == {sentence_id!r} and target_id == {target_id!r}")


def test_only_the_listed_supporting_words_are_highlighted(study, supported_word):
    report, word = supported_word
    links = study[0]["links"].merge(word[TARGET_KEY].to_frame().T).query("net_support_bits >= 0.5").tail(3)
    assert len(links) > 0
    assert report.locator(".text .supporting").all_inner_texts() == list(links["other"])
    assert report.locator("[data-column=other]").all_inner_texts() == list(links["other"])[::-1]


def test_closing_removes_the_highlights(supported_word):
    report, _ = supported_word
    report.keyboard.press("Escape")
    assert report.locator(".supporting, .counterpart").count() == 0


@pytest.mark.parametrize(
    "selector", [".supporting", ".counterpart", ".adds .bar", ".saves .bar", ".sum .bar", "#detail .tag"]
)
def test_each_mark_is_in_the_key(supported_word, selector):
    is_in_key = (
        supported_word[0].locator(selector).evaluate_all("all => all.map(mark => !!mark.closest('dt'))")
    )
    assert set(is_in_key) == {True, False}


def test_key_explains_the_cause_and_the_order_bar(supported_word):
    key = supported_word[0].text_content("[data-fold=key]")
    assert "at most 7 bits" in key
    assert "15 bits of rarity" in key
    assert "This order The word's surprisal here minus that in the canonical order" in key


@pytest.mark.parametrize("width", [1366, 390])
def test_probability_is_nearer_its_own_word_than_the_other_order(study, visit_report, width):
    report, _ = open_word(visit_report, study, "not hit and start > 0", width)
    distances = report.locator(".candidate-list tbody tr:not(:has(.tag))").evaluate_all(
        """rows => rows.map(row => {
            const elements = [...row.querySelectorAll(".word, small")];
            const [word, probability, otherWord] = elements.map(element => element.getBoundingClientRect());
            return [probability.left - word.right, otherWord.left - probability.right];
        })"""
    )
    assert distances
    assert all(selected < other for selected, other in distances)


def test_fold_stays_open_for_the_next_word(study, visit_report):
    report, _ = open_word(visit_report, study, "start >= 0")
    report.click("[data-fold=measures] summary")
    report.locator(".target").nth(1).click()
    assert report.is_visible(".facts")
    report.click("[data-fold=measures] summary")  # the next test shares this page


@pytest.mark.parametrize("width", [1366, 360])
def test_panel_opens_in_viewport(study, visit_report, width):
    report = visit_report(study[1], width=width)
    word = report.locator("[data-id=poetry-5] .target").first
    word.evaluate("word => word.scrollIntoView({block: 'end'})")
    word.click()
    assert is_in_viewport(report, ".bars")
    assert is_in_viewport(report, "[aria-expanded=true]")


def test_panel_is_operable_by_keyboard(study, visit_report):
    report, second = visit_report(study[1]), study[0]["words"].iloc[1]
    report.focus("#skip")
    for key in ("Tab", "Enter", "ArrowRight", "ArrowDown"):
        report.keyboard.press(key)
    assert report.inner_text(".detail-head b").lower() == second["word"]
    assert "· canonical" in report.inner_text(".detail-head")


def test_escape_leaves_the_word_in_position(study, visit_report):
    report, word = open_word(visit_report, study, "sentence_id == 'poetry-3'")
    report.click(".explanation")  # moves the focus to no control
    top = get_top(report, "[aria-expanded=true]")
    report.keyboard.press("Escape")
    assert report.locator("#detail").count() == 0
    assert get_top(report, f"[data-target='{word.target_id}']:focus") == pytest.approx(top, abs=1)


def test_escape_at_the_end_of_the_panel_returns_to_the_word(study, visit_report):
    report, word = open_word(visit_report, study, "sentence_id == 'poetry-3'")
    report.focus("[data-fold=key] summary")
    assert not is_in_viewport(report, "[aria-expanded=true]")
    report.keyboard.press("Escape")
    assert is_in_viewport(report, f"[data-target='{word.target_id}']:focus")


def test_escape_keeps_the_position_of_a_reader_who_moved_on(study, visit_report):
    report, _ = open_word(visit_report, study, "sentence_id == 'poetry-2'")
    report.locator("[data-id=news-1] .target").first.focus()
    top = get_top(report, ":focus")
    report.keyboard.press("Escape")
    assert report.locator("#detail").count() == 0
    assert get_top(report, "[data-id=news-1] :focus") == pytest.approx(top, abs=1)
