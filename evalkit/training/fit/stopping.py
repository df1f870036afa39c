"""Follow a metric round by round on rows set aside from the training folds."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evalkit.errors import InputError
from evalkit.metrics import Metric, Scorer, parse_metric
from evalkit.predictions import Array, Output, Predictions
from evalkit.steps.folds import splits, with_inner_folds


def set_aside(data: Predictions, seed: int) -> Array:
    """A mask of one row in five, with even classes and whole groups; or of the latest rows."""
    if not (folds := splits(with_inner_folds(data, seed))):
        units = "rows or groups" if data.times is None else "earlier times"
        raise InputError(f"there are too few {units} to set some aside for early stopping")
    aside = np.isin(np.arange(len(data)), folds[0 if data.times is None else -1].held_out)
    if data.labels:
        # Training must keep every class, so a class with no other rows is not set aside.
        aside &= np.isin(data.truth, data.truth[~aside])
    return aside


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
