"""The blends that `tune` fits by default, and the story that its report tells."""

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit import parallel
from evalkit.report.layouts import fitting
from evalkit.steps.blends import sample
from tests import builders
from tests.builders import honest, value
from tests.commands.jobs import SEVERAL

TASKS = [("binary", "logloss"), ("regression", "rmse"), ("regression", "mae")]


def best_single(result, metric):
    return value(result, metric, model="best single", basis="cross_fitted")


def test_a_shared_error_is_subtracted_and_a_bias_removed():
    truth, error = np.random.default_rng(0).normal(size=(2, 400))
    frame = pd.DataFrame({"y_true": truth + 3, "a": truth + error, "b": error})
    (step,) = evalkit.tune(frame, "rmse", blend="linear").steps
    assert step["weights"] == pytest.approx({"a": 1, "b": -1}, abs=1e-3)
    assert step["intercept"] == pytest.approx(3, abs=1e-3)


@pytest.mark.parametrize(("task", "metric"), TASKS)
def test_copies_and_constants_change_nothing(task, metric):
    frame = getattr(builders, task)(models=SEVERAL)
    padded = frame.assign(again=frame.a, once_more=frame.a, flat=0.5)
    models = [*SEVERAL, "again", "once_more", "flat"]
    found = evalkit.tune(padded, metric, y_pred=models)
    assert honest(found, metric) == pytest.approx(honest(evalkit.tune(frame, metric), metric))


@pytest.mark.parametrize(("task", "metric"), TASKS)
def test_a_members_scale_hardly_matters(task, metric):
    frame = getattr(builders, task)(models=SEVERAL)
    rescaled = 1000 * (np.log(frame.a / (1 - frame.a)) if task == "binary" else frame.a) + 50
    found = honest(evalkit.tune(frame.assign(a=rescaled), metric, y_pred=[*SEVERAL]), metric)
    assert found == pytest.approx(honest(evalkit.tune(frame, metric), metric), rel=0.02)


def test_heavy_rows_decide_the_weights():
    truth, first, second = np.random.default_rng(0).normal(size=(3, 400))
    heavy = np.arange(400) % 2
    members = {"a": truth + first * (1 - heavy), "b": truth + second * heavy}
    frame = pd.DataFrame({"y_true": truth, **members, "w": 1 + 999 * heavy})
    (step,) = evalkit.tune(frame, "rmse", weight="w", blend="linear").steps
    assert step["weights"] == pytest.approx({"a": 1, "b": 0}, abs=0.02)


def test_the_sample_of_a_long_file_is_fair_to_rows_that_were_made_from_the_same_seed():
    generator = np.random.default_rng(0)
    truth = generator.random(120_000) < 0.2
    a, b = 1 / (1 + np.exp(1.8 - 1.5 * truth - generator.normal(size=(2, len(truth)))))
    fit = evalkit.tune(pd.DataFrame({"y_true": truth, "a": a, "b": b}), "logloss", folds=0)
    assert fit.predictions().y_pred.mean() == pytest.approx(0.2, abs=0.005)


def test_the_sample_of_a_long_file_keeps_a_members_wild_prediction(monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", 500)
    truth, first, second = np.random.default_rng(0).normal(size=(3, 20_000))
    frame = pd.DataFrame({"y_true": truth, "a": truth + first / 2, "b": truth + second})
    frame.loc[7, "a"] = 1e4
    blended = evalkit.tune(frame, "rmse", folds=0).predictions().y_pred
    assert np.mean((blended - truth) ** 2) < np.mean(second**2)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_blend_is_the_same_in_blocks_of_any_size(task, monkeypatch):
    frame = getattr(builders, task)(models=SEVERAL)
    whole = evalkit.tune(frame, folds=0).predictions()
    monkeypatch.setattr(parallel, "_BLOCK_CELLS", 1)
    monkeypatch.setattr(parallel, "_FEWEST_BLOCK_ROWS", 7)
    pd.testing.assert_frame_equal(evalkit.tune(frame, folds=0).predictions(), whole, rtol=1e-9)


def test_rows_repeated_within_groups_give_no_more_confidence():
    frame = builders.binary(60, SEVERAL).drop(columns="fold")
    once = evalkit.tune(frame, "logloss", folds=0).steps[0]["weights"]
    repeated = frame.loc[frame.index.repeat(20)].rename(columns={"id": "patient"})
    grouped = evalkit.tune(repeated, "logloss", group="patient", folds=0).steps[0]["weights"]
    assert grouped == pytest.approx(once, abs=1e-3)


@pytest.mark.parametrize("command", [evalkit.tune, evalkit.prune, evalkit.calibrate])
def test_the_headline_is_the_gain_over_the_best_single_member(command):
    result = command(builders.binary(models=SEVERAL), metrics="logloss")
    gain = result.to_dict()["against_best_single"]
    lead = honest(result, "logloss") - best_single(result, "logloss")
    assert (gain["baseline"], gain["difference"]) == ("best single", pytest.approx(lead))
    assert result.comparisons[0].baseline != "best single"
    headline = " ".join(getattr(fitting, result.command)(result)[0])
    assert "for the best single member, a." in headline
    assert f"logloss is lower by {abs(lead):.4f}" in headline


def test_one_model_has_no_best_single_to_beat():
    assert "against_best_single" not in evalkit.tune(builders.binary(), "f1").to_dict()


def test_a_stage_that_changes_nothing_has_no_rung():
    generator = np.random.default_rng(0)
    chances = generator.random(2000)
    frame = pd.DataFrame({"y_true": (generator.random(2000) < chances) * 1, "y_pred": chances})
    result = evalkit.tune(frame, "accuracy,logloss")
    assert [step["kind"] for step in result.steps] == ["threshold"]
    assert [rung["stage"] for rung in result.to_dict()["ladder"]] == ["best single"]


def test_a_probability_is_kept_before_its_rescaled_copy():
    frame = builders.binary(models=SEVERAL)
    found = evalkit.tune(frame.assign(wide=1000 * frame.a), "logloss", y_pred=["wide", *SEVERAL])
    assert found.steps == evalkit.tune(frame, "logloss").steps


def test_constant_members_get_no_weight():
    truth = np.random.default_rng(0).normal(size=500)
    (step,) = evalkit.tune(pd.DataFrame({"y_true": truth, "a": 0.3, "b": 0.1}), "rmse").steps
    assert step["weights"] == {"a": 0}
    assert step["intercept"] == pytest.approx(truth.mean())


def test_a_linear_blend_of_one_model_corrects_its_slope_and_bias():
    truth = np.random.default_rng(0).normal(size=100)
    frame = pd.DataFrame({"y_true": truth, "y_pred": 2 * truth + 1})
    (step,) = evalkit.tune(frame, "rmse", blend="linear").steps
    assert (step["weights"]["y_pred"], step["intercept"]) == pytest.approx((0.5, -0.5))


def test_one_model_that_needs_no_tuning_gets_the_top_class_and_nothing_else():
    truth = np.arange(150) % 3
    chances = {f"proba_{label}": 0.3 + 0.1 * (truth == label) for label in range(3)}
    frame = pd.DataFrame({"y_true": truth, **chances})
    lines, tables = fitting.tune(evalkit.tune(frame, "f1_macro"))
    shown = [[row[0].text for row in table.rows] for table in tables if table.rows]
    assert lines[-1] == "Recipe: the top class."
    assert shown == [["tuned", "as given (baseline)"]]
    assert len(evalkit.tune(frame, "f1_macro,logloss").steps) == 2
