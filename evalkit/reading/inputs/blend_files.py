"""Line up files that have no truth and no recipe: their rows by id, and their columns by name."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evalkit.errors import InputError, listed, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.options import Columns, FileFormat, each
from evalkit.reading.checks.cells import check_cells
from evalkit.reading.checks.gaps import settle_gaps
from evalkit.reading.checks.pairing import differing_rows, pair_rows
from evalkit.reading.hub_files import line_up_quantiles
from evalkit.reading.infer import column_names
from evalkit.reading.infer.models import named_after_files
from evalkit.reading.infer.roles import assign_id, is_row_number, likely_names
from evalkit.reading.infer.series import forecast_columns, has_dated_series, paired_as_forecasts
from evalkit.reading.pipeline import open_rows
from evalkit.reading.request import ReadRequirements
from evalkit.reading.rows import Rows
from evalkit.reading.runs import averaged_notice, doubt_other_rows
from evalkit.reading.selection import refuse_shuffled_frames
from evalkit.reading.table_roles import JobRoles, TableRoles
from evalkit.schema import Model, Required
from evalkit.tables.column import Column
from evalkit.tables.labels import label_key
from evalkit.tables.names import is_unnamed, looks_like_id, name_key
from evalkit.tables.profile import Profile
from evalkit.tables.source import Inputs, sources_of

_NEVER_BLENDED = ("y_true", *column_names.ROLES["fold"])

Copies = Sequence[Column]
"""One column as each file has it, with the rows in the first file's order."""


@dataclass(frozen=True)
class BlendFiles:
    names: list[str]
    """Each file's model. The runs of one model share its name."""
    ids: list[str]
    layout: list[Column]
    """The first file's columns, less any that has neither a name nor a value."""
    predictions: list[Copies]
    classes: bool
    """Whether the predictions are the probabilities of classes, which sum to 1 in every row."""
    notices: list[Notice]


def read_blend_files(inputs: Inputs, columns: Columns, layout: FileFormat) -> BlendFiles:
    likely = likely_names(columns, ReadRequirements())
    rows = open_rows(sources := sources_of(inputs), layout, likely, columns.id)
    if len(rows.tables) < 2:
        rounds = len(sources) > 1 and not sources[0].run
        of_hub = " Give a hub's files one round at a time." if rounds else ""
        raise InputError(f"A blend needs two files or more, with one model in each.{of_hub}")
    every = [TableRoles(rows, number) for number in range(len(rows.tables))]
    job, first = JobRoles(every[0], every), every[0]
    names = [model.name for model in named_after_files(job, [[s.model(0)] for s in every])]
    if quantiles := columns.id is None and line_up_quantiles(rows, columns):
        columns = replace(columns, y_pred=quantiles)
    for roles in () if quantiles else every:
        _find_id(roles, first, columns)
    matched, notices = _match_columns(every, columns)
    notices += [] if quantiles else _pair_rows(job, matched)

    candidates = _copies(rows, every, matched)
    # Two programs spell one time differently, so it would pass for a prediction.
    keys = forecast_columns(first, ReadRequirements()).values()
    others = [copies for copies in candidates if copies[0].position not in keys]
    chosen = candidates if each(columns.y_pred) else _predictions(others or candidates)
    places = [every[n].place(c.position) for copies in chosen for n, c in enumerate(copies)]
    for place in places:
        _refuse_labels(rows.column(place))
    notices += settle_gaps(job, [], [Required(place, False) for place in places])
    # Settling the gaps may have left rows out, so the columns are fetched again.
    chosen = _copies(rows, every, [[column.position for column in copies] for copies in chosen])
    whole = [rows.column(first.place(at)) for at in range(len(first.table.header))]
    taken = {*first.ids, *(copies[0].position for copies in chosen)}
    if copied := [c.name for c in whole if c.position not in taken and not is_unnamed(c.name)]:
        message = f"Copied {listed(copied)} from {first.table.name}, without blending."
        notices.append(Notice("copied_columns", message))
    ids = [whole[at].name for at in first.ids]
    kept = [column for column in whole if not _is_blank(column)]
    runs = {name: count for name, count in Counter(names).items() if count > 1}
    for name in () if ids or quantiles else runs:
        own = [column.numbers() for column, n in zip(chosen[-1], names, strict=True) if n == name]
        notices += doubt_other_rows(name, own)
    notices += [averaged_notice(runs)] if runs else []
    return BlendFiles(names, ids, kept, chosen, _are_classes(chosen), [*rows.notices, *notices])


def _is_blank(column: Column) -> bool:
    """Whether a column has no name and no value, as when each line ends in a separator."""
    return is_unnamed(column.name) and Profile.of(column).gaps == column.size


def _copies(
    rows: Rows, tables: Sequence[TableRoles], matched: Sequence[Sequence[int]]
) -> list[Copies]:
    return [[*map(rows.column, map(TableRoles.place, tables, positions))] for positions in matched]


def _find_id(roles: TableRoles, first: TableRoles, columns: Columns) -> None:
    """A submission calls its id anything, so a first column whose cells could be ids will do."""
    assign_id(roles, columns)
    table = roles.table
    if roles.ids or len(table.header) == 1 or table.positional or has_dated_series(roles):
        return
    predicted = table.select(each(columns.y_pred), "--y-pred")
    others = [at for at in roles.free if at not in predicted]
    named = [at for at in others if not is_unnamed(table.header[at])]
    as_in_first = [table.find(first.table.header[at]) for at in first.ids]
    # An unnamed index may have been reset, so it is the id only beside a lone column.
    leading = named[:1] if len(named) > 1 else [0]
    likeliest = (
        [at for at in as_in_first if at in named]
        or [at for at in named if is_row_number(roles, at)]
        or [at for at in leading if at in others and _could_be_id(roles, at)]
    )
    if likeliest:
        roles.by_role["id"] = likeliest[0]


