"""Check the members and the features against the data, before anything is fitted."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from evalkit.errors import InputError, counted, listed, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.metrics import Metric, Scorer
from evalkit.predictions import BINARY, REGRESSION, Output
from evalkit.reading import Reading
from evalkit.reading.infer.task import checked_task
from evalkit.tables.names import name_key
from evalkit.training.config.blueprints import Blueprint, Builder, settings_in
from evalkit.training.config.estimators import errors_at, positional_parameter
from evalkit.training.config.imports import Importer
from evalkit.training.config.members import Member
from evalkit.training.config.models_file import Config
from evalkit.training.config.objectives import SurrogateLoss
from evalkit.training.fit.preprocessing import picks_columns, text_features
from evalkit.training.fit.weights import unweighted_members


def checked_members(
    config: Config, reading: Reading, metric: Metric
) -> tuple[dict[str, Member], list[Notice]]:
    """Check the members, and give `metric` to those whose early stopping names none."""
    data = reading.data.drop_zero_weights()
    if data.task != REGRESSION and np.ptp(data.truth) == 0:
        only = quoted(data.labels[data.truth[0]])
        raise InputError(f"Every row's truth is {only}. Training needs two classes.")
    _check_metric(metric, reading, config.classifies)
    labels = data.labels if config.classifies else ()
    builder = Builder(config.importer, 0, labels, range(len(labels)))
    members, estimators = {}, {}
    for name, member in config.members.items():
        if member.stopping and not member.stopping.metric:
            member = replace(member, stopping=member.stopping.on(metric))
        with errors_at(config.nodes[name], name), warnings.catch_warnings(action="ignore"):
            estimator = builder.build(member.estimator)
            _check_member(name, member, reading)
            if member.scale and picks_columns(estimator):
                raise InputError("scale would be void: put a scaler in the ColumnTransformer.")
            if (text := text_features(reading.features)) and not picks_columns(estimator):
                _check_positions(member.estimator, config.importer, text)
        members[name], estimators[name] = member, estimator
    return members, [] if data.weights is None else unweighted_members(estimators)


def _check_member(name: str, member: Member, reading: Reading) -> None:
    data = reading.data.drop_zero_weights()
    if name_key(name) in map(name_key, reading.id_names):
        raise InputError("the name is also the id column's. Choose another.")
    if member.log_target and (lowest := data.true_values().min()) <= -1:
        raise InputError(f"log1p needs a target above -1, and the lowest is {lowest:g}.")
    objective = member.objective
    if isinstance(objective, SurrogateLoss) and objective.classifies and data.task != BINARY:
        raise InputError(f"focal is for two classes, and there are {len(data.labels)}.")
    one_sided = any(key == "scale_pos_weight" for _, key, _ in settings_in(member.estimator)) or (
        isinstance(objective, SurrogateLoss) and "alpha" in objective.settings
    )
    if one_sided and data.task == BINARY and reading.positive is None:
        raise InputError(
            f"the positive class is weighted, but which is it? Pass {Flag('--positive')}."
        )
    if member.stopping:
        _check_metric(member.stopping.watched, reading, member.classifies)


def _check_positions(estimator: Blueprint, importer: Importer, text: Sequence[str]) -> None:
    if name := positional_parameter(estimator, importer):
        raise InputError(
            f"{name} points at columns, but encoding the text in {listed(text)} moves "
            "them. Drop the text, or encode it yourself in a ColumnTransformer."
        )


def _check_metric(metric: Metric, reading: Reading, classifies: bool) -> None:
    """Refuse a metric that cannot judge these rows, such as one undefined for a perfect model."""
    data = reading.data.drop_zero_weights()
    checked_task(data.task, [metric])
    metric.require_direction()
    if metric.needs_positive and data.task == BINARY and reading.positive is None:
        raise InputError(
            f"{metric.name} needs the positive class. Name it with {Flag('--positive')}."
        )
    perfect = data.indicators().astype(float) if classifies else data.true_values()
    scorer = Scorer(data, Output(perfect, probabilities=classifies))
    if metric.function:
        scorer.summary(metric)  # This refuses weights that the function cannot take.
    elif reason := scorer.measure(metric).undefined:
        raise InputError(f"{metric.name} is undefined here: {reason}. Choose another metric.")


def feature_notices(features: pd.DataFrame) -> Iterator[Notice]:
    if constant := [name for name, column in features.items() if column.nunique(dropna=False) < 2]:
        yield Notice(
            "constant_feature", f"The same in every row, so of no use: {listed(constant)}."
        )


def new_row_notices(new: pd.DataFrame, known: pd.DataFrame) -> Iterator[Notice]:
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
