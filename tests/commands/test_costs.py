"""Prices by row, a review budget, and a threshold for each model."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression

import evalkit
from evalkit import InputError

PRICES = {"fp": 5, "fn": "amount"}
CUTS = {"prod": 0.3, "new": 0.1}
MODELS = {"y_pred": ["prod", "new"]}


@pytest.fixture
def frame():
    rng, rows = np.random.default_rng(3), 400
    risk = rng.normal(size=rows)
    chance = [1 / (1 + np.exp(2 - 2 * (risk + e * rng.normal(size=rows)))) for e in (0, 1, 0.2)]
    columns = {
        "amount": rng.lognormal(4, 1.5, rows).round(2),
        "y_true": (rng.random(rows) < chance[0]) * 1,
    }
    return pd.DataFrame(columns | {"prod": chance[1], "new": chance[2]})


def costs(frame, model, cut):
    flagged, true = frame[model] >= cut, frame.y_true == 1
    return 5 * (flagged & ~true) + frame.amount * (~flagged & true)


def test_each_model_is_priced_at_its_own_cut_in_slices_and_under_weights(frame):
    frame = frame.assign(shop=["a", "b"] * 200, w=np.arange(400) % 3)
    result = evalkit.score(frame, cost=PRICES, threshold=CUTS, by="shop", weight="w", **MODELS)
    assert len(result.results) == 6
    for row in result.results:
        part = frame[frame.shop == row.slice["shop"]] if row.slice else frame
        expected = np.average(costs(part, row.model, CUTS[row.model]), weights=part.w)
        assert row.value == pytest.approx(expected)


def test_shards_give_what_the_whole_table_gives(frame, write):
    for at in range(3):
        folder = write(f"shards/{at}.csv", frame[at::3].to_csv(index=False)).parent
    result = evalkit.score(folder, cost="fp=5,fn=amount", threshold="prod=0.3,new=0.1", **MODELS)
    for model, cut in CUTS.items():
        assert result.value("cost", model=model) == pytest.approx(costs(frame, model, cut).mean())


def test_a_cost_is_compared_and_gated(frame):
    cuts = {"prod": 0.1, "new": 0.95}
    gates = {"max_drop": {"cost": 0.5}, "require": "cost<=1000"}
    result = evalkit.compare(frame, cost=PRICES, threshold=cuts, **gates, **MODELS)
    change = costs(frame, "new", 0.95) - costs(frame, "prod", 0.1)
    (found,) = result.comparisons
    assert found.difference == pytest.approx(change.mean())
    # The amounts are skewed, so the side of the long tail reaches further.
    assert found.difference - found.low == pytest.approx(2 * change.sem(), rel=0.15)
    assert found.high - found.difference > 1.1 * (found.difference - found.low)
    assert [gate.passed for gate in result.gates] == [False, True]


def test_the_same_scores_at_two_cuts_are_two_models(frame):
    result = evalkit.compare(frame.assign(prod=frame.new), "recall", threshold=CUTS, **MODELS)
    assert result.comparisons[0].verdict == "better"


def test_an_interval_goes_under_zero_only_if_a_price_does(frame):
    frame.loc[frame.new.where(frame.y_true == 1).idxmin(), "amount"] = 1e5
    lows = [
        evalkit.score(frame, cost=prices, y_pred="new", interval=True).results[0].low
        for prices in (PRICES, PRICES | {"tn": -0.01})
    ]
    assert lows[0] > 0 > lows[1]


def test_prices_may_be_arrays(frame):
    expected = pytest.approx(costs(frame, "new", 0.5).mean())
    arrays = {"y_true": frame.y_true, "y_pred": frame.new}
    for amounts in (frame.amount, frame.amount[::-1], frame.amount.to_numpy(), list(frame.amount)):
        prices = {"fp": 5, "fn": amounts}
        assert evalkit.score(**arrays, cost=prices).value("cost") == expected
        assert evalkit.score(frame, y_pred="new", cost=prices).value("cost") == expected
    with pytest.raises(InputError, match="399"):
        evalkit.score(**arrays, cost={"fn": np.ones(399)})


@pytest.mark.parametrize("models", [None, "*"])
def test_a_price_is_not_taken_for_a_model(frame, models):
    shares = frame.drop(columns="prod").assign(amount=frame["prod"])
    result = evalkit.score(shares, cost=PRICES, y_pred=models)
    assert [row.model for row in result.results] == ["new"]


@pytest.mark.parametrize("job", [evalkit.threshold, evalkit.tune])
def test_the_cheapest_cut_is_found_drawn_and_applied_without_prices(frame, job):
    fit = job(frame, y_pred="new", cost=PRICES, folds=0)
    cheapest = min(costs(frame, "new", cut).mean() for cut in frame.new)
    decided = frame.assign(decided=np.asarray(fit.recipe.predict(frame[["new"]])))
    assert costs(decided, "decided", 0.5).mean() == pytest.approx(cheapest)
    assert fit.value("cost") == pytest.approx(cheapest)
    (curve,) = (curve for curve in fit._curves() if curve.name == "cost")
    assert curve.y[::20] == pytest.approx([costs(frame, "new", x).mean() for x in curve.x[::20]])


def test_a_column_of_one_price_is_that_price(frame):
    by_row, fixed = (
        evalkit.threshold(frame.assign(amount=20), y_pred="new", cost={"fp": 5, "fn": price})
        for price in ("amount", 20)
    )
    assert by_row.steps == fixed.steps
    assert by_row.value("cost") == pytest.approx(fixed.value("cost"))


def test_a_budget_that_held_out_rows_break_is_owned_up_to(frame):
    frame = frame.assign(fold=frame.new.rank() > 200)
    fit = evalkit.threshold(frame, y_pred="new", cost=PRICES, subject_to="flag_rate<=0.05")
    (missed,) = (notice for notice in fit.notices if notice.code == "constraint_missed")
    assert fit.value("flag_rate") > 0.05
    assert f"{fit.value('flag_rate'):.4f}" in missed.message
    assert "There it breaks flag_rate<=0.05." in " ".join(str(fit).split())
    (broken,) = (curve for curve in fit._curves() if curve.kind == "broken")
    assert broken.y == [(frame.new >= x).mean() > 0.05 for x in broken.x]


def test_confidence_keeps_a_budget_on_new_rows(frame):
    frame = frame.assign(y_true=frame.new > frame.new.median())
    budget = {"subject_to": "flag_rate<=0.1", "confidence": 0.9, "folds": 0}
    fit = evalkit.threshold(frame, "recall", y_pred="new", **budget)
    most = max(rows for rows in range(400) if binom.cdf(rows, 400, 0.1) <= 0.1)
    assert fit.value("flag_rate") == most / 400
    with pytest.raises(InputError, match=r"reachable is flag_rate<=0\.0058"):
        evalkit.threshold(frame, y_pred="new", subject_to="flag_rate<=0.001", confidence=0.9)


def test_an_estimator_takes_prices_from_its_features(frame):
    features = frame[["new", "amount"]]
    model = evalkit.TunedClassifier([("linear", LogisticRegression())], cost=PRICES)
    decided = frame.assign(decided=model.fit(features, frame.y_true).predict(features))
    assert costs(decided, "decided", 0.5).mean() < costs(frame, "new", 0.5).mean() / 2


@pytest.mark.parametrize(
    ("cell", "said"), [("", "is missing"), ("lots", "'lots' is not a number"), ("inf", "infinite")]
)
def test_a_bad_price_is_located(write, cell, said):
    path = write("p.csv", f"y_true,y_pred,amount\n1,0.2,3\n0,0.7,{cell}\n1,0.9,4\n")
    with pytest.raises(InputError, match=f"line 3, column 'amount'.*{said}"):
        evalkit.score(path, cost=PRICES)


@pytest.mark.parametrize(
    "text",
    [
        'y_true,y_pred,amount\n1,0.2,"1,200.50"\n0,0.7,3\n',
        "y_true;y_pred;amount\n1;0,2;1200,5\n0;0,7;3\n",
    ],
)
def test_amounts_read_as_other_numbers_do(write, text):
    assert evalkit.score(write("p.csv", text), cost=PRICES).value("cost") == 1205.5 / 2


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"cost": "fn=amont"}, "no column 'amont' for cost=. Did you mean 'amount'"),
        ({"cost": "fn=1,FN=2"}, "each name once"),
        ({"cost": "fn=nan"}, "NAME=NUMBER"),
        ({"cost": "amount"}, "NAME=COLUMN"),
        ({"cost": ""}, "is empty"),
        ({"require": "cost<=2"}, "needs prices"),
        ({"threshold": "prod=0.2,nw=0.3"}, "'nw', which is not a model. Did you mean 'new'"),
        ({"threshold": {"prod": 0.2}}, "no cut for 'new'"),
        ({"threshold": {}}, "no cut for 'prod'"),
        ({"threshold": "prod=0.2,new=high"}, "NAME=NUMBER"),
        ({"threshold": "0,25"}, "takes a number"),
        ({"threshold": "inf"}, "finite"),
    ],
)
def test_refusals(frame, options, said):
    with pytest.raises(InputError, match=said):
        evalkit.score(frame, **options, **MODELS)


def test_amounts_saved_as_debits_are_not_taken_for_gains(frame):
    with pytest.raises(InputError, match="negative price is a gain"):
        evalkit.threshold(frame.assign(amount=-frame.amount), y_pred="new", cost="fn=amount")


@pytest.mark.parametrize("options", [{}, {"per": "shop"}, {"weight": "one"}])
def test_a_huge_amount_that_happened_to_be_caught_widens_the_interval(frame, options):
    frame = frame.assign(shop=np.arange(400) % 40, one=3.0)
    frame.loc[frame.new.where(frame.y_true == 1).idxmax(), "amount"] = 40_000
    options = options | {"y_pred": "new", "threshold": 0.1, "cost": PRICES, "resamples": 100}
    result = evalkit.score(frame, require="high(cost)<=100", **options)
    (row,) = result.results
    assert row.value == pytest.approx(costs(frame, "new", 0.1).mean())
    assert row.high > row.value + 40_000 / 400
    assert not result.passed


def test_tune_with_only_a_budget_optimises_what_threshold_does(frame):
    options = {"y_pred": "new", "subject_to": "flag_rate<=0.1"}
    tuned, cut = evalkit.tune(frame, **options), evalkit.threshold(frame, **options)
    assert tuned.first_metric == cut.first_metric == ("f1", "higher")
    assert (frame.new >= tuned.steps[-1]["threshold"]).mean() <= 0.1


@pytest.mark.parametrize("truth", [[0, 1, 3, 0, 2, 0], [0, 120.5, 33.25, 0, 7, 0]])
def test_observed_over_expected_takes_counts_and_amounts(truth):
    result = evalkit.score(y_true=truth, y_pred=[0.5, 2.5] * 3, metrics="observed_expected")
    assert result.value("observed_expected") == pytest.approx(sum(truth) / 9)


def test_a_report_states_its_cuts_and_prices(frame):
    result = evalkit.compare(frame, cost=PRICES, threshold=CUTS, resamples=100, **MODELS)
    assert (result.to_dict()["thresholds"], result.to_dict()["prices"]) == (CUTS, PRICES)
    assert "cut at prod=0.3, new=0.1 · cost fp=5,fn=amount" in " ".join(str(result).split())
    assert "cut at 0.123456789" in str(evalkit.score(frame, "f1", threshold=0.123456789, **MODELS))
    assert "cut at" not in str(evalkit.score(frame, "f1", **MODELS))


def test_a_passed_gate_gives_the_value_closest_to_failing(frame, tmp_path):
    rules = ["cost<=99", "cost>=0"]
    result = evalkit.score(frame, cost=PRICES, threshold=CUTS, require=rules, **MODELS)
    means = {model: costs(frame, model, cut).mean() for model, cut in CUTS.items()}
    expected = [f"{model}: cost is {means[model]:.4g}" for model in ("prod", "new")]
    assert [gate.closest for gate in result.gates] == expected
    result.save(tmp_path / "gates.xml")
    assert f"({expected[0]})" in (tmp_path / "gates.xml").read_text(encoding="utf-8")


def test_a_cut_typed_as_a_percentage_is_pointed_out(frame):
    with pytest.raises(evalkit.InputError, match="scores of 'new'") as caught:
        evalkit.score(frame, "fpr", threshold={"prod": 0.3, "new": 10}, **MODELS)
    assert caught.value.doubt == "cut_out_of_range"


def test_a_lone_candidate_has_its_metrics_in_one_table(frame):
    result = evalkit.compare(frame, "cost,auc", cost=PRICES, threshold=CUTS, **MODELS)
    line = next(line for line in str(result).splitlines() if line.startswith("cost"))
    assert line.split()[2:4] == [f"{costs(frame, *each).mean():.4f}" for each in CUTS.items()]
    assert str(result).count("new against prod") == 1
