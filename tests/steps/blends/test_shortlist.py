"""Blends of a great many members."""

import numpy as np
import pytest
from scipy.special import expit, softmax

from evalkit import limits
from evalkit.errors import InputError
from evalkit.metrics import parse_metric
from evalkit.steps.blends import default
from evalkit.steps.blends.selection import SelectionOptions, selector
from evalkit.steps.calibration import calibrator
from tests.builders import predictions

LOSS = parse_metric("logloss")
USEFUL = {"m3", "m10", "m17"}


def members(task, probabilities=True):
    generator, classes = np.random.default_rng(0), 2 if task == "binary" else 3
    truth, models = generator.integers(classes, size=500), {}
    for name in (f"m{at}" for at in range(20)):
        logits = generator.normal(size=(500, classes)) + 2 * np.eye(classes)[truth] * (
            name in USEFUL
        )
        if task == "binary":
            logits = logits[:, 1] - logits[:, 0]
            models[name] = expit(logits) if probabilities else 100 * logits
        else:
            models[name] = softmax(logits, axis=1) if probabilities else 100 * logits
    return predictions(task, truth, models, "abc"[:classes], probabilities)


@pytest.mark.parametrize("probabilities", [True, False])
@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_the_pool_keeps_the_useful_of_too_many(task, probabilities, monkeypatch):
    monkeypatch.setattr(limits, "WEIGHED_MODELS", 3)
    data = members(task, probabilities)
    (pool,) = default.flexible_blend(LOSS, data, 0).fit(data).steps
    assert set(pool.inputs) == USEFUL


def test_methods_that_weigh_every_member_refuse_too_many(monkeypatch):
    monkeypatch.setattr(limits, "WEIGHED_MODELS", 19)
    data = members("binary")
    with pytest.raises(InputError, match="A stack takes up to 19 models, and there are 20"):
        calibrator("auto", data, LOSS, 0)
    with pytest.raises(InputError, match="linear takes up to 19 models"):
        selector("linear", SelectionOptions(LOSS)).fit(data)
