"""Columns and folds that would flatter the members."""

import numpy as np
import pandas as pd
import pytest

from evalkit import InputError

LR = "name: m, class: LogisticRegression"
RIDGE = "name: m, class: Ridge"
TREE = "name: m, class: DecisionTreeClassifier"
SCALED = (
    "name: m, class: Pipeline, params: {steps: [[c, {class: ColumnTransformer, params: "
    "{transformers: [[s, {class: StandardScaler}, %s]]}}], [lr, {class: LogisticRegression}]]}"
)


def doubt_of(train, *arguments, **options):
    with pytest.raises(InputError) as raised:
        train(*arguments, **options)
    return raised.value.doubt, list(map(list, raised.value._ways_out[:-1]))


@pytest.fixture
def days():
    generator = np.random.default_rng(0)
    dates = pd.date_range("2021-01-01", periods=200)
    x, noise = generator.normal(size=(2, 200))
    return pd.DataFrame({"date": dates, "x": x, "y": x + noise})


@pytest.mark.parametrize(
    ("name", "cells", "code"),
    [
        ("n", lambda t: (t.index * 7) % 90 + 100, "id_like_feature"),
        ("email", lambda t: [f"u{at}@example.org" for at in t.index], "id_like_feature"),
        ("PassengerId", lambda t: t.index**3, "id_like_feature"),
        ("outcome", lambda t: np.where(t["y"], "paid", "lost"), "target_copy"),
        ("stayed", lambda t: (1 - t["y"]).where(t.index > 9), "target_copy"),
        ("split", lambda t: np.where(t["a"] > 0, "train", "test"), "split_feature"),
        ("is_train", lambda t: t["a"] > 0, "split_feature"),
    ],
)
def test_a_column_that_would_flatter_is_as_if_absent(train, table, said, name, cells, code):
    wider = table.assign(**{name: cells(table)})
    result = train(wider, LR, test=table)
    assert repr(name) in said(result, code)
    pd.testing.assert_series_equal(result.oof()["m"], train(table, LR).oof()["m"])
    kept = train(wider.fillna(0), LR + ", scale: true", head=f"keep: [{name}]\n")
    assert not said(kept, code)


def test_amounts_are_not_taken_for_ids(train, table):
    generator = np.random.default_rng(0)
    table["area"] = np.sort(generator.choice(10**6, 90, replace=False))
    table["uv_index"] = generator.permutation(90) % 30
    table["x"] = generator.integers(50, size=90)
    result = train(table, LR + ", scale: true")
    assert not {"area", "uv_index", "x"} & {*result.read.ignored}


def test_an_amount_s_own_values_are_no_feature(train, amounts, said):
    result = train(amounts.assign(copy=amounts["y"].astype("float32")), RIDGE)
    assert "'copy'" in said(result, "target_copy")
    assert result.read.ignored == ["copy"]


@pytest.mark.parametrize("change", [np.log, np.round, np.negative])
def test_a_function_of_the_target_is_a_doubt(train, amounts, fits, change):
    amounts["other"] = change(amounts["y"])
    assert doubt_of(train, amounts, RIDGE) == ("leaking_feature", [["--ignore", "other"]])
    assert not fits
    assert train(amounts, RIDGE, accept="leaking_feature").rows == 90


def test_gaps_and_categories_that_settle_the_class_are_doubts(train, table):
    ended = table.assign(ended=table["a"].where(table["y"] == 1))
    reason = table.assign(reason=np.where(table["y"], np.where(table["a"] > 1, "p", "q"), "r"))
    assert {doubt_of(train, each, LR)[0] for each in (ended, reason)} == {"leaking_feature"}


def test_a_number_that_parts_the_classes_is_a_feature(train, table, said):
    assert "'a'" in said(train(table.assign(y=table["a"] > 0), LR), "decisive_feature")


def test_a_column_that_a_member_counts_on_is_not_left_out_quietly(train, table):
    table.insert(0, "n", table.index)
    assert doubt_of(train, table, SCALED % "[1, 2]")[0] == "leaking_feature"
    assert doubt_of(train, table, SCALED % "[n, a]")[0] == "leaking_feature"
    assert doubt_of(train, table[["n", "y"]], LR)[0] == "leaking_feature"
    assert train(table, SCALED % "[a, b]").read.ignored == ["n"]


@pytest.mark.parametrize("name", ["id", "patient_id"])
def test_the_rows_of_an_id_stay_in_one_fold(train, name):
    generator = np.random.default_rng(0)
    people = {
        name: np.arange(200),
        "x": generator.normal(size=200),
        "y": generator.integers(2, size=200),
    }
    result = train(pd.DataFrame(people).iloc[np.arange(1000) // 5], TREE, metrics="auc")
    assert result.read.group == name
    assert result.value("auc") < 0.65


def test_a_group_that_was_found_is_read_as_if_named(train, table):
    table = table.drop(columns="fold").assign(group=table.index // 3)
    pd.testing.assert_frame_equal(train(table, LR).oof(), train(table, LR, group="group").oof())


def test_sample_weight_weighs_and_weight_is_a_feature(train, table):
    weights = 1 + table.index % 3
    found = train(table.assign(sample_weight=weights, weight=table["b"]).drop(columns="b"), LR)
    expected = train(table.assign(w=weights), LR, weight="w")
    np.testing.assert_allclose(found.oof()["m"], expected.oof()["m"])


def test_where_and_ignore_are_for_the_training_table(train, table):
    wider = table.assign(part=table.index % 3, leak=table["y"] + table["a"] / 9)
    result = train(wider, LR, where="part!=0", ignore="leak", head="drop: [part]\n", test=table)
    expected = train(table[table.index % 3 > 0], LR, test=table)
    np.testing.assert_allclose(result.test_predictions()["m"], expected.test_predictions()["m"])


@pytest.mark.parametrize("head", ["", "drop: [date]\n"])
def test_a_target_that_drifts_is_a_doubt_in_any_order(train, days, head):
    days = days.assign(y=days["y"] + days.index / 50).sample(frac=1, random_state=0)
    assert doubt_of(train, days, RIDGE, head=head) == ("drifting_target", [["--time", "date"]])
    assert train(days, RIDGE, head=head, time="date").rows < 200
    assert train(days, RIDGE, head=head, accept="drifting_target").rows == 200


def test_a_date_without_drift_or_in_whole_folds_is_no_doubt(train, days):
    assert train(days, RIDGE).rows == 200
    days["y"] += days.index / 50
    assert train(days.assign(fold=days.index // 50), RIDGE).rows == 200
    assert train(days.rename(columns={"date": "birth_date"}), RIDGE).rows == 200
    counted = days.assign(day=days.index).drop(columns="date")
    assert doubt_of(train, counted, RIDGE) == ("drifting_target", [["--time", "day"]])


def test_a_swept_input_is_a_feature_and_the_target_s_rank_is_not(train, amounts):
    swept = amounts.assign(dose=np.arange(90) / 20)
    assert train(swept.assign(y=swept["dose"] ** 2), RIDGE).rows == 90
    ranked = amounts.assign(other=amounts["y"].rank(pct=True))
    assert doubt_of(train, ranked, RIDGE)[0] == "leaking_feature"
