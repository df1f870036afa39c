"""A metric's mean over the groups of --per at every threshold, from one pass over the rows."""

import numpy as np

from evalkit.metrics import Metric
from evalkit.metrics.summaries.confusion import Counts
from evalkit.predictions import Array, Predictions


class GroupSweep:
    """As the cut rises past a row, only that row's group changes its value.

    So the sum over groups at each place is a running sum of those changes.
    """

    def __init__(self, data: Predictions) -> None:
        assert data.per
        self.batches: list[tuple[Array, Counts]] = []
        scores = data.output.scores
        passed_at = np.unique(scores, return_inverse=True)[1] + 1
        for rows, real in data.per.batches:
            order = np.argsort(scores[rows], axis=1)
            rows, real = (np.take_along_axis(each, order, 1) for each in (rows, real))
            weights = real * (1.0 if data.weights is None else data.weights[rows])
            positives = weights * data.truth[rows]
            tn, tp, fn, fp = cells = np.zeros((4, len(rows), rows.shape[1] + 1))
            for under, over, amounts in ((tn, fp, weights - positives), (fn, tp, positives)):
                np.cumsum(amounts, axis=1, out=under[:, 1:])
                np.subtract(under[:, -1:], under, out=over)
            places = np.column_stack([np.zeros(len(rows), int), passed_at[rows]])
            self.batches.append((places, Counts.binary(cells)))

    def means(self, metric: Metric) -> Array:
        places = np.concatenate([places.ravel() for places, _ in self.batches])
        values = [metric.of(counts) for _, counts in self.batches]

        def running_sum(amounts: list[Array]) -> Array:
            changes = np.concatenate([np.diff(each, prepend=0).ravel() for each in amounts])
            return np.bincount(places, changes).cumsum()

        total = running_sum([np.where(np.isfinite(each), each, 0) for each in values])
        groups = running_sum([np.isfinite(each) * 1.0 for each in values])
        # The running sum's rounding must not break a tie, nor miss a bound that is met exactly.
        return np.where(groups > 0, total / np.maximum(groups, 1), np.nan).round(12)
