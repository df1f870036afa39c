"""A seeded simulation: how often intervals cover the truth, and how often the gate cries wolf.

Run with `make simulate`. It prints the two tables of docs/intervals.md.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

import evalkit
from evalkit.metrics import Scorer, parse_metrics
from evalkit.options import Uncertainty
from evalkit.predictions import BINARY, Output, Predictions
from evalkit.stats.intervals import intervals

METRICS = parse_metrics("accuracy,f1,auc,average_precision,logloss,rmse")
INTERCEPTS = {"50%": 0.0, "10%": -3.42}
GROUP_SIZE = 5
SLICES = 10


def draw(generator, rows, positives, grouped):
    """Labels and their true logits. A group shares 30% of the variance of both score and luck."""

    def normal():
        own = generator.normal(size=rows)
        shared = generator.normal(size=rows // GROUP_SIZE).repeat(GROUP_SIZE)
        return np.sqrt(0.3) * shared + np.sqrt(0.7) * own if grouped else own

    logits = INTERCEPTS[positives] + 2 * normal()
    return (ndtr(normal()) < expit(logits)).astype(np.int8), logits


def scorer(generator, rows, positives, grouped):
    truth, logits = draw(generator, rows, positives, grouped)
    groups = np.arange(rows) // GROUP_SIZE if grouped else None
    output = Output(expit(logits), probabilities=True)
    return Scorer(Predictions(BINARY, truth, {"model": output}, ("0", "1"), groups=groups), output)


def coverage(setting, trials, resamples):
    rows, positives, grouped = setting
    generator = np.random.default_rng([rows, int(positives[:-1]), grouped])
    population = scorer(generator, 5_000_000, positives, grouped=False)
    true = {metric.name: population.value(metric) for metric in METRICS}
    covered = dict.fromkeys(true, 0)
    for seed in range(trials):
        found = intervals(
            scorer(generator, *setting),
            METRICS,
            Uncertainty(level=0.95, resamples=resamples, seed=seed),
        )
        for name, interval in found.items():
            covered[name] += interval.low <= true[name] <= interval.high
    shares = [100 * count / trials for count in covered.values()]
    cells = [f"{share:.1f}" if 93 <= share <= 97 else f"**{share:.1f}**" for share in shares]
    return [f"{rows:,}", positives, "yes" if grouped else "no", *cells]


def false_alarms(setting, trials, resamples):
    """Two models with the same skill and independent noise, gated with no margin at all."""
    rows, positives, metric = setting
    generator = np.random.default_rng([rows, int(positives[:-1]), len(metric)])
    failed = naive = 0
    for seed in range(trials):
        truth, logits = draw(generator, rows, positives, grouped=False)
        models = {name: expit(logits + generator.normal(0, 0.5, rows)) for name in ("old", "new")}
        frame = pd.DataFrame({"y_true": truth, "slice": np.arange(rows) % SLICES, **models})
        result = evalkit.compare(
            frame, max_drop={metric: 0}, by="slice", resamples=resamples, seed=seed
        )
        sign = 1 if result.directions[metric] == "higher" else -1
        failed += not result.passed
        naive += any(sign * (each.difference or 0) < 0 for each in result.comparisons)
    return [f"{rows:,}", positives, metric, *(f"{100 * n / trials:.1f}" for n in (failed, naive))]


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |", flush=True)
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000, help="samples for each coverage row")
    parser.add_argument("--builds", type=int, default=500, help="builds for each gate row")
    parser.add_argument("--resamples", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=None)
    given = parser.parse_args()
    with ProcessPoolExecutor(given.jobs) as pool:
        if given.trials:
            settings = [(n, p, g) for g, n, p in product((False, True), (200, 2000), INTERCEPTS)]
            work = partial(coverage, trials=given.trials, resamples=given.resamples)
            header = ["rows", "positives", "grouped", *(metric.name for metric in METRICS)]
            print_table(header, pool.map(work, settings))
        if given.builds:
            sizes = ((2000, "50%"), (2000, "10%"), (600, "10%"))
            settings = [(*size, m) for size in sizes for m in ("auc", "logloss", "f1", "recall")]
            work = partial(false_alarms, trials=given.builds, resamples=given.resamples)
            header = ["rows", "positives", "metric", "gate fails", "some slice is lower"]
            print_table(header, pool.map(work, settings))


if __name__ == "__main__":
    main()
