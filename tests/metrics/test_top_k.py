import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import evalkit

TRUTH = np.arange(200) % 5
RANDOM = np.random.default_rng(0)
OLD, NEW = (RANDOM.normal(size=(200, 5)) + lift * np.eye(5)[TRUTH] for lift in (1, 2))


def in_top_two(scores):
    return (np.argsort(-scores)[:, :2] == TRUTH[:, None]).any(axis=1)


def test_equal_scores_earn_what_chance_would():
    result = evalkit.score(y_true=TRUTH, y_pred=np.full((200, 5), 0.2), metrics="accuracy@2")
    assert result.results[0].value == pytest.approx(2 / 5)


def test_the_interval_is_wilsons():
    (row,) = evalkit.score(y_true=TRUTH, y_pred=OLD, metrics="accuracy@2", interval=True).results
    wanted = binomtest(int(in_top_two(OLD).sum()), 200).proportion_ci(method="wilson")
    assert (row.low, row.high) == pytest.approx(wanted)


def test_the_paired_test_is_mcnemars_unless_ties_split_a_mark():
    def compared(old):
        models = {"old": old, "new": NEW}
        return evalkit.compare(y_true=TRUTH, y_pred=models, metrics="accuracy@2").comparisons[0]

    old, new = in_top_two(OLD), in_top_two(NEW)
    assert compared(OLD).p == pytest.approx(binomtest(sum(new > old), sum(new != old)).pvalue)
    assert compared(OLD.round()).method != "mcnemar"


def test_a_huge_relevance_does_not_overflow():
    frame = pd.DataFrame({"q": 1, "y_true": [2000, 1999, 0], "y_pred": [0.2, 0.9, 0.1]})
    assert evalkit.score(frame, "ndcg_exp@1", query="q").results[0].value == pytest.approx(0.5)
