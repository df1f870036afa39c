"""Each command and task at a usual size, and at ten times that in one direction."""

import argparse
import contextlib
import subprocess
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

from benchmarks.timing import EVALKIT, ROOT, SCRATCH, data, print_header, print_row, timed


class Case(NamedTuple):
    arguments: str
    kind: str
    rows: int
    width: int = 1
    across: str = ""
    """What the width counts, if it is to grow too."""
    suffix: str = "csv"
    files: Callable[[int, int], list[str]] | None = None
    """The files for these rows and this width, where one file of the kind is not all."""
    fit: str = ""
    """A command that must first save recipe.json. It is not timed."""
    down: str = "rows"

    def line(self, rows, width):
        """The command's words at this size, once its files and any recipe are there."""
        files = (
            self.files(rows, width) if self.files else [data(self.kind, rows, width, self.suffix)]
        )
        if self.fit:
            fitted = self.fit.format(data(self.kind, self.rows, width, self.suffix))
            timed(EVALKIT, *fitted.split(), "--save", "recipe.json")
        return self.arguments.format(*files).split()

    def sizes(self):
        wide = [(self.rows, 10 * self.width)] if self.across else []
        return [(self.rows, self.width), (10 * self.rows, self.width), *wide]

    def described(self):
        width = f", {self.width:,} {self.across or 'models'}" if self.width > 1 else ""
        command = self.arguments.replace("--history {}", "--history FILE")
        command = command.replace(" {}", "" if self.suffix == "csv" else f" x.{self.suffix}")
        kind = KINDS.get(self.kind, self.kind)
        return f"`{command}`", f"{kind}, {self.rows:,} {self.down}{width}"


def two_logs(rows, _):
    return [data("harness_log", rows, model, "jsonl") for model in (1, 2)]


def two_models_of_runs(rows, runs):
    """A file's width is only its seed, whose first digits let a glob find one model's runs."""
    firsts = {"old": 100 * runs, "new": 100 * runs + 1}
    for first in firsts.values():
        for run in range(runs):
            data("examples", rows, 100 * first + run)
    return [f"{name}=examples_{rows}_{first}??.csv" for name, first in firsts.items()]


def with_history(series, days):
    return [data("forecasts", series, 28), data("history", series, days)]


KINDS = {
    **dict.fromkeys(("sliced", "priced", "live"), "binary"),
    **dict.fromkeys(("marks", "samples", "examples"), "values"),
    **dict.fromkeys(("backtest", "quantile_models"), "quantiles"),
    "harness_log": "harness logs",
    "tensors": "logits",
}
LABELS = "--y-true y_true_*"
CASES = [
    Case("score {}", "binary", 100_000, 5, "models"),
    Case("score {}", "regression", 100_000, 5, "models"),
    Case("score {}", "multiclass", 50_000, 10, "classes"),
    Case("score {} --task ordinal", "ordinal", 100_000, 5, "grades"),
    Case(f"score {{}} {LABELS}", "multilabel", 50_000, 10, "labels"),
    Case("score {} --task ranking", "ranking", 50_000, 10, "items"),
    Case("score {} -m auc,f1 --by part", "sliced", 100_000, 1_000, "slices"),
    Case("score {} -m auc --per part", "sliced", 200_000, 2_000, "groups"),
    Case("score {} --interval", "binary", 100_000),
    Case("score {}", "binary", 500_000, suffix="parquet"),
    Case("score {}", "binary", 500_000, suffix="arrow"),
    Case("score {}", "binary", 100_000, suffix="jsonl"),
    Case("score {}", "binary", 10_000, suffix="xlsx"),
    Case("compare {} -m auc,logloss --by part", "sliced", 20_000, 20, "slices"),
    Case("compare {} -m auc,logloss", "binary", 10_000, 20, "models"),
    Case("threshold {}", "binary", 1_000_000),
    Case("threshold {}", "ordinal", 100_000, 5, "grades"),
    Case("threshold {}", "multiclass", 5_000, 30, "classes"),
    Case(f"threshold {{}} {LABELS}", "multilabel", 50_000, 10, "labels"),
    Case("calibrate {}", "binary", 100_000),
    Case("calibrate {}", "multiclass", 10_000, 5, "classes"),
    Case(f"calibrate {{}} {LABELS}", "multilabel", 10_000, 5, "labels"),
    Case("calibrate {} --coverage 0.9", "regression", 100_000),
    Case("prune {}", "binary", 10_000, 20, "models"),
    Case("prune {} --method linear", "regression", 100_000, 5, "models"),
    Case("prune {} --method caruana", "regression", 100_000, 5, "models"),
    Case("tune {} -m f1", "binary", 5_000, 10, "models"),
    Case("tune {} -m auc --per part", "sliced", 100_000, 1_000, "groups"),
    Case("tune {} --coverage 0.9", "regression", 10_000, 5, "models"),
    Case("tune {}", "binary", 100_000, 10),
    Case("tune {}", "regression", 200, 500, "models"),
    Case("apply recipe.json {} -o applied.csv", "binary", 100_000, 10, fit="tune {}"),
]
ALSO_IN_PYTHON = [
    Case("inspect {}", "binary", 100_000, 5, "models"),
    Case("score {} --where part=s0", "sliced", 100_000, 10, "slices"),
    Case("score {} --value mark_* --interval", "marks", 100_000, 3, "values"),
    Case("score {} --value passed -m pass@1,pass@5", "samples", 100_000, 10, "tries"),
    Case("compare {} {} --value rouge", "examples", 10_000, 2, "runs", files=two_models_of_runs),
    Case("compare {} {}", "harness_log", 1_000, files=two_logs),
    Case("score {} -m accuracy,logloss", "tensors", 10_000, 100, "classes", "npz"),
    Case("score {} -m wis", "quantiles", 50_000, 9, "levels"),
    Case(
        "score {} --history {} -m mase@7",
        "forecasts",
        1_000,
        100,
        "days",
        files=with_history,
        down="series",
    ),
    Case("score {} -m wis --by horizon", "backtest", 1_000, 28, "days", down="series"),
    Case("calibrate {} --coverage 0.8 --series store", "bounds", 100_000, 100, "series"),
    Case("tune {} -m wis", "quantile_models", 10_000, 3, "models"),
    Case("threshold {} --cost fp=5,fn=amount --method by-row", "priced", 100_000),
    Case(
        "export recipe.json --dialect postgres --table live",
        "regression",
        2_000,
        3,
        "models",
        fit="tune {}",
    ),
    Case(
        "monitor recipe.json {} --by day",
        "live",
        100_000,
        30,
        "days",
        fit="calibrate {} --method beta",
    ),
]


