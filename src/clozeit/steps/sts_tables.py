"""The step that evaluates set similarity on STS 2012 to 2016, and on Italian STS-B with the models."""

from clozeit.analysis.set_similarity import sts
from clozeit.steps.job import Job
from clozeit.steps.loaders import deduplicate_checkpoints, load_checkpoints
from clozeit.steps.process_pool import open_parallel_map


def run_step(job: Job) -> None:
    """Write the evaluation tables as CSV files to the output of ``job``."""
    checkpoints = list(deduplicate_checkpoints(load_checkpoints(job)).values())
    job.track_file(job.settings.sts_vectors)
    with open_parallel_map(job.threads) as map_function:
        tables = sts.build_sts_tables(checkpoints, job.settings.sts_vectors, map_function)
    job.write_csv({f"{name}.csv": [frame] for name, frame in tables.items()})
