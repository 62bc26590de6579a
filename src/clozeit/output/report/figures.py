"""The report's figures. Means and intervals come from the result tables, or from the same code."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from clozeit.analysis.stats.arrays import to_float_array
from clozeit.analysis.stats.estimates import MIN_SENTENCES
from clozeit.analysis.tables.cells import TableCells, find_level_combinations
from clozeit.analysis.tables.order_rows import is_causal, select_order_rows
from clozeit.analysis.tables.pairs import compute_pair_changes, deduplicate_pairs, select_main_targets
from clozeit.core.temporary_directories import create_temporary_directory
from clozeit.output.report.canvas import (
    COLORS,
    MUTED_COLOR,
    TEXT_COLOR,
    Canvas,
    ReportFigure,
    apply_figure_style,
    apply_font_subset,
)
from clozeit.output.report.design_figure import draw_accuracy, draw_conditions
from clozeit.output.report.formatting import get_order_label, truncate_middle
from clozeit.output.report.panels import (
    BASELINE_STYLE,
    MAX_DOTS,
    PlotSeries,
    add_scatter_panel,
    build_series,
    compute_dot_size,
    compute_plot_height,
    draw_dot_panel,
)
from clozeit.output.report.participant_figures import draw_participant_conditions, draw_participant_surprisal
from clozeit.output.report.selection import Tables, filter_rows, select_model_rows
from clozeit.output.report.signature import StudyMetadata, get_models, has_extra_targets
from clozeit.output.report.templating import render_passage
from clozeit.output.report.word_labels import label_outliers
from clozeit.schema.contrasts import NO_CONSTRUCTION
from clozeit.schema.keys import CLUSTER_COLUMNS, ORDER_LABELS, TARGET_KEY
from clozeit.schema.measures import ALL_MEASURES, SCORE_COMPONENTS, SENTENCE_SURPRISAL, compute_zipf
from clozeit.schema.records import NONCANONICAL

MAX_GENRES = 12  # rows per panel
MAX_GENRE_PANELS = 4
_SUBSET_LABELS = {"all": "all", "same pieces": "same tokens", "moved": "moved", "not moved": "not moved"}


class FigureData:
    """The tables, main targets, models and genres (the compared ones first) that the figures plot."""

    def __init__(self, tables: Tables, study: StudyMetadata) -> None:
        self.targets = select_main_targets(tables["words"])
        target_counts, settings = self.targets["genre"].value_counts(), study["settings"]
        ranked_genres = [
            *settings["compare"],
            *sorted(target_counts.index, key=lambda genre: (-target_counts[genre], genre)),
        ]
        self.genres = [genre for genre in dict.fromkeys(ranked_genres) if genre in target_counts]
        self.tables, self.models, self.study = tables, list(get_models(study)), study
        self.top_k = settings["top_k"]

    def format_note(self, drawn_genres: Sequence[str], genres: Sequence[str] | None = None) -> str:
        """Return the note of a figure that draws ``drawn_genres`` out of ``genres``, by default all."""
        return render_passage(
            "figures.format_note", drawn_genres, genres or self.genres, has_extra_targets(self.study)
        )

    def select_words(self, genres: Sequence[str], *columns: str) -> pd.DataFrame:
        """Return the targets in ``genres``, with their keys, cluster labels and ``columns``."""
        words = self.targets[["model", *TARGET_KEY, "genre", *CLUSTER_COLUMNS, *columns]]
        return words[words["genre"].isin(genres)]

    def find_genres(self, table: pd.DataFrame) -> list[str]:
        """Return the genres that occur in ``table``, in plotting order."""
        present = set(table["genre"].unique())
        return [genre for genre in self.genres if genre in present]

    def build_cells(self, words: pd.DataFrame, *keys: str) -> TableCells:
        """Return ``words`` grouped by model, genre and ``keys``."""
        return TableCells(words, find_level_combinations(words, ["model", "genre", *keys]))


def draw_figures(tables: Tables, study: StudyMetadata, output_directory: Path) -> list[ReportFigure]:
    """Write each figure that ``tables`` and ``study`` have data for to ``output_directory``; return them."""
    output_directory.mkdir(parents=True, exist_ok=True)
    data = FigureData(tables, study)
    draw_functions = (
        draw_decomposition,
        draw_hit_rates,
        draw_order_change,
        draw_order_effects,
        draw_surprisal_frequency,
        draw_components_against_chance,
        draw_model_comparison,
    )
    with apply_figure_style(), create_temporary_directory() as temporary_directory:
        optional_figures = [draw_accuracy(tables, study), draw_conditions(tables, study)]
        if data.genres:  # a study of whole sentences has no targets
            optional_figures += [draw(data) for draw in draw_functions]
        optional_figures += [
            draw_participant_conditions(tables, study),
            draw_participant_surprisal(tables, study),
        ]
        figures = [figure for figure in optional_figures if figure]
        apply_font_subset([figure.canvas.figure for figure in figures], temporary_directory / "font.ttf")
        for figure in figures:
            figure.canvas.save(output_directory / figure.name)
    return figures


def _sample_rows(rows: pd.DataFrame, limit: int) -> pd.DataFrame:
    return rows if len(rows) <= limit else rows.sample(limit, random_state=0)


def draw_decomposition(data: FigureData) -> ReportFigure:
    """Return a waterfall chart of the surprisal decomposition in ``data``."""
    table, genres = data.tables["account"], data.genres[:MAX_GENRE_PANELS]
    has_vocabulary_term = bool(table["vocabulary_bits"].notna().any())
    components = {"rarity and\ntokenization": "prior_bits"}
    if has_vocabulary_term:
        components = {"rarity": "frequency_surprisal_bits", "+ vocabulary": "vocabulary_bits"}
    components |= {"− context": "gain_bits", "= surprisal": "surprisal_bits"}
    height = compute_plot_height(len(components), table.groupby(["model", "genre"]).size().max())
    note = data.format_note(genres).replace("Bars", "Lines")
    canvas = Canvas(len(data.models) * len(genres), height, note)
    for model, genre in product(data.models, genres):
        order_rows = filter_rows(table, model=model, genre=genre)
        series = [_build_waterfall_series(row, list(components.values())) for _, row in order_rows.iterrows()]
        draw_dot_panel(
            canvas, genre, model, list(components), series, "Mean over the targets (bits)", zero_line=True
        )
    caption = render_passage("figures.format_decomposition_caption", has_vocabulary_term)
    return ReportFigure("account", "Surprisal decomposition", caption, canvas)


def _build_waterfall_series(row: pd.Series, columns: list[str]) -> PlotSeries:
    """Return the bars of ``columns``. The last is the sum of the others, with the gain subtracted."""
    signs = np.where(np.array(columns) == "gain_bits", -1, 1)
    means, low, high = (
        signs * to_float_array(row[[name + suffix for name in columns]])
        for suffix in ("", "_ci_low", "_ci_high")
    )
    starts = means.cumsum() - means
    starts[-1] = 0
    label, style = get_order_label(row["order"]), list(ORDER_LABELS).index(row["order"])
    return PlotSeries(label, style, starts + means, starts + low, starts + high, starts=starts)


def draw_hit_rates(data: FigureData) -> ReportFigure | None:
    """Return the figure of hit rates, or None if ``data`` has only one genre and order."""
    table = data.tables["predicted_words"]
    if table[table["masked"] > 0].groupby(["genre", "order"]).ngroups < 2:
        return None
    genres = data.genres[:MAX_GENRES]
    styles = {order: style for style, order in enumerate(ORDER_LABELS) if (table["order"] == order).any()}
    height = compute_plot_height(len(genres), len(styles))
    canvas = Canvas(2 * len(data.models), height, data.format_note(genres))
    for model in data.models:
        model_rows = table[table["model"] == model].set_index("genre")
        for title, column in (("All targets", "ratio"), ("Single-token targets", "one_piece_ratio")):
            series = [
                build_series(
                    get_order_label(order), style, model_rows[model_rows["order"] == order], column, genres
                )
                for order, style in styles.items()
            ]
            label = f"Hit rate (among the first {data.top_k})"
            draw_dot_panel(canvas, title, model, genres, series, label, as_percent=True)
    return ReportFigure(
        "hits", "Hits by genre and order", render_passage("figures.format_hit_rates_caption"), canvas
    )


def draw_order_change(data: FigureData) -> ReportFigure | None:
    """Return the figure of each pair's change with word order, or None if ``data`` has no pairs."""
    series_inputs = {
        "surprisal_bits": select_order_rows(data.targets),
        "linguistic_score": data.targets,
    }
    changes = pd.concat(
        [compute_pair_changes(rows, name) for name, rows in series_inputs.items()], axis=1
    ).reset_index()
    if changes.empty:
        return None
    causal_models = set(data.targets.loc[is_causal(data.targets), "model"])
    paired_genres = data.find_genres(changes)
    genres = paired_genres[:MAX_GENRES]
    max_pair_count, dot_limit = changes.groupby(["model", "genre"]).size().max(), MAX_DOTS // len(genres)
    note = render_passage(
        "figures.format_order_change_note",
        data.format_note(genres, paired_genres),
        max_pair_count,
        dot_limit,
    )
    canvas = Canvas(2 * len(data.models), compute_plot_height(len(genres), 3), note)
    for model, name in product(data.models, series_inputs):
        measure = SENTENCE_SURPRISAL if name == "surprisal_bits" and model in causal_models else name
        rows = select_model_rows(
            data.tables, "order_effects", model, subset="all", measure=measure
        ).set_index("genre")
        mean = build_series("mean over words", 1, rows, "estimate", genres, row_offset=0.2)
        by_genre = [filter_rows(changes, model=model, genre=genre) for genre in genres]
        dots = [to_float_array(_sample_rows(genre_changes, dot_limit)[name]) for genre_changes in by_genre]
        label = f"Non-canonical minus canonical ({ALL_MEASURES[measure].unit})"
        draw_dot_panel(
            canvas, ALL_MEASURES[measure].label, model, genres, [mean], label, strips=dots, zero_line=True
        )
    caption = render_passage("figures.format_order_change_caption")
    return ReportFigure("order_change", "Each pair's change with word order", caption, canvas)


