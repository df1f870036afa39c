"""Standard errors in one pass, from the first-order effect of each unit on a value.

A unit is a row or a whole group. A row's influence is its weight times the metric's derivative in
that weight.
"""

import math

import numpy as np

from evalkit.metrics import Metric, Scorer
from evalkit.metrics.influence import of_rows
from evalkit.metrics.parts import MeanOverGroups
from evalkit.predictions import Array, Predictions
from evalkit.stats import strata


def of_units(scorer: Scorer, metric: Metric) -> Array | None:
    """The influence of each row, or of each group if there are any. None if it has no formula."""
    if metric.summary is MeanOverGroups:
        groups, units = scorer.groups(metric), scorer.data.groups
        assert groups is not None
        assert units is not None
        shifts = (groups.values - groups.values.mean()) / len(groups.values)
        return np.bincount(units[groups.rows], shifts, units.max() + 1)
    with np.errstate(all="ignore"):
        found = (strata.influence if scorer.data.stratified else of_rows)(scorer, metric)
    return None if found is None else by_unit(found, scorer.data)


def by_unit(derivatives: Array, data: Predictions) -> Array:
    found = derivatives if data.weights is None else derivatives * data.weights
    return found if data.groups is None else np.bincount(data.groups, found)


def standard_error(influence: Array, count: int) -> float:
    """What the bootstrap's error tends to, for `count` independent units."""
    return math.sqrt(np.einsum("n,n->", influence, influence) * count / (count - 1))


def skew_and_effective_units(influence: Array) -> tuple[float, float]:
    """The skewness of the value, and about how many units carry its error."""
    with np.errstate(all="ignore"):
        scaled = influence / max(influence.max(), -influence.min())
        squares = scaled**2
        total = squares.sum()
        # Each power overwrites an array that is no longer needed.
        skew = np.multiply(squares, scaled, out=scaled).sum() / total**1.5
        carriers = total**2 / np.square(squares, out=squares).sum()
    return (float(skew), float(carriers)) if np.isfinite(skew) else (0.0, 0.0)


def delong_error(placements: Array, truth: Array) -> float:
    """DeLong's error of an AUC, or of the difference between two on the same rows."""
    classes = (placements[truth == 1], placements[truth == 0])
    return math.sqrt(sum(float(rows.var(ddof=1)) / len(rows) for rows in classes))
