"""The values inside a record's objects, which go by names such as judge.score."""

from collections.abc import Iterator, Sequence
from typing import Any


def paths_in(value: Any) -> Iterator[list[str]]:
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield [key]
        yield from ([key, *path] for path in paths_in(inner))


def value_at(value: Any, path: Sequence[str]) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def inner_names(record: Any) -> list[str]:
    """The names of the plain values that lie inside its objects."""
    inner = (path for path in paths_in(record) if len(path) > 1)
    return [".".join(path) for path in inner if not isinstance(value_at(record, path), dict | list)]