def draw_order_effects(data: FigureData) -> ReportFigure | None:
    """Return the figure of the order effect by word subset, and by each construction with enough pairs.

    Return None if no order effect in ``data`` has an interval.
    """
    effects = data.tables["order_effects"]
    effects = effects[effects["measure"].isin(["surprisal_bits", SENTENCE_SURPRISAL])]
    if effects["ci_low"].isna().all():
        return None
    moved = filter_rows(data.tables["moved_words"], subset="all")
    subset_effects = pd.concat([effects.assign(row=effects["subset"]), moved.assign(row=moved["words"])])
    constructions = filter_rows(data.tables["constructions"], order=NONCANONICAL).dropna(
        subset="order_effect_bits"
    )
    constructions = constructions.rename(columns={"construction": "row"})
    constructions = constructions[
        (constructions["sentences"] >= MIN_SENTENCES) & (constructions["row"] != NO_CONSTRUCTION)
    ]
    ranked_constructions = (
        constructions.groupby("row")["sentences"].sum().sort_values(ascending=False, kind="stable").index
    )
    panels = [("By kind of word", subset_effects, "estimate", list(_SUBSET_LABELS))]
    if len(ranked_constructions) > 1:
        panels.append(
            ("By construction", constructions, "order_effect_bits", list(ranked_constructions[:MAX_GENRES]))
        )
    paired_genres = data.find_genres(effects)
    genres = paired_genres[:MAX_GENRE_PANELS]
    note = render_passage(
        "figures.format_order_effects_note",
        data.format_note(genres, paired_genres),
        len(ranked_constructions) > MAX_GENRES,
    )
    height = compute_plot_height(max(len(rows) for *_, rows in panels), len(genres))
    canvas = Canvas(len(panels) * len(data.models), height, note)
    for model, (title, table, column, rows) in product(data.models, panels):
        model_rows = table[table["model"] == model].set_index("row")
        series = [
            build_series(genre, style, model_rows[model_rows["genre"] == genre], column, rows)
            for style, genre in enumerate(genres)
        ]
        labels = list(_SUBSET_LABELS.values()) if column == "estimate" else rows
        draw_dot_panel(
            canvas, title, model, labels, series, "Non-canonical minus canonical (bits)", zero_line=True
        )
    caption = render_passage("figures.format_order_effects_caption", has_constructions=len(panels) > 1)
    return ReportFigure("order_parts", "Where word order costs", caption, canvas)


