"""The coverage of each kind of row, and the width: evalkit, one constant width, and MAPIE.

benchmarks/conformal.py prints this table after its own.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import evalkit
from benchmarks.peers import HERE, python_of

COVERAGE = 0.9
NEW_ROWS = 3000
HEADER = ["rows", "method", "covered", "least covered part", "most", "width", "ends below 0"]


def amounts(generator, rows):
    """Skewed amounts, whose error is a share of their size."""
    said = generator.lognormal(3, 1, rows)
    return pd.DataFrame({"y_true": said * generator.lognormal(0, 0.3, rows), "y_pred": said})


def counts(generator, rows):
    said = generator.lognormal(1.5, 1, rows)
    return pd.DataFrame({"y_true": generator.poisson(said), "y_pred": said})


def level(generator, spreads):
    said = generator.normal(100, 5, len(spreads))
    return pd.DataFrame({"y_true": generator.normal(said, spreads), "y_pred": said})


def alike(generator, rows):
    return level(generator, np.ones(rows))


def series_of(spreads):
    """Series at one level, whose errors have these standard deviations."""

    def draw(generator, rows):
        series = np.arange(rows) % len(spreads)
        return level(generator, spreads[series]).assign(series=series)

    return draw


def new_series(generator, rows):
    """Each draw has 50 series that no other has."""
    frame = series_of(np.geomspace(1, 8, 50))(generator, rows)
    return frame.assign(part=frame.series // 10, series=frame.series + generator.integers(1e9))


def short_series(generator, rows):
    frame = series_of(np.geomspace(1, 8, 200))(generator, rows)
    return frame.assign(part=frame.series // 40)


def two_series(generator, rows):
    return series_of(np.array([1, 8]))(generator, rows).eval("part = series")


CASES = {
    "2,000 skewed amounts": (amounts, 2000),
    "200 skewed amounts": (amounts, 200),
    "2,000 counts": (counts, 2000),
    "2,000 with errors of one size": (alike, 2000),
    "2 series of 500": (two_series, 1000),
    "200 series of 6": (short_series, 1200),
    "50 series of 20, then 50 new ones": (new_series, 1000),
}


def by_evalkit(fits, **options):
    ends = []
    for old, new in fits:
        rows = old.drop(columns="part", errors="ignore")
        fit = evalkit.calibrate(rows, coverage=COVERAGE, folds=0, task="regression", **options)
        ends.append(fit.recipe.predict_interval(new[rows.columns]))
    return np.concatenate(ends)


def by_mapie(fits, score):
    rows = pd.concat(
        frame.assign(fit=number, new=bool(new))
        for number, pair in enumerate(fits)
        for new, frame in enumerate(pair)
    )
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "rows.csv"), Path(folder, "ends.npy")
        rows.to_csv(source, index=False)
        script = [python_of("mapie"), HERE / "mapie_intervals.py"]
        subprocess.run([*script, source, target, score, str(COVERAGE)], check=True)
        return np.load(target)


def measured(title, count):
    """A line for each method. Parts are tenths of the predictions, or series of like errors."""
    (draw, rows), generator = CASES[title], np.random.default_rng([4, list(CASES).index(title)])
    fits = [(draw(generator, rows), draw(generator, NEW_ROWS)) for _ in range(count)]
    new = pd.concat([new for _, new in fits], ignore_index=True)
    methods = {
        "evalkit": by_evalkit(fits, series="series" if "series" in new else None),
        "`--one-bound`": by_evalkit(fits, one_bound=True),
        "MAPIE, normalised": by_mapie(fits, "residual_normalized"),
    }
    if draw is amounts:
        methods["MAPIE, gamma"] = by_mapie(fits, "gamma")
    parts = new["part"] if "part" in new else pd.qcut(new.y_pred, 10, labels=False)
    lines = []
    for method, ends in methods.items():
        covered = new.y_true.between(*ends.T)
        by_part = covered.groupby(parts).mean()
        shares = covered.mean(), by_part.min(), by_part.max(), np.mean(ends[:, 0] < 0)
        *coverages, negative = (f"{100 * share:.1f}" for share in shares)
        width = f"{np.diff(ends).mean():.3g}"
        lines.append(["" if lines else title, method, *coverages, width, negative])
    return lines
