"""A disk cache of pickled tables, each built once on a machine."""

import pickle
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TypeVar

from clozeit.core.artifact_cache import get_or_build_artifact

Table = TypeVar("Table")


def get_or_build_table(name: str, build: Callable[[], Table]) -> Table:
    """Return the cached table ``name``; call ``build`` on a miss."""

    @wraps(build)  # so that the cache key uses the code digest of the module of ``build``
    def write_table(directory: Path) -> None:
        (directory / "table.pickle").write_bytes(pickle.dumps(build(), protocol=5))

    return pickle.loads((get_or_build_artifact(f"italian/{name}", write_table) / "table.pickle").read_bytes())
