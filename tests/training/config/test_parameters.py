"""A parameter means the same, or is refused alike, however deep it is written."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import TargetEncoder

from evalkit import InputError
from evalkit.steps.folds import splits

NB = "{class: GaussianNB}"
PIPE = f"{{class: Pipeline, params: {{steps: [[s, {{class: StandardScaler}}], [m, {NB}]]}}}}"
EMPTY = f"{{class: Pipeline, params: {{steps: [[s, passthrough], [m, {NB}]]}}}}"
LGBM, XGB = "{class: LGBMClassifier}", "{class: XGBClassifier, params: {n_estimators: 3}}"


def search(estimator, grid, kind="GridSearchCV", key="param_grid"):
    return f"class: {kind}, params: {{cv: 2, estimator: {estimator}, {key}: {grid}}}"


@pytest.mark.parametrize(
    "member",
    [
        search(PIPE, "{memory: [kept]}"),
        search(PIPE, "[{m__var_smoothing: [1]}, {memory: [kept]}]"),
        search(PIPE, "{memory: [kept]}", "RandomizedSearchCV", "param_distributions"),
        search(PIPE, "{memory: [kept]}", "HalvingGridSearchCV"),
        search(
            f"{{class: BaggingClassifier, params: {{estimator: {PIPE}}}}}",
            "{estimator__memory: [kept]}",
        ),
        search(EMPTY, f"{{m: [{PIPE}], m__memory: [kept]}}"),
        search(EMPTY, "{s: [{class: FeatureAgglomeration}], s__memory: [kept]}"),
        search(f"{{{search(PIPE, '{}')}}}", "{param_grid: [{memory: [kept]}]}"),
        search(LGBM, "{model_out: [kept]}"),
        search(EMPTY, f"{{m: [{LGBM}], m__save_period: [1]}}"),
        search(XGB, "{kwargs: [{early_stopping_rounds: 2}]}"),
    ],
)
def test_no_nesting_reaches_a_refused_parameter(train, table, member, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=r"line 3: .* cannot be set, as"):
        train(table, member)
    assert not (tmp_path / "kept").exists()


@pytest.mark.parametrize(
    ("member", "message"),
    [
        ("class: LGBMClassifier, params: {metric: 'auc snapshot_freq=-1'}", "holds a '='"),
        (search(LGBM, "{metric: [[auc, 'l1 snapshot_freq=-1']]}"), "holds a '='"),
        (search(LGBM, "{num_leafes: [3]}"), "has no 'num_leafes'"),
        (search(XGB, "{monotone_constraints: [[1, 0]]}"), "'city' moves"),
        (search(XGB, "{scale_pos_weight: [2]}"), "Pass positive="),
    ],
)
def test_other_checks_reach_inside_too(train, table, member, message):
    table = table.assign(
        city=np.where(table["a"] > 0, "Oslo", "Bern"), y=np.where(table["y"], "cat", "dog")
    )
    with pytest.raises(InputError, match=message):
        train(table, member)


def test_a_class_may_share_a_refused_name(train, table):
    table["y"] = np.where(table["y"], "memory", "disk")
    member = search("{class: LogisticRegression}", "{class_weight: [{memory: 1e6}]}")
    assert train(table, f"name: m, {member}", positive="memory").oof()["m"].median() > 0.99


WEIGHTED = """
import numpy as np
from sklearn.dummy import DummyClassifier

class Shares(DummyClassifier):
    def __init__(self, class_weights=None):
        super().__init__()
        self.class_weights = class_weights

    def fit(self, X, y):
        return super().fit(X, y, np.take(self.class_weights, y) / np.bincount(y)[y])
