"""Conformal steps, which end a recipe: an interval for each number, or a set of classes."""

import math
from abc import abstractmethod
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from evalkit.errors import listed
from evalkit.predictions import BINARY, MULTILABEL, Array, Output, Predictions
from evalkit.stats.resampling import units
from evalkit.steps import terms
from evalkit.steps.base import Step

# One bound never covers the classes quite alike, and a bound for each makes the sets larger.
_SLACK = 0.05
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

    def check_targets(self, data: Predictions) -> None:
        if data.has_class_scores() or len(self.bounds) != max(len(data.targets), 1):
            raise ValueError("an interval is for numbers, with a bound for each target")


@dataclass(frozen=True)
class ConformalInterval(Bounded):
    kind = "interval"

    def region(self, data: Predictions) -> Array:
        self.check_targets(data)
        values, bounds = data.output.scores, np.array(self.bounds)
        return np.stack([values - bounds, values + bounds], axis=-1)

    def region_terms(self, data: Predictions) -> Array:
        return self.region(data)

    def in_words(self, most: int = 8) -> str:
        reach = plus_or_minus(self.bounds, most)
        return f"{self.kind} {reach} for {percent(self.coverage)} coverage"


@dataclass(frozen=True)
class ClassSet(Bounded):
    kind = "set"

    floors: tuple[float, ...] = ()
    """The least probability of a class in the set. It decides in place of the bounds, as 1 - p is
    1 for every p under 1e-16. Recipes of version 2 have only the bounds."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.floors and self.bounds != tuple(1 - floor for floor in self.floors):
            raise ValueError("each bound must be 1 minus its floor")

    def to_dict(self) -> dict[str, Any]:
        """A set that was stored without floors is saved again as it was."""
        return {
            name: part
            for name, part in super().to_dict().items()
            if self.floors or name != "floors"
        }

    def region(self, data: Predictions) -> Array:
        if data.task == MULTILABEL:
            raise ValueError("a set is for rows with one class each")
        chances = data.probabilities(data.output)
        if data.task == BINARY:
            chances = np.stack([1 - chances, chances], axis=1)
        if self.floors:
            return chances >= np.array(self.floors)
        return 1 - chances <= np.array(self.bounds)

    def region_terms(self, data: Predictions) -> Array:
        chances = data.output.scores
        if data.task == BINARY:
            chances = np.stack([1 - chances, chances], axis=1)
        if self.floors:
            return terms.at_least(chances, np.array(self.floors))
        return terms.at_least(np.array(self.bounds), 1 - chances)

    def in_words(self, most: int = 8) -> str:
        floor, *others = self.floors or [1 - bound for bound in self.bounds]
        aim = f"for {percent(self.coverage)} coverage"
        if others:
            return f"{self.kind} of likely classes, {aim} of each"
        return f"{self.kind} of the classes with p >= {floor:.4g}, {aim}"


def plus_or_minus(bounds: Iterable[float], most: int) -> str:
    return listed(bounds, min(most, 3), "±{:.4g}".format)


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def units_needed(coverage: float) -> int:
    """The fewest rows, or groups, for which the k-th smallest miss exists."""
    share = Fraction(str(coverage))
    return math.ceil(share / (1 - share))


def fit_class_set(data: Predictions, coverage: float, per_class: bool | None) -> ClassSet:
    """Learn from outputs that were not fitted on these rows. Too few give an infinite bound.

    With `per_class` None, each class has its own bound if one for all leaves a class clearly
    short, and every class has enough rows.
    """
    data = data.drop_zero_weights().with_equal_groups()
    chances = _true_class_probabilities(data)
    rows = replace(data, models={})

    def fitted(parts: Iterable[Any]) -> ClassSet:
        floors = tuple(-conformal_bound(-chances[at], rows.take(at), coverage) for at in parts)
        return ClassSet(coverage, tuple(1 - floor for floor in floors), floors)

    classes = (data.truth == at for at in range(len(data.labels)))
    if per_class:
        return fitted(classes)
    shared = fitted([slice(None)])
    if per_class is None and short_classes(shared, data):
        separate = fitted(classes)
        return shared if separate.unbounded else separate
    return shared


def short_classes(step: Conformal, data: Predictions) -> dict[str, float]:
    """The coverage of each class that falls short by more than a slack, and more than chance."""
    data = data.drop_zero_weights().with_equal_groups()
    covered = step.region(data)[np.arange(len(data)), data.truth.astype(int)]
    rows, short = replace(data, models={}), {}
    for at in np.unique(data.truth):
        own = data.truth == at
        part = rows.take(own)
        share = float(np.average(covered[own], weights=part.weights))
        if is_clearly_short(share, units(part), step.coverage, len(data.labels)):
            short[data.labels[int(at)]] = share
    return short


def is_clearly_short(share: float, count: int, coverage: float, parts: int) -> bool:
    """Whether one of several parts, with this `share` of its `count` covered, is short of it."""
    tolerable = coverage - min(_SLACK, (1 - coverage) / 2)
    if share >= tolerable:
        return False
    from scipy.special import betainc

    # This is the binomial chance of so few covered, for counts that need not be whole.
    chance = betainc(count * (1 - share), count * share + 1, 1 - tolerable)
    return bool(chance < _FALSE_ALARMS / parts)


def _true_class_probabilities(data: Predictions) -> Array:
    chances = data.probabilities(data.output)
    if data.task == BINARY:
        return np.where(data.truth, chances, 1 - chances)
    return chances[np.arange(len(data)), data.truth]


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
    weights = np.ones(len(misses)) if data.weights is None else data.weights / data.weights.max()
    heaviest = 1.0 if data.groups is None else float(np.bincount(data.groups, weights).max())
    order = np.argsort(misses)
    reached = weights[order].cumsum()
    place = np.searchsorted(reached, float(share * (Fraction(reached[-1]) + Fraction(heaviest))))
    return float(misses[order[place]]) if place < len(misses) else math.inf
