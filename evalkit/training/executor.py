"""Share the fits among this process and its workers."""

import threading
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Sequence
from queue import SimpleQueue

from evalkit.training.fit import Outcome, Task, TrainingData, fit_member
from evalkit.training.workers import Workers

Finished = Generator[tuple[Task, Outcome], None, None]
Executor = Callable[[TrainingData, Sequence[Task]], Finished]
"""Yields each task with its outcome, in any order."""

# A worker takes seconds to import scikit-learn, so a short job is done before more could start.
_SMALL_TABLE_CELLS = 100_000
_WORTH_MORE_WORKERS_SECONDS = 8.0


def run_locally(workers: Workers, shared: TrainingData, tasks: Sequence[Task]) -> Finished:
    """This process does fits too, until the work proves long enough for a worker on each core."""
    waiting = iter(tasks)
    finished: SimpleQueue[tuple[Task, Outcome] | Exception] = SimpleQueue()
    small = not workers.insisted and shared.features.size < _SMALL_TABLE_CELLS
    left, seconds, employed = Counter(task.name for task in tasks), dict[str, float](), 0
    while left.total():
        expected = sum(left[name] * each for name, each in seconds.items())
        if workers.most > 1 and (not small or expected > _WORTH_MORE_WORKERS_SECONDS):
            small = False
            workers.start(left.total())
        for worker in workers.started[employed:]:
            fits = worker.fit_each(shared, waiting)
            threading.Thread(target=_collect, args=(fits, finished), daemon=True).start()
            employed += 1
        if (small or not employed) and finished.empty() and (task := next(waiting, None)):
            finished.put((task, fit_member(shared, task)))
        if isinstance(answer := finished.get(), Exception):
            raise answer
        task, outcome = answer
        left[task.name] -= 1
        seconds[task.name] = outcome.fit_seconds + outcome.predict_seconds
        yield task, outcome


def _collect(
    fits: Iterable[tuple[Task, Outcome]], finished: SimpleQueue[tuple[Task, Outcome] | Exception]
) -> None:
    try:
        for fit in fits:
            finished.put(fit)
    except Exception as error:
        finished.put(error)
