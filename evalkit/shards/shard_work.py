"""What is computed from one shard, wherever that runs."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from evalkit.metrics import Metric, Scorer
from evalkit.predictions import Predictions
from evalkit.shards.excerpts import Excerpt
from evalkit.shards.pieces import Job, read_piece
from evalkit.shards.ranges import Sample, Scores, sorted_runs
from evalkit.shards.tallies import Tally
from evalkit.stats.slices import sliced

Where = tuple[tuple[str, str], ...]
"""A slice's columns and values; empty for all rows."""


class Key(NamedTuple):
    where: Where
    model: str


@dataclass(frozen=True)
class Plan:
    """All that is settled before a shard is scored."""

    job: Job
    excerpt: Excerpt
    inferences: tuple[Any, ...]
    slicings: Sequence[Sequence[str]]
    added: Sequence[Metric]
    """The metrics whose totals add up."""
    ranked: Sequence[Metric]
    ranked_models: Sequence[str]
    """Those with the scores that the `ranked` metrics need."""
    matrix: bool
    scores_a_task: int


@dataclass(frozen=True)
class ShardTotals:
    """What a shard sends back. Its size does not grow with the rows, but for a thin sample."""

    rows_read: int = 0
    rows: int = 0
    tallies: dict[Key, Tally] = field(default_factory=dict)
    samples: dict[Hashable, Sample] = field(default_factory=dict)


def digest_shard(plan: Plan, number: int) -> ShardTotals:
    return score_shard(plan, number)[0]


def score_shard(plan: Plan, number: int) -> tuple[ShardTotals, Scores]:
    """The digest, and the sorted scores that stay behind."""
    piece, scores = read_piece(plan.job, plan.excerpt, plan.inferences, number), Scores()
    if piece is None:
        return ShardTotals(), scores
    digest = ShardTotals(piece.rows_read, len(piece.data))
    for where, part in _parts(piece.data, plan.slicings):
        data, overall = part.drop_zero_weights(), not where
        for name, output in data.models.items():
            key, scorer = Key(where, name), Scorer(data, output)
            digest.tallies[key] = Tally.of(scorer, plan.added, overall, overall and plan.matrix)
            if name in plan.ranked_models and len(data):
                scores[key] = sorted_runs(data, output)
                digest.samples[key] = Sample.of(scores[key], number, plan.scores_a_task)
    return digest, scores


def _parts(
    data: Predictions, slicings: Sequence[Sequence[str]]
) -> Iterator[tuple[Where, Predictions]]:
    if len(data):
        yield (), data
        for where, part in sliced(data, slicings):
            yield tuple(where.items()), part
