"""Apply metrics to one model's output, preparing each summary once."""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from evalkit.errors import counted
from evalkit.findings import Notice, Runs, Spread, finite
from evalkit.metrics.parts import MeanOverGroups, MeanOverStrata, over_parts
from evalkit.metrics.registry import Metric
from evalkit.metrics.summaries.base import Summary
from evalkit.predictions import Array, Output, Predictions, Unavailable


class Measurement(NamedTuple):
    value: float | None
    undefined: str | None = None


def measurement(metric: Metric, value: float) -> Measurement:
    """A formula's outcome, with the reason when it is no number."""
    if math.isfinite(value):
        # Rounding can carry a weighted ratio just past its bound. Adding 0 turns -0.0 into 0.0.
        low, high = metric.bounds
        return Measurement(min(max(value, low), high) + 0.0)
    return Measurement(None, metric.undefined or "the values are too large for float64")


class Scorer:
    """Measures one model on one set of rows, as a mean over any targets, groups and runs.

    A summary and its totals are of a single run, so code that reads them goes through `runs`.
    """

    def __init__(self, data: Predictions, output: Output) -> None:
        self.data, self.output = data, output
        self._summaries: dict[tuple[Any, ...], Summary] = {}
        self._totals: dict[tuple[Any, ...], Any] = {}
        self._remembered: dict[Hashable, Any] = {}
        self._runs = [Scorer(data, run) for run in output.runs]

    @property
    def runs(self) -> "list[Scorer]":
        """A scorer for each run. Most models have one."""
        return self._runs or [self]

    def summary(self, metric: Metric) -> Summary:
        if self._runs:
            return self._runs[0].summary(metric)
        if metric.plan not in self._summaries:
            self._summaries[metric.plan] = metric.prepare(self.data, self.output)
        return self._summaries[metric.plan]

    def totals(self, metric: Metric) -> Any:
        """The summary's totals under the rows' own weights."""
        if metric.plan not in self._totals:
            with np.errstate(all="ignore"):
                self._totals[metric.plan] = self.summary(metric).totals(self.data.weights)
        return self._totals[metric.plan]

    def remembered(self, key: Hashable, work: Callable[[], Any]) -> Any:
        """Work on this model alone is done once, however many models it is compared with."""
        if key not in self._remembered:
            self._remembered[key] = work()
        return self._remembered[key]

    def measure(self, metric: Metric) -> Measurement:
        if not len(self.data):
            return Measurement(None, "there are no rows")
        if self.data.weights is not None and not self.data.weights.any():
            return Measurement(None, "every row has weight 0")
        if self._runs:
            return self._mean_of_runs(metric)
        metric = over_parts(metric, self.data)
        try:
            return measurement(metric, float(metric.of(self.totals(metric))))
        except Unavailable as reason:
            return Measurement(None, str(reason))

    def _mean_of_runs(self, metric: Metric) -> Measurement:
        found = [run.measure(metric) for run in self._runs]
        values = [each.value for each in found if each.value is not None]
        if len(values) == len(found):
            return measurement(metric, sum(sorted(values)) / len(values))
        at, reason = next((at, m.undefined) for at, m in enumerate(found, 1) if m.undefined)
        return Measurement(None, f"in run {at}, {reason}" if values else reason)

    def run_spread(self, metric: Metric) -> Runs | None:
        if not self._runs:
            return None
        # Measured from the first run, equal values have a spread of exactly 0.
        gaps = np.array([run.value(metric) for run in self._runs]) - self._runs[0].value(metric)
        sd = math.hypot(*(gaps - gaps.mean())) / math.sqrt(len(gaps) - 1)
        return Runs(len(gaps), finite(sd))

    def value(self, metric: Metric) -> float:
        """The value, or NaN."""
        value = self.measure(metric).value
        return math.nan if value is None else value

    def groups(self, metric: Metric) -> MeanOverGroups | None:
        """The metric's value in each group of --per, if the model can give it at all."""
        if not self.data.per or not len(self.data.drop_zero_weights()):
            return None
        try:
            summary = self.summary(over_parts(metric, self.data))
        except Unavailable:
            return None
        assert isinstance(summary, MeanOverGroups)
        return summary

    def strata(self, metric: Metric) -> "list[tuple[Array, Scorer]]":
        """The row numbers and a scorer of each stratum in which the metric has a value."""
        summary = self.groups(metric)
        assert isinstance(summary, MeanOverStrata)
        return [(rows, Scorer(own, own.output)) for rows, own in summary.strata]

    def spread(self, metric: Metric) -> Spread | None:
        if not self.data.per:
            return None
        if spreads := [groups.spread() for run in self.runs if (groups := run.groups(metric))]:
            sds = [each.sd for each in spreads if each.sd is not None]
            fewest = min(spreads, key=lambda each: each.groups)
            return replace(fewest, sd=sum(sds) / len(sds) if sds else None)
        return Spread(self.data.per.column, 0, len(np.unique(self.data.per.codes)), None)

    def by_target(self, metric: Metric) -> dict[str, float | None] | None:
        """Each target's own value, if there are several."""
        values = {}
        for at, name in enumerate(self.data.targets):
            runs = [self.data.only(run.output).one_target(at) for run in self.runs]
            values[name] = finite(sum(Scorer(r, r.output).value(metric) for r in runs) / len(runs))
        return values or None

    def caveat_count(self, metric: Metric) -> int:
        """How many rows or classes the metric clipped or left out."""
        if metric.caveat is None:
            return 0
        if self._runs:
            return max(run.caveat_count(metric) for run in self._runs)
        data = self.data.only(self.output).drop_zero_weights()
        if not len(data):
            return 0
        try:
            with np.errstate(all="ignore"):
                return metric.caveat.count(data, data.output, *metric.arguments)
        except Unavailable:
            return 0

    def caveats(self, metrics: Iterable[Metric], model: str) -> list[Notice]:
        notices = []
        for metric in metrics:
            notices += caveat_notices(metric, model, self.caveat_count(metric))
            if (spread := self.spread(metric)) and spread.groups and spread.undefined:
                reason = metric.undefined if metric.no_skill is None else "the truth is constant"
                message = (
                    f"For {model}, {metric.name} left out {spread.undefined:,} of the "
                    f"{spread.groups + spread.undefined:,} groups of {spread.column}, in which "
                    f"{reason or 'it has no value'}."
                )
                notices.append(Notice("groups_left_out", message))
        return notices


def caveat_notices(metric: Metric, model: str, count: int) -> list[Notice]:
    if not (metric.caveat and count):
        return []
    what = metric.caveat.message.format(counted(count, *metric.caveat.noun))
    return [Notice(metric.caveat.code, f"For {model}, {metric.name} {what}.")]
