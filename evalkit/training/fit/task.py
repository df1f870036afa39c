"""The unit of work: one member, fitted without one fold. All of it can be pickled."""

import re
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from evalkit.errors import InputError, quoted
from evalkit.parallel import one_native_thread
from evalkit.predictions import Array, Predictions
from evalkit.steps.folds import Split, splits
from evalkit.training.config.imports import Importer
from evalkit.training.config.members import Member
from evalkit.training.fit.model import MemberFit

_LONGEST_REASON = 400


@dataclass(frozen=True)
class TrainingData:
    """What every task needs. It is large, so a worker should get it once."""

    features: pd.DataFrame
    data: Predictions
    """The truth, folds, weights and groups."""
    new_rows: pd.DataFrame | None
    importer: Importer
    seed: int

    @cached_property
    def splits(self) -> list[Split]:
        return splits(self.data)

    def training_rows(self, fold: int | None) -> Array:
        """Rows of weight 0 are left out, as some estimators take no weights."""
        if fold is not None:
            return self.splits[fold].training_rows()
        weights = self.data.weights
        return np.arange(len(self.data)) if weights is None else np.flatnonzero(weights)

    def rows_to_predict(self, fold: int | None) -> pd.DataFrame:
        return self.new_rows if fold is None else self.features.iloc[self.splits[fold].held_out]

    def describe(self, task: "FitTask") -> str:
        return "all rows" if task.fold is None else f"fold {self.splits[task.fold].name}"


@dataclass(frozen=True)
class FitTask:
    name: str
    member: Member
    fold: int | None
    """The fold to hold out and predict. None trains on all rows and predicts the new ones."""
    code: tuple[str, ...]
    """Fingerprints of the member's code in the process that asks for the fit."""


@dataclass(frozen=True)
class FitOutcome:
    scores: Array
    fit_seconds: float
    predict_seconds: float
    warnings: list[str]
    """The first warning of each category."""
    best_round: int | None = None
    ran_out: bool = False
    """Whether the limit on rounds came before early stopping did."""


def fit_member(inputs: TrainingData, task: FitTask) -> FitOutcome:
    """Raises InputError, naming the member and the fold, if the estimator fails."""
    rows = inputs.training_rows(task.fold)
    features, data = inputs.features.iloc[rows], inputs.data.take(rows)
    wanted = inputs.rows_to_predict(task.fold)
    has_missing = any(pd.isna(part).to_numpy().any() for part in (features, wanted))
    model = MemberFit(task.member, features, data, inputs.importer, inputs.seed, has_missing)
    try:
        # Load the libraries first: their threads can be limited only then, and what they say on
        # import would otherwise depend on which process does the fit.
        with warnings.catch_warnings(action="ignore"):
            model.build()
        with (
            _reproducible(inputs.seed),
            warnings.catch_warnings(record=True, action="always") as caught,
        ):
            # Under scikit-learn 1.6, LightGBM says this of the names that it made up itself.
            warnings.filterwarnings("ignore", "X does not have valid feature names, but LGBM")
            start = time.perf_counter()
            predict = model.fit()
            fitted = time.perf_counter()
            scores = predict(wanted)
            seconds = fitted - start, time.perf_counter() - fitted
    except Exception as error:
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        raise InputError(
            f"The member {quoted(task.name)} failed on {inputs.describe(task)}: "
            f"{kind}{_brief(error)}. Correct its entry in the YAML file, or remove it."
        ) from error
    # scikit-learn's networks swallow Ctrl-C, and return what they have learnt so far.
    if any(str(w.message) == "Training interrupted by user." for w in caught):
        raise KeyboardInterrupt
    first = {w.category: f"{w.category.__name__}: {_brief(w.message, 1)}" for w in caught[::-1]}
    first.pop(ResourceWarning, None)  # from the garbage collector, about any object at all
    stopping = (model.stopper.best, not model.stopper.done) if model.stopper else ()
    return FitOutcome(scores, *seconds, sorted(first.values()), *stopping)


@contextmanager
def _reproducible(seed: int) -> Iterator[None]:
    """One thread, and NumPy's global generator seeded for the code that has no random_state."""
    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    try:
        with one_native_thread():
            yield
    finally:
        np.random.set_state(state)  # noqa: NPY002


def _brief(message: object, lines: int = 2) -> str:
    text = " ".join(str(message).partition("Stack trace:")[0].strip().splitlines()[:lines])
    # LightGBM names the line of its own C++ source.
    text = re.sub(r" at \S+, line \d+ \.", "", " ".join(text.split())).rstrip(".:")
    return text if len(text) <= _LONGEST_REASON else text[:_LONGEST_REASON] + "..."
