"""Line up the rows of several tables, and leave out or refuse those with a missing value."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from evalkit.errors import InputError, counted, listed, quoted
from evalkit.predictions import Array
from evalkit.reading.sheets import Sheet
from evalkit.results import Notice
from evalkit.tables.arrow import to_numpy
from evalkit.tables.column import Column
from evalkit.tables.names import is_unnamed, looks_like_id, name_key
from evalkit.tables.table import Form

_COLUMNS_TO_COMPARE = 5

Cell = tuple[Sheet, int, Form | None]
"""A column that must have no gaps. With a form it is text, in which NA is a name."""


@dataclass(frozen=True)
class DroppedRows(Notice):
    columns: tuple[str, ...]

    @classmethod
    def of(cls, dropped: int, rows: int, columns: tuple[str, ...]) -> "DroppedRows":
        counts = f"{dropped:,} of {counted(rows, 'row')}"
        return cls(
            "dropped_rows", f"Left out {counts} for a missing value in {listed(columns)}.", columns
        )


def join(sheets: Sequence[Sheet]) -> list[Notice]:
    """Put every table's rows in the order of the first."""
    keyed = [sheet for sheet in sheets if "id" in sheet.roles]
    unkeyed = [sheet for sheet in sheets if sheet not in keyed]
    if len(sheets) == 1:
        return []
    for sheet in keyed[1:]:
        sheet.rows = match_ids(_id(keyed[0]), _id(sheet))
    if not unkeyed:
        return []
    first = (keyed or unkeyed)[0]
    for sheet in unkeyed:
        if len(sheet.table) != len(first.table):
            raise InputError(
                f"{first.table.name} has {counted(len(first.table), 'row')} and {sheet.table.name} "
                f"has {len(sheet.table):,}, so they cannot be paired by position. Name a column "
                "that both have with --id."
            )
        if sheet is not first:
            _refuse_other_order(first, sheet)
            _refuse_shuffled_columns(first, sheet)
    names = listed(sheet.table.name for sheet in unkeyed)
    return [
        Notice(
            "paired_by_position",
            f"Rows are paired by position, as there is no id column in {names}. If their order "
            "may differ, name one with --id.",
        )
    ]


def _id(sheet: Sheet) -> Column:
    return Column(sheet.table, sheet.roles["id"])


def match_ids(wanted: Column, offered: Column) -> Array:
    """For each wanted id, the row that has it. The two must match one to one."""
    for column in (wanted, offered):
        if (absent := column.missing("text")) is not None:
            column.fail(absent, "the id is missing. Fill it in, or remove the row.")
    ours, theirs = wanted.text(), offered.text()
    refuse_repeats(wanted)
    if ours.equals(theirs):
        return np.arange(len(ours))
    refuse_repeats(offered)
    found = pc.index_in(ours, theirs)
    if found.null_count or len(ours) != len(theirs):
        here, there = (wanted, offered) if found.null_count else (offered, wanted)
        lost = ~to_numpy(pc.is_in(here.text(), there.text()))
        here.fail(
            lost,
            f"the id {{}} is not in {there.table.name}, which lacks {counted(lost.sum(), 'id')} "
            "of this file. Ids are text (007 is not 7) and must match one to one.",
        )
    return to_numpy(found)


def first_repeat(column: Column) -> tuple[int, int] | None:
    """The rows of the first cell that comes twice."""
    codes = column.text_codes()
    # Codes count up from 0 until a cell recurs.
    again = np.flatnonzero(codes != np.arange(len(codes)))
    return (int(codes[again[0]]), int(again[0])) if len(again) else None


def refuse_repeats(column: Column) -> None:
    if repeat := first_repeat(column):
        earlier = column.locate(repeat[0]).rpartition(", ")[2]
        column.fail(repeat[1], f"the id {{}} is repeated from {earlier}. Each id must come once.")


def _refuse_other_order(first: Sheet, other: Sheet) -> None:
    """Columns that tell the rows apart show when pairing by position would be wrong."""
    for ours, theirs in _key_pairs(first, other):
        if ours.text().equals(theirs.text()) or first_repeat(ours):
            continue
        shared_name = bool(ours.name) and name_key(ours.name) == name_key(theirs.name)
        reordered = ours.text().sort().equals(theirs.text().sort())
        if reordered or (shared_name and _is_id(ours.name)):
            way_out = (
                f"Join them with --id {quoted(ours.name)}"
                if shared_name
                else "To join them, name that column id in both"
            )
            theirs.fail(
                to_numpy(pc.not_equal(ours.text(), theirs.text())),
                f"{{}} differs from the same row of {first.table.name}, so the files are not in "
                f"the same order. {way_out}.",
            )


