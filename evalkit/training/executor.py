"""Run the fits on this machine. Another executor needs only the signature of `run_locally`."""

import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, as_completed
from itertools import islice

from joblib import cpu_count
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from evalkit.errors import InputError, quoted
from evalkit.training.fit import Outcome, Shared, Task, fit_member

Finished = Generator[tuple[Task, Outcome], None, None]
Executor = Callable[[Shared, Sequence[Task]], Finished]
"""Yields each task with its outcome, in any order. Closing it abandons the rest."""

# A worker takes seconds to import scikit-learn, so small jobs are done before it could start.
_SMALL_TABLE_CELLS = 100_000
_WORTH_WORKERS_SECONDS = 8.0

_shared: Shared


def run_locally(shared: Shared, tasks: Sequence[Task], jobs: int | None = None) -> Finished:
    """Without `jobs`, use every core once the work proves long enough."""
    waiting, workers = list(tasks), cpu_count() if jobs in (None, -1) else min(jobs, cpu_count())
    small = jobs is None and shared.features.size < _SMALL_TABLE_CELLS
    seconds: dict[str, float] = {}
    while waiting:
        expected = sum(seconds.get(task.name, 0) for task in waiting)
        if min(workers, len(waiting)) > 1 and not (small and expected < _WORTH_WORKERS_SECONDS):
            yield from _in_workers(shared, waiting, min(workers, len(waiting)))
            return
        task = waiting.pop(0)
        outcome = fit_member(shared, task)
        seconds[task.name] = outcome.fit_seconds + outcome.predict_seconds
        yield task, outcome


def _in_workers(shared: Shared, tasks: Sequence[Task], workers: int) -> Finished:
    pool = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(shared, os.getpid()))
    waiting = iter(tasks)
    running: dict[Future[Outcome], Task] = {}
    try:
        while True:
            for task in islice(waiting, workers - len(running)):
                running[pool.submit(_fit_in_worker, task)] = task
            if not running:
                return
            future = next(as_completed(running))
            outcome = future.result()
            yield running.pop(future), outcome
    except BrokenProcessPool:
        fits = [f"{quoted(t.name)} on {shared.describe(t.fold)}" for t in running.values()]
        raise InputError(
            f"A worker process died while fitting {' or '.join(fits) or 'a member'}, perhaps for "
            "lack of memory. Try fewer --jobs."
        ) from None
    finally:
        # loky's own thread crashes if it is stopped with a task that it has not yet handed on.
        while not all(future.running() or future.done() for future in running):
            time.sleep(0.005)
        pool.shutdown(kill_workers=True)


def _start_worker(shared: Shared, parent: int) -> None:
    global _shared
    _shared = shared
    # Ctrl-C is the parent's to handle, and stdout is for its result.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _fit_in_worker(task: Task) -> Outcome:
    return fit_member(_shared, task)
