"""Forecast errors, scaled by how much each series moved in its history."""

from typing import Any, ClassVar

import numpy as np

from evalkit.metrics.registry import NON_NEGATIVE, Caveat, Metric, Parameter, metric
from evalkit.metrics.scoring import Scorer
from evalkit.metrics.summaries.base import Summary, tally, weighted_sum
from evalkit.metrics.summaries.means import Ratio
from evalkit.predictions import REGRESSION, Array, History, Output, Predictions, Unavailable

_NO_SCALE = "history is flat, or has no two values a season apart"


def _history(data: Predictions) -> History:
    if data.history is None:
        raise Unavailable("the series have no history")
    return data.history


def row_shares(data: Predictions, power: int, season: int) -> Array:
    """What a row's error, to that power, is multiplied by in its forecast's mean scaled error.

    It is 0 for a row without a scale.
    """
    history = _history(data)
    scales, counted = history.scales[power, season], True if data.weights is None else data.weights
    usable = (scales > 0) & (counted > 0)
    sizes = np.bincount(history.forecasts, usable)[history.forecasts]
    return np.divide(1, scales * sizes, out=np.zeros(len(scales)), where=usable)


class ScaledErrors(Summary):
    """A mean over forecasts, each being one series from one cutoff.

    A forecast counts by the mean weight of its rows. So a series that a resample draws twice
    counts twice, and a weight for each series gives the weighted mean over them.
    """

    takes_argument = True
    power: ClassVar[int] = 1

    def __init__(self, data: Predictions, output: Output, season: int) -> None:
        history, shares = _history(data), row_shares(data, self.power, season)
        errors = np.abs(data.true_values() - data.values(output)) ** self.power
        present = np.bincount(history.forecasts) > 0
        self.forecasts, self.count = (present.cumsum() - 1)[history.forecasts], int(present.sum())
        self.errors = errors * shares
        self.parts = np.where(shares > 0, shares * history.scales[self.power, season], 0)
        """Each row's part of its forecast."""

    def of_forecasts(self, weights: Array | None) -> tuple[Array, Array]:
        """Each forecast's value and its weight."""
        errors, weight = (
            tally(self.forecasts, each if weights is None else each * weights, self.count)
            for each in (self.errors, self.parts)
        )
        return (errors / np.where(weight > 0, weight, 1)) ** (1 / self.power), weight

    def totals(self, weights: Array | None) -> Ratio:
        values, weight = self.of_forecasts(weights)
        return Ratio(weighted_sum(values, weight), weight.sum(axis=-1))

    def adds_over(self, groups: Array | None) -> bool:
        """Whether the value is a sum over these units. A root needs all of its forecast's rows."""
        if self.power == 1 or groups is None:
            return self.power == 1
        homes = np.empty(self.count, groups.dtype)
        homes[self.forecasts] = groups
        return bool((homes[self.forecasts] == groups).all())

    def row_losses(self, weights: Array | None) -> Array:
        """Values whose mean, weighted by `parts` too, is the metric."""
        if self.power == 1:
            return self.errors / np.where(self.parts > 0, self.parts, 1)
        return self.of_forecasts(weights)[0][self.forecasts]


class ScaledSquares(ScaledErrors):
    power = 2


def _influence(scorer: Scorer, metric: Metric) -> Array:
    """A row's weight moves its forecast's weight, and that forecast's value."""
    summary, totals = scorer.summary(metric), scorer.totals(metric)
    assert isinstance(summary, ScaledErrors)
    own, power = summary.of_forecasts(scorer.data.weights)[0][summary.forecasts], summary.power
    slopes = 1 / (power * np.where(own > 0, own, 1) ** (power - 1))
    within = slopes * (summary.errors - summary.parts * own**power)
    return (summary.parts * (own - totals.value) + within) / totals.bottom


def _facts(power: int) -> dict[str, Any]:
    def without_scale(data: Predictions, _: Output, season: int) -> int:
        assert data.series
        codes = data.series.codes[~(_history(data).scales[power, season] > 0)]
        return int(np.count_nonzero(np.bincount(codes)))

    return {
        "needs": "values",
        "tasks": (REGRESSION,),
        "direction": "lower",
        "bounds": NON_NEGATIVE,
        "parameter": Parameter(
            "m", "the steps in a season, such as 7 or 12", lambda m: m >= 1, whole=True, default=1
        ),
        "undefined": f"each series' {_NO_SCALE}",
        "caveat": Caveat(
            "series_left_out",
            without_scale,
            ("series", "series"),
            f"left out {{}} whose {_NO_SCALE}",
        ),
        "influence": _influence,
        "history_power": power,
    }


@metric(
    "mase",
    ScaledErrors,
    aliases=("mean_absolute_scaled_error",),
    blend_loss="absolute",
    **_facts(1),
)
def mase(sums: Ratio) -> Array:
    """Mean over series of the MAE, divided by the mean |y(t) - y(t - m)| in the series' history."""
    return sums.value


@metric(
    "rmsse",
    ScaledSquares,
    aliases=("root_mean_squared_scaled_error",),
    blend_loss="squared",
    **_facts(2),
)
def rmsse(sums: Ratio) -> Array:
    """Mean over series of the RMSE, divided by the root mean (y(t) - y(t - m))² in the history."""
    return sums.value
