"""What `help` and editors say of a function's parameters, from its dataclass of options."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, get_args, get_type_hints

from evalkit.options import DECISIONS, GATES, ArrayLike, Declared, Labels, declared
from evalkit.reading.arrays.gathering import ARRAY_ARGUMENTS

_OWN_PANELS = (None, DECISIONS, GATES)
_COLUMN = str | Sequence[Any] | ArrayLike | None
_COLUMNS = str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None


class Described(NamedTuple):
    parameter: inspect.Parameter
    """Its annotation is text, as a type's own name would spell out every module."""
    type: Any
    meaning: str


def described(options: Any, function: Callable[..., Any]) -> list[Described]:
    """The command's own options come first. A quoted type is looked up beside `function`."""
    parameters = inspect.signature(options).parameters
    types = get_type_hints(options, localns=function.__globals__)
    found = []
    for entry in sorted(declared(options), key=lambda entry: entry.panel not in _OWN_PANELS):
        kind = _with_arrays(entry.name, types[entry.name])
        shown = parameters[entry.name].replace(annotation=type_name(kind))
        found.append(Described(shown, kind, _meaning(entry)))
    return found


def _with_arrays(name: str, kind: Any) -> Any:
    """Arrays become a table's columns on the way in, so the dataclass knows only of names."""
    if name in ARRAY_ARGUMENTS:
        return _COLUMNS if Sequence[str] in get_args(kind) else _COLUMN
    return Labels | ArrayLike | None if kind == Labels | None else kind


def _meaning(entry: Declared) -> str:
    text = (entry.option.python_help or entry.option.help).removesuffix(" Repeatable.")
    text = re.sub(r"--([a-z-]+)", lambda flag: f"`{flag[1].replace('-', '_')}`", text)
    return text + " Or pass the values." * (entry.name in ARRAY_ARGUMENTS)


def type_name(kind: Any) -> str:
    """A type as `help` shows it, such as 'str | Sequence[str] | None'."""
    text = kind if isinstance(kind, str) else inspect.formatannotation(kind)
    return re.sub(r"\b(?:\w+\.)+(?=\w)", "", text)


def docstring(function: Callable[..., Any], parameters: Sequence[Described]) -> str:
    """The function's own, with a line on each parameter before its example."""
    about, heading, example = inspect.cleandoc(function.__doc__ or "").partition("\n\nExample:")
    lines = (f"    {p.name} ({p.annotation}): {meaning}" for p, _, meaning in parameters)
    return "\n".join([about, "", "Args:", *lines]) + heading + example
