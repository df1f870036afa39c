"""Turn a row for each quantile into a row for each forecast, with a column for each level."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from evalkit.errors import InputError, counted, listed, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.options import Columns, each
from evalkit.predictions import Array, Categories
from evalkit.reading.checks.pairing import differing_rows
from evalkit.reading.ids import first_repeat, id_names
from evalkit.reading.infer.column_names import NEVER_MODELS
from evalkit.reading.long_form import SURE_LEVELS, level_column
from evalkit.reading.long_form.forecasts import Forecasts, levels_of
from evalkit.reading.long_form.parts import Parts, names_no_forecast, output_types, type_column
from evalkit.reading.long_form.truth_file import Observations
from evalkit.reading.request import ReadRequirements
from evalkit.reading.rows import Rows
from evalkit.tables.column import Column
from evalkit.tables.gathered import Gathered
from evalkit.tables.names import name_key
from evalkit.tables.preview import Form
from evalkit.tables.table import Table

_POINT_TYPES = ("mean", "median", "point")


@dataclass
class _Wide:
    """The columns of the wide table, while they are gathered."""

    table: Table
    describing: list[Column]
    truth: list[Column]
    values: dict[str, Column]
    ids: list[str]
    model: str | None
    absent: Mapping[str, Sequence[str]]
    """For each stacked model, the columns of the levels that only other models have."""
    notices: list[Notice] = field(default_factory=list)

    def keep(self, kept: Array) -> None:
        def some(column: Column) -> Column:
            assert column.rows is not None
            return Column(column.table, column.position, column.rows[kept])

        self.describing, self.truth = [*map(some, self.describing)], [*map(some, self.truth)]
        self.values = {name: some(column) for name, column in self.values.items()}

    def as_table(self) -> Table:
        named = [(column.name, column) for column in (*self.describing, *self.truth)]
        table = Gathered(self.table, [*named, *self.values.items()])
        table.absent_from_model = self.absent
        return table


def widened(rows: Rows, columns: Columns, needs: ReadRequirements) -> tuple[Rows, Columns]:
    """A file of the truth is joined here, since many forecasts are of one observation."""
    start = int(columns.truth is not None)
    found = {n: _wide(rows.tables[n], columns, needs) for n in range(start, len(rows.tables))}
    wides = {number: wide for number, wide in found.items() if wide}
    if not wides:
        return rows, columns
    joins_truth = bool(start) and len(wides) == len(found)
    if joins_truth:
        observations = Observations.of(rows.tables[0], columns)
        for wide in wides.values():
            _add_truth(wide, observations)
    tables = [wides[n].as_table() if n in wides else table for n, table in enumerate(rows.tables)]
    rows = rows.with_tables(tables[joins_truth:], rows.sources[joins_truth:])
    rows.notices += [notice for wide in wides.values() for notice in wide.notices]
    first = next(iter(wides.values()))
    ids = [name for name in first.ids if all(t.find(name) is not None for t in rows.tables)]
    # An id that only says what was observed has served to join the truth.
    if columns.id is None or (joins_truth and _repeats(first, columns)):
        columns = replace(columns, id=ids or None)
    if joins_truth:
        columns = replace(columns, truth=None)
    if len(first.truth) == 1 and not each(columns.y_true):
        columns = replace(columns, y_true=[first.truth[0].name])
    if len(rows.tables) == 1 and first.model:
        columns = replace(columns, model=first.model)
    return rows, replace(columns, y_pred=None) if len(wides) == len(found) else columns


def _repeats(wide: _Wide, columns: Columns) -> bool:
    names = {*map(name_key, id_names(wide.table, columns.id)), name_key(wide.model or "")}
    key = [column for column in wide.describing if name_key(column.name) in names]
    return not key or first_repeat(*key) is not None


def _add_truth(wide: _Wide, observations: Observations) -> None:
    found, table = observations.rows_for(wide.describing), observations.truth.table
    if lost := int((found < 0).sum()):
        wide.keep(found >= 0)
        message = f"Left out {counted(lost, 'forecast')} with no truth in {table.name}."
        wide.notices.append(Notice("unmatched_ids", message))
    truth = Column(table, observations.truth.position, found[found >= 0])
    for own in wide.truth:
        if (differs := differing_rows(own, truth)).any():
            row = int(differs.argmax())
            own.fail(
                row,
                f"the truth is {{}}, but {quoted(truth.cell(row))} in {truth.locate(row)}. If that "
                f"file is right, pass {Flag('--ignore', quoted(own.name))}.",
            )
    wide.truth = [truth]


def _wide(table: Table, columns: Columns, needs: ReadRequirements) -> _Wide | None:
    """None if the table turns out not to be long."""
    at = level_column(table)
    if at is None or _has_other_part(table, at, columns, needs):
        return None
    sure = name_key(table.header[at]) in SURE_LEVELS or type_column(table) is not None
    if not sure and any(table.find(str(name)) is None for name in each(columns.y_pred)):
        return None
    parts = Parts.of(table, at, columns)
    if not (sure or parts.values):
        return None
    parts.require_values(table)
    coded = (at, type_column(table), *parts.naming, *parts.truth, *parts.measures)
    forms: dict[int, Form] = {p: "coded" for p in coded if p is not None}
    table.fetch(forms | dict.fromkeys(parts.values, "number"))
    rows, points, notices = _rows_of_one_type(table)
    if not points and (blank := _without_forecast(table, rows, at, parts.values)) is not None:
        rows = np.flatnonzero(~blank) if rows is None else rows[~blank]
        message = f"Left out {counted(blank.sum(), 'row')} with neither a level nor a value."
        notices.append(Notice("dropped_rows", message))
    level = Column(table, at, rows)
    levels = np.full(level.size, 0.5) if points else levels_of(level)
    if (odd := ~((levels > 0) & (levels < 1))).any():
        if not sure:
            return None
        level.fail(
            odd,
            "{} is not a quantile's level, which lies strictly between 0 and 1. Correct the cell, "
            f"or leave out such rows with {Flag('--where')}.",
        )
    forecasts = _forecasts(table, rows, parts, levels)
    values, *truth = (Column(table, at, rows) for at in (parts.values[0], *parts.truth))
    stack = Categories(np.zeros(level.size, np.int32), ("",))
    if parts.model is not None:
        stack = Column(table, parts.model, rows).categories()
    if not (sure or forecasts.look_like_quantiles(values, truth, stack.codes)):
        return None
    if forecasts.sparse:
        raise InputError(
            f"{table.name}: {quoted(level.name)} has {counted(len(forecasts.levels), 'level')} "
            f"for {counted(len(forecasts.firsts), 'forecast')}, which cannot all share them. If a "
            f"column differs between the rows of one forecast, name it with {Flag('--ignore')}."
        )
    forecasts.refuse_repeats(level)
    wide = _gather(level, parts, forecasts, stack, columns, points)
    wide.notices[:0] = notices
    return wide


def _has_other_part(table: Table, at: int, columns: Columns, needs: ReadRequirements) -> bool:
    """Whether an option uses the levels as a plain column, so that each row is to be scored."""
    flags = (columns.y_true, columns.y_pred, columns.proba, columns.model, columns.per)
    named = [name for given in (*flags, needs.by_columns) for name in each(given)]
    own = name_key(table.header[at]) in {name_key(str(name)) for name in named}
    if own and columns.truth is not None and name_key(table.header[at]) in SURE_LEVELS:
        raise InputError(
            f"{table.name}: {quoted(table.header[at])} holds the levels of each forecast, so no "
            f"option can use it. To judge one level, use {Flag('--metric', 'pinball@0.9')}."
        )
    return own or bool(needs.query or needs.values or each(columns.proba))


def _rows_of_one_type(table: Table) -> tuple[Array | None, bool, list[Notice]]:
    """The rows of quantiles, or else of the one kind of point, and whether they are points."""
    types, at = output_types(table), type_column(table)
    if at is None:
        return None, False, []
    column, points = table.header[at], [kind for kind in types if kind in _POINT_TYPES]
    if "" in types:
        Column(table, at).fail(int(types[""][0]), "the output type is missing. Fill it in.")
    if "quantile" not in types and len(points) != 1:
        raise InputError(
            f"{table.name}: {quoted(column)} has {listed(types)}, and evalkit scores quantiles, or "
            "one kind of point: mean or median.",
            [["--where", f"{column}={kind}"] for kind in points],
        )
    chosen = "quantile" if "quantile" in types else points[0]
    if not (others := [kind for kind in types if kind != chosen]):
        return None, chosen != "quantile", []
    count = counted(sum(len(types[kind]) for kind in others), "row")
    message = f"Read the {chosen} rows of {table.name}, and left out {count} of {listed(others)}."
    if chosen == "quantile" and points:
        message += f" To score the points, pass {Flag('--where', f'{column}={points[0]}')}."
    return types[chosen], chosen != "quantile", [Notice("other_output_types", message)]


def _without_forecast(
    table: Table, rows: Array | None, level: int, values: Sequence[int]
) -> Array | None:
    """A mask of the observations that nobody forecast, which an outer join leaves in a table."""
    blank = None
    for at in (*values, level):
        if (gaps := Column(table, at, rows).missing(is_text=False)) is None:
            return None
        blank = gaps if blank is None else blank & gaps
    return blank if blank is not None and blank.any() and not blank.all() else None


def _forecasts(table: Table, rows: Array | None, parts: Parts, levels: Array) -> Forecasts:
    """The forecasts as the other columns name them, or in the rows' order if none does."""
    naming = [Column(table, at, rows) for at in parts.naming]
    if levels.min() < levels.max():
        naming = [
            c for c in naming if c.position == parts.model or not names_no_forecast(c, levels)
        ]
    unnamed = all(column.position == parts.model for column in naming)
    found = Forecasts.of(naming, levels, by_order=False)
    if found.sparse or not found.repeats:
        return found
    if parts.measures:
        measures = [Column(table, at, rows) for at in parts.measures]
        finer = Forecasts.of([*naming, *measures], levels, by_order=False)
        if 2 * len(finer.firsts) <= len(levels) and not finer.sparse and not finer.repeats:
            return finer
    if not unnamed:
        return found
    truth = [Column(table, at, rows) for at in parts.truth]
    return Forecasts.of([*naming, *truth], levels, by_order=True)


