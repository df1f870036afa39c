"""Turn a function of one options object into a public function with a keyword for each option."""

import inspect
import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from typing import Any, NamedTuple, TypeVar, cast, get_args, get_type_hints

import numpy as np

import evalkit
from evalkit.commands.options import BlendOptions
from evalkit.commands.result import Result
from evalkit.doubts import accepted_codes, refuse_doubts
from evalkit.errors import quoted, suggestion
from evalkit.files import guarding_inputs
from evalkit.flags import with_python_names
from evalkit.options import DECISIONS, GATES, ArrayLike, Declared, Labels, declared
from evalkit.provenance import Provenance, recording
from evalkit.reading.arrays import as_tables
from evalkit.reading.arrays.arguments import ARRAY_ARGUMENTS, blend_tables, refuse_positional_arrays
from evalkit.tables.source import Source, holds_data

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
    """The function's docstring, with a line on each parameter added before its example."""
    about, heading, example = inspect.cleandoc(function.__doc__ or "").partition("\n\nExample:")
    lines = (f"    {p.name} ({p.annotation}): {meaning}" for p, _, meaning in parameters)
    return "\n".join([about, "", "Args:", *lines]) + heading + example


_IN_MEMORY = "(in memory)"


def with_provenance(function: Callable[[Any], Any], options: Any) -> Any:
    with recording() as files:
        result = function(options)
        # The predictions lead the list, although the truth and the code are read before them.
        truth = _plain(getattr(options, "truth", None))
        for path in sorted(files, key=lambda path: (path.endswith(".py"), path == truth)):
            files[path] = files.pop(path)
    effective = {
        entry.key: _plain(value)
        for entry in declared(options.__class__)
        if (value := getattr(options, entry.name)) is not None and entry.name != "provenance"
    }
    if "scheduler" in effective:
        effective["scheduler"] = _without_credentials(effective["scheduler"])
    # An old Typer gives an empty list for a repeatable option that was left out.
    effective = {key: value for key, value in sorted(effective.items()) if value != []}
    return replace(result, _provenance=Provenance(evalkit.__version__, effective, files))


def _without_credentials(address: str) -> str:
    return re.sub(r"^(\w+://)?.*@", r"\1", address).partition("?")[0]


def _plain(value: Any) -> Any:
    """A value as strict JSON. Data in memory is left out, and so is any object's address."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Source):
        return _plain(value.path) if value.path else _IN_MEMORY
    if isinstance(value, str | os.PathLike):
        return os.fsencode(value).decode(errors="backslashreplace")
    if isinstance(value, int | float | None):
        return str(value) if isinstance(value, float) and not math.isfinite(value) else value
    if isinstance(value, Mapping):
        # A list under a name is a column of data, such as each row's price.
        return {
            str(name): _IN_MEMORY if isinstance(part, list | tuple) else _plain(part)
            for name, part in value.items()
        }
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    return getattr(value, "__name__", _IN_MEMORY) if callable(value) else _IN_MEMORY


Options = TypeVar("Options")
Returned = TypeVar("Returned")

_MAY_HOLD_DATA = ("predictions", "data", "y_pred", "proba", "value")
_NEVER_TEXT = (bool, int, float, int | None, float | None)


def takes(
    options: type[Options],
) -> Callable[[Callable[[Options], Returned]], Callable[..., Returned]]:
    """Callers pass the fields of the dataclass `options`, and `help` shows them.

    Editors do not run this, and read `evalkit/__init__.pyi`, which `make docs` writes from it.
    """

    def decorate(function: Callable[[Options], Returned]) -> Callable[..., Returned]:
        parameters = described(options, function)
        types = {each.parameter.name: each.type for each in parameters}
        defaults = {each.parameter.name: each.parameter.default for each in parameters}
        positional = list(inspect.signature(options).parameters)

        @wraps(function)
        def public(*values: Any, **keywords: Any) -> Returned:
            _check_keywords(keywords, types)
            refuse_positional_arrays(values)
            arguments = defaults | dict(zip(positional, values, strict=False)) | keywords
            # A call that is given only files gets the same messages and JSON as the command.
            in_memory = any(holds_data(arguments.get(name)) for name in _MAY_HOLD_DATA)
            with with_python_names(arguments if in_memory else {}):
                return _run(function, options(*values, **keywords))

        returns = function.__annotations__["return"]
        public.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
            [each.parameter for each in parameters], return_annotation=type_name(returns)
        )
        public.__annotations__ = types | {"return": returns}
        public.__doc__ = docstring(function, parameters)
        return public

    return decorate


def _check_keywords(keywords: Mapping[str, Any], types: Mapping[str, Any]) -> None:
    for name, value in keywords.items():
        if name not in types:
            raise TypeError(f"There is no argument {quoted(name)}.{suggestion(name, types)}")
        # Settings often arrive as text, and the text "false" would turn a switch on.
        if isinstance(value, str) and types[name] in _NEVER_TEXT:
            wanted = "True or False" if types[name] is bool else "a number"
            raise TypeError(f"{name} takes {wanted}, not the text {quoted(value)}.")


def _run(function: Callable[[Any], Returned], options: Any) -> Returned:
    if hasattr(options, "predictions"):
        gather = blend_tables if isinstance(options, BlendOptions) else as_tables
        if changes := gather(vars(options)):
            options = replace(options, **changes)
    accept = accepted_codes(getattr(options, "accept", None))
    audited = getattr(options, "provenance", False)
    with guarding_inputs() as files:
        result = with_provenance(function, options) if audited else function(options)
    # Reading refuses its own doubts at once. These are the ones that the job itself raised.
    refuse_doubts(getattr(result, "notices", ()), accept)
    # A result knows which files it came from, so that it refuses to be saved over one.
    if files and isinstance(result, Result):
        return cast("Returned", result._made_from(tuple(files)))
    return result
