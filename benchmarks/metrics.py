"""Every metric under `score --interval`, `compare` and `prune`, at three sizes.

Each is timed in Python, by processor time. Start-up would take most of a whole process, so the
command line runs only the slowest metric of each cell, unless --every-process is given.
"""

import argparse
import statistics
import time
import warnings
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from scipy.special import expit, ndtri, softmax

import evalkit
from benchmarks.simulate import every_metric
from benchmarks.timing import EVALKIT, SCRATCH, print_header, print_row, timed
from evalkit.metrics.regions import COVERAGE, WIDTH
from evalkit.stats.calibration_error import why_no_interval

ROWS, MODELS = 10_000, 3
SIZES = {"usual": (1, 1), "10 times the rows": (10, 1), "10 times the models": (1, 10)}
CLASSES, DAYS = 5, 10
COMMANDS = {"score": {"interval": True}, "compare": {}, "prune": {}}
VARIANTS = {"weight": "w", "group": "user", "per": "user"}


def binary(signal, noise):
    return {"y_true": 1 * (signal[:, 0] > 0.8), "y_pred": expit(2 * (signal + noise)[:, 0] - 2)}


def regression(signal, noise):
    return {"y_true": 20 + 2 * signal[:, 0], "y_pred": 20 + 2 * (signal + noise)[:, 0]}


def quantiles(signal, noise):
    columns = regression(signal, noise)
    point = columns.pop("y_pred")
    return columns | {f"q{q}": point + 2 * ndtri(q / 100) for q in (10, 25, 50, 75, 90)}


def forecasts(signal, noise):
    series, day = np.divmod(np.arange(len(signal)), DAYS)
    return regression(signal, noise) | {"unique_id": series, "ds": day}


def multiclass(signal, noise):
    chances = softmax(2 * (signal + noise), axis=1).T
    return {"y_true": signal.argmax(axis=1)} | {f"proba_{k}": p for k, p in enumerate(chances)}


def multilabel(signal, noise):
    labels = [binary(signal[:, k:], noise[:, k:]) for k in range(CLASSES)]
    return {f"{name}_{k}": each[name] for name in labels[0] for k, each in enumerate(labels)}


def ranking(signal, noise):
    true, ranked = (np.argsort(-each).astype(str) for each in (signal, signal + noise))
    return {"y_true": [*map(" ".join, true[:, :2])], "y_pred": [*map(" ".join, ranked)]}


FAMILIES = {
    "regression": (regression, {}),
    "quantiles": (quantiles, {}),
    "forecasts": (forecasts, {}),
    "binary": (binary, {}),
    "multiclass": (multiclass, {}),
    "multilabel": (multilabel, {"y_true": "y_true_*"}),
    "ranking": (ranking, {"task": "ranking"}),
}
WON = (COVERAGE.per_row, WIDTH.per_row)
"""The widest or the narrowest bounds would win these, so nothing is fitted for them."""
OF_SEVERAL = ("auc", "average_precision", "logloss", "ece", "f1_macro", "f1_micro")
"""These are timed on several classes and labels too, where they take other paths."""


def metrics_of(family, command, names):
    for metric in every_metric(names):
        own = "forecasts" if metric.history_power else metric.tasks[0]
        own = "quantiles" if metric.levels else own.replace("ordinal", "multiclass")
        also = family.startswith("multi") and metric.name.partition("@")[0] in OF_SEVERAL
        refused = {
            "compare": why_no_interval(metric),
            "prune": metric.direction == "none" or family == "ranking" or metric.per_row in WON,
        }
        if (own == family or also) and not refused.get(command):
            yield metric.name


def inputs(family, rows, models):
    """A file for each model, made once, and the options that the family needs."""
    columns_of, options = FAMILIES[family]
    folder = SCRATCH / f"metrics_{family}_{rows}"
    folder.mkdir(parents=True, exist_ok=True)
    shared = np.random.default_rng(0)
    signal, error = shared.normal(size=(2, rows, CLASSES))
    common = {"id": np.arange(rows), "w": shared.uniform(0.5, 2, rows)}
    common["user"] = np.arange(rows) // (2 * DAYS)
    files = [folder / f"m{at}.parquet" for at in range(models)]
    for at, file in enumerate(files):
        if not file.exists():
            own = np.random.default_rng(at + 1)
            noise = 0.5 * error + own.uniform(0.4, 0.8) * own.normal(size=signal.shape)
            pa.parquet.write_table(pa.table(common | columns_of(signal, noise)), file)
    if family == "forecasts":
        past = forecasts(error, error)
        history = {"unique_id": past["unique_id"], "ds": past["ds"] - DAYS, "y": past["y_true"]}
        pa.parquet.write_table(pa.table(history), folder / "history.parquet")
        options = options | {"history": str(folder / "history.parquet")}
    return [*map(str, files)], options


def in_python(command, files, name, options):
    started = time.process_time()
    getattr(evalkit, command)(files, metrics=name, **options)
    return time.process_time() - started


def as_process(command, files, name, options):
    flags = [
        f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}")
        for key, value in options.items()
    ]
    return timed(EVALKIT, command, *files, "-m", name, *flags).seconds


def cell(family, command, names, size, given):
    files, options = inputs(family, ROWS * size[0], MODELS * size[1])
    options = options | COMMANDS[command] | {key: VARIANTS[key] for key in given.option}
    seconds = {name: in_python(command, files, name, options) for name in names}
    slowest = sorted(seconds, key=seconds.get, reverse=True)
    whole = max(
        as_process(command, files, name, options)
        for name in (slowest if given.every_process else slowest[:1])
    )
    shown = ", ".join(f"`{name}` {seconds[name]:.2f}" for name in slowest[: given.show])
    return f"{statistics.median(seconds.values()):.2f}; {shown} ({whole:.1f})"


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="families or commands; default: all")
    parser.add_argument("--metrics", help="time only these, such as ks,gain@0.1")
    parser.add_argument("--option", action="append", choices=VARIANTS, default=[])
    parser.add_argument("--show", type=int, default=2, help="how many of the slowest to name")
    parser.add_argument("--every-process", action="store_true")
    given = parser.parse_args(arguments)
    warnings.simplefilter("ignore")
    families, commands = (
        [n for n in every if n in given.only] or every for every in (FAMILIES, COMMANDS)
    )
    print(f"Usual is {ROWS:,} rows of {MODELS} models. Each cell has seconds: the median metric in")
    print("Python, the slowest ones, and in brackets the slowest as a whole process.\n")
    print_header("command", "metrics", *SIZES)
    for command, family in product(commands, families):
        if names := [*metrics_of(family, command, given.metrics)]:
            # An untimed run loads the libraries.
            files, options = inputs(family, ROWS, MODELS)
            in_python(command, files, names[0], options | COMMANDS[command])
            cells = (cell(family, command, names, size, given) for size in SIZES.values())
            title = f"`{command}{' --interval' * (command == 'score')}`"
            print_row(title, f"{len(names)} {family}", *cells)


if __name__ == "__main__":
    main()
