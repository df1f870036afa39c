"""Cut rows into consecutive blocks of time."""

import numpy as np

from evalkit.errors import listed
from evalkit.flags import Flag
from evalkit.predictions import MULTILABEL, Array, Categories, Predictions
from evalkit.results import Notice


def period_starts(data: Predictions) -> Array:
    """The times at which a block may begin: all of them, less those that would split a group."""
    data = data.drop_zero_weights()
    assert data.times is not None
    times = np.unique(data.times)
    if data.groups is None:
        return times
    ends = np.zeros(data.groups.max() + 1, times.dtype)
    np.maximum.at(ends, data.groups, data.times)
    reach = np.zeros(times[-1] + 1, times.dtype)
    np.maximum.at(reach, data.times, ends[data.groups])
    busy_until = np.maximum.accumulate(reach[times])
    starts = times[np.r_[True, busy_until[:-1] < times[1:]]]
    # Groups of --per that run side by side, as shops do, cannot stay whole and need not.
    side_by_side = data.per and data.per.stands_in and len(starts) < len(np.unique(data.groups))
    return times if side_by_side else starts


def time_blocks(data: Predictions, count: int) -> Categories:
    """Blocks with like numbers of periods. Block 0 is the earliest."""
    assert data.times is not None
    cuts = [block[0] for block in np.array_split(period_starts(data), count)[1:]]
    codes = np.searchsorted(cuts, data.times, side="right").astype(np.int16)
    return Categories(codes, tuple(map(str, range(count))))


def late_classes(data: Predictions) -> list[Notice]:
    """Tell of the classes that the first block lacks, as the first fit cannot learn them."""
    assert data.folds
    if not data.labels:
        return []

    def classes(rows: Predictions) -> Array:
        truth = rows.drop_zero_weights().truth
        return np.flatnonzero(truth.sum(axis=0)) if data.task == MULTILABEL else truth

    late = np.setdiff1d(classes(data), classes(data.take(np.flatnonzero(data.folds.codes == 0))))
    if not len(late):
        return []
    message = (
        f"The first block of time has no row of {listed(data.labels[at] for at in late)}, so "
        f"the earliest fold is fitted without any and may score badly. Fewer {Flag('--folds')} "
        "make longer blocks."
    )
    return [Notice("late_class", message)]
