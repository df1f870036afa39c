"""Blend predicted numbers by ridge regression, and bend the result where the rows call for it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalkit.parallel import row_blocks
from evalkit.predictions import Array, Output, Predictions, clipped
from evalkit.steps import terms
from evalkit.steps.base import Step
from evalkit.steps.blends.sample import BlendRows
from evalkit.steps.blends.signed import SignedBlend, in_blocks, mix, nonnegative_minimum

# A ridge is in units of the errors' variance, against a summed loss.
_RIDGES = np.logspace(-3, 4, 29)
_LARGEST_WEIGHT_RIDGE = 50.0
_PRIOR_RIDGE = 20.0
_SETTLED = 0.005
"""A regression stops when a round moves the errors by less than this share of their size."""
_BUMP_COUNT = 100
_EVIDENCE_FOR_A_BEND = 2.0
"""A bend is kept when it makes the rows e² times likelier, which pays for its parameters."""

WeightRows = tuple[tuple[float, ...], ...]


def to_logs(values: Array) -> Array:
    return np.log1p(np.maximum(values, 0))


def from_logs(logs: Array) -> Array:
    return np.expm1(logs.clip(0, 700))


def to_log_terms(values: Array) -> Array:
    return terms.log(1 + terms.maximum(values, 0))


def from_log_terms(logs: Array) -> Array:
    return terms.exp(terms.clip(logs, 0, 700)) - 1


@dataclass(frozen=True)
class Linear(SignedBlend):
    """The weighted sum of the members, plus the intercept."""

    kind = "linear"
    intercept: float
    log1p: bool
    """Whether the sum is of log(1 + x) and is turned back, so that it is never negative."""

    def in_words(self, most: int = 8) -> str:
        space = ", in logarithms" if self.log1p else ""
        return f"{super().in_words(most)}, intercept {self.intercept:.3g}{space}"

    def apply(self, data: Predictions) -> Output:
        if not self.log1p:
            return Output(in_blocks(data, self.weights, self.combine))
        logs = in_blocks(data, self.weights, lambda scores: self.combine(to_logs(scores)))
        return Output(from_logs(logs))

    def expression(self, data: Predictions) -> Output:
        scores = terms.members(data, self.weights)
        values = self.combine_terms(to_log_terms(scores) if self.log1p else scores)
        return Output(from_log_terms(values) if self.log1p else values)

    def combine(self, scores: Array) -> Array:
        return mix(scores, self.weights.values()) + self.intercept

    def combine_terms(self, scores: Array) -> Array:
        return terms.mix(scores, self.weights.values()) + self.intercept


@dataclass(frozen=True)
class Bend:
    """A smooth correction over coordinates that say how high the blend is, and who dissents."""

    __pydantic_config__ = Step.__pydantic_config__

    axes: WeightRows
    origin: tuple[float, ...]
    """The coordinates are the members' scores times the axes, less the origin."""
    low: tuple[float, ...]
    high: tuple[float, ...]
    """The fit saw coordinates from `low` to `high`. Outside them the correction fades away."""
    centres: WeightRows
    heights: tuple[float, ...]
    slopes: tuple[float, ...]
    level: float

    @cached_property
    def _arrays(self) -> tuple[Array, ...]:
        parts = (self.axes, self.origin, self.low, self.high, self.heights, self.slopes)
        return *map(np.array, parts), _lifted(np.array(self.centres))

    @np.errstate(over="ignore")
    def at(self, scores: Array) -> Array:
        axes, origin, low, high, heights, slopes, centres = self._arrays
        place = (axes.T @ scores.T).T - origin
        seen = clipped(place, low, high)
        blocks = row_blocks(len(seen), len(centres))
        bumps = np.concatenate([_bumps(seen[rows], centres) @ heights for rows in blocks])
        return np.exp(-np.square(place - seen).sum(axis=1)) * (self.level + seen @ slopes + bumps)

    def expression(self, scores: Array) -> Array:
        axes = zip(*self.axes, strict=True)
        place = np.stack([terms.mix(scores, axis) for axis in axes], axis=1) - self.origin
        seen = terms.clip(place, np.array(self.low), np.array(self.high))
        # Multiplied out, a distance needs no column for each centre's gap on each axis.
        centres, own = np.array(self.centres), (seen * seen).sum(axis=1, keepdims=True) / 2
        exponents = (seen[:, None] * centres).sum(axis=2) - own - np.square(centres).sum(axis=1) / 2
        bumps = terms.mix(terms.exp(exponents), self.heights)
        # The correction has faded to 0 long before this cap, which keeps the square finite.
        outside = terms.minimum(abs(place - seen), 100)
        fade = terms.exp(-(outside * outside).sum(axis=1))
        return fade * (self.level + terms.mix(seen, self.slopes) + bumps)


