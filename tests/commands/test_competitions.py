"""The sample competitions, against plain pandas, and the advice that leads through them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit import InputError

SAMPLES = Path(__file__).parents[2] / "sample_data"
MARKS = ["cohesion", "syntax", "grammar"]


def files(name):
    return (pd.read_csv(SAMPLES / name / file) for file in ("train.csv", "oof_gbm.csv"))


def offered(command, *arguments, **options):
    with pytest.raises(InputError) as refusal:
        command(*arguments, **options)
    return [list(flags) for flags in refusal.value._ways_out]


def value(*arguments, **options):
    return evalkit.score(*arguments, **options).results[0].value


def test_map_at_3_with_the_truth_that_is_offered():
    train, oof = files("crops")
    train["soil"] = np.resize(["clay", "sand"], len(train))
    assert offered(evalkit.score, oof, "map@3", truth=train) == [["--y-true", "crop"]]
    ranks = oof.drop(columns="id").rank(axis=1, ascending=False)
    places = np.array([ranks.at[row, crop] for row, crop in train.crop.items()])
    assert value(oof, "map@3", truth=train, y_true="crop") == pytest.approx(
        np.mean((places <= 3) / places)
    )


def test_mcrmse_with_the_targets_that_are_offered():
    train, oof = files("essays")
    names = ",".join(MARKS)
    assert offered(evalkit.score, oof, "mcrmse", truth=train) == [["--y-true", names]]
    expected = (((oof - train)[MARKS] ** 2).mean() ** 0.5).mean()
    assert value(oof, "mcrmse", truth=train, y_true=names) == pytest.approx(expected)
    one_file = train.join(oof[MARKS].add_prefix("pred_"))
    with pytest.raises(InputError, match="several for a mean over targets"):
        value(one_file, "mcrmse")
    assert value(one_file, "mcrmse", y_true=names) == pytest.approx(expected)


def test_copies_of_features_are_not_offered_as_targets():
    train, oof = files("essays")
    copied = train.drop(columns="grammar").assign(prediction=oof.grammar)
    assert offered(evalkit.score, copied, "rmse", truth=train) == [["--y-true", "COLUMN"]]


def test_test_predictions_under_the_targets_own_names_must_be_named():
    train, oof = files("essays")
    own = oof[MARKS].add_prefix("pred_")
    recipe = evalkit.tune(train.join(own), "mcrmse", y_true=MARKS).recipe
    assert offered(evalkit.apply, recipe, oof) == [["--y-pred", ",".join(MARKS)]]
    written = evalkit.apply(recipe, oof, y_pred=MARKS).to_frame()
    assert written[MARKS].equals(evalkit.apply(recipe, own).to_frame()[MARKS])


def test_the_mean_over_eras_leaves_out_the_first_block_of_time():
    train, oof = files("stocks")
    eras = train.assign(p=oof.prediction).groupby(train.era.str[3:].astype(int))
    by_era = eras.apply(lambda era: era.target.corr(era.p, "spearman"))
    options = {"truth": train, "per": "era"}
    assert value(oof, "spearman", **options) == pytest.approx(by_era.mean())
    result = evalkit.tune(oof, "spearman", time="era", **options)
    (row, *_) = (row for row in result.results if row.basis == "cross_fitted")
    assert row.value == pytest.approx(by_era.loc[6:].mean())
