"""Errors and warnings as data, and their one formatter."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

_MAX_UNGROUPED_DIAGNOSTICS = 3  # up to this many diagnostics of one code each keep their own message and hint
_MAX_LISTED_LOCATIONS = 5
_MAX_OTHER_LOCATIONS = 9


# Never mutated. It is not frozen because every row builds one, and a frozen __init__ is much slower.
@dataclass(slots=True, unsafe_hash=True)
class SourceLocation:
    """A position in a user's input, formatted as ``corpus.xlsx, sheet "A", row 14 (id "p3")``."""

    file: str
    unit: str = ""  # row or line
    number: int = 0
    sheet: str = ""  # set only if several sheets of the workbook are read
    sentence_id: str = ""

    @property
    def file_and_sheet(self) -> str:
        """The file, with its sheet if there is one."""
        return f"{self.file}, sheet {quote_value(self.sheet)}" if self.sheet else self.file

    def with_row(self, number: int) -> "SourceLocation":
        """Return the location of row ``number`` in the same file and sheet."""
        return SourceLocation(self.file, "row", number, self.sheet)

    def __str__(self) -> str:
        position = f", {self.unit} {self.number}" if self.unit else ""
        sentence = f" (id {quote_value(self.sentence_id)})" if self.sentence_id else ""
        return f"{self.file_and_sheet}{position}{sentence}"


@dataclass(frozen=True)
class Diagnostic:
    """An error or a warning, formatted as ``location: message; hint``.

    Attributes:
        message: The cause, which names the parameter and its value. It has no final period.
        hint: What the user can do about it. It starts in lower case and has no final period.
        location: Where the cause is, or None if it has no position.
        value: The offending value, which distinguishes repeated diagnostics in a summary.
        code: The kind of a diagnostic that can repeat with other values. Equal codes are summarized.
        other_locations: Further locations of the same cause, listed after ``location``.
        summary: The count and the locations of the repeats that ``summarize_diagnostics`` merged.
    """

    message: str
    hint: str = ""
    location: SourceLocation | None = None
    value: str | None = None
    code: str = ""
    other_locations: tuple[SourceLocation, ...] = ()
    summary: str = ""

    def with_default_location(self, location: SourceLocation | None) -> "Diagnostic":
        """Return the diagnostic with ``location``, unless it has one."""
        return self if self.location else replace(self, location=location)

    def with_locations(self, locations: Iterable[SourceLocation]) -> "Diagnostic":
        """Return the diagnostic at all of ``locations``, as in ``times.csv, row 2 (also row 5, row 9)``."""
        first, *others = dict.fromkeys(locations)
        return replace(self, location=first, other_locations=tuple(others))

    def __str__(self) -> str:
        text = "; ".join(filter(None, (self.message, self.hint)))
        prefix = f"{_format_locations(self.location, self.other_locations)}: " if self.location else ""
        suffix = f" {self.summary}" if self.summary else ""
        return f"{prefix}{text}{'' if text.endswith('?') else '.'}{suffix}"


def quote_value(value: object) -> str:
    """Return a user's ``value`` in quotes, shortened and on one line."""
    text = str(value)
    printable = "".join(char if char.isprintable() else repr(char)[1:-1] for char in text[:70])
    return f'"{printable}..."' if len(text) > 70 else f'"{printable}"'


def format_diagnostics(diagnostics: Iterable[Diagnostic]) -> list[str]:
    """Return one line for each of the distinct ``diagnostics``. Repeats within a file share a line."""
    return list(map(str, summarize_diagnostics(diagnostics)))


def summarize_diagnostics(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Return the distinct ``diagnostics``, with the repeats within a file merged into the first."""
    distinct = list(dict.fromkeys(diagnostics))
    code_counts = Counter(
        (diagnostic.location.file_and_sheet, diagnostic.code)
        for diagnostic in distinct
        if diagnostic.location
    )
    groups: dict[object, list[Diagnostic]] = {}
    for diagnostic in distinct:
        location = diagnostic.location
        key: object = diagnostic
        if location and (location.unit or location.sentence_id):
            is_frequent = (
                diagnostic.code
                and code_counts[location.file_and_sheet, diagnostic.code] > _MAX_UNGROUPED_DIAGNOSTICS
            )
            differs_by_value = diagnostic.code and diagnostic.value is not None
            cause = diagnostic.code if differs_by_value else diagnostic.message
            key = location.file_and_sheet, diagnostic.code if is_frequent else (cause, diagnostic.hint)
        groups.setdefault(key, []).append(diagnostic)
    return [replace(group[0], summary=_summarize_repeats(group)) for group in groups.values()]


def _format_locations(first: SourceLocation, others: Sequence[SourceLocation]) -> str:
    displayed_labels = [
        f"{other.unit} {other.number}" if other.file_and_sheet == first.file_and_sheet else str(other)
        for other in others[:_MAX_OTHER_LOCATIONS]
    ]
    if len(others) > len(displayed_labels):
        displayed_labels.append(f"and {len(others) - len(displayed_labels):,} more")
    return f"{first} (also {', '.join(displayed_labels)})" if displayed_labels else str(first)


def _summarize_repeats(group: list[Diagnostic]) -> str:
    locations = [diagnostic.location for diagnostic in group if diagnostic.location]
    if len(locations) < 2:
        return group[0].summary
    unit = locations[0].unit or "sentence"
    labels = [
        str(location.number) if location.unit else quote_value(location.sentence_id) for location in locations
    ]
    displayed_labels = labels[:_MAX_LISTED_LOCATIONS]
    values = [diagnostic.value for diagnostic in group[:_MAX_LISTED_LOCATIONS]]
    if len(set(values)) > 1:
        displayed_labels = [
            f"{label} ({quote_value(value)})" for label, value in zip(displayed_labels, values, strict=True)
        ]
    if len(labels) > len(displayed_labels):
        displayed_labels.append("...")
    if len(set(labels)) == len(labels):
        return f"{len(labels):,} {unit}s are like this: {', '.join(displayed_labels)}"
    return f"This happens {len(labels):,} times, in {unit} {', '.join(displayed_labels)}"
