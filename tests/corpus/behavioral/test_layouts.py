"""Layouts of experiment software whose naive parsing gives a wrong number. All the data are invented."""

from pathlib import Path

import pytest

from support.participant_files import (
    SENTENCE_TEXTS,
    capture_load_error,
    count_participants,
    load_documented_config,
    load_participant_data,
    parse_hint,
    write_rows,
)

pytestmark = pytest.mark.usefixtures("in_tmp_path")

GAP = SENTENCE_TEXTS["s3"].replace("forno", "___")
IBEX_COLUMNS = ["Time results were received", "MD5 hash of participant's IP address", "Controller name"]
EYELINK_HEADER = [
    "RECORDING_SESSION_LABEL",
    "sentence_id",
    "IA_ID",
    "IA_LABEL",
    "IA_FIRST_RUN_DWELL_TIME",
    "IA_DWELL_TIME",
    "IA_SKIP",
]
EYELINK_ROWS = [
    ("e1", "s1", 2, "pescatore ", 240, 300, 0),
    ("e2", "s1", 2, "pescatore ", 120, 120, 1),  # first fixated in a regression
    ("e3", "s1", 2, "pescatore ", ".", 0, 1),
    ("e4", "s1", 2, "pescatore ", 260, 480, 0),
]
FRAGMENT_ANSWERS = {
    "s4": ["ombrello", "ombrello", "zaino", "ombrello"],
    "s3": ["forno", "frigo", "forno", "piatto"],
}


def test_eyelink_recipe_leaves_out_skipped_words():
    write_rows("interest_areas.xls", [EYELINK_HEADER, *EYELINK_ROWS], "\t")
    means = load_participant_data(load_documented_config("EyeLink")).tables["words"]
    assert means[["gaze_ms", "total_ms"]].values.tolist() == [[250, 300]]


def test_eyelink_report_without_ia_skip_is_an_error():
    write_rows("interest_areas.xls", [row[:-1] for row in (EYELINK_HEADER, *EYELINK_ROWS)], "\t")
    assert "export the report again with IA_SKIP" in capture_load_error(load_documented_config("EyeLink"))


@pytest.mark.parametrize(
    ("normal", "preview", "finished", "unfinished"),
    [("IP Address", "Survey Preview", True, False), (0, 1, 1, 0)],
)
def test_qualtrics_recipe_keeps_only_finished_real_responses(normal, preview, finished, unfinished):
    rows = [
        ("StartDate", "Status", "Finished", "Q1"),
        ("Start Date", "Response Type", "Finished", GAP),
        ("2024-03-01 09:00", preview, finished, "prova"),
        ("2024-03-01 10:00", normal, finished, "forno"),
        ("2024-03-01 11:00", normal, unfinished, "piatto"),
        ("2024-03-01 12:00", normal, finished, "frigo"),
    ]
    write_rows("qualtrics.csv", rows, ",")
    assert load_participant_data(load_documented_config("Qualtrics")).tables["answers"][
        "answer"
    ].tolist() == [
        "forno",
        "frigo",
    ]


@pytest.mark.parametrize("suffix", ["[Score]", "- Display Order", "- Quanto sei sicuro?"])
def test_second_column_for_a_sentence_is_an_error_that_quotes_both_headers(suffix):
    write_rows("form.csv", [(SENTENCE_TEXTS["s1"], f"{SENTENCE_TEXTS['s1']} {suffix}"), (7, 1), (7, 2)])
    assert f'"{SENTENCE_TEXTS["s1"]}" and "{SENTENCE_TEXTS["s1"]} {suffix}"' in capture_load_error(
        load_documented_config("Google Forms")
    )


def test_second_column_for_a_gap_is_an_error():
    write_rows("form.csv", [(GAP, f"{GAP} [Score]"), ("forno", "1 / 1")])
    assert "columns 1 and 2 are about the same sentence" in capture_load_error({"answers": "form.csv"})


def test_two_columns_for_a_sentence_may_be_two_measures():
    headers = [f"{SENTENCE_TEXTS['s1']} - Quanto è naturale?", f"{SENTENCE_TEXTS['s1']} - Quanto sei sicuro?"]
    write_rows("form.csv", [headers, (7, 1), (7, 2)])
    data = load_participant_data({"sentences": {"path": "form.csv", "measures": ["naturale", "sicuro"]}})
    assert data.tables["sentences"][["naturale", "sicuro"]].values.tolist() == [[7, 1.5]]


def test_row_of_means_below_a_survey_is_an_error():
    write_rows("form.csv", [("Nome", SENTENCE_TEXTS["s1"]), ("Ada", 7), ("Bice", 4), ("Media", 5.5)])
    assert 'row 4: "Media" seems to summarize' in capture_load_error(load_documented_config("Google Forms"))