"""


@pytest.mark.parametrize(("positive", "share"), [("churn", 0.9), ("stay", 0.1)])
def test_listed_weights_follow_the_sorted_classes(train, table, write, positive, share):
    write(f"for_{positive}.py", WEIGHTED)
    table["y"] = np.where(table["y"], "churn", "stay")
    member = f"name: m, class: for_{positive}.Shares, params: {{class_weights: [9, 1]}}"
    oof = train(table, member, positive=positive, allow_import=f"for_{positive}").oof()
    np.testing.assert_allclose(oof["m"], share)


@pytest.mark.parametrize(
    ("name", "value", "text"),
    [
        ("monotone_constraints", "[-1, 0]", "'(-1, 0)'"),
        ("interaction_constraints", "[[0], [1]]", "'[[0], [1]]'"),
    ],
)
def test_xgboost_takes_constraints_as_lists(train, table, name, value, text):
    plain = "class: XGBClassifier, params: {n_estimators: 3, %s: %s}"
    oof = train(
        table,
        "name: listed, " + plain % (name, value),
        "name: text, " + plain % (name, text),
        "name: searched, " + search(XGB, f"{{{name}: [{value}]}}"),
        "name: free, " + XGB[1:-1],
    ).oof()
    assert list(oof["listed"]) == list(oof["text"]) == list(oof["searched"]) != list(oof["free"])


@pytest.mark.parametrize(
    "member",
    [
        "class: SVC, params: {decision_function_shape: SHAPE}",
        "class: Pipeline, params: {steps: [[m, {class: NuSVC, params: {nu: 0.2, "
        "decision_function_shape: SHAPE}}]]}",
        search("{class: SVC}", "{decision_function_shape: [SHAPE]}"),
    ],
)
def test_an_svc_gives_a_column_a_class(train, table, member):
    table["y"] = np.digitize(table["a"], [-0.5, 0.5])
    pairs, rest = (train(table, member.replace("SHAPE", shape)).oof() for shape in ("ovo", "ovr"))
    assert pairs.equals(rest)


@pytest.mark.parametrize("kind", ["binary", "multiclass", "continuous"])
def test_target_encoding_is_scikit_learns_on_the_same_folds(train, kind, monkeypatch):
    inner = []

    def recorded(data):
        inner.append(splits(data))
        return inner[-1]

    monkeypatch.setattr("evalkit.training.fit.preprocessing.splits", recorded)
    shops, towns, y = np.random.default_rng(0).integers(40, size=(3, 360))
    names = pd.DataFrame({"shop": shops, "town": towns}).map("n{}".format)
    names.iloc[0] = "unseen"
    y = {"binary": y % 2, "multiclass": y % 3, "continuous": y / 7}[kind]
    model = Ridge() if kind == "continuous" else GaussianNB()
    table = names.assign(y=y, fold=np.arange(360) // 180)
    found = train(table, f"class: {type(model).__name__}", seed=7, jobs=1).oof().iloc[:180, 2:]

    new, known, y = names[:180], names[180:], y[180:]
    encoder = TargetEncoder(target_type=kind)
    encoded = np.empty_like(encoder.fit(known, y).transform(known))
    assert len(inner[0]) == 5
    for rest, held in ((fold.training_rows(), fold.held_out) for fold in inner[0]):
        encoded[held] = encoder.fit(known.iloc[rest], y[rest]).transform(known.iloc[held])
    predict = getattr(model.fit(encoded, y), "predict_proba", model.predict)
    expected = predict(encoder.fit(known, y).transform(new)).reshape(180, -1)
    np.testing.assert_allclose(found, expected[:, -found.shape[1] :], atol=1e-10)


def test_plain_boosters_warn_of_nothing(train, table):
    members = (f"class: {kind}Classifier, params: {{n_estimators: 2}}" for kind in ("LGBM", "XGB"))
    said = [notice.message for notice in train(table, *members).notices]
    assert [message for message in said if "Warning" in message] == []


def test_a_logistic_regressions_c_means_the_same_in_every_release(train, table):
    lr = "class: LogisticRegression, params: {C: %s}"
    piped = f"{{class: Pipeline, params: {{steps: [[lr, {{{lr % 5}}}]]}}}}"
    result = train(
        table,
        f"name: plain, {lr % 0.01}",
        f"name: searched, {search(f'{{{lr % 5}}}', '{C: [0.01]}')}",
        f"name: piped, {search(piped, '{lr__C: [0.01]}')}",
    )
    model, folds = LogisticRegression(C=0.01), PredefinedSplit(table["fold"])
    features = table[["a", "b"]]
    expected = cross_val_predict(model, features, table["y"], cv=folds, method="predict_proba")
    assert not result.notices
    np.testing.assert_allclose(result.oof().iloc[:, 2:].T, [expected[:, 1]] * 3, atol=1e-12)


def test_a_logistic_regressions_penalty_means_the_same_in_every_release(train, table):
    lr = "name: {}, class: LogisticRegression, params: {{C: {}, penalty: {}, solver: {}}}".format
    oof = train(
        table,
        lr("lasso", 0.01, "l1", "saga"),
        lr("ridge", 0.01, "l2", "saga"),
        lr("free", 0.01, "null", "lbfgs"),
        lr("weak", 1e12, "l2", "lbfgs"),
    ).oof()
    assert oof.groupby("fold").nunique()[["lasso", "ridge"]].values.tolist() == [[1, 45]] * 2
    np.testing.assert_allclose(oof["free"], oof["weak"], atol=1e-6)


@pytest.mark.parametrize("kind", ["float32", "Float32", "float32[pyarrow]"])
def test_narrow_floats_give_what_their_csv_gives(train, table, write, kind):
    table = table.astype({"a": "float32", "b": "float32"})
    saved, member = write("t.csv", table.to_csv(index=False)), "name: m, class: LogisticRegression"
    found = train(table.astype({"a": kind}), member).oof()
    np.testing.assert_array_equal(found["m"], train(saved, member).oof()["m"])
