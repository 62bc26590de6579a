"""The step that writes the report, its figures, the LaTeX tables and the terminal summary."""

from clozeit.core.files import read_json
from clozeit.output.report.explorer import select_eligible_sentences
from clozeit.output.report.page import write_report
from clozeit.output.report.terminal_summary import render_terminal_summary
from clozeit.steps.job import Job, read_parts
from clozeit.steps.published_tables import build_analysis_script


def run_step(job: Job) -> None:
    """Write the report's files and the summary to the output of ``job``."""
    study = read_json(job.get_input_path("tables") / "study.json")
    parts_by_table = job.collect_result_parts()
    explorer_ids = select_eligible_sentences(
        read_parts(parts_by_table["sentences"], ["sentence_id", "genre"])
    )
    tables = {}
    for name, paths in parts_by_table.items():
        if name in ("candidates", "word_candidates", "word_forms", "links"):  # only the explorer reads them
            tables[name] = read_parts(
                paths, row_filter=lambda part: part[part.sentence_id.isin(explorer_ids)]
            )
        else:
            tables[name] = read_parts(paths)
    report_directory = job.output_directory / "files"
    report_directory.mkdir()
    write_report(tables, study, report_directory, build_analysis_script(job))
    (job.output_directory / "headline.txt").write_text(
        render_terminal_summary(tables, study), encoding="utf-8"
    )
