"""The forecasts that overlapping windows make of one observation stay together."""

import numpy as np
import pandas as pd
import pytest

import evalkit


def backtest(series=3, step=1):
    """Four steps ahead of each cutoff. Every forecast of an observation makes the same error."""
    y, first, second = np.random.default_rng(0).normal(size=(3, series, 20))
    rows = [
        (f"s{s}", t, cutoff, y[s, t], y[s, t] + first[s, t], y[s, t] + second[s, t])
        for s in range(series)
        for cutoff in range(0, 16, step)
        for t in range(cutoff + 1, cutoff + 5)
    ]
    return pd.DataFrame(rows, columns=["unique_id", "ds", "cutoff", "y", "ETS", "ARIMA"])


def by_hand(table):
    return table.assign(copy=table["unique_id"] + "/" + table["ds"].astype(str))


def said(result):
    return {notice.code: notice.message for notice in result.notices}


def test_a_comparison_resamples_whole_observations():
    found = evalkit.compare(backtest(), "mae")
    assert (
        found.comparisons == evalkit.compare(by_hand(backtest()), "mae", group="copy").comparisons
    )
    assert "57 groups" in said(found)["grouped_rows"]


@pytest.mark.parametrize("folds", [{}, {"fold": lambda table: table["cutoff"] % 4}])
def test_a_fit_is_not_judged_on_observations_that_it_learnt_from(folds):
    found = evalkit.tune(backtest().assign(**folds), "mae")
    assert found.results == evalkit.tune(by_hand(backtest()), "mae", group="copy").results


def test_a_hub_with_many_locations_keeps_each_whole():
    names = {"unique_id": "location", "ds": "target_end_date", "cutoff": "reference_date"}
    table, options = backtest(series=20).rename(columns=names), {"y_pred": ["ETS", "ARIMA"]}
    found = evalkit.compare(table, "mae", **options)
    assert (
        found.comparisons == evalkit.compare(table, "mae", group="location", **options).comparisons
    )


def test_windows_that_do_not_overlap_make_no_groups():
    assert "grouped_rows" not in said(evalkit.compare(backtest(step=4), "mae"))


@pytest.mark.parametrize(("time", "parts"), [("cutoff", True), ("ds", False)])
def test_a_time_that_parts_an_observation_is_pointed_out(time, parts):
    assert ("overlapping_forecasts" in said(evalkit.compare(backtest(), "mae", time=time))) == parts


def test_the_horizon_without_a_cutoff_points_to_the_time(refusal):
    message = refusal(backtest(step=4).drop(columns="cutoff"), "mae", by="horizon")
    assert "by='ds' gives the same slices" in message


def test_the_line_of_columns_names_every_model_before_their_bounds():
    table = backtest()
    for model in ("ETS", "ARIMA"):
        for name, reach in {"lo-80": -1, "hi-80": 1, "lo-95": -2, "hi-95": 2}.items():
            table[f"{model}-{name}"] = table[model] + reach
    assert "predictions: ETS, ARIMA, ETS-lo-95" in str(evalkit.score(table, "wis"))
