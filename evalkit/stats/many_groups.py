"""The error of a mean over the many groups of --per, without resampling them."""

import math

import numpy as np

from evalkit.metrics import Metric, Scorer
from evalkit.metrics.parts import MeanOverGroups
from evalkit.predictions import Array

METHOD = "delta"
FEWEST_GROUPS = 1000


def applies(metric: Metric, count: int) -> bool:
    """From so many groups on, resamples would take long and only add their own noise."""
    return metric.summary is MeanOverGroups and count >= FEWEST_GROUPS


def influence(scorer: Scorer, metric: Metric) -> Array:
    """How far each unit that a resample would draw moves the mean."""
    groups, units = scorer.groups(metric), scorer.data.groups
    assert groups is not None
    assert units is not None
    shifts = (groups.values - groups.values.mean()) / len(groups.values)
    return np.bincount(units[groups.rows], shifts, units.max() + 1)


def standard_error(influence: Array, count: int) -> float:
    """What the bootstrap's error tends to, for `count` independent units."""
    return math.sqrt((influence**2).sum() * count / (count - 1))
