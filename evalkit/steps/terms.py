"""Arithmetic that is written down and not done, so that a database can do it.

A step's `expression` gets one row whose cells are Terms, in arrays of the shapes that `apply` gets.
NumPy broadcasts the operators and `abs` over them. Everything else, such as a logarithm,
a comparison, a clip or a sort, is a function here.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from evalkit.predictions import Array, Predictions

_MOST_ARGUMENTS = 50
"""SQLite limits the arguments of a function."""


class Term:
    """An operation on other Terms and on constants. One that is used twice is worked out once."""

    __slots__ = ("operands", "operation")

    def __init__(self, operation: str, *operands: Any) -> None:
        self.operation, self.operands = operation, operands

    def __bool__(self) -> bool:
        raise TypeError("a term has no value yet")

    def __add__(self, other: Any) -> "Term":
        return self if _is(other, 0) else _numeric("+", self, other)

    def __sub__(self, other: Any) -> "Term":
        return self if _is(other, 0) else _numeric("-", self, other)

    def __rsub__(self, other: Any) -> "Term":
        return _numeric("-", other, self)

    def __mul__(self, other: Any) -> Any:
        return 0.0 if _is(other, 0) else self if _is(other, 1) else _numeric("*", other, self)

    def __truediv__(self, other: Any) -> "Term":
        return self if _is(other, 1) else _numeric("/", self, other)

    def __rtruediv__(self, other: Any) -> "Term":
        return _numeric("/", other, self)

    def __neg__(self) -> "Term":
        return 0 - self

    def __abs__(self) -> "Term":
        return Term("abs", self)

    __radd__, __rmul__ = __add__, __mul__


def _is(value: Any, number: float) -> bool:
    return not isinstance(value, Term) and value == number


def _numeric(operation: str, *operands: Any) -> Term:
    """Constants become floats, so that no database divides integers."""
    return Term(operation, *(each if isinstance(each, Term) else float(each) for each in operands))


def _cellwise(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arrays: np.frompyfunc(function, len(arrays), 1)(*arrays)


def _operation(name: str) -> Callable[..., Any]:
    return _cellwise(lambda *operands: _numeric(name, *operands))


def _extreme(name: str, neutral: float, *values: Any) -> Any:
    kept = [value for value in values if not _is(value, neutral)]
    while len(kept) > _MOST_ARGUMENTS:
        kept = [*kept[_MOST_ARGUMENTS:], _numeric(name, *kept[:_MOST_ARGUMENTS])]
    return _numeric(name, *kept) if len(kept) > 1 else kept[0]


log, exp, sqrt, power = map(_operation, ("ln", "exp", "sqrt", "power"))
at_least, above, equal = map(_operation, (">=", ">", "="))
maximum = _cellwise(lambda *values: _extreme("greatest", -math.inf, *values))
minimum = _cellwise(lambda *values: _extreme("least", math.inf, *values))
where = _cellwise(lambda test, then, otherwise: Term("case", test, then, otherwise))


def joined(operation: str, parts: Iterable[Any]) -> Any:
    """A chain of `and`, `or` or `||`."""
    return reduce(_cellwise(lambda left, right: Term(operation, left, right)), parts)


def first_of(choices: Iterable[tuple[Any, Any]], otherwise: Any) -> Array:
    """One cell: the value beside the first test that holds. Each is a cell or a constant."""
    flat = [_cell(part) for choice in choices for part in choice]
    return row(Term("case", *flat, _cell(otherwise)) if flat else _cell(otherwise))


def _cell(value: Any) -> Any:
    return value.item() if isinstance(value, np.ndarray) else value


def row(cells: Any) -> Array:
    return np.array([cells], dtype=object)


def chosen(decisions: Array, options: Sequence[Any]) -> Array:
    """The option that a decision numbers. Every decision is a choice among constants."""
    *choices, otherwise = decisions.item().operands
    pairs = zip(choices[::2], choices[1::2], strict=True)
    return first_of(((test, options[at]) for test, at in pairs), options[otherwise])


def members(data: Predictions, names: Iterable[str]) -> Array:
    """The models' scores, with the models along the last axis."""
    return np.stack([data.models[name].scores for name in names], axis=-1)


def clip(values: Any, low: Any, high: Any) -> Array:
    return minimum(maximum(values, low), high)


def mix(values: Array, weights: Iterable[float]) -> Array:
    """The weighted sum along the last axis."""
    return (values * np.array(list(weights), dtype=object)).sum(axis=-1)


def sigmoid(logits: Array) -> Array:
    return 1 / (1 + exp(-clip(logits, -700, 700)))


def softmax(logits: Array) -> Array:
    raised = exp(logits - _largest(logits))
    return raised / raised.sum(axis=1, keepdims=True)


def _largest(values: Array) -> Array:
    """Along the second axis, which stays."""
    return np.apply_along_axis(lambda line: row(_extreme("greatest", -math.inf, *line)), 1, values)


def probabilities(logits: Array) -> Array:
    return sigmoid(logits) if logits.ndim == 1 else softmax(logits)


def distribution(data: Predictions) -> Array:
    output = data.output
    return output.scores if output.probabilities else softmax(output.scores)


def argmax(values: Array) -> Array:
    """The first of the largest wins."""
    *tests, _ = at_least(values, _largest(values))[0]
    return first_of(((test, at) for at, test in enumerate(tests)), len(tests))


def staircase(values: Array, edges: Sequence[float], heights: Sequence[Any]) -> Array:
    """`heights[i]` from `edges[i - 1]` up to the next edge."""
    return first_of(
        zip((above(edge, values) for edge in edges), heights, strict=False), heights[-1]
    )


def interpolate(values: Array, knots: Sequence[float], heights: Sequence[float]) -> Array:
    lines = [
        (y1 - y0) / (x1 - x0) * (values - x0) + float(y0) if x0 < x1 else float(y1)
        for (x0, y0), (x1, y1) in pairwise(zip(knots, heights, strict=True))
    ]
    return staircase(values, knots, [float(heights[0]), *lines, float(heights[-1])])


def sort(values: Array, axis: int = -1) -> Array:
    """A query cannot sort within a row, so a fixed network of comparisons does."""
    lines = list(np.moveaxis(values, axis, 0))
    for low, high in _comparisons(len(lines)):
        lines[low], lines[high] = minimum(lines[low], lines[high]), maximum(lines[low], lines[high])
    return np.stack(lines, axis=axis)


def _comparisons(count: int) -> Iterator[tuple[int, int]]:
    """Batcher's odd-even merge sort."""
    for stage in range((count - 1).bit_length()):
        run = 1 << stage
        for gap in (run >> halvings for halvings in range(stage + 1)):
            for start in range(gap % run, count - gap, 2 * gap):
                for low in range(start, min(start + gap, count - gap)):
                    if low // (2 * run) == (low + gap) // (2 * run):
                        yield low, low + gap


def median(values: Array) -> Array:
    """Along the last axis."""
    ordered, (half, odd) = sort(values), divmod(values.shape[-1], 2)
    return ordered[..., half] if odd else (ordered[..., half - 1] + ordered[..., half]) / 2
