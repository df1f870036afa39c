"""Frozen dataclasses that are quick to define, for the modules that every run imports.

`dataclass` writes and compiles six methods for each class, which comes to a third of a small run.
Here the three that only read the fields are ordinary functions, which do the same.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import partial
from operator import attrgetter
from reprlib import recursive_repr
from typing import Any, TypeVar, dataclass_transform, overload

Class = TypeVar("Class", bound=type)


@overload
def frozen(cls: Class, /) -> Class: ...
@overload
def frozen(*, eq: bool = True, kw_only: bool = False) -> Callable[[Class], Class]: ...
@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: Any = None, /, *, eq: bool = True, kw_only: bool = False) -> Any:
    """As `dataclass(frozen=True)`. Methods that the class defines itself are kept."""
    if cls is None:
        return partial(frozen, eq=eq, kw_only=kw_only)
    # For want of a docstring, `dataclass` would spell out the signature, which is slow too.
    cls.__doc__ = cls.__doc__ or cls.__name__
    dataclass(frozen=True, repr=False, eq=False, kw_only=kw_only)(cls)
    for name, method in {"__repr__": _repr, **(_comparisons(cls) if eq else {})}.items():
        if vars(cls).get(name) is None:
            setattr(cls, name, method)
    return cls


@recursive_repr()
def _repr(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"


def _comparisons(cls: Any) -> dict[str, Callable[..., Any]]:
    values = _tuple_getter([each.name for each in fields(cls) if each.compare])

    def equals(self: object, other: object) -> Any:
        return values(self) == values(other) if type(other) is type(self) else NotImplemented

    return {"__eq__": equals, "__hash__": lambda self: hash(values(self))}


def _tuple_getter(names: list[str]) -> Callable[[object], tuple[Any, ...]]:
    # `attrgetter` is quicker, but gives a tuple only for several names.
    if len(names) > 1:
        return attrgetter(*names)
    return lambda self: tuple(getattr(self, name) for name in names)
