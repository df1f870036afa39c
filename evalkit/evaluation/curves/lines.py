"""Make a Curve that is small enough to keep: a thinned line, or a histogram."""

from typing import Any

import numpy as np

from evalkit.predictions import (
    Array,
)
from evalkit.results import Curve

LINE_POINTS = 200
_BINS = 40
# An axis cannot span much more than this.
_LARGEST = 1e300


def curve_of(
    kind: str, name: str, x: Any, y: Any, weights: Any = None, label: str | None = None
) -> Curve:
    """A Curve of plain lists, without the points that are undefined."""
    x, y = np.asarray(x, float), np.asarray(y, float)
    kept = _drawable(x) & _drawable(y)
    behind = [] if weights is None else np.asarray(weights, float)[kept].tolist()
    return Curve(kind, name, x[kept].tolist(), y[kept].tolist(), behind, label)


def thinned(x: Array, y: Array) -> tuple[Array, Array]:
    """A line's ends and extremes, and the points around even steps along its length."""
    drawable = _drawable(x) & _drawable(y)
    x, y = x[drawable], y[drawable]
    if len(x) <= 2 * LINE_POINTS:
        return x, y
    steps = sum(np.abs(np.diff(axis)) / (np.ptp(axis) or 1) for axis in (x, y))
    length = np.append(0, np.cumsum(steps))
    after = np.searchsorted(length, np.linspace(0, length[-1], LINE_POINTS)[1:-1])
    # Both ends of a long segment stay, or a jump would be drawn as a slope.
    kept = np.concatenate(
        [after, np.maximum(after - 1, 0), [0, len(x) - 1, y.argmin(), y.argmax()]]
    )
    kept = np.unique(kept)
    return x[kept], y[kept]


def bin_edges(values: Array) -> Array:
    low, high = np.clip([values.min(), values.max()], -_LARGEST, _LARGEST)
    margin = 0 if low < high else max(abs(low), 1) / 2
    return np.linspace(low - margin, high + margin, _BINS + 1)


def histogram(
    kind: str,
    name: str,
    values: Array,
    weights: Array | None,
    edges: Array,
    label: str | None = None,
) -> Curve:
    rows = np.bincount(np.searchsorted(edges[1:-1], values, side="right"), weights, _BINS + 1)
    return curve_of(kind, name, edges, rows, label=label)


def _drawable(values: Array) -> Array:
    return np.abs(values) <= _LARGEST
