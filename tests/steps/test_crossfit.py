"""The short cuts of a choice on nested folds, against trying everything everywhere."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

import evalkit
from evalkit.metrics import parse_metric
from evalkit.options import Folding
from evalkit.steps import crossfit
from evalkit.steps.base import Fitter
from evalkit.steps.calibration import calibrator
from evalkit.steps.crossfit import HeldOut, best_of, cross_fit
from evalkit.steps.folds import assign_folds, splits
from tests.builders import predictions

LOSS = parse_metric("logloss")
DISTORTIONS = {
    "none": expit,
    "platt": lambda logits: expit(2 * logits + 1),
    "beta": lambda logits: 1 - (1 - expit(logits)) ** 4,
    "isotonic": lambda logits: expit(logits + 0.9 * np.sin(logits) + 3 * (logits > 1)),
}


def distorted(kind, rows):
    generator = np.random.default_rng(0)
    logits = 1.5 * generator.normal(size=rows)
    return (generator.random(rows) < expit(logits)).astype(int), DISTORTIONS[kind](logits)


def in_folds(kind, rows, **columns):
    data = replace(predictions("binary", *distorted(kind, rows)), **columns)
    return assign_folds(data, Folding())[0]


def candidates(data):
    return [calibrator(name, data, LOSS, 0) for name in DISTORTIONS]


@pytest.mark.parametrize(
    "columns", [{}, {"weights": np.arange(600) % 3.0}, {"times": np.arange(600), "gap": 30}]
)
def test_shared_fits_are_those_of_each_fold_alone(columns):
    data = in_folds("platt", 600, **columns)
    choice = best_of("auto", candidates(data), LOSS, 0)
    alone = [choice.fit(data.take(split.training_rows())).steps for split in splits(data)]
    assert [fold.fit.steps for fold in cross_fit(choice, data)[1]] == alone
    assert len(set(alone)) == len(alone)


def test_a_candidate_is_fitted_once_on_each_set_of_folds():
    data, sizes = in_folds("platt", 600), []
    none, platt, *_ = candidates(data)
    counted = Fitter("platt", lambda rows: sizes.append(len(rows)) or platt.fit(rows))
    cross_fit(best_of("auto", [none, counted], LOSS, 0), data)
    assert sorted(sizes) == [360] * 10 + [480] * 5 + [600]


@pytest.mark.parametrize("kind", DISTORTIONS)
def test_dropping_the_hopeless_keeps_the_choice(kind):
    data = in_folds(kind, 25_000)
    quick, full = (best_of("auto", candidates(data), LOSS, 0, early).fit(data) for early in (1, 0))
    assert quick.steps == full.steps
    assert quick.method == kind
    assert quick.dropped
    assert not full.dropped


def test_nothing_is_dropped_on_few_positives_or_in_order_of_time():
    rare = (np.arange(25_000) % 50 == 0).astype(np.int8)
    for columns in ({"truth": rare}, {"times": np.arange(25_000)}):
        data = in_folds("platt", 25_000, **columns)
        assert not calibrator("auto", data, LOSS, 0).fit(data).dropped


def test_calibrate_names_the_methods_that_it_dropped():
    truth, scores = distorted("platt", 25_000)
    result = evalkit.calibrate(y_true=truth, y_pred=scores)
    (message,) = (each.message for each in result.notices if each.code == "methods_dropped")
    assert "clip" in message
    assert result.method == "platt"
    assert "clip" not in {row.model for row in result.results}


def test_a_value_by_fold_is_the_same_when_the_folds_are_not_kept(monkeypatch):
    data, auc = in_folds("platt", 600), parse_metric("auc")
    kept = HeldOut(data, data.output).measure(auc)
    monkeypatch.setattr(crossfit, "_MOST_ROWS_KEPT_BY_FOLD", 0)
    assert HeldOut(data, data.output).measure(auc) == kept
