"""Forecasts and actuals in files of their own meet on series, time and cutoff."""

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit.errors import InputError

KEYS = ["unique_id", "ds", "cutoff"]
DAYS = pd.date_range("2024-01-10", periods=12)


@pytest.fixture
def actuals():
    sales = np.random.default_rng(0).uniform(10, 90, 36).round(1)
    return pd.DataFrame({"unique_id": np.repeat([1, 2, 3], 12), "ds": [*DAYS] * 3, "y": sales})


@pytest.fixture
def backtest(actuals):
    """Two windows that overlap. The model a is 1 too high, and b is 3 too low."""
    windows = [actuals[actuals.ds > day].assign(cutoff=day) for day in DAYS[[5, 8]]]
    table = pd.concat(windows, ignore_index=True)
    return table.assign(a=table.y + 1, b=table.y - 3)


@pytest.fixture
def files(backtest, tmp_path):
    """A file for each model. The second has another order, and another spelling of dates."""

    def files(*columns, rows_of_b=slice(None)):
        a, b = (backtest[[*KEYS, *columns]].assign(y_pred=backtest[name]) for name in "ab")
        a.to_csv(tmp_path / "a.csv", index=False)
        b = b[rows_of_b].sample(frac=1, random_state=0)
        b.to_csv(tmp_path / "b.csv", index=False, date_format="%d/%m/%Y")
        return [tmp_path / "a.csv", tmp_path / "b.csv"]

    return files


def errors(result):
    return [round(result.value("mae", model=name), 6) for name in "ab"]


def test_files_in_another_order_are_paired(files):
    assert errors(evalkit.score(files("y"), "mae")) == [1, 3]


def test_an_actual_serves_every_cutoff_and_the_history_is_passed_over(files, actuals):
    result = evalkit.score(files(), "mae", truth=actuals[::-1], require="mae<4")
    assert (errors(result), result.rows, result.passed) == ([1, 3], 27, True)
    assert any("Passed over 18 rows" in notice.message for notice in result.notices)


def test_tune_apply_and_blend_pair_them_too(files, actuals, backtest):
    recipe = evalkit.tune(files(), "mae", truth=actuals, blend="none").recipe
    for made in (evalkit.apply(recipe, files()), evalkit.blend(files())):
        assert made.to_frame()["y_pred"].to_numpy() == pytest.approx(backtest.y - 1)


@pytest.mark.parametrize("order", [1, -1])
def test_a_forecast_that_one_model_lacks_is_refused_or_dropped(files, order):
    paths = files("y", rows_of_b=slice(1, None))[::order]
    with pytest.raises(InputError, match=r"a.csv, line 2: .*b.csv has no row for unique_id='1'"):
        evalkit.score(paths, "mae")
    result = evalkit.score(paths, "mae", unmatched="drop")
    assert (errors(result), result.rows) == ([1, 3], 26)
    with pytest.raises(InputError, match="missing in 1 row"):
        evalkit.score(paths, "mae", unmatched="drop", require="mae<4")


def test_a_gate_doubts_a_series_that_was_never_forecast(backtest, actuals):
    some = backtest.loc[backtest.unique_id < 3, [*KEYS, "a"]]
    with pytest.raises(InputError, match="missing in 12 rows"):
        evalkit.score(some, "mae", truth=actuals, y_pred="a", require="mae<4")


def test_keys_that_repeat_leave_the_rows_paired_by_position(backtest):
    truth, forecast = (backtest[["unique_id", "ds", name]] for name in "ya")
    result = evalkit.score(forecast, "mae", truth=truth, y_pred="a")
    assert result.value("mae") == pytest.approx(1)
    assert "paired_by_position" in [notice.code for notice in result.notices]


@pytest.mark.parametrize("time", ["cutoff", "month"])
def test_the_order_of_folds_is_not_the_time_forecast(backtest, time):
    table = backtest.assign(month=1)
    result = evalkit.score(table, "mae", y_pred="a", by="horizon", time=time)
    assert [row.slice["horizon"] for row in result.results if row.slice] == [*"123456"]


def test_inspect_names_the_keys(backtest):
    roles = {column.name: column.role for column in evalkit.inspect(backtest).columns}
    assert [roles[name] for name in KEYS] == ["series", "time", "cutoff"]


def test_a_hubs_locations_are_its_series(backtest, actuals):
    names = {"unique_id": "location", "ds": "target_end_date", "cutoff": "origin_date"}
    hub, history = (table.rename(columns=names) for table in (backtest, actuals))
    own, usual = (
        evalkit.score(table, "mase@1", y_true="y", y_pred="a", history=past).value("mase@1")
        for table, past in ((hub, history), (backtest, actuals))
    )
    assert own == usual


def test_a_gap_in_a_bound_stops_only_what_asks_for_it(backtest):
    table = backtest[[*KEYS, "y", "a"]].assign(**{"a-lo-80": backtest.b, "a-hi-80": backtest.a + 1})
    table.loc[3, "a-lo-80"] = np.nan
    usual = evalkit.score(table)
    assert (usual.rows, usual.value("mae")) == (27, pytest.approx(1))
    assert "gaps_in_bounds" in [notice.code for notice in usual.notices]
    assert evalkit.score(table, drop_missing=True).value("coverage@0.8") == 1
    with pytest.raises(InputError, match="'a-lo-80': the value is missing"):
        evalkit.score(table, "wis")


@pytest.mark.parametrize("kind", ["parquet", "feather"])
def test_saved_periods_meet_dates(backtest, actuals, tmp_path, kind):
    path, table = tmp_path / f"a.{kind}", backtest.assign(ds=backtest.ds.dt.to_period("D"))
    getattr(table[[*KEYS, "a"]], f"to_{kind}")(path)
    assert evalkit.score(path, "mae", truth=actuals, y_pred="a").value("mae") == pytest.approx(1)


def test_one_stores_actuals_do_not_serve_another(backtest, actuals):
    forecast, truth = (t.rename(columns={"unique_id": "store"}) for t in (backtest, actuals[:12]))
    with pytest.raises(InputError, match="cannot be paired by position"):
        evalkit.score(forecast.drop(columns="y"), "mae", truth=truth, y_pred="a")


def test_apply_is_told_of_a_renamed_series(backtest):
    table = backtest.assign(a=backtest.y + backtest.unique_id**3 * np.linspace(-1, 1, 27))
    recipe = evalkit.calibrate(table, y_pred="a", coverage=0.8, series="unique_id").recipe
    renamed = evalkit.apply(recipe, table.rename(columns={"unique_id": "shop"}), series="shop")
    assert renamed.to_frame()["high"].equals(evalkit.apply(recipe, table).to_frame()["high"])
