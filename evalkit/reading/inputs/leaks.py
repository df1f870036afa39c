"""What would flatter the members of a training table: ids, copies of the target, and drift."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from evalkit.doubts import Doubt
from evalkit.errors import InputError, listed, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.options import Columns
from evalkit.predictions import BINARY, REGRESSION, Array, Predictions
from evalkit.tables.column import Column
from evalkit.tables.dates import dates
from evalkit.tables.names import looks_like_id, name_key

# On fewer rows, chance alone makes these patterns.
_FEWEST_ROWS = 20
_FEWEST_OF_A_CLASS = 5
_NEARLY_ALL = 0.95
_EXPECTED_REPEATS = 10
"""Whole numbers that never repeat are a counter, if chance would give this many repeats."""
_FEWEST_STEPS = 5
_AGREEMENT = 0.999
_SMOOTH_BEND = 0.25
"""Along a smooth curve, most steps differ from the next by less than this share."""
_GLANCE = 100
_MOST_ROWS = 50_000
"""This many rows are enough to show that a feature gives the target away."""

_DATE = re.compile(r"(\d{4}[-/.]\d\d?|\d\d?[-/. ]\w+[-/. ]\d\d|[A-Za-z]{3,9} \d\d?, \d{4}).*")
_DATE_WORDS = {"date", "datetime", "timestamp", "ds"}
_PERIOD_WORDS = {"time", "t", "hour", "day", "week", "month", "quarter", "year", "period", "step"}
_BIRTH = re.compile(r"birth|born|\bdob\b")
_DRIFT_SHARE = 0.05
"""The least share of the target's variance that must lie between periods."""
_DRIFT_CHANCE = 1e-4
_COARSE_PERIODS = 6
_ROWS_A_PERIOD = 10

_ID, _COPY, _SPLIT = "id_like_feature", "target_copy", "split_feature"
_REASONS = {
    _ID: "an id or a counter",
    _COPY: "a copy of the target",
    _SPLIT: "a mark of the training rows",
}


@dataclass(frozen=True)
class UnvouchedFeatures:
    """The features that the user has not vouched for."""

    features: pd.DataFrame
    data: Predictions
    target: str
    splits: Collection[str]
    """The features that mark the training rows."""
    categories: Collection[str]
    """The features that the user calls categories, which are therefore no ids."""
    alone: bool
    """The table has one feature, which is plainly meant as one however well it predicts."""

    def faults(self) -> dict[str, str]:
        """The columns that are no features, each with its notice's code."""
        return {name: code for name in self.features if (code := self._fault(name))}

    def settle(
        self, faults: Mapping[str, str], needed: Collection[str]
    ) -> tuple[list[str], list[Notice]]:
        """The columns to leave out, and the notices and doubts about all.

        Without a column in `needed`, a member would fail or take the wrong one.
        """
        left_out, notices = [name for name in faults if name not in needed], list[Notice]()
        for code, reason in _REASONS.items():
            if names := [name for name in left_out if faults[name] == code]:
                message = f"Left out {listed(names)}: {reason}. To train on one, list it in `keep`."
                notices.append(Notice(code, message))
        doubted = [
            name
            for name, code in faults.items()
            if name in needed and not (code == _ID and _may_be_prose(name, self.features[name]))
        ]
        if doubted:
            cause = f"looks like {_REASONS[faults[doubted[0]]]}, but the members count on it"
            notices.append(_leak(doubted, cause))
        if not self.alone:
            some = slice(None, None, len(self.data) // _MOST_ROWS + 1)
            rest = self.features.iloc[some].drop(columns=list(faults))
            notices += _about_strong_features(rest, self.data.take(some), self.target)
        return left_out, notices

    def _fault(self, name: str) -> str | None:
        column, in_time_order = self.features[name], self.data.times is not None
        if _is_copy(column, self.data):
            return _COPY
        if name in self.splits:
            return _SPLIT
        return _ID if name not in self.categories and _is_id(name, column, in_time_order) else None


def _leak(names: Sequence[str], cause: str) -> Doubt:
    also = f" Check {listed(names[1:])} too." if names[1:] else ""
    message = (
        f"The feature {quoted(names[0])} {cause}.{also} A column that is unknown when predicting "
        "flatters every score: list it under `drop`. If it is known, list it under `keep`."
    )
    return Doubt("leaking_feature", message, (("--ignore", ",".join(names)),))


def _words(name: str) -> set[str]:
    return {*re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())}


def _is_text(column: pd.Series) -> bool:
    return bool(column.dtype == "category")


def _may_be_prose(name: str, column: pd.Series) -> bool:
    return _is_text(column) and not looks_like_id(name)


def _is_id(name: str, column: pd.Series, in_time_order: bool) -> bool:
    if not _is_text(column) and (column.dropna() % 1).any():
        return False
    if (different := column.nunique()) < _FEWEST_ROWS:
        return False
    # Unlike `store_id`, names such as `x` and `uv_index` are as often those of amounts.
    named = looks_like_id(name) and "id" in _words(name)
    if different < _NEARLY_ALL * len(column):
        # What a store sold earlier is known when its later sales are predicted.
        return named and not in_time_order
    return named or _is_text(column) or _is_counter(column.to_numpy())


