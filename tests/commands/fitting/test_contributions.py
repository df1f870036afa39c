"""What a report says of each member, and of the one that a blend must beat."""

import shlex

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import f1_score, roc_auc_score

import evalkit
from evalkit.commands.fitting import stages
from evalkit.report.charts import charts_of
from evalkit.report.layouts import fitting
from evalkit.steps.base import one_step
from evalkit.steps.blends.mean import Blend
from tests.builders import honest, value
from tests.running import invoke


def contributions(result, field="effect"):
    return {each["model"]: each.get(field) for each in result.to_dict()["contributions"]}


def numbers(rows=600, **noise):
    generator = np.random.default_rng(0)
    truth = generator.normal(50, 10, rows)
    return truth, {name: truth + generator.normal(0, sd, rows) for name, sd in noise.items()}


def chances(rows=800, members=3):
    generator = np.random.default_rng(0)
    logits = generator.normal(-1, 1.5, rows)
    truth = (generator.random(rows) < expit(logits)) * 1
    noisy = (logits + generator.normal(0, 0.5 + at % 3, rows) for at in range(members))
    return truth, {f"m{at}": expit(each).clip(0.02, 0.98) for at, each in enumerate(noisy)}


def slope(recipe, members, name, step=1e-3):
    low, high = (recipe.predict(members | {name: members[name] + by}) for by in (-step, step))
    return np.mean(high - low) / (2 * step)


@pytest.mark.parametrize("method", ["caruana", "linear"])
def test_the_effects_of_a_weighted_sum_are_its_weights(method):
    truth, members = numbers(a=2, b=3, wild=60)
    result = evalkit.prune(y_true=truth, y_pred=members, method=method)
    weights = dict.fromkeys(members, 0) | result.steps[0]["weights"]
    assert contributions(result) == pytest.approx(weights, abs=1e-6)


@pytest.mark.parametrize("stages", [{}, {"blend": "caruana", "calibrate": "platt"}])
def test_an_effect_is_the_mean_slope_of_the_output(stages):
    truth, members = chances()
    result = evalkit.tune(y_true=truth, y_pred=members, **stages)
    slopes = {name: slope(result.recipe, members, name) for name in contributions(result)}
    assert contributions(result) == pytest.approx(slopes, abs=0.01)


def test_the_effects_of_many_members_come_from_a_few_rows_and_stay_close():
    truth, members = chances(2000, 80)
    result = evalkit.tune(y_true=truth, y_pred=members, folds=0)
    effects = contributions(result)
    largest = sorted(effects, key=lambda name: -abs(effects[name]))[:5]
    slopes = [slope(result.recipe, members, name) for name in largest]
    assert [effects[name] for name in largest] == pytest.approx(slopes, rel=0.15)


def test_an_effect_is_taken_before_the_cut():
    truth, members = chances()
    cut, uncut = (evalkit.tune(y_true=truth, y_pred=members, metrics=m) for m in ("f1", "logloss"))
    assert contributions(cut) == pytest.approx(contributions(uncut))


def test_the_effect_of_a_member_that_gives_labels_is_that_of_changing_its_label():
    truth, members = chances()
    members = {name: (scores > 0.5) * 1.0 for name, scores in members.items()}
    result = evalkit.tune(y_true=truth, y_pred=members)
    no, yes = (result.recipe.predict(members | {"m0": np.full(800, x)}) for x in (0.0, 1.0))
    assert contributions(result)["m0"] == pytest.approx(np.mean(yes - no))


def test_raw_scores_are_judged_against_the_best_member_at_its_own_cut():
    truth, members = chances()
    members = {name: 10 * scores - 3 for name, scores in members.items()}
    result = evalkit.tune(y_true=truth, y_pred=members, metrics="f1")
    lines, tables = fitting.tune(result)
    assert lines[0].endswith("for the best single member, m0.")
    assert result.against_best_single.low < result.against_best_single.high
    assert "no natural cut" in result.comparisons[0].undefined
    assert [len(table.rows) for table in tables if table.title == "Members"] == [3]


def test_on_several_classes_the_true_model_has_the_whole_effect():
    generator = np.random.default_rng(0)
    good, noise = softmax(generator.normal(0, 1.5, (2, 4000, 3)), axis=2)
    truth = (generator.random((4000, 1)) > good.cumsum(axis=1)).sum(axis=1)
    result = evalkit.tune(y_true=truth, y_pred={"good": good, "noise": noise}, folds=0)
    assert contributions(result) == pytest.approx({"good": 1, "noise": 0}, abs=0.1)


def test_the_headline_and_the_plot_show_effects_and_no_coefficient():
    truth, members = chances()
    result = evalkit.tune(y_true=truth, y_pred=members)
    recipe = fitting.tune(result)[0][-1]
    assert recipe.startswith("Recipe: pool, with the effects ")
    assert all(f"{name} {effect:.2f}" in recipe for name, effect in contributions(result).items())
    assert "Effects" in [chart.title for chart in charts_of(result)]


