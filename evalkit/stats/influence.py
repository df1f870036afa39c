"""The delta method: each row's first-order effect on a metric, which gives its error in one pass.

A row's influence is its weight times the metric's derivative in that weight.
"""

import numpy as np

from evalkit.metrics import Metric, Scorer
from evalkit.metrics.influence import of_rows
from evalkit.predictions import Array, Predictions
from evalkit.stats import many_groups

FEWEST_UNITS = 20_000
"""From so many rows or groups on, resamples would take long and only add their own noise."""
FEWEST_PAIRED_UNITS = 1_000
"""The same for a difference, where every pair of models would be resampled anew."""
_FEWEST_THAT_MATTER = 100
_FEWEST_PAIRED_THAT_MATTER = 30


def standard_error(scorer: Scorer, metric: Metric, units: int) -> float | None:
    """What the bootstrap's error tends to, or None where resampling is the sounder way."""
    if units < FEWEST_UNITS or (influence := of_units(scorer, metric)) is None:
        return None
    return _error_if_spread_out(influence, units, _FEWEST_THAT_MATTER)


def paired_error(model: Scorer, baseline: Scorer, metric: Metric, units: int) -> float | None:
    """`standard_error`, for the model's value minus the baseline's."""
    if units < FEWEST_PAIRED_UNITS:
        return None
    ours, theirs = of_units(model, metric), of_units(baseline, metric)
    if ours is None or theirs is None:
        return None
    return _error_if_spread_out(ours - theirs, units, _FEWEST_PAIRED_THAT_MATTER)


def _error_if_spread_out(influence: Array, units: int, fewest: int) -> float | None:
    squares = influence**2
    # If a few units carry the error, as a rare class or an outlier may, first order is too rough.
    with np.errstate(all="ignore"):
        spread_out = squares.sum() ** 2 / (squares**2).sum() >= fewest
    return many_groups.standard_error(influence, units) if spread_out else None


def of_units(scorer: Scorer, metric: Metric) -> Array | None:
    """The influence of each row, or of each group if there are any. None if it has no formula."""
    if (found := of_rows(scorer, metric)) is None:
        return None
    return by_unit(found, scorer.data)


def by_unit(derivatives: Array, data: Predictions) -> Array:
    found = derivatives if data.weights is None else derivatives * data.weights
    return found if data.groups is None else np.bincount(data.groups, found)
