"""Which rows and columns are read: --where, --ignore, training rows and --unmatched."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import evalkit
from evalkit import InputError

RANDOM = np.random.default_rng(0)
Y = RANDOM.integers(0, 2, 600)
FRAME = pd.DataFrame({"id": range(600), "y_true": Y, "y_pred": (Y + 2 * RANDOM.random(600)) / 3})
LATE = np.arange(600) >= 450


def auc(rows):
    return pytest.approx(roc_auc_score(Y[rows], FRAME.y_pred[rows]))


def every_form(frame):
    frame.to_csv("p.csv", index=False)
    frame.to_parquet("p.parquet")
    Path("shards").mkdir()
    for start in range(0, len(frame), 100):
        frame[start : start + 100].to_csv(f"shards/{start}.csv", index=False)
    return frame, "p.csv", "p.parquet", "shards"


@pytest.mark.parametrize(
    "where", ["part=2,3", "part!=1.0", ["part!=1", "part=3,2,1"], {"part": [2, 3.0]}]
)
def test_where_chooses_the_same_rows_in_every_form(where):
    frame = FRAME.assign(part=np.where(LATE, 2 + Y, 1), junk="x").rename(columns={"y_pred": "gbm"})
    frame.loc[0, "gbm"] = np.nan
    for given in every_form(frame):
        result = evalkit.score(given, "brier", where=where, ignore="ju*")
        assert result.value("brier") == pytest.approx(((Y - frame.gbm)[LATE] ** 2).mean())
        assert (result.rows, result.read.rows_left_out) == (150, 450)
        assert list(result.read.models) == ["gbm"]


def test_where_takes_the_values_of_a_dict_whole():
    frame = FRAME.assign(city=np.where(LATE, "Paris, TX", "Paris"), late=LATE)
    for where in ({"city": "Paris, TX"}, {"late": True}, {"late": np.array([True])}):
        assert evalkit.score(frame, "auc", where=where).value("auc") == auc(LATE)
    with pytest.raises(InputError, match="no value for 'city'"):
        evalkit.score(frame, where={"city": []})


def test_bad_choices_are_refused():
    for given in every_form(FRAME.assign(region=np.where(LATE, "north", "south"))):
        for options, message in [
            ({"where": "region=x"}, "'north', 'south'"),
            ({"where": "region!=North"}, "letter case"),
            ({"where": "place=x"}, "no column 'place'"),
            ({"where": "id>=3"}, "COL=A,B"),
            ({"where": ["region=north", "id=1"]}, "No row is left"),
            ({"ignore": "place"}, "no column 'place'"),
            ({"unmatched": "keep"}, "refuse, drop or negative"),
        ]:
            with pytest.raises(InputError, match=message):
                evalkit.score(given, "brier", **options)


def test_a_file_without_the_column_follows_the_one_with_it():
    truth, scores = FRAME[["id", "y_true"]].assign(late=LATE), FRAME[["id", "y_pred"]]
    assert evalkit.score(scores[::-1], "auc", truth=truth, where="late=true").value("auc") == auc(
        LATE
    )
    bare = scores.y_pred.to_numpy()
    assert evalkit.score(bare, "auc", truth=truth, where="late=True").value("auc") == auc(LATE)


def test_an_error_gives_the_line_of_the_file():
    FRAME.assign(late=LATE, y_pred=FRAME.y_pred.mask(FRAME.id == 500)).to_csv("p.csv", index=False)
    with pytest.raises(InputError, match="line 502, column 'y_pred'"):
        evalkit.score("p.csv", "auc", where="late=True")


@pytest.mark.parametrize(
    "mark",
    [
        {"split": np.where(LATE, "later", "Train")},
        {"is_train": 1 - LATE},
        {"is_test": LATE},
        {"origin": np.where(LATE, "valid", "training")},
    ],
)
def test_training_rows_are_left_out(mark):
    for given in every_form(FRAME.assign(**mark).rename(columns={"y_pred": "gbm"})):
        result = evalkit.score(given, "brier")
        assert (result.rows, result.read.rows_left_out) == (150, 450)
        assert list(result.read.models) == ["gbm"]
        assert "training_rows" in [notice.code for notice in result.notices]
        for flag in ("by", "ignore"):
            assert evalkit.score(given, "brier", **{flag: next(iter(mark))}).rows == 600


def test_training_rows_stay_if_no_other_has_a_truth():
    frame = FRAME.assign(split=np.where(LATE, "test", "train"), y_true=FRAME.y_true.mask(LATE))
    assert evalkit.score(frame, "auc", drop_missing=True).value("auc") == auc(~LATE)


def test_a_train_among_vehicles_is_no_training_row():
    assert evalkit.score(FRAME.assign(type=np.where(LATE, "bus", "train")), "auc").rows == 600


def test_unmatched_ids_are_dropped_on_both_sides():
    truth, scores = FRAME[["id", "y_true"]][:500], FRAME[["id", "y_pred"]][:49:-1]
    result = evalkit.score(scores, "auc", truth=truth, unmatched="drop")
    assert (result.value("auc"), result.read.rows_left_out) == (auc(slice(50, 500)), 150)


@pytest.mark.parametrize("positive", [1, True, "Yes", None])
def test_a_truth_file_of_positives(positive):
    truth = FRAME[Y == 1][["id"]]
    truth = truth if positive is None else truth.assign(y_true=positive)
    result = evalkit.score(FRAME[["id", "y_pred"]], "auc", truth=truth, unmatched="negative")
    assert result.value("auc") == auc(slice(None))


def test_amounts_have_no_negative_class():
    truth = FRAME[["id"]][:50].assign(y_true=range(50))
    with pytest.raises(InputError, match="two classes"):
        evalkit.score(FRAME[["id", "y_pred"]], "mae", truth=truth, unmatched="negative")


def test_a_shuffled_frame_is_refused():
    with pytest.raises(InputError, match="in another order"):
        evalkit.score(FRAME[["y_pred"]][::-1], "auc", truth=FRAME[["y_true"]])


def test_a_gate_is_not_passed_by_giving_no_answer():
    options = {"drop_missing": True, "require": "auc>=0.5"}
    unknown = FRAME.assign(y_true=FRAME.y_true.mask(LATE), y_pred=FRAME.y_pred.mask(LATE))
    assert evalkit.score(unknown, **options).read.rows_left_out == 150
    with pytest.raises(InputError) as refusal:
        evalkit.score(FRAME.assign(y_pred=unknown.y_pred), **options)
    assert refusal.value.doubt == "dropped_predictions"


@pytest.mark.parametrize("name", ["train", "train_mask"])
def test_true_and_false_mark_training_rows(name, value):
    rows = f"y_true,y_pred,{name}\n1,1,True\n0,0,True\n1,0,False\n0,0,False\n"
    assert value(rows, "accuracy") == 0.5


@pytest.mark.parametrize(("fit", "held"), [("trn", "tst"), ("train_fold0", "test_fold0")])
def test_short_and_numbered_names_of_the_parts(fit, held, value):
    rows = f"y_true,y_pred,dataset\n1,1,{fit}\n0,0,{fit}\n1,0,{held}\n0,0,{held}\n"
    assert value(rows, "accuracy") == 0.5


def test_training_rows_that_only_the_index_marks(value):
    fit, held = (pd.DataFrame({"y_true": [1, 0], "y_pred": [first, 0]}) for first in (1, 0))
    both = pd.concat({"train": fit, "test": held})
    assert value(both, "accuracy") == 0.5
    assert value(both.droplevel(1).rename_axis("split"), "accuracy") == 0.5
