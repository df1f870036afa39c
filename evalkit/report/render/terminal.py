"""Draw a Document for a terminal. Text wraps and wide tables split; a number is never cut."""

import sys
from collections.abc import Iterator, Sequence
from copy import copy
from itertools import chain, zip_longest

from evalkit.errors import counted, listed
from evalkit.report.cells import MARKS, first_failures
from evalkit.report.document import Cell, Document, TextTable
from evalkit.report.layouts.shared import brief_lines
from evalkit.report.render.screen import Screen
from evalkit.report.wrapping import cell_len, clipped, split_to_fit, words, wrapped

_GAP = "  "
_PIPED_WIDTH = 120
_NARROWEST_TEXT = 14
_LONGEST_WHOLE_WORD = 24

StyledLines = list[tuple[str, str]]
"""Text with its style."""


class _Column:
    def __init__(self, table: TextTable, at: int, screen: Screen) -> None:
        self.numeric, self.is_chart = table.is_numeric(at), table.is_chart(at)
        self.at, self.header, self.subheader = at, screen.shown(table.header[at]), ""
        self.cells = [_lines(row[at], screen) for row in table.rows]
        texts = [text for cell in self.cells for text, _ in cell]
        content = max(map(cell_len, texts))
        self.widest = max(content, cell_len(self.header))
        word = max((cell_len(w) for text in (self.header, *texts) for w in words(text)), default=0)
        least = content if self.numeric or self.is_chart else _NARROWEST_TEXT
        self.narrowest = min(self.widest, max(least, min(word, _LONGEST_WHOLE_WORD)))

    def above(self, other: "_Column") -> "_Column":
        """One column, with the other's heading and cells beneath its own."""
        both = copy(self)
        both.subheader = other.header
        both.cells = [
            own + [line for line in beneath if line[0]]
            for own, beneath in zip(self.cells, other.cells, strict=True)
        ]
        both.widest = max(self.widest, other.widest)
        both.narrowest = max(self.narrowest, other.narrowest)
        return both

    def padded(self, most: int, screen: Screen) -> tuple[int, list[list[str]]]:
        """The width once wrapped to `most`, and the lines of the heading and of each cell."""
        heading = [(self.header, "")] + [(self.subheader, "")] * bool(self.subheader)
        cells = [
            [(line, tone) for text, tone in cell for line in wrapped(text, most)]
            for cell in (heading, *self.cells)
        ]
        width = max(cell_len(line) for cell in cells for line, _ in cell)

        def pad(line: str, tone: str) -> str:
            space, text = " " * (width - cell_len(line)), screen.styled(line, tone)
            return space + text if self.numeric else text + space

        return width, [[pad(*line) for line in cell] for cell in cells]


def _lines(cell: Cell, screen: Screen) -> StyledLines:
    mark = f"{MARKS[cell.tone]} " if cell.tone in MARKS else ""
    beneath = [(screen.shown(cell.beneath), "faint")] if cell.beneath else []
    return [(mark + screen.shown(cell.text), cell.tone), *beneath]


def table_lines(table: TextTable, screen: Screen) -> Iterator[str]:
    room = screen.width or _PIPED_WIDTH
    columns = [_Column(table, at, screen) for at in range(len(table.header))]
    keys = columns[: table.keys]
    others = [column for column in columns[table.keys :] if column.widest]
    plain = [column for column in others if not column.is_chart]
    choices = chain(_pairings(others, table.tucked), _pairings(plain, table.tucked))
    others = next((each for each in choices if _least_width([*keys, *each]) <= room), plain)
    if any(_least_width([*keys, column]) > room for column in others):
        yield from _stacked(keys, others, room, screen)
        return
    for at, part in enumerate(split_to_fit(keys, others, lambda p: _least_width(p) <= room)):
        if at:
            yield ""
        yield from _drawn(part, room, screen)


def _pairings(columns: list[_Column], tucked: Sequence[int]) -> Iterator[list[_Column]]:
    """The columns as they are, and then with one more beneath its neighbour each time."""
    yield columns
    for at in tucked:
        if lower := next((column for column in columns if column.at == at), None):
            columns = [c.above(lower) if c.at == at - 1 else c for c in columns if c is not lower]
            yield columns


def _least_width(columns: Sequence[_Column]) -> int:
    return sum(column.narrowest for column in columns) + len(_GAP) * (len(columns) - 1)


