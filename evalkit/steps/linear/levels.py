"""Take the groups' levels out of the rows, for a metric that only orders rows within a group.

A member that knows which groups run high would otherwise earn a weight that orders no row better.
"""

from dataclasses import replace

import numpy as np

from evalkit.metrics import Metric
from evalkit.predictions import REGRESSION, Array, Output, Predictions
from evalkit.steps.linear.logistic import log_odds, to_probabilities


def ignores_levels(metric: Metric, data: Predictions) -> bool:
    """Whether only the differences within a group count, as for AUC or a correlation with --per."""
    return bool(data.per) and metric.compares_rows


def without_levels(data: Predictions) -> Predictions:
    """Move each group to the mean of all rows: its members, and its truth if that is a number."""
    assert data.per
    codes = data.per.codes
    sizes = np.maximum(np.bincount(codes), 1)

    def levelled(values: Array) -> Array:
        if values.ndim == 2:
            return np.column_stack([levelled(column) for column in values.T])
        return values - (np.bincount(codes, values) / sizes - values.mean())[codes]

    def member(output: Output) -> Output:
        if not (output.probabilities and data.has_class_scores()):
            return Output(levelled(output.scores))
        logits = log_odds(output.scores[..., None])[..., 0]
        return Output(to_probabilities(levelled(logits)), probabilities=True)

    models = {name: member(output) for name, output in data.models.items()}
    if data.has_class_scores():
        return replace(data, models=models)
    truth = levelled(data.true_values())
    return replace(data, task=REGRESSION, truth=truth, models=models, labels=())
