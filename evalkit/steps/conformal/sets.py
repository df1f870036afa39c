"""A set of classes for each row, which holds the true one as often as was asked."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evalkit.predictions import BINARY, MULTILABEL, Array, Predictions
from evalkit.stats.resampling import units
from evalkit.steps import terms
from evalkit.steps.conformal.base import (
    Bounded,
    Conformal,
    conformal_bound,
    is_clearly_short,
    percent,
)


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


def _true_class_probabilities(data: Predictions) -> Array:
    chances = data.probabilities(data.output)
    if data.task == BINARY:
        return np.where(data.truth, chances, 1 - chances)
    return chances[np.arange(len(data)), data.truth]
