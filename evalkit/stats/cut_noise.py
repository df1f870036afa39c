"""What a bootstrap's standard error misses in the metrics that are read at one cut."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evalkit.metrics import Metric, Scorer
from evalkit.metrics.cost import Prices, row_prices
from evalkit.metrics.summaries.confusion import Confusion, Counts
from evalkit.metrics.validation import gain, lift, rate_gaps
from evalkit.options import Uncertainty
from evalkit.predictions import BINARY, Array, Predictions
from evalkit.stats.distributions import quantile
from evalkit.stats.resampling import resample


def ks_inflation(scorer: Scorer, metric: Metric, uncertainty: Uncertainty) -> float:
    """What noise may have added to KS: the most that resampling moves any cut's gap.

    The largest of many noisy gaps runs high, so no resample of a useless model comes near 0.
    """
    gaps = rate_gaps(*scorer.totals(metric))
    moved = replace(metric, formula=lambda drawn: np.abs(rate_gaps(*drawn) - gaps).max(axis=-1))
    draws = resample([scorer], [moved], uncertainty)[metric.name]
    # A resample that lacks a class has no gaps.
    defined = draws[np.isfinite(draws)]
    return float(np.quantile(defined, uncertainty.level, method="higher")) if len(defined) else 1.0


def effect_of_one_positive(metric: Metric, data: Predictions) -> float:
    """For gain and lift, what one more positive among the top rows would add; otherwise 0.

    A few top rows may all be of one class, and then no resample shows that others could differ.
    """
    if metric.formula not in (gain, lift):
        return 0.0
    return metric.bounds[1] / np.count_nonzero(data.truth)


def row_weight(data: Predictions) -> float:
    return 1.0 if data.weights is None else float(data.weights.mean())


def unseen_decisions(scorers: Sequence[Scorer], metric: Metric, few_of_class: int | None) -> float:
    """The error of one more hit and one more miss in each class, after Agresti and Coull.

    No resample fills an empty cell of the confusion matrix, or parts models where they agree.
    """
    data, span = scorers[0].data, metric.bounds[1] - metric.bounds[0]
    if metric.summary is not Confusion or data.task != BINARY:
        rough = metric.needs == "decisions" and math.isfinite(span)
        return span / math.sqrt(2) / few_of_class if few_of_class and rough else 0.0
    if metric.proportion and len(scorers) == 1:
        return 0.0  # Wilson's form makes this allowance.
    one_more = Counts.binary(np.eye(4) * row_weight(data))
    moves = [metric.of(each.totals(metric) + one_more) - each.value(metric) for each in scorers]
    return math.sqrt(np.nansum(np.square(moves)))


def extreme_rows(metric: Metric, data: Predictions) -> tuple[float, float]:
    """For a cost by row, what the largest gain and the largest loss would add, once more each.

    A sample in which the model happened to catch its few huge amounts shows no sign of them in any
    resample. Fay and Feuer's interval for a weighted count makes the same allowance.
    """
    prices = row_prices(metric.part or metric)
    if prices is None:
        return 0.0, 0.0
    stakes = _stakes(prices, data)
    return float(stakes.min(initial=0)), float(stakes.max(initial=0))


def _stakes(prices: Prices, data: Predictions) -> Array:
    """What each row adds to the cost if it is left alone, and if it is flagged."""
    weights = data.with_equal_groups().weights
    shares = 1 / len(data) if weights is None else weights / weights.sum()
    return np.array([prices.of_rows(data, flagged) * shares for flagged in (False, True)])


def _error_of_any_disagreement(prices: Prices, model: Scorer, baseline: Scorer) -> float:
    """The error of a cost's difference if the disagreements had fallen on any rows of their class.

    Two models may have agreed by luck on the few huge amounts, and then no resample shows them.
    """
    data = model.data
    disagree = data.decisions(model.output) != data.decisions(baseline.output)
    rates = (np.bincount(data.truth, disagree) + 1) / (np.bincount(data.truth) + 2)
    squares = np.ptp(_stakes(prices, data), axis=0) ** 2
    return math.sqrt((squares * (rates * (1 - rates))[data.truth]).sum())


def paired_error(
    error: float, pair: tuple[Scorer, Scorer], metric: Metric, uncertainty: Uncertainty
) -> float:
    """The error of a difference between two models, with what resamples miss."""
    if prices := row_prices(metric.part or metric):
        return max(error, _error_of_any_disagreement(prices, *pair))
    if not metric.is_maximum:
        return math.hypot(error, *(effect_of_one_positive(metric, scorer.data) for scorer in pair))
    # Noise inflates both values, and only the part that they share cancels.
    first, second = (ks_inflation(scorer, metric, uncertainty) for scorer in pair)
    return error + abs(first - second) / quantile((1 + uncertainty.level) / 2)
