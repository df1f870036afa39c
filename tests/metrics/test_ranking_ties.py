"""Without items, tied scores earn the mean over their orders."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import evalkit

METRICS = ["mrr", "ndcg", "map_trec"] + [
    f"{name}@{k}"
    for name in ("map", "map_trec", "ndcg", "precision", "recall", "mrr")
    for k in (1, 3, 9)
]


def values(frame, **options):
    return [row.value for row in evalkit.score(frame, METRICS, query="q", **options).results]


@pytest.mark.parametrize("seed", range(8))
def test_ties_earn_the_mean_over_every_naming_of_the_items(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "q": np.repeat([0, 1, 2], 5),
            "y_true": random.choice([0, 0, 1, 2], 15),
            "y_pred": random.integers(0, 1 + seed % 3, 15) / 4,
        }
    )
    names = np.array([np.tile(order, 3) for order in permutations(range(5))])
    copies = pd.concat([frame] * len(names)).assign(item=names.ravel())
    copies["q"] += 3 * np.repeat(np.arange(len(names)), 15)
    assert values(frame.sample(frac=1, random_state=seed)) == pytest.approx(
        values(copies, item="item"), abs=1e-12
    )


def test_a_run_with_nothing_relevant():
    frame = pd.DataFrame({"q": [1, 1], "y_true": [0, 0], "y_pred": [0.5, 0.5]})
    assert evalkit.score(frame, "mrr", query="q").results[0].value == 0


def test_each_file_ranks_its_own_rows():
    frame = pd.DataFrame({"q": [1, 1, 2, 2], "y_true": [1, 0, 0, 1], "y_pred": [0.9, 0.1] * 2})
    result = evalkit.score(
        [frame, frame[::-1].assign(y_pred=[0.9, 0.1, 0.1, 0.9])], "mrr", query="q"
    )
    assert [row.value for row in result.results] == [0.75, 1]
    with pytest.raises(evalkit.InputError, match="item="):
        evalkit.score([frame, frame[1:]], "mrr", query="q")
