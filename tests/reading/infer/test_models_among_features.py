"""Every model of a table is read, and none of its features."""

import numpy as np
import pandas as pd
import pytest

from evalkit import InputError

ROWS = 120
_random = np.random.default_rng(0)
CLASSES = _random.permutation(np.arange(ROWS) % 2)
AMOUNTS = _random.normal(100, 25, ROWS).round(1)
DUMMY = _random.integers(0, 2, ROWS)


def chances(seed):
    noise = np.random.default_rng(seed).normal(size=ROWS)
    return 1 / (1 + np.exp(1 - 2 * CLASSES - noise))


def forecast(seed):
    return AMOUNTS + np.random.default_rng(seed).normal(0, 8, ROWS)


DECISIONS = (chances(1) > 0.5) * 1


@pytest.fixture
def read(score):
    """The truth, and then the columns of the models."""

    def read(columns, **options):
        found = score(pd.DataFrame(columns).to_csv(index=False), **options).to_dict()["read"]
        return [*found["truth"], *(name for model in found["models"].values() for name in model)]

    return read


@pytest.mark.parametrize(
    ("name", "is_model"),
    [("oof_rank_ensemble", True), ("oof_rank", True), ("oof_rf_rank", False), ("oof_std", False)],
)
def test_a_qualifier_may_say_how_a_model_was_made(name, is_model, read):
    table = {"y_true": CLASSES, "oof_rf": chances(1), "oof_lr": chances(2), name: chances(3)}
    assert (name in read(table)) == is_model


@pytest.mark.parametrize("main", ["y_pred", "predicted"])
def test_a_column_named_after_a_method_is_a_model_beside_any_prediction(main, read):
    table = {"y_true": AMOUNTS, main: forecast(1), "y_pred_naive": forecast(2), "open": forecast(3)}
    assert read(table) == ["y_true", main, "y_pred_naive"]
    assert read(table, y_pred=main) == ["y_true", main]


def test_a_name_that_says_what_is_predicted_suggests_no_other_models(read):
    table = {"y_true": CLASSES, "usage": chances(2), "churn_probability": chances(1)}
    assert read(table, require="auc>0.5") == ["y_true", "churn_probability"]


def test_features_before_the_truth_do_not_block_a_gate(read):
    table = {"usage": chances(2), "share": AMOUNTS / 500, "y_true": CLASSES, "rf_prob": chances(1)}
    assert read(table, require="auc>0.5") == ["y_true", "rf_prob"]


def test_the_only_classes_beside_the_probabilities_of_methods_are_the_truth(read):
    table = {"isFraud": CLASSES, "lgb": chances(1), "xgb": chances(2)}
    assert read(table) == ["isFraud", "lgb", "xgb"]


def test_the_last_column_before_the_predictions_is_the_truth_if_they_follow_it_alone(read):
    table = {"male": DUMMY, "stroke": CLASSES, "Predicted": DECISIONS}
    assert read(table) == ["stroke", "Predicted"]


@pytest.mark.parametrize(
    "features",
    [{"smoker": CLASSES, "male": DUMMY}, {"cp_typical": DUMMY, "cp_silent": CLASSES}],
    ids=["not the last", "one of a set of dummies"],
)
def test_a_feature_that_the_predictions_follow_is_no_truth(features, refusal):
    table = pd.DataFrame({**features, "Predicted": DECISIONS})
    assert "no column 'y_true'" in refusal(table.to_csv(index=False))


def test_the_logarithm_of_the_truth_and_its_prediction_are_passed_over(read):
    logs = {"actual_log": np.log(AMOUNTS), "predicted_log": np.log(forecast(1))}
    table = {**logs, "actual_price": AMOUNTS, "predicted_price": forecast(1)}
    assert read(table) == ["actual_price", "predicted_price"]


@pytest.mark.parametrize("name", ["pred_VAR", "pred_max_depth5", "Theta"])
def test_a_forecast_among_several_is_a_model_whatever_else_its_name_says(name, read):
    table = {"y_true": AMOUNTS, "pred_a": forecast(1), "pred_b": forecast(2), name: forecast(3)}
    table |= {"pred_upper": forecast(1) + 9, "pred_std": chances(1)}
    assert read(table) == ["y_true", "pred_a", "pred_b", name]


def test_a_variant_of_y_pred_is_a_model_but_its_bounds_and_copies_are_not(read):
    table = {"y_true": AMOUNTS, "y_pred": forecast(1), "y_pred_tuned": forecast(2)}
    table |= {"y_pred_lower": forecast(1) - 9, "y_pred_rounded": forecast(1).round(1)}
    assert read(table) == ["y_true", "y_pred", "y_pred_tuned"]