def draw_surprisal_frequency(data: FigureData) -> ReportFigure:
    """Return the scatter plot of surprisal against frequency for the targets in ``data``."""
    genres = data.genres[:MAX_GENRE_PANELS]
    value_columns = ("surprisal_bits", "frequency_surprisal_bits", "log_rank")
    words = deduplicate_pairs(data.select_words(genres, "word", "band", "hit", *value_columns))
    zipf = compute_zipf(words)
    has_zipf = bool(zipf.notna().any())
    words = words.assign(x=zipf if has_zipf else words["log_rank"])
    cells = data.build_cells(words, "band")
    bands = cells.build_table(
        x=cells.compute_means(words["x"]), **cells.summarize_means("estimate", words["surprisal_bits"])
    )
    bands = bands[cells.count_sentences() >= MIN_SENTENCES]
    max_word_count = words.groupby(["model", "genre"]).size().max()
    note = render_passage(
        "figures.format_surprisal_frequency_note", data.format_note(genres), max_word_count, MAX_DOTS
    )
    canvas = Canvas(len(data.models) * len(genres), 1.9, note)
    label = f"{'Zipf frequency' if has_zipf else 'Logarithm of the rank'} (common to rare)"
    for model, genre in product(data.models, genres):
        axes = add_scatter_panel(canvas, genre, model, 0.52, label, "Surprisal (bits)")
        dots = _sample_rows(filter_rows(words, model=model, genre=genre), MAX_DOTS)
        handles = _plot_words_and_bands(
            axes, dots, filter_rows(bands, model=model, genre=genre).sort_values("x")
        )
        canvas.add_legend(axes, handles, ["not a hit", "hit", "mean of a band"], 3)
        axes.set_xlim(words["x"].min() - 0.2, words["x"].max() + 0.2)
        axes.xaxis.set_inverted(has_zipf)  # common words are on the left whichever measure is used
        axes.set_ylim(-0.7, 1.05 * words["surprisal_bits"].max() + 0.7)
        label_outliers(axes, dots)
    caption = render_passage("figures.format_surprisal_frequency_caption", has_zipf)
    return ReportFigure("surprisal_frequency", "Surprisal against frequency", caption, canvas)


