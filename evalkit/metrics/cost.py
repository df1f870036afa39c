"""The mean cost of a row, at prices that the user gives."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from evalkit.metrics.decisions import CELLS, POSITIVE_CLASS
from evalkit.metrics.registry import Extra, Metric
from evalkit.metrics.summaries.confusion import Confusion, Counts
from evalkit.metrics.summaries.means import Mean, RowMeans
from evalkit.predictions import Array, Output, Predictions

Price = float | Extra
"""One number for all rows, or a column with a price for each."""


@dataclass(frozen=True)
class Prices:
    """What each outcome costs. A negative price is a gain."""

    tp: Price = 0.0
    fp: Price = 0.0
    fn: Price = 0.0
    tn: Price = 0.0

    def __call__(self, data: Predictions, output: Output) -> Array:
        """What the model's decision costs in each row."""
        return self.of_rows(data, data.decisions(output))

    def of_rows(self, data: Predictions, flagged: Array | bool) -> Array:
        tp, fp, fn, tn = (
            data.extras[price.name] if isinstance(price, Extra) else price
            for price in (self.tp, self.fp, self.fn, self.tn)
        )
        return np.where(data.truth, np.where(flagged, tp, fn), np.where(flagged, fp, tn))

    def least(self, data: Predictions) -> float:
        """0 if no decision on these rows can be a gain."""
        gains = any((self.of_rows(data, flagged) < 0).any() for flagged in (False, True))
        return -math.inf if gains else 0.0


def cost_metric(given: Mapping[str, Price]) -> Metric:
    """The metric `cost`, given a price for some of tp, fp, fn and tn."""
    prices = Prices(**given)
    facts: dict[str, Any] = {
        **POSITIVE_CLASS,
        "name": "cost",
        "definition": "Mean cost of a row.",
        "direction": "lower",
        "bounds": (-math.inf, math.inf),
        "least": prices.least,
        "prices": tuple(
            (cell, price.name if isinstance(price, Extra) else price)
            for cell, price in given.items()
        ),
    }
    if columns := tuple(price for price in given.values() if isinstance(price, Extra)):
        return Metric(formula=_mean, summary=RowMeans, per_row=prices, extras=columns, **facts)

    def from_counts(counts: Counts) -> Array:
        return sum(price * CELLS[cell](counts) for cell, price in given.items()) / counts.total

    return Metric(formula=from_counts, summary=Confusion, **facts)


def row_prices(metric: Metric) -> Prices | None:
    """The prices of a cost, if any of them differs by row."""
    return metric.per_row if isinstance(metric.per_row, Prices) else None


def _mean(totals: Mean) -> Array:
    return totals.total / totals.weight
