"""A sample as an oracle reads it, worked out without evalkit."""

from functools import cached_property

import numpy as np

from evalkit.predictions import BINARY, MULTILABEL, RANKING, REGRESSION
from tests.metrics.samples import gains_of_run


class Plain:
    def __init__(self, sample):
        self.layout, self.task, self.rows = sample.layout, sample.layout.task, sample.rows
        self.weights = np.ones(len(self.rows)) if sample.weights is None else sample.weights
        self.truth = np.array([row.truth for row in self.rows])

    def mean(self, values):
        """The weighted mean of one value a row, leaving out each None."""
        kept = [(v, w) for v, w in zip(values, self.weights, strict=True) if v is not None]
        return sum(v * w for v, w in kept) / sum(w for _, w in kept) if kept else None

    @cached_property
    def scores(self):
        return np.array([row.scores for row in self.rows])

    @cached_property
    def true_values(self):
        return self.truth if self.task == REGRESSION else np.take(self.layout.scale, self.truth)

    @cached_property
    def values(self):
        return self.scores if self.scores.ndim == 1 else self.scores @ self.layout.scale

    @cached_property
    def decided(self):
        return np.array([self._decision(row) for row in self.rows])

    @cached_property
    def columns(self):
        """(0/1 truth, scores) of the positive class, or of each class or label."""
        if self.task == BINARY:
            return [(self.truth, self.scores)]
        flags = np.array([self._flags(row) for row in self.rows])
        return list(zip(flags.T, self.scores.T, strict=True))

    @cached_property
    def lists(self):
        """For each row, the relevance at each rank, and all its relevances in falling order."""
        lists = []
        for row in self.rows:
            judged, run = row.truth, row.scores
            if self.task != RANKING:
                judged = {at: 1 for at, flag in enumerate(self._flags(row)) if flag}
                run = sorted(range(len(run)), key=run.__getitem__, reverse=True)
            lists.append((gains_of_run(judged, run), sorted(judged.values(), reverse=True)))
        return lists

    def _flags(self, row):
        if self.task == MULTILABEL:
            return row.truth
        return [int(at == row.truth) for at in range(self.layout.classes)]

    def _decision(self, row):
        if row.decision is not None:
            return row.decision
        if self.task in (BINARY, MULTILABEL):
            return (np.array(row.scores) >= 0.5).astype(int)
        if isinstance(row.scores, list):
            return row.scores.index(max(row.scores))
        # The nearest grade; the higher one when halfway.
        scale = self.layout.scale
        return min(range(len(scale)), key=lambda at: (abs(scale[at] - row.scores), -at))
