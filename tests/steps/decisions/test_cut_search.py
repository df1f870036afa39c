"""The places where a cut may fall."""

import numpy as np

from evalkit.steps.decisions.cut_search import level_of


def test_each_score_gets_the_highest_level_that_it_reaches():
    scores = np.random.default_rng(0).normal(size=500).round(1)
    levels = np.unique(scores)[5::3]
    expected = np.maximum((scores[:, None] >= levels).sum(axis=1) - 1, 0)
    assert np.array_equal(level_of(scores, levels), expected)
