"""Folds whose predictions lean against their own truth reach no fit with signed weights."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import LeaveOneOut

import evalkit
from evalkit import InputError
from tests.builders import codes, honest


def out_of_fold(classes, folds, rows=40):
    """A weak member, and one that is the mean truth of the other folds."""
    generator = np.random.default_rng(0)
    signal, noise = generator.normal(size=(2, rows))
    truth = (signal + 2 * noise > 0) * 1 if classes else signal + 2 * noise
    fold = np.arange(rows) % folds
    mean = [truth[fold != at].mean() for at in fold]
    weak = expit(signal / 2) if classes else signal
    return pd.DataFrame({"y_true": truth, "fold": fold, "weak": weak, "prior": mean})


BOTH = ["weak", "prior"]


@pytest.mark.parametrize("folds", [None, 5])
@pytest.mark.parametrize("classes", [False, True])
def test_leave_one_out_folds_get_a_weighted_mean(classes, folds):
    result = evalkit.tune(out_of_fold(classes, 40), y_pred=BOTH, folds=folds)
    assert "leaking_folds" in codes(result)
    assert honest(result, "logloss" if classes else "rmse") > 0.55


@pytest.mark.parametrize(
    ("command", "options"),
    [
        (evalkit.tune, {"y_pred": BOTH, "blend": "linear"}),
        (evalkit.tune, {"y_pred": BOTH, "calibrate": "stack-logistic"}),
        (evalkit.prune, {"y_pred": BOTH, "method": "linear"}),
        (evalkit.calibrate, {"y_pred": BOTH}),
        (evalkit.calibrate, {"y_pred": "prior", "method": "platt"}),
    ],
)
def test_a_signed_fit_on_leave_one_out_folds_is_refused(command, options):
    with pytest.raises(InputError, match="Leave-one-out folds"):
        command(out_of_fold(True, 40), **options)


def test_an_ordinary_model_is_calibrated_on_leave_one_out_folds():
    assert evalkit.calibrate(out_of_fold(True, 40), y_pred="weak", method="platt").steps


@pytest.mark.parametrize("classes", [False, True])
def test_the_mean_of_the_other_folds_gets_no_signed_weight(classes):
    result = evalkit.tune(out_of_fold(classes, 8), y_pred=BOTH, blend="linear")
    assert [*result.steps[0]["weights"]] == ["weak"]


def test_an_estimator_with_leave_one_out_folds_does_not_read_the_truth_back():
    generator = np.random.default_rng(0)
    features = generator.normal(size=(30, 2))
    truth = features[:, 0] + generator.normal(size=30)
    members = [("ridge", Ridge()), ("mean", DummyRegressor())]
    model = evalkit.TunedRegressor(members, cv=LeaveOneOut()).fit(features, truth)
    assert model.result_.value("rmse") > 0.7


@pytest.mark.parametrize("metric", ["logloss", "auc", "accuracy"])
def test_a_classifier_with_leave_one_out_folds_does_not_read_the_truth_back(metric):
    features, truth = np.random.default_rng(0).normal(size=(30, 2)), np.arange(30) % 2
    members = [("logistic", LogisticRegression()), ("prior", DummyClassifier())]
    model = evalkit.TunedClassifier(members, metric=metric, cv=LeaveOneOut()).fit(features, truth)
    value = model.result_.value(metric)
    assert value > 0.6 if metric == "logloss" else value < 0.7


def test_leave_one_out_leaks_on_a_few_rows_too():
    assert "leaking_folds" in codes(evalkit.tune(out_of_fold(False, 10, rows=10), y_pred=BOTH))


def test_no_calibrator_reverses_a_mean_that_the_prior_leads():
    frame = out_of_fold(True, 40).assign(weak=lambda rows: 0.5 + 1e-4 * (rows.weak - 0.5))
    assert honest(evalkit.tune(frame, y_pred=BOTH, blend="none"), "logloss") > 0.6
    with pytest.raises(InputError, match="a calibrator that reverses"):
        evalkit.tune(frame, y_pred=BOTH, calibrate="platt")


@pytest.mark.parametrize("classes", [False, True])
def test_the_mean_of_all_other_rows_is_dropped_without_a_fold_column(classes):
    generator = np.random.default_rng(0)
    truth = generator.integers(2, size=60) if classes else generator.normal(size=60)
    members = {
        "others": (truth.sum() - truth) / 59 + generator.normal(0, 0.002, 60),
        "weak": 1 / (1 + np.exp(generator.normal(size=60) - truth)),
    }
    recipe = evalkit.tune(y_true=truth, y_pred=members).recipe
    assert recipe._expects.inputs == ("weak",)