@pytest.mark.parametrize("command", [evalkit.tune, evalkit.prune])
def test_ablation_tells_a_member_that_helps_from_a_copy(command):
    truth, members = numbers(a=3, fresh=3, tiny=0.01)
    members["twin"] = members["a"] + members.pop("tiny") - truth
    result = command(y_true=truth, y_pred=members, ablate="fresh,tw*")
    losses, lows = contributions(result, "loss_if_dropped"), contributions(result, "low")
    # Two independent errors of 3 average to one of 3 / √2.
    assert losses["fresh"] == pytest.approx(3 - 3 / np.sqrt(2), abs=0.2)
    assert (losses["twin"], losses["a"]) == (pytest.approx(0, abs=0.03), None)
    assert 0 < lows["fresh"] < losses["fresh"] < contributions(result, "high")["fresh"]
    assert "a and twin are near copies" in str(result)


@pytest.mark.parametrize(("metric", "sign"), [("auc", 1), ("logloss", -1)])
def test_the_loss_if_dropped_is_that_of_a_run_without_the_member(metric, sign):
    truth, members = chances()
    result = evalkit.tune(y_true=truth, y_pred=members, metrics=metric, ablate="m0")
    del members["m0"]
    without = evalkit.tune(y_true=truth, y_pred=members, metrics=metric)
    loss = sign * (honest(result, metric) - honest(without, metric))
    assert contributions(result, "loss_if_dropped")["m0"] == pytest.approx(loss)
    assert contributions(result, "low")["m0"] < loss < contributions(result, "high")["m0"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ablate": "m9"}, "not a model"),
        ({"ablate": "x*"}, "not a model"),
        ({"ablate": "m0", "folds": 0}, "held-out folds"),
        ({"ablate": "m0", "y_pred": "m0"}, "two models or more"),
    ],
)
def test_an_ablation_that_cannot_be_made_is_refused(options, message):
    truth, members = chances(100)
    with pytest.raises(evalkit.InputError, match=message):
        evalkit.tune(pd.DataFrame({"y_true": truth, **members}), **options)


@pytest.mark.parametrize("command", [evalkit.tune, evalkit.prune])
def test_the_best_single_member_has_the_value_that_score_gives_it(command):
    truth, members = chances(300, 9)
    result = command(y_true=truth, y_pred=members, metrics="auc")
    best = max(roc_auc_score(truth, scores) for scores in members.values())
    assert value(result, "auc", model="best single", basis="cross_fitted") == pytest.approx(best)


def test_the_best_single_member_decides_at_a_cross_fitted_cut():
    truth, members = chances()
    members["m0"] /= 4
    result = evalkit.tune(y_true=truth, y_pred=members, metrics="f1")
    alone = evalkit.threshold(y_true=truth, y_pred=members["m0"], metrics="f1")
    assert f1_score(truth, members["m0"] >= 0.5) == 0
    assert value(result, "f1", model="best single", basis="cross_fitted") == honest(alone, "f1")
    assert "Alone is at the usual cut" in str(result)


@pytest.mark.parametrize(
    ("noise", "saved", "named"),
    [
        ({"a": 1, "b": 1, "poor": 1.5}, dict.fromkeys(["a", "b", "poor"], 1 / 3), "mean of all"),
        ({"a": 1, "b": 5, "poor": 9}, {"a": 1}, "'a' alone"),
    ],
)
def test_a_blend_that_loses_is_replaced_in_the_recipe_and_the_report(
    monkeypatch, noise, saved, named
):
    poor = one_step("poor", lambda data: Blend({"poor": 1.0}))
    monkeypatch.setattr(stages, "flexible_blend", lambda *_: poor)
    truth, members = numbers(**noise)
    result = evalkit.tune(y_true=truth, y_pred=members)
    output = sum(weight * members[name] for name, weight in saved.items())
    assert result.recipe.predict(members) == pytest.approx(output)
    assert honest(result, "rmse") == pytest.approx(np.sqrt(np.mean((output - truth) ** 2)))
    assert contributions(result) == pytest.approx(dict.fromkeys(members, 0) | saved)
    (notice,) = (notice for notice in result.notices if notice.code == "blend_replaced")
    assert named in notice.message


def test_a_blend_that_the_user_names_is_kept_though_it_loses():
    truth, members = numbers(a=1, poor=9)
    result = evalkit.tune(y_true=truth, y_pred=members, blend="none")
    assert result.against_best_single.verdict == "worse"
    assert contributions(result) == {"a": 0.5, "poor": 0.5}


@pytest.mark.parametrize("command", ["tune", "prune"])
def test_the_output_ends_with_a_command_that_applies_the_recipe(command, tmp_path, monkeypatch):
    truth, members = numbers(100, a=2, b=2)
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"y_true": truth, **members}).to_csv("p.csv", index=False)
    assert "Next, add --save recipe.json" in invoke([command, "p.csv"]).stdout
    last = invoke([command, "p.csv", "--save", "my fit.json"]).stdout.splitlines()[-1]
    assert invoke(shlex.split(last.replace("NEW_PREDICTIONS", "p.csv"))[1:]).exit_code == 0
    assert len(pd.read_csv("final.csv")) == 100
