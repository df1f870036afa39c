"""Summaries for metrics that average something over rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from evalkit.metrics.summaries.base import GroupBatch, Summary, tally, total_weight, weighted_sum
from evalkit.predictions import MULTILABEL, Array, Output, Predictions


class _Sums:
    """Totals that merge by adding field to field."""

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: own + getattr(other, name) for name, own in vars(self).items()})


@dataclass(frozen=True, eq=False)
class Mean(_Sums):
    total: Array
    weight: Array
    """The weight of the rows that have a value."""
    missing: Array
    """The weight of the rows that have none."""


class RowMeans(Summary):
    """A value for each row, from a formula that gives NaN where there is none."""

    adds_up = True
    takes_argument = True

    def __init__(
        self, data: Predictions, output: Output, per_row: Callable[..., Array], *argument: Any
    ) -> None:
        self.values = np.asarray(per_row(data, output, *argument), dtype=float)
        finite = np.isfinite(self.values)
        self.counted: Array | None = None
        if not finite.all():
            self.values, self.counted = np.where(finite, self.values, 0), finite.astype(float)

    def totals(self, weights: Array | None) -> Mean:
        return self._of_rows(slice(None), weights)

    def group_totals(self, batch: GroupBatch) -> Mean:
        return self._of_rows(*batch)

    def _of_rows(self, rows: Array | slice, weights: Array | None) -> Mean:
        total = weighted_sum(self.values[rows], weights)
        if self.counted is None:
            return Mean(total, total_weight(weights, len(self.values)), np.zeros_like(total))
        counted = self.counted[rows]
        return Mean(total, weighted_sum(counted, weights), weighted_sum(1 - counted, weights))


@dataclass(frozen=True, eq=False)
class Ratio(_Sums):
    top: Array
    bottom: Array

    @property
    def value(self) -> Array:
        """A sum that has overflowed gives no value, rather than 0."""
        return np.where(np.isfinite(self.bottom), self.top / self.bottom, np.nan)


class TwoSums(Summary):
    """Two numbers for each row, whose sums are divided."""

    adds_up = True
    terms: tuple[Array, Array]

    def totals(self, weights: Array | None) -> Ratio:
        return Ratio(*(weighted_sum(term, weights) for term in self.terms))

    def group_totals(self, batch: GroupBatch) -> Ratio:
        return Ratio(*(weighted_sum(term[batch.rows], batch.weights) for term in self.terms))


class AbsoluteErrors(TwoSums):
    def __init__(self, data: Predictions, output: Output) -> None:
        true = np.asarray(data.true_values(), float)
        self.terms = np.abs(true - data.values(output)), np.abs(true)


class Outcomes(TwoSums):
    def __init__(self, data: Predictions, output: Output) -> None:
        self.terms = np.asarray(data.true_values(), float), data.values(output)


@dataclass(frozen=True, eq=False)
class Bins(_Sums):
    """Sums over the rows in each probability bin, as (..., curves, bins)."""

    weight: Array
    predicted: Array
    observed: Array


class ReliabilityBins(Summary):
    """Equal-width bins, closed on the right, of the positive class, top class or each label."""

    adds_up = True
    takes_argument = True

    def __init__(self, data: Predictions, output: Output, bins: int) -> None:
        if output.confidence is not None:
            predicted, observed = output.confidence, output.decisions == data.truth
        else:
            predicted, observed = data.probabilities(output), data.truth
        if predicted.ndim == 2 and data.task != MULTILABEL:
            predicted, observed = predicted.max(axis=1), predicted.argmax(axis=1) == data.truth
        self.predicted, self.observed = np.atleast_2d(predicted.T), np.atleast_2d(observed.T)
        self.bins = bins
        self.codes = np.searchsorted(np.arange(1, bins) / bins, self.predicted)

    def totals(self, weights: Array | None) -> Bins:
        weights = np.ones(self.codes.shape[1]) if weights is None else weights
        return self._of_rows(slice(None), weights)

    def group_totals(self, batch: GroupBatch) -> Bins:
        return self._of_rows(*batch)

    def _of_rows(self, rows: Array | slice, weights: Array) -> Bins:
        def binned(values: Array) -> Array:
            curves = zip(self.codes, np.broadcast_to(values, self.codes.shape), strict=True)
            sums = [tally(at[rows], weights * part[rows], self.bins) for at, part in curves]
            return np.stack(sums, -2)

        return Bins(binned(np.ones(1)), binned(self.predicted), binned(self.observed))
