"""Fit a scikit-learn estimator on one set of rows, whether models.yaml or a caller built it.

What is fitted here can be pickled, and holds no training rows of its own.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from evalkit.errors import InputError
from evalkit.predictions import BINARY, Array, Output, Predictions
from evalkit.reading.convert.outputs import rows_off_one
from evalkit.training.fit.boosters import Predict
from evalkit.training.fit.calibration import Train, calibrated
from evalkit.training.fit.weights import weight_keyword

_ROUNDING = 1e-3


@dataclass(frozen=True)
class Encoding:
    """How the truth is put to an estimator, and how its predictions come back."""

    trained_classes: Array
    """The classes that the estimator sees, in the order of its columns; none for a regressor."""
    task: str
    classes: int
    targets: int
    log_target: bool = False

    @classmethod
    def of(cls, data: Predictions, trained_classes: Array, log_target: bool = False) -> "Encoding":
        return cls(trained_classes, data.task, len(data.labels), len(data.targets), log_target)

    @property
    def columns(self) -> int:
        return len(self.trained_classes)

    def target(self, data: Predictions) -> Array:
        if self.columns:
            places = np.zeros(self.classes, np.intp)
            places[self.trained_classes] = np.arange(self.columns)
            return places[data.truth]
        values = data.true_values()
        return np.log1p(values) if self.log_target else values

    def output(self, predicted: Array) -> Output:
        """An estimator's predictions in the task's terms. A class that it never saw gets 0."""
        if not self.columns:
            return Output(np.expm1(predicted) if self.log_target else predicted)
        scores = np.zeros((len(predicted), self.classes))
        scores[:, self.trained_classes] = predicted
        if self.task == BINARY:
            return Output(scores[:, 1].copy(), probabilities=True)
        # XGBoost's float32 sums are off by 1e-7.
        return Output(scores / scores.sum(axis=1, keepdims=True), probabilities=True)

    def checked_scores(self, predicted: Any, rows: int) -> Array:
        predicted = np.asarray(predicted, float)
        width = self.columns or self.targets
        shape = (rows, width) if width else (rows,)
        if predicted.shape not in (shape, (*shape, 1)):
            raise InputError(f"its predictions have the shape {predicted.shape}, not {shape}")
        predicted = predicted.reshape(shape)
        scores = self.output(predicted).scores
        if not (np.isfinite(predicted).all() and np.isfinite(scores).all()):
            raise InputError("it predicted NaN or infinity")
        if not self.columns:
            return scores
        if predicted.min() < -_ROUNDING or len(rows_off_one(predicted)):
            raise InputError("its predict_proba gave values that are not probabilities")
        return scores.clip(0, 1)


@dataclass(frozen=True)
class Fitted:
    """A fitted estimator, as the function from features to the numbers that it gives."""

    estimator: Any
    method: str
    classes: Array
    """What the estimator calls each class; none for a regressor."""

    def __call__(self, features: Any) -> Array:
        predicted = getattr(self.estimator, self.method)(features)
        if self.method == "predict" and len(self.classes):
            return (np.reshape(predicted, (-1, 1)) == self.classes).astype(float)
        return predicted


def fit_estimator(
    build: Callable[[], Any],
    features: Any,
    data: Predictions,
    encoding: Encoding,
    seed: int,
    *,
    calibrate: str | None = None,
    class_names: Array | None = None,
    train: Train | None = None,
    routed: Mapping[str, Any] | None = None,
) -> Predict:
    """The function from features to values, or to a probability for each trained class.

    The estimator is given `class_names` for its classes, or else their numbers from 0. `train`
    takes the place of a plain call to its `fit`. `routed` holds the keywords that it asked for
    under metadata routing, and it is then given no others.
    """
    if encoding.columns and not hasattr(build(), "predict_proba"):
        calibrate = calibrate or "sigmoid"
    names = np.arange(encoding.columns) if class_names is None else class_names
    train = train or partial(_fit_plainly, build, names, bool(calibrate), routed is None)
    if calibrate:
        train = calibrated(train, calibrate, data, seed)
    return train(features, encoding.target(data), data.weights, **(routed or {}))


def _fit_plainly(
    build: Callable[[], Any],
    classes: Array,
    for_calibration: bool,
    weighted: bool,
    features: Any,
    target: Array,
    weights: Array | None,
    /,
    **metadata: Any,
) -> Fitted:
    estimator = build()
    keyword = weight_keyword(estimator) if weighted and weights is not None else None
    truth = classes[target] if len(classes) else target
    estimator.fit(features, truth, **({keyword: weights} if keyword else metadata))
    methods = ["decision_function"] * for_calibration + ["predict_proba"] * bool(len(classes))
    method = next((name for name in methods if hasattr(estimator, name)), "predict")
    return Fitted(estimator, method, classes)
