"""Files without an id are paired by position only while nothing in them says otherwise."""

import numpy as np
import pandas as pd
import pytest

import evalkit

DAYS = pd.date_range("2023-01-01", periods=60)
ACTUAL = np.random.default_rng(0).normal(50, 10, 60).round(1)
TRUTH, FORECAST = pd.DataFrame({"y_true": ACTUAL}), pd.DataFrame({"y_pred": ACTUAL + 1})
DATED = TRUTH.assign(date=DAYS.strftime("%Y-%m-%d"))
NAMES = [f"{n}.jpg" for n in range(60)]


@pytest.mark.parametrize("form", ["%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%b %d, %Y", "%Y%m%d"])
def test_dates_are_compared_and_joined_in_any_spelling(form, value, doubt):
    spelt = FORECAST.assign(date=DAYS.strftime(form))
    assert value(spelt, "mae", truth=DATED) == 1
    assert doubt(spelt[::-1].to_csv(index=False), "mae", truth=DATED) == (None, "--id date")
    assert value(spelt[::-1], "mae", truth=DATED, id="date") == 1
    assert value(spelt[:9:-1], "mae", truth=DATED, id="date", unmatched="drop") == 1


def test_dates_a_week_apart_are_refused(value, doubt):
    later = FORECAST.assign(date=DAYS + pd.Timedelta(days=7))
    assert doubt(later, "mae", truth=DATED) == (None, "--id date --unmatched drop")
    joined = value(later, "mae", truth=DATED, id="date", unmatched="drop")
    assert joined == np.abs(ACTUAL[7:] - ACTUAL[:-7] - 1).mean()
    assert value(later, "mae", truth=DATED, ignore="date") == 1
    assert doubt(later.rename(columns={"date": "day"}), "mae", truth=DATED)[1] == "--ignore day"


def test_dates_that_could_have_the_day_first(value, refusal):
    months = pd.date_range("2020-01-01", periods=60, freq="MS")
    truth, spelt = TRUTH.assign(date=months), FORECAST.assign(date=months.strftime("%m/%d/%Y"))
    assert value(spelt, "mae", truth=truth) == 1
    assert "another time" in refusal(spelt[::-1].to_csv(index=False), "mae", truth=truth)
    assert "year first" in refusal(spelt, "mae", truth=truth, id="date")


def test_a_date_in_another_spelling_is_no_absent_truth(value):
    flags = pd.DataFrame({"date": DAYS.strftime("%d/%m/%Y"), "y_pred": np.arange(60) % 2})
    truth = DATED.assign(y_true=1)[1::2]
    assert value(flags, "accuracy", truth=truth, id="date", unmatched="negative") == 1


@pytest.mark.parametrize("keys", [NAMES, np.arange(60) * 37])
def test_keys_under_another_name_show_the_order(keys, value, refusal):
    truth, keyed = TRUTH.assign(image=keys), FORECAST.assign(filename=keys)
    assert value(keyed, "mae", truth=truth) == 1
    assert "in another row" in refusal(keyed[::-1].to_csv(index=False), "mae", truth=truth)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"date": "2023-01-01"}, {"date": "2023-02-01"}),
        ({"timestamp": DAYS + pd.Timedelta(seconds=7)}, {"timestamp": DAYS}),
        ({"date": DAYS}, {"cutoff": DAYS - pd.Timedelta(days=7)}),
        ({"month": DAYS.strftime("%Y-%m")}, {"ds": DAYS}),
        ({"date": DAYS}, {"ds": DAYS + pd.to_timedelta(np.arange(60) % 24, "h")}),
        ({"date": DAYS, "as_of": DAYS}, {"date": DAYS, "as_of": DAYS - pd.Timedelta(days=7)}),
        ({"row": range(60)}, {"place": range(59, -1, -1)}),
        ({"row": range(60)}, {"row": range(1, 61)}),
        ({"image": NAMES}, {"caption": [f"a cat {n}" for n in range(60)]}),
    ],
)
def test_columns_that_are_no_keys_may_differ(ours, theirs, value):
    assert value(FORECAST.assign(**theirs), "mae", truth=TRUTH.assign(**ours)) == 1


def test_dropping_is_not_offered_where_no_id_matches():
    with pytest.raises(evalkit.InputError, match="lacks 60 ids") as refusal:
        evalkit.score(FORECAST.assign(id=NAMES), "mae", truth=TRUTH.assign(id=range(60)))
    assert not refusal.value._ways_out


def test_a_filter_and_a_late_truth_follow_dates_in_another_spelling():
    days = pd.date_range("2024-01-01", periods=60)
    y = np.arange(60) % 2
    truth = pd.DataFrame({"day": days.astype(str), "y_true": y, "kept": np.arange(60) < 40})
    scores = pd.DataFrame({"day": days.strftime("%d.%m.%Y"), "y_pred": 0.2 + 0.6 * y})[::-1]
    result = evalkit.score(scores, "auc", truth=truth, id="day", where="kept=True")
    assert (result.rows, result.value("auc")) == (40, 1)
    recipe = evalkit.threshold(scores, "f1", truth=truth, id="day").recipe
    assert evalkit.monitor(recipe, scores, truth=truth, id="day").value("f1") == 1
