"""``clozeit reorder``: convert a completed sheet of sentence pairs to a reorder file."""

import sys
from argparse import Namespace

import pandas as pd

from clozeit.config.sources import FileSource, SheetSource
from clozeit.core.diagnostics import Diagnostic
from clozeit.core.errors import ClozeitError
from clozeit.core.files import write_atomically
from clozeit.core.messages import raise_if_errors
from clozeit.corpus.loader import find_duplicate_ids
from clozeit.corpus.raw_records import DiagnosticCollector
from clozeit.corpus.readers.sheet import read_sheet
from clozeit.corpus.reorder import build_reorder_rows, read_reorder_file
from clozeit.corpus.selection import resolve_id_selectors
from clozeit.corpus.sentences import NO_GENRE, read_sentences
from clozeit.output.results.csv_files import write_csv
from clozeit.schema.records import CANONICAL


def run_command(args: Namespace) -> None:
    """Write the canonical orders in ``args.sheet`` to ``args.file``, as word positions."""
    if args.file.suffix.lower() != ".csv":
        raise ClozeitError(
            Diagnostic(
                f"The output file {args.file} is not a .csv file", hint=f"name it {args.file.stem}.csv"
            )
        )
    if args.file.exists() and not _is_reorder_file(str(args.file)):
        raise ClozeitError(
            Diagnostic(f"{args.file} is not a reorder file, so it was not replaced", hint="name a new file")
        )
    collector = DiagnosticCollector()
    records = read_sheet(SheetSource(path=str(args.sheet)), collector)
    sentences = read_sentences(records, collector, "", NO_GENRE)
    errors = collector.errors + find_duplicate_ids(sentences)
    for record in records:
        if CANONICAL in record.cells and (
            missing_fields := sorted({"id", "noncanonical"} - set(record.cells))
        ):
            errors.append(
                Diagnostic(
                    f"{missing_fields[0]} is missing",
                    "copy it from the corpus's results",
                    record.sentence_location,
                )
            )
    raise_if_errors(errors)
    if args.ids:
        ids = resolve_id_selectors([sentence.id for sentence in sentences], args.ids, str(args.sheet))
        sentences = [sentence for sentence in sentences if sentence.id in ids]
    rows = build_reorder_rows(
        [sentence for sentence in sentences if len(sentence.versions) == 2], args.credit
    )
    if not rows:
        raise ClozeitError(
            Diagnostic(f"{args.sheet} has no pair", hint="fill in the column canonical, beside noncanonical")
        )
    with write_atomically(args.file) as temporary_path:
        write_csv([pd.DataFrame(rows, dtype="str")], temporary_path)
    for warning in collector.warnings:
        id_suffix = f" (id {warning.sentence_id})" if warning.sentence_id else ""
        print(f"Warning{id_suffix}: {warning.message}", file=sys.stderr)
    unpaired_count = len(sentences) - len(rows)
    print(f"{args.file} is written. Pairs: {len(rows)}; rows with no canonical order: {unpaired_count}.")
    print(f"In the entry of their corpus, write reorder: {args.file.as_posix()}")


def _is_reorder_file(path: str) -> bool:
    try:
        read_reorder_file(FileSource(path=path), DiagnosticCollector())
    except ClozeitError:
        return False
    return True
