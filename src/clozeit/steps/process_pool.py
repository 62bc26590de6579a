"""Process pools, for work that the GIL would serialize in threads."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from clozeit.core.diagnostics import Diagnostic
from clozeit.core.errors import ClozeitError
from clozeit.core.threads import MapFunction, set_thread_limit
from clozeit.models.machine import count_available_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_MIN_ITEMS_PER_PROCESS = 2  # a process takes seconds to start


def map_in_processes(function: Callable[[Item], Result], items: Sequence[Item], threads: int) -> list[Result]:
    """Return ``function`` applied to each of ``items``, in order, using at most ``threads`` processes."""
    with open_parallel_map(min(threads, len(items) // _MIN_ITEMS_PER_PROCESS)) as map_function:
        return list(map_function(function, items))


@contextmanager
def open_parallel_map(threads: int) -> Iterator[MapFunction]:
    """Yield a replacement for ``map`` that uses at most ``threads`` processes."""
    if (process_count := min(threads, count_available_cores())) < 2:
        yield map
        return
    with open_process_pool(process_count) as pool:
        yield pool.map


@contextmanager
def open_process_pool(process_count: int) -> Iterator[Executor]:
    """Yield a pool of ``process_count`` processes. On exit, the tasks that have not started are canceled."""
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(process_count, context, _initialize_process, (gc.get_threshold(),))
    try:
        yield pool
    except BrokenProcessPool:
        raise ClozeitError(
            Diagnostic(
                "The system killed a process of this run, probably for lack of memory",
                hint="close other programs, or run again with --cores 1",
            )
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _initialize_process(gc_thresholds: tuple[int, int, int]) -> None:
    """Limit this pool process to one thread, and make it exit with its parent, which alone handles Ctrl-C."""
    set_thread_limit(1)
    gc.set_threshold(*gc_thresholds)
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)  # noqa: TID251

    threading.Thread(target=exit_with_parent, daemon=True).start()
