"""How often the interval of a fitting command's gain holds the saved recipe's gain on new rows.

Run with `python -m benchmarks.gains`. It prints the table of gains in docs/simulations.md.
"""

import argparse
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import evalkit
from benchmarks.quality import LOSSES, TASKS
from benchmarks.quality_data import DATASETS
from benchmarks.timing import print_header, print_row
from evalkit.findings import BEST_SINGLE
from evalkit.metrics import Scorer, parse_metric
from evalkit.predictions import BINARY, REGRESSION, Output, Predictions
from evalkit.steps.base import apply_steps

NEW_ROWS = 60_000
DRAWN_ROWS = (300, 2000)
TARGET = 0.93
RARE_INTERCEPT = -5.0
"""It makes 3% of the rows positive."""


class Cell(NamedTuple):
    """Each model knows the true log odds or amount, and distorts it by slope, shift and noise."""

    command: str
    metric: str
    case: str
    rows: int
    noises: tuple = (0,)
    slope: float = 1
    shift: float = 0
    rare: bool = False
    method: str | None = None
    runs: int = 300

    def draw(self, generator, rows):
        signal = self.rare * RARE_INTERCEPT + 2 * generator.normal(size=rows)
        said = {
            name: self.slope * signal + self.shift + noise * generator.normal(size=rows)
            for name, noise in zip("abcd", self.noises, strict=False)
        }
        if self.metric == "rmse":
            models = {name: Output(each) for name, each in said.items()}
            return Predictions(REGRESSION, signal + generator.normal(size=rows), models, ())
        truth = (generator.random(rows) < expit(signal)).astype(np.int8)
        models = {name: Output(expit(each), probabilities=True) for name, each in said.items()}
        return Predictions(BINARY, truth, models, ("0", "1"))

    def fit(self, data):
        return getattr(evalkit, self.command)(
            y_true=data.truth,
            y_pred={name: output.scores for name, output in data.models.items()},
            metrics=self.metric,
            **({"method": self.method} if self.method else {}),
        )

    def value(self, data, output):
        return Scorer(data, output).value(parse_metric(self.metric))

    def alone(self, name, data, new):
        """One member's value on new rows, at a cut fitted on `data` if the metric needs one."""
        output = new.models[name]
        if parse_metric(self.metric).needs == "decisions":
            cut = evalkit.threshold(
                y_true=data.truth, y_pred=data.models[name].scores, metrics=self.metric, folds=0
            )
            output = apply_steps(cut.recipe._steps, new.only(output))
        return self.value(new, output)


ALIKE, UNEVEN = (0.6, 0.6, 0.6), (0.8, 0.9, 1.0, 3.0)
CELLS = (
    Cell("threshold", "accuracy", "cut is right", 300),
    Cell("threshold", "f1", "cut is nearly right", 300),
    Cell("threshold", "f1", "cut is wrong", 300, shift=-2),
    Cell("threshold", "f1", "3% positive", 500, rare=True),
    Cell("calibrate", "logloss", "calibrated", 300, runs=150),
    Cell("calibrate", "logloss", "calibrated, `platt`", 300, method="platt"),
    Cell("calibrate", "logloss", "a little too sure", 300, slope=1.4, runs=60),
    Cell("calibrate", "logloss", "far too sure, `platt`", 500, slope=3, method="platt"),
    Cell("calibrate", "logloss", "3% positive, `platt`", 500, shift=1.5, rare=True, method="platt"),
    Cell("prune", "logloss", "members alike", 300, ALIKE),
    Cell("prune", "auc", "3% positive", 1500, UNEVEN, rare=True, runs=150),
    Cell("prune", "rmse", "one poor member", 300, UNEVEN),
    Cell("tune", "rmse", "members alike", 300, ALIKE),
    Cell("tune", "f1", "cut is wrong", 300, ALIKE, shift=-2, runs=150),
)


class Outcome(NamedTuple):
    """One reported gain, and the true one."""

    gain: evalkit.findings.Comparison
    true: float

    @property
    def covers(self):
        return self.gain.low <= self.true <= self.gain.high


def outcomes(cell, runs):
    """Fit on fresh rows each time, and try the recipe and its rivals on many new ones."""
    generator = np.random.default_rng(list("".join(cell[:3]).encode()))
    new = cell.draw(generator, NEW_ROWS)
    mean = np.mean([output.scores for output in new.models.values()], axis=0)
    baseline = cell.value(new, Output(mean, probabilities=new.task == BINARY))
    for _ in range(runs):
        data = cell.draw(generator, cell.rows)
        result = cell.fit(data)
        value = cell.value(new, apply_steps(result.recipe._steps, new))
        yield Outcome(result.comparisons[0], value - baseline)
        if result.against_best_single:
            yield Outcome(result.against_best_single, value - cell.alone(result._best, data, new))


