"""Follow a metric round by round on rows set aside from the training folds."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evalkit.errors import InputError
from evalkit.metrics import Metric, Scorer, parse_metric
from evalkit.predictions import Array, Output, Predictions
from evalkit.steps.folds import make_folds, splittable

_PARTS = 5


def set_aside(data: Predictions, seed: int) -> Array:
    """A mask of one row in five, with even classes and whole groups."""
    if splittable(data) < 2:
        raise InputError("there are too few rows or groups to set some aside for early stopping")
    aside = make_folds(data, min(_PARTS, splittable(data)), seed).codes == 0
    if data.labels:
        # Training must keep every class, so the rarest cannot be watched.
        aside &= np.isin(data.truth, data.truth[~aside])
    return aside


@dataclass
class EarlyStopper:
    features: Array
    target: Array
    """As the estimator knows it."""
    data: Predictions
    output_of: Callable[[Array], Output]
    metric: Metric
    patience: int
    seen: int = 0
    best: int = 0
    _record: tuple[float, float] = (-np.inf, -np.inf)
    _undefined: str | None = None

    def see(self, predicted: Array) -> None:
        """Take the next round's predictions."""
        output = self.output_of(predicted)
        scorer = Scorer(self.data, output)
        value, self._undefined = scorer.measure(self.metric)
        self.seen += 1
        if value is None:
            return
        # A metric of decisions can stand still for many rounds while the model improves.
        smooth = parse_metric("logloss" if output.probabilities else "rmse")
        merit = (self.metric.sign * value, -scorer.value(smooth))
        if merit > self._record:
            self._record, self.best = merit, self.seen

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
