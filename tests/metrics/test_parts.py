"""Means over groups and over targets, against scoring each part by itself."""

from dataclasses import replace

import numpy as np
import pytest

from evalkit import predictions
from evalkit.metrics import Scorer, parse_metric
from evalkit.metrics.parts import over_parts
from evalkit.metrics.summaries.means import RowMeans
from evalkit.predictions import Grouping, Output, Predictions
from tests.metrics.samples import LAYOUTS, available_metrics, random_sample

NUMERIC = ["rmse", "mae", "medae", "mape", "r2", "pearson", "spearman", "pinball@0.3"]


def grouped(data, codes):
    return replace(data, groups=codes, per=Grouping("g", codes))


def one_by_one(data, metric):
    """The value of each group that has any weight."""
    counted = data.drop_zero_weights()
    plain = replace(counted, per=None, groups=None)
    parts = (plain.take(np.flatnonzero(counted.groups == g)) for g in np.unique(counted.groups))
    return np.array([Scorer(part, part.output).value(metric) for part in parts])


def assert_mean_of_groups(data, metrics):
    scorer = Scorer(data, data.output)
    for metric in metrics:
        values = one_by_one(data, metric)
        defined, spread = values[~np.isnan(values)], scorer.spread(metric)
        expected = defined.mean() if len(defined) else np.nan
        assert scorer.value(metric) == pytest.approx(expected, abs=1e-12, nan_ok=True), metric.name
        assert (spread.groups, spread.undefined) == (len(defined), len(values) - len(defined))
        assert spread.sd == (pytest.approx(defined.std(ddof=1)) if len(defined) > 1 else None)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout.name)
def test_every_metric_is_the_plain_mean_of_its_groups(layout, weighted, monkeypatch):
    monkeypatch.setattr(predictions, "_BATCH_GROUPS", 2)
    rng = np.random.default_rng(weighted)
    codes = rng.permutation(np.repeat([0, 1, 2, 4, 5, 6, 7, 9], [1, 1, 2, 4, 5, 5, 12, 15]))
    sample = random_sample(layout, len(codes), rng)
    if weighted:
        sample = sample.weighted(rng.uniform(0.1, 3, len(codes)) * (rng.random(len(codes)) < 0.8))
    assert_mean_of_groups(grouped(sample.predictions(), codes), available_metrics(layout))


def several_targets(rng, rows=40):
    truth = rng.normal(size=(rows, 3)).round(1) + 5
    models = {"m": Output(truth + rng.normal(size=truth.shape) * [1, 2, 3])}
    return Predictions("regression", truth, models, targets=("a", "b", "c"))


def test_a_summary_with_no_totals_by_group_is_made_for_each_group(monkeypatch):
    monkeypatch.delattr(RowMeans, "group_totals")
    rng = np.random.default_rng(0)
    data = grouped(several_targets(rng), rng.integers(6, size=40))
    for rows in (data, data.one_target(0)):
        assert_mean_of_groups(rows, [parse_metric("rmse")])


@pytest.mark.parametrize("name", NUMERIC)
def test_several_targets_are_averaged_within_each_group(name):
    rng, metric = np.random.default_rng(0), parse_metric(name)
    data = replace(several_targets(rng), weights=rng.uniform(0.5, 2, 40))
    targets = [data.one_target(at) for at in range(3)]
    each = [Scorer(target, target.output).value(metric) for target in targets]
    scorer = Scorer(data, data.output)
    assert scorer.value(metric) == pytest.approx(np.mean(each))
    assert scorer.by_target(metric) == pytest.approx(dict(zip("abc", each, strict=True)))
    assert_mean_of_groups(grouped(data, rng.integers(9, size=40)), [metric])


def test_one_undefined_target_leaves_the_mean_undefined():
    data = several_targets(np.random.default_rng(0))
    data.truth[:, 1] = 2
    found = Scorer(data, data.output).measure(parse_metric("r2"))
    assert found == (None, "for some target, the truth is constant")


def test_a_group_drawn_twice_counts_twice():
    rng = np.random.default_rng(0)
    data = replace(several_targets(rng).one_target(0), weights=rng.uniform(0.5, 2, 40))
    data, rmse = grouped(data, np.arange(40) % 4), parse_metric("rmse")
    times, mean = np.array([[2, 0, 1, 1], [0, 0, 4, 0]]), over_parts(rmse, data)
    drawn = mean.of(mean.prepare(data, data.output).totals(times[:, data.groups] * data.weights))
    assert drawn == pytest.approx(times @ one_by_one(data, rmse) / 4)
