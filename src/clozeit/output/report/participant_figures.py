"""Figures of behavioral data: condition means beside a model's, and each measure against surprisal."""

from clozeit.analysis.stats.arrays import to_float_array
from clozeit.output.report.canvas import COLORS, Canvas, ReportFigure
from clozeit.output.report.design_figure import build_cell_labels, build_cell_series, compute_row_height
from clozeit.output.report.formatting import truncate_middle
from clozeit.output.report.labels import get_region_label, get_value_term
from clozeit.output.report.panels import MAX_DOTS, add_scatter_panel, compute_dot_size, draw_dot_panel
from clozeit.output.report.participants import build_participant_comparisons
from clozeit.output.report.selection import Tables, filter_rows, select_model_rows
from clozeit.output.report.signature import StudyMetadata
from clozeit.output.report.templating import render_passage
from clozeit.schema.columns import find_declared_term
from clozeit.schema.measures import ALL_MEASURES, MAIN_MEASURES

MAX_PANELS = 12
MAX_CELLS = 24
_TABLES_BY_LEVEL = {"token": "human_words", "sentence": "human_sentences", "gap": "human_gaps"}


def draw_participant_conditions(tables: Tables, study: StudyMetadata) -> ReportFigure | None:
    """Return the figure of participants' and models' condition means in ``tables``, or None without them.

    ``study`` gives each scale's direction. Harder is to the right in every panel, so two panels that agree
    have the same shape.
    """
    all_comparisons = build_participant_comparisons(tables, study)
    if not all_comparisons:
        return None
    labels_by_cell = build_cell_labels(study)
    cells, drawn_comparisons = list(labels_by_cell)[:MAX_CELLS], all_comparisons[: MAX_PANELS // 2]
    labels = [labels_by_cell[cell] for cell in cells]
    note = render_passage(
        "participants.format_conditions_note",
        is_truncated=len(drawn_comparisons) < len(all_comparisons) or len(cells) < len(labels_by_cell),
    )
    canvas = Canvas(2 * len(drawn_comparisons), max(1.2, compute_row_height(labels) * len(cells)), note)
    for comparison in drawn_comparisons:
        human_effects, model_effects = comparison.human_effects, comparison.model_effects
        human_key = {
            "human_level": comparison.level,
            "human_measure": human_effects.measure,
            "region": human_effects.region,
        }
        model_key = {
            "model": comparison.model,
            "measure": model_effects.measure,
            "region": model_effects.region,
        }
        measure = ALL_MEASURES[model_effects.measure]
        panels = (
            (
                "Participants",
                human_effects,
                "human_conditions",
                human_key,
                _format_measure_label(human_effects.measure, study),
            ),
            ("Model", model_effects, "conditions", model_key, f"{measure.label} ({measure.unit})"),
        )
        for style, (title, effects, table, key, label) in enumerate(panels):
            series = build_cell_series(filter_rows(tables[table], **key), cells, study, style)
            title, source = f"{title}: {get_region_label(effects.region)}", key.get("model", "participants")
            axes = draw_dot_panel(
                canvas, title, source, labels, [series], f"{label}, harder →", use_full_names=True
            )
            axes.xaxis.set_inverted(effects.direction > 0)
    return ReportFigure(
        "people_conditions",
        "Participants beside the model",
        render_passage("participants.format_conditions_caption"),
        canvas,
    )


def draw_participant_surprisal(tables: Tables, study: StudyMetadata) -> ReportFigure | None:
    """Return the scatter plots of each behavioral measure of ``study``, or None if ``tables`` has none."""
    if "human" not in tables:
        return None
    table = tables["human"]
    is_main_measure = table["measure"] == table["level"].map(MAIN_MEASURES)
    correlations = table[is_main_measure & (table["n"] > 1)].to_dict("records")
    if not correlations:
        return None
    is_truncated = len(correlations) > MAX_PANELS or any(
        correlation["n"] > MAX_DOTS for correlation in correlations
    )
    canvas = Canvas(
        len(correlations[:MAX_PANELS]),
        1.9,
        render_passage("participants.format_surprisal_note", is_truncated),
    )
    for correlation in correlations[:MAX_PANELS]:
        name, label = correlation["human_measure"], _format_measure_label(correlation["human_measure"], study)
        rows = select_model_rows(tables, _TABLES_BY_LEVEL[correlation["level"]], correlation["model"]).dropna(
            subset=[name, correlation["measure"]]
        )
        rows = rows.sample(min(len(rows), MAX_DOTS), random_state=0)
        title = f"{label}, by {correlation['level']}"
        axes = add_scatter_panel(
            canvas,
            title,
            correlation["model"],
            0.62,
            find_declared_term("", correlation["measure"]).label,
            label,
        )
        x, y = to_float_array(rows[correlation["measure"]]), to_float_array(rows[name])
        dots = axes.plot(x, y, "o", color=COLORS[0], ms=compute_dot_size(len(rows)), mew=0, alpha=0.65)
        canvas.add_legend(axes, dots, [render_passage("participants.format_legend_entry", correlation)], 1)
        axes.yaxis.set_label_coords(-0.16, 0.5)
    return ReportFigure(
        "people_surprisal",
        "Participants against surprisal",
        render_passage("participants.format_surprisal_caption"),
        canvas,
    )


def _format_measure_label(measure: str, study: StudyMetadata) -> str:
    return truncate_middle(get_value_term("human", "human_measure", measure, study).label, 26)
