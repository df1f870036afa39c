"""Members predict what plain scikit-learn code does."""

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import evalkit
from evalkit import InputError

LR = "name: m, class: LogisticRegression"


def plainly(model, table, method="predict_proba", **params):
    features, split = table[["a", "b"]].to_numpy(), PredefinedSplit(table["fold"])
    return cross_val_predict(model, features, table["y"], cv=split, method=method, params=params)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_mean_of_members_is_soft_voting(train, table, classes):
    table["y"] += (classes == 3) * (table["b"] > 0.5)
    result = train(
        table,
        "name: lr, class: LogisticRegression, params: {C: 1e-1}",
        "name: knn, class: KNeighborsClassifier, scale: true",
        "name: tree, class: DecisionTreeClassifier, params: {max_features: 1}",
        seed=7,
    )
    members = [
        ("lr", LogisticRegression(C=0.1)),
        ("knn", make_pipeline(StandardScaler(), KNeighborsClassifier())),
        ("tree", DecisionTreeClassifier(max_features=1, random_state=7)),
    ]
    voted = plainly(VotingClassifier(members, voting="soft"), table)
    ours = result.oof().iloc[:, 2:].to_numpy().reshape(len(table), 3, -1).mean(axis=1)
    np.testing.assert_allclose(ours, voted if classes == 3 else voted[:, 1:], atol=1e-12)
    baseline = next(row for row in result.results if row.role == "baseline")
    assert baseline.value == pytest.approx(log_loss(table["y"], voted), abs=1e-12)


def test_nested_estimators_and_functions(train, table):
    pick = "{class: SelectKBest, params: {k: 1, score_func: {function: 'F:f_classif'}}}"
    steps = f"[[pick, {pick}], {{name: nb, class: GaussianNB}}]"
    member = f"name: m, class: Pipeline, params: {{steps: {steps}}}"
    ours = train(table, member.replace("F:", "sklearn.feature_selection:")).oof()["m"]
    expected = plainly(make_pipeline(SelectKBest(f_classif, k=1), GaussianNB()), table)
    np.testing.assert_allclose(ours, expected[:, 1], atol=1e-12)


def test_an_svc_with_probabilities_warns_of_nothing(train, table):
    svc = "class: SVC, params: {probability: true}"
    result = train(
        table,
        f"name: top, {svc}",
        f"name: vote, class: VotingClassifier, params: {{voting: soft, estimators: [{{name: s, {svc}}}]}}",  # noqa: E501
        f"name: grid, class: GridSearchCV, params: {{estimator: {{{svc}}}, param_grid: {{C: [1]}}, cv: 2}}",  # noqa: E501
    )
    expected = plainly(CalibratedClassifierCV(SVC(), ensemble=False), table)[:, 1]
    assert not result.notices
    np.testing.assert_allclose(result.oof()[["vote", "grid"]].T, [expected] * 2, atol=1e-12)
    np.testing.assert_allclose(result.oof()["top"], expected, atol=0.1)


@pytest.mark.parametrize(
    "member",
    [
        "class: RidgeClassifier",
        "class: DecisionTreeClassifier, calibrate: sigmoid",
        "class: VotingClassifier, params: {estimators: [[a, {class: GaussianNB}]]}",
    ],
)
def test_calibration_gives_graded_probabilities(train, table, member):
    scores = train(table, f"name: m, {member}").oof()["m"]
    assert scores.between(0, 1, inclusive="neither").all()
    assert log_loss(table["y"], scores) < np.log(2)
    assert roc_auc_score(table["y"], scores) > 0.6


def test_isotonic_calibration_merges_scores(train, table):
    oof = train(table, LR, "name: iso, class: LogisticRegression, calibrate: isotonic").oof()
    assert oof["iso"].nunique() < oof["m"].nunique() / 2


