"""A seeded simulation: how often intervals of values for each example cover the truth.

Run with `make simulate`. Each sample goes through `score` and `compare` as a user's would.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import expit

import evalkit
from benchmarks.simulate import marked, print_table

POPULATION = 2_000_000
SIZES = (50, 200)
GAIN = 0.3
"""How much better the second model is, on the scale of logits or of logarithms."""


class Kind(NamedTuple):
    metric: str = "x"
    centre: float = 0.5
    samples: tuple[int, int] = (1, 1)
    """The fewest and the most samples of a question."""
    log_sd: float = 0
    """If given, the values are lognormal. Otherwise they are marks."""
    weighted: bool = False


KINDS = {
    "marks, 60% right": Kind(),
    "marks, 6% right": Kind(centre=-3.7),
    "marks with weights": Kind(weighted=True),
    "skewed values, sd of log 0.5": Kind(log_sd=0.5),
    "skewed values, sd of log 1": Kind(log_sd=1),
    "10 samples a question": Kind(samples=(10, 10)),
    "1 to 10 samples, 6% right": Kind(centre=-3.7, samples=(1, 10)),
    "`pass@5` of 10 samples": Kind("pass@5", -2, (10, 10)),
    "`pass@5` of 5 to 20 samples, 92% pass": Kind("pass@5", 0.8, (5, 20)),
}


def levels(random, kind, questions):
    """Two models' expected value on each question. They share most of its difficulty."""
    shared, own = random.normal(size=questions), random.normal(size=(2, questions))
    noise, gain = 0.9 * shared + 0.19**0.5 * own, np.array([[0], [GAIN]])
    if kind.log_sd:
        return np.exp(kind.log_sd * noise + gain)
    return expit(kind.centre + 1.5 * noise + gain)


def true_values(kind):
    expected = levels(np.random.default_rng(0), kind, POPULATION)
    if k := int(kind.metric.partition("@")[2] or 0):
        expected = 1 - (1 - expected) ** k
    return expected.mean(axis=1)


def draw(random, kind, questions):
    weights, tables = random.uniform(0.2, 2, questions), {}
    for name, expected in zip("ab", levels(random, kind, questions), strict=True):
        ids = np.repeat(range(questions), random.integers(*kind.samples, questions, endpoint=True))
        values = expected[ids] if kind.log_sd else 1.0 * (random.random(len(ids)) < expected[ids])
        columns = {"id": ids, "x": values}
        tables[name] = pa.table(
            columns | ({"sample_weight": weights[ids]} if kind.weighted else {})
        )
    return tables


def coverage(title, questions, trials, resamples):
    """The percentage of the intervals given that cover: of one model, and of the difference."""
    kind, covered = KINDS[title], ([], [])
    first, second = true_values(kind)
    random = np.random.default_rng([1, questions, *title.encode()])
    for seed in range(trials):
        tables = draw(random, kind, questions)
        options = {"metrics": kind.metric, "value": "x", "resamples": resamples, "seed": seed}
        (own,) = evalkit.score(tables["a"], interval=True, **options).results
        (paired,) = evalkit.compare(tables, **options).comparisons
        for hits, found, true in zip(covered, (own, paired), (first, second - first), strict=True):
            if found.low is not None:
                hits.append(found.low <= true <= found.high)
    return [100 * np.mean(hits) for hits in covered]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000, help="samples for each coverage")
    parser.add_argument("--resamples", type=int, default=200)
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES, help="numbers of questions")
    parser.add_argument("--jobs", type=int, default=None)
    given = parser.parse_args()
    work = partial(coverage, trials=given.trials, resamples=given.resamples)
    with ProcessPoolExecutor(given.jobs) as pool:
        parts = {title: [pool.submit(work, title, n) for n in given.sizes] for title in KINDS}
        header = [f"{what}{n:,}" for what in ("", "difference, ") for n in given.sizes]
        rows = (
            [title, *(marked(part.result()[side]) for side in (0, 1) for part in own)]
            for title, own in parts.items()
        )
        print_table(["values", *header], rows)


if __name__ == "__main__":
    main()
