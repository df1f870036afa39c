"""Summaries of how scores order the rows. Tied scores always form one block."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from evalkit.metrics.summaries.base import (
    MOST_GROUP_TOTALS,
    GroupBatch,
    Summary,
    dense_ranks,
    tally,
    weight_above,
    weighted_sum,
)
from evalkit.metrics.summaries.levels import level_sums
from evalkit.parallel import thread_map, thread_slices
from evalkit.predictions import BINARY, MULTILABEL, Array, Output, Predictions

_RUN_ROWS = 1 << 16


@dataclass(frozen=True, eq=False)
class RankCounts:
    """Weights around each distinct score of a positive row, from the highest down.

    Formulas are sums over these blocks, so disjoint ranges of scores contribute separately once
    each knows the totals and what lies above it.
    """

    positives: Array
    tied: Array
    """Negatives with the same score."""
    above: Array
    """Negatives with a higher score."""
    all_positives: Array
    all_negatives: Array
    earlier_positives: float = 0.0
    """Positives above the first block, when this is one range of many."""

    @classmethod
    def of_levels(cls, positives: Array, negatives: Array) -> "RankCounts":
        """From each class's weight at every score, falling, whether or not it has a positive."""
        above = np.zeros_like(negatives)
        np.cumsum(negatives[..., :-1], axis=-1, out=above[..., 1:])
        totals = positives.sum(axis=-1), above[..., -1] + negatives[..., -1]
        return cls(positives, negatives, above, *totals)

    def rate_gaps(self) -> Array:
        """TPR - FPR just before each block, and then just after each: its extremes lie there."""
        found = self.positives.cumsum(axis=-1) + self.earlier_positives
        hits = np.concatenate([found - self.positives, found], axis=-1)
        alarms = np.concatenate([self.above, self.above + self.tied], axis=-1)
        return hits / self.all_positives[..., None] - alarms / self.all_negatives[..., None]


class Ranking:
    """One score for each row, and whether the row is positive."""

    def __init__(self, scores: Array, positive: Array) -> None:
        self.scores, self.positive = scores, positive
        ordered = _sorted(scores, positive)
        starts = np.flatnonzero(run_starts(ordered))
        self.levels = ordered[starts]
        self.sizes = np.diff(starts, append=len(ordered))

    def counts(self, weights: Array | None) -> RankCounts:
        if weights is not None:
            return self.cell_counts(tally(self.codes, weights, self.cell_count))
        rows, positives = len(self.scores), float(self.sizes.sum())
        parts = thread_map(self._negatives_around, thread_slices(rows), rows)
        tied, above = (reduce(np.add, counts)[::-1] for counts in zip(*parts, strict=True))
        sizes = self.sizes[::-1].astype(float)
        return RankCounts(sizes, tied, above, np.asarray(positives), np.asarray(rows - positives))

    def _negatives_around(self, rows: slice) -> tuple[Array, Array]:
        """How many of these rows' negatives are at each level, and how many above it."""
        # Sorting each class's values is several times faster than ordering the rows.
        negatives = _sorted(self.scores[rows], ~self.positive[rows])
        up_to = np.searchsorted(negatives, self.levels, side="right")
        tied = np.zeros(len(up_to))
        if len(negatives):
            shared = np.flatnonzero(negatives[up_to - 1] == self.levels)
            tied[shared] = up_to[shared] - np.searchsorted(negatives, self.levels[shared])
        return tied, float(len(negatives)) - up_to

    def group_counts(self, batch: GroupBatch) -> RankCounts:
        codes = dense_ranks(-self.scores[batch.rows])
        own = batch.weights * self.positive[batch.rows]
        positives, tied = (tally(codes, w, codes.shape[1]) for w in (own, batch.weights - own))
        return RankCounts.of_levels(positives, tied)

    @property
    def cell_count(self) -> int:
        return 3 * len(self.levels) + 1

    @cached_property
    def codes(self) -> Array:
        """Cells: each block's positives, its tied negatives, then the negatives between blocks."""
        blocks = len(self.levels)
        order = np.argsort(self.scores)
        scores = self.scores[order]
        up_to = np.searchsorted(self.levels, scores, side="right")
        tied = np.append(np.nan, self.levels)[up_to] == scores
        codes = np.empty(len(order), dtype=np.intp)
        codes[order] = blocks - up_to + blocks * np.where(self.positive[order], 0, 2 - tied)
        return codes

    def cell_counts(self, weights: Array) -> RankCounts:
        blocks = len(self.levels)
        positives, tied = weights[..., :blocks], weights[..., blocks : 2 * blocks]
        gaps = weights[..., 2 * blocks :].copy()
        gaps[..., 1:] += tied
        above = gaps.cumsum(axis=-1, out=gaps)
        return RankCounts(positives, tied, above[..., :-1], positives.sum(axis=-1), above[..., -1])


