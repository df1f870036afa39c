"""Metrics of class decisions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evalkit.metrics.registry import (
    NON_NEGATIVE,
    SIGNED_UNIT,
    Metric,
    Parameter,
    metric,
    register,
    row_metric,
)
from evalkit.metrics.summaries.confusion import Confusion, Counts
from evalkit.predictions import BINARY, MULTICLASS, MULTILABEL, ORDINAL, Array, Output, Predictions

ONE_LABEL = (MULTICLASS, BINARY, ORDINAL)
ANY_LABELS = (*ONE_LABEL, MULTILABEL)
DECISIONS: dict[str, Any] = {"needs": "decisions", "direction": "higher"}
POSITIVE_CLASS: dict[str, Any] = {**DECISIONS, "tasks": (BINARY,), "needs_positive": True}
FINDS_POSITIVES: dict[str, Any] = {
    **POSITIVE_CLASS,
    "rests_on": "positives",
    "rewards_corrections": True,
}
OF_EACH_CLASS: dict[str, Any] = {**DECISIONS, "rests_on": "every_class"}
AGREEMENT: dict[str, Any] = {
    **DECISIONS,
    "bounds": SIGNED_UNIT,
    "undefined": "truth and predictions are all one class",
    "rests_on": "two_classes",
}


def _of_class(counted: int, direction: str, is_count: bool = False) -> dict[str, Any]:
    """The facts of a share, or a count, of one class's rows."""
    facts = {
        **POSITIVE_CLASS,
        "direction": direction,
        "counted_class": counted,
        "rests_on": "positives" if counted else "negatives",
    }
    if is_count:
        return {**facts, "is_count": True, "bounds": NON_NEGATIVE}
    return {
        **facts,
        "undefined": f"no row is {'positive' if counted else 'negative'}",
        "marks_rows": True,
        "rewards_corrections": direction == "higher",
    }


