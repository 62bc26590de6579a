"""Result tables as formatted text, shared by the HTML and LaTeX renderers."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import pandas as pd

from clozeit.output.report.formatting import MISSING_SYMBOL, format_number, format_p_value
from clozeit.output.report.labels import (
    ONLY_GENRE,
    format_control_label,
    get_column_term,
    get_genre_label,
    get_region_label,
    get_value_term,
)
from clozeit.output.report.signature import StudyMetadata
from clozeit.output.report.table_units import (
    PERCENT,
    PERCENTAGE_POINTS,
    format_cell,
    format_cell_interval,
    get_cell_suffixes,
)
from clozeit.output.results.cell_formatting import format_cells
from clozeit.schema.columns import Term, find_declared_term
from clozeit.schema.glossary import GLOSSARY_TERMS
from clozeit.schema.tables import RESULT_TABLES

NARROW_INTERVAL_WIDTH = 0.04  # a narrower median interval is formatted with three decimals
_MAIN_STATISTICS = ("estimate", "ratio", "similarity", "mean", "spearman")
# By section, the columns that move to the caption if they are constant.
_CAPTION_COLUMNS = {"design": ("measure", "region"), "accuracy": ("measure", "term")}
# The figures of published.csv that are the slides' main ratios, and those that are shown in percent.
_MAIN_RATIOS = (
    "masked_ratio",
    "hit_rate",
    "canonical_hit_rate",
    "canonicity_ratio",
    "low_to_high",
    "linguistic_score",
)
_PUBLISHED_PERCENTAGES = ("hit_rate", "canonical_hit_rate", "predicted_ratio", "outside_ratio")
_SLIDES_TERM = Term(
    "Slides", "The slides' figure: from their counts where they give them, and otherwise as printed."
)


@dataclass(frozen=True)
class FormattedColumn:
    """A formatted column of a table."""

    header: str
    values: list[str]
    is_numeric: bool = False
    intervals: Sequence[str] = ()  # "" where a value has none
    group: str = ""  # a header that spans this column and its neighbors
    meaning: str = ""
    terms: Sequence[Term] = ()  # the values that the legend defines
    is_highlighted: bool = False
    has_percentage_points: bool = False


@dataclass(frozen=True)
class TableView:
    """One model's rows of a result table, formatted for reading."""

    model: str  # "" for a table that no model affects
    columns: list[FormattedColumn]
    notes: list[str]
    note_numbers: list[list[int]]  # each row's 1-based indices into notes
    constant_terms: Sequence[Term] = ()  # values common to all rows, which move to the caption
    is_detail: bool = False  # whether it only supplements the table's other views

    @property
    def caption(self) -> str:
        """The model and the constant terms, joined by commas."""
        return ", ".join(filter(None, [self.model, *(constant.label for constant in self.constant_terms)]))

    @property
    def row_count(self) -> int:
        """The number of rows."""
        return len(self.note_numbers)


def build_table_views(name: str, table: pd.DataFrame, study: StudyMetadata) -> list[TableView]:
    """Return the views of the result ``table`` called ``name``: one or more per model of ``study``.

    A view has the declared columns, each interval beside its value, and the notes as footnotes.
    """
    if name == "canonicity":
        table = table[table["paired"] > 0]
    if name == "by_sentence":
        table = _select_sentence_columns(table)
    if name == "set_similarity" and not table["is_distance"].any():
        table = table.drop(columns="is_distance")
    if table.empty:
        return []
    if "genre" in table and {get_genre_label(genre, study) for genre in table["genre"]} == {ONLY_GENRE}:
        table = table.drop(columns="genre")
    if name == "sensitivity":
        table = table.assign(setting=list(map(format_control_label, table["setting"], table["value"])))
    models = table.groupby("model", sort=False) if "model" in table else [("", table)]
    if name == "published":
        return [view for model, rows in models for view in _build_published_views(str(model), rows, study)]
    return [
        _build_default_view(name, str(model), rows, subset.split(), study)
        for model, rows in models
        for subset in RESULT_TABLES[name].report_columns.split("|")
    ]


def collect_legend_terms(views: Sequence[TableView]) -> list[Term]:
    """Return the definition of each column, named value and symbol in ``views``."""
    columns = [column for view in views for column in view.columns]
    terms = [term for column in columns for term in (Term(column.header, column.meaning), *column.terms)]
    terms += [term for view in views for term in view.constant_terms]
    if any(any(column.intervals) for column in columns):
        terms.append(GLOSSARY_TERMS["interval"])
    if any(column.has_percentage_points for column in columns):
        terms.append(GLOSSARY_TERMS["points"])
    if any(MISSING_SYMBOL in column.values for column in columns):
        terms.append(GLOSSARY_TERMS["missing"])
    return [term for term in dict.fromkeys(terms) if term.meaning]


def find_interval_columns(table: pd.DataFrame, column: str) -> list[str]:
    """Return the names of the two interval columns of ``column`` in ``table``, or an empty list.

    The unprefixed ``ci_low`` and ``ci_high`` belong to the table's main statistic.
    """
    main_statistic = next((name for name in _MAIN_STATISTICS if name in table), None)
    prefix = "" if column == main_statistic and "ci_low" in table else f"{column}_"
    bounds = [f"{prefix}ci_low", f"{prefix}ci_high"]
    return bounds if all(bound in table for bound in bounds) else []


def _select_sentence_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of ``by_sentence`` that have targets, with only the slides' measures, each once."""
    table = table[table["masked"] > 0].drop(columns=["surprisal_bits", "order_effect_bits"])
    return table.drop(columns=["predicted", "cosine"]) if table["paired"].notna().all() else table


