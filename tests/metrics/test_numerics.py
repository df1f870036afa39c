"""Inputs on which the obvious arithmetic goes wrong."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import evalkit
from evalkit import parallel
from evalkit.metrics import parse_metric
from tests import builders
from tests.metrics.builders import notices, scorer_for, value
from tests.metrics.samples import LAYOUT

EPSILON = np.finfo(float).eps


def exact_r2(truth, predicted):
    truth, predicted = list(map(Fraction, truth)), list(map(Fraction, predicted))
    mean = sum(truth) / len(truth)
    errors = sum((y - p) ** 2 for y, p in zip(truth, predicted, strict=True))
    return float(1 - errors / sum((y - mean) ** 2 for y in truth))


def test_r2_keeps_its_digits_on_targets_near_1e9_whole_and_merged():
    rng, r2 = np.random.default_rng(0), parse_metric("r2")
    truth = 1e9 + rng.normal(size=200)
    predicted = truth + rng.normal(scale=0.5, size=200)
    expected = pytest.approx(exact_r2(truth, predicted), abs=1e-14)
    assert value(scorer_for("regression", truth, predicted), "r2") == expected
    head = scorer_for("regression", truth[:70], predicted[:70])
    tail = scorer_for("regression", truth[70:], predicted[70:])
    assert r2.of(head.totals(r2) + tail.totals(r2)) == expected


@pytest.mark.parametrize(
    ("tn", "fp", "fn", "tp"),
    [(90_000, 10_000, 20_000, 80_000), (4e12, 1e12, 2e12, 3e12), (1e9, 2, 1, 3), (3, 1, 2, 1e9)],
)
def test_mcc_and_kappa_keep_their_digits_on_large_counts(tn, fp, fn, tp):
    tn, fp, fn, tp = cells = [int(count) for count in (tn, fp, fn, tp)]
    scorer = scorer_for("binary", [0, 0, 1, 1], [0, 1, 0, 1], weights=cells)
    mcc = (tp * tn - fp * fn) / math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
    kappa = 2 * (tp * tn - fp * fn) / ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn))
    found = [value(scorer, name) for name in ("mcc", "kappa", "qwk")]
    assert found == pytest.approx([mcc, kappa, kappa], abs=1e-14)


def test_rounding_never_carries_a_perfect_score_past_one():
    rng, truth = np.random.default_rng(0), np.arange(20) % 2
    for _ in range(20):
        scorer = scorer_for("binary", truth, (truth + rng.random(20)) / 2, weights=rng.random(20))
        for name in ("auc", "auc_ovo", "gini", "average_precision"):
            assert 1 - 1e-14 < value(scorer, name) <= 1, name


def test_int8_class_numbers_do_not_overflow():
    layout = replace(LAYOUT["multiclass_labels"], classes=127)
    scorer = scorer_for(layout, [126, 125, 0, 126], decisions=[126, 126, 0, 126])
    assert value(scorer, "balanced_accuracy") == 2 / 3


@pytest.mark.parametrize("sparse", [True, False])
def test_int8_label_matrices_do_not_overflow(sparse):
    layout = replace(LAYOUT["sparse_multilabel"], classes=300, sparse=sparse)
    scorer = scorer_for(layout, [[1] * 300], decisions=[[1] * 200 + [0] * 100])
    assert value(scorer, "f1_samples") == value(scorer, "f1_micro") == 0.8


def test_fractional_weights_that_split_in_two_give_the_middle_of_the_median_gap():
    scorer = scorer_for("regression", [1, 2, 4], [0, 0, 0], weights=[0.1, 0.2, 0.3])
    assert value(scorer, "medae") == 3


@pytest.mark.parametrize(
    ("layout", "truth", "scores"),
    [
        ("binary", [1, 0, 1], [0, 1, 1]),
        ("multiclass", [0, 1, 2], [[0, 1, 0], [1, 1e-300, 0], [0, 0, 1]]),
        ("multilabel", [[1, 1, 0]] * 3, [[0, 0, 1], [0, 0, 1], [1, 1, 0]]),
    ],
)
def test_log_loss_clips_at_epsilon_and_counts_the_rows(layout, truth, scores):
    scorer = scorer_for(layout, truth, scores)
    before = scorer.output.scores.copy()
    assert value(scorer, "logloss") == pytest.approx(-2 * math.log(EPSILON) / 3, abs=1e-13)
    ((code, message),) = notices(scorer, "logloss")
    assert code == "clipped"
    assert message.startswith("For knn, logloss clipped 2 rows ")
    assert np.array_equal(scorer.output.scores, before)


def test_log_loss_says_nothing_of_certain_hits():
    assert notices(scorer_for("binary", [0, 1, 1], [0, 1, 1e-15]), "logloss") == []


@pytest.mark.parametrize(
    ("task", "truth"), [("multiclass", "y_true"), ("multilabel", "red,green,blue")]
)
def test_brier_is_the_same_in_blocks_of_any_size(task, truth, monkeypatch):
    frame = getattr(builders, task)()
    whole = evalkit.score(frame, y_true=truth, metrics="brier").value("brier")
    monkeypatch.setattr(parallel, "_BLOCK_CELLS", 1)
    monkeypatch.setattr(parallel, "_FEWEST_BLOCK_ROWS", 7)
    in_blocks = evalkit.score(frame, y_true=truth, metrics="brier").value("brier")
    assert in_blocks == pytest.approx(whole, rel=1e-12)
