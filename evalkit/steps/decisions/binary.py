"""One threshold: a row is positive when its score is at least that."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from evalkit.metrics import Metric
from evalkit.metrics.cost import Prices, row_prices
from evalkit.metrics.summaries.confusion import Counts
from evalkit.predictions import BINARY, DEFAULT_THRESHOLD, Array, Output, Predictions
from evalkit.steps import terms
from evalkit.steps.base import Step
from evalkit.steps.decisions.cut_search import (
    UNBOUNDED,
    UNIT,
    CutCandidates,
    totals_at_cuts,
    tried_cuts,
)
from evalkit.steps.decisions.goal import Goal
from evalkit.steps.decisions.window import can_narrow, window
from evalkit.steps.sorted_scores import by_score

# Places scored at once: the formula's temporary arrays then stay in the processor's cache.
_CHUNK = 1 << 15


@dataclass(frozen=True)
class Threshold(Step):
    kind = "threshold"
    threshold: float

    def in_words(self, most: int = 8) -> str:
        return f"threshold {self.threshold!r}"  # Every digit, so that it can be copied.

    def apply(self, data: Predictions) -> Output:
        if data.task != BINARY:
            raise ValueError("a threshold is for a binary task")
        output = data.output
        decisions = (output.scores >= self.threshold).view(np.int8)
        return Output(output.scores, decisions, output.probabilities)

    def expression(self, data: Predictions) -> Output:
        output = data.output
        decisions = terms.where(terms.at_least(output.scores, self.threshold), 1, 0)
        return Output(output.scores, decisions, output.probabilities)


def untuned(data: Predictions) -> Threshold:
    return Threshold(untuned_cut(data))


def untuned_cut(data: Predictions) -> float:
    """The score that favours neither class, as far as the scores' scale is known."""
    probabilities = any(output.probabilities for output in data.models.values())
    return DEFAULT_THRESHOLD if probabilities or data.raw_cut is None else data.raw_cut


def threshold_candidates(
    data: Predictions, merit: Callable[[Counts], Array], outside: Array | None = None
) -> CutCandidates:
    """Score every cut from one sort. `outside` has the counts of rows that a Window left out."""
    levels, weight, positives = by_score(data.output.scores, data.truth, data.weights)
    tn, tp, fn, fp = cells = np.empty((4, len(levels) + 1))
    weight -= positives
    for under, over, amounts in ((tn, fp, weight), (fn, tp, positives)):
        under[0] = 0
        np.cumsum(amounts, out=under[1:])
        np.subtract(under[-1], under, out=over)
    if outside is not None:
        cells += outside[:, None]
    chunks = (cells[:, at : at + _CHUNK] for at in range(0, len(tn), _CHUNK))
    merits = np.concatenate([merit(Counts.binary(chunk)) for chunk in chunks])
    bounds = UNIT if data.output.probabilities else UNBOUNDED
    return CutCandidates(levels, levels, merits, lambda places: fn[places] + fp[places], bounds)


def values_at_cuts(data: Predictions) -> Callable[[Metric], Array]:
    """Gives a cost's value, or that of a metric of counts, at each place of the candidates."""
    groups = cache(lambda: GroupSweep(data))

    def values(metric: Metric) -> Array:
        if prices := row_prices(metric):
            return _costs_at_cuts(data.with_equal_groups(), prices)
        return groups().means(metric) if data.per else threshold_candidates(data, metric.of).merits

    return values


def _costs_at_cuts(data: Predictions, prices: Prices) -> Array:
    (_, weight, under), (_, _, over) = (
        by_score(data.output.scores, prices.of_rows(data, flagged), data.weights)
        for flagged in (False, True)
    )
    return totals_at_cuts(under, over) / weight.sum()


def best_cut(candidates: CutCandidates, data: Predictions, method: str) -> float:
    if method != "nelder-mead":
        return candidates.best_cut(method, ())
    # From 0.5 alone, Nelder-Mead often stays where no row is positive.
    rate = np.average(data.truth, weights=data.weights)
    at_true_rate = float(np.quantile(data.output.scores, 1 - rate))
    return candidates.best_cut(method, (DEFAULT_THRESHOLD, at_true_rate))


def fit_threshold(data: Predictions, goal: Goal, method: str) -> Threshold:
    if method == "exact" and can_narrow(data, goal):
        rows, outside = window(data, goal.merits)
        candidates = threshold_candidates(rows, goal.merits, outside)
    elif goal.on_counts and not data.per:
        candidates = threshold_candidates(data, goal.merits)
    elif goal.on_counts_or_prices:
        places = threshold_candidates(data, lambda counts: counts.wrong)
        candidates = replace(places, merits=goal.merits_from(values_at_cuts(data)))
    else:
        scores, bounds = data.output.scores, UNIT if data.output.probabilities else UNBOUNDED
        candidates = tried_cuts(
            data, goal, scores, lambda cut: (scores >= cut).view(np.int8), bounds
        )
    return Threshold(best_cut(candidates, data, method))


class GroupSweep:
    """A metric's mean over the groups of --per, at every cut.

    As the cut rises past a row, only that row's group changes its value. So the sum over groups
    at each place is a running sum of those changes.
    """

    def __init__(self, data: Predictions) -> None:
        assert data.per
        self.batches: list[tuple[Array, Counts]] = []
        scores = data.output.scores
        passed_at = np.unique(scores, return_inverse=True)[1] + 1
        for rows, real in data.per.batches:
            order = np.argsort(scores[rows], axis=1)
            rows, real = (np.take_along_axis(each, order, 1) for each in (rows, real))
            weights = real * (1.0 if data.weights is None else data.weights[rows])
            positives = weights * data.truth[rows]
            tn, tp, fn, fp = cells = np.zeros((4, len(rows), rows.shape[1] + 1))
            for under, over, amounts in ((tn, fp, weights - positives), (fn, tp, positives)):
                np.cumsum(amounts, axis=1, out=under[:, 1:])
                np.subtract(under[:, -1:], under, out=over)
            places = np.column_stack([np.zeros(len(rows), int), passed_at[rows]])
            self.batches.append((places, Counts.binary(cells)))

    def means(self, metric: Metric) -> Array:
        places = np.concatenate([places.ravel() for places, _ in self.batches])
        values = [metric.of(counts) for _, counts in self.batches]

        def running_sum(amounts: list[Array]) -> Array:
            changes = np.concatenate([np.diff(each, prepend=0).ravel() for each in amounts])
            return np.bincount(places, changes).cumsum()

        total = running_sum([np.where(np.isfinite(each), each, 0) for each in values])
        groups = running_sum([np.isfinite(each) * 1.0 for each in values])
        # The running sum's rounding must not break a tie, nor miss a bound that is met exactly.
        return np.where(groups > 0, total / np.maximum(groups, 1), np.nan).round(12)
