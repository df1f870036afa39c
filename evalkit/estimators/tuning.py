"""From members and their training rows to what `tune` makes of their out-of-fold predictions."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from evalkit.errors import InputError, counted
from evalkit.findings import Notice
from evalkit.options import Folding
from evalkit.predictions import Categories, Predictions
from evalkit.reading import Reading
from evalkit.schema import Classes, Model, Place, Schema
from evalkit.steps.folds import Split, assign_folds, given_splits, splits
from evalkit.tables.labels import label_key
from evalkit.training.ensemble import absent_classes
from evalkit.training.fit.weights import unweighted_members
from evalkit.training.given import GivenMembers


def with_splits(
    data: Predictions, cv: Any, X: Any, y: Any, groups: Any, seed: int
) -> tuple[Predictions, list[Split]]:
    """The rows, with their times if `cv` only ever predicts later rows, and the splits."""
    if groups is not None:
        data = replace(data, groups=np.unique(np.asarray(groups), return_inverse=True)[1])
    if cv is None or isinstance(cv, Integral):
        count = check_cv(cv).get_n_splits()
        units = len(data) if data.groups is None else data.groups.max() + 1
        if units < count:
            found = counted(units, "sample" if groups is None else "group")
            raise InputError(f"{found} cannot fill {count} folds. Lower cv.")
        data, _ = assign_folds(data, Folding(folds=count, seed=seed))
        return data, splits(data)
    found_splits = given_splits(data, list(check_cv(cv).split(X, y, groups)))
    if all(split.training_rows().max() < split.held_out.min() for split in found_splits):
        # The splitter's own gap, as TimeSeriesSplit has, holds for the folds of tuning too.
        gap = min(split.held_out.min() - split.training_rows().max() - 1 for split in found_splits)
        data = replace(data, times=np.arange(len(data)), gap=int(gap))
    return data, found_splits


def out_of_fold(members: GivenMembers, folds: Sequence[Split]) -> Reading:
    """The held-out rows with each member's predictions, as if they had been read from a file."""
    data, notices = members.data, list[Notice]()
    if members.class_names is not None:
        notices += absent_classes(data, folds)
    if data.weights is not None:
        notices += unweighted_members(
            {name: each for name, each in members.estimators.items() if name not in members.routed}
        )
    codes = np.full(len(data), -1)
    for number, split in enumerate(folds):
        codes[split.held_out] = number
    rows = np.flatnonzero(codes >= 0)
    if left_out := len(data) - len(rows):
        message = (
            f"cv never holds out {counted(left_out, 'row')}, so tuning has the other {len(rows):,}."
        )
        notices.append(Notice("first_block", message))
    # Tuning is judged in the members' folds. In order of time, or given one, it makes its own.
    same_folds = data.times is None and len(folds) > 1
    data = replace(
        data.take(rows),
        models=members.out_of_fold(folds),
        folds=Categories(codes[rows], tuple(s.name for s in folds)) if same_folds else None,
        times=None if data.times is None else np.arange(len(rows)),
    )
    return Reading(data, _schema(data), tuple(notices), index=rows)


def _schema(data: Predictions) -> Schema:
    """The Schema of a table with a column for each member, or for each member and class."""
    headings = {label_key(name): name for name in data.labels or data.targets}
    models = [
        Model(name, Place(0, 0, name))
        if output.scores.ndim == 1
        else Model(name, None, {key: Place(0, 0, f"{name}_{h}") for key, h in headings.items()})
        for name, output in data.models.items()
    ]
    return Schema(
        task=data.task,
        classes=Classes(headings),
        truth=tuple(Place(0, 0, name) for name in data.targets or ["y_true"]),
        targets=data.targets,
        models=tuple(models),
        features=(),
        roles={},
        ids=(),
        stacked_by=None,
        slices={},
        extras={},
        required=(),
        anchor=0,
        lists=False,
        probabilities_for=None,
        scores_only=True,
        threshold=data.threshold,
    )
