"""Arrays among a function's arguments become a table, which is then read as a file is."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from evalkit.api.arrays.first_argument import blend_tables, sorted_out, with_aligned_truth
from evalkit.api.arrays.gathering import table_alone, tables_extended
from evalkit.api.signatures import BlendOptions
from evalkit.errors import InputError
from evalkit.evaluation.shown import Result

Returned = TypeVar("Returned")


def call_with_table(function: Callable[[Any], Returned], options: Any) -> Returned:
    """Call a function with the same request, in which columns go by name."""
    if not hasattr(options, "predictions") or not (changes := _changes(options)):
        return function(options)
    try:
        result = function(replace(options, **changes))
    except InputError as error:
        error.args = (_with_keywords(str(error), options),)
        raise
    if not isinstance(result, Result) or not result.notices:
        return result
    notices = [replace(n, message=_with_keywords(n.message, options)) for n in result.notices]
    return replace(result, notices=tuple(notices))


def _changes(options: Any) -> dict[str, Any]:
    given = vars(options)
    if isinstance(options, BlendOptions):
        return blend_tables(given)
    if given.get("data") is not None:
        return tables_extended(given, "data")
    changes = sorted_out(given)
    given = given | changes
    alone = given["predictions"] is None
    changes |= table_alone(given) if alone else tables_extended(given, "predictions")
    return changes | with_aligned_truth(vars(options), given | changes)


def _with_keywords(message: str, options: Any) -> str:
    """A message in which --drop-missing is drop_missing=True, and --task binary task='binary'."""

    def keyword(found: re.Match[str]) -> str:
        name, value = found[1].replace("-", "_").replace("metric", "metrics"), found[2] or ""
        if not hasattr(options, name):
            return found[0]
        if isinstance(getattr(options, name), bool):
            return f"{name}=True{value}"
        return f"{name}={value.strip() if value[1:2].isdigit() else value and repr(value.strip())}"

    values = r"regression|binary|multiclass|ordinal|multilabel|ranking|[0-9]+"
    return re.sub(rf"(?<![\w'-])--([a-z]+(?:-[a-z]+)*)( (?:{values})\b)?", keyword, message)
