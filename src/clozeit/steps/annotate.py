"""The step that tags the sentences and selects their targets."""

from dataclasses import asdict
from functools import partial

import pandas as pd

from clozeit.core.files import read_json, write_json
from clozeit.corpus.lineation import build_line_rows
from clozeit.corpus.marked_sheet import MARKED_SHEET_COLUMNS, build_marked_sheet
from clozeit.italian.resources.spacy_model import resolve_model_directory
from clozeit.pipeline.annotation.corpus_summary import describe_corpus
from clozeit.pipeline.annotation.spans import build_span_rows
from clozeit.pipeline.annotation.targets import annotate_corpus
from clozeit.pipeline.annotation.user_columns import build_user_column_rows
from clozeit.steps.job import Job
from clozeit.steps.loaders import load_study_input
from clozeit.steps.process_pool import map_in_processes


def run_step(job: Job) -> None:
    """Write the annotation tables and the corpus metadata to the output of ``job``."""
    corpus = load_study_input(job, "corpus")
    settings = job.settings
    parallel_map = partial(map_in_processes, threads=job.threads)
    annotation = annotate_corpus(
        corpus, settings.scrambled, settings.seed, settings.targets == "all", parallel_map
    )
    for table in ("texts", "word_forms", "targets", "dependencies"):
        job.write_table(table, getattr(annotation, table))
    job.write_table("spans", build_span_rows(corpus))
    job.write_table(
        "warnings",
        pd.DataFrame(
            [(warning.sentence_id, warning.message) for warning in corpus.warnings],
            columns=["sentence_id", "message"],
            dtype="str",
        ),
    )
    job.write_table("warnings", annotation.warnings)
    job.write_table("results/doubtful_words", annotation.doubtful_words)
    user_columns = {sentence.id: sentence.user_columns for sentence in corpus.sentences}
    job.write_table("user_columns", build_user_column_rows(user_columns))
    if corpus.skipped:
        job.write_table("results/skipped", pd.DataFrame(map(asdict, corpus.skipped)))
    if verse_lines := build_line_rows(corpus):
        job.write_table("results/verse_lines", pd.DataFrame(verse_lines))
    if marked_rows := build_marked_sheet(corpus):
        job.write_table(
            "results/marked_sentences", pd.DataFrame(marked_rows, columns=list(MARKED_SHEET_COLUMNS))
        )
    tagger_info = read_json(resolve_model_directory() / "meta.json")
    metadata = {
        "spacy_model": f"{tagger_info['lang']}_{tagger_info['name']} {tagger_info['version']}",
        "inputs": corpus.checksums,
        "corpus": describe_corpus(corpus, load_study_input(job, "experiment"))
        | {
            "doubtful_words": len(annotation.doubtful_words),
            "has_extra_targets": not annotation.targets["in_main_figures"].all(),
        },
    }
    write_json(job.output_directory / "facts.json", metadata)
