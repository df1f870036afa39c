"""Run a function over tasks on this machine: in this process, or in workers.

The function is given as 'module:name', so a worker can start importing it before the caller has.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, Pipe
from pkgutil import resolve_name
from typing import Any, Protocol, TypeVar

from joblib import cpu_count
from joblib.externals.loky.backend import get_context

from evalkit.errors import InputError
from evalkit.flags import Flag

Inputs = TypeVar("Inputs")
Task = TypeVar("Task")
Outcome = TypeVar("Outcome")


class ClusterError(InputError):
    """The cluster is at fault, and not the data."""


class Engine(Protocol):
    def map(
        self, work: Callable[[Inputs, Task], Outcome], inputs: Inputs, tasks: Sequence[Task]
    ) -> Iterator[Outcome]:
        """Outcomes in the order of the tasks, so that sums never depend on timing."""


class InProcess:
    """One task at a time, so that one shard is in memory at a time."""

    def map(
        self, work: Callable[[Inputs, Task], Outcome], inputs: Inputs, tasks: Sequence[Task]
    ) -> Iterator[Outcome]:
        return (work(inputs, task) for task in tasks)


class Worker:
    """One process, which does one task at a time."""

    def __init__(self, function: str) -> None:
        self._pipe, worker_end = Pipe()
        # Unlike the standard library's, loky's processes do not run the caller's script again.
        self._process = get_context("loky").Process(
            target=_serve, args=(function, worker_end, os.getpid())
        )
        with _holding_back_ctrl_c():
            self._process.start()
        worker_end.close()

    def run_each(
        self, inputs: Any, tasks: Iterator[Task], describe: Callable[[Task], str]
    ) -> Iterator[tuple[Task, Any]]:
        """Yield each task with its outcome. No task is taken until the process is ready for it."""
        doing = "starting"
        try:
            self._ask(inputs)
            for task in tasks:
                doing = describe(task)
                yield task, self._ask(task)
        except (EOFError, OSError):
            raise InputError(
                f"A worker process died while {doing}, perhaps for lack of memory. Try fewer "
                f"{Flag('--jobs')}."
            ) from None

    def _ask(self, message: object) -> Any:
        self._pipe.send(message)
        if isinstance(answer := self._pipe.recv(), InputError):
            raise answer
        return answer

    def stop(self) -> None:
        with suppress(ProcessLookupError):
            os.kill(self._process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self._process.join()


class LocalWorkers:
    """Up to `jobs` workers; by default, one for each core."""

    def __init__(self, function: str, jobs: int | None) -> None:
        self.most = cpu_count() if jobs in (None, -1) else min(jobs, cpu_count())
        self.function, self.jobs_given = function, jobs is not None
        self.started: list[Worker] = []

    def start(self, count: int) -> None:
        """Start workers until there are `count`, or as many as are allowed."""
        while len(self.started) < min(count, self.most):
            self.started.append(Worker(self.function))

    def __enter__(self) -> "LocalWorkers":
        """Start the first worker at once, so that its imports overlap with the caller's own."""
        self.start(1 if self.most > 1 else 0)
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self.started:
            worker.stop()


@contextmanager
def _holding_back_ctrl_c() -> Iterator[None]:
    """A process that starts in this block cannot be interrupted before it has set its handler."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    # Starting the tracker, which the first process would do, lets the signal through again.
    resource_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(function: str, pipe: Connection, parent: int) -> None:
    # Ctrl-C is the parent's to handle, and stdout is for its result.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    work = resolve_name(function)
    with suppress(EOFError, ConnectionError):
        inputs = pipe.recv()
        pipe.send(None)
        while True:
            try:
                pipe.send(work(inputs, pipe.recv()))
            except InputError as error:
                pipe.send(error)


def _exit_with(parent: int) -> None:
    """Exit when the parent is gone, since a parent that is killed cannot stop its workers."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
