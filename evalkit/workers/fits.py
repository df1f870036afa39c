"""Spread model fits over a Dask cluster. The data is sent once, and outlives any worker."""

import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import Any

from evalkit.errors import InputError
from evalkit.workers.connection import connect
from evalkit.workers.engine import Inputs, Outcome, Task

# A fit seeds NumPy and catches warnings for its whole process, so a worker's threads take turns.
_ONE_FIT = threading.Lock()


def run_on_cluster(
    scheduler: str, fit: Callable[[Inputs, Task], Outcome], inputs: Inputs, tasks: Sequence[Task]
) -> Generator[tuple[Task, Outcome], None, None]:
    """Yields each task with its outcome, as they finish. Closing it abandons the rest."""
    if not tasks:
        return
    with (
        connect(scheduler) as workers,
        closing(workers.as_finished(_fit, (fit, inputs), tasks)) as finished,
    ):
        for task, outcome in finished:
            if isinstance(outcome, InputError):
                raise outcome
            yield task, outcome


def _fit(fit_and_inputs: tuple[Callable[[Any, Any], Any], Any], task: Any) -> Any:
    fit, inputs = fit_and_inputs
    try:
        with _ONE_FIT:
            return fit(inputs, task)
    except InputError as error:
        # Its cause is dropped: an estimator's own exception may not survive pickling.
        return InputError(str(error))