def _is_counter(values: Array) -> bool:
    rows, span = len(values), np.ptp(values)
    dense = span < 2 * rows or rows**2 / (2 * span) >= _EXPECTED_REPEATS
    return bool(dense and not (values % 1).any() and len(np.unique(values)) == rows)


def _is_copy(column: pd.Series, data: Predictions) -> bool:
    """Whether it has the target's own values, or another name for each of its classes."""
    known = column.notna().to_numpy()
    if _are_relabelled(column, data.truth) or (
        not known.all() and _are_relabelled(column[known], data.truth[known])
    ):
        return True
    if data.task != REGRESSION or _is_text(column):
        return False
    values, truth = column.to_numpy()[known], data.truth[known]
    # One of the two may have been stored as float32.
    equal = np.allclose(values, truth, rtol=1e-6, atol=0)
    return bool(equal and _varies(truth) and _is_as_close(values, truth))


def _is_as_close(values: Array, truth: Array) -> bool:
    """Whether values match the truth to within a tiny share of its spread, and not of its size."""
    return bool(np.abs(values - truth).max() <= (1 - _AGREEMENT) * truth.std())


def _varies(values: Array) -> bool:
    """Whether enough rows differ from the commonest value for a match to be no accident."""
    return bool(len(values) - np.bincount(_codes(values)).max(initial=0) >= _FEWEST_OF_A_CLASS)


def _codes(values: "pd.Series | Array") -> Array:
    """Numbered by first appearance. A gap is a value like any other."""
    return pd.factorize(values, use_na_sentinel=False)[0]


def _are_relabelled(column: pd.Series, truth: Array) -> bool:
    # Nearly every column is cleared by its first rows.
    if not np.array_equal(_codes(column.iloc[:_GLANCE]), _codes(truth[:_GLANCE])):
        return False
    codes = _codes(column)
    repeats = len(codes) >= _FEWEST_OF_A_CLASS * (codes.max(initial=0) + 1)
    return repeats and np.array_equal(codes, _codes(truth)) and _varies(truth)


def _about_strong_features(
    features: pd.DataFrame, data: Predictions, target: str
) -> Iterator[Notice]:
    if len(features) < _FEWEST_ROWS or not _varies(data.truth):
        return
    derived, decisive = list[str](), list[str]()
    for name, column in features.items():
        named_alike = _words(target) <= _words(name)
        if _determines(column.isna(), data.truth) or _follows_from_target(column, data):
            derived.append(name)
        elif _determines(column, data.truth) or _orders_target(column, data):
            (derived if named_alike or _is_text(column) else decisive).append(name)
    if derived:
        yield _leak(derived, "gives the target away by itself, as if it had been made from it")
    if decisive:
        yield Notice("decisive_feature", f"Enough alone to predict the target: {listed(decisive)}.")


def _determines(column: pd.Series, truth: Array) -> bool:
    """Whether knowing the feature's value removes nearly all the errors of guessing the truth."""
    codes = _codes(column)
    if not 0 < codes.max() < len(codes) / _FEWEST_OF_A_CLASS:
        return False
    classes = _codes(truth)
    if codes.max() < classes.max() / 2:
        return False
    pairs = pd.DataFrame({"code": codes, "class": classes}).value_counts(sort=False)
    errors = len(truth) - pairs.groupby("code").max().sum()
    return bool(errors <= 0.01 * (len(truth) - np.bincount(classes).max()))


def _known_numbers(column: pd.Series, truth: Array) -> tuple[Array, Array] | None:
    known = column.notna().to_numpy()
    if _is_text(column) or known.mean() < 0.5:
        return None
    values, truth = column.to_numpy()[known], truth[known]
    return (values, truth) if _varies(values) and _varies(truth) else None


def _follows_from_target(column: pd.Series, data: Predictions) -> bool:
    """Whether it is an amount's logarithm, rounding or the like: it never falls as that rises."""
    if data.task != REGRESSION or not (pair := _known_numbers(column, data.truth)):
        return False
    values, truth = pair
    order = np.argsort(truth)
    steps, ties = np.diff(values[order]), np.diff(truth[order]) == 0
    one_way = steps.min() >= 0 or steps.max() <= 0
    follows = one_way and not steps[ties].any() and np.count_nonzero(steps) >= _FEWEST_STEPS
    return bool(follows) and not _is_swept(values, truth)


def _is_swept(values: Array, truth: Array) -> bool:
    """Whether it was set in even steps, and the target traces a smooth curve along them.

    The target was then made from the feature. Its rank has even steps too, but no smooth curve.
    """
    grid, first = np.unique(values, return_index=True)
    if len(grid) != len(np.unique(truth)):
        return False
    steps, rises = np.diff(grid), np.diff(truth[first])
    even = np.allclose(steps, steps.mean(), rtol=0.05, atol=0)
    return bool(even and np.median(np.abs(np.diff(rises) / rises[1:])) < _SMOOTH_BEND)


