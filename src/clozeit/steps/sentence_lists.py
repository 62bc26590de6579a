"""The step that writes the lists of whole sentences for participants."""

from clozeit.analysis.tables.lists import build_sentence_lists
from clozeit.output.results.list_files import write_stimulus_list
from clozeit.steps.job import Job
from clozeit.steps.loaders import load_study_input


def run_step(job: Job) -> None:
    """Write the lists and their summary line to the output of ``job``."""
    lists = build_sentence_lists(
        load_study_input(job, "corpus"), load_study_input(job, "experiment"), job.settings.seed
    )
    for number, rows in enumerate(lists, 1):
        write_stimulus_list(rows, job.output_directory / f"files/list-{number:02}.csv")
    filler_count = lists[0]["item"].eq("").sum()
    (job.output_directory / "headline.txt").write_text(
        f"Lists: {len(lists):,}, with {len(lists[0]):,} sentences each. Fillers in each: {filler_count:,}. "
        "Give each participant one list: its CSV file is for PCIbex and PsychoPy, and its JSON file for "
        "jsPsych.",
        encoding="utf-8",
    )
