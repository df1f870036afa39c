"""A metric as a sum of the losses of independent units, where it is one."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evalkit.metrics import Metric, Scorer
from evalkit.metrics.parts import over_parts
from evalkit.metrics.scaled import ScaledErrors
from evalkit.metrics.summaries.means import AbsoluteErrors, RowMeans
from evalkit.metrics.summaries.moments import Pairs
from evalkit.predictions import Array
from evalkit.stats import strata


class Losses(NamedTuple):
    """The weighted loss and the weight of each independent row or group."""

    sums: Array
    weights: Array


def losses_of(scorer: Scorer, metric: Metric) -> Losses | None:
    """Each unit's loss, or None if the metric does not rest on a sum of losses.

    Under --per, each of its groups counts once, by its distance from the metric's best value. The
    units over which losses are summed are still those of `data.groups`.
    """
    data, groups = scorer.data, scorer.data.groups
    weights = np.broadcast_to(1.0, len(data)) if data.weights is None else data.weights
    if per_groups := scorer.groups(metric):
        best = metric.bounds[metric.direction == "higher"]
        values, weights = np.zeros((2, len(data)))
        values[per_groups.rows] = per_groups.values - (best if math.isfinite(best) else 0)
        weights[per_groups.rows] = 1
    elif isinstance(summary := scorer.summary(over_parts(metric, data)), RowMeans):
        values = summary.values
        weights = weights if summary.counted is None else weights * summary.counted
    elif isinstance(summary, AbsoluteErrors):
        values = summary.terms[0]
    elif isinstance(summary, ScaledErrors) and summary.adds_over(groups):
        values, weights = summary.row_losses(data.weights), weights * summary.parts
    elif isinstance(summary, Pairs) and not metric.compares_rows:
        values = (data.true_values() - data.values(scorer.output)) ** 2
    else:
        return None
    return Losses(sums_by_unit(values * weights, groups), sums_by_unit(weights, groups))


def sums_by_unit(values: Array, groups: Array | None) -> Array:
    if groups is None:
        return values
    return np.bincount(np.unique(groups, return_inverse=True)[1], values)


class Harm(NamedTuple):
    """What a model loses against its baseline beyond a margin, in the metric's own units."""

    of_units: list[Array]
    """For each stratum, what each of its units adds, as a mean over the runs."""
    of_runs: Array
    """Each run's total."""
    of_baseline: Array
    """The size of each unit's own loss under the baseline."""


def harm_of(model: Scorer, baseline: Scorer, metric: Metric, margin: float) -> Harm | None:
    """None if the metric does not rest on a sum of losses in each stratum."""
    runs, count = [*model.runs, *baseline.runs], len(model.runs)
    parts = [runs]
    if model.data.stratified:
        by_run = [run.strata(metric) for run in runs]
        if strata.of_units(model.data) is None or len({*map(len, by_run)}) > 1:
            return None
        parts = [[scorer for _, scorer in stratum] for stratum in zip(*by_run, strict=True)]
    of_units, of_runs, of_baseline = [], np.zeros(count), []
    for part in parts:
        found = [own for run in part if (own := losses_of(run, metric)) is not None]
        if len(found) < len(part) or any((own.weights != found[0].weights).any() for own in found):
            return None
        weights, theirs = found[0].weights, np.mean([own.sums for own in found[count:]], axis=0)
        worth = np.mean([_worth(run, metric, margin) for run in part[count:]]) / len(parts)
        allowed = margin / len(parts) * weights / weights.sum()
        harm = (worth * (np.array([own.sums for own in found[:count]]) - theirs) - allowed)[
            :, weights > 0
        ]
        of_units.append(harm.mean(axis=0))
        of_runs += harm.sum(axis=1)
        of_baseline.append(np.abs(worth * theirs[weights > 0]))
    return (
        Harm(of_units, of_runs, np.concatenate(of_baseline)) if np.isfinite(of_runs).all() else None
    )


def _worth(scorer: Scorer, metric: Metric, margin: float) -> float:
    """How far the metric worsens as the sum of losses rises by 1, on the way to the margin."""
    sign, metric = -1 if metric.direction == "lower" else 1, over_parts(metric, scorer.data)
    if groups := scorer.groups(metric):
        return -sign / len(groups.values)
    value = scorer.value(metric)
    if metric.summary is not RowMeans:
        losses = losses_of(scorer, metric)
        assert losses
        total = float(losses.sums.sum())
        return abs(value - metric.bounds[sign > 0]) / total if total else math.nan
    totals = scorer.totals(metric)
    start, step = float(metric.of(totals)), (least := 1e-6 * (abs(totals.total) or 1.0))
    # A metric such as RMSE is not linear in the sum. Each secant says how long the next should be.
    for _ in range(20 if margin else 1):
        slope = (float(metric.of(replace(totals, total=totals.total + step))) - start) / step
        step = max(margin / abs(slope), least) if slope else step
    return float(-sign * slope)
