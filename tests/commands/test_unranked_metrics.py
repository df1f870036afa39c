"""Bounds that are too narrow to keep their promise win nothing by their width."""

import numpy as np
import pandas as pd
import pytest

import evalkit


@pytest.fixture
def bounds():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"y_true": random.normal(size=200)})
    for model, reach in {"sound": 0.67, "narrow": 0.3, "wide": 2}.items():
        table[model] = centre = random.normal(0, 0.05, 200)
        table[f"{model}-lo-50"], table[f"{model}-hi-50"] = centre - reach, centre + reach
    return table


def test_the_narrowest_bounds_are_not_marked_as_best(bounds):
    shown = str(evalkit.score(bounds, "width@0.5,coverage@0.5"))
    assert "3 models have width@0.5 from 0.6000 to 4.0000" in shown
    assert "best" not in shown


def test_a_comparison_calls_a_width_lower_and_a_margin_still_fails_a_wider_one(bounds):
    found = evalkit.compare(bounds, "width@0.5", baseline="sound")
    assert [each.verdict for each in found.comparisons] == ["lower", "higher"]
    assert not evalkit.compare(bounds, baseline="sound", max_drop={"width@0.5": 0.5}).passed