def test_log1p_trains_on_the_log_and_predicts_amounts(train, amounts):
    ours = train(amounts, "name: m, class: Ridge, target_transform: log1p").oof()["m"]
    logged = TransformedTargetRegressor(Ridge(), func=np.log1p, inverse_func=np.expm1)
    np.testing.assert_allclose(ours, plainly(logged, amounts, "predict"))


@pytest.mark.parametrize(("positive", "column"), [("bad", 0), ("good", 1)])
def test_parameters_name_the_users_classes(train, table, positive, column):
    oof = train(
        table.assign(y=np.array(["bad", "good"])[table["y"]]),
        f"{LR}, params: {{class_weight: {{bad: 5}}}}",
        "name: nb, class: GaussianNB, params: {priors: [0.9, 0.1]}",
        positive=positive,
    ).oof()
    weighted = plainly(LogisticRegression(class_weight={0: 5}), table)
    np.testing.assert_allclose(oof["m"], weighted[:, column], atol=1e-9)
    np.testing.assert_allclose(oof["nb"], plainly(GaussianNB(priors=[0.9, 0.1]), table)[:, column])


def test_weights_reach_those_that_take_them(train, table, said):
    weights = np.arange(len(table)) % 3
    result = train(
        table.assign(w=weights),
        LR,
        "name: piped, class: Pipeline, params: {steps: [[lr, {class: LogisticRegression}]]}",
        "name: knn, class: KNeighborsClassifier",
        weight="w",
    )
    expected = plainly(LogisticRegression(), table, sample_weight=weights)[:, 1]
    np.testing.assert_allclose(result.oof()[["m", "piped"]].T, [expected] * 2, atol=1e-9)
    assert ": 'knn'." in said(result, "unweighted_member")
    counted = plainly(KNeighborsClassifier(), table[weights > 0])[:, 1]
    np.testing.assert_allclose(result.oof()["knn"][weights > 0], counted)


@pytest.mark.parametrize(
    "member",
    [
        "class: LogisticRegression, params: {class_weight: {ant: 2, cat: 3}}",
        "class: XGBClassifier, params: {n_estimators: 3}",
        "class: SVC",
    ],
)
def test_a_class_absent_from_training_gets_zero(train, table, said, member):
    table["y"] = np.array(["cat", "dog"])[table["y"]]
    table.loc[0, "y"] = "ant"
    result = train(table, f"name: m, {member}")
    oof = result.oof()
    assert (oof["m_ant"][oof["fold"] == 0] == 0).all()
    assert (oof["m_ant"][oof["fold"] == 1] > 0).all()
    assert roc_auc_score(oof["y_true"] == "dog", oof["m_dog"]) > 0.6
    assert "'ant'" in said(result, "class_not_trained")


