"""Rule out blends without scoring them.

A convex loss lies above each of its tangents, and a tangent is linear. So once it is taken near the
candidates, one dot product for each says how good that candidate can be at most. A loss of
squares is above its tangent by a known amount, which makes that bound all but exact.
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
        curvature = metric.curvature(data) if metric.curvature else 0.0
        self._curvature = self._weighted(np.full(self._centre.shape, curvature))
        self._bends = np.array([self._bend(scores - self._centre) for scores in self._scores])
        self._slope = np.zeros_like(self._centre)
        self._products, self._doubts = np.zeros((2, len(self._scores)))

    def after_adding(self, total: Array, count: int, names: Sequence[str]) -> Array | None:
        """The ceilings when each name joins a sum, which then has `count` members."""
        return self.ceilings((total + self._centre) / count, total / count, 1 / count, names)

    @np.errstate(all="ignore")
    def ceilings(
        self, near: Array, base: Array, share: float, names: Sequence[str]
    ) -> Array | None:
        """For each name, a merit that the blend `base + share * its scores` cannot exceed.

        They hold wherever the tangent is taken, and are tighter the closer `near` is to the blends.
        """
        data, metric, output = self._data, self._metric, Output(near, None, True)
        assert metric.slope is not None
        totals = Scorer(data, output).totals(metric)
        slope = self._weighted(metric.slope(data, output, *metric.arguments))
        # A blend lies at `offset + share * (its scores - the centre)` from `near`.
        offset = base + share * self._centre - near
        shared = totals.total + np.vdot(slope, offset) + self._bend(offset)
        steepness = _size(slope)
        if metric.curvature:
            slope += 2 * self._curvature * offset
        places = np.fromiter(map(self._places.get, names), np.intp, len(names))
        least = shared + self._own_terms(slope, share, places)
        reaches = _size(offset) + abs(share) * self._distances[places]
        sizes = _size(base) + _size(near) + _size(self._centre) + self._sizes[places]
        least -= _SAFETY * (totals.total + (steepness + self._curvature.max() * reaches) * sizes)
        if totals.missing or not np.isfinite(least).all():
            return None
        return metric.merit(metric.of(replace(totals, total=least.clip(0))))

    def _own_terms(self, slope: Array, share: float, places: Array) -> Array:
        """For these members, the least that their differing from the centre adds to the loss."""
        # By Cauchy and Schwarz, no product has moved further than this.
        self._doubts += _size(slope - self._slope) * self._distances
        self._slope, bends = slope, share**2 * self._bends[places]

        def ends() -> tuple[Array, Array]:
            terms = share * self._products[places] + bends
            doubts = abs(share) * self._doubts[places]
            return terms - doubts, terms + doubts

        least, most = ends()
        stale = places[~(least > np.sort(most)[:_LEADERS][-1])]
        products = [np.vdot(slope, self._scores[at]) for at in stale.tolist()]
        self._products[stale], self._doubts[stale] = products - np.vdot(slope, self._centre), 0
        return ends()[0]

    def _bend(self, distance: Array) -> float:
        """What the loss is known to exceed its tangent by, so far from where they touch."""
        return float(np.vdot(self._curvature * distance, distance)) if self._metric.curvature else 0

    def _weighted(self, values: Array) -> Array:
        return values if self._data.weights is None else (values.T * self._data.weights).T


def _size(values: Array) -> float:
    return float(np.vdot(values, values)) ** 0.5
