"""Metrics of ranked lists. Class scores count as a ranking of the classes."""

import math
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Hits:
    """The relevant items in the top of each row's list, ordered by row and then by rank."""

    row: Array
    rank: Array
    """From 1."""
    gain: Array
    rows: int

    @classmethod
    def within(cls, gains: Any, k: float) -> "Hits":
        """From a matrix of the relevance at each rank."""
        if isinstance(gains, np.ndarray):
            row, position = gains.nonzero()
            gain = gains[row, position]
        else:
            entries = gains.tocoo()
            row, position, gain = entries.row, entries.col, entries.data
        top = position < k
        return cls(row[top], position[top] + 1.0, gain[top], gains.shape[0])

    def per_row(self, values: Array | None = None) -> Array:
        return np.bincount(self.row, values, self.rows).astype(float)

    def found_so_far(self) -> Array:
        return np.arange(len(self.row)) - np.searchsorted(self.row, self.row) + 1

    def precisions(self) -> Array:
        return self.per_row(self.found_so_far() / self.rank)

    def discounted_gain(self) -> Array:
        return self.per_row(self.gain / np.log2(self.rank + 1))


def _predicted_hits(data: Predictions, output: Output, k: float) -> Hits:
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
    return _predicted_hits(data, output, k).precisions() / _ideal_hits(data, k).per_row()


@row_metric("map_trec", parameter=OPTIONAL_DEPTH, leaves_out=_NOTHING_RELEVANT, **LISTS)
def trec_average_precision(data: Predictions, output: Output, k: float = math.inf) -> Array:
    """Sum of the precision at each hit in the top k, over all relevant items, as in trec_eval."""
    return _predicted_hits(data, output, k).precisions() / _ideal_hits(data).per_row()


@row_metric(
    "ndcg", parameter=OPTIONAL_DEPTH, leaves_out=_NOTHING_RELEVANT, aliases=("ndcg_score",), **LISTS
)
def ndcg(data: Predictions, output: Output, k: float = math.inf) -> Array:
    """Sum of relevance / log2(rank + 1) in the top k, over that of the best possible order."""
    return (
        _predicted_hits(data, output, k).discounted_gain() / _ideal_hits(data, k).discounted_gain()
    )


@row_metric("precision", parameter=DEPTH, **LISTS)
def precision(data: Predictions, output: Output, k: int) -> Array:
    """Hits in the top k, over k."""
    return _predicted_hits(data, output, k).per_row() / k


@row_metric("recall", parameter=DEPTH, leaves_out=_NOTHING_RELEVANT, **LISTS)
def recall(data: Predictions, output: Output, k: int) -> Array:
    """Hits in the top k, over all relevant items."""
    return _predicted_hits(data, output, k).per_row() / _ideal_hits(data).per_row()


@row_metric("mrr", parameter=OPTIONAL_DEPTH, **LISTS)
def reciprocal_rank(data: Predictions, output: Output, k: float = math.inf) -> Array:
    """1 / the rank of the first hit, or 0 with none."""
    hits = _predicted_hits(data, output, k)
    return hits.per_row((hits.found_so_far() == 1) / hits.rank)