def test_every_random_state_is_seeded(train, table):
    tree = "{class: ExtraTreeClassifier}"
    members = (
        f"name: vote, class: VotingClassifier, params: {{voting: soft, estimators: [[t, {tree}]]}}",
        "name: xgb, class: XGBClassifier, params: {n_estimators: 3, subsample: 0.5}",
        "name: own, class: ExtraTreeClassifier, params: {random_state: 3}",
    )
    first, again, other = (train(table, *members, seed=seed).oof() for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(first, again)
    assert (first == other).all()[["vote", "xgb", "own"]].tolist() == [False, False, True]


def test_warnings_become_one_notice(train, table, capfd):
    result = train(table, f"{LR}, params: {{max_iter: 1, verbose: 3}}")
    (notice,) = result.notices
    assert "From 'm', ConvergenceWarning" in notice.message
    assert capfd.readouterr() == ("", "")


def test_a_failure_names_the_member_the_fold_and_the_cause(train, table):
    with pytest.raises(InputError, match=r"'far' failed on fold 0: ValueError: .*n_neighbors"):
        train(table, LR, "name: far, class: KNeighborsClassifier, params: {n_neighbors: 99}")


def test_nan_predictions_are_a_failure(train, amounts):
    with pytest.raises(InputError, match=r"'m' failed on fold 0: it predicted NaN"):
        train(amounts, "name: m, class: RadiusNeighborsRegressor, params: {radius: 0.01}")


def test_nothing_is_selected_on_an_undefined_value(train, amounts):
    below = "class: DummyRegressor, params: {strategy: constant, constant: -999}"
    members = f"name: p, {below}", f"name: q, {below}", "name: mean, class: DummyRegressor"
    assert train(amounts, *members, metrics="rmsle").steps[0]["weights"] == {"mean": 1.0}


def test_regressors_can_be_judged_on_grades(train, amounts):
    grades = amounts.assign(y=np.digitize(amounts["y"], [12, 20, 35]))
    result = train(grades, "name: m, class: Ridge", metrics="qwk")
    assert (result.task, result.labels) == ("ordinal", ("0", "1", "2", "3"))
    np.testing.assert_allclose(result.oof()["m"], plainly(Ridge(), grades, "predict"))


def test_folds_0_still_trains_out_of_fold(train, table):
    table = table.drop(columns="fold")
    skipped, usual = train(table, LR, folds=0), train(table, LR)
    pd.testing.assert_frame_equal(skipped.oof(), usual.oof())
    assert (len(skipped.to_dict()["folds"]), len(usual.to_dict()["folds"])) == (0, 5)


def test_selection_uses_the_training_folds_and_keeps_groups_whole(train, table):
    table = table.drop(columns="fold").assign(patient=np.arange(len(table)) // 3)
    result = train(table, LR, group="patient", folds=3, seed=4)
    assert result.oof()["fold"].equals(result.predictions()["fold"])
    assert result.oof().groupby(table["patient"])["fold"].nunique().max() == 1


@pytest.mark.parametrize("labels", [[0, 1], ["cat", "dog"], ["cat", "dog", "emu"]])
def test_oof_and_test_predictions_feed_the_other_commands(train, table, labels):
    table["y"] = np.array(labels)[table["y"] + (len(labels) == 3) * (table["b"] > 0.5)]
    new = pd.DataFrame({"id": ["007", "8"], "b": [0.5, -1], "a": [1, -2]})
    result = train(table, LR, "name: nb, class: GaussianNB", test=new, method="caruana")
    again = evalkit.prune(result.oof(), method="caruana")
    assert again.steps == result.steps
    pd.testing.assert_frame_equal(again.to_frame(), result.to_frame())

    weights = result.steps[0]["weights"]
    fitted = {"m": LogisticRegression(), "nb": GaussianNB()}
    expected = sum(
        weight * fitted[name].fit(table[["a", "b"]], table["y"]).predict_proba(new[["a", "b"]])
        for name, weight in weights.items()
    )
    applied = evalkit.apply(result.recipe, result.test_predictions()).to_frame()
    assert applied["id"].tolist() == ["007", "8"]
    np.testing.assert_allclose(applied.iloc[:, -1], expected[:, -1], atol=1e-9)


def test_a_stack_needs_no_final_estimator(train, table):
    member = "name: m, class: StackingClassifier, params: {estimators: [[nb, {class: GaussianNB}]]}"
    expected = plainly(StackingClassifier([("nb", GaussianNB())], LogisticRegression()), table)[
        :, 1
    ]
    np.testing.assert_allclose(train(table, member).oof()["m"], expected)


def test_class_weights_in_a_grid_name_the_users_classes(train, table):
    grid = "{estimator: {class: LogisticRegression}, param_grid: {class_weight: [{1: 10}]}}"
    expected = plainly(LogisticRegression(class_weight={0: 10}), table)[:, 1]
    table["y"] += 1
    found = train(table, f"name: m, class: GridSearchCV, params: {grid}", positive=2).oof()["m"]
    np.testing.assert_allclose(found, expected)


def test_out_of_fold_predictions_read_back_when_0_is_positive(train, table):
    trained = train(table, LR, positive=0)
    (row,) = evalkit.score(trained.oof(), "logloss").results
    assert row.value == pytest.approx(log_loss(table["y"], plainly(LogisticRegression(), table)))
