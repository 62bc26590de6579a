"""The poem view: its address, shading, panel, downloads and print."""

import io
from urllib.parse import urlencode

import pandas as pd
import pytest
from PIL import Image

from clozeit.output.report import poem_figure, poems
from clozeit.schema.keys import SENTENCE_KEY
from support.browser import download_file, get_fragment, get_top, is_in_viewport
from support.report_studies import build_synthetic_results, write_page

MODELS = ["test/first", "test/second"]
TITLES = ["Sera", "Alba & <notte> #2?"]
LINES_PER_POEM = 14


def build_poem_results():
    """Return a study of two poems, in which each sentence is a line."""
    tables, manifest = build_synthetic_results({}, MODELS, unpaired_counts={"poetry": 2 * LINES_PER_POEM})
    lines = tables["sentences"].drop_duplicates("sentence_id")[[*SENTENCE_KEY, "text"]]
    lines["document"] = [title for title in TITLES for _ in range(LINES_PER_POEM)]
    lines["line"] = lines.groupby("document").cumcount() + 1
    tables["verse_lines"] = lines[["document", "line", "text"]].assign(
        stanza=1, last_line=LINES_PER_POEM, credit="model-written"
    )
    words = tables["words"].merge(lines, on=SENTENCE_KEY)
    words["line_position"] = [
        text[:start].count(" ") + 1 for text, start in words[["text", "start"]].to_numpy()
    ]
    tables["words"] = words.drop(columns="text")
    return tables, manifest


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    tables, manifest = build_poem_results()
    manifest["settings"]["poems"]["figures"] = 1
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(poem_figure, "DPI", 40)
        return tables, write_page(tables, manifest, tmp_path_factory.mktemp("poems"))


def get_poem_words(study, title=TITLES[0]):
    return study[0]["words"].query("model == 'test/first' and document == @title")


def read_state(report):
    fields = report.locator("#poem-choices [name]").evaluate_all("all => all.map(field => field.value)")
    return fields, report.inner_text("#poem h3"), report.locator("#poem .detail-head p").all_inner_texts()


def test_back_undoes_each_choice(study, visit_report):
    report = visit_report(study[1])
    states = [read_state(report)]
    for name, value in [("poem", TITLES[1]), ("shade", "gain"), ("model", MODELS[1])]:
        report.select_option(f"#poem-choices [name={name}]", value)
        states.append(read_state(report))
    report.locator("#poem .target").nth(5).click()
    for expected in reversed(states):
        report.go_back()
        assert read_state(report) == expected


def test_sent_link_opens_the_word_of_the_poem(study, visit_report, open_report):
    report = visit_report(study[1], f"#explorer?search=poetry-3&model={MODELS[1]}")
    report.locator(".sentence .target").first.click()  # an earlier word, in the sentence list
    report.select_option("[name=poem]", TITLES[1])
    report.select_option("[name=shade]", "rarity")
    report.locator("#poem .target").last.click()
    expected = read_state(report)
    assert expected[:2] == ([TITLES[1], MODELS[1], "rarity"], TITLES[1])
    assert expected[2][0].startswith(get_poem_words(study, TITLES[1])["word"].iloc[-1])
    linked_report = open_report(study[1], fragment=get_fragment(report))
    assert read_state(linked_report) == expected
    assert is_in_viewport(linked_report, "#detail")
    linked_report.reload()
    assert read_state(linked_report) == expected


def test_link_to_a_sentence_of_a_poem_lists_it_until_back(study, visit_report):
    report = visit_report(study[1])
    report.evaluate("location.hash = '#explorer?sentence=poetry-25'")
    assert is_in_viewport(report, "[data-id=poetry-25]")
    report.go_back()
    assert report.locator(".sentence").count() == 0


def test_link_to_a_word_of_another_poem_opens_no_word(study, visit_report):
    word = get_poem_words(study, TITLES[1]).iloc[0]
    selection = {"in": "poem", "sentence": word.sentence_id, "order": word.order, "word": word.target_id}
    assert visit_report(study[1], f"#poems?{urlencode(selection)}").locator("#detail").count() == 0
    report = visit_report(study[1], f"#poems?{urlencode(selection | {'poem': TITLES[1]})}")
    assert report.inner_text(".detail-head b") == word.word


