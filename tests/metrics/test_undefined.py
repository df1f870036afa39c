"""Values that do not exist, and what is left out of those that do."""

from dataclasses import replace

import numpy as np
import pytest

from evalkit.metrics import REGISTRY, Measurement, Scorer, parse_metric
from evalkit.predictions import History, Output
from tests.metrics.builders import notices, scorer_for, value
from tests.metrics.samples import LAYOUTS, declared_metrics, random_sample

AVERAGES = [f"{n}_{how}" for n in ("precision", "recall", "f1") for how in ("macro", "weighted")]
NO_LABELS = scorer_for("sparse_multilabel", [[0] * 5], decisions=[[0] * 5])
ALL_NEGATIVE = scorer_for("binary", [0, 0], [0.1, 0.2])
ALL_POSITIVE = scorer_for("binary", [1, 1], [0.9, 0.8])
CONSTANT_TRUTH = scorer_for("regression", [0.1, 0.1, 0.1], [1, 2, 3])
ENDLESS = Scorer(CONSTANT_TRUTH.data, Output(region=np.array([[-np.inf, np.inf]] * 3)))
NO_SCALES = History(np.zeros(3, int), {(1, 1): np.zeros(3), (2, 1): np.zeros(3)})
FLAT = Scorer(replace(CONSTANT_TRUTH.data, history=NO_SCALES), CONSTANT_TRUTH.output)

UNDEFINED = [
    ("auc auc_ovo gini pauc@0.1 youden ks", ALL_NEGATIVE, "the truth has only one class"),
    ("auc auc_ovo gini pauc@0.1 youden ks", ALL_POSITIVE, "the truth has only one class"),
    ("average_precision recall fnr gain@0.1 lift@0.1", ALL_NEGATIVE, "no row is positive"),
    ("precision", scorer_for("binary", [0, 1], [0.1, 0.2]), "no row is predicted positive"),
    ("specificity fpr", ALL_POSITIVE, "no row is negative"),
    ("npv", ALL_POSITIVE, "no row is predicted negative"),
    ("f1 fbeta@2", ALL_NEGATIVE, "no row is positive or predicted positive"),
    ("kappa qwk", ALL_POSITIVE, "truth and predictions are all one class"),
    ("wql", scorer_for("quantiles", [0, 0], [0, 1]), "every truth is 0"),
    ("width", ENDLESS, "an interval has no ends"),
    ("wape", scorer_for("regression", [0, 0], [0, 1]), "every truth is 0"),
    *[
        (
            "observed_expected",
            scorer_for(*case),
            "the predictions add up to 0 or less, or the truth to less than 0",
        )
        for case in [("binary", [0, 1], [0, 0]), ("regression", [-1, -2], [-1, -1])]
    ],
    *[
        (
            "calibration_slope",
            scorer_for("binary", truth, scores),
            "the truth or p is constant, the classes do not overlap, or a p of 0 or 1 is wrong",
        )
        for truth, scores in [
            ([0, 0, 1, 1], [0.1, 0.2, 0.3, 0.4]),
            ([1, 1, 0, 0], [0.1, 0.2, 0.3, 0.4]),
            ([0, 0, 1, 1], [0.1, 0.3, 0.3, 0.4]),
            ([0, 1, 0, 1], [0.3, 0.3, 0.3, 0.3]),
            ([0, 0, 0, 0], [0.1, 0.2, 0.3, 0.4]),
            ([1, 0, 1, 0, 1], [0, 0.1, 0.2, 0.3, 0.4]),
            ([0, 1, 0, 1, 0], [0.1, 0.2, 0.3, 0.4, 1]),
            ([0, 1, 0, 1, 0], [0, 0.1, 0.2, 0.3, 0.4]),
        ]
    ],
    *[
        (name, scorer_for("regression", *rows), parse_metric(name).undefined)
        for name in ("poisson", "gamma", "tweedie@1.5")
        for rows in [([1, 0], [1, 0]), ([1, -1], [1, 1])]
    ],
    ("mase rmsse", FLAT, "each series' history is flat, or has no two values a season apart"),
    ("mase rmsse", CONSTANT_TRUTH, "the series have no history"),
    ("r2 gini", CONSTANT_TRUTH, "the truth is constant"),
    (
        "r2",
        scorer_for("regression", [7, 0.1, 0.1, 0.1], [0, 1, 2, 3], weights=[0, 0.3, 0.7, 1.1]),
        "the truth is constant",
    ),
    ("pearson spearman", CONSTANT_TRUTH, "the truth or the prediction is constant"),
    (
        "pearson spearman",
        scorer_for("regression", [1, 2, 3], [0.1, 0.1, 0.1]),
        "the truth or the prediction is constant",
    ),
    ("rmsle", scorer_for("regression", [-1, 1], [1, 1]), "a truth or prediction is -1 or less"),
    ("rmsle", scorer_for("regression", [1, 1], [1, -2]), "a truth or prediction is -1 or less"),
    ("mape", scorer_for("regression", [0, 1], [1, 1]), "a truth is 0"),
    ("mape", scorer_for("regression", [0, 1], [0, 1]), "a truth is 0"),
    ("mse", scorer_for("regression", [1e200], [0]), "the values are too large for float64"),
    (
        " ".join([*AVERAGES, "precision_micro", "recall_micro", "f1_micro"]),
        NO_LABELS,
        "no label is true, or none is predicted",
    ),
    ("f1_samples", NO_LABELS, "every row has no true and no predicted label"),
    (
        "map@3 ndcg@3 ndcg_exp@3 recall@3",
        scorer_for("ranking", [{}, {}], [["a"], []]),
        "every row has no relevant item",
    ),
    (
        "logloss brier ece miscalibration net_benefit@0.2 calibration_slope",
        scorer_for("binary_raw", [0, 1], [-2, 3]),
        "the scores are not probabilities",
    ),
    ("auc logloss map@3", NO_LABELS, "the model gives no score for each class"),
]
CASES = [(name, scorer, why) for names, scorer, why in UNDEFINED for name in names.split()]


