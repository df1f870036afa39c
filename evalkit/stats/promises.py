"""Whether new rows fall short of a limit by more than their own noise and that of the promise."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from evalkit.findings import ESTIMATED, Row
from evalkit.metrics import Metric, Scorer
from evalkit.options import Uncertainty
from evalkit.stats.distributions import quantile
from evalkit.stats.gates import Rule
from evalkit.stats.intervals import NO_SPREAD, intervals, limiting_units, wilson
from evalkit.stats.methods import FEW_OF_A_CLASS
from evalkit.stats.resampling import units


class Observed(NamedTuple):
    row: Row
    scorer: Callable[[], Scorer]
    """Made on demand, as most values need no test."""


class FitNoise(NamedTuple):
    error: float | None
    """The standard error of the fit's held-out value, if the recipe has it."""
    units: int


def for_each_of(tests: int, uncertainty: Uncertainty) -> Uncertainty:
    """The level at which so many tests raise any false alarm no more often than one would."""
    return replace(uncertainty, level=1 - (1 - uncertainty.level) / max(tests, 1))


def is_broken(rule: Rule, seen: Observed, noise: FitNoise, uncertainty: Uncertainty) -> bool | None:
    """Whether the value misses the rule by more than chance. None if its rows cannot tell.

    The two sources of noise are combined as the squares of their intervals' reaches (MOVER), which
    keeps the shape of the new rows' interval where they are few or skewed.
    """
    value = seen.row.value
    if value is None:
        return None
    shortfall = abs(value - rule.bound)
    of_fit = quantile((1 + uncertainty.level) / 2, noise.units - 1) * (noise.error or 0)
    if rule.holds(value) or shortfall <= of_fit:
        return False
    scorer = seen.scorer()
    low, high, method = intervals(scorer, [rule.metric], uncertainty)[rule.metric.name]
    if method == NO_SPREAD:
        low, high = _ends_without_spread(value, rule.metric, scorer, uncertainty.level)
    if low is None or high is None:
        return None
    reach = high - value if rule.is_floor else value - low
    if noise.error is None:
        count = units(scorer.data)
        of_fit = max(reach, (high - low) / 2) * math.sqrt(count / noise.units)
    return shortfall > math.hypot(reach, of_fit)


def _ends_without_spread(
    value: float, metric: Metric, scorer: Scorer, level: float
) -> tuple[float | None, float | None]:
    """A model that has stuck at one score gives one value in every resample, and must not pass.

    A bounded value is given the widest interval of so many rows, which is that of a proportion.
    """
    (low, high), count = metric.bounds, limiting_units(scorer.data)
    if math.isfinite(span := high - low):
        ends = wilson((value - low) / span, count, quantile((1 + level) / 2))
        return low + span * ends[0], low + span * ends[1]
    return (value, value) if count >= FEW_OF_A_CLASS else (None, None)


def trust_order(seen: Observed) -> tuple[bool, bool]:
    return seen.row.value is None, seen.row.basis == ESTIMATED


def best_known(seen: Sequence[Observed]) -> list[Observed]:
    """For each slice, the given value or, if that is undefined, the estimate."""
    chosen: dict[int, Observed] = {}
    for each in sorted(seen, key=trust_order):
        chosen.setdefault(id(each.row.slice), each)
    return [each for each in seen if chosen[id(each.row.slice)] is each]
