"""Notices about rows that count as alike and independent, although a column says otherwise."""

import shlex
from collections.abc import Iterator

from evalkit.errors import listed, quoted
from evalkit.options import Columns
from evalkit.reading.evidence import Field
from evalkit.reading.infer import conventions
from evalkit.reading.infer.stacks import model_columns
from evalkit.reading.request import ReadRequirements
from evalkit.reading.table_roles import JobRoles, TableRoles
from evalkit.results import Notice
from evalkit.schema import Schema
from evalkit.tables.names import name_key


def about_pooling(
    job: JobRoles, schema: Schema, columns: Columns, needs: ReadRequirements
) -> Iterator[Notice]:
    for roles in job.predictions:
        scored = {*roles.truth, *roles.predicting(schema.models)}
        for field in model_columns(roles, columns, needs):
            if field.place.position not in scored and columns.model is None:
                yield _pooled_models(field)
    for roles in job.all:
        if found := [*_pooled_splits(roles, schema)]:
            yield found[0]
            break


def _pooled_models(field: Field) -> Notice:
    names, flag = (texts[0] for texts in field.labels.values()), shlex.quote(field.name)
    message = (
        f"The rows of {listed(names)} in {quoted(field.name)} are pooled. If those are models, "
        f"pass --model {flag}, or score with --by {flag} if their observations differ."
    )
    return Notice("pooled_models", message)


def _pooled_splits(roles: TableRoles, schema: Schema) -> Iterator[Notice]:
    claimed = {*roles.truth, *roles.slices.values(), *roles.predicting(schema.models)}
    for at, name in enumerate(roles.table.header):
        if at in claimed or not conventions.SPLIT_COLUMN.fullmatch(name_key(name)):
            continue
        if schema.features or not (field := roles.field(at)).preview.wordy or not field.few_values:
            continue
        parts = [texts[0] for texts in field.labels.values()]
        trained = [part for part in parts if conventions.TRAINING.fullmatch(name_key(part))]
        if 0 < len(trained) < len(parts):
            message = (
                f"{quoted(name)} has {listed(parts)}, so training rows are pooled with the others, "
                f"which flatters a model. Remove them, or score with --by {shlex.quote(name)}."
            )
            yield Notice("pooled_splits", message)
