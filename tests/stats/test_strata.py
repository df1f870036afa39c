"""--strata: a mean over fixed groups, whose error comes from the rows within them."""

import numpy as np
import pandas as pd
import pytest

import evalkit

RANDOM = np.random.default_rng(0)
SUBJECT = np.repeat(["law", "maths", "art"], [500, 300, 100])
RIGHT = RANDOM.random(900) < np.repeat([0.3, 0.6, 0.8], [500, 300, 100])
LABEL = np.arange(900) % 2
TABLE = pd.DataFrame({"subject": SUBJECT, "y_true": LABEL, "y_pred": LABEL ^ ~RIGHT, "hit": RIGHT})


@pytest.mark.parametrize("asked", [{"metrics": "accuracy", "y_pred": "y_pred"}, {"value": "hit"}])
def test_the_interval_is_that_of_the_rows_within_strata(asked):
    parts = TABLE.groupby("subject").hit
    (row,) = evalkit.score(TABLE, strata="subject", interval=True, **asked).results
    assert row.value == pytest.approx(parts.mean().mean())
    width = 2 * 1.96 * np.sqrt((parts.var() / parts.size()).sum()) / 3
    assert row.high - row.low == pytest.approx(width, rel=0.06)


def test_a_stratum_of_one_row_leaves_no_interval():
    (row,) = evalkit.score(TABLE[:501], value="hit", strata="subject", interval=True).results
    assert row.no_interval == "a stratum has only one row"


def test_shards_give_the_value_of_one_file(tmp_path):
    for at in range(2):
        TABLE[at::2].to_csv(tmp_path / f"part-{at}.csv", index=False)
    found = evalkit.score(tmp_path, value="hit", strata="subject").value("hit")
    assert found == pytest.approx(TABLE.groupby("subject").hit.mean().mean())


@pytest.mark.parametrize("metric", ["mae", "rmse"])
@pytest.mark.parametrize("wild", [0, 100, 1e12])
def test_a_drop_in_one_stratum_fails_however_wild_a_row_is(metric, wild):
    truth, noise = np.random.default_rng(1).normal(size=(2, 900))
    old, new = truth + noise, truth + noise * np.where(SUBJECT == "art", 2, 1)
    new[0] += wild
    arrays = {"y_true": truth, "y_pred": {"old": old, "new": new}, "strata": SUBJECT}
    assert not evalkit.compare(**arrays, max_drop={metric: 0.1}, resamples=100).passed
    assert wild or evalkit.compare(**arrays, max_drop={metric: 0.35}, resamples=100).passed
