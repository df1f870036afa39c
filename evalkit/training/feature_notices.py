"""Notices about features that are legal, but probably should not be features."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from evalkit.errors import counted, listed
from evalkit.predictions import BINARY, REGRESSION, Array, Predictions
from evalkit.results import Notice
from evalkit.tables.names import looks_like_id
from evalkit.training.fit.preprocessing import text_features

# On fewer rows, chance alone makes such patterns.
_FEWEST_ROWS = 20
_MOST_ROWS = 50_000
_NEARLY_ALL = 0.95
_AGREEMENT = 0.999


def about_features(features: pd.DataFrame, data: Predictions) -> Iterator[Notice]:
    if constant := [name for name, column in features.items() if column.nunique(dropna=False) < 2]:
        yield Notice(
            "constant_feature", f"The same in every row, so of no use: {listed(constant)}."
        )
    if len(features) < _FEWEST_ROWS:
        return
    if ids := [name for name, column in features.items() if _is_id(name, column)]:
        yield Notice(
            "id_like_feature",
            f"{_look(ids)} like an id, not a feature. Name such a column with --id or --group, or "
            "list it under `drop`.",
        )
    some = slice(None, None, len(features) // _MOST_ROWS + 1)
    sample = data.take(some)
    if copies := [
        name for name, column in features[some].items() if _reveals_target(column, sample)
    ]:
        yield Notice(
            "target_copy",
            f"{_look(copies)} like a copy of the target, which would flatter every score. "
            "If such a column is unknown when predicting, list it under `drop`.",
        )


def _look(names: list[str]) -> str:
    return f"{listed(names)} {'looks' if len(names) == 1 else 'look'}"


def _is_id(name: str, column: pd.Series) -> bool:
    different = column.nunique()
    if column.dtype != "category" and (column.dropna() % 1).any():
        return False
    if looks_like_id(name) and different >= _FEWEST_ROWS:
        return True
    if column.dtype == "category":
        return different >= _NEARLY_ALL * len(column)
    # Amounts can all differ too, but are not sorted or packed like a counter.
    counts_up = column.is_monotonic_increasing or column.max() - column.min() < 2 * len(column)
    return different == len(column) and counts_up


def _reveals_target(column: pd.Series, data: Predictions) -> bool:
    codes = pd.factorize(column, use_na_sentinel=False)[0]
    truth = pd.factorize(data.truth)[0]
    if codes.max() == 0 or truth.max() == 0:
        return False
    if codes.max() < len(codes) / 5 and _determines(codes, truth):
        return True
    known = column.notna().to_numpy()
    if column.dtype == "category" or known.mean() < 0.5:
        return False
    values, target = column.to_numpy()[known], data.truth[known]
    if np.ptp(values) == 0 or np.ptp(target) == 0:
        return False
    if data.task == BINARY:
        low, high = sorted((values[target == 0], values[target == 1]), key=np.min)
        return min(len(low), len(high)) >= _FEWEST_ROWS / 2 and low.max() < high.min()
    ranks = pd.DataFrame({"feature": values, "target": target}).rank()
    return data.task == REGRESSION and abs(ranks.corr().iloc[0, 1]) >= _AGREEMENT


def _determines(codes: Array, truth: Array) -> bool:
    """Whether knowing the feature's value removes nearly all the errors of guessing the truth."""
    commonest = pd.DataFrame({"code": codes, "truth": truth}).value_counts().groupby("code").max()
    blind_errors = len(truth) - np.bincount(truth).max()
    return len(truth) - commonest.sum() <= 0.01 * blind_errors


def about_new_rows(new: pd.DataFrame, known: pd.DataFrame) -> Iterator[Notice]:
    unseen = {
        name: rows
        for name in text_features(known)
        if (rows := (new[name].notna() & ~new[name].isin(known[name].cat.categories))).any()
    }
    if unseen:
        count = int(np.logical_or.reduce(list(unseen.values())).sum())
        yield Notice(
            "unseen_categories",
            f"In {counted(count, 'test row')}, {listed(unseen)} has a category that training "
            "never saw. It counts as none of the known ones.",
        )
