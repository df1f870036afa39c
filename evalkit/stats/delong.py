"""DeLong's variance of an AUC, or of the difference between two on the same rows."""

import math

from evalkit.metrics import Metric
from evalkit.predictions import BINARY, Array, Predictions
from evalkit.stats.resampling import is_plain


def applies(metric: Metric, data: Predictions) -> bool:
    if not metric.placements or data.task != BINARY or not is_plain(data):
        return False
    return 2 <= data.truth.sum() <= len(data) - 2


def standard_error(row_placements: Array, truth: Array) -> float:
    classes = (row_placements[truth == 1], row_placements[truth == 0])
    return math.sqrt(sum(float(rows.var(ddof=1)) / len(rows) for rows in classes))
