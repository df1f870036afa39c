"""The sweep over prices and budgets, against trying every cut in exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest

from evalkit.commands.costs import cost_metrics
from evalkit.commands.fitting.decision_options import DecisionOptions
from evalkit.metrics import parse_metric
from evalkit.predictions import BINARY, Grouping, Output, Predictions
from evalkit.stats.gates import parse_rules
from evalkit.steps.decisions.binary import fit_threshold
from evalkit.steps.decisions.goal import Goal

(COST,) = cost_metrics("fp=review,fn=amount,tp=reward,tn=-0.5")


def sample(seed, weighted, per):
    rng, rows = np.random.default_rng(seed), 40
    truth = (rng.random(rows) < 0.3).astype(np.int8)
    scores = np.round(0.3 * truth + 0.7 * rng.random(rows), 1 + seed % 2)
    return Predictions(
        BINARY,
        truth,
        {"model": Output(scores, None, True)},
        ("0", "1"),
        weights=rng.integers(1, 9, rows) / 8 if weighted else None,
        per=Grouping("shop", rng.integers(4, size=rows)) if per else None,
        extras={
            "review": rng.integers(0, 30, rows) * 1.0,
            "amount": np.round(rng.lognormal(2, 1.5, rows) - 3),
            "reward": rng.integers(-9, 3, rows) * 1.0,
        },
    )


def mean(data, values):
    weights = np.ones(len(data)) if data.weights is None else data.weights
    groups = data.per.codes if data.per else np.zeros(len(data))
    parts = [groups == group for group in set(groups)]
    means = [Fraction(weights[p] @ values[p]) / Fraction(weights[p].sum()) for p in parts]
    return sum(means) / len(means)


def cost_and_rate(data, cut):
    flagged, true, prices = data.output.scores >= cut, data.truth == 1, data.extras
    costs = np.select(
        [flagged & true, flagged, true],
        [prices["reward"], prices["review"], prices["amount"]],
        -0.5,
    )
    return mean(data, costs), mean(data, flagged)


def every_cut(data):
    return [cost_and_rate(data, cut) for cut in [*set(data.output.scores), np.inf]]


@pytest.mark.parametrize("budget", [None, "0", "0.1", "0.25"])
@pytest.mark.parametrize("per", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_no_cut_within_the_budget_is_cheaper(weighted, per, budget):
    goal = Goal(COST, tuple(parse_rules(budget and f"flag_rate<={budget}", "--subject-to")))
    most = Fraction(budget or 1)
    for seed in range(6):
        data = sample(seed, weighted, per)
        cost, rate = cost_and_rate(data, fit_threshold(data, goal, "exact").threshold)
        assert rate <= most
        assert cost == min(cost for cost, rate in every_cut(data) if rate <= most)


@pytest.mark.parametrize("per", [False, True])
def test_a_cost_by_row_can_be_the_constraint(per):
    for seed in range(6):
        data = sample(seed, True, per)
        cuts = every_cut(data)
        most = sorted(cuts)[3][0] + Fraction(1, 10**6)
        rules = parse_rules(f"cost<={float(most)}", "--subject-to", [COST])
        step = fit_threshold(data, Goal(parse_metric("recall"), tuple(rules)), "exact")
        cost, _ = cost_and_rate(data, step.threshold)
        assert cost <= most
        if not per:
            allowed = [c for c in set(data.output.scores) if cost_and_rate(data, c)[0] <= most]
            found = (data.truth[data.output.scores >= c].sum() for c in allowed)
            assert data.truth[data.output.scores >= step.threshold].sum() == max(found)


@pytest.mark.parametrize("weight", [1, 0.1, 1 / 3, 0.7, 1e-3])
@pytest.mark.parametrize("rows", [100, 5_000, 50_000])
def test_a_budget_that_is_met_exactly_is_spent_whatever_the_weights(rows, weight):
    scores, truth = np.arange(rows) / rows, (np.arange(rows) >= 0.7 * rows).astype(np.int8)
    models = {"model": Output(scores, None, True)}
    data = Predictions(BINARY, truth, models, ("0", "1"), weights=np.full(rows, weight))
    for rule, flagged in (("flag_rate<=0.02", rows // 50), ("flag_rate<0.02", rows // 50 - 1)):
        goal = DecisionOptions.parse(None, None, rule, None, None).goal(parse_metric("recall"))
        assert (scores >= fit_threshold(data, goal, "exact").threshold).sum() == flagged
