"""A seeded simulation of how often `--max-drop` fails a model that is as good as its baseline.

It prints the table of false alarms in docs/simulations.md.
"""

import argparse
import math
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import evalkit
from benchmarks.populations import draw
from evalkit.predictions import BINARY

SLICES = 5
TARGET = 5
POSITIVES = {"50% positive": 0, "10% positive": 0.1}
ERRORS = {
    "normal errors": lambda generator, shape: generator.normal(size=shape),
    "t errors, 3 degrees of freedom": lambda generator, shape: generator.standard_t(3, shape),
    "lognormal errors": lambda generator, shape: generator.lognormal(size=shape),
}
GATES = [
    ("auc", "50% positive", 1000),
    ("f1", "10% positive", 1000),
    ("logloss", "50% positive", 60),
    ("mae", "normal errors", 125),
    ("rmse", "t errors, 3 degrees of freedom", 1000),
    ("rmse", "t errors, 3 degrees of freedom", 60),
    ("rmse", "lognormal errors", 125),
]


def equal_models(generator, kind, rows):
    """The truth, and two models with the same skill and independent noise."""
    if kind in ERRORS:
        truth = generator.normal(50, 10, rows)
        return truth, *(truth + ERRORS[kind](generator, (2, rows)))
    data = draw(generator, BINARY, rows, rare=POSITIVES[kind])
    noise = generator.normal(0, 0.5, (2, rows))
    return data.truth, *expit(logit(data.models["ideal"].scores) + noise)


def false_alarms(number, builds, resamples):
    """The percent of builds that fail with no margin at all, without slices and with them."""
    metric, kind, rows = GATES[number]
    generator, alone, sliced = np.random.default_rng([2, number]), 0, 0
    for seed in range(builds):
        truth, old, new = equal_models(generator, kind, rows)
        part = np.arange(rows) % SLICES
        frame = pd.DataFrame({"y_true": truth, "part": part, "old": old, "new": new})
        (gate,) = evalkit.compare(
            frame, y_pred="old,new", max_drop={metric: 0}, by="part", resamples=resamples, seed=seed
        ).gates
        # All rows are a family of their own, so this is the outcome without slices.
        alone += any(where is None for *_, where in gate.failed_on)
        sliced += not gate.passed
    return 100 * alone / builds, 100 * sliced / builds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--builds", type=int, default=2000, help="builds for each gate")
    parser.add_argument("--resamples", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=None)
    given = parser.parse_args()
    work, most = partial(false_alarms, builds=given.builds, resamples=given.resamples), 0
    print("| metric | data | rows | without slices | with slices |\n" + "| --- " * 5 + "|")
    with ProcessPoolExecutor(given.jobs) as pool:
        found = pool.map(work, range(len(GATES)))
        for (metric, kind, rows), (alone, sliced) in zip(GATES, found, strict=True):
            print(f"| `{metric}` | {kind} | {rows:,} | {alone:.1f} | {sliced:.1f} |", flush=True)
            most = max(most, sliced)
    if most > TARGET + 2 * math.sqrt(TARGET * (100 - TARGET) / given.builds):
        raise SystemExit(f"A gate fails more than {TARGET}% of equal models.")


if __name__ == "__main__":
    main()
