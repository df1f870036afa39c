"""Train members that were built in Python. Their features reach them as they were given."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn import clone, config_context
from sklearn.dummy import DummyClassifier
from sklearn.utils import _safe_indexing
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import _check_method_params, _num_samples

from evalkit.errors import quoted
from evalkit.predictions import Array, Output, Predictions, reassemble
from evalkit.steps.folds import Split
from evalkit.training.config.parameters import library_of
from evalkit.training.fit.calibration import Calibrated
from evalkit.training.fit.estimator import Encoding, fit_estimator
from evalkit.training.fit.preprocessing import nested_estimators


@dataclass(frozen=True)
class FittedMember:
    name: str
    predict: Any
    encoding: Encoding

    @property
    def estimator(self) -> Any:
        plain: Any = (
            self.predict.scores_of if isinstance(self.predict, Calibrated) else self.predict
        )
        return plain.estimator

    def output(self, features: Any) -> Output:
        with _naming(self.name):
            scores = self.encoding.checked_scores(self.predict(features), _num_samples(features))
        return Output(scores, probabilities=bool(self.encoding.columns))


@dataclass(frozen=True)
class GivenMembers:
    """Unfitted estimators, and the rows to train them on."""

    estimators: Mapping[str, Any]
    features: Any
    data: Predictions
    class_names: Array | None
    """Each class as the caller's `y` has it, or None if the members are regressors."""
    seed: int
    jobs: int | None
    routed: Mapping[str, Mapping[str, Any]]
    """The keywords of `fit`, for each member that states what metadata it wants."""

    def out_of_fold(self, splits: Sequence[Split]) -> dict[str, Output]:
        """Each member's predictions of the rows that are held out, from one fit a fold."""
        # Fold by fold, so that a member that cannot be fitted shows early.
        tasks = [(name, split) for split in splits for name in self.estimators]
        outputs = Parallel(self.jobs)(delayed(self._predict)(*task) for task in tasks)
        parts: dict[str, list[tuple[Array, Output]]] = {name: [] for name in self.estimators}
        for (name, split), output in zip(tasks, outputs, strict=True):
            parts[name].append((split.held_out, output))
        return {name: reassemble(folds) for name, folds in parts.items()}

    def fit_on_all_rows(self, names: Sequence[str]) -> list[FittedMember]:
        weights = self.data.weights
        rows = None if weights is None or weights.all() else np.flatnonzero(weights)
        return Parallel(self.jobs)(delayed(self._fit)(name, rows) for name in names)

    def _predict(self, name: str, split: Split) -> Output:
        fitted = self._fit(name, split.training_rows())
        return fitted.output(_safe_indexing(self.features, split.held_out))

    def _fit(self, name: str, rows: Array | None) -> FittedMember:
        estimator, features, data = self.estimators[name], self.features, self.data
        routed = self.routed.get(name)
        if rows is not None:
            routed = routed and _check_method_params(features, routed, rows)
            features, data = _safe_indexing(features, rows), data.take(rows)
        classes, names = np.arange(0), None
        if self.class_names is not None:
            # A classifier's columns follow its sorted labels, whatever the task's order is.
            present = np.unique(data.truth)
            classes = present[np.argsort(self.class_names[present])]
            # With their own names, the classes mean the same to a member's `class_weight`.
            names = None if _needs_numbered_classes(estimator) else self.class_names[classes]
        encoding = Encoding.of(data, classes)
        build = DummyClassifier if len(classes) == 1 else partial(clone, estimator)
        # Any other member gets the weights by a keyword, which a Pipeline refuses under routing.
        with _naming(name), config_context(enable_metadata_routing=routed is not None):
            predict = fit_estimator(
                build, features, data, encoding, self.seed, class_names=names, routed=routed
            )
        return FittedMember(name, predict, encoding)


def _needs_numbered_classes(estimator: Any) -> bool:
    return any(library_of(type(part)) == "xgboost" for part in nested_estimators(estimator))


@contextmanager
def _naming(member: str) -> Iterator[None]:
    """Add the member's name to any error, which keeps its type and its traceback."""
    try:
        yield
    except Exception as error:
        error.add_note(f"This came from the member {quoted(member)}.")
        raise
