"""Split NumPy work into blocks and over threads. No result depends on the number of threads."""

import math
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# On smaller arrays the threads spend their time queueing for the interpreter lock.
_SMALLEST_SHARED_JOB = 20_000
SMALLEST_SLICE = 500_000
_BLOCK_CELLS = 100_000
_FEWEST_BLOCK_ROWS = 64
# Each thread holds its own temporary arrays.
_MOST_THREADS = 8
_THREAD_NAME = "evalkit-worker"
_CGROUP = Path("/sys/fs/cgroup")
# The CPU time allowed in a period, and that period, in versions 2 and 1 of Linux's control groups.
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)
"""It is set once nobody waits for a thread's result, as after Ctrl-C, so that the thread stops."""


def cores() -> int:
    """How many cores this process may use, within a container's quota."""
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(visible or 1, _quota(_CGROUP))


@lru_cache(maxsize=1)
def _quota(folder: Path) -> int:
    """joblib reads this too, but importing it would add a tenth of a second to `score`."""
    for names in _QUOTA_FILES:
        # Where there is no quota, the file is absent, or says 'max' or -1.
        with suppress(OSError, ValueError):
            allowed, period = (
                int(n) for name in names for n in (folder / name).read_text().split()
            )
            if allowed > 0:
                return math.ceil(allowed / period)
    return sys.maxsize


def _threads_for(jobs: int) -> int:
    if jobs < 2 or threading.current_thread().name.startswith(_THREAD_NAME):
        return 1
    return min(cores(), _MOST_THREADS, jobs)


def thread_slices(rows: int) -> list[slice]:
    """A run of rows for each thread. Only for work whose parts add up exactly, such as counting."""
    parts = _threads_for(rows // SMALLEST_SLICE)
    return [slice(rows * at // parts, rows * (at + 1) // parts) for at in range(parts)]


def row_blocks(rows: int, width: int) -> list[slice]:
    """Runs of rows so short that their temporary arrays stay in the processor's cache."""
    size = max(_BLOCK_CELLS // width, _FEWEST_BLOCK_ROWS)
    return [slice(start, start + size) for start in range(0, max(rows, 1), size)]


def thread_map(
    work: Callable[[Item], Outcome], items: Iterable[Item], rows: int
) -> Iterator[Outcome]:
    """`map`, on threads when each call handles many rows and no caller has threads already."""
    items = list(items)
    threads = _threads_for(len(items))
    if threads < 2 or rows < _SMALLEST_SHARED_JOB:
        for item in items:
            if (abandoned := _abandoned.get()) and abandoned.is_set():
                raise KeyboardInterrupt
            yield work(item)
        return
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads, thread_name_prefix=_THREAD_NAME)
    # Each call gets the caller's context, which says how messages spell options.
    context, abandoned = copy_context(), threading.Event()
    context.run(_abandoned.set, abandoned)
    try:
        yield from pool.map(lambda item: context.copy().run(work, item), items)
    finally:
        abandoned.set()
        pool.shutdown(wait=False, cancel_futures=True)


def one_native_thread() -> Any:
    """A context in which BLAS and OpenMP use one thread."""
    return _native_pools(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _native_pools(modules: int) -> Any:
    """Finding thread pools takes longer than a small fit, so it is redone only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
