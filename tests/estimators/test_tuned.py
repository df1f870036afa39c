import doctest
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import clone, config_context
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import evalkit
from evalkit import InputError, TunedClassifier, TunedRegressor

X, THREE = make_classification(150, 6, n_informative=4, n_classes=3, random_state=0)
TWO = (THREE == 1).astype(int)
VALUES = X[:, 0] + np.random.default_rng(0).normal(size=len(X))
ROWS = np.arange(len(X))
CLASSIFIERS = [("lr", LogisticRegression()), ("nb", GaussianNB())]
AS_GIVEN = {"blend": "none", "calibrate": "none"}

NOT_REPEATS = "A weight is not a count of rows: penalties and inner folds go by the rows."
EXPECTED_FAILURES = {
    f"check_sample_weight_equivalence_on_{kind}_data": NOT_REPEATS for kind in ("dense", "sparse")
}


@pytest.fixture
def fits(monkeypatch):
    """The features of each fit of a Ridge or a DummyRegressor."""
    seen = {Ridge: [], DummyRegressor: []}

    def recording(fit):
        def recorded(self, X, y, sample_weight=None):
            seen[type(self)].append(X)
            return fit(self, X, y, sample_weight)

        return recorded

    for kind in seen:
        monkeypatch.setattr(kind, "fit", recording(kind.fit))
    return seen


