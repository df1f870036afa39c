"""Wherever a message offers a command, running it gives the right answer or another refusal."""

import json
import shlex
import sys

import numpy as np
import pytest

import evalkit
from tests import running
from tests.reading.infer.test_conventions import (
    AUC,
    MAE,
    age,
    coin,
    count,
    cut,
    guess,
    kind,
    noise,
    other,
    p,
    price,
    shares,
    sure,
    table,
    top,
    words,
    y,
)

ACCURACY = np.mean(top == kind)
OTHER_MAE = np.abs(other - guess).mean()

# Each has a table, its flags, and the values that the offered commands lead to, in their order.
DOUBTS = {
    "a truth among features": (("rooms,rent,prediction", age, price, guess), "-m mae", [MAE]),
    "beside bounds": (
        ("Close,pred,pred_lo,pred_hi", price, guess, guess - 9, guess + 9),
        "-m mae",
        [MAE],
    ),
    "rivals": (("actual,observed,predicted", price, other, guess), "-m mae", [MAE, OTHER_MAE]),
    "two targets": (
        ("a_true,a_pred,b_true,b_pred", price, guess, other, other + 1),
        "-m mae",
        [MAE, 1],
    ),
    "a label and its score": (("age,left,pred,prob", age, y, cut, p), "-m auc", [AUC]),
    "a label and its confidence": (("age,left,pred,conf", age, y, cut, sure), "-m auc", [AUC]),
    "a label and the score of class 0": (
        ("age,left,pred,prob", age, y, cut, 1 - p),
        "-m auc",
        [AUC],
    ),
    "a label and the score of 'no'": (
        ("age,left,pred,prob", age, words(y), words(cut), 1 - p),
        "-m auc",
        [AUC],
    ),
    "the score of class 0 alone": (("age,left,prob_0", age, y, 1 - p), "-m auc", [AUC]),
    "a negated score alone": (("age,left,prob_not_left", age, y, 1 - p), "-m auc", [AUC]),
    "a negated score among features": (("age,left,prob_neg", age, y, 1 - p), "-m auc", [AUC]),
    "class columns": (("age,left,prob_0,prob_1", age, y, 1 - p, p), "-m auc", [AUC]),
    "class columns in another order": (("gt,prob_b,prob_a", y, p, 1 - p), "-m auc", [AUC]),
    "columns by position": (("y_true,0,1,2", kind + 1, *shares.T), "-m accuracy", [ACCURACY]),
    "PyCaret 2's Label": (("age,charges,Label", age, price, guess), "-m mae", [MAE]),
    "a raw score": (("label,anomaly_score", y, 9 * p - 4), "-m auc", [AUC]),
    "no truth": (("label,score", cut, sure), "-m auc", []),
    "a feature alone": (("is_male,prediction", coin, cut), "-m accuracy", []),
    "a key alone": (("Week,Forecast", count, guess), "-m mae", []),
}


@pytest.fixture
def outcomes(monkeypatch):
    """The values at the end of every chain of offered commands that have no blank to fill in."""

    def outcomes(arguments, depth=0):
        assert depth < 4, "The advice goes round in a circle."
        monkeypatch.setattr(sys, "argv", ["evalkit", *arguments])
        run = running.invoke(arguments)
        if run.exit_code == 0:
            return [row["value"] for row in json.loads(run.stdout)["results"]]
        assert run.exit_code == 2, run.stderr
        lines = [line for line in run.stderr.splitlines() if line.startswith("  evalkit ")]
        whole = (line for line in lines if not any(w in line for w in ("COLUMN", "CLASS", "FILE")))
        return [value for line in whole for value in outcomes(shlex.split(line)[1:], depth + 1)]

    return outcomes


@pytest.mark.parametrize("case", DOUBTS)
def test_an_offered_command_gives_the_right_value(case, write, outcomes):
    columns, flags, right = DOUBTS[case]
    write("p.csv", table(*columns))
    assert outcomes(["score", "p.csv", "--json", *flags.split()]) == pytest.approx(right)


@pytest.mark.parametrize("name", ["rank", "position", "rank_in_file"])
def test_each_models_own_rank_is_not_offered_as_the_id(name, write):
    for file, scores in (("a.csv", p), ("b.csv", noise)):
        write(file, table(f"y_true,y_pred,{name}", y, scores, scores.argsort().argsort()))
    run = running.invoke(["score", "a.csv", "b.csv", "-m", "auc"])
    assert run.exit_code == (0 if name == "rank" else 2)
    assert f"--id '{name}'" not in " ".join(run.stderr.split())


def test_a_shared_key_is_offered_as_the_id(write, refusal):
    truth = write("t.csv", table("case,y_true", count, y))
    assert "--id 'case'" in refusal(table("case,y_pred", count[::-1], p[::-1]), truth=truth)


def test_two_models_numbered_like_classes_are_not_inverted(refusal, values):
    text = table("y_true,y_pred_0,y_pred_1", y, p, p**2)
    assert "--y-pred" in refusal(text, "auc")
    assert [*values(text, "auc", y_pred="y_pred_0,y_pred_1").values()] == pytest.approx([AUC] * 2)


@pytest.mark.parametrize("header", ["name,y_pred", "name,y_true"])
def test_truth_and_prediction_are_not_offered_for_each_other(header, refusal):
    assert "Did you mean" not in refusal(table(header, words(coin), price), "mae")


def test_apply_offers_no_member_in_place_of_another(write):
    oof = write("oof.csv", table("y_true,lgb_a,lgb_b", price, guess, other))
    recipe = evalkit.tune(oof, "rmse", blend="none", folds=0).recipe
    with pytest.raises(evalkit.InputError, match="needs the model 'lgb_b'") as caught:
        evalkit.apply(recipe, write("new.csv", "lgb_a\n2.2\n"))
    assert "Did you mean" not in str(caught.value)


def test_a_run_alone_asks_for_its_judgements(refusal):
    assert "Name its judgements with --truth" in refusal("q1 Q0 d1 1 2.5 bm25\n", "ndcg@10")
