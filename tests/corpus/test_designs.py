"""Parsing and validation of regions, alternatives and designs."""

from pathlib import Path

import pytest

from clozeit.cli.main import main
from clozeit.config.loader import load_config_with_errors
from clozeit.core.errors import ClozeitError
from clozeit.corpus.loader import read_config_inputs, read_study
from clozeit.pipeline.annotation.spans import build_span_rows
from clozeit.pipeline.annotation.targets import annotate_corpus
from support.studies import CHECKOUT

DESIGN = "design: {item: item, factors: {structure: [SVO, OVS]}}"
ROWS = [
    "1,SVO,Il cuoco taglia [object: il pane].",
    "1,OVS,[object: Il pane] lo taglia il cuoco.",
    "2,SVO,La sarta cuce [object: la gonna].",
    "2,OVS,[object: La gonna] la cuce la sarta.",
]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_inline_corpus(fields, marks=True):
    Path("config.yaml").write_text(f"marks: {marks}\nsentences: [{{genre: news, {fields}}}]", "utf-8")
    return read_study([Path("config.yaml")])[1]


@pytest.fixture
def run_check(capsys):
    def run_with_rows(rows, design=DESIGN, header="Item,STRUCTURE,text"):
        Path("items.csv").write_text("\n".join([header, *rows]), "utf-8")
        Path("config.yaml").write_text(f"corpus: [items.csv]\nmarks: true\n{design}", "utf-8")
        return main(["check"]), "".join(capsys.readouterr())

    return run_with_rows


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ('text: "Il cuoco taglia [il pane]."', ["pane"]),
        ('text: "Il cuoco [lo] taglia, [il pane]."', ["lo", "pane"]),
        ('text: "Il cuoco taglia il pane.", targets: [cuoco, "il#2"]', ["cuoco", "il"]),
    ],
)
def test_function_word_is_in_main_statistics_only_if_selected(fields, expected):
    targets = annotate_corpus(read_inline_corpus(fields)).targets
    assert list(targets.word[targets.in_main_figures]) == expected


@pytest.mark.parametrize(
    ("has_regions", "measures", "expected"),
    [(False, "", ("pll_word_l2r_bits",)), (True, "", ()), (False, ", measures: [surprisal_bits]", ())],
)
def test_causal_model_compares_whole_sentences_by_likelihood_by_default(
    run_check, has_regions, measures, expected
):
    rows = ROWS if has_regions else [row.replace("[object: ", "").replace("]", "") for row in ROWS]
    run_check(rows, f"{DESIGN[:-1]}{measures}}}")
    assert (
        read_config_inputs(*load_config_with_errors([Path("config.yaml")], {})).experiment.causal_measures
        == expected
    )


def test_causal_model_compares_groups_of_items_per_word(run_check):
    rows = [
        f"{item},{level},{verb},Piove {level}."
        for item, verb in enumerate("aabb")
        for level in ("SVO", "OVS")
    ]
    run_check(
        rows,
        "design: {item: item, factors: {structure: [SVO, OVS], verb: [a, b]}}",
        "item,structure,verb,text",
    )
    design = read_config_inputs(*load_config_with_errors([Path("config.yaml")], {})).experiment
    assert design.causal_measures == ("sentence_surprisal_bits",)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Leopardi, A Silvia, v. 4", "Leopardi, A Silvia"),
        ("Leopardi, A Silvia (vv. 12-14)", "Leopardi, A Silvia"),
        ("Canti, pag. 31.", "Canti"),
        ("Inferno V", "Inferno V"),
        ("Sonetto 12", "Sonetto 12"),
    ],
)
def test_document_cluster_ignores_line_or_page_locator(source, expected):
    (sentence,) = read_inline_corpus(f'text: Piove., source: "{source}"').sentences
    assert sentence.document_cluster == expected


