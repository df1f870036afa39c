"""How large an error to expect of a row: by the size of its prediction, and by its series."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from evalkit.predictions import Array, Series
from evalkit.steps import terms
from evalkit.steps.base import Step

_MOST_BANDS = 16
_MOST_ROWS = 50_000
"""More rows than this would hardly change a curve of so few knots."""
_NORMAL_NOISE = math.pi / 2 - 1
"""The variance of the size of a normal error, over its mean squared."""
_FEW_ROWS = 1.7
"""The mean of a few misses can lie near 0, so its logarithm varies more. This makes it exact for
one normal error."""


@dataclass(frozen=True)
class BySize:
    """A line through points, which never falls beyond the first or the last."""

    __pydantic_config__ = Step.__pydantic_config__

    predictions: tuple[float, ...]
    spreads: tuple[float, ...]
    below: float
    above: float
    """What the spread gains for each unit that a prediction lies beyond the points."""

    def __post_init__(self) -> None:
        if len(self.predictions) != len(self.spreads) or min(self.spreads, default=0) <= 0:
            raise ValueError("each prediction needs a positive spread")
        if min(self.below, self.above) < 0 or any(a > b for a, b in pairwise(self.predictions)):
            raise ValueError("the predictions must rise, and the slopes be 0 or more")

    def of(self, values: Array) -> Array:
        return (
            np.interp(values, self.predictions, self.spreads)
            + self.below * np.maximum(self.predictions[0] - values, 0)
            + self.above * np.maximum(values - self.predictions[-1], 0)
        )

    def expression(self, values: Array) -> Array:
        return (
            terms.interpolate(values, self.predictions, self.spreads)
            + self.below * terms.maximum(self.predictions[0] - values, 0)
            + self.above * terms.maximum(values - self.predictions[-1], 0)
        )


def fit_by_size(values: Array, misses: Array, coverage: float) -> BySize:
    """The miss that is seldom passed, in bands of predictions with about as many rows each."""
    if len(values) > _MOST_ROWS:
        some = np.random.default_rng(0).integers(len(values), size=_MOST_ROWS)
        values, misses = values[some], misses[some]
    order = np.argsort(values, kind="stable")
    values, misses = values[order], misses[order]
    count = int(np.clip(len(values) ** (1 / 3) / 1.5, 2, _MOST_BANDS))
    starts = np.unique(np.searchsorted(values, values[np.arange(count) * len(values) // count]))
    bands = [slice(*ends) for ends in pairwise([*starts, len(values)])]
    knots = values[[(band.start + band.stop) // 2 for band in bands]]
    level, least = min(max(coverage, 0.8), 0.95), 1e-9 * float(misses.mean()) or 1.0

    def seldom_passed(sizes: Array) -> Array:
        # The mean speaks for a band whose few misses are large, and whose others are 0.
        parts = [sizes[band] for band in bands]
        return np.array([max(np.sort(x)[int(level * (len(x) - 1))], x.mean() / 2) for x in parts])

    spreads = np.maximum(seldom_passed(misses), least)
    # The error also grows within a band, which the first line has by now divided out.
    spreads *= seldom_passed(misses / _line(knots, spreads, values).of(values))
    return _line(knots, np.maximum(spreads, least), values)


def _line(knots: Array, spreads: Array, values: Array) -> BySize:
    """Where the line falls towards an end, it goes on to the last of the sorted `values`."""
    lowest, points, slopes = int(spreads.argmin()), dict(zip(knots, spreads, strict=True)), []
    for end, inner in ((0, min(1, len(knots) - 1)), (-1, max(-2, -len(knots)))):
        run = abs(knots[end] - knots[lowest])
        slopes.append(float((spreads[end] - spreads[lowest]) / run) if run else 0.0)
        if not run and knots[inner] != knots[end]:
            steps = (values[end] - knots[end]) / (knots[end] - knots[inner])
            onwards = spreads[end] + steps * (spreads[end] - spreads[inner])
            points[values[end]] = max(onwards, spreads[end] / 4)
    places = sorted(points)
    return BySize(tuple(map(float, places)), tuple(float(points[at]) for at in places), *slopes)


@dataclass(frozen=True)
class BySeries:
    __pydantic_config__ = Step.__pydantic_config__

    factors: Mapping[str, float]
    unseen: float
    """The factor of any other series."""

    def __post_init__(self) -> None:
        if min(self.factors.values(), default=0) <= 0 or self.unseen <= 0:
            raise ValueError("each series needs a positive factor")

    def of(self, series: Series | None) -> Array | float:
        if series is None:
            return self.unseen
        factors = np.array([self.factors.get(name, self.unseen) for name in series.names])
        return factors[series.codes]

    def expression(self, series: Series | None) -> Array:
        """The series' `codes` hold the term for the row's name."""
        assert series
        name = series.codes.item()
        known = ((terms.Term("=", name, each), factor) for each, factor in self.factors.items())
        return terms.first_of(known, self.unseen)


def series_factors(series: Series, misses: Array, coverage: float) -> tuple[Array, float]:
    """Each series' mean miss, drawn towards the others' as far as its few rows call for.

    This is empirical Bayes on the logarithms. A series without rows gets the second value: the
    factor that a new series stays under as often as the coverage asks or, of few, the largest.
    """
    rows = np.bincount(series.codes, minlength=len(series.names))
    means = np.bincount(series.codes, misses, len(rows)) / np.maximum(rows, 1)
    seen, erring = rows > 0, means > 0
    if not erring.any():
        return np.ones(len(rows)), 1.0
    # A series that has never missed may yet do so, as the calmest of the others does.
    means = np.where(erring, means, means[erring].min())
    squares = np.bincount(series.codes, (misses / means[series.codes] - 1) ** 2, len(rows))
    noise = max(squares[erring].sum() / max((rows[erring] - 1).sum(), 1), _NORMAL_NOISE)
    doubt = np.log1p(noise / rows[seen]) * (1 + _FEW_ROWS / rows[seen])
    logs = np.log(means[seen]) + doubt / 2
    between = max(float(logs.var(ddof=1) - doubt.mean()), 0) if len(logs) > 1 else 0
    trust = between / (between + doubt)
    usual = np.average(logs, weights=1 / (between + doubt))
    # What stays unknown of a short series widens it, as Student's t is wider than the normal.
    own = np.exp(usual + trust * (logs - usual) + trust * doubt)
    unseen = float(np.sort(own)[min(math.ceil(coverage * (len(own) + 1)), len(own)) - 1])
    factors = np.full(len(rows), unseen)
    factors[seen] = own
    return factors, unseen


def fit_by_series(series: Series, misses: Array, coverage: float) -> BySeries:
    factors, unseen = series_factors(series, misses, coverage)
    seen = np.unique(series.codes).tolist()
    return BySeries({series.names[at]: float(factors[at]) for at in seen}, unseen)
