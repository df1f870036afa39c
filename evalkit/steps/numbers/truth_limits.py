"""Find what the truth can be, and keep a blend's output inside that."""

from dataclasses import dataclass

import numpy as np

from evalkit.predictions import ORDINAL, Array, Predictions
from evalkit.steps.base import Step

_PILED_UP = 0.02
"""An extreme that this share of the rows have, and at least ten, is a limit of the truth."""


@dataclass(frozen=True)
class TruthLimits:
    __pydantic_config__ = Step.__pydantic_config__

    low: float | None
    high: float | None
    firm: bool
    """If not, a limit gives way in the rows where most members are beyond it."""

    def __post_init__(self) -> None:
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError("the low limit must not be above the high one")

    @property
    def ends(self) -> tuple[float, float]:
        return -np.inf if self.low is None else self.low, np.inf if self.high is None else self.high

    def hold(self, values: Array, scores: Array) -> Array:
        """`scores` has the members' own predictions, a column a member."""
        held = np.clip(values, *self.ends)
        if not self.firm and (moved := np.flatnonzero(held != values)).size:
            low, high = self.ends
            beyond = (scores[moved] < low) | (scores[moved] > high)
            freed = moved[beyond.mean(axis=1) > 0.5]
            held[freed] = values[freed]
        return held


def fit_truth_limits(data: Predictions) -> TruthLimits:
    """The ends of a scale of grades, an extreme at which rows pile up, or a 0 that none crosses."""
    if data.task == ORDINAL and data.grades is not None:
        return TruthLimits(float(data.grades.min()), float(data.grades.max()), firm=True)
    truth = data.true_values()
    least, most = float(truth.min()), float(truth.max())
    pile = max(_PILED_UP * len(truth), 10) if least < most else np.inf
    piled = [end if np.count_nonzero(truth == end) >= pile else None for end in (least, most)]
    low = 0.0 if piled[0] is None and least >= 0 else piled[0]
    high = 0.0 if piled[1] is None and least < 0 >= most else piled[1]
    # A truth that never came near 0 may yet cross it, as a summer's temperatures do in winter.
    came_near = min(abs(least), abs(most)) < abs(float(truth.mean())) / 2
    return TruthLimits(low, high, firm=came_near or piled != [None, None])
