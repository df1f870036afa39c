"""Fit LightGBM, XGBoost or scikit-learn's histogram GBDT, with an objective or early stopping."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from evalkit.errors import InputError
from evalkit.metrics import Metric, Scorer, parse_metric
from evalkit.predictions import Array, Output, Predictions
from evalkit.steps.folds import splits, with_inner_folds
from evalkit.training.config.objectives import Derivatives, Objective, median
from evalkit.training.config.parameters import booster_kind


def early_stopping_rows(data: Predictions, seed: int) -> Array:
    """A mask of one row in five, with even classes and whole groups; or of the latest rows."""
    if not (folds := splits(with_inner_folds(data, seed))):
        units = "rows or groups" if data.times is None else "earlier times"
        raise InputError(f"there are too few {units} to set some aside for early stopping")
    aside = np.isin(np.arange(len(data)), folds[0 if data.times is None else -1].held_out)
    if data.labels:
        # Training must keep every class, so a class with no other rows is not set aside.
        aside &= np.isin(data.truth, data.truth[~aside])
    return aside


def rows_to_train_on(data: Predictions, aside: Array) -> Array:
    """The rows that are not set aside, less the gap before those that are."""
    kept = ~aside
    if data.gap and data.times is not None and aside.any():
        kept &= data.times < data.times[aside].min() - data.gap
        if data.labels:
            kept |= ~aside & ~np.isin(data.truth, data.truth[kept])
    return np.flatnonzero(kept)


@dataclass
class EarlyStopper:
    """Scores each boosting round on the rows set aside, and remembers the best round."""

    features: Array
    target: Array
    """The truth as the estimator is given it: renumbered classes, or transformed values."""
    data: Predictions
    output_of: Callable[[Array], Output]
    metric: Metric
    patience: int
    seen: int = 0
    best: int = 0
    _best_merit: tuple[float, float] = (-np.inf, -np.inf)
    _undefined: str | None = None

    def score_round(self, predicted: Array) -> None:
        """Score the next round's predictions."""
        output = self.output_of(predicted)
        scorer = Scorer(self.data, output)
        value, self._undefined = scorer.measure(self.metric)
        self.seen += 1
        if value is None:
            return
        # A metric of decisions can stand still for many rounds while the model improves.
        smooth = parse_metric("logloss" if output.probabilities else "rmse")
        merit = (self.metric.sign * value, -scorer.value(smooth))
        if merit > self._best_merit:
            self._best_merit, self.best = merit, self.seen

    @property
    def done(self) -> bool:
        return self.best > 0 and self.seen - self.best >= self.patience

    def best_round(self) -> int:
        if not self.best:
            raise InputError(
                f"{self.metric.name} is undefined on the rows that early stopping watches: "
                f"{self._undefined}. Stop on another metric"
            )
        return self.best


Predict = Callable[[Array], Array]
"""Features to values, or to a probability for each class."""


@dataclass(frozen=True)
class Boosting:
    """One fit of a booster."""

    features: Array
    target: Array
    weights: Array | None
    classes: int
    """The number of classes, or 0 for a regressor."""
    objective: Objective | None
    stopper: EarlyStopper | None

    def fit(self, estimator: Any) -> Predict:
        kind = booster_kind(estimator)
        if kind == "histogram":
            return self._histogram(estimator)
        start = self._start()
        fit = self._lightgbm if kind == "lightgbm" else self._xgboost
        predict = fit(estimator, start)
        return lambda features: self._to_predictions(predict(features), start)

    def _start(self) -> Array | float:
        """A sensible constant to boost from. Given a function, the boosters start from 0."""
        if not self.classes:
            return median(self.target, self.weights)
        logs = np.log(np.bincount(self.target, self.weights))
        return logs[1] - logs[0] if self.classes == 2 else logs - logs.mean()

    def _to_predictions(self, scores: Array, start: Array | float) -> Array:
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

        stopper, fit_options = self.stopper, {}
        if self.objective:
            model.set_params(objective=self._derivatives(start))
        if stopper:

            def score_round(_: Array, scores: Array) -> tuple[str, float, bool]:
                stopper.score_round(self._to_predictions(scores, start))
                return "watched", 0.0, True

            def stop(state: Any) -> None:
                if stopper.done:
                    raise EarlyStopException(stopper.best - 1, state.evaluation_result_list)

            rows: dict[str, Any] = {"eval_X": stopper.features, "eval_y": stopper.target}
            if "eval_X" not in inspect.signature(model.fit).parameters:  # before 4.7
                rows = {"eval_set": [tuple(rows.values())]}
            fit_options = {**rows, "eval_metric": score_round, "callbacks": [stop]}
        model.fit(self.features, self.target, sample_weight=self.weights, **fit_options)
        options = {
            "raw_score": bool(self.objective),
            "num_iteration": stopper and stopper.best_round(),
        }
        return lambda features: model.booster_.predict(features, **options)

    def _xgboost(self, model: Any, start: Array | float) -> Predict:
        from xgboost.callback import TrainingCallback

        stopper, fit_options = self.stopper, {}
        if self.objective:
            # For classes the base score is a probability, and 0.5 adds nothing.
            base = 0.5 if self.classes else 0.0
            model.set_params(objective=self._derivatives(start), base_score=base)
        elif model.objective == "multi:softmax":
            model.set_params(objective="multi:softprob")
        if stopper:

            def score_round(_: Array, scores: Array) -> float:
                stopper.score_round(self._to_predictions(scores, start))
                return 0.0

            class Stop(TrainingCallback):  # type: ignore[misc]
                def after_iteration(self, *_: Any) -> bool:
                    return bool(stopper and stopper.done)

            model.set_params(eval_metric=score_round, callbacks=[Stop()])
            fit_options = {"eval_set": [(stopper.features, stopper.target)], "verbose": False}
        model.fit(self.features, self.target, sample_weight=self.weights, **fit_options)
        rounds = (0, stopper.best_round()) if stopper else None
        if self.objective:
            return lambda rows: model.predict(rows, output_margin=True, iteration_range=rounds)
        predict = model.predict_proba if self.classes else model.predict
        return lambda rows: predict(rows, iteration_range=rounds)

    def _histogram(self, model: Any) -> Predict:
        """This booster takes no callback, so it is grown in batches and scored afterwards."""
        stopper, most = self.stopper, model.max_iter
        assert stopper is not None
        stages = model.staged_predict_proba if self.classes else model.staged_predict
        model.set_params(early_stopping=False, warm_start=True)
        while not stopper.done and stopper.seen < most:
            grown = max(stopper.best + stopper.patience, stopper.seen * 3 // 2, stopper.seen + 1)
            model.set_params(max_iter=min(grown, most))
            model.fit(self.features, self.target, sample_weight=self.weights)
            for scores in islice(stages(stopper.features), stopper.seen, None):
                stopper.score_round(scores)
                if stopper.done:
                    break
        best = stopper.best_round()
        return lambda features: next(islice(stages(features), best - 1, None))


def _checked(returned: Any, shape: tuple[int, ...]) -> Derivatives:
    parts = [np.asarray(part, float) for part in returned] if np.iterable(returned) else []
    if len(parts) != 2 or any(part.shape != shape for part in parts):
        raise InputError(f"the objective must return a gradient and a Hessian of shape {shape}")
    if not all(np.isfinite(part).all() for part in parts):
        raise InputError("the objective returned NaN or infinity")
    return parts[0], parts[1]
