"""Any metric as a mean over parts: over several targets, and over groups or strata."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from evalkit.findings import Spread, finite
from evalkit.metrics.registry import Metric
from evalkit.metrics.summaries.base import GroupBatch, Summary, weighted_sum
from evalkit.predictions import REGRESSION, Array, Output, Predictions


def over_parts(metric: Metric, data: Predictions) -> Metric:
    """The metric as these rows are to be judged by it. It keeps its name, range and direction."""
    if metric.part:
        return metric
    if data.task == REGRESSION:
        metric = metric.in_regression or metric
    if data.targets:
        metric = _wrapped(metric, MeanOverTargets)
    if data.per is None:
        return metric
    return _wrapped(metric, MeanOverStrata if data.per.fixed else MeanOverGroups)


def _wrapped(metric: Metric, summary: "type[MeanOverTargets | MeanOverGroups]") -> Metric:
    """The metric as a mean over parts, without the shortcuts that need its own summary."""
    reason = metric.undefined and f"{summary.where}, {metric.undefined}"
    if issubclass(summary, MeanOverGroups) and metric.no_skill is not None:
        reason = f"{summary.where}, the truth is constant"
    return replace(
        metric,
        summary=summary,
        formula=np.asarray,
        part=metric,
        undefined=reason,
        per_row=None,
        proportion=None,
        influence=None,
        placements=None,
        by_class=False,
        is_maximum=False,
    )


class MeanOverTargets(Summary):
    """Its totals are the mean itself, which is undefined if any target's value is."""

    takes_argument = True
    where = "for some target"

    def __init__(self, data: Predictions, output: Output, metric: Metric) -> None:
        targets = map(data.only(output).one_target, range(len(data.targets)))
        self.metric = metric
        self.summaries = [metric.prepare(target, target.output) for target in targets]

    def totals(self, weights: Array | None) -> Array:
        return self._mean([summary.totals(weights) for summary in self.summaries])

    def group_totals(self, batch: GroupBatch) -> Array | None:
        totals = [summary.group_totals(batch) for summary in self.summaries]
        return None if totals[0] is None else self._mean(totals)

    def _mean(self, totals: list[Any]) -> Array:
        return np.mean([self.metric.of(each) for each in totals], axis=0)


class MeanOverGroups(Summary):
    """Its totals are the mean itself, over the groups that have a value.

    Each group's value is fixed under the rows' own weights. Other weights may only say how often
    a whole group counts, as those of a resample of groups do.
    """

    takes_argument = True
    where = "in every group"

    def __init__(self, data: Predictions, output: Output, metric: Metric) -> None:
        assert data.per
        self.column = data.per.column
        values, rows = _group_values(data.only(output).drop_zero_weights(), metric)
        if data.weights is not None:
            rows = np.flatnonzero(data.weights)[rows]
        defined = np.isfinite(values)
        self.undefined, self.values = int((~defined).sum()), values[defined]
        self.rows = rows[defined]
        """One row of each group that has a value."""
        self._own_weights = 1.0 if data.weights is None else data.weights[self.rows]

    def totals(self, weights: Array | None) -> Array:
        if weights is None:
            return self.values.sum() / np.float64(len(self.values))
        times = weights[..., self.rows] / self._own_weights
        return weighted_sum(self.values, times) / times.sum(axis=-1)

    def spread(self) -> Spread:
        sd = finite(self.values.std(ddof=1)) if len(self.values) > 1 else None
        return Spread(self.column, len(self.values), self.undefined, sd)


class MeanOverStrata(MeanOverGroups):
    """The same mean, where other weights apply to the rows within each stratum."""

    where = "in every stratum"

    def __init__(self, data: Predictions, output: Output, metric: Metric) -> None:
        super().__init__(data, output, metric)
        self._data, self._metric = replace(data.only(output), slices={}), metric

    @cached_property
    def strata(self) -> list[tuple[Array, Predictions]]:
        """The row numbers and the data of each stratum that has a value."""
        assert self._data.per
        codes, plain = self._data.per.codes, replace(self._data, per=None)
        members = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum())
        return [(members[code], plain.take(members[code])) for code in np.sort(codes[self.rows])]

    @cached_property
    def _summaries(self) -> list[tuple[Array, Summary, float]]:
        assert self._data.per
        values = self.values[np.argsort(self._data.per.codes[self.rows])]
        return [
            (rows, self._metric.prepare(own, own.output), value)
            for (rows, own), value in zip(self.strata, values, strict=True)
        ]

    def totals(self, weights: Array | None) -> Array:
        if weights is None or weights is self._data.weights:
            return self.values.sum() / np.float64(len(self.values))
        total = np.zeros(weights.shape[:-1])
        for rows, summary, own in self._summaries:
            values = self._metric.of(summary.totals(weights.take(rows, axis=-1)))
            # Leaving out a stratum that lost its value would add the spread between the strata.
            total += np.where(np.isfinite(values), values, own)
        return total / len(self.values)


def _group_values(data: Predictions, metric: Metric) -> tuple[Array, Array]:
    """Each group's value, and its first row.

    A model must not shed its hard groups by predicting a constant there, so those show no skill.
    """
    assert data.per
    if metric.part and metric.no_skill is not None:
        targets = map(data.one_target, range(len(data.targets)))
        found = [_group_values(target, metric.part) for target in targets]
        return np.mean([values for values, _ in found], axis=0), found[0][1]
    values, rows = (
        np.concatenate(arrays) for arrays in zip(*batched_values(data, metric), strict=True)
    )
    if metric.no_skill is not None and np.isnan(values).any():
        varies = [np.ptp(data.truth[own], axis=1) > 0 for own, _ in data.per.batches]
        values = np.where(np.isnan(values) & np.concatenate(varies), metric.no_skill, values)
    return values, rows


def batched_values(data: Predictions, metric: Metric) -> Iterator[tuple[Array, Array]]:
    """For each batch of groups, their values and their first rows."""
    assert data.per
    summary = metric.prepare(data, data.output)
    for rows, real in data.per.batches:
        weights = real * (1.0 if data.weights is None else data.weights[rows])
        totals = summary.group_totals(GroupBatch(rows, weights))
        if totals is not None:
            yield metric.of(totals), rows[:, 0]
            continue
        groups = (data.take(own[kept]) for own, kept in zip(rows, real, strict=True))
        values = [metric.of(metric.prepare(g, g.output).totals(g.weights)) for g in groups]
        yield np.array(values, float), rows[:, 0]
