"""Notices about rows that count as alike and independent, although a column says otherwise."""

import shlex
from collections.abc import Iterator

import numpy as np

from evalkit.errors import listed, quoted
from evalkit.options import Columns
from evalkit.predictions import REGRESSION
from evalkit.reading.checks.pairing import differences
from evalkit.reading.evidence import Field
from evalkit.reading.ids import first_repeat, id_codes, shown_id
from evalkit.reading.infer import conventions
from evalkit.reading.infer.stacks import model_columns
from evalkit.reading.request import ReadRequirements
from evalkit.reading.table_roles import JobRoles, TableRoles
from evalkit.results import Notice
from evalkit.schema import Schema
from evalkit.tables.column import Column
from evalkit.tables.names import looks_like_id, name_key
from evalkit.tables.text_bytes import surely_distinct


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
    if not needs.query:
        yield from _repeats(job, schema, needs)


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


def _repeats(job: JobRoles, schema: Schema, needs: ReadRequirements) -> list[Notice]:
    """One notice, about the column that is likeliest to name the observations."""
    roles, evidence, group = job.anchor, job.evidence, schema.role("group")
    group = group or schema.role("per")
    # A fit holds all rows anyway, and is flattered by repeats whatever their number.
    ask = evidence.ask if needs.fitting else evidence.ask_if_small
    of_classes = schema.task != REGRESSION
    scored = {*roles.truth, *roles.predicting(schema.models)}
    for place in (roles.place(at) for at in observation_columns(roles) if at not in scored):
        if found := ask(_repeated_observation, of_classes, place, group, *schema.truth):
            return found
    if schema.ids and len(job.all) == 1 and not _names_resamples(job.field(schema.ids[0])):
        return ask(_repeated_id, group, *schema.ids) or []
    return []


def observation_columns(roles: TableRoles) -> list[int]:
    """The columns besides the id that may name observations, likeliest first."""
    header = roles.table.header
    counters = [at for at, n in enumerate(header) if name_key(n) in conventions.OBSERVATIONS]
    # R's X numbers the rows of the file, so it never repeats.
    ids = [at for at, n in enumerate(header) if looks_like_id(n) and name_key(n) != "x"]
    return [
        at
        for at in dict.fromkeys((*counters, *(at for at in ids if [at] != roles.ids)))
        if not (roles.table.preview(at).fractional or _names_resamples(roles.field(at)))
    ]


def _names_resamples(field: Field) -> bool:
    return all(conventions.RESAMPLE.fullmatch(name_key(cell)) for cell in field.preview.cells)


def _is_grouped(group: Column | None, *ids: Column) -> bool:
    """Whether --group already keeps the rows of each id together."""
    return group is not None and id_codes([*ids, group]).max() == id_codes(ids).max()


def _repeated_observation(
    of_classes: bool, ids: Column, group: Column | None, *truth: Column
) -> list[Notice]:
    if surely_distinct(ids.keys):
        return []
    codes = ids.text_codes()
    count = int(codes.max()) + 1
    if count in (1, len(codes)) or ids.missing(is_text=True) is not None or _is_grouped(group, ids):
        return []
    first = np.unique(codes, return_index=True)[1][codes]
    for column in truth:
        rows = first if column.rows is None else column.rows[first]
        if differences(column, Column(column.table, column.position, rows)).any():
            return []
    # A column such as class_id only spells the truth another way.
    if of_classes and count <= id_codes(truth).max() + 1:
        return []
    message = (
        f"{quoted(ids.name)} repeats with the same truth each time, as in repeated "
        f"cross-validation: {len(codes):,} rows hold {count:,} observations. The copies flatter a "
        f"fit and narrow an interval, unless you pass --group {shlex.quote(ids.name)}."
    )
    return [Notice("repeated_ids", message)]


def _repeated_id(group: Column | None, *ids: Column) -> list[Notice]:
    if not (repeat := first_repeat(*ids)) or _is_grouped(group, *ids):
        return []
    flag = f"pass --group {shlex.quote(ids[0].name)}"
    message = (
        f"{ids[0].locate(repeat[1])}: the id {shown_id(ids, repeat[1])} is repeated. Every row "
        f"counts; if rows with one id belong together, {flag}."
    )
    return [Notice("repeated_ids", message)]
