"""A seeded simulation: how the intervals of `cost` fare when a few amounts dwarf the rest.

`make simulate` runs it, and `python -m benchmarks.costs` runs it alone. It prints the table of
costs in docs/simulations.md.
"""

import argparse

import numpy as np
from scipy.special import expit

from benchmarks.simulate import print_table, scorers
from evalkit.commands.costs import cost_metrics
from evalkit.options import Uncertainty
from evalkit.predictions import BINARY, Output, Predictions
from evalkit.stats.intervals import intervals
from evalkit.stats.paired import differences

ROWS, POPULATION = 2000, 2_000_000
SPREADS = (0, 1, 1.5, 2)
"""Standard deviations of the log of the amount."""
(COST,) = cost_metrics("fp=5,fn=amount")


def payments(generator, rows, spread):
    """A good model and a poor one. The mean amount is the same for every spread."""
    risk = generator.normal(-4.5, 2, rows)
    truth = (generator.random(rows) < expit(risk)).astype(np.int8)
    models = {
        name: Output(expit(generator.normal(risk, noise)), probabilities=True)
        for name, noise in (("good", 0.5), ("poor", 1.5))
    }
    extras = {"amount": generator.lognormal(5 - spread**2 / 2, spread, rows)}
    return scorers(Predictions(BINARY, truth, models, ("0", "1"), threshold=0.1, extras=extras))


def outcomes(spread, true_costs, trials):
    generator, counts = np.random.default_rng([3, SPREADS.index(spread)]), np.zeros(3)
    good_cost, poor_cost = true_costs
    for seed in range(trials):
        good, poor = payments(generator, ROWS, spread)
        uncertainty = Uncertainty(level=0.95, resamples=200, seed=seed)
        low, high, _ = intervals(good, [COST], uncertainty)["cost"]
        least, most = differences(poor, good, [COST], uncertainty)["cost"].interval(0.95)
        counts += low <= good_cost <= high, high < good_cost, least <= poor_cost - good_cost <= most
    return [f"{spread:g}", *(f"{100 * count / trials:.1f}" for count in counts)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500, help="samples for each line")
    trials = parser.parse_args().trials
    true_costs = [each.value(COST) for each in payments(np.random.default_rng(0), POPULATION, 0)]
    print_table(
        ["sd of log amount", "covered", "true cost above `high`", "difference covered"],
        (outcomes(spread, true_costs, trials) for spread in SPREADS),
    )


if __name__ == "__main__":
    main()