def print_cell(cell, found):
    """Print a row for each rival, and return whether each interval that was shown covers."""
    sign = parse_metric(cell.metric).sign
    for rival in ("baseline", BEST_SINGLE):
        runs = [o for o in found if (o.gain.baseline == BEST_SINGLE) == (rival == BEST_SINGLE)]
        if not runs:
            continue
        covers = [each.covers for each in runs if each.gain.low is not None]
        real = [sign * each.true for each in runs if each.gain.verdict == "better"]
        print_row(
            f"`{cell.command} -m {cell.metric}`",
            f"{cell.rows} rows, {cell.case}",
            rival,
            f"{np.mean([sign * each.true for each in runs]):+.3f}",
            len(covers),
            f"{np.mean(covers):.1%}" if covers else "-",
            len(real),
            sum(true <= 0 for true in real),
        )
        yield from covers


def on_test_rows(trial):
    sign = -1 if trial.task.metric in LOSSES else 1
    for gain in (gain for gain in trial.gains if gain.low is not None):
        on_test = trial.errors[gain.baseline] - trial.errors["tune"]
        # The test rows are a sample too, and their variance adds to that of the estimate.
        widening = np.sqrt(1 + gain.n / trial.test_rows)
        low, high = sorted(sign * (end - gain.difference) for end in (gain.low, gain.high))
        shortfall = (on_test - sign * gain.difference) / widening
        yield {
            "rival": gain.baseline,
            "covers": low <= shortfall <= high,
            "too high": shortfall < low,
            "called real": gain.verdict == "better",
            "wrongly": gain.verdict == "better" and on_test <= 0,
        }


def draws(task, size, count):
    """Tune on rows drawn from the test set, and judge on the rest, so that no model changes."""
    *_, pool = task.load()
    generator = np.random.default_rng([size, *"".join(task).encode()])
    for _ in range(count):
        drawn, rest = np.split(generator.permutation(len(pool.truth)), [size])
        yield task.tune(pool.take(drawn), pool.take(rest))


def print_coverage(rows, trials):
    found = pd.DataFrame(each for trial in trials for each in on_test_rows(trial))
    for rival, part in found.groupby("rival"):
        shares = (f"{share:.1%}" for share in part[["covers", "too high"]].mean())
        print_row(rows, rival, len(part), *shares, *part[["called real", "wrongly"]].sum())


def print_trained(count):
    """The coverage of `tune` on the trained members of the quality benchmark."""
    print_header("tuned on", "gain over", "shown", "covers", "too high", "called real", "wrongly")
    tasks = [task for task in TASKS if task.pool == "weak"]
    loaded = ((task, *task.load()) for task in tasks)
    raced = (task.tune(oof, test, fold=folds) for task, oof, folds, test in loaded)
    print_coverage("out-of-fold rows", raced)
    generated = [task for task in tasks if DATASETS[task.dataset][2]]
    for size in DRAWN_ROWS if count else ():
        drawn = (trial for task in generated for trial in draws(task, size, count))
        print_coverage(f"{size:,} drawn rows", drawn)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", help="default: all four")
    parser.add_argument("--runs", type=int, help="for each cell; default: its own")
    parser.add_argument("--trained", action="store_true", help="use trained members; slow")
    parser.add_argument("--draws", type=int, default=12, help="with --trained, for each task")
    given = parser.parse_args()
    if given.trained:
        print_trained(given.draws)
        return
    print_header(
        "command", "data", "gain over", "true gain", "shown", "covers", "called real", "wrongly"
    )
    covers = {}
    for cell in CELLS:
        if cell.command in (given.commands or [cell.command]):
            found = list(outcomes(cell, given.runs or cell.runs))
            covers.setdefault(cell.command, []).extend(print_cell(cell, found))
    shares = {command: np.mean(each) for command, each in covers.items()}
    print("\n" + ", ".join(f"{command} {share:.1%}" for command, share in shares.items()))
    if any(share < TARGET for share in shares.values()):
        raise SystemExit(f"A command's intervals cover under {TARGET:.0%}.")


if __name__ == "__main__":
    main()
