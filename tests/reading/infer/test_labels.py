"""Marks and look-alike labels are read rightly where the file settles it, and else are doubts."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

import evalkit


def table(rows):
    return "y_true,y_pred\n" + rows.replace(" ", "\n").replace("_", " ") + "\n"


DOUBTS = [
    ("marked_truth", "1,.9 0,.1 -1,.5", None),
    ("marked_truth", "1,.9 0,.1 -1,.5", "rmse"),
    ("marked_truth", "1,.9 0,.1 9,.5", None),
    ("marked_truth", "-3.5,-3 2.5,2 -999,1", "mae"),
    ("marked_truth", "3.5,3 2.5,2 9999,1", "mae"),
    ("marked_truth", "0,0 1,1 2,1 255,2", "accuracy"),
    ("marked_truth", "0,0 1,1 2,2 -100,2", "accuracy"),
    ("marked_truth", "a,a b,b nan,a", "accuracy"),
    ("na_as_class", "a,a b,b c,NA", "accuracy"),
    ("case_variants", "a,a A,A b,b", None),
    ("case_variants", "a,a a.,a b,b", None),
    ("merged_labels", "01,1 1,1 2,2 3,3", None),
    ("merged_labels", "1.1_2,1.1 1.10,2", "f1_samples"),
    ("shifted_classes", "1,0 2,1 3,2 3,2 1,0", "accuracy"),
    ("shifted_classes", "0,1 1,2 2,3 2,3 0,1", "accuracy"),
    ("lists_as_classes", "a_b,a_b a,a b,b", None),
    ("list_separator", "a;b,a;b", "map@3"),
    ("no_hits", " ".join(["a,A_B"] * 10), "map@3"),
]


@pytest.mark.parametrize(("code", "rows", "metric"), DOUBTS)
def test_a_doubt_is_refused_until_it_is_accepted(code, rows, metric, score, notices):
    with pytest.raises(evalkit.InputError) as caught:
        score(table(rows), metric)
    assert caught.value.doubt == code
    assert code in notices(table(rows), metric, accept=code)


@pytest.mark.parametrize(
    ("rows", "metric", "options", "right"),
    [
        ("-1,-1 1,1 1,-1 -1,-1", "accuracy", {}, 3 / 4),
        ("-1,1 1,1", "accuracy", {}, 1 / 2),
        ("-1,-1 0,0 1,0 1,1", "accuracy", {}, 3 / 4),
        ("-1,0 0,0 1,0 1,1", "accuracy", {"labels": "-1,0,1"}, 1 / 2),
        ("-1,-.8 0,.2 1,.8", "mae", {}, 0.2),
        ("999,900 499,500 199,200", "mae", {}, 101 / 3),
        ("cat,Cat dog,DOG dog,cat. cat,cat", "accuracy", {}, 3 / 4),
        ("cat,Cat dog,DOG dog,Cat cat,CAT", "precision", {"positive": "cat"}, 2 / 3),
        ("a,a A,a b,b b,b", "accuracy", {"labels": "A,a,b"}, 3 / 4),
        ("a,a A,a b,b b,b", "accuracy", {"labels": "a,b"}, 1),
        ("1.1,1.1 1.10,1.1 2,2 2.0,2", "accuracy", {"labels": "1.1,1.10,2"}, 3 / 4),
        ("1.1,1.1 1.10,1.1", "accuracy", {"labels": "1.1,1.10"}, 1 / 2),
        (
            "1.1_2,1.10_2 1.10,1.10",
            "f1_micro",
            {"labels": "1.1,1.10,2", "task": "multilabel"},
            2 / 3,
        ),
        ("cat_dog,Cat_Dog cat,CAT", "f1_micro", {"task": "multilabel"}, 1),
        ("1,True 1.0,1 0,FALSE TRUE,0", "accuracy", {}, 3 / 4),
        ("1,0 1,1 2,2 3,2 2,2 1,1", "accuracy", {}, 4 / 6),
    ],
)
def test_what_the_file_or_a_flag_settles(rows, metric, options, right, value):
    assert value(table(rows), metric, **options) == right


def test_many_whole_numbers_are_classes_if_they_mostly_match(score):
    truth = np.arange(400) % 40
    classes = pd.DataFrame({"y_true": truth, "y_pred": np.where(truth % 7, truth, 3)})
    counts = np.r_[np.zeros(600, int), truth]
    sales = pd.DataFrame({"y_true": counts, "y_pred": counts + (counts > 5)})
    assert (score(classes).task, score(sales).task) == ("multiclass", "regression")


def test_a_one_hot_truth_beside_shared_probabilities_is_multiclass(score, value):
    random = np.random.default_rng(0)
    truth, shares = random.integers(0, 3, 30), random.dirichlet([1, 1, 1], 30)
    names = ["a", "b", "c", "y_pred_a", "y_pred_b", "y_pred_c"]
    frame = pd.DataFrame(np.c_[np.eye(3)[truth], shares], columns=names)
    assert value(frame, "logloss", y_true="a,b,c") == sk.log_loss(truth, shares)
    assert score(frame, y_true="a,b,c", task="multilabel").task == "multilabel"
    recipe = evalkit.calibrate(frame, y_true="a,b,c", method="temperature").recipe
    assert np.sum(recipe.predict(frame[names[3:]]), axis=1) == pytest.approx(1)


def test_points_that_may_group_thousands_are_a_doubt(refusal, value):
    text = "y_true;y_pred\n1.950;1.900\n1.200;1.250\n"
    assert "--decimal" in refusal(text, "mae")
    assert (value(text, "mae", decimal="."), value(text, "mae", decimal=",")) == (0.05, 50)


@pytest.mark.parametrize("metric", ["accuracy", "qwk"])
@pytest.mark.parametrize(("classes", "start"), [(3, 0), (3, 1)])
def test_the_offered_labels_renumber_shifted_classes(classes, start, metric, score, value):
    truth = np.arange(60) % classes
    predicted = np.where(np.arange(60) % 7, truth, 0)
    frame = pd.DataFrame({"y_true": truth + start, "y_pred": predicted + 1 - start})
    with pytest.raises(evalkit.InputError) as caught:
        score(frame, metric)
    flag, labels = caught.value._ways_out[0]
    assert flag == "--labels"
    kappa = sk.cohen_kappa_score(truth, predicted, weights="quadratic")
    right = kappa if metric == "qwk" else np.mean(truth == predicted)
    assert value(frame, metric, labels=labels) == right


def test_labels_renumber_two_classes_that_are_counted_from_1(refusal, value):
    rows = table("0,1 1,2 1,2 1,1")
    assert "--labels 0,1" in refusal(rows, "accuracy")
    assert value(rows, "accuracy", labels="0,1") == 3 / 4
