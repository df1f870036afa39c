"""Read values for each example, which come with no truth, to score or to compare them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import pyarrow as pa

from evalkit.doubts import Doubt
from evalkit.errors import InputError, listed, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.metrics import Metric
from evalkit.metrics.values import mean_of_column, perplexity_of_column
from evalkit.options import Columns, Names
from evalkit.parallel import thread_map
from evalkit.predictions import VALUES
from evalkit.reading.checks.cells import check_cells
from evalkit.reading.checks.marks import doubt_marked_values
from evalkit.reading.convert.marks import Words, words_of
from evalkit.reading.convert.questions import Questions
from evalkit.reading.convert.values import value_kind
from evalkit.reading.evidence import Evidence
from evalkit.reading.ids import id_text
from evalkit.reading.infer import groups, stages
from evalkit.reading.infer.column_names import is_harness_log
from evalkit.reading.infer.models import named_after_files
from evalkit.reading.infer.roles import assign_roles, check_na_columns
from evalkit.reading.infer.stages import Inference
from evalkit.reading.pipeline import Reading, reading_of
from evalkit.reading.request import ReadRequirements
from evalkit.reading.rows import Rows
from evalkit.reading.seeds import with_seeds_as_runs
from evalkit.reading.table_roles import JobRoles, TableRoles
from evalkit.reading.training_rows import without_training_rows
from evalkit.reading.unstack import (
    as_one_model,
    doubt_unnamed_stacks,
    split_by_model_name,
    unstack,
)
from evalkit.reading.values import harness, samples
from evalkit.reading.values.columns import (
    assign_question_id,
    better_lower,
    named_values,
    question_ids,
    stacked_models,
)
from evalkit.schema import Classes, Key, Model, Place, Schema, ValueKind
from evalkit.tables.amounts import as_amounts
from evalkit.tables.column import Column
from evalkit.tables.names import names_from_paths
from evalkit.tables.preview import Form
from evalkit.tables.table import SMALL_ROWS, Table
from evalkit.tables.views import Subset

Outcome = TypeVar("Outcome")


def value_metrics(
    evidence: Evidence, columns: Columns, value: Names | None, lower: Names | None, found: Inference
) -> list[Metric]:
    """The mean of each column that `value` names or, without it, that the logs have."""
    found.task, found.job = VALUES, assign_roles(evidence, Columns(), ReadRequirements())
    first = assign_roles(evidence, columns, ReadRequirements()).anchor
    logs = [table for table in evidence.tables if is_harness_log(table.header)]
    if value is not None:
        names = named_values(first, value)
        named = [name for name in names if all(log.find(name) is not None for log in logs)]
        if pooled := [name for name in named if any(harness.is_pooled(log, name) for log in logs)]:
            raise InputError(f"{logs[0].name}: {harness.about_pooled(pooled)}")
    elif logs:
        names, notices = harness.logged_values(logs)
        found.note(notices)
    else:
        raise InputError(
            f"Name the columns that hold each example's values with {Flag('--value')}."
        )
    lowered = better_lower(names, lower)
    return [
        perplexity_of_column(name)
        if logs and name == harness.LOG_LIKELIHOOD and _is_never_positive(first, name)
        else mean_of_column(name, name in lowered)
        for name in names
    ]


def _is_never_positive(roles: TableRoles, name: str) -> bool:
    return (at := roles.table.find(name)) is not None and roles.field(at).profile.high <= 0


def read_values(
    rows: Rows,
    columns: Columns,
    needs: ReadRequirements,
    found: Inference,
) -> Reading:
    """Read the columns `needs.values`, with a row for each question."""
    tables = [as_amounts(table, map(table.find, needs.values)) for table in rows.tables]
    rows = rows.with_tables(tables, harness.named_after_folders(rows.sources))
    _fetch_in_one_pass(assign_roles(rows, columns, needs), needs)
    rows = without_training_rows(rows, columns, needs)
    found.job = job = _roles(rows, given := columns, needs)
    if columns.id is None and len(job.ids) == len(job.all):
        ids = [place.name for place in job.ids[0]]
        if subject := samples.restarting_subject(job):
            message = f"The ids start again in each {quoted(subject)}, so both name a question."
            found.note([Notice("restarted_ids", message)])
        columns = replace(columns, id=[*ids, subject] if subject else ids)
        found.job = job = _roles(rows, columns, needs) if subject else job
    if columns.model is None and (stack := stacked_models(job, columns, needs)):
        columns = replace(columns, model=stack)
        message = f"Took the column {quoted(stack)} to name models that are stacked in rows."
        found.note([Notice("stacked_models", message)])
    rows, columns, about_stacks, apart = unstack(rows, columns, needs)
    found.note(doubt for doubt in about_stacks if isinstance(doubt, Doubt))
    own_needs = as_one_model(needs, apart) if apart else needs
    rows, columns, about_seeds = with_seeds_as_runs(rows, given, columns, own_needs, apart)
    found.note(about_seeds)

    found.job = job = _roles(rows, columns, own_needs)
    if any(is_harness_log(table.header) for table in rows.tables):
        found.note(harness.doubt_filters(job))
    else:
        found.note(
            doubt_unnamed_stacks(rows, replace(columns, model=columns.model or apart), needs)
        )
    words = _settle_columns(job, columns, own_needs, found)
    rows, job = _as_questions(rows, job, words, apart, needs, found)
    schema = _schema(job, words, columns, own_needs, found)
    _refuse_other_documents(job)
    reading = reading_of(rows, schema, found.notices, keep_ids=False)
    return split_by_model_name(reading, apart, needs, absent={}) if apart else reading


def infer_values(
    evidence: Evidence, columns: Columns, needs: ReadRequirements, found: Inference
) -> Schema:
    """For one table that is read a shard at a time. That holds only if `repeating_id` is None."""
    found.job = job = _roles_in_shards(evidence, columns, needs)
    _fetch_in_one_pass(job, needs)
    job.evidence.ask(_id_parts, *map(job.anchor.place, job.anchor.ids))
    return _schema(job, _settle_columns(job, columns, needs, found), columns, needs, found)


def repeating_id(evidence: Evidence, columns: Columns, needs: ReadRequirements) -> str | None:
    """The id of a table in shards, if some rows may be samples of one question."""
    roles = _roles_in_shards(evidence, columns, needs).anchor
    parts = evidence.ask(_id_parts, *map(roles.place, roles.ids))
    ids = pa.chunked_array(parts, pa.large_string())
    return roles.table.header[roles.ids[0]] if len(ids.unique()) < len(ids) else None


def _id_parts(*ids: Column) -> list[Any]:
    """The ids, in a list so that those of the shards add up."""
    return [id_text(ids).cast(pa.large_string())] if ids else []


def _roles_in_shards(evidence: Evidence, columns: Columns, needs: ReadRequirements) -> JobRoles:
    job = assign_roles(evidence, columns, needs)
    if not job.ids and (found := next(question_ids(job), None)):
        job.anchor.by_role["id"] = found[0]
    return job


def _roles(rows: Rows, columns: Columns, needs: ReadRequirements) -> JobRoles:
    job = assign_roles(rows, columns, needs)
    if columns.id is None:
        assign_question_id(job, sampled=bool(needs.pass_at))
    return job


def _fetch_in_one_pass(job: JobRoles, needs: ReadRequirements) -> None:
    def fetch(roles: TableRoles) -> None:
        table = roles.table
        forms: dict[int, Form] = dict.fromkeys(groups.group_candidates(roles, needs), "text")
        forms |= dict.fromkeys(roles.with_role, "text")
        forms |= dict.fromkeys(roles.slices.values(), "coded")
        for at in map(table.find, needs.values):
            if at is not None:
                forms[at] = table.preview(at).form
        job.evidence.prefetch(roles.number, forms)

    _for_each_table(job, fetch)


def _for_each_table(job: JobRoles, work: Callable[[TableRoles], Outcome]) -> list[Outcome]:
    """Files are worked on side by side. Views may share one table, which is for one thread."""
    files = all(roles.source.path and not isinstance(roles.table, Subset) for roles in job.all)
    return [*thread_map(work, job.all, SMALL_ROWS * files)]


def _settle_columns(
    job: JobRoles, columns: Columns, needs: ReadRequirements, found: Inference
) -> dict[Place, Words]:
    """Find each table's values, and give what the words among them mean."""
    check_na_columns(job)
    groups.assign_weights(job, columns)
    found.models = named_after_files(job, [[_model(roles, needs.values)] for roles in job.all])
    places = stages.places_of(found.models)
    # A program wrote every row of a log, so none is a title or a total.
    if not all(is_harness_log(roles.table.header) for roles in job.all):
        found.note(check_cells(job, places))
        found.note(doubt_marked_values(map(job.field, places)))
    return {place: words_of(job.field(place)) for place in places}


