"""--by horizon, in every unit that forecasts move by."""

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit.errors import InputError


def errors_by_horizon(times, cutoffs, ahead, series="a"):
    y = np.arange(len(ahead)) * 1.5
    table = {"unique_id": series, "ds": times, "cutoff": cutoffs, "y": y, "Naive": y + ahead}
    result = evalkit.score(pd.DataFrame(table), "mae", by="horizon")
    return {row.slice["horizon"]: row.value for row in result.results if row.slice}


def calendar(frequency, start="2023-10-20", **options):
    return pd.date_range(start, periods=30, freq=frequency, **options)


GRIDS = {
    **{
        unit: calendar(unit)
        for unit in ("15min", "h", "D", "B", "W", "2W", "30D", "MS", "QS", "YS")
    },
    "month ends": calendar("MS") - pd.Timedelta(days=1),
    "last business days": calendar(pd.offsets.BMonthEnd()),
    "days over a change of clocks": calendar("D", tz="Europe/Berlin"),
    "months over a change of clocks": calendar("MS", tz="Europe/London"),
    "counts": np.arange(30),
    "seconds": 1_700_000_000 + 3600 * np.arange(30),
    "days as digits": calendar("D").strftime("%Y%m%d").astype(int),
    "months as digits": calendar("MS").strftime("%Y%m").astype(int),
    "weeks as digits": calendar("W").strftime("%G%V").astype(int),
    "ISO weeks": calendar("W").strftime("%G-W%V"),
    "twice a month": calendar("SMS"),
    "middles and ends of months": calendar(pd.offsets.SemiMonthEnd()),
    "months by name": calendar("MS").strftime("%b %Y"),
}


@pytest.mark.parametrize("grid", GRIDS.values(), ids=GRIDS)
def test_steps_are_counted_in_the_unit_of_the_times(grid):
    origins, ahead = np.repeat([0, 7, 9, 20], 4), np.tile([1, 2, 3, 6], 4)
    found = errors_by_horizon(grid[origins + ahead], grid[origins], ahead)
    assert found == {"1": 1, "2": 2, "3": 3, "6": 6}


def test_horizons_far_apart_keep_their_numbers():
    days, ahead = calendar("D", "2024-01-05"), np.array([1, 7, 28])
    assert errors_by_horizon(days[ahead], days[0], ahead) == {"1": 1, "7": 7, "28": 28}


def test_weekly_series_may_have_their_own_weekdays_and_cutoffs_between_them():
    times = [*calendar("W-SAT")[1:4], *calendar("W-THU")[:3]]
    found = errors_by_horizon(times, pd.Timestamp("2023-10-23"), [1, 2, 3] * 2, [*"aaabbb"])
    assert found == {"1": 1, "2": 2, "3": 3}


def test_a_column_called_horizon_comes_first_and_else_a_cutoff_is_needed():
    table = pd.DataFrame({"ds": [1, 2], "y_true": [1.5, 2.5], "y_pred": [1, 2.5]})
    result = evalkit.score(table.assign(horizon="near", cutoff=0), "mae", by="horizon")
    assert result.value("mae", slice={"horizon": "near"}) == 0.25
    with pytest.raises(InputError, match="has no column 'cutoff'"):
        evalkit.score(table, "mae", by="horizon")
    with pytest.raises(InputError, match="'soon' is not a date"):
        evalkit.score(table.assign(cutoff="soon"), "mae", by="horizon")
