"""The whole YAML file is checked, with lines, before anything is fitted."""

import pytest

import evalkit
from evalkit import InputError
from evalkit.training.config.yaml_nodes import MOST_BYTES, load

GOOD = "name: nb, class: GaussianNB"


@pytest.mark.parametrize(
    ("member", "message"),
    [
        ("class: LogisticRegresion", "Did you mean 'LogisticRegression'"),
        ("class: sklearn.svm.SCV", "Did you mean 'SVC'"),
        ("class: sklearn.linear_models.Ridge", "Did you mean 'sklearn.linear_model'"),
        ("class: SVC, parms: {C: 1}", "Did you mean 'params'"),
        ("class: SVC, params: {kernal: rbf}", "Did you mean 'kernel'"),
        ("class: SVC, params: {C:1}", "space after the colon"),
        ("class: SVC, params: {C: -1}", "'C' parameter"),
        ("class: SVC, params: {C: -1, probability: true}", "'C' parameter"),
        ("class: SVC, params: {C: inf}", r"\.inf"),
        ("class: SVC, params: {C: 1, C: 2}", "'C' is repeated"),
        ("class: SVC, params: {class_weight: {2: 5}}", "class_weight names '2'"),
        ("class: SVC, scale: yes", "true or false"),
        ("class: SVC, calibrate: platt", "sigmoid, isotonic"),
        ("class: SVC, target_transform: log1p", "for regressors"),
        ("class: SVC, objective: focal", "LightGBM and XGBoost"),
        ("class: SVC, early_stopping: {rounds: 5}", "HistGradientBoosting"),
        ("class: Ridge", "'nb' is a classifier and 'Ridge' a regressor"),
        ("class: PCA", "neither a classifier nor a regressor"),
        ("class: VotingClassifier", "needs 'estimators'"),
        ("class: VotingClassifier, params: {estimators: [{class: SVC}]}", "needs a name"),
        ("class: Pipeline, params: {steps: [StandardScaler, SVC]}", "needs a name"),
        ("class: GaussianNB, params: {priors: [a, b]}", "a value above 0 for each"),
        ("name: NB, class: SVC", "repeated from line 3"),
        ("name: fold, class: SVC", "another name"),
        ("name: svm", "has no class"),
        ("class: BaggingClassifier, params: {estimator: {class: SVC, params: {c: 1}}}", "'C'"),
        (
            "class: GridSearchCV, params: {estimator: {class: SVC}, param_grid: {gama: [1]}}",
            "Did you mean 'gamma'",
        ),
        ("class: lightgbm.LGBMClassifier, params: {num_leafs: 3}", "Did you mean 'num_lea"),
        ("class: xgboost.XGBClassifier, params: {max_dept: 3}", "Did you mean 'max_depth'"),
        ("class: XGBClassifier, params: {early_stopping_rounds: 3}", "`early_stopping`"),
        ("class: LGBMClassifier, objective: fair", "for regressors"),
        ("class: LGBMClassifier, objective: focl", "Did you mean 'focal'"),
        ("class: LGBMClassifier, objective: {name: focal, alpha: 2}", "between 0 and 1"),
        ("class: LGBMClassifier, objective: focal, params: {is_unbalance: true}", "void"),
        ("class: LGBMClassifier, early_stopping: {metric: acu}", "Did you mean 'auc'"),
        ("class: LGBMClassifier, early_stopping: {rounds: 0}", "1 or more"),
        ("class: LGBMClassifier, early_stopping: true, params: {boosting: dart}", "dart"),
        ("class: !!python/name:os.system x", "tag"),
    ],
)
def test_a_bad_member_is_refused_with_its_line(train, table, fits, member, message):
    with pytest.raises(InputError, match=rf"models\.yaml, line 4: .*{message}"):
        train(table, GOOD, member)
    assert not fits


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("- a", "must be a mapping"),
        ("target: y", "`models` must list"),
        ("modles: []", "line 1: .*Did you mean 'models'"),
        ("target: y\nmodels: [\n", "line 3: this is not valid YAML"),
        ("metric: acu\nmodels: [{class: SVC}]", "line 1: .*Did you mean 'auc'"),
        ("target: z\nmodels: [{class: SVC}]", "no column 'z' for the YAML file's `target`"),
        ("models: [{class: SVC}]", "`target:`"),
        ("target: y\ndrop: [c]\nmodels: [{class: SVC}]", r"no column 'c' for drop .*line 2"),
        ("a: &a [*a]", "holds itself"),
        ("a: " + "[" * 600, "levels deep"),
        ("#" * (MOST_BYTES + 1), "limit"),
        (b"target: \xe9", "UTF-8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused(write, table, content, message):
    with pytest.raises(InputError, match=message):
        evalkit.prune(write("m.yaml", content), table)


def test_alias_expansion_is_limited(write):
    lines = ["k0: &k0 [x, x]"] + [f"k{n}: &k{n} [*k{n - 1}, *k{n - 1}]" for n in range(1, 35)]
    with pytest.raises(InputError, match="aliases expanded"):
        load(write("m.yaml", "\n".join(lines)))


def test_scalars_follow_yaml_1_2(write):
    root = load(write("m.yaml", "[1e-3, no, 010, 0x1F, 1:30, 2024-13-45, .inf, None, 'None', ~]"))
    expected = [0.001, "no", 10, 31, "1:30", "2024-13-45", float("inf"), None, "None", None]
    assert [node.value for node in root.value] == expected


def test_own_keys_win_over_merged_ones(write):
    root = load(write("m.yaml", "a: &a {x: 1, y: 2}\nb: {x: 3, <<: *a}"))
    assert {key: node.value for key, node in root.value["b"].value.items()} == {"x": 3, "y": 2}


@pytest.mark.parametrize(
    ("member", "options", "message"),
    [
        ("class: Ridge, target_transform: log1p", {}, "above -1"),
        ("class: Ridge", {"metrics": "rmsle"}, "rmsle is undefined here"),
        ("class: Ridge", {"metrics": "auc"}, "members are regressors"),
        ("class: Ridge", {"tolerance": -1}, "tolerance="),
        ("class: Ridge", {"jobs": 0}, "jobs="),
        ("class: Ridge", {"y_pred": "a"}, "`drop`"),
        ("class: Ridge", {"y_true": ["a", "b"]}, "one target column"),
        ("class: SVC", {}, "members are classifiers"),
    ],
)
def test_what_does_not_suit_the_data_is_refused_first(
    train, amounts, fits, member, options, message
):
    with pytest.raises(InputError, match=message):
        train(amounts.assign(y=amounts["y"] - 20), member, **options)
    assert not fits
