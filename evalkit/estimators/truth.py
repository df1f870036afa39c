"""scikit-learn's `y` and `classes_` as Predictions. The estimator's kind says what `y` is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import _check_sample_weight

from evalkit.errors import InputError, listed, quoted
from evalkit.flags import with_python_names
from evalkit.metrics import Metric
from evalkit.options import Label
from evalkit.predictions import BINARY, MULTICLASS, ORDINAL, REGRESSION, Array, Predictions
from evalkit.reading.infer.classes import graded_classes
from evalkit.reading.infer.task import allowed_tasks, checked_task
from evalkit.tables.labels import evident_pair, label_key


@dataclass(frozen=True)
class Truth:
    data: Predictions
    """The rows, as yet with no model."""
    classes: Array
    """Each of the task's classes, in its order, as `y` has it. A regression has none."""

    def with_context(self, features: Any, weights: Any, metrics: Sequence[Metric]) -> "Truth":
        """Add the weights, and the columns of `features` that the user's metrics name."""
        check_consistent_length(features, self.data.truth)
        if weights is not None:
            weights = _check_sample_weight(
                weights, self.data.truth, dtype=np.float64, ensure_non_negative=True
            )
            if not weights.any():
                raise InputError("Every weight is zero, so no row counts.")
        wanted = {extra.name: metric.name for metric in metrics for extra in metric.extras}
        for name, metric in wanted.items():
            if name not in getattr(features, "columns", ()):
                raise InputError(f"{metric} takes {quoted(name)}, which is not a column of X.")
        extras = {name: np.asarray(features[name]) for name in wanted}
        numeric = [extra.name for metric in metrics for extra in metric.extras if extra.numeric]
        extras |= prices_in(features, numeric)
        return replace(self, data=replace(self.data, weights=weights, extras=extras))


def prices_in(features: Any, names: Sequence[str]) -> dict[str, Array]:
    """These columns of X, which must hold numbers."""
    if absent := [name for name in names if name not in getattr(features, "columns", ())]:
        raise InputError(f"The decision goes by the prices in {listed(absent)}, which X lacks.")
    return {
        name: check_array(features[name], ensure_2d=False, dtype=np.float64, input_name=name)
        for name in names
    }


def numeric_truth(y: Any, metrics: Sequence[Metric]) -> Truth:
    """A regression of one target, or of several."""
    values = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
    targets: tuple[str, ...] = ()
    if values.ndim == 2 and values.shape[1] > 1:
        targets = tuple(map(str, getattr(y, "columns", range(values.shape[1]))))
    values = values if targets else values.ravel()
    data = Predictions(checked_task(REGRESSION, metrics), values, {}, targets=targets)
    return Truth(data, np.arange(0))


def class_truth(
    y: Any,
    metrics: Sequence[Metric],
    positive: Label | None,
    labels: Sequence[Label] | None,
    known: Any = None,
) -> Truth:
    """A classifier's task. The `known` classes count even if no row has them."""
    y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
    classes = unique_labels(y, *(some for some in (known, labels) if some is not None))
    if labels is not None:
        if len(unlisted := np.setdiff1d(classes, labels)) or len(labels) != len(classes):
            extra = f" It lacks {listed(map(str, unlisted))}." if len(unlisted) else ""
            raise InputError(f"labels must name each class once.{extra}")
        classes = classes[positions(labels, classes)]
    if len(classes) < 2:
        raise InputError(f"y has only one class, {quoted(str(classes[0]))}, and two are needed.")
    if len(classes) == 2:
        return _truth(checked_task(BINARY, metrics), y, _positive_last(classes, positive, metrics))
    if positive is not None:
        raise InputError(f"positive is for two classes, and there are {len(classes)}.")
    allowed = allowed_tasks(metrics)
    if MULTICLASS in allowed or ORDINAL not in allowed:
        return _truth(checked_task(MULTICLASS, metrics), y, classes)
    spellings = {label_key(name): str(name) for name in classes}
    with with_python_names({"labels": labels}):
        graded = graded_classes(spellings, {} if labels is None else spellings, False)
    ordered = classes[positions(graded.labels, classes.astype(str))]
    return _truth(ORDINAL, y, ordered, np.array(graded.grades))


def graded_truth(
    y: Any, metrics: Sequence[Metric], labels: Sequence[Label] | None, known: Any = ()
) -> Truth:
    """A regressor's task under a metric of classes: its values lie on the scale of the grades."""
    y = column_or_1d(check_array(y, ensure_2d=False, input_name="y"))
    if labels is None and (y % 1).any():
        raise InputError(
            f"{metrics[0].name} needs classes, and y holds fractions. Use a metric such as rmse "
            "or, if they are grades, list them in labels."
        )
    seen = np.union1d(y, known) if labels is None else np.unique(np.asarray(labels, float))
    if len(unlisted := np.setdiff1d(y, seen)):
        raise InputError(f"labels must name each grade. It lacks {listed(map(str, unlisted))}.")
    if np.isin(seen, (0, 1)).all():
        return _truth(checked_task(BINARY, metrics), y, np.array([0, 1]))
    spellings = {label_key(grade): f"{grade:g}" for grade in seen}
    grades = np.array(graded_classes(spellings, {}, fill_gaps=labels is None).grades)
    classes = grades if (grades % 1).any() else grades.astype(int)
    return _truth(checked_task(ORDINAL, metrics), y, classes, grades)


def positions(values: Any, classes: Array) -> Array:
    """Where each value is among the classes, which must have it."""
    order = np.argsort(classes)
    return order[np.searchsorted(classes[order], np.asarray(values))]


def _truth(task: str, y: Array, classes: Array, grades: Array | None = None) -> Truth:
    codes = positions(y, classes).astype(np.int8 if task == BINARY else np.intp)
    return Truth(Predictions(task, codes, {}, tuple(map(str, classes)), grades), classes)


def _positive_last(classes: Array, positive: Label | None, metrics: Sequence[Metric]) -> Array:
    """The two classes with the positive one last, or as given if no metric depends on that."""
    first, second = (quoted(str(name)) for name in classes)
    keys = [label_key(name) for name in classes]
    if positive is not None:
        if label_key(positive) not in keys:
            raise InputError(f"positive={positive!r} is not a class: they are {first}, {second}.")
        return classes[::-1] if keys[0] == label_key(positive) else classes
    if evident := evident_pair(keys):
        return classes[::-1] if keys[0] == evident[1] else classes
    if dependent := [metric.name for metric in metrics if metric.needs_positive]:
        raise InputError(
            f"Which class is positive, {first} or {second}? The meaning of {dependent[0]} depends "
            f"on it. Name it, as in positive={classes.tolist()[1]!r}."
        )
    return classes
