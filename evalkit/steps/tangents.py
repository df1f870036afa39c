"""Rule out blends without scoring them.

A convex loss lies above each of its tangents, and a tangent is linear. So once it is taken near the
candidates, one dot product for each says how good that candidate can be at most.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from evalkit.metrics import Metric, Scorer
from evalkit.predictions import Array, Output, Predictions

# With fewer members, a tangent costs as much as the scoring that it saves.
FEWEST_MEMBERS = 5
# Far more, as a share of the terms' size, than rounding can move a sum over the rows.
_SAFETY = 1e-11


def has_tangents(data: Predictions, metric: Metric) -> bool:
    """Whether the metric is a convex loss of the very scores that are averaged."""
    if metric.slope is None or data.per or data.targets or len(data.models) < FEWEST_MEMBERS:
        return False
    outputs = data.models.values()
    if metric.needs == "values":
        return all(output.scores.ndim == 1 for output in outputs)
    return data.has_class_scores() and all(output.probabilities for output in outputs)


class Tangents:
    def __init__(self, data: Predictions, metric: Metric) -> None:
        self._data, self._metric = data, metric
        self._scores = {name: output.scores for name, output in data.models.items()}
        self._sizes = {name: _size(scores) for name, scores in self._scores.items()}

    def after_adding(self, total: Array, count: int, names: Sequence[str]) -> list[float] | None:
        """The ceilings when each name joins a sum, which then has `count` members."""
        return self.ceilings((total + self._typical) / count, total / count, 1 / count, names)

    @cached_property
    def _typical(self) -> Array:
        return np.asarray(sum(self._scores.values())) / len(self._scores)

    @np.errstate(all="ignore")
    def ceilings(
        self, near: Array, base: Array, share: float, names: Sequence[str]
    ) -> list[float] | None:
        """For each name, a merit that the blend `base + share * its scores` cannot exceed.

        They hold wherever the tangent is taken, and are tighter the closer `near` is to the blends.
        """
        data, metric, output = self._data, self._metric, Output(near, None, True)
        assert metric.slope is not None
        totals = Scorer(data, output).totals(metric)
        slope = metric.slope(data, output, *metric.arguments)
        if data.weights is not None:
            slope = (slope.T * data.weights).T
        # The rounding of these products varies with BLAS's threads, but only within the margin.
        own = np.array([np.vdot(slope, self._scores[name]) for name in names])
        least = totals.total + np.vdot(slope, base - near) + share * own
        sizes = _size(base) + _size(near) + np.array([self._sizes[name] for name in names])
        least -= _SAFETY * (totals.total + _size(slope) * sizes)
        if totals.missing or not np.isfinite(least).all():
            return None
        return metric.merit(metric.of(replace(totals, total=least.clip(0)))).tolist()


def _size(values: Array) -> float:
    return float(np.vdot(values, values)) ** 0.5
