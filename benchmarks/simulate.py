"""A seeded simulation: how often intervals cover the truth.

Run with `make simulate`. It prints the main table of docs/simulations.md. Every metric in the
registry is measured, on the task that it is mainly for.
"""

import argparse
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from benchmarks.populations import draw
from evalkit.metrics import Scorer, parse_metric
from evalkit.metrics.registry import REGISTRY
from evalkit.options import Uncertainty
from evalkit.predictions import BINARY, REGRESSION, TASKS
from evalkit.stats.calibration_error import is_binned, why_no_interval
from evalkit.stats.intervals import intervals
from evalkit.stats.paired import differences

POPULATION = 300_000
TARGET = 93


class Setting(NamedTuple):
    rows: int
    group_size: int = 1
    rare: float = 0
    """The share of the rows that are positive, if few are."""
    paired: bool = False

    @property
    def population(self):
        """Enough rows that their own noise is small beside a sample's."""
        return max(POPULATION, 100 * self.rows)


SETTINGS = {
    "200 rows": Setting(200),
    "100 groups": Setting(500, group_size=5),
    "30 times": Setting(300, group_size=10),
    "50 positives": Setting(500, rare=0.1),
    "10 positives": Setting(200, rare=0.05),
    "difference": Setting(200, paired=True),
    "difference, 10 positives": Setting(200, rare=0.05, paired=True),
}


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
        if entry.levels and entry.parameter.optional:
            usual = (0.8,)
        argument = next(each for each in usual if each and entry.parameter.valid(each))
        yield parse_metric(f"{entry.name}@{argument}")


def metrics_of(task, setting, names):
    sound = [metric for metric in every_metric(names) if not why_no_interval(metric)]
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
    scale = setting.rows / setting.population if metric.is_count else 1
    return scale * (noisy - ideal if setting.paired else ideal)


def coverage(task, title, setting, trials, resamples, names):
    """For each metric, the percentage of the intervals given that cover the truth."""
    metrics = metrics_of(task, setting, names)
    true = {metric.name: true_value(metric, task, setting) for metric in metrics}
    generator = np.random.default_rng([1, TASKS.index(task), *title.encode()])
    covered, given = Counter(), Counter()
    for seed in range(trials if metrics else 0):
        data = draw(generator, task, setting.rows, rare=setting.rare, group_size=setting.group_size)
        ideal, noisy = scorers(data)
        uncertainty = Uncertainty(level=0.95, resamples=resamples, seed=seed)
        if setting.paired:
            found = differences(noisy, ideal, metrics, uncertainty)
            ends = {name: each.interval(0.95) for name, each in found.items() if not each.withheld}
        else:
            ends = intervals(ideal, metrics, uncertainty)
        for name, (low, high, *_) in ends.items():
            if low is not None:
                given[name] += 1
                covered[name] += low <= true[name] <= high
    return {(name, title): 100 * covered[name] / given[name] for name in given}


def marked(share):
    """Bold marks a share that is under the target."""
    return f"{share:.1f}" if share >= TARGET else f"**{share:.1f}**"


def coverage_rows(shares, settings, names):
    for metric in every_metric(names):
        found = [shares.get((metric.name, title)) for title in settings]
        cells = ["" if share is None else marked(share) for share in found]
        yield [
            f"`{metric.name}`",
            *(["withheld"] * len(cells) if why_no_interval(metric) else cells),
        ]


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |", flush=True)
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000, help="samples for each coverage")
    parser.add_argument("--resamples", type=int, default=200)
    parser.add_argument("--metrics", help="measure only these, such as ks,gain@0.1")
    parser.add_argument("--rows", type=int, help="measure only samples of this size")
    parser.add_argument("--jobs", type=int, default=None)
    given = parser.parse_args()
    settings = SETTINGS
    if rows := given.rows:
        settings = {
            f"{rows:,} rows": Setting(rows),
            "groups of 3": Setting(3 * rows, group_size=3),
            "10% positive": Setting(rows, rare=0.1),
            "difference": Setting(rows, paired=True),
            "difference, 10% positive": Setting(rows, rare=0.1, paired=True),
        }
    work = partial(coverage, trials=given.trials, resamples=given.resamples, names=given.metrics)
    with ProcessPoolExecutor(given.jobs) as pool:
        parts = [pool.submit(work, task, *each) for task in TASKS for each in settings.items()]
        shares = {key: share for part in parts for key, share in part.result().items()}
    print_table(["metric", *settings], coverage_rows(shares, settings, given.metrics))


if __name__ == "__main__":
    main()
