"""An id, a slice or a group is the same value however a format spells it."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import evalkit
from evalkit.tables.arrow import text_column
from evalkit.tables.keys import as_keys


def keys(*cells, decimal=None):
    return as_keys(text_column(cells).chunk(0), decimal).to_pylist()


@pytest.mark.parametrize(
    "spellings",
    [
        ["1", "1.0", "1.000"],
        ["100000", "1e+05", "100000.0"],
        ["1e-05", "0.00001", "1e-5", "1.0E-5"],
        ["12345678901234567890123", "12345678901234567890123.0"],
        ["2024-01-05", "2024-01-05 00:00:00", "2024-01-05T00:00", "2024-01-05T09:00:00.000+09:00"],
        ["2024-01-05 12:00:00.5", "2024-01-05T12:00:00.500Z", "2024-01-05 07:00:00.500000000-0500"],
        ["2 days", "2 days 00:00:00"],
    ],
)
def test_spellings_of_one_key(spellings):
    assert keys(*spellings) == [spellings[0]] * len(spellings)


def test_codes_stay_as_they_are():
    codes = ["007", "7", "1.10", "1.1", "12E3", "1e5", "true", "a.0", "2024-13-45T00:00", "1,0", ""]
    assert keys(*codes) == codes
    assert keys("1,0", "1.000", decimal=",") == ["1", "1.000"]


TIMES = pd.Series(pd.to_datetime(["2024-01-01 00:00", "2024-01-01 12:00"]))
SPANS = pd.Series(pd.to_timedelta(["1D", "36h"]))


@pytest.mark.parametrize("metric", ["mae", "medae"], ids=["streamed", "whole"])
@pytest.mark.parametrize(
    "forms",
    [
        [pd.Series([1.0, 2.0]), pd.Series([1, 2]), pd.Series([1.0, 2.0])],
        [TIMES, TIMES.dt.as_unit("ms"), TIMES.dt.tz_localize("UTC").dt.tz_convert("Asia/Seoul")],
        [pd.Series(["FALSE", "true"]), pd.Series([False, True]), pd.Series([False, True])],
        [SPANS, SPANS.dt.as_unit("s"), SPANS.dt.as_unit("ns")],
    ],
    ids=["numbers", "instants", "flags", "durations"],
)
def test_shards_agree_on_their_slices(forms, metric, tmp_path):
    text, first, second = (
        pd.DataFrame({"k": form, "y_true": [1.5, 2.5], "y_pred": [2.5, 5.5]}) for form in forms
    )
    text.to_csv(tmp_path / "0.csv", index=False)
    first.to_parquet(tmp_path / "1.parquet")
    second.to_feather(tmp_path / "2.arrow")
    result = evalkit.score(tmp_path, metric, by="k")
    assert [row.value for row in result.results] == [2, 1, 3]
    alone = evalkit.score(second, metric, by="k")
    assert [row.slice for row in result.results] == [row.slice for row in alone.results]


def test_ids_join_across_spellings(write):
    truth = write("t.csv", "id,y_true\n2.0,5.5\n1e+05,1.5\n")
    given = pd.DataFrame({"id": np.array([100000, 2]), "y_pred": [2.5, 6.5]})
    assert evalkit.score(given, "mae", truth=truth).value("mae") == 1


def test_instants_in_an_unknown_zone_are_read_in_utc():
    times = pa.array([0, 60], pa.timestamp("s", "Europe/Nowhere"))
    table = pa.table({"y_true": [1.5, 2.5], "y_pred": [2.5, 5.5], "k": times})
    names = [row.slice["k"] for row in evalkit.score(table, "mae", by="k").results[1:]]
    assert names == ["1970-01-01", "1970-01-01 00:01:00"]