class Ranks(Summary):
    """A ranking for the positive class, or one for each class or label against the rest."""

    def __init__(self, data: Predictions, output: Output) -> None:
        self.rankings = [Ranking(*column) for column in one_against_rest(data, output)]

    def totals(self, weights: Array | None) -> list[RankCounts]:
        return [ranking.counts(weights) for ranking in self.rankings]

    def group_totals(self, batch: GroupBatch) -> list[RankCounts]:
        return [ranking.group_counts(batch) for ranking in self.rankings]

    @classmethod
    def side_by_side(cls, data: Predictions) -> Callable[[Array], list[RankCounts]]:
        positive, weights = data.truth == 1, 1.0 if data.weights is None else data.weights
        of_classes = weights * positive, weights * ~positive

        def totals(scores: Array) -> list[RankCounts]:
            if data.weights is None and scores.min() >= 0:
                return [_sorted_counts(scores, positive)]
            return [RankCounts.of_levels(*level_sums(-scores, *of_classes))]

        return totals

    def cells(self) -> tuple[Array, int] | None:
        first = self.rankings[0]
        return (first.codes, first.cell_count) if len(self.rankings) == 1 else None

    def cell_totals(self, weights: Array) -> list[RankCounts]:
        return [self.rankings[0].cell_counts(weights)]


def untied_counts(keys: Array) -> tuple[RankCounts, Array]:
    """The counts of many outputs if no rows were tied, and the positives' places in the flat keys.

    Keys are (outputs, rows), from the highest score down. They are even for the positive rows.
    """
    (outputs, rows), last_bytes = keys.shape, keys.astype(np.uint8)
    found = np.flatnonzero((last_bytes & 1) == 0)
    count = len(found) // outputs
    places = found.reshape(outputs, count)
    above = places - np.arange(count, dtype=float)
    above -= rows * np.arange(outputs, dtype=float)[:, None]
    totals = np.asarray(float(count)), np.asarray(float(rows - count))
    return RankCounts(np.ones(count), np.zeros(count), above, *totals), places


def _sorted_counts(scores: Array, positive: Array) -> RankCounts:
    """The counts of many outputs. Tied positives count at the last of them, and the rest as 0.

    No score may be negative. Then its bits rise with it, and the sign's bit is free for the class.
    """
    keys = scores.view(np.uint64) << 1
    keys ^= ~positive.astype(np.uint64)
    keys.sort()
    untied, places = untied_counts(keys)
    flat = keys.ravel()
    if (flat.take(places + 1, mode="clip") - flat.take(places) > 1).all():
        return untied
    starts = run_starts(flat)
    starts[:: keys.shape[1]] = True
    edges = np.append(np.flatnonzero(starts), len(flat))
    sizes, heads = np.diff(edges), flat.take(edges[:-1])
    blocks = np.flatnonzero((heads & 1) == 0)
    # The run after a block holds its tied negatives, if it has the same score and output.
    beside = (heads.take(blocks + 1, mode="clip") ^ heads.take(blocks)) == 1
    beside &= edges.take(blocks + 1) % keys.shape[1] > 0
    positives, tied = np.zeros((2, places.size))
    last = sizes.take(blocks).cumsum() - 1
    positives[last], tied[last] = sizes.take(blocks), sizes.take(blocks + 1, mode="clip") * beside
    return replace(
        untied, positives=positives.reshape(places.shape), tied=tied.reshape(places.shape)
    )


@dataclass(frozen=True, eq=False)
class PairwiseWins:
    wins: Array
    """(..., i, j): the weight of pairs in which score i puts a row of class i above one of j."""
    sizes: Array