def _could_be_id(roles: TableRoles, position: int) -> bool:
    return position < len(roles.table.header) - 1 and roles.table.preview(position).like_keys


def _match_columns(
    tables: Sequence[TableRoles], columns: Columns
) -> tuple[list[list[int]], list[Notice]]:
    """For each column that may be a prediction, its position in every file."""
    first, offered = tables[0], [_offered(roles, columns) for roles in tables]
    if all(len(own) == 1 for own in offered):
        names = [roles.table.header[at] for roles, (at,) in zip(tables, offered, strict=True)]
        return [[at for (at,) in offered]], _differing_name_notices(tables, names)
    matched: list[list[int]] = [[] for _ in offered[0]]
    for roles, own in zip(tables, offered, strict=True):
        for positions, at in zip(matched, offered[0], strict=True):
            positions.append(_position(roles, first.table.header[at], first))
        for at in own:
            _position(first, roles.table.header[at], roles)
    return matched, []


def _differing_name_notices(tables: Sequence[TableRoles], names: Sequence[str]) -> list[Notice]:
    """Note that the files name their one prediction differently, or refuse a numeric name.

    A number as a name suggests that the file has no header, and would lose its first row.
    """
    if len({*map(name_key, names)}) == 1:
        return []
    for roles, name in zip(tables, names, strict=True):
        if not isinstance(label_key(name, roles.table.decimal), str):
            raise InputError(
                f"{roles.table.name} calls its prediction {quoted(name)}, unlike another file. If "
                "the first line is data, add a header above it. Otherwise name the columns alike."
            )
    message = f"Took {listed(dict.fromkeys(names))} for the same prediction."
    return [Notice("renamed_input", message)]


def _offered(roles: TableRoles, columns: Columns) -> list[int]:
    table = roles.table
    found = table.select(each(columns.y_pred), "--y-pred", spared=roles.ids)
    found = found or [at for at in roles.free if not is_unnamed(table.header[at])]
    if not found:
        raise roles.table.lacks("y_pred", "nor any other to blend")
    if both := [table.header[at] for at in found if at in roles.ids]:
        raise InputError(f"{quoted(both[0])} is the id of {table.name}, so it cannot be blended.")
    return found


def _position(roles: TableRoles, name: str, holder: TableRoles) -> int:
    if (at := roles.table.find(name)) is None or at in roles.ids:
        way_out = (
            "Give the files the same columns, or name the columns to blend with "
            f"{Flag('--y-pred')}."
        )
        raise roles.table.lacks(name, f"to blend with that of {holder.table.name}", way_out)
    return at


def _pair_rows(job: JobRoles, matched: Sequence[Sequence[int]]) -> list[Notice]:
    refuse_shuffled_frames([roles.table for roles in job.all if not roles.ids])
    models: list[Model] = []
    for roles, positions in zip(job.all, zip(*matched, strict=True), strict=True):
        previews = {at: roles.table.preview(at) for at in positions}
        forms = {at: preview.form for at, preview in previews.items()}
        roles.table.prefetch(forms | dict.fromkeys(roles.ids, "text"))
        # Any other column may be a key, which would show that the rows are in another order.
        likely = (at for at in positions if at == positions[-1] or (at and previews[at].fractional))
        models += map(roles.model, likely)
    checked = [*check_cells(job, [model.places[0] for model in models])]
    paired = paired_as_forecasts(job, ReadRequirements())
    return checked if paired else checked + pair_rows(job, models)


def _predictions(candidates: Sequence[Copies]) -> list[Copies]:
    """The columns to blend: those in which the files differ, or all of a set of classes."""
    differing = [c for c in candidates if any(differing_rows(c[0], other).any() for other in c[1:])]
    for first, *others in differing:
        if name_key(first.name) in _NEVER_BLENDED or _is_key(first):
            other = next(other for other in others if differing_rows(first, other).any())
            other.fail(
                differing_rows(first, other),
                f"{{}} differs from that row of {first.table.name}, and is no prediction. Check "
                "that the files describe the same rows, or name the columns to blend with "
                f"{Flag('--y-pred')}.",
            )
    fractional = [c for c in candidates if c in differing or Profile.of(c[0]).fractional]
    for classes in (fractional, list(candidates)):
        if _are_classes(classes) and all(c in classes for c in differing):
            return classes
    return differing or fractional or [candidates[-1]]


def _is_key(column: Column) -> bool:
    return looks_like_id(column.name) and not Profile.of(column).fractional


def _are_classes(predictions: Sequence[Copies]) -> bool:
    def sums_to_one(columns: Sequence[Column]) -> bool:
        # Files are often rounded to two or three decimals.
        slack = min(0.0051 * len(columns), 0.05)
        return not (np.abs(sum(column.values() for column in columns) - 1) > slack).any()

    if len(predictions) < 2 or not all(Profile.of(c[0]).numeric for c in predictions):
        return False
    return all(map(sums_to_one, zip(*predictions, strict=True)))


def _refuse_labels(column: Column) -> None:
    profile = Profile.of(column)
    if profile.words and not profile.numeric:
        column.fail(
            column.in_use(column.parsed.spread(column.parsed.faulty)),
            "{} is text, which has no mean. Blend the models' scores or probabilities, not their "
            f"labels. If this column is part of the id, name it with {Flag('--id')}.",
        )
