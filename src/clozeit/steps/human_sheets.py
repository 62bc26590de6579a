"""The step that validates participants' sheets. No prediction depends on it, so none is recomputed."""

import pandas as pd

from clozeit.config.human import ParticipantDataConfig
from clozeit.core.files import write_json
from clozeit.corpus.behavioral.loader import read_participant_data
from clozeit.steps.job import Job
from clozeit.steps.loaders import load_study_input


def run_step(job: Job) -> None:
    """Match the sheets to the sentences, and write their tables to the output of ``job``."""
    for path in job.get_parameter("human.files"):
        job.track_file(path)
    participant_data = read_participant_data(
        ParticipantDataConfig.model_validate(job.get_parameter("human")), load_study_input(job, "corpus")
    )
    for kind, table in participant_data.tables.items():
        job.write_table(kind, table)
        job.write_table(f"rows/{kind}", participant_data.rows[kind])
        job.write_table(f"package_rows/{kind}", participant_data.rows_with_exclusions[kind])
    warnings = participant_data.warning_log.build_anonymized_warnings()
    warning_rows = [(warning.sentence_id, warning.message) for warning in warnings]
    job.write_table("warnings", pd.DataFrame(warning_rows, columns=["sentence_id", "message"], dtype="str"))
    write_json(job.output_directory / "inputs.json", participant_data.checksums)
    write_json(
        job.output_directory / "exclusions.json",
        [exclusion._asdict() for exclusion in participant_data.exclusions],
    )
