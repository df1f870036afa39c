"""Multiclass decisions: the class with the largest probability times its multiplier."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from evalkit.predictions import MULTICLASS, ORDINAL, Array, Output, Predictions
from evalkit.steps import terms
from evalkit.steps.base import Step, values_in_words
from evalkit.steps.decisions.cut_search import (
    UNIT,
    Ascent,
    CutCandidates,
    class_switch_candidates,
    short_decimal,
)
from evalkit.steps.decisions.goal import Goal

_SMALLEST_SHARE = 1e-9
# With more classes than this, trying every cut of each in every round would take minutes.
_FEW_CLASSES = 30
_MATCHING_ROUNDS = 10


@dataclass(frozen=True)
class Multipliers(Step):
    kind = "multipliers"
    multipliers: Mapping[str, float]

    def __post_init__(self) -> None:
        if min(self.multipliers.values()) <= 0:
            raise ValueError("multipliers must be positive")

    def in_words(self, most: int = 8) -> str:
        if len(set(self.multipliers.values())) == 1:
            return "the top class"
        return f"multipliers {values_in_words(self.multipliers, most)}"

    def apply(self, data: Predictions) -> Output:
        output = data.output
        boosted = _probabilities(data) * [self.multipliers[label] for label in data.labels]
        return Output(output.scores, boosted.argmax(axis=1), output.probabilities)

    def expression(self, data: Predictions) -> Output:
        output = data.output
        boosted = terms.distribution(data) * [self.multipliers[label] for label in data.labels]
        return Output(output.scores, terms.argmax(boosted), output.probabilities)


def _probabilities(data: Predictions) -> Array:
    if data.task not in (MULTICLASS, ORDINAL):
        raise ValueError("multipliers are for several classes")
    return data.distribution(data.output)


def untuned(data: Predictions) -> Multipliers:
    return Multipliers(dict.fromkeys(data.labels, 1.0))


def fit_multipliers(data: Predictions, goal: Goal, method: str) -> Multipliers:
    """Coordinate ascent. With the rest fixed, a class's multiplier is a cut on its share.

    Among many classes the ascent gets a head start, a cut is tried only where it wins the class
    one of its own rows, and a class has another turn only once it has won or lost such a row.
    """
    probabilities, classes = _probabilities(data), len(data.labels)
    many = classes > _FEW_CLASSES and method == "exact" and _gains_by_hits(goal)
    starts = [np.ones(classes), *([_matching_class_sizes(data, probabilities)] if many else [])]
    factors = max(starts, key=lambda f: goal.merit_of(data, (probabilities * f).argmax(axis=1)))
    decisions = (probabilities * factors).argmax(axis=1)
    leading = probabilities[np.arange(len(data)), decisions] * factors[decisions]
    ascent, due = Ascent(goal.merit_of(data, decisions)), np.ones(classes, bool)
    for at in ascent.turns(classes):
        if not due[at]:
            continue
        own, rivals, rival = probabilities[:, at].copy(), decisions.copy(), leading.copy()
        won = np.flatnonzero(decisions == at)
        runners_up = probabilities[won] * factors
        runners_up[:, at] = -1
        rivals[won], rival[won] = runners_up.argmax(axis=1), runners_up.max(axis=1)
        shares = own / (own + rival)
        if many:
            candidates = _cuts_at_own_rows(data, goal, shares, rivals, at)
        else:
            sides = rivals, np.full(len(data), at)
            candidates = class_switch_candidates(data, goal, shares, sides, UNIT)
        share = candidates.best_cut(method, (1 / (1 + factors[at]), 0.25))
        lower, upper = candidates.gap(int(candidates.place(share)))
        factor = _factor(share, max(lower, candidates.bounds[0]), upper, rounded=method != "grid")
        boosted = own * factor
        tried = np.where((boosted > rival) | ((boosted == rival) & (at < rivals)), at, rivals)
        if (tried != decisions).any() and ascent.accepts(goal.merit_of(data, tried)):
            won_or_lost = (tried == data.truth) != (decisions == data.truth)
            due[data.truth[won_or_lost] if many else slice(None)] = True
            factors[at], decisions, leading = factor, tried, np.maximum(boosted, rival)
        due[at] = False
    return Multipliers(dict(zip(data.labels, factors.tolist(), strict=True)))


def _gains_by_hits(goal: Goal) -> bool:
    """Precision and constraints can also be served by handing a class rows that are not its own."""
    return goal.on_counts and not goal.constraints and "precision" not in goal.metric.name


def _matching_class_sizes(data: Predictions, probabilities: Array) -> Array:
    """Multipliers under which each class's probabilities add up to about its number of rows."""
    weights = np.ones(len(data)) if data.weights is None else data.weights / data.weights.mean()
    # One row more on each side keeps the multiplier of a class without rows finite.
    sizes, factors = (
        np.bincount(data.truth, weights, len(data.labels)) + 1,
        np.ones(len(data.labels)),
    )
    for _ in range(_MATCHING_ROUNDS):
        per_row = weights / np.einsum("nk,k->n", probabilities, factors)
        factors *= sizes / (factors * np.einsum("n,nk->k", per_row, probabilities) + 1)
    return np.array([float(f"{factor:.3g}") for factor in factors])


def _cuts_at_own_rows(
    data: Predictions, goal: Goal, shares: Array, rivals: Array, at: int
) -> CutCandidates:
    """The cuts that just win a row of the class. One with no rows can only give up its own."""
    wanted = shares[data.truth == at] if at in data.truth else shares.max(keepdims=True)
    in_reach = shares >= wanted.min()
    floor = float(shares.max(where=~in_reach, initial=0))
    sides = rivals, np.where(in_reach, at, rivals)
    return class_switch_candidates(data, goal, shares, sides, (floor, 1.0), wanted)


def _factor(share: float, lower: float, upper: float, rounded: bool) -> float:
    """The multiplier that wins the rows with at least this share, with few digits if allowed."""
    most, factor, least = (
        1 / min(max(end, _SMALLEST_SHARE), 1 - _SMALLEST_SHARE) - 1 for end in (lower, share, upper)
    )
    return short_decimal(least, min(most, 3 * factor)) if rounded and least < most else factor