@dataclass(frozen=True)
class BentLinear(Linear):
    """Stored recipes hold this step. A new fit keeps its bend inside a `Consensus`."""

    kind = "bent-linear"
    bend: Bend

    def in_words(self, most: int = 8) -> str:
        return f"{super().in_words(most)}, with a smooth correction"

    def combine(self, scores: Array) -> Array:
        return super().combine(scores) + self.bend.at(scores)

    def combine_terms(self, scores: Array) -> Array:
        return super().combine_terms(scores) + self.bend.expression(scores)


def _lifted(centres: Array) -> Array:
    """With the squared lengths as two more coordinates, one product gives a whole exponent."""
    return np.vstack([centres.T, np.ones(len(centres)), np.square(centres).sum(axis=1) / -2]).T


def _bumps(places: Array, lifted_centres: Array) -> Array:
    """A Gaussian of the distance from each place to each centre."""
    left = np.empty((places.shape[1] + 2, len(places)))
    left[:-2], left[-2], left[-1] = places.T, np.square(places).sum(axis=1) / -2, 1
    exponents = (lifted_centres @ left).T
    return np.exp(exponents, out=exponents)


class _Regression(NamedTuple):
    weights: Array
    errors: Array
    ridge: float
    evidence: float
    """The logarithm of how much likelier the rows are with the last columns than without."""


def _solve(
    columns: Array, target: Array, precision: Array, fixed_ridges: Array, largest_ridge: float
) -> _Regression:
    """Ridge regression. The first columns have fixed ridges, and the rest share the one that
    makes the rows likeliest."""
    gram = np.zeros((columns.shape[1], columns.shape[1]))
    for rows in row_blocks(*columns.shape):
        scaled = columns[rows] * np.sqrt(precision[rows, None])
        gram += scaled.T @ scaled
    moment, first = columns.T @ (precision * target), len(fixed_ridges)
    # With the first columns eliminated, one eigendecomposition solves the rest for any ridge.
    coupling = gram[first:, :first]
    eliminated = np.linalg.solve(
        gram[:first, :first] + np.diag(fixed_ridges), np.column_stack([coupling.T, moment[:first]])
    )
    spectrum, basis = np.linalg.eigh(gram[first:, first:] - coupling @ eliminated[:, :-1])
    spectrum = np.maximum(spectrum, 0)
    signal = basis.T @ (moment[first:] - coupling @ eliminated[:, -1])
    ridges = np.minimum(_RIDGES, largest_ridge)[:, None]
    evidence = (signal**2 / (spectrum + ridges) - np.log1p(spectrum / ridges)).sum(axis=1) / 2
    ridge = float(ridges[evidence.argmax(), 0])
    rest = basis @ (signal / (spectrum + ridge))
    weights = np.concatenate([eliminated[:, -1] - eliminated[:, :-1] @ rest, rest])
    return _Regression(weights, target - columns @ weights, ridge, float(evidence.max()))


def _regress(
    sample: BlendRows,
    columns: Array,
    errors: Array,
    fixed_ridges: Array,
    largest_ridge: float,
    absolute: bool,
) -> _Regression:
    """Estimate the noise from the errors, solve, and repeat. Absolute loss also reweighs rows."""
    tiny = 1e-7 * np.sqrt(sample.mean(sample.truth**2)) + 1e-30
    for _ in range(8 if absolute else 2):
        if absolute:
            usual = sample.mean(np.abs(errors)) + tiny
            variance = usual * np.maximum(np.abs(errors), 0.3 * usual)
        else:
            variance = sample.mean(errors**2) + tiny**2
        found = _solve(
            columns, sample.truth, sample.weights / variance, fixed_ridges, largest_ridge
        )
        moved = sample.mean(np.abs(found.errors - errors))
        errors = found.errors
        if moved < _SETTLED * sample.mean(np.abs(errors)):
            break
    return found


