"""A seeded simulation: how often the intervals and sets of --coverage hold the truth of new rows.

`make simulate` runs it, and `python -m benchmarks.conformal` runs it alone. It prints the last
table of docs/intervals.md.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import evalkit
from benchmarks.populations import draw
from benchmarks.simulate import print_table
from evalkit.predictions import BINARY, MULTICLASS, REGRESSION

COVERAGE = 0.9
NEW_ROWS = 2000


class Case(NamedTuple):
    task: str
    rows: int
    command: str
    options: dict
    members: int = 1
    grouped: bool = False


CASES = {
    "interval": Case(REGRESSION, 19, "calibrate", {"folds": 2}),
    "interval, groups of 5": Case(REGRESSION, 200, "calibrate", {"group": "g"}, grouped=True),
    "interval after a linear blend of 10": Case(REGRESSION, 100, "tune", {"blend": "linear"}, 10),
    "set after `temperature`": Case(MULTICLASS, 200, "calibrate", {"method": "temperature"}),
    "set, `--per-class`, rarest class": Case(
        MULTICLASS, 300, "calibrate", {"method": "none", "per_class": True}
    ),
    "set after `isotonic`": Case(BINARY, 200, "calibrate", {"method": "isotonic"}),
    "set after a linear blend of 5": Case(BINARY, 200, "tune", {"blend": "linear"}, 5),
}


def table_of(generator, case, rows):
    """Each member of a blend adds noise of its own to the same model."""
    data = draw(generator, case.task, rows, case.grouped)
    frame, scores = pd.DataFrame({"y_true": data.truth}), data.models["noisy"].scores
    if case.task == MULTICLASS:
        frame[[f"proba_{label}" for label in data.labels]] = scores
    else:
        for number, noise in enumerate(generator.normal(0, 0.5, (case.members, rows))):
            noisy = expit(logit(scores) + noise) if case.task == BINARY else scores + noise
            frame[f"model_{number}" if case.members > 1 else "y_pred"] = noisy
    return frame.assign(g=data.groups) if case.grouped else frame


def one_fit(generator, case):
    """The coverage of new rows, and the cross-fitted one that the fit reported."""
    job, new = getattr(evalkit, case.command), table_of(generator, case, NEW_ROWS)
    fit = job(table_of(generator, case, case.rows), coverage=COVERAGE, **case.options)
    applied = evalkit.apply(fit.recipe, new).to_frame()
    if case.task == REGRESSION:
        return new.y_true.between(applied.low, applied.high).mean(), fit.value("coverage")
    pairs = zip(new.y_true, applied["set"], strict=True)
    covered = pd.Series([str(truth) in members.split() for truth, members in pairs])
    if case.options.get("per_class"):
        return covered[new.y_true == 2].mean(), fit.to_dict()["coverage_by_class"][2]["coverage"]
    return covered.mean(), fit.value("coverage")


def measured(title, fits):
    case, generator = CASES[title], np.random.default_rng([3, list(CASES).index(title)])
    new, reported = 100 * np.array([one_fit(generator, case) for _ in range(fits)]).T
    figures = new.mean(), new.std() / np.sqrt(fits), np.percentile(new, 5), reported.mean()
    return [title, str(case.rows), *(f"{figure:.1f}" for figure in figures)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=int, default=200, help="fits for each case")
    parser.add_argument("--jobs", type=int, default=None)
    given = parser.parse_args()
    header = ["output", "rows", "new rows covered", "standard error", "5th percentile", "reported"]
    with ProcessPoolExecutor(given.jobs) as pool:
        print_table(header, pool.map(partial(measured, fits=given.fits), CASES))


if __name__ == "__main__":
    main()
