"""Word tokenization: the single definition of a word that every stage shares."""

import re
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

# A number keeps its separators (1.377). An apostrophe or a hyphen ends a word and is not part of it.
WORD_PATTERN = re.compile(r"\d+(?:[.,]\d+)+|[^\W_](?:[^\W_]|[\u0300-\u036f])*")
INTERJECTION_PATTERN = re.compile(r"[aeou]+h+|ahi|deh|ohi|[ao]h?im[eèé]|ehi", re.IGNORECASE)


class WordForm(NamedTuple):
    """A written word, with its character offsets in a text."""

    word: str
    start: int
    end: int
    target_id: str  # the lower-cased word and its occurrence: sera#2


def split_word_forms(text: str) -> list[WordForm]:
    """Return the words of the normalized ``text``: ``dell'anima`` is two, ``del`` one, punctuation none."""
    return list(_split_word_forms(text))


@lru_cache(maxsize=2048)  # a stage splits each text of its batch several times
def _split_word_forms(text: str) -> tuple[WordForm, ...]:
    occurrence_counts: Counter[str] = Counter()
    forms = []
    for match in WORD_PATTERN.finditer(text):
        key = match[0].lower()
        occurrence_counts[key] += 1
        forms.append(WordForm(match[0], match.start(), match.end(), f"{key}#{occurrence_counts[key]}"))
    return tuple(forms)


def count_words(text: str) -> int:
    """Return the number of word forms in ``text``."""
    return len(WORD_PATTERN.findall(text))
