"""The truth of a recipe's new rows, which comes late and for some rows only."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from evalkit.errors import InputError, counted, listed, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.options import Columns, FileFormat, each
from evalkit.predictions import BINARY, MULTICLASS, MULTILABEL, Array
from evalkit.reading.convert.predictions import truth_of
from evalkit.reading.ids import comparable_ids, first_repeat, id_codes, shown_id
from evalkit.reading.infer.column_names import read_name
from evalkit.reading.pipeline import Reading, open_rows
from evalkit.reading.rows import Rows
from evalkit.schema import SERIES, WHEN, Place, Schema
from evalkit.tables.arrow import pc, to_numpy
from evalkit.tables.column import Column
from evalkit.tables.labels import all_numbers, evident_pair
from evalkit.tables.names import is_unnamed, name_key
from evalkit.tables.source import source_of
from evalkit.tables.table import EmptyTable, Table

if TYPE_CHECKING:
    from evalkit.steps.recipe import Expectations

_MOST_VERDICTS = 10
_STANDARD_ERRORS = 3


class LateTruth(NamedTuple):
    known: Array
    """For each new row, whether it has a truth."""
    values: Array
    """In the form of `Predictions.truth`, with 0 where it is not known."""
    places: tuple[Place, ...] = ()
    notices: tuple[Notice, ...] = ()


def read_late_truth(
    reading: Reading, rows: Rows, columns: Columns, layout: FileFormat, expects: "Expectations"
) -> LateTruth:
    """From the file of --truth, or else from the tables of the predictions, which may have none."""
    truth, schema = _as_given(reading, rows, columns, layout, expects), reading.schema
    if layout.unmatched != "negative":
        return truth
    if schema.task != BINARY:
        raise InputError(f"{Flag('--unmatched')} negative needs a truth of two classes.")
    if truth.known.all() or not (truth.places or truth.known.any()):
        return truth
    without = counted(int(np.count_nonzero(~truth.known)), "row")
    message = f"Gave the class {quoted(schema.classes.labels[0])} to the {without} with no truth."
    notices = (*truth.notices, Notice("unmatched_ids", message))
    return truth._replace(known=np.ones_like(truth.known), notices=notices)


def _as_given(
    reading: Reading, rows: Rows, columns: Columns, layout: FileFormat, expects: "Expectations"
) -> LateTruth:
    size = len(reading.data)
    nothing = LateTruth(np.zeros(size, bool), _zeros(size, reading.schema))
    if columns.truth is not None:
        # An export of the labels has no rows until the first has come.
        with suppress(EmptyTable):
            return _from_own_file(reading, rows, columns, layout, expects)
        return nothing
    predicting = {place for model in reading.schema.models for place in model.places}
    for number, table in enumerate(rows.tables):
        found = _truth_columns(table, columns, expects)
        places = tuple(Place(number, at, table.header[at]) for at in found)
        if places and predicting.isdisjoint(places):
            own = [rows.column(place) for place in places]
            return LateTruth(*_known_values(own, reading.schema), places)
    if each(columns.y_true):
        raise rows.tables[0].lacks(each(columns.y_true)[0], f"for {Flag('--y-true')}")
    return nothing


def _from_own_file(
    reading: Reading, rows: Rows, columns: Columns, layout: FileFormat, expects: "Expectations"
) -> LateTruth:
    assert columns.truth is not None
    schema, size = reading.schema, len(reading.data)
    of_forecast = [*filter(None, map(schema.role, (SERIES, WHEN)))]
    is_forecast = bool(schema.role(SERIES) or expects.levels or (of_forecast and not schema.ids))
    keys = [*dict.fromkeys([*schema.ids, *of_forecast * is_forecast])]
    names = {*(key.name for key in keys), *each(columns.y_true), *expects.truth, "y_true"}
    source = replace(source_of(columns.truth, "--truth"), model="truth")
    unfiltered = replace(layout, where=None, ignore=None)
    (table,) = open_rows([source], unfiltered, {*map(name_key, names)}).tables
    if is_forecast:
        # What happened has no cutoff or horizon, so one truth serves several forecasts.
        keys = [key for key in keys if table.find(key.name) is not None] or keys
    ids = [at for key in keys if (at := table.find(key.name)) is not None]
    others = [at for at, name in enumerate(table.header) if at not in ids and not is_unnamed(name)]
    found = _truth_columns(table, columns, expects)
    if each(columns.y_true) and not found:
        raise table.lacks(each(columns.y_true)[0], f"for {Flag('--y-true')}")
    if not found and schema.task in (BINARY, MULTICLASS):
        others = [at for at in others if _may_be_classes(Column(table, at), schema)]
    guessed = not (found or table.positional) and len(others) == 1
    found = found or (others if len(others) == 1 else [])
    if keys and len(ids) < len(keys) and (ids or len(table.header) > len(found)):
        lacked = next(key.name for key in keys if table.find(key.name) is None)
        raise table.lacks(lacked, "to match its rows to the predictions")
    lists_positives = layout.unmatched == "negative" and bool(ids) and not others
    if not (found or lists_positives):
        of_ids = (
            " If it lists only the positives, keep just their ids and pass "
            f"{Flag('--unmatched', 'negative')}."
        )
        raise InputError(
            f"{table.name}: which of {listed(table.header)} is the truth? Name it with "
            f"{Flag('--y-true')}.{of_ids * (schema.task == BINARY)}"
        )
    table.prefetch({at: "text" if at in ids else "coded" for at in (*ids, *found)})
    if lists_positives:
        known, values = np.ones(len(table), bool), np.ones(len(table), np.int8)
    else:
        known, values = _known_values([Column(table, at) for at in found], schema)
    places = tuple(Place(len(rows.tables), at, table.header[at]) for at in found)
    if not ids:
        if len(table) != size or len(table.header) > len(found):
            raise InputError(
                f"{table.name} has no id in common with the predictions, so its rows cannot be "
                f"matched to theirs. Name the id with {Flag('--id')}."
            )
        truth = LateTruth(known, values, places)
    else:
        theirs = [Column(table, at, np.flatnonzero(known)) for at in ids]
        truth = _joined([rows.column(key) for key in keys], theirs, values[known], schema)
    notices = [_checked_guess(Column(table, found[0]), truth, reading, expects)] if guessed else []
    return truth._replace(places=places, notices=(*truth.notices, *notices))


def _checked_guess(
    column: Column, truth: LateTruth, reading: Reading, expects: "Expectations"
) -> Notice:
    """Being the only column is not enough: `refunded` and `not_fraud` are no `is_fraud`."""
    name = read_name(column.name)
    fitted = read_name(expects.truth[0]).stem if expects.truth else frozenset()
    keys = reading.schema.classes.order
    spells_classes = not (all_numbers(keys) or evident_pair(keys))
    if not name.predicts and (
        spells_classes
        or (name.stem == fitted if name.stem else name.kind is not None)
        or (fitted <= name.stem and _follows_inputs(truth, reading))
        or not truth.known.any()
    ):
        message = f"Took {quoted(column.name)} as the truth. Choose with {Flag('--y-true')}."
        return Notice("inferred_columns", message)
    raise InputError(
        f"{column.table.name} has no column {listed(expects.truth or ['y_true'])}, and "
        f"{quoted(column.name)} may be something else. If it is the truth, and means the same as "
        f"in the fit, name it with {Flag('--y-true')}.",
        [["--y-true", column.name]],
    )


def _follows_inputs(truth: LateTruth, reading: Reading) -> bool:
    """Whether the values rise with the recipe's first input by more than chance."""
    scores, values = next(iter(reading.data.models.values())).scores, truth.values
    # Beside a list of positives alone, the other rows stand for the negatives.
    if reading.schema.task != BINARY or not values[truth.known].all():
        scores, values = scores[truth.known], values[truth.known]
    if scores.ndim > values.ndim:
        values = values[:, None] == np.arange(scores.shape[1])
    if len(values) <= _STANDARD_ERRORS**2:
        return False
    ours, theirs = scores - scores.mean(axis=0), values - values.mean(axis=0)
    by_chance = np.sqrt((ours**2).sum() * (theirs**2).sum() / len(values))
    return bool((ours * theirs).sum() > _STANDARD_ERRORS * by_chance)