def on_the_command_line(words):
    run = timed(EVALKIT, *words)
    return f"{run.seconds:.1f} s, {run.megabytes:,.0f} MB"


def in_python(words):
    """The same job as a call, on frames or arrays that are in memory. Logs stay files."""
    import numpy as np
    import pandas as pd

    import evalkit

    def loaded(word):
        if word.endswith(".csv"):
            return pd.read_csv(SCRATCH / word, engine="pyarrow")
        with contextlib.suppress(ValueError):
            return float(word) if word else True
        return SCRATCH / word if (SCRATCH / word).exists() else word

    inputs, *options = " ".join(words).replace(" -m ", " --metrics ").split(" --")
    command, *files = inputs.split()
    parts = (option.partition(" ") for option in options)
    keywords = {name.replace("-", "_"): loaded(value) for name, _, value in parts}
    if files[0].endswith(".npz"):
        arrays, given = np.load(SCRATCH / files[0]), []
        keywords |= {"y_true": arrays["labels"], "y_pred": arrays["logits"], "scale": "logit"}
    elif "=" in files[0]:
        runs = dict(file.split("=") for file in files)
        given = [{m: [loaded(path.name) for path in SCRATCH.glob(runs[m])] for m in runs}]
    else:
        given = [list(map(loaded, files))] if command == "compare" else list(map(loaded, files))

    def seconds():
        started = time.perf_counter()
        getattr(evalkit, command)(*given, **keywords)
        return time.perf_counter() - started

    # A quick call is made again, as the first may have spent its time on imports.
    first = seconds()
    return f"{first if first > 1 else seconds():.2f} s"


def print_table(cases, only, cost, heading):
    print_header("command", "data", heading, "10 times the rows", "10 times the width")
    for number, case in cases:
        if number in only or not only:
            costs = [cost(case.line(*size)) for size in case.sizes()]
            print_row(*case.described(), *[*costs, ""][:3])
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", type=int, help="row numbers, from 1; default: all")
    only, cases = parser.parse_args().only, list(enumerate(CASES + ALSO_IN_PYTHON, 1))
    print_table(cases, only, on_the_command_line, "time, memory")
    # This comes second, as a child's peak memory would start from this process's.
    print_table(cases[len(CASES) :], only, in_python, "in Python")
    if not only:
        subprocess.run([sys.executable, "-m", "benchmarks.metrics"], cwd=ROOT, check=True)


if __name__ == "__main__":
    main()
