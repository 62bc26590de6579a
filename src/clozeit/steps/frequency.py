"""The step that looks up every word in the frequency list."""

from dataclasses import asdict

from clozeit.core.files import write_json
from clozeit.pipeline.annotation.frequency import load_frequencies
from clozeit.pipeline.annotation.target_frequencies import join_frequencies
from clozeit.steps.job import Job
from clozeit.steps.loaders import load_study_input


def run_step(job: Job) -> None:
    """Write the word frequencies and the list's metadata to the output of ``job``."""
    frequencies = load_frequencies(job.settings.frequency, load_study_input(job, "frequency_list"))
    forms, targets = job.read_table("annotate", "word_forms"), job.read_table("annotate", "targets")
    tables = join_frequencies(frequencies, forms, targets)
    job.write_table("targets", tables.targets)
    job.write_table("results/word_forms", tables.word_forms)
    write_json(
        job.output_directory / "list.json", frequencies.describe() | {"coverage": asdict(tables.coverage)}
    )
    write_json(job.output_directory / "most_frequent.json", frequencies.ranked_words[:1000])
