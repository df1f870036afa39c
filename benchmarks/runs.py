"""A seeded simulation of runs and strata: the coverage of intervals, and false alarms.

It prints the table of runs and strata in docs/simulations.md.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from benchmarks.simulate import marked, print_table
from evalkit.metrics import Scorer, parse_metric
from evalkit.options import Uncertainty
from evalkit.predictions import BINARY, REGRESSION, Grouping, Output, Predictions
from evalkit.stats.drops import run_drop_test
from evalkit.stats.intervals import intervals
from evalkit.stats.paired import differences

MOST_FALSE_ALARMS = 5
SHARED = 0.8
"""The share of a row's noise that all runs and models have in common."""


class Setting(NamedTuple):
    runs: int = 1
    spread: float = 0
    """The standard deviation of a run's skill."""
    strata: tuple[int, ...] = (200,)
    single_baseline: bool = False
    """Whether the baseline is one file, which is just as good as the mean of all possible runs."""

    @property
    def skills(self):
        """Each stratum's. It is the size of the errors, or the probit of the accuracy."""
        return np.linspace(0.5, 1.3, len(self.strata)) if self.strata[1:] else np.ones(1)


SETTINGS = {
    **{
        f"{runs} runs, {size} spread": Setting(runs, spread)
        for runs in (2, 3, 5)
        for size, spread in (("small", 0.03), ("large", 0.25))
    },
    "3 runs against one file, small spread": Setting(3, 0.03, single_baseline=True),
    "3 runs against one file, large spread": Setting(3, 0.25, single_baseline=True),
    "strata of 200, 50 and 15 rows": Setting(strata=(200, 50, 15)),
    "20 strata of 8 rows": Setting(strata=(8,) * 20),
    "3 runs, 4 strata of 50 rows": Setting(3, 0.1, (50,) * 4),
}


def equal_models(generator, name, setting):
    stratum = np.repeat(np.arange(len(setting.strata)), setting.strata)
    truth, shared = np.arange(len(stratum)) % 2, generator.normal(size=len(stratum))

    def run(skill):
        noise = np.sqrt(SHARED) * shared + np.sqrt(1 - SHARED) * generator.normal(size=len(truth))
        if name == "mae":
            return Output(truth + skill * noise)
        return Output(decisions=truth ^ (noise > skill))

    def model():
        luck = setting.spread * generator.normal(size=setting.runs)
        return Output.of_runs([run(setting.skills[stratum] + own) for own in luck])

    per = Grouping("stratum", stratum, stands_in=False, fixed=True) if stratum.any() else None
    if name == "mae":
        data = Predictions(REGRESSION, truth.astype(float), {}, per=per)
    else:
        data = Predictions(BINARY, truth, {}, ("0", "1"), per=per)
    usual = setting.skills[stratum] / (1 if name == "mae" else np.hypot(1, setting.spread))
    return Scorer(data, model()), Scorer(data, run(usual) if setting.single_baseline else model())


def true_value(name, setting):
    if name == "mae":
        return setting.skills.mean() * np.sqrt(2 / np.pi)
    return ndtr(setting.skills / np.hypot(1, setting.spread)).mean()


def shares(title, name, trials):
    """In percent: values covered, differences covered, false verdicts, and false failures."""
    setting, metric = SETTINGS[title], parse_metric(name)
    generator, found = np.random.default_rng([*title.encode(), *name.encode()]), []
    for seed in range(trials):
        pair, uncertainty = (
            equal_models(generator, name, setting),
            Uncertainty(resamples=200, seed=seed),
        )
        own = intervals(pair[0], [metric], uncertainty)[name]
        difference = differences(*pair, [metric], uncertainty)[name]
        low, high = difference.interval(0.95)
        test = run_drop_test(pair, pair, metric, difference, 0, uncertainty)
        covered = own.low <= true_value(name, setting) <= own.high
        found.append([covered, low <= 0 <= high, test.differs.p <= 0.05, test.drops.p <= 0.05])
    return 100 * np.mean(found, axis=0)


def alarms(share):
    return f"{share:.1f}" if share <= MOST_FALSE_ALARMS else f"**{share:.1f}**"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--jobs", type=int, default=None)
    given = parser.parse_args()
    cells = [(title, name) for title in SETTINGS for name in ("mae", "accuracy")]
    with ProcessPoolExecutor(given.jobs) as pool:
        found = pool.map(partial(shares, trials=given.trials), *zip(*cells, strict=True))
        rows = [
            [title, f"`{name}`", *map(marked, each[:2]), *map(alarms, each[2:])]
            for (title, name), each in zip(cells, found, strict=True)
        ]
    print_table(
        ["setting", "metric", "value", "difference", "false verdicts", "false failures"], rows
    )


if __name__ == "__main__":
    main()
