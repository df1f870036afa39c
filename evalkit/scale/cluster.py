"""Run work on a Dask cluster whose versions match ours. Dask redoes whatever a lost worker held."""

import pickle
import time
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from operator import getitem
from typing import Any
from uuid import uuid4

import cloudpickle
from distributed import wait

from evalkit.flags import Flag
from evalkit.scale.processes import ClusterError, Inputs, Outcome, Task

# Another evalkit's totals may mean something else, and Dask's messages change with its releases.
_DASK = ("dask", "distributed")
_MUST_MATCH = ("evalkit", *_DASK)
# Other versions of these often work, so they are blamed only once something has failed.
_UNPICKLING = (*_MUST_MATCH, "python", "cloudpickle")
_COMPUTING = (*_UNPICKLING, "numpy", "pandas", "pyarrow", "scipy", "scikit-learn")


def refuse_other_versions(client: Any) -> None:
    if found := _mismatch(client, _MUST_MATCH, _DASK):
        raise ClusterError(found)


def likely_mismatch(client: Any) -> str | None:
    """A difference that could explain a failure, if the cluster can still be asked."""
    with suppress(Exception):  # The failure itself is the one to report.
        return _mismatch(client, _COMPUTING, _UNPICKLING)
    return None


def _mismatch(
    client: Any, on_workers: Collection[str], on_scheduler: Collection[str]
) -> str | None:
    found = client.get_versions(packages=[name for name in on_workers if name != "python"])
    machines = [(f"worker at {at}", each, on_workers) for at, each in found["workers"].items()]
    for machine, report, names in [*machines, ("scheduler", found["scheduler"], on_scheduler)]:
        ours, theirs = _versions(found["client"]), _versions(report)
        if differing := [name for name in names if ours.get(name) != theirs.get(name)]:
            return (
                f"Mismatched versions: the {machine} has {_spelt(differing, theirs)}, and this "
                f"machine has {_spelt(differing, ours)}. Install the same on both, and restart it."
            )
    return None


def _versions(report: dict[str, Any]) -> dict[str, str | None]:
    """The versions to compare. Python's patch number is left out, as it never affects a pickle."""
    packages = report["packages"]
    return packages | {"python": ".".join(packages["python"].split(".")[:2])}


def _spelt(names: list[str], versions: dict[str, str | None]) -> str:
    return ", ".join(f"{n} {versions[n]}" if versions.get(n) else f"no {n}" for n in names)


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
