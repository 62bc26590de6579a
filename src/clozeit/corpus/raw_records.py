"""Unparsed sentence records from the config or a sheet, and the collector of their diagnostics."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from clozeit.config.fields import FIELD_HEADER_PATTERNS, SENTENCE_FIELDS, match_header_to_field
from clozeit.config.yaml_document import YamlNode
from clozeit.core.diagnostics import Diagnostic, SourceLocation, quote_value
from clozeit.core.errors import ClozeitError
from clozeit.core.messages import find_closest_match
from clozeit.schema.records import SentenceWarning

ORDER_FIELDS = ("noncanonical", "canonical", "text")
# In these fields null is a word; in the others it is YAML's way to give no value.
_LITERAL_NULL_FIELDS = ("id", "genre", "text", "noncanonical")


class ColumnReport(NamedTuple):
    """The role that each column of a sheet was assigned."""

    file: str
    uses_by_header: dict[str, str]  # empty for an unused column


@dataclass
class DiagnosticCollector:
    """The diagnostics, column reports and file checksums that accumulate while input is read."""

    errors: list[Diagnostic] = field(default_factory=list)
    warnings: list[SentenceWarning] = field(default_factory=list)
    column_reports: list[ColumnReport] = field(default_factory=list)
    checksums: dict[str, str] = field(default_factory=dict)  # of the files read

    def add_warning(self, diagnostic: Diagnostic, sentence_id: str = "") -> None:
        """Record ``diagnostic`` as a warning about ``sentence_id``, or about the file if that is empty."""
        self.warnings.append(SentenceWarning(sentence_id, diagnostic))


@contextmanager
def collect_errors(errors: list[Diagnostic], location: SourceLocation | None = None) -> Iterator[None]:
    """Catch a ``ClozeitError`` and append its diagnostics to ``errors``, so that all are reported at once.

    ``location`` is the default for diagnostics that have none.
    """
    try:
        yield
    except ClozeitError as error:
        errors += [diagnostic.with_default_location(location) for diagnostic in error.diagnostics]


class RawRecord(NamedTuple):
    """A row of a sheet, or a sentence of the config, as trimmed text."""

    location: SourceLocation  # times.csv, row 14
    cells: dict[str, str]  # the requested columns, by field name; ";" separates the items of a list
    user_cells: dict[str, str]  # the user columns, by their original headers
    verse_cells: tuple[tuple[str, str], ...] = ()  # the cells whose lines YAML joined, with their breaks
    is_selected: bool = True  # False if the entry's ``where`` excludes it

    @property
    def sentence_location(self) -> SourceLocation:
        """The location with the sentence's id."""
        return build_sentence_location(self.location, self.cells.get("id", ""))


def build_sentence_location(location: SourceLocation, sentence_id: str) -> SourceLocation:
    """Return ``location`` with ``sentence_id``, which formats as ``corpus.csv, row 14 (id "p3")``."""
    return SourceLocation(location.file, location.unit, location.number, location.sheet, sentence_id)


def parse_config_sentences(nodes: tuple[YamlNode, ...], collector: DiagnosticCollector) -> list[RawRecord]:
    """Return a record for each sentence in the config's ``nodes``, and add errors to ``collector``."""
    records = []
    for node in nodes:
        if isinstance(node.value, dict):
            records += _parse_sentence_node(node.location, node.value, collector)
        else:
            collector.errors.append(
                Diagnostic(
                    "the sentence is not a mapping",
                    hint='write it with keys, as in {id: s1, genre: news, text: "..."}',
                    location=node.location,
                )
            )
    return records


def _parse_sentence_node(
    location: SourceLocation, nodes_by_key: dict[str, YamlNode], collector: DiagnosticCollector
) -> list[RawRecord]:
    fields, user_cells, node_errors = {}, {}, []
    for key, node in nodes_by_key.items():
        if key not in SENTENCE_FIELDS:
            closest_match = match_header_to_field(key) or find_closest_match(key, SENTENCE_FIELDS)
            hint = f"choose from {', '.join(FIELD_HEADER_PATTERNS)}, or put a custom column under fields"
            hint = f"did you mean {closest_match}?" if closest_match else hint
            node_errors.append(
                (
                    node.location,
                    Diagnostic(f"unknown key {quote_value(key)}", hint=hint, value=key, code="unknown-key"),
                )
            )
        elif key == "fields":
            items = node.value if isinstance(node.value, dict) else {}
            user_cells = {
                name: item.value.strip() for name, item in items.items() if isinstance(item.value, str)
            }
            if len(user_cells) < len(items) or not (isinstance(node.value, dict) or node.is_empty):
                node_errors.append(
                    (
                        node.location,
                        Diagnostic(
                            "fields must give each column one text", hint="write it as in {structure: OVS}"
                        ),
                    )
                )
        elif (text := _convert_to_cell(key, node)) is None:
            shape = "a list" if isinstance(node.value, list) else "keys and values"
            node_errors.append(
                (
                    node.location,
                    Diagnostic(
                        f"YAML reads {key} as {shape}",
                        hint="put the text in straight double quotes",
                        code=f"{key}-not-text",
                    ),
                )
            )
        elif text.strip() and not (node.is_empty and key not in _LITERAL_NULL_FIELDS):
            fields[key] = text.strip()
    collector.errors += [
        error.with_default_location(build_sentence_location(node_location, fields.get("id", "")))
        for node_location, error in node_errors
    ]
    verse_cells = tuple(
        (key, node.verse_text.strip()) for key, node in nodes_by_key.items() if node.verse_text
    )
    # A record without a text cannot be validated further.
    if node_errors and fields.keys().isdisjoint(ORDER_FIELDS):
        return []
    return [RawRecord(location, fields, user_cells, verse_cells)]


def _convert_to_cell(key: str, node: YamlNode) -> str | None:
    """Return ``node`` as the text of a sheet's cell, or None if its type is invalid for ``key``."""
    if isinstance(node.value, str):
        return node.value
    if isinstance(node.value, list):
        words = [item.value for item in node.value if isinstance(item.value, str)]
        if key in ("targets", "construction", "alternatives") and len(words) == len(node.value):
            return "".join(f"{word}; " for word in words)
    elif key == "analysis":
        items = {word: _format_analysis_node(item) for word, item in node.value.items()}
        if None not in items.values():
            return "; ".join(f"{word}: {item}" for word, item in items.items())
    return None


def _format_analysis_node(node: YamlNode) -> str | None:
    if not isinstance(node.value, dict):
        return node.value if isinstance(node.value, str) else None
    if not all(isinstance(item.value, str) for item in node.value.values()):
        return None
    return " ".join(f"{'' if key == 'feats' else key + '='}{item.value}" for key, item in node.value.items())
