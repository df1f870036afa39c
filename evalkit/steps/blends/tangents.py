"""Rule out candidate members without scoring them, for a metric that is a convex loss.

A convex loss lies above each of its tangents, and a tangent is linear. So with a tangent taken near
the candidates, one dot product for each gives a ceiling: the best merit that it could have. A loss
of squares is above its tangent by a known amount, which makes that ceiling almost exact.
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
_ROUNDING_ALLOWANCE = 1e-11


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
        self._norms = np.array([_norm(scores) for scores in self._scores])
        self._distances = np.array([_norm(scores - self._centre) for scores in self._scores])
        self._distances += _ROUNDING_ALLOWANCE * (self._norms + _norm(self._centre))
        curvature = metric.curvature(data) if metric.curvature else 0.0
        self._curvature = self._weighted(np.full(self._centre.shape, curvature))
        self._quadratic_terms = np.array(
            [self._quadratic_term(scores - self._centre) for scores in self._scores]
        )
        self._slope = np.zeros_like(self._centre)
        self._products, self._error_bounds = np.zeros((2, len(self._scores)))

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
        shared = totals.total + np.vdot(slope, offset) + self._quadratic_term(offset)
        steepness = _norm(slope)
        if metric.curvature:
            slope += 2 * self._curvature * offset
        places = np.fromiter(map(self._places.get, names), np.intp, len(names))
        least = shared + self._own_terms(slope, share, places)
        reaches = _norm(offset) + abs(share) * self._distances[places]
        sizes = _norm(base) + _norm(near) + _norm(self._centre) + self._norms[places]
        least -= _ROUNDING_ALLOWANCE * (
            totals.total + (steepness + self._curvature.max() * reaches) * sizes
        )
        if totals.missing or not np.isfinite(least).all():
            return None
        return metric.merit(metric.of(replace(totals, total=least.clip(0))))

    def _own_terms(self, slope: Array, share: float, places: Array) -> Array:
        """For these members, the least that their differing from the centre adds to the loss."""
        # By Cauchy and Schwarz, no product has moved further than this.
        self._error_bounds += _norm(slope - self._slope) * self._distances
        self._slope, quadratic_terms = slope, share**2 * self._quadratic_terms[places]

        def ends() -> tuple[Array, Array]:
            terms = share * self._products[places] + quadratic_terms
            error_bounds = abs(share) * self._error_bounds[places]
            return terms - error_bounds, terms + error_bounds

        least, most = ends()
        stale = places[~(least > np.sort(most)[:_LEADERS][-1])]
        products = [np.vdot(slope, self._scores[at]) for at in stale.tolist()]
        self._products[stale], self._error_bounds[stale] = (
            products - np.vdot(slope, self._centre),
            0,
        )
        return ends()[0]

    def _quadratic_term(self, distance: Array) -> float:
        """How far the loss is above its tangent, at this distance from where they touch."""
        return float(np.vdot(self._curvature * distance, distance)) if self._metric.curvature else 0

    def _weighted(self, values: Array) -> Array:
        return values if self._data.weights is None else (values.T * self._data.weights).T


def _norm(values: Array) -> float:
    return float(np.vdot(values, values)) ** 0.5
