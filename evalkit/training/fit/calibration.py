"""Give any classifier calibrated probabilities, through CalibratedClassifierCV."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import _check_method_params

from evalkit.errors import InputError
from evalkit.predictions import Array, Output, Predictions, reassemble
from evalkit.steps.folds import splits, with_inner_folds
from evalkit.training.fit.boosters import Predict

Train = Callable[..., Predict]
"""Features, target and weights to a fitted model. Keywords are metadata for its `fit`."""


@dataclass(frozen=True)
class Calibrated:
    """A fitted model, and the map from its scores to probabilities."""

    scores_of: Predict
    calibrator: Any

    def __call__(self, features: Any) -> Array:
        return self.calibrator.predict_proba(self.scores_of(features))


def calibrated(train: Train, method: str, data: Predictions, seed: int) -> Train:
    """Wrap `train`, to calibrate on out-of-fold scores of the training rows in `data`."""

    def fit(features: Any, target: Array, weights: Array | None, /, **metadata: Any) -> Predict:
        def trained_on(rows: Array) -> Predict:
            theirs = _check_method_params(features, metadata, rows)
            return train(
                _safe_indexing(features, rows), target[rows], _some(weights, rows), **theirs
            )

        parts = []
        for split in splits(with_inner_folds(data, seed)):
            predict = trained_on(_with_every_class(split.training_rows(), target))
            parts.append((split.held_out, predict(_safe_indexing(features, split.held_out))))
        if not parts:
            units = "rows or groups" if data.times is None else "earlier times"
            raise InputError(f"there are too few {units} to calibrate on")
        predict = train(features, target, weights, **metadata)
        held_out = np.concatenate([rows for rows, _ in parts])
        rows = _with_every_class(held_out, target)
        # A class that only the first block of time has is never held out.
        if len(early := np.setdiff1d(rows, held_out)):
            parts.append((early, predict(_safe_indexing(features, early))))
        scores = reassemble([(some, Output(found)) for some, found in parts]).scores
        everything = [(np.arange(len(rows)),) * 2]
        model = CalibratedClassifierCV(_Given(), method=method, cv=everything, ensemble=False)
        model.fit(scores, target[rows], sample_weight=_some(weights, rows))
        return Calibrated(predict, model)

    return fit


def _with_every_class(rows: Array, target: Array) -> Array:
    """The rows, and those of any class that they lack, since every fit needs every class."""
    return np.union1d(rows, np.flatnonzero(~np.isin(target, target[rows])))


def _some(weights: Array | None, rows: Array) -> Array | None:
    return None if weights is None else weights[rows]


class _Given(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn classifier whose features already are its scores."""

    def fit(self, scores: Array, target: Array, sample_weight: Array | None = None) -> "_Given":
        self.classes_ = np.unique(target)
        return self

    def decision_function(self, scores: Array) -> Array:
        return scores[:, 1] if scores.ndim == 2 and len(self.classes_) == 2 else scores

    def predict(self, scores: Array) -> Array:
        return scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0).astype(int)
