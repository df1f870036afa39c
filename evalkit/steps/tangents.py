"""Rule out blends without scoring them.

A convex loss lies above each of its tangents, and a tangent is linear. So once it is taken near the
candidates, one dot product for each says how good that candidate can be at most.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evalkit.metrics import Metric, Scorer
from evalkit.predictions import Array, Output, Predictions

# With fewer members, a tangent costs as much as the scoring that it saves.
FEWEST_MEMBERS = 5
# This many of the likeliest candidates always get their tightest ceiling.
_LEADERS = 12
# Far more, as a share of the terms' size, than rounding can move a sum over the rows. So no choice
# depends on how BLAS splits a dot product among its threads.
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
    """Ceilings for the steps of one search.

    The slope changes little from step to step. So each member's product with it is carried along,
    with a bound on how far off it may be, and is only redone when the member may be a leader.
    """

    @np.errstate(all="ignore")
    def __init__(self, data: Predictions, metric: Metric) -> None:
        self._data, self._metric = data, metric
        self._places = {name: at for at, name in enumerate(data.models)}
        self._scores = [output.scores for output in data.models.values()]
        self._centre = np.asarray(sum(self._scores)) / len(self._scores)
        self._sizes = np.array([_size(scores) for scores in self._scores])
        self._distances = np.array([_size(scores - self._centre) for scores in self._scores])
        self._distances += _SAFETY * (self._sizes + _size(self._centre))
        self._slope = np.zeros_like(self._centre)
        self._products, self._doubts = np.zeros((2, len(self._scores)))

    def after_adding(self, total: Array, count: int, names: Sequence[str]) -> list[float] | None:
        """The ceilings when each name joins a sum, which then has `count` members."""
        return self.ceilings((total + self._centre) / count, total / count, 1 / count, names)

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
        places = np.array([self._places[name] for name in names])
        least = self._least_terms(slope, share, places) + totals.total + np.vdot(slope, base - near)
        sizes = _size(base) + _size(near) + self._sizes[places]
        least -= _SAFETY * (totals.total + _size(slope) * sizes)
        if totals.missing or not np.isfinite(least).all():
            return None
        return metric.merit(metric.of(replace(totals, total=least.clip(0)))).tolist()

    def _least_terms(self, slope: Array, share: float, places: Array) -> Array:
        """For these members, the least that `share` times their product with the slope can be."""
        change, self._slope = slope - self._slope, slope
        # By Cauchy and Schwarz, a member's product moves nearly as the centre's does.
        self._products += np.vdot(change, self._centre)
        self._doubts += _size(change) * self._distances
        terms, doubts = share * self._products[places], abs(share) * self._doubts[places]
        bar = np.sort(terms + doubts)[:_LEADERS][-1]
        for at in places[~(terms - doubts > bar)]:
            self._products[at], self._doubts[at] = np.vdot(slope, self._scores[at]), 0
        return share * self._products[places] - abs(share) * self._doubts[places]


def _size(values: Array) -> float:
    return float(np.vdot(values, values)) ** 0.5
