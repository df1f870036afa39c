"""Read one shard exactly as it would be read within the whole directory.

The task, the classes, the models and whether scores are probabilities are inferred from all rows.
So each shard is read together with an excerpt that leads to the same inferences. If a shard
changes any of them, the excerpt was not enough, and nothing scored with it is kept.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from evalkit.metrics import Metric
from evalkit.options import Columns, FileFormat
from evalkit.predictions import Predictions
from evalkit.reading import Reading, ReadRequirements, read, sources_of
from evalkit.reading.joining import DroppedRows
from evalkit.reading.sheets import open_sheets
from evalkit.results import Notice
from evalkit.shards.excerpts import Excerpt, ExcerptRows
from evalkit.tables.arrow import repeated
from evalkit.tables.directory import (
    Directory,
    ShardedTable,
    ShardRows,
    open_directory,
    stacked,
)
from evalkit.tables.source import Source
from evalkit.tables.table import Form, Table

ACROSS_ROWS = ("possible_totals",)
"""Notices that compare rows with one another, so that no part of a table can settle them."""
_MARKER = "\0own rows"


class Disagreement(Exception):
    """A shard, named in the message, is not read as the excerpt is."""


@dataclass(frozen=True)
class Job:
    """A directory, and how to read it."""

    source: Source
    directory: Directory
    columns: Columns
    needs: ReadRequirements
    choose: Callable[[Reading], list[Metric]]
    """The metrics to compute. The usual set depends on what is read."""
    truth: Sequence[int]
    describing: frozenset[int]
    """The columns that name rows or sets of rows, and in which a gap need not cost the row."""
    groups: frozenset[int]
    keeps_empty_rows: bool = False

    @classmethod
    def open(
        cls,
        inputs: Any,
        columns: Columns,
        layout: FileFormat,
        needs: ReadRequirements,
        choose: Callable[[Reading], list[Metric]],
    ) -> "Job":
        (source,) = sources_of(inputs)
        path = Path(source.origin)
        unread = replace(
            source, opener=lambda names: ShardedTable(open_directory(path, layout, names), ())
        )
        sheet = open_sheets(unread, columns, layout, needs).anchor
        assert isinstance(sheet.table, ShardedTable)

        def playing(*roles: str) -> frozenset[int]:
            return frozenset(at for role, at in sheet.roles.items() if role in roles)

        describing = playing("id", "fold").union(sheet.slices.values()).difference(sheet.truth)
        return cls(
            source,
            sheet.table.directory,
            columns,
            needs,
            choose,
            truth=sheet.truth,
            describing=describing - playing("weight", "group"),
            groups=playing("group"),
        )

    def open_shard(self, number: int) -> ShardRows | None:
        shard = self.directory.open(self.directory.shards[number])
        if shard:
            shard.table.keeps_empty_rows = self.keeps_empty_rows
        return shard

    def rows_of(self, excerpt: Excerpt) -> ExcerptRows:
        return ExcerptRows(excerpt, self.directory)

    def read(self, table: Table, *more_slices: str) -> Reading:
        needs = replace(self.needs, by=[*self.needs.by, *more_slices])
        source = replace(self.source, opener=lambda _: table)
        return read(source, self.columns, self.directory.layout, needs)

    def inferences(self, reading: Reading) -> tuple[Any, ...]:
        """All that a reading concluded from its rows."""
        data = reading.data
        models = [
            (name, getattr(out.scores, "ndim", 0), out.decisions is None, out.probabilities)
            for name, out in data.models.items()
        ]
        notices = [_uncounted(n) for n in reading.notices if n.code not in ACROSS_ROWS]
        metrics = [metric.name for metric in self.choose(reading)]
        return data.task, data.labels, reading.positive_known, models, notices, metrics


@dataclass(frozen=True)
class Piece:
    """One shard's rows."""

    data: Predictions
    rows_read: int
    """With those that were dropped for a missing value."""


def read_piece(
    job: Job, excerpt: Excerpt, inferences: tuple[Any, ...], number: int
) -> Piece | None:
    """None for an empty shard."""
    if (shard := job.open_shard(number)) is None:
        return None
    before, after = excerpt.around(number)
    parts: list[Any] = [job.rows_of(before), shard]
    if len(after.rows):
        parts.append(job.rows_of(after))
    table: ShardedTable
    if job.directory.layout.drop_missing:
        table = _MarkedTable(job.directory, parts)
        reading = job.read(table, _MARKER)
        marks = reading.data.slices[_MARKER].members()
        start, size = len(marks.get("0", ())), len(marks.get("1", ()))
    else:
        table = ShardedTable(job.directory, parts)
        reading = job.read(table)
        start, size = table.sizes[:2]
    if job.inferences(reading) != inferences:
        raise Disagreement(shard.shard.name)
    return Piece(reading.data.take(slice(start, start + size)), table.sizes[1])


class _MarkedTable(ShardedTable):
    """A further column numbers the parts, which tells them apart once rows have been dropped."""

    def __init__(self, directory: Directory, parts: list[Any]) -> None:
        blank = [""] * sum(directory.first_counts)
        header, cells = [*directory.header, _MARKER], [*directory.first_cells, blank]
        super().__init__(replace(directory, header=header, first_cells=cells), parts)

    def read(self, forms: Mapping[int, Form]) -> dict[int, Any]:
        marker = len(self.header) - 1
        arrays = super().read({at: f for at, f in forms.items() if at != marker} or {0: "text"})
        if marker in forms:
            marks = [repeated(str(part), size) for part, size in enumerate(self.sizes)]
            arrays[marker] = stacked(marks, forms[marker], None)
        return {at: arrays[at] for at in forms}


def _uncounted(notice: Notice) -> Notice:
    return recounted(notice, 0, 0)


def recounted(notice: Notice, dropped: int, rows: int) -> Notice:
    """The notice of dropped rows with other counts; any other as it is."""
    return (
        DroppedRows.of(dropped, rows, notice.columns) if isinstance(notice, DroppedRows) else notice
    )