def _may_be_classes(column: Column, schema: Schema) -> bool:
    """Whether it could be the truth, unlike the date or the amount that often stands beside it."""
    if column.distinct_cells > len(schema.classes.labels) + _MOST_VERDICTS:
        return False
    has_class = (column.among(schema.classes.order) >= 0).any()
    return bool(has_class or not column.matching(r".*\d[-/.:,]\d.*").any())


def _joined(ours: list[Column], theirs: list[Column], values: Array, schema: Schema) -> LateTruth:
    """`theirs` holds the ids of the rows that have a truth, and `values` that truth."""
    _refuse_two_truths(theirs, values)
    matches = to_numpy(pc.index_in(*comparable_ids([ours, theirs])))
    known = ~np.isnan(matches)
    for column in ours:
        if (absent := column.missing(is_text=True)) is not None:
            known &= ~absent
    truth = _zeros(len(known), schema).astype(values.dtype)
    truth[known] = values[matches[known].astype(np.int64)]
    notices = []
    if len(values) and not known.any():
        message = (
            f"None of the {counted(len(values), 'id')} of {theirs[0].table.name}, such as "
            f"{shown_id(theirs, 0)}, is among the predictions. Ids are text (007 is not 7)."
        )
        notices.append(Notice("unmatched_ids", message))
    return LateTruth(known, truth, notices=tuple(notices))


