"""Read predictions that come with their truth, to score them or to fit on them."""

from dataclasses import replace

from evalkit.errors import InputError, listed
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.options import Columns, FileFormat
from evalkit.predictions import BINARY, MULTILABEL, REGRESSION
from evalkit.reading.checks import marks, notices
from evalkit.reading.checks.cells import check_cells
from evalkit.reading.evidence import Evidence
from evalkit.reading.infer import groups, stages
from evalkit.reading.infer.by_position import refuse_rankings, with_implied_columns
from evalkit.reading.infer.class_order import refuse_other_order
from evalkit.reading.infer.classes import given_labels, settle_classes
from evalkit.reading.infer.encodings import probabilities_for, settle_encodings
from evalkit.reading.infer.model_columns import column_choice_notices
from evalkit.reading.infer.models import find_models
from evalkit.reading.infer.overlaps import with_overlaps_grouped
from evalkit.reading.infer.roles import assign_roles, likely_names
from evalkit.reading.infer.stages import Inference
from evalkit.reading.infer.task import (
    class_names,
    settle_task,
    stated_task,
    task_of_several,
    truth_in_lists,
)
from evalkit.reading.infer.truth import with_truth
from evalkit.reading.long_form import with_a_row_a_forecast
from evalkit.reading.pipeline import Reading, open_predictions, reading_of
from evalkit.reading.request import ReadRequirements
from evalkit.reading.seeds import with_seeds_as_runs
from evalkit.reading.table_roles import JobRoles
from evalkit.reading.training_rows import without_filter_columns, without_training_rows
from evalkit.reading.unmatched import with_negatives
from evalkit.reading.unstack import as_one_model, doubt_unnamed_stacks, split_by_model_name, unstack
from evalkit.schema import Classes, Model, Schema
from evalkit.tables.source import Inputs


def read(
    inputs: Inputs,
    columns: Columns,
    layout: FileFormat,
    needs: ReadRequirements,
    found: Inference | None = None,
) -> Reading:
    """Pass `found` to see how far inference came, should it refuse."""
    found, needs = found or Inference(layout.accept), needs.given_history(columns.history)
    rows = open_predictions(inputs, columns, layout, likely_names(columns, needs), needs)
    history = None
    if columns.history is not None:
        from evalkit.reading.history import HistoryTable

        history = HistoryTable(columns.history, layout, rows)
    rows, columns = with_a_row_a_forecast(rows, columns, needs)
    rows = with_negatives(without_training_rows(rows, columns, needs), columns, needs)
    rows, unstacked, about_stacks, apart = unstack(rows, columns, needs)
    own_needs = as_one_model(needs, apart) if apart else needs
    rows, unstacked, about_seeds = with_seeds_as_runs(rows, columns, unstacked, own_needs, apart)
    found.note([*about_stacks, *about_seeds])
    schema = infer(rows, unstacked, own_needs, found)
    found.note(doubt_unnamed_stacks(rows, replace(columns, model=unstacked.model or apart), needs))
    reading = reading_of(rows, schema, found.notices, keep_ids=needs.fitting)
    if history:
        reading = history.added_to(reading, rows, needs)
    if not apart:
        return reading
    return split_by_model_name(reading, apart, needs, rows.tables[0].absent_from_model)


