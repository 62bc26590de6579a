"""A design's items: their search, and their filters in the address."""

from dataclasses import asdict

import pytest

from clozeit.analysis.tables.experiment import build_conditions_table, build_contrasts_table
from clozeit.analysis.tables.items import build_item_tables
from clozeit.schema.keys import SENTENCE_KEY
from support.browser import get_displayed_ids, get_fragment, get_top, is_in_viewport
from support.designs import STRUCTURE_FACTOR, simulate_observations
from support.report_studies import build_synthetic_results, write_page

ITEM_COUNT = 15


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Item n has the sentences prose-(2n + 1) and prose-(2n + 2). Item 3 has an alternative."""
    tables, manifest = build_synthetic_results({}, unpaired_counts={"prose": 2 * ITEM_COUNT})
    factors, measures, keys = (
        [STRUCTURE_FACTOR],
        ["surprisal_bits"],
        tables["sentences"][["model", *SENTENCE_KEY]],
    )
    rows = simulate_observations(factors, ITEM_COUNT, effect_size=2).assign(n_pieces=1.0, **keys)
    tables |= {"observations": rows, "conditions": build_conditions_table(rows, factors, measures)}
    tables |= build_item_tables(rows, factors, build_contrasts_table(rows, factors, measures))
    tables["alternatives"] = keys.iloc[[6]].assign(
        original="pane", alternative="il caffè", surprisal_bits=9.0
    )
    manifest["design"] = {"factors": list(map(asdict, factors)), "description": f"{ITEM_COUNT} items"}
    manifest["settings"]["design"] = {"measures": measures}
    return tables, write_page(tables, manifest, tmp_path_factory.mktemp("items"))


def get_displayed_items(report):
    return report.locator(".item").evaluate_all("cards => cards.map(card => card.dataset.item)")


@pytest.mark.parametrize(
    ("query", "expected"),
    [("1", ["1"]), ("Item 1", ["1"]), (" item  12", ["12"]), ("caffe", ["3"]), ("Item 99", [])],
)
def test_search_finds_items(study, visit_report, query, expected):
    report = visit_report(study[1])
    report.fill("[name=item]", query)
    assert get_displayed_items(report) == expected


@pytest.mark.parametrize(
    ("query", "expected"), [('"Item 4"', ["prose-9", "prose-10"]), ("caffè", ["prose-7"])]
)
def test_sentence_search_finds_items_and_alternatives(study, visit_report, query, expected):
    report = visit_report(study[1])
    report.fill("[name=search]", query)
    assert get_displayed_ids(report) == expected


def test_link_lists_the_items_against_an_effect(study, visit_report):
    report = visit_report(study[1], "#items?item=5")
    report.get_by_text("See them").dispatch_event("click")
    expected = list(study[0]["item_effects"].query("against")["item"])
    assert expected
    assert get_displayed_items(report) == expected
    assert is_in_viewport(report, "#item-filters")


def test_back_undoes_each_filter(study, visit_report):
    report = visit_report(study[1])
    states = [get_displayed_items(report)]
    report.click("#more-items")
    states.append(get_displayed_items(report))
    report.select_option("[name=by]", "highest")
    states.append(get_displayed_items(report))
    report.check("[name=against]")
    assert [len(items) for items in states] == [12, ITEM_COUNT, 12]
    for expected in reversed(states):
        report.go_back()
        assert get_displayed_items(report) == expected


def test_sent_link_restores_the_filters(study, visit_report, open_report):
    report = visit_report(study[1])
    report.select_option("[name=by]", "lowest")
    report.check("[name=against]")
    expected = study[0]["item_effects"].query("against").sort_values("estimate")["item"]
    assert get_displayed_items(open_report(study[1], fragment=get_fragment(report))) == list(expected)


def test_back_from_a_sentence_returns_to_its_item(study, visit_report):
    report = visit_report(study[1], "#items?by=highest")
    items = get_displayed_items(report)
    link = report.locator(".item a").nth(10)
    link.scroll_into_view_if_needed()
    top = get_top(report, f"[data-item='{items[5]}']")
    link.click()
    assert is_in_viewport(report, f"[data-id=prose-{2 * int(items[5]) + 1}]")
    report.go_back()
    assert get_displayed_items(report) == items
    assert get_top(report, f"[data-item='{items[5]}']") == pytest.approx(top, abs=1)
