"""Regions, which a user marks with square brackets, and alternatives for a sentence's single slot.

A *region* is a named span of words. The *slot* is a sentence's only region or target, and an *alternative*
is a text that is substituted for it.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from clozeit.core.diagnostics import Diagnostic, quote_value
from clozeit.core.errors import ClozeitError
from clozeit.core.messages import raise_if_errors
from clozeit.corpus.normalization import normalize_text
from clozeit.corpus.raw_records import ORDER_FIELDS, DiagnosticCollector, RawRecord
from clozeit.italian.orthography.words import split_word_forms
from clozeit.schema.records import Region, Sentence, SentenceVersion

_REGION_PATTERN = re.compile(r"\[(?:\s*([^\W_][\w .-]{0,40}?)\s*:(?!\d))?\s*([^\[\]]*?)\s*\]")


class UnbracketedText(NamedTuple):
    """A text without its region markup, and the regions' offsets in it."""

    text: str  # as typed, without its brackets and its regions' names
    regions: list[Region]


def attach_alternatives(
    sentence: Sentence, cell: str, marks: bool, collector: DiagnosticCollector
) -> Sentence:
    """Return ``sentence`` with the alternatives in ``cell``.

    Invalid alternatives raise an error if ``marks`` is set. Otherwise they are dropped, with a warning in
    ``collector``.
    """
    raw_alternatives = re.split("[;\n]", cell)
    alternatives = tuple(dict.fromkeys(filter(None, map(normalize_text, raw_alternatives))))
    errors = list(_find_alternative_errors(sentence, alternatives))
    if marks:
        raise_if_errors(errors)
    elif errors:  # a sheet made for release 1 may have notes in this column
        warning = replace(errors[0], message=f"Its alternatives are not scored: {errors[0].message}")
        collector.add_warning(warning, sentence.id)
        alternatives = ()
    if alternatives and "," in cell and len(raw_alternatives) == 1:
        raise ClozeitError(
            Diagnostic(
                f"alternatives {quote_value(cell)} may be one alternative or several",
                hint="separate several with semicolons, or end a single one with a semicolon",
                value=cell,
                code="ambiguous-alternatives",
            )
        )
    return replace(sentence, alternatives=alternatives) if alternatives else sentence


def parse_with_regions(record: RawRecord, parse: Callable[[RawRecord], Sentence]) -> Sentence:
    """Return the sentence that ``parse`` builds from ``record`` without its brackets, with its regions."""
    unbracketed = {
        field: _strip_brackets(record.cells[field]) for field in ORDER_FIELDS if field in record.cells
    }
    plain_cells = {field: order.text for field, order in unbracketed.items()}
    verse_cells = tuple(
        (key, _strip_brackets(text).text if key in plain_cells else text) for key, text in record.verse_cells
    )
    sentence = parse(record._replace(cells=record.cells | plain_cells, verse_cells=verse_cells))
    for order in unbracketed.values():
        _validate_region_names(order)
    versions = [
        replace(version, regions=_align_regions(order, version.text, sentence.verse))
        for version, order in zip(sentence.versions, unbracketed.values(), strict=True)
    ]
    return replace(sentence, versions=tuple(versions))


def _validate_region_names(unbracketed: UnbracketedText) -> None:
    """Reject a name that may be sentence text before a colon, which the model would not receive."""
    for region in unbracketed.regions:
        words = [word for word in region.name.split() if word.isalpha()]
        has_initial_capital = region.name[0].isupper() and region.start == 0 and unbracketed.text[0].islower()
        if len(words) > 1 or has_initial_capital:
            raise ClozeitError(
                Diagnostic(
                    f"{quote_value(region.name)} may be a region's name or part of the sentence",
                    hint="if it is part of the sentence, put a name before it, as in [speech: "
                    f"{region.name}: ...]; if not, make the name one word in lower case, as in "
                    "main-verb",
                    value=region.name,
                    code="ambiguous-region-name",
                )
            )


