"""The records that all text readers yield, and the criteria for an unusable sentence."""

import re
from pathlib import PurePath
from typing import NamedTuple

from clozeit.core.diagnostics import Diagnostic
from clozeit.corpus.normalization import SPECIAL_TOKEN_PATTERN
from clozeit.schema.records import Analysis, SkippedText

# Safely below a model's 512 tokens, even in old verse.
MAX_WORDS, MAX_CHARACTERS = 200, 1_500
TOO_LONG_REASON = f"too long for a model (over {MAX_WORDS} words or {MAX_CHARACTERS:,} characters)"
NO_WORDS_REASON = "without words"
TITLE_REASON = "titles and headings"
NUMBERING_REASON = "numbers of lines, pages, notes or examples"

_DIVISION = r"(?i:capitolo|cap\.|canto|parte|libro)"
_ORDINAL = r"(?i:primo|secondo|terzo|quarto|quinto|sesto|ottavo|nono|\w+imo|prima|seconda|terza)"
NUMBERED_DIVISION_PATTERN = rf"{_DIVISION} (?:\d+|[IVXLC]+|{_ORDINAL})"
NUMBERING_PATTERN = re.compile(rf"(?:{NUMBERED_DIVISION_PATTERN}|[IVXLC]+|\d+)[.)]?")


class PoemIdentity(NamedTuple):
    """The identity of a poem within a file."""

    number: int
    title: str


class LinePart(NamedTuple):
    """The part of one verse line that belongs to one sentence, in its original spelling."""

    poem: PoemIdentity
    order: tuple[int, ...]  # sort key among the parts of the poem
    text: str
    starts_line: bool = True
    stanza: int = 0  # increases with each stanza
    printed_number: int = 0  # the edition's line number, or 0


class Passage(NamedTuple):
    """A sentence of a file, before it is assigned a genre and a unique id."""

    text: str  # normalized
    line: int
    id: str = ""
    work: str = ""  # author and book, where the file names them
    title: str = ""  # the poem or chapter
    verse: bool = False
    gold: tuple[Analysis, ...] | None = None
    construction: str = ""
    section: int = 0  # shared by consecutive sentences of a poem or a document
    respellings: tuple[tuple[str, str], ...] = ()  # (original, normalized) pairs
    document: str = ""
    parts: tuple[LinePart, ...] = ()
    edition_text: str = ""  # the text with its editorial marks


class SkippedSpan(NamedTuple):
    """A skipped part of a file, with its word count and, for running text, its sentence count."""

    reason: str
    words: int
    sentences: int = 0
    parts: tuple[LinePart, ...] = ()  # skipped verse still counts in its poem's line numbers


# What a reader yields. A diagnostic is a warning about the whole file.
ReaderOutput = Passage | SkippedSpan | Diagnostic


def format_skipped(skipped: SkippedText) -> str:
    """Format ``skipped`` as in "2 sentences, 31 words (prose in a book of verse)"."""
    counts = ((skipped.sentences, "sentence"), (skipped.words, "word"))
    amounts = (f"{count:,} {unit}{'s' if count > 1 else ''}" for count, unit in counts if count)
    return f"{', '.join(amounts)} ({skipped.reason})"


def build_id_prefix(file_name: str) -> str:
    """Return the prefix of generated sentence ids, which is the stem of ``file_name`` and a hyphen."""
    return PurePath(file_name).stem + "-"


def find_skip_reason(text: str, word_count: int) -> str:
    """Return why a sentence with ``text`` and ``word_count`` is unusable, or "" if it is usable.

    A published text cannot be corrected, so such a sentence is skipped and is not an error.
    """
    if not word_count:
        return NO_WORDS_REASON
    if word_count > MAX_WORDS or len(text) > MAX_CHARACTERS:
        return TOO_LONG_REASON
    return "containing a mask or another special token" if SPECIAL_TOKEN_PATTERN.search(text) else ""


def split_id_number(sentence_id: str) -> tuple[str, int]:
    """Split ``sentence_id`` into its stem and its trailing number, which is -1 if it has none."""
    match = re.search(r"[0-9]{1,18}$", sentence_id)
    return (sentence_id[: match.start()], int(match[0])) if match else (sentence_id, -1)
