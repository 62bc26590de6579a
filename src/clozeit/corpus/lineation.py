"""The numbered lines of poems, and the position of each word in them.

A sentence may begin and end anywhere in a line. So a reader splits the verse into *parts*, each within one
sentence and one line of the file, and this module reassembles the lines, apart from the model's input.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from clozeit.config.fields import normalize_for_comparison
from clozeit.core.diagnostics import Diagnostic, quote_value
from clozeit.core.messages import find_closest_match
from clozeit.corpus.normalization import normalize_text, split_lines, split_on_slashes
from clozeit.corpus.readers.passage import LinePart, PoemIdentity
from clozeit.italian.orthography.words import count_words
from clozeit.schema.records import Corpus, Excerpt, Poem, Sentence, VerseLine, WordPosition


def build_excerpts(
    parts: Iterable[LinePart], default_title: str, credit: str, split_slashes: bool
) -> dict[LinePart, Excerpt]:
    """Return, for each of ``parts``, an excerpt with the line positions of its words.

    Each poem is attributed to ``credit``, and one without a title is named ``default_title``. With
    ``split_slashes``, a slash in a part ends a line.
    """
    poems: dict[PoemIdentity, list[LinePart]] = {}
    for part in parts:
        poems.setdefault(part.poem, []).append(part)
    excerpts: dict[LinePart, Excerpt] = {}
    for poem_key, poem_parts in poems.items():
        lines = list(_build_lines(sorted(poem_parts, key=attrgetter("order")), split_slashes))
        checksum = hashlib.sha256(repr([line for line, _ in lines]).encode()).hexdigest()
        poem = Poem(checksum, lines[-1][0].number if lines else 0, credit)
        word_positions: dict[LinePart, list[WordPosition]] = {part: [] for part in poem_parts}
        for line, word_parts in lines:
            for position, part in enumerate(word_parts, 1):
                word_positions[part].append(WordPosition(line, position, position == len(word_parts)))
        excerpts |= {
            part: Excerpt(poem_key.title or default_title, poem, tuple(word_positions[part]))
            for part in poem_parts
        }
    return excerpts


def attach_excerpts(sentence: Sentence, parts: Sequence[Excerpt]) -> Sentence:
    """Return ``sentence`` with the line positions in ``parts``.

    If the word counts differ, it is returned unchanged, because a line number could be wrong.
    """
    parts = [part for part in parts if part.word_positions]
    if not parts or sum(len(part.word_positions) for part in parts) != count_words(sentence.versions[0].text):
        return sentence
    excerpts = tuple(
        Excerpt(name, poem, tuple(word_position for part in group for word_position in part.word_positions))
        for (name, poem), group in groupby(parts, attrgetter("document", "poem"))
    )
    return replace(sentence, document=excerpts[0].document, excerpts=excerpts)


def attach_typed_lines(sentence: Sentence, raw_text: str) -> Sentence:
    """Return ``sentence`` with the lines of ``raw_text``, if that has verse breaks.

    The sentence is a separate poem, because the number of lines between two such sentences is unknown.
    """
    parts, stanza = [], 0
    for index, text in enumerate(split_lines(raw_text)):
        stanza += not text.strip()
        parts.append(LinePart(PoemIdentity(0, ""), (index,), text, stanza=stanza))
    excerpts = list(build_excerpts(parts, sentence.document or sentence.id, "", split_slashes=True).values())
    has_break = excerpts[0].poem.last_line > 1
    return attach_excerpts(sentence, excerpts) if has_break else sentence


def disambiguate_poem_names(sentences: Sequence[Sentence]) -> list[Sentence]:
    """Return ``sentences`` with a unique document name for each poem.

    The second poem titled Sera becomes Sera (2), so that a name and a number identify one line.
    """
    poems = dict.fromkeys(
        (excerpt.document, excerpt.poem) for sentence in sentences for excerpt in sentence.excerpts
    )
    titles = {title for title, _ in poems}
    title_counts: Counter[str] = Counter()
    names = {}
    for title, poem in poems:
        title_counts[title] += 1
        while title_counts[title] > 1 and f"{title} ({title_counts[title]})" in titles:
            title_counts[title] += 1
        names[title, poem] = f"{title} ({title_counts[title]})" if title_counts[title] > 1 else title

    def rename_documents(sentence: Sentence) -> Sentence:
        excerpts = tuple(
            replace(excerpt, document=names[excerpt.document, excerpt.poem]) for excerpt in sentence.excerpts
        )
        return replace(sentence, document=excerpts[0].document, excerpts=excerpts) if excerpts else sentence

    return list(map(rename_documents, sentences))


def build_line_rows(corpus: Corpus) -> list[dict[str, object]]:
    """Return a row for each verse line with a word in ``corpus``, ordered by poem and line number."""
    poems: dict[tuple[str, Poem], set[VerseLine]] = {}
    for sentence in corpus.sentences:
        for excerpt in sentence.excerpts:
            lines = poems.setdefault((excerpt.document, excerpt.poem), set())
            lines.update(word_position.line for word_position in excerpt.word_positions)
    return [
        {"document": name, "stanza": line.stanza, "line": line.number, "text": line.text}
        | {"last_line": poem.last_line, "credit": poem.credit}
        for (name, poem), lines in poems.items()
        for line in sorted(lines, key=attrgetter("number"))
    ]


def matches_poem_name(document: str, name: str) -> bool:
    """Return True if the config's ``name`` matches ``document``, as l'infinito matches 12. L'INFINITO."""
    return normalize_for_comparison(name) in (
        normalize_for_comparison(document),
        re.sub(r"^\d+[.)]? ", "", normalize_for_comparison(document)),
    )


