"""--gap keeps the latest times out of every fit in order of time."""

import numpy as np
import pytest
from sklearn.model_selection import TimeSeriesSplit

from evalkit.errors import InputError
from evalkit.estimators.tuning import with_splits
from evalkit.options import Folding
from evalkit.predictions import REGRESSION, Predictions
from evalkit.steps.folds import assign_folds, splits, with_inner_folds, with_reused_folds
from evalkit.training.fit.boosters import early_stopping_rows, rows_to_train_on

TIMES = np.random.default_rng(0).permutation(120) // 2


def folded(gap, times=TIMES):
    data = Predictions(REGRESSION, np.zeros(120), {}, times=times)
    return assign_folds(data, Folding(gap=gap))[0]


def assert_gap(data, gap):
    for split in splits(data):
        wanted = np.flatnonzero(data.times < data.times[split.held_out].min() - gap)
        assert len(wanted)
        assert split.training_rows().tolist() == wanted.tolist()


@pytest.mark.parametrize("gap", [0, 1, 4, 9])
def test_outer_and_inner_fits_stop_the_gap_before_their_fold(gap):
    data = folded(gap)
    assert len(splits(data)) == 5
    assert_gap(data, gap)
    for split in splits(data):
        own = data.take(split.training_rows())
        assert_gap(with_inner_folds(own, 0), gap)
        assert_gap(with_reused_folds(own, 10, 0), gap)
    assert splits(with_inner_folds(own, 0))


def test_early_stopping_keeps_the_gap_too():
    aside = early_stopping_rows(data := folded(3), 0)
    assert TIMES[rows_to_train_on(data, aside)].max() == TIMES[aside].min() - 4


def test_a_splitter_s_gap_is_taken_over():
    data = Predictions(REGRESSION, np.zeros(120), {})
    assert with_splits(data, TimeSeriesSplit(gap=6), data.truth, None, None, 0)[0].gap == 6


@pytest.mark.parametrize(
    ("gap", "times", "message"),
    [(10, TIMES, "only 10 times before it"), (1, None, "--time"), (-1, TIMES, "0 or more")],
)
def test_a_gap_that_cannot_be_kept_is_refused(gap, times, message):
    with pytest.raises(InputError, match=message):
        folded(gap, times)
