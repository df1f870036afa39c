"""Flagging each row at its own prices."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import evalkit
from evalkit import InputError

COST = "fp=5,fn=amount"


@pytest.fixture(scope="module")
def payments():
    """Synthetic payments, whose scores are lower than the true `chance` of fraud."""
    generator = np.random.default_rng(0)
    chance = expit(generator.normal(-3, 1.5, 6000))
    truth, amount = (generator.random(6000) < chance) * 1, generator.lognormal(3, 1.5, 6000)
    frame = pd.DataFrame({"y_true": truth, "y_pred": chance**1.5, "amount": amount.round(2)})
    return frame, chance


@pytest.fixture(scope="module")
def fit(payments):
    return evalkit.threshold(payments[0], cost=COST, method="by-row")


def cost_of(frame, flagged):
    return np.where(frame.y_true, frame.amount * (1 - flagged), 5 * flagged).mean()


def test_it_costs_about_as_little_as_the_true_chances_would(payments, fit):
    frame, chance = payments
    best = cost_of(frame, chance * frame.amount > 5 * (1 - chance))
    assert fit.value("cost") == pytest.approx(best, rel=0.05)
    assert fit.value("cost") == pytest.approx(cost_of(frame, fit.predictions().y_pred))
    assert fit.short_of_exact is None


def test_all_four_prices_count(payments):
    frame = payments[0].assign(fee=lambda rows: rows.amount / 50)
    cost = "fp=5,fn=amount,tp=fee,tn=-1"
    recipe = evalkit.threshold(frame, cost=cost, method="by-row", folds=0).recipe
    found = evalkit.apply(recipe, frame, scores=True).to_frame()
    flag, leave = found.score * frame.fee + (1 - found.score) * 5, found.score * frame.amount
    assert (found.y_pred == (flag < leave - (1 - found.score))).all()


def test_the_default_method_says_what_it_would_save(payments, fit):
    cut = evalkit.threshold(payments[0], cost=COST)
    (notice,) = [each for each in cut.notices if each.code == "cheaper_by_row"]
    assert f"save {cut.value('cost') - fit.value('cost'):.4g} a row" in notice.message
    assert [step["kind"] for step in cut.steps] == ["threshold"]


def test_a_budget_goes_to_the_rows_that_save_most(payments):
    frame, options = payments[0], {"cost": COST, "subject_to": "flag_rate<=0.05", "folds": 0}
    fit = evalkit.threshold(frame, method="by-row", **options)
    assert 0.04 < fit.recipe.predict(frame).mean() <= 0.05
    assert fit.value("cost") < evalkit.threshold(frame, **options).value("cost")
    with pytest.raises(InputError, match="No decision rule meets"):
        evalkit.threshold(frame, cost=COST, method="by-row", subject_to="recall>=1,flag_rate<=0.1")


@pytest.mark.parametrize("members", [["raw"], ["y_pred", "raw"]])
def test_tune_makes_probabilities_for_it(payments, fit, members):
    frame = payments[0].assign(raw=lambda rows: 3 * logit(rows.y_pred))
    tuned = evalkit.tune(frame, y_pred=members, cost=COST, threshold="by-row", folds=2)
    assert tuned.steps[-1]["kind"] == "by-row"
    assert tuned.value("cost") == pytest.approx(fit.value("cost"), rel=0.08)


def test_new_rows_need_their_prices(fit):
    assert fit.recipe.predict({"y_pred": [0.01, 0.01], "amount": [1, 5000]}).tolist() == [0, 1]
    with pytest.raises(InputError, match=r"no column .amount. for the recipe"):
        fit.recipe.predict([0.01, 0.01])
    with pytest.raises(InputError, match="a value for every row"):
        fit.recipe.predict({"y_pred": [0.01, 0.01], "amount": 5})
    for wrong in ("lots", None, np.inf):
        with pytest.raises(InputError, match="amount"):
            evalkit.apply(fit.recipe, pd.DataFrame({"y_pred": [0.1, 0.2], "amount": [3, wrong]}))


def test_it_needs_prices(payments):
    with pytest.raises(InputError, match="weighs each row's prices"):
        evalkit.threshold(payments[0], "f1", y_pred="y_pred", method="by-row")


def test_an_estimator_finds_the_prices_among_its_features(payments):
    from sklearn.linear_model import LogisticRegression

    frame = payments[0].head(1500)
    features = pd.DataFrame({"risk": logit(frame.y_pred), "amount": frame.amount})
    model = evalkit.TunedClassifier([("lr", LogisticRegression())], cost=COST, threshold="by-row")
    new = pd.DataFrame({"risk": [-4.0, -4.0], "amount": [1, 300]})
    assert model.fit(features, frame.y_true).predict(new).tolist() == [0, 1]
