"""Members' correlations, and how signed weights are shown."""

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit.commands.fitting import members as module
from evalkit.predictions import MULTICLASS, REGRESSION, Output, Predictions
from evalkit.report.charts import charts_of
from evalkit.report.layouts.ensemble import members


def section(scores, weights=None, task=REGRESSION, kept=None):
    rows = len(next(iter(scores.values())))
    models = {name: Output(own) for name, own in scores.items()}
    return module.correlations(
        Predictions(task, np.zeros(rows), models, weights=weights), kept or {}
    )


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


def test_weights_count_as_repeated_rows_at_any_scale(monkeypatch):
    monkeypatch.setattr(module, "_BLOCK_CELLS", 21)
    a, b, c = noise(3, 50).cumsum(axis=0)
    weights = np.arange(50) % 4
    found = section({"a": a * 1e200, "b": b + 1e6, "c": c * 1e-200}, weights.astype(float))
    expected = pd.DataFrame({"a": a, "b": b, "c": c}).loc[np.arange(50).repeat(weights)].corr()
    assert len(found.entries) == 3
    for first, second, value in found.entries:
        assert value == pytest.approx(expected.loc[first, second], abs=1e-9)


def test_a_member_that_is_constant_on_the_rows_that_count_is_left_out():
    a, b = noise(2, 30)
    flat = np.r_[5, np.full(29, 0.1)]
    found = section({"a": a, "flat": flat, "b": b}, np.r_[0, np.ones(29)])
    assert [pair[:2] for pair in found.entries] == [("a", "b")]
    assert section({"a": a, "flat": np.full(30, 0.1)}).to_dict() == {"correlations": []}


def test_sharing_the_class_frequencies_is_no_likeness():
    a, b = 0.01 * noise(2, 500, 3) + [0.8, 0.1, 0.1]
    assert abs(section({"a": a, "b": b}, task=MULTICLASS).entries[0].correlation) < 0.1


def test_the_closest_pairs_are_listed_and_families_are_drawn_together():
    families, own = noise(33, 200)[:3], noise(33, 200)[3:]
    scores = {f"{'xyz'[at % 3]}{at}": families[at % 3] + 0.3 * own[at] for at in range(30)}
    found = section(scores, kept={"z29": -1.0})
    every = np.corrcoef(list(scores.values()))[np.triu_indices(30, 1)]
    assert [pair.correlation for pair in found.entries] == pytest.approx(np.sort(every)[::-1][:100])
    assert "z29" in found.members
    assert np.count_nonzero(np.diff([ord(name[0]) for name in found.members])) == 2


def test_a_report_shows_a_negative_weight_and_a_copy():
    y, shared, own, other = noise(4, 300)
    a = y + shared + 0.1 * own
    frame = pd.DataFrame({"y_true": y, "other": other, "a": a, "copy": a, "b": 0.2 * y + shared})
    result = evalkit.tune(frame, "rmse")
    assert result.to_dict()["correlations"][0] == {"a": "a", "b": "copy", "correlation": 1}
    table = members(result)
    assert table.notes == ["a and copy are near copies (correlation 1.0000)."]
    bars = {row[0].text: row[-1].text.split("│") for row in table.rows}
    assert set(list(bars)[:2]) == {"a", "b"}
    assert ["█" in side for side in bars["b"] + bars["a"]] == [True, False, False, True]
    assert "Correlation of the members" in [chart.title for chart in charts_of(result)]
