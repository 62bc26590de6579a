"""``report.html``: one self-contained file with its style, scripts, figures and data."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import pandas as pd

from clozeit.output.report.answer import format_answer, is_poem_study
from clozeit.output.report.citations import AUTHORS, REFERENCES, TITLE, format_bibtex
from clozeit.output.report.conditions import build_design_results
from clozeit.output.report.controls import CAVEAT_TERMS
from clozeit.output.report.downloads import DownloadLink, build_download
from clozeit.output.report.explorer import build_explorer
from clozeit.output.report.figures import draw_figures
from clozeit.output.report.findings import build_model_findings, group_claim_rows, has_claims, is_replication
from clozeit.output.report.items import build_item_list
from clozeit.output.report.labels import relabel_genres
from clozeit.output.report.latex import render_latex
from clozeit.output.report.methods import build_methods
from clozeit.output.report.participants import OUTCOME_TERMS, build_participant_comparisons
from clozeit.output.report.poems import build_poems
from clozeit.output.report.selection import Tables
from clozeit.output.report.signature import StudyMetadata, get_models
from clozeit.output.report.table_views import TableView, build_table_views, collect_legend_terms
from clozeit.output.report.templating import render_template
from clozeit.output.results.csv_files import serialize_csv
from clozeit.schema.contrasts import NO_CONSTRUCTION
from clozeit.schema.tables import RESULT_TABLES

MAX_ROWS = 200  # per table in the page; its CSV file has all rows
MAX_EMBEDDED_ROWS = 10_000  # a longer table is no download, since each row adds 400 bytes to the page
# The sections, tables and figures that only a replication of the slides displays.
_REPLICATION_ONLY = (
    *("slides", "controls", "sets", "constructions", "account", "account_gap"),
    *("hits", "surprisal_frequency", "parts_chance", "models"),
)
# The first of these that exists follows the answer.
_MAIN_FIGURES = ("accuracy", "people_conditions", "conditions", "account")
_OPT_IN_TABLES = ("by_class", "support", "sensitivity")  # empty unless a setting or a claim requests them


@dataclass(frozen=True)
class ReportTable:
    """A result table as the page displays it."""

    name: str
    views: list[TableView]
    downloads: list[DownloadLink]


def write_report(results: Tables, study: StudyMetadata, output_directory: Path, r_script: str = "") -> None:
    """Write ``report.html``, ``figures/`` and ``latex/`` for ``results`` and ``study``.

    They are written to ``output_directory``. The page embeds them, and ``r_script``, as downloads.
    """
    sections = _write_tables(results, study, output_directory / "latex")
    tables, study = relabel_genres(results, study)
    all_findings, design = build_model_findings(tables, study), build_design_results(tables, study)
    comparisons = build_participant_comparisons(tables, study)
    figures = {
        figure.name: figure
        for figure in draw_figures(tables, study, output_directory / "figures")
        if _is_relevant(figure.name, study)
    }
    table_names = [table.name for section in sections.values() for table in section]
    methods = build_methods(tables, study, table_names, list(figures))
    shows_poems_first = is_poem_study(tables, study, all_findings[0])
    main_figure = ratio_table = None
    if not shows_poems_first:
        main_figure = next((figures.pop(name) for name in _MAIN_FIGURES if name in figures), None)
        ratio_table = _pop_ratio_table(sections, study)
    caveat_kinds = {
        claim.caveats[0].kind for findings in all_findings for claim in findings.claims if claim.caveats
    }
    outcomes = {effect.outcome for comparison in comparisons for effect in comparison.effects}
    explorer_data = build_explorer(tables, study)
    warnings = tables.get("warnings", pd.DataFrame())
    page = render_template(
        "page.html",
        study=study,
        models=list(get_models(study)),
        answers={findings.model: format_answer(tables, study, findings) for findings in all_findings},
        is_poem_study=shows_poems_first,
        main_figure=main_figure,
        ratio_table=ratio_table,
        design=design,
        comparisons_by_result=[
            [comparison for comparison in comparisons if comparison.is_about(result)] for result in design
        ],
        effect_terms=[term for term in OUTCOME_TERMS if term.label in outcomes],
        caveat_terms=[term for term in CAVEAT_TERMS if term.label in caveat_kinds],
        items=build_item_list(tables, study, design),
        all_findings=all_findings if has_claims(tables, study) and not shows_poems_first else [],
        claim_rows_by_claim=group_claim_rows(all_findings),
        is_replication=is_replication(study),
        collect_legend_terms=collect_legend_terms,
        sections=sections,
        max_rows=MAX_ROWS,
        figures=list(figures.values()),
        explorer=explorer_data,
        poems=build_poems(tables, study, explorer_data.sentence_ids, output_directory / "figures" / "poems"),
        warnings=warnings.head(MAX_ROWS).fillna("").to_dict("records"),
        warning_count=len(warnings),
        warnings_file=build_download("warnings.csv", serialize_csv(warnings)),
        methods=methods,
        AUTHORS=AUTHORS,
        TITLE=TITLE,
        REFERENCES=REFERENCES,
        bibtex=build_download("clozeit.bib", format_bibtex(study["versions"]["clozeit"]).encode()),
        r_script=build_download("analysis.R", r_script.encode()),
        read_asset=_read_asset,
    )
    (output_directory / "report.html").write_text(page, encoding="utf-8", newline="\n")


def _read_asset(name: str) -> str:
    return files("clozeit.output.report").joinpath("assets", name).read_text(encoding="utf-8")


def _write_tables(results: Tables, study: StudyMetadata, output_directory: Path) -> dict[str, list]:
    """Write each summary table as LaTeX, and return the tables of each section of the page."""
    output_directory.mkdir(parents=True, exist_ok=True)
    sections: dict[str, list[ReportTable]] = {}
    for name, declaration in RESULT_TABLES.items():
        if name not in results or not (declaration.section or declaration.directory):
            continue
        table = results[name].drop(columns=declaration.report_flags.split())
        views = build_table_views(name, table, study)
        source = render_latex(name, views, study).encode()
        if declaration.directory:
            (output_directory / f"{name}.tex").write_bytes(source)
        if declaration.section and views and _should_display_table(name, table, study):
            downloads = []
            if len(table) <= MAX_EMBEDDED_ROWS:
                downloads.append(build_download(f"{name}.csv", serialize_csv(table)))
                downloads.append(build_download(f"{name}.tex", source))
            sections.setdefault(declaration.section, []).append(ReportTable(name, views, downloads))
    return sections


def _pop_ratio_table(sections: dict[str, list[ReportTable]], study: StudyMetadata) -> ReportTable | None:
    """Remove the table that follows the answer from ``sections``, and return it.

    That is the slides' ratios if ``study`` has a genre to set beside them, and otherwise the hit rates.
    """
    has_compared_genre = not set(study["settings"]["compare"]).isdisjoint(study["corpus"]["genres"])
    name = "published" if has_compared_genre else "predicted_words"
    tables = sections.get("slides", [])
    return next((tables.pop(index) for index, table in enumerate(tables) if table.name == name), None)


def _is_relevant(name: str, study: StudyMetadata) -> bool:
    """Return False if the table or figure ``name`` belongs to a replication, and ``study`` is not one."""
    if is_replication(study) or name in _OPT_IN_TABLES:
        return True
    section = RESULT_TABLES[name].section if name in RESULT_TABLES else None
    return name not in _REPLICATION_ONLY and section not in _REPLICATION_ONLY


def _should_display_table(name: str, table: pd.DataFrame, study: StudyMetadata) -> bool:
    if name == "constructions" and not (table["construction"] != NO_CONSTRUCTION).any():
        return False
    return _is_relevant(name, study)
