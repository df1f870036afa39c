"""Run a binary calibrator for each class or label."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evalkit.predictions import BINARY, MULTILABEL, Output, Predictions
from evalkit.steps.base import Step, as_json


@dataclass(frozen=True)
class PerClass(Step):
    """Stored under the kind of its parts. Classes are renormalised; labels are independent."""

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
        shares: defaultdict[str, float] = defaultdict(float)
        for part in self.parts.values():
            for name, weight in part.member_weights.items():
                shares[name] += weight / len(self.parts)
        return dict(shares)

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

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, "per_class": as_json(self.parts)}
