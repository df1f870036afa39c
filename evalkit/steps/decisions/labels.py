"""A threshold for each label of a multilabel task."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evalkit.metrics import Scorer
from evalkit.metrics.summaries.base import tally
from evalkit.metrics.summaries.confusion import Confusion, Counts
from evalkit.metrics.summaries.means import Mean, RowMeans
from evalkit.predictions import DEFAULT_THRESHOLD, Array, Output, Predictions
from evalkit.steps import terms
from evalkit.steps.base import Step, values_in_words
from evalkit.steps.decisions.binary import best_cut, threshold_candidates, untuned_cut
from evalkit.steps.decisions.cut_search import (
    UNBOUNDED,
    UNIT,
    Ascent,
    CutCandidates,
    cut_levels,
    level_of,
    totals_at_cuts,
    tried_cuts,
)
from evalkit.steps.decisions.goal import Goal


@dataclass(frozen=True)
class Thresholds(Step):
    kind = "thresholds"
    thresholds: Mapping[str, float]

    def in_words(self, most: int = 8) -> str:
        first, *others = set(self.thresholds.values())
        if others:
            return f"thresholds {values_in_words(self.thresholds, most)}"
        return f"threshold {first!r} for every label"

    def apply(self, data: Predictions) -> Output:
        output = data.output
        decisions = output.scores >= [self.thresholds[label] for label in data.labels]
        return Output(output.scores, decisions.view(np.int8), output.probabilities)

    def expression(self, data: Predictions) -> Output:
        output, cuts = data.output, np.array([self.thresholds[label] for label in data.labels])
        decisions = terms.where(terms.at_least(output.scores, cuts), 1, 0)
        return Output(output.scores, decisions, output.probabilities)


def untuned(data: Predictions) -> Thresholds:
    return Thresholds(dict.fromkeys(data.labels, untuned_cut(data)))


def is_exact(goal: Goal) -> bool:
    return goal.metric.by_class and not goal.constraints


def sweeps_every_cut(goal: Goal) -> bool:
    """Whether one pass over the rows scores all the cuts of a label."""
    return goal.on_counts or (goal.metric.summary is RowMeans and not goal.constraints)


def fit_thresholds(data: Predictions, goal: Goal, method: str) -> Thresholds:
    cuts = (_tune_separately if is_exact(goal) else _by_coordinate_ascent)(data, goal, method)
    return Thresholds(dict(zip(data.labels, cuts, strict=True)))


def for_one_label(goal: Goal) -> Goal:
    """The goal on the counts of a binary task, of which only the positive class is the label."""

    def own_term(counts: Counts, *arguments: float) -> Array:
        cells = {name: getattr(counts, name)[..., 1:] for name in ("tp", "fp", "fn")}
        return goal.metric.formula(replace(counts, fixed_classes=True, **cells), *arguments)

    return replace(goal, metric=replace(goal.metric, formula=own_term))


def _tune_separately(data: Predictions, goal: Goal, method: str) -> list[float]:
    merits, columns = for_one_label(goal).merits, map(data.one_class, range(len(data.labels)))
    return [best_cut(threshold_candidates(column, merits), column, method) for column in columns]


def fit_shared_threshold(data: Predictions, goal: Goal) -> Thresholds:
    """One cut for all labels, which many rare labels overfit less than a cut each."""
    scores = data.output.scores
    cuts = np.unique(np.quantile(scores, 1 - np.geomspace(1e-4, 0.9, 60))).tolist()
    best = max(cuts, key=lambda cut: goal.merit_of(data, (scores >= cut).view(np.int8)))
    return Thresholds(dict.fromkeys(data.labels, best))


def _by_coordinate_ascent(data: Predictions, goal: Goal, method: str) -> list[float]:
    scores = data.output.scores
    cuts = [DEFAULT_THRESHOLD] * len(data.labels)
    decisions = (scores >= DEFAULT_THRESHOLD).view(np.int8)
    ascent = Ascent(goal.merit_of(data, decisions))
    for at in ascent.turns(len(cuts)):
        cut = best_cut(_label_candidates(data, goal, decisions, at), data.one_class(at), method)
        decisions[:, at] = scores[:, at] >= cut
        if ascent.accepts(goal.merit_of(data, decisions)):
            cuts[at] = cut
        decisions[:, at] = scores[:, at] >= cuts[at]
    return cuts


def _label_candidates(data: Predictions, goal: Goal, decisions: Array, at: int) -> CutCandidates:
    """Score each threshold for one label, with the other labels' decisions fixed."""
    scores, true = data.output.scores[:, at], data.truth[:, at]
    bounds = UNIT if data.output.probabilities else UNBOUNDED

    def switched(on: Array | int) -> Array:
        changed = decisions.copy()
        changed[:, at] = on
        return changed

    if not sweeps_every_cut(goal):
        return tried_cuts(data, goal, scores, lambda cut: switched(scores >= cut), bounds)
    levels, below = cut_levels(scores, len(data.labels))
    bins = level_of(scores, levels)
    weights = data.row_weights()

    def summed(under: Array | int, over: Array | int) -> Array:
        return totals_at_cuts(*(tally(bins, weights * side, len(levels)) for side in (under, over)))

    metric, errors = goal.metric, summed(true, 1 - true)
    if metric.summary is Confusion:
        now = Scorer(data, Output(decisions=decisions)).totals(metric)
        tp, fp, fn = (np.tile(cell, (len(errors), 1)) for cell in (now.tp, now.fp, now.fn))
        tp[:, at], fp[:, at], fn[:, at] = (summed(0, true), summed(0, 1 - true), summed(true, 0))
        wrong = summed(*((switched(on) != data.truth).any(axis=1) for on in (0, 1)))
        merits = goal.merits(replace(now, tp=tp, fp=fp, fn=fn, wrong=wrong, squared_gaps=wrong))
    else:
        sides = [metric.prepare(data, Output(decisions=switched(on))) for on in (0, 1)]
        merits = metric.merit(metric.of(_mean_totals(summed, sides)))
    return CutCandidates(levels, below, merits, errors.take, bounds)


def _mean_totals(summed: Callable[..., Array], sides: list[Any]) -> Mean:
    """A row metric's totals at each cut, from its RowMeans with the label off and with it on."""
    counted = [1 if side.counted is None else side.counted for side in sides]
    return Mean(
        summed(*(side.values for side in sides)),
        summed(*counted),
        summed(*(1 - c for c in counted)),
    )