def _gather(
    level: Column,
    parts: Parts,
    forecasts: Forecasts,
    stack: Categories,
    columns: Columns,
    points: bool,
) -> _Wide:
    table, in_table = level.table, level.in_use(np.arange(len(level.table)))

    def long(at: int) -> Column:
        return Column(table, at, level.rows)

    for at in parts.truth:
        forecasts.refuse_two_truths(long(at))
    # A column that is the same at every level describes the forecast, whatever it is called.
    varying = {at for at in (*parts.values, *parts.measures) if forecasts.varies(long(at)).any()}
    values = [at for at in parts.values if at in varying] or parts.values
    named = [column.position for column in forecasts.naming if column.position not in parts.truth]
    carried = {*named, *parts.measures, *parts.values} - varying - {*values}

    models, names = stack.codes, stack.names
    has, gaps, grid = forecasts.levels_by_model(models), forecasts.gaps(models), forecasts.grid
    kept = gaps.sum(axis=0) == 0
    if not (kept.all() or (table.layout.drop_missing and kept.any())):
        raise forecasts.lacking_a_level(gaps, level)
    if not has.all():
        grid = _with_stand_ins(grid)

    def heading(at: int, share: float) -> str:
        if points:
            return table.header[at] if values[1:] else "y_pred"
        prefix = f"{table.header[at]}-" if values[1:] else ""
        return f"{prefix}q{np.format_float_positional(share)}"

    firsts = in_table[forecasts.firsts]
    wide = _Wide(
        table,
        describing=[Column(table, at, firsts) for at in sorted(carried)],
        truth=[Column(table, at, firsts) for at in parts.truth],
        values={
            heading(at, share): Column(table, at, in_table[rows])
            for at in values
            for share, rows in zip(forecasts.levels, grid, strict=True)
        },
        ids=_ids(
            [Column(table, at, firsts) for at in named], parts, models[forecasts.firsts], columns
        ),
        model=table.header[parts.model] if parts.model is not None and names[1:] else None,
        absent={
            name: [heading(at, share) for at in values for share in forecasts.levels[~own]]
            for name, own in zip(names, has.T, strict=False)
            if not own.all()
        },
    )
    if not kept.all():
        wide.keep(kept)
        message = f"Left out {counted((~kept).sum(), 'forecast')} with a level missing."
        wide.notices.append(Notice("missing_levels", message))
    return wide


def _with_stand_ins(grid: Array) -> Array:
    """Fill the levels that a model lacks from its neighbouring ones, so that one table holds all.

    Each model loses those columns again when the models are told apart.
    """
    grid = grid.copy()
    for ordered in (grid, grid[::-1]):
        for previous, own in pairwise(ordered):
            np.copyto(own, previous, where=own < 0)
    return grid


def _ids(naming: Sequence[Column], parts: Parts, models: Array, columns: Columns) -> list[str]:
    """The columns that name a forecast alike for all models, as a team's name does not."""
    others = {*NEVER_MODELS, *(name_key(str(c)) for c in (columns.weight, columns.fold) if c)}
    others = others - {"id"}
    ids = [c for c in naming if c.position != parts.model and name_key(c.name) not in others]
    if models.any():
        ids = [c for c in ids if not _follows_model(c.group_codes(), models)]
    # A column with gaps, such as the horizon of a hub's seasonal targets, cannot be in an id.
    return [column.name for column in ids if column.missing(is_text=True) is None]


def _follows_model(codes: Array, models: Array) -> bool:
    code_of = np.empty(int(models.max()) + 1, codes.dtype)
    code_of[models] = codes
    return bool((code_of[models] == codes).all() and codes.min() < codes.max())
