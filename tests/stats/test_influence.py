from dataclasses import replace

import numpy as np
import pytest

from benchmarks.populations import draw
from benchmarks.simulate import every_metric
from evalkit.metrics import Scorer, parse_metric
from evalkit.metrics.parts import over_parts
from evalkit.metrics.summaries.confusion import Confusion
from evalkit.options import Uncertainty
from evalkit.predictions import Output
from evalkit.stats import calibration_error, cut_noise, influence, methods
from evalkit.stats.intervals import intervals
from evalkit.stats.resampling import resample

OF_CLASSES = ["auc", "gini", "pauc@0.3", "average_precision", "logloss"]
CASES = [(task, name) for task in ("binary", "multiclass", "multilabel") for name in OF_CLASSES]
CASES += [("binary", "calibration_slope"), ("regression", "r2"), ("regression", "rmse")]
CASES += [("regression", name) for name in ("wape", "pearson", "spearman", "gini")]
CASES += [("binary", name) for name in ("ks", "spearman", "auc_ovo", "observed_expected")]
CASES += [("multiclass", "auc_ovo")]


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
    found = influence.of_units(Scorer(data, tied), over_parts(metric, data))
    assert found[:8] == pytest.approx(changes, rel=1e-4)


OF_DECISIONS = [
    (task, metric.name)
    for metric in every_metric()
    for task in ("binary", "multiclass", "multilabel")
    if metric.summary is Confusion and task in metric.tasks
]


@pytest.mark.parametrize(("task", "name"), OF_DECISIONS)
def test_a_metric_of_decisions_moves_with_each_row_as_its_influence_says(task, name):
    generator, metric = np.random.default_rng(0), parse_metric(name)
    data = replace(draw(generator, task, 1000), weights=generator.uniform(0.5, 2, 1000))
    scorer, nudges = Scorer(data, data.models["noisy"]), 0.001 * np.eye(40, 1000)
    up, down = (scorer.summary(metric).totals(data.weights * (1 + n)) for n in (nudges, -nudges))
    changes = (metric.of(up) - metric.of(down)) / 0.002
    changes -= metric.is_count * scorer.value(metric) / 1000
    assert influence.of_units(scorer, metric)[:40] == pytest.approx(changes, rel=1e-4, abs=1e-9)


@pytest.mark.parametrize("name", ["rmse", "wape"])
@pytest.mark.parametrize("uneven", [False, True])
@pytest.mark.parametrize("fewest", [2000, 5000])
def test_bundles_vary_as_their_rows_do_beside_an_outlier(name, uneven, fewest, monkeypatch):
    generator = np.random.default_rng(0)
    data = draw(generator, "regression", 10_000, grouped=uneven)
    data = replace(data, weights=generator.uniform(0.5, 2, len(data)) if uneven else None)
    output = Output(np.r_[150, data.models["noisy"].scores[1:]])

    def draws():
        return resample([Scorer(data, output)], [parse_metric(name)], Uncertainty())[name]

    of_rows = draws()
    monkeypatch.setattr("evalkit.stats.resampling.FEWEST_BUNDLED", fewest)
    assert not np.array_equal(of_bundles := draws(), of_rows)
    assert of_bundles.std() == pytest.approx(of_rows.std(), rel=0.1)
    assert of_bundles.mean() == pytest.approx(of_rows.mean(), abs=0.2 * of_rows.std())


def test_a_model_resampled_once_serves_each_of_its_pairs():
    data, metrics = draw(np.random.default_rng(0), "binary", 300), [parse_metric("pauc@0.2")]
    fresh, used = ([Scorer(data, output) for output in data.models.values()] for _ in range(2))
    resample(used[1:], metrics, Uncertainty())
    resample(used, [parse_metric("pauc@0.5")], Uncertainty())
    resample(used, metrics, Uncertainty(seed=1))
    together, apart = (resample(each, metrics, Uncertainty())["pauc@0.2"] for each in (fresh, used))
    assert np.array_equal(together, apart)


@pytest.mark.parametrize("name", ["medae", "gain@0.2", "lift@0.1", "ks"])
@pytest.mark.parametrize("uneven", [False, True])
def test_a_metric_read_at_a_cut_gets_the_error_that_resamples_give(name, uneven):
    generator, metric = np.random.default_rng(0), parse_metric(name)
    data = draw(generator, metric.tasks[0], 10_000, grouped=uneven)
    data = replace(data, weights=generator.uniform(0.5, 2, len(data)) if uneven else None)
    scorer = Scorer(data, data.models["noisy"])
    effects = influence.of_units(scorer, metric)
    draws = resample([scorer], [metric], Uncertainty(resamples=300))[name]
    assert influence.standard_error(effects, len(effects)) == pytest.approx(draws.std(), rel=0.2)


def test_a_median_among_ties_is_left_to_resampling():
    data = draw(np.random.default_rng(0), "regression", 5000)
    data, scores = replace(data, truth=data.truth.round()), data.models["noisy"].scores.round()
    assert influence.of_units(Scorer(data, Output(scores)), parse_metric("medae")) is None


@pytest.mark.parametrize("digits", [1, 15])
@pytest.mark.parametrize("uneven", [False, True])
def test_normal_draws_inflate_ks_as_resamples_do(digits, uneven, monkeypatch):
    generator = np.random.default_rng(0)
    data = draw(generator, "binary", 6000, grouped=uneven)
    data = replace(data, weights=generator.uniform(0.5, 2, len(data)) if uneven else None)
    output = Output(data.models["noisy"].scores.round(digits))

    def inflation():
        return cut_noise.ks_inflation(Scorer(data, output), parse_metric("ks"), Uncertainty())

    found = inflation()
    monkeypatch.setattr(cut_noise, "BUNDLES", 10**6)
    assert 0.95 < found / inflation() < 1.12


@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel"])
def test_normal_draws_move_the_bins_of_ece_as_resamples_do(task, monkeypatch):
    generator = np.random.default_rng(0)
    data = replace(draw(generator, task, 6000, grouped=True), weights=generator.random(6000))
    given = Scorer(data, data.models["noisy"]), parse_metric("ece"), Uncertainty(resamples=400)
    found = np.quantile(calibration_error._moves(*given), 0.9)
    monkeypatch.setattr(calibration_error, "BUNDLES", 10**6)
    assert found == pytest.approx(np.quantile(calibration_error._moves(*given), 0.9), rel=0.06)


def test_many_rows_get_the_interval_that_resamples_would_give(monkeypatch):
    data = draw(np.random.default_rng(0), "binary", 4000)
    scorer, metrics = Scorer(data, data.models["noisy"]), [parse_metric("average_precision")]
    monkeypatch.setattr(methods, "FEWEST_UNITS", 4001)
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
