"""What intervals and sets share: the base of their steps, and the bound that rows give."""

import math
from abc import abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from evalkit.predictions import Array, Output, Predictions
from evalkit.steps.base import Step

_SLACK = 0.05
"""One bound never covers the classes or series quite alike, so this much short is tolerated."""
_FALSE_ALARMS = 0.05


@dataclass(frozen=True)
class Conformal(Step):
    """It adds a region to the output, and leaves the scores and decisions as they are."""

    coverage: float

    def __post_init__(self) -> None:
        if not 0 < self.coverage < 1:
            raise ValueError("coverage must be between 0 and 1")

    @abstractmethod
    def region(self, data: Predictions) -> Array: ...

    @abstractmethod
    def region_terms(self, data: Predictions) -> Array: ...

    @property
    @abstractmethod
    def unbounded(self) -> bool:
        """Whether the rows were too few for some bound, which then covers everything."""

    @property
    def known_series(self) -> Collection[str]:
        """The series that have a width of their own."""
        return ()

    def apply(self, data: Predictions) -> Output:
        return replace(data.output, region=self.region(data))

    def expression(self, data: Predictions) -> Output:
        return replace(data.output, region=self.region_terms(data))


@dataclass(frozen=True)
class Bounded(Conformal):
    bounds: tuple[float, ...]
    """The largest miss that the region allows: one for all, or one for each class or target."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if min(self.bounds, default=-1) < 0:
            raise ValueError("the bounds must be 0 or more")

    @property
    def unbounded(self) -> bool:
        return math.inf in self.bounds


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def units_needed(coverage: float) -> int:
    """The fewest rows, or groups, for which the k-th smallest miss exists."""
    share = Fraction(str(coverage))
    return math.ceil(share / (1 - share))


def is_clearly_short(share: float, count: int, coverage: float, parts: int) -> bool:
    """Whether one of several parts, with this `share` of its `count` covered, is short of it."""
    tolerable = coverage - min(_SLACK, (1 - coverage) / 2)
    if share >= tolerable:
        return False
    from scipy.special import betainc

    # This is the binomial chance of so few covered, for counts that need not be whole.
    chance = betainc(count * (1 - share), count * share + 1, 1 - tolerable)
    return bool(chance < _FALSE_ALARMS / parts)


def conformal_bound(misses: Array, data: Predictions, coverage: float) -> float:
    """The k-th smallest of n misses, where k is (n + 1) times the coverage, rounded up.

    The 1 stands for the next row, which may miss by any amount. With weights or groups, rows count
    by weight, and the next row or group is taken to weigh as much as the heaviest so far.
    """
    if not len(misses):
        return math.inf
    share = Fraction(str(coverage))
    if data.weights is None and data.groups is None:
        k = math.ceil(share * (len(misses) + 1))
        return float(np.partition(misses, k - 1)[k - 1]) if k <= len(misses) else math.inf
    # Equal weights become ones, whose sums are exact.
    weights = data.relative_weights()
    heaviest = 1.0 if data.groups is None else float(np.bincount(data.groups, weights).max())
    order = np.argsort(misses)
    reached = weights[order].cumsum()
    place = np.searchsorted(reached, float(share * (Fraction(reached[-1]) + Fraction(heaviest))))
    return float(misses[order[place]]) if place < len(misses) else math.inf
