"""DeLong's variance of an AUC, or of the difference between two on the same rows."""

import math

import numpy as np

from evalkit.metrics import Metric, Scorer, parse_metric
from evalkit.metrics.summaries.ranks import RankCounts, Ranks
from evalkit.predictions import BINARY, Array, Predictions
from evalkit.stats.resampling import is_plain


def applies(metric: Metric, data: Predictions) -> bool:
    if metric.known_as not in ("auc", "gini") or data.task != BINARY or not is_plain(data):
        return False
    return 2 <= data.truth.sum() <= len(data) - 2


def placements(scorer: Scorer, metric: Metric) -> Array:
    """For each row, its metric against all rows of the other class."""
    summary = scorer.summary(parse_metric("auc"))
    assert isinstance(summary, Ranks)
    (ranking,), (counts,) = summary.rankings, scorer.totals(metric)
    low, high = metric.bounds
    return low + (high - low) * np.append(*cell_placements(counts))[ranking.codes]


def cell_placements(counts: RankCounts) -> tuple[Array, Array]:
    """The AUC of a row in each cell of a Ranking: the cells of positives, and of negatives."""
    of_positives = 1 - (counts.above + counts.tied / 2) / counts.all_negatives
    higher = np.append(0, counts.positives.cumsum())
    return of_positives, np.append(
        higher[:-1] + counts.positives / 2, higher
    ) / counts.all_positives


def standard_error(row_placements: Array, truth: Array) -> float:
    classes = (row_placements[truth == 1], row_placements[truth == 0])
    return math.sqrt(sum(float(rows.var(ddof=1)) / len(rows) for rows in classes))
