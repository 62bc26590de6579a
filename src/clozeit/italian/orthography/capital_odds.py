"""The odds that a word is capitalized in running text, estimated from the ranks in spaCy's vocabulary."""

from functools import cache

from clozeit.italian.resources.table_cache import get_or_build_table
from clozeit.italian.resources.vectors import load_vectors

_MAX_WORDS = 200_000  # beyond this rank, the order is unreliable


def get_capital_odds(word: str) -> float | None:
    """Return the frequency ratio of ``word`` capitalized to lower-case, or None if both are rare."""
    return _load_odds().get(word.lower())


def is_in_modern_use(word: str) -> bool:
    """Return True if ``word`` is frequent in modern text, even as a proper noun or a loanword."""
    return word.lower() in _load_odds()


@cache
def _load_odds() -> dict[str, float]:
    return get_or_build_table("names", _build_odds)


def _build_odds() -> dict[str, float]:
    """Estimate the odds from ranks: by Zipf's law, a frequency is about proportional to 1 / rank."""
    words = load_vectors().read_words()
    ranks = {word: rank for rank, word in enumerate(words, 1)}

    def compute_odds(word: str) -> float:
        capitalized_rank = min(ranks.get(word.capitalize(), len(words)), ranks.get(word.upper(), len(words)))
        return round(ranks.get(word, len(words)) / capitalized_rank, 2)

    return {word.lower(): compute_odds(word.lower()) for word in words[:_MAX_WORDS] if word.isalpha()}
