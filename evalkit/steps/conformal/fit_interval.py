"""Choose what an interval's width follows, and set its bound on rows that did not shape it."""

import math
from dataclasses import replace

import numpy as np

from evalkit.predictions import Array, Categories, Output, Predictions, Series
from evalkit.steps.conformal.base import Conformal, conformal_bound
from evalkit.steps.conformal.intervals import (
    ConformalInterval,
    RepairedBounds,
    ScaledInterval,
    Shape,
    own_bounds,
)
from evalkit.steps.conformal.spreads import fit_by_series, fit_by_size, series_factors
from evalkit.steps.folds import with_inner_folds
from evalkit.steps.truth_limits import NO_LIMITS, fit_limits_of_ends

_FEWEST_ROWS = 50
"""Fewer rows cannot show that the error follows a size."""
_CLEAR = 1.645
"""A gain of this many standard errors is more than chance, by a one-sided test at 5%."""
_ROUNDING = 1 + 1e-12
"""Dividing by a spread and multiplying again must not lose the rows that are tied at the bound."""


def fit_interval(data: Predictions, coverage: float, one_bound: bool, seed: int) -> Conformal:
    """Learn from outputs that were not fitted on these rows. Too few give an infinite bound.

    The widths go by the series if --series named them. `one_bound` gives one width, and no limits.
    """
    data = data.drop_zero_weights().with_equal_groups()
    if data.series and not data.series.named:
        data = replace(data, series=None)
    if not one_bound and _has_own_bounds(data.output):
        return _repair(data, coverage, seed)
    targets = data.each_target()
    widths = tuple(_margin(t.output.scores, t.output.scores, t, coverage) for t in targets)
    if one_bound or math.inf in widths:
        return ConformalInterval(coverage, widths)
    bounds, shapes = zip(
        *(_shape(t, width, coverage, seed) for t, width in zip(targets, widths, strict=True)),
        strict=True,
    )
    if any(s.by_size or s.by_series or s.limits.ends != NO_LIMITS.ends for s in shapes):
        return ScaledInterval(coverage, bounds, shapes)
    return ConformalInterval(coverage, widths)


def _has_own_bounds(output: Output) -> bool:
    """Whether the model gives bounds, or quantiles on both sides of its median."""
    if output.quantiles is None:
        return output.region is not None
    return output.quantiles.levels[0] < 0.5 < output.quantiles.levels[-1]


def _nearest_levels(output: Output, coverage: float) -> tuple[float, float] | None:
    """The levels that promise most nearly this coverage. None for bounds of no stated level."""
    if output.quantiles is None:
        return None
    levels, tail = output.quantiles.levels, (1 - coverage) / 2
    low = min((q for q in levels if q < 0.5), key=lambda q: abs(q - tail))
    return low, min((q for q in levels if q > 0.5), key=lambda q: abs(1 - q - tail))


def _shape(data: Predictions, width: float, coverage: float, seed: int) -> tuple[float, Shape]:
    """The bound and the shape of one target. `width` is the bound that would serve all rows."""
    values, folds = data.output.scores, _folds(data, seed)
    misses, limits = np.abs(data.true_values() - values), fit_limits_of_ends(data, values)
    if not folds:
        return width, Shape(None, None, limits)

    def spreads(by_size: bool, series: Series | None) -> Array:
        """Each row's spread, from a fit on the other folds."""
        found = np.ones(len(data))
        for own in folds if by_size or series else ():
            rest, left = ~own, misses[~own]
            if by_size:
                line = fit_by_size(values[rest], left, coverage)
                found[own] = line.of(values[own])
                left = left / line.of(values[rest]) if series else left
            if series:
                factors, _ = series_factors(series.take(rest), left, coverage)
                found[own] *= factors[series.codes[own]]
        return found

    def reach(spread: Array) -> Array:
        return spread * conformal_bound(misses / spread, data, coverage)

    spread, sized = spreads(False, data.series), False
    if len(data) >= _FEWEST_ROWS:
        by_size = spreads(True, None)
        sized = _gain(reach(by_size), np.full(len(data), width), misses, data, coverage) > _CLEAR
        if data.series:
            by_size = spreads(True, data.series)
            gain = _gain(reach(by_size), reach(spread), misses, data, coverage)
            # Where the series explain as much, the size still tells what a new series will need.
            sized = gain > (-_CLEAR if sized else _CLEAR)
        spread = by_size if sized else spread
    if not (sized or data.series):
        return width, Shape(None, None, limits)
    line = fit_by_size(values, misses, coverage) if sized else None
    left = misses / line.of(values) if line else misses
    by_series = fit_by_series(data.series, left, coverage) if data.series else None
    bound = conformal_bound(misses / spread, data, coverage) * _ROUNDING
    if by_series:
        bound *= _fold_excess(
            spread, by_series.of(data.series) * (line.of(values) if line else 1.0)
        )
    return bound, Shape(line, by_series, limits)


