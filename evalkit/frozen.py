"""Frozen dataclasses that are quick to declare.

`dataclass` compiles six methods for each class, which would be a quarter of a small run's time.
Here equality, hashing and `repr` are ordinary functions, and behave as the compiled ones do.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

Class = TypeVar("Class", bound=type)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(*, kw_only: bool = False, repr: bool = True) -> Callable[[Class], Class]:
    """As `dataclass(frozen=True)`."""

    def declare(cls: Any) -> Any:
        dataclass(cls, frozen=True, kw_only=kw_only, eq=False, repr=False)
        compared = [entry.name for entry in fields(cls) if entry.compare]

        def values(self: object) -> tuple[Any, ...]:
            return tuple([getattr(self, name) for name in compared])

        def equals(self: object, other: object) -> Any:
            return values(self) == values(other) if type(other) is type(self) else NotImplemented

        cls.__eq__, cls.__hash__ = equals, lambda self: hash(values(self))
        if repr and "__repr__" not in vars(cls):
            cls.__repr__ = _spelt_out
        return cls

    return declare


def _spelt_out(self: Any) -> str:
    shown = (f"{entry.name}={getattr(self, entry.name)!r}" for entry in fields(self) if entry.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"