def find_unknown_poems(names: Sequence[str], sentences: Sequence[Sentence]) -> Iterator[Diagnostic]:
    """Yield an error for each of ``names`` that matches no poem in ``sentences``."""
    documents = list(
        dict.fromkeys(excerpt.document for sentence in sentences for excerpt in sentence.excerpts)
    )
    for name in names:
        if not any(matches_poem_name(document, name) for document in documents):
            closest_match = find_closest_match(name, documents, cutoff=0.5)
            hint = (
                f"did you mean {quote_value(closest_match)}?"
                if closest_match
                else "remove it, or add its file to corpus"
            )
            yield Diagnostic(
                f"poems names {quote_value(name)}, but no poem in the corpus has that title", hint=hint
            )


class _Segment(NamedTuple):
    """A line part, or the text between two of its slashes."""

    part: LinePart
    text: str
    number: int
    stanza: int


def _build_lines(parts: list[LinePart], split_slashes: bool) -> Iterator[tuple[VerseLine, list[LinePart]]]:
    """Yield each line of a poem, with the part that contains each of its words."""
    segments = _apply_printed_numbers(list(_split_segments(parts, split_slashes)))
    lines = [list(line) for _, line in groupby(segments, attrgetter("number"))]
    stanzas = {key: number for number, key in enumerate(dict.fromkeys(line[0].stanza for line in lines), 1)}
    is_double_spaced = len(stanzas) == len(lines)
    for line in lines:
        texts = [normalize_text(segment.text) for segment in line]
        word_parts = [
            segment.part for segment, text in zip(line, texts, strict=True) for _ in range(count_words(text))
        ]
        stanza = 1 if is_double_spaced else stanzas[line[0].stanza]
        yield VerseLine(line[0].number, stanza, " ".join(texts)), word_parts


def _split_segments(parts: list[LinePart], split_slashes: bool) -> Iterator[_Segment]:
    """Yield the segments of ``parts`` with 1-based line numbers. A double slash ends a stanza."""
    number = double_slashes = 0
    starts_line = True
    for part in parts:
        texts = split_on_slashes(part.text) if split_slashes else [part.text]
        for index, text in enumerate(texts):
            starts_line = starts_line or part.starts_line or index > 0
            if text.strip():
                number += starts_line
                starts_line = False
                yield _Segment(part, text, number, part.stanza + double_slashes)
            elif 0 < index < len(texts) - 1:
                double_slashes += 1


def _apply_printed_numbers(segments: list[_Segment]) -> Iterator[_Segment]:
    """Yield ``segments`` renumbered by the edition's line numbers, unless those decrease (per stanza)."""
    first_numbered = next((segment for segment in segments if segment.part.printed_number), None)
    offset = max(first_numbered.part.printed_number - first_numbered.number, 0) if first_numbered else 0
    previous_number = 0
    for segment in segments:
        if segment.part.printed_number >= max(previous_number, 1) and segment.part.text.startswith(
            segment.text
        ):
            offset = segment.part.printed_number - segment.number
        previous_number = segment.number + offset
        yield segment._replace(number=previous_number)
