"""The step that validates the measures against human ratings, gold annotation and simulation."""

from clozeit.analysis.validation import annotation, markit, simlex, simulation
from clozeit.analysis.validation.behavioral_datasets import evaluate_filler_similarity, read_gap_fillers
from clozeit.core.public_data import fetch_dataset
from clozeit.pipeline.scoring.encoder import load_encoder
from clozeit.steps.job import Job
from clozeit.steps.loaders import load_encoder_checkpoint
from clozeit.steps.process_pool import open_parallel_map


def run_step(job: Job) -> None:
    """Write the validation tables as CSV files to the output of ``job``."""
    seed, encoder = job.settings.seed, load_encoder(load_encoder_checkpoint(job), job.threads)
    fillers = read_gap_fillers(fetch_dataset("implicit_objects"))
    # First, so that the memory of the processes is not added to that of the lexicons and the encoder.
    with open_parallel_map(job.threads) as map_function:
        simulation_table = simulation.run_simulation(seed, map_function=map_function)
    tables = {
        "similarity": simlex.evaluate_semantic_similarity(encoder),
        "gap_fillers_score": evaluate_filler_similarity(fillers, job.settings.weights, encoder, seed),
        "annotation": annotation.evaluate_annotation(seed),
        "constructions": markit.evaluate_constructions(),
        "simulation": simulation_table,
    }
    job.write_csv({f"{name}.csv": [table] for name, table in tables.items()})
