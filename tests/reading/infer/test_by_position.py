"""The columns of a .npy file go by their place."""

from pathlib import Path

import numpy as np
import pytest

import evalkit

SCORES = np.array([[0.7, 0.2, 0.1], [0.2, 0.5, 0.3], [0.1, 0.3, 0.6], [0.5, 0.3, 0.2]])


def npy(name, array):
    np.save(name, array)
    return Path(f"{name}.npy")


@pytest.mark.parametrize("classes", [[0, 1, 2], [1, 2, 3], [2, 9, 10], ["Z", "a", "b"]])
def test_columns_are_the_classes_in_order(classes, value):
    truth, loss = npy("y", np.array(classes)[[2, 1, 0, 1]]), -np.log([0.1, 0.5, 0.1, 0.3]).mean()
    assert value(npy("p", SCORES), "logloss", truth=truth) == loss
    assert value(npy("p", SCORES[:, ::-1]), "logloss", truth=truth, labels=classes[::-1]) == loss


@pytest.mark.parametrize("dtype", ["<f2", "<f4", ">f8", np.longdouble, "U5", "S5"])
def test_one_dimension_is_a_column(dtype, value, write):
    scores = np.array([0.9, 0.6, 0.5, 0.1]).astype(dtype)
    assert value(npy("p", scores), "brier", truth=npy("y", [True, False, True, False])) == 0.1575
    truth = write("y.csv", "id,sold\na,1\nb,0\nc,1\nd,0\n")
    assert value(npy("p", scores[:, None]), "auc", truth=truth) == 0.75


def test_a_truth_of_two_dimensions_has_a_column_a_label(value):
    truth = npy("y", [[1, 0, 0], [0, 1, 1], [0, 0, 1], [1, 0, 0]])
    assert value(npy("p", SCORES), "f1_micro", truth=truth, threshold=0.4) == 8 / 9


def test_a_structured_array_has_names(value):
    assert (
        value(npy("p", np.rec.fromarrays([[1, 2], [1.5, 2]], names="y_true,y_pred")), "mae") == 0.25
    )


def test_shards_of_arrays_are_one_array(value, refusal):
    Path("p").mkdir()
    npy("p/1", SCORES[:2]), npy("p/2", SCORES[2:])
    assert value(Path("p"), "accuracy", truth=npy("y", [1, 2, 3, 2])) == 0.75
    npy("p/2", np.ones((2, 4)))
    assert "2.npy has 4 columns" in refusal(Path("p"), "accuracy", truth="y.npy")


@pytest.mark.parametrize(
    ("array", "metric", "told"),
    [
        (np.array([1.0, 2, 3, 4], object), "mae", "pickle is never loaded"),
        (np.ones((4, 2, 2)), "mae", "shape (4, 2, 2)"),
        (np.array([1, np.nan, 3, 4]), "mae", "p.npy, index 1"),
        (np.ones(3), "mae", "cannot be paired"),
        (np.ones(0), "mae", "is empty"),
        (SCORES, "mae", "one number a row"),
        (SCORES, "logloss", "with --labels"),
    ],
)
def test_an_array_that_does_not_fit_is_refused(array, metric, told, refusal):
    assert told in refusal(npy("p", array), metric, truth=npy("y", [0, 2, 2, 0]))


@pytest.mark.parametrize(
    ("order", "options"),
    [
        ("ab", {"positive": "a"}),
        ("ab", {"positive": "b"}),
        ("ba", {"positive": "a", "labels": "b,a"}),
        ("abc", {}),
        ("cab", {"labels": "c,a,b"}),
    ],
)
def test_a_recipe_keeps_the_order_of_the_columns(order, options):
    place = np.arange(60) % len(order)
    scores = npy("p", np.where(np.eye(len(order))[place], 0.8, 0.2 / (len(order) - 1)))
    truth = np.array(list(order))[place]
    recipe = evalkit.tune(scores, "accuracy", truth=npy("y", truth), **options).recipe
    assert evalkit.apply(recipe, scores).to_frame().iloc[:, -1].tolist() == truth.tolist()
