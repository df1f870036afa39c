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


@pytest.mark.parametrize("frame", [KEYED[1:], shuffled(LONG[:-2]), shuffled(BARE)])
def test_models_with_other_rows_are_scored_on_their_own(frame):
    frame.to_csv("p.csv", index=False)
    Path("shards").mkdir()
    frame.to_csv("shards/1.csv", index=False)
    for given in (frame, "p.csv", "shards"):
        assert errors(given) == EACH
    sizes = {row.model: row.n for row in evalkit.score(frame, "mae").results}
    assert sizes == frame.model.value_counts().to_dict()


def test_own_rows_have_slices_cuts_and_intervals():
    frame = KEYED.assign(y_true=np.arange(24) % 2, y_pred=np.arange(24) % 2 * 0.2 + 0.2)[1:]
    frame = frame.assign(size=np.where(frame.id > 1000, "L", "S"))
    result = evalkit.score(frame, "accuracy", by="size", threshold="gbm=0.3,knn=0.9", interval=True)
    assert [row.value for row in result.results] == [1, 0.5] * 3


def test_a_paired_command_needs_the_same_rows():
    with pytest.raises(InputError, match="is not in"):
        evalkit.compare(KEYED[1:], "mae")
    result = evalkit.compare(KEYED[1:], "mae", unmatched="drop")
    assert (result.rows, result.read.rows_left_out) == (11, 1)


@pytest.mark.parametrize("name", ["model_version", "variant", "checkpoint", ".config", "arch"])
def test_other_names_for_models(name):
    assert errors(shuffled(KEYED).rename(columns={"model": name})) == EACH


@pytest.mark.parametrize(
    "frame",
    [
        KEYED.assign(y_true=range(24)),
        shuffled(KEYED).rename(columns={"model": "who"}),
        pd.concat([KEYED.assign(who="a"), KEYED.assign(who="b")]),
    ],
)
def test_what_may_be_models_is_a_doubt(frame):
    Path("shards").mkdir()
    frame.to_csv("shards/1.csv", index=False)
    for given in (frame, "shards"):
        with pytest.raises(InputError) as refusal:
            evalkit.score(given, "mae")
        assert refusal.value.doubt == "pooled_models"
    assert said(evalkit.score(frame, "mae", accept="pooled_models"), "pooled_models")


@pytest.mark.parametrize("name", ["seed", "repeat", "week", "horizon"])
def test_repeats_and_times_are_one_model(name):
    assert errors(KEYED.rename(columns={"model": name})) == pytest.approx({"y_pred": 2})


def test_a_version_that_each_id_has_one_of_is_a_feature():
    frame = KEYED.rename(columns={"model": "app_version"}).assign(id=range(24))
    assert errors(frame) == pytest.approx({"y_pred": 2})


def test_the_models_of_cars_are_a_feature():
    cars = BARE.assign(y_true=range(24), y_pred=np.arange(24) + 0.5)
    assert errors(cars) == {"y_pred": 0.5}


def test_an_id_that_only_other_models_repeat_makes_no_group():
    once = pd.DataFrame({"id": range(30), "y_true": np.arange(30) / 7, "y_pred": np.arange(30) / 6})
    frame = pd.concat([once.assign(model="a"), once[1:].assign(model="b")])
    result, alone = (evalkit.score(given, "mae", interval=True) for given in (frame, once))
    assert (result.read.group, result.results[0].low) == (None, alone.results[0].low)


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
    twice = pd.concat([WIDE, WIDE[:1]])
    with pytest.raises(InputError, match=r"the id \('1', '12'\) is repeated"):
        evalkit.score(twice, "mae", truth=WIDE[["store", "day", "y_true"]], id="store,day")


def test_a_big_shuffled_stack_is_doubted_whatever_its_column_is_called(score):
    ids = np.tile(np.arange(110_000), 2)
    frame = pd.DataFrame({"id": ids, "kind": np.repeat(["a", "b"], 110_000), "y_true": ids % 2})
    frame["y_pred"] = np.random.default_rng(0).random(len(frame))
    with pytest.raises(evalkit.InputError) as caught:
        score(frame.sample(frac=1, random_state=0), "auc")
    assert caught.value.doubt == "pooled_models"
