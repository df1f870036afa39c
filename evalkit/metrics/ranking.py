"""Metrics of ranked lists. Class scores count as a ranking of the classes."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evalkit.metrics.registry import Parameter, row_metric
from evalkit.predictions import MULTICLASS, MULTILABEL, ORDINAL, RANKING, Array, Output, Predictions

_DEPTH = ("k", "how many items count, such as 10", lambda k: 1 <= k <= 1e9)
DEPTH = Parameter(*_DEPTH, whole=True)
OPTIONAL_DEPTH = Parameter(*_DEPTH, whole=True, optional=True)
LISTS: dict[str, Any] = {
    "needs": "ranking",
    "direction": "higher",
    "tasks": (RANKING, MULTICLASS, ORDINAL, MULTILABEL),
}
_NOTHING_RELEVANT = "no relevant item"


@dataclass(frozen=True, eq=False)
class Hits:
    """The ranks in the top of each row's list that may hold a relevant item, in order.

    Where tied items have no order, each figure is its mean over their orders. Every metric is a
    sum of these figures, so it becomes the mean over the orders too.
    """

    rows: int
    row: Array
    rank: Array
    """From 1."""
    gain: Array
    hit: Array
    """1 where the item is relevant."""
    found: Array
    """Where the item is relevant, the number of such items up to its rank."""
    first: Array
    """1 where the item is the first relevant one."""

    @classmethod
    def within(cls, gains: Any, k: float) -> "Hits":
        """From a matrix of the relevance at each rank."""
        row, position, gain = _entries(gains)
        top = position < k
        row = row[top]
        found = np.arange(len(row)) - np.searchsorted(row, row) + 1
        rank = position[top] + 1.0
        return cls(gains.shape[0], row, rank, gain[top], np.ones(len(row)), found, found == 1)

    @classmethod
    def among_ties(cls, gains: Any, ties: Any, k: float) -> "Hits":
        """Spread the relevant items of each block of ties evenly over the block's ranks."""
        from scipy.special import gammaln

        hits, width = cls.within(gains, math.inf), gains.shape[1]
        row, start, size = _entries(ties)
        leads = np.searchsorted(hits.row * float(width) + hits.rank - 1, row * float(width) + start)
        relevant = np.diff(leads, append=len(hits.row))
        total = np.add.reduceat(hits.gain, leads)

        shown = np.clip(k - start, 0, size).astype(np.int64)
        block = np.repeat(np.arange(len(row)), shown)
        ahead = np.arange(len(block)) - np.searchsorted(block, block)
        n, r, earlier = size[block], relevant[block], hits.found[leads][block] - 1
        hit = r / n
        found = hit * (earlier + 1 + ahead * (r - 1) / np.maximum(n - 1, 1))
        # The chance that the block's other relevant items all come later.
        behind = n - 1 - ahead
        later = gammaln(behind + 1) - gammaln(np.maximum(behind - r + 2, 1))
        later -= gammaln(n) - gammaln(n - r + 1)
        first = hit * np.exp(later) * ((earlier == 0) & (behind >= r - 1))
        rank = start[block] + ahead + 1.0
        return cls(hits.rows, row[block], rank, total[block] / n, hit, found, first)

    def per_row(self, values: Array) -> Array:
        return np.bincount(self.row, values, self.rows).astype(float)

    def count(self) -> Array:
        return self.per_row(self.hit)

    def precisions(self) -> Array:
        return self.per_row(self.found / self.rank)

    def discounted_gain(self) -> Array:
        return self.per_row(self.gain / np.log2(self.rank + 1))


def _entries(matrix: Any) -> tuple[Array, Array, Array]:
    """The row, column and value of each entry that is not 0."""
    if isinstance(matrix, np.ndarray):
        row, column = matrix.nonzero()
        return row, column, matrix[row, column]
    entries = matrix.tocoo()
    return entries.row, entries.col, entries.data


def _predicted_hits(data: Predictions, output: Output, k: float) -> Hits:
    if output.ties is not None:
        return Hits.among_ties(output.scores, output.ties, k)
    if data.task == RANKING:
        return Hits.within(output.scores, k)
    # Stable, so that a tie goes to the earlier class, as it does for the top class.
    order = np.argsort(-data.class_scores(output), axis=1, kind="stable")
    return Hits.within(np.take_along_axis(data.indicators(), order, axis=1), k)


