"""An extreme of the truth is a limit only if the rows show that nothing lies beyond it."""

import numpy as np
import pandas as pd
import pytest

import evalkit

# These are Poisson counts, among which no 4 happened to be drawn.
COUNTS = [139, 105, 45, 11]


def truths(rows_of_each, first=0):
    values = np.repeat(np.arange(len(rows_of_each)) + float(first), rows_of_each)
    return np.random.default_rng(0).permutation(values)


def noisy(truth, seed=1):
    return truth + np.random.default_rng(seed).normal(0, 0.4, len(truth))


def interval_at(truth, prediction):
    fit = evalkit.calibrate(
        y_true=truth, y_pred=noisy(truth), coverage=0.9, task="regression", folds=0
    )
    return fit.recipe.predict_interval([prediction])[0]


@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_of_counts_that_thin_out_does_not_end_an_interval(sign):
    low, high = interval_at(sign * truths(COUNTS), sign * 12.0)
    assert low < sign * 12 < high
    assert interval_at(sign * truths(COUNTS), sign * -12.0).tolist() == [0, 0]


def test_the_largest_of_such_counts_holds_neither_a_blend_nor_quantiles():
    truth = truths(COUNTS)
    members = {"a": noisy(truth, 1), "b": noisy(truth, 2)}
    options = {"y_true": truth, "task": "regression", "folds": 0}
    blend = evalkit.tune(y_pred=members, metrics="rmse", blend="linear", **options).recipe
    assert blend.predict({"a": [12.0], "b": [12.0]})[0] > 9

    wide = {"y_true": truth, "q10": members["a"] - 3, "q90": members["a"] + 3}
    narrowed = evalkit.tune(pd.DataFrame(wide), metrics="wis", task="regression", folds=0).recipe
    assert narrowed.predict_quantiles(pd.DataFrame({"q10": [9.0], "q90": [15.0]}))[0.9][0] > 12


def test_ratings_end_where_their_rows_stop_short():
    ratings = truths([30, 45, 75, 90, 60], first=1)
    assert interval_at(ratings, 5.0)[1] == 5
    assert interval_at(ratings, 1.0)[0] == 1
