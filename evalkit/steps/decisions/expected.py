"""The decisions that are best if the probabilities are true. They learn nothing from the labels.

A search on the labels overfits a few hundred positives, and these rules cannot.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from evalkit.flags import Flag
from evalkit.metrics import Metric, Scorer
from evalkit.metrics.cost import row_prices
from evalkit.metrics.summaries.confusion import Confusion, Counts
from evalkit.predictions import BINARY, MULTILABEL, ORDINAL, Array, Output, Predictions
from evalkit.steps import terms
from evalkit.steps.base import Step
from evalkit.steps.decisions import binary, cuts, labels, multipliers
from evalkit.steps.decisions.goal import Goal

_MOST_CLASSES = 200
_ROUNDS = 30
# From about here a search on the labels has too little room to overfit, and wins again.
_RAREST_CLASS_FOR_A_SEARCH = 5_000
_ROWS_A_CUT_FOR_A_SEARCH = 1_000


@dataclass(frozen=True)
class Gains(Step):
    """The class with the largest gain times probability, less its cost."""

    kind = "gains"
    gains: Mapping[str, float]
    costs: Mapping[str, float]

    def in_words(self, most: int = 8) -> str:
        return "gains and costs for each class"

    def apply(self, data: Predictions) -> Output:
        output = data.output
        gains, costs = ([by[label] for label in data.labels] for by in (self.gains, self.costs))
        decisions = (data.distribution(output) * gains - costs).argmax(axis=1)
        return Output(output.scores, decisions, output.probabilities)

    def expression(self, data: Predictions) -> Output:
        output = data.output
        gains, costs = ([by[label] for label in data.labels] for by in (self.gains, self.costs))
        decisions = terms.argmax(terms.distribution(data) * gains - costs)
        return Output(output.scores, decisions, output.probabilities)


def why_unsuited(data: Predictions, goal: Goal) -> str | None:
    """Why there is no expected rule for this goal, if there is none."""
    name = goal.metric.name
    if goal.constraints:
        return f"cannot promise {Flag('--subject-to')}, which is checked on the labels"
    if data.per:
        return f"works on the counts of all rows together, and {Flag('--per')} does not"
    if row_prices(goal.metric):
        return "takes prices that are the same for every row"
    if goal.metric.summary is not Confusion:
        return f"works on confusion counts, and {name} does not"
    if data.task not in (BINARY, MULTILABEL) and (name == "qwk") != _cuts_grades(data, goal):
        return f"has no rule for {name} on these predictions"
    if not (_cuts_grades(data, goal) or data.has_class_scores()):
        return f"needs a probability for each class to serve {name}"
    return f"takes up to {_MOST_CLASSES:,} classes" if len(data.labels) > _MOST_CLASSES else None


def _cuts_grades(data: Predictions, goal: Goal) -> bool:
    return data.task == ORDINAL and goal.metric.cuts_expected_grade


def has_rows_for_a_search(data: Predictions, goal: Goal) -> bool:
    weights = data.relative_weights()
    weights = weights * weights.sum() / (weights @ weights)
    if _cuts_grades(data, goal):
        return bool(weights.sum() >= _ROWS_A_CUT_FOR_A_SEARCH * (len(data.labels) - 1))
    sizes = weights @ data.truth if data.task == MULTILABEL else np.bincount(data.truth, weights)
    return bool(sizes.min() >= _RAREST_CLASS_FOR_A_SEARCH)


def fit_expected(data: Predictions, goal: Goal) -> Step:
    if _cuts_grades(data, goal):
        return _stretched_cuts(data, goal.metric)
    if data.task == BINARY:
        return binary.Threshold(_expected_cut(data.output.scores, data.weights, goal))
    if data.task == MULTILABEL:
        return _label_cuts(data, goal)
    return _class_gains(data, goal.metric)


def _expected_cut(chances: Array, weights: Array | None, goal: Goal) -> float:
    """The best cut when each row counts as positive by its probability."""
    soft = Predictions(
        BINARY, chances, {"": Output(chances, None, True)}, ("0", "1"), weights=weights
    )
    candidates = binary.threshold_candidates(soft, goal.merits)
    cut = candidates.best_cut("exact", ())
    # Within the best gap between scores, take the point where a new row would break even. For F1
    # that is half the best expected F1.
    both = np.column_stack([1 - chances, chances])
    gains, costs = _slopes(goal.metric, _expected_counts(both, (chances >= cut) * 1, weights))
    with np.errstate(all="ignore"):
        even = float((gains[0] - costs[0] + costs[1]) / gains.sum())
    return round(even, 6) if 0 < even < 1 and ((chances >= even) == (chances >= cut)).all() else cut


def _label_cuts(data: Predictions, goal: Goal) -> Step:
    """A cut for each label if the metric is a mean over labels, and otherwise one cut for all."""
    chances, own = data.output.scores, labels.for_one_label(goal)
    if goal.metric.by_class:
        found = [_expected_cut(column, data.weights, own) for column in chances.T]
    else:
        weights = None if data.weights is None else np.repeat(data.weights, len(data.labels))
        found = [_expected_cut(chances.ravel(), weights, own)] * len(data.labels)
    return labels.Thresholds(dict(zip(data.labels, found, strict=True)))


def _expected_counts(chances: Array, decided: Array | None, weights: Array | None) -> Array:
    """Hits, false alarms and misses by class. Without decisions, each is drawn by its chance."""
    weights, classes = np.ones(len(chances)) if weights is None else weights, chances.shape[1]
    actual = said = weights @ chances
    if decided is None:
        hits = weights @ chances**2
    else:
        hits = np.bincount(decided, weights * chances[np.arange(len(chances)), decided], classes)
        said = np.bincount(decided, weights, classes)
    return np.stack([hits, said - hits, actual - hits])


def _merit(metric: Metric, cells: Array) -> Array:
    """The metric's merit for hits, false alarms and misses, given as (..., 3, classes)."""
    tp, fp, fn = np.moveaxis(cells, -2, 0)
    wrong, scale = fn.sum(axis=-1), np.arange(float(cells.shape[-1]))
    return metric.merit(metric.of(Counts(tp, fp, fn, tp.sum(axis=-1) + wrong, wrong, wrong, scale)))


