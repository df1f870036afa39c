"""Give each forecast its truth from a file of observations, which many forecasts share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evalkit.errors import InputError, counted, listed, quoted
from evalkit.flags import Flag
from evalkit.options import Columns
from evalkit.predictions import Array
from evalkit.reading.checks.pairing import differing_rows
from evalkit.reading.ids import described, id_names, id_text
from evalkit.reading.long_form.parts import output_types, truth_columns
from evalkit.tables.arrow import pc, to_numpy
from evalkit.tables.column import Column
from evalkit.tables.names import is_unnamed, name_key
from evalkit.tables.table import Table

_DATES_OF_TRUTH = ("date", "ds", "time", "timestamp", "time_value", "week_end_date")
_DATES_OF_TARGET = ("target_end_date", "target_date", "target_time")
"""A hub's observations have a `date`, which is the date that a forecast is for."""


@dataclass(frozen=True)
class Observations:
    truth: Column
    columns: Columns

    @classmethod
    def of(cls, table: Table, columns: Columns) -> "Observations":
        table.prefetch(dict.fromkeys(range(len(table.header)), "text"))
        found = truth_columns(table, columns) or [
            at for at, name in enumerate(table.header) if name_key(name) == "value"
        ]
        if len(found) != 1:
            raise InputError(
                f"Which column of {table.name} is the truth? Name it with {Flag('--y-true')}. It "
                f"has {listed(table.header, 12)}."
            )
        # A hub's oracle output repeats an observation for each output type, and as 0 or 1 for some.
        types = output_types(table)
        amounts = (types[kind] for kind in ("quantile", "median", "mean", "") if kind in types)
        return cls(Column(table, found[0], next(amounts, None)), columns)

    def rows_for(self, naming: Sequence[Column]) -> Array:
        """The row of the truth's table for each forecast, or -1 if --unmatched drop allows that."""
        ours, theirs = self._shared(naming)
        offered = id_text(theirs)
        self._refuse_two_truths(theirs, to_numpy(pc.index_in(offered, offered)))
        found = to_numpy(pc.index_in(id_text(ours), offered))
        lost, table = np.isnan(found), self.truth.table
        if lost.all() or (lost.any() and table.layout.unmatched != "drop"):
            row = int(lost.argmax())
            raise InputError(
                f"{ours[0].locate(row)}: {table.name} has no truth for {described(ours, row)}. "
                f"That leaves {counted(lost.sum(), 'forecast')} without one. Its first row is for "
                f"{described(theirs, 0)}.",
                [] if lost.all() else [["--unmatched", "drop"]],
            )
        rows = self.truth.in_use(np.arange(len(table)))
        return np.where(lost, -1, rows[np.nan_to_num(found).astype(np.int64)])

    def _shared(self, naming: Sequence[Column]) -> tuple[list[Column], list[Column]]:
        """The columns that say what was observed, among the forecasts' and in the truth's table."""
        table, own = self.truth.table, {name_key(column.name): column for column in naming}
        places = {
            name_key(name): at
            for at, name in enumerate(table.header)
            if at != self.truth.position and not is_unnamed(name)
        }
        due = next((name for name in _DATES_OF_TARGET if name in own), None)
        dated = [name for name in _DATES_OF_TRUTH if name in places]
        if due and dated and due not in places:
            places[due] = places.pop(dated[0])
        shared = [name for name in own if name in places]
        named = {*map(name_key, id_names(table, self.columns.id))}
        if not (shared := [name for name in shared if name in named] or shared):
            raise InputError(
                f"{table.name} shares no column with the forecasts, so its rows cannot be matched "
                f"to them. It has {listed(table.header, 12)}, and they have {listed(own, 12)}."
            )
        theirs = [Column(table, places[name], self.truth.rows) for name in shared]
        return [own[name] for name in shared], theirs

    def _refuse_two_truths(self, key: Sequence[Column], firsts: Array) -> None:
        truth = self.truth
        rows = firsts if truth.rows is None else truth.rows[firsts]
        first = Column(truth.table, truth.position, rows)
        if (differs := differing_rows(truth, first)).any():
            row = int(differs.argmax())
            truth.fail(
                row,
                f"the truth for {described(key, row)} is {{}}, but {quoted(first.cell(row))} in "
                f"{first.locate(row).rpartition(', ')[2]}. Choose a target or a version with "
                f"{Flag('--where')}, or call the column that tells them apart alike in both files.",
            )
