"""Seeded benchmark data with full-precision scores: generate.py KIND ROWS WIDTH FILE."""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet
from scipy.special import expit, ndtri, softmax

RANDOM = np.random.default_rng(0)


def _models(signal, count):
    """Members that share part of their error, as real ones do."""
    shared = RANDOM.normal(size=len(signal))
    if count == 1:
        return {"y_pred": signal + shared}
    return {
        f"m{at}": signal + 0.7 * shared + (0.7 + at / count) * RANDOM.normal(size=len(signal))
        for at in range(count)
    }


def binary(rows, models):
    truth = (RANDOM.random(rows) < 0.2).astype(np.int8)
    scores = _models(1.5 * truth - 1.5, models)
    return {"y_true": truth} | {name: expit(values) for name, values in scores.items()}


def sliced(rows, slices):
    return binary(rows, 2) | {
        "part": np.char.add("s", RANDOM.integers(slices, size=rows).astype(str))
    }


def priced(rows, models):
    return binary(rows, models) | {"amount": RANDOM.lognormal(3, 1, rows)}


def live(rows, days):
    day = np.datetime64("2025-01-01") + np.arange(rows) * days // rows
    return binary(rows, 1) | {"day": day}


def regression(rows, models):
    truth = RANDOM.normal(20, 2, rows)
    return {"y_true": truth} | _models(truth, models)


def ordinal(rows, grades):
    truth = RANDOM.integers(grades, size=rows)
    return {"y_true": truth} | _models(0.6 * truth + 0.2 * grades, 1)


def multiclass(rows, classes):
    truth = RANDOM.integers(classes, size=rows)
    logits = RANDOM.normal(size=(rows, classes)) + np.linspace(0, 1, classes)
    logits[np.arange(rows), truth] += 2
    return {"y_true": truth} | {f"proba_{k}": p for k, p in enumerate(softmax(logits, axis=1).T)}


def tensors(rows, classes):
    truth, *scores = multiclass(rows, classes).values()
    return {"labels": truth, "logits": np.log(np.column_stack(scores), dtype=np.float32)}


def multilabel(rows, labels):
    columns = [binary(rows, 1) for _ in range(labels)]
    return {f"{name}_{k}": each[name] for name in columns[0] for k, each in enumerate(columns)}


def ranking(rows, depth):
    items = RANDOM.integers(5 * depth, size=(rows, 3 + depth)).astype(str)
    return {
        "y_true": list(map(" ".join, items[:, :3])),
        "y_pred": list(map(" ".join, items[:, 3:])),
    }


def features(rows, count):
    from sklearn.datasets import make_classification

    table, target = make_classification(
        rows,
        count,
        n_informative=count * 3 // 4,
        n_redundant=count // 4,
        weights=[0.8],
        random_state=1,
    )
    columns = {f"x{at}": column for at, column in enumerate(table.T)}
    return columns | {"y": target, "fold": np.arange(rows) % 10}


def examples(rows, model):
    """Scores for each example. Models share the examples, and each has them in its own order."""
    own, ease = np.random.default_rng(model), RANDOM.normal(size=rows)
    order = own.permutation(rows)
    return {"id": order, "rouge": expit(ease + own.normal(size=rows))[order]}


def marks(rows, count):
    return {"id": np.arange(rows)} | {f"mark_{at}": RANDOM.random(rows) for at in range(count)}


def samples(rows, tries):
    """Several tries at each question, which pass or fail."""
    ease = RANDOM.random(rows // tries).repeat(tries)
    return {"id": np.arange(len(ease)) // tries, "passed": 1 * (RANDOM.random(len(ease)) < ease)}


def harness_log(rows, model):
    """As lm-evaluation-harness logs a question with four choices: about 4 KB of JSON each."""
    own, words = np.random.default_rng(model), np.array([f"word{at}" for at in range(5000)])
    questions = [" ".join(RANDOM.choice(words, 72)) for _ in range(rows)]
    choices = [f"choice {letter}" for letter in "ABCD"]
    answers = [[[str(x), "False"] for x in row] for row in -own.exponential(size=(rows, 4))]
    hashes = [RANDOM.bytes(32).hex() for _ in range(rows)]
    return {
        "doc_id": np.arange(rows),
        "doc": [{"question": question, "choices": choices} for question in questions],
        "target": RANDOM.integers(4, size=rows),
        "arguments": [
            {f"gen_args_{at}": {"arg_0": question, "arg_1": c} for at, c in enumerate(choices)}
            for question in questions
        ],
        "resps": [[[answer] for answer in row] for row in answers],
        "filtered_resps": answers,
        "filter": ["none"] * rows,
        "metrics": [["acc"]] * rows,
        **dict.fromkeys(("doc_hash", "prompt_hash", "target_hash"), hashes),
        "acc": 1.0 * (RANDOM.normal(size=rows) + own.normal(size=rows) > 0),
    }


def _sales(series, days):
    """Daily sales of series of many sizes, and their means. Day 0 is the first to be forecast."""
    means = np.repeat(np.random.default_rng(1).lognormal(2, 1, series), len(days))
    return means, {
        "unique_id": np.repeat([f"item_{at:05}" for at in range(series)], len(days)),
        "ds": np.tile(np.datetime64("2025-01-01") + days, series),
        "y": RANDOM.poisson(means),
    }


def history(series, days):
    return _sales(series, np.arange(-days, 0))[1]


def forecasts(series, days):
    means, columns = _sales(series, np.arange(days))
    return columns | {"ETS": means * RANDOM.lognormal(0, 0.1, len(means))}


def quantile_forecasts(series, days):
    columns = forecasts(series, days)
    point = columns.pop("ETS")
    return columns | {f"q{q}": point + ndtri(q / 100) * point**0.5 for q in range(10, 100, 10)}


def quantiles(rows, levels, models=1):
    """Each model's quantiles, at levels that are evenly spaced around the median."""
    truth, shares = RANDOM.normal(20, 2, rows), np.linspace(0, 1, levels // 2 * 2 + 3).round(3)
    return {"y_true": truth} | {
        f"{name}_q{level:g}": point + ndtri(level)
        for name, point in _models(truth, models).items()
        for level in shares[1:-1]
    }


def quantile_models(rows, models):
    return quantiles(rows, 9, models)


def bounds(rows, series):
    columns = regression(rows, 1)
    point, names = columns["y_pred"], np.char.add("s", (np.arange(rows) % series).astype(str))
    return columns | {"low": point - 1, "high": point + 1, "store": names}


def backtest(series, days):
    return quantile_forecasts(series, days) | {"cutoff": np.full(series * days, "2024-12-31")}


UNQUOTED = pa.csv.WriteOptions(quoting_style="none", quoting_header="none")
WRITERS = {
    ".csv": lambda table, path: pa.csv.write_csv(table, path, UNQUOTED),
    ".parquet": pa.parquet.write_table,
    ".arrow": pa.feather.write_feather,
    ".jsonl": lambda table, path: table.to_pandas().to_json(path, orient="records", lines=True),
    ".xlsx": lambda table, path: table.to_pandas().to_excel(path, index=False),
}

if __name__ == "__main__":
    kind, rows, width, name = sys.argv[1:]
    partial = Path(f"partial_{name}")
    columns = globals()[kind](int(rows), int(width))
    if partial.suffix == ".npz":
        np.savez(partial, **columns)
    else:
        WRITERS[partial.suffix](pa.table(columns), str(partial))
    partial.replace(name)
