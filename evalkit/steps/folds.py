"""Assign rows to folds, or to blocks of time, and say which rows each fold's fit may learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evalkit.doubts import Doubt
from evalkit.errors import InputError, counted, listed
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.metrics.summaries.base import tally
from evalkit.options import Folding
from evalkit.parallel import thread_map
from evalkit.predictions import MULTILABEL, Array, Categories, Predictions
from evalkit.stats.resampling import units

DEFAULT_FOLDS = 5
_FIRST_BLOCK = "0"
_MANY_GROUPS = 20
"""Fewer groups of --per are fixed ones, such as regions, which new rows will belong to as well."""
_SHUFFLED_ROWS = 1 << 20
"""Rows are shuffled in runs that fit the processor's cache. Every run is dealt to every fold."""


@dataclass(frozen=True)
class Split:
    """One fold's rows, and the rows that a fit to be judged on them may learn from."""

    name: str
    held_out: Array
    _data: Predictions
    _offered: Array | None = None
    """The only rows to learn from, if the user's own splitter chose them."""

    def training_rows(self) -> Array:
        """All other rows, or all earlier ones up to the gap, less those of weight 0.

        An earlier cutoff's forecasts of the times that the fold forecasts are left out too.
        The rows are found on demand, as each fold has most rows.
        """
        weights, times = self._data.weights, self._data.times
        allowed = np.ones(len(self._data), bool) if weights is None else weights > 0
        allowed[self.held_out] = False
        if self._offered is not None:
            allowed &= np.isin(np.arange(len(allowed)), self._offered)
        if times is not None:
            allowed &= times < times[self.held_out].min() - self._data.gap
            if (truth_times := self._data.truth_times) is not None:
                allowed &= truth_times < truth_times[self.held_out].min()
        return np.flatnonzero(allowed)


def splits(data: Predictions) -> list[Split]:
    """A split for each of the data's folds. Every outer and inner fit gets its rows here."""
    folds = data.folds.members() if data.folds else {}
    if data.times is not None:
        folds.pop(_FIRST_BLOCK, None)
    return [Split(name, rows, data) for name, rows in folds.items()]


def given_splits(data: Predictions, pairs: Sequence[tuple[Array, Array]]) -> list[Split]:
    """The splits of a scikit-learn splitter, which gives training rows and then held-out ones."""
    rows, groups = np.arange(len(data)), data.groups
    found = [Split(str(at), rows[held], data, rows[rest]) for at, (rest, held) in enumerate(pairs)]
    if not found or not all(len(s.held_out) and len(s.training_rows()) for s in found):
        raise InputError("cv must give splits, each with rows to train on and rows to hold out.")
    if np.bincount(np.concatenate([split.held_out for split in found])).max() > 1:
        raise InputError(
            "cv holds out some rows more than once, and tuning needs one prediction a row. Use a "
            "splitter such as KFold, GroupKFold or TimeSeriesSplit."
        )
    if any(np.isin(rows[held], rows[rest]).any() for rest, held in pairs):
        raise InputError("cv trains on rows that it holds out. Give each split rows of its own.")
    if groups is not None and any(
        np.isin(groups[split.held_out], groups[split.training_rows()]).any() for split in found
    ):
        raise InputError("cv splits some groups. Give it as a number, or use GroupKFold.")
    return found


def held_out_rows(data: Predictions) -> Array | None:
    """The rows that some split holds out, or None if that is all of them."""
    return np.flatnonzero(data.folds.codes) if data.folds and data.times is not None else None


def held_out_part(data: Predictions) -> Predictions:
    """The data without its first block of time, which has no earlier rows to be predicted from."""
    rows = held_out_rows(data)
    return data if rows is None else data.take(rows)


def with_inner_folds(data: Predictions, seed: int) -> Predictions:
    """The data in new folds, for use within one fit. It has none if the rows are too few."""
    count = min(DEFAULT_FOLDS, _most_folds(data))
    fewest = 2 if data.times is None else 1
    folds = _make_folds(data, count, seed) if count >= fewest else None
    if folds and _leaves_out_earlier_rows(data):
        # A block that the gap leaves nothing to learn from joins the first.
        starved = [int(split.name) for split in _starved(replace(data, folds=folds))]
        codes = np.maximum(folds.codes - len(starved), 0)
        folds = Categories(codes, folds.names[: count + 1 - len(starved)]) if codes.any() else None
    return replace(data, folds=folds)


def _leaves_out_earlier_rows(data: Predictions) -> bool:
    return data.times is not None and (data.gap > 0 or data.truth_times is not None)


def _starved(data: Predictions) -> list[Split]:
    if not _leaves_out_earlier_rows(data):
        return []
    return [split for split in splits(data) if not len(split.training_rows())]


