"""The verdict on a table depends neither on its row order, nor on its shards, nor on its size."""

import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evalkit

ROWS = 240
"""More than the first rows, from which the Schema is first guessed."""


def sales(times):
    rng = np.random.default_rng(0)
    truth, guess = rng.integers(1, 200, ROWS), rng.integers(60, 140, ROWS)
    region = np.repeat(["North", "South", "West"], ROWS // 3)
    return repeated(times, region=region, y_true=truth, y_pred=guess)


def clicks(times):
    rng = np.random.default_rng(1)
    truth = rng.integers(2, size=ROWS)
    score = (0.1 + 0.2 * truth + 0.6 * rng.random(ROWS)).round(4)
    return repeated(times, fold=np.arange(ROWS) % 4, y_true=truth, y_pred=score)


def digits(times):
    rng = np.random.default_rng(2)
    return repeated(times, name="x", y_true=np.arange(ROWS) % 3, y_pred=rng.integers(3, size=ROWS))


def reviews(times):
    truth = np.resize(["Poor", "Good"], ROWS)
    poor = np.where(truth == "Poor", 0.6, 0.3)
    return repeated(times, y_true=truth, Poor=poor, Good=(0.9 - poor).round(1), Average=0.1)


def tags(times):
    truth = np.random.default_rng(3).integers(2, size=(2, ROWS))
    scores = (0.2 * truth + 0.8 * np.random.default_rng(4).random((2, ROWS))).round(3)
    return repeated(times, a=truth[0], b=truth[1], proba_a=scores[0], proba_b=scores[1])


def repeated(times, **columns):
    frame = pd.DataFrame(columns)
    return frame.loc[frame.index.repeat(times)].reset_index(drop=True)


def with_row(table, *cells):
    return lambda times: stacked(table(times), [cells] * times)


def stacked(frame, rows):
    more = pd.DataFrame(rows, columns=frame.columns, dtype=object)
    return pd.concat([frame.astype(object), more], ignore_index=True)


def with_summary(label, how):
    def table(times):
        frame = sales(times)
        return stacked(frame, [(label, *frame[["y_true", "y_pred"]].agg(how).round(2))])

    return table


def with_subtotals(label, grand=False):
    def table(times):
        groups = sales(times).groupby("region")
        parts = [
            stacked(g, [(label.format(key), g.y_true.sum(), g.y_pred.sum())]) for key, g in groups
        ]
        return pd.concat([*parts, with_summary("", "sum")(times).tail(int(grand))])

    return table


def thousands(times):
    return stacked(sales(times), [("North", "1.200", "1.250")])


def forms(table, sep=","):
    """The table as it is, reversed and shuffled, in one file and in shards, at two sizes."""
    rng = np.random.default_rng(5)
    for times in (1, 10):
        frame = table(times)
        orders = (frame, frame[::-1], frame.iloc[rng.permutation(len(frame))])
        for number, rows in enumerate(orders):
            folder = Path(f"{times}-{number}")
            folder.mkdir()
            cuts = [0, 1, *sorted(rng.integers(len(rows), size=2)), len(rows) - 1, len(rows)]
            for part, (start, end) in enumerate(pairwise(sorted(cuts))):
                rows[start:end].to_csv(folder / f"part-{part}.csv", index=False, sep=sep)
            rows.to_csv(f"{folder}.csv", index=False, sep=sep)
            yield from (Path(f"{folder}.csv"), folder)


def verdict(path, metric, **options):
    result = evalkit.score(path, metric, **options)
    return result.results[0].value, {notice.code for notice in result.notices}


MULTILABEL = {"y_true": ["a", "b"]}
LEGAL = {
    "regression": (sales, "r2", {}, set()),
    "binary": (clicks, "logloss", {}, set()),
    "multiclass": (digits, "f1_macro", {}, set()),
    "multilabel": (tags, "f1_macro", MULTILABEL, set()),
    "a class called Average": (with_row(reviews, "Average", 0.1, 0.1, 0.8), "logloss", {}, set()),
    "a slice called mean": (with_row(sales, "mean", 17, 90), "mae", {}, set()),
    "ALL at the mean class": (with_row(digits, "ALL", 1, 1), "accuracy", {}, set()),
    "ALL as the largest row": (with_row(sales, "ALL", 900, 700), "mae", {}, set()),
    "an accepted mark": (
        with_row(sales, "West", -999, 90),
        "mae",
        {"accept": "marked_truth"},
        {"marked_truth"},
    ),
}
FAULTY = {
    "a mark among measurements": (with_row(sales, "West", -999, 90), "mae", {}, "y_true=-999"),
    "totals": (with_summary("Total", "sum"), "r2", {}, "row of totals"),
    "margins": (with_summary("All", "sum"), "r2", {}, "row of totals"),
    "unlabelled totals": (with_summary("", "sum"), "r2", {}, "row of totals"),
    "means": (with_summary("Average", "mean"), "r2", {}, "row of totals"),
    "medians": (with_summary("Median", "median"), "r2", {}, "row of totals"),
    "totals of a row more": (lambda n: with_summary("", "sum")(n)[1:], "r2", {}, "row of totals"),
    "subtotals": (with_subtotals("{} Total"), "r2", {}, "row of totals"),
    "unlabelled subtotals": (with_subtotals(""), "r2", {}, "row of totals"),
    "subtotals and their total": (with_subtotals("{}", grand=True), "r2", {}, "row of totals"),
    "row sums": (with_row(reviews, "Average", 0.1, 0.1, 0.5), "logloss", {}, "sum to"),
    "a repeated header": (with_row(sales, "region", "y_true", "y_pred"), "r2", {}, "header"),
}
MARKED = {
    "-100": (digits, ("x", -100, 1), "accuracy", {}),
    "a tie": (clicks, (0, 0.5, 0.45), "logloss", {}),
    "-1 in multilabel": (tags, (-1, -1, 0.9, 0.8), "f1_macro", MULTILABEL),
    "a fold of -1": (clicks, (-1, 1, 0), "logloss", {}),
}


@pytest.mark.parametrize(("table", "metric", "options", "codes"), LEGAL.values(), ids=LEGAL)
def test_a_legal_table_has_one_value(table, metric, options, codes):
    values, notices = zip(*(verdict(path, metric, **options) for path in forms(table)), strict=True)
    assert values == pytest.approx([values[0]] * len(values), rel=1e-9)
    assert [found - {"inferred_models"} for found in notices] == [codes] * len(values)


@pytest.mark.parametrize(("table", "metric", "options", "cause"), FAULTY.values(), ids=FAULTY)
def test_a_fault_is_always_named(table, metric, options, cause, refusal):
    for path in forms(table):
        assert cause in refusal(path, metric, **options), path


def test_thousands_are_always_questioned(refusal):
    for path in forms(thousands, sep=";"):
        assert "--decimal" in refusal(path, "mae"), path
    clean = sales(10)
    errors = (clean.y_true - clean.y_pred).abs().sum() + 50
    assert verdict(path, "mae", decimal=",")[0] == pytest.approx(errors / (len(clean) + 1))


@pytest.mark.parametrize(("table", "row", "metric", "options"), MARKED.values(), ids=MARKED)
def test_the_way_out_of_a_mark_gives_the_clean_value(table, row, metric, options, refusal):
    clean = verdict(table(1), metric, **options)[0]
    for path in forms(with_row(table, *row)):
        offered = re.findall(r"--na '(\S+)'", refusal(path, metric, **options))
        value, codes = verdict(path, metric, na=offered, drop_missing=True, **options)
        assert (value, "dropped_rows" in codes) == (pytest.approx(clean), True), path


@pytest.mark.parametrize("times", [1, 10])
@pytest.mark.parametrize("row", [0, ROWS // 2, -2])
def test_two_swapped_rows_show_another_order(times, row, refusal):
    frame = clicks(times).assign(customer=[f"c{n}" for n in range(ROWS * times)])
    order = np.arange(len(frame))
    order[[row, row + 1]] = order[[row + 1, row]]
    frame[["customer", "y_true"]].to_csv("t.csv", index=False)
    frame[["customer", "y_pred"]].iloc[order].to_csv("p.csv", index=False)
    assert "--id 'customer'" in refusal(Path("p.csv"), "auc", truth="t.csv")
    joined = verdict("p.csv", "auc", truth="t.csv", id="customer")[0]
    assert joined == pytest.approx(verdict(frame, "auc")[0])
