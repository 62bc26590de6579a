"""Checks of what a report displays before the reader scrolls or expands anything."""

import re

LAPTOP_VIEWPORT = {"width": 1366, "height": 650}
MIN_VISIBLE_FIGURE_HEIGHT = 100  # pixels


def split_sentences(text):
    return re.split(r"(?<=\.) (?=[A-Z])", text)


def assert_first_screen(page, figure_selector):
    """Assert that a laptop displays the whole header of ``page``, and the top of ``figure_selector``."""
    page.set_viewport_size(LAPTOP_VIEWPORT)
    assert 1 <= len(split_sentences(page.inner_text("header .answer"))) <= 3
    header_box, figure_box = (page.locator(name).first.bounding_box() for name in ("header", figure_selector))
    assert header_box["y"] + header_box["height"] <= figure_box["y"]
    assert figure_box["y"] + MIN_VISIBLE_FIGURE_HEIGHT <= LAPTOP_VIEWPORT["height"]
