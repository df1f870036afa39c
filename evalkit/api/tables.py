"""The small tables that go beside the metrics: confusion, per class, reliability."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from evalkit import limits
from evalkit.errors import InputError
from evalkit.metrics import Scorer, parse_metric
from evalkit.metrics.decisions import PER_CLASS
from evalkit.metrics.summaries.confusion import Confusion, Counts
from evalkit.predictions import MULTILABEL, Output, Predictions

_RELIABILITY_BINS = 10


def class_tables(scorers: dict[str, Scorer], demanded: bool) -> dict[str, Any]:
    """The report's `confusion` (the first model's), `confusions` (if several) and `per_class`."""
    data, accuracy = next(iter(scorers.values())).data, parse_metric("accuracy")
    if not data.labels:
        raise InputError(f"--confusion needs classes, and this task is {data.task}. Set --task.")
    too_many = len(data.labels) > limits.CONFUSION_CLASSES
    if demanded and too_many and data.task != MULTILABEL:
        raise InputError(
            f"{len(data.labels):,} classes are over the limit of {limits.CONFUSION_CLASSES:,} for "
            "a confusion matrix. Leave out --confusion."
        )
    tables: dict[str, Any] = {}
    if data.task != MULTILABEL and not too_many:
        matrices = [_confusion(name, scorer) for name, scorer in scorers.items()]
        tables = {"confusion": matrices[0]} | ({"confusions": matrices} if matrices[1:] else {})
    tables["per_class"] = [
        entry
        for name, scorer in scorers.items()
        for entry in per_class(name, scorer.totals(accuracy), data.labels)
    ]
    return tables


def _confusion(model: str, scorer: Scorer) -> dict[str, Any]:
    summary = scorer.summary(parse_metric("accuracy"))
    assert isinstance(summary, Confusion)
    counts = summary.matrix(scorer.data.weights)
    whole = scorer.data.weights is None
    return {
        "model": model,
        "labels": list(scorer.data.labels),
        "counts": (counts.astype(int) if whole else counts).tolist(),
    }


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
