import numpy as np
import pytest

from evalkit import InputError
from evalkit.options import Folding
from evalkit.predictions import Categories, Predictions
from evalkit.steps.folds import assign_folds, splits, with_inner_folds
from tests.builders import predictions

TRUTH = np.arange(103) < 21


def rows(**fields):
    return predictions("binary", TRUTH, np.full(103, 0.5), **fields)


def test_folds_are_even_in_size_and_in_each_class():
    folds = assign_folds(rows(), Folding())[0].folds.codes
    for chosen in (folds, folds[TRUTH], folds[~TRUTH]):
        assert np.ptp(np.bincount(chosen, minlength=5)) <= 1


def test_the_seed_settles_the_folds():
    first, again, other = (assign_folds(rows(), Folding(seed=s))[0].folds.codes for s in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_groups_are_never_split():
    groups = np.random.default_rng(0).integers(17, size=103)
    folds = assign_folds(rows(groups=groups), Folding(folds=4))[0].folds.codes
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == {0, 1, 2, 3}


def test_the_files_folds_are_kept_unless_another_count_is_asked_for():
    given = Categories(np.arange(103) % 3, ("a", "b", "c"))
    assert assign_folds(rows(folds=given), Folding())[0].folds is given
    data, notices = assign_folds(rows(folds=given), Folding(folds=4))
    assert (len(data.folds.names), notices[0].code) == (4, "folds_replaced")
    assert assign_folds(rows(folds=given), Folding(folds=0))[0].folds is None


def test_a_class_too_rare_for_the_folds_gets_a_notice():
    (notice,) = assign_folds(rows(), Folding(folds=25))[1]
    assert notice.code == "rare_class"
    assert "21 rows" in notice.message


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"groups": np.arange(103) % 3}, "3 groups cannot fill 5 folds"),
        ({"folds": Categories(np.zeros(103, int), ("0",))}, "only one fold"),
        (
            {"groups": np.arange(103) // 2, "folds": Categories(np.arange(103) % 2, ("0", "1"))},
            "splits 51 groups",
        ),
    ],
)
def test_folds_that_cannot_be_honest_are_refused(fields, message):
    with pytest.raises(InputError, match=message):
        assign_folds(rows(**fields), Folding())


def test_a_split_trains_on_the_other_folds_without_rows_of_weight_0():
    folds = Categories(np.array([0, 1, 2, 0, 1, 2]), ("a", "b", "c"))
    weights = np.array([1, 0, 1, 1, 1, 1.0])
    data = Predictions("regression", np.arange(6.0), {}, weights=weights, folds=folds)
    assert [(s.name, list(s.held_out), list(s.training_rows())) for s in splits(data)] == [
        ("a", [0, 3], [2, 4, 5]),
        ("b", [1, 4], [0, 2, 3, 5]),
        ("c", [2, 5], [0, 3, 4]),
    ]


@pytest.mark.parametrize(("groups", "count"), [(1, 0), (3, 3), (12, 5)])
def test_inner_folds_are_as_many_as_the_groups_allow_and_keep_them_whole(groups, count):
    data = Predictions("regression", np.arange(24.0), {}, groups=np.arange(24) % groups)
    inner = splits(with_inner_folds(data, seed=0))
    assert len(inner) == count
    for split in inner:
        assert not np.isin(data.groups[split.held_out], data.groups[split.training_rows()]).any()


def test_folds_stay_even_when_rows_are_shuffled_in_runs(monkeypatch):
    monkeypatch.setattr("evalkit.steps.folds._SHUFFLED_ROWS", 17)
    truth = np.arange(200) % 4 == 0
    data, _ = assign_folds(predictions("binary", truth, np.zeros(200)), Folding())
    assert np.bincount(data.folds.codes[truth]).tolist() == [10] * 5
    assert np.bincount(data.folds.codes[~truth]).tolist() == [30] * 5
