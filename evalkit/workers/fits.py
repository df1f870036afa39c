"""Spread model fits over a Dask cluster. The data is sent once, and outlives any worker."""

import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import Any

from evalkit.errors import InputError
from evalkit.workers.connection import connect
from evalkit.workers.engine import Outcome, Shared, Task

# A fit seeds NumPy and catches warnings for its whole process, so a worker's threads take turns.
_ONE_FIT = threading.Lock()


def run_on_cluster(
    scheduler: str, fit: Callable[[Shared, Task], Outcome], shared: Shared, tasks: Sequence[Task]
) -> Generator[tuple[Task, Outcome], None, None]:
    """Yields each task with its outcome, as they finish. Closing it abandons the rest."""
    if not tasks:
        return
    with (
        connect(scheduler) as workers,
        closing(workers.as_finished(_fit, (fit, shared), list(enumerate(tasks)))) as finished,
    ):
        for number, outcome in finished:
            if isinstance(outcome, InputError):
                raise outcome
            yield tasks[number], outcome


def _fit(common: tuple[Callable[[Any, Any], Any], Any], numbered: tuple[int, Any]) -> Any:
    (fit, shared), (number, task) = common, numbered
    try:
        with _ONE_FIT:
            return number, fit(shared, task)
    except InputError as error:
        # Without its cause, an estimator's own exception, which may not survive pickling.
        return number, InputError(str(error))
