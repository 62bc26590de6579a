"""Elision and capitalization of a word form, from the characters around it."""

import re
from collections.abc import Sequence

from clozeit.italian.orthography.words import WordForm, split_word_forms

_SENTENCE_BOUNDARY_PATTERN = re.compile(r"""[.!?…]\W*$|:\s*[«“"'—–-]\W*$|[«“]\s*$""")


def is_elided(text: str, form: WordForm) -> bool:
    """Return whether an apostrophe follows ``form`` in ``text``."""
    return text[form.end : form.end + 1] == "'"


def is_sentence_initial(text: str, start: int) -> bool:
    """Return whether the word at offset ``start`` of ``text`` begins a sentence or a quotation."""
    previous_end = start
    while previous_end and not text[previous_end - 1].isalnum():
        previous_end -= 1
    return previous_end == 0 or bool(_SENTENCE_BOUNDARY_PATTERN.search(text[previous_end:start]))


def detect_lexical_capitals(text: str, forms: Sequence[WordForm], paired_text: str = "") -> list[bool | None]:
    """Return, for each of the ``forms`` of ``text``, whether its capital is lexical, as a proper noun's is.

    The value is None where any word would be capitalized, unless ``paired_text``, the sentence's other
    order, has the word in a position that decides it.
    """
    paired_capitals = _classify_capitals(paired_text, split_word_forms(paired_text))
    return [
        paired_capitals.get(target_id) if is_lexical is None else is_lexical
        for target_id, is_lexical in _classify_capitals(text, forms).items()
    ]


def _classify_capitals(text: str, forms: Sequence[WordForm]) -> dict[str, bool | None]:
    # A headline is in upper case or in title case.
    words = [form.word for form in forms if form.word[0].isalpha()]
    is_headline = len(words) > 2 and all(word[0].isupper() for word in words)
    capitals: dict[str, bool | None] = {}
    for index, (word, start, _, target_id) in enumerate(forms):
        is_positional = is_headline or _is_emphasized(forms, index) or is_sentence_initial(text, start)
        capitals[target_id] = None if word[0].isupper() and is_positional else word[0].isupper()
    return capitals


def _is_emphasized(forms: Sequence[WordForm], index: int) -> bool:
    """Return whether ``forms[index]`` is in upper case and no acronym, which is short and isolated."""
    word = forms[index].word
    uppercase_words = [form.word for form in forms[max(0, index - 1) : index + 2] if form.word.isupper()]
    return word.isupper() and (len(word) > 4 or sum(len(other) > 1 for other in uppercase_words) > 1)