def _slopes(metric: Metric, cells: Array) -> tuple[Array, Array]:
    """For each class, the gain of choosing it per unit of probability, and its fixed cost."""
    nudge, classes = 1e-7 * cells.sum(), cells.shape[1]
    # A mistake adds a false alarm to one class and a miss to another, so both are nudged at once.
    moves = np.zeros((3, classes, 3, classes))
    for kind in range(3):
        moves[kind, np.arange(classes), kind, np.arange(classes)] = nudge
    moves[1, :, 2, 0] += nudge
    moves[2, :, 1, 0] += nudge
    with np.errstate(invalid="ignore"):
        hit, alarm, miss = (_merit(metric, cells + moves) - _merit(metric, cells)) / nudge
        return hit - alarm - miss + alarm[0], alarm[0] - alarm


def _class_gains(data: Predictions, metric: Metric) -> Step:
    """A damped fixed point: decide by the metric's slopes, then move the counts that way."""
    chances = data.distribution(data.output)
    cells = _expected_counts(chances, None, data.weights)
    best, top = (
        None,
        _merit(metric, _expected_counts(chances, chances.argmax(axis=1), data.weights)),
    )
    for turn in range(_ROUNDS):
        gains, costs = _slopes(metric, cells)
        if not (np.isfinite([gains, costs]).all() and gains.max() > 0):
            break
        reached = _expected_counts(chances, (chances * gains - costs).argmax(axis=1), data.weights)
        if (merit := _merit(metric, reached)) > top:
            best, top = np.stack([gains, costs - costs.min()]) / gains.max(), merit
        cells += (reached - cells) * 2 / (turn + 3)
    if best is None:
        return multipliers.untuned(data)
    return Gains(*(dict(zip(data.labels, row, strict=True)) for row in best.round(6).tolist()))


def _stretched_cuts(data: Predictions, qwk: Metric) -> Step:
    """Move the rounding cuts toward the mean by a factor of QWK, so more rows get outer grades."""
    step, kappa = cuts.untuned(data), 1.0
    pair = np.stack([data.true_values(), data.values(data.output)])
    mean, centre = np.average(pair, axis=1, weights=data.weights)
    (_, together), (_, spread) = np.cov(pair, aweights=data.weights, bias=True)
    if not together > 0:
        return step
    # A straight line first puts the scores on the truth's scale.
    offsets = (data.rounding_cuts() - mean) * spread / together
    for _ in range(20):
        step = replace(step, cuts=tuple((centre + kappa * offsets).tolist()))
        kappa = float(np.fmax(Scorer(data, step.apply(data)).value(qwk), 0.05))
    # Digits below about a ten-thousandth of the scores' standard deviation say nothing.
    digits = 4 - math.floor(math.log10(spread) / 2) if 0 < spread < math.inf else 17
    return replace(step, cuts=tuple(round(cut, digits) for cut in step.cuts))
