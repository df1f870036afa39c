"""Read a table to train on, or to predict: its features, their kinds, and the task to learn."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from evalkit.errors import InputError, listed, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.options import Columns, FileFormat
from evalkit.predictions import BINARY, MULTICLASS, MULTILABEL, ORDINAL, RANKING, REGRESSION
from evalkit.reading.checks import marks
from evalkit.reading.checks import notices as checks
from evalkit.reading.checks.cells import check_cells
from evalkit.reading.evidence import Field
from evalkit.reading.history import HistoryTable
from evalkit.reading.infer import groups, stages
from evalkit.reading.infer.by_position import refuse_rankings, with_implied_columns
from evalkit.reading.infer.classes import given_labels, settle_classes
from evalkit.reading.infer.roles import (
    assign_known_id,
    assign_roles,
    check_na_columns,
    likely_names,
)
from evalkit.reading.infer.stages import Inference
from evalkit.reading.infer.task import checked_task, native_tasks_of_metrics, stated_task
from evalkit.reading.infer.truth import mark_named_truth
from evalkit.reading.inputs import leaks
from evalkit.reading.pipeline import Reading, all_sources, open_rows, reading_of
from evalkit.reading.request import ReadRequirements
from evalkit.reading.rows import Rows
from evalkit.reading.table_roles import JobRoles, TableRoles
from evalkit.reading.training_rows import training_marks
from evalkit.schema import Classes, Feature, Place, Schema
from evalkit.tables.arrow import any_of
from evalkit.tables.column import Column
from evalkit.tables.names import name_key, tidy
from evalkit.tables.numbers import MISSING_WORDS, possible_marks, without_point_zero
from evalkit.tables.profile import cell_counts
from evalkit.tables.source import Input, sources_of


def feature_frame(rows: Rows, schema: Schema) -> pd.DataFrame:
    """Floats and categories, with NaN for gaps."""
    return pd.DataFrame(
        {
            name: _categories(rows.column(place)) if categorical else rows.column(place).numbers()
            for name, place, categorical in schema.features
        }
    )


def _categories(column: Column) -> Any:
    # One gap makes pandas write the code 20 as 20.0.
    labels = column.coded(lambda text: without_point_zero(tidy(text)))
    names = sorted(map(str, labels.spellings))
    codes = labels.positions({name: at for at, name in enumerate(names)})
    return pd.Categorical.from_codes(codes, names)


# Among numbers, words that are rarer than this are bad cells. Commoner ones, like the '3+' in
# 0, 1, 2, 3+, show that the column holds categories.
_WORD_SHARE_OF_VALUES = 0.1
_WORD_SHARE_OF_ROWS = 0.05
_FEWEST_WORD_ROWS = 3


@dataclass(frozen=True)
class FeatureChoice:
    """The table is to train on. Each name or glob of columns comes with where it was written."""

    drop: Mapping[str, str]
    categorical: Mapping[str, str]
    classify: bool
    """Whether the members are classifiers."""
    keep: Mapping[str, str] = field(default_factory=dict)
    """Features, whatever they look like."""
    picked: Collection[str] = ()
    """The columns that members pick by name."""
    by_position: bool = False
    """Whether a member points at features by their places, which leaving one out would move."""


def read_training_table(
    data: Input,
    columns: Columns,
    layout: FileFormat,
    needs: ReadRequirements,
    choice: FeatureChoice,
) -> Reading:
    if columns.model is not None:
        raise InputError(
            f"{Flag('--model')} splits stored predictions, and this table is to train on."
        )
    found, needs = Inference(layout.accept), needs.given_history(columns.history)
    rows = open_rows(all_sources(data, columns), layout, likely_names(columns, needs))
    refuse_rankings(rows)
    columns, needs = with_implied_columns(rows, columns, needs)
    job = _with_target(assign_roles(rows, columns, needs), columns)
    groups.assign_weights(job, columns)
    # The members have a say in the task too, so a metric that does not suit them is refused later.
    stated = stated_task(columns, ReadRequirements(), len(job.truth))
    places = _feature_places(job.predictions[0], choice)
    _fetch(found, job, places, needs, stated)
    marks.refuse_ignore_mark(job, stated or columns.task, given_labels(columns))
    required = stages.settle_rows(found, job, [], needs, truth_file=columns.truth is not None)

    task, classes = _training_task(job, columns, needs, stated, choice.classify), Classes()
    if task != REGRESSION:
        classes, _ = settle_classes(job, [], columns, needs, task, False, not choice.classify)
    found.note(groups.assign_group(job, [], columns, needs, task))
    features, about_features = _settle_features(job, _without_group(job, places, choice), choice)
    schema = replace(stages.schema_of(job, task, classes, [], required, needs), features=features)
    found.note([*about_features, *marks.check_marks(job, schema, given_labels(columns), stated)])
    found.note(checks.input_notices(job, schema, needs))
    reading = _without_leaks(_with_features(rows, schema, found), job.predictions[0], choice, found)
    if columns.history is not None:
        reading = HistoryTable(columns.history, layout, rows).added_to(reading, rows, needs)
    found.note(leaks.drift_notices(_other_columns(rows, job), reading.data, columns))
    return replace(reading, notices=tuple(found.notices))


def read_test_table(data: Input, layout: FileFormat, trained_on: Schema) -> Reading:
    """Rows to predict, whose task and features are those of the training table."""
    layout = replace(layout, where=None, ignore=None)
    columns, needs, found = Columns(), ReadRequirements(), Inference(layout.accept)
    ids = [place.name for place in trained_on.ids]
    known = (*ids, *(feature.name for feature in trained_on.features))
    rows = open_rows(sources_of(data), layout, likely_names(columns, needs, known))
    refuse_rankings(rows)
    job = assign_roles(rows, columns, needs)
    assign_known_id(job.anchor, [ids])
    features = tuple(_found_again(feature, job.anchor) for feature in trained_on.features)
    _fetch(found, job, {feature.name: feature.place for feature in features}, needs, None)
    required = stages.settle_rows(found, job, [], needs)
    schema = stages.schema_of(job, trained_on.task, trained_on.classes, [], required, needs)
    return _with_features(rows, replace(schema, features=features), found)


def _with_target(job: JobRoles, columns: Columns) -> JobRoles:
    """The target is never guessed, since there are no predictions to bear a guess out."""
    check_na_columns(job)
    failure = mark_named_truth(job.all, columns)
    if not job.anchor.truth:
        way_out = (
            f"Name the truth column with {Flag('--y-true')}, or its file with {Flag('--truth')}."
        )
        raise failure or job.anchor.table.lacks("y_true", "for the truth", way_out)
    return JobRoles(job.anchor, job.all[columns.truth is not None :])


def _found_again(feature: Feature, roles: TableRoles) -> Feature:
    if (at := roles.table.find(feature.name)) is None:
        way_out = "Add it, or list it in drop."
        raise roles.table.lacks(feature.name, "for the feature of that name", way_out)
    return feature._replace(place=roles.place(at))


def _fetch(
    found: Inference,
    job: JobRoles,
    places: Mapping[str, Place],
    needs: ReadRequirements,
    task: str | None,
) -> None:
    first = job.backed_by(Rows.first_of(job.evidence))
    for roles in first.all:
        own = (place.position for place in places.values() if place.table == roles.number)
        forms = stages.column_forms(first, roles, [], needs, task)
        job.evidence.prefetch(
            roles.number, forms | {at: roles.table.preview(at).form for at in own}
        )
    found.note(check_cells(job, [*places.values()]))


def _with_features(rows: Rows, schema: Schema, found: Inference) -> Reading:
    names = {feature.name for feature in schema.features}
    schema = replace(schema, ignored=tuple(name for name in schema.ignored if name not in names))
    reading = reading_of(rows, schema, found.notices, keep_ids=True)
    return replace(reading, features=feature_frame(rows, schema))


def _without_leaks(
    reading: Reading, roles: TableRoles, choice: FeatureChoice, found: Inference
) -> Reading:
    schema, kept = reading.schema, _selected(roles, choice.keep, "keep")
    stated = _selected(roles, choice.categorical, "categorical")
    places = {f.name: f.place for f in schema.features if f.place.position not in kept}
    suspects = leaks.UnvouchedFeatures(
        reading.features[list(places)],
        reading.data,
        target=schema.truth[0].name,
        splits={place.name for place, _, _ in training_marks(roles.evidence)},
        categories={name for name, place in places.items() if place.position in stated},
        alone=len(schema.features) == 1,
    )
    faults = suspects.faults()
    needed = {*places} if choice.by_position or len(faults) == len(schema.features) else set()
    left_out, notices = suspects.settle(faults, needed.union(choice.picked))
    found.note(notices)
    numeric = (f.name for f in schema.features if f.name in left_out and not f.categorical)
    features = tuple(feature for feature in schema.features if feature.name not in left_out)
    schema = replace(schema, features=features, ignored=(*schema.ignored, *numeric))
    return replace(reading, schema=schema, features=reading.features.drop(columns=left_out))


def _other_columns(rows: Rows, job: JobRoles) -> list[Column]:
    """Every column but the target, dropped ones too."""
    roles = job.predictions[0]
    positions = (at for at in range(len(roles.table.header)) if at not in roles.truth)
    return [rows.column(roles.place(at)) for at in positions]


def _feature_places(roles: TableRoles, choice: FeatureChoice) -> dict[str, Place]:
    """Every free column, by name."""
    table = roles.table
    # Unless --weight names it, a column called `weight` is as likely to be in kilograms.
    measured = {at for at, name in enumerate(table.header) if name_key(name) == "weight"}
    # A change of metric must not take a feature away.
    measured |= {*roles.extras.values()} - roles.left_out.keys()
    measured -= {*roles.by_role.values(), *roles.ids, *roles.truth}
    positions = sorted(measured.union(roles.free) - _selected(roles, choice.drop, "drop"))
    for at in positions:
        table.refuse_twin(at)
    return {table.header[at]: roles.place(at) for at in positions}


def _without_group(
    job: JobRoles, places: Mapping[str, Place], choice: FeatureChoice
) -> dict[str, Place]:
    """A group that was found is no feature, unless it is asked for or may be an amount."""
    roles = job.predictions[0]
    stated = _selected(roles, choice.keep, "keep") | _selected(
        roles, choice.categorical, "categorical"
    )
    return {
        name: place
        for name, place in places.items()
        if place not in job.playing("group")
        or place.position in stated
        or choice.by_position
        or name in choice.picked
        or name_key(name).endswith("_index")
    }


def _selected(roles: TableRoles, names: Mapping[str, str], key: str) -> set[int]:
    select = roles.table.select
    return {at for name, where in names.items() for at in select(name, f"{key} ({where})")}


def _settle_features(
    job: JobRoles, places: Mapping[str, Place], choice: FeatureChoice
) -> tuple[tuple[Feature, ...], list[Notice]]:
    roles, notices = job.predictions[0], list[Notice]()
    forced = _selected(roles, choice.categorical, "categorical")
    profiles = {name: job.field(place).profile for name, place in places.items()}
    empty = [name for name, profile in profiles.items() if not profile.numbers + profile.words]
    features = tuple(
        Feature(name, place, place.position in forced or _is_text(job.field(place), notices))
        for name, place in places.items()
        if name not in empty
    )
    if empty:
        notices.append(Notice("empty_feature", f"Left out {listed(empty)}: every cell is empty."))
    if not features:
        raise InputError(
            f"{roles.table.name} has no feature: every column is the target, the id, a fold, a "
            "weight or a group, or is dropped or empty."
        )
    return features, notices


def _is_text(field: Field, notices: list[Notice]) -> bool:
    """Whether a feature holds categories. A few words among numbers are an error."""
    if hasattr(field.table.own_values(field.place.position, None), "categories"):
        return True
    if not field.profile.words:
        return False
    gaps = {*field.table.na_words(field.place.position)}
    counts: Counter[str] = field.evidence.ask(cell_counts, field.place)
    present = [text for text in counts if text not in gaps and text.casefold() not in MISSING_WORDS]
    words = [t for t in present if not (possible_marks(t) or t.casefold() in ("true", "false"))]
    if not words:
        return False
    word_rows, rows = (sum(counts[text] for text in texts) for texts in (words, present))
    varied = len(words) >= _WORD_SHARE_OF_VALUES * len(present)
    if varied and word_rows > rows / 2:
        return True
    if not varied or word_rows < max(_WORD_SHARE_OF_ROWS * rows, _FEWEST_WORD_ROWS):
        field.refuse(
            f"{{}} is not a number. Correct the cell, name it with {Flag('--na')} if it marks a "
            "gap, or list the column under `categorical` in the YAML file.",
            Column.matching,
            any_of(words[:1]),
        )
    message = (
        f"The feature {quoted(field.name)} mixes numbers with text such as {quoted(words[0])}, so "
        f"it is read as categories. If the text marks a gap, name it with {Flag('--na')}."
    )
    notices.append(Notice("mixed_feature", message))
    return True


def _training_task(
    job: JobRoles, columns: Columns, needs: ReadRequirements, task: str | None, classify: bool
) -> str:
    """`classify` says whether the members are classifiers."""
    truth = job.truth[0]
    if len(job.truth) > 1 or task in (MULTILABEL, RANKING):
        task = RANKING if task == RANKING else MULTILABEL if classify else "multi-target"
        raise InputError(
            f"Training from a YAML file takes one target column, and no {task} task. Train the "
            "members yourself, and prune their out-of-fold predictions."
        )
    if classify and truth.profile.fractional and not truth.few_values:
        raise InputError(
            f"{truth.where} holds measurements, and the members are classifiers. Use regressors, "
            "or another target."
        )
    task = task or _likely_task(truth, columns, needs, classify)
    if task not in ((BINARY, MULTICLASS, ORDINAL) if classify else (REGRESSION, ORDINAL)):
        kind = "classifiers" if classify else "regressors"
        raise InputError(f"The members are {kind}, which cannot learn a {task} task.")
    for metric in () if classify else needs.metrics:
        if task not in metric.tasks or metric.needs in ("scores", "probabilities", "ranking"):
            raise InputError(
                f"{metric.name} judges classes, and the members are regressors. Use classifiers, "
                "or a metric such as rmse."
            )
    return checked_task(task, needs.metrics)


def _likely_task(truth: Field, columns: Columns, needs: ReadRequirements, classify: bool) -> str:
    if not classify:
        return ORDINAL if ORDINAL in native_tasks_of_metrics(needs) else REGRESSION
    if len({*truth.labels, *given_labels(columns)}) <= 2:
        return BINARY
    return ORDINAL if native_tasks_of_metrics(needs) & {ORDINAL, REGRESSION} else MULTICLASS
