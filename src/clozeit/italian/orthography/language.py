"""Language detection, by words that are far more frequent in another language than in Italian."""

import math
import re
from collections.abc import Sequence
from functools import cache, lru_cache

from clozeit.italian.resources.table_cache import get_or_build_table

LANGUAGE_NAMES = {"en": "English", "fr": "French", "es": "Spanish", "de": "German", "pt": "Portuguese"}
_WORD_PATTERN = re.compile(r"[^\W\d_]+")
_LATIN_LETTER_PATTERN = re.compile(r"[A-Za-z\u00c0-\u024f]")
_QUOTATION_PATTERN = re.compile(r'"[^"]*"|«[^»]*»|“[^”]*”|\([^)]*\)|:.*')
_ABSENT_ZIPF = 2.5  # wordfreq's small lists end at 3
_MARGIN_ZIPF = 1.0
_DECISIVE_MARGIN_ZIPF = 1.3  # one word must reach it, since "tu", "qui" and "venir" are commoner in French
_MIN_FOREIGN_WORDS = 2
_MIN_FOREIGN_PROPORTION = 0.35
_MIN_FOREIGN_RATIO = 3  # of foreign words to Italian words


def detect_foreign_language(texts: Sequence[str]) -> str | None:
    """Return the name of the language of ``texts`` taken together, or None if they may be Italian.

    Proper nouns, quotations, loanwords and nonce words count for no language.
    """
    letters = "".join(word for text in texts for word in _WORD_PATTERN.findall(text))
    if 2 * len(_LATIN_LETTER_PATTERN.findall(letters)) < len(letters):
        return "a language with another script"
    words = [word for text in texts for word in _select_words(text)]
    margins = list(map(_compute_margins, words))
    if all(max(word_margins) < _DECISIVE_MARGIN_ZIPF for word_margins in margins):
        return None  # most sentences have no decisive foreign word
    # If the other words are all proper nouns, as in "Mary loves John", one word decides.
    has_no_italian_word = (
        not any(map(_is_italian, words)) and sum(len(_WORD_PATTERN.findall(text)) for text in texts) > 2
    )
    min_count = 1 if has_no_italian_word else _MIN_FOREIGN_WORDS
    best_count, best_name = 0, None
    for name, language_margins in zip(LANGUAGE_NAMES.values(), zip(*margins, strict=True), strict=False):
        foreign_count = sum(margin >= _MARGIN_ZIPF for margin in language_margins)
        italian_count = sum(margin <= -_MARGIN_ZIPF for margin in language_margins)
        required_count = max(
            min_count, _MIN_FOREIGN_PROPORTION * len(margins), _MIN_FOREIGN_RATIO * italian_count
        )
        is_foreign = foreign_count >= required_count and max(language_margins) >= _DECISIVE_MARGIN_ZIPF
        if is_foreign and foreign_count > best_count:
            best_count, best_name = foreign_count, name
    return best_name


def _select_words(text: str) -> set[str]:
    """Return the first word of ``text`` and its lower-case words, except foreign ones quoted in Italian."""
    words = _WORD_PATTERN.findall(text)
    includes_capitalized = not any(map(str.islower, words))
    selected = {
        word.lower()
        for index, word in enumerate(words)
        if includes_capitalized or not index or word.islower()
    }
    unquoted = set(_WORD_PATTERN.findall(_QUOTATION_PATTERN.sub(" ", text).lower()))
    if not any(map(_is_italian, unquoted)):
        return selected
    return {word for word in selected if word in unquoted or _is_italian(word)}


def _is_italian(word: str) -> bool:
    margins = _compute_margins(word)
    return min(margins) <= -_MARGIN_ZIPF and max(margins) < _MARGIN_ZIPF


@lru_cache(maxsize=1 << 17)
def _compute_margins(word: str) -> tuple[float, ...]:
    """Return the Zipf frequency of ``word`` in each language, minus that in Italian."""
    italian_zipf, *foreign_zipfs = (zipfs.get(word, _ABSENT_ZIPF) for zipfs in _load_zipf_tables())
    return tuple(zipf - italian_zipf for zipf in foreign_zipfs)


@cache
def _load_zipf_tables() -> list[dict[str, float]]:
    """Return the Zipf frequencies in Italian and each other language. Importing wordfreq takes longer."""
    return get_or_build_table("language-zipfs", _build_zipf_tables)


def _build_zipf_tables() -> list[dict[str, float]]:
    from wordfreq import get_frequency_dict

    return [
        {word: math.log10(frequency) + 9 for word, frequency in get_frequency_dict(language, "small").items()}
        for language in ("it", *LANGUAGE_NAMES)
    ]
