"""What the fitting commands may claim, and what they must own up to."""

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit.report.layouts import document_of
from tests import builders
from tests.builders import codes, fitted, honest


def calibrated(rows, seed):
    generator = np.random.default_rng(seed)
    p = generator.uniform(0.02, 0.98, rows)
    return pd.DataFrame({"y_true": (generator.random(rows) < p).astype(int), "y_pred": p.round(3)})


def claims_nothing(result):
    (gain,) = result.comparisons
    said = repr(document_of(result))
    return (gain.verdict, gain.low) == ("inconclusive", None) and "No gain is claimed" in said


@pytest.mark.parametrize("job", [evalkit.threshold, evalkit.tune])
@pytest.mark.parametrize("weight", [1, 3])
@pytest.mark.parametrize(("metric", "limit"), [("recall", "fp<="), ("specificity", "tp>=")])
def test_a_limit_on_a_count_holds_over_all_held_out_rows(job, weight, metric, limit):
    frame = builders.binary(1500).assign(w=weight)
    result = job(frame, metric, subject_to=f"{limit}{200 * weight}", weight="w")
    assert honest(result, limit[:2]) == pytest.approx(200 * weight, rel=0.05)
    assert fitted(result, limit[:2]) == pytest.approx(honest(result, limit[:2]), rel=0.05)


@pytest.mark.parametrize("metric", ["ece", "ece@5", "miscalibration"])
@pytest.mark.parametrize("job", [evalkit.prune, evalkit.tune])
def test_a_flat_member_does_not_win_on_calibration_error(job, metric):
    frame = calibrated(300, 0).rename(columns={"y_pred": "sharp"})
    frame["flat"] = frame.y_true.mean()
    options = {"y_pred": ["sharp", "flat"], "folds": 0}
    result = job(frame, metrics=metric, **options)
    assert result.steps == job(frame, metrics="logloss", **options).steps
    assert result.to_dict()["blend_metric"] == "logloss"
    assert "proper_loss" in codes(result)


@pytest.mark.parametrize("method", ["clip", "power"])
def test_a_calibrator_is_fitted_on_log_loss_when_ece_is_reported(method):
    frame = calibrated(300, 0)
    by_ece, by_loss = (evalkit.calibrate(frame, m, method=method) for m in ("ece", "logloss"))
    assert by_ece.steps == by_loss.steps


@pytest.mark.parametrize("job", [evalkit.threshold, evalkit.tune])
def test_flagging_every_row_is_no_gain(job):
    frame = pd.DataFrame(
        {"y_true": [1, 1, 1, 0, 1, 1, 0, 0] * 50, "y_pred": [1, 1, 0, 0, 0, 1, 1, 0] * 50}
    )
    result = job(frame, "f1")
    assert {"constant_rule", "hard_labels"} <= codes(result)
    assert claims_nothing(result)


@pytest.mark.parametrize("metric", ["f1", "accuracy"])
def test_a_cut_from_inverted_scores_is_no_gain(metric):
    result = evalkit.threshold(builders.binary(skill=-1.5), metric)
    assert "inverted_scores" in codes(result)
    assert claims_nothing(result)


def test_a_cut_from_noise_is_no_gain_over_flagging_every_row():
    result = evalkit.threshold(builders.binary(1000, skill=0.1))
    assert codes(result) & {"no_better_than_constant", "constant_rule"}
    assert claims_nothing(result)


def test_a_step_that_no_fold_tried_has_no_interval():
    result = evalkit.tune(calibrated(60, 1), "logloss")
    assert "untried_step" in codes(result)
    assert claims_nothing(result)


@pytest.mark.parametrize("method", ["clip", "temperature", "platt", "power"])
def test_a_step_that_changes_no_row_gets_a_notice(method):
    truth = ([1] * 7 + [0] * 3 + [1] * 3 + [0] * 7) * 20
    frame = pd.DataFrame({"y_true": truth, "y_pred": ([0.7] * 10 + [0.3] * 10) * 20})
    assert "idle_step" in codes(evalkit.calibrate(frame, method=method, folds=0))
    assert "idle_step" not in codes(evalkit.calibrate(builders.binary(), method=method, folds=0))


@pytest.mark.parametrize("job", [evalkit.threshold, evalkit.tune])
def test_a_baseline_that_breaks_the_constraint_is_not_marked_best(job):
    result = job(builders.binary(), "precision", subject_to="recall>=0.99")
    assert honest(result, "precision", "baseline") > honest(result, "precision")
    assert "baseline" in {breach["role"] for breach in result.to_dict()["breaches"]}
    document = document_of(result)
    rows = [row for table in document.tables for row in table.rows if "baseline" in row[0].text]
    assert [cell.tone for row in rows for cell in row].count("best") == 0 < len(rows)
    assert "The price of the constraint" in repr(document)


def test_a_linear_blend_claims_no_gain_for_moving_the_cut():
    random = np.random.default_rng(0)
    truth = (random.random(2000) < 0.3).astype(int)
    too_low = 1 / (1 + np.exp(4 - 2 * truth - random.normal(size=2000)))
    members = {"low": too_low, "noise": random.random(2000) / 4}
    fit = evalkit.prune(y_true=truth, y_pred=members, metrics="f1", method="linear")
    assert fit.value("f1") > fit.value("f1", "low") + 0.5
    assert abs(fit.against_best_single.difference) < 0.03
