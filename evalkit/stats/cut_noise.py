"""What a bootstrap's standard error misses in the metrics that are read at one cut."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evalkit.metrics import Metric, Scorer
from evalkit.metrics.cost import Prices, row_prices
from evalkit.metrics.influence import weights_of
from evalkit.metrics.summaries.base import tally
from evalkit.metrics.summaries.confusion import Confusion, Counts
from evalkit.metrics.validation import gain, lift
from evalkit.options import Uncertainty
from evalkit.predictions import BINARY, Array, Predictions
from evalkit.stats.bundles import BUNDLES, normal_moves
from evalkit.stats.distributions import quantile
from evalkit.stats.resampling import class_units, resample, units

_FEWEST_OF_A_CLASS, _CUTS = 100, 128
# A grid of so many cuts for each class misses the largest move by up to 4%, by Siegmund's formula.
_BETWEEN_CUTS = 1.04


def ks_inflation(scorer: Scorer, metric: Metric, uncertainty: Uncertainty) -> float:
    """What noise may have added to KS: the most that resampling moves any cut's gap.

    The largest of many noisy gaps runs high, so no resample of a useless model comes near 0.
    """

    def work() -> float:
        data = scorer.data
        many = units(data) >= BUNDLES and (class_units(data, metric) or 0) >= _FEWEST_OF_A_CLASS
        draws = (_normal_moves if many else _resampled_moves)(scorer, metric, uncertainty)
        # A resample that lacks a class has no gaps.
        if not len(defined := draws[np.isfinite(draws)]):
            return 1.0
        return float(np.quantile(defined, uncertainty.level, method="higher"))

    return scorer.remembered((ks_inflation, uncertainty), work)


def _resampled_moves(scorer: Scorer, metric: Metric, uncertainty: Uncertainty) -> Array:
    gaps = scorer.totals(metric)[0].rate_gaps()
    moved = replace(metric, formula=lambda drawn: np.abs(drawn[0].rate_gaps() - gaps).max(axis=-1))
    return resample([scorer], [moved], uncertainty)[metric.name]


def _normal_moves(scorer: Scorer, metric: Metric, uncertainty: Uncertainty) -> Array:
    """What those moves tend to on many rows, at a grid of cuts."""
    data = scorer.data
    scores, weights = data.class_scores(scorer.output), weights_of(data)
    classes, shares = [np.flatnonzero(data.truth == k) for k in (0, 1)], np.linspace(0, 1, _CUTS)
    cuts = np.unique([np.quantile(scores[rows], shares, method="lower") for rows in classes])

    def on_rates(bundles: Array, rows: Array) -> Array:
        cells = bundles[rows] * len(cuts) + np.searchsorted(cuts, scores[rows])
        up_to = tally(cells, weights[rows], BUNDLES * len(cuts)).reshape(BUNDLES, -1).cumsum(1)
        total = up_to[:, -1].sum()
        return (up_to - up_to[:, -1:] * up_to.sum(axis=0) / total) / total

    def on_gaps(bundles: Array) -> Array:
        return on_rates(bundles, classes[1]) - on_rates(bundles, classes[0])

    return _BETWEEN_CUTS * normal_moves(data, on_gaps, np.inf, uncertainty)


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
