"""The step that writes each cloze list as a workbook for participants and as CSV for survey tools."""

from clozeit.analysis.tables.questionnaire import build_answer_sheet, build_cloze_lists
from clozeit.output.results.cloze_sheet import write_cloze_sheet
from clozeit.output.results.list_files import SENTENCE_COLUMN, escape_stimulus
from clozeit.steps.job import Job
from clozeit.steps.loaders import load_study_input


def run_step(job: Job) -> None:
    """Write the questionnaire's lists and their summary line to the output of ``job``."""
    texts, targets = job.read_table("annotate", "texts"), job.read_table("annotate", "targets")
    lists = build_cloze_lists(texts, targets, load_study_input(job, "experiment"), job.settings.seed)
    digit_count = len(str(len(lists)))
    lists_by_name = {f"list-{number:0{digit_count}}": rows for number, rows in enumerate(lists, 1)}
    sheets = {
        name: build_answer_sheet(rows).rename(columns={"text": SENTENCE_COLUMN})
        for name, rows in lists_by_name.items()
    }
    job.write_csv({f"{name}.csv": [rows.map(escape_stimulus)] for name, rows in sheets.items()})
    for name, rows in lists_by_name.items():
        blinded_rows = rows.assign(target_id=[f"word {position}" for position in rows["position"]])
        write_cloze_sheet(build_answer_sheet(blinded_rows), job.output_directory / f"files/{name}.xlsx")
    (job.output_directory / "headline.txt").write_text(
        f"Lists: {len(lists):,}, with {len(lists[0]):,} gaps each. Give each participant one list, as a "
        "workbook: in the CSV files, target_id names the missing word.",
        encoding="utf-8",
    )
