"""Calibrators against scikit-learn, SciPy and their definitions."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.special import expit, log_softmax, logit, softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier

from evalkit.metrics import parse_metric
from evalkit.steps import calibration
from evalkit.steps.calibration import curves, stacking
from evalkit.steps.calibration.common import Link, fit_logistic
from evalkit.steps.calibration.prior import fit_prior
from evalkit.steps.sorted_scores import by_score
from tests.builders import predictions

GENERATOR = np.random.default_rng(0)
LOGITS = 2 * GENERATOR.normal(size=600)
TRUTH = (GENERATOR.random(600) < expit(LOGITS)).astype(int)
SCORES = expit(2 * LOGITS + 1)
WEIGHTS = GENERATOR.integers(1, 4, 600).astype(float)


def calibrated(method, data):
    fit = calibration.calibrator(method, data, parse_metric("logloss"), 0).fit(data)
    return fit.apply(data).scores, fit.steps[0]


def unpenalised(features, weights=None):
    model = LogisticRegression(C=np.inf, tol=1e-12, solver="newton-cholesky")
    return model.fit(features, TRUTH, sample_weight=weights).predict_proba(features)[:, 1]


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_platt_is_logistic_regression_on_the_logit(weights):
    found, _ = calibrated("platt", predictions("binary", TRUTH, SCORES, weights=weights))
    assert found == pytest.approx(unpenalised(logit(SCORES)[:, None], weights), abs=1e-6)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-3, 1e6), (1e200, -5), (-3, 0)])
def test_platt_takes_raw_scores_of_any_scale(scale, offset):
    data = predictions("binary", TRUTH, scale * LOGITS + offset, probabilities=False)
    assert calibrated("platt", data)[0] == pytest.approx(unpenalised(LOGITS[:, None]), abs=1e-5)


def test_warm_started_newton_reaches_the_same_optimum():
    generator = np.random.default_rng(1)
    feature = generator.normal(size=50_000)
    truth = (generator.random(50_000) < expit(2 * feature - 1)).astype(np.int8)
    model = LogisticRegression(C=np.inf, tol=1e-12, solver="newton-cholesky")
    model.fit(feature[:, None], truth)
    found = fit_logistic(feature[None], truth, np.ones(50_000))
    assert found == pytest.approx([model.intercept_[0], model.coef_[0, 0]], abs=1e-6)


def test_beta_is_logistic_regression_on_both_logs():
    features = np.stack([np.log(SCORES), np.log1p(-SCORES)], axis=1)
    found, _ = calibrated("beta", predictions("binary", TRUTH, SCORES))
    assert found == pytest.approx(unpenalised(features), abs=1e-6)


def test_beta_stays_monotone_on_a_u_shape():
    scores = np.linspace(0.01, 0.99, 200)
    found, _ = calibrated("beta", predictions("binary", np.abs(scores - 0.45) > 0.3, scores))
    assert (np.diff(found) >= 0).all()


@pytest.mark.parametrize(
    ("method", "grid", "curve"),
    [
        ("power", np.geomspace(0.05, 20, 300), lambda n: SCORES**n),
        ("clip", np.geomspace(1e-5, 0.49, 300), lambda a: SCORES.clip(a, 1 - a)),
    ],
)
def test_one_parameter_methods_beat_a_fine_grid(method, grid, curve):
    def loss(p):
        return -np.log(np.where(TRUTH, p, 1 - p).clip(1e-16)).mean()

    found, _ = calibrated(method, predictions("binary", TRUTH, SCORES))
    assert loss(found) <= min(loss(curve(x)) for x in grid) + 1e-5


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_isotonic_matches_scikit_learn_short_of_certainty(weights):
    scores = expit(LOGITS.round(1))
    found, _ = calibrated("isotonic", predictions("binary", TRUTH, scores, weights=weights))
    expected = IsotonicRegression().fit(scores, TRUTH, sample_weight=weights).predict(scores)
    assert found == pytest.approx(expected.clip(found.min(), found.max()))
    assert 0 < found.min() < 1e-3 < 1 - 1e-3 < found.max() < 1


def test_isotonic_depends_on_order_alone_and_holds_its_ends():
    usual, step = calibrated("isotonic", predictions("binary", TRUTH, SCORES))
    tiny, _ = calibrated("isotonic", predictions("binary", TRUTH, SCORES * 1e-30))
    assert np.array_equal(usual, tiny)
    assert step.map(np.array([-9.0, 9.0])).tolist() == [usual.min(), usual.max()]


def test_two_sorts_equal_ordering_the_rows():
    scores = SCORES.round(2)
    quick = by_score(scores, TRUTH.astype(np.int8), None)
    general = by_score(scores, TRUTH.astype(float), np.ones(600))
    assert all(map(np.array_equal, quick, general))


def three_classes():
    generator = np.random.default_rng(0)
    logits = generator.normal(size=(400, 3))
    truth = (logits + generator.gumbel(size=(400, 3))).argmax(axis=1)
    return truth, 3 * logits + [1, 0, 0]


@pytest.mark.parametrize("raw", [False, True])
def test_temperature_minimises_cross_entropy(raw):
    truth, logits = three_classes()
    data = predictions(
        "multiclass", truth, logits if raw else softmax(logits, axis=1), "abc", not raw
    )
    found, step = calibrated("temperature", data)
    grid = np.linspace(1, 6, 501)
    best = min(grid, key=lambda t: -log_softmax(logits / t, axis=1)[np.arange(400), truth].mean())
    assert step.temperature == pytest.approx(best, abs=0.01)
    assert found == pytest.approx((400 * softmax(logits / step.temperature, axis=1) + 1 / 3) / 401)


def test_matrix_minimises_its_penalised_loss():
    truth, logits = three_classes()
    data = predictions("multiclass", truth, softmax(logits, axis=1), "abc")
    logs = np.log(calibrated("temperature", data)[0])

    def output(x):
        return softmax(logs @ (np.eye(3) + x[:9].reshape(3, 3)).T + x[9:], axis=1)

    def loss(x):
        diagonal = (x[:9:4] ** 2).sum()
        penalty = 3 * ((x[9:] ** 2).sum() + diagonal) + 6 * ((x[:9] ** 2).sum() - diagonal)
        return -np.log(output(x)[np.arange(400), truth]).mean() + penalty / 400

    expected = output(minimize(loss, np.zeros(12)).x)
    assert calibrated("matrix", data)[0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("method", calibration.METHODS)
def test_every_method_gives_better_distributions_for_several_classes(method):
    truth, logits = three_classes()
    before = softmax(logits, axis=1)
    after, _ = calibrated(method, predictions("multiclass", truth, before, "abc"))
    assert after.sum(axis=1) == pytest.approx(1)
    assert log_loss(truth, after) < log_loss(truth, before)


@pytest.mark.parametrize("method", calibration.METHODS)
@pytest.mark.parametrize(
    ("truth", "scores"),
    [([0, 0, 0, 0], [0.1, 0.2, 0.3, 0.4]), ([0, 0, 1, 1], [0, 0, 1, 1]), ([0, 1, 0, 1], [0.3] * 4)],
    ids=["one class", "separable", "constant"],
)
def test_degenerate_folds_still_give_probabilities(method, truth, scores):
    found, _ = calibrated(method, predictions("binary", truth, scores))
    assert ((found >= 0) & (found <= 1)).all()


def test_exported_trees_equal_the_model():
    columns = {"a": LOGITS, "b": np.sin(np.arange(600))}
    features = np.stack(list(columns.values()), axis=1)
    model = HistGradientBoostingClassifier(max_iter=15, max_depth=3).fit(features, TRUTH)
    step = stacking.export_trees(model, dict.fromkeys(columns, Link(logit=False)))
    found = step.apply(predictions("binary", TRUTH, columns, probabilities=False)).scores
    assert found == pytest.approx(model.predict_proba(features)[:, 1], abs=1e-12)


def test_the_networks_gradient_is_that_of_its_loss():
    rows = np.stack([LOGITS, np.sin(np.arange(600)), np.ones(600)]), 1.0 - 2 * TRUTH, WEIGHTS
    point = np.random.default_rng(0).normal(size=33)
    expected = approx_fprime(point, lambda x: stacking.network_loss(x, *rows)[0])
    assert stacking.network_loss(point, *rows)[1] == pytest.approx(expected, abs=1e-5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_network_learns_an_interaction_as_well_as_scikit_learns():
    generator = np.random.default_rng(0)
    features = generator.normal(size=(4000, 2))
    truth = (generator.random(4000) < expit(2 * features.prod(axis=1))).astype(int)
    columns = dict(zip("ab", expit(features.T), strict=True))
    found, _ = calibrated("stack-mlp", predictions("binary", truth, columns))
    model = MLPClassifier((8,), "tanh", solver="lbfgs", alpha=1, max_iter=60, random_state=0)
    expected = log_loss(truth, model.fit(features, truth).predict_proba(features))
    assert log_loss(truth, found) == pytest.approx(expected, abs=0.003)
    assert expected < 0.6


@pytest.mark.parametrize("method", ["power", "clip"])
def test_merging_close_scores_costs_the_search_nothing(method, monkeypatch):
    generator = np.random.default_rng(0)
    logits = 2 * generator.normal(size=5000)
    truth = (generator.random(5000) < expit(logits)).astype(int)
    data = predictions("binary", truth, expit(2 * logits + 1))
    merged = log_loss(truth, calibrated(method, data)[0])
    monkeypatch.setattr(curves, "_FEW_ROWS", 5000)
    assert merged == pytest.approx(log_loss(truth, calibrated(method, data)[0]), abs=1e-5)


def test_prior_adds_the_difference_of_logits():
    data = predictions("binary", TRUTH, SCORES)
    expected = expit(logit(SCORES) + logit(0.05) - logit(TRUTH.mean()))
    assert fit_prior(data, {"1": 0.05}).apply(data).scores == pytest.approx(expected)


def test_prior_reweighs_several_classes():
    truth, logits = three_classes()
    data = predictions("multiclass", truth, softmax(logits, axis=1), "abc")
    expected = data.output.scores * [0.8, 0.1, 0.1] / np.bincount(truth)
    found = fit_prior(data, {"a": 0.8, "b": 0.1, "c": 0.1}).apply(data).scores
    assert found == pytest.approx(expected / expected.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("scores", [0.3 + 1e-7 * LOGITS, 1e-20 * (LOGITS + 50)])
def test_platt_takes_probabilities_in_a_tiny_range(scores):
    found, _ = calibrated("platt", predictions("binary", TRUTH, scores))
    assert found == pytest.approx(unpenalised(LOGITS[:, None]), abs=1e-4)


def test_the_network_follows_the_weights():
    weights = np.where(TRUTH, 4.0, 1.0)
    found, _ = calibrated("stack-mlp", predictions("binary", TRUTH, SCORES, weights=weights))
    wanted = np.average(TRUTH, weights=weights)
    assert wanted - TRUTH.mean() > 0.2
    assert np.average(found, weights=weights) == pytest.approx(wanted, abs=0.02)
