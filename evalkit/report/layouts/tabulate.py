"""Make a Table from a list of entries: the one renderer behind every plain table."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any

from evalkit.report.cells import count, number, numeric
from evalkit.report.document import Cell, Table
from evalkit.results import Entry, Section

Columns = Mapping[str, Callable[[Entry], Cell | str | float | None]]
"""For each heading, what an entry shows under it. A plain value is written as its type suits."""


def tabulate(
    title: str, entries: Iterable[Entry], columns: Columns[Entry], notes: Sequence[str] = ()
) -> Table:
    rows = [[_cell(shown(entry)) for shown in columns.values()] for entry in entries]
    return Table(title, list(columns), rows, notes)


def section_table(section: Section[Any]) -> Table:
    """A column for each field, for a section that needs no layout of its own."""
    names = section.entries[0]._fields if section.entries else ()
    columns = {name.replace("_", " "): attrgetter(name) for name in names}
    return tabulate(section.title, section.entries, columns)


def _cell(value: Cell | str | float | None) -> Cell:
    if isinstance(value, Cell):
        return value
    if isinstance(value, str):
        return Cell(value)
    return numeric(count(value) if isinstance(value, int) else number(value))
