"""Process-wide threading settings. Only entry points apply them, so that a host program keeps its own."""

import os
from collections.abc import Callable, Iterable
from typing import Any

MapFunction = Callable[..., Iterable[Any]]  # ``map``, or a replacement that uses a process pool

# Snakemake sets each of these to a job's thread count. A library reads them once, when it loads.
THREAD_LIMIT_VARIABLES = (
    "OMP_NUM_THREADS",
    "GOTO_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
)


def set_passive_wait_policy() -> None:
    """Default ``OMP_WAIT_POLICY`` to passive. Call this before torch is imported, which reads it once.

    Idle OpenMP threads otherwise spin, and starve the busy ones on a machine under load.
    """
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")


def set_thread_limit(thread_count: int) -> None:
    """Limit the numerical libraries to ``thread_count``: those loaded already, later and in subprocesses."""
    from threadpoolctl import threadpool_limits

    thread_count = max(1, thread_count)  # a rule that reserves no core has 0
    os.environ.update(dict.fromkeys(THREAD_LIMIT_VARIABLES, str(thread_count)))
    threadpool_limits(thread_count)
