"""Metrics of predicted numbers."""

import math
from typing import Any

import numpy as np

from evalkit.metrics import influence
from evalkit.metrics.registry import NON_NEGATIVE, SIGNED_UNIT, Parameter, metric, row_metric
from evalkit.metrics.summaries.means import AbsoluteErrors, Ratio
from evalkit.metrics.summaries.moments import (
    Moments,
    OrderedErrors,
    Pairs,
    RankPairs,
    WeightedValues,
)
from evalkit.predictions import BINARY, ORDINAL, REGRESSION, Array, Output, Predictions

NUMERIC: dict[str, Any] = {"needs": "values", "tasks": (REGRESSION, ORDINAL, BINARY)}
ERROR: dict[str, Any] = {**NUMERIC, "direction": "lower", "bounds": NON_NEGATIVE}
CORRELATION: dict[str, Any] = {
    **NUMERIC,
    "direction": "higher",
    "bounds": SIGNED_UNIT,
    "undefined": "the truth or the prediction is constant",
    "compares_rows": True,
    "rests_on": "two_classes",
    "blend_loss": "squared",
    "no_skill": 0.0,
}


def _square_slope(data: Predictions, output: Output) -> Array:
    return 2 * signed_error(data, output)


def _absolute_slope(data: Predictions, output: Output) -> Array:
    return np.sign(signed_error(data, output))


def _pinball_slope(data: Predictions, output: Output, q: float) -> Array:
    return (signed_error(data, output) > 0) - q


SQUARES: dict[str, Any] = {
    "slope": _square_slope,
    "curvature": lambda data: 1.0,
    "blend_loss": "squared",
}


@row_metric("mse", aliases=("mean_squared_error",), **SQUARES, **ERROR)
@row_metric(
    "rmse",
    definition="Square root of the mean of (y - p)².",
    finish=np.sqrt,
    aliases=("root_mean_squared_error", "mcrmse"),
    **SQUARES,
    **ERROR,
)
def squared_error(data: Predictions, output: Output) -> Array:
    """Mean of (y - p)²."""
    return (data.true_values() - data.values(output)) ** 2


@row_metric(
    "rmsle",
    finish=np.sqrt,
    undefined="a truth or prediction is -1 or less",
    needs_positive=True,
    aliases=("root_mean_squared_log_error",),
    blend_loss="logarithmic",
    **ERROR,
)
def squared_log_error(data: Predictions, output: Output) -> Array:
    """Square root of the mean of (log(1 + y) - log(1 + p))²."""
    return (np.log1p(data.true_values()) - np.log1p(data.values(output))) ** 2


@row_metric(
    "mae", slope=_absolute_slope, aliases=("mean_absolute_error",), blend_loss="absolute", **ERROR
)
def absolute_error(data: Predictions, output: Output) -> Array:
    """Mean of |y - p|."""
    return np.abs(data.true_values() - data.values(output))


@metric(
    "medae",
    OrderedErrors,
    aliases=("median_absolute_error",),
    influence=influence.of_median,
    blend_loss="roughly_absolute",
    **ERROR,
)
def median_error(errors: WeightedValues) -> Array:
    """Median of |y - p|."""
    half = errors.cumulative[..., -1:] / 2
    # Fractional weights that split exactly in two must not be tipped by rounding.
    lower = (errors.cumulative >= half * (1 - 1e-13)).argmax(axis=-1)
    upper = (errors.cumulative > half * (1 + 1e-13)).argmax(axis=-1)
    return np.where(half[..., 0] > 0, (errors.at(lower) + errors.at(upper)) / 2, np.nan)


@row_metric(
    "mape",
    undefined="a truth is 0",
    needs_positive=True,
    aliases=("mean_absolute_percentage_error",),
    blend_loss="relative",
    often_in_percent=True,
    **ERROR,
)
def relative_error(data: Predictions, output: Output) -> Array:
    """Mean of |y - p| / |y|, as a fraction."""
    return absolute_error(data, output) / np.abs(data.true_values())


@row_metric(
    "smape",
    blend_loss="roughly_absolute",
    needs_positive=True,
    often_in_percent=True,
    **{**ERROR, "bounds": (0.0, 2.0)},
)
def symmetric_relative_error(data: Predictions, output: Output) -> Array:
    """Mean of 2|y - p| / (|y| + |p|), with 0/0 counted as 0."""
    size = np.abs(data.true_values()) + np.abs(data.values(output))
    return np.where(size > 0, 2 * absolute_error(data, output) / size, 0)


@metric(
    "wape",
    AbsoluteErrors,
    undefined="every truth is 0",
    needs_positive=True,
    aliases=("wmape",),
    often_in_percent=True,
    influence=influence.of_ratio,
    blend_loss="absolute",
    **ERROR,
)
def wape(sums: Ratio) -> Array:
    """Σ|y - p| / Σ|y|, as a fraction."""
    return sums.value


@row_metric(
    "bias",
    direction="none",
    bounds=(-math.inf, math.inf),
    needs_positive=True,
    aliases=("mean_error",),
    **NUMERIC,
)
def signed_error(data: Predictions, output: Output) -> Array:
    """Mean of p - y: above 0 when predictions run high."""
    return data.values(output) - data.true_values()


@metric(
    "r2",
    Pairs,
    direction="higher",
    bounds=(-math.inf, 1.0),
    undefined="the truth is constant",
    aliases=("r2_score",),
    rests_on="two_classes",
    blend_loss="squared",
    influence=influence.of_r2,
    **NUMERIC,
)
def r2(moments: Moments) -> Array:
    """1 - Σ(y - p)² / Σ(y - mean y)²."""
    return 1 - moments.squared_errors / moments.true_squares


@metric("pearson", Pairs, aliases=("pearsonr",), influence=influence.of_pearson, **CORRELATION)
def pearson(moments: Moments) -> Array:
    """Linear correlation of truth and prediction."""
    spread = np.sqrt(moments.true_squares) * np.sqrt(moments.predicted_squares)
    return np.where(np.isfinite(spread), np.clip(moments.products / spread, -1, 1), np.nan)


@metric(
    "spearman", RankPairs, aliases=("spearmanr",), influence=influence.of_spearman, **CORRELATION
)
def spearman(moments: Moments) -> Array:
    """Correlation of the ranks; ties share their mean rank."""
    return pearson(moments)


@row_metric(
    "pinball",
    slope=_pinball_slope,
    parameter=Parameter("q", "a quantile from 0 to 1", lambda q: 0 <= q <= 1, share=True),
    needs_positive=True,
    aliases=("mean_pinball_loss",),
    levels=lambda q: (q,),
    **ERROR,
)
def pinball(data: Predictions, output: Output, q: float) -> Array:
    """Mean of max(q(y - p), (1 - q)(p - y)). Of a model with quantiles, p is the one at q."""
    # The point prediction stands in for a median that the model lacks.
    if output.quantiles and (q != 0.5 or q in output.quantiles.levels):
        return pinball_loss(data.true_values(), output.quantiles.at(q), q)
    return pinball_loss(data.true_values(), data.values(output), q)


def pinball_loss(truth: Array, predicted: Array, q: float) -> Array:
    shortfall = truth - predicted
    return np.maximum(q * shortfall, (q - 1) * shortfall)
