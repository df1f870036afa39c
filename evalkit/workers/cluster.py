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

from evalkit.flags import Flag
from evalkit.workers.engine import ClusterError, Inputs, Outcome, Task

SECONDS_WITHOUT_WORKERS = 20.0
"""How long a cluster may stand still, with no workers or with some paused."""
SECONDS_BETWEEN_LOOKS = 1.0


class Workers:
    def __init__(self, client: Any, address: str) -> None:
        self.client, self.address = client, address

    def map(
        self, work: Callable[[Inputs, Task], Outcome], inputs: Inputs, tasks: Sequence[Task]
    ) -> Iterator[Outcome]:
        """Outcomes in the order of the tasks."""
        return self._in_order(self._start(work, inputs, tasks))

    def as_finished(
        self, work: Callable[[Inputs, Task], Outcome], inputs: Inputs, tasks: Sequence[Task]
    ) -> Generator[tuple[Task, Outcome], None, None]:
        """Each task with its outcome, as they finish."""
        pending = dict(zip(self._start(work, inputs, tasks), tasks, strict=True))
        with _releasing(pending):
            while pending:
                for future in self._finished(pending):
                    yield pending.pop(future), future.result()

    def map_and_keep(
        self,
        work: Callable[[Inputs, Task], tuple[Outcome, Any]],
        inputs: Inputs,
        tasks: Sequence[Task],
    ) -> tuple[Iterator[Outcome], list[Any]]:
        """Run work that returns pairs. The first parts come back; the second stay on workers."""
        pairs = self._start(work, inputs, tasks)
        sent, kept = (
            self.client.map(getitem, pairs, [at] * len(pairs), priority=1) for at in (0, 1)
        )
        return self._in_order(sent), kept

    def exchange(
        self,
        kept: list[Any],
        cut: Callable[[Any, Task], Any],
        join: Callable[..., Outcome],
        inputs: Any,
        tasks: Sequence[Task],
    ) -> Iterator[Outcome]:
        """`join(inputs, task, *parts)` in order, each part being `cut` from one kept value.

        It empties `kept`, so that a worker can free each value once that is cut up.
        """
        sent_inputs, each = self._send_once(inputs), [self._send_once(task) for task in tasks]
        parts = []
        while kept:
            # A value's cuts run together, so one that was spilled to disk is read back once.
            parts.append(self.client.map(cut, [kept.pop(0)] * len(each), each, priority=len(kept)))
        joined = [
            self.client.submit(join, sent_inputs, task, *own)
            for task, *own in zip(each, *parts, strict=True)
        ]
        return self._in_order(joined)

    def _start(self, work: Callable[..., Any], inputs: Any, tasks: Sequence[Any]) -> list[Any]:
        sent_inputs = self._send_once((work, inputs))
        name = f"{work.__name__.strip('_')}-{uuid4().hex}"
        keys = [(name, at) for at in range(len(tasks))]
        return self.client.map(
            _run, [sent_inputs] * len(tasks), list(map(cloudpickle.dumps, tasks)), key=keys
        )

    def _send_once(self, value: Any) -> Any:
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
        last_hope, before = time.monotonic(), None
        while not (done := {future for future in futures if future.done()}):
            try:
                with self.client.as_current():
                    wait(list(futures), SECONDS_BETWEEN_LOOKS, return_when="FIRST_COMPLETED")
            except TimeoutError:
                workers = (self.client.scheduler_info(n_workers=-1) or {}).get("workers", {})
                # A paused worker may yet resume, once its task ends or its data is spilled.
                now = {name: _activity(worker) for name, worker in workers.items()}
                busy = any(counts.get("executing") for counts, _ in now.values())
                obstacle = self._obstacle(workers)
                if not obstacle or busy or (now and now != before):
                    last_hope, before = time.monotonic(), now
                elif time.monotonic() - last_hope > SECONDS_WITHOUT_WORKERS:
                    raise ClusterError(obstacle) from None
        return done

    def _obstacle(self, workers: dict[str, Any]) -> str | None:
        """What could keep tasks waiting for ever. Dask fails no task for either cause."""
        if not workers:
            return (
                f"The scheduler at {self.address} has no workers. Start some with: "
                f"dask worker {self.address}"
            )
        for name, worker in workers.items():
            if worker["status"] == "paused":
                return (
                    f"The worker at {name} is paused for lack of memory, and the work stands "
                    f"still. Give the workers more (dask worker {Flag('--memory-limit')}), or "
                    "each task less data."
                )
        return None


def _activity(worker: dict[str, Any]) -> tuple[dict[str, int], int]:
    """How many tasks a worker has in each state, and how many bytes it has spilled."""
    metrics = worker["metrics"]
    return metrics.get("task_counts", {}), metrics.get("spilled_bytes", {}).get("disk", 0)


@contextmanager
def _releasing(pending: Iterable[Any]) -> Iterator[None]:
    """Leave no work running that nobody waits for."""
    try:
        yield
    finally:
        for future in pending:
            future.release()


def _run(sent_inputs: tuple[Callable[[Any, Any], Any], Any], task: bytes) -> Any:
    """Tasks travel as bytes, because Dask would search their insides for tasks of its own."""
    work, inputs = sent_inputs
    return work(inputs, pickle.loads(task))
