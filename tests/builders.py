"""Seeded predictions for each task, as the DataFrames that users have."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from evalkit.predictions import Output, Predictions

CLASSES = ["ant", "bee", "cat"]
LABELS = ["red", "green", "blue"]


def binary(rows=300, models=("y_pred",), seed=0, skill=1.5, rate=0.3):
    """Models that are overconfident and biased, so that every stage has something to mend."""
    generator = np.random.default_rng(seed)
    truth = (generator.random(rows) < rate).astype(int)
    scores = {
        name: expit(2 * (skill * truth + generator.normal(size=rows) * (1 + at / 4)) - 0.5)
        for at, name in enumerate(models)
    }
    return _frame(truth, scores)


def regression(rows=300, models=("y_pred",), seed=0):
    generator = np.random.default_rng(seed)
    truth = generator.normal(10, 2, rows)
    noisy = {name: truth + generator.normal(size=rows) * (1 + at) for at, name in enumerate(models)}
    return _frame(truth, noisy)


def ordinal(rows=300, models=("y_pred",), seed=0):
    generator = np.random.default_rng(seed)
    truth = generator.integers(1, 6, rows)
    shrunk = {name: 3 + 0.5 * (truth - 3 + generator.normal(size=rows)) for name in models}
    return _frame(truth, shrunk)


def multiclass(rows=300, models=("proba",), seed=0):
    generator = np.random.default_rng(seed)
    truth = generator.choice(3, rows, p=[0.6, 0.3, 0.1])
    scores = {}
    for name in models:
        logits = 1.5 * np.eye(3)[truth] + generator.normal(size=(rows, 3)) + [1, 0, -1]
        columns = softmax(2 * logits, axis=1).T
        scores |= {f"{name}_{c}": column for c, column in zip(CLASSES, columns, strict=True)}
    return _frame(np.array(CLASSES)[truth], scores)


def multilabel(rows=300, models=("proba",), seed=0):
    generator = np.random.default_rng(seed)
    truth = (generator.random((rows, 3)) < [0.5, 0.2, 0.1]).astype(int)
    frame = _frame(0, {}, rows).drop(columns="y_true")
    frame[LABELS] = truth
    for name in models:
        scores = expit(2 * truth + generator.normal(size=(rows, 3)) - 2)
        frame[[f"{name}_{label}" for label in LABELS]] = scores
    return frame


def _frame(truth, scores, rows=None):
    numbers = np.arange(rows or len(truth))
    ids = [f"{number:04d}" for number in numbers]
    return pd.DataFrame({"id": ids, "fold": numbers % 4, "y_true": truth, **scores})


def predictions(task, truth, scores, labels=("0", "1"), probabilities=True, **fields):
    """Predictions made directly. `scores` is one model's, or a dict of several."""
    models = scores if isinstance(scores, dict) else {"y_pred": scores}
    outputs = {
        name: Output(np.asarray(s, float), None, probabilities) for name, s in models.items()
    }
    kind = float if task == "regression" else np.int8
    return Predictions(task, np.asarray(truth, kind), outputs, tuple(labels), **fields)


def value(result, metric, **where):
    """The one value of a result that matches."""
    (row,) = (
        row
        for row in result.results
        if row.metric == metric
        and all(getattr(row, k) == v for k, v in ({"slice": None} | where).items())
    )
    return row.value


def fitted(result, metric, role="selected"):
    return value(result, metric, role=role, basis="in_sample")


def honest(result, metric, role="selected"):
    return value(result, metric, role=role, basis="cross_fitted")


def codes(result):
    return {notice.code for notice in result.notices}
