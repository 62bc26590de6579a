"""The sentence explorer: its address, filters and search."""

import pytest

from support.browser import get_displayed_ids, get_fragment, is_in_viewport
from support.report_studies import build_synthetic_results, write_page

MODELS = ["test/first", "test/second"]
# Appended to these sentences, as material for the search tests.
SENTENCE_SUFFIXES = {
    "poetry-1": " Serale e",
    "poetry-2": " Più sere",
    "news-3": " l’ultima sera",
    "news-4": " Così è",
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    tables, manifest = build_synthetic_results(
        {"poetry": 9, "news": 13}, MODELS, unpaired_counts={"prose": 1}, whole_words=True
    )
    sentences, forms = tables["sentences"], tables["word_forms"]
    for sentence, suffix in SENTENCE_SUFFIXES.items():
        sentences.loc[sentences["sentence_id"] == sentence, "text"] += suffix
    text = sentences.query("sentence_id == 'poetry-2'")["text"].iloc[0]
    plural = {"sentence_id": "poetry-2", "order": "noncanonical", "word": "sere", "lemma": "sera"}
    forms.loc[len(forms)] = forms.iloc[0].to_dict() | plural | {"start": len(text) - 4, "end": len(text)}
    tables["warnings"].loc[0] = "news-13", "Look at this one."
    manifest["corpus"]["doubtful_words"] = 5
    return tables, write_page(tables, manifest, tmp_path_factory.mktemp("report"))


def read_state(report):
    """Return the values of the filters, the ids of the sentences and the heading of the panel."""
    return report.evaluate(
        """() => [
            [...document.querySelectorAll("#filters [name]")].map(field => field.value),
            [...document.querySelectorAll(".sentence")].map(card => card.dataset.id),
            [...document.querySelectorAll(".detail-head p")].map(heading => heading.textContent),
        ]"""
    )


def test_back_undoes_each_step(study, visit_report):
    report = visit_report(study[1])
    steps = [
        lambda: report.select_option("[name=model]", MODELS[1]),
        lambda: report.select_option("[name=sort]", "effect"),
        lambda: report.locator("[name=search]").press_sequentially("model-w"),
        lambda: report.click("#next"),
        lambda: report.locator(".target").nth(3).click(),
        lambda: report.keyboard.press("Escape"),
    ]
    states = []
    for step in steps:
        states.append(read_state(report))
        step()
        assert read_state(report) != states[-1]
    for expected in reversed(states):
        report.go_back()
        assert read_state(report) == expected


def test_sent_link_restores_the_view(study, visit_report, open_report):
    report = visit_report(study[1], f"#explorer?model={MODELS[1]}&sort=effect&search=model-w&page=2")
    report.locator(".target").nth(3).click()
    expected = read_state(report)
    assert len(expected[1]) == 3
    assert MODELS[1] in expected[2][0]
    linked_report = open_report(study[1], fragment=get_fragment(report))
    assert read_state(linked_report) == expected
    assert is_in_viewport(linked_report, "#detail")


def test_reload_after_a_menu_link_restores_the_view(study, visit_report):
    report = visit_report(study[1], "#explorer?genre=news")
    report.locator(".target").nth(3).click()
    expected = read_state(report)
    report.click("nav >> text=Methods")
    report.reload()
    assert read_state(report) == expected
    assert is_in_viewport(report, "#methods h2")


def test_address_unfolds_its_destination(study, open_report):
    report = open_report(study[1])
    report.evaluate(
        """() => {
            const section = document.getElementById("explorer");
            const details = document.createElement("details");
            section.before(details);
            details.append(section);
            location.hash = "#explorer?sentence=prose-1";
        }"""
    )
    assert report.is_visible("[data-id=prose-1]")
    assert is_in_viewport(report, "[data-id=prose-1]")


def test_unknown_url_parameters_are_ignored(study, visit_report):
    report = visit_report(study[1], "#explorer?genre=x&model=y&page=-3&sentence=z&word=%&sort=constructor")
    actual = read_state(report)
    assert actual == read_state(visit_report(study[1]))


def test_word_filters_apply_to_same_word(study, visit_report):
    report = visit_report(study[1], "#explorer?genre=news&band=LOW")
    words = study[0]["words"].query("model == 'test/first' and genre == 'news' and band == 'LOW'")
    is_split = words["n_pieces"] > 1
    words = words.assign(missed=~words["hit"] & ~is_split, split=is_split, predicted=words["hit"])
    for kind in ("missed", "predicted", "doubtful", "split"):
        report.select_option("[name=words]", kind)
        assert get_displayed_ids(report) == list(words["sentence_id"][words[kind]].unique())
        assert report.locator(".target:not(.dimmed)").all_inner_texts() == list(words["word"][words[kind]])
    assert get_displayed_ids(report)


def test_print_layout_lists_active_filters(study, visit_report):
    report = visit_report(study[1], "#explorer?genre=news&band=LOW")
    report.select_option("[name=words]", "doubtful")
    report.emulate_media(media="print")
    assert not report.is_visible("#filters")
    assert "Words: doubtful · Frequency band: low · Genre: news · test/first" in report.inner_text("#found")


def test_pairs_are_sorted_by_displayed_order_effect(study, visit_report):
    means = study[0]["sentences"].query("model == 'test/second'")
    means = means.pivot(index="sentence_id", columns="order", values="surprisal_bits")
    effects = (means["noncanonical"] - means["canonical"]).dropna().sort_values(ascending=False)
    report = visit_report(study[1], "#explorer?model=test/second&sort=effect")
    actual = [
        float(text.split()[2].replace("−", "-")) for text in report.locator(".effect").all_inner_texts()
    ]
    assert actual == sorted(actual, reverse=True) == pytest.approx(list(effects[:20]), abs=0.00501)
    assert actual == pytest.approx(list(effects[get_displayed_ids(report)]), abs=0.00501)
    report.select_option("[name=sort]", "effect-rising")
    assert get_displayed_ids(report)[0] == effects.index[-1]
    report.click("#next")
    assert get_displayed_ids(report)[-1] == "prose-1"


def test_search_highlights_matches_with_whole_words_first(study, visit_report):
    report = visit_report(study[1])
    for query, ids, marks in [
        ("sera", ["poetry-2", "news-3", "poetry-1"], ["sere", "sera", "sera", "Sera", "Sera"]),
        ("piu'", ["poetry-2"], ["Più", "Più"]),
        ("PIU` sere", ["poetry-2"], ["Più", "sere", "Più", "sere"]),
        ('"l\'ultima sera"', ["news-3"], ["l’ultima sera"] * 2),
        ("(.*", [], []),
        ("«sere», più!", ["poetry-2"], ["Più", "sere", "Più", "sere"]),
        ('"più, sere"', ["poetry-2"], ["Più sere"] * 2),
    ]:
        report.fill("[name=search]", query)
        assert (get_displayed_ids(report), report.locator("mark").all_inner_texts()) == (ids, marks)
    report.fill("[name=search]", "e'")
    assert get_displayed_ids(report)[0] == "news-4"
    assert "1 with the whole word" in report.inner_text("#found")


@pytest.mark.parametrize("width", [1280, 360])
def test_focused_element_is_not_covered_by_menu(study, visit_report, width):
    report = visit_report(study[1], width=width)
    word = report.locator("[data-id=poetry-5] .target").first
    word.evaluate("word => { word.scrollIntoView(); scrollBy(0, -50); word.focus(); }")
    for key in ("ArrowLeft", "ArrowUp", "Shift+Tab"):
        report.keyboard.press(key)
        assert is_in_viewport(report, ":focus")


def test_explorer_links_replace_filters_but_preserve_model(study, visit_report):
    report = visit_report(study[1], f"#explorer?genre=poetry&model={MODELS[1]}")
    report.click("nav >> text=Warnings")
    assert is_in_viewport(report, "#warnings .warning")
    report.click("#warnings >> text=news-13")
    report.wait_for_selector("[data-id=news-13]")
    assert is_in_viewport(report, "[data-id=news-13] .warning")
    assert report.input_value("[name=model]") == MODELS[1]
    report.click("text=5 words may have the wrong")
    report.wait_for_selector(".target.dimmed")
    assert is_in_viewport(report, "#filters")
    assert report.locator(".target:not(.dimmed, .doubtful)").count() == 0
    assert report.input_value("[name=model]") == MODELS[1]


def test_search_with_filter_applies_to_same_word(study, visit_report):
    words = study[0]["words"].query("model == 'test/first' and length > 5 and n_pieces == 1")
    by_word = words.groupby(["sentence_id", "lemma"])["hit"].any()
    with_a_hit = by_word.groupby("sentence_id").transform("any")
    sentence, missed = by_word.index[with_a_hit & ~by_word][0]
    report = visit_report(study[1], f"#explorer?search={missed}&words=predicted")
    assert sentence not in get_displayed_ids(report)
    report.select_option("[name=words]", "missed")
    shaded = report.locator(f"[data-id={sentence}] .target:not(.dimmed)").all_inner_texts()
    assert {word.lower() for word in shaded} == {missed}
    report.select_option("[name=words]", "predicted")
    report.fill("[name=search]", sentence)  # an id matches no word, so only the filter selects targets
    assert sentence in get_displayed_ids(report)


def test_menu_link_moves_focus_to_section(study, visit_report):
    report = visit_report(study[1], "#explorer?words=missed")
    report.focus("nav >> text=Cite")
    report.keyboard.press("Enter")
    report.wait_for_selector("#cite:focus")
    assert report.evaluate("document.activeElement.id") == "cite"


def test_skip_button_moves_focus_to_pager(study, visit_report):
    report = visit_report(study[1])
    report.focus("#skip")
    for key in ("Enter", "Tab"):
        report.keyboard.press(key)
    assert is_in_viewport(report, "#next:focus")


def test_cause_filter_selects_targets(study, visit_report):
    report = visit_report(study[1])
    words = study[0]["words"].query("model == 'test/first' and genre == 'poetry'")
    report.select_option("[name=genre]", "poetry")
    assert words["cause"].nunique() > 2
    for cause, cause_words in words.groupby("cause"):
        report.select_option("[name=cause]", cause)
        assert report.locator(".target:not(.dimmed)").all_inner_texts() == list(cause_words["word"])


def test_sentences_are_paginated(study, visit_report):
    tables, path = study
    report, sentences = visit_report(path), tables["sentences"]
    all_ids = list(sentences["sentence_id"].unique())
    assert get_displayed_ids(report) == all_ids[:20]
    report.click("#next")
    assert get_displayed_ids(report) == all_ids[20:]


def test_filters_select_sentences(study, visit_report):
    tables, path = study
    report, sentences, words = visit_report(path), tables["sentences"], tables["words"]
    report.click("#next")  # a filter must return to the first page
    report.select_option("[name=genre]", "news")
    news = sentences[sentences["genre"] == "news"]
    assert get_displayed_ids(report) == list(news["sentence_id"].unique())
    report.select_option("[name=construction]", "fronted object")
    assert get_displayed_ids(report) == list(
        news["sentence_id"][news["construction"].str.contains("fronted")].unique()
    )
    report.select_option("[name=construction]", "")
    report.select_option("[name=band]", "VERY_LOW")
    rare = words.query("genre == 'news' and band == 'VERY_LOW' and model == 'test/first'")
    assert 0 < len(get_displayed_ids(report)) < 13
    assert get_displayed_ids(report) == list(rare["sentence_id"].unique())
    assert report.locator(".target:not(.dimmed)").count() == len(rare)


def test_search_after_clearing_filters_covers_all_sentences(study, visit_report):
    tables, path = study
    report = visit_report(path, "#explorer?genre=news&band=VERY_LOW")
    sentences, words = tables["sentences"], tables["words"]
    report.click("#clear")
    word = next(word for word in words["word"].str.lower() if "à" in word and len(word) > 5)
    report.fill("[name=search]", word.replace("à", "a").upper())
    assert set(get_displayed_ids(report)) == set(
        sentences["sentence_id"][sentences["text"].str.lower().str.contains(word)]
    )
    report.fill("[name=search]", "zzz")
    assert report.inner_text("#found") == f"No sentence matches · Search: “zzz” · {MODELS[0]}"


def test_warning_filter_selects_sentences_with_warnings(study, visit_report):
    report = visit_report(study[1])
    report.check("[name=warned]")
    assert get_displayed_ids(report) == ["news-13"]
    assert "Look at this one." in report.inner_text(".sentence")


def test_print_layout_names_model_on_each_sentence(study, visit_report):
    report = visit_report(study[1], f"#explorer?model={MODELS[1]}&sentence=news-2")
    report.emulate_media(media="print")
    assert report.locator(".sentence .model:visible").all_inner_texts() == [MODELS[1]] * 20
