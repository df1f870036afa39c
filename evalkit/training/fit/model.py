"""Train one member on one set of rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from evalkit.errors import InputError
from evalkit.predictions import BINARY, Array, Output, Predictions
from evalkit.training.config.blueprints import Builder, Function
from evalkit.training.config.imports import Importer
from evalkit.training.config.members import Member
from evalkit.training.config.objectives import Objective
from evalkit.training.fit.boosters import Boosting, Predict
from evalkit.training.fit.calibration import Train, calibrated
from evalkit.training.fit.preprocessing import preprocessor
from evalkit.training.fit.stopping import EarlyStopper, set_aside
from evalkit.training.fit.weights import weight_keyword

_SUM_SLACK = 1e-3


@dataclass
class Model:
    """One member and its training rows. It is never given the held-out fold."""

    member: Member
    features: pd.DataFrame
    data: Predictions
    importer: Importer
    seed: int
    has_missing: bool
    """Whether a feature is missing in these rows, or in those to be predicted."""
    stopper: EarlyStopper | None = field(default=None, init=False)
    """The early stopping of the last fit, if the member has any."""

    @cached_property
    def trained_classes(self) -> Array:
        """The classes in these rows; none for a regressor."""
        return np.unique(self.data.truth) if self.member.classifies else np.arange(0)

    @cached_property
    def target(self) -> Array:
        if self.member.classifies:
            return np.searchsorted(self.trained_classes, self.data.truth)
        values = self.data.true_values()
        return np.log1p(values) if self.member.log_target else values

    def build(self) -> Any:
        labels = self.data.labels if self.member.classifies else ()
        builder = Builder(self.importer, self.seed, labels, self.trained_classes.tolist())
        return builder.build(self.member.estimator)

    def fit(self) -> Callable[[pd.DataFrame], Array]:
        """Returns the function from new rows to their scores."""
        member, classes = self.member, len(self.trained_classes)
        if classes == 1:
            return lambda new: self._output(np.ones((len(new), 1))).scores
        aside = np.zeros(len(self.data), bool)
        if member.stopping:
            aside = set_aside(self.data, self.seed)
        rows = np.flatnonzero(~aside)
        features, target, data = self.features.iloc[rows], self.target[rows], self.data.take(rows)

        estimator = self.build()
        prepare = preprocessor(
            estimator, features, data, self.has_missing, classes, member.scale, self.seed
        )
        numbers = prepare.fit_transform(features, target)
        method = member.calibrate
        if classes and not hasattr(estimator, "predict_proba"):
            method = method or "sigmoid"
        train: Train = partial(self._fit_plainly, for_calibration=bool(method))
        if member.stopping or member.objective:
            stopping_features = prepare.transform(self.features[aside]) if member.stopping else None
            train = partial(self._boost, stopping_features=stopping_features, aside=aside)
        if method:
            train = calibrated(train, method, data, self.seed)
        predict = train(numbers, target, data.weights)
        return lambda new: self._checked(predict(prepare.transform(new)), len(new))

    def _fit_plainly(
        self, features: Any, target: Array, weights: Array | None, for_calibration: bool
    ) -> Predict:
        estimator = self.build()
        keyword = None if weights is None else weight_keyword(estimator)
        estimator.fit(features, target, **({keyword: weights} if keyword else {}))
        if not self.member.classifies:
            return estimator.predict
        if for_calibration and hasattr(estimator, "decision_function"):
            return estimator.decision_function
        if hasattr(estimator, "predict_proba"):
            return estimator.predict_proba
        return lambda rows: np.eye(len(self.trained_classes))[estimator.predict(rows)]

    def _boost(
        self,
        features: Array,
        target: Array,
        weights: Array | None,
        stopping_features: Any,
        aside: Array,
    ) -> Predict:
        if stopping := self.member.stopping:
            self.stopper = EarlyStopper(
                stopping_features,
                self.target[aside],
                self.data.take(np.flatnonzero(aside)),
                self._output,
                stopping.watched,
                stopping.rounds,
            )
        objective = self._objective(target, weights)
        boosting = Boosting(
            features, target, weights, len(self.trained_classes), objective, self.stopper
        )
        return boosting.fit(self.build())

    def _objective(self, target: Array, weights: Array | None) -> Objective | None:
        objective = self.member.objective
        if isinstance(objective, Function):
            return self.importer.load_function(objective.path)
        return objective.for_boosting(target, weights) if objective else None

    def _output(self, predicted: Array) -> Output:
        """An estimator's predictions in the task's terms. A class that it never saw gets 0."""
        if not self.member.classifies:
            return Output(np.expm1(predicted) if self.member.log_target else predicted)
        scores = np.zeros((len(predicted), len(self.data.labels)))
        scores[:, self.trained_classes] = predicted
        if self.data.task == BINARY:
            return Output(scores[:, 1].copy(), probabilities=True)
        # XGBoost's float32 sums are off by 1e-7.
        return Output(scores / scores.sum(axis=1, keepdims=True), probabilities=True)

    def _checked(self, predicted: Any, rows: int) -> Array:
        predicted = np.asarray(predicted, float)
        shape = (rows, len(self.trained_classes)) if self.member.classifies else (rows,)
        if predicted.shape not in (shape, (*shape, 1)):
            raise InputError(f"its predictions have the shape {predicted.shape}, not {shape}")
        predicted = predicted.reshape(shape)
        scores = self._output(predicted).scores
        if not (np.isfinite(predicted).all() and np.isfinite(scores).all()):
            raise InputError("it predicted NaN or infinity")
        if not self.member.classifies:
            return scores
        if predicted.min() < -_SUM_SLACK or abs(predicted.sum(axis=1) - 1).max() > _SUM_SLACK:
            raise InputError("its predict_proba gave values that are not probabilities")
        return scores.clip(0, 1)
