"""Rows that are pooled, weighted, marked or summed up, beside ordinary files that look alike."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import evalkit

RANDOM, IDS = np.random.default_rng(0), np.arange(240)
ACTUAL = RANDOM.normal(50, 10, 240).round(1)
SALES = pd.DataFrame({"y_true": ACTUAL, "y_pred": ACTUAL + 1})
CLICKS = pd.DataFrame({"y_true": IDS % 2, "y_pred": 0.2 * (IDS % 2) + 0.7 * RANDOM.random(240)})
TWO = pd.concat([SALES.assign(id=IDS, part=1), SALES.assign(id=IDS, part=2, y_pred=ACTUAL + 3)])


def forms(frame):
    """A table as a frame, in reverse as a file, and in shards."""
    Path("shards").mkdir(exist_ok=True)
    frame[::-1].to_csv("all.csv", index=False)
    frame[:3].to_csv("shards/1.csv", index=False)
    frame[3:].to_csv("shards/2.csv", index=False)
    return frame.reset_index(drop=True), Path("all.csv"), Path("shards")


@pytest.mark.parametrize(
    ("name", "frame"),
    [
        ("epoch", TWO),
        ("epoch", TWO.drop(columns="id")),
        ("variable", TWO.drop(columns="id").rename(columns={"y_pred": "value"})),
        ("mtry", TWO.rename(columns={"id": "rowIndex"})),
        ("sigma", pd.concat([TWO, TWO]).rename(columns={"id": "rowIndex"})),
        ("who", TWO[1:]),
    ],
)
def test_stacked_models_are_not_pooled(name, frame, doubt, values):
    for table in forms(frame.rename(columns={"part": name})):
        assert doubt(table, "mae") == ("pooled_models", f"--model {name}")
        assert values(table, "mae", model=name) == pytest.approx({"1": 1, "2": 3})


def test_epochs_and_settings_of_other_rows_are_one_model(value):
    for frame in (SALES.assign(epoch=IDS % 4), SALES.assign(id=IDS // 4, epoch=IDS % 4)):
        assert value(frame, "mae") == 1
    diagnoses = pd.DataFrame({"subject_id": IDS // 20, "epoch": IDS % 20, "y_true": IDS // 20 % 2})
    assert value(diagnoses.assign(y_pred=diagnoses.y_true * 0.5 + 0.2), "auc") == 1
    assert value(pd.concat([SALES.assign(rowIndex=IDS, mtry=2)] * 2), "mae") == 1


def test_a_column_that_follows_the_models_pools_nothing(values):
    frame = TWO.rename(columns={"part": "model"}).assign(size=["S"] * 240 + ["L"] * 240)[1:]
    assert values(frame, "mae") == pytest.approx({"1": 1, "2": 3})


def test_values_of_models_with_a_missing_row(values, doubt):
    frame = pd.DataFrame({"id": [*IDS, *IDS], "llm": ["a"] * 240 + ["b"] * 240})[:-1]
    frame["correct"] = frame.llm == "a"
    assert values(frame, "correct", value="correct") == {"a": 1, "b": 0}
    assert doubt(frame.rename(columns={"llm": "who"}), value="correct")[0] == "pooled_models"


@pytest.mark.parametrize("sizes", [(150, 60, 30), (80, 80, 80)])
def test_ids_that_start_again_in_each_subject(sizes, value, doubt, score):
    frame = pd.DataFrame({"subject": np.repeat(["law", "math", "bio"], sizes)})
    frame = frame.assign(id=frame.groupby("subject").cumcount(), correct=IDS >= 100)
    for table in forms(frame.assign(question=[f"q{n}?" for n in IDS])):
        result = score(table, value="correct")
        assert (result.rows, result.value("correct")) == (240, pytest.approx(140 / 240))
    assert doubt(frame, value="correct") == ("restarted_ids", "--id id,subject")
    assert value(frame, "correct", value="correct", id="id,subject") == 140 / 240


def test_samples_with_one_question_are_averaged(score):
    frame = pd.DataFrame({"id": IDS // 4, "subject": IDS // 80, "correct": IDS % 3 == 0})
    frame = frame.assign(question=[f"q{n // 4}?" for n in IDS], prompt=[f"p{n}" for n in IDS])
    assert score(frame, value="correct").rows == 60


@pytest.mark.parametrize(
    ("name", "left_out", "kept"),
    [
        ("Partition", "1_Training", "2_Testing"),
        ("source", "X_train", "X_test"),
        ("_PartInd_", 1, 0),
        ("_ROLE_", 1, 2),
        ("_ROLE_", "TRAIN", "VALIDATE"),
        ("Usage", "Ignored", "Private"),
    ],
)
def test_rows_that_are_not_to_be_judged(name, left_out, kept, value):
    frame = SALES.assign(y_pred=ACTUAL + (IDS >= 100), **{name: [left_out] * 100 + [kept] * 140})
    for table in forms(frame):
        assert value(table, "mae") == 1


def test_a_usage_or_a_role_that_is_a_feature_keeps_its_rows(score):
    frame = SALES.assign(usage=["Ignored", "Heavy"] * 120, role=IDS % 2)
    assert score(frame, "mae").rows == 240


@pytest.mark.parametrize("name", [".case_weights", "row_weight", "InstanceWeight", "sample_wt"])
def test_other_names_for_weights(name, doubt, value):
    frame = CLICKS.assign(age=IDS, **{name: ACTUAL})
    assert doubt(frame, "auc") == ("unused_weights", f"--weight {name}")
    weighted = roc_auc_score(CLICKS.y_true, CLICKS.y_pred, sample_weight=ACTUAL)
    assert value(frame, "auc", weight=name) == weighted


def test_a_table_of_counts(doubt, value, score):
    cells = {"Actual": [0, 0, 1, 1], "Predicted": [0, 1, 0, 1], "Count": [900, 20, 30, 50]}
    for table in forms(pd.DataFrame(cells)):
        assert doubt(table, "accuracy") == ("unused_weights", "--weight Count")
        assert value(table, "accuracy", weight="Count") == 0.95
    for frame in (SALES, CLICKS, CLICKS.round(), CLICKS.round().assign(id=IDS)):
        assert score(frame.assign(count=IDS % 7, birth_weight=ACTUAL[::-1]), "mae").rows == 240


@pytest.mark.parametrize("mark", [-999, -1, 9999])
def test_a_mark_among_values(mark, doubt, value):
    way_out = ("marked_truth", f"--na score={mark} --drop-missing")
    for table in forms(pd.DataFrame({"score": np.where(IDS < 4, mark, 3 + IDS % 2)})):
        assert doubt(table, value="score") == way_out
        assert value(table, "score", value="score", na=f"score={mark}", drop_missing=True) == 3.5


@pytest.mark.parametrize(
    "scale", [(-1, 0, 1), (-1, 1), (-1, -0.5, 0.5), (-1, 0, 0.5, 1), (-1, 0, 1, 2), (200, 600, 999)]
)
def test_values_that_are_no_marks(scale, value):
    assert value(pd.DataFrame({"score": scale * 9}), "score", value="score") == np.mean(scale)


@pytest.mark.parametrize(
    ("frame", "mark", "metric"),
    [(CLICKS, -1, "auc"), (CLICKS, 999, "auc"), (SALES, -999, "mae"), (SALES, 0, "mae")],
)
def test_a_mark_among_predictions(frame, mark, metric, doubt, value):
    clean = evalkit.score(frame[40:], metric).value(metric)
    for table in forms(frame.assign(y_pred=frame.y_pred.mask(IDS < 40, mark))):
        assert doubt(table, metric) == ("marked_predictions", f"--na y_pred={mark} --drop-missing")
        assert value(table, metric, na=f"y_pred={mark}", drop_missing=True) == clean


def test_real_zeros_and_negatives_are_predictions(score):
    demand = np.where(IDS % 5, 0, ACTUAL)
    closed = np.where(IDS % 20, ACTUAL, 0)
    skewed = np.exp(ACTUAL / 10)
    for truth, predicted in [
        (demand, np.where(IDS < 100, 0, 9.5)),
        (closed, np.roll(closed, 1)),
        (skewed, np.maximum(skewed - 60, 0)),
        (ACTUAL, np.maximum(2 * ACTUAL - 90 + RANDOM.normal(0, 9, 240), 0)),
        (IDS % 2, np.clip(4 * CLICKS.y_pred - 2, -1, 1)),
    ]:
        assert score(pd.DataFrame({"y_true": truth, "y_pred": predicted}), "mae").rows == 240
    assert score(CLICKS.assign(y_pred=np.clip(4 * CLICKS.y_pred - 2, -1, 1)), "auc").rows == 240


def with_footers(**statistics):
    footers = SALES.agg([*statistics.values()]).round(2).assign(day=[*statistics])
    return pd.concat([SALES.assign(day=IDS), footers])


@pytest.mark.parametrize(
    "statistics",
    [
        {"Min": "min", "Max": "max", "StDev": "std"},
        {"Maximum": "max", "Count": "count"},
        {"Std Dev": "std"},
    ],
)
def test_footers_are_no_observations(statistics, refusal):
    for table in forms(with_footers(**statistics)):
        assert "sums up the others" in refusal(table, "mae")


def test_a_row_of_totals_is_named_even_where_it_hides_the_truth(refusal):
    churn = np.where(CLICKS.y_true, "yes", "no")
    table = pd.DataFrame({"id": IDS, "Actual Churn": churn, "Forest": CLICKS.y_pred})
    total = f"Total,,{CLICKS.y_pred.sum():.3f}\n"
    assert "'Total' marks a row of totals" in refusal(table.to_csv(index=False) + total)


def test_people_called_min_and_max_are_observations(value):
    names = ["Min", "Max", "Count", *(f"p{n}" for n in IDS[3:])]
    assert value(SALES.assign(name=names), "mae") == 1
    grades = pd.DataFrame({"name": names, "y_true": 5 - (IDS - 1) % 5, "y_pred": 5 - (IDS - 1) % 5})
    assert value(grades[1:], "mae") == 0
    marks = pd.DataFrame({"name": names[1:], "mark": [100, *(50 + IDS[2:] % 51)]})
    assert value(marks, "mark", value="mark") == marks["mark"].mean()