@pytest.mark.parametrize(
    ("raw_text", "text", "regions"),
    [
        ("[a: Il cane] morde [ b :il gatto ].", "Il cane morde il gatto.", {"a": "Il cane", "b": "il gatto"}),
        (
            "Vede  l’[anima] e [la città,] poi va.",
            "Vede l'anima e la città, poi va.",
            {"1": "anima", "2": "la città,"},
        ),
        (
            "Parte [alle 10:30] da [piú lontano].",
            "Parte alle 10:30 da più lontano.",
            {"1": "alle 10:30", "2": "più lontano"},
        ),
        ("Cade [la neve] , e [tace] .", "Cade la neve, e tace.", {"1": "la neve", "2": "tace"}),
    ],
)
def test_region_offsets_refer_to_text_without_brackets(raw_text, text, regions):
    (version,) = read_inline_corpus(f'text: "{raw_text}"').sentences[0].versions
    assert version.text == text
    assert {region.name: text[region.start : region.end] for region in version.regions} == regions


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ('text: "Taglia [il pane."', "unmatched"),
        ('text: "Taglia [il [pane]]."', "nested square bracket"),
        ('text: "Taglia il [pan]e."', "cuts a word"),
        ('text: "Taglia [a: ] pane."', "no word"),
        ('text: "[a: Taglia] [a: pane]."', "two regions"),
        ('text: "[Taglia] il [pane].", alternatives: riso', "one slot"),
    ],
)
def test_invalid_region_markup_raises(fields, expected):
    with pytest.raises(ClozeitError, match=expected):
        read_inline_corpus(fields)


def test_asterisk_without_marks_emits_warning():
    assert (
        "marks: true" in read_inline_corpus('text: "Taglia il *pane ieri."', marks=False).warnings[0].message
    )


def test_invalid_alternatives_without_marks_are_dropped_with_warning():
    corpus = read_inline_corpus('text: "Taglia il pane.", alternatives: "vedi sopra"', marks=False)
    assert not corpus.sentences[0].alternatives
    assert "not scored" in corpus.warnings[0].message


def test_alternative_is_adapted_to_slot_orthography():
    corpus = read_inline_corpus("""text: "[La] sera scende.", alternatives: [una, "quest'"]""")
    actual = build_span_rows(corpus).dropna(subset="alternative")
    assert list(actual.text) == ["Una sera scende.", "Quest'sera scende."]
    assert [row.text[row.start : row.end] for row in actual.itertuples()] == ["Una", "Quest'"]


def test_region_words_are_targets_in_both_orders():
    pair = read_inline_corpus(
        'noncanonical: "[o: Il pane] taglia il cuoco.", canonical: "Il cuoco taglia [o: il pane]."'
    )
    targets = annotate_corpus(pair).targets
    assert list(targets.position) == [1, 2, 4, 5]
    assert set(targets.region) == {"o"}
    assert list(targets.paired) == [False, True, False, True]


def test_every_word_option_annotates_all_words():
    targets = annotate_corpus(
        read_inline_corpus('text: "Parla dell\'anima - e tace."'), every_word=True
    ).targets
    assert list(targets.position) == [1, 2, 3, 4, 5]
    assert list(targets.token) == [1, 2, 2, 4, 5]
    assert list(targets.word_class) == ["content", "function", "content", "function", "content"]


@pytest.mark.parametrize(
    "expected",
    [
        "3 items, with structure (SVO, OVS) within items",
        'row 7: item "3" lacks structure OVS',
        "excluded from the design: 1",
    ],
    ids=["factors", "incomplete_item", "fillers"],
)
def test_check_describes_design(run_check, expected):
    exit_code, output = run_check([*ROWS, ",,Piove da ieri.", "3,SVO,Leggo [object: il libro]."])
    assert exit_code == 0
    assert expected in output


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([*ROWS[:3], ROWS[3].replace("OVS", "ovs")], ["row 5", '"ovs"', "OVS"]),
        ([*ROWS[:3], ROWS[3].replace("OVS", "")], ["row 5", "structure is empty"]),
        ([*ROWS[:3], ROWS[3].replace("object", "Object")], ["row 5", "one spelling"]),
        (ROWS[::2], ["no sentence has structure OVS", "row 2"]),
        (ROWS[:2], ["only one item", "row 2"]),
    ],
)
def test_inestimable_design_error_names_row(run_check, rows, message):
    exit_code, output = run_check(rows)
    assert exit_code == 1, output
    for part in message:
        assert part in output


