"""Weights, groups and rows of totals that no option names."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_score

import evalkit
from evalkit import InputError

RANDOM = np.random.default_rng(0)
WHO = np.repeat(np.arange(50), 8)
VISITS = pd.DataFrame({"y_true": RANDOM.normal(50, 10, 400)})
VISITS["y_pred"] = VISITS.y_true + RANDOM.normal(0, 3, 50)[WHO] + RANDOM.normal(0, 1, 400)
CLICKS = pd.DataFrame({"y_true": np.arange(400) % 2, "y_pred": RANDOM.random(400)})
WEIGHTS = np.where(CLICKS.y_true, 1, 20)


def interval(frame, **options):
    result = evalkit.score(frame, "mae", interval=True, resamples=200, **options)
    return result.read.group, result.results[0].low, result.results[0].high


@pytest.mark.parametrize("name", ["id", "patient_id", "PatientID", "group", ".row", "unique_id"])
def test_an_id_that_repeats_is_the_group(name):
    frame = VISITS.assign(**{name: WHO})
    assert interval(frame) == interval(frame, group=name)
    (_, low, high), (_, row_low, row_high) = interval(frame), interval(VISITS)
    assert high - low > 1.8 * (row_high - row_low)


def test_the_column_with_the_fewest_values_wins():
    frame = VISITS.assign(visit_id=np.arange(400) // 2, patient_id=WHO, store_id=WHO % 3)
    assert interval(frame)[0] == "patient_id"


def test_a_row_without_an_id_stands_alone():
    ids = np.where(np.arange(400) < 16, None, WHO.astype(str))
    alone = np.where(np.arange(400) < 16, np.arange(400) + 100, WHO)
    found, named = interval(VISITS.assign(user_id=ids)), interval(VISITS.assign(user_id=alone))
    assert found == pytest.approx(named, abs=0.15)


def test_an_id_of_several_columns_groups_only_if_it_repeats():
    frame = VISITS.assign(store=WHO, day=np.arange(400) % 8)
    assert interval(frame, id="store,day")[0] is None
    assert interval(pd.concat([frame, frame]), id="store,day")[0] == "store"


def test_other_units_come_first():
    frame = VISITS.assign(patient_id=WHO, era=WHO // 2)
    assert interval(frame, per="era")[0] is None
    assert interval(frame, by="patient_id")[0] is None
    assert evalkit.score(frame, "mae").read.group is None


def test_numbers_of_classes_and_resamples_are_no_groups():
    classes = np.arange(400) % 40
    names = np.char.add("c", classes.astype(str))
    folds = [f"Bootstrap{n % 25:02}" for n in range(400)]
    frame = pd.DataFrame({"id": folds, "class_id": classes, "y_true": names, "y_pred": names[::-1]})
    assert evalkit.score(frame, "accuracy", interval=True).read.group is None


def test_a_files_folds_stay_unless_they_part_copies_of_a_row():
    folds = np.arange(400) % 4
    stores = evalkit.threshold(CLICKS.assign(store_id=WHO, fold=folds))
    assert (stores.read.group, stores.read.fold) == ("store_id", "fold")
    twice = pd.concat([CLICKS.assign(row_id=range(400), fold=(folds + n) % 4) for n in (0, 1)])
    written = evalkit.threshold(twice).predictions()
    assert list(written["fold"][:400]) == list(written["fold"][400:])


def test_sample_weight_is_used():
    result = evalkit.score(CLICKS.assign(sample_weight=WEIGHTS), "precision")
    expected = precision_score(CLICKS.y_true, CLICKS.y_pred >= 0.5, sample_weight=WEIGHTS)
    assert (result.read.weight, result.value("precision")) == (
        "sample_weight",
        pytest.approx(expected),
    )


def test_a_column_called_weight_is_a_doubt_unless_it_is_one_of_the_features():
    frame, plain = CLICKS.assign(weight=WEIGHTS), evalkit.score(CLICKS, "f1").value("f1")
    with pytest.raises(InputError, match="weight='weight'") as refusal:
        evalkit.score(frame, "f1")
    assert refusal.value.doubt == "unused_weights"
    accepted = evalkit.score(frame, "f1", accept="unused_weights")
    assert (accepted.value("f1"), accepted.notices[0].code) == (plain, "unused_weights")
    assert evalkit.score(frame.assign(height=WHO + 150), "f1").value("f1") == plain
    assert evalkit.score(CLICKS.assign(weight=1), "f1").value("f1") == plain


def test_a_row_whose_id_has_a_prediction_is_no_total():
    sales = np.array([1, 2, 1, 3, 1, 2, 24, 2, 3, 1, 4, 2, 2])
    truth = pd.DataFrame({"id": range(13), "y_true": sales})
    predictions = pd.DataFrame({"id": range(13), "y_pred": sales + 1.0})
    assert evalkit.score(predictions, "mae", truth=truth).value("mae") == 1


@pytest.mark.parametrize("place", [0, 7, 20])
def test_a_nameless_row_of_means_is_a_doubt(place):
    rows = VISITS[:20].round(2).assign(store=[f"s{n}" for n in range(20)])
    means = rows[["y_true", "y_pred"]].mean().round(2).to_frame().T
    frame = pd.concat([rows[:place], means, rows[place:]], ignore_index=True)
    with pytest.raises(InputError, match="holds the means") as refusal:
        evalkit.score(frame, "mae")
    assert refusal.value.doubt == "possible_totals"
    assert evalkit.score(frame.fillna("s20"), "mae").rows == 21