def _ideal_hits(data: Predictions, k: float = math.inf) -> Hits:
    if data.task == RANKING:
        return Hits.within(data.truth, k)
    relevant = data.indicators().sum(axis=1, keepdims=True)
    return Hits.within(np.arange(len(data.labels)) < relevant, k)


@row_metric("map", parameter=DEPTH, leaves_out=_NOTHING_RELEVANT, aliases=("mapk",), **LISTS)
def average_precision(data: Predictions, output: Output, k: int) -> Array:
    """Sum of the precision at each hit in the top k, over min(relevant items, k), as on Kaggle."""
    return _predicted_hits(data, output, k).precisions() / _ideal_hits(data, k).count()


@row_metric("map_trec", parameter=OPTIONAL_DEPTH, **LISTS)
def trec_average_precision(data: Predictions, output: Output, k: float = math.inf) -> Array:
    """Sum of the precision at each hit in the top k, over all relevant items, or 0 with none."""
    return _predicted_hits(data, output, k).precisions() / np.maximum(_ideal_hits(data).count(), 1)


@row_metric(
    "ndcg", parameter=OPTIONAL_DEPTH, leaves_out=_NOTHING_RELEVANT, aliases=("ndcg_score",), **LISTS
)
def ndcg(data: Predictions, output: Output, k: float = math.inf) -> Array:
    """Sum of relevance / log2(rank + 1) in the top k, over that of the best possible order."""
    return (
        _predicted_hits(data, output, k).discounted_gain() / _ideal_hits(data, k).discounted_gain()
    )


@row_metric("ndcg_exp", parameter=OPTIONAL_DEPTH, leaves_out=_NOTHING_RELEVANT, **LISTS)
def exponential_ndcg(data: Predictions, output: Output, k: float = math.inf) -> Array:
    """As ndcg, with the gain 2^relevance - 1, which LightGBM and XGBoost report."""
    if data.task != RANKING:
        return ndcg(data, output, k)
    ideal = _ideal_hits(data)
    highest = ideal.per_row(ideal.gain * ideal.first)

    def gains(relevances: Any) -> Any:
        """In units of the best item's power of 2, so that no relevance overflows."""
        raised = relevances.tocsr().astype(float)
        top = np.repeat(highest, np.diff(raised.indptr))
        raised.data = -np.exp2(raised.data - top) * np.expm1(-math.log(2) * raised.data)
        return raised

    judged = replace(data, truth=gains(data.truth))
    return ndcg(judged, replace(output, scores=gains(output.scores)), k)


@row_metric(
    "accuracy",
    parameter=DEPTH,
    aliases=("top_k_accuracy", "top_k_accuracy_score", "acc", "hit_rate"),
    proportion=lambda totals: (totals.total, totals.weight),
    marks_rows=True,
    averages_marks=True,
    needs="ranking",
    direction="higher",
    tasks=(RANKING, MULTICLASS, ORDINAL),
)
def top_k_accuracy(data: Predictions, output: Output, k: int) -> Array:
    """Share of rows with the true class, or a relevant item, in the top k. Classes that tie for
    the last places share them."""
    if data.task == RANKING:
        hits = _predicted_hits(data, output, k)
        return hits.per_row(hits.first)
    scores = data.class_scores(output)
    own = np.take_along_axis(scores, data.truth[:, None], axis=1)
    above, level = (scores > own).sum(axis=1), (scores == own).sum(axis=1)
    return ((k - above) / level).clip(0, 1)


@row_metric("precision", parameter=DEPTH, **LISTS)
def precision(data: Predictions, output: Output, k: int) -> Array:
    """Hits in the top k, over k."""
    return _predicted_hits(data, output, k).count() / k


@row_metric("recall", parameter=DEPTH, leaves_out=_NOTHING_RELEVANT, **LISTS)
def recall(data: Predictions, output: Output, k: int) -> Array:
    """Hits in the top k, over all relevant items."""
    return _predicted_hits(data, output, k).count() / _ideal_hits(data).count()


@row_metric("mrr", parameter=OPTIONAL_DEPTH, **LISTS)
def reciprocal_rank(data: Predictions, output: Output, k: float = math.inf) -> Array:
    """1 / the rank of the first hit, or 0 with none."""
    hits = _predicted_hits(data, output, k)
    return hits.per_row(hits.first / hits.rank)