def _proportion(name: str, **facts: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Register a metric from its (successes, trials)."""

    def add(parts: Callable[[Counts], tuple[Array, Array]]) -> Callable[..., Any]:
        def ratio(counts: Counts) -> Array:
            return np.divide(*parts(counts))

        register(Metric(name, parts.__doc__ or "", ratio, Confusion, proportion=parts, **facts))
        return parts

    return add


@_proportion(
    "accuracy",
    tasks=ANY_LABELS,
    aliases=("accuracy_score", "acc"),
    marks_rows=True,
    rewards_corrections=True,
    **DECISIONS,
)
def _accuracy(counts: Counts) -> tuple[Array, Array]:
    """Share of rows decided correctly; for multilabel, with every label right."""
    return np.maximum(counts.total - counts.wrong, 0), counts.total


@_proportion(
    "error_rate",
    tasks=ANY_LABELS,
    aliases=("zero_one_loss",),
    needs="decisions",
    direction="lower",
    marks_rows=True,
)
def _error_rate(counts: Counts) -> tuple[Array, Array]:
    """1 - accuracy."""
    return counts.wrong, counts.total


@metric(
    "balanced_accuracy",
    Confusion,
    tasks=ONE_LABEL,
    aliases=("balanced_accuracy_score",),
    rewards_corrections=True,
    **OF_EACH_CLASS,
)
def balanced_accuracy(counts: Counts) -> Array:
    """Mean recall of the classes in the truth."""
    actual = counts.actual
    return _nan_to_zero(counts.tp / actual).sum(axis=-1) / (actual > 0).sum(axis=-1)


@_proportion(
    "precision",
    undefined="no row is predicted positive",
    aliases=("precision_score", "ppv"),
    no_skill=0.0,
    **FINDS_POSITIVES,
)
def _precision(counts: Counts) -> tuple[Array, Array]:
    """tp / (tp + fp)."""
    return counts.tp[..., 1], counts.tp[..., 1] + counts.fp[..., 1]


@_proportion("recall", aliases=("recall_score", "sensitivity", "tpr"), **_of_class(1, "higher"))
def _recall(counts: Counts) -> tuple[Array, Array]:
    """tp / (tp + fn)."""
    return counts.tp[..., 1], counts.tp[..., 1] + counts.fn[..., 1]


@_proportion("specificity", aliases=("tnr",), **_of_class(0, "higher"))
def _specificity(counts: Counts) -> tuple[Array, Array]:
    """tn / (tn + fp)."""
    return counts.tp[..., 0], counts.tp[..., 0] + counts.fn[..., 0]


@_proportion(
    "npv",
    undefined="no row is predicted negative",
    rests_on="negatives",
    no_skill=0.0,
    **POSITIVE_CLASS,
)
def _negative_predictive_value(counts: Counts) -> tuple[Array, Array]:
    """tn / (tn + fn)."""
    return counts.tp[..., 0], counts.tp[..., 0] + counts.fp[..., 0]


@_proportion("fpr", aliases=("false_positive_rate",), **_of_class(0, "lower"))
def _false_positive_rate(counts: Counts) -> tuple[Array, Array]:
    """fp / (fp + tn)."""
    return counts.fn[..., 0], counts.tp[..., 0] + counts.fn[..., 0]


@_proportion("fnr", aliases=("false_negative_rate",), **_of_class(1, "lower"))
def _false_negative_rate(counts: Counts) -> tuple[Array, Array]:
    """fn / (fn + tp)."""
    return counts.fn[..., 1], counts.tp[..., 1] + counts.fn[..., 1]


@_proportion(
    "flag_rate",
    aliases=("selection_rate",),
    is_share_flagged=True,
    **{**POSITIVE_CLASS, "direction": "none"},
)
def _flag_rate(counts: Counts) -> tuple[Array, Array]:
    """Share of rows decided positive."""
    return counts.tp[..., 1] + counts.fp[..., 1], counts.total


_NO_POSITIVES = "no row is positive or predicted positive"


@metric("f1", Confusion, undefined=_NO_POSITIVES, aliases=("f1_score",), **FINDS_POSITIVES)
def f1(counts: Counts) -> Array:
    """2tp / (2tp + fp + fn)."""
    return _class_f1(counts.tp[..., 1], counts.fp[..., 1], counts.fn[..., 1])


@metric(
    "fbeta",
    Confusion,
    parameter=Parameter("b", "how many times more recall matters", lambda b: 0 < b <= 1e6),
    undefined=_NO_POSITIVES,
    aliases=("fbeta_score", "f_beta"),
    **FINDS_POSITIVES,
)
def fbeta(counts: Counts, b: float) -> Array:
    """(1 + b²)tp / ((1 + b²)tp + b²fn + fp)."""
    hits = (1 + b * b) * counts.tp[..., 1]
    return hits / (hits + b * b * counts.fn[..., 1] + counts.fp[..., 1])


@metric(
    "youden",
    Confusion,
    tasks=(BINARY,),
    bounds=SIGNED_UNIT,
    undefined="the truth has only one class",
    rewards_corrections=True,
    **OF_EACH_CLASS,
)
def youden(counts: Counts) -> Array:
    """Recall + specificity - 1."""
    return (counts.tp / counts.actual).sum(axis=-1) - 1


@metric(
    "mcc",
    Confusion,
    tasks=ONE_LABEL,
    bounds=SIGNED_UNIT,
    aliases=("matthews_corrcoef",),
    rests_on="two_classes",
    rewards_corrections=True,
    **DECISIONS,
)
def mcc(counts: Counts) -> Array:
    """Matthews correlation of truth and decisions; 0 when either has one class."""
    actual, decided = counts.actual, counts.decided
    covariance = _disagreement(actual, decided) - counts.wrong / counts.total
    spread = np.sqrt(_disagreement(actual, actual) * _disagreement(decided, decided))
    return np.where(spread == 0, 0, np.clip(covariance / spread, -1, 1))


@metric("kappa", Confusion, tasks=ONE_LABEL, aliases=("cohen_kappa_score",), **AGREEMENT)
def kappa(counts: Counts) -> Array:
    """Cohen's kappa: 1 - the error rate over that of chance."""
    chance = _disagreement(counts.actual, counts.decided)
    return 1 - counts.wrong / counts.total / chance


@metric(
    "qwk",
    Confusion,
    tasks=(ORDINAL, BINARY),
    aliases=("quadratic_weighted_kappa",),
    blend_loss="squared",
    cuts_expected_grade=True,
    **AGREEMENT,
)
def qwk(counts: Counts) -> Array:
    """Quadratic weighted kappa: 1 - the mean squared distance in grades over that of chance."""
    scale = counts.scale - counts.scale[0]

    def mean_and_variance(weights: Array) -> tuple[Array, Array]:
        shares = _shares(weights)
        mean = (shares * scale).sum(axis=-1)
        return mean, (shares * (scale - mean[..., None]) ** 2).sum(axis=-1)

    true_mean, true_variance = mean_and_variance(counts.actual)
    decided_mean, decided_variance = mean_and_variance(counts.decided)
    chance = true_variance + decided_variance + (true_mean - decided_mean) ** 2
    return 1 - counts.squared_gaps / counts.total / chance


CELLS: dict[str, Callable[[Counts], Array]] = {
    "tp": lambda counts: counts.tp[..., 1],
    "fp": lambda counts: counts.fp[..., 1],
    "fn": lambda counts: counts.fn[..., 1],
    "tn": lambda counts: counts.tp[..., 0],
}

for _name, _meaning, _class, _direction in (
    ("tp", "Positive rows decided positive.", 1, "higher"),
    ("fp", "Negative rows decided positive.", 0, "lower"),
    ("fn", "Positive rows decided negative.", 1, "lower"),
    ("tn", "Negative rows decided negative.", 0, "higher"),
):
    _facts = _of_class(_class, _direction, is_count=True)
    register(Metric(_name, _meaning, CELLS[_name], Confusion, **_facts))


def _class_f1(tp: Array, fp: Array, fn: Array) -> Array:
    return 2 * tp / (2 * tp + fp + fn)


PER_CLASS: dict[str, Callable[[Array, Array, Array], Array]] = {
    "precision": lambda tp, fp, fn: tp / (tp + fp),
    "recall": lambda tp, fp, fn: tp / (tp + fn),
    "f1": _class_f1,
}


def _register_averages(name: str, per_class: Callable[[Array, Array, Array], Array]) -> None:
    def macro(counts: Counts) -> Array:
        present = (counts.actual + counts.fp > 0) | counts.fixed_classes
        values = _nan_to_zero(per_class(counts.tp, counts.fp, counts.fn))
        return values.sum(axis=-1) / present.sum(axis=-1)

    def micro(counts: Counts) -> Array:
        return per_class(*(cell.sum(axis=-1) for cell in (counts.tp, counts.fp, counts.fn)))

    def weighted(counts: Counts) -> Array:
        values = _nan_to_zero(per_class(counts.tp, counts.fp, counts.fn))
        return (values * _shares(counts.actual)).sum(axis=-1)

    for average, definition in (
        (macro, f"Mean {name} of the classes that occur, or of all label columns; 0/0 counts 0."),
        (micro, f"The {name} of the counts summed over classes."),
        (weighted, f"Mean {name} of the classes, weighted by their true rows."),
    ):
        facts: dict[str, Any] = {
            "tasks": ANY_LABELS,
            "undefined": "no label is true, or none is predicted",
            "aliases": (f"{average.__name__}_{name}",),
            "by_class": average is not micro,
            "rests_on": "every_class" if average is macro else "rows",
            "rewards_corrections": average is macro and per_class is _class_f1,
        }
        full_name = f"{name}_{average.__name__}"
        register(Metric(full_name, definition, average, Confusion, **facts, **DECISIONS))


for _name, _per_class in PER_CLASS.items():
    _register_averages(_name, _per_class)


@row_metric(
    "f1_samples",
    tasks=(MULTILABEL,),
    leaves_out="no true and no predicted label",
    aliases=("mean_f1",),
    **DECISIONS,
)
def f1_samples(data: Predictions, output: Output) -> Array:
    """Mean over rows of the F1 of each row's labels."""
    decisions = data.decisions(output)
    hits = (data.truth * decisions).sum(axis=1)
    return 2 * hits / (data.truth.sum(axis=1) + decisions.sum(axis=1))


def _nan_to_zero(values: Array) -> Array:
    return np.where(np.isnan(values), 0, values)


def _shares(weights: Array) -> Array:
    return weights / weights.sum(axis=-1, keepdims=True)


def _disagreement(first: Array, second: Array) -> Array:
    """The chance that two classes drawn independently with these weights differ."""
    # Subtracting counts is exact, where 1 - share loses the digits of a rare class.
    total = second.sum(axis=-1, keepdims=True)
    return (_shares(first) * ((total - second) / total)).sum(axis=-1)
