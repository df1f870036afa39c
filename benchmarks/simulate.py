"""A seeded simulation: how often intervals cover the truth, and how often the gate cries wolf.

Run with `make simulate`. It prints two tables of docs/intervals.md. Every metric in the
registry is measured, on the task that it is mainly for.
"""

import argparse
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import evalkit
from benchmarks.populations import draw
from evalkit.metrics import Scorer, parse_metric
from evalkit.metrics.decisions import CELLS
from evalkit.metrics.registry import REGISTRY
from evalkit.options import Uncertainty
from evalkit.predictions import BINARY, REGRESSION, TASKS
from evalkit.stats.calibration_error import is_binned, withheld
from evalkit.stats.intervals import intervals
from evalkit.stats.paired import differences

POPULATION = 300_000
SLICES = 5
GATED_ROWS = 1000


class Setting(NamedTuple):
    rows: int
    grouped: bool = False
    rare: bool = False
    paired: bool = False

    @property
    def population(self):
        """Enough rows that their own noise is small beside a sample's."""
        return max(POPULATION, 100 * self.rows)


SETTINGS = {
    "200 rows": Setting(200),
    "100 groups": Setting(500, grouped=True),
    "10% positive": Setting(500, rare=True),
    "difference": Setting(200, paired=True),
}
GATES = [(metric, False) for metric in ("auc", "logloss", "f1", "accuracy", "ece")]
GATES += [(metric, True) for metric in ("auc", "average_precision", "f1")]


def every_metric(names=None):
    """The metrics named, or each entry of the registry with a usual value for its parameter."""
    if names:
        yield from map(parse_metric, names.split(","))
        return
    for entry in REGISTRY.values():
        if entry.parameter is None:
            yield entry
            continue
        usual = (entry.parameter.default, *([3] if entry.parameter.whole else [2, 0.25]))
        argument = next(each for each in usual if each and entry.parameter.valid(each))
        yield parse_metric(f"{entry.name}@{argument}")


def metrics_of(task, setting, names):
    sound = [metric for metric in every_metric(names) if not withheld(metric)]
    if setting.rare:
        return [
            m for m in sound if task == BINARY and task in m.tasks and REGRESSION not in m.tasks
        ]
    return [metric for metric in sound if metric.tasks[0] == task]


def scorers(data):
    return [Scorer(data, output) for output in data.models.values()]


@cache
def population(task, size, rare):
    return scorers(draw(np.random.default_rng(0), task, size, rare=rare))


def true_value(metric, task, setting):
    models = population(task, setting.population, setting.rare)
    ideal, noisy = (scorer.value(metric) for scorer in models)
    # The ideal model is calibrated, and any error that it shows is the population's own noise.
    ideal = 0 if is_binned(metric) else ideal
    scale = setting.rows / setting.population if metric.name in CELLS else 1
    return scale * (noisy - ideal if setting.paired else ideal)


def coverage(task, settings, trials, resamples, names):
    """For each metric and setting, the percentage of the intervals given that cover the truth."""
    shares = {}
    for number, (title, setting) in enumerate(settings.items()):
        metrics = metrics_of(task, setting, names)
        true = {metric.name: true_value(metric, task, setting) for metric in metrics}
        generator = np.random.default_rng([1, TASKS.index(task), number])
        covered, given = Counter(), Counter()
        for seed in range(trials if metrics else 0):
            ideal, noisy = scorers(draw(generator, task, *setting[:3]))
            uncertainty = Uncertainty(level=0.95, resamples=resamples, seed=seed)
            if setting.paired:
                found = differences(noisy, ideal, metrics, uncertainty)
                ends = {name: each.interval(0.95) for name, each in found.items()}
            else:
                ends = intervals(ideal, metrics, uncertainty)
            for name, (low, high, *_) in ends.items():
                given[name] += 1
                covered[name] += low <= true[name] <= high
        shares |= {(name, title): 100 * covered[name] / given[name] for name in given}
    return shares


def coverage_rows(shares, settings, trials, names):
    """Bold marks a share that is over three standard errors short."""
    floor = 95 - 3 * np.sqrt(95 * 5 / trials)
    for metric in every_metric(names):
        found = [shares.get((metric.name, title)) for title in settings]
        cells = ["" if s is None else f"{s:.1f}" if s >= floor else f"**{s:.1f}**" for s in found]
        yield [f"`{metric.name}`", *(["withheld"] * len(cells) if withheld(metric) else cells)]


def false_alarms(gate, builds, resamples):
    """Two models with the same skill and independent noise, gated with no margin at all."""
    metric, rare = gate
    generator = np.random.default_rng([2, GATES.index(gate)])
    alone = sliced = naive = 0
    for seed in range(builds):
        data = draw(generator, BINARY, GATED_ROWS, rare=rare)
        old, new = expit(
            logit(data.models["ideal"].scores) + generator.normal(0, 0.5, (2, GATED_ROWS))
        )
        part = np.arange(GATED_ROWS) % SLICES
        frame = pd.DataFrame({"y_true": data.truth, "part": part, "old": old, "new": new})
        result = evalkit.compare(
            frame, metric, max_drop={metric: 0}, by="part", resamples=resamples, seed=seed
        )
        # All rows are a family of their own, so this is the outcome without slices.
        alone += any("on all rows" in failure for failure in result.gates[0].failures)
        sliced += not result.passed
        sign = parse_metric(metric).sign
        naive += any(sign * (each.difference or 0) < 0 for each in result.comparisons)
    shares = (f"{100 * count / builds:.1f}" for count in (alone, sliced, naive))
    return [f"`{metric}`", "10%" if rare else "50%", *shares]


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |", flush=True)
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=300, help="samples for each coverage")
    parser.add_argument("--builds", type=int, default=1000, help="builds for each gate")
    parser.add_argument("--resamples", type=int, default=200)
    parser.add_argument("--metrics", help="measure only these, such as ks,gain@0.1")
    parser.add_argument("--rows", type=int, help="measure only samples of this size")
    parser.add_argument("--jobs", type=int, default=None)
    given = parser.parse_args()
    with ProcessPoolExecutor(given.jobs) as pool:
        if given.trials:
            settings = SETTINGS
            if rows := given.rows:
                settings = {
                    f"{rows:,} rows": Setting(rows),
                    "10% positive": Setting(rows, rare=True),
                }
            work = partial(
                coverage,
                settings=settings,
                trials=given.trials,
                resamples=given.resamples,
                names=given.metrics,
            )
            shares = {key: share for part in pool.map(work, TASKS) for key, share in part.items()}
            lines = coverage_rows(shares, settings, given.trials, given.metrics)
            print_table(["metric", *settings], lines)
        if given.builds:
            work = partial(false_alarms, builds=given.builds, resamples=given.resamples)
            header = ["metric", "positives", "without slices", "with slices", "some value is lower"]
            print_table(header, pool.map(work, GATES))


if __name__ == "__main__":
    main()
