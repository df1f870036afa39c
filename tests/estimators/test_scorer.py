import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context, metrics
from sklearn.datasets import make_classification
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import evalkit
from evalkit import InputError, scorer

X, THREE = make_classification(150, 6, n_informative=4, n_classes=3, random_state=0)
TWO = (THREE == 1).astype(int)
WEIGHTS = np.random.default_rng(0).integers(0, 4, len(X)).astype(float)
LABELS = np.c_[TWO, THREE == 2, X[:, 0] > 0].astype(int)


@pytest.mark.parametrize(
    ("ours", "theirs", "model", "y"),
    [
        ("auc", "roc_auc", RidgeClassifier(), np.array(["cat", "dog"])[TWO]),
        ("auc", "roc_auc_ovr", GaussianNB(), THREE),
        ("logloss", "neg_log_loss", GaussianNB(), np.array(["c", "a", "b"])[THREE]),
        ("brier", "neg_brier_score", GaussianNB(), TWO == 1),
        ("f1", "f1", GaussianNB(), 2 * TWO - 1),
        ("f1_macro", "f1_macro", RidgeClassifier(), THREE),
        ("mae", "neg_mean_absolute_error", GaussianNB(), THREE * 10),
        ("r2", "r2", Ridge(), X[:, 0] ** 2),
        ("mae", "neg_mean_absolute_error", Ridge(), X[:, :2] ** 2),
        ("f1_micro", "f1_micro", KNeighborsClassifier(), LABELS),
        ("auc", "roc_auc", KNeighborsClassifier(), LABELS),
        ("auc", "roc_auc", OneVsRestClassifier(RidgeClassifier()), LABELS),
        (metrics.log_loss, "neg_log_loss", GaussianNB(), THREE),
        (metrics.max_error, "neg_max_error", Ridge(), X[:, 0] ** 2),
    ],
)
def test_it_equals_the_scorer_of_scikit_learn(ours, theirs, model, y):
    model.fit(X, y)
    copy = pickle.loads(pickle.dumps(scorer(ours)))
    for weights in [{}, {"sample_weight": WEIGHTS}][: 1 if ours is metrics.max_error else 2]:
        expected = metrics.get_scorer(theirs)(model, X, y, **weights)
        assert copy(model, X, y, **weights) == pytest.approx(expected)


def test_the_positive_class_is_evident_or_named():
    y = np.array(["dog", "cat"])[TWO]
    model = LogisticRegression().fit(X, y)
    with pytest.raises(InputError, match="Which class is positive"):
        scorer("f1")(model, X, y)
    expected = metrics.average_precision_score(TWO, model.predict_proba(X)[:, 0])
    assert scorer("ap", positive="cat")(model, X, y) == pytest.approx(expected)
    y = np.array(["no", "yes"])[TWO]
    expected = metrics.f1_score(y, model.fit(X, y).predict(X), pos_label="yes")
    assert scorer("f1")(model, X, y) == pytest.approx(expected)


def test_a_class_may_be_absent_from_the_fold_or_from_training():
    some, model = THREE != 1, GaussianNB().fit(X, THREE)
    expected = metrics.log_loss(THREE[some], model.predict_proba(X[some]), labels=[0, 1, 2])
    assert scorer("logloss")(model, X[some], THREE[some]) == pytest.approx(-expected)
    chances = np.insert(model.fit(X[some], THREE[some]).predict_proba(X), 1, 0, axis=1)
    assert scorer("logloss")(model, X, THREE) == pytest.approx(-metrics.log_loss(THREE, chances))


def test_grades_are_rounded_values_or_words_in_order():
    model = Ridge().fit(X, THREE)
    rounded = model.predict(X).round().clip(0, 2)
    expected = metrics.cohen_kappa_score(THREE, rounded, weights="quadratic")
    assert scorer("qwk")(model, X, THREE) == pytest.approx(expected)
    order = ["low", "mid", "high"]
    y = np.array(order)[THREE]
    model = GaussianNB().fit(X, y)
    expected = metrics.cohen_kappa_score(y, model.predict(X), labels=order, weights="quadratic")
    assert scorer("qwk", labels=order)(model, X, y) == pytest.approx(expected)
    with pytest.raises(InputError, match="no evident order"):
        scorer("qwk")(model, X, y)


def test_an_own_metric_takes_columns_of_the_features():
    frame = pd.DataFrame(X).add_prefix("x")
    gain = evalkit.custom_metric(
        lambda y_true, y_pred, x0: x0[y_true == y_pred].sum(), direction="lower", needs="decisions"
    )
    model = GaussianNB().fit(frame, TWO)
    copy = pickle.loads(pickle.dumps(scorer(gain)))
    assert copy(model, frame, TWO) == pytest.approx(-X[model.predict(frame) == TWO, 0].sum())


def test_weights_are_routed_and_searches_take_it():
    theirs, weights = metrics.get_scorer("accuracy"), {"sample_weight": WEIGHTS}
    with config_context(enable_metadata_routing=True):
        model = GaussianNB().set_fit_request(sample_weight=True)
        ours, expected = (
            cross_val_score(model, X, TWO, scoring=each, params=weights)
            for each in (scorer("accuracy"), theirs.set_score_request(sample_weight=True))
        )
    assert ours == pytest.approx(expected)
    both = {"ours": scorer("accuracy"), "theirs": "accuracy"}
    search = GridSearchCV(RidgeClassifier(), {"alpha": [1]}, scoring=both, refit="ours")
    found = search.fit(X, TWO, **weights).cv_results_
    assert found["mean_test_ours"] == pytest.approx(found["mean_test_theirs"])


def test_an_undefined_value_is_nan_with_its_reason():
    with pytest.warns(UndefinedMetricWarning, match="only one class"):
        assert np.isnan(scorer("auc")(GaussianNB().fit(X, TWO), X[TWO == 0], TWO[TWO == 0]))


@pytest.mark.parametrize(
    ("metric", "model", "reason"),
    [
        (lambda y_true, y_pred: 0, GaussianNB(), "no direction"),
        ("auc,f1", GaussianNB(), "one metric"),
        ("f1", GaussianNB(), "f1_macro"),
        ("logloss", RidgeClassifier(), "needs predict_proba"),
        ("auc", Ridge(), "a classifier's score"),
        ("auc", SVC(decision_function_shape="ovo"), "'ovr'"),
    ],
)
def test_what_cannot_be_scored_is_refused(metric, model, reason):
    with pytest.raises(InputError, match=reason):
        scorer(metric)(model.fit(X, THREE), X, THREE)


def test_a_regressor_with_an_empty_list_of_classes_is_a_regressor():
    model = Ridge().fit(X, TWO)
    expected = scorer("auc")(model, X, TWO)
    model.classes_ = np.array([])
    assert scorer("auc")(model, X, TWO) == expected
