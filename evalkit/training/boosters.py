"""Fit LightGBM, XGBoost or scikit-learn's histogram GBDT with an objective or early stopping."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from evalkit.errors import InputError
from evalkit.predictions import Array
from evalkit.training.objectives import Derivatives, Objective, median
from evalkit.training.parameters import library_of
from evalkit.training.stopping import EarlyStopper

MOST_ROUNDS = 1000

Predict = Callable[[Array], Array]
"""Features to values, or to a probability for each class."""


def booster_kind(estimator: Any) -> str | None:
    name = type(estimator).__name__
    if name.startswith("HistGradientBoosting"):
        return "histogram"
    library = library_of(type(estimator))
    # XGBoost's random forests grow all their trees in one round.
    return library if library in ("lightgbm", "xgboost") and "XGBRF" not in name else None


def rounds_parameter(estimator: Any) -> str:
    return "max_iter" if booster_kind(estimator) == "histogram" else "n_estimators"


@dataclass(frozen=True)
class Boosting:
    """One fit of a booster."""

    features: Array
    target: Array
    weights: Array | None
    classes: int
    """0 for a regressor."""
    objective: Objective | None
    watch: EarlyStopper | None

    def fit(self, estimator: Any) -> Predict:
        kind = booster_kind(estimator)
        if kind == "histogram":
            return self._histogram(estimator)
        start = self._start()
        fit = self._lightgbm if kind == "lightgbm" else self._xgboost
        predict = fit(estimator, start)
        return lambda features: self._finished(predict(features), start)

    def _start(self) -> Array | float:
        """A sensible constant to boost from. Given a function, the boosters start from 0."""
        if not self.classes:
            return median(self.target, self.weights)
        logs = np.log(np.bincount(self.target, self.weights))
        return logs[1] - logs[0] if self.classes == 2 else logs - logs.mean()

    def _finished(self, scores: Array, start: Array | float) -> Array:
        scores = np.asarray(scores, float)
        if self.objective:
            scores = scores + start
            if self.classes:
                scores = expit(scores) if self.classes == 2 else softmax(scores, axis=1)
        return (
            np.stack([1 - scores, scores], axis=1) if self.classes and scores.ndim == 1 else scores
        )

    def _derivatives(self, start: Array | float) -> Callable[..., Derivatives]:
        def weighted(_: Array, raw: Array, sample_weight: Array | None = None) -> Derivatives:
            # The booster's copy of the target has lost digits to float32.
            scores = np.asarray(raw, float) + start
            pair = _checked(self.objective(self.target, scores), scores.shape)  # type: ignore[misc]
            if sample_weight is None:
                return pair
            return (pair[0].T * sample_weight).T, (pair[1].T * sample_weight).T

        return weighted

    def _lightgbm(self, model: Any, start: Array | float) -> Predict:
        from lightgbm.callback import EarlyStopException

        watch, watching = self.watch, {}
        if self.objective:
            model.set_params(objective=self._derivatives(start))
        if watch:

            def see(_: Array, scores: Array) -> tuple[str, float, bool]:
                watch.see(self._finished(scores, start))
                return "watched", 0.0, True

            def stop(state: Any) -> None:
                if watch.done:
                    raise EarlyStopException(watch.best - 1, state.evaluation_result_list)

            rows: dict[str, Any] = {"eval_X": watch.features, "eval_y": watch.target}
            if "eval_X" not in inspect.signature(model.fit).parameters:  # before 4.7
                rows = {"eval_set": [tuple(rows.values())]}
            watching = {**rows, "eval_metric": see, "callbacks": [stop]}
        model.fit(self.features, self.target, sample_weight=self.weights, **watching)
        options = {"raw_score": bool(self.objective), "num_iteration": watch and watch.best_round()}
        return lambda features: model.booster_.predict(features, **options)

    def _xgboost(self, model: Any, start: Array | float) -> Predict:
        from xgboost.callback import TrainingCallback

        watch, watching = self.watch, {}
        if self.objective:
            # For classes the base score is a probability, and 0.5 adds nothing.
            base = 0.5 if self.classes else 0.0
            model.set_params(objective=self._derivatives(start), base_score=base)
        elif model.objective == "multi:softmax":
            model.set_params(objective="multi:softprob")
        if watch:

            def see(_: Array, scores: Array) -> float:
                watch.see(self._finished(scores, start))
                return 0.0

            class Stop(TrainingCallback):  # type: ignore[misc]
                def after_iteration(self, *_: Any) -> bool:
                    return bool(watch and watch.done)

            model.set_params(eval_metric=see, callbacks=[Stop()])
            watching = {"eval_set": [(watch.features, watch.target)], "verbose": False}
        model.fit(self.features, self.target, sample_weight=self.weights, **watching)
        rounds = (0, watch.best_round()) if watch else None
        if self.objective:
            return lambda rows: model.predict(rows, output_margin=True, iteration_range=rounds)
        predict = model.predict_proba if self.classes else model.predict
        return lambda rows: predict(rows, iteration_range=rounds)

    def _histogram(self, model: Any) -> Predict:
        """It takes no callback, so it grows in spurts, and each round is judged afterwards."""
        watch, most = self.watch, model.max_iter
        assert watch is not None
        stages = model.staged_predict_proba if self.classes else model.staged_predict
        model.set_params(early_stopping=False, warm_start=True)
        while not watch.done and watch.seen < most:
            grown = max(watch.best + watch.patience, watch.seen * 3 // 2, watch.seen + 1)
            model.set_params(max_iter=min(grown, most))
            model.fit(self.features, self.target, sample_weight=self.weights)
            for scores in islice(stages(watch.features), watch.seen, None):
                watch.see(scores)
                if watch.done:
                    break
        best = watch.best_round()
        return lambda features: next(islice(stages(features), best - 1, None))


def _checked(returned: Any, shape: tuple[int, ...]) -> Derivatives:
    parts = [np.asarray(part, float) for part in returned] if np.iterable(returned) else []
    if len(parts) != 2 or any(part.shape != shape for part in parts):
        raise InputError(f"the objective must return a gradient and a Hessian of shape {shape}")
    if not all(np.isfinite(part).all() for part in parts):
        raise InputError("the objective returned NaN or infinity")
    return parts[0], parts[1]
