"""One model's totals on some rows, in a form that adds up across shards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evalkit.metrics import Measurement, Metric, Scorer
from evalkit.metrics.scoring import measurement
from evalkit.metrics.summaries.confusion import Confusion
from evalkit.predictions import BINARY, Array, Unavailable


@dataclass(frozen=True)
class Tally:
    """Everything is keyed by the name of a metric."""

    rows: int = 0
    totals: Mapping[str, Any] = field(default_factory=dict)
    unavailable: Mapping[str, str] = field(default_factory=dict)
    caveats: Mapping[str, int] = field(default_factory=dict)
    matrix: Array | None = None
    positives: int = 0
    """It counts only in a binary task."""

    @classmethod
    def of(cls, scorer: Scorer, metrics: Sequence[Metric], caveats: bool, matrix: bool) -> "Tally":
        """Total a scorer's rows. A confusion `matrix` needs a metric of decisions."""
        if not len(scorer.data):
            return cls()
        totals, unavailable, cells = {}, {}, None
        for metric in metrics:
            try:
                totals[metric.name] = scorer.totals(metric)
            except Unavailable as reason:
                unavailable[metric.name] = str(reason)
                continue
            if (
                matrix
                and cells is None
                and isinstance(summary := scorer.summary(metric), Confusion)
            ):
                cells = summary.matrix(scorer.data.weights)
        counts = {metric.name: scorer.caveat_count(metric) for metric in metrics if caveats}
        data = scorer.data
        positives = int(np.count_nonzero(data.truth)) if data.task == BINARY else 0
        return cls(len(data), totals, unavailable, counts, cells, positives)

    def __add__(self, other: "Tally") -> "Tally":
        if not (self.rows and other.rows):
            return self if self.rows else other
        with np.errstate(all="ignore"):
            return Tally(
                self.rows + other.rows,
                {name: totals + other.totals[name] for name, totals in self.totals.items()},
                self.unavailable,
                {name: count + other.caveats[name] for name, count in self.caveats.items()},
                None if self.matrix is None else self.matrix + other.matrix,
                self.positives + other.positives,
            )

    def measure(self, metric: Metric) -> Measurement:
        if not self.rows:
            return Measurement(None, "there are no rows")
        if metric.name in self.unavailable:
            return Measurement(None, self.unavailable[metric.name])
        return measurement(metric, float(metric.of(self.totals[metric.name])))
