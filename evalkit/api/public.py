"""Make a public function of one that takes its options as one object."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from evalkit.api.arrays import refuse_positional_arrays, with_arrays_as_table
from evalkit.errors import quoted, suggestion
from evalkit.options import declared

Arguments = ParamSpec("Arguments")
Options = TypeVar("Options")
Returned = TypeVar("Returned")


def takes(
    options: Callable[Arguments, Options],
) -> Callable[[Callable[[Options], Returned]], Callable[Arguments, Returned]]:
    """Callers pass the fields of the dataclass `options`, and type checkers and `help` see them."""

    def decorate(function: Callable[[Options], Returned]) -> Callable[Arguments, Returned]:
        signature, meanings = _described(options)

        @wraps(function)
        def public(*values: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
            for name in keywords:
                if name not in signature.parameters:
                    near = suggestion(name, signature.parameters)
                    raise TypeError(f"There is no argument {quoted(name)}.{near}")
            refuse_positional_arrays(values)
            return function(with_arrays_as_table(options(*values, **keywords)))

        returns = function.__annotations__["return"]
        public.__signature__ = signature.replace(return_annotation=returns)  # type: ignore[attr-defined]
        public.__doc__ = f"{inspect.getdoc(function)}\n\nArgs:\n{meanings}"
        return public

    return decorate


def _described(options: Any) -> tuple[inspect.Signature, str]:
    """The signature, with the command's own options first, and a line on each of them."""
    parameters = inspect.signature(options).parameters
    entries = sorted(declared(options), key=lambda entry: entry.panel is not None)
    # A type that is written in quotes is shown as that text.
    shown = [
        parameters[entry.name].replace(
            annotation=getattr(entry.type, "__forward_arg__", entry.type)
        )
        for entry in entries
    ]
    meanings = (f"    {entry.name}: {entry.option.help}" for entry in entries)
    return inspect.Signature(shown), "\n".join(meanings)
