"""Share the fits among this process and its workers."""

import threading
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Sequence
from queue import SimpleQueue

from evalkit.errors import InputError, quoted
from evalkit.training.config.imports import LIBRARIES
from evalkit.training.fingerprints import code_fingerprints
from evalkit.training.fit.task import Outcome, Task, TrainingData, fit_member
from evalkit.workers.processes import LocalWorkers

Finished = Generator[tuple[Task, Outcome], None, None]
Executor = Callable[[TrainingData, Sequence[Task]], Finished]
"""Yields each task with its outcome, in any order."""

# A worker takes seconds to import scikit-learn, so a short job is done before more could start.
_SMALL_TABLE_CELLS = 100_000
_WORTH_MORE_WORKERS_SECONDS = 8.0


def run_locally(workers: LocalWorkers, inputs: TrainingData, tasks: Sequence[Task]) -> Finished:
    """This process does fits too, until the work proves long enough for a worker on each core."""

    def describe(task: Task) -> str:
        return f"fitting {quoted(task.name)} on {inputs.describe(task)}"

    waiting = iter(tasks)
    finished: SimpleQueue[tuple[Task, Outcome] | Exception] = SimpleQueue()
    small = not workers.jobs_given and inputs.features.size < _SMALL_TABLE_CELLS
    remaining, seconds, busy_workers = Counter(task.name for task in tasks), dict[str, float](), 0
    while remaining.total():
        expected = sum(remaining[name] * each for name, each in seconds.items())
        if workers.most > 1 and (not small or expected > _WORTH_MORE_WORKERS_SECONDS):
            small = False
            workers.start(remaining.total())
        for worker in workers.started[busy_workers:]:
            fits = worker.run_each(inputs, waiting, describe)
            threading.Thread(target=_collect, args=(fits, finished), daemon=True).start()
            busy_workers += 1
        if (small or not busy_workers) and finished.empty() and (task := next(waiting, None)):
            finished.put((task, fit_member(inputs, task)))
        if isinstance(answer := finished.get(), Exception):
            raise answer
        task, outcome = answer
        remaining[task.name] -= 1
        seconds[task.name] = outcome.fit_seconds + outcome.predict_seconds
        yield task, outcome


def fit_on_same_code(inputs: TrainingData, task: Task) -> Outcome:
    """Fit on a cluster's worker, unless its libraries or its copy of the user's code differ."""
    for here, wanted in zip(
        code_fingerprints(task.member, inputs.importer), task.code, strict=False
    ):
        if here != wanted:
            package = wanted.split()[0]
            found = f"other code in {quoted(package)} than this machine"
            if package in LIBRARIES:
                found = f"{here}, and this machine has {wanted}"
            raise InputError(
                f"For {quoted(task.name)}, a worker has {found}. Give all the same version, and "
                "restart the workers."
            )
    return fit_member(inputs, task)


def _collect(
    fits: Iterable[tuple[Task, Outcome]], finished: SimpleQueue[tuple[Task, Outcome] | Exception]
) -> None:
    try:
        for fit in fits:
            finished.put(fit)
    except Exception as error:
        finished.put(error)
