"""How often `monitor` raises a false alarm, and how far its estimates are from the truth."""

import argparse
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import evalkit

ESTIMATED = ("auc", "precision", "recall")
# The rows of the fit, the periods, and the rows of each period.
SIZES = ((2_000, 1, 2_000), (500, 1, 20_000), (2_000, 52, 200))


def draw(random, rows, odds=-2.0, drift=0.0, fading=1.0):
    """`odds` moves the mix of rows. `drift` and `fading` change how the truth follows a score."""
    logits = random.normal(odds, 1.5, rows)
    truth = random.random(rows) < expit(fading * (logits - odds) + odds + drift)
    return {"y_true": truth * 1, "y_pred": expit(1.5 * logits)}


def fitted(random, rows):
    limit = "flag_rate<=0.1"
    given = draw(random, rows)
    return evalkit.tune(**given, metrics="recall,auc", calibrate="platt", subject_to=limit).recipe


def false_alarms(random, trials):
    """Every gate is at its limit: the budget is used up, and no drop at all is allowed."""
    print("| rows of the fit | periods | rows in each | exit 1 | with no labels | shifted_input |")
    for rows, periods, each in SIZES:
        alarms = np.zeros(3)
        for _ in range(trials):
            recipe, live = fitted(random, rows), draw(random, periods * each)
            gates = {"max_drop": {"auc": 0, "recall": 0}, "metrics": "auc", "resamples": 100}
            gates |= {"by": np.repeat(np.arange(periods), each)} if periods > 1 else {}
            labelled = evalkit.monitor(recipe, **live, **gates)
            blind = evalkit.monitor(recipe, y_pred=live["y_pred"], **gates)
            shifted = any(notice.code == "shifted_input" for notice in labelled.notices)
            alarms += (not labelled.passed, not blind.passed, shifted)
        rates = " | ".join(f"{rate:.1%}" for rate in alarms / trials)
        print(f"| {rows:,} | {periods} | {each:,} | {rates} |", flush=True)


def priced(random, rows):
    return pd.DataFrame(draw(random, rows, -3.0) | {"amount": random.lognormal(4, 1.3, rows)})


def amounts(random, rows):
    values = random.normal(50, 10, rows)
    return pd.DataFrame({"y_true": values + random.standard_t(3, rows), "y_pred": values})


def scored(random, rows):
    return pd.DataFrame(draw(random, rows))


def other_gates(random, trials):
    """False alarms of other recipes, fitted on 2,000 rows and run on 4 periods of 2,000."""
    floor, prices = partial(evalkit.threshold, method="exact"), "fp=10,fn=amount"
    kinds = {
        "precision>=0.6": (scored, partial(floor, metrics="recall", subject_to="precision>=0.6")),
        "recall>=0.8": (scored, partial(floor, metrics="precision", subject_to="recall>=0.8")),
        "cost=0": (priced, partial(evalkit.threshold, cost=prices, method="by-row")),
        "rmse=0": (amounts, partial(evalkit.tune, metrics="rmse")),
        "coverage>=0.9": (amounts, partial(evalkit.tune, coverage=0.9)),
    }
    print("\n| gate | exit 1 |")
    for gate, (rows, fit) in kinds.items():
        options = {"max_drop": None if ">" in gate else gate, "by": "period", "resamples": 100}
        alarms = 0
        for _ in range(trials):
            recipe = fit(rows(random, 2_000)).recipe
            live = rows(random, 8_000).assign(period=np.arange(8_000) // 2_000)
            alarms += not evalkit.monitor(recipe, live, **options).passed
        print(f"| {gate} | {alarms / trials:.1%} |", flush=True)


def doubled_base_rate(random, trials):
    """How often `apply` notices, where each class keeps its scores and the AUC is 0.86."""

    def rows(count, rate, fitted_rate):
        truth = (random.random(count) < rate) * 1
        logits = 1.5 * random.normal(1.5 * truth - 0.75) + logit(fitted_rate)
        return {"y_true": truth, "y_pred": expit(logits)}

    print("\n| base rate | rows, fitted and new | noticed |")
    for rate, count in product((0.1, 0.01), (2_000, 20_000, 200_000)):
        noticed = 0
        for _ in range(trials):
            recipe = evalkit.threshold(**rows(count, rate, rate), folds=0).recipe
            applied = evalkit.apply(recipe, y_pred=rows(count, 2 * rate, rate)["y_pred"])
            noticed += any(notice.code == "shifted_input" for notice in applied.notices)
        print(f"| {rate:.0%} to {2 * rate:.0%} | {count:,} | {noticed / trials:.0%} |", flush=True)


def estimates(random, trials):
    """The mean absolute gap to the value that the labels then give, on 10,000 rows."""
    changes = {
        "none": {},
        "riskier rows": {"odds": -1.0},
        "the odds double at every score": {"drift": np.log(2)},
        "the score tells half as much": {"fading": 0.5},
    }
    gaps = {name: [] for name in changes}
    for _ in range(trials):
        recipe = fitted(random, 5_000)
        for name, change in changes.items():
            live = draw(random, 10_000, **change)
            true = evalkit.monitor(recipe, **live)
            blind = evalkit.monitor(recipe, y_pred=live["y_pred"])
            gaps[name].append([abs(blind.value(m) - true.value(m)) for m in ESTIMATED])
    print(f"\n| change | {' | '.join(ESTIMATED)} |")
    for name, found in gaps.items():
        print(f"| {name} | {' | '.join(f'{gap:.3f}' for gap in np.mean(found, axis=0))} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    trials = parser.parse_args().trials
    estimates(np.random.default_rng(1), max(trials // 10, 1))
    false_alarms(np.random.default_rng(0), trials)
    other_gates(np.random.default_rng(2), trials)
    doubled_base_rate(np.random.default_rng(3), max(trials // 4, 1))
