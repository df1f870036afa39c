"""Confidence intervals for one model's metrics."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evalkit.metrics import Metric, Scorer
from evalkit.options import Uncertainty
from evalkit.predictions import BINARY, Array, Predictions
from evalkit.stats import delong
from evalkit.stats.distributions import quantile
from evalkit.stats.resampling import is_plain, resample, units


class Interval(NamedTuple):
    low: float
    high: float
    method: str


def intervals(
    scorer: Scorer, metrics: Sequence[Metric], uncertainty: Uncertainty
) -> dict[str, Interval]:
    """For the metrics that are defined, unless the rows are too few to vary."""
    data, found, resampled = scorer.data, {}, []
    share = (1 + uncertainty.level) / 2
    values = {metric.name: scorer.value(metric) for metric in metrics}
    for metric in (metric for metric in metrics if math.isfinite(values[metric.name])):
        if metric.proportion and is_plain(data):
            successes, trials = map(float, metric.proportion(scorer.totals(metric)))
            found[metric.name] = Interval(*wilson(successes / trials, trials, share), "wilson")
        elif delong.applies(metric, data):
            error = delong.standard_error(delong.placements(scorer, metric), data.truth)
            ends = _around(values[metric.name], error, quantile(share), metric, data, share)
            found[metric.name] = Interval(*ends, "delong")
        else:
            resampled.append(metric)
    count = units(data)
    if count < 2:
        resampled = []
    draws = resample([scorer], resampled, uncertainty)
    for metric in resampled:
        error = bootstrap_error(draws[metric.name][0], count)
        if math.isfinite(error):
            reach = quantile(share, count - 1)
            ends = _around(values[metric.name], error, reach, metric, data, share)
            found[metric.name] = Interval(*ends, bootstrap_name(data))
    return found


def bootstrap_name(data: Predictions) -> str:
    return "bootstrap" if data.groups is None else "group_bootstrap"


def bootstrap_error(draws: Array, count: int) -> float:
    """The standard error from the resamples that are defined; NaN if most are not."""
    defined = draws[np.isfinite(draws)]
    if 2 * len(defined) < len(draws):
        return math.nan
    return float(defined.std(ddof=1)) * math.sqrt(count / (count - 1))


def wilson(rate: float, trials: float, share: float) -> tuple[float, float]:
    z = quantile(share)
    centre = (rate + z * z / (2 * trials)) / (1 + z * z / trials)
    reach = z * math.sqrt(rate * (1 - rate) / trials + (z / (2 * trials)) ** 2)
    reach /= 1 + z * z / trials
    return min(max(centre - reach, 0.0), rate), max(min(centre + reach, 1.0), rate)


def _around(
    value: float, error: float, reach: float, metric: Metric, data: Predictions, share: float
) -> tuple[float, float]:
    """value ± reach errors, on the scale (logit or log) that frees the metric of its bounds."""
    low, high = metric.bounds
    if math.isfinite(high - low):
        span = high - low
        rate = min(max((value - low) / span, 0.0), 1.0)
        if 1e-12 < rate < 1 - 1e-12:
            stretch = math.exp(min(reach * error / span / (rate * (1 - rate)), 500))
            ends = (rate / (rate + (1 - rate) * stretch), rate / (rate + (1 - rate) / stretch))
        else:
            # A perfect score does not vary in resamples, yet few rows prove little.
            ends = wilson(rate, evidence(data), share)
        return min(low + span * ends[0], value), max(low + span * ends[1], value)
    edge = low if math.isfinite(low) else high
    if not math.isfinite(edge) or value == edge:
        return max(value - reach * error, low), min(value + reach * error, high)
    stretch = math.exp(min(reach * error / abs(value - edge), 50))
    first, second = edge + (value - edge) / stretch, edge + (value - edge) * stretch
    return min(first, second, value), max(first, second, value)


def evidence(data: Predictions) -> int:
    """The independent units that limit what the rows can show: of the rarer class, if binary."""
    if data.task != BINARY:
        return units(data)
    owners = np.arange(len(data)) if data.groups is None else data.groups
    sizes = [np.count_nonzero(np.bincount(owners[data.truth == side])) for side in (0, 1)]
    return int(min(sizes) or max(sizes))
