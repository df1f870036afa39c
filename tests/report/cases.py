"""Results of every command and task. Each is made once, as they are never changed."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import evalkit
from evalkit.report.layouts import document_of
from evalkit.report.render.screen import Screen
from evalkit.report.render.terminal import to_terminal

SAMPLES = Path(__file__).parents[2] / "sample_data"
PAIR = [SAMPLES / "preds.csv", SAMPLES / "preds_lean.csv"]
MEMBERS = [SAMPLES / "eights" / f"oof_{name}.csv" for name in ("et", "knn", "lr")]
NEW_MEMBERS = [SAMPLES / "eights" / f"test_{name}.csv" for name in ("et", "knn", "lr")]
ODD_LABELS = ["$5 & $6", "_hidden", "<b>x</b>", "고양이", "a\x1b[31mb", "long " * 40 + "end"]


def binary(rows=200, models=1):
    random = np.random.default_rng(0)
    truth = random.integers(2, size=rows)
    names = ["y_pred"] if models == 1 else [f"m{at}" for at in range(models)]
    noise = {name: random.normal(0, 1 + at / 5, rows) for at, name in enumerate(names)}
    scores = {name: 1 / (1 + np.exp(1 - 2 * truth + each)) for name, each in noise.items()}
    return pd.DataFrame({"y_true": truth, **scores})


def multiclass(labels, rows=120):
    random = np.random.default_rng(0)
    truth = np.arange(rows) % len(labels)
    odds = np.exp(random.normal(size=(rows, len(labels))) + 2 * np.eye(len(labels))[truth])
    frame = pd.DataFrame(odds / odds.sum(axis=1, keepdims=True), columns=labels)
    return frame.assign(y_true=np.array(labels)[truth])


def regression(rows=100):
    random = np.random.default_rng(0)
    truth = random.normal(50, 10, rows)
    return pd.DataFrame({"y_true": truth, "y_pred": truth + random.normal(size=rows)})


def _multilabel(job):
    frame = binary(models=2).assign(other=lambda f: 1 - f.y_true)
    return job(frame, y_true=["y_true", "other"], proba=["m0", "m1"])


def _ranking():
    frame = pd.DataFrame({"y_true": ["a b", "c"], "y_pred": ["a c b", "b a c"]})
    return evalkit.score(frame, task="ranking")


CASES = {
    "binary": lambda: evalkit.score(PAIR[0]),
    "gated": lambda: evalkit.score(
        PAIR, by="size", interval=True, resamples=100, require=["brier<0.5", "auc>=0.98"]
    ),
    "multiclass": lambda: evalkit.score(SAMPLES / "digits.csv"),
    "odd labels": lambda: evalkit.score(multiclass(ODD_LABELS)),
    "many classes": lambda: evalkit.score(multiclass([f"c{at}" for at in range(40)])),
    "many models": lambda: evalkit.score(binary(models=20), "auc"),
    "multilabel": lambda: _multilabel(evalkit.score),
    "ordinal": lambda: evalkit.score(SAMPLES / "grades.csv", task="ordinal"),
    "regression": lambda: evalkit.score(regression()),
    "forecasts": lambda: evalkit.score(SAMPLES / "forecasts" / "backtest.csv"),
    "ranking": _ranking,
    "no curves": lambda: replace(result("binary"), _curves=tuple),
    "threshold": lambda: evalkit.threshold(SAMPLES / "oof.csv"),
    "cuts": lambda: evalkit.threshold(SAMPLES / "grades.csv", folds=0),
    "thresholds": lambda: _multilabel(evalkit.threshold),
    "multipliers": lambda: evalkit.threshold(multiclass(["a", "b", "c"], 30), folds=2),
    "calibrate": lambda: evalkit.calibrate(SAMPLES / "oof.csv", method="platt"),
    "prune": lambda: evalkit.prune(MEMBERS),
    "tune": lambda: evalkit.tune(MEMBERS, "f1", blend="caruana", threshold="exact"),
    "compare": lambda: evalkit.compare(PAIR, by="size", max_drop="auc=0.005"),
    "apply": lambda: evalkit.apply(result("tune").recipe, NEW_MEMBERS),
}


@cache
def result(name):
    return CASES[name]()


def terminal(of, width=80, **screen):
    return to_terminal(document_of(of), Screen(width, **screen))
