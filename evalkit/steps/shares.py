"""An amount of a count is meant for all rows, so a fit on some of them gets its share."""

from evalkit.metrics import Metric
from evalkit.predictions import Predictions

_CLASS_COUNTED = {"tp": 1, "fn": 1, "fp": 0, "tn": 0}


def share_of(metric: Metric, part: Predictions, whole: Predictions) -> float:
    """The part's share of the rows that the metric counts, or 1 for a rate or a mean."""
    counted = _CLASS_COUNTED.get(metric.known_as or "")
    if counted is None or whole.per:
        return 1.0

    def size(data: Predictions) -> float:
        # How many later rows have the class is not yet known, so in order of time all rows count.
        rows = (data.truth == counted) | (whole.times is not None)
        return float(rows.sum() if data.weights is None else data.weights[rows].sum())

    return size(part) / (size(whole) or 1)
