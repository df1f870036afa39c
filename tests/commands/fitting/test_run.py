"""What threshold, calibrate, prune and tune report and refuse."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.metrics import log_loss

import evalkit
from evalkit import InputError
from tests import builders
from tests.builders import codes, fitted, honest, value
from tests.commands.jobs import SEVERAL


def test_the_reported_threshold_gives_the_same_score_when_passed_back():
    frame = builders.binary()
    result = evalkit.threshold(frame)
    again = evalkit.score(frame, "f1", threshold=result.steps[0]["threshold"])
    assert value(again, "f1") == fitted(result, "f1")
    assert value(evalkit.score(frame, "f1"), "f1") == fitted(result, "f1", "baseline")


def test_approximate_searches_say_how_far_they_fall_short():
    frame = builders.binary()
    grid, exact = (evalkit.threshold(frame, method=method) for method in ("grid", "exact"))
    assert grid.to_dict()["short_of_exact"] == pytest.approx(
        fitted(exact, "f1") - fitted(grid, "f1")
    )
    assert "coordinate_ascent" in codes(evalkit.threshold(builders.multiclass()))
    assert "coordinate_ascent" not in codes(exact)


def test_cost_is_minimised_and_can_be_gated():
    frame = builders.binary()
    result = evalkit.threshold(frame, cost={"fp": 1, "fn": 5}, require="cost<=0.001")
    costs = [
        np.mean(
            (frame.y_pred >= cut) * (1 - frame.y_true) + 5 * (frame.y_pred < cut) * frame.y_true
        )
        for cut in frame.y_pred
    ]
    assert fitted(result, "cost") == pytest.approx(min(costs))
    assert not result.passed


def test_an_impossible_constraint_says_what_is_reachable():
    frame = pd.DataFrame({"y_true": [1, 0, 1, 0], "y_pred": [0.2, 0.3, 0.8, 0.9]})
    with pytest.raises(InputError, match=r"best reachable is precision 0\.5\b"):
        evalkit.threshold(frame, "recall", subject_to="precision>=0.9", folds=0)
    with pytest.raises(InputError, match=r"from 2 rows.*recall>=0\.2236"):
        evalkit.threshold(frame, subject_to="recall>=0.9", confidence=0.95, folds=0)


def test_gates_judge_the_cross_fitted_value_unless_folds_are_off():
    frame = builders.binary(100)
    result = evalkit.threshold(frame)
    rule = f"f1>={(honest(result, 'f1') + fitted(result, 'f1')) / 2}"
    assert not evalkit.threshold(frame, require=rule).passed
    unfolded = evalkit.threshold(frame, require=rule, folds=0)
    assert unfolded.passed
    assert "in_sample" in codes(unfolded)
    assert {row.basis for row in unfolded.results} == {"in_sample"}


@pytest.mark.parametrize("job", [evalkit.threshold, evalkit.tune])
def test_whole_weights_equal_repeated_rows_and_zero_equals_none(job):
    frame = builders.binary(100).assign(w=np.arange(100) % 3).drop(columns="id")
    weighted = job(
        frame, "f1", weight="w", **({"threshold": "exact"} if job is evalkit.tune else {})
    )
    repeated = evalkit.threshold(frame.loc[frame.index.repeat(frame.w)], "f1")
    assert weighted.steps == repeated.steps
    assert honest(weighted, "f1") == pytest.approx(honest(repeated, "f1"))
    assert len(weighted.predictions()) == 100


def test_auto_ranks_every_method_and_each_matches_its_own_run():
    frame = builders.binary(120).assign(fold=np.arange(120) % 3)
    result = evalkit.calibrate(frame)
    tried = {row.model for row in result.results}
    assert tried >= {"none", "power", "clip", "platt", "isotonic", "stack-gbdt", "stack-mlp"}
    alone = evalkit.calibrate(frame, method="isotonic")
    assert value(result, "logloss", model="isotonic", basis="cross_fitted") == honest(
        alone, "logloss"
    )
    assert honest(result, "logloss") < honest(result, "logloss", "baseline")
    assert sum(entry["n"] for entry in result.to_dict()["reliability"]["after"]) == 120


def test_raw_scores_calibrate_like_their_probabilities():
    frame = builders.binary()
    raw = evalkit.calibrate(frame.assign(y_pred=logit(frame.y_pred)), method="platt")
    usual = evalkit.calibrate(frame, method="sigmoid")
    assert honest(raw, "logloss") == pytest.approx(honest(usual, "logloss"), abs=1e-6)
    assert honest(raw, "logloss", "baseline") is None
    json.dumps(raw.to_dict(), allow_nan=False)


def test_prior_moves_the_output_and_the_recipe_but_not_the_scores():
    frame = builders.binary()
    usual, moved = (evalkit.calibrate(frame, method="platt", prior=p) for p in (None, 0.02))
    assert moved.results == usual.results
    assert [step["kind"] for step in moved.steps] == ["platt", "prior"]
    assert moved.predictions().y_pred.mean() < usual.predictions().y_pred.mean() / 3


def test_prune_reports_its_path_members_and_baselines():
    frame = builders.binary(models=SEVERAL).assign(bad=lambda f: 1 - f.a)
    result = evalkit.prune(frame)
    assert result.to_dict()["path"][0]["member"] == "bad"
    assert result.to_dict()["path"][-1]["value"] == fitted(result, "logloss")
    assert (result.to_dict()["kept"]["bad"], result.to_dict()["kept"]["a"]) == (0, 4)
    everyone = frame[[*SEVERAL, "bad"]].mean(axis=1)
    assert fitted(result, "logloss", "baseline") == pytest.approx(log_loss(frame.y_true, everyone))
    best = min(log_loss(frame.y_true, frame[name]) for name in SEVERAL)
    assert value(result, "logloss", model="best single", basis="in_sample") == pytest.approx(best)


@pytest.mark.parametrize(
    ("task", "metric", "stages"),
    [
        ("binary", "auc", ["blend"]),
        ("binary", "logloss", ["blend"]),
        ("binary", "f1", ["blend", "decide"]),
        ("ordinal", "qwk", ["blend", "decide"]),
        ("regression", "rmse", ["blend"]),
    ],
)
def test_tune_picks_the_stages_that_can_matter(task, metric, stages):
    result = evalkit.tune(getattr(builders, task)(100, ("a", "b")), metric)
    first, *rungs = result.to_dict()["ladder"]
    assert [rung["stage"] for rung in rungs] == stages
    total = first["value"] + sum(rung["change"] for rung in rungs)
    assert total == pytest.approx(honest(result, metric))


def test_tune_is_made_of_the_three_commands():
    frame = builders.binary(models=SEVERAL)
    chain = evalkit.tune(
        frame, "f1", blend="caruana", calibrate="platt", threshold="exact", folds=0
    )
    blend = evalkit.prune(frame, metrics="logloss", method="caruana", folds=0)
    platt = evalkit.calibrate(blend.predictions(), method="platt", folds=0)
    cut = evalkit.threshold(platt.predictions(), folds=0)
    assert chain.steps == blend.steps + platt.steps + cut.steps


def test_tune_with_every_stage_skipped_is_the_baseline():
    frame = builders.binary(models=SEVERAL)
    result = evalkit.tune(frame, "f1", blend="none", calibrate="none", threshold="none")
    assert honest(result, "f1") == honest(result, "f1", "baseline")
    assert (result.comparisons[0].difference, result.comparisons[0].p) == (0, 1)


def test_the_gain_over_the_baseline_has_a_paired_interval():
    result = evalkit.calibrate(builders.binary(1000), method="platt")
    (gain,) = result.comparisons
    change = honest(result, "logloss") - honest(result, "logloss", "baseline")
    assert gain.low < gain.difference == pytest.approx(change)
    assert gain.difference < gain.high < 0
    assert gain.verdict == "better"


@pytest.mark.parametrize(
    ("job", "frame", "options", "message"),
    [
        (evalkit.threshold, builders.binary(), {"metrics": "auc"}, "cannot change auc"),
        (
            evalkit.threshold,
            builders.binary(),
            {"method": "neldermead"},
            "Did you mean 'nelder-mead'",
        ),
        (evalkit.threshold, builders.binary(models=SEVERAL), {}, "takes one model"),
        (evalkit.threshold, builders.binary(rate=0), {}, "needs two classes"),
        (evalkit.threshold, builders.regression(), {}, "no classes to cut"),
        (evalkit.threshold, builders.binary(), {"confidence": 0.9}, "needs subject_to="),
        (evalkit.threshold, builders.binary(), {"cost": "fp=1,miss=5"}, "not 'miss'"),
        (evalkit.threshold, builders.binary(), {"folds": 1}, "folds= must be"),
        (evalkit.calibrate, builders.binary(), {"metrics": "f1"}, "not fitted for f1"),
        (evalkit.calibrate, builders.binary(), {"prior": 1.5}, "between 0 and 1"),
        (evalkit.calibrate, builders.binary(models=SEVERAL), {"method": "platt"}, "one model"),
        (evalkit.prune, builders.binary(models=SEVERAL), {"tolerance": np.nan}, "tolerance="),
        (
            evalkit.prune,
            builders.binary(models="a").assign(a=lambda f: f.y_true, b=lambda f: f.y_true),
            {},
            "equals the truth",
        ),
        (evalkit.tune, builders.regression(), {"calibrate": "platt"}, "scores for classes"),
    ],
)
def test_refusals_name_the_cause(job, frame, options, message):
    with pytest.raises(InputError, match=message):
        job(frame, **options)


def test_the_ladder_starts_from_the_best_model_on_its_own_metric():
    frame = builders.binary(models=("weak",), skill=0.7, rate=0.5)
    frame["weak"] = evalkit.calibrate(frame, method="platt").predictions().y_pred
    frame["bold"] = np.where(np.arange(300) % 10 > 0, frame.y_true, 1 - frame.y_true).clip(
        1e-9, 1 - 1e-9
    )
    assert evalkit.tune(frame, "f1").to_dict()["ladder"][0]["method"] == "bold"


def test_a_gate_does_not_change_the_recipe():
    frame = builders.binary()
    assert evalkit.tune(frame, "f1", require="logloss<=5").steps == evalkit.tune(frame, "f1").steps


@pytest.mark.parametrize(("metric", "kind"), [("qwk", "cuts"), ("accuracy", "multipliers")])
def test_grades_with_a_logit_each_are_tuned_against_the_top_class(metric, kind):
    frame = builders.multiclass()
    columns = frame.filter(like="proba").columns
    frame[columns] = np.log(frame[columns])
    result = evalkit.threshold(frame, metric, task="ordinal", labels=builders.CLASSES)
    assert result.steps[0]["kind"] == kind
    assert fitted(result, metric) >= value(result, metric, model="top class", basis="in_sample")


def test_one_score_for_several_grades_cannot_be_calibrated():
    with pytest.raises(InputError, match=r"for (each class|classes)"):
        evalkit.calibrate(builders.ordinal(), task="ordinal")
