"""A study of verse, from its files to its results."""

import pytest

from clozeit import ClozeitError
from clozeit.cli.main import main
from clozeit.corpus.loader import read_study
from support.first_screen import assert_first_screen
from support.readme_checks import assert_documented
from support.studies import StudyFixture
from support.tiny_models import make_umberto

# Model-written
POEM = """Sera

Scende la sera. Sopra i neri
Tetti la luna tace;

E il vento del mare
Riposa. Dorme la città vuota.
"""
TITLE = "../</script><b>$x^$ 😀"
MARKED = "Scende <q>la sera / 😀 $^{ & il vento / tace sul mare."
PAIR = {"noncanonical": "Lenta scende / sui tetti la neve.", "canonical": "La neve / scende lenta sui tetti."}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    directory = tmp_path_factory.mktemp("verse")
    sentences = [
        {"id": "pair", "genre": "poetry", **PAIR},
        {
            "id": "unbroken",
            "genre": "poetry",
            "text": "Sopra i neri tetti la luna tace; e il vento del mare riposa.",
        },
        {"id": "marked", "genre": "poetry", "text": MARKED, "source": TITLE},
        {"id": "prose", "genre": "news", "text": "Il consiglio ha rinviato il voto."},
    ]
    config = {"models": [str(make_umberto(directory / "tiny"))], "sentences": sentences, "scrambled": True}
    study = StudyFixture.create(
        directory / "study", config | {"corpus": [{"path": "sera.txt", "genre": "poetry"}]}
    )
    (study.directory / "sera.txt").write_text(POEM, "utf-8")
    study.run_in_process()
    return study


def test_results_are_documented(study):
    assert_documented(study)


def test_only_the_original_order_has_line_numbers(study):
    results = study.load_results()
    forms, words = (table[table.sentence_id != "marked"] for table in (results.word_forms, results.words))
    assert forms[forms.ends_line.fillna(False)][["document", "line", "word"]].to_numpy().tolist() == [
        ["Sera", 1, "neri"],
        ["Sera", 2, "tace"],
        ["Sera", 3, "mare"],
        ["Sera", 4, "vuota"],
        ["pair", 1, "scende"],
        ["pair", 2, "neve"],
    ]
    for table in (forms, words):
        has_lines = (table.document == "Sera") | (table.order == "noncanonical")
        assert table.line.notna().equals(has_lines)
        assert table.ends_line.notna().equals(has_lines)
    assert results.scrambled_words.line.isna().all()
    assert results.sentences.document.fillna("").tolist() == ["Sera"] * 3 + ["pair", "pair", "", TITLE, ""]
    assert results.verse_lines[["stanza", "line", "text"]].iloc[2].tolist() == [2, 3, "E il vento del mare"]


def test_line_breaks_do_not_affect_surprisal(study):
    words = study.load_results().words
    unbroken = words[words.sentence_id == "unbroken"]
    broken = words[words.sentence_id.str.endswith("-2")]
    assert broken.word.tolist() == unbroken.word.tolist()
    assert broken.surprisal_bits.tolist() == unbroken.surprisal_bits.tolist()


def test_line_ends_table_counts_targets_by_line_position(study):
    results = study.load_results()
    table, words = results.line_ends.query("subset == 'all'").set_index("place"), results.words
    assert table.targets["line_end"] == words.ends_line.sum()
    assert table.targets.sum() == words.line.notna().sum()


def test_poem_figures_have_sanitized_file_names(study):
    names = {file.name for file in (study.directory / "results/figures/poems").iterdir()}
    assert names == {"sera.pdf", "sera.png", "script-b-x.pdf", "script-b-x.png"}


def test_configured_poem_name_must_exist(study):
    with study.patch_environment():
        corpus = {"corpus": [{"path": "sera.txt", "genre": "poetry"}]}
        assert read_study([], corpus | {"poems": {"names": "SERA"}})[0].poems.names == ["SERA"]
        with pytest.raises(ClozeitError, match='did you mean "Sera"'):
            read_study([], corpus | {"poems": {"names": ["La sera"]}})


def test_explain_draws_a_poem(study, capsys):
    with study.patch_environment():
        model = study.load_results().words.model[0]
        assert main(["explain", "--file", "sera.txt", "--figure", "sera.pdf", "--model", model]) == 0
    top_word = study.load_results().words.query("document == 'Sera'").nlargest(1, "surprisal_bits").iloc[0]
    assert (
        f"{top_word.word} (line {top_word.line}): {top_word.surprisal_bits:.1f} bits"
        in capsys.readouterr().out
    )
    assert (study.directory / "sera.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--figure", "a.pdf"], "No line of verse"),
        (["Scende la sera.", "--figure", "a.pdf"], "No line of verse"),
        (["--file", "sera.txt", "--figure", "sera.txt"], "name a .pdf or .png"),
        (["--file", "sera.txt", "--figure", "none/a.pdf"], "an existing directory"),
        (["--file", "none.txt"], "none.txt"),
    ],
)
def test_explain_rejects_invalid_figure_arguments(study, capsys, arguments, expected):
    with study.patch_environment():
        assert main(["explain", *arguments, "--model", str(study.directory.parent / "tiny")]) == 1
    assert expected in capsys.readouterr().err


def test_first_screen_has_the_answer_and_the_poem(study, open_report):
    assert_first_screen(open_report(study.directory / "results/report.html"), ".line-text")


@pytest.mark.parametrize("width", [1280, 360])
def test_poem_view_is_usable_at_each_viewport_width(study, open_report, width):
    page = open_report(study.directory / "results/report.html", width)
    words = study.load_results().words.query("document == 'Sera'")
    assert page.inner_text(".answer").startswith("The most surprising targets are ")
    assert page.locator("main > section").first.get_attribute("id") == "poems"
    assert page.locator(".line-text").all_inner_texts() == [line for line in POEM.split("\n")[2:] if line]
    assert page.locator(".opens-stanza").get_attribute("data-line") == "3"
    assert page.locator(".sentence").count() == 4  # the poem is not repeated as prose
    top_word = words.nlargest(1, "surprisal_bits").iloc[0]
    assert (
        f"line {top_word.line}; cause: {top_word.cause}" in page.locator(".surprising li").first.inner_text()
    )

    page.select_option("#poem-choices [name=shade]", "rarity")
    expected_shades = [
        f"shade-{sum(bits >= threshold for threshold in (13, 16, 19, 22))}"
        for bits in words.frequency_surprisal_bits
    ]
    assert (
        page.locator("#poem .target").evaluate_all("all => all.map(b => b.classList[1])") == expected_shades
    )
    page.focus("#poem-choices [name=shade]")
    for key in ("Tab", "ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert page.locator("[data-line='2'] + #detail .detail-head b").inner_text() == "luna"
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.keyboard.press("Escape")
    assert page.locator("#detail").count() == 0
    assert page.evaluate("document.activeElement.textContent") == "luna"

    page.fill("#filters [name=search]", "dorme")
    assert page.locator(".sentence").count() == 1
    page.emulate_media(media="print")
    assert page.locator(".verse").last.is_visible()
    assert not page.locator("#poem-choices").is_visible()


def test_poem_text_is_escaped_in_the_page(study, open_report):
    page = open_report(study.directory / "results/report.html")
    page.select_option("#poem-choices [name=poem]", label=TITLE)
    assert page.locator("#poem h3").inner_text() == TITLE
    assert page.locator(".line-text").all_inner_texts() == MARKED.split(" / ")
    assert "vento" in page.locator("#poem .target").all_inner_texts()
