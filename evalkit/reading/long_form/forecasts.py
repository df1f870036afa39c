"""Sort the rows of a long table into forecasts and levels, and refuse those that do not fit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalkit.errors import InputError, counted, listed, quoted
from evalkit.flags import Flag
from evalkit.predictions import Array
from evalkit.reading.ids import described
from evalkit.tables.arrow import from_numpy, to_numpy
from evalkit.tables.column import Column
from evalkit.tables.numbers import rough_numbers

_MOST_LEVELS = 1000
_MOST_CELLS_A_ROW = 100
_DIGITS = 6
"""Levels agree to this many decimals whether they were typed, summed or stored as float32."""


def levels_of(column: Column) -> Array:
    """Each row's level, or NaN. It may be spelt 0.1, q0.1, q10, p10 or 10%, or 10 among such."""
    cells = column.table.cells(column.position, "coded")
    codes = column.in_use(cells.codes)
    if len(cells.values) > 10 * _MOST_LEVELS:
        return np.full(len(codes), np.nan)
    texts = [
        re.sub(r"(?i)^(quantile|q|p)[_ ]?|\s*%$", "", cell.strip())
        for cell in cells.values.to_pylist()
    ]
    numbers = rough_numbers(texts, column.table.decimal)
    levels = np.array([numbers.get(text) for text in texts], float)
    used = levels[np.bincount(codes, minlength=len(levels)) > 0]
    in_percent = (used > 1).any() and not ((used > 0) & (used < 1)).sum() > (used > 1).sum()
    return (levels / (100 if in_percent else 1)).round(_DIGITS)[codes]


def numbered(codes: Sequence[Array], rows: int) -> Array:
    """A number for each different combination of codes, counting up in the order of the rows."""
    joined, size = np.zeros(rows, np.int64), 1
    for own in codes:
        count = int(own.max()) + 1
        if size * count >= 2**62:
            joined, size = _numbered_as_met(joined).astype(np.int64), rows
        joined *= count
        joined += own
        size *= count
    return _numbered_as_met(joined)


def _numbered_as_met(values: Array) -> Array:
    return to_numpy(from_numpy(values).dictionary_encode().indices)


def first_rows(numbers: Array) -> Array:
    """The first row of each number, where they count up in the order of the rows."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))


@dataclass(frozen=True)
class Forecasts:
    """Which forecast each row belongs to, and at which of the `levels`."""

    numbers: Array
    steps: Array
    """Each row's position in `levels`."""
    levels: Array
    naming: Sequence[Column]
    by_order: bool

    @classmethod
    def of(cls, naming: Sequence[Column], levels: Array, by_order: bool) -> "Forecasts":
        """With `by_order`, the nth row of each level belongs to the nth forecast."""
        distinct = np.sort(to_numpy(from_numpy(levels).unique()))
        steps, codes = np.searchsorted(distinct, levels), [c.group_codes() for c in naming]
        if by_order:
            alike = numbered([*codes, steps], len(steps))
            order, turns = np.argsort(alike, kind="stable"), np.empty(len(alike), np.int64)
            turns[order] = np.arange(len(alike)) - np.searchsorted(alike[order], alike[order])
            codes.append(turns)
        return cls(numbered(codes, len(steps)), steps, distinct, naming, by_order)

    @cached_property
    def firsts(self) -> Array:
        return first_rows(self.numbers)

    @property
    def sparse(self) -> bool:
        """Whether there are far too many levels for the forecasts to share them."""
        cells = len(self.firsts) * len(self.levels)
        return len(self.levels) > _MOST_LEVELS or cells > _MOST_CELLS_A_ROW * len(self.steps)

    @cached_property
    def grid(self) -> Array:
        """For each level and forecast, its row, or -1."""
        grid = np.full((len(self.levels), len(self.firsts)), -1)
        grid[self.steps, self.numbers] = np.arange(len(self.steps))
        return grid

    @cached_property
    def repeats(self) -> int:
        return len(self.steps) - int(np.count_nonzero(self.grid >= 0))

    def varies(self, column: Column) -> Array:
        """A mask of the rows whose cell is not that of their forecast's first row."""
        cells = column.group_codes() if column.has_words else column.values()
        first = cells[self.firsts][self.numbers]
        return (cells != first) & ~(np.isnan(cells) & np.isnan(first))

    def look_like_quantiles(self, values: Column, truth: Sequence[Column], models: Array) -> bool:
        """A `quantile` may be a band of the score, and a `tau` or an `alpha` a model's setting."""
        filled = 0 if self.sparse else len(self.steps) - self.repeats
        if filled < 1.5 * len(self.firsts):
            return False
        cells = np.where(self.grid < 0, np.nan, values.values()[self.grid])
        steps = np.diff(cells, axis=0)
        if (steps > 0).sum() <= 3 * (steps < 0).sum():
            return False
        other_truths = max((self.varies(column).mean() for column in truth), default=0)
        # Bands do not overlap. Such values, or rows that nothing names, must fit without a fault.
        banded = (np.fmax.reduce(cells[:-1], axis=1) <= np.fmin.reduce(cells[1:], axis=1)).all()
        if banded or self.by_order:
            return not (other_truths or self.repeats or self.gaps(models).any())
        return bool(other_truths < 0.1 and self.repeats <= filled)

    def _name(self, row: int) -> str:
        return f"the forecast for {described(self.naming, row)}" if self.naming else "this forecast"

    def refuse_repeats(self, level: Column) -> None:
        if not self.repeats:
            return
        cells = numbered([self.numbers, self.steps], len(self.steps))
        earlier = first_rows(cells)[cells]
        row = int((earlier != np.arange(len(earlier))).argmax())
        line = level.locate(int(earlier[row])).rpartition(", ")[2]
        level.fail(
            row,
            f"the level {{}} is repeated from {line}, in {self._name(row)}. The table has "
            f"{counted(self.repeats, 'such row')}. Remove them, or add the column that tells the "
            "forecasts apart.",
        )

    def refuse_two_truths(self, truth: Column) -> None:
        if (differs := self.varies(truth)).any():
            row = int(differs.argmax())
            first = int(self.firsts[self.numbers[row]])
            truth.fail(
                row,
                f"the truth is {{}}, but {quoted(truth.cell(first))} in "
                f"{truth.locate(first).rpartition(', ')[2]}, and both rows are of "
                f"{self._name(row)}. A forecast has one truth.",
            )

    def levels_by_model(self, models: Array) -> Array:
        """A mask of the levels that each model has anywhere. `models` numbers each row's model."""
        has = np.zeros((len(self.levels), int(models.max()) + 1), bool)
        has[self.steps, models] = True
        return has

    def gaps(self, models: Array) -> Array:
        """A mask of the places in the grid that should have had a row."""
        return self.levels_by_model(models)[:, models[self.firsts]] & (self.grid < 0)

    def lacking_a_level(self, gaps: Array, level: Column) -> InputError:
        short = gaps.any(axis=0)
        number = int(short.argmax())
        row, step = int(self.firsts[number]), int(gaps[:, number].argmax())
        absent = listed(f"{share:g}" for share in self.levels[gaps[:, number]])
        other = level.locate(int(self.grid[step][self.grid[step] >= 0][0])).rpartition(", ")[2]
        return InputError(
            f"{level.locate(row)}: {self._name(row)} has no row with {level.name} {absent}, as "
            f"another has in {other}. A model needs the same levels throughout, and "
            f"{short.sum():,} of {short.size:,} forecasts lack some. Add the rows, choose levels "
            f"or targets with {Flag('--where')}, or leave out those forecasts.",
            [["--drop-missing"]],
        )