@pytest.mark.parametrize("name", ["pred_low_lr", "pred_lag_model", "new_model", "challenger_v2"])
def test_a_rival_is_gated_whatever_else_its_name_says(name, read):
    table = {"y_true": CLASSES, "y_pred": chances(1), name: chances(2)}
    assert read(table, require="auc>0.5") == ["y_true", "y_pred", name]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("pred_max_depth8", chances(2)),
        ("pred_std_scaler", chances(2)),
        ("challenger", 1 - chances(1)),
        ("xgb", AMOUNTS),
    ],
)
def test_a_gate_passes_over_no_column_that_is_named_as_a_rival(name, values, read):
    table = {"y_true": CLASSES, "y_pred": chances(1), name: values}
    with pytest.raises(InputError, match=f"would not judge '{name}'"):
        read(table, require="auc>0.5")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("pred_std", chances(2) / 9),
        ("rf_pred_std", chances(2) / 9),
        ("rf_pred_upper", (1 + chances(1)) / 2),
        ("pred_std_dev", chances(2) / 9),
        ("prediction_interval_width", chances(2) / 9),
        ("new", DUMMY),
        ("device_model", DUMMY + 7),
        (".hat", chances(2) / 9),
    ],
)
def test_figures_about_a_model_and_features_block_no_gate(name, values, read):
    table = {"y_true": CLASSES, "rf_pred": chances(1), name: values}
    assert read(table, require="auc>0.5") == ["y_true", "rf_pred"]


def test_a_model_that_is_upside_down_is_no_class_column_of_its_rival(values):
    table = pd.DataFrame({"y_true": CLASSES, "prod": chances(1), "new": 1 - chances(1)})
    found = values(table, "auc")
    assert found["prod"] > 0.8
    assert found["new"] == pytest.approx(1 - found["prod"])


@pytest.mark.parametrize("classes", [["No", "Yes"], ["a", "b", "c"]])
def test_a_confidence_beside_a_list_of_probabilities_is_no_model(classes, score):
    names, truth = np.array(classes), np.arange(ROWS) % len(classes)
    shares = np.random.default_rng(0).random((ROWS, len(names))) + np.eye(len(names))[truth] / 2
    shares /= shares.sum(axis=1, keepdims=True)
    table = {
        "y_true": names[truth],
        "predicted_label": names[shares.argmax(axis=1)],
        "probability": shares.max(axis=1),
        "probabilities": [str(row) for row in shares.tolist()],
    }
    (found,) = score(pd.DataFrame(table), "logloss", require="logloss<2").results
    assert found.value == pytest.approx(-np.log(shares[np.arange(ROWS), truth]).mean())


def test_a_pipelines_label_and_score_leave_the_target_as_the_truth(read):
    labels = [f"LABEL_{decision}" for decision in DECISIONS]
    table = {"target": CLASSES, "label": labels, "score": np.maximum(chances(1), 1 - chances(1))}
    assert read(table) == ["target", "label", "score"]


def test_a_constant_setting_and_a_date_are_no_rivals_to_the_truth(read):
    table = {"churn": CLASSES, "churn_prediction": chances(1), "positive_class": 1}
    assert read(table) == ["churn", "churn_prediction"]
    days = pd.date_range("2024-01-01", periods=ROWS)
    table = {"forecast_date": days, "target_date": days + pd.Timedelta(days=7), "y": AMOUNTS}
    assert read(table | {"yhat": forecast(1)}) == ["y", "yhat"]


@pytest.mark.parametrize("truth", ["{}", "true_{}", "{} Actual"])
@pytest.mark.parametrize(
    ("model", "flagged"),
    [("{}_pred", False), ("Predicted {}", False), ("lgb_{}_oof", False), ("{}_mine", True)],
)
def test_several_targets_meet_their_predictions_by_name(truth, model, flagged, value):
    truths = {truth.format("price"): AMOUNTS, truth.format("price_net"): 3 * AMOUNTS}
    models = {model.format("price_net"): 3 * forecast(1), model.format("price"): forecast(1)}
    options = {"y_true": [*truths], "y_pred": [*models] if flagged else None}
    expected = 2 * np.abs(AMOUNTS - forecast(1)).mean()
    assert value(pd.DataFrame(truths | models), "mae", **options) == expected


def test_targets_whose_names_settle_nothing_keep_the_order_given(value):
    table = {"price": AMOUNTS, "price_sqft": AMOUNTS[::-1]}
    models = {"pred_price": AMOUNTS + 1, "pred_price_per_m2": AMOUNTS[::-1] + 1}
    assert value(pd.DataFrame(table | models), "mae", y_true=[*table], y_pred=[*models]) == 1


def test_the_model_of_a_car_is_a_feature_or_a_truth(read):
    table = {"y_true": AMOUNTS, "rf_pred": forecast(1), "car_model": 108 + 100 * DUMMY}
    assert read(table) == ["y_true", "rf_pred"]
    cars = np.array(["golf", "polo"])
    table = {"car_model": cars[CLASSES], "predicted_car_model": cars[DECISIONS]}
    assert read(table) == [*table]