class ClassPairs(Summary):
    """Each class against each other class, in one pass over the rows for each class."""

    def __init__(self, data: Predictions, output: Output) -> None:
        self.truth = data.truth
        columns = one_against_rest(data, output)
        if data.task == BINARY:
            columns.insert(0, (-columns[0][0], ~columns[0][1]))
        self.columns = [(np.unique(s, return_inverse=True)[1], own) for s, own in columns]

    def totals(self, weights: Array | None) -> PairwiseWins:
        weights = np.ones(len(self.truth)) if weights is None else weights
        return self._wins(self.truth, self.columns, weights)

    def group_totals(self, batch: GroupBatch) -> PairwiseWins | None:
        if len(batch.rows) * len(self.columns) ** 2 > MOST_GROUP_TOTALS:
            return None
        return self._wins(self.truth[batch.rows], _in_groups(self.columns, batch), batch.weights)

    @staticmethod
    def _wins(truth: Array, columns: list[tuple[Array, Array]], weights: Array) -> PairwiseWins:
        classes, wins = len(columns), []
        for codes, own in columns:
            wins.append(tally(truth, weights * weight_above(codes, weights * own), classes))
        return PairwiseWins(np.stack(wins, axis=-2), tally(truth, weights, classes))


@dataclass(frozen=True, eq=False)
class Levels:
    """For each class, the weight and the positives at each distinct score, rising."""

    columns: list[tuple[Array, Array]]
    squared_errors: Array
    weight: Array
    terms: int
    """What a sum over the columns is divided by."""


class ScoreLevels(Summary):
    def __init__(self, data: Predictions, output: Output) -> None:
        data.probabilities(output)  # Raises Unavailable for raw scores.
        columns = one_against_rest(data, output)
        self.columns = [(np.unique(s, return_inverse=True)[1], own) for s, own in columns]
        self.errors: Array = np.sum([(scores - own) ** 2 for scores, own in columns], axis=0)
        self.terms = len(columns) if data.truth.ndim == 2 else 1

    def totals(self, weights: Array | None) -> Levels:
        each = np.ones(len(self.errors)) if weights is None else weights
        return self._levels(self.errors, self.columns, each)

    def group_totals(self, batch: GroupBatch) -> Levels:
        return self._levels(self.errors[batch.rows], _in_groups(self.columns, batch), batch.weights)

    def _levels(self, errors: Array, columns: list[tuple[Array, Array]], weights: Array) -> Levels:
        levels = [
            (tally(codes, weights, codes.max() + 1), tally(codes, weights * own, codes.max() + 1))
            for codes, own in columns
        ]
        return Levels(levels, weighted_sum(errors, weights), weights.sum(axis=-1), self.terms)


def _in_groups(columns: list[tuple[Array, Array]], batch: GroupBatch) -> list[tuple[Array, Array]]:
    """Each class's (rank of the score, is positive), with the ranks taken within each group."""
    return [(dense_ranks(codes[batch.rows]), own[batch.rows]) for codes, own in columns]


def one_against_rest(data: Predictions, output: Output) -> list[tuple[Array, Array]]:
    """(scores, is positive) for the positive class, or for each class or label."""
    scores = data.class_scores(output)
    if data.task == BINARY:
        return [(scores, data.truth == 1)]
    if data.task == MULTILABEL:
        return list(zip(scores.T, np.ascontiguousarray(data.truth.T == 1), strict=True))
    return [(column, data.truth == k) for k, column in enumerate(scores.T)]


def run_starts(ordered: Array) -> Array:
    """True at the first of each run of equal values."""
    starts = np.ones(len(ordered), dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:])
    return starts


def _sorted(scores: Array, chosen: Array) -> Array:
    values, filled = np.empty(np.count_nonzero(chosen), scores.dtype), 0
    # Positions are found without a branch for each row, which makes this twice as fast as a mask.
    for at in range(0, len(scores), _RUN_ROWS):
        taken = scores[at : at + _RUN_ROWS][np.flatnonzero(chosen[at : at + _RUN_ROWS])]
        values[filled : filled + len(taken)] = taken
        filled += len(taken)
    values.sort()
    return values
