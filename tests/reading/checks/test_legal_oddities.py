"""Small tables that look faulty and are not, and the reverse."""

import math

import numpy as np
import pandas as pd
import pytest

GRADES = ("Awful", "Poor", "Average", "Good", "Great")


def at_every_place(header, rows, odd):
    for at in range(len(rows) + 1):
        yield "\n".join([header, *rows[:at], odd, *rows[at:], ""])


@pytest.mark.parametrize("name", ["ALL", "Total", "mean", "Average"])
@pytest.mark.parametrize(
    ("cells", "metric", "expected"),
    [
        (["1,0.9", "0,0.2", "1,0.4", "0,0.6", "0,0.1", "1,0.8"], "auc", 8 / 9),
        (["10.5,11.5", "20.5,22.5", "30.5,33.5", "41.5,45.5", "93.5,98.5"], "mae", 3),
    ],
)
def test_an_id_may_be_called_like_a_total(name, cells, metric, expected, value):
    rows = [f"{ticker},{row}" for ticker, row in zip("ABCDE", cells[:-1], strict=False)]
    for table in at_every_place("id,y_true,y_pred", rows, f"{name},{cells[-1]}"):
        assert value(table, metric) == expected


def test_a_class_may_be_called_average(value):
    rows = [",".join([true, *("0.6" if g == true else "0.1" for g in GRADES)]) for true in GRADES]
    odd = rows.pop(2)
    for table in at_every_place(",".join(["y_true", *GRADES]), rows, odd):
        assert value(table, "logloss") == -math.log(0.6)


def test_an_unused_name_may_be_repeated(value):
    table = "note,y_true,y_pred,note\na,1,0.9,w\nb,0,0.6,x\nc,1,0.5,y\nd,0,0.1,z\n"
    assert value(table, "auc") == 3 / 4


def test_probabilities_may_be_rounded_to_bfloat16(values):
    rng = np.random.default_rng(0)
    exact, truth = rng.dirichlet(np.ones(4), 300), rng.integers(4, size=300)
    rounded = ((exact.astype(np.float32).view(np.uint32) + 0x8000) & 0xFFFF0000).view(np.float32)
    frame = pd.DataFrame(rounded.astype(float), columns=[*"abcd"])
    (loss,) = values(frame.assign(y_true=frame.columns[truth]), "logloss").values()
    assert loss == pytest.approx(-np.log(exact[range(300), truth]).mean(), abs=2e-3)


def test_row_sums_are_judged_alike_before_and_after_rounded_rows(refusal):
    classes, rng = [*"abcdefghij"], np.random.default_rng(0)
    scores = np.vstack([np.full((300, 10), 0.1), 0.96 * rng.dirichlet(np.ones(10), 20)])
    frame = pd.DataFrame(scores, columns=classes).assign(y_true=classes * 32)
    for rows in (frame, frame[::-1]):
        assert "sum to" in refusal(rows.to_csv(index=False), "logloss")


def test_an_ignore_mark_is_named_beside_class_columns(refusal):
    rows = (f"{-100 if n % 4 == 3 else n % 3},0.8,0.1,0.1\n" for n in range(12))
    assert "--na 'y_true=-100'" in refusal("y_true,p_0,p_1,p_2\n" + "".join(rows))


def test_a_gap_in_a_feature_costs_the_model_no_rows(score):
    table = "income,probability,y_true\n,0.2,1\n30000,0.8,1\n41000,0.3,0\n52000,0.1,0\n"
    assert score(table, "auc", drop_missing=True).rows == 4


@pytest.mark.parametrize(
    ("table", "metric", "expected"),
    [
        ("item,y_true,y_pred\na,0,0\nSoap Total,0,0\nb,4,5\nc,30,20\n", "mae", 11 / 4),
        ("id,y_true,y_pred\n7203,2.5,2\n6758,7,2\n9984,0,1\nALL,1,8\n", "mae", 13.5 / 4),
        ("y_true,total\npartial,0.2\npartial,0.3\ntotal,0.5\npartial,0.1\n", "auc", 1),
        ("fold,y_true,y_pred\n-1,0,0\n0,1,1\n1,0,1\n-1,0,0\n", "accuracy", 3 / 4),
        ("y_true,y_pred\n-9,-8.5\n0,0.5\n3,2.5\n5,5.5\n", None, 0.5),
    ],
)
def test_a_coincidence_is_no_fault(table, metric, expected, score):
    assert score(table, metric).results[0].value == pytest.approx(expected)
