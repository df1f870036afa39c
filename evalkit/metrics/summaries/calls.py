"""The summary for a user's function, which knows no shortcut: every value is a call."""

import numpy as np

from evalkit.errors import InputError
from evalkit.flags import Flag
from evalkit.metrics.own_function import OwnFunction
from evalkit.metrics.summaries.base import GroupBatch, Summary
from evalkit.predictions import (
    BINARY,
    MULTICLASS,
    MULTILABEL,
    ORDINAL,
    Array,
    Output,
    Predictions,
)


class Calls(Summary):
    """Its totals are the function's values. A resample repeats rows, so it needs no weights."""

    def __init__(
        self, data: Predictions, output: Output, function: OwnFunction, needs: str
    ) -> None:
        if data.weights is not None and not function.takes_weights:
            raise InputError(
                f"{function.name} has no parameter sample_weight, so it would ignore "
                f"{Flag('--weight')}. Add that parameter, or leave out {Flag('--weight')}."
            )
        self.function, self.weights = function, data.weights
        self.columns = {name: data.extras[name] for name in function.columns}
        self.truth, self.predicted = _arguments(data, output, needs)

    def totals(self, weights: Array | None) -> Array:
        if weights is self.weights and (weights is None or weights.all()):
            return np.asarray(self._call(slice(None), weights))
        weights = np.ones(len(self.truth)) if weights is None else weights
        return np.apply_along_axis(self._under, -1, weights)

    def group_totals(self, batch: GroupBatch) -> Array:
        groups = zip(batch.rows, batch.weights > 0, strict=True)
        return np.array([self._call(rows[real], self.weights) for rows, real in groups])

    def _under(self, weights: Array) -> float:
        own = 1.0 if self.weights is None else np.where(self.weights > 0, self.weights, 1)
        repeats = np.rint(weights / own)
        if np.allclose(repeats * own, weights, rtol=1e-12, atol=0):
            rows = np.repeat(np.arange(len(weights)), repeats.astype(np.intp))
            return self._call(rows, self.weights)
        return self._call(np.flatnonzero(weights), weights)

    def _call(self, rows: Array | slice, weights: Array | None) -> float:
        if not len(truth := self.truth[rows]):
            return np.nan
        columns = {name: values[rows] for name, values in self.columns.items()}
        weights = None if weights is None else weights[rows]
        return self.function(truth, self.predicted[rows], weights, columns)


def _arguments(data: Predictions, output: Output, needs: str) -> tuple[Array, Array]:
    """`y_true` and `y_pred`, as scikit-learn's metrics take them."""
    if not data.labels:
        return data.truth, output.scores
    classes = _class_values(data)

    def named(numbers: Array) -> Array:
        if data.task != MULTILABEL:
            return classes[numbers]
        dense = numbers if isinstance(numbers, np.ndarray) else numbers.toarray()
        return dense.astype(np.int64)

    # A column of two labels has scores of 0 and 1 too, which would not match a truth of -1 and 1.
    only_labels = needs != "probabilities" and np.array_equal(output.scores, output.decisions)
    if needs == "decisions" or output.scores is None or (data.task == BINARY and only_labels):
        return named(data.truth), named(data.decisions(output))
    if data.task == MULTICLASS and output.scores.ndim == 2:
        return named(data.truth), output.scores[:, np.argsort(classes)]
    return named(data.truth), output.scores


def _class_values(data: Predictions) -> Array:
    """What stands for each class: 1 for the positive one, a grade, or else its own label."""
    numbers = data.scale if data.task == ORDINAL else _as_numbers(data.labels)
    if data.task == BINARY:
        signed = numbers is not None and numbers.tolist() == [-1, 1]
        return np.array([-1 if signed else 0, 1])
    if numbers is None:
        return np.array(data.labels)
    return numbers if (numbers % 1).any() else numbers.astype(np.int64)


def _as_numbers(labels: tuple[str, ...]) -> Array | None:
    """The labels as numbers, if floats tell them all apart."""
    try:
        numbers = np.array(labels, dtype=float)
    except ValueError:
        return None
    exact = (np.abs(numbers) < 2**53).all() and len(set(numbers)) == len(labels)
    return numbers if exact else None
