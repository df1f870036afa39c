"""Apply metrics to one model's output, preparing each summary once."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from evalkit.errors import counted
from evalkit.findings import Notice, Spread
from evalkit.metrics.parts import MeanOverGroups, over_parts
from evalkit.metrics.registry import Metric
from evalkit.metrics.summaries.base import Summary
from evalkit.predictions import Output, Predictions, Unavailable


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
    """Measures one model on one set of rows, as a mean over their targets and groups, if any."""

    def __init__(self, data: Predictions, output: Output) -> None:
        self.data, self.output = data, output
        self._summaries: dict[tuple[Any, ...], Summary] = {}
        self._totals: dict[tuple[Any, ...], Any] = {}

    def summary(self, metric: Metric) -> Summary:
        if metric.plan not in self._summaries:
            self._summaries[metric.plan] = metric.prepare(self.data, self.output)
        return self._summaries[metric.plan]

    def totals(self, metric: Metric) -> Any:
        """The summary's totals under the rows' own weights."""
        if metric.plan not in self._totals:
            with np.errstate(all="ignore"):
                self._totals[metric.plan] = self.summary(metric).totals(self.data.weights)
        return self._totals[metric.plan]

    def measure(self, metric: Metric) -> Measurement:
        if not len(self.data):
            return Measurement(None, "there are no rows")
        if self.data.weights is not None and not self.data.weights.any():
            return Measurement(None, "every row has weight 0")
        metric = over_parts(metric, self.data)
        try:
            return measurement(metric, float(metric.of(self.totals(metric))))
        except Unavailable as reason:
            return Measurement(None, str(reason))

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

    def spread(self, metric: Metric) -> Spread | None:
        if not self.data.per:
            return None
        if groups := self.groups(metric):
            return groups.spread()
        return Spread(self.data.per.column, 0, len(np.unique(self.data.per.codes)), None)

    def by_target(self, metric: Metric) -> dict[str, float | None] | None:
        """Each target's own value, if there are several."""
        data = self.data.only(self.output)
        parts = {name: data.one_target(at) for at, name in enumerate(data.targets)}
        values = {name: Scorer(p, p.output).measure(metric).value for name, p in parts.items()}
        return values or None

    def caveat_count(self, metric: Metric) -> int:
        """How many rows or classes the metric clipped or left out."""
        if metric.caveat is None:
            return 0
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
