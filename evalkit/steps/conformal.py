"""Conformal steps, which end a recipe: an interval for each number, or a set of classes."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from evalkit.errors import listed
from evalkit.predictions import BINARY, MULTILABEL, Array, Output, Predictions
from evalkit.steps.base import Step


@dataclass(frozen=True)
class Conformal(Step):
    """It adds a region to the output, and leaves the scores and decisions as they are."""

    coverage: float
    bounds: tuple[float, ...]
    """The largest miss that the region allows: one for all, or one for each class or target."""

    def __post_init__(self) -> None:
        if not 0 < self.coverage < 1 or min(self.bounds, default=-1) < 0:
            raise ValueError("coverage must be between 0 and 1, and the bounds 0 or more")

    @abstractmethod
    def region(self, data: Predictions) -> Array: ...

    def apply(self, data: Predictions) -> Output:
        return replace(data.output, region=self.region(data))


@dataclass(frozen=True)
class Interval(Conformal):
    kind = "interval"

    def region(self, data: Predictions) -> Array:
        if data.has_class_scores() or len(self.bounds) != max(len(data.targets), 1):
            raise ValueError("an interval is for numbers, with a bound for each target")
        values, bounds = data.output.scores, np.array(self.bounds)
        return np.stack([values - bounds, values + bounds], axis=-1)

    @classmethod
    def describe(cls, form: Mapping[str, Any], most: int) -> str:
        reach = listed(form["bounds"], min(most, 3), "±{:.4g}".format)
        return f"{cls.kind} {reach} for {percent(form['coverage'])} coverage"


@dataclass(frozen=True)
class ClassSet(Conformal):
    kind = "set"

    def region(self, data: Predictions) -> Array:
        if data.task == MULTILABEL:
            raise ValueError("a set is for rows with one class each")
        return _class_misses(data) <= np.array(self.bounds)

    @classmethod
    def describe(cls, form: Mapping[str, Any], most: int) -> str:
        bound, *others = form["bounds"]
        aim = f"for {percent(form['coverage'])} coverage"
        if others:
            return f"{cls.kind} of likely classes, {aim} of each"
        return f"{cls.kind} of the classes with p >= {1 - bound:.4g}, {aim}"


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def units_needed(coverage: float) -> int:
    """The fewest rows, or groups, for which the k-th smallest miss exists."""
    share = Fraction(str(coverage))
    return math.ceil(share / (1 - share))


def fit_conformal(data: Predictions, coverage: float, per_class: bool) -> Conformal:
    """Learn from outputs that were not fitted on these rows. Too few give an infinite bound."""
    data = data.drop_zero_weights().with_equal_groups()
    if not data.has_class_scores():
        targets = [data.one_target(at) for at in range(len(data.targets))] or [data]
        return Interval(coverage, tuple(_half_width(target, coverage) for target in targets))
    misses = 1 - _true_class_probabilities(data)
    data = replace(data, models={})
    parts = [data.truth == at for at in range(len(data.labels))] if per_class else [slice(None)]
    return ClassSet(coverage, tuple(_bound(misses[at], data.take(at), coverage) for at in parts))


def _class_misses(data: Predictions) -> Array:
    chances = data.probabilities(data.output)
    return 1 - (np.stack([1 - chances, chances], axis=1) if data.task == BINARY else chances)


def _true_class_probabilities(data: Predictions) -> Array:
    chances = data.probabilities(data.output)
    if data.task == BINARY:
        return np.where(data.truth, chances, 1 - chances)
    return chances[np.arange(len(data)), data.truth]


def _half_width(data: Predictions, coverage: float) -> float:
    truth, values = data.true_values(), data.output.scores
    misses = np.abs(truth - values)
    bound = _bound(misses, data, coverage)
    # In floats p + |y - p| can fall just short of y, which would lose every row tied at the bound.
    truth, values = truth[misses <= bound], values[misses <= bound]
    while (gap := np.maximum(values - bound - truth, truth - (values + bound)).max(initial=0)) > 0:
        bound = max(bound + float(gap), math.nextafter(bound, math.inf))
    return bound


def _bound(misses: Array, data: Predictions, coverage: float) -> float:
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
