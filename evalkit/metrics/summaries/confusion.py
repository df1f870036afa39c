"""Counts of right and wrong decisions."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from evalkit.metrics.summaries.base import (
    MOST_GROUP_TOTALS,
    GroupBatch,
    Summary,
    dense_ranks,
    select,
    tally,
    total_weight,
    weighted_sum,
)
from evalkit.predictions import MULTICLASS, MULTILABEL, Array, Output, Predictions

# With up to this many classes every pair gets a cell. With more, only the pairs that occur do.
_DENSE_CLASSES = 32
SUMS = ("tp", "fp", "fn", "total", "wrong", "squared_gaps")
"""The fields of Counts that rows add to."""


@dataclass(frozen=True, eq=False)
class Counts:
    """One-against-the-rest counts as (..., classes). In a binary task the last is positive."""

    tp: Array
    fp: Array
    fn: Array
    total: Array
    wrong: Array
    """The weight of the rows with any mistake."""
    squared_gaps: Array
    """The sum over rows of (true grade - decided grade) squared."""
    scale: Array
    fixed_classes: bool = False
    """Whether a class that never occurs still counts in a macro average, as label columns do."""

    @classmethod
    def binary(cls, cells: Array) -> "Counts":
        """From tn, tp, fn and fp along the first axis, without copying them."""
        last = np.moveaxis(cells, 0, -1)
        wrong = cells[2] + cells[3]
        total = cells[0] + cells[1] + wrong
        return cls(
            last[..., :2], last[..., 2:], last[..., :1:-1], total, wrong, wrong, np.arange(2.0)
        )

    @classmethod
    def of_pairs(cls, true: Array, decided: Array, weights: Array, scale: Array) -> "Counts":
        """From the weight of each (true class, decided class) pair."""
        missed = weights * (true != decided)
        return cls(
            tally(true, weights - missed, len(scale)),
            tally(decided, missed, len(scale)),
            tally(true, missed, len(scale)),
            weights.sum(axis=-1),
            missed.sum(axis=-1),
            weighted_sum((scale[true] - scale[decided]) ** 2, weights),
            scale,
        )

    @property
    def actual(self) -> Array:
        return self.tp + self.fn

    @property
    def decided(self) -> Array:
        return self.tp + self.fp

    def __add__(self, other: "Counts") -> "Counts":
        return replace(self, **{name: getattr(self, name) + getattr(other, name) for name in SUMS})


class Confusion(Summary):
    """Rows as cells of the confusion matrix or, for multilabel, as their hits and misses."""

    adds_up = True

    def __init__(self, data: Predictions, output: Output) -> None:
        decisions = data.decisions(output)
        self.scale, self.unordered = data.scale, data.task == MULTICLASS
        self.labelled = _LabelOutcomes(data, decisions) if data.task == MULTILABEL else None
        if self.labelled:
            return
        classes = len(self.scale)
        self.codes = data.truth.astype(np.intp if classes > _DENSE_CLASSES else np.int16)
        self.codes *= classes
        self.codes += decisions
        pairs = np.arange(min(classes, _DENSE_CLASSES) ** 2)
        if classes > _DENSE_CLASSES:
            pairs, self.codes = np.unique(self.codes, return_inverse=True)
        self.true, self.decided = np.divmod(pairs, classes)

    def totals(self, weights: Array | None) -> Counts:
        if self.labelled:
            return self.labelled.totals(weights)
        return self.cell_totals(tally(self.codes, weights, len(self.true)))

    def group_totals(self, batch: GroupBatch) -> Counts | None:
        if self.labelled:
            return self.labelled.group_totals(batch)
        codes, scale = self.codes[batch.rows], self.scale
        true, decided = self.true[codes], self.decided[codes]
        if self.unordered and len(scale) > (met := 2 * codes.shape[1]):
            # A small group meets few of the classes, and which ones they are does not matter.
            true, decided = np.hsplit(dense_ranks(np.hstack([true, decided])), 2)
            scale = scale[:met]
        return Counts.of_pairs(true, decided, batch.weights, scale)

    def cells(self) -> tuple[Array, int] | None:
        return None if self.labelled else (self.codes, len(self.true))

    def cell_totals(self, weights: Array) -> Counts:
        return Counts.of_pairs(self.true, self.decided, weights, self.scale)

    def along_rows(self, rates: Counts) -> Array:
        """For each row, the sum of `rates` over the counts that the row adds to."""
        if own := self.labelled:
            of_entries = np.concatenate([rates.fn, rates.fp, rates.tp])[own.codes]
            of_rows = rates.total + own.wrong * (rates.wrong + rates.squared_gaps)
            return of_rows + np.bincount(own.rows, of_entries, own.size)
        true, decided = self.true, self.decided
        gaps = (self.scale[true] - self.scale[decided]) ** 2
        missed = rates.fn[true] + rates.fp[decided] + rates.wrong + rates.squared_gaps * gaps
        return (rates.total + np.where(true == decided, rates.tp[true], missed))[self.codes]

    def matrix(self, weights: Array | None) -> Array:
        """The confusion matrix, a row a true class."""
        counts = np.zeros((len(self.scale), len(self.scale)))
        counts[self.true, self.decided] = tally(self.codes, weights, len(self.true))
        return counts


class _LabelOutcomes:
    """Every (row, label) that is true or decided. True negatives, the bulk, are never stored."""

    def __init__(self, data: Predictions, decisions: Array) -> None:
        self.size, self.scale = len(data), data.scale
        self.fixed_classes = isinstance(data.truth, np.ndarray)
        outcomes = data.truth + 2 * decisions  # 1: missed, 2: false alarm, 3: hit
        self.rows, labels = outcomes.nonzero()
        kinds = np.asarray(outcomes[self.rows, labels] if len(labels) else [], dtype=np.intp)
        self.codes = (kinds - 1) * len(self.scale) + labels
        self.wrong = (np.bincount(self.rows[kinds < 3], minlength=self.size) > 0).astype(float)

    @cached_property
    def _by_count(self) -> Any:
        """The rows behind each count, as a sparse matrix, which totals a resample in one pass."""
        from scipy.sparse import csr_array

        shape = 3 * len(self.scale), self.size
        return csr_array((np.ones(len(self.rows)), (self.codes, self.rows)), shape=shape)

    def totals(self, weights: Array | None) -> Counts:
        if weights is not None and weights.ndim == 2:
            counts = np.array([self._by_count @ line for line in weights])
        else:
            counts = tally(self.codes, select(weights, self.rows), 3 * len(self.scale))
        fn, fp, tp = np.split(counts, 3, axis=-1)
        wrong, total = weighted_sum(self.wrong, weights), total_weight(weights, self.size)
        return Counts(tp, fp, fn, total, wrong, wrong, self.scale, self.fixed_classes)

    def group_totals(self, batch: GroupBatch) -> Counts | None:
        (groups, places), cells = batch.rows.shape, 3 * len(self.scale)
        if groups * cells > MOST_GROUP_TOTALS:
            return None
        starts, ends = (np.searchsorted(self.rows, batch.rows.ravel() + step) for step in (0, 1))
        place = np.repeat(np.arange(len(starts)), ends - starts)
        entries = np.arange(len(place)) + (ends - (ends - starts).cumsum())[place]
        codes = place // places * cells + self.codes[entries]
        counts = tally(codes, batch.weights.ravel()[place], groups * cells).reshape(groups, cells)
        fn, fp, tp = np.split(counts, 3, axis=-1)
        wrong, total = weighted_sum(self.wrong[batch.rows], batch.weights), batch.weights.sum(-1)
        return Counts(tp, fp, fn, total, wrong, wrong, self.scale, self.fixed_classes)
