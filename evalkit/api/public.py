"""Make a public function of one that takes its options as one object."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, TypeVar, cast

from evalkit.api.help import described, docstring, type_name
from evalkit.api.provenance import with_provenance
from evalkit.api.signatures import BlendOptions
from evalkit.doubts import accepted_codes, refuse_doubts
from evalkit.errors import quoted, suggestion
from evalkit.evaluation.outputs.shown import Result
from evalkit.files import guarding_inputs
from evalkit.flags import with_python_names
from evalkit.reading.arrays import as_tables
from evalkit.reading.arrays.first_argument import blend_tables, refuse_positional_arrays
from evalkit.tables.source import holds_data

Options = TypeVar("Options")
Returned = TypeVar("Returned")

_MAY_HOLD_DATA = ("predictions", "data", "y_pred", "proba")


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
            for name in keywords:
                if name not in types:
                    raise TypeError(
                        f"There is no argument {quoted(name)}.{suggestion(name, types)}"
                    )
            refuse_positional_arrays(values)
            arguments = defaults | dict(zip(positional, values, strict=False)) | keywords
            # A job on files alone is the command's, and so are its messages and its JSON report.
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