def _model(roles: TableRoles, names: Sequence[str]) -> Model:
    table, places = roles.table, dict[Key, Place]()
    for name in names:
        if (at := table.find(name)) is None:
            raise table.lacks(name, f"for {Flag('--value')}")
        if any(cell.startswith("{") for cell in table.first_cells(at)[:1]):
            _refuse_object(table, at)
        if at in roles.ids:
            raise InputError(f"{table.name}: {quoted(name)} is the id, so it cannot be a value.")
        places[name] = roles.place(at)
    called = names_from_paths([table.name])[0] if roles.source.path else ""
    return Model(called or "model", by_class=places, reason="its mean is a metric")


def _refuse_object(table: Table, position: int) -> None:
    name = table.header[position]
    if inner := [path for path in table.inner_names() if path.startswith(f"{name}.")]:
        raise InputError(
            f"{table.name}: {quoted(name)} holds objects. Give {Flag('--value')} a value inside "
            f"them: {listed(inner)}."
        )


def _as_questions(
    rows: Rows,
    job: JobRoles,
    words: Mapping[Place, Words],
    model_column: str | None,
    needs: ReadRequirements,
    found: Inference,
) -> tuple[Rows, JobRoles]:
    """Average the samples. With a `model_column`, each model in it has questions of its own."""

    def questions_in(roles: TableRoles) -> Questions | None:
        own = {place.position: each for place, each in words.items() if place.table == roles.number}
        key = [*roles.ids, *([roles.slices[model_column]] if model_column else [])]
        return samples.questions_of(rows, roles, own, key)

    each = _for_each_table(job, questions_in)
    tables = [own if q is None else q for q, own in zip(each, rows.tables, strict=True)]
    if not (sampled := [questions for questions in each if questions is not None]):
        return rows, job
    found.note(samples.about_samples(sampled, [place.name for place in job.ids[0]], needs.gated))
    rows = rows.with_tables(tables)
    rows.left_out += max(map(samples.dropped_samples, sampled))
    return rows, job.backed_by(rows)


