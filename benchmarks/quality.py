"""The test error of `tune` beside AutoGluon's.

Run with `make quality`. It prints the tables of docs/quality.md.
"""

import argparse
import json
import subprocess
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn import metrics

import evalkit
from benchmarks.peers import python_of
from benchmarks.quality_data import DATASETS, DRIFTING, FOLDER, POOLS, predictions
from benchmarks.timing import print_header, print_row

FAMILIES = {
    "binary": ("auc", "logloss", "f1"),
    "multiclass": ("logloss", "accuracy", "f1_macro"),
    "ordinal": ("qwk",),
    "regression": ("rmse", "mae", "rmsle"),
}
SCORES = {
    "auc": metrics.roc_auc_score,
    "f1": metrics.f1_score,
    "accuracy": metrics.accuracy_score,
    "f1_macro": partial(metrics.f1_score, average="macro"),
    "qwk": partial(metrics.cohen_kappa_score, weights="quadratic"),
}
LOSSES = {
    "logloss": metrics.log_loss,
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
    "rmsle": metrics.root_mean_squared_log_error,
}


class Rows(NamedTuple):
    truth: np.ndarray
    outputs: np.ndarray
    """The members' predictions, one member after another."""

    def take(self, positions):
        return Rows(self.truth[positions], self.outputs[:, positions])

    def members(self):
        frames = (
            pd.DataFrame(each).add_prefix(f"{name}_")
            if each.ndim == 2
            else pd.Series(each, name=name)
            for name, each in zip("abcdefgh", self.outputs, strict=False)
        )
        return pd.concat(frames, axis=1)


class Task(NamedTuple):
    dataset: str
    kind: str
    metric: str
    pool: str

    @property
    def family(self):
        return f"{'drifting' if self.dataset in DRIFTING else self.kind} {self.metric}"

    @property
    def rival_file(self):
        return FOLDER / f"{self.dataset}_{self.pool}_{self.metric}_autogluon.npy"

    def load(self):
        """The out-of-fold rows, their folds, and the test rows."""
        data = np.load(predictions(self.dataset, self.pool))
        test = Rows(data["test_truth"], data["test"])
        return Rows(data["truth"], data["oof"]), data["folds"], test

    def error(self, truth, said):
        """Probabilities that are not yet decisions get the usual rule."""
        if self.metric in LOSSES:
            return LOSSES[self.metric](truth, said)
        if self.metric == "f1":
            said = said >= 0.5
        elif said.ndim == 2:
            said = said.argmax(axis=1)
        return 1 - SCORES[self.metric](truth, said)

    def tune(self, rows, test, **columns):
        frame = rows.members().assign(y_true=rows.truth, **columns)
        result = evalkit.tune(frame, self.metric, task=self.kind)
        best = np.argmin([self.error(rows.truth, output) for output in rows.outputs])
        said = {
            "tune": evalkit.apply(result.recipe, test.members()).to_frame().to_numpy(float),
            "best single": test.outputs[best],
            "mean": test.outputs.mean(axis=0),
        }
        errors = {name: self.error(test.truth, each.squeeze()) for name, each in said.items()}
        return Trial(
            self, (result.against_best_single, *result.comparisons), errors, len(test.truth)
        )


class Trial(NamedTuple):
    """The gains that one run of `tune` reported, and the errors on test rows."""

    task: Task
    gains: tuple
    errors: dict
    test_rows: int

    def leads(self):
        """The percent less test error than each rival."""
        return {name: 100 * (1 - self.errors["tune"] / each) for name, each in self.errors.items()}


TASKS = [
    Task(name, DATASETS[name][0], metric, pool)
    for pool, names in POOLS.items()
    for name in names
    for metric in FAMILIES[DATASETS[name][0]]
]


def run_autogluon(tasks):
    missing = [
        [task.kind, task.metric, str(predictions(task.dataset, task.pool)), str(task.rival_file)]
        for task in tasks
        if not task.rival_file.exists()
    ]
    if missing:
        script = Path(__file__).with_name("quality_autogluon.py")
        subprocess.run([python_of("autogluon_torch"), script, json.dumps(missing)], check=True)


def race(task):
    """Tune on the out-of-fold rows, and judge on the test rows."""
    oof, folds, test = task.load()
    trial = task.tune(oof, test, fold=folds)
    trial.errors["autogluon"] = task.error(test.truth, np.load(task.rival_file))
    return trial


def print_leads(trials):
    found = pd.DataFrame(trial.leads() for trial in trials)
    families = found.groupby(np.array([trial.task.family for trial in trials]), sort=False)
    print_header("family", "tasks", "AutoGluon", "worst task", "best task", "best single member")
    for family, part in [*families, ("all", found)]:
        lead = part["autogluon"]
        figures = lead.mean(), lead.min(), lead.max(), part["best single"].mean()
        print_row(family, len(part), *(f"{figure:+.1f}" for figure in figures))
    lead = found["autogluon"]
    unordered = lead[[trial.task.kind != "ordinal" for trial in trials]]
    print(f"\nAhead of AutoGluon in {(lead > 0).sum()} tasks; the median is {lead.median():+.1f}.")
    print(f"Without the ordinal tasks, the mean is {unordered.mean():+.1f}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="data sets, tasks, metrics or pools; default: all")
    given = parser.parse_args()
    tasks = [task for task in TASKS if not given.only or set(task) & set(given.only)]
    if not tasks:
        parser.error(f"no data set, task, metric or pool is called {' or '.join(given.only)}")
    run_autogluon(tasks)
    for pool in dict.fromkeys(task.pool for task in tasks):
        print(f"\n{pool.capitalize()} members\n")
        print_leads([race(task) for task in tasks if task.pool == pool])


if __name__ == "__main__":
    main()
