"""Find a text file's separator and header from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from evalkit.errors import InputError, quoted
from evalkit.tables.names import name_key

_SEPARATORS = ",\t;|"
_SPELT_OUT = {"\\t": "\t", "tab": "\t", "space": " "}
_TITLE_ROWS = 50
_LETTER = re.compile(r"[^\W\d_]")
_ADDED_LINE = "\0"
"""No text holds this. Put after the last line, it draws out a quote that is still open there."""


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


def records(lines: Iterable[str], sep: str) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=sep != " ")
    line = 1
    try:
        for cells in reader:
            yield Record(line, reader.line_num, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise BadRecord(line, error) from None


def checked_records(lines: Iterable[str], sep: str) -> Iterator[Record]:
    """Records, of which one that runs past its line must be properly quoted.

    Stray quotes within a line, as in `"Hi" he said`, swallow no rows and so are let pass.
    """
    held: list[str] = []

    def holding() -> Iterator[str]:
        for line in chain(lines, [_ADDED_LINE]):
            held.append(line)
            yield line

    spaces_after_quote = re.compile(f'" +(?={re.escape(sep)}|[\r\n]*$)')
    for record in records(holding(), sep):
        if len(held) > 1:
            tidied = (spaces_after_quote.sub('"', line) for line in held)
            try:
                next(csv.reader(tidied, delimiter=sep, skipinitialspace=sep != " ", strict=True))
            except csv.Error as error:
                raise BadRecord(record.line, error) from None
        if held != [_ADDED_LINE]:
            yield record
        held.clear()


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
    return _with_row_names(max(filter(None, readings), key=lambda dialect: dialect.fit), lines)


def _with_row_names(dialect: Dialect, lines: Sequence[str]) -> Dialect:
    """R's write.table starts each row with its number in quotes, and gives that no header cell."""
    header = dialect.header
    if dialect.sample and all(
        row.used == len(header.cells) + 1 and re.match(r'"[0-9]+"', lines[row.line - 1])
        for row in dialect.sample
    ):
        return replace(dialect, header=header._replace(cells=["", *header.cells]))
    return dialect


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
        return sum(map(bool, map(str.strip, record.cells)))

    def known(record: Record) -> int:
        # A column may be called 1, but so is many a cell.
        return len({*map(name_key, filter(_LETTER.search, record.cells))}.intersection(expected))

    usual = Counter(map(filled, rows[::-1])).most_common(1)[0][0]

    def promise(position: int) -> tuple[int, bool, int]:
        # One header cell may be empty, above an index.
        full = filled(rows[position]) >= max(usual - 1, min(usual, 2))
        return known(rows[position]), full, -position

    at = max(range(min(len(rows), _TITLE_ROWS + 1)), key=promise)
    return Dialect(sep, rows[:at], rows[at], rows[at + 1 :], known(rows[at]))
