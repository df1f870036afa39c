"""An amount of a count is meant for all rows, so a fit on some of them gets its share."""

from evalkit.metrics import Metric
from evalkit.predictions import Predictions


def share_of(metric: Metric, part: Predictions, whole: Predictions) -> float:
    """The part's share of the rows that the metric counts, or 1 for a rate or a mean."""
    if not metric.is_count or whole.per:
        return 1.0

    def size(data: Predictions) -> float:
        # How many later rows have the class is not yet known, so in order of time all rows count.
        rows = (data.truth == metric.counted_class) | (whole.times is not None)
        return float(rows.sum() if data.weights is None else data.weights[rows].sum())

    return size(part) / (size(whole) or 1)
