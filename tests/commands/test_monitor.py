import json
import re
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn import metrics

import evalkit
from evalkit import InputError, Recipe
from tests.running import invoke


def draw(seed, size=3000, odds=-1.0):
    random = np.random.default_rng(seed)
    chance = expit(random.normal(odds, 1.5, size))
    days = pd.Timestamp("2025-01-06") + pd.to_timedelta(np.arange(size) * 21 // size, unit="D")
    truth = (random.random(size) < chance) * 1
    return pd.DataFrame({"id": range(size), "day": days, "y_true": truth, "y_pred": chance**2})


def unlabelled(frame):
    return frame.drop(columns="y_true")


def codes(result):
    return {notice.code for notice in result.notices}


def values(result, basis):
    return {r.metric: r.value for r in result.results if r.basis == basis and r.slice is None}


@pytest.fixture(scope="module")
def calibrated():
    return evalkit.calibrate(draw(0), method="power")


@pytest.fixture(scope="module")
def budget():
    return evalkit.threshold(draw(0), "recall", subject_to=["flag_rate<=0.1", "precision>=0.3"])


def test_the_promise_is_the_held_out_value_and_survives_saving(calibrated, tmp_path):
    calibrated.recipe.save(tmp_path / "r.json")
    result = evalkit.monitor(tmp_path / "r.json", draw(1))
    assert result.to_dict()["expected"]["logloss"] == calibrated.value("logloss")


def test_given_values_are_those_of_apply_then_score_on_the_rows_with_a_truth(calibrated):
    live = draw(1)
    applied = evalkit.apply(calibrated.recipe, live).to_frame().y_pred
    want = metrics.log_loss(live.y_true[::2], applied[::2])
    late = pd.concat([live[::2][::-1], draw(2, 5).assign(id=range(9000, 9005))])[["id", "y_true"]]
    gaps = live.assign(y_true=live.y_true.where(live.id % 2 == 0))
    for result in (
        evalkit.monitor(calibrated.recipe, unlabelled(live), truth=late),
        evalkit.monitor(calibrated.recipe, gaps),
        evalkit.monitor(calibrated.recipe, y_pred=gaps.y_pred.values, y_true=gaps.y_true.values),
    ):
        assert values(result, "given")["logloss"] == pytest.approx(want)
        rest = applied[1::2]
        assert values(result, "estimated")["brier"] == pytest.approx((rest * (1 - rest)).mean())


def test_an_id_with_two_truths_is_refused(calibrated):
    late = pd.DataFrame({"id": [1, 2, 2, 1], "y_true": [0, 1, 1, 1]})
    assert evalkit.monitor(calibrated.recipe, unlabelled(draw(1)), truth=late[:3]).passed
    with pytest.raises(InputError, match="another truth"):
        evalkit.monitor(calibrated.recipe, unlabelled(draw(1)), truth=late)


def test_uncalibrated_scores_give_no_estimate_and_no_silent_pass(budget):
    live = unlabelled(draw(1))
    result = evalkit.monitor(budget.recipe, live)
    assert not values(result, "estimated")
    assert [gate.rule for gate in result.gates] == ["flag_rate<=0.1"]
    assert result.passed
    assert {"not_judged", "no_truth"} <= codes(result)
    assert not evalkit.monitor(budget.recipe, live, max_drop={"recall": 0.1}).passed
    assert not evalkit.monitor(budget.recipe, live, require="recall>=0.01").passed


def test_a_calibrator_that_did_not_work_gives_no_estimate():
    recipe = evalkit.calibrate(draw(0), method="clip").recipe
    assert not values(evalkit.monitor(recipe, unlabelled(draw(1))), "estimated")


def test_a_broken_budget_and_moved_inputs_fail(budget):
    moved = unlabelled(draw(1, odds=0))
    result = evalkit.monitor(budget.recipe, moved, require="psi<0.1")
    assert [gate.passed for gate in result.gates] == [False, False]
    assert "shifted_input" in codes(result)


def test_a_doubled_base_rate_is_noticed_and_an_unchanged_one_is_not():
    random = np.random.default_rng(0)

    def rows(rate):
        truth = (random.random(20_000) < rate) * 1
        return {"y_true": truth, "y_pred": expit(random.normal(truth, 1) - 2.7)}

    recipe = evalkit.calibrate(**rows(0.1), method="platt", folds=0).recipe
    for rate in (0.1, 0.2):
        applied = evalkit.apply(recipe, y_pred=rows(rate)["y_pred"])
        assert ("shifted_input" in codes(applied)) == (rate == 0.2)


def test_the_week_that_went_wrong_is_named_in_every_report(calibrated, tmp_path):
    live = draw(1)
    live.loc[1000:1999, "y_true"] = live.y_true[:1000].to_numpy()
    live.assign(y_true=live.y_true.where(live.id < 2000)).to_csv(tmp_path / "l.csv", index=False)
    calibrated.recipe.save(tmp_path / "r.json")
    (tmp_path / "c.toml").write_text('[monitor]\nby = "day@week"\nmax-drop = "auc=0.05"\n')
    files = [str(tmp_path / name) for name in ("r.json", "l.csv", "c.toml", "a.xml", "a.md")]
    reports = ["--report", files[3], "--report", files[4]]
    run = invoke(["monitor", *files[:2], "--config", files[2], "--json", *reports])
    assert run.exit_code == 1
    failures = " ".join(json.loads(run.stdout)["gates"][0]["failures"])
    assert "2025-W03" in failures
    assert "2025-W02" not in failures
    assert all("2025-W03" in (tmp_path / name).read_text() for name in ("a.xml", "a.md"))


def test_the_figure_has_each_metric_and_the_moved_input(calibrated):
    result = evalkit.monitor(calibrated.recipe, draw(1, odds=0), metrics="auc", by="day@week")
    assert len(result.plot().axes) == 3


def test_an_old_recipe_is_scored_and_says_what_it_lacks(calibrated, tmp_path):
    document = calibrated.recipe.to_dict() | {"version": 2}
    del document["promises"]
    (tmp_path / "r.json").write_text(json.dumps(document))
    recipe, live = Recipe.load(tmp_path / "r.json"), draw(1)
    result = evalkit.monitor(recipe, live)
    assert result.value("auc") == pytest.approx(metrics.roc_auc_score(live.y_true, live.y_pred))
    assert (result.expected, "old_recipe" in codes(result)) == ({}, True)
    with pytest.raises(InputError, match="no promise of auc"):
        evalkit.monitor(recipe, live, max_drop="auc=0.1")


def test_the_coverage_of_intervals_is_watched():
    random = np.random.default_rng(0)
    truth = random.normal(50, 10, 1000)
    recipe = evalkit.tune(y_true=truth, y_pred=random.normal(truth, 2), coverage=0.9).recipe
    noisy = random.normal(truth, 4)
    result = evalkit.monitor(recipe, y_true=truth, y_pred=noisy, max_drop="coverage=0.02")
    low, high = recipe.predict_interval(noisy).T
    assert result.value("coverage") == pytest.approx(((low <= truth) & (truth <= high)).mean())
    assert not result.passed
    assert evalkit.monitor(recipe, y_pred=noisy).value("width") == pytest.approx(
        (high - low).mean()
    )


def test_several_classes_are_estimated_with_their_sets():
    random = np.random.default_rng(0)
    chances = softmax(random.normal(0, 1.5, (1500, 3)), axis=1)
    truth = (chances.cumsum(axis=1) < random.random((1500, 1))).sum(axis=1)
    recipe = evalkit.calibrate(
        y_true=truth, proba=chances, method="temperature", coverage=0.9
    ).recipe
    estimated = values(evalkit.monitor(recipe, proba=chances), "estimated")
    assert estimated["accuracy"] == pytest.approx(recipe.predict(chances).max(axis=1).mean())
    assert estimated["coverage"] == pytest.approx(0.9, abs=0.03)


def test_a_cost_keeps_its_prices():
    old, live = (draw(seed).assign(amount=lambda f: f.id % 50) for seed in (0, 1))
    recipe = evalkit.threshold(old, cost="fp=5,fn=amount").recipe
    flagged = evalkit.apply(recipe, live).to_frame().y_pred.astype(int)
    want = (5 * flagged * (1 - live.y_true) + live.amount * (1 - flagged) * live.y_true).mean()
    assert evalkit.monitor(recipe, live).value("cost") == pytest.approx(want)


def test_a_truth_file_may_be_empty_or_list_only_the_positives(budget, tmp_path):
    live = draw(1)
    (tmp_path / "none.csv").write_text("id,y_true\n")
    assert "no_truth" in codes(evalkit.monitor(budget.recipe, live, truth=tmp_path / "none.csv"))
    positives = live.loc[live.y_true == 1, ["id"]]
    listed = evalkit.monitor(budget.recipe, unlabelled(live), truth=positives, unmatched="negative")
    assert listed.value("recall") == evalkit.monitor(budget.recipe, live).value("recall")


def test_a_forecast_finds_its_truth_by_series_and_time_and_keeps_its_own_quantiles():
    backtest = pd.read_csv(Path(__file__).parents[2] / "sample_data/forecasts/backtest.csv")
    recipe = evalkit.tune(backtest, "wis", coverage=0.8, folds=0).recipe
    truth = backtest[["unique_id", "ds", "y"]].drop_duplicates()
    result = evalkit.monitor(recipe, backtest.drop(columns="y"), truth=truth)
    assert result.value("wis") == pytest.approx(result.expected["wis"])


def flagged_by(recipe, frame):
    return recipe.predict(frame.y_pred.to_numpy()) == 1


@pytest.fixture(scope="module")
def reviewed():
    return evalkit.tune(draw(0), "recall", calibrate="platt", subject_to="flag_rate<=0.1").recipe


def test_labels_of_only_the_flagged_rows_give_precision_and_no_other_value(reviewed, budget):
    live = draw(1)
    drops = {"auc": 0.03, "recall": 0.03}
    whole = evalkit.monitor(reviewed, live)
    partial = live[flagged_by(reviewed, live)][["id", "y_true"]]
    result = evalkit.monitor(
        reviewed, unlabelled(live), truth=partial, by="day@week", max_drop=drops
    )
    given, estimated = values(result, "given"), values(result, "estimated")
    assert (given["precision"], given["recall"], given["auc"]) == (
        whole.value("precision"),
        None,
        None,
    )
    assert estimated["recall"] == pytest.approx(whole.value("recall"), abs=0.03)
    assert result.passed
    assert "uneven_truth" in codes(result)
    # With no estimate either, a recall of 1 must not pass the gate.
    assert not evalkit.monitor(
        budget.recipe, unlabelled(live), truth=partial, max_drop={"recall": 0.03}
    ).passed


def test_labels_of_only_the_positives_give_recall_and_no_precision(budget):
    live = draw(1)
    found = live.assign(y_true=live.y_true.where(live.y_true == 1))
    whole = values(evalkit.monitor(budget.recipe, live), "given")
    given = values(evalkit.monitor(budget.recipe, found), "given")
    assert (given["recall"], given["precision"]) == (whole["recall"], None)
    assert values(evalkit.monitor(budget.recipe, found, unmatched="negative"), "given") == whole


def test_late_rows_that_have_moved_leave_the_truth_of_the_earlier_ones_even(reviewed):
    early, late = draw(1), unlabelled(draw(2, odds=1)).assign(id=range(3000, 6000))
    result = evalkit.monitor(reviewed, pd.concat([early, late]))
    assert "uneven_truth" not in codes(result)
    assert result.value("recall") == evalkit.monitor(reviewed, early).value("recall")


def test_a_week_in_which_the_model_stuck_at_one_score_fails(calibrated):
    live = draw(1)
    live.loc[1000:1999, "y_pred"] = 0.2
    result = evalkit.monitor(calibrated.recipe, live, by="day@week", max_drop="auc=0.1")
    (failure,) = result.gates[0].failures
    assert failure.startswith("day=2025-W03: auc is 0.5,")


def test_a_period_shows_how_few_of_its_rows_have_a_truth(calibrated):
    live = draw(1)
    result = evalkit.monitor(
        calibrated.recipe, unlabelled(live), truth=live[["id", "y_true"]][:1012], by="day@week"
    )
    counts = re.findall(r"^2025-W0. +1,000 +([\d,]+) ", str(result), re.MULTILINE)
    assert counts == ["1,000", "12", "0"]


def test_bare_values_are_one_a_metric_in_the_order_asked(reviewed, tmp_path):
    live = draw(1)
    live.assign(y_true=live.y_true[:1000]).to_csv(tmp_path / "l.csv", index=False)
    reviewed.save(tmp_path / "r.json")
    files = [str(tmp_path / name) for name in ("r.json", "l.csv")]
    run = invoke(["monitor", *files, "-m", "auc,flag_rate", "--format", "value"])
    want = [metrics.roc_auc_score(live.y_true[:1000], live.y_pred[:1000])]
    assert [*map(float, run.stdout.split())] == pytest.approx(
        [*want, flagged_by(reviewed, live).mean()]
    )


def test_a_file_of_labels_may_have_dates_and_amounts_beside_them(budget):
    live = draw(1)
    want = values(evalkit.monitor(budget.recipe, live), "given")
    labels = live[["id"]].assign(on="2025-03-01", amount=live.id * 0.37, fraud=live.y_true)

    def given(truth, **options):
        result = evalkit.monitor(budget.recipe, unlabelled(live), truth=truth, **options)
        return values(result, "given")

    assert given(labels) == want
    assert given(labels[labels.fraud == 1].drop(columns="fraud"), unmatched="negative") == want
    verdicts = labels.assign(fraud=labels.fraud.map({0: "fine", 1: "fraud"}))
    with pytest.raises(InputError, match="'fine' is not one of the recipe's classes"):
        given(verdicts[labels.fraud == 0], unmatched="negative")


@pytest.mark.parametrize(
    ("fitted", "name", "holds", "taken"),
    [
        ("is_fraud", "Fraud", "truth", True),
        ("is_fraud", "label", "truth", True),
        ("is_fraud", "fraud_confirmed", "truth", True),
        ("y_true", "chargeback", "truth", True),
        ("is_fraud", "not_fraud", "opposite", False),
        ("is_fraud", "refunded", "truth", False),
        ("is_fraud", "fraud_reviewed", "noise", False),
        ("y_true", "is_valid", "opposite", False),
        ("y_true", "refunded", "noise", False),
        ("y_true", "prediction", "truth", False),
    ],
)
def test_a_lone_column_is_the_truth_only_if_something_says_so(fitted, name, holds, taken):
    recipe = evalkit.threshold(draw(0).rename(columns={"y_true": fitted}), y_true=fitted).recipe
    live = draw(1)
    cells = {"truth": live.y_true, "opposite": 1 - live.y_true, "noise": draw(2).y_true}[holds]
    late = live[["id"]].assign(**{name: cells})
    if not taken:
        with pytest.raises(InputError, match="may be something else") as refusal:
            evalkit.monitor(recipe, unlabelled(live), truth=late)
        assert refusal.value._ways_out == [["--y-true", name]]
    result = evalkit.monitor(recipe, unlabelled(live), truth=late, y_true=None if taken else name)
    assert result.value("auc") == pytest.approx(metrics.roc_auc_score(cells, live.y_pred))


def test_a_mark_beside_a_list_of_positives_is_not_their_truth(budget):
    live = draw(1)
    late = live.loc[live.y_true == 1, ["id"]].assign(refunded=lambda frame: frame.id % 2)
    with pytest.raises(InputError, match="may be something else"):
        evalkit.monitor(budget.recipe, unlabelled(live), truth=late, unmatched="negative")


def test_rows_with_no_price_are_left_out_of_the_cost_alone():
    old, live = (draw(seed).assign(amount=lambda f: 1.0 + f.id % 50) for seed in (0, 1))
    recipe, priced = evalkit.threshold(old, cost="fp=5,fn=amount").recipe, live.id % 3 > 0
    result = evalkit.monitor(recipe, live.assign(amount=live.amount.where(priced)))
    assert result.value("cost") == evalkit.monitor(recipe, live[priced]).value("cost")
    assert result.value("recall") == evalkit.monitor(recipe, live).value("recall")
    assert "dropped_rows" in codes(result)
    assert "no column 'amount'" in str(evalkit.monitor(recipe, live.drop(columns="amount")))


def test_the_coverage_that_was_asked_for_is_a_constraint():
    random = np.random.default_rng(0)
    truth = random.normal(50, 10, 1000)
    recipe = evalkit.tune(y_true=truth, y_pred=random.normal(truth, 2), coverage=0.9).recipe
    for noise in (2, 3):
        (gate,) = evalkit.monitor(recipe, y_true=truth, y_pred=random.normal(truth, noise)).gates
        assert (gate.rule, gate.passed) == ("coverage>=0.9", noise == 2)


def test_the_promise_of_a_function_is_not_that_of_a_built_in_metric_of_its_name():
    @evalkit.custom_metric(needs="decisions", direction="higher")
    def f1(y_true, y_pred):
        return 100 * np.mean(y_true == y_pred)

    fit, live = evalkit.threshold(draw(0, 500), f1, subject_to="f1>=50", folds=0), draw(1, 500)
    result = evalkit.monitor(fit.recipe, live)
    assert ("f1" in result.directions, result.gates) == (False, ())
    assert "not_judged" in codes(result)
    with pytest.raises(InputError, match="no promise of f1"):
        evalkit.monitor(fit.recipe, live, max_drop="f1=0.1")
    again = evalkit.monitor(fit.recipe, live, metrics=f1, max_drop="f1=5", resamples=100)
    assert [gate.passed for gate in again.gates] == [True, True]
    assert again.expected["f1"] == fit.value("f1")


def test_a_rare_class_that_doubles_is_noticed_on_many_rows():
    random = np.random.default_rng(0)

    def rows(rate):
        truth = (random.random(200_000) < rate) * 1
        return {"y_true": truth, "y_pred": expit(2 * random.normal(2 * truth - 1) - 4.6)}

    recipe = evalkit.threshold(**rows(0.005), folds=0).recipe
    for rate, run in product((0.005, 0.01), (evalkit.apply, evalkit.monitor)):
        assert ("shifted_input" in codes(run(recipe, y_pred=rows(rate)["y_pred"]))) == (
            rate > 0.005
        )


def test_a_pass_says_when_a_shortfall_is_within_chance(budget):
    def shown(flagged):
        scores = np.where(np.arange(100) < flagged, 0.99, 0.01)
        result = evalkit.monitor(budget.recipe, y_pred=scores)
        assert result.passed
        return " ".join(str(result).split())

    assert re.search(r"PASS flag_rate<=0.1 \(.* is 0.12.*shortfall is within chance\)", shown(12))
    assert "within chance" not in shown(8)


def test_the_help_says_that_rows_without_a_truth_are_kept():
    words = re.findall(r"\w+", invoke(["monitor", "--help"]).stdout)
    assert "Rows with no truth yet are kept" in " ".join(words)
