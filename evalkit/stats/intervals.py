"""Confidence intervals for one model's metrics."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evalkit.metrics import Metric, Scorer
from evalkit.metrics.parts import over_parts
from evalkit.options import Uncertainty
from evalkit.predictions import BINARY, MULTICLASS, ORDINAL, Predictions
from evalkit.stats import calibration_error, cut_noise
from evalkit.stats.distributions import quantile
from evalkit.stats.methods import ROUNDING, WILSON, SamplingError, sampling_errors, skewed_margins
from evalkit.stats.resampling import units
from evalkit.stats.runs import with_spread

NO_SPREAD = "resamples show no spread, which does not make a value certain"


class Interval(NamedTuple):
    low: float | None
    high: float | None
    method: str
    """For an interval that is withheld, and so has no ends, the reason."""


def intervals(
    scorer: Scorer, metrics: Sequence[Metric], uncertainty: Uncertainty
) -> dict[str, Interval]:
    """For each metric that is defined, its interval or the reason why it has none."""
    metrics = [over_parts(m, scorer.data) for m in metrics if math.isfinite(scorer.value(m))]
    unsound = {m.name: reason for m in metrics if (reason := calibration_error.why_no_interval(m))}
    metrics = [metric for metric in metrics if metric.name not in unsound]
    found = sampling_errors([scorer], metrics, uncertainty)
    return {
        **{name: Interval(None, None, reason) for name, reason in unsound.items()},
        **{m.name: _interval(scorer, m, found[m.name], uncertainty) for m in metrics},
    }


def _interval(
    scorer: Scorer, metric: Metric, chance: SamplingError, uncertainty: Uncertainty
) -> Interval:
    if chance.withheld:
        return Interval(None, None, chance.withheld)
    value, t = scorer.value(metric), quantile((1 + uncertainty.level) / 2, chance.freedom)
    if chance.method == WILSON and metric.proportion:
        successes, trials = map(float, metric.proportion(scorer.totals(metric)))
        low, high = wilson(successes / trials, trials, t)
    elif chance.method == calibration_error.METHOD:
        margins = [calibration_error.bin_noise_margins(r, metric, uncertainty) for r in scorer.runs]
        below, above = np.mean(margins, axis=0).tolist()
        low, high = max(value - below, 0.0), min(value + above, 1.0)
    else:
        low, high = _from_error(value, chance, t, metric, scorer)
        if metric.is_maximum:
            inflation = max(cut_noise.ks_inflation(run, metric, uncertainty) for run in scorer.runs)
            low = max(min(value - inflation, low), 0.0)
        if chance.few_of_class and metric.compares_rows and metric.needs == "scores":
            # A rare class's few rows may all rank well by luck, so the interval is at least as wide
            # as Wilson's for that many trials.
            least, span = metric.bounds[0], metric.bounds[1] - metric.bounds[0]
            z = quantile((1 + uncertainty.level) / 2)
            ends = wilson((value - least) / span, chance.few_of_class, z)
            low, high = min(low, least + span * ends[0]), max(high, least + span * ends[1])
    if scorer.output.runs:
        low, high = _across_runs(low, high, chance.freedom, scorer, metric, uncertainty.level)
    if not high - low > ROUNDING * abs(value):
        return Interval(None, None, NO_SPREAD)
    return Interval(low, high, chance.method)


def _across_runs(
    low: float, high: float, freedom: float, scorer: Scorer, metric: Metric, level: float
) -> tuple[float, float]:
    """Widen each side of the rows' interval, as if it were so many of their standard errors."""
    value, share = scorer.value(metric), (1 + level) / 2

    def widened(reach: float) -> float:
        error, degrees = with_spread(reach / quantile(share, freedom), freedom, [scorer], metric)
        return max(reach, error * quantile(share, degrees))

    least, most = metric.bounds
    return max(value - widened(value - low), least), min(value + widened(high - value), most)


def wilson(rate: float, trials: float, z: float) -> tuple[float, float]:
    centre = (rate + z * z / (2 * trials)) / (1 + z * z / trials)
    half_width = z * math.sqrt(rate * (1 - rate) / trials + (z / (2 * trials)) ** 2)
    half_width /= 1 + z * z / trials
    return min(max(centre - half_width, 0.0), rate), max(min(centre + half_width, 1.0), rate)


def _from_error(
    value: float, chance: SamplingError, t: float, metric: Metric, scorer: Scorer
) -> tuple[float, float]:
    """Each end allows for a long tail, and for one more of the rows that could pull it furthest."""
    error = math.hypot(chance.error, cut_noise.effect_of_one_positive(metric, scorer.data))
    (low, _), (_, high) = (
        _bounded_interval(value + pull, math.hypot(error, pull), t, metric, scorer)
        for pull in cut_noise.extreme_rows(metric, scorer.data)
    )
    # Respecting the metric's bounds already lengthens one side, so the allowance for skew is an
    # alternative to that, and is not added to it.
    down, up = skewed_margins(t, chance.skew)
    if chance.skew < 0:
        floor = metric.least(scorer.data) if metric.least else metric.bounds[0]
        low = min(low, max(value - down * error, floor))
    elif chance.skew > 0:
        high = max(high, min(value + up * error, metric.bounds[1]))
    return low, high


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
    if metric.is_count:
        # On the scale of its square root a count varies evenly, down to a count of 0.
        root = math.sqrt(value + cut_noise.row_weight(scorer.data))
        reach = z * error / (2 * root)
        return (
            (max(math.sqrt(value) - reach, 0) ** 2, (root + reach) ** 2)
            if error
            else (value, value)
        )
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
    if (metric.needs == "decisions" or metric.averages_marks) and error > 1e-100:
        # As a proportion of the number of trials that would give this error. For ratios of
        # small counts the logit scale is too wide.
        return wilson(rate, spread / error**2, z)
    stretch = math.exp(min(z * error / spread, 500))
    return rate / (rate + (1 - rate) * stretch), rate / (rate + (1 - rate) / stretch)


def _trials(scorer: Scorer, metric: Metric) -> float:
    """How many independent chances to go wrong a metric had."""
    data = scorer.data
    if metric.proportion and not metric.averages_marks:
        counts = scorer.totals(metric)
        return max(units(data) * float(metric.proportion(counts)[1] / counts.total), 1)
    each_class = metric.by_class or metric.compares_rows or metric.rests_on == "every_class"
    if each_class and data.task in (MULTICLASS, ORDINAL) and metric.needs != "values":
        sizes = np.bincount(data.truth)
        return min(units(data), int(sizes[sizes > 0].min() * np.count_nonzero(sizes)))
    return limiting_units(data)


def limiting_units(data: Predictions) -> int:
    """The independent units that limit what the rows can show: of the rarer class, if binary."""
    if data.task != BINARY:
        return units(data)
    sides, groups = (data.truth == 0, data.truth == 1), data.groups
    sizes = [np.count_nonzero(s if groups is None else np.bincount(groups[s])) for s in sides]
    return int(min(sizes) or max(sizes))
