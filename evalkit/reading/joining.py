"""Line up the rows of several tables, and leave out or refuse those with a missing value."""

from collections.abc import Iterable, Sequence

import numpy as np

from evalkit.errors import InputError, counted, listed, quoted
from evalkit.predictions import Array
from evalkit.reading.column import Column
from evalkit.reading.labels import label_key
from evalkit.reading.names import is_unnamed, looks_like_id
from evalkit.reading.numbers import to_numpy
from evalkit.reading.sheets import Sheet
from evalkit.reading.table import Form
from evalkit.results import Notice

Cell = tuple[Sheet, int, Form | None]
"""A column that must have no gaps. With a form it is text, in which NA is a name."""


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
    import pyarrow.compute as pc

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
        lost = ~pc.is_in(here.text(), there.text()).to_numpy(zero_copy_only=False)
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
    """Columns that look like ids show when pairing by position would be wrong."""
    for at, name in enumerate(first.table.header):
        indexed = at == 0 and is_unnamed(name) and is_unnamed(other.table.header[0])
        twin = 0 if indexed else other.table.find(name) if looks_like_id(name) else None
        if twin is None:
            continue
        ours, theirs = Column(first.table, at), Column(other.table, twin)
        if ours.text().equals(theirs.text()):
            continue
        reordered = ours.text().sort().equals(theirs.text().sort())
        if reordered or (not indexed and first_repeat(ours) is None):
            way_out = "Give that column the name id" if indexed else f"Join them with --id {name}"
            theirs.fail(
                _differences(ours, theirs),
                f"{{}} differs from the same row of {first.table.name}, so the files are not in "
                f"the same order. {way_out}.",
            )


def refuse_disagreement(first: Column, other: Column, what: str, way_out: str) -> None:
    """Two files' copies of the truth, or of the folds, must be the same."""
    if first.glimpse.form == other.glimpse.form == "number":
        # One file may hold float32.
        differs = ~np.isclose(first.numbers(), other.numbers(), rtol=2e-7, atol=0, equal_nan=True)
    else:
        ours, theirs = (
            column.coded(lambda text, c=column: label_key(text, c.table.decimal), True)  # type: ignore[misc]
            for column in (first, other)
        )
        order = {key: at for at, key in enumerate({**ours.spellings, **theirs.spellings})}
        differs = ours.positions(order) != theirs.positions(order)
    if differs.any():
        row = int(differs.argmax())
        other.fail(
            row,
            f"the {what} is {{}}, but {quoted(first.cell(row))} in {first.locate(row)}. The files "
            f"disagree on {counted(differs.sum(), 'row')}. {way_out}",
        )


def _differences(first: Column, other: Column) -> Array:
    import pyarrow.compute as pc

    return pc.not_equal(first.text(), other.text()).to_numpy(zero_copy_only=False)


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
            else f"Fill it in, or leave out such rows ({lost.sum():,}) with --drop-missing."
        )
        spelling = " ({})" if column.cell(int(absent.argmax())) else ""
        column.fail(absent, f"the value is missing{spelling}. {way_out}")
    kept = np.flatnonzero(~lost)
    for sheet in sheets:
        sheet.rows = kept if sheet.rows is None else sheet.rows[kept]
    message = (
        f"Left out {lost.sum():,} of {counted(len(lost), 'row')} for a missing value in "
        f"{listed(dict.fromkeys(column.name for column, _ in gaps))}."
    )
    return [Notice("dropped_rows", message)]