def test_missing_factor_column_is_reported(run_check):
    exit_code, output = run_check(ROWS, header="item,structur,text")
    assert exit_code == 1
    assert 'no sentence has a column "structure"' in output


def test_check_suggests_compare_for_nondefault_genres(run_check):
    exit_code, output = run_check(["poesia,Tace il mare.", "cronaca,Piove da ieri."], "", "genre,text")
    assert exit_code == 0
    assert "compare: [poesia, cronaca]" in output


@pytest.mark.parametrize(
    ("item", "factor"), [("item_id", "order"), ("Item ID", "Costruzione"), ("n", "genere")]
)
def test_design_accepts_aliases_of_builtin_columns(run_check, item, factor):
    design = f"design: {{item: {item}, factors: {{{factor}: [SVO, OVS]}}}}"
    exit_code, output = run_check(ROWS, design, f"{item},{factor},text")
    assert exit_code == 0, output
    assert f"2 items, with {factor} (svo, ovs) within".lower() in output.lower()


def test_pair_order_factor_takes_precedence_over_order_column(run_check):
    rows = ["2,Tace il mare.,Il mare tace.", "1,Cade la neve.,La neve cade."]
    design = "design: {factors: {Order: [Canonical, non-canonical]}}"
    exit_code, output = run_check(rows, design, "order,noncanonical,canonical")
    assert exit_code == 0, output
    assert "2 items, with Order (canonical, noncanonical) within" in output


def test_sample_unit_is_item_with_fillers_exempt():
    rows = [f"i{item},{level},Frase {item} {level}." for item in range(9) for level in ("SVO", "OVS")]
    Path("items.csv").write_text("\n".join(["Item,structure,text", *rows, ",,Piove."]), "utf-8")
    samples = []
    for size in (3, 5):
        Path("config.yaml").write_text(f"corpus: {{path: items.csv, sample: {size}}}\n{DESIGN}", "utf-8")
        items = [sentence.user_columns["Item"] for sentence in read_study([Path("config.yaml")])[1].sentences]
        assert sorted(map(items.count, set(items))) == [1, *[2] * size]
        assert "" in items
        samples.append(set(items))
    assert samples[0] < samples[1]


@pytest.mark.parametrize("design", [DESIGN, ""])
def test_missing_genres_warning_is_emitted_only_without_design(run_check, design):
    exit_code, output = run_check(ROWS, design)
    assert exit_code == 0
    assert "poetry" not in output
    assert ("no sentence here has a genre" in output) == (not design)


def test_doubtful_words_are_limited_to_marked_targets():
    text = "La maestra ha letto {} ad alta voce."
    marked, plain = (
        annotate_corpus(read_inline_corpus(f'text: "{text.format(phrase)}"'))
        for phrase in ("[il libro]", "il libro")
    )
    assert "maestra" in set(plain.doubtful_words["word"])
    assert "maestra" not in set(marked.doubtful_words["word"])


def test_plausibility_study_loads_published_clever_data(test_data, monkeypatch, capsys):
    monkeypatch.setenv("CLOZEIT_MIRROR", str(test_data / "data"))
    assert main(["check", str(CHECKOUT / "workflow/studies/plausibility.yaml")]) == 0
    output = capsys.readouterr().out
    assert "The design has 80 items" in output
    assert "Sentences: 320" in output
    assert 'item "av" lacks' in output