def test_filler_may_have_a_column_in_each_list_of_a_survey():
    write_rows("form.csv", [(SENTENCE_TEXTS["s1"], SENTENCE_TEXTS["s1"]), (7, ""), ("", 4)])
    assert (
        load_participant_data(load_documented_config("Google Forms")).tables["sentences"]["rating"].item()
        == 5.5
    )


@pytest.mark.parametrize("logged_ids", [("anna", "bruno"), ("s2", "s1"), ("undefined", "undefined")])
def test_pcibex_id_column_is_not_the_sentence_id(logged_ids):
    headers = [
        *IBEX_COLUMNS,
        "PennElementType",
        "Parameter",
        "Value",
        "ID",
        "Reading time",
        "Sentence (or sentence MD5)",
    ]
    lines = [f"# {number}. {header}." for number, header in enumerate(headers, 1)]
    for index, logged_id in enumerate(logged_ids):
        prefix = f"1619973769,ab{index},PennController,Controller-DashedSentence"
        for token, word in enumerate(SENTENCE_TEXTS["s1"].split(), 1):
            lines.append(f"{prefix},{token},{word},{logged_id},{300 + 100 * index},{SENTENCE_TEXTS['s1']}")
    Path("results.csv").write_text("\n".join(lines), "utf-8")
    means = load_participant_data(load_documented_config("PCIbex")).tables["words"]
    assert means[["ms", "participants"]].values.tolist() == [[350, 2]] * 5


def test_ibex_judgment_joins_its_two_lines():
    def format_comments(prefix, headers):
        return [
            prefix.format(number) + f" {header}."
            for number, header in enumerate([*IBEX_COLUMNS, *headers], 1)
        ]

    lines = []
    for submission, ratings in (("1600000000,aa", (7, 2)), ("1600000977,bb", (6, 5))):
        lines += [
            *format_comments("# {}.", ["Field name", "Field value"]),
            f"{submission},Form,lingua,italiano",
        ]
        lines += ["# Line 1:", *format_comments("#     Col. {}:", ["Sentence (or sentence MD5)"])]
        lines += ["# Line 2:", *format_comments("#     Col. {}:", ["Question (NULL if none)", "Answer"])]
        for name, rating in zip(("s1", "s5"), ratings, strict=True):
            prefix = f"{submission},AcceptabilityJudgment"
            lines += [f"{prefix},{SENTENCE_TEXTS[name].replace(',', '%2C')}", f"{prefix},NULL,{rating}"]
    Path("results.txt").write_text("\n".join(lines), "utf-8")
    data = load_participant_data(load_documented_config("Ibex"))
    assert data.tables["sentences"][["sentence_id", "rating"]].values.tolist() == [["s1", 6.5], ["s5", 3.5]]
    assert count_participants(data) == 2


@pytest.mark.parametrize("template", ["{}", "{}...", "{} …", "{} ____", "Completa: {}"])
def test_sentence_start_targets_the_next_word(template):
    rows = [
        (f"p{index}", template.format(SENTENCE_TEXTS[name].rpartition(" ")[0]), answer)
        for name, answers in FRAGMENT_ANSWERS.items()
        for index, answer in enumerate(answers)
    ]
    write_rows("answers.csv", [("participant", "text", "answer"), *rows])
    counts = (
        load_participant_data({"answers": "answers.csv"})
        .tables["answers"]
        .set_index(["target_id", "answer"])["count"]
    )
    assert (counts["ombrello#1", "ombrello"], counts["forno#1", "forno"], counts.sum()) == (3, 2, 8)


def test_sentence_start_does_not_match_a_rated_sentence():
    write_rows("r.csv", [("text", "rating"), ("Il cuoco mise la torta nel", 3)])
    assert "no sentence of the study reads" in capture_load_error(
        {"sentences": {"path": "r.csv", "measures": "rating"}}
    )


def test_counts_under_an_unknown_header_are_an_error():
    write_rows("norms.csv", [("text", "answer", "freq"), (GAP, "forno", 18), (GAP, "frigo", 2)])
    hint = parse_hint(capture_load_error({"answers": "norms.csv"}), "columns")
    assert load_participant_data({"answers": {"path": "norms.csv"} | hint}).tables["answers"][
        "count"
    ].tolist() == [
        18,
        2,
    ]


def test_answers_of_several_words_to_a_shared_gap_are_counted_once():
    write_rows("a.csv", [("text", "answer"), (GAP, "forno caldo"), (GAP, "forno caldo"), (GAP, "frigo")])
    texts = {word: GAP.replace("___", word) for word in ("forno", "frigo", "piatto")}
    (warning,) = load_participant_data({"answers": "a.csv"}, texts).warning_log.build_anonymized_warnings()
    assert warning.message.endswith("have no linguistic score: 2.")
