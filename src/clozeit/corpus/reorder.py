"""Reorder files, which store the canonical orders of a corpus's sentences as word positions."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from clozeit.config.sources import FileSource
from clozeit.core import limits
from clozeit.core.diagnostics import Diagnostic, quote_value
from clozeit.core.errors import ClozeitError
from clozeit.core.messages import raise_if_errors
from clozeit.corpus.permutation import apply_order, encode_order
from clozeit.corpus.raw_records import DiagnosticCollector, RawRecord, build_sentence_location
from clozeit.corpus.readers.columns import ColumnSpec
from clozeit.corpus.readers.table import read_table
from clozeit.schema.records import CANONICAL, NONCANONICAL, Sentence

_COLUMN_NAMES = ("id", "checksum", "order", "construction", "credit")
_COLUMNS = ColumnSpec(_COLUMN_NAMES[:3], optional=_COLUMN_NAMES[3:])
_CREDIT_PREFIX = "canonical order: "
_DIGITS_TO_LETTERS = str.maketrans("0123456789", "ghjkmnpqrs")  # a spreadsheet parses 12e45678 as a number


def _compute_checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8].translate(_DIGITS_TO_LETTERS)


def _compute_checksums(sentence: Sentence) -> set[str]:
    """Return the checksums that identify ``sentence``. A stored file may hash its editorial marks too."""
    return {_compute_checksum(text) for text in (sentence.versions[0].text, sentence.edition_text) if text}


def build_reorder_rows(pairs: Sequence[Sentence], credit: str) -> list[dict[str, str]]:
    """Return a reorder file's row for each of ``pairs``, attributed to ``credit``.

    Raises:
        ClozeitError: With all pairs that positions cannot express.
    """
    rows, errors = [], []
    for pair in pairs:
        noncanonical, canonical = (version.text for version in pair.versions)
        try:
            cells = (
                pair.id,
                _compute_checksum(noncanonical),
                encode_order(noncanonical, canonical),
                pair.construction,
            )
            rows.append(dict(zip(_COLUMN_NAMES, (*cells, credit), strict=True)))
        except ClozeitError as error:
            hint = "correct the canonical order, or empty it"
            location = build_sentence_location(pair.location, pair.id)
            errors += [replace(cause, hint=hint, location=location) for cause in error.diagnostics]
    raise_if_errors(errors)
    return rows


def read_reorder_file(source: FileSource, collector: DiagnosticCollector) -> list[RawRecord]:
    """Return the rows of the reorder file ``source``, or raise all errors that it adds to ``collector``."""
    error_count = len(collector.errors)
    rows = list(read_table(source, _COLUMNS, collector, limits.MAX_SENTENCES).records)
    raise_if_errors(collector.errors[error_count:])
    return rows


def apply_orders(
    sentences: Sequence[Sentence], rows: Sequence[RawRecord], corpus_name: str
) -> dict[str, Sentence]:
    """Return, by id, the pairs that a reorder file's ``rows`` make of ``sentences``.

    ``corpus_name`` is the name of the sentences' file in error messages.
    """
    sentences_by_id = {sentence.id: sentence for sentence in sentences}
    ids_by_checksum = {
        digest: sentence.id for sentence in sentences for digest in _compute_checksums(sentence)
    }
    pairs: dict[str, Sentence] = {}
    errors = []
    for row in rows:
        sentence_id, expected_checksum = row.cells["id"], row.cells["checksum"].lower()
        sentence = sentences_by_id.get(sentence_id)
        if sentence is None or expected_checksum not in _compute_checksums(sentence):
            errors.append(
                _build_mismatch_error(
                    sentence, ids_by_checksum.get(expected_checksum), corpus_name
                ).with_default_location(row.sentence_location)
            )
        elif sentence_id in pairs or sentence.versions[-1].order == CANONICAL:
            errors.append(
                Diagnostic(
                    "this sentence has a canonical order already",
                    hint="remove one of them",
                    location=row.sentence_location,
                )
            )
        elif sentence.versions[0].regions:
            errors.append(
                Diagnostic(
                    "positions cannot encode this sentence's regions",
                    hint=f"write its canonical order in {corpus_name}, with the brackets, and remove the row",
                    location=row.sentence_location,
                )
            )
        else:
            try:
                pairs[sentence_id] = _build_pair(sentence, row.cells)
            except ClozeitError as error:
                hint = "write the file again with clozeit reorder"
                errors += [
                    replace(cause, hint=hint, location=row.sentence_location) for cause in error.diagnostics
                ]
    raise_if_errors(errors)
    return pairs


def _build_mismatch_error(sentence: Sentence | None, new_id: str | None, corpus_name: str) -> Diagnostic:
    if new_id:
        return Diagnostic(
            f"in {corpus_name}, the sentence with this checksum has the id {quote_value(new_id)}",
            hint="correct the id",
            value=new_id,
            code="changed-id",
        )
    actual = (
        f"has {quote_value(sentence.versions[0].text)} there" if sentence else "has no sentence with this id"
    )
    return Diagnostic(
        f"the order was written for another sentence, and {corpus_name} {actual}",
        hint="use the edition that it was written for, or write this order again, or remove the row",
        code="checksum-mismatch",
    )


def _build_pair(sentence: Sentence, cells: dict[str, str]) -> Sentence:
    (version,), credit = sentence.versions, cells.get("credit")
    constructions = (part.strip() for part in cells.get("construction", "").split(";"))
    return replace(
        sentence,
        versions=(replace(version, order=NONCANONICAL), apply_order(version, cells["order"])),
        construction="; ".join(filter(None, constructions)) or sentence.construction,
        source="; ".join(filter(None, [sentence.source, credit and _CREDIT_PREFIX + credit])),
    )


def split_source_credit(sentence: Sentence) -> tuple[str, str]:
    """Return the source of ``sentence``, and the credit for its canonical order from any reorder file."""
    source, _, credit = sentence.source.partition(_CREDIT_PREFIX)
    return source, credit
