"""Find a text file's separator and header from its first lines."""

import csv
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from evalkit.errors import InputError, quoted
from evalkit.reading.names import name_key

_SEPARATORS = ",\t;|"
_SPELT_OUT = {"\\t": "\t", "tab": "\t", "space": " "}
_TITLE_ROWS = 50


class Record(NamedTuple):
    line: int
    """Where it starts, as an editor counts."""
    last_line: int
    cells: list[str]

    @property
    def blank(self) -> bool:
        return not "".join(self.cells).strip()

    @property
    def used(self) -> int:
        """The number of cells up to the last that holds something."""
        return max((i + 1 for i, cell in enumerate(self.cells) if cell.strip()), default=0)


class BadRecord(Exception):
    def __init__(self, line: int, cause: csv.Error) -> None:
        self.line, self.cause = line, str(cause)


def records(lines: Iterable[str], sep: str, strict: bool = False) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=sep != " ", strict=strict)
    line = 1
    try:
        for cells in reader:
            yield Record(line, reader.line_num, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise BadRecord(line, error) from None


@dataclass(frozen=True)
class Dialect:
    sep: str
    titles: list[Record]
    header: Record
    sample: list[Record]
    known_names: int

    @property
    def fit(self) -> tuple[int, bool, float, int]:
        """How well this reading explains the lines: more is better."""
        width = len(self.header.cells)
        even = sum(len(row.cells) == width for row in self.sample) / max(len(self.sample), 1)
        return self.known_names, width > 1 and even >= 0.5, even, width


def find_dialect(
    lines: Sequence[str], expected: Collection[str], sep: str | None
) -> Dialect | None:
    """The best reading of the lines, or None if they are blank.

    `expected` holds the keys of names that the header is likely to have. They tell it from a title.
    """
    separators = _SEPARATORS if sep is None else _given_separator(sep)
    readings = [_read_as(lines, separator, expected) for separator in separators]
    if not all(readings):
        return None
    return max(filter(None, readings), key=lambda dialect: dialect.fit)


def _given_separator(sep: str) -> str:
    character = _SPELT_OUT.get(sep.casefold(), sep)
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
        raise InputError(f"--sep takes one character, or 'tab'; it is {quoted(sep)}.")
    return character


def _read_as(lines: Sequence[str], sep: str, expected: Collection[str]) -> Dialect | None:
    rows = [record for record in records(lines, sep) if not record.blank]
    if not rows:
        return None

    def filled(record: Record) -> int:
        return sum(bool(cell.strip()) for cell in record.cells)

    def known(record: Record) -> int:
        return len({name_key(cell) for cell in record.cells}.intersection(expected))

    usual = Counter(map(filled, rows[::-1])).most_common(1)[0][0]

    def promise(position: int) -> tuple[int, bool, int]:
        # One header cell may be empty, above an index.
        full = filled(rows[position]) >= max(usual - 1, min(usual, 2))
        return known(rows[position]), full, -position

    at = max(range(min(len(rows), _TITLE_ROWS + 1)), key=promise)
    return Dialect(sep, rows[:at], rows[at], rows[at + 1 :], known(rows[at]))
