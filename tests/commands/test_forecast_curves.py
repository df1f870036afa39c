"""The charts of forecasts show the numbers that the table gives."""

import pandas as pd
import pytest

import evalkit
from evalkit.report.charts import charts_of


@pytest.fixture
def backtest(samples):
    return pd.read_csv(samples / "forecasts" / "backtest.csv", parse_dates=["ds", "cutoff"])


def curves(result, kind, model="ETS"):
    return [curve for curve in result._curves() if (curve.kind, curve.name) == (kind, model)]


def test_observed_coverage_is_drawn_against_each_promise(backtest):
    (curve,) = curves(evalkit.score(backtest), "promised")
    held = [backtest.y.between(backtest[f"ETS-lo-{c}"], backtest[f"ETS-hi-{c}"]) for c in (80, 95)]
    assert curve.x == [0.8, 0.95]
    assert curve.y == pytest.approx([rows.mean() for rows in held])


def test_the_first_error_is_drawn_by_horizon(backtest):
    (curve,) = curves(evalkit.score(backtest, "coverage@0.8,mae"), "horizon")
    errors = (backtest.y - backtest.ETS).abs().groupby((backtest.ds - backtest.cutoff).dt.days)
    assert (curve.label, curve.x) == ("mae", [*range(1, 8)])
    assert curve.y == pytest.approx(errors.mean().tolist())


def test_the_fans_are_of_the_worst_series_for_their_size_in_order_of_time(backtest):
    result = evalkit.score(backtest.sample(frac=1, random_state=0))
    sums = backtest.assign(miss=(backtest.y - backtest.ETS).abs()).groupby("unique_id")
    worst = (sums.miss.sum() / sums.y.sum()).nlargest(3).index
    assert [(c.target, c.y) for c in curves(result, "dated_fan") if c.label == "truth"] == [
        (name, backtest.y[backtest.unique_id == name].tolist()) for name in worst
    ]


def test_a_fan_shows_the_nearest_of_several_forecasts(samples):
    hub = samples / "forecasts"
    result = evalkit.score(
        hub / "hub.csv", truth=hub / "hub_truth.csv", series="location", by="horizon"
    )
    point = next(c for c in curves(result, "dated_fan", "delta") if c.label == "point")
    rows = pd.read_csv(hub / "hub.csv").query("model_id == 'delta' and output_type_id == 0.5")
    rows = rows[rows.location == point.target].sort_values(["target_end_date", "horizon"])
    assert point.y == rows.drop_duplicates("target_end_date").value.tolist()


def test_quantiles_without_a_median_are_drawn(backtest):
    result = evalkit.score(backtest[["unique_id", "ds", "y", "ETS-lo-80", "ETS-hi-80"]])
    titles = [chart.title for chart in charts_of(result)]
    assert titles == ["Coverage of the intervals", "Worst series for their size"]
