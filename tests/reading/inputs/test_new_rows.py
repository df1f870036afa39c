"""New predictions for a recipe: members by name, and a sample submission to copy."""

import pandas as pd
import pytest

import evalkit

FITTED_ON = pd.DataFrame(
    {"y_true": [1, 1, 0, 0], "lr": [0.99, 0.6, 0.01, 0.5], "rf": [0.7, 0.99, 0.4, 0.01]}
)


@pytest.fixture(scope="module")
def blend():
    """The recipe, and its weight on lr."""
    result = evalkit.prune(FITTED_ON, method="caruana", folds=0)
    share = result.steps[0]["weights"]["lr"]
    assert 0 < share < 0.5
    return result.recipe, pytest.approx(share)


@pytest.fixture(scope="module")
def cut():
    return evalkit.threshold(FITTED_ON, y_pred="lr", folds=0).recipe


def applied(recipe, predictions, **options):
    return evalkit.apply(recipe, predictions, **options).to_frame().to_dict("list")


def test_members_are_found_by_column(blend, write):
    recipe, share = blend
    path = write("new.csv", "id,RF,y_pred,lr\n007,0,0.5,1\n")
    assert applied(recipe, path) == {"id": ["007"], "y_pred": [share]}


def test_members_are_found_by_file(blend, write):
    recipe, share = blend
    paths = [write("test_rf.csv", "id,y_pred\n1,0\n"), write("test_lr.csv", "id,y_pred\n1,1\n")]
    assert applied(recipe, paths)["y_pred"] == [share]


def test_members_are_never_taken_by_position(blend, write):
    with pytest.raises(evalkit.InputError, match="needs the model 'rf', but the input has only"):
        evalkit.apply(blend[0], write("new.csv", "lr,svm\n0.5,0.5\n"))


@pytest.mark.parametrize(
    "table",
    ["p\n0.9\n0.1\n", "PassengerId,Survived\n1,0.9\n0,0.1\n", "proba_0\n0.1\n0.9\n"],
)
def test_one_input_takes_any_one_model(table, cut, write):
    ids = {"PassengerId": ["1", "0"]} if "PassengerId" in table else {}
    assert applied(cut, write("new.csv", table)) == ids | {"y_pred": [1, 0]}


def test_raw_scores_for_a_recipe_of_probabilities(cut, write):
    with pytest.raises(evalkit.InputError, match="line 2, column 'lr': '9' is not a probability"):
        evalkit.apply(cut, write("new.csv", "lr\n9\n"))


@pytest.mark.parametrize(
    ("sample", "columns"),
    [
        ("key,target\nb,0\na,0\n", ["key", "target"]),
        ("target,key\n0,b\n0,a\n", ["target", "key"]),
        (",key,target\n0,b,0\n1,a,0\n", ["key", "target"]),
    ],
)
def test_like_copies_the_header_and_the_order(sample, columns, cut, write):
    found = applied(cut, write("new.csv", "key,lr\na,0.9\nb,0.1\n"), like=write("s.csv", sample))
    assert list(found) == columns
    assert found == {"key": ["b", "a"], "target": [0, 1]}


@pytest.mark.parametrize("sep", [",", " "])
def test_like_with_a_named_separator(sep, cut, write):
    sample = write("s.csv", "id,target\nb,0\na,0\n".replace(",", sep))
    found = applied(cut, write("new.csv", "id lr\na 0.9\nb 0.1\n"), like=sample, sep=" ")
    assert found == {"id": ["b", "a"], "target": [0, 1]}


def test_like_needs_every_id(cut, write):
    sample = write("s.csv", "id,target\na,0\nb,0\n")
    with pytest.raises(evalkit.InputError, match="line 3, column 'id': the id 'b' is not in"):
        evalkit.apply(cut, write("new.csv", "id,lr\na,0.9\n"), like=sample)


@pytest.mark.parametrize("name", ["id", "ID"])
def test_like_never_writes_predictions_over_its_only_column_of_ids(name, cut, write):
    new = write("new.csv", "id,lr\na,0.9\nb,0.1\n")
    with pytest.raises(evalkit.InputError, match=f"only the id column, '{name}', and none to fill"):
        evalkit.apply(cut, new, like=write("s.csv", f"{name}\nb\na\n"))
    assert applied(cut, new, like=write("s.csv", "target\n0\n0\n")) == {"target": [1, 0]}
