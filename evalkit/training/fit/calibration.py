"""Give any classifier calibrated probabilities, through CalibratedClassifierCV."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV

from evalkit.errors import InputError
from evalkit.predictions import Array, Predictions
from evalkit.steps.folds import splits, with_inner_folds
from evalkit.training.fit.boosters import Predict

Train = Callable[[Any, Array, Array | None], Predict]
"""Features, target and weights to a fitted model."""


def calibrated(train: Train, method: str, data: Predictions, seed: int) -> Train:
    """Wrap `train`, to calibrate on out-of-fold scores of the training rows in `data`."""

    def fit(features: Any, target: Array, weights: Array | None) -> Predict:
        folds = []
        for split in splits(with_inner_folds(data, seed)):
            rows = split.training_rows()
            # Every inner fit needs every class, even one with a single row.
            of_absent_classes = np.flatnonzero(~np.isin(target, target[rows]))
            folds.append((np.union1d(rows, of_absent_classes), split.held_out))
        if not folds:
            raise InputError("there are too few rows or groups to calibrate on")
        model = CalibratedClassifierCV(_Scores(train), method=method, cv=folds, ensemble=False)
        return model.fit(features, target, sample_weight=weights).predict_proba

    return fit


class _Scores(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A training function as a scikit-learn classifier."""

    def __init__(self, train: Train) -> None:
        self.train = train

    def __sklearn_clone__(self) -> "_Scores":
        # The usual clone would deep-copy the function, and the table with it.
        return _Scores(self.train)

    def fit(self, features: Any, target: Array, sample_weight: Array | None = None) -> "_Scores":
        self.classes_, self.scores_ = np.unique(target), self.train(features, target, sample_weight)
        return self

    def decision_function(self, features: Any) -> Array:
        scores = self.scores_(features)
        return scores[:, 1] if scores.ndim == 2 and len(self.classes_) == 2 else scores

    def predict(self, features: Any) -> Array:
        scores = self.scores_(features)
        return scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0).astype(int)
