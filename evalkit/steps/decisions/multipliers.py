"""Multiclass decisions: the class with the largest probability times its multiplier."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from evalkit.predictions import MULTICLASS, ORDINAL, Array, Output, Predictions
from evalkit.steps.base import Step
from evalkit.steps.decisions.cut_search import UNIT, Ascent, class_switch_candidates, short_decimal
from evalkit.steps.decisions.goal import Goal

_SMALLEST_SHARE = 1e-9


@dataclass(frozen=True)
class Multipliers(Step):
    kind = "multipliers"
    multipliers: Mapping[str, float]

    def __post_init__(self) -> None:
        if min(self.multipliers.values()) <= 0:
            raise ValueError("multipliers must be positive")

    @classmethod
    def describe(cls, form: Mapping[str, Any], most: int) -> str:
        alike = len(set(form["multipliers"].values())) == 1
        return "the top class" if alike else super().describe(form, most)

    def apply(self, data: Predictions) -> Output:
        output = data.output
        boosted = _probabilities(data) * [self.multipliers[label] for label in data.labels]
        return Output(output.scores, boosted.argmax(axis=1), output.probabilities)


def _probabilities(data: Predictions) -> Array:
    if data.task not in (MULTICLASS, ORDINAL):
        raise ValueError("multipliers are for several classes")
    return data.distribution(data.output)


def untuned(data: Predictions) -> Multipliers:
    return Multipliers(dict.fromkeys(data.labels, 1.0))


def fit_multipliers(data: Predictions, goal: Goal, method: str) -> Multipliers:
    """Coordinate ascent. With the rest fixed, a class's multiplier is a cut on its share."""
    probabilities, rows = _probabilities(data), np.arange(len(data))
    factors = np.ones(len(data.labels))
    decisions = probabilities.argmax(axis=1)
    ascent = Ascent(goal.merit_of(data, decisions))
    for at in ascent.turns(len(factors)):
        rivals, own = decisions.copy(), probabilities[:, at]
        won = np.flatnonzero(decisions == at)
        runners_up = probabilities[won] * factors
        runners_up[:, at] = -1
        rivals[won] = runners_up.argmax(axis=1)
        rival = probabilities[rows, rivals] * factors[rivals]
        sides = rivals, np.full(len(data), at)
        candidates = class_switch_candidates(data, goal, own / (own + rival), sides, UNIT)
        share = candidates.best_cut(method, (1 / (1 + factors[at]), 0.25))
        factor = _factor(
            share, *candidates.gap(int(candidates.place(share))), rounded=method != "grid"
        )
        boosted = own * factor
        tried = np.where((boosted > rival) | ((boosted == rival) & (at < rivals)), at, rivals)
        if ascent.accepts(goal.merit_of(data, tried)):
            factors[at], decisions = factor, tried
    return Multipliers(dict(zip(data.labels, factors.tolist(), strict=True)))


def _factor(share: float, lower: float, upper: float, rounded: bool) -> float:
    """The multiplier that wins the rows with at least this share, with few digits if allowed."""
    most, factor, least = (
        1 / min(max(end, _SMALLEST_SHARE), 1 - _SMALLEST_SHARE) - 1 for end in (lower, share, upper)
    )
    return short_decimal(least, min(most, 3 * factor)) if rounded and least < most else factor
