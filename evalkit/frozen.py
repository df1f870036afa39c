"""Frozen dataclasses that are quick to declare.

`dataclass` compiles six methods for each class, which would be a quarter of a small run's time.
Here `__init__` is compiled on first use, and the others are ordinary functions that do the same.
It is for the classes that a plain `score` loads. `Result` and its kin stay ordinary dataclasses,
so that users can extend them.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import FrozenInstanceError, dataclass, field, fields, make_dataclass
from typing import Any, NoReturn, TypeVar, dataclass_transform

Class = TypeVar("Class", bound=type)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(*, kw_only: bool = False, repr: bool = True) -> Callable[[Class], Class]:
    """As `dataclass(frozen=True)`. A subclass with fields of its own is declared this way too."""

    def declare(cls: Any) -> Any:
        # Where there is no docstring, `dataclass` would work out a signature for one.
        cls.__doc__ = cls.__doc__ or cls.__name__
        dataclass(cls, kw_only=kw_only, init=False, eq=False, repr=False)
        compared = [entry.name for entry in fields(cls) if entry.compare]

        def values(self: object) -> tuple[Any, ...]:
            return tuple([getattr(self, name) for name in compared])

        def equals(self: object, other: object) -> Any:
            return values(self) == values(other) if type(other) is type(self) else NotImplemented

        cls.__init__, cls.__setattr__, cls.__delattr__ = _LateInit(cls), _refuse, _refuse
        cls.__eq__, cls.__hash__ = equals, lambda self: hash(values(self))
        if repr and "__repr__" not in vars(cls):
            cls.__repr__ = _spelt_out
        return cls

    return declare


class _LateInit:
    """On first use, it puts in its place the `__init__` of a dataclass with the same fields."""

    def __init__(self, cls: Any) -> None:
        self.cls = cls

    def __get__(self, instance: object, owner: type) -> Any:
        cls = self.cls
        same = [(entry.name, entry.type, copy(entry)) for entry in fields(cls)]
        checks = {"__post_init__": cls.__post_init__} if hasattr(cls, "__post_init__") else {}
        namespace = {"__doc__": cls.__doc__, **checks}
        twin: Any = make_dataclass(
            cls.__name__, same, namespace=namespace, frozen=True, eq=False, repr=False
        )
        cls.__init__ = twin.__init__
        return twin.__init__.__get__(instance, owner)


def _refuse(_: object, name: str, *value: object) -> NoReturn:
    raise FrozenInstanceError(f"cannot change the field {name!r}")


def _spelt_out(self: Any) -> str:
    shown = (f"{entry.name}={getattr(self, entry.name)!r}" for entry in fields(self) if entry.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"