@pytest.mark.parametrize(
    "model",
    [
        TunedClassifier([("a", LogisticRegression()), ("b", DummyClassifier())], cv=2),
        TunedRegressor([("a", Ridge()), ("b", DummyRegressor())], cv=2),
    ],
)
def test_the_estimator_checks_pass(model):
    results = check_estimator(model, expected_failed_checks=EXPECTED_FAILURES, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50


def test_the_result_is_that_of_tune_on_out_of_fold_predictions():
    y, folds = np.array(["no", "yes"])[TWO], KFold(3)
    model = TunedClassifier(CLASSIFIERS, "f1", cv=folds).fit(X, y)
    held_out = {
        name: cross_val_predict(member, X, y, cv=folds, method="predict_proba")[:, 1]
        for name, member in CLASSIFIERS
    }
    tuned = evalkit.tune(y_true=y, y_pred=held_out, fold=ROWS // 50, metrics="f1,logloss")
    assert model.result_.results == tuned.results
    assert model.result_.steps == tuned.steps
    new = {name: kept.predict_proba(-X)[:, 1] for name, kept in model.named_estimators_.items()}
    assert (model.predict(-X) == tuned.recipe.predict(new)).all()
    assert (model.predict(-X) == model.result_.recipe.predict(new)).all()


def test_each_member_is_fitted_once_a_fold_and_again_only_if_used(fits):
    members = [("ridge", Ridge()), ("dummy", DummyRegressor())]
    model = TunedRegressor(members, cv=3, blend="forward").fit(X, X[:, 0])
    assert [len(seen) for seen in fits[Ridge]] == [100, 100, 100, 150]
    assert [len(seen) for seen in fits[DummyRegressor]] == [100, 100, 100]
    assert list(model.named_estimators_) == ["ridge"]


def test_groups_stay_whole_and_rows_of_weight_zero_train_nothing(fits):
    model = TunedRegressor([("ridge", Ridge())], cv=3)
    model.fit(ROWS[:, None], VALUES, sample_weight=ROWS >= 10, groups=(ROWS // 10).astype(str))
    assert len(fits[Ridge]) == 4
    for seen in fits[Ridge]:
        assert seen.min() >= 10
        assert set(np.bincount(seen[:, 0] // 10)) == {0, 10}


def test_a_splitter_in_order_of_time_is_obeyed_by_members_and_tuning(fits):
    model = TunedRegressor([("ridge", Ridge())], cv=TimeSeriesSplit(2, gap=5))
    result = model.fit(ROWS[:, None], VALUES).result_
    assert [seen.max() for seen in fits[Ridge]] == [44, 94, 149]
    assert result.rows == 100
    assert result.predictions().index.min() > 50


@pytest.mark.parametrize("positive", ["cat", "dog"])
def test_members_see_the_real_labels_and_columns_follow_classes(positive):
    y = np.array(["dog", "cat"])[TWO]
    member = LogisticRegression(class_weight={"cat": 3, "dog": 1})
    model = TunedClassifier([("lr", member)], "f1", cv=2, positive=positive, **AS_GIVEN).fit(X, y)
    assert model.result_.positive == positive
    assert model.predict_proba(X) == pytest.approx(clone(member).fit(X, y).predict_proba(X))
    chance = model.predict_proba(X)[:, list(model.classes_).index(positive)]
    assert (
        (model.predict(X) == positive) == (chance >= model.result_.steps[-1]["threshold"])
    ).all()


def test_grades_in_words_keep_their_order_and_a_rare_one_is_told_of():
    order = ["low", "mid", "high", "extreme"]
    y = np.array(order)[np.r_[3, THREE[1:]]]
    model = TunedClassifier(CLASSIFIERS[:1], "qwk", cv=2, labels=order, **AS_GIVEN).fit(X, y)
    assert model.result_.labels == tuple(order)
    assert model.predict_proba(X) == pytest.approx(LogisticRegression().fit(X, y).predict_proba(X))
    assert {*model.predict(X)} <= {*order}
    assert "class_not_trained" in [notice.code for notice in model.result_.notices]


@pytest.mark.parametrize("y", [TWO, THREE])
def test_a_member_without_probabilities_is_calibrated(y):
    model = TunedClassifier([("ridge", RidgeClassifier())], cv=2).fit(sparse.coo_array(X), y)
    model = pickle.loads(pickle.dumps(model))
    assert model.predict_proba(X).sum(axis=1) == pytest.approx(1)
    assert model.score(X, y) > RidgeClassifier().fit(X, y).score(X, y) - 0.1


def test_xgboost_gets_numbered_classes():
    member = pytest.importorskip("xgboost").XGBClassifier(n_estimators=3, n_jobs=1)
    y = np.array(["a", "b", "c"])[THREE]
    model = TunedClassifier([("xgb", member)], cv=2, **AS_GIVEN).fit(X, y)
    assert model.predict_proba(X) == pytest.approx(member.fit(X, THREE).predict_proba(X), abs=1e-6)


@pytest.mark.parametrize("routing", [False, True])
def test_a_frame_and_the_weights_reach_a_pipeline(routing):
    frame = pd.DataFrame({"kind": np.array(["a", "b", "c"])[THREE]}, index=ROWS[::-1])
    member = make_pipeline(make_column_transformer((OneHotEncoder(), ["kind"])), Ridge())
    with config_context(enable_metadata_routing=routing):
        model = TunedRegressor([("m", member)], cv=2).fit(frame, VALUES, sample_weight=1 + ROWS)
    member.fit(frame, VALUES, ridge__sample_weight=1 + ROWS)
    assert model.predict(frame) == pytest.approx(member.predict(frame))
    assert list(model.feature_names_in_) == ["kind"]


def test_a_member_that_takes_no_weights_is_named():
    model = TunedRegressor([("knn", KNeighborsRegressor())], cv=2).fit(X, VALUES, 1 + ROWS)
    assert "unweighted_member" in [notice.code for notice in model.result_.notices]


def test_a_search_sets_the_parameters_of_members_inside_a_pipeline():
    model = make_pipeline(StandardScaler(), TunedClassifier(CLASSIFIERS, cv=2, **AS_GIVEN))
    grid = {"tunedclassifier__lr__C": [1e-6, 1.0], "tunedclassifier__nb": ["drop"]}
    search = GridSearchCV(model, grid, cv=2, scoring=evalkit.scorer("logloss")).fit(X, THREE)
    assert {name: m.C for name, m in search.best_estimator_[-1].named_estimators_.items()} == {
        "lr": 1
    }


def test_a_regressor_cuts_grades_and_takes_several_targets():
    members = [("ridge", Ridge()), ("knn", KNeighborsRegressor())]
    grades = VALUES.round().clip(-1, 2).astype(int)
    model = TunedRegressor(members, "qwk", cv=2, blend="none").fit(X, grades)
    assert set(model.predict(X)) == {-1, 0, 1, 2}
    assert evalkit.scorer("qwk")(model, X, grades) > 0.6
    targets = pd.DataFrame({"line": X[:, 0], "curve": np.abs(X[:, 1])})
    model = TunedRegressor(members, cv=2).fit(X, targets)
    new = {name: member.predict(X) for name, member in model.named_estimators_.items()}
    assert model.predict(X) == pytest.approx(model.result_.recipe.predict(new))
    assert model.predict(X)[:, 0] == pytest.approx(X[:, 0], abs=0.1)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (TunedClassifier([GaussianNB()]), "named members"),
        (TunedClassifier([("ridge", Ridge())]), "not a classifier"),
        (TunedClassifier(CLASSIFIERS, "rmse"), "TunedRegressor"),
        (TunedClassifier(CLASSIFIERS, "f1"), "f1_macro"),
        (TunedClassifier(CLASSIFIERS, blend="caruna"), "caruana"),
        (TunedRegressor([("ridge", Ridge())], "auc"), "TunedClassifier"),
        (TunedRegressor([("ridge", Ridge())], cv=ShuffleSplit(random_state=0)), "more than once"),
        (TunedRegressor([("ridge", Ridge())], cv=[(ROWS[:80], ROWS[70:])]), "trains on rows"),
    ],
)
def test_what_cannot_work_is_refused_before_any_fit(model, reason, fits):
    with pytest.raises(InputError, match=reason):
        model.fit(X, THREE)
    assert not fits[Ridge]


def test_a_splitter_may_not_split_groups():
    model = TunedRegressor([("ridge", Ridge())], cv=list(KFold().split(X)))
    with pytest.raises(InputError, match="splits some groups"):
        model.fit(X, VALUES, groups=ROWS % 7)


@pytest.mark.parametrize("kind", [TunedClassifier, TunedRegressor])
def test_the_help_has_every_parameter_and_a_true_example(kind):
    assert all(f" {name}: " in kind.__doc__ for name in kind([]).get_params())
    example = doctest.DocTestParser().get_doctest(kind.__doc__, {}, kind.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


@pytest.mark.parametrize("request_", [True, False, "other"])
@pytest.mark.parametrize("piped", [False, True])
def test_a_member_gets_the_weights_that_it_asks_for(request_, piped):
    given = {"sample_weight": 1.0 + ROWS} | ({"other": ROWS % 3} if request_ == "other" else {})
    with config_context(enable_metadata_routing=True):
        member = Ridge().set_fit_request(sample_weight=request_)
        if piped:
            member = make_pipeline(StandardScaler().set_fit_request(sample_weight=False), member)
        model = TunedRegressor([("m", member)], cv=2).fit(X, VALUES, **given)
        model.set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        search = GridSearchCV(model, {"cv": [2]}, cv=2).fit(X, VALUES, **given)
        wanted = {True: "sample_weight"}.get(request_, request_)
        member.fit(X, VALUES, **({wanted: given[wanted]} if piped and wanted else {}))
        if wanted and not piped:
            member.fit(X, VALUES, sample_weight=given[wanted])
    assert model.predict(X) == pytest.approx(member.predict(X))
    assert search.predict(X) == pytest.approx(member.predict(X))


def test_routed_weights_are_cut_to_the_folds_of_a_calibration():
    with config_context(enable_metadata_routing=True):
        member = RidgeClassifier().set_fit_request(sample_weight="other")
        model = TunedClassifier([("m", member)], cv=2).fit(X, THREE, other=1 + ROWS)
    expected = RidgeClassifier().fit(X, THREE, sample_weight=1 + ROWS).coef_
    assert model.named_estimators_.m.coef_ == pytest.approx(expected)


def test_metadata_that_no_member_asks_for_is_refused():
    with pytest.raises(TypeError, match="No member asks for 'weights'"):
        TunedRegressor([("m", Ridge())]).fit(X, VALUES, weights=ROWS)
