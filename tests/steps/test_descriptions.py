"""A step says what it is, so that nothing else needs to know its kind."""

import pytest

import evalkit
from evalkit.steps.blends.mean import Blend
from evalkit.steps.blends.ridge import Linear
from evalkit.steps.calibration.common import Link
from evalkit.steps.calibration.curves import Power
from evalkit.steps.calibration.stacking import LogisticStack
from evalkit.steps.decisions.binary import Threshold
from evalkit.steps.decisions.cuts import Cuts
from evalkit.steps.decisions.labels import Thresholds
from evalkit.steps.decisions.multipliers import Multipliers
from evalkit.steps.per_column import StepPerClass
from tests import builders


@pytest.mark.parametrize(
    ("step", "text"),
    [
        (Threshold(0.123456789), "threshold 0.123456789"),
        (Cuts((0.5, 1.5, 2.5), (0, 1, 2, 3)), "cuts 0.5, 1.5 and 1 more"),
        (Thresholds({"cat": 0.2, "dog": 0.7}), "thresholds cat=0.2, dog=0.7"),
        (Thresholds({"cat": 0.2, "dog": 0.2}), "threshold 0.2 for every label"),
        (Multipliers({"cat": 1.0, "dog": 1.0}), "the top class"),
        (Linear({"a": 0.5, "b": 0.00028}, 1.0, False), "a 0.50, b 0.00028, intercept 1"),
        (Blend({"a": 0.5, "b": 0.5}), "a, b"),
        (Blend({"a": 0.25, "b": 0.75}), "b 0.75, a 0.25"),
        (Power(1.23456), "power (exponent=1.235)"),
        (StepPerClass({"cat": Power(2.0), "dog": Power(3.0)}), "power for each class"),
        (LogisticStack({"a": Link(logit=True)}, 0.5, (1.0,)), "stack-logistic"),
    ],
)
def test_a_step_is_described_in_a_line(step, text):
    assert step.in_words(most=2) == text


def test_only_a_weighted_mean_has_member_weights():
    assert Blend({"a": 0.25, "b": 0.75}).member_weights == {"a": 0.25, "b": 0.75}
    assert Threshold(0.5).member_weights == {}


def test_expected_cuts_of_grades_have_few_digits():
    fit = evalkit.threshold(builders.ordinal(), metrics="qwk", method="expected", folds=0)
    cuts = fit.steps[-1]["cuts"]
    assert list(cuts) == [round(cut, 5) for cut in cuts]
