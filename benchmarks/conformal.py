"""A seeded simulation: how often the intervals and sets of --coverage hold the truth of new rows.

`make simulate` runs it, and `python -m benchmarks.conformal` runs it alone. It prints the tables
of docs/simulations.md.
"""

import argparse
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit, softmax

import evalkit
from benchmarks import widths
from benchmarks.peers import python_of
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
    table: Callable | None = None
    """What draws its rows, if not the usual population."""
    rarest: int | None = None
    """The class whose coverage is measured, in place of all rows'."""


def overconfident(generator, rows):
    """Ten classes, whose logits are 60 times too large."""
    logits = generator.normal(0, 2, (rows, 10))
    truth = (logits + generator.gumbel(size=logits.shape)).argmax(axis=1)
    return pd.DataFrame(softmax(60 * logits, axis=1)).add_prefix("proba_").assign(y_true=truth)


def rare_positives(generator, rows):
    """Calibrated scores, with about 3% positives."""
    scores = expit(generator.normal(-4, 1.2, rows))
    return pd.DataFrame({"y_true": generator.binomial(1, scores), "y_pred": scores})


CASES = {
    "interval": Case(REGRESSION, 19, "calibrate", {"folds": 2}),
    "interval, groups of 5": Case(REGRESSION, 200, "calibrate", {"group": "g"}, grouped=True),
    "interval after a linear blend of 10": Case(REGRESSION, 100, "tune", {"blend": "linear"}, 10),
    "set after `temperature`": Case(MULTICLASS, 200, "calibrate", {"method": "temperature"}),
    "set, `--per-class`, rarest class": Case(
        MULTICLASS, 300, "calibrate", {"method": "none", "per_class": True}, rarest=2
    ),
    "set after `isotonic`": Case(BINARY, 200, "calibrate", {"method": "isotonic"}),
    "set after a linear blend of 5": Case(BINARY, 200, "tune", {"blend": "linear"}, 5),
    "set of 10 classes, p near 0 or 1": Case(
        MULTICLASS, 500, "calibrate", {"method": "none"}, table=overconfident
    ),
    "set, the 3% of positives": Case(
        BINARY, 2000, "calibrate", {"method": "none"}, table=rare_positives, rarest=1
    ),
    "the same with `--one-bound`": Case(
        BINARY,
        2000,
        "calibrate",
        {"method": "none", "one_bound": True},
        table=rare_positives,
        rarest=1,
    ),
}


def table_of(generator, case, rows):
    """Each member of a blend adds noise of its own to the same model."""
    if case.table:
        return case.table(generator, rows)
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
    """The coverage of new rows, the cross-fitted one that the fit reported, and the mean size."""
    job, new = getattr(evalkit, case.command), table_of(generator, case, NEW_ROWS)
    fit = job(table_of(generator, case, case.rows), coverage=COVERAGE, **case.options)
    applied = evalkit.apply(fit.recipe, new).to_frame()
    reported = fit.value("coverage")
    if case.task == REGRESSION:
        covered = new.y_true.between(applied.low, applied.high)
        return covered.mean(), reported, (applied.high - applied.low).mean()
    sets = applied["set"].str.split()
    covered = pd.Series([str(truth) in each for truth, each in zip(new.y_true, sets, strict=True)])
    if case.rarest is not None:
        covered = covered[new.y_true == case.rarest]
        reported = fit.to_dict()["coverage_by_class"][case.rarest]["coverage"]
    return covered.mean(), reported, sets.map(len).mean()


def measured(title, fits):
    case, generator = CASES[title], np.random.default_rng([3, list(CASES).index(title)])
    new, reported, size = np.array([one_fit(generator, case) for _ in range(fits)]).T
    shares = new.mean(), new.std() / np.sqrt(fits), np.percentile(new, 5), reported.mean()
    return [title, str(case.rows), *(f"{100 * x:.1f}" for x in shares), f"{size.mean():.2f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=int, default=200, help="fits for each case")
    parser.add_argument("--jobs", type=int, default=None)
    given = parser.parse_args()
    header = ["output", "rows", "new rows covered", "standard error", "5th percentile", "reported"]
    with ProcessPoolExecutor(given.jobs) as pool:
        print_table([*header, "size"], pool.map(partial(measured, fits=given.fits), CASES))
        python_of("mapie")  # It is installed once, before the workers need it.
        cases = pool.map(partial(widths.measured, count=given.fits // 4), widths.CASES)
        print_table(widths.HEADER, [line for lines in cases for line in lines])


if __name__ == "__main__":
    main()
