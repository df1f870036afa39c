"""Find a text file's separator and header from its first lines."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from evalkit.errors import InputError, quoted
from evalkit.flags import Flag
from evalkit.tables.formats.records import Record, records
from evalkit.tables.names import name_key
from evalkit.tables.numbers import MISSING_WORDS, possible_marks

_SEPARATORS = ",\t;|"
_SPELT_OUT = {"\\t": "\t", "tab": "\t", "space": " "}
_TITLE_ROWS = 50
_LETTER = re.compile(r"[^\W\d_]")


@dataclass(frozen=True)
class TextDialect:
    sep: str
    titles: list[Record]
    header: Record
    sample: list[Record]
    known_names: int
    """How many of the header's names were expected."""

    @property
    def fit(self) -> tuple[int, bool, float, int, int]:
        """How well this reading explains the lines: more is better."""
        width = len(self.header.cells)
        regular = sum(len(row.cells) == width for row in self.sample) / max(len(self.sample), 1)
        # Splitting at decimal commas gives even rows too, but makes the real header look like a
        # title, so fewer titles win.
        return self.known_names, width > 1 and regular >= 0.5, regular, -len(self.titles), width


def find_dialect(
    lines: Sequence[str], expected: Collection[str], sep: str | None
) -> TextDialect | None:
    """The best reading of the lines, or None if they are blank.

    `expected` holds the keys of names that the header is likely to have. They tell it from a title.
    """
    separators = _SEPARATORS if sep is None else _given_separator(sep)
    # The separators that never occur all give one column, so the first stands for the others.
    text = "".join(lines)
    absent = [separator for separator in separators if separator not in text]
    candidates = [
        _read_as(lines, separator, expected)
        for separator in separators
        if separator not in absent[1:]
    ]
    if not all(candidates):
        return None
    return _with_row_names(max(filter(None, candidates), key=lambda dialect: dialect.fit), lines)


def _with_row_names(dialect: TextDialect, lines: Sequence[str]) -> TextDialect:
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
        raise InputError(f"{Flag('--sep')} takes one character, or 'tab'; it is {quoted(sep)}.")
    return character


def _read_as(lines: Sequence[str], sep: str, expected: Collection[str]) -> TextDialect | None:
    rows = [record for record in records(lines, sep) if not record.blank]
    if not rows:
        return None

    def filled(record: Record) -> int:
        return sum(map(bool, map(str.strip, record.cells)))

    def known_names(record: Record) -> int:
        # Only cells with a letter count, since a name such as 1 is a common value too.
        return len({*map(name_key, filter(_LETTER.search, record.cells))}.intersection(expected))

    usual_filled = Counter(map(filled, rows[::-1])).most_common(1)[0][0]

    def full(record: Record) -> bool:
        # One header cell may be empty, above an index.
        cells = filled(record) + (usual_filled == 2 and not record.cells[0])
        return cells >= max(usual_filled - 1, min(usual_filled, 2))

    top = rows[: _TITLE_ROWS + 1]
    first_full = next((at for at, row in enumerate(top) if full(row)), len(top))

    def likeness_to_header(position: int) -> tuple[int, bool, int]:
        names = known_names(top[position])
        # A cell may match a known name by chance, as the state code ID does, so a row of data never
        # displaces a possible header.
        if names and position > first_full and _is_data(top[position], rows[first_full + 1 :]):
            names = 0
        return names, full(top[position]), -position

    at = max(range(len(top)), key=likeness_to_header)
    return TextDialect(sep, rows[:at], rows[at], rows[at + 1 :], known_names(rows[at]))


def _is_data(record: Record, body: Sequence[Record]) -> bool:
    """Whether a row has a number or another row's label, and no word in a column of numbers."""
    alike = False
    for at, cell in enumerate(map(str.strip, record.cells)):
        if cell.casefold() in MISSING_WORDS:
            continue
        column = [r.cells[at].strip() for r in body if r is not record and at < len(r.cells)]
        column = [other for other in column if other.casefold() not in MISSING_WORDS]
        if possible_marks(cell) or cell in column:
            alike = True
        elif 2 * sum(bool(possible_marks(other)) for other in column) > len(column):
            return False
    return alike