@pytest.mark.parametrize(("name", "value"), [("shade", "gain"), ("model", MODELS[1])])
def test_word_stays_open_when_the_shading_changes(study, visit_report, name, value):
    report = visit_report(study[1])
    report.locator("#poem .target").nth(4).click()
    report.select_option(f"#poem-choices [name={name}]", value)
    assert report.inner_text("#poem .detail-head b") == get_poem_words(study)["word"].iloc[4]


@pytest.mark.parametrize(
    ("shade", "column", "direction"),
    [
        ("surprisal", "surprisal_bits", 1),
        ("rarity", "frequency_surprisal_bits", 1),
        ("gain", "gain_bits", -1),
    ],
)
def test_darker_is_harder_in_every_shading(study, visit_report, shade, column, direction):
    report = visit_report(study[1], f"#poems?shade={shade}")
    lightness = report.locator("#poem .target").evaluate_all(
        r"all => all.map(word => Number(getComputedStyle(word).backgroundColor.match(/\d+/g)[1]))"
    )
    by_difficulty = pd.Series(lightness, direction * get_poem_words(study)[column]).sort_index()
    assert by_difficulty.is_monotonic_decreasing
    assert by_difficulty.nunique() > 2


def test_key_gives_the_range_of_each_shade(study, visit_report):
    report = visit_report(study[1], "#poems?shade=gain")
    shade_class = report.locator("#poem-shades .swatch", has_text="6–9").get_attribute("class").split()[-1]
    words = get_poem_words(study)
    expected = words["word"][words["gain_bits"].round(2).between(6, 9, inclusive="left")]
    assert report.locator(f"#poem .{shade_class}").all_inner_texts() == list(expected)


@pytest.mark.parametrize("width", [1366, 900, 390])
def test_listed_word_opens_in_viewport_without_covering_the_list(study, visit_report, width):
    report = visit_report(study[1], width=width)
    for index in (0, 3, 7):
        report.locator(".surprising button").nth(index).click()
        panel, listing = (report.locator(name).bounding_box() for name in ("#detail", ".surprising"))
        assert panel["x"] + panel["width"] <= listing["x"] or panel["y"] + panel["height"] <= listing["y"]
        assert is_in_viewport(report, "[aria-expanded=true]:focus")
        assert is_in_viewport(report, ".bars .sum")


def test_poem_starts_under_two_short_rows(study, visit_report):
    report = visit_report(study[1])
    assert get_top(report, ".verse") - get_top(report, ".poem-bar") < 110


def test_print_holds_every_poem(study, visit_report):
    report = visit_report(study[1])
    report.evaluate("dispatchEvent(new Event('beforeprint'))")
    printed_lines = report.locator(".line-text").all_inner_texts()
    report.evaluate("dispatchEvent(new Event('afterprint'))")
    assert printed_lines == list(study[0]["verse_lines"]["text"])
    assert report.locator("#poem h3").all_inner_texts() == TITLES[:1]


def test_download_follows_the_shading(study, visit_report, tmp_path, monkeypatch):
    monkeypatch.setattr(poem_figure, "DPI", 40)
    lines = study[0]["verse_lines"]
    words = poem_figure.locate_words_in_lines(study[0]["words"].query("document == 'Sera'"), lines)
    color_scale = poems.build_color_scales(words)["gain"]
    paths = poem_figure.draw_poems(
        lines, words, color_scale, [tmp_path / "sera-gain.pdf", tmp_path / "sera-gain.png"]
    )
    report = visit_report(study[1])
    default_image = download_file(report, "sera.png")
    report.select_option("[name=shade]", "gain")
    assert report.locator("#poem a[download]").count() == len(paths)
    assert [download_file(report, path.name) for path in paths] == [path.read_bytes() for path in paths]
    assert Image.open(io.BytesIO(default_image)).tobytes() != Image.open(paths[1]).tobytes()


def test_poem_beyond_the_limit_embeds_one_pdf(tmp_path, monkeypatch):
    monkeypatch.setattr(poems, "MAX_EMBEDDED_LINES", 1)
    monkeypatch.setattr(poems, "draw_poems", lambda *arguments: [path.touch() for path in arguments[-1]])
    tables, manifest = build_poem_results()
    data = poems.build_poems(tables, manifest, frozenset(tables["sentences"]["sentence_id"]), tmp_path)[
        "data"
    ]
    downloads = data["poems"][0]["downloads"]
    assert {shade: [link["file_name"] for link in links] for shade, links in downloads.items()} == {
        "surprisal": ["sera.pdf"]
    }
