"""Give any classifier calibrated probabilities, through CalibratedClassifierCV."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV

from evalkit.errors import InputError
from evalkit.predictions import Array, Predictions
from evalkit.steps.folds import DEFAULT_FOLDS, make_folds, splittable
from evalkit.training.boosters import Predict

Train = Callable[[Any, Array, Array | None], Predict]
"""Features, target and weights to a fitted model."""


def calibrated(train: Train, method: str, data: Predictions, seed: int) -> Train:
    """`data` describes the rows that will be trained on. The scores to calibrate are held out."""

    def fit(features: Any, target: Array, weights: Array | None) -> Predict:
        splits = _splits(data, target, seed)
        model = CalibratedClassifierCV(_Scores(train), method=method, cv=splits, ensemble=False)
        return model.fit(features, target, sample_weight=weights).predict_proba

    return fit


def _splits(data: Predictions, target: Array, seed: int) -> list[tuple[Array, Array]]:
    count = min(DEFAULT_FOLDS, splittable(data))
    if count < 2:
        raise InputError("there are too few rows or groups to calibrate on")
    splits = []
    for held_out in make_folds(data, count, seed).members().values():
        seen = np.ones(len(target), bool)
        seen[held_out] = False
        # Every inner fit needs every class, even one with a single row.
        splits.append((np.flatnonzero(seen | ~np.isin(target, target[seen])), held_out))
    return splits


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