def with_reused_folds(data: Predictions, most: int, seed: int) -> Predictions:
    """The data in its outer folds if 3 to `most` remain, as they may be spans of time.

    Otherwise it gets new inner folds.
    """
    reusable = 3 <= len(splits(data)) <= most and not _starved(data)
    return data if reusable else with_inner_folds(data, seed)


def assign_folds(data: Predictions, folding: Folding) -> tuple[Predictions, list[Notice]]:
    """The data with the folds to cross-fit on, or with none for `--folds 0`."""
    if folding.gap:
        if data.times is None:
            raise InputError(
                f"{Flag('--gap')} is for folds in order of time. Name the column of dates or "
                f"periods with {Flag('--time')}."
            )
        data = replace(data, gap=folding.gap)
    if folding.folds == 0:
        return replace(data, folds=None), []
    notices = []
    if data.folds and data.times is None and folding.folds in (None, len(data.folds.names)):
        folds = data.folds
        notices += _check_fold_column(folds, data)
    else:
        count, available = folding.folds or DEFAULT_FOLDS, _most_folds(data)
        if available < count:
            raise InputError(_too_few(data, available, count))
        if data.folds:
            flag = Flag("--folds", count) if data.times is None else Flag("--time")
            message = f"{flag} replaces the file's {counted(len(data.folds.names), 'fold')}."
            notices.append(Notice("folds_replaced", message))
        folds = _make_folds(data, count, folding.seed)
    data = replace(data, folds=folds)
    if data.times is not None:
        if _starved(data):
            if not data.gap:
                raise InputError(
                    "The windows overlap so far that a fold has no earlier truths to learn from. "
                    f"Give {Flag('--time')} the column of the times that are forecast."
                )
            first = counted(len(np.unique(data.times[folds.codes == 0])), "time")
            raise InputError(
                f"{Flag('--gap', data.gap)} leaves the first fold nothing to learn from, with only "
                f"{first} before it. Pass a smaller gap, or fewer {Flag('--folds')}."
            )
        return data, notices + _late_classes(data)
    return data, notices + _rare_classes(data, len(folds.names))


def _too_few(data: Predictions, available: int, count: int) -> str:
    way_out = f"Pass fewer with {Flag('--folds')}, or {Flag('--folds', '0')} to skip cross-fitting."
    if data.times is None:
        unit = "row" if data.groups is None else "group"
        return f"{counted(available, unit)} cannot fill {count} folds. {way_out}"
    times = len(_period_starts(replace(data, groups=None)))
    if times > count and not (data.per and data.per.stands_in):
        return (
            f"The groups of {Flag('--group')} overlap in time, so no folds can both keep them "
            f"whole and follow {Flag('--time')}. Leave out one of the two."
        )
    return (
        f"{count} folds in order of {Flag('--time')} need {count + 1} periods, as the first is "
        f"only learnt from, and the rows have {available + 1}. {way_out}"
    )


def _most_folds(data: Predictions) -> int:
    """The most folds that the rows could fill."""
    if data.times is not None:
        return len(_period_starts(data)) - 1
    return units(data.drop_zero_weights())


def _make_folds(data: Predictions, count: int, seed: int) -> Categories:
    """Deal out shuffled rows, or whole groups, class by class, so that the folds are alike."""
    if data.times is not None:
        return _time_blocks(data, count + 1)
    deal = _deal_rows if data.groups is None else partial(_deal_groups, data.groups)
    return Categories(deal(_strata(data), count, seed), tuple(map(str, range(count))))


def _deal_rows(strata: Array, count: int, seed: int) -> Array:
    """Each run of rows is shuffled by itself, and goes on with each class where the last ended."""
    kinds, codes = strata + 1, np.empty(len(strata), np.int16)
    runs = [slice(at, at + _SHUFFLED_ROWS) for at in range(0, len(strata), _SHUFFLED_ROWS)]
    size = int(kinds.max()) + 1
    sizes = np.stack([tally(kinds[run], None, size) for run in runs], axis=1).astype(int)
    # Rows that are dealt before those of each class and run, less those in the same run.
    earlier = sizes.cumsum().reshape(sizes.shape) - sizes.cumsum(axis=0)

    def deal(at: int) -> None:
        own = kinds[runs[at]]
        order = np.random.default_rng([seed, at]).permutation(len(own))
        order = order[np.argsort(own[order], kind="stable")]
        turns = np.arange(len(own)) + earlier[:, at].repeat(sizes[:, at])
        codes[runs[at]][order] = turns % count

    list(thread_map(deal, range(len(runs)), len(strata)))
    return codes


