"""Metrics of quantiles, intervals and sets, whether a model gave them or --coverage made them."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from evalkit.metrics import influence
from evalkit.metrics.registry import NON_NEGATIVE, REGISTRY, Metric, Parameter, metric, row_metric
from evalkit.metrics.regression import pinball_loss
from evalkit.metrics.summaries.means import AbsoluteErrors, Mean, Ratio, RowMeans
from evalkit.predictions import (
    REGRESSION,
    TASKS,
    Array,
    Output,
    Predictions,
    Quantiles,
    Unavailable,
    central_levels,
)


def _ends(coverage: float | None = None) -> tuple[float, ...]:
    return () if coverage is None else central_levels(coverage)


OF_QUANTILES: dict[str, Any] = {"needs": "values", "tasks": (REGRESSION,), "levels": _ends}
OF_INTERVALS: dict[str, Any] = {
    **OF_QUANTILES,
    "parameter": Parameter(
        "c",
        "the coverage that the interval promises, such as 0.8 or 80%",
        lambda c: 0 < c < 1,
        share=True,
        optional=True,
    ),
}


def _quantiles(output: Output) -> Quantiles:
    if output.quantiles:
        return output.quantiles
    if output.region is not None:
        raise Unavailable("the model's bounds have no stated level")
    raise Unavailable("the model has no quantiles or bounds")


def with_interval_as_quantiles(data: Predictions, coverage: float) -> Predictions:
    """A conformal interval counts as the two quantiles that promise its coverage."""
    if data.has_class_scores() or data.targets:
        return data
    quantiles = Quantiles(central_levels(coverage), data.output.region)
    return data.only(replace(data.output, quantiles=quantiles))


def _only_coverage(output: Output) -> float:
    coverages = _quantiles(output).coverages
    if len(coverages) != 1:
        raise Unavailable(f"the model has {'several pairs' if coverages else 'no pair'} of bounds")
    return coverages[0]


def _interval(output: Output, c: float | None) -> tuple[Array, Array]:
    if c is None and output.region is not None:
        return output.region[:, 0], output.region[:, 1]
    return _quantiles(output).interval(c or _only_coverage(output))


@row_metric(
    "coverage",
    direction="higher",
    proportion=lambda totals: (totals.total, totals.weight),
    marks_rows=True,
    averages_marks=True,
    promises=True,
    ranks=False,
    **OF_INTERVALS,
)
def covered(data: Predictions, output: Output, c: float | None = None) -> Array:
    """Share of the rows whose interval or set holds the truth, which should be near c. A truth on
    a bound is inside."""
    if output.region is not None and output.region.dtype == bool:
        return output.region[np.arange(len(data)), data.truth]
    low, high = _interval(output, c)
    return (low <= data.true_values()) & (data.true_values() <= high)


@row_metric(
    "width",
    direction="lower",
    # Bounds that cross are scored as given, and their width is negative.
    bounds=(-math.inf, math.inf),
    undefined="an interval has no ends",
    ranks=False,
    **OF_INTERVALS,
)
def width(data: Predictions, output: Output, c: float | None = None) -> Array:
    """Mean of high - low, for the interval that promises to cover c."""
    low, high = _interval(output, c)
    return high - low


@row_metric(
    "interval_score", direction="lower", bounds=NON_NEGATIVE, aliases=("winkler",), **OF_INTERVALS
)
def interval_score(data: Predictions, output: Output, c: float | None = None) -> Array:
    """Mean of the width plus 2 / (1 - c) times the distance by which the truth lies outside."""
    c, truth = c or _only_coverage(output), data.true_values()
    low, high = _interval(output, c)
    return high - low + 2 / (1 - c) * (np.maximum(low - truth, 0) + np.maximum(truth - high, 0))


@row_metric(
    "wis",
    direction="lower",
    bounds=NON_NEGATIVE,
    aliases=("weighted_interval_score",),
    **OF_QUANTILES,
)
def weighted_interval_score(data: Predictions, output: Output) -> Array:
    """Weighted interval score: twice the mean pinball loss over the model's quantiles."""
    quantiles, truth = _quantiles(output), data.true_values()
    losses = (pinball_loss(truth, quantiles.at(q), q) for q in quantiles.levels)
    return sum(losses, np.zeros(len(truth))) * (2 / len(quantiles.levels))


class QuantileErrors(AbsoluteErrors):
    def __init__(self, data: Predictions, output: Output) -> None:
        self.terms = weighted_interval_score(data, output), np.abs(data.true_values(), dtype=float)


@metric(
    "wql",
    QuantileErrors,
    direction="lower",
    bounds=NON_NEGATIVE,
    undefined="every truth is 0",
    aliases=("weighted_quantile_loss",),
    influence=influence.of_ratio,
    **OF_QUANTILES,
)
def weighted_quantile_loss(sums: Ratio) -> Array:
    """Weighted quantile loss: wis over the mean of |y|."""
    return sums.value


def _mean(totals: Mean) -> Array:
    return totals.total / totals.weight


def _set_size(data: Predictions, output: Output) -> Array:
    return output.region.sum(axis=1)


COVERAGE, WIDTH = REGISTRY["coverage@c"], REGISTRY["width@c"]
# No file holds sets, so their size is not registered.
SET_SIZE = Metric(
    "set_size",
    "The mean number of classes in a set.",
    _mean,
    RowMeans,
    "values",
    TASKS,
    "lower",
    NON_NEGATIVE,
    per_row=_set_size,
)
REGION_METRICS = (COVERAGE, WIDTH, SET_SIZE)
"""What --coverage measures."""


def needs_no_truth(measure: Metric) -> bool:
    """Whether it tells only of the size of the intervals or sets."""
    return measure.per_row in (WIDTH.per_row, SET_SIZE.per_row)
