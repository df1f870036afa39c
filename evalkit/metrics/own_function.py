"""A user's function: what it takes, how it is called, and how its faults are told."""

import inspect
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from decimal import Decimal
from functools import partial
from numbers import Real
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from evalkit.errors import InputError, counted
from evalkit.predictions import Array

MetricFunction = Callable[..., Any]

_WEIGHTS = "sample_weight"
_LONGEST_REASON = 300
# Users' code need not be safe for threads, and redirecting its output is not.
_ONE_CALL_AT_A_TIME = threading.RLock()


class Origin(NamedTuple):
    module: str
    """The name in `sys.modules` of the file or module that was named."""
    load: Callable[[], ModuleType]
    """Gets that module again, in another process."""


class OwnFunction:
    """A function, and its origin if it was named rather than handed over in Python."""

    def __init__(self, function: MetricFunction, name: str, origin: Origin | None) -> None:
        self.function, self.name, self.origin = function, name, origin
        parameters = _parameters(function, name)
        self._weights = parameters.pop(_WEIGHTS, None)
        named = [p for p in parameters.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        self._by_keyword = {"y_true", "y_pred"} <= {
            p.name for p in named if p.kind is not p.POSITIONAL_ONLY
        }
        if self._by_keyword:
            others = [p for p in named if p.name not in ("y_true", "y_pred")]
        else:
            others = named[sum(p.kind is not p.KEYWORD_ONLY for p in named[:2]) :]
            takes_any = any(p.kind is p.VAR_POSITIONAL for p in parameters.values())
            if len(named) - len(others) < 2 and not takes_any:
                raise InputError(f"{name} must take two arrays, as in {name}(y_true, y_pred).")
        self.columns = tuple(p.name for p in others if p.default is p.empty)

    @property
    def takes_weights(self) -> bool:
        return self._weights is not None

    def __call__(
        self, truth: Array, predicted: Array, weights: Array | None, columns: Mapping[str, Array]
    ) -> float:
        if weights is None and self._weights and self._weights.default is self._weights.empty:
            weights = np.ones(len(truth))
        given = {"y_true": truth, "y_pred": predicted, **columns}
        given |= {} if weights is None else {_WEIGHTS: weights}
        keywords = {name: _read_only(values) for name, values in given.items()}
        first = () if self._by_keyword else (keywords.pop("y_true"), keywords.pop("y_pred"))
        try:
            value = run_quietly(partial(self.function, *first, **keywords))
            if (number := _as_number(value)) is not None:
                return number
        except (Exception, SystemExit) as error:
            code = getattr(undecorated(self.function), "__code__", None)
            raise InputError(
                f"The metric {self.name} failed on {counted(len(truth), 'row')}"
                f"{describe_fault(error, code and code.co_filename)}.{_advice(error)}"
            ) from error
        what = "None" if value is None else f"a value of type {type(value).__name__}"
        if isinstance(value, np.ndarray):
            what = f"an array of shape {value.shape}"
        raise InputError(f"The metric {self.name} returned {what}. It must return one number.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, OwnFunction) and self.function is other.function

    def __hash__(self) -> int:
        return id(self.function)

    def __repr__(self) -> str:
        return f"OwnFunction({self.name})"

    def __reduce__(self) -> tuple[Any, ...]:
        if self.origin:
            return _loaded_again, (self.name, self.origin)
        from joblib import wrap_non_picklable_objects

        by_value = wrap_non_picklable_objects(self.function, keep_wrapper=False)
        return OwnFunction, (by_value, self.name, None)


def undecorated(function: MetricFunction) -> MetricFunction:
    """What is left without decorators and partial arguments."""
    function = inspect.unwrap(function)
    return undecorated(function.func) if isinstance(function, partial) else function


def run_quietly(work: Callable[[], Any]) -> Any:
    """Run users' code with its prints sent to stderr and its warnings ignored.

    Prints would mix with the report, and a warning would repeat for every resample.
    """
    with _ONE_CALL_AT_A_TIME, redirect_stdout(sys.stderr), warnings.catch_warnings(action="ignore"):
        return work()


def describe_fault(error: BaseException, file: str | None) -> str:
    """' (own.py, line 2): KeyError: 3', at the last line of the user's file that was reached."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == file]
    reason = str(error)
    if isinstance(error, SyntaxError) and error.filename:
        file, lines, reason = error.filename, [error.lineno], error.msg
    reason = " ".join(reason.split()).rstrip(".")
    reason = reason if len(reason) <= _LONGEST_REASON else reason[:_LONGEST_REASON] + "..."
    where = f" ({file}, line {lines[-1]})" if lines else ""
    return f"{where}: {type(error).__name__}" + (f": {reason}" if reason else "")


def _advice(error: BaseException) -> str:
    if "read-only" in str(error):
        return " Its arrays cannot be changed: work on a copy."
    if "mix of" in str(error) and "continuous" in str(error):
        return ' If it judges decisions, add @evalkit.custom_metric(needs="decisions").'
    if isinstance(error, ZeroDivisionError):
        return " Where it has no value, it may return NaN."
    return ""


def _parameters(function: MetricFunction, name: str) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except (TypeError, ValueError):
        raise InputError(
            f"The parameters of {name} cannot be read. Call it from a function of your own."
        ) from None


def _read_only(values: Array) -> Array:
    view = values.view()
    view.flags.writeable = False
    return view


def _as_number(value: Any) -> float | None:
    if isinstance(value, Real | Decimal):
        return None if isinstance(value, bool) else float(value)
    # A tensor, or an array with one entry, is a number too.
    single = hasattr(value, "shape") and np.prod(value.shape) == 1
    if single and np.asarray(value).dtype.kind in "iuf":
        return np.nan if np.ma.is_masked(value) else float(np.asarray(value).item())
    return None


def _loaded_again(name: str, origin: Origin) -> OwnFunction:
    return OwnFunction(getattr(origin.load(), name), name, origin)
