"""Models stacked in rows, and ids of several columns."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit import InputError

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.normal(50, 10, 12).round(1)
WIDE = pd.DataFrame(
    {
        "store": np.repeat([1, 11, 2], 4),
        "day": np.tile([12, 2, 1, 21], 3),
        "y_true": TRUTH,
        "gbm": TRUTH + 1,
        "knn": TRUTH - 3,
    }
)
LONG = WIDE.melt(["store", "day", "y_true"], var_name="model", value_name="y_pred")
KEYED = LONG.assign(id=LONG.store * 100 + LONG.day).drop(columns=["store", "day"])
BARE = KEYED.drop(columns="id")
EACH = pytest.approx({"gbm": 1, "knn": 3})


def errors(predictions, **options):
    return {row.model: row.value for row in evalkit.score(predictions, "mae", **options).results}


def said(result, code):
    return " ".join(notice.message for notice in result.notices if notice.code == code)


def shuffled(frame):
    return frame.sample(frac=1, random_state=1)


@pytest.mark.parametrize(
    "frame",
    [
        shuffled(KEYED),
        shuffled(KEYED).rename(columns={"id": "week", "model": "ModelName"}),
        shuffled(LONG),
        shuffled(KEYED.assign(row=KEYED.id, id="Fold1")),
        BARE,
        BARE.iloc[np.arange(24).reshape(2, 12).T.ravel()],
        KEYED.assign(fold=np.arange(24) % 5),
    ],
    ids=["id", "other key", "two keys", "resample", "blocks", "interleaved", "own folds"],
)
def test_stacked_models_are_scored_apart(frame):
    frame.to_csv("p.csv", index=False)
    Path("shards").mkdir()
    frame[:7].to_csv("shards/1.csv", index=False)
    frame[7:].to_csv("shards/2.csv", index=False)
    for given in (frame, "p.csv", "shards"):
        assert errors(given) == EACH


@pytest.mark.parametrize("frame", [KEYED[1:], shuffled(BARE), KEYED.assign(y_true=range(24))])
def test_models_that_do_not_line_up_are_never_pooled_in_silence(frame):
    result = evalkit.score(frame, "mae")
    assert result.rows == len(frame)
    assert "model='model'" in said(result, "pooled_models")
    with pytest.raises(InputError, match=r"is not in|disagree"):
        evalkit.score(frame, "mae", model="model")


def test_by_keeps_the_models_as_slices():
    result = evalkit.score(KEYED, "mae", by="model")
    assert [row.value for row in result.results] == pytest.approx([2, 1, 3])
    assert not said(result, "pooled_models")


def test_a_slice_that_differs_between_models_is_refused():
    with pytest.raises(InputError, match="Models share their slices"):
        evalkit.score(KEYED.assign(size=["S"] * 12 + ["L"] * 12), "mae", by="size")


def test_an_error_gives_the_line_of_the_file():
    KEYED.assign(y_pred=KEYED.y_pred.mask(KEYED.index == 20)).to_csv("p.csv", index=False)
    with pytest.raises(InputError, match=r"p\.csv, line 22, column 'y_pred'"):
        evalkit.score("p.csv", "mae")


def test_stacked_models_join_a_truth_file_on_several_columns():
    truth, predictions = WIDE[["store", "day", "y_true"]], shuffled(LONG).drop(columns="y_true")
    assert errors(predictions, truth=truth, id="store,day") == EACH


def test_a_recipe_reads_new_stacked_rows_and_fills_a_sample():
    stacked = LONG.rename(columns={"model": "who"})
    evalkit.prune(stacked, metrics="mae", model="who", folds=0).recipe.save("r.json")
    wide = evalkit.prune(WIDE, metrics="mae", id=["store", "day"], folds=0).recipe
    expected = evalkit.apply(wide, WIDE).to_frame()
    assert list(expected) == ["store", "day", "y_pred"]
    sample = shuffled(expected).assign(y_pred=0)[["day", "y_pred", "store"]]
    new = shuffled(stacked).drop(columns="y_true")
    filled = evalkit.apply("r.json", new, like=sample).to_frame()
    assert filled.to_numpy() == pytest.approx(shuffled(expected)[list(sample)].to_numpy())


def test_an_id_whose_name_has_a_comma():
    frame = WIDE.assign(**{"a,b": range(12)})
    truth, predictions = frame[["a,b", "y_true"]], shuffled(frame)[["a,b", "gbm", "knn"]]
    assert errors(predictions, truth=truth, id="a,b") == EACH


def test_an_id_repeats_only_if_all_its_columns_do():
    assert not said(evalkit.score(WIDE, "mae", id="store,day"), "repeated_ids")
    twice = pd.concat([WIDE, WIDE[:1]])
    assert "('1', '12')" in said(evalkit.score(twice, "mae", id="store,day"), "repeated_ids")
    with pytest.raises(InputError, match=r"the id \('1', '12'\) is repeated"):
        evalkit.score(twice, "mae", truth=WIDE[["store", "day", "y_true"]], id="store,day")


def repeated(name, rows=20):
    random = np.random.default_rng(0)
    once = pd.DataFrame({name: range(rows), "y_true": np.arange(rows) % 2})
    frame = pd.concat([once.assign(id=f"Repeat{n}") for n in (1, 2)])
    return frame.assign(y_pred=random.random(2 * rows))


@pytest.mark.parametrize("name", [".row", "rowIndex", "row_ids", "patient_id"])
def test_repeated_observations_name_their_column(name):
    result = evalkit.score(repeated(name), "auc")
    assert said(result, "repeated_ids").endswith(f"group={name!r}.")
    assert not said(evalkit.score(repeated(name), "auc", group=name), "repeated_ids")


def test_a_fit_is_told_of_repeats_at_any_size(monkeypatch):
    monkeypatch.setattr("evalkit.tables.table.Table.small", False)
    repeated(".row").to_csv("p.csv", index=False)
    assert "--group .row" in said(evalkit.threshold("p.csv"), "repeated_ids")


def test_ids_of_other_things_are_no_repeats():
    frame = repeated("store_id").assign(store_id=np.arange(40) % 3, class_id=lambda f: f.y_true)
    assert not said(evalkit.score(frame, "auc"), "repeated_ids")


def test_training_rows_among_test_rows():
    frame = WIDE.assign(split=["train", "test"] * 6)
    assert "by='split'" in said(evalkit.score(frame, "mae", y_pred="gbm"), "pooled_splits")
    assert not said(evalkit.score(frame, "mae", y_pred="gbm", by="split"), "pooled_splits")
