"""The step that computes the ratio and set-similarity tables, and describes the study for the manifest."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from clozeit.analysis.set_similarity.candidate_sets import build_set_similarity_tables, select_top_candidates
from clozeit.analysis.tables.descriptive import build_descriptive_tables
from clozeit.analysis.tables.design_summary import describe_design
from clozeit.analysis.tables.pairs import select_main_targets
from clozeit.analysis.tables.support import build_support_table
from clozeit.config.schema import Settings
from clozeit.core.files import read_json, write_json
from clozeit.models.prepared import load_embeddings
from clozeit.output.results.manifest import FORMAT_VERSION, EncoderIdentity, StudyDescription
from clozeit.pipeline.annotation.frequency import load_frequencies
from clozeit.schema.keys import DOCUMENT_CLUSTER, TARGET_KEY
from clozeit.shipped import shipped
from clozeit.steps.job import Job, read_parts
from clozeit.steps.loaders import (
    deduplicate_checkpoints,
    load_checkpoints,
    load_encoder_checkpoint,
    load_study_input,
)


def run_step(job: Job) -> None:
    """Write the descriptive tables, the warnings and ``study.json`` to the output of ``job``."""
    list_metadata = read_json(job.get_input_path("frequency") / "list.json")
    _write_ratios(job, list_metadata)
    if job.list_parts("score", "links") and len(links := job.read_table("score", "links")):
        job.write_table("results/support", build_support_table(links))
    if job.settings.set_methods:
        _write_set_similarity(job)
    warnings = pd.concat([job.read_table("annotate", "warnings"), job.read_table("score", "warnings")])
    job.write_table("results/warnings", warnings.drop_duplicates())
    write_json(job.output_directory / "study.json", _describe_study(job, list_metadata))


def _write_ratios(job: Job, list_metadata: dict[str, Any]) -> None:
    job.get_parameter("shipped")
    tables = build_descriptive_tables(
        job.read_table("score", "results/words"),
        job.read_table("frequency", "results/word_forms"),
        job.read_table("score", "form_pieces"),
        pd.read_csv(shipped("data/published.csv")),
        job.settings.compare,
    )
    cutoff = pd.Series(list_metadata["count_at_cutoff"], index=tables["dictionary"].index, dtype="float64")
    tables["dictionary"] = tables["dictionary"].assign(
        frequency_list=list_metadata["list"], count_at_cutoff=cutoff
    )
    for name, frame in tables.items():
        job.write_table(f"results/{name}", frame)


def _write_set_similarity(job: Job) -> None:
    methods = job.settings.set_methods
    frequencies = None
    if any(method.startswith("sif") for method in methods):
        frequencies = load_frequencies(job.settings.frequency, load_study_input(job, "frequency_list"))
    for model_index, checkpoint in deduplicate_checkpoints(load_checkpoints(job)).items():
        model_job = job.select_model(model_index)
        words = model_job.read_table(
            "score", "results/words", [*TARGET_KEY, "genre", "zipf", DOCUMENT_CLUSTER, "in_main_figures"]
        )
        words = select_main_targets(words).merge(model_job.read_table("score", "piece_ids"), on=TARGET_KEY)
        columns = [*TARGET_KEY, "candidate_rank", "candidate", "piece_id", "is_word"]
        candidates = read_parts(
            model_job.list_parts("score", "results/candidates"), columns, select_top_candidates
        )
        tables = build_set_similarity_tables(
            checkpoint.name,
            words,
            candidates,
            load_embeddings(checkpoint),
            methods,
            job.settings.seed,
            frequencies,
        )
        job.write_table("results/set_similarity", tables["set_similarity"])
        job.write_table("results/set_similarity_sentences", tables["set_similarity_sentences"])


def _describe_study(job: Job, list_metadata: dict[str, Any]) -> StudyDescription:
    metadata = read_json(job.get_input_path("annotate") / "facts.json")
    inputs, exclusions = metadata["inputs"], []
    for directory in job.list_input_directories("human_sheets"):
        inputs |= read_json(directory / "inputs.json")
        exclusions = read_json(directory / "exclusions.json")
    design = load_study_input(job, "experiment")
    semantic_model = None
    if encoder := load_encoder_checkpoint(job):
        semantic_model = EncoderIdentity(
            name=encoder.name, revision=encoder.revision, fingerprint=encoder.fingerprint
        )
    settings = {key: job.get_parameter(key) for key in Settings.model_fields}
    if job.settings.human:
        settings["human"] = job.settings.human.anonymize().model_dump(mode="json")
    return StudyDescription(
        format_version=FORMAT_VERSION,
        versions=job.get_parameter("versions") | {"spacy_model": metadata["spacy_model"]},
        models=[
            {key: value for key, value in asdict(checkpoint).items() if key != "directory"}
            for checkpoint in load_checkpoints(job)
        ],
        semantic_model=semantic_model,
        frequency=list_metadata,
        design=describe_design(design, metadata["corpus"]["genre_names"]) if design else None,
        inputs=inputs,
        corpus=metadata["corpus"],
        human_exclusions=exclusions,
        settings=settings,
    )
