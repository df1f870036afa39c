"""What is withheld, what is drawn whole, and how a long tail lengthens an interval."""

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit.stats.paired import Difference
from tests import builders


def with_positives(count):
    return builders.binary(200, ("old", "new")).assign(y_true=(np.arange(200) < count) * 1)


def row(frame, metric, **options):
    return evalkit.score(frame, metric, interval=True, resamples=200, **options).results[0]


@pytest.mark.parametrize("metric", ["auc", "average_precision", "recall", "f1", "mcc", "f1_macro"])
@pytest.mark.parametrize("positives", [4, 5])
def test_a_class_needs_five_rows(metric, positives):
    frame = with_positives(positives)
    assert (row(frame, metric).low is None) == (positives < 5)
    assert (evalkit.compare(frame, metric).comparisons[0].p is None) == (positives < 5)


@pytest.mark.parametrize("metric", ["accuracy", "logloss", "specificity", "f1_micro"])
def test_other_metrics_do_not_rest_on_the_rare_class(metric):
    assert row(with_positives(1), metric).low is not None


def test_identical_predictions_are_equal_however_rare_the_class():
    frame = with_positives(2).assign(new=lambda frame: frame.old)
    assert evalkit.compare(frame, "auc").comparisons[0].p == 1


def test_time_resamples_whole_times():
    generator, day = np.random.default_rng(0), np.arange(400) // 10
    truth = generator.normal(size=400)
    frame = pd.DataFrame(
        {"day": day, "y_true": truth, "y_pred": truth + generator.normal(size=40)[day]}
    )
    assert row(frame, "mae", time="day") == row(frame, "mae", group="day")
    assert row(frame.assign(day=range(400)), "mae", time="day").interval == "bootstrap"


@pytest.mark.parametrize("metric", ["pearson", "spearman"])
def test_a_constant_prediction_shows_no_skill_and_a_constant_truth_is_left_out(metric):
    frame = pd.DataFrame(
        {
            "era": np.repeat([1, 2, 3], 3),
            "y_true": [1.5, 2.5, 3.5] * 2 + [1.5] * 3,
            "y_pred": [1.0, 2, 3, 2, 2, 2, 1, 2, 3],
        }
    )
    assert evalkit.score(frame, metric, per="era").value(metric) == pytest.approx(0.5)


@pytest.mark.parametrize(("floor", "ceiling"), [("recall", "fnr"), ("specificity", "fpr")])
def test_a_ceiling_on_mistakes_takes_a_confidence(floor, ceiling):
    first, second = (
        evalkit.threshold(builders.binary(500), "f1", subject_to=rule, confidence=0.9).steps
        for rule in (f"{floor}>=0.9", f"{ceiling}<=0.1")
    )
    assert first == second


@pytest.mark.parametrize("skew", [-0.6, 0, 0.6])
@pytest.mark.parametrize("value", [-2.5, 2.5])
def test_a_skewed_interval_reaches_zero_at_the_level_of_its_p(value, skew):
    found = Difference(value, 1.0, "delta", 40, skew=skew)
    assert min(map(abs, found.interval(1 - found.p))) == pytest.approx(0, abs=1e-6)
