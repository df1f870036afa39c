"""Confidence intervals for one model's metrics."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evalkit.metrics import Metric, Scorer
from evalkit.metrics.parts import over_parts
from evalkit.options import Uncertainty
from evalkit.predictions import BINARY, MULTICLASS, ORDINAL, Array, Predictions
from evalkit.stats import calibration_error, cut_noise, delong, influence, many_groups
from evalkit.stats.distributions import quantile
from evalkit.stats.resampling import is_plain, resample, units, units_behind

ROUNDING = 1e-12
"""A spread under this share of the value comes from arithmetic, and not from the rows."""


class Interval(NamedTuple):
    low: float
    high: float
    method: str


def intervals(
    scorer: Scorer, metrics: Sequence[Metric], uncertainty: Uncertainty
) -> dict[str, Interval]:
    """An interval for each metric that is defined, where the rows can give one.

    One of no width is left out: rows that do not vary say nothing of how others would.
    """
    data, found, resampled = scorer.data, {}, []
    metrics, all_units = [over_parts(metric, data) for metric in metrics], units(data)
    counts = {metric.name: units_behind(scorer, metric, all_units) for metric in metrics}
    share = (1 + uncertainty.level) / 2
    z = quantile(share)
    values = {metric.name: scorer.value(metric) for metric in metrics}
    for metric in (metric for metric in metrics if math.isfinite(values[metric.name])):
        if metric.proportion and is_plain(data):
            successes, trials = map(float, metric.proportion(scorer.totals(metric)))
            found[metric.name] = Interval(*wilson(successes / trials, trials, z), "wilson")
        elif metric.placements and delong.applies(metric, data):
            error = delong.standard_error(metric.placements(scorer, metric), data.truth)
            ends = _bounded_interval(values[metric.name], error, z, metric, scorer)
            found[metric.name] = Interval(*ends, "delong")
        elif counts[metric.name] < 2 or calibration_error.withheld(metric):
            continue
        elif calibration_error.is_binned(metric):
            below, above = calibration_error.reaches(scorer, metric, uncertainty)
            ends = max(values[metric.name] - below, 0.0), min(values[metric.name] + above, 1.0)
            found[metric.name] = Interval(*ends, calibration_error.METHOD)
        elif many_groups.applies(metric, count := counts[metric.name]):
            error = many_groups.standard_error(many_groups.influence(scorer, metric), count)
            t = quantile(share, count - 1)
            ends = _bounded_interval(values[metric.name], error, t, metric, scorer)
            found[metric.name] = Interval(*ends, many_groups.METHOD)
        elif first_order := influence.standard_error(scorer, metric, count):
            ends = _resampled_interval(values[metric.name], first_order, z, metric, scorer)
            found[metric.name] = Interval(*ends, many_groups.METHOD)
        else:
            resampled.append(metric)
    draws = resample([scorer], resampled, uncertainty)
    for metric in resampled:
        error = bootstrap_error(draws[metric.name][0], counts[metric.name])
        if math.isfinite(error):
            error = math.hypot(error, cut_noise.one_row(metric, data))
            t = quantile(share, counts[metric.name] - 1)
            ends = _resampled_interval(values[metric.name], error, t, metric, scorer)
            if metric.is_maximum:
                least = values[metric.name] - cut_noise.inflation(scorer, metric, uncertainty)
                ends = max(min(least, ends[0]), 0.0), ends[1]
            found[metric.name] = Interval(*ends, bootstrap_name(data))
    return {
        name: each
        for name, each in found.items()
        if each.high - each.low > ROUNDING * abs(values[name])
    }


def bootstrap_name(data: Predictions) -> str:
    return "bootstrap" if data.groups is None else "group_bootstrap"


def bootstrap_error(draws: Array, count: int) -> float:
    """The standard error from the resamples that are defined; NaN if most are not."""
    defined = draws[np.isfinite(draws)]
    if 2 * len(defined) < len(draws):
        return math.nan
    return float(defined.std(ddof=1)) * math.sqrt(count / (count - 1))


def wilson(rate: float, trials: float, z: float) -> tuple[float, float]:
    centre = (rate + z * z / (2 * trials)) / (1 + z * z / trials)
    half_width = z * math.sqrt(rate * (1 - rate) / trials + (z / (2 * trials)) ** 2)
    half_width /= 1 + z * z / trials
    return min(max(centre - half_width, 0.0), rate), max(min(centre + half_width, 1.0), rate)


def _resampled_interval(
    value: float, error: float, z: float, metric: Metric, scorer: Scorer
) -> tuple[float, float]:
    """Each end allows for one more of the rows that could pull the value furthest its way."""
    lower, upper = (
        _bounded_interval(value + pull, math.hypot(error, pull), z, metric, scorer)
        for pull in cut_noise.extreme_rows(metric, scorer.data)
    )
    return lower[0], upper[1]


def _bounded_interval(
    value: float, error: float, z: float, metric: Metric, scorer: Scorer
) -> tuple[float, float]:
    """The value, give or take z errors, bent to respect the metric's bounds."""
    low, high = metric.bounds
    if metric.least:
        low = metric.least(scorer.data)
    if math.isfinite(span := high - low):
        ends = _unit_interval((value - low) / span, error / span, z, metric, scorer)
        return min(low + span * ends[0], value), max(low + span * ends[1], value)
    edge = low if math.isfinite(low) else high
    if not math.isfinite(edge) or value == edge:
        return max(value - z * error, low), min(value + z * error, high)
    # On the log scale of the distance from its one bound.
    stretch = math.exp(min(z * error / abs(value - edge), 50))
    first, second = edge + (value - edge) / stretch, edge + (value - edge) * stretch
    return min(first, second, value), max(first, second, value)


def _unit_interval(
    rate: float, error: float, z: float, metric: Metric, scorer: Scorer
) -> tuple[float, float]:
    if not 1e-12 < rate < 1 - 1e-12:
        # A perfect score does not vary in resamples, yet few rows prove little.
        return wilson(rate, _trials(scorer, metric), z)
    spread = rate * (1 - rate)
    if metric.needs == "decisions" and error > 1e-100:
        # As a proportion of the number of trials that would give this error. For ratios of
        # small counts the logit scale is too wide.
        return wilson(rate, spread / error**2, z)
    stretch = math.exp(min(z * error / spread, 500))
    return rate / (rate + (1 - rate) * stretch), rate / (rate + (1 - rate) / stretch)


def _trials(scorer: Scorer, metric: Metric) -> float:
    """How many independent chances to go wrong a metric had."""
    data = scorer.data
    if metric.proportion:
        counts = scorer.totals(metric)
        return max(units(data) * float(metric.proportion(counts)[1] / counts.total), 1)
    each_class = metric.by_class or metric.compares_rows or metric.rests_on == "every_class"
    if each_class and data.task in (MULTICLASS, ORDINAL) and metric.needs != "values":
        sizes = np.bincount(data.truth)
        return min(units(data), int(sizes[sizes > 0].min() * np.count_nonzero(sizes)))
    return evidence(data)


def evidence(data: Predictions) -> int:
    """The independent units that limit what the rows can show: of the rarer class, if binary."""
    if data.task != BINARY:
        return units(data)
    sides, groups = (data.truth == 0, data.truth == 1), data.groups
    sizes = [np.count_nonzero(s if groups is None else np.bincount(groups[s])) for s in sides]
    return int(min(sizes) or max(sizes))
