"""A parameter means the same, or is refused alike, however deep it is written."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder

from evalkit import InputError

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
        (search(XGB, "{scale_pos_weight: [2]}"), "Pass --positive"),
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


def test_target_encoding_takes_the_folds_of_kfold(train, table):
    table = table.loc[table.index.repeat(4), ["y", "fold"]].reset_index(drop=True)
    table["shop"] = [f"s{at}" for at in np.random.default_rng(0).integers(40, size=len(table))]
    encoder = TargetEncoder(cv=KFold(5, shuffle=True, random_state=7))
    model, folds = make_pipeline(encoder, LogisticRegression()), PredefinedSplit(table["fold"])
    expected = cross_val_predict(
        model, table[["shop"]], table["y"], cv=folds, method="predict_proba"
    )
    found = train(table, "name: m, class: LogisticRegression", seed=7).oof()["m"]
    np.testing.assert_allclose(found, expected[:, 1], atol=1e-12)


@pytest.mark.parametrize("kind", ["float32", "Float32", "float32[pyarrow]"])
def test_narrow_floats_give_what_their_csv_gives(train, table, write, kind):
    table = table.astype({"a": "float32", "b": "float32"})
    saved, member = write("t.csv", table.to_csv(index=False)), "name: m, class: LogisticRegression"
    found = train(table.astype({"a": kind}), member).oof()
    np.testing.assert_array_equal(found["m"], train(saved, member).oof()["m"])