def _schema(
    job: JobRoles,
    words: Mapping[Place, Words],
    columns: Columns,
    needs: ReadRequirements,
    found: Inference,
) -> Schema:
    found.job, models = job, found.models
    required = stages.settle_rows(found, job, models, needs)
    found.note(groups.doubt_unused_weights(job, models))
    found.note(groups.doubt_alike_strata(job))
    _rule_out_sample_numbers(job, needs)
    found.note(groups.assign_group(job, models, columns, needs, VALUES))
    schema = stages.schema_of(job, VALUES, Classes(), models, required, needs)
    kinds = {name: _kind(job, (m.by_class[name] for m in models), words) for name in needs.values}
    return replace(
        schema, stacked_by=columns.model, words=words, value_kinds=kinds, pass_at=needs.pass_at
    )


def _rule_out_sample_numbers(job: JobRoles, needs: ReadRequirements) -> None:
    """The id, and a column that varies among a question's samples, are no groups of questions."""
    for roles in job.all:
        roles.no_groups = {*roles.ids}
        if isinstance(table := roles.table, Questions):
            candidates = groups.group_candidates(roles, needs)
            roles.no_groups |= {at for at in candidates if samples.varies_among_samples(table, at)}


def _refuse_other_documents(job: JobRoles) -> None:
    hashed = [r.place(at) for r in job.all if (at := harness.hash_column(r)) is not None]
    for other in hashed[1:]:
        job.evidence.ask(harness.refuse_other_documents, hashed[0], other)


def _kind(job: JobRoles, places: Iterable[Place], words: Mapping[Place, Words]) -> ValueKind:
    return sum((job.evidence.ask(value_kind, place, words[place]) for place in places), ValueKind())