def _build_default_view(
    name: str, model: str, rows: pd.DataFrame, declared_columns: list[str], study: StudyMetadata
) -> TableView:
    """Return a view of ``rows``. Notes become footnotes unless ``declared_columns`` includes ``note``."""
    bounds = {bound for column in rows for bound in find_interval_columns(rows, column)}
    column_names = declared_columns or [column for column in rows if column not in {"model", "note", *bounds}]
    constant_terms = []
    for column in _CAPTION_COLUMNS.get(RESULT_TABLES[name].section, ()):
        if rows[column].nunique() == 1:
            column_names.remove(column)
            value = rows[column].iloc[0]
            constant_term = (
                Term(get_region_label(value))
                if column == "region"
                else get_value_term(name, column, value, study)
            )
            constant_terms.append(constant_term)
    filled_columns = [
        column for column in column_names if column in rows and any(map(_is_filled, rows[column].tolist()))
    ]
    columns = [_build_column(name, rows, column, study) for column in filled_columns]
    notes = rows["note"] if "note" in rows and "note" not in declared_columns else [""] * len(rows)
    return TableView(model, columns, *_index_footnotes([note] for note in notes), constant_terms)


def _is_filled(value: Any) -> bool:
    return pd.notna(value) and value != ""


def _index_footnotes(notes_by_row: Iterable[Iterable[str]]) -> tuple[list[str], list[list[int]]]:
    """Return the distinct notes, and each row's 1-based indices into them."""
    rows = [list(filter(_is_filled, notes)) for notes in notes_by_row]
    distinct = dict.fromkeys(note for notes in rows for note in notes)
    note_numbers = {note: note_number for note_number, note in enumerate(distinct, 1)}
    return list(distinct), [sorted({note_numbers[note] for note in notes}) for notes in rows]


def _build_column(name: str, table: pd.DataFrame, column: str, study: StudyMetadata) -> FormattedColumn:
    values, definition = table[column], get_column_term(name, column, study)
    make_column = partial(FormattedColumn, definition.label, meaning=definition.meaning)
    if pd.api.types.is_bool_dtype(values):
        return make_column(format_cells(values, lambda value: "yes" if value else "no", MISSING_SYMBOL))
    if not pd.api.types.is_numeric_dtype(values):
        value_terms = {
            value: get_value_term(name, column, value, study) for value in values.dropna().unique()
        }
        return make_column(
            format_cells(values, lambda value: value_terms[value].label), terms=list(value_terms.values())
        )
    if column.startswith("p_"):
        return make_column([format_p_value(value) for value in values], is_numeric=True)
    suffixes = get_cell_suffixes(name, table, column)
    decimals = 0 if pd.api.types.is_integer_dtype(values) else 2
    intervals = []
    if bounds := find_interval_columns(table, column):
        low, high = (table[bound].astype("float64") for bound in bounds)
        widths = (high - low)[[not suffix for suffix in suffixes]].dropna()
        if column == "delta_loglik" or (len(widths) and widths.median() < NARROW_INTERVAL_WIDTH):
            decimals = 3
        intervals = [format_cell_interval(*cell, decimals) for cell in zip(low, high, suffixes, strict=True)]
    format_value = cache(partial(format_cell, decimals=decimals))  # a long table repeats its values
    texts = list(map(format_value, values.tolist(), suffixes))
    return make_column(
        texts, is_numeric=True, intervals=intervals, has_percentage_points=PERCENTAGE_POINTS in suffixes
    )


def _build_published_views(model: str, rows: pd.DataFrame, study: StudyMetadata) -> list[TableView]:
    """Return a view of the slides' main ratios beside the study's, and detail views of the other figures."""
    is_main = rows["figure"].isin(_MAIN_RATIOS) & rows["ours"].notna().groupby(rows["figure"]).transform(
        "any"
    )
    main_rows = rows[is_main].assign(slides=rows["from_counts"].fillna(rows["printed"])[is_main])
    views = [_build_published_view(model, main_rows, ["slides", "ours"], study)] if is_main.any() else []
    for _, subset in rows[~is_main].groupby(rows["genre"] == "all"):
        view = _build_published_view(model, subset, ["printed", "from_counts", "ours"], study)
        views.append(replace(view, is_detail=bool(is_main.any())))
    return views


def _build_published_view(
    model: str, rows: pd.DataFrame, value_columns: list[str], study: StudyMetadata
) -> TableView:
    """Return a view with one row per published figure, and a group of ``value_columns`` per genre."""
    figures = rows.groupby("figure", sort=False)
    labels = figures["label"].first()
    columns = [
        FormattedColumn("Figure", labels.tolist(), meaning=find_declared_term("published", "figure").meaning)
    ]
    for genre, genre_rows in rows.groupby("genre", sort=False):
        group, study_genre = str(genre), genre_rows["our_genre"].iloc[0]
        if genre == "all":
            group = "All sentences"
        elif study_genre != genre:
            group += f" (here: {get_genre_label(study_genre, study)})"
        by_figure = genre_rows.set_index("figure").reindex(labels.index)
        for column in value_columns:
            term = _SLIDES_TERM if column == "slides" else find_declared_term("published", column)
            texts = [_format_published_value(*cell) for cell in by_figure[column].items()]
            columns.append(
                FormattedColumn(
                    term.label,
                    texts,
                    is_numeric=True,
                    group=group,
                    meaning=term.meaning,
                    is_highlighted=column == "ours",
                )
            )
    return TableView(model, columns, *_index_footnotes(figure_rows["note"] for _, figure_rows in figures))


def _format_published_value(figure: Hashable, value: float) -> str:
    if figure in _PUBLISHED_PERCENTAGES:
        return format_cell(value, PERCENT)
    is_count = figure not in _MAIN_RATIOS and float(value).is_integer()
    return format_number(value, 0 if is_count else 2)