def infer(
    evidence: Evidence, columns: Columns, needs: ReadRequirements, found: Inference
) -> Schema:
    """What the tables' columns mean. What the user should be told about that goes to `found`."""
    if needs.fitting:
        refuse_rankings(evidence)
    columns, needs = with_implied_columns(evidence, columns, needs)
    found.job = assign_roles(evidence, columns, needs)
    found.job = job = without_filter_columns(with_truth(found.job, columns, needs))
    groups.assign_weights(job, columns)
    stated = stated_task(columns, needs, len(job.truth))
    stages.fetch_in_one_pass(
        job,
        lambda first: _find_models(first, columns, needs, stated),
        lambda first, guess: truth_in_lists(first, guess, needs, stated),
        needs,
        stated,
    )
    if len(job.truth) > 1:
        stated = stated or task_of_several(job.truth, needs)
    marks.refuse_ignore_mark(job, stated or columns.task, given_labels(columns))
    found.models = models = _find_models(job, columns, needs, stated)
    found.note(column_choice_notices(job, models, columns, needs.gated))

    lists = truth_in_lists(job, models, needs, stated)
    for roles in job.all:
        forms = stages.column_forms(job, roles, models, needs, stated, lists)
        evidence.prefetch(roles.number, forms)
    found.note(check_cells(job, stages.places_of(models)))
    if not (job.anchor.table.layout.drop_missing or columns.quantiles or needs.reads_levels):
        found.models = models = _without_gapped_bounds(job, models, found)
    required = stages.settle_rows(found, job, models, needs, lists, columns.truth is not None)
    if len(job.truth) == 1 and not (lists or needs.query or given_labels(columns)):
        refuse_other_order(job, models)

    found.task = task = settle_task(job, models, columns, needs, stated, lists)
    if task != REGRESSION or len(job.truth) > 1:
        if columns.quantiles or not all(model.point_places for model in models):
            raise InputError(
                f"Quantiles and bounds are for one truth of numbers, and this task is {task}"
                f"{' of several targets' * (task == REGRESSION)}. Name a point prediction with "
                f"{Flag('--y-pred')}, or see {Flag('--task')} and {Flag('--y-true')}."
            )
        models = _points_of(models)
    classes, models = _classes(job, models, columns, needs, task, lists)
    if needs.threshold is not None and task not in (BINARY, MULTILABEL):
        raise InputError(f"{Flag('--threshold')} is for binary and multilabel tasks, not {task}.")
    needed_by = probabilities_for(needs)
    found.models = models = list(
        settle_encodings(job, models, task, classes, needs, lists, needed_by, stated=columns.scale)
    )
    found.note(groups.doubt_unused_weights(job, models))
    found.note(groups.doubt_alike_strata(job))
    found.note(groups.assign_group(job, models, columns, needs, task))
    schema = replace(
        stages.schema_of(job, task, classes, models, required, needs),
        stacked_by=columns.model,
        lists=lists,
        probabilities_for=needed_by,
        scores_only=needs.scores_only,
    )
    schema, about_overlaps = with_overlaps_grouped(job, schema, columns, needs)
    found.note(about_overlaps)
    found.note(marks.check_marks(job, schema, given_labels(columns), stated))
    found.note(notices.input_notices(job, schema, needs))
    return schema


def _find_models(
    job: JobRoles, columns: Columns, needs: ReadRequirements, task: str | None
) -> list[Model]:
    names = class_names(job, columns, needs, task)
    models = find_models(job, columns, names, truth_in_lists(job, [], needs, task))
    # A gap in a bound must not cost a metric of the point its row.
    return _points_of(models) if needs.point_only else models


def _without_gapped_bounds(job: JobRoles, models: list[Model], found: Inference) -> list[Model]:
    """Nobody asked for the bounds, so a gap in one must not stop the point from being judged."""
    kept = []
    for model in models:
        spread = (job.field(place) for place in model.places[1:] if place in model.spread_places)
        gapped = [field.name for field in spread if model.single and field.profile.gaps]
        if gapped:
            message = (
                f"Only the point prediction of {model.name} is used, as a value is missing in "
                f"{listed(gapped)}. {Flag('--drop-missing')} leaves out those rows instead."
            )
            found.note([Notice("gaps_in_bounds", message)])
        kept += _points_of([model]) if gapped else [model]
    return kept


def _points_of(models: list[Model]) -> list[Model]:
    return [
        replace(m, quantiles={}, bounds=()) if m.single and m.spread_places else m for m in models
    ]


def _classes(
    job: JobRoles,
    models: list[Model],
    columns: Columns,
    needs: ReadRequirements,
    task: str,
    lists: bool,
) -> tuple[Classes, list[Model]]:
    """The task's classes, and the models with those marked that hold labels."""
    if (task == REGRESSION and len(job.truth) == 1) or needs.query:
        return Classes(), models
    return settle_classes(job, models, columns, needs, task, lists)
