"""The step that runs the study's models on three public behavioral datasets, each as a nested study."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from clozeit.analysis.validation import behavioral_datasets as public
from clozeit.analysis.validation.participant_benchmarks import build_benchmark_tables
from clozeit.config.schema import Settings
from clozeit.config.sources import FileSource
from clozeit.core.public_data import fetch_dataset
from clozeit.models.queries import CAUSAL
from clozeit.output.results.csv_files import write_csv
from clozeit.pipeline.scoring.encoder import load_encoder
from clozeit.steps.job import Job
from clozeit.steps.loaders import deduplicate_checkpoints, load_checkpoints, load_encoder_checkpoint
from clozeit.steps.nested_study import run_study

_INHERITED_SETTINGS = ("models", "top_k", "frequency", "weights", "semantic_model", "device", "seed")


def run_step(job: Job) -> None:
    """Write the benchmark tables as CSV files to the output of ``job``."""
    checkpoints, settings = deduplicate_checkpoints(load_checkpoints(job)), job.settings
    model_directories = job.list_input_directories("model")
    all_models = [model_directories[index] for index in checkpoints]
    # Only these get whole passages: a masked model re-encodes the passage for each word, which takes hours.
    causal_models = [
        model_directories[index] for index, checkpoint in checkpoints.items() if checkpoint.kind == CAUSAL
    ]
    if isinstance(custom_list := settings.frequency.list, FileSource) and custom_list.path:
        job.track_file(custom_list.path)
    texts, times = fetch_dataset("meco_texts"), fetch_dataset("meco_times")
    fillers = public.read_gap_fillers(fetch_dataset("implicit_objects"))
    order_study = public.build_word_order_study(
        [fetch_dataset("accompl_training"), fetch_dataset("accompl_test")]
    )

    order_tables = _run_public_study(job, order_study, all_models)
    cloze_tables = _run_public_study(job, public.build_gap_filler_study(fillers), all_models)
    reading_time_tables = []
    for context, models in (("sentence", all_models), ("passage", causal_models)):
        if models:
            study = public.build_reading_time_study(texts, times, context == "passage")
            reading_time_tables.append(_run_public_study(job, study, models)["human"].assign(context=context))
    tables = build_benchmark_tables(
        [*reading_time_tables, public.compute_wilcox_gains(times)], order_tables, cloze_tables
    )
    encoder = load_encoder(load_encoder_checkpoint(job), job.threads)
    tables["gap_fillers_score"] = public.evaluate_filler_similarity(
        fillers, settings.weights, encoder, settings.seed
    )
    job.write_csv({f"{name}.csv": [table.dropna(axis=1, how="all")] for name, table in tables.items()})


def _run_public_study(job: Job, study: public.PublicStudy, models: list[Path]) -> dict[str, pd.DataFrame]:
    """Return the result tables of ``study`` for the model step outputs ``models``."""
    with TemporaryDirectory(dir=job.output_directory) as name:
        directory = Path(name).absolute()
        corpus_path, sheet_path = directory / "sentences.csv", directory / "people.csv"
        write_csv([study.corpus], corpus_path)
        write_csv([study.sheet], sheet_path)
        measures = {"measures": study.measures} if study.measures else {}
        config = {key: job.get_parameter(key) for key in _INHERITED_SETTINGS} | study.settings
        config["corpus"] = {"path": str(corpus_path), "genre": "prose"}
        config["human"] = {study.level: {"path": str(sheet_path), **measures}}
        settings = Settings.model_validate(config)
        tables = run_study(
            directory / "work", settings, models, job.threads, job.list_input_directories("encoder")
        )
    # The level is constant in each of these studies.
    return tables | {"human": tables["human"].drop(columns="level")}
