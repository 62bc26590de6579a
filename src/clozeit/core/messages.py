"""Helpers for building and raising diagnostics."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from clozeit.core.diagnostics import Diagnostic
from clozeit.core.errors import ClozeitError


def format_enumeration(items: Iterable[str]) -> str:
    """Join ``items`` as in ``a``, ``a and b`` or ``a, b and c``."""
    *leading, last = items
    return f"{', '.join(leading)} and {last}" if leading else last


def find_closest_match(word: str, choices: Iterable[str], cutoff: float = 0.7) -> str | None:
    """Return the one of ``choices`` most similar to ``word``, or None if all are below ``cutoff``.

    The similarity ignores case and ranges from 0 to 1.
    """
    choices_by_lowercase = {name.lower(): name for name in choices}
    matches = get_close_matches(word[:100].lower(), choices_by_lowercase, n=1, cutoff=cutoff)
    return choices_by_lowercase[matches[0]] if matches else None


def suggest_choice(word: str, choices: Sequence[str]) -> str:
    """Return the hint for a ``word`` that is not among ``choices``."""
    match = find_closest_match(word, choices)
    return f"did you mean {match}?" if match else f"choose from {', '.join(choices)}"


def raise_if_errors(errors: Sequence[Diagnostic]) -> None:
    """Raise one ``ClozeitError`` with all the distinct ``errors``, if there are any."""
    if errors:
        raise ClozeitError(*dict.fromkeys(errors))
