"""Slices cut from numbers and dates, in memory and in shards."""

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit import InputError
from evalkit.report.layouts import document_of
from tests.builders import codes


def table(**columns):
    errors = np.arange(len(next(iter(columns.values())))) + 1.0
    return pd.DataFrame({**columns, "y_true": 0.5, "y_pred": 0.5 + errors})


def slices(source, by, **options):
    rows = evalkit.score(source, "mae", by=by, **options).results
    return [(*row.slice.values(), row.n) for row in rows if row.slice]


def shards(folder, frame, size):
    for start in range(0, len(frame), size):
        frame[start : start + size].to_csv(folder / f"{start:03}.csv", index=False)
    return folder


@pytest.mark.parametrize("count", [2, 3, 4, 10])
def test_quantiles_are_those_of_pandas_and_their_names_are_exact(count):
    frame = table(x=np.random.default_rng(count).normal(size=203))
    rows = evalkit.score(frame, "mae", by=f"x@{count}").results[1:]
    expected = (frame.y_pred - 0.5).groupby(pd.qcut(frame.x, count), observed=True).mean()
    assert [row.value for row in rows] == pytest.approx(list(expected))
    assert (frame.x <= float(rows[0].slice["x"].removeprefix("up to "))).sum() == rows[0].n


def test_an_edge_starts_a_band_and_missing_cells_come_last():
    frame = table(age=[65, None, 18, 17.5, 39, 100])
    assert slices(frame, "age@18/40/65") == [
        ("under 18", 1),
        ("18 to under 40", 2),
        ("65 or more", 2),
        ("", 1),
    ]
    assert "empty_slice" in codes(evalkit.score(frame, "mae", by="age@18/"))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0] * 9 + [5], [("up to 0", 9), ("over 0", 1)]),
        ([0] + [5] * 9, [("up to 0", 1), ("over 0", 9)]),
        ([3] * 10, [("any value", 10)]),
    ],
)
def test_equal_values_stay_in_one_band(values, expected):
    assert slices(table(x=values), "x@4") == expected
    assert "merged_slices" in codes(evalkit.score(table(x=values), "mae", by="x@4"))


def test_rows_of_no_weight_move_no_quantile():
    frame = table(x=[1, 2, 3, 4, 5, 6, 7, 8], w=[1, 1, 1, 1, 0, 0, 0, 0])
    assert slices(frame, "x@2", weight="w") == [("up to 2", 2), ("over 2", 2)]


@pytest.mark.parametrize(
    ("period", "expected"),
    [
        ("day", ["2024-12-29", "2024-12-30", "2025-04-01"]),
        ("week", ["2024-W52", "2025-W01", "2025-W14"]),
        ("month", ["2024-12", "2025-04"]),
        ("quarter", ["2024-Q4", "2025-Q2"]),
        ("year", ["2024", "2025"]),
    ],
)
def test_periods(period, expected):
    days = ["2025-04-01 08:00", None, "2024-12-30 23:59", "2024-12-29 00:00"]
    for column in (days, pd.to_datetime(days)):
        assert [name for name, _ in slices(table(day=column), f"day@{period}")] == [*expected, ""]


@pytest.mark.parametrize("in_a_second", [1, 1.0, 10**3, 10**6, 10**9])
def test_unix_time_has_periods(in_a_second):
    midnight = 1_735_689_600
    frame = table(at=[count * in_a_second for count in (midnight, midnight - 1, midnight + 86_400)])
    assert [name for name, _ in slices(frame, "at@day")] == [
        "2024-12-31",
        "2025-01-01",
        "2025-01-02",
    ]


def test_the_digits_of_a_date_and_an_hour_are_not_unix_time():
    with pytest.raises(InputError, match="not a date"):
        slices(table(at=[2025030412, 2025030513]), "at@day")


def test_two_years_of_months_are_shown_in_order():
    frame = table(day=pd.date_range("2024-01-01", periods=24, freq="MS"))
    shown = document_of(evalkit.score(frame, "mae", by="day@month")).tables[-1]
    assert [row[0].text for row in shown.rows] == list(frame.day.dt.strftime("day=%Y-%m"))


def test_a_column_with_an_at_sign_is_taken_whole():
    frame = table(**{"a": [1, 2, 3, 4], "a@2": [9, 9, 9, 10]})
    assert slices(frame, "a@2") == [("9", 3), ("10", 1)]
    assert slices(frame, "a@2@10/") == [("under 10", 3), ("10 or more", 1)]


@pytest.mark.parametrize(
    ("by", "message"),
    [
        ("age@1", "quantiles from 2"),
        ("age@40/18", "above the one before"),
        ("age@nan/3", "cannot be read"),
        ("day@mnth", "Did you mean 'month'"),
        ("day@2", "not a number"),
        ("age@month", "not a date"),
        ("aeg@2", "no column 'aeg'"),
        ("age,age@2", "with itself"),
    ],
)
def test_refusals(by, message):
    with pytest.raises(evalkit.InputError, match=message):
        slices(table(age=[20, 30], day=["2025-01-01", "2025-02-01"]), by)


def test_shards_give_the_slices_of_one_table_in_their_natural_order(tmp_path):
    days = ["2025-11-02", "2025-02-03", None, "2024-12-01"] * 3
    frame = table(age=[70, 9, 30, None, 100, 18] * 2, day=days, era=["era10", "era2"] * 6)
    by = ["era", "age@10/65,era", "day@month", "day@year"]
    assert slices(frame, by)[:2] == [("era2", 6), ("era10", 6)]
    folder = shards(tmp_path, frame, 4)
    assert slices(folder, by) == slices(frame, by)
    assert slices(folder, "age@3") == slices(frame, "age@3")


def test_one_shard_tells_the_day_from_the_month_for_all(tmp_path):
    folder = shards(tmp_path, table(day=["03/04/2025", "05/04/2025", "25/04/2025"]), 2)
    assert slices(folder, "day@month") == [("2025-04", 3)]
