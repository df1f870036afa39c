"""Naming what was inferred, reordering the rows and changing the format change no result."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evalkit

pytestmark = pytest.mark.usefixtures("in_own_folder")
seeded = pytest.mark.parametrize("seed", range(40))

# Sorted, this many rows put a whole class, or every mark, beyond the first rows that are previewed.
ROWS = 700
TRUTHS = ("y_true", "actual", "Ground Truth", "target", "label")


def amounts(random):
    truth = random.lognormal(4, 0.5, ROWS).round(1)
    near, far = ((truth * random.lognormal(0, spread, ROWS)).round(2) for spread in (0.1, 0.3))
    layouts = [
        {"y_pred": near},
        {"ridge": near, "boosted": far},
        {"forecast": near, "residual": (truth - near).round(2)},
        {"predicted": near.round()},
    ]
    return truth, layouts[random.integers(len(layouts))]


def two_classes(random):
    logits = random.normal(-0.5, 2, ROWS)
    chance = (1 / (1 + np.exp(-logits))).round(4)
    names = np.array([(0, 1), ("no", "yes"), (False, True)][random.integers(3)])
    label = names[(chance >= 0.5) * 1]
    layouts = [
        {"prob": chance},
        {"lr": chance, "gbm": (0.7 * chance + 0.3 * random.random(ROWS)).round(4)},
        {"predicted": label, "probability": chance},
        {"prediction": label, "confidence": np.maximum(chance, 1 - chance).round(4)},
        {"logit": logits.round(4)},
        {"y_pred": (100 * chance).round(2)},
    ]
    return names[(random.random(ROWS) < chance) * 1], layouts[random.integers(len(layouts))]


def three_classes(random):
    names = np.array([("ash", "elm", "oak"), (0, 1, 2)][random.integers(2)])
    truth = random.integers(0, 3, ROWS)
    shares = 0.7 * random.dirichlet([1, 1, 1], ROWS) + 0.3 * np.eye(3)[truth]
    by_class = {f"prob_{name}": shares[:, at] for at, name in enumerate(names)}
    top, noisy = names[shares.argmax(axis=1)], names[(truth + (random.random(ROWS) < 0.3)) % 3]
    layouts = [by_class, {"pred": top}, {"pred": top, **by_class}, {"ours": top, "rules": noisy}]
    return names[truth], layouts[random.integers(len(layouts))]


def table(seed):
    """A file as someone might have saved it, now and then with a bad cell, and its truth's name."""
    random = np.random.default_rng(seed)
    truth, predictions = (amounts, two_classes, three_classes)[seed % 3](random)
    others = {
        "id": np.arange(ROWS),
        "patient_id": random.integers(0, 60, ROWS),
        "fold": np.arange(ROWS) % 5,
        "year": random.integers(2015, 2025, ROWS),
        "region": random.choice(["north", "south"], ROWS),
        "sample_weight": random.integers(1, 5, ROWS),
        "split": np.where(random.random(ROWS) < 0.4, "train", "test"),
    }
    name = TRUTHS[random.integers(len(TRUTHS))]
    kept = {column: values for column, values in others.items() if random.random() < 0.3}
    frame = pd.DataFrame(kept | {name: truth} | predictions)
    if random.random() < 0.2:
        column, cell = [(name, "-999"), (next(iter(predictions)), "?")][random.integers(2)]
        frame[column] = frame[column].astype(str).mask(random.random(ROWS) < 0.01, cell)
    return frame, name


def outcome(source, **options):
    try:
        result = evalkit.score(source, **options)
    except evalkit.InputError as refusal:
        return refusal.doubt or "refused"
    values = {(row.model, row.metric): pytest.approx(row.value) for row in result.results}
    return result.task, result.read.models, result.read.weight, result.rows, values


def saved(frame):
    frame.to_csv("p.csv", index=False)
    return "p.csv"


@seeded
def test_inferred_flags_change_nothing(seed):
    frame, truth = table(seed)
    expected, words = outcome(saved(frame)), evalkit.inspect("p.csv").flags
    flags = {
        flag[2:].replace("-", "_"): value
        for flag, value in zip(words[::2], words[1::2], strict=True)
    }
    predictions = {name: flags.pop(name) for name in ("y_pred", "proba") if name in flags}
    for options in (flags | predictions, predictions, *({name: flags[name]} for name in flags)):
        assert outcome("p.csv", **options) == expected, options
    if flags:
        assert outcome(saved(frame.rename(columns={truth: "y_true"}))) == expected


@seeded
def test_the_order_of_the_rows_changes_nothing(seed):
    frame, truth = table(seed)
    expected = outcome(saved(frame))
    for column in dict.fromkeys((truth, frame.columns[0], frame.columns[-1])):
        for ascending in (True, False):
            ordered = frame.sort_values(column, ascending=ascending)
            assert outcome(saved(ordered)) == expected, (column, ascending)


@seeded
def test_the_format_and_the_split_change_nothing(seed):
    frame, truth = table(seed)
    expected = outcome(saved(frame))
    frame.to_parquet("p.parquet", index=False)
    frame.to_json("p.jsonl", orient="records", lines=True, double_precision=15)
    Path("parts").mkdir()
    ordered = frame.sort_values(truth)
    ordered[:30].to_csv("parts/0.csv", index=False)
    ordered[30:].to_parquet("parts/1.parquet", index=False)
    for source in ("p.parquet", "p.jsonl", "parts", frame):
        assert outcome(source) == expected, source


def test_most_of_these_tables_are_read():
    outcomes = [outcome(table(seed)[0]) for seed in range(40)]
    assert sum(isinstance(each, tuple) for each in outcomes) >= 30
