"""The stand-in losses, and how objectives reach the boosters."""

import sys

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss, mean_absolute_error

from evalkit import InputError
from evalkit.training.config.objectives import SurrogateLoss, fair, focal, pseudo_huber

RAW = np.linspace(-6, 6, 40)
TRUTH = np.arange(40) % 2


def fair_loss(truth, raw, c):
    return c * abs(raw - truth) - c**2 * np.log1p(abs(raw - truth) / c)


def pseudo_huber_loss(truth, raw, delta):
    return delta**2 * (np.sqrt(1 + ((raw - truth) / delta) ** 2) - 1)


def focal_loss(truth, raw, gamma, alpha):
    right = np.where(truth, expit(raw), 1 - expit(raw))
    return -2 * np.where(truth, alpha, 1 - alpha) * (1 - right) ** gamma * np.log(right)


@pytest.mark.parametrize(
    ("derivatives", "loss", "settings"),
    [
        (fair, fair_loss, [0.5]),
        (fair, fair_loss, [3]),
        (pseudo_huber, pseudo_huber_loss, [0.5]),
        (pseudo_huber, pseudo_huber_loss, [3]),
        (focal, focal_loss, [0, 0.5]),
        (focal, focal_loss, [0.5, 0.9]),
        (focal, focal_loss, [2, 0.25]),
    ],
)
def test_derivatives_match_finite_differences(derivatives, loss, settings):
    step = 1e-3
    below, here, above = (loss(TRUTH, RAW + at * step, *settings) for at in (-1, 0, 1))
    gradient, hessian = derivatives(TRUTH, RAW, *settings)
    np.testing.assert_allclose(gradient, (above - below) / (2 * step), atol=1e-6)
    np.testing.assert_allclose(hessian, (above - 2 * here + below) / step**2, atol=1e-5)


@pytest.mark.parametrize("name", ["fair", "pseudo_huber"])
def test_a_step_is_at_most_twice_the_residual(name):
    raw = np.r_[RAW * 1000, 0]
    truth = np.r_[TRUTH, 0]
    gradient, hessian = SurrogateLoss(name, {}).for_boosting(truth, None)(truth, raw)
    assert (abs(gradient / hessian) <= 2.000001 * abs(raw - truth)).all()


def test_the_focal_hessian_is_kept_positive():
    assert focal(TRUTH, RAW)[1].min() < 0
    assert SurrogateLoss("focal", {}).for_boosting(TRUTH, None)(TRUTH, RAW)[1].min() > 0


def booster(library, kind, **extra):
    small = {"LGBM": "min_child_samples: 3", "XGB": "min_child_weight: 0.1"}[library]
    params = ", ".join([small, *(f"{key}: {value}" for key, value in extra.items())])
    return f"class: {library}{kind}, params: {{n_estimators: 20, max_depth: 2, {params}}}"


@pytest.mark.parametrize("library", ["LGBM", "XGB"])
def test_stand_ins_resist_outliers_at_any_scale(train, amounts, library):
    amounts["y"] = 1e7 + amounts["y"] * np.where(amounts.index % 15, 1000, 50_000)
    model = booster(library, "Regressor")
    oof = train(
        amounts,
        f"name: squared, {model}",
        f"name: fair, {model}, objective: fair",
        f"name: huber, {model}, objective: {{name: pseudo_huber, delta: 2000}}",
    ).oof()
    usual = oof[amounts.index % 15 > 0]
    errors = {name: mean_absolute_error(usual["y_true"], usual[name]) for name in oof.columns[2:]}
    assert max(errors["fair"], errors["huber"]) < errors["squared"] / 2


@pytest.mark.parametrize("library", ["LGBM", "XGB"])
def test_focal_at_gamma_0_is_the_boosters_weighted_log_loss(train, table, library):
    model = booster(library, "Classifier")
    oof = train(
        table.assign(w=1 + table["y"] * 2),
        f"name: plain, {model}",
        f"name: focal, {model}, objective: {{name: focal, gamma: 0}}",
        weight="w",
    ).oof()
    np.testing.assert_allclose(oof["focal"], oof["plain"], atol=1e-4)


LOSSES = """
import numpy as np
from scipy.special import softmax

def cross_entropy(y_true, raw):
    p = softmax(raw, axis=1)
    return p - np.eye(raw.shape[1])[y_true], 2 * p * (1 - p)

def gradient_only(y_true, raw):
    return raw - y_true
"""


@pytest.fixture
def losses(write):
    write("own_losses.py", LOSSES)
    yield "own_losses"
    sys.modules.pop("own_losses", None)


@pytest.mark.parametrize("library", ["LGBM", "XGB"])
def test_a_users_objective_for_three_classes(train, table, losses, library):
    table["y"] = np.digitize(table["a"], [-0.5, 0.5])
    member = f"name: m, {booster(library, 'Classifier')}, objective: '{losses}:cross_entropy'"
    oof = train(table, member + ", early_stopping: {rounds: 3}", allow_import=losses).oof()
    assert log_loss(oof["y_true"], oof[["m_0", "m_1", "m_2"]]) < 0.5


def test_a_users_objective_must_return_both_derivatives(train, amounts, losses):
    member = f"{booster('LGBM', 'Regressor')}, objective: '{losses}:gradient_only'"
    with pytest.raises(InputError, match="fold 0: the objective must return a gradient and"):
        train(amounts, member, allow_import=losses)
