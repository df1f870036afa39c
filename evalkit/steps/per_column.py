"""Steps that hold a step of their own for each target, class or label."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evalkit.errors import listed
from evalkit.predictions import BINARY, MULTILABEL, Output, Predictions
from evalkit.steps import terms
from evalkit.steps.base import Fit, Fitter, Step, as_json


@dataclass(frozen=True)
class StepPerTarget(Step):
    kind = "per-target"
    targets: Mapping[str, Step]

    def in_words(self, most: int = 8) -> str:
        return f"{self.kind} blends for {listed(self.targets, min(most, 3), str)}"

    @property
    def member_weights(self) -> Mapping[str, float]:
        """Each member's mean weight over the targets."""
        return _mean_weights(self.targets)

    def apply(self, data: Predictions) -> Output:
        steps = enumerate(self.targets[name] for name in data.targets)
        return Output(np.stack([step.apply(data.one_target(at)).scores for at, step in steps], 1))

    def expression(self, data: Predictions) -> Output:
        steps = enumerate(self.targets[name] for name in data.targets)
        return Output(np.stack([s.expression(data.one_target(at)).scores for at, s in steps], 1))

    def to_dict(self) -> dict[str, Any]:
        blends = {name: step.to_dict() for name, step in self.targets.items()}
        return {"kind": self.kind, "targets": blends}


def for_each_target(blender: Fitter) -> Fitter:
    """A fitter of one blend that, given several targets, fits a blend for each."""

    def fit(data: Predictions) -> Fit:
        if not data.targets:
            return blender.fit(data)
        fits = [*map(blender.fit, data.each_target())]
        blends = [blend for (blend,) in (each.steps for each in fits)]
        methods = {each.method for each in fits}
        return Fit(
            methods.pop() if len(methods) == 1 else blender.name,
            (StepPerTarget(dict(zip(data.targets, blends, strict=True))),),
            tuple(notice for each in fits for notice in each.notices),
        )

    return Fitter(blender.name, fit)


@dataclass(frozen=True)
class StepPerClass(Step):
    """A step for each class or label, stored under the kind of those steps.

    The outputs for classes are scaled to sum to 1. Those for labels are left as they are.
    """

    parts: Mapping[str, Step]

    @property
    def kind(self) -> str:  # type: ignore[override]
        return next(iter(self.parts.values())).kind

    @property
    def inputs(self) -> tuple[str, ...] | None:
        return (
            tuple({name: 0 for part in self.parts.values() for name in part.inputs or ()}) or None
        )

    @property
    def member_weights(self) -> Mapping[str, float]:
        """Each member's mean weight over the classes."""
        return _mean_weights(self.parts)

    def in_words(self, most: int = 8) -> str:
        return f"{self.kind} for each class"

    def apply(self, data: Predictions) -> Output:
        def column(at: int) -> Predictions:
            models = {
                name: replace(output, scores=output.scores[:, at])
                for name, output in data.models.items()
            }
            return replace(data, task=BINARY, models=models)

        outputs = [self.parts[label].apply(column(at)) for at, label in enumerate(data.labels)]
        scores = np.stack([output.scores for output in outputs], axis=1)
        if data.task != MULTILABEL:
            scores = np.maximum(scores, np.finfo(float).tiny)
            scores /= scores.sum(axis=1, keepdims=True)
        return Output(scores, probabilities=True)

    def expression(self, data: Predictions) -> Output:
        parts = enumerate(self.parts[label] for label in data.labels)
        scores = np.stack([part.expression(data.one_class(at)).scores for at, part in parts], 1)
        if data.task != MULTILABEL:
            scores = terms.maximum(scores, np.finfo(float).tiny)
            scores = scores / scores.sum(axis=1, keepdims=True)
        return Output(scores, probabilities=True)

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, "per_class": as_json(self.parts)}


def _mean_weights(steps: Mapping[str, Step]) -> dict[str, float]:
    means: defaultdict[str, float] = defaultdict(float)
    for step in steps.values():
        for name, weight in step.member_weights.items():
            means[name] += weight / len(steps)
    return dict(means)
