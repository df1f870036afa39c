"""The confusion matrix and the per-class tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from evalkit import limits
from evalkit.errors import InputError
from evalkit.findings import Section, finite
from evalkit.flags import Flag
from evalkit.metrics import Scorer, parse_metric
from evalkit.metrics.decisions import PER_CLASS
from evalkit.metrics.summaries.confusion import Confusion, Counts
from evalkit.predictions import MULTICLASS, MULTILABEL, Array, Predictions
from evalkit.sections import MOST_SHOWN_CLASSES, ClassScore, ConfusionMatrix, Confusions, PerClass

COUNTED_BY = "accuracy"
"""A metric whose totals are the counts in the class tables."""


class ClassCounts(NamedTuple):
    """What one model's tables are made from."""

    counts: Counts
    matrix: Array | None

    @classmethod
    def of(cls, scorer: Scorer, matrix: bool) -> "ClassCounts":
        if scorer.output.runs:
            return cls._mean([cls.of(run, matrix) for run in scorer.runs])
        metric = parse_metric(COUNTED_BY)
        summary = scorer.summary(metric)
        assert isinstance(summary, Confusion)
        return cls(scorer.totals(metric), summary.matrix(scorer.data.weights) if matrix else None)

    @classmethod
    def _mean(cls, runs: Sequence["ClassCounts"]) -> "ClassCounts":
        tp, fp, fn = np.mean([(own.tp, own.fp, own.fn) for own, _ in runs], axis=0)
        matrices = [matrix for _, matrix in runs if matrix is not None]
        counts = replace(runs[0].counts, tp=tp, fp=fp, fn=fn)
        return cls(counts, np.mean(matrices, axis=0) if matrices else None)


def has_matrix(data: Predictions, demanded: bool) -> bool:
    """Whether the class tables include a confusion matrix. Refuses those that cannot be made."""
    if not data.labels:
        raise InputError(
            f"{Flag('--confusion')} needs classes, and this task is {data.task}. Set "
            f"{Flag('--task')}."
        )
    too_many = len(data.labels) > limits.CONFUSION_CLASSES
    if demanded and too_many and data.task != MULTILABEL:
        raise InputError(
            f"{len(data.labels):,} classes are over the limit of {limits.CONFUSION_CLASSES:,} for "
            f"a confusion matrix. Leave out {Flag('--confusion')}."
        )
    return data.task != MULTILABEL and not too_many


def class_tables(data: Predictions, models: Mapping[str, ClassCounts]) -> list[Section[Any]]:
    whole = data.weights is None and not any(output.runs for output in data.models.values())
    cell_type = int if whole else float
    matrices = [
        ConfusionMatrix(name, list(data.labels), matrix.astype(cell_type).tolist())
        for name, (_, matrix) in models.items()
        if matrix is not None
    ]
    scores = [
        entry
        for name, (counts, _) in models.items()
        for entry in per_class(name, counts, data.labels)
    ]
    return [Confusions(matrices), PerClass(scores)] if matrices else [PerClass(scores)]


def many_classes(data: Predictions) -> list[Section[Any]]:
    """Each model's values by class, where the classes are too many to look through by hand."""
    if data.task != MULTICLASS or len(data.labels) <= MOST_SHOWN_CLASSES:
        return []
    data = data.drop_zero_weights()
    counts = {name: ClassCounts.of(Scorer(data, out), False) for name, out in data.models.items()}
    return class_tables(data, counts)


def per_class(model: str, counts: Counts, labels: Sequence[str]) -> list[ClassScore]:
    with np.errstate(invalid="ignore"):
        columns = {name: of(counts.tp, counts.fp, counts.fn) for name, of in PER_CLASS.items()}
    return [
        ClassScore(
            model,
            label,
            support=float(counts.actual[at]),
            **{name: finite(values[at]) for name, values in columns.items()},
        )
        for at, label in enumerate(labels)
    ]