def _plot_words_and_bands(axes: Axes, words: pd.DataFrame, bands: pd.DataFrame) -> list[object]:
    handles: list[object] = []
    for hit, edge_color, face_color in ((False, COLORS[1], "none"), (True, COLORS[0], COLORS[0])):
        outcome_words = words[words["hit"] == hit]
        x, y = to_float_array(outcome_words["x"]), to_float_array(outcome_words["surprisal_bits"])
        handles += axes.plot(
            x, y, "o", ms=compute_dot_size(len(words)), mew=0.5, alpha=0.7, color=edge_color, mfc=face_color
        )
    x = to_float_array(bands["x"])
    axes.vlines(
        x, to_float_array(bands["ci_low"]), to_float_array(bands["ci_high"]), color=TEXT_COLOR, lw=1, zorder=3
    )
    handles += axes.plot(
        x, to_float_array(bands["estimate"]), "D", color=TEXT_COLOR, ms=4, mec="white", mew=0.5, zorder=4
    )
    return handles


def draw_components_against_chance(data: FigureData) -> ReportFigure | None:
    """Return the figure of the four score components against chance, or None if ``data`` has no miss."""
    genres = data.genres[:MAX_GENRE_PANELS]
    words = deduplicate_pairs(
        data.select_words(
            genres, "hit", *SCORE_COMPONENTS, *(f"chance_{component}" for component in SCORE_COMPONENTS)
        )
    )
    misses = words[~words["hit"].astype(bool)]
    if misses.empty:
        return None
    # An undefined component counts as 0 in the chance level, so it must here too.
    misses = misses.assign(
        **{
            component: misses[component].fillna(0).where(misses[f"chance_{component}"].notna())
            for component in SCORE_COMPONENTS
        }
    )
    cells = data.build_cells(misses)

    def compute_component_means(prefix: str) -> pd.DataFrame:
        tables = [
            cells.build_table(
                part=component, **cells.summarize_proportions("ratio", misses[prefix + component])
            )
            for component in SCORE_COMPONENTS
        ]
        return pd.concat(tables).set_index("part")

    series_inputs = [
        ("best candidate", 0, compute_component_means("")),
        ("chance", BASELINE_STYLE, compute_component_means("chance_")),
    ]
    note = data.format_note(genres)
    canvas = Canvas(len(data.models) * len(genres), compute_plot_height(len(SCORE_COMPONENTS), 2), note)
    for model, genre in product(data.models, genres):
        series = [
            build_series(
                label, style, filter_rows(means, model=model, genre=genre), "ratio", SCORE_COMPONENTS
            )
            for label, style, means in series_inputs
        ]
        draw_dot_panel(
            canvas, genre, model, SCORE_COMPONENTS, series, "Mean over targets that are no hit"
        ).set_xlim(-0.03, 1.03)
    caption = render_passage("figures.format_parts_against_chance_caption")
    return ReportFigure("parts_chance", "The four parts against chance", caption, canvas)


