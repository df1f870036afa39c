"""Fit a Table to a screen. Text wraps first, then charts go, then the columns split into parts."""

import io
from collections.abc import Iterator, Sequence

import rich.table
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from evalkit.report.cells import MARKS
from evalkit.report.document import Cell, Table
from evalkit.report.render.screen import Screen
from evalkit.report.wrapping import words, wrapped

_GAP = "  "
_PIPED_WIDTH = 120
_NARROWEST_TEXT = 14
_LONGEST_WHOLE_WORD = 24

Lines = list[tuple[str, str]]
"""Text with its style."""


class _Column:
    def __init__(self, table: Table, at: int, screen: Screen) -> None:
        self.numeric, self.is_chart = table.is_numeric(at), table.is_chart(at)
        self.header = screen.shown(table.header[at])
        self.cells = [_lines(row[at], screen) for row in table.rows]
        texts = [text for cell in self.cells for text, _ in cell]
        content = max(map(cell_len, texts))
        self.widest = max(content, cell_len(self.header))
        word = max((cell_len(w) for text in (self.header, *texts) for w in words(text)), default=0)
        least = content if self.numeric or self.is_chart else _NARROWEST_TEXT
        self.narrowest = min(self.widest, max(least, min(word, _LONGEST_WHOLE_WORD)))


def _lines(cell: Cell, screen: Screen) -> Lines:
    mark = f"{MARKS[cell.tone]} " if cell.tone in MARKS else ""
    beneath = [(screen.shown(cell.beneath), "faint")] if cell.beneath else []
    return [(mark + screen.shown(cell.text), cell.tone), *beneath]


def table_lines(table: Table, screen: Screen) -> Iterator[str]:
    room = screen.width or _PIPED_WIDTH
    columns = [_Column(table, at, screen) for at in range(len(table.header))]
    keys = columns[: table.keys]
    others = [column for column in columns[table.keys :] if column.widest]
    if _least_width([*keys, *others]) > room:
        others = [column for column in others if not column.is_chart]
    if any(_least_width([*keys, column]) > room for column in others):
        yield from _stacked(keys, others, room, screen)
        return
    for at, part in enumerate(_parts(keys, others, room)):
        if at:
            yield ""
        yield from _drawn([*keys, *part], room, screen)


def _least_width(columns: Sequence[_Column]) -> int:
    return sum(column.narrowest for column in columns) + len(_GAP) * (len(columns) - 1)


def _parts(keys: list[_Column], others: list[_Column], room: int) -> Iterator[list[_Column]]:
    part: list[_Column] = []
    for column in others:
        if part and _least_width([*keys, *part, column]) > room:
            yield part
            part = []
        part.append(column)
    yield part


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
    """Cells reach Rich already wrapped, since it would break or cut a number to fit."""
    widths = _widths(columns, room)

    def text(cell: Lines, width: int) -> Text:
        lines = (
            Text(line, screen.style(tone)) for whole, tone in cell for line in wrapped(whole, width)
        )
        return Text("\n").join(lines)

    drawn = rich.table.Table(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=(0, 1, 0, 0),
        pad_edge=False,
        header_style="",
        border_style=screen.style("faint"),
    )
    for column, width in zip(columns, widths, strict=True):
        header = text([(column.header, "")], width)
        drawn.add_column(header, justify="right" if column.numeric else "left", overflow="fold")
    for row in zip(*(column.cells for column in columns), strict=True):
        drawn.add_row(*map(text, row, widths))
    console = Console(
        width=2 * room + 100, color_system=None, legacy_windows=False, file=io.StringIO()
    )
    for segments in console.render_lines(drawn, pad=False):
        while segments and not segments[-1].text.strip():
            segments.pop()
        parts = [screen.shown(segment.text) for segment in segments]
        parts[-1:] = [part.rstrip(" ") for part in parts[-1:]]
        yield "".join(
            s.style.render(part) if s.style else part
            for s, part in zip(segments, parts, strict=True)
        )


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
