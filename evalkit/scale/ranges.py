"""Exact metrics of ranks with no one holding all scores: each task takes a range of them.

Every shard sorts its scores and keeps them. A sample of them sets the ranges. A task gathers one
range from all shards, with the weight that lies above it, and applies the metric's own formula.
"""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from evalkit.metrics import Metric
from evalkit.metrics.summaries.ranks import RankCounts, Ranking, one_against_rest, run_starts
from evalkit.predictions import Array, Output, Predictions

SCORES_PER_TASK = 2_000_000
_SAMPLES_PER_TASK = 500
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


@dataclass(frozen=True)
class SortedRun:
    """Rising scores of one shard's positive, or negative, rows."""

    scores: Array
    weights: Array | None
    total: float
    above: float = 0.0
    """The weight of the higher scores that were cut off."""

    @classmethod
    def sorting(cls, scores: Array, weights: Array | None) -> "SortedRun":
        if weights is None:
            scores = np.sort(scores)
        else:
            order = np.argsort(scores, kind="stable")
            scores, weights = scores[order], weights[order]
        total = float(len(scores) if weights is None else weights.sum())
        # A block of ties cannot be divided among ranges, so a large one is folded into a weight.
        large = len(scores) // 1000 + 1
        if (scores[large:] == scores[:-large]).any():
            starts = np.flatnonzero(run_starts(scores))
            each = np.ones(len(scores)) if weights is None else weights
            scores, weights = scores[starts], np.add.reduceat(each, starts)
        return cls(scores, weights, total)

    def between(self, low: float, high: float) -> "SortedRun":
        start, end = np.searchsorted(self.scores, (low, high))
        # The part is copied, so that the whole run can be freed.
        scores = self.scores[start:end].copy()
        if self.weights is None:
            return SortedRun(scores, None, self.total, float(len(self.scores) - end))
        return SortedRun(
            scores, self.weights[start:end].copy(), self.total, self.weights[end:].sum()
        )


Runs = list[tuple[SortedRun, SortedRun]]
"""The positives and the negatives of each class."""


class Scores(dict[Hashable, Runs]):
    """The runs of each model on each slice."""

    def __sizeof__(self) -> int:
        """Dask places and spills data by its size."""
        runs = (run for classes in self.values() for pair in classes for run in pair)
        return sum(run.scores.nbytes * (1 if run.weights is None else 2) for run in runs)


def sorted_runs(data: Predictions, output: Output) -> Runs:
    def run(scores: Array, chosen: Array) -> SortedRun:
        return SortedRun.sorting(
            scores[chosen], None if data.weights is None else data.weights[chosen]
        )

    return [(run(scores, own), run(scores, ~own)) for scores, own in one_against_rest(data, output)]


@dataclass(frozen=True)
class SpacedScores:
    """Evenly spaced scores of each class, and how many they stand for in all."""

    scores: list[Array]
    size: int

    @classmethod
    def of(cls, classes: Runs, shard: int, scores_per_task: int) -> "SpacedScores":
        step = max(scores_per_task // _SAMPLES_PER_TASK, 1)
        # Shards start at different places, or small ones would all give their lowest score.
        start = int(shard * _GOLDEN_RATIO % 1 * step)
        return cls(
            [np.concatenate([run.scores[start::step] for run in pair]) for pair in classes],
            sum(len(run.scores) for pair in classes for run in pair),
        )


@dataclass(frozen=True)
class Range:
    """Each class's scores from `low` up to but not including `high`."""

    key: Hashable
    low: Array
    high: Array


def divide(
    samples: Mapping[Hashable, list[SpacedScores]], scores_per_task: int
) -> list[list[Range]]:
    """The ranges of each task. Small slices share a task."""
    tasks: list[list[Range]] = []
    room = 0
    for key, parts in samples.items():
        size = sum(part.size for part in parts)
        count = math.ceil(size / scores_per_task)
        by_class = zip(*(part.scores for part in parts), strict=True)
        edges = np.array([_edges(np.concatenate(scores), count) for scores in by_class])
        for low, high in pairwise(edges.T):
            if room < size // count:
                tasks.append([])
                room = scores_per_task
            tasks[-1].append(Range(key, low, high))
            room -= size // count
    return tasks


def _edges(sample: Array, count: int) -> Array:
    ordered = np.sort(sample) if len(sample) else np.zeros(1)
    return np.concatenate(
        [[-np.inf], ordered[np.arange(1, count) * len(ordered) // count], [np.inf]]
    )


def split_by_range(scores: Scores, ranges: Sequence[Range]) -> Scores:
    """One shard's part of one task, keyed by the place of each range in it."""
    return Scores(
        {
            at: [
                (positives.between(low, high), negatives.between(low, high))
                for (positives, negatives), low, high in zip(
                    scores[span.key], span.low, span.high, strict=True
                )
            ]
            for at, span in enumerate(ranges)
            if span.key in scores
        }
    )


@dataclass(frozen=True)
class RangeTerm:
    """What a range adds to a metric. The formulas are a constant plus a sum, or a maximum."""

    constant: float
    added: float
    undefined_classes: int


def range_terms(
    metrics: Sequence[Metric], ranges: Sequence[Range], *parts: Scores
) -> list[dict[str, RangeTerm]]:
    """What each of a task's ranges adds to each metric, given every shard's part of it."""
    found = []
    for at in range(len(ranges)):
        by_class = zip(*(part[at] for part in parts if at in part), strict=True)
        classes = [_counts(pairs) for pairs in by_class]
        found.append(dict(_shares(metrics, classes)))
    return found


def _shares(
    metrics: Sequence[Metric], classes: list[RankCounts]
) -> Iterator[tuple[str, RangeTerm]]:
    none = np.zeros(0)
    blockless = [replace(counts, positives=none, tied=none, above=none) for counts in classes]
    for metric in metrics:
        constant = float(metric.of(blockless))
        undefined = sum(not np.isfinite(metric.of([counts])) for counts in blockless)
        yield metric.name, RangeTerm(constant, float(metric.of(classes)) - constant, undefined)


def _counts(pairs: Sequence[tuple[SortedRun, SortedRun]]) -> RankCounts:
    positives, negatives = zip(*pairs, strict=True)
    runs: tuple[SortedRun, ...] = positives + negatives
    scores = np.concatenate([run.scores for run in runs])
    positive = np.zeros(len(scores), bool)
    positive[: sum(len(run.scores) for run in positives)] = True
    weights = None
    if any(run.weights is not None for run in runs):
        each = [np.ones(len(run.scores)) if run.weights is None else run.weights for run in runs]
        weights = np.concatenate(each)
    counts = Ranking(scores, positive).counts(weights)
    return replace(
        counts,
        above=counts.above + math.fsum(run.above for run in negatives),
        earlier_positives=math.fsum(run.above for run in positives),
        all_positives=np.asarray(math.fsum(run.total for run in positives)),
        all_negatives=np.asarray(math.fsum(run.total for run in negatives)),
    )


def combined(metric: Metric, parts: Sequence[RangeTerm]) -> float:
    """A metric's value, from the shares of all its ranges."""
    added = [part.added for part in parts]
    return math.fsum([parts[0].constant, *([max(added)] if metric.is_maximum else added)])
