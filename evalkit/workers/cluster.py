"""Run work on a Dask cluster. Dask schedules it, and redoes whatever a lost worker held."""

import pickle
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from operator import getitem
from typing import Any
from uuid import uuid4

import cloudpickle
from distributed import wait

from evalkit.workers.engine import ClusterError, Outcome, Shared, Task

SECONDS_WITHOUT_WORKERS = 20.0


class Workers:
    def __init__(self, client: Any, address: str) -> None:
        self.client, self.address = client, address

    def map(
        self, work: Callable[[Shared, Task], Outcome], shared: Shared, tasks: Sequence[Task]
    ) -> Iterator[Outcome]:
        """Outcomes in the order of the tasks."""
        return self._in_order(self._start(work, shared, tasks))

    def as_finished(
        self, work: Callable[[Shared, Task], Outcome], shared: Shared, tasks: Sequence[Task]
    ) -> Generator[Outcome, None, None]:
        """Outcomes as they come."""
        pending = set(self._start(work, shared, tasks))
        with _releasing(pending):
            while pending:
                for future in self._finished(pending):
                    pending.remove(future)
                    yield future.result()

    def map_and_keep(
        self,
        work: Callable[[Shared, Task], tuple[Outcome, Any]],
        shared: Shared,
        tasks: Sequence[Task],
    ) -> tuple[Iterator[Outcome], list[Any]]:
        """The first of each pair in order, and handles on the second, which the workers keep."""
        pairs = self._start(work, shared, tasks)
        sent, kept = (
            self.client.map(getitem, pairs, [at] * len(pairs), priority=1) for at in (0, 1)
        )
        return self._in_order(sent), kept

    def exchange(
        self,
        kept: list[Any],
        cut: Callable[[Any, Task], Any],
        join: Callable[..., Outcome],
        shared: Any,
        tasks: Sequence[Task],
    ) -> Iterator[Outcome]:
        """`join(shared, task, *parts)` in order, each part being `cut` from one kept value.

        It empties `kept`, so that a worker can free each value once that is cut up.
        """
        common, each = self._share(shared), [self._share(task) for task in tasks]
        parts = []
        while kept:
            # A value's cuts run together, so one that was spilled to disk is read back once.
            parts.append(self.client.map(cut, [kept.pop(0)] * len(each), each, priority=len(kept)))
        joined = [
            self.client.submit(join, common, task, *own)
            for task, *own in zip(each, *parts, strict=True)
        ]
        return self._in_order(joined)

    def _start(self, work: Callable[..., Any], shared: Any, tasks: Sequence[Any]) -> list[Any]:
        common, name = self._share((work, shared)), f"{work.__name__.strip('_')}-{uuid4().hex}"
        keys = [(name, at) for at in range(len(tasks))]
        return self.client.map(
            _run, [common] * len(tasks), list(map(cloudpickle.dumps, tasks)), key=keys
        )

    def _share(self, value: Any) -> Any:
        """Send a value once. The scheduler keeps the bytes, where scattered data could be lost."""
        return self.client.submit(pickle.loads, cloudpickle.dumps(value), pure=False)

    def _in_order(self, futures: list[Any]) -> Iterator[Any]:
        pending = deque(futures)
        futures.clear()
        with _releasing(pending):
            while pending:
                self._finished([pending[0]])
                yield pending.popleft().result()

    def _finished(self, futures: Iterable[Any]) -> set[Any]:
        """Wait for any of them, but not for ever on a cluster that has no one to do the work."""
        last_staffed = time.monotonic()
        while not (done := {future for future in futures if future.done()}):
            try:
                with self.client.as_current():
                    wait(list(futures), timeout=1, return_when="FIRST_COMPLETED")
            except TimeoutError:
                if self.client.nthreads():
                    last_staffed = time.monotonic()
                elif time.monotonic() - last_staffed > SECONDS_WITHOUT_WORKERS:
                    raise ClusterError(
                        f"The scheduler at {self.address} has no workers. Start some with: "
                        f"dask worker {self.address}"
                    ) from None
        return done


@contextmanager
def _releasing(pending: Iterable[Any]) -> Iterator[None]:
    """Leave no work running that nobody waits for."""
    try:
        yield
    finally:
        for future in pending:
            future.release()


def _run(common: tuple[Callable[[Any, Any], Any], Any], task: bytes) -> Any:
    """Tasks travel as bytes, because Dask would search their insides for tasks of its own."""
    work, shared = common
    return work(shared, pickle.loads(task))
