"""The formatting of diagnostics, and the summary of those that repeat."""

from clozeit.core.diagnostics import Diagnostic, SourceLocation, format_diagnostics, summarize_diagnostics

SHEET = SourceLocation("a.csv")


def build_repeats(values):
    return [
        Diagnostic(f"{value} is unknown", f"correct {value}", SHEET.with_row(number), value, "unknown-word")
        for number, value in enumerate(values, 2)
    ]


def test_few_repeats_keep_separate_hints():
    assert format_diagnostics(build_repeats("ab")) == [
        "a.csv, row 2: a is unknown; correct a.",
        "a.csv, row 3: b is unknown; correct b.",
    ]


def test_many_repeats_are_summarized_with_their_values():
    assert format_diagnostics(build_repeats("abcd")) == [
        'a.csv, row 2: a is unknown; correct a. 4 rows are like this: 2 ("a"), 3 ("b"), 4 ("c"), 5 ("d")'
    ]


def test_summarizing_twice_keeps_the_summary():
    summarized = summarize_diagnostics(build_repeats("abcd"))
    assert summarize_diagnostics(summarized) == summarized


def test_default_location_does_not_replace_a_location():
    diagnostic = Diagnostic("id is empty", location=SHEET.with_row(4))
    assert diagnostic.with_default_location(SHEET) == diagnostic


def test_other_locations_name_their_file_only_if_it_differs():
    locations = [SHEET.with_row(2), SHEET.with_row(5), SourceLocation("b.csv").with_row(9)]
    diagnostic = Diagnostic("id is empty").with_locations(locations)
    assert str(diagnostic) == "a.csv, row 2 (also row 5, b.csv, row 9): id is empty."
