"""The small tables that go beside the metrics: confusion, per class, reliability."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from evalkit import limits
from evalkit.errors import InputError
from evalkit.metrics import Scorer, parse_metric
from evalkit.metrics.decisions import PER_CLASS
from evalkit.metrics.summaries.confusion import Confusion, Counts
from evalkit.predictions import MULTILABEL, Array, Output, Predictions

COUNTED_BY = "accuracy"
"""A metric whose totals are the counts in the class tables."""
_RELIABILITY_BINS = 10


class ClassCounts(NamedTuple):
    """What one model's tables are made from."""

    counts: Counts
    matrix: Array | None

    @classmethod
    def of(cls, scorer: Scorer, matrix: bool) -> "ClassCounts":
        metric = parse_metric(COUNTED_BY)
        summary = scorer.summary(metric)
        assert isinstance(summary, Confusion)
        return cls(scorer.totals(metric), summary.matrix(scorer.data.weights) if matrix else None)


def has_matrix(data: Predictions, demanded: bool) -> bool:
    """Whether the class tables include a confusion matrix. Refuses those that cannot be made."""
    if not data.labels:
        raise InputError(f"--confusion needs classes, and this task is {data.task}. Set --task.")
    too_many = len(data.labels) > limits.CONFUSION_CLASSES
    if demanded and too_many and data.task != MULTILABEL:
        raise InputError(
            f"{len(data.labels):,} classes are over the limit of {limits.CONFUSION_CLASSES:,} for "
            "a confusion matrix. Leave out --confusion."
        )
    return data.task != MULTILABEL and not too_many


def class_tables(data: Predictions, models: Mapping[str, ClassCounts]) -> dict[str, Any]:
    """The report's `confusion` (the first model's), `confusions` (if several) and `per_class`."""
    matrices = [
        {
            "model": name,
            "labels": list(data.labels),
            "counts": (matrix.astype(int) if data.weights is None else matrix).tolist(),
        }
        for name, (_, matrix) in models.items()
        if matrix is not None
    ]
    tables: dict[str, Any] = {}
    if matrices:
        tables = {"confusion": matrices[0]} | ({"confusions": matrices} if matrices[1:] else {})
    tables["per_class"] = [
        entry
        for name, (counts, _) in models.items()
        for entry in per_class(name, counts, data.labels)
    ]
    return tables


def per_class(model: str, counts: Counts, labels: Sequence[str]) -> list[dict[str, Any]]:
    with np.errstate(invalid="ignore"):
        columns = {name: of(counts.tp, counts.fp, counts.fn) for name, of in PER_CLASS.items()}
    columns["support"] = counts.actual
    return [
        {"model": model, "label": label}
        | {name: finite(values[at]) for name, values in columns.items()}
        for at, label in enumerate(labels)
    ]


def reliability(data: Predictions, output: Output) -> list[dict[str, Any]]:
    """Predicted against observed rates in ten bins; multilabel pools its labels."""
    if not output.probabilities:
        return []
    bins = Scorer(data, output).totals(parse_metric(f"ece@{_RELIABILITY_BINS}"))
    sums = (part.sum(axis=0).tolist() for part in (bins.weight, bins.predicted, bins.observed))
    return [
        {
            "from": at / _RELIABILITY_BINS,
            "to": (at + 1) / _RELIABILITY_BINS,
            "n": weight,
            "predicted": predicted / weight,
            "observed": observed / weight,
        }
        for at, (weight, predicted, observed) in enumerate(zip(*sums, strict=True))
        if weight
    ]


def finite(value: float) -> float | None:
    """JSON has no NaN or Infinity."""
    return float(value) if math.isfinite(value) else None
