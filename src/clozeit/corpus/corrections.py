"""The file under ``analyses``: a copy of ``doubtful_words.csv`` that the user has corrected."""

from collections.abc import Sequence
from dataclasses import replace

from clozeit.config.sources import FileSource
from clozeit.core.diagnostics import Diagnostic, SourceLocation, quote_value
from clozeit.core.errors import ClozeitError
from clozeit.corpus.normalization import normalize_text
from clozeit.corpus.raw_records import DiagnosticCollector, build_sentence_location, collect_errors
from clozeit.corpus.readers.columns import ColumnSpec
from clozeit.corpus.readers.table import read_table
from clozeit.corpus.word_references import parse_analysis_cells, resolve_target_id
from clozeit.italian.orthography.words import split_word_forms
from clozeit.schema.records import Analysis, Sentence

_FIELDS = ("upos", "lemma", "feats")
_COLUMNS = ColumnSpec(["sentence_id", "target_id"], optional=["word", "text", *_FIELDS])


def apply_corrections(
    source: FileSource, sentences: Sequence[Sentence], collector: DiagnosticCollector
) -> list[Sentence]:
    """Return ``sentences`` with the analyses in the file ``source``.

    A row that no longer matches its sentence adds an error to ``collector``.
    """
    rows = list(read_table(source, _COLUMNS, collector).records)
    sentences_by_id = {sentence.id: sentence for sentence in sentences}
    corrections: dict[str, dict[str, Analysis]] = {}
    locations: dict[tuple[str, str], SourceLocation] = {}
    for row in rows:
        if not any(row.cells.values()):
            continue
        sentence_id = row.cells["sentence_id"]
        with collect_errors(collector.errors, build_sentence_location(row.location, sentence_id)):
            target_id, analysis = _parse_row(row.cells, sentences_by_id.get(sentence_id))
            first_location = locations.setdefault((sentence_id, target_id), row.location)
            if corrections.setdefault(sentence_id, {}).setdefault(target_id, analysis) != analysis:
                raise ClozeitError(
                    Diagnostic(
                        f"{quote_value(target_id)} has another analysis at {first_location}",
                        hint="keep one row",
                        value=target_id,
                        code="conflicting-analysis",
                    )
                )
    return [
        replace(sentence, corrections=corrections[sentence.id]) if sentence.id in corrections else sentence
        for sentence in sentences
    ]


def _parse_row(cells: dict[str, str], sentence: Sentence | None) -> tuple[str, Analysis]:
    if sentence is None:
        raise ClozeitError(
            Diagnostic(
                "the study has no sentence with this id",
                hint="delete the row, or write the id as sentences.csv has it. A spreadsheet changes an id "
                "such as 01 or 1.10 unless its column is formatted as Text",
            )
        )
    texts = [version.text for version in sentence.versions]
    if (text := cells.get("text")) and _extract_words(text) not in map(_extract_words, texts):
        raise ClozeitError(
            Diagnostic(
                f"the row is for {quote_value(text)}, but the sentence is now {quote_value(texts[-1])}",
                hint="delete the row or, if its analysis is still valid, empty its text",
                value=text,
                code="changed-sentence",
            )
        )
    target_id = resolve_target_id(cells["target_id"], texts, "target_id")
    if (word := cells.get("word")) and _extract_words(word) != [target_id.partition("#")[0]]:
        raise ClozeitError(
            Diagnostic(
                f"the word {quote_value(word)} is not that of target_id {target_id}",
                hint="correct one of them",
                value=word,
                code="word-mismatch",
            )
        )
    if target_id in sentence.overrides:
        raise ClozeitError(
            Diagnostic(
                f"{quote_value(target_id)} is also in the analysis at {sentence.location}",
                hint="keep one of the two",
                value=target_id,
                code="duplicate-analysis",
            )
        )
    analysis = parse_analysis_cells(*(cells.get(name, "") for name in _FIELDS))
    if analysis == Analysis():
        raise ClozeitError(
            Diagnostic("the row gives no upos, lemma or feats", hint="fill one in, or delete the row")
        )
    return target_id, analysis


def _extract_words(text: str) -> list[str]:
    return [form.word.lower() for form in split_word_forms(normalize_text(text))]
