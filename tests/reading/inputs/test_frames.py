"""DataFrames and Parquet files, whose columns have types."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

TRUTH, SCORES = [1, 0, 1, 0], [0.75, 0.25, 0.5, 0.5]
BRIER = (2 * 0.0625 + 2 * 0.25) / 4


def frame(**columns):
    return pd.DataFrame({"y_true": TRUTH, "y_pred": SCORES} | columns)


@pytest.mark.parametrize(
    "dtype", ["Int64", "boolean", "category", "string", "object", "float16", "int8[pyarrow]"]
)
def test_type_of_truth(dtype, value):
    typed = frame().astype({"y_true": dtype})
    assert value(typed, "brier") == BRIER
    assert value(typed.to_parquet(), "brier") == BRIER


@pytest.mark.parametrize("dtype", ["Float32", "float16", "category", "string", "Sparse[float]"])
def test_type_of_scores(dtype, value):
    assert value(frame().astype({"y_pred": dtype}), "brier") == BRIER


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_narrow_float_at_the_cut(dtype, value):
    table = frame(y_pred=[0.9, 0.1, 0.9, 0.1]).astype({"y_pred": dtype})
    for saved in (table, table.to_parquet()):
        assert value(saved, "recall", threshold=0.9) == 1


def test_range_index_in_parquet_joins(value):
    indexed = frame().rename_axis("id")
    assert value(indexed[["y_pred"]][::-1].to_parquet(), "brier", truth=indexed.y_true) == BRIER


def test_decimals(value):
    assert value(frame(y_pred=list(map(Decimal, SCORES))), "brier") == BRIER


def test_only_numbers_are_models(values):
    others = {
        "took": pd.to_timedelta([1, 2, 3, 4], "s"),
        "month": pd.period_range("2024-01", periods=4, freq="M"),
        "image": [b"\xff"] * 4,
        "embedding": [np.ones(3)] * 4,
        "details": [{"a": 1}] * 4,
    }
    assert list(values(frame(**others).rename(columns={"y_pred": "lr"}), "auc")) == ["lr"]


@pytest.mark.parametrize(
    ("column", "names"),
    [
        (pd.cut([1, 1, 3, 3], [0, 2, 4]), ["(0, 2]", "(2, 4]"]),
        (pd.to_datetime(["2024-01-05"] * 4), ["2024-01-05"]),
        (pd.to_datetime(["2024-01-05"] * 4).to_period("M"), ["2024-01"]),
        ([1e15, 1e15, 2.5, 2.5], ["2.5", "1000000000000000"]),
    ],
)
def test_slices_are_named_as_pandas_prints_them(column, names, score):
    rows = score(frame(part=column), "brier", by="part").results
    assert [row.slice["part"] for row in rows[1:]] == names


@pytest.mark.parametrize(
    "truth",
    [pd.array([1, 0, None, 0], "Int64"), ["a", "b", None, "c"], pd.Categorical([1, 0, None, 0])],
)
def test_gap_is_located_by_index(truth, refusal):
    assert refusal(frame(y_true=truth).set_axis(list("wxyz"))).startswith(
        "the DataFrame, index 'y', column 'y_true': the value is missing."
    )


def test_gap_in_parquet_is_located_by_row(refusal):
    table = frame(y_pred=[0.1, 0.2, np.nan, 0.4]).to_parquet()
    assert refusal(table).startswith("p.csv, row 3, column 'y_pred': the value is missing.")


def test_columns_numbered_as_predict_proba_leaves_them(value):
    table = pd.DataFrame(np.eye(3)[[0, 1, 1]]).assign(y_true=[0, 1, 2])
    assert value(table, "accuracy") == 2 / 3


def test_cells_that_are_lists(value):
    table = pd.DataFrame({"y_true": [["sea lion"], ["sea"]], "y_pred": [["sea"], ["sea"]]})
    assert value(table, "accuracy", task="multilabel") == 0.5


def test_index_called_id_joins(value):
    indexed = frame().rename_axis("id")
    assert value(indexed[["y_pred"]][::-1], "brier", truth=indexed.y_true) == BRIER


def test_index_like_an_id_stops_pairing_by_position(refusal):
    indexed = frame().rename_axis("PassengerId")
    assert "not in the same order" in refusal(indexed[["y_pred"]][::-1], truth=indexed[["y_true"]])


def test_several_frames_go_by_their_place(values, refusal):
    assert list(values([frame(), frame()], "auc")) == ["1", "2"]
    assert refusal([frame(), frame(y_true=1)]).startswith("the DataFrame '2', index '1'")


def test_columns_given_as_an_index(values):
    table = frame(lr=SCORES)
    assert list(values(table, "auc", y_pred=table.columns[1:])) == ["y_pred", "lr"]


def test_an_unknown_argument_gets_a_suggestion(score):
    with pytest.raises(TypeError, match=r"no argument 'weights'.*'weight'"):
        score(frame(), weights="w")


@pytest.mark.parametrize("setting", [{"level": "0.9"}, {"drop_missing": "false"}])
def test_text_for_a_number_or_a_switch_is_refused_by_name(score, setting):
    with pytest.raises(TypeError, match=f"{next(iter(setting))} takes .*, not the text"):
        score(frame(), **setting)


def test_dates_in_parquet_are_named_without_their_midnight(score):
    table = frame(day=pd.to_datetime(["2024-01-05"] * 4)).to_parquet()
    assert score(table, "brier", by="day").results[1].slice == {"day": "2024-01-05"}
