"""Metrics of counts and amounts, such as claims or sales: deviances, and the normalised Gini."""

from collections.abc import Callable

import numpy as np

from evalkit.metrics import influence
from evalkit.metrics.registry import SIGNED_UNIT, Metric, Parameter, row_metric
from evalkit.metrics.regression import ERROR
from evalkit.metrics.scoring import Scorer
from evalkit.metrics.summaries.base import Summary, tally, weight_above, weighted_sum
from evalkit.metrics.summaries.levels import centred_ranks, level_sums
from evalkit.metrics.summaries.means import Ratio
from evalkit.predictions import REGRESSION, Array, Output, Predictions

_DEVIANCE = {**ERROR, "tasks": (REGRESSION,)}


@row_metric(
    "poisson",
    undefined="a truth is below 0, or a prediction is 0 or less",
    aliases=("mean_poisson_deviance", "poisson_deviance"),
    **_DEVIANCE,
)
def poisson(data: Predictions, output: Output) -> Array:
    """Poisson deviance: the mean of 2(y log(y / p) - y + p)."""
    return tweedie(data, output, 1)


@row_metric(
    "gamma",
    undefined="a truth or prediction is 0 or less",
    aliases=("mean_gamma_deviance", "gamma_deviance"),
    **_DEVIANCE,
)
def gamma(data: Predictions, output: Output) -> Array:
    """Gamma deviance: the mean of 2(log(p / y) + y / p - 1)."""
    return tweedie(data, output, 2)


@row_metric(
    "tweedie",
    parameter=Parameter("p", "a power such as 1.5, not between 0 and 1", lambda p: not 0 < p < 1),
    undefined="a prediction is 0 or less, or a truth is below 0, or is 0 at a power of 2 or more",
    aliases=("mean_tweedie_deviance", "tweedie_deviance"),
    **_DEVIANCE,
)
def tweedie(data: Predictions, output: Output, power: float) -> Array:
    """Mean Tweedie deviance of that power: 0 is mse, 1 is poisson and 2 is gamma."""
    y, p = np.asarray(data.true_values(), float), np.asarray(data.values(output), float)
    if power == 0:
        return (y - p) ** 2
    if power == 1:
        half = y * np.log(np.where(y > 0, y / p, 1)) - y + p
    elif power == 2:
        half = np.log(p / y) + y / p - 1
    else:
        one, two = 1 - power, 2 - power
        half = np.maximum(y, 0) ** two / (one * two) - y * p**one / one + p**two / two
    possible = (p > 0) & ((power < 0) | (y > 0) | ((y == 0) & (power < 2)))
    return np.where(possible, 2 * half, np.nan)


class LorenzAreas(Summary):
    """Twice the area between the diagonal and the Lorenz curve, by prediction and by truth.

    Up to a factor that the two share, each is the covariance of the truth with the mid-ranks.
    """

    def __init__(self, data: Predictions, output: Output) -> None:
        true = data.true_values()
        self.amounts = true - true.min()
        self.ranks = [np.unique(v, return_inverse=True)[1] for v in (data.values(output), true)]

    def totals(self, weights: Array | None) -> Ratio:
        amounts = self.amounts if weights is None else self.amounts * weights
        top, bottom = (
            _area(*(tally(ranks, each, ranks.max() + 1) for each in (weights, amounts)))
            for ranks in self.ranks
        )
        return Ratio(top, bottom)

    @classmethod
    def side_by_side(cls, data: Predictions) -> Callable[[Array], Ratio]:
        perfect, weights = cls(data, Output(data.true_values())), data.weights
        amounts = perfect.amounts * influence.weights_of(data)
        bottom = perfect.totals(weights).bottom
        return lambda scores: Ratio(_area(*level_sums(scores, weights, amounts)), bottom)


def _area(weights: Array, amounts: Array) -> Array:
    return weighted_sum(centred_ranks(weights), amounts)


def _gini_influence(scorer: Scorer, metric: Metric) -> Array:
    """A row adds its own amount at its own rank, and moves the rank of every other row."""
    summary, areas = scorer.summary(metric), scorer.totals(metric)
    assert isinstance(summary, LorenzAreas)
    weights = influence.weights_of(scorer.data)
    amounts = summary.amounts * weights
    top, bottom = (
        summary.amounts * (weights.sum() / 2 - weight_above(ranks, weights))
        + (weight_above(ranks, amounts) - amounts.sum() / 2)
        for ranks in summary.ranks
    )
    return (top - areas.value * bottom) / areas.bottom


def _normalised_gini(areas: Ratio) -> Array:
    return np.where(areas.bottom > 0, areas.value, np.nan)


GINI = Metric(
    "gini",
    "The Gini of the truth in order of the predictions, over that in its own order.",
    _normalised_gini,
    LorenzAreas,
    needs="values",
    tasks=(REGRESSION,),
    direction="higher",
    bounds=SIGNED_UNIT,
    undefined="the truth is constant",
    compares_rows=True,
    influence=_gini_influence,
)
"""What `gini` means for a regression. On a truth of 0 and 1, it equals 2 AUC - 1."""
