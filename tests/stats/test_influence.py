from dataclasses import replace

import numpy as np
import pytest

from benchmarks.populations import draw
from evalkit.metrics import Scorer, parse_metric
from evalkit.options import Uncertainty
from evalkit.predictions import Output
from evalkit.stats import influence, methods
from evalkit.stats.intervals import intervals

OF_CLASSES = ["auc", "gini", "average_precision", "logloss"]
CASES = [(task, name) for task in ("binary", "multiclass", "multilabel") for name in OF_CLASSES]
CASES += [("binary", "calibration_slope"), ("regression", "r2"), ("regression", "rmse")]
CASES += [("regression", "wape")]


@pytest.mark.parametrize(("task", "name"), CASES)
def test_it_is_the_change_when_a_group_weighs_a_little_more(task, name):
    generator, metric = np.random.default_rng(0), parse_metric(name)
    data = draw(generator, task, 800, grouped=True)
    data = replace(data, weights=generator.uniform(0.5, 2, 800))
    output = data.models["noisy"]
    tied = replace(output, scores=output.scores.round(1) * 0.9 + 0.05)

    def value(group, factor):
        weights = np.where(data.groups == group, factor, 1) * data.weights
        return Scorer(replace(data, weights=weights), tied).value(metric)

    changes = [(value(group, 1.001) - value(group, 0.999)) / 0.002 for group in range(8)]
    assert influence.of_units(Scorer(data, tied), metric)[:8] == pytest.approx(changes, rel=1e-4)


def test_many_rows_get_the_interval_that_resamples_would_give(monkeypatch):
    data = draw(np.random.default_rng(0), "binary", 4000)
    scorer, metrics = Scorer(data, data.models["noisy"]), [parse_metric("average_precision")]
    (resampled,) = intervals(scorer, metrics, Uncertainty()).values()
    monkeypatch.setattr(methods, "FEWEST_UNITS", 4000)
    (found,) = intervals(scorer, metrics, Uncertainty()).values()
    assert (resampled.method, found.method) == ("bootstrap", "delta")
    assert found.high - found.low == pytest.approx(resampled.high - resampled.low, rel=0.07)


def test_an_outlier_or_a_rare_class_is_left_to_resampling():
    def method(data, scores, name):
        scorer = Scorer(data, Output(scores))
        return intervals(scorer, [parse_metric(name)], Uncertainty(resamples=20))[name].method

    rows, generator = methods.FEWEST_UNITS, np.random.default_rng(0)
    data = draw(generator, "regression", rows)
    scores = data.models["noisy"].scores
    assert method(data, scores, "rmse") == "delta"
    assert method(data, np.r_[1e3, scores[1:]], "rmse") == "bootstrap"
    rare = replace(draw(generator, "binary", rows), truth=(np.arange(rows) < 10).astype(np.int8))
    assert method(rare, rare.models["noisy"].scores, "average_precision") == "bootstrap"