def _repair(data: Predictions, coverage: float, seed: int) -> RepairedBounds:
    """Add one margin to the bounds, unless the series or a clear gain call for a stretch."""
    levels = _nearest_levels(data.output, coverage)
    low, high = own_bounds(data.output, levels)
    half, middle = (high - low) / 2, (high + low) / 2
    margin = _margin(low, high, data, coverage)
    limits = NO_LIMITS if margin == math.inf else fit_limits_of_ends(data, middle)
    moved = RepairedBounds(coverage, levels, margin, 1.0, 0.0, None, limits)
    if moved.unbounded or not (folds := _folds(data, seed)):
        return moved
    misses, series = np.abs(data.true_values() - middle), data.series
    least = float(np.quantile(half[half > 0], 0.01)) if half.any() else 1.0
    spread = np.maximum(half, least)
    ratios, by_series = misses / spread, None
    if series:
        by_series = fit_by_series(series, ratios, coverage)
        for own in folds:
            factors, _ = series_factors(series.take(~own), ratios[~own], coverage)
            spread[own] *= factors[series.codes[own]]
    stretch = conformal_bound(misses / spread, data, coverage) * _ROUNDING
    if by_series:
        stretch *= _fold_excess(spread, by_series.of(series) * np.maximum(half, least))
    if series or (
        len(data) >= _FEWEST_ROWS
        and _gain(stretch * spread, half + margin, misses, data, coverage) > _CLEAR
    ):
        return RepairedBounds(coverage, levels, 0.0, stretch, least, by_series, limits)
    return moved


def _fold_excess(held_out: Array, final: Array | float) -> float:
    """How much wider the folds' spreads are than those of the fit on all rows.

    A fold knows less of a short series, and allows for that. A bound that was set on its spreads
    would be too small for the final ones.
    """
    return float(np.exp(np.log(held_out / final).mean()))


def _margin(low: Array, high: Array, data: Predictions, coverage: float) -> float:
    """What must be added on each side. It is negative if the bounds are wider than they need be."""
    truth = data.true_values()
    misses = np.maximum(low - truth, truth - high)
    bound = conformal_bound(misses, data, coverage)
    # In floats p + |y - p| can fall just short of y, which would lose every row tied at the bound.
    truth, low, high = (each[misses <= bound] for each in (truth, low, high))
    while (gap := np.maximum(low - bound - truth, truth - (high + bound)).max(initial=0)) > 0:
        bound = max(bound + float(gap), math.nextafter(bound, math.inf))
    return bound + 0.0


def _folds(data: Predictions, seed: int) -> list[Array]:
    """Which rows are in each fold. A group or a block of time stays whole, as its errors are alike.

    A series' factor must be tried on that series, so groups that hold whole series are parted.
    """
    folds = with_inner_folds(data, seed).folds
    if data.series and (folds is None or _holds_series_whole(folds, data.series)):
        folds = with_inner_folds(replace(data, groups=None, times=None), seed).folds
    return [folds.codes == code for code in np.unique(folds.codes)] if folds else []


def _holds_series_whole(folds: Categories, series: Series) -> bool:
    """Whether most rows are of series that lie in a single fold."""
    one_fold = np.empty(len(series.names), folds.codes.dtype)
    one_fold[series.codes] = folds.codes
    parted = np.bincount(series.codes, one_fold[series.codes] != folds.codes) > 0
    return bool(parted[series.codes].mean() < 0.5)


def _gain(reach: Array, rival: Array, misses: Array, data: Predictions, coverage: float) -> float:
    """By how many standard errors one reach of the intervals suits the misses better than another.

    The loss is the pinball loss of the logarithms. It is least for the reach that gives every kind
    of row the coverage, and the largest amounts cannot decide it alone.
    """
    floor = 1e-3 * float(np.median(misses[misses > 0])) if misses.any() else 1.0
    logs = np.log(np.maximum(misses, floor))

    def losses(each: Array) -> Array:
        short = logs - np.log(np.maximum(each, floor))
        return np.maximum(coverage * short, (coverage - 1) * short)

    weights = data.relative_weights()
    gains = losses(rival) - losses(reach)
    mean = float(np.average(gains, weights=weights))
    shares = weights * (gains - mean) / weights.sum()
    error = float(
        np.linalg.norm(shares if data.groups is None else np.bincount(data.groups, shares))
    )
    return mean / max(error, 1e-9)
