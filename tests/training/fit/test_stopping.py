"""Early stopping, and that no part of training sees the held-out fold."""

import numpy as np
import pytest
from lightgbm import LGBMRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from xgboost import XGBRegressor

from evalkit import InputError
from evalkit.predictions import BINARY, REGRESSION, Predictions
from evalkit.training.fit.boosters import early_stopping_rows

BOOSTERS = {
    "LGBM": (LGBMRegressor, "n_estimators", {"min_child_samples": 3, "verbose": -1}),
    "XGB": (XGBRegressor, "n_estimators", {"max_depth": 3}),
    "HistGradientBoosting": (HistGradientBoostingRegressor, "max_iter", {"min_samples_leaf": 3}),
}


@pytest.mark.parametrize("library", BOOSTERS)
# Under scikit-learn 1.6, LightGBM says this of the names that it made up itself.
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_it_keeps_the_round_that_refitting_every_length_finds(train, amounts, library):
    kind, limit, params = BOOSTERS[library]
    params = params | {"learning_rate": 0.4}
    stopping = "early_stopping: {metric: smape, rounds: 3}"
    result = train(amounts, f"name: m, class: {library}Regressor, params: {params}, {stopping}")

    features, truth = amounts[["a", "b"]].to_numpy(), amounts["y"].to_numpy()
    held_out = (amounts["fold"] == 0).to_numpy()
    x, y = features[~held_out], truth[~held_out]
    aside = early_stopping_rows(Predictions(REGRESSION, y, {}), seed=0)
    models, errors = [], []
    while not errors or len(errors) - 1 - np.argmin(errors) < 3:
        models.append(kind(**params, **{limit: len(models) + 1}).fit(x[~aside], y[~aside]))
        guess = models[-1].predict(x[aside])
        errors.append(np.mean(abs(guess - y[aside]) / (abs(guess) + y[aside])))
    best = np.argmin(errors)
    assert result.to_dict()["best_rounds"]["m"][0] == best + 1
    np.testing.assert_allclose(
        result.oof()["m"][held_out], models[best].predict(features[held_out])
    )


def test_the_held_out_fold_changes_nothing(train, table):
    table["shop"] = [f"s{at // 2}" for at in table.index]
    table.loc[5::9, "a"] = np.nan
    stopping = "early_stopping: {metric: auc, rounds: 2}"
    members = [
        f"name: {library}, class: {library}Classifier, params: {params | {limit: 8}}, {stopping}"
        for library, (_, limit, params) in BOOSTERS.items()
    ]
    members[0] += ", objective: focal, calibrate: sigmoid"
    members.append("name: svm, class: SVC, scale: true")
    changed = table.copy()
    changed.loc[changed["fold"] == 0, "y"] ^= 1
    changed.loc[0, ["a", "b"]] = 1000
    before, after = (train(data, *members) for data in (table, changed))

    same = (before.oof() == after.oof())[[*BOOSTERS, "svm"]].drop(0)
    assert same[table["fold"].drop(0) == 0].all(axis=None)
    assert not same[table["fold"].drop(0) == 1].all().any()
    for name in BOOSTERS:
        assert before.to_dict()["best_rounds"][name][0] == after.to_dict()["best_rounds"][name][0]


def test_the_watched_rows_are_whole_groups_and_spare_a_lone_class():
    groups = np.arange(60) // 3
    aside = early_stopping_rows(
        Predictions(BINARY, groups % 2, {}, ("0", "1"), groups=groups), seed=0
    )
    assert aside.sum() == 12
    assert not set(groups[aside]) & set(groups[~aside])
    lone = np.r_[0, np.ones(20, int)]
    assert not early_stopping_rows(Predictions(BINARY, lone, {}, ("0", "1")), seed=0)[0]


def test_a_metric_that_stands_still_does_not_stop_a_model_that_improves(train, table, said):
    table["y"] = (table["a"] > 0.8) * 1
    params = "params: {learning_rate: 0.01, n_estimators: 10, min_child_samples: 3}"
    member = f"name: m, class: LGBMClassifier, {params}, early_stopping: {{rounds: 2}}"
    result = train(table, member, metrics="f1")
    assert result.to_dict()["best_rounds"] == {"m": [10, 10]}
    assert "In 2 of 2 folds" in said(result, "out_of_rounds")


def test_a_metric_that_is_never_defined_is_a_failure(train, table):
    table["y"] = (table.index < 2) * 1
    member = "class: LGBMClassifier, params: {n_estimators: 3}, early_stopping: {metric: auc}"
    with pytest.raises(InputError, match="auc is undefined on the rows that early stopping"):
        train(table, member)
