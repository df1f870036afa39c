"""Time one row through the recipes that the commands choose by default, and a recipe's loading."""

import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

import evalkit
from benchmarks.timing import print_header, print_row
from evalkit.predictions import sigmoid, softmax

ROWS, MEMBERS, TARGET_MICROSECONDS = 4_000, "abc", 100


def fits():
    """Each job's name, its fit on synthetic rows, and those rows by column."""
    random = np.random.default_rng(0)
    risk, amount = random.normal(-1, 1.5, ROWS), random.lognormal(3, 1, ROWS)
    truth = (random.random(ROWS) < sigmoid(risk)) * 1
    scores = {name: sigmoid(risk + random.normal(size=ROWS)) for name in MEMBERS}
    one = {"y_pred": scores["a"] ** 2}
    yield "`threshold`", evalkit.threshold(y_true=truth, **one, folds=0), one
    yield "`calibrate`", evalkit.calibrate(y_true=truth, **one, folds=0), one
    priced = {"cost": {"fp": 5, "fn": amount}, "method": "by-row"}
    fit = evalkit.threshold(y_true=truth, **one, **priced, folds=0)
    yield "`threshold --method by-row`", fit, one | {"fn": amount}
    tune = partial(evalkit.tune, folds=0)
    yield "`tune -m f1`", tune(y_true=truth, y_pred=scores, metrics="f1"), scores
    fit = tune(y_true=truth, y_pred=scores, metrics="f1", calibrate="platt")
    yield "`tune -m f1 --calibrate platt`", fit, scores
    classes = random.integers(3, size=ROWS)
    by_class = {n: softmax(np.eye(3)[classes] + random.normal(size=(ROWS, 3))) for n in MEMBERS}
    fit = tune(y_true=classes, y_pred=by_class, metrics="f1_macro")
    yield "`tune -m f1_macro`, 3 classes", fit, by_class
    values = random.normal(50, 10, ROWS)
    numbers = {name: values + 3 * random.standard_t(3, ROWS) for name in MEMBERS}
    yield "`tune -m rmse`", tune(y_true=values, y_pred=numbers, metrics="rmse"), numbers


def microseconds_a_row(recipe, columns):
    rows = [{name: values[at].tolist() for name, values in columns.items()} for at in range(200)]
    alone, together = [*map(recipe.predict, rows)], recipe.predict(columns)[: len(rows)]
    if not np.allclose(alone, together, rtol=1e-12, atol=0):
        raise SystemExit("A row's answer differs from the one that it gets in a batch.")
    rounds = timeit.repeat(
        lambda: [*map(recipe.predict, rows)], timer=time.process_time, number=1, repeat=21
    )
    return 1e6 * median(rounds) / len(rows)


def milliseconds_to_load(recipe):
    """A fresh process's processor time, from its start until it has the recipe."""
    code = "import sys, time, evalkit; evalkit.Recipe.load(sys.argv[1]); print(time.process_time())"
    with tempfile.TemporaryDirectory() as folder:
        recipe.save(path := Path(folder, "recipe.json"))
        runs = (subprocess.check_output([sys.executable, "-c", code, path]) for _ in range(3))
        return 1000 * median(map(float, runs))


def main():
    print_header("fitted by", "steps", "one row", "target", "import and load")
    for name, fit, columns in fits():
        print_row(
            name,
            ", ".join(step["kind"] for step in fit.steps),
            f"{microseconds_a_row(fit.recipe, columns):.0f} µs",
            f"{TARGET_MICROSECONDS} µs",
            f"{milliseconds_to_load(fit.recipe):.0f} ms",
        )


if __name__ == "__main__":
    main()
