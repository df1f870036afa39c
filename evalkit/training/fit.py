"""The unit of work: one member, fitted without one fold. All of it can be pickled."""

import re
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from evalkit.errors import InputError, quoted
from evalkit.predictions import Array, Predictions
from evalkit.training.fingerprints import code_of
from evalkit.training.imports import Importer
from evalkit.training.members import Member
from evalkit.training.model import Model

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

    def held_out(self, fold: int | None) -> Array:
        assert self.data.folds is not None
        return self.data.folds.codes == (-1 if fold is None else fold)

    def training_rows(self, fold: int | None) -> Array:
        """A row of weight 0 is no row, even to an estimator that takes no weights."""
        seen = ~self.held_out(fold)
        return np.flatnonzero(seen if self.data.weights is None else seen & (self.data.weights > 0))

    def describe(self, fold: int | None) -> str:
        assert self.data.folds is not None
        return "all rows" if fold is None else f"fold {self.data.folds.names[fold]}"


@dataclass(frozen=True)
class Task:
    name: str
    member: Member
    fold: int | None
    """The fold to hold out and predict. None trains on all rows and predicts the new ones."""
    code: tuple[str, ...]
    """The member's code, as the process that asks for the fit has it."""


@dataclass(frozen=True)
class Outcome:
    scores: Array
    fit_seconds: float
    predict_seconds: float
    warnings: list[str]
    """The first of each category."""
    best_round: int | None = None
    ran_out: bool = False
    """Whether the limit on rounds came before early stopping did."""


def fit_member(shared: TrainingData, task: Task) -> Outcome:
    """Raises InputError, naming the member and the fold, if the estimator fails."""
    rows = shared.training_rows(task.fold)
    features, data = shared.features.iloc[rows], shared.data.take(rows)
    wanted = shared.new_rows if task.fold is None else shared.features[shared.held_out(task.fold)]
    gaps = any(pd.isna(part).to_numpy().any() for part in (features, wanted))
    model = Model(task.member, features, data, shared.importer, shared.seed, gaps)
    try:
        # Load the libraries first: their threads can be limited only then, and what they say on
        # import would otherwise depend on which process does the fit.
        with warnings.catch_warnings(action="ignore"):
            model.build()
        with (
            _repeatably(shared.seed),
            warnings.catch_warnings(record=True, action="always") as said,
        ):
            start = time.perf_counter()
            predict = model.fit()
            fitted = time.perf_counter()
            scores = predict(wanted)
            seconds = fitted - start, time.perf_counter() - fitted
    except Exception as error:
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        raise InputError(
            f"The member {quoted(task.name)} failed on {shared.describe(task.fold)}: "
            f"{kind}{_brief(error)}. Correct its entry in the YAML file, or remove it."
        ) from error
    first = {w.category: f"{w.category.__name__}: {_brief(w.message, 1)}" for w in said[::-1]}
    first.pop(ResourceWarning, None)  # from the garbage collector, about any object at all
    watch = model.watch
    stopping = (watch.best, not watch.done) if watch else ()
    return Outcome(scores, *seconds, sorted(first.values()), *stopping)


def fit_on_same_code(shared: TrainingData, task: Task) -> Outcome:
    """For a worker that has its own libraries, and may have run since before an edit."""
    for here, wanted in zip(code_of(task.member, shared.importer), task.code, strict=False):
        if here != wanted:
            raise InputError(
                f"For {quoted(task.name)}, a worker has other code in {quoted(wanted.split()[0])} "
                "than this machine. Give all the same version, and restart the workers."
            )
    return fit_member(shared, task)


@contextmanager
def _repeatably(seed: int) -> Iterator[None]:
    """One thread, and NumPy's global generator seeded for the code that has no random_state."""
    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    try:
        with _thread_pools(len(sys.modules)).limit(limits=1):
            yield
    finally:
        np.random.set_state(state)  # noqa: NPY002


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Looking for them takes longer than a small fit, and only an import can add one."""
    return ThreadpoolController()


def _brief(said: object, lines: int = 2) -> str:
    text = " ".join(str(said).partition("Stack trace:")[0].strip().splitlines()[:lines])
    # LightGBM names the line of its own C++ source.
    text = re.sub(r" at \S+, line \d+ \.", "", " ".join(text.split())).rstrip(".:")
    return text if len(text) <= _LONGEST_REASON else text[:_LONGEST_REASON] + "..."
