"""Train one member of models.yaml on one set of rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from evalkit.predictions import Array, Predictions
from evalkit.training.config.blueprints import Builder, ImportedFunction
from evalkit.training.config.imports import Importer
from evalkit.training.config.members import Member
from evalkit.training.config.objectives import Objective
from evalkit.training.fit.boosters import (
    Boosting,
    EarlyStopper,
    Predict,
    early_stopping_rows,
    rows_to_train_on,
)
from evalkit.training.fit.calibration import Train
from evalkit.training.fit.estimator import Encoding, fit_estimator
from evalkit.training.fit.preprocessing import preprocessor


@dataclass
class MemberFit:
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
    def encoding(self) -> Encoding:
        classes = np.unique(self.data.truth) if self.member.classifies else np.arange(0)
        return Encoding.of(self.data, classes, self.member.log_target)

    def build(self) -> Any:
        labels = self.data.labels if self.member.classifies else ()
        builder = Builder(self.importer, self.seed, labels, self.encoding.trained_classes.tolist())
        return builder.build(self.member.estimator)

    def fit(self) -> Callable[[pd.DataFrame], Array]:
        """Returns the function from new rows to their scores."""
        member, encoding = self.member, self.encoding
        if encoding.columns == 1:
            return lambda new: encoding.output(np.ones((len(new), 1))).scores
        aside = np.zeros(len(self.data), bool)
        if member.stopping:
            aside = early_stopping_rows(self.data, self.seed)
        rows = rows_to_train_on(self.data, aside)
        features, data = self.features.iloc[rows], self.data.take(rows)

        prepare = preprocessor(
            self.build(),
            features,
            data,
            self.has_missing,
            encoding.columns,
            member.scale,
            self.seed,
        )
        numbers = prepare.fit_transform(features, encoding.target(data))
        boost: Train | None = None
        if member.stopping or member.objective:
            stopping_features = prepare.transform(self.features[aside]) if member.stopping else None
            boost = partial(self._boost, stopping_features=stopping_features, aside=aside)
        predict = fit_estimator(
            self.build, numbers, data, encoding, self.seed, calibrate=member.calibrate, train=boost
        )
        return lambda new: encoding.checked_scores(predict(prepare.transform(new)), len(new))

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
                self.encoding.target(self.data)[aside],
                self.data.take(np.flatnonzero(aside)),
                self.encoding.output,
                stopping.watched,
                stopping.rounds,
            )
        objective = self._objective(target, weights)
        boosting = Boosting(
            features, target, weights, self.encoding.columns, objective, self.stopper
        )
        return boosting.fit(self.build())

    def _objective(self, target: Array, weights: Array | None) -> Objective | None:
        objective = self.member.objective
        if isinstance(objective, ImportedFunction):
            return self.importer.load_function(objective.path)
        return objective.for_boosting(target, weights) if objective else None
