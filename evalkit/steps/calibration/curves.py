"""Calibrators that map one score to one probability."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evalkit.metrics import Scorer
from evalkit.metrics.scores import EPSILON
from evalkit.metrics.summaries.means import RowMeans
from evalkit.predictions import BINARY, Array, Output, Predictions, clipped, sigmoid
from evalkit.steps import terms
from evalkit.steps.base import Step
from evalkit.steps.calibration.common import (
    Link,
    Settings,
    fit_logistic,
    row_weights,
    sample,
)
from evalkit.steps.sorted_scores import isotonic_blocks

_FEW_ROWS = 2_000


class CalibrationCurve(Step):
    @abstractmethod
    def map(self, scores: Array) -> Array: ...

    @abstractmethod
    def map_terms(self, scores: Array) -> Array: ...

    def apply(self, data: Predictions) -> Output:
        if data.task != BINARY:
            raise ValueError(f"{self.kind} maps the score of one class")
        scores = data.output.scores
        # NumPy is far quicker on a scalar than on an array of one value.
        mapped = np.array([self.map(scores[0])]) if len(scores) == 1 else self.map(scores)
        return Output(mapped, probabilities=True)

    def expression(self, data: Predictions) -> Output:
        return Output(self.map_terms(data.output.scores), probabilities=True)


@dataclass(frozen=True)
class Platt(CalibrationCurve):
    """sigmoid(slope * link(score) + intercept)."""

    kind = "platt"
    slope: float
    intercept: float
    link: Link

    def map(self, scores: Array) -> Array:
        return sigmoid(self.slope * self.link.apply(scores) + self.intercept)

    def map_terms(self, scores: Array) -> Array:
        return terms.sigmoid(self.slope * self.link.expression(scores) + self.intercept)


def fit_platt(data: Predictions, settings: Settings) -> Platt:
    output = data.output
    link = Link.of(output, data.weights)
    feature = link.apply(output.scores)
    intercept, slope = fit_logistic(feature[None], data.truth, row_weights(data)).tolist()
    return Platt(slope, intercept, link)


@dataclass(frozen=True)
class Beta(CalibrationCurve):
    """sigmoid(a log p - b log(1 - p) + c), which rises while a and b are not negative."""

    kind = "beta"
    a: float
    b: float
    c: float

    def map(self, scores: Array) -> Array:
        rising, falling = _beta_features(scores)
        return sigmoid(self.a * rising + self.b * falling + self.c)

    def map_terms(self, scores: Array) -> Array:
        clipped = terms.clip(scores, EPSILON, 1 - EPSILON)
        return terms.sigmoid(self.a * terms.log(clipped) - self.b * terms.log(1 - clipped) + self.c)


def _beta_features(probabilities: Array) -> Array:
    held = clipped(probabilities, EPSILON, 1 - EPSILON)
    return np.array([np.log(held), -np.log(1 - held)])


def fit_beta(data: Predictions, settings: Settings) -> Beta:
    features, weights, used = _beta_features(data.output.scores), row_weights(data), [0, 1]
    while True:
        intercept, *slopes = fit_logistic(features[used], data.truth, weights).tolist()
        if min(slopes, default=0) >= 0:
            found = dict(zip(used, slopes, strict=True))
            return Beta(found.get(0, 0.0), found.get(1, 0.0), intercept)
        del used[slopes.index(min(slopes))]


@dataclass(frozen=True)
class Power(CalibrationCurve):
    kind = "power"
    exponent: float

    def __post_init__(self) -> None:
        if self.exponent <= 0:
            raise ValueError("the exponent must be positive")

    def map(self, scores: Array) -> Array:
        return np.asarray(scores) ** self.exponent

    def map_terms(self, scores: Array) -> Array:
        return terms.power(scores, self.exponent)


def fit_power(data: Predictions, settings: Settings) -> CalibrationCurve:
    return _search(data, settings, Power, np.geomspace(1 / 64, 64, 9))


@dataclass(frozen=True)
class Clip(CalibrationCurve):
    """Clip the probability into [margin, 1 - margin]."""

    kind = "clip"
    margin: float

    def __post_init__(self) -> None:
        if not 0 <= self.margin <= 0.5:
            raise ValueError("the margin must be from 0 to 0.5")

    def map(self, scores: Array) -> Array:
        return scores.clip(self.margin, 1 - self.margin)

    def map_terms(self, scores: Array) -> Array:
        return terms.clip(scores, self.margin, 1 - self.margin)


def fit_clip(data: Predictions, settings: Settings) -> CalibrationCurve:
    margins = np.append([1e-15, 1e-6], np.geomspace(1e-4, 0.499, 13))
    return _search(data, settings, Clip, margins)


@np.errstate(all="ignore")
def _search(
    data: Predictions, settings: Settings, curve: Callable[[float], CalibrationCurve], grid: Array
) -> CalibrationCurve:
    """The best point of a logarithmic grid, refined between its neighbours."""
    from scipy.optimize import minimize_scalar

    data, metric, logs = sample(data, settings.seed), settings.metric, np.log(grid)
    of_rows = metric.per_row if metric.summary is RowMeans else None
    merges = of_rows and not (data.per or data.extras) and len(data) > _FEW_ROWS
    data = _merge_close_scores(data) if merges else data
    shares = row_weights(data) / len(data)

    def loss(log: float) -> float:
        output = Output(curve(math.exp(log)).map(data.output.scores), probabilities=True)
        # On so few rows, a Scorer's checks would take longer than the metric.
        mean = of_rows(data, output, *metric.arguments) @ shares if of_rows and merges else math.nan
        value = float(mean) if math.isfinite(mean) else Scorer(data, output).value(metric)
        return -metric.sign * value

    losses = [loss(log) for log in logs]
    at = int(np.argmin(losses))
    bounds = logs[max(at - 1, 0)], logs[min(at + 1, len(logs) - 1)]
    refined = minimize_scalar(loss, bounds=bounds, options={"xatol": 1e-3})
    return curve(float(np.exp(refined.x if refined.fun < losses[at] else logs[at])))


def _merge_close_scores(data: Predictions) -> Predictions:
    """One weighted row for all that share a truth and lie equally far from 0 or 1, to within 3%.

    It has their mean score, so a mean loss changes only in its fifth digit or later.
    """
    scores, weights = data.output.scores, row_weights(data)
    distances = np.abs(np.minimum(scores, 1 - scores), dtype=np.float64)
    # The leading bits of a float are its exponent and its first digits.
    levels = distances.view(np.int64) >> 47
    codes = (levels - levels.min()) * 4 + (scores > 0.5) * 2 + data.truth
    totals = np.bincount(codes, weights)
    kept = np.flatnonzero(totals)
    means = np.bincount(codes, weights * distances)[kept] / totals[kept]
    merged = Output(np.where(kept & 2, 1 - means, means), probabilities=True)
    truth = (kept & 1).astype(np.int8)
    return Predictions(BINARY, truth, {}, data.labels, weights=totals[kept]).only(merged)


@dataclass(frozen=True)
class Isotonic(CalibrationCurve):
    """A staircase: `values[i]` from `edges[i - 1]` up to the next edge."""

    kind = "isotonic"
    edges: tuple[float, ...]
    values: tuple[float, ...]

    def __post_init__(self) -> None:
        rising = all(list(part) == sorted(part) for part in (self.edges, self.values))
        if not rising or len(self.values) != len(self.edges) + 1:
            raise ValueError("edges and values must rise, with one more value than edges")
        if self.values[0] < 0 or self.values[-1] > 1:
            raise ValueError("the values must be probabilities")

    def map(self, scores: Array) -> Array:
        return np.take(self.values, np.searchsorted(self.edges, scores, side="right"))

    def map_terms(self, scores: Array) -> Array:
        return terms.staircase(scores, self.edges, self.values)


def fit_isotonic(data: Predictions, settings: Settings) -> Isotonic:
    blocks = isotonic_blocks(data.output.scores, data.truth, data.weights)
    # No finite sample proves a probability of 0 or 1.
    margin = max(0.5 / (len(data) + 1), EPSILON)
    values = blocks.means.clip(margin, 1 - margin)
    return Isotonic(tuple(blocks.lowest[1:].tolist()), tuple(values.tolist()))