def _truth_columns(table: Table, columns: Columns, expects: "Expectations") -> list[int]:
    """Those of --y-true, or else those that held the truth for the fit, or else y_true."""
    if named := each(columns.y_true):
        try:
            return table.select(named, "--y-true", set())
        except InputError:
            return []
    for names in (expects.truth, ("y_true",)):
        found = [at for at in map(table.find, names) if at is not None]
        if found and len(found) == len(names):
            return found
    return []


def _zeros(size: int, schema: Schema) -> Array:
    several = schema.task == MULTILABEL or schema.targets
    return np.zeros((size, len(schema.classes.labels)) if several else size, np.int8)


def _known_values(columns: list[Column], schema: Schema) -> tuple[Array, Array]:
    """Which rows have their whole truth, and the truth of all rows."""
    first, truth = columns[0], _zeros(columns[0].size, schema)
    if truth.ndim == 2 and len(columns) != truth.shape[1]:
        raise InputError(
            f"{first.table.name}: the recipe needs a column of truth for each of "
            f"{listed(schema.classes.labels)}. Name them, in that order, with {Flag('--y-true')}."
        )
    known = np.ones(first.size, bool)
    for column in columns:
        if (absent := column.missing(is_text=False)) is not None:
            # A word such as None is no gap if it is one of the classes.
            if truth.ndim == 1 and schema.classes.order:
                absent = absent & (column.among(schema.classes.order) < 0)
            known &= ~absent
    if schema.task in (BINARY, MULTICLASS) and len(columns) == 1:
        _refuse_other_classes(first, known, schema)
    if known.any():
        kept = np.flatnonzero(known) if first.rows is None else first.rows[known]
        values = truth_of([Column(first.table, each.position, kept) for each in columns], schema)
        truth = truth.astype(values.dtype)
        truth[known] = values
    return known, truth


def _refuse_other_classes(column: Column, known: Array, schema: Schema) -> None:
    if (other := known & (column.among(schema.classes.order) < 0)).any():
        column.fail(
            other,
            f"{{}} is not one of the recipe's classes {listed(schema.classes.labels)}. Spell the "
            f"truth as in the fit. If it means that none has come, name it with {Flag('--na')}.",
        )


def _refuse_two_truths(ids: list[Column], values: Array) -> None:
    """An id may be delivered twice, but not with two different truths."""
    if not len(values) or first_repeat(*ids) is None:
        return
    codes = id_codes(ids)
    first = np.unique(codes, return_index=True)[1][codes]
    if (differs := (values != values[first]).reshape(len(values), -1).any(axis=1)).any():
        ids[0].fail(differs, "the id {} came before with another truth. Keep one of its rows.")
