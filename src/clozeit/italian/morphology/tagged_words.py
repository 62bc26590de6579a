"""The most frequent Italian words, each with its most probable part of speech."""

import sys
from functools import cache
from itertools import islice

from clozeit.italian.morphology.lexicon import load_lexicon
from clozeit.italian.resources.default_frequencies import load_default_frequencies
from clozeit.italian.resources.lemma_vectors import load_lemma_vectors
from clozeit.italian.resources.table_cache import get_or_build_table

_MAX_WORDS = 150_000  # few words beyond this rank are dictionary words


@cache
def load_tagged_words() -> dict[str, str]:
    """Return the tag of each word in descending order of frequency; "" if the lexicon lacks the word."""
    return get_or_build_table("tagged-words", _build_tagged_words)


def _build_tagged_words() -> dict[str, str]:
    get_analyses, is_proper_noun = load_lexicon().get_analyses, load_lemma_vectors().is_proper_noun

    def tag_word(word: str) -> str:
        return (
            "PROPN"
            if is_proper_noun(word.capitalize())
            else next((analysis.upos for analysis in get_analyses(word)), "")
        )

    words = islice(filter(str.isalpha, load_default_frequencies()), _MAX_WORDS)
    return {word: sys.intern(tag_word(word)) for word in words}