def _orders_target(column: pd.Series, data: Predictions) -> bool:
    """Whether one cut parts two classes, or it ranks an amount all but exactly."""
    if data.task not in (BINARY, REGRESSION) or not (pair := _known_numbers(column, data.truth)):
        return False
    values, truth = pair
    if data.task == BINARY:
        low, high = sorted((values[truth == 0], values[truth == 1]), key=np.min)
        return bool(low.max() < high.min())
    ranks = pd.DataFrame({"feature": values, "target": truth}).rank()
    return bool(abs(ranks.corr().iloc[0, 1]) >= _AGREEMENT)


def drift_notices(candidates: Sequence[Column], data: Predictions, flags: Columns) -> list[Notice]:
    """A doubt about the first date among these columns along which the target drifts."""
    if data.times is not None:
        return []
    for column in candidates:
        times = _times(column)
        if times is None or (known := np.flatnonzero(~pd.isna(times))).size < _FEWEST_ROWS:
            continue
        dated, places = data.take(known), np.unique(times[known], return_inverse=True)[1]
        if not _kept_in_periods(dated, places, flags) and _drifts(dated, places):
            return [_drift_doubt(column.name, len(known) < len(times), flags)]
    return []


def _times(column: Column) -> Array | None:
    """The column's dates, or numbers that its name makes times. A birthday is no time of a row."""
    words, preview = _words(column.name), column.table.preview(column.position)
    if _BIRTH.search(name_key(column.name).replace("_", " ")):
        return None
    try:
        if preview.numeric:
            # A `year` or a `time` that repeats is as often a trait, such as a car's year.
            dated = words & _DATE_WORDS or (words <= _PERIOD_WORDS and _is_counter(column.values()))
            return column.numbers() if dated and words else None
        cells = [cell.strip() for cell in preview.cells if cell.strip()]
        return dates(column) if not cells or any(map(_DATE.fullmatch, cells[:20])) else None
    except InputError:
        return None


def _kept_in_periods(data: Predictions, times: Array, flags: Columns) -> bool:
    """Whether the user's own folds or groups already hold out whole stretches of time."""
    own = [data.folds.codes] if data.folds else []
    own += [data.groups] if data.groups is not None and (flags.group or flags.per) else []
    for codes in own:
        spans = pd.Series(times).groupby(codes).agg(["min", "max"]).sort_values("min").to_numpy()
        if (spans[1:, 0] > spans[:-1, 1]).all():
            return True
    return False


def _drifts(data: Predictions, times: Array) -> bool:
    """Whether the target differs between long periods, or short ones, by far more than chance."""
    rows = pd.DataFrame({"time": times, "truth": data.truth})
    if data.groups is not None:
        # A group with one truth is one observation, however many rows it has.
        by_group = rows.groupby(data.groups)
        varied = by_group["truth"].transform("nunique") > 1
        rows = rows[varied | (by_group["time"].rank(method="first") == 1)]
    if data.task == REGRESSION:
        targets = rows[["truth"]].rank()
    else:
        commonest = rows["truth"].value_counts().sort_index().nlargest(_FEWEST_ROWS).index
        targets = pd.DataFrame({label: rows["truth"] == label for label in commonest}, dtype=float)
    place = (rows["time"].rank(method="min") - 1) / len(rows)
    counts = (_COARSE_PERIODS, len(rows) // _ROWS_A_PERIOD)
    return any(_differ_by_period(targets, (place * count).astype(int)) for count in counts)


def _differ_by_period(targets: pd.DataFrame, periods: pd.Series) -> bool:
    """An analysis of variance, summed over the targets' columns."""
    between_df, within_df = periods.nunique() - 1, len(periods) - periods.nunique()
    total = ((targets - targets.mean()) ** 2).to_numpy().sum()
    within = ((targets - targets.groupby(periods).transform("mean")) ** 2).to_numpy().sum()
    if not (between_df and within_df and total):
        return False
    share = 1 - (within / within_df) / (total / (len(periods) - 1))
    ratio = ((total - within) / between_df) / (within / within_df) if within else np.inf
    return bool(share >= _DRIFT_SHARE and fdtrc(between_df, within_df, ratio) < _DRIFT_CHANCE)


def _drift_doubt(name: str, has_gaps: bool, flags: Columns) -> Doubt:
    rival = "--fold" if flags.fold else "--group" if flags.group else "--per" if flags.per else None
    instead = f", in place of {Flag(rival)}" if rival else ""
    message = (
        f"The target drifts along {quoted(name)}, and folds that mix the times let a member learn "
        "from later rows. To predict each period from the earlier ones, name it with "
        f"{Flag('--time')}{instead}."
    )
    way_out = ("--time", name, *["--drop-missing"] * has_gaps)
    return Doubt("drifting_target", message, () if rival else (way_out,))
