"""Cut points that turn a continuous score into ordered grades."""

import math
from dataclasses import dataclass

import numpy as np

from evalkit.errors import listed
from evalkit.metrics.summaries.confusion import Counts
from evalkit.predictions import Array, Output, Predictions
from evalkit.steps import terms
from evalkit.steps.base import Step
from evalkit.steps.decisions.cut_search import (
    Ascent,
    class_switch_candidates,
    nelder_mead,
    short_decimal,
)
from evalkit.steps.decisions.goal import Goal
from evalkit.steps.sorted_scores import isotonic_blocks


@dataclass(frozen=True)
class Cuts(Step):
    """A score from `cuts[i]` up to the next cut gets `labels[i + 1]`."""

    kind = "cuts"
    cuts: tuple[float, ...]
    labels: tuple[int | float | str, ...]

    def __post_init__(self) -> None:
        if list(self.cuts) != sorted(self.cuts) or len(self.labels) != len(self.cuts) + 1:
            raise ValueError("cuts must be sorted, with one more label than cuts")

    def in_words(self, most: int = 8) -> str:
        return f"cuts {listed(self.cuts, most, repr)}"

    def apply(self, data: Predictions) -> Output:
        if self.labels != _grade_names(data):
            raise ValueError("the cuts are for other grades")
        output = data.output
        decisions = np.searchsorted(self.cuts, data.values(output), side="right")
        return Output(output.scores, decisions, output.probabilities)

    def expression(self, data: Predictions) -> Output:
        output, values = data.output, data.output.scores
        if values.ndim == 2:
            values = terms.mix(terms.distribution(data), data.scale)
        decisions = terms.staircase(values, self.cuts, range(len(self.labels)))
        return Output(output.scores, decisions, output.probabilities)


def _grade_names(data: Predictions) -> tuple[int | float | str, ...]:
    """Numbers where the grades are numbers."""
    try:
        numbers = [float(label) for label in data.labels]
    except ValueError:
        return data.labels
    if numbers != data.scale.tolist():
        return data.labels
    return tuple(int(number) if number.is_integer() else number for number in numbers)


def untuned(data: Predictions) -> Cuts:
    return Cuts(tuple(data.rounding_cuts().tolist()), _grade_names(data))


def is_exact(goal: Goal) -> bool:
    return goal.metric.cuts_expected_grade and not goal.constraints


def fit_cuts(data: Predictions, goal: Goal, method: str) -> Cuts:
    scores = data.values(data.output)
    if np.ptp(data.truth) == 0:
        return untuned(data)
    if method == "nelder-mead":
        cuts = _by_nelder_mead(data, goal, scores)
    elif method == "exact" and is_exact(goal):
        cuts = _best_for_qwk(data, scores)
    else:
        cuts = _by_coordinate_ascent(data, goal, scores, method)
    return Cuts(tuple(cuts.tolist()), _grade_names(data))


def _best_for_qwk(data: Predictions, scores: Array) -> Array:
    """The exact optimum, by Dinkelbach's method.

    1 - kappa is A / B, both sums over rows. For a fixed ratio r, A - rB is linear in each row's
    truth, so its best order-keeping assignment is constant on the blocks of the isotonic
    regression, and each block takes its cheapest grade. Then r becomes A / B, until it stops
    falling.
    """
    truth = data.true_values()
    mean = np.average(truth, weights=data.weights)
    variance = np.average((truth - mean) ** 2, weights=data.weights)
    blocks, grades = isotonic_blocks(scores, truth - mean, data.weights), data.scale - mean
    observed = variance + grades**2 - 2 * np.outer(blocks.means, grades)
    by_chance = variance + grades**2
    each = np.arange(len(observed))
    ratio, assigned = 1.0, np.full(len(each), np.abs(grades).argmin())
    while True:
        tried = (observed - ratio * by_chance).argmin(axis=1)
        lower = (blocks.weights @ observed[each, tried]) / (blocks.weights @ by_chance[tried])
        if lower >= ratio - 1e-15:
            break
        ratio, assigned = lower, tried
    places = np.searchsorted(assigned, np.arange(1, len(grades)))
    return _cuts_between_scores(data, places, blocks.lowest, blocks.highest)


def _cuts_between_scores(data: Predictions, places: Array, lowest: Array, highest: Array) -> Array:
    """Put a cut just under each chosen run of scores. Beyond all scores, keep the usual cut."""
    lower, upper = np.append(-math.inf, highest)[places], np.append(lowest, math.inf)[places]
    cuts = np.array(
        [short_decimal(*gap) for gap in zip(lower.tolist(), upper.tolist(), strict=True)]
    )
    usual = data.rounding_cuts()
    cuts = np.where(places == 0, np.minimum(cuts, usual), cuts)
    return np.where(places == len(lowest), np.maximum(cuts, usual), cuts)


def _starting_cuts(data: Predictions, scores: Array) -> list[Array]:
    """Rounding, and the cuts that give each grade its true share of rows."""
    shares = np.bincount(data.truth, data.weights, len(data.labels)).cumsum()
    return [data.rounding_cuts(), np.quantile(scores, shares[:-1] / shares[-1])]


def _by_coordinate_ascent(data: Predictions, goal: Goal, scores: Array, method: str) -> Array:
    def merit(cuts: Array) -> float:
        return goal.merit_of(data, np.searchsorted(cuts, scores, side="right"))

    cuts = max(_starting_cuts(data, scores), key=merit)
    ascent = Ascent(merit(cuts))
    for at in ascent.turns(len(cuts)):
        grades = np.searchsorted(cuts, scores, side="right")
        movable = (grades == at) | (grades == at + 1)
        if not movable.any():
            continue
        sides = np.where(movable, at, grades), np.where(movable, at + 1, grades)
        low, high = np.concatenate([[-math.inf], cuts, [math.inf]])[[at, at + 2]].tolist()
        candidates = class_switch_candidates(data, goal, scores, sides, (low, high))
        tried = cuts.copy()
        tried[at] = min(max(candidates.best_cut(method, ()), low), high)
        if ascent.accepts(merit(tried)):
            cuts = tried
    return cuts


def _by_nelder_mead(data: Predictions, goal: Goal, scores: Array) -> Array:
    """Each evaluation looks the cuts up in every true grade's sorted scores."""
    order = np.lexsort((scores, data.truth))
    sizes = np.bincount(data.truth)
    ends = sizes.cumsum()[:-1]
    weights = data.row_weights()
    tables = [
        (ordered, np.append(0, weight.cumsum()))
        for ordered, weight in zip(
            np.split(scores[order], ends), np.split(weights[order], ends), strict=True
        )
    ]
    true, decided = np.divmod(np.arange(len(sizes) * len(data.labels)), len(data.labels))

    def merit(cuts: Array) -> float:
        if not goal.on_counts:
            return goal.merit_of(data, np.searchsorted(np.sort(cuts), scores, side="right"))
        edges = np.concatenate([[-math.inf], np.sort(cuts), [math.inf]])
        matrix = np.diff([total[ordered.searchsorted(edges)] for ordered, total in tables])
        return float(goal.merits(Counts.of_pairs(true, decided, matrix.ravel(), data.scale)))

    reach = np.eye(len(data.labels), len(data.labels) - 1, -1) * (scores.std() or 1) / 2
    found = max(
        (nelder_mead(merit, start + reach) for start in _starting_cuts(data, scores)), key=merit
    )
    distinct = np.unique(scores)
    return _cuts_between_scores(data, np.searchsorted(distinct, np.sort(found)), distinct, distinct)
