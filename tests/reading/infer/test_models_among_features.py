"""Every model of a table is read, and none of its features."""

import numpy as np
import pandas as pd
import pytest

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
