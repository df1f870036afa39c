"""Metrics of the intervals and sets of --coverage. No file holds those, so none is registered."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evalkit.metrics.registry import NON_NEGATIVE, Metric
from evalkit.metrics.summaries.means import Mean, RowMeans
from evalkit.predictions import TASKS, Array, Output, Predictions


def _mean(totals: Mean) -> Array:
    return np.where(totals.missing > 0, np.nan, totals.total / totals.weight)


def _mean_of(name: str, per_row: Callable[..., Array], **facts: Any) -> Metric:
    definition = per_row.__doc__ or ""
    return Metric(name, definition, _mean, RowMeans, "values", TASKS, per_row=per_row, **facts)


def _covered(data: Predictions, output: Output) -> Array:
    """The share of rows whose interval or set holds the truth."""
    if output.region.dtype == bool:
        return output.region[np.arange(len(data)), data.truth]
    low, high = output.region.T
    return (low <= data.true_values()) & (data.true_values() <= high)


def _width(data: Predictions, output: Output) -> Array:
    """The mean distance from an interval's low end to its high end."""
    return output.region[:, 1] - output.region[:, 0]


def _set_size(data: Predictions, output: Output) -> Array:
    """The mean number of classes in a set."""
    return output.region.sum(axis=1)


COVERAGE = _mean_of("coverage", _covered, direction="higher")
WIDTH = _mean_of(
    "width", _width, direction="lower", bounds=NON_NEGATIVE, undefined="an interval has no ends"
)
SET_SIZE = _mean_of("set_size", _set_size, direction="lower", bounds=NON_NEGATIVE)
REGION_METRICS = (COVERAGE, WIDTH, SET_SIZE)
