"""How often `compare --time cutoff` tells two equal models apart when their windows overlap."""

import numpy as np
import pandas as pd

import evalkit
from benchmarks.timing import print_header, print_row

SERIES, WINDOW, TRIALS = 5, 7, 300
CUTOFFS = (36, 64, 210)
# Each makes a forecast's error from its series' shocks, its cutoff and the time that it is for.
ERRORS = {
    "one for each observation": lambda shocks, row, cutoff, time: shocks[row, time],
    "one for each cutoff": lambda shocks, row, cutoff, time: shocks[row, cutoff],
    "a random walk from the cutoff": lambda shocks, row, cutoff, time: (
        shocks.cumsum(axis=1)[row, time] - shocks.cumsum(axis=1)[row, cutoff]
    ),
}


def backtest(error, cutoffs, seed):
    random, shape = np.random.default_rng(seed), (SERIES, cutoffs + WINDOW + 1)
    series, cutoff, step = (axis.ravel() for axis in np.indices((SERIES, cutoffs, WINDOW)))
    time = cutoff + step + 1
    truth = random.normal(size=shape)[series, time]
    table = pd.DataFrame({"unique_id": series, "ds": time, "cutoff": cutoff, "y": truth})
    for model in ("ETS", "ARIMA"):
        shared = error(random.normal(size=shape), series, cutoff, time)
        table[model] = truth + shared + 0.2 * random.normal(size=len(truth))
    return table


def is_false_alarm(table):
    result = evalkit.compare(table, "mae", resamples=300, time="cutoff")
    return result.comparisons[0].verdict != "inconclusive"


def main():
    print_header("errors", *(f"{count} cutoffs" for count in CUTOFFS))
    for name, error in ERRORS.items():
        alarms = [
            np.mean([is_false_alarm(backtest(error, count, seed)) for seed in range(TRIALS)])
            for count in CUTOFFS
        ]
        print_row(name, *(f"{100 * share:.1f}" for share in alarms))


if __name__ == "__main__":
    main()
