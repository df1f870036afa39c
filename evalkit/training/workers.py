"""Processes that do fits. Importing this module does not import scikit-learn."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from typing import TYPE_CHECKING

from joblib import cpu_count
from joblib.externals.loky.backend import get_context

from evalkit.errors import InputError, quoted

if TYPE_CHECKING:
    from evalkit.training.fit import Outcome, Task, TrainingData


class Worker:
    """One process, and a fit at a time."""

    def __init__(self) -> None:
        self._pipe, theirs = Pipe()
        # Unlike the standard library's, loky's processes do not run the caller's script again.
        self._process = get_context("loky").Process(target=_serve, args=(theirs, os.getpid()))
        self._process.start()
        theirs.close()

    def fit_each(
        self, shared: "TrainingData", tasks: Iterator["Task"]
    ) -> Iterator[tuple["Task", "Outcome"]]:
        """Takes no task until the process is ready for one."""
        doing = "starting"
        try:
            self._ask(shared)
            for task in tasks:
                doing = f"fitting {quoted(task.name)} on {shared.describe(task.fold)}"
                yield task, self._ask(task)
        except (EOFError, OSError):
            raise InputError(
                f"A worker process died while {doing}, perhaps for lack of memory. "
                "Try fewer --jobs."
            ) from None

    def _ask(self, message: object) -> "Outcome":
        self._pipe.send(message)
        if isinstance(answer := self._pipe.recv(), InputError):
            raise answer
        return answer

    def stop(self) -> None:
        with suppress(ProcessLookupError):
            os.kill(self._process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self._process.join()


class Workers:
    """Up to `jobs` workers; by default, one a core."""

    def __init__(self, jobs: int | None) -> None:
        self.most = cpu_count() if jobs in (None, -1) else min(jobs, cpu_count())
        self.insisted = jobs is not None
        self.started: list[Worker] = []

    def start(self, count: int) -> None:
        """Have this many in all."""
        while len(self.started) < min(count, self.most):
            self.started.append(Worker())


@contextmanager
def local_workers(jobs: int | None) -> Iterator[Workers]:
    """Enter this before importing scikit-learn: the first worker then imports it meanwhile."""
    workers = Workers(jobs)
    try:
        workers.start(1 if workers.most > 1 else 0)
        yield workers
    finally:
        for worker in workers.started:
            worker.stop()


def _serve(pipe: Connection, parent: int) -> None:
    # Ctrl-C is the parent's to handle, and stdout is for its result.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    from evalkit.training.fit import fit_member

    with suppress(EOFError, ConnectionError):
        shared = pipe.recv()
        pipe.send(None)
        while True:
            try:
                pipe.send(fit_member(shared, pipe.recv()))
            except InputError as error:
                pipe.send(error)


def _exit_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
