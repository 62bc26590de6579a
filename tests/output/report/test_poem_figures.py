"""The poem figure, and the word labels of the scatter plot."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from PIL import Image

from clozeit.output.report import poem_figure
from clozeit.output.report.canvas import apply_figure_style
from clozeit.output.report.poem_figure import SHADE_COLORS, draw_poems, locate_words_in_lines
from clozeit.output.report.word_labels import label_outliers
from clozeit.schema.color_scales import build_color_scales


def make_poem(texts, title="Sera"):
    """Return the lines and words of a poem in tercets, whose targets are the last word of each line."""
    numbers = np.arange(1, len(texts) + 1)
    lines = pd.DataFrame(
        {"document": title, "credit": "", "line": numbers, "stanza": (numbers + 2) // 3, "text": texts}
    )
    words = lines[["document", "line"]].assign(
        model="m",
        word=[text.split()[-1] for text in texts],
        line_position=[len(text.split()) for text in texts],
        surprisal_bits=numbers % 30,
        frequency_surprisal_bits=10.0,
        cause="rarity",
    )
    return lines, locate_words_in_lines(words, lines)


def draw_pages(lines, words):
    with apply_figure_style():
        figures = list(poem_figure._draw_pages(lines, words, build_color_scales(words)["surprisal"]))
    for figure in figures:
        FigureCanvasAgg(figure)
    return figures


def get_verse_texts(figure):
    return [text for text in figure.texts if text.get_fontsize() == poem_figure.VERSE_FONT_SIZE]


def test_long_poem_is_paginated_evenly_at_stanzas():
    texts = [f"scende la sera {number}" for number in range(1, 151)]
    figures = draw_pages(*make_poem(texts))
    assert [text.get_text() for figure in figures for text in get_verse_texts(figure)] == texts
    assert all(len(get_verse_texts(figure)) % 3 == 0 for figure in figures)
    ((width, height),) = {tuple(figure.get_size_inches()) for figure in figures}
    assert width < 8
    assert height < 11


LONG_LINE = "la sera $scende^$ lenta sui tetti " * 4 + "del borgo"


@pytest.fixture(scope="module")
def long_line_figure():
    (figure,) = draw_pages(
        *make_poem([LONG_LINE.replace("$scende^$", "scende")] * 8 + [LONG_LINE], title="$\\frac{ <b>")
    )
    return figure


def test_long_line_is_wrapped_within_page(long_line_figure):
    figure = long_line_figure
    assert "".join(text.get_text() for text in get_verse_texts(figure)).endswith(LONG_LINE)
    assert figure.texts[0].get_text() == "$\\frac{ <b>"
    boxes = [text.get_window_extent() for text in figure.texts]
    assert not any(first.padded(-1).overlaps(second) for first, second in combinations(boxes, 2))
    assert all(box.x0 >= 0 and box.x1 <= figure.bbox.x1 and box.y0 >= 0 for box in boxes)


def test_target_in_wrapped_line_is_shaded_at_its_position(long_line_figure):
    figure = long_line_figure
    shade, last = figure.artists[8], get_verse_texts(figure)[-1].get_window_extent()
    assert to_hex(shade.get_facecolor()) == SHADE_COLORS[2]  # 9 bits
    assert shade.get_window_extent().x1 == pytest.approx(last.x1, abs=4)
    assert shade.get_window_extent().overlaps(last)


def test_each_page_is_written_to_separate_png(tmp_path):
    lines, words = make_poem(["scende la sera"] * 30)
    written_paths = draw_poems(lines, words, build_color_scales(words)["rarity"], [tmp_path / "a.png"])
    assert sorted(tmp_path.iterdir()) == sorted(written_paths) == [tmp_path / "a.2.png", tmp_path / "a.png"]


def test_shades_are_distinct_in_grayscale():
    gray_levels = [Image.new("RGB", (1, 1), shade).convert("L").getpixel((0, 0)) for shade in SHADE_COLORS]
    assert max(np.diff(gray_levels)) < -15
    assert gray_levels[-1] > 120


def test_low_gain_is_the_darkest_shade():
    lines, words = make_poem(["scende la sera"] * 3)
    words["gain_bits"] = [-1, 4, 12]
    with apply_figure_style():
        (figure,) = poem_figure._draw_pages(lines, words, build_color_scales(words)["gain"])
    assert [to_hex(box.get_facecolor()) for box in figure.artists[:3]] == list(SHADE_COLORS[::-2])


def test_no_label_covers_a_dot():
    rng = np.random.default_rng(0)
    words = pd.DataFrame({"x": rng.uniform(1, 6, 300), "surprisal_bits": rng.uniform(5, 35, 300)})
    words["word"] = [f"parola{index}" for index in words.index]
    axes = Figure(figsize=(3, 2)).add_subplot(xlim=(0, 7), ylim=(0, 40))
    FigureCanvasAgg(axes.figure)
    label_outliers(axes, words)
    dots = axes.transData.transform(words[["x", "surprisal_bits"]])
    assert axes.texts
    assert not any(text.get_window_extent().count_contains(dots) for text in axes.texts)


def test_outliers_are_labeled_without_overlap():
    x = np.linspace(1, 6, 40)
    words = pd.DataFrame({"word": [f"w{index}" for index in range(40)], "x": x, "surprisal_bits": 30 - 4 * x})
    words.loc[[20, 21, 30, 5], "surprisal_bits"] += [15, 15.2, 20, -14]
    axes = Figure(figsize=(3, 2)).add_subplot(xlim=(0, 7), ylim=(0, 40))
    FigureCanvasAgg(axes.figure)
    label_outliers(axes, words)
    labels = {text.get_text() for text in axes.texts}
    assert labels >= {"w20", "w21", "w30", "w5"}
    assert not any(
        first.get_window_extent().overlaps(second.get_window_extent())
        for first, second in combinations(axes.texts, 2)
    )
