"""Slices that are scored side by side, against scoring each by itself."""

from dataclasses import replace

import numpy as np
import pytest

import evalkit
from evalkit.commands import slice_rows
from evalkit.commands.result import measured_rows
from evalkit.metrics import Scorer
from evalkit.predictions import Categories
from evalkit.stats.slices import sliced
from tests.metrics.samples import LAYOUTS, available_metrics, random_sample


def assert_same(found, expected):
    assert [replace(row, value=0) for row in found] == [replace(row, value=0) for row in expected]
    for row, twin in zip(found, expected, strict=True):
        assert row.value == pytest.approx(twin.value, abs=1e-12), row


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout.name)
def test_every_metric_has_the_value_or_the_reason_of_its_slice_alone(layout, weighted, monkeypatch):
    monkeypatch.setattr(slice_rows, "_FEWEST_TOGETHER", 1)
    monkeypatch.setattr(slice_rows, "_MOST_TOGETHER", 5)
    rng = np.random.default_rng(weighted)
    codes = rng.permutation(np.repeat([0, 1, 2, 4, 5, 6, 7, 9], [1, 1, 2, 4, 5, 5, 12, 15]))
    sample = random_sample(layout, len(codes), rng)
    if weighted:
        sample = sample.weighted(rng.uniform(0.1, 3, len(codes)) * (rng.random(len(codes)) < 0.8))
    data = replace(sample.predictions(), slices={"part": Categories(codes, tuple("abcdefghij"))})
    parts, metrics = sliced(data, [["part"]]), available_metrics(layout)
    together = slice_rows._small_slices(parts, metrics)
    assert len(together) > 5
    for at, (where, own) in enumerate(parts):
        if len(counted := own.drop_zero_weights()):
            ((name, output),) = counted.models.items()
            alone = measured_rows(name, Scorer(counted, output), metrics, where)
            assert_same(together[at], [*alone])


def test_small_large_and_weightless_slices_keep_their_order(monkeypatch):
    rng = np.random.default_rng(0)
    part = np.append(np.repeat(np.arange(60), 3), np.full(1_200, 30))
    rows = len(part)
    table = {
        "y_true": rng.integers(2, size=rows),
        "a": rng.random(rows),
        "b": rng.normal(size=rows),
    }
    table |= {"part": part, "half": part % 2, "w": np.where(part == 7, 0, rng.random(rows))}

    def results():
        options = {"y_pred": ["a", "b"], "weight": "w", "by": ["part", "half"], "threshold": 0.5}
        return evalkit.score(table, metrics="auc,f1", **options).results

    together = results()
    monkeypatch.setattr(slice_rows, "_FEWEST_TOGETHER", 1_000)
    assert_same(together, results())
