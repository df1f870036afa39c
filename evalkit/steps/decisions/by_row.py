"""Flag a row when that is cheaper at the row's own prices."""

from dataclasses import dataclass, replace

import numpy as np

from evalkit.errors import InputError
from evalkit.flags import Flag
from evalkit.predictions import BINARY, Array, Output, Predictions
from evalkit.steps import terms
from evalkit.steps.base import Fitter, Step, one_step
from evalkit.steps.decisions.binary import fit_threshold
from evalkit.steps.decisions.goal import Goal


@dataclass(frozen=True)
class ByRow(Step):
    """Flags when p (fn - tp) - (1 - p) (fp - tn) > margin. A price is a number or a column."""

    kind = "by-row"
    tp: float | str = 0.0
    fp: float | str = 0.0
    fn: float | str = 0.0
    tn: float | str = 0.0
    margin: float = 0.0
    """What a flag must save. Only a constraint moves it from 0."""

    @property
    def columns_read(self) -> tuple[str, ...]:
        prices = (self.tp, self.fp, self.fn, self.tn)
        return tuple(dict.fromkeys(price for price in prices if isinstance(price, str)))

    def in_words(self, most: int = 8) -> str:
        miss, alarm = _penalty(self.fn, self.tp), _penalty(self.fp, self.tn)
        margin = f" {'-' if self.margin < 0 else '+'} {abs(self.margin)!r}" if self.margin else ""
        return f"by-row: flag when p * {miss} > (1 - p) * {alarm}{margin}"

    def savings(self, data: Predictions) -> Array:
        """What flagging each row saves, if its probability is true."""
        tp, fp, fn, tn = (
            data.extras[price] if isinstance(price, str) else price
            for price in (self.tp, self.fp, self.fn, self.tn)
        )
        chances = data.output.scores
        return chances * (fn - tp) - (1 - chances) * (fp - tn)

    def apply(self, data: Predictions) -> Output:
        if data.task != BINARY or not data.output.probabilities:
            raise ValueError("by-row takes the probability of one class")
        return Output(data.output.scores, (self.savings(data) > self.margin).view(np.int8), True)

    def expression(self, data: Predictions) -> Output:
        decisions = terms.where(terms.above(self.savings(data), self.margin), 1, 0)
        return Output(data.output.scores, decisions, True)


def _penalty(wrong: float | str, right: float | str) -> str:
    first, second = (price if isinstance(price, str) else f"{price:g}" for price in (wrong, right))
    if not right:
        return first
    gain = not isinstance(right, str) and right < 0
    return f"({first} + {second[1:]})" if gain else f"({first} - {second})"


def by_row_decider(data: Predictions, goal: Goal) -> Fitter:
    """The rule at the goal's prices. A limit on a count is meant for all of `data`."""
    if not goal.metric.prices:
        raise InputError(
            f"The method by-row weighs each row's prices. Give them, as in "
            f"{Flag('--cost', 'fp=5,fn=amount')}."
        )
    if data.task != BINARY:
        raise InputError(f"The method by-row is for two classes, and this task is {data.task}.")
    cheapest = ByRow(**dict(goal.metric.prices))  # type: ignore[arg-type]

    def learn(rows: Predictions) -> Step:
        if not rows.output.probabilities:
            raise InputError(
                "The method by-row needs probabilities, and these scores leave 0 to 1. Leave out "
                f"{Flag('--calibrate', 'none')}."
            )
        return _within_constraints(cheapest, rows, goal.scaled_to(rows, data).tightened_for(rows))

    return one_step("by-row", learn)


def _within_constraints(rule: ByRow, data: Predictions, goal: Goal) -> ByRow:
    """If the rule breaks a constraint, cut the savings, so that a budget goes to the largest."""
    if goal.is_met_by(data, rule.apply(data)):
        return rule
    savings = rule.savings(data)
    cut = fit_threshold(data.only(Output(savings)), goal, "exact").threshold
    # A threshold flags the rows that equal it, and a margin does not.
    return replace(rule, margin=float(np.nextafter(cut, -np.inf)) if cut in savings else cut)
