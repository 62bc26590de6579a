"""The step that scores one model's candidates by shard, and joins the word and sentence tables."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa

from clozeit.core.files import make_slug
from clozeit.models.prepared import load_embeddings
from clozeit.models.queries import CAUSAL
from clozeit.output.results.embeddings import write_embeddings
from clozeit.pipeline.annotation.frequency import load_frequencies
from clozeit.pipeline.rows import add_dependency_relations, add_model_column
from clozeit.pipeline.scored_tables import build_scored_tables
from clozeit.pipeline.scoring.encoder import load_encoder
from clozeit.pipeline.scoring.scorer import Scorer
from clozeit.schema.keys import TARGET_KEY
from clozeit.schema.tables import RESULT_COLUMNS
from clozeit.steps.job import Job, read_parts
from clozeit.steps.loaders import (
    deduplicate_checkpoints,
    load_checkpoints,
    load_encoder_checkpoint,
    load_study_input,
)
from clozeit.steps.process_pool import open_process_pool

_INTERMEDIATE_TABLES = ("by_weights", "form_pieces", "piece_ids")


def run_step(job: Job) -> None:
    """Write the scored tables and the embeddings to the output of ``job``."""
    checkpoints, settings = load_checkpoints(job), job.settings
    checkpoint = deduplicate_checkpoints(checkpoints).get(job.destination.model_index or 0)
    if checkpoint is None:
        return
    frequencies = load_frequencies(settings.frequency, load_study_input(job, "frequency_list"))
    encoder = load_encoder(load_encoder_checkpoint(job), job.threads)
    scorer = Scorer(frequencies, settings.weights, settings.seed, checkpoint, encoder)
    model, has_causal_model = checkpoint.name, any(other.kind == CAUSAL for other in checkpoints)
    targets, texts = job.read_table("frequency", "targets"), job.read_table("annotate", "texts")
    target_ids: dict[tuple[str, str], Sequence[int]] = {}
    candidate_ids: dict[str, int] = {}

    def score_shard(predictions: dict[str, pd.DataFrame]) -> None:
        shard = build_scored_tables(model, texts, targets, predictions, scorer, frequencies, has_causal_model)
        for name, frame in shard.tables.items():
            job.write_table(name if name in _INTERMEDIATE_TABLES else f"results/{name}", frame)
        job.write_table("warnings", predictions["warnings"])
        if "links" in predictions:
            dependencies = job.read_table("annotate", "dependencies")
            links = add_model_column(add_dependency_relations(predictions["links"], dependencies), model)
            job.write_table("links", links)
            job.write_table("results/links", links[RESULT_COLUMNS["links"]])
        target_ids.update(shard.target_token_ids)
        candidate_ids.update(shard.candidate_token_ids)

    # A shard without sentences has no table.
    directories = [path for path in job.list_input_directories("predict") if (path / "candidates").is_dir()]
    with _open_encoder_executor(job.threads, len(directories)) as executor:
        scorer.prepare_shards((_read_candidates(directory, targets) for directory in directories), executor)
    for directory in directories:
        score_shard(_read_shard(directory))

    embeddings_path = job.output_directory / "files" / "embeddings" / f"{make_slug(model)}.npz"
    write_embeddings(embeddings_path, model, load_embeddings(checkpoint), target_ids, candidate_ids)


@contextmanager
def _open_encoder_executor(threads: int, shard_count: int) -> Iterator[Executor | None]:
    """Yield the executor on which the encoder runs beside the scoring, whose Python code uses one core.

    A thread contends with that code for the GIL. A process does not, but takes seconds to start.
    """
    if threads == 1:
        yield None
    elif shard_count > 1:
        with open_process_pool(1) as pool:
            yield pool
    else:
        executor = ThreadPoolExecutor(max_workers=1)
        try:
            yield executor
        finally:
            executor.shutdown(cancel_futures=True)


def _read_candidates(directory: Path, targets: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the rows of ``targets`` that belong to the shard in ``directory``, and their candidates."""
    candidates = read_parts(_list_parts(directory / "candidates"), [*TARGET_KEY, "candidate", "is_word"])
    return targets[targets["sentence_id"].isin(candidates["sentence_id"].unique())], candidates


def _list_parts(table_directory: Path) -> list[Path]:
    return sorted(table_directory.glob("[!.]*"))


def _read_shard(directory: Path) -> dict[str, pd.DataFrame]:
    tables = {table.name: read_parts(_list_parts(table)) for table in directory.iterdir() if table.is_dir()}
    pa.default_memory_pool().release_unused()  # scoring allocates outside this pool
    return tables