def _strip_brackets(raw_text: str) -> UnbracketedText:
    text, consumed_offset, regions = "", 0, []
    for number, match in enumerate(_REGION_PATTERN.finditer(raw_text), 1):
        text += raw_text[consumed_offset : match.start()]
        regions.append(Region(match[1] or str(number), len(text), len(text) + len(match[2])))
        text, consumed_offset = text + match[2], match.end()
    text += raw_text[consumed_offset:]
    if "[" in text or "]" in text:
        raise ClozeitError(
            Diagnostic(
                f"unmatched or nested square bracket in {quote_value(raw_text)}",
                hint="write [name: words]",
                value=raw_text,
                code="unmatched-bracket",
            )
        )
    for region in regions:
        words = text[region.start : region.end]
        if not any(map(str.isalnum, words)):
            raise ClozeitError(
                Diagnostic(
                    f"the region {quote_value(region.name)} has no word",
                    hint="write [name: words]",
                    value=region.name,
                    code="empty-region",
                )
            )
        edges = [
            text[offset - 1 : offset + 1] for offset in (region.start, region.end) if 0 < offset < len(text)
        ]
        if any(map(str.isalnum, edges)):
            raise ClozeitError(
                Diagnostic(
                    f"the region {quote_value(words)} cuts a word",
                    hint="put whole words in the brackets",
                    value=words,
                    code="region-cuts-word",
                )
            )
        if sum(other.name == region.name for other in regions) > 1:
            raise ClozeitError(
                Diagnostic(
                    f"two regions are named {quote_value(region.name)}",
                    hint="give each a unique name",
                    value=region.name,
                    code="duplicate-region",
                )
            )
    return UnbracketedText(text, regions)


def _align_regions(unbracketed: UnbracketedText, text: str, verse: bool) -> tuple[Region, ...]:
    """Return the regions in the normalized ``text``, aligned by word count and then by edge punctuation."""
    forms, regions = split_word_forms(text), []
    for region in unbracketed.regions:
        first_index, end_index = (
            len(split_word_forms(normalize_text(unbracketed.text[:offset], verse)))
            for offset in (region.start, region.end)
        )
        if not first_index < end_index <= len(forms):
            words = quote_value(unbracketed.text[region.start : region.end])
            raise ClozeitError(
                Diagnostic(
                    f"the region {words} cuts a word",
                    hint="put whole words in the brackets",
                    code="region-cuts-word",
                )
            )
        start, end = forms[first_index].start, forms[end_index - 1].end
        region_characters = "".join(
            normalize_text(unbracketed.text[region.start : region.end], verse).split()
        )
        for _ in takewhile(_is_punctuation, region_characters):
            start = len(text[:start].rstrip()) - 1
        for _ in takewhile(_is_punctuation, reversed(region_characters)):
            end = len(text) - len(text[end:].lstrip()) + 1
        regions.append(Region(region.name, max(start, 0), min(end, len(text))))
    return tuple(regions)


def _is_punctuation(character: str) -> bool:
    return not character.isalnum()


def _find_alternative_errors(sentence: Sentence, alternatives: Sequence[str]) -> Iterator[Diagnostic]:
    if alternatives and not all(find_single_slot(version, sentence.targets) for version in sentence.versions):
        yield Diagnostic(
            "alternatives need one slot to fill",
            hint="mark one region (with marks: true), or name one word under targets",
        )
    for alternative in alternatives:
        if not split_word_forms(alternative) or re.search(r"[\[\]]", alternative):
            yield Diagnostic(
                f"the alternative {quote_value(alternative)} must be words with no brackets",
                hint="write it as in il sedano; la torta",
                value=alternative,
                code="invalid-alternative",
            )


def find_single_slot(version: SentenceVersion, targets: Sequence[str] | None) -> tuple[int, int] | None:
    """Return the offsets of the only region of ``version``, or else of the only one of ``targets``."""
    if len(version.regions) == 1:
        return version.regions[0].start, version.regions[0].end
    target_forms = [form for form in split_word_forms(version.text) if form.target_id in (targets or ())]
    return (
        (target_forms[0].start, target_forms[0].end) if len(target_forms) == 1 == len(targets or ()) else None
    )


def is_sentence_start(prefix: str) -> bool:
    """Return True if a word that follows ``prefix`` opens a sentence, and so takes a capital."""
    return bool(re.search(r"(^|[.!?])\W*$", prefix))


def fill_slot(text: str, start: int, end: int, alternative: str) -> str:
    """Return ``text`` with ``alternative`` in place of the characters from ``start`` to ``end``.

    The alternative inherits a sentence-initial capital, and no space follows it if it ends in an elision.
    """
    is_initial = text[start].isupper() and is_sentence_start(text[:start])
    filler = alternative[0].upper() + alternative[1:] if is_initial else alternative
    return text[:start] + filler + (text[end:].lstrip() if re.search("[^aeiou]'$", filler) else text[end:])
