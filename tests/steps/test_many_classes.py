"""The shortcuts that many rows or classes take, against plain searches."""

import numpy as np
import pytest
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_softmax, softmax
from sklearn.metrics import f1_score, log_loss

import evalkit
from evalkit.metrics import Scorer, parse_metric
from evalkit.steps import calibration
from evalkit.steps.calibration import curves
from evalkit.steps.calibration.common import Settings
from evalkit.steps.calibration.softmax import fit_matrix, fit_temperature
from evalkit.steps.decisions.cut_search import UNIT, class_switch_candidates
from evalkit.steps.decisions.goal import Goal
from evalkit.steps.decisions.multipliers import fit_multipliers
from tests.builders import multiclass, predictions

SETTINGS = Settings(parse_metric("logloss"), 0)


def biased(rows, classes, sharpness=3.0, skill=2.5, weighted=False):
    generator = np.random.default_rng(0)
    truth = generator.permutation(rows) % classes
    logits = generator.normal(size=(rows, classes)) + skill * np.eye(classes)[truth]
    scores = softmax(sharpness * logits + generator.normal(size=classes), axis=1)
    weights = generator.uniform(0.1, 1.5, rows) if weighted else None
    return predictions("multiclass", truth, scores, map(str, range(classes)), weights=weights)


@pytest.mark.parametrize(
    ("rows", "classes", "sharpness"), [(2000, 120, 2), (300, 3, 0.1), (50, 100, 1), (500, 5, 4)]
)
def test_the_temperature_has_six_digits(rows, classes, sharpness):
    data = biased(rows, classes, sharpness, weighted=True)
    logs = np.log(data.output.scores)

    def loss(log):
        return -data.weights @ log_softmax(logs / np.exp(log), axis=1)[range(rows), data.truth]

    best = minimize_scalar(loss, bounds=(-7, 7), options={"xatol": 1e-9}).x
    assert fit_temperature(data, SETTINGS).temperature == pytest.approx(np.exp(best), rel=2e-6)


def test_rows_that_are_all_right_become_certain():
    data = biased(200, 4, sharpness=0.5, skill=12)
    found = fit_temperature(data, SETTINGS).apply(data).scores
    assert found[range(200), data.truth] == pytest.approx(1 - 0.75 / 201)


@pytest.mark.parametrize(("rows", "classes"), [(9000, 3), (400, 24), (30, 6)])
def test_matrix_scaling_reaches_its_optimum(rows, classes):
    data = biased(rows, classes)
    logs = np.log(fit_temperature(data, SETTINGS).distribution(data))
    design, happened = np.c_[logs, np.ones(rows)], data.indicators()
    start = np.eye(classes, classes + 1)
    ridge = np.where(start, 1, [classes - 1] * classes + [1]) * classes / rows

    def loss(flat):
        change = flat.reshape(start.shape) - start
        fitted = log_softmax(design @ (start + change).T, axis=1)
        slope = (np.exp(fitted) - happened).T @ design / rows + 2 * ridge * change
        return (ridge * change**2).sum() - fitted[happened].mean(), slope.ravel()

    best = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", tol=1e-13).fun
    step = fit_matrix(data, SETTINGS)
    assert loss(np.c_[step.matrix, step.bias])[0] == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize("fit", [curves.fit_power, curves.fit_clip])
def test_merging_close_scores_finds_as_good_a_curve(fit, monkeypatch):
    generator = np.random.default_rng(0)
    logits = 2 * generator.normal(size=12_000)
    scores = np.append([0, 1, 1e-300, 1 - 1e-15], expit(4 * logits[4:] + 1))
    truth, weights = generator.random(12_000) < expit(logits), generator.uniform(0, 2, 12_000)
    data = predictions("binary", truth, scores, weights=weights)
    merged = fit(data, SETTINGS).map(scores)
    monkeypatch.setattr(curves, "_FEW_ROWS", len(data))
    losses = [
        log_loss(truth, p, sample_weight=weights) for p in (merged, fit(data, SETTINGS).map(scores))
    ]
    assert losses[0] == pytest.approx(losses[1], abs=1e-6)


@pytest.mark.parametrize("name", ["f1_macro", "precision_macro", "mcc", "accuracy"])
def test_running_counts_give_the_merit_of_every_cut(name):
    data, goal = biased(60, 40, weighted=True), Goal(parse_metric(name))
    scores, sides = data.output.scores[:, 0], (data.decisions(data.output), np.zeros(60, int))
    found = class_switch_candidates(data, goal, scores, sides, UNIT)
    cuts = [*found.levels, np.inf]
    assert found.merits == pytest.approx(
        [goal.merit_of(data, np.where(scores < cut, *sides)) for cut in cuts], abs=1e-12
    )


def test_many_multipliers_do_about_as_well_on_new_rows_as_a_full_ascent(monkeypatch):
    data, goal = biased(6000, 32), Goal(parse_metric("f1_macro"))
    seen, new = data.take(slice(500)), data.take(slice(500, None))
    quick = fit_multipliers(seen, goal, "exact")
    monkeypatch.setattr("evalkit.steps.decisions.multipliers._FEW_CLASSES", 32)
    full = fit_multipliers(seen, goal, "exact")
    ours, theirs = (
        f1_score(new.truth, s.apply(new).decisions, average="macro") for s in (quick, full)
    )
    assert ours == pytest.approx(theirs, abs=0.01)


def test_many_multipliers_bear_zeros_and_classes_without_rows():
    data, metric = biased(30, 50), parse_metric("f1_macro")
    scores = np.where(data.output.scores < 0.01, 0, data.output.scores)
    data = predictions("multiclass", data.truth, scores / scores.sum(1)[:, None], data.labels)
    tuned = fit_multipliers(data, Goal(metric), "exact").apply(data)
    assert Scorer(data, tuned).value(metric) > Scorer(data, data.output).value(metric)


@pytest.mark.parametrize("zeros", [0, 7])
def test_auto_reports_each_candidate_as_that_method_alone_would(zeros, monkeypatch):
    monkeypatch.setattr(calibration, "auto_candidates", lambda data: ["temperature", "isotonic"])
    frame = multiclass(240).assign(w=np.r_[[0] * zeros, [1] * (240 - zeros)])
    auto = evalkit.calibrate(frame, weight="w")
    for method in ("temperature", "isotonic"):
        alone = evalkit.calibrate(frame, weight="w", method=method)
        ours, theirs = ([r.value for r in x.results if r.model == method] for x in (auto, alone))
        assert ours == pytest.approx(theirs, rel=1e-12)
