"""Where the work on shards runs."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

from evalkit.errors import InputError

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Outcome = TypeVar("Outcome")


class ClusterError(InputError):
    """The cluster is at fault, and not the data."""


class Engine(Protocol):
    def map(
        self, work: Callable[[Shared, Task], Outcome], shared: Shared, tasks: Sequence[Task]
    ) -> Iterator[Outcome]:
        """Outcomes in the order of the tasks, so that sums never depend on timing."""


class InProcess:
    """One task at a time, so that one shard is in memory at a time."""

    def map(
        self, work: Callable[[Shared, Task], Outcome], shared: Shared, tasks: Sequence[Task]
    ) -> Iterator[Outcome]:
        return (work(shared, task) for task in tasks)
