"""Weights, groups, folds and slices."""

from dataclasses import replace

from evalkit import limits
from evalkit.errors import InputError, quoted
from evalkit.predictions import Array, Categories, Predictions
from evalkit.reading.joining import Cell
from evalkit.reading.needs import ReadRequirements
from evalkit.reading.sheets import Sheet, Sheets
from evalkit.reading.strays import refuse_stray_words
from evalkit.tables.column import Column
from evalkit.tables.table import Form


def context_cells(sheets: Sheets, needs: ReadRequirements) -> list[Cell]:
    """The describing columns that may have no gaps."""
    forms: dict[str, Form | None] = {"weight": None, "group": "text"}
    if needs.fitting:
        forms["fold"] = None
    return [
        (holder, holder.roles[role], form)
        for role, form in forms.items()
        if (holder := next((sheet for sheet in sheets.all if role in sheet.roles), None))
    ]


def context_forms(sheet: Sheet, several: bool, needs: ReadRequirements) -> dict[int, Form]:
    """The describing columns that will be read, so that one pass can fetch them."""
    forms: dict[int, Form] = dict.fromkeys(sheet.slices.values(), "coded")
    for role, at in sheet.roles.items():
        if role == "weight":
            forms[at] = "number"
        elif role == "fold":
            if several or needs.fitting:
                forms[at] = "coded"
        elif role != "id" or several or needs.fitting or sheet.table.small:
            forms[at] = "text"
    return forms


def with_context(data: Predictions, sheets: Sheets, needs: ReadRequirements) -> Predictions:
    weight, group, fold = map(sheets.role, ("weight", "group", "fold"))
    return replace(
        data,
        weights=_weights(weight) if weight else None,
        groups=group.text_codes() if group else None,
        folds=_folds(fold) if fold and needs.fitting else None,
        slices={name: _slices(sheets.slice(name)) for name in needs.by},
    )


def _weights(column: Column) -> Array:
    weights = column.numbers()
    if weights.min() < 0:
        column.fail(weights < 0, "the weight {} is negative. Weights must be 0 or more.")
    if not weights.any():
        raise InputError(f"{column.table.name}: every weight in {quoted(column.name)} is 0.")
    if weights.max() > 1e100:
        column.fail(weights > 1e100, "the weight {} is over 1e100. Divide all by a constant.")
    return weights


def _folds(column: Column) -> Categories:
    column.refuse_over(limits.FOLDS, "folds", "Name a coarser column with --fold.")
    refuse_stray_words([column], (), "Correct the cell, or name it with --na and --drop-missing.")
    return column.labels.categories()


def _slices(column: Column) -> Categories:
    column.refuse_over(limits.SLICES, "slices", "Name a coarser column.")
    return column.categories()