@pytest.mark.parametrize(("name", "scorer", "reason"), CASES, ids=[case[0] for case in CASES])
def test_an_undefined_value_has_its_reason(name, scorer, reason):
    assert scorer.measure(parse_metric(name)) == Measurement(None, reason)


def test_every_declared_reason_has_a_case():
    tried = {(parse_metric(name).formula, reason) for name, _, reason in CASES}
    declared = {key: m for key, m in REGISTRY.items() if m.undefined}
    assert [key for key, m in declared.items() if (m.formula, m.undefined) not in tried] == []


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout.name)
def test_with_no_weight_or_no_rows_all_is_undefined_and_nothing_is_noticed(layout):
    sample, metrics = random_sample(layout, 3, np.random.default_rng(0)), declared_metrics(layout)
    for data, reason in (
        (sample.weighted([0, 0, 0]).predictions(), "every row has weight 0"),
        (sample.predictions().take(slice(0)), "there are no rows"),
    ):
        scorer = Scorer(data, data.output)
        assert scorer.caveats(metrics, "model") == []
        assert {scorer.measure(metric) for metric in metrics} == {Measurement(None, reason)}


def test_a_row_of_weight_zero_makes_nothing_undefined():
    scorer = scorer_for("regression", [0, -5, 1], [1, 1, 3], weights=[0, 0, 2])
    assert value(scorer, "mape") == 2
    assert value(scorer, "rmsle") == pytest.approx(np.log(2), abs=1e-15)


def test_an_undefined_class_counts_zero_in_a_macro_average():
    scorer = scorer_for("multiclass_labels", [0, 0, 1], decisions=[0, 0, 0])
    assert value(scorer, "precision_macro") == (2 / 3 + 0) / 2


def test_an_unused_label_counts_in_a_macro_average_only_as_a_column():
    assert value(scorer_for("multilabel", [[1, 0, 0]], [[1, 0, 0]]), "f1_macro") == 1 / 3
    listed = [[1, 0, 0, 0, 0]]
    assert value(scorer_for("sparse_multilabel", listed, decisions=listed), "f1_macro") == 1


@pytest.mark.parametrize(("truth", "scores"), [([0, 1], [1, 1]), ([1, 1], [0, 1]), ([0], [0])])
def test_mcc_with_an_empty_margin_is_zero(truth, scores):
    assert value(scorer_for("binary", truth, scores), "mcc") == 0


def test_smape_counts_zero_over_zero_as_zero():
    assert value(scorer_for("regression", [0, 0], [0, 5]), "smape") == 1


def test_queries_with_nothing_relevant_are_left_out_and_counted():
    scorer = scorer_for("ranking", [{"a": 1}, {}, {}], [["b", "a"], ["a"], []])
    assert value(scorer, "map@3") == 0.5
    assert notices(scorer, "map@3") == [
        ("rows_left_out", "For knn, map@3 left out 2 rows with no relevant item.")
    ]


def test_rows_with_no_labels_are_left_out_of_f1_samples_and_counted():
    none = [0] * 5
    scorer = scorer_for(
        "sparse_multilabel", [[1, 1, 0, 0, 0], none], decisions=[[1, 0, 0, 0, 0], none]
    )
    assert value(scorer, "f1_samples") == 2 / 3
    assert notices(scorer, "f1_samples") == [
        ("rows_left_out", "For knn, f1_samples left out 1 row with no true and no predicted label.")
    ]


@pytest.mark.parametrize("name", ["auc", "auc_ovo", "gini", "average_precision"])
def test_a_class_with_no_true_row_is_left_out_and_counted(name):
    scorer = scorer_for("multiclass", [0, 1], [[0.6, 0.3, 0.1], [0.2, 0.7, 0.1]])
    assert value(scorer, name) == 1
    ((code, message),) = notices(scorer, name)
    assert code == "classes_left_out"
    assert f"{name} left 1 class " in message


def test_a_label_true_of_every_row_is_left_out_of_auc_but_not_of_average_precision():
    scorer = scorer_for("multilabel", [[1, 1, 0], [1, 0, 1]], [[0.5, 0.9, 0.9], [0.5, 0.1, 0.1]])
    assert value(scorer, "auc") == (1 + 0) / 2
    assert [code for code, _ in notices(scorer, "auc")] == ["classes_left_out"]
    assert value(scorer, "average_precision") == (1 + 1 + 0.5) / 3
    assert notices(scorer, "average_precision") == []
