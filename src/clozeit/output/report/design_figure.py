"""The figures of a design: its conditions and effects, and its accuracy on minimal pairs."""

import textwrap
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice, product

import pandas as pd

from clozeit.analysis.stats.arrays import to_float_array
from clozeit.analysis.tables.experiment import get_factor_column
from clozeit.output.report.accuracy import build_accuracy_results
from clozeit.output.report.canvas import MUTED_COLOR, Canvas, ReportFigure
from clozeit.output.report.labels import (
    LevelChange,
    build_design_terms,
    get_level_label,
    get_region_label,
    parse_factors,
)
from clozeit.output.report.panels import PlotSeries, build_series, compute_plot_height, draw_dot_panel
from clozeit.output.report.selection import Tables, filter_rows, select_model_rows
from clozeit.output.report.signature import StudyMetadata, get_models
from clozeit.output.report.templating import render_passage
from clozeit.schema.keys import WHOLE_SENTENCE_REGION
from clozeit.schema.measures import ALL_MEASURES, PROPORTION_UNIT

MAX_RESULTS = 8  # each has two panels
MAX_ACCURACY_ROWS = 24
MAX_PANEL_HEIGHT_INCHES = 12
_LABEL_LINE_LENGTH = 22  # characters


def draw_conditions(tables: Tables, study: StudyMetadata) -> ReportFigure | None:
    """Draw the condition means and effects in ``tables``. Return None if ``study`` has no design."""
    if not study.get("design"):
        return None
    cells = build_cell_labels(study)
    effects = {
        name: _wrap_label(_format_effect_lines(changes))
        for name, changes in build_design_terms(study).items()
    }
    height = compute_row_height([*cells.values(), *effects.values()])
    max_rows = max(1, int(MAX_PANEL_HEIGHT_INCHES / height))
    keys = tables["conditions"][["model", "region", "measure"]].drop_duplicates().to_dict("records")
    note = render_passage(
        "design.format_figure_note", is_truncated=len(keys) > MAX_RESULTS or len(cells) > max_rows
    )
    cells, effects = dict(islice(cells.items(), max_rows)), dict(islice(effects.items(), max_rows))
    canvas = Canvas(2 * len(keys[:MAX_RESULTS]), max(1.2, height * len(cells)), note)
    columns = list(map(get_factor_column, parse_factors(study)))
    for key in keys[:MAX_RESULTS]:
        name, region_label = key["measure"], get_region_label(key["region"])
        measure = ALL_MEASURES[name]
        label = measure.label if measure.unit == PROPORTION_UNIT else f"{measure.label} ({measure.unit})"
        if key["region"] != WHOLE_SENTENCE_REGION and name != "surprisal_bits":
            label += ", content words"
        draw_panel = partial(
            draw_dot_panel, canvas, model=key["model"], strip_label="an item", use_full_names=True
        )

        means = filter_rows(tables["conditions"], **key)
        items = filter_rows(tables["observations"], model=key["model"], region=key["region"])
        items = items.groupby([*columns, "item"], as_index=False)[name].mean()
        draw_panel(
            title=f"Conditions: {region_label}",
            row_names=list(cells.values()),
            series=[build_cell_series(means, list(cells), study, style=1, row_offset=0.2)],
            label=label,
            strips=[
                to_float_array(items[name][(items[columns] == list(cell)).all(axis=1)]) for cell in cells
            ],
            as_percent=measure.unit == PROPORTION_UNIT,
        )

        contrasts = filter_rows(tables["contrasts"], **key).set_index("term")
        items = select_model_rows(tables, "item_effects", **key)
        draw_panel(
            title=f"Effects: {region_label}",
            row_names=list(effects.values()),
            series=[build_series("effect", 1, contrasts, "estimate", list(effects), row_offset=0.2)],
            label=f"Difference in {label[0].lower()}{label[1:]}",
            strips=[
                to_float_array(items["estimate"][items["term"] == term]) for term in effects if len(items)
            ],
            zero_line=True,
        )
    return ReportFigure(
        "conditions", "Your conditions", render_passage("design.format_caption", study), canvas
    )


def draw_accuracy(tables: Tables, study: StudyMetadata) -> ReportFigure | None:
    """Draw the accuracy in ``tables`` for each model of ``study``. Return None if there is no accuracy."""
    results = [
        result for model in get_models(study) for result in build_accuracy_results(tables, study, model)
    ]
    if not results:
        return None
    row_count = max(len(result.labeled_rows) for result in results)
    note = render_passage(
        "design.format_figure_note", is_truncated=len(results) > MAX_RESULTS or row_count > MAX_ACCURACY_ROWS
    )
    canvas = Canvas(
        len(results[:MAX_RESULTS]), compute_plot_height(min(row_count, MAX_ACCURACY_ROWS), 1), note
    )
    for result in results[:MAX_RESULTS]:
        labels, rows = zip(*result.labeled_rows[:MAX_ACCURACY_ROWS], strict=True)
        axes = draw_dot_panel(
            canvas,
            f"{result.change.baseline} against {result.change.level}",
            result.overall.model,
            labels,
            [build_series("accuracy", 0, pd.DataFrame(rows), "accuracy", range(len(rows)))],
            f"Accuracy by {ALL_MEASURES[result.overall.measure].label.lower()}",
            as_percent=True,
        )
        axes.axvline(0.5, color=MUTED_COLOR, lw=0.6)
    return ReportFigure("accuracy", "Accuracy", render_passage("accuracy.format_caption"), canvas)


def build_cell_series(
    means: pd.DataFrame, cells: Sequence, study: StudyMetadata, style: int, row_offset: float = 0
) -> PlotSeries:
    """Return the series of the condition means.

    Args:
        means: A table with one row per condition.
        cells: The level tuples to plot, in row order.
        study: The run's manifest.
        style: The index of the color and marker.
        row_offset: The downward offset, in rows.
    """
    levels = pd.MultiIndex.from_frame(means[list(map(get_factor_column, parse_factors(study)))])
    return build_series("mean", style, means.set_axis(levels), "mean", cells, row_offset)


def build_cell_labels(study: StudyMetadata) -> dict[tuple[str, ...], str]:
    """Return the multi-line label of each cell of the design of ``study``, keyed by its levels."""
    factors = parse_factors(study)
    cells = product(*(factor.levels for factor in factors))
    return {cell: _wrap_label(map(partial(get_level_label, study=study), factors, cell)) for cell in cells}


def compute_row_height(labels: Iterable[str]) -> float:
    """Return the row height in inches that fits each of the multi-line ``labels``."""
    return 0.16 + 0.125 * max(2, *(label.count("\n") + 1 for label in labels))


def _format_effect_lines(changes: Sequence[LevelChange]) -> list[str]:
    names = [f"{change.level} − {change.baseline}" for change in changes]
    return [names[0], *(f"by {name}" for name in names[1:])]


def _wrap_label(names: Iterable[str]) -> str:
    return "\n".join(textwrap.fill(name, _LABEL_LINE_LENGTH) for name in names)
