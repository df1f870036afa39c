"""The slope of a logistic regression of the truth on the logit of its probability."""

from functools import cached_property

import numpy as np

from evalkit.metrics.summaries.base import GroupBatch, Summary, weighted_sum
from evalkit.predictions import Array, Output, Predictions

_MOST_STEPS = 200
# Newton's method squares its error, so a last step this small leaves only rounding.
_SETTLED = 1e-8


class LogisticSlope(Summary):
    """Its totals are the slope itself, or NaN where no finite slope fits best."""

    def __init__(self, data: Predictions, output: Output) -> None:
        chances = data.probabilities(output)
        self.logits, self.positive = np.log(chances) - np.log1p(-chances), data.truth == 1

    def totals(self, weights: Array | None) -> Array:
        if weights is None:
            return self._unweighted[1]
        # Resamples lie near the fit to all rows, and starting there halves their steps.
        start = np.nan_to_num(self._unweighted) if weights.ndim > 1 else np.zeros(2)
        return _best_line(self.logits, self.positive, weights, start)[1]

    def group_totals(self, batch: GroupBatch) -> Array:
        rows = batch.rows
        return _best_line(self.logits[rows], self.positive[rows], batch.weights, np.zeros(2))[1]

    def derivatives(self, weights: Array | None) -> Array:
        """How the slope moves with each row's weight."""
        line = self._unweighted
        if weights is not None:
            line = _best_line(self.logits, self.positive, weights, np.zeros(2))
        finite = np.isfinite(self.logits)
        x = np.where(finite, self.logits, 0)
        chances = np.where(finite, (1 + np.tanh((line[0] + line[1] * x) / 2)) / 2, self.positive)
        curvature = chances * (1 - chances) * (1 if weights is None else weights)
        centred = x - weighted_sum(x, curvature) / curvature.sum()
        return (self.positive - chances) * centred / weighted_sum(centred**2, curvature)

    @cached_property
    def _unweighted(self) -> Array:
        return _best_line(self.logits, self.positive, np.ones(len(self.logits)), np.zeros(2))


def _best_line(logits: Array, positive: Array, weights: Array, start: Array) -> Array:
    """(intercept, slope) by Newton's method, for each set of weights. A bad step is halved."""
    signs, counted = np.where(positive, 1.0, -1.0), weights > 0
    # Every rising line fits a row that is certain and right, as a rounded 0.00001 often is.
    sure = signs * logits == np.inf
    x, weights = np.where(np.isfinite(logits), logits, 0), np.where(sure, 0, weights)
    searching = _has_best_line(logits, positive, counted & ~sure)
    line = np.multiply.outer(start, np.ones(searching.shape))
    step, found = np.zeros_like(line), np.full_like(line, np.nan)
    lowest = np.full(searching.shape, np.inf)
    for _ in range(_MOST_STEPS):
        if not searching.any():
            break
        loss, onward = _loss_and_step(line + step, x, signs, weights)
        better = (loss <= lowest * (1 + 1e-9)) & np.isfinite(onward).all(axis=0)
        line, lowest = np.where(better, line + step, line), np.where(better, loss, lowest)
        step = np.where(better, onward, step / 2)
        settled = searching & better & (np.abs(step) <= _SETTLED * (1 + np.abs(line))).all(axis=0)
        found, searching = np.where(settled, line + step, found), searching & ~settled
    return np.where((counted & sure).any(axis=-1) & (found[1] <= 0), np.nan, found)


def _has_best_line(logits: Array, positive: Array, counted: Array) -> Array:
    """Unless each class has a row above one of the other's, a steeper line always fits as well."""

    def reaches_above(own: Array) -> Array:
        highest = np.where(counted & own, logits, -np.inf).max(axis=-1)
        return highest > np.where(counted & ~own, logits, np.inf).min(axis=-1)

    certain = (counted & np.isinf(logits)).any(axis=-1)
    return np.asarray(reaches_above(positive) & reaches_above(~positive) & ~certain)


def _loss_and_step(line: Array, x: Array, signs: Array, weights: Array) -> tuple[Array, Array]:
    margins = signs * (line[0][..., None] + line[1][..., None] * x)
    odds = np.exp(-np.abs(margins))
    loss = weighted_sum(np.log1p(odds) - np.minimum(margins, 0), weights)
    shares = weights / (1 + odds)
    residuals = signs * np.where(margins > 0, odds, 1) * shares
    curvature = shares * odds / (1 + odds)
    # About this centre the two coefficients are independent, and no digits cancel.
    centre = weighted_sum(x, curvature) / curvature.sum(axis=-1)
    centred = x - centre[..., None]
    slope = weighted_sum(centred, residuals) / weighted_sum(centred**2, curvature)
    level = residuals.sum(axis=-1) / curvature.sum(axis=-1)
    return loss, np.stack([level - slope * centre, slope])
