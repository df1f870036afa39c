"""Scores are read on their scale, and no cut or probability of raw scores is guessed."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn import metrics as sk

import evalkit

RANDOM = np.random.default_rng(0)
Y, CLASS = RANDOM.integers(0, 2, 200), RANDOM.integers(0, 3, 200)
LOGIT = 2.0 * Y - 1 + RANDOM.normal(0, 1.5, 200)
LOGITS = 2.0 * np.eye(3)[CLASS] + RANDOM.normal(0, 1.5, (200, 3))
P, PS = expit(LOGIT), softmax(LOGITS, axis=1)
RECALL = sk.recall_score(Y, LOGIT >= 0)


def binary(**columns):
    return pd.DataFrame({"y_true": Y, **columns})


def by_class(prefix, scores, truth=CLASS):
    return pd.DataFrame({"y_true": truth, **{f"{prefix}_{k}": s for k, s in enumerate(scores.T)}})


def error_of(job, *arguments, **options):
    with pytest.raises(evalkit.InputError) as caught:
        job(*arguments, **options)
    return caught.value


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (binary(logit=LOGIT), {}),
        (binary(logit=P), {}),
        (binary(log_odds=LOGIT), {"y_pred": "log_odds"}),
        (binary(y_pred=LOGIT), {"scale": "logit"}),
        (binary(y_pred=100 * P), {"scale": "percent"}),
        (binary(prob_pct=100 * P), {}),
        (by_class("y_pred", np.log(np.c_[1 - P, P]), Y), {}),
        (by_class("y_pred", 100 * np.c_[1 - P, P], Y), {}),
    ],
)
def test_a_binary_scale_serves_every_metric(frame, options, value):
    assert value(frame, "recall", **options) == RECALL
    assert value(frame, "logloss", **options) == sk.log_loss(Y, P)


@pytest.mark.parametrize(
    "frame",
    [by_class("logit", LOGITS), by_class("y_pred", np.log(PS)), by_class("proba", 100 * PS)],
)
def test_class_columns_show_their_scale(frame, value):
    assert value(frame, "logloss") == sk.log_loss(CLASS, PS)


def test_each_label_has_its_own_logit():
    truth = np.eye(3, dtype=int)[CLASS] | (LOGITS[:, :1] > 2)
    found = evalkit.score(y_true=truth, y_pred=LOGITS, metrics="f1_micro", scale="logit")
    assert found.results[0].value == pytest.approx(sk.f1_score(truth, LOGITS >= 0, average="micro"))


@pytest.mark.parametrize(
    "frame",
    [binary(decision_function=LOGIT), by_class("y_pred", np.c_[5 - LOGIT / 9, 5 + 0 * P], Y)],
)
def test_a_margin_is_cut_at_0_but_is_no_probability(frame, value, refusal):
    assert value(frame, "recall") == RECALL
    assert "not a probability" in refusal(frame, "logloss")


def test_huge_logits_keep_their_order(value):
    assert value(binary(logit=100 * LOGIT), "auc") == sk.roc_auc_score(Y, LOGIT)


def test_models_on_different_scales_each_have_their_cut(values):
    frame = binary(a=P, b=100 * P, logit=LOGIT, margin=LOGIT)
    found = values(frame, "recall", y_pred="a,b,logit,margin", scale="percent")
    assert found == pytest.approx(dict.fromkeys(frame.columns[1:], RECALL))


@pytest.mark.parametrize("options", [{"metrics": "f1"}, {"confusion": True}, {"require": "f1>0.1"}])
def test_a_cut_of_raw_scores_is_a_doubt(options):
    error = error_of(evalkit.score, binary(y_pred=LOGIT), **options)
    assert error.doubt == "raw_scores_cut"
    assert error._ways_out[:2] == [["--scale", "logit"], ["--threshold", "0"]]


def test_an_accepted_cut_is_at_a_half(value):
    found = value(binary(y_pred=LOGIT), "recall", accept="raw_scores_cut")
    assert found == sk.recall_score(Y, LOGIT >= 0.5)


def test_the_usual_set_leaves_out_what_it_cannot_judge(score):
    result = score(binary(a=P, b=LOGIT), y_pred="a,b")
    assert "f1" not in {row.metric for row in result.results}
    assert any("threshold" in notice.message for notice in result.notices)
    assert "f1" in {row.metric for row in score(binary(decision_function=LOGIT)).results}


@pytest.mark.parametrize(
    ("scale", "scores", "cut"), [("logit", LOGIT, 1), ("percent", 100 * P, 70)]
)
def test_thresholds_are_in_the_units_of_the_file(scale, scores, cut, value):
    frame = binary(y_pred=scores)
    assert value(frame, "f1", scale=scale, threshold=cut) == sk.f1_score(Y, scores >= cut)
    fit = evalkit.threshold(frame, "f1", scale=scale)
    assert (fit.recipe.predict(scores) == (scores >= fit.steps[-1]["threshold"])).all()
    baseline = next(row for row in fit.results if (row.role, row.metric) == ("baseline", "f1"))
    assert baseline.value == pytest.approx(sk.f1_score(Y, LOGIT >= 0))


def test_a_cut_of_two_logits_means_the_same_when_it_is_passed_back(value):
    frame = by_class("logit", np.c_[-LOGIT, LOGIT], Y)
    fit = evalkit.threshold(frame, "f1")
    right = sk.f1_score(Y, fit.recipe.predict(frame.drop(columns="y_true")))
    assert value(frame, "f1", threshold=fit.steps[-1]["threshold"]) == right


def test_pruning_learns_no_cut_for_raw_scores():
    error = error_of(evalkit.prune, binary(a=LOGIT, b=LOGIT + P), metrics="f1")
    assert error.doubt == "raw_scores_cut"


def test_a_mark_beside_logits_makes_no_regression():
    frame = binary(logit=LOGIT).assign(y_true=np.where(CLASS, Y, -1))
    assert error_of(evalkit.score, frame).doubt == "marked_truth"


def test_a_share_is_no_threshold_for_percentages():
    error = error_of(evalkit.score, binary(y_pred=100 * P), "f1", scale="percent", threshold=0.3)
    assert (error.doubt, error._ways_out[0]) == ("cut_out_of_range", ["--threshold", "30"])


def test_a_recipe_keeps_the_scale():
    recipe = evalkit.calibrate(binary(y_pred=100 * P), method="beta", scale="percent").recipe
    plain = evalkit.calibrate(binary(y_pred=P), method="beta").recipe
    assert recipe.predict(100 * P) == pytest.approx(plain.predict(P), abs=1e-6)


def test_shards_have_one_scale(tmp_path):
    frame = binary(logit=LOGIT)
    inside = frame.logit.between(0, 1)
    (folder := tmp_path / "parts").mkdir()
    frame[inside].to_csv(folder / "0.csv", index=False)
    frame[~inside].to_csv(folder / "1.csv", index=False)
    assert evalkit.score(folder, "logloss").results[0].value == pytest.approx(sk.log_loss(Y, P))


@pytest.mark.parametrize(
    ("name", "options", "top"),
    [("rank", {}, 1), ("rank", {"scale": "raw"}, 0), ("rank_score", {}, 0)],
)
def test_the_lowest_rank_is_the_top(name, options, top, value):
    table = f"q,y_true,{name}\n1,1,1\n1,0,2\n2,0,2\n2,1,1\n"
    assert value(table, "ndcg@1", query="q", y_pred=name, **options) == top


def test_huge_logits_keep_their_order_beside_metrics_of_probabilities(score):
    rows = "y_true,logit\n0,-900\n1,-800\n0,40\n1,50\n1,60\n"
    for metrics in ("auc,brier", None):
        found = {row.metric: row.value for row in score(rows, metrics).results}
        assert (found["auc"], found["brier"]) == pytest.approx((5 / 6, 2 / 5))


def test_scores_below_0_are_offered_the_cut_of_log_probabilities(score, value):
    rows = "y_true,y_pred\n0,-3\n0,-0.8\n1,-0.6\n1,-0.1\n"
    with pytest.raises(evalkit.InputError) as caught:
        score(rows, "f1")
    assert value(rows, "f1", threshold=float(caught.value._ways_out[0][1])) == 1


def test_a_huge_cut_of_logits_is_exact_beside_metrics_of_probabilities(score):
    found = score("y_true,logit\n0,-9\n0,40\n1,50\n1,60\n", "accuracy,brier", threshold=45)
    assert [row.value for row in found.results] == pytest.approx([1, 0.25], abs=1e-6)
