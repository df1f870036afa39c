"""What is computed from one shard, wherever that runs."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from evalkit.errors import InputError
from evalkit.metrics import Metric, Scorer
from evalkit.predictions import Predictions
from evalkit.reading.convert.predictions import convert
from evalkit.reading.rows import Rows
from evalkit.schema import Schema
from evalkit.shards.ranges import Sample, Scores, sorted_runs
from evalkit.shards.survey import Answers, Pass
from evalkit.shards.tallies import Tally
from evalkit.stats.slices import sliced

Where = tuple[tuple[str, str], ...]
"""A slice's values, each with its name in --by; empty for all rows."""


class Key(NamedTuple):
    where: Where
    model: str


@dataclass(frozen=True)
class Plan:
    """All that is settled before a shard is scored."""

    schema: Schema
    slicings: Sequence[Sequence[str]]
    added: Sequence[Metric]
    """The metrics whose totals add up."""
    ranked: Sequence[Metric]
    ranked_models: Sequence[str]
    """The models with the scores that the `ranked` metrics need."""
    matrix: bool
    scores_a_task: int


@dataclass
class ShardTotals:
    """What a shard sends back. Its size does not grow with the rows, but for a thin sample."""

    answers: Answers = field(default_factory=dict)
    refusal: InputError | None = None
    """Why the rows do not fit the Schema, which may be the Schema's fault."""
    rows: int = 0
    left_out: int = 0
    tallies: dict[Key, Tally] = field(default_factory=dict)
    samples: dict[Hashable, Sample] = field(default_factory=dict)


def total_shard(work: tuple[Pass, Plan], number: int) -> ShardTotals:
    return score_shard(work, number)[0]


def score_shard(work: tuple[Pass, Plan], number: int) -> tuple[ShardTotals, Scores]:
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
            key, scorer = Key(where, name), Scorer(data, output)
            totals.tallies[key] = Tally.of(scorer, plan.added, overall, overall and plan.matrix)
            if name in plan.ranked_models and len(data):
                scores[key] = sorted_runs(data, output)
                totals.samples[key] = Sample.of(scores[key], number, plan.scores_a_task)
    return totals, scores


def _parts(
    data: Predictions, slicings: Sequence[Sequence[str]]
) -> Iterator[tuple[Where, Predictions]]:
    if len(data):
        yield (), data
        for where, part in sliced(data, slicings):
            yield tuple(zip(where.by, where.values(), strict=True)), part
