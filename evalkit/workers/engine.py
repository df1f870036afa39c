"""Where the work on shards runs."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

from evalkit.errors import InputError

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