def _deal_groups(groups: Array, strata: Array, count: int, seed: int) -> Array:
    group_of_row = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(group_of_row)
    mean_strata = np.bincount(group_of_row, strata) / sizes
    lots = np.random.default_rng(seed).random(len(sizes))
    codes = np.empty(len(sizes), np.int16)
    # There and back again, so that the first fold does not get each round's largest group.
    turns = np.r_[:count, count - 1 : -1 : -1][np.arange(len(sizes)) % (2 * count)]
    codes[np.lexsort((lots, -sizes, mean_strata.round(1)))] = turns
    return codes[group_of_row]


def _strata(data: Predictions) -> Array:
    strata = np.zeros(len(data), np.int16)
    if data.task == MULTILABEL:
        # A row with several labels is dealt out by the rarest of them.
        rarity = len(data) + 1 - data.truth.sum(axis=0)
        strata[:] = np.where(data.truth.any(axis=1), (data.truth * rarity).argmax(axis=1) + 1, 0)
    elif data.labels:
        strata[:] = data.truth
    return strata if data.weights is None else np.where(data.weights > 0, strata, -1)


def _check_fold_column(folds: Categories, data: Predictions) -> list[Notice]:
    weight = np.bincount(folds.codes, data.weights)
    if np.count_nonzero(weight) < 2:
        raise InputError(
            f"The fold column has only one fold. Pass {Flag('--folds', '5')} to make new ones, or "
            f"{Flag('--folds', '0')} to skip cross-fitting."
        )
    if data.groups is not None and not data.groups_inferred:
        fold_of_group = np.empty(data.groups.max() + 1, folds.codes.dtype)
        fold_of_group[data.groups] = folds.codes
        if split := len(np.unique(data.groups[fold_of_group[data.groups] != folds.codes])):
            if data.per and data.per.stands_in:
                return [_about_split_groups(split, data.groups, len(folds.names))]
            raise InputError(
                f"The fold column splits {counted(split, 'group')} of {Flag('--group')} over "
                "several folds. Correct the column, or make new folds with a different count in "
                f"{Flag('--folds')}."
            )
    return []


def _about_split_groups(split: int, groups: Array, folds: int) -> Notice:
    fact = f"The fold column splits {counted(split, 'group')} of {Flag('--per')}"
    if len(np.unique(groups)) < _MANY_GROUPS:
        return Notice("groups_split", f"{fact}, so the values are for new rows of these groups.")
    count = DEFAULT_FOLDS + (folds == DEFAULT_FOLDS)
    return Doubt(
        "groups_split",
        f"{fact}, so a fit would see part of each group that judges it. That suits new rows of "
        f"these groups. To judge it on new groups, make whole folds with {Flag('--folds', count)}.",
        [["--folds", str(count)]],
    )


def _rare_classes(data: Predictions, folds: int) -> list[Notice]:
    if not data.labels:
        return []
    if data.task == MULTILABEL:
        sizes = data.truth.sum(axis=0)
    else:
        sizes = tally(data.truth, None, len(data.labels))
    rare = [label for label, size in zip(data.labels, sizes, strict=True) if 0 < size < folds]
    if not rare:
        return []
    message = (
        f"Too rare for {folds} folds: {listed(rare)}, with as few as "
        f"{counted(int(sizes[sizes > 0].min()), 'row')}. Some folds lack such a class, so their "
        "scores are unsteady."
    )
    return [Notice("rare_class", message)]


def _period_starts(data: Predictions) -> Array:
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


def _time_blocks(data: Predictions, count: int) -> Categories:
    """Blocks with like numbers of periods. Block 0 is the earliest."""
    assert data.times is not None
    cuts = [block[0] for block in np.array_split(_period_starts(data), count)[1:]]
    codes = np.searchsorted(cuts, data.times, side="right").astype(np.int16)
    return Categories(codes, tuple(map(str, range(count))))


def _late_classes(data: Predictions) -> list[Notice]:
    """Tell of the classes that the first block lacks, as the first fit cannot learn them."""
    assert data.folds
    if not data.labels:
        return []

    def classes(rows: Predictions) -> Array:
        truth = rows.drop_zero_weights().truth
        return np.flatnonzero(truth.sum(axis=0)) if data.task == MULTILABEL else truth

    late = np.setdiff1d(classes(data), classes(data.take(splits(data)[0].training_rows())))
    if not len(late):
        return []
    message = (
        f"The first block of time has no row of {listed(data.labels[at] for at in late)}, so "
        f"the earliest fold is fitted without any and may score badly. Fewer {Flag('--folds')} "
        "make longer blocks."
    )
    return [Notice("late_class", message)]
