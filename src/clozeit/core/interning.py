"""Sharing of equal sets among cached records. Even an empty frozenset takes over 200 bytes."""

from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import TypeVar

Item = TypeVar("Item", bound=Hashable)


def intern_set(items: Iterable[Item]) -> frozenset[Item]:
    """Return the frozenset of ``items``: the same object as an equal one that was returned recently."""
    return _get_first_equal(frozenset(items))


@lru_cache(maxsize=1024)
def _get_first_equal(items: frozenset[Item]) -> frozenset[Item]:
    return items
