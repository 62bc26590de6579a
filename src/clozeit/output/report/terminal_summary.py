"""The terminal summary at the end of a run: the notices, each model's answer, and one table."""

import re
import textwrap
from dataclasses import dataclass
from functools import partial

from clozeit.output.report.accuracy import build_accuracy_results
from clozeit.output.report.answer import format_answer
from clozeit.output.report.conditions import EffectResult, build_design_results
from clozeit.output.report.findings import build_model_findings
from clozeit.output.report.formatting import (
    format_integer,
    format_interval,
    format_number,
    format_percent,
    get_order_label,
    truncate_middle,
)
from clozeit.output.report.labels import relabel_genres
from clozeit.output.report.participants import build_participant_comparisons
from clozeit.output.report.selection import Tables
from clozeit.output.report.signature import StudyMetadata, get_models
from clozeit.output.report.templating import render_passage, render_template
from clozeit.schema.measures import ALL_MEASURES

MAX_ROWS = 24
LINE_WIDTH = 100
MAX_LABEL_LENGTH = 48
_ASCII_PUNCTUATION = str.maketrans("−–“”", '--""')  # not every terminal has these


@dataclass(frozen=True)
class TextTable:
    """Formatted rows of the result table ``name``. The first ``label_count`` columns identify a row."""

    name: str
    headers: list[str]
    rows: list[list[str]]
    label_count: int

    def format_rows(self, max_rows: int) -> str:
        """Return the headers and the first ``max_rows`` rows, aligned. Empty columns are omitted."""
        lines = [""] * (1 + len(self.rows[:max_rows]))
        for index, cells in enumerate(zip(self.headers, *self.rows[:max_rows], strict=True)):
            if any(cells[1:]):
                align, width = str.ljust if index < self.label_count else str.rjust, max(map(len, cells))
                lines = [f"{line}  {align(cell, width)}" for line, cell in zip(lines, cells, strict=True)]
        return "\n".join(line.rstrip() for line in lines)


def render_terminal_summary(tables: Tables, study: StudyMetadata) -> str:
    """Return the terminal summary of ``study``, from its result ``tables``."""
    tables, study = relabel_genres(tables, study)
    if len(tables.get("accuracy", ())):
        table = _build_accuracy_table(tables, study)
    elif study.get("design"):
        table = _build_effect_table(tables, study)
    else:
        table = _build_hit_table(tables, study)
    text = render_template(
        "terminal_summary.txt",
        study=study,
        answers={
            findings.model: format_answer(tables, study, findings)
            for findings in build_model_findings(tables, study)
        },
        table=table,
        wrap_text=partial(textwrap.fill, width=LINE_WIDTH, break_on_hyphens=False, break_long_words=False),
        MAX_ROWS=MAX_ROWS,
    )
    text = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)  # user text may have escape sequences
    return re.sub(r"\n{3,}", "\n\n", text).translate(_ASCII_PUNCTUATION).strip()


def _format_model_label(model: str, study: StudyMetadata) -> str:
    """Return the last part of the name ``model`` if that identifies it, or nothing for a sole model."""
    short_names = [name.rpartition("/")[2] for name in get_models(study)]
    if len(short_names) == 1:
        return ""
    return model.rpartition("/")[2] if len(set(short_names)) == len(short_names) else model


def _build_hit_table(tables: Tables, study: StudyMetadata) -> TextTable:
    keys = ["model", "genre", "order"]
    cells = tables["predicted_words"].merge(tables["linguistic_score"], on=keys, suffixes=("", "_score"))
    has_pairs = bool(study["corpus"]["pairs"])
    rows = [
        [
            _format_model_label(cell["model"], study),
            truncate_middle(cell["genre"], 20),
            get_order_label(cell["order"]) if has_pairs else "",
            format_integer(cell["masked"]),
            format_integer(cell["predicted"]),
            format_percent(cell["ratio"]),
            format_interval(100 * cell["ci_low"], 100 * cell["ci_high"], 1),
            format_number(cell["surprisal_bits"]),
            format_number(cell["ratio_score"]),
        ]
        for cell in cells.to_dict("records")
    ]
    headers = [*keys, "masked", "hits", "rate", "95% interval", "surprisal", "score"]
    return TextTable("predicted_words", headers, rows, label_count=3)


def _format_effect_label(effect: EffectResult) -> str:
    if effect.is_interaction:
        return " by ".join(f"{change.factor} ({change.level})" for change in effect.changes)
    return effect.label


def _build_effect_table(tables: Tables, study: StudyMetadata) -> TextTable:
    results = build_design_results(tables, study)
    comparisons = build_participant_comparisons(tables, study)
    has_one_result = len({(result.region, result.measure) for result in results}) == 1
    rows = []
    for result in results:
        measure = ALL_MEASURES[result.measure]
        result_comparisons = [comparison for comparison in comparisons if comparison.is_about(result)]
        rows += [
            [
                _format_model_label(result.model, study),
                "" if has_one_result else truncate_middle(f"{measure.label}, {result.region}", 32),
                truncate_middle(_format_effect_label(effect), MAX_LABEL_LENGTH),
                render_passage("design.format_statistics", effect.row, measure.unit),
                render_passage("participants.list_outcomes", result_comparisons, index),
            ]
            for index, effect in enumerate(result.effects)
        ]
    headers = ["model", "measure", "effect", "estimate [95% interval]", "participants"]
    return TextTable("contrasts", headers, rows, label_count=5)


def _build_accuracy_table(tables: Tables, study: StudyMetadata) -> TextTable:
    rows = []
    for model in get_models(study):
        results = build_accuracy_results(tables, study, model)
        for result in results:
            comparison = f"{result.change.level}, {ALL_MEASURES[result.overall.measure].label.lower()}"
            rows += [
                [
                    _format_model_label(model, study),
                    truncate_middle(comparison, MAX_LABEL_LENGTH) if len(results) > 1 else "",
                    truncate_middle(label, MAX_LABEL_LENGTH),
                    render_passage("accuracy.format_accuracy", row),
                    render_passage("accuracy.format_counts", row),
                ]
                for label, row in result.labeled_rows
            ]
    headers = ["model", "comparison", "pairs", "accuracy [95% interval]", "correct"]
    return TextTable("accuracy", headers, rows, label_count=5)