def _refuse_shuffled_columns(first: Sheet, other: Sheet) -> None:
    """Columns such as user and day show it too, though none alone tells the rows apart."""
    ours, theirs = _describing(first), _describing(other)
    shared = [(ours[name], theirs[name]) for name in ours if name and name in theirs]
    unlike = [(a, b) for a, b in shared if a.preview.cells != b.preview.cells]
    for a, b in unlike[:_COLUMNS_TO_COMPARE]:
        differs = to_numpy(pc.not_equal(a.text(), b.text()))
        # Each model's own top tenth, say, also holds the same cells, but in much the same rows.
        if differs.mean() > 1 / 3 and a.text().sort().equals(b.text().sort()):
            b.fail(
                differs,
                f"{{}} differs from the same row of {first.table.name}, which has the same cells "
                "in another order. Sort the files alike, or give both an id column.",
            )


def _key_pairs(first: Sheet, other: Sheet) -> Iterator[tuple[Column, Column]]:
    """Columns of two tables that may hold the same keys."""
    ours, theirs = (
        {name: column for name, column in _describing(sheet).items() if column.preview.like_keys}
        for sheet in (first, other)
    )
    for name in filter(theirs.__contains__, ours):
        if looks_like_id(ours[name].name) or ours[name].preview.cells != theirs[name].preview.cells:
            yield ours[name], theirs[name]
    ids = [[column for column in keys.values() if _is_id(column.name)] for keys in (ours, theirs)]
    if ours.keys().isdisjoint(theirs) and all(ids):
        yield ids[0][0], ids[1][0]


def _describing(sheet: Sheet) -> dict[str, Column]:
    """The columns that may be keys, by name. An unnamed index goes by ''."""
    table, taken = sheet.table, {*sheet.truth, *sheet.predicting}
    taken |= {at for role, at in sheet.roles.items() if role != "id"}
    return {
        "" if is_unnamed(name) else name_key(name): Column(table, at)
        for at, name in enumerate(table.header)
        if at not in taken
    }


def _is_id(name: str) -> bool:
    """An index, unlike an id, may have been reset."""
    return looks_like_id(name) and name.casefold().endswith("id")


def refuse_disagreement(first: Column, other: Column, what: str, way_out: str) -> None:
    """Two files' copies of the truth, the folds or the weights must be the same."""
    if (differs := _differences(first, other)).any():
        row = int(differs.argmax())
        other.fail(
            row,
            f"the {what} is {{}}, but {quoted(first.cell(row))} in {first.locate(row)}. The files "
            f"disagree on {counted(differs.sum(), 'row')}. {way_out}",
        )


def _differences(first: Column, other: Column) -> Array:
    if not (first.has_words or other.has_words):
        # One file may hold float32.
        slack = 0 if first.whole and other.whole else 2e-7
        return ~np.isclose(first.numbers(), other.numbers(), rtol=slack, atol=0, equal_nan=True)
    if not (first.has_few_labels() and other.has_few_labels()):
        return to_numpy(pc.not_equal(first.text(), other.text()))
    order = {key: at for at, key in enumerate(first.labels.spellings | other.labels.spellings)}
    return first.labels.positions(order) != other.labels.positions(order)


def settle_missing(sheets: Sequence[Sheet], required: Iterable[Cell], drop: bool) -> list[Notice]:
    """Refuse the first missing value or, with `drop`, leave those rows out of every table."""
    gaps = [
        (sheet.column(at), absent)
        for sheet, at, form in required
        if (absent := sheet.column(at).missing(form)) is not None
    ]
    if not gaps:
        return []
    lost = np.logical_or.reduce([absent for _, absent in gaps])
    if not drop or lost.all():
        column, absent = min(gaps, key=lambda gap: gap[1].argmax())
        way_out = (
            "Every row lacks a value, so nothing would be left."
            if lost.all()
            else "Fill it in, or leave out such rows with --drop-missing."
        )
        spelling = " ({})" if column.cell(int(absent.argmax())) else ""
        column.fail(absent, f"the value is missing{spelling}. {way_out}")
    kept = np.flatnonzero(~lost)
    for sheet in sheets:
        sheet.rows = kept if sheet.rows is None else sheet.rows[kept]
    names = tuple(dict.fromkeys(column.name for column, _ in gaps))
    return [DroppedRows.of(int(lost.sum()), len(lost), names)]
