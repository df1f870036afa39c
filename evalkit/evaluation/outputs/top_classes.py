"""List each row's likeliest classes, as competitions that are judged by a ranking ask."""

import numpy as np

from evalkit.errors import InputError, quoted
from evalkit.flags import Flag
from evalkit.metrics import Metric
from evalkit.predictions import BINARY, Array, Output, Predictions


def depth_of(metric: Metric, data: Predictions) -> int | None:
    """How many classes a ranking metric looks at. None for any other metric."""
    if metric.needs != "ranking":
        return None
    depth = metric.name.partition("@")[2]
    return min(int(depth), len(data.labels)) if depth.isdigit() else len(data.labels)


def top_classes(data: Predictions, output: Output, count: int) -> Array:
    """Text such as "b a c". A tie goes to the earlier class, as it does in the metrics."""
    scores = output.scores
    if data.task == BINARY:
        scores = np.stack([float(output.probabilities) - scores, scores], axis=1)
    if scores.ndim == 1 or data.targets:
        raise InputError(
            f"{Flag('--top')} lists classes by their scores, and this recipe predicts numbers."
        )
    if count > 1 and (spaced := [label for label in data.labels if len(label.split()) > 1]):
        raise InputError(
            f"The top classes are separated by spaces, and the class {quoted(spaced[0])} has one "
            f"of its own. Rename the class, or write the scores, without {Flag('--top')} and "
            f"{Flag('--like')}."
        )
    order = np.argsort(-scores, axis=1, kind="stable")[:, :count]
    names = np.array(data.labels, dtype=object)[order]
    return np.array([" ".join(row) for row in names.tolist()], dtype=object)
