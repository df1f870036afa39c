"""Features as users have them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

from evalkit import InputError
from evalkit.options import Columns, FileFormat
from evalkit.predictions import Predictions
from evalkit.reading import ReadRequirements
from evalkit.reading.inputs.training import FeatureChoice, read_training_table
from evalkit.training.fit.preprocessing import preprocessor

LR = "name: m, class: LogisticRegression"


def features(source, layout=FileFormat(), drop=(), categorical=(), **columns):  # noqa: B008
    choice = FeatureChoice(dict.fromkeys(drop, "here"), dict.fromkeys(categorical, "here"), True)
    needs = ReadRequirements(fitting=True)
    return read_training_table(source, Columns(y_true="y", **columns), layout, needs, choice)


def alone(result):
    return next(row.value for row in result.results if row.role == "input")


def test_a_european_export(write):
    path = write("d.csv", "x;city;ok;y\n1.234,5;Köln;true;0\nNA;;false;1\n0,5; NA ;;1\n")
    found = features(path).features
    np.testing.assert_array_equal(found[["x", "ok"]], [[1234.5, 1], [np.nan, 0], [0.5, np.nan]])
    assert found["city"].cat.codes.tolist() == [0, -1, 1]


def test_which_columns_are_features(table):
    table = table.assign(id=table.index, w=1, g=table.index, weight=70, tmp_1=1, tmp_2=2)
    table["Unnamed: 0"], table["blank"] = table.index, None
    found = features(table, drop=["tmp_*"], weight="w", group="g")
    assert list(found.features) == ["a", "b", "weight"]
    assert "weight" not in features(table, weight="weight").features


@pytest.mark.parametrize("cells", [["0.5", "1.5"], ["0", "1"], list(map(str, range(100)))])
def test_a_bad_cell_among_numbers_is_located(write, cells):
    rows = [f"{cells[at % len(cells)]},{at // 2 % 2}" for at in range(300)]
    rows[250] = "?,0"
    path = write("d.csv", "\n".join(["x,y", *rows]))
    with pytest.raises(InputError, match=r"line 252, column 'x': '\?' is not a number"):
        features(path)
    assert features(path, FileFormat(na="?")).features["x"].isna().sum() == 1
    assert "?" in features(path, categorical=["x"]).features["x"].cat.categories


def test_codes_that_are_often_text_are_categories(table):
    table["children"] = np.resize(["0", "1", "2", "3+"], len(table))
    table["kind"] = pd.Categorical(table["fold"])
    found = features(table)
    assert (found.features.dtypes[["children", "kind"]] == "category").all()
    assert [notice.code for notice in found.notices] == ["mixed_feature"]


def test_a_totals_row_is_refused(write):
    with pytest.raises(InputError, match=r"line 4.*totals"):
        features(write("d.csv", "id,x,y\n1,2,0\n2,3,1\nTotal,5,1\n"))


def test_a_missing_target_is_refused_or_dropped(table):
    table["y"] = table["y"].where(table.index != 3)
    with pytest.raises(InputError, match="--drop-missing"):
        features(table)
    found = features(table, FileFormat(drop_missing=True))
    np.testing.assert_array_equal(found.features["a"], table["a"].drop(3))


def test_the_truth_may_be_in_a_file_of_its_own(table):
    table["id"] = table.index
    truth = table[["id", "y"]][::-1]
    found = features(table.drop(columns="y"), truth=truth)
    np.testing.assert_array_equal(found.features["a"], table["a"][::-1])
    np.testing.assert_array_equal(found.data.truth, truth["y"])


def test_text_gaps_and_unseen_categories(train, table, said):
    table["colour"] = np.where(table["y"], "red", None)
    table.loc[:9, "colour"] = ["blue", "green"] * 5
    table.loc[::7, ["a", "b"]] = np.nan
    new = pd.DataFrame({"a": [np.nan] * 3, "b": 0, "colour": ["red", "mauve", None]})
    result = train(table, f"{LR}, scale: true", metrics="auc", test=new)
    red, mauve, gap = result.test_predictions()["m"]
    assert alone(result) > 0.95
    assert red > mauve > gap
    assert "1 test row, 'colour'" in said(result, "unseen_categories")


def test_new_rows_need_every_feature(train, table, fits):
    with pytest.raises(InputError, match="no column 'b'"):
        train(table, LR, test=table[["a"]])
    assert not fits


def test_many_categories_keep_their_signal_and_leak_none(train):
    generator = np.random.default_rng(0)
    shop = generator.integers(60, size=900)
    table = pd.DataFrame({"shop": [f"s{at}" for at in shop], "y": shop % 2})
    assert alone(train(table, LR, metrics="auc", folds=2)) > 0.95
    noise = table.assign(y=generator.integers(2, size=900))
    assert alone(train(noise, LR, metrics="auc", folds=2)) < 0.56


def test_a_column_transformer_gets_the_table_as_it_is(train, table):
    table["note"] = np.where(table["y"], "very good", "very bad")
    table.loc[0, "note"] = None
    words = (
        "{class: ColumnTransformer, params: {transformers: [[t, {class: CountVectorizer}, note]]}}"
    )
    member = f"class: Pipeline, params: {{steps: [[words, {words}], [svm, {{class: LinearSVC}}]]}}"
    assert alone(train(table, member, metrics="auc", head="keep: [note]\n")) > 0.97


def test_a_code_is_one_category_with_and_without_a_point(write):
    path = write("t.csv", "zip,y\n20,0\n20.0,1\n20.5,0\n020,1\n")
    assert list(features(path, categorical=["zip"]).features["zip"]) == ["20", "20", "20.5", "020"]


def test_a_category_that_is_the_group_tells_nothing_of_the_target():
    """Encoded from its own group's rows, it would seem in training to give the target away."""
    group = np.arange(400) // 4
    truth = np.random.default_rng(0).integers(2, size=100)[group]
    table = pd.DataFrame({"site": [f"s{g}" for g in group]}, dtype="category")
    data = Predictions("binary", truth, {}, ("0", "1"), groups=group)
    prepare = preprocessor(
        GaussianNB(), table, data, has_missing=False, classes=2, scale=False, seed=0
    )
    encoded = prepare.fit_transform(table, truth)
    assert abs(np.corrcoef(encoded[:, 0], truth)[0, 1]) < 0.3


@pytest.mark.parametrize("given", ["[0, 1, -1]", '"(0, 1, -1)"'])
def test_positions_are_refused_where_encoding_would_move_them(train, table, given):
    member = f"class: XGBClassifier, params: {{monotone_constraints: {given}}}"
    table.insert(0, "city", np.where(table["a"] > 0, "Oslo", "Bern"))
    with pytest.raises(InputError, match=r"line 3: .*monotone_constraints .* 'city' moves"):
        train(table, member)