def draw_model_comparison(data: FigureData) -> ReportFigure | None:
    """Return the figure of hit rate and score by model, or None if ``data`` has only one model."""
    if len(data.models) < 2:
        return None
    genres, table = data.genres[: MAX_GENRES // 2], data.tables["predicted_words"]
    rows = [(genre, order) for genre in genres for order in table["order"][table["genre"] == genre].unique()]
    labels = [f"{truncate_middle(genre, 16)}\n{get_order_label(order)}" for genre, order in rows]
    height = compute_plot_height(len(rows), len(data.models))
    canvas = Canvas(2, height, data.format_note(genres), legend_line_count=len(data.models))
    subtitle = f"{len(data.models)} models on the same targets"
    for title, name, column, label in (
        ("Hits", "predicted_words", "ratio", f"Hit rate (among the first {data.top_k})"),
        ("Linguistic score", "linguistic_score", "corrected_score", "Corrected for chance (0 is chance)"),
    ):
        series = []
        for style, model in enumerate(data.models):
            model_rows = select_model_rows(data.tables, name, model).set_index(["genre", "order"])
            series.append(build_series(model, style, model_rows, column, rows))
        is_proportion = column == "ratio"
        axes = draw_dot_panel(
            canvas, title, subtitle, labels, series, label, as_percent=is_proportion, stack_legend=True
        )
    axes.axvline(0, color=MUTED_COLOR, lw=0.6)
    return ReportFigure(
        "models", "Models side by side", render_passage("figures.format_model_comparison_caption"), canvas
    )
