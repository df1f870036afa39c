"""What the truth can be. Blends, quantiles and the ends of intervals are held inside it."""

from dataclasses import dataclass, replace

import numpy as np

from evalkit.predictions import ORDINAL, Array, Predictions, clipped
from evalkit.steps import terms
from evalkit.steps.base import Step

_PILED_UP, _FEWEST_AT_A_LIMIT = 0.02, 10
"""An extreme that this share of the rows have, and at least ten, may be a limit of the truth."""
LARGEST = 1e150
"""Values are held within this, so that their squares are finite."""


@dataclass(frozen=True)
class TruthLimits:
    __pydantic_config__ = Step.__pydantic_config__

    low: float | None
    high: float | None
    firm: bool
    """A limit that is not firm gives way in the rows where most members are beyond it."""

    def __post_init__(self) -> None:
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError("the low limit must not be above the high one")

    @property
    def ends(self) -> tuple[float, float]:
        return -np.inf if self.low is None else self.low, np.inf if self.high is None else self.high

    def hold(self, values: Array, scores: Array) -> Array:
        """`scores` has the members' own predictions, a column a member."""
        held = clipped(values, *self.ends)
        if not self.firm and (moved := (held != values).ravel().nonzero()[0]).size:
            low, high = self.ends
            beyond = (scores[moved] < low) | (scores[moved] > high)
            freed = moved[beyond.mean(axis=1) > 0.5]
            held[freed] = values[freed]
        return held

    def hold_terms(self, values: Array, scores: Array) -> Array:
        held = terms.clip(values, *self.ends)
        if self.firm or (self.low is None and self.high is None):
            return held
        beyond = terms.where(terms.equal(terms.clip(scores, *self.ends), scores), 0.0, 1.0)
        return terms.where(terms.above(beyond.mean(axis=1), 0.5), values, held)


NO_LIMITS = TruthLimits(None, None, firm=False)


def fit_truth_limits(data: Predictions) -> TruthLimits:
    """The ends of a scale of grades, an extreme at which rows pile up, or a 0 that none crosses."""
    if data.task == ORDINAL and data.grades is not None:
        return TruthLimits(float(data.grades.min()), float(data.grades.max()), firm=True)
    truth = data.true_values()
    least, most = float(truth.min()), float(truth.max())
    piled = [end if least < most and _piles_up(truth, end) else None for end in (least, most)]
    low = 0.0 if piled[0] is None and least >= 0 else piled[0]
    high = 0.0 if piled[1] is None and least < 0 >= most else piled[1]
    # A truth that never came near 0 may yet cross it, as a summer's temperatures do in winter.
    came_near = min(abs(least), abs(most)) < abs(float(truth.mean())) / 2
    return TruthLimits(low, high, firm=came_near or piled != [None, None])


def _piles_up(truth: Array, end: float) -> bool:
    """Whether many rows have this extreme, and it is no mere end of a tail.

    Small counts have many rows at their largest value too, but fewer at each value than at the
    one before. At that rate, a limit must have kept many rows from the next value.
    """
    at_end = truth == end
    rows = int(np.count_nonzero(at_end))
    if rows < max(_PILED_UP * len(truth), _FEWEST_AT_A_LIMIT):
        return False
    others = truth[~at_end]
    rows_before = int(np.count_nonzero(others == others[np.abs(others - end).argmin()]))
    return rows * (rows / rows_before) >= _FEWEST_AT_A_LIMIT


def fit_limits_of_ends(data: Predictions, values: Array) -> TruthLimits:
    """The limits of an interval around `values`, or of quantiles. Shares also end at 1 or 100."""
    limits, truth = fit_truth_limits(data), data.true_values()
    if limits.high is None and limits.low is not None and limits.low >= 0:
        top = 1.0 if truth.max() <= 1 else 100.0
        # Had as many errors gone up as went down, these rows would have passed the top.
        stopped = np.count_nonzero(2 * values - truth > top) >= _FEWEST_AT_A_LIMIT
        if top / 2 < truth.max() <= top and (stopped or top == 1):
            limits = TruthLimits(limits.low, top, limits.firm and bool(stopped))
    # Predictions that crossed a limit, where no truth followed them, say nothing against it.
    crossed = (values != values.clip(*limits.ends)).any()
    return replace(limits, firm=limits.firm or bool(crossed))
