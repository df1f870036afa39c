"""The forecasts that overlapping windows make of one observation stay together."""

import numpy as np
import pandas as pd
import pytest

import evalkit


def backtest(series=3, step=1, cutoffs=16):
    """Four steps ahead of each cutoff. Every forecast of an observation makes the same error."""
    y, first, second = np.random.default_rng(0).normal(size=(3, series, cutoffs + 4))
    rows = [
        (f"s{s}", t, cutoff, y[s, t], y[s, t] + first[s, t], y[s, t] + second[s, t])
        for s in range(series)
        for cutoff in range(0, cutoffs, step)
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
    found = evalkit.tune(backtest().assign(**folds), "mae", blend="linear")
    assert (
        found.results
        == evalkit.tune(by_hand(backtest()), "mae", blend="linear", group="copy").results
    )


@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.parametrize(
    ("cutoff", "when"),
    [("cutoff", "date"), ("origin", "timestamp"), ("forecast_date", "target_date")],
)
def test_a_lone_series_is_kept_together_under_any_usual_names(cutoff, when, dated):
    table = backtest(series=1, cutoffs=30).drop(columns="unique_id")
    table = table.rename(columns={"y": "y_true"})
    for name in ("ds", "cutoff") * dated:
        table[name] = pd.to_datetime(table[name], unit="D").astype(str)
    renamed = table.rename(columns={"cutoff": cutoff, "ds": when})
    for options, named in ({}, {}), ({"time": "cutoff"}, {"time": cutoff}):
        expected = evalkit.prune(table, metrics="mae", method="caruana", **options).results
        assert evalkit.prune(renamed, metrics="mae", method="caruana", **named).results == expected


@pytest.mark.parametrize(
    "columns",
    [
        {"origin": ["JFK", "LAX", "ORD"] * 20, "date": np.repeat(["2024-01-01", "2024-01-02"], 30)},
        {"origin": [1, 2, 3] * 20, "year": np.repeat([70, 71, 72], 20)},
    ],
)
def test_a_place_of_origin_is_no_cutoff(columns):
    y, first, second = np.random.default_rng(0).normal(size=(3, 60))
    table = pd.DataFrame({**columns, "y_true": y, "pred_a": y + first, "pred_b": y + second})
    assert "grouped_rows" not in said(evalkit.compare(table, "mae"))


@pytest.mark.parametrize("option", ["per", "group"])
def test_groups_that_share_observations_are_a_doubt_where_chance_is_judged(option):
    for command in evalkit.compare, evalkit.tune:
        with pytest.raises(evalkit.InputError) as refusal:
            command(backtest(), "mae", **{option: "cutoff"})
        assert refusal.value.doubt == "overlapping_forecasts"
    assert evalkit.score(backtest(), "mae", **{option: "cutoff"}).results
    assert evalkit.compare(backtest(step=4), "mae", **{option: "cutoff"}).comparisons
    assert evalkit.compare(backtest(), "mae", **{option: "ds"}).comparisons
    stores = backtest(series=8).rename(columns={"unique_id": "store", "y": "y_true"})
    assert evalkit.compare(stores, "mae", **{option: "store"}).comparisons


def test_a_hub_with_many_locations_keeps_each_whole():
    names = {"unique_id": "location", "ds": "target_end_date", "cutoff": "reference_date"}
    table, options = backtest(series=20).rename(columns=names), {"y_pred": ["ETS", "ARIMA"]}
    found = evalkit.compare(table, "mae", **options)
    assert (
        found.comparisons == evalkit.compare(table, "mae", group="location", **options).comparisons
    )


def test_windows_that_do_not_overlap_make_no_groups():
    assert "grouped_rows" not in said(evalkit.compare(backtest(step=4), "mae"))


@pytest.mark.parametrize(("cutoffs", "length"), [(29, 4), (77, 8), (141, 12)])
def test_cutoffs_that_overlap_are_resampled_in_blocks_of_whole_observations(cutoffs, length):
    table = backtest(cutoffs=cutoffs)
    blocks = table.assign(block=(table["ds"] - 1) // length)
    found = evalkit.compare(table, "mae", time="cutoff")
    assert found.comparisons == evalkit.compare(blocks, "mae", group="block").comparisons


def test_cutoffs_that_do_not_overlap_are_resampled_as_they_are():
    table = backtest(step=4, cutoffs=40)
    found = evalkit.compare(table, "mae", time="cutoff")
    assert found.comparisons == evalkit.compare(table, "mae", group="cutoff").comparisons


def test_too_few_blocks_are_refused_with_a_way_out():
    with pytest.raises(evalkit.InputError, match=r"4 blocks.*time='ds' keeps"):
        evalkit.compare(backtest(), "mae", time="cutoff")
    assert evalkit.compare(backtest(), "mae", time="ds").comparisons[0].p is not None
    accepted = evalkit.compare(backtest(), "mae", time="cutoff", accept="overlapping_forecasts")
    assert accepted.comparisons[0].p >= 2 / 2**4


def test_a_fold_of_cutoffs_never_learns_from_the_truths_that_judge_it():
    table = backtest(cutoffs=30)
    # The last fold has the cutoffs from 25 on, and earlier cutoffs forecast its first times too.
    changed = table.assign(y=table["y"].where(table["ds"] <= 25, table["ETS"]))
    one, other = (
        evalkit.tune(each, "mae", blend="linear", time="cutoff").predictions()["y_pred"].tail(60)
        for each in (table, changed)
    )
    assert one.equals(other)


@pytest.mark.parametrize("time", ["cutoff", "ds"])
def test_a_gain_is_no_surer_for_copies_of_its_forecasts(time):
    table = backtest(cutoffs=60)
    copies = pd.concat([table] * 4)
    once, often = (
        evalkit.tune(each, "mae", time=time).against_best_single for each in (table, copies)
    )
    assert often.high - often.low > 0.75 * (once.high - once.low)


def test_the_horizon_without_a_cutoff_points_to_the_time(refusal):
    message = refusal(backtest(step=4).drop(columns="cutoff"), "mae", by="horizon")
    assert "by='ds' gives the same slices" in message


def test_the_line_of_columns_names_every_model_before_their_bounds():
    table = backtest()
    for model in ("ETS", "ARIMA"):
        for name, reach in {"lo-80": -1, "hi-80": 1, "lo-95": -2, "hi-95": 2}.items():
            table[f"{model}-{name}"] = table[model] + reach
    assert "predictions: ETS, ARIMA, ETS-lo-95" in str(evalkit.score(table, "wis"))