def _prior_shares(sample: BlendRows, members: Array, truth: Array) -> Array:
    """The weighted mean of least squared error, drawn a little toward equal shares."""
    errors = members - truth[:, None]
    covariance = (errors.T * sample.weights) @ errors
    best = max(np.diag(covariance).min(), 1e-12 * np.diag(covariance).max(), 1e-300)
    ridge = _PRIOR_RIDGE / sample.weights.sum() * np.eye(len(covariance))
    shares = nonnegative_minimum(covariance / best + ridge, np.ones(len(covariance)))
    return shares / shares.sum()


def fit_linear(
    sample: BlendRows, absolute: bool, log1p: bool, bend: bool
) -> tuple[Linear, Bend | None]:
    """Fit the weights and, with `bend`, a smooth correction if the rows give evidence of one."""
    level, centre = sample.mean(sample.truth), sample.mean(sample.scores)
    unit = float(np.abs(sample.truth - level).max()) or 1.0
    truth, members = (sample.truth - level) / unit, sample.scores - centre
    # Each member is put on the truth's scale, so that its own scale cannot matter.
    scales = sample.mean(members * truth[:, None]) / np.maximum(sample.mean(members**2), 1e-300)
    # Centring leaves a constant member with rounding errors, which must not be scaled up.
    scales[np.ptp(sample.scores, axis=0) == 0] = 0
    members *= scales
    prior = _prior_shares(sample, members, truth)
    # The ridge draws the weights toward the prior, because only what that misses is regressed.
    missed = replace(sample, truth=truth - members @ prior)
    columns = np.column_stack([np.ones(len(truth)), members])
    straight = _regress(missed, columns, missed.truth, np.zeros(1), _LARGEST_WEIGHT_RIDGE, absolute)
    shares = prior + straight.weights[1:]
    weights = unit * shares * scales
    intercept = float(level + unit * straight.weights[0] - centre @ weights)
    step = Linear(dict(zip(sample.names, weights.tolist(), strict=True)), intercept, log1p)

    blended = members @ shares
    spread, noise = (
        float(np.sqrt(sample.mean(values**2))) for values in (blended, straight.errors)
    )
    if not (bend and noise > 1e-6 * spread > 0):
        return step, None
    # The first coordinate is the blend, and each other is a member's departure from it.
    count = len(shares)
    axes = np.column_stack([shares, np.eye(count) - shares[:, None]])
    widths = np.maximum(np.sqrt(sample.mean((members @ axes) ** 2)), 1e-3 * spread)
    axes /= widths * np.sqrt(np.where(np.arange(count + 1), 2 * count, 2))
    places, order = members @ axes, np.argsort(blended, kind="stable")
    # The bumps are centred on rows that are evenly spaced through the blend's quantiles.
    reached = np.cumsum(sample.weights[order]) / sample.weights.sum()
    centres = places[order[np.searchsorted(reached, (np.arange(_BUMP_COUNT) + 0.5) / _BUMP_COUNT)]]
    # Neighbouring bumps overlap. Whitening them makes a plain ridge favour smooth corrections.
    spectrum, basis = np.linalg.eigh(_bumps(centres, lifted := _lifted(centres)))
    whitening = noise * basis / np.sqrt(np.maximum(spectrum, 0) + 1e-4)
    columns = np.pad(columns, ((0, 0), (0, _BUMP_COUNT)))
    for rows in row_blocks(*columns.shape):
        columns[rows, count + 1 :] = _bumps(places[rows], lifted) @ whitening
    fixed_ridges = np.where(np.arange(count + 1), straight.ridge, 0)
    bent = _regress(missed, columns, straight.errors, fixed_ridges, np.inf, absolute)
    if not bent.evidence > _EVIDENCE_FOR_A_BEND:
        return step, None
    change = unit * (bent.weights[: count + 1] - straight.weights)
    correction = Bend(
        axes=tuple(map(tuple, (scales[:, None] * axes).tolist())),
        origin=tuple(((centre * scales) @ axes).tolist()),
        low=tuple(places.min(axis=0).tolist()),
        high=tuple(places.max(axis=0).tolist()),
        centres=tuple(map(tuple, centres.tolist())),
        heights=tuple((unit * whitening @ bent.weights[count + 1 :]).tolist()),
        slopes=tuple(np.linalg.lstsq(axes, change[1:], rcond=None)[0].tolist()),
        level=float(change[0]),
    )
    return step, correction
