"""Tables in memory, and which of their rows are in use."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from evalkit.errors import counted
from evalkit.findings import Notice
from evalkit.predictions import Array
from evalkit.reading.evidence import Answer, Evidence, Question
from evalkit.reading.ids import common_rows, match_ids, refuse_parts
from evalkit.schema import Place, Required
from evalkit.tables.column import Column
from evalkit.tables.preview import Form
from evalkit.tables.source import Source
from evalkit.tables.table import Table
from evalkit.tables.views import FirstRows


class Rows(Evidence):
    """Answers each question from whole columns, and gives `convert` those columns."""

    def __init__(self, tables: Sequence[Table], sources: Sequence[Source]) -> None:
        super().__init__(tables, sources)
        self.in_use: list[Array | None] = [None] * len(tables)
        self.joined = False
        """Whether the tables' rows correspond one to one, which those of ranked runs do not."""
        self.left_out = 0
        """How many rows are not in use, for whatever reason."""
        self.notices: list[Notice] = []
        """What the user should know about the choice of these rows."""
        self.unmatched: dict[int, Array] = {}
        """Each table's rows that were left out because another table lacks their ids."""
        self._columns: dict[Place, Column] = {}

    def with_tables(self, tables: Sequence[Table], sources: Sequence[Source] = ()) -> "Rows":
        """New Rows over other tables, which keep the notices and the count of rows left out."""
        rows = Rows(tables, sources or self.sources)
        rows.left_out, rows.notices = self.left_out, [*self.notices]
        return rows

    @classmethod
    def first_of(cls, evidence: Evidence) -> "Rows":
        return cls([FirstRows(table) for table in evidence.tables], evidence.sources)

    def asked(self, table: int) -> dict[int, Form]:
        """Of first rows: the columns that were read, and in which form."""
        first = self.tables[table]
        return first.asked if isinstance(first, FirstRows) else {}

    def column(self, place: Place) -> Column:
        rows = self.in_use[place.table]
        if place not in self._columns or self._columns[place].rows is not rows:
            self._columns[place] = Column(self.tables[place.table], place.position, rows)
        return self._columns[place]

    def answer(self, question: Question) -> Any:
        given = question.arguments
        return question.measure(*(self.column(a) if isinstance(a, Place) else a for a in given))

    def ask_if_small(self, measure: Callable[..., Answer], *arguments: Hashable) -> Answer | None:
        small = all(self.tables[a.table].small for a in arguments if isinstance(a, Place))
        return self.answer(Question(measure, arguments, self.without_gaps_in)) if small else None

    def prefetch(self, table: int, forms: Mapping[int, Form]) -> None:
        self.tables[table].prefetch(forms)

    def join(self, ids: Sequence[Sequence[Place]]) -> None:
        self.joined = True
        for first, second in pairwise(ids):
            ours, theirs = self.sources[first[0].table], self.sources[second[0].table]
            if ours.run and theirs.run and ours.model == theirs.model:
                refuse_parts(
                    str(ours.model), [*map(self.column, first)], [*map(self.column, second)]
                )
        if len(ids) > 1 and self.tables[0].layout.unmatched == "drop":
            self._keep_common_ids(ids)
            return
        ways_out = ["drop", "negative"] if self.sources[0].model == "truth" else ["drop"]
        for own in ids[1:]:
            wanted, offered = ([*map(self.column, places)] for places in (ids[0], own))
            self.in_use[own[0].table] = match_ids(wanted, offered, ways_out)

    def line_up(self, in_use: Mapping[int, Array], lost: int) -> None:
        """Use these rows of each table, which correspond one to one."""
        self.joined, self.left_out = True, self.left_out + lost
        for number, rows in in_use.items():
            if not np.array_equal(rows, np.arange(len(self.tables[number]))):
                self.in_use[number] = rows
                self.answers.clear()

    def _keep_common_ids(self, ids: Sequence[Sequence[Place]]) -> None:
        sizes = [self.column(places[0]).size for places in ids]
        matched, lost = common_rows([[*map(self.column, places)] for places in ids])
        own = {places[0].table: rows for places, rows in zip(ids, matched, strict=True)}
        # A table without an id is paired by position with the first that has one.
        self.in_use = [own.get(number, matched[0]) for number in range(len(self.tables))]
        if lost:
            self.unmatched = {
                number: np.delete(np.arange(size), rows)
                for (number, rows), size in zip(own.items(), sizes, strict=True)
            }
            self.left_out += lost
            self.answers.clear()
            message = f"Left out {counted(lost, 'id')} that some file or model lacks."
            self.notices.append(Notice("unmatched_ids", message))

    def leave_out_gaps(self, required: Sequence[Required]) -> None:
        if tuple(required) == self.without_gaps_in:
            return
        super().leave_out_gaps(required)
        gaps = [(place.table, self.column(place).missing(is_text)) for place, is_text in required]
        for table, rows in enumerate(self.in_use):
            masks = [m for own, m in gaps if m is not None and (self.joined or own == table)]
            if masks:
                kept = np.flatnonzero(~np.logical_or.reduce(masks))
                if table == 0 or not self.joined:
                    self.left_out += len(masks[0]) - len(kept)
                self.in_use[table] = kept if rows is None else rows[kept]
