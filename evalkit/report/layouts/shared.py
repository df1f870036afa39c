"""The tables that any command may show: its sections, and what it was made from."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from operator import attrgetter
from typing import Any

from evalkit.errors import counted
from evalkit.findings import Entry, Section
from evalkit.provenance import Provenance
from evalkit.report.cells import count, number, numeric
from evalkit.report.document import Cell, TextTable
from evalkit.sections import MOST_SHOWN_CLASSES

CellsByHeading = Mapping[str, Callable[[Entry], Cell | str | float | None]]
"""For each heading, what an entry shows under it. A plain value is written as its type suits."""

MOST_UNSORTED_SLICES = 20
"""More slices than this are sorted by their results, as nobody would read them all."""


def tabulate(
    title: str, entries: Iterable[Entry], columns: CellsByHeading[Entry], notes: Sequence[str] = ()
) -> TextTable:
    rows = [[_cell(shown(entry)) for shown in columns.values()] for entry in entries]
    return TextTable(title, list(columns), rows, notes)


_MOST_UNSORTED_CLASSES = 20
_WORST_CLASSES = 10


def by_class(
    title: str,
    entries: Sequence[Entry],
    columns: CellsByHeading[Entry],
    field: str,
    notes: Sequence[str] = (),
) -> TextTable:
    """A row a class. Of many, those lowest in the field come first, and of very many, alone."""
    if len(entries) > _MOST_UNSORTED_CLASSES:
        value = attrgetter(field)
        title += f", worst {field} first"
        entries = sorted(entries, key=lambda entry: (value(entry) is None, value(entry)))
    if len(entries) > MOST_SHOWN_CLASSES:
        notes = [f"The worst {_WORST_CLASSES} of {len(entries):,}. --json has them all.", *notes]
        entries = entries[:_WORST_CLASSES]
    return tabulate(title, entries, columns, notes)


def section_table(section: Section[Any]) -> TextTable:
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


_MOST_BRIEF_FILES = 5
_BRIEF_DIGITS = 12


def brief_lines(provenance: Provenance) -> Iterator[str]:
    files = provenance.files
    origin = counted(len(files), "file") if files else "data in memory"
    yield f"Made by evalkit {provenance.version} from {origin}. The JSON report has the details."
    for path, digest in islice(files.items(), _MOST_BRIEF_FILES):
        yield f"sha256 {digest[:_BRIEF_DIGITS]} {path}"


def full_tables(provenance: Provenance) -> list[TextTable]:
    parts = {
        (f"Options of evalkit {provenance.version}", "option", "value"): provenance.spelt_options(),
        ("Files read", "file", "sha256"): provenance.files,
    }
    return [
        TextTable(title, header, [[Cell(name), Cell(text)] for name, text in entries.items()])
        for (title, *header), entries in parts.items()
        if entries
    ]
