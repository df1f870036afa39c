"""A useless, wide interval wins nothing by its coverage."""

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit.errors import InputError


@pytest.fixture
def table():
    columns = {"y_true": np.random.default_rng(0).normal(size=200)}
    for name, half in (("sound", 1.28), ("wide", 50.0), ("narrow", 0.3)):
        columns |= {name: 0.01, f"{name}-lo-80": -half, f"{name}-hi-80": half}
    return pd.DataFrame(columns)


def test_coverage_is_higher_or_lower_and_ranks_nobody(table):
    result = evalkit.compare(table, "coverage@0.8")
    assert [c.verdict for c in result.comparisons] == ["higher", "lower"]
    assert "leaderboard" not in result.to_dict()


@pytest.mark.parametrize("metric", ["coverage@0.8", "coverage"])
def test_score_names_no_best(table, metric):
    result = evalkit.score(table, metric, interval=True)
    assert "best" not in str(result)
    assert "higher is better" not in str(result)
    assert "leaderboard" not in result.to_dict()


def test_a_margin_still_fails_a_drop(table):
    result = evalkit.compare(table, max_drop={"coverage@0.8": 0.05})
    assert [c.verdict for c in result.comparisons] == ["higher", "worse"]
    assert not result.passed


def test_calibrate_says_what_numbers_need(table):
    with pytest.raises(InputError, match=r"coverage.* gives them intervals"):
        evalkit.calibrate(table, y_pred="sound")
