"""What is computed from one shard, in a form that adds up across shards."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from evalkit.errors import InputError
from evalkit.metrics import Measurement, Metric, Scorer
from evalkit.metrics.scoring import measurement
from evalkit.metrics.summaries.confusion import Confusion
from evalkit.predictions import BINARY, Array, Predictions, Unavailable
from evalkit.reading.convert.predictions import convert
from evalkit.reading.rows import Rows
from evalkit.scale.ranges import Scores, SpacedScores, sorted_runs
from evalkit.scale.survey import Answers, ShardRequest
from evalkit.schema import Schema
from evalkit.stats.slices import sliced


@dataclass(frozen=True)
class Tally:
    """One model's totals on one slice, which add up over shards. Mappings go by metric name."""

    rows: int = 0
    totals: Mapping[str, Any] = field(default_factory=dict)
    unavailable: Mapping[str, str] = field(default_factory=dict)
    caveats: Mapping[str, int] = field(default_factory=dict)
    matrix: Array | None = None
    positives: int = 0
    """The number of positive rows, in a binary task."""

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


Where = tuple[tuple[str, str], ...]
"""A slice's values, each with its name in --by; empty for all rows."""


class TallyKey(NamedTuple):
    where: Where
    model: str


@dataclass(frozen=True)
class ShardPlan:
    """All that is settled before a shard is scored."""

    schema: Schema
    slicings: Sequence[Sequence[str]]
    added: Sequence[Metric]
    """The metrics whose totals add up."""
    ranked: Sequence[Metric]
    ranked_models: Sequence[str]
    """The models with the scores that the `ranked` metrics need."""
    matrix: bool
    scores_per_task: int


@dataclass
class ShardTotals:
    """What a shard sends back. Its size does not grow with the rows, but for a thin sample."""

    answers: Answers = field(default_factory=dict)
    refusal: InputError | None = None
    """Why the rows do not fit the Schema, which may be the Schema's fault."""
    rows: int = 0
    left_out: int = 0
    tallies: dict[TallyKey, Tally] = field(default_factory=dict)
    samples: dict[Hashable, SpacedScores] = field(default_factory=dict)


def total_shard(work: tuple[ShardRequest, ShardPlan], number: int) -> ShardTotals:
    return score_shard(work, number)[0]


def score_shard(work: tuple[ShardRequest, ShardPlan], number: int) -> tuple[ShardTotals, Scores]:
    """The totals, and the sorted scores that stay behind."""
    (survey_pass, plan), scores = work, Scores()
    table, passed_over = survey_pass.open(number)
    if table is None:
        return ShardTotals(left_out=passed_over), scores
    answers = survey_pass.answers(table)
    rows = Rows([table], [survey_pass.source])
    try:
        whole = convert(rows, plan.schema)
    except InputError as refusal:
        return ShardTotals(answers, refusal), scores
    totals = ShardTotals(answers, rows=len(whole), left_out=passed_over + rows.left_out)
    del table, rows
    for where, part in _parts(whole, plan.slicings):
        data, overall = part.drop_zero_weights(), not where
        for name, output in data.models.items():
            key, scorer = TallyKey(where, name), Scorer(data, output)
            totals.tallies[key] = Tally.of(scorer, plan.added, overall, overall and plan.matrix)
            if name in plan.ranked_models and len(data):
                scores[key] = sorted_runs(data, output)
                totals.samples[key] = SpacedScores.of(scores[key], number, plan.scores_per_task)
    return totals, scores


def _parts(
    data: Predictions, slicings: Sequence[Sequence[str]]
) -> Iterator[tuple[Where, Predictions]]:
    if len(data):
        yield (), data
        for where, part in sliced(data, slicings):
            yield tuple(zip(where.by, where.values(), strict=True)), part
