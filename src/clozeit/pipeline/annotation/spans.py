"""The position of each word form, and the spans that a model scores besides the targets."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from clozeit.corpus.regions import fill_slot, find_single_slot
from clozeit.italian.orthography.words import WordForm, split_word_forms
from clozeit.schema.keys import WORD_KEY
from clozeit.schema.records import Corpus, Sentence, SentenceVersion

_SPAN_TEXT_COLUMNS = ["sentence_id", "genre", "order", "region", "alternative", "original", "text"]
_SPAN_DTYPES = dict.fromkeys(_SPAN_TEXT_COLUMNS, "str") | {"start": "int64", "end": "int64"}


class WordPosition(NamedTuple):
    """The position of a word form in its sentence. The field names are column names."""

    position: int  # among the word forms, from 1
    token: int  # the number of the space-separated token that contains it, from 1
    region: str | None


def find_region(version: SentenceVersion, form: WordForm) -> str | None:
    """Return the name of the region of ``version`` that contains ``form``, or None."""
    return next((region.name for region in version.regions if region.start <= form.start < region.end), None)


def iter_word_positions(version: SentenceVersion, forms: Sequence[WordForm]) -> Iterator[WordPosition]:
    """Yield the position of each of the ``forms`` of ``version``."""
    for position, form in enumerate(forms, 1):
        yield WordPosition(position, version.text.count(" ", 0, form.start) + 1, find_region(version, form))


def build_position_rows(corpus: Corpus) -> pd.DataFrame:
    """Return a row for each word form of ``corpus``, target or not, with its id and its position."""
    rows = []
    for sentence in corpus.sentences:
        for version in sentence.versions:
            forms = split_word_forms(version.text)
            for form, position in zip(forms, iter_word_positions(version, forms), strict=True):
                rows.append((sentence.id, version.order, form.start, form.target_id, *position))
    return pd.DataFrame(rows, columns=[*WORD_KEY, "target_id", *WordPosition._fields])


def find_marked_targets(sentence: Sentence) -> list[set[str]] | None:
    """Return the target ids in the regions of each order of ``sentence``; None if regions define none."""
    if sentence.targets is not None or not any(version.regions for version in sentence.versions):
        return None
    ids_by_order = [
        {form.target_id for form in split_word_forms(version.text) if find_region(version, form)}
        for version in sentence.versions
    ]
    # An order without regions takes the targets of the other order.
    return [ids or set().union(*ids_by_order) for ids in ids_by_order]


def build_span_rows(corpus: Corpus) -> pd.DataFrame:
    """Return a row for each region of ``corpus``, and for each alternative substituted into its sentence.

    The text that the alternatives replace has a row with neither a region nor an alternative.
    """
    rows = [
        row
        for sentence in corpus.sentences
        for version in sentence.versions
        for row in _iter_span_rows(sentence, version)
    ]
    return pd.DataFrame(rows, columns=list(_SPAN_DTYPES)).astype(_SPAN_DTYPES)


def _iter_span_rows(sentence: Sentence, version: SentenceVersion) -> Iterator[dict[str, object]]:
    def build_row(start: int, end: int) -> dict[str, object]:
        key = {"sentence_id": sentence.id, "genre": sentence.genre, "order": version.order}
        return {**key, "original": version.text[start:end], "text": version.text, "start": start, "end": end}

    for region in version.regions:
        yield build_row(region.start, region.end) | {"region": region.name}
    if sentence.alternatives and (masked_span := find_single_slot(version, sentence.targets)):
        start, end = masked_span
        yield build_row(start, end)
        for alternative in sentence.alternatives:
            text = fill_slot(version.text, start, end, alternative)
            substitution = {"alternative": alternative, "text": text, "end": start + len(alternative)}
            yield build_row(start, end) | substitution