def _widths(columns: Sequence[_Column], room: int) -> list[int]:
    """Spare room goes to the columns that are nearest to needing no wrap."""
    widths, spare = [column.narrowest for column in columns], max(room - _least_width(columns), 0)
    wants = sorted((column.widest - column.narrowest, at) for at, column in enumerate(columns))
    for done, (want, at) in enumerate(wants):
        given = min(want, spare // (len(columns) - done))
        widths[at] += given
        spare -= given
    return widths


def _drawn(columns: Sequence[_Column], room: int, screen: Screen) -> Iterator[str]:
    """Rich's tables would break or cut a number to fit, so the cells are padded here."""
    padded = [c.padded(w, screen) for c, w in zip(columns, _widths(columns, room), strict=True)]
    blanks = [" " * width for width, _ in padded]
    for at, row in enumerate(zip(*(cells for _, cells in padded), strict=True)):
        # A wrapped heading is aligned at the bottom, and any other wrapped cell at the top.
        lines = list(zip_longest(*(cell if at else cell[::-1] for cell in row)))
        for line in lines if at else lines[::-1]:
            yield _GAP.join(x or blank for x, blank in zip(line, blanks, strict=True)).rstrip(" ")
        if not at:
            yield screen.styled(screen.shown("─") * len(_GAP.join(blanks)), "faint")


def _stacked(
    keys: Sequence[_Column], others: Sequence[_Column], room: int, screen: Screen
) -> Iterator[str]:
    """Where not even two columns fit: each row's name, and under it a line for each value."""
    for at in range(len(keys[0].cells)):
        name = " ".join(text for key in keys for text, _ in key.cells[at])
        yield from (screen.styled(line, "bold") for line in wrapped(name, room))
        for column in others:
            (text, style), *beneath = column.cells[at]
            labelled = [f"{column.header}: {text}"]
            if cell_len(labelled[0]) + 1 > room:
                labelled = [f"{column.header}:", text]
            entries = [(line, style) for line in labelled] + beneath if text else []
            for depth, (entry, tone) in enumerate(entries):
                lines = wrapped(entry, room, "  " if depth else " ", "  ")
                yield from (screen.styled(line, tone) for line in lines)


_LONGEST_PART = 160


def to_terminal(document: Document, screen: Screen) -> str:
    """The text for this screen, styles included. Notices are left for standard error."""
    return "".join(f"{line}\n" for line in _document_lines(document, screen))


def with_notices(document: Document) -> str:
    """Plain text for `print`, which has no second stream for the notices."""
    screen = _printable()
    notes = (screen.shown(f"note: {notice.message}") for notice in document.notices)
    return "\n".join([*_document_lines(document, screen), *notes])


def in_brief(document: Document) -> str:
    """One line: what failed, the verdict, the facts, and whether there are notices to read."""
    parts = [
        f"FAIL {listed((gate.rule for gate in document.failed), 3, str)}" * bool(document.failed),
        document.answer[0],
        document.facts,
        counted(len(document.notices), "notice") * bool(document.notices),
    ]
    return _printable().shown(" · ".join(clipped(part, _LONGEST_PART) for part in parts if part))


def _printable() -> Screen:
    """`print` would raise on an arrow where the output is not UTF-8, as in a log on Windows."""
    return Screen(encoding=getattr(sys.stdout, "encoding", None) or "utf-8")


def _document_lines(document: Document, screen: Screen) -> Iterator[str]:
    def prose(text: str, style: str, indent: str = "", hanging: str = "") -> Iterator[str]:
        lines = wrapped(screen.shown(text), screen.width or sys.maxsize, indent, hanging)
        return (screen.styled(line, style) for line in lines)

    for gate in document.failed:
        yield from prose(f"FAIL {gate.rule}", "worst", hanging="  ")
        for failure in first_failures(gate):
            yield from prose(failure, "bad", "  ", "    ")
    if document.failed:
        yield ""
    for at, line in enumerate(document.answer):
        yield from prose(line, "" if at else "bold")
    for gate in document.passed:
        yield from prose(f"PASS {gate.as_passed}", "good", hanging="  ")
    for line in document.input_lines:
        yield from prose(line, "faint")
    for table in document.tables:
        yield ""
        if table.title:
            yield from prose(table.title, "bold")
        yield from table_lines(table, screen)
        for note in table.notes:
            yield from prose(note, "faint")
    if document.provenance:
        yield ""
        for line in brief_lines(document.provenance):
            yield from prose(line, "faint", hanging="  ")
