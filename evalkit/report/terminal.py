"""Draw a Document with Rich. Text wraps and wide tables split; a number is never cut."""

import os
from collections.abc import Iterator, Sequence
from typing import TextIO

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from evalkit.report.cells import MARKS, first_failures
from evalkit.report.document import Cell, Document, Table, harmless

_STYLES = {
    "best": "bold green",
    "worst": "bold red",
    "good": "green",
    "bad": "red",
    "faint": "dim",
    "chart": "cyan",
}
_GAP = 2
_PIPED_WIDTH = 120
_NARROWEST_TEXT = 18
_PLAIN_SYMBOLS = str.maketrans("↑↓·█─│┼●²Σ", "^v|#-|+o2S", "▏▎▍▌▋▊▉")


def console_for(stream: TextIO) -> Console:
    piped = not stream.isatty() and "COLUMNS" not in os.environ
    return Console(
        file=stream,
        width=_PIPED_WIDTH if piped else None,
        color_system=None if os.environ.get("NO_COLOR") else "auto",
        markup=False,
        emoji=False,
        highlight=False,
    )


def to_terminal(document: Document, console: Console) -> str:
    """The text for this console, styles included."""
    with console.capture() as captured:
        for at, line in enumerate(document.answer):
            _say(console, line, "" if at else "bold")
        for gate in document.gates:
            outcome, style = ("PASS", "green") if gate.passed else ("FAIL", "bold red")
            _say(console, f"{outcome} {gate.rule}", style)
            for failure in first_failures(gate):
                _say(console, f"  {failure}", "red")
        _say(console, document.facts, "dim")
        for table in document.tables:
            console.print()
            if table.title:
                _say(console, table.title, "bold")
            for at, part in enumerate(_fitted(table, console)):
                if at:
                    console.print()
                console.print(part, crop=False)
            for note in table.notes:
                _say(console, note, "dim")
    return "".join(line.rstrip(" ") + "\n" for line in captured.get().splitlines())


def _say(console: Console, line: str, style: str) -> None:
    """Wrapped between words only."""
    console.print(Text(_shown(line, console), style), overflow="ignore", no_wrap=False, crop=False)


def _shown(text: str, console: Console) -> str:
    text = harmless(text)
    if console.encoding.startswith("utf"):
        return text
    plain = text.translate(_PLAIN_SYMBOLS)
    return plain.encode(console.encoding, "backslashreplace").decode(console.encoding)


def _fitted(table: Table, console: Console) -> Iterator[RichTable]:
    """As many tables as it takes, each with the key columns and some of the others."""
    columns = [_Column(table, at, console) for at in range(len(table.header))]
    columns = [column for column in columns if column.widest]
    keys, others = columns[: table.keys], columns[table.keys :]
    if _width(columns, "widest") > console.width:
        others = [column for column in others if not column.is_chart]
    part: list[_Column] = []
    for column in others:
        if part and _width([*keys, *part, column], "narrowest") > console.width:
            yield _drawn([*keys, *part], console.width)
            part = []
        part.append(column)
    yield _drawn([*keys, *part], console.width)


class _Column:
    def __init__(self, table: Table, at: int, console: Console) -> None:
        cells = [row[at] for row in table.rows]
        self.numeric = table.is_numeric(at)
        self.is_chart = any(cell.tone == "chart" for cell in cells)
        marks = any(cell.tone in MARKS for cell in cells)
        self.header = _shown(table.header[at], console)
        self.texts = [self._text(cell, marks, console) for cell in cells]
        content = max(text.cell_len for text in self.texts)
        self.widest = max(content, cell_len(self.header))
        # A word is not broken if it could be a number, or if it is short.
        words = " ".join([self.header, *(text.plain for text in self.texts)]).split()
        word = max((cell_len(w) for w in words if cell_len(w) <= 24), default=0)
        least = content if self.numeric or self.is_chart else _NARROWEST_TEXT
        self.narrowest = min(self.widest, max(least, word))

    @staticmethod
    def _text(cell: Cell, marks: bool, console: Console) -> Text:
        mark = f"{MARKS.get(cell.tone, ' ')} " if marks else ""
        return Text(mark + _shown(cell.text, console), _STYLES.get(cell.tone, ""))


def _width(columns: Sequence[_Column], which: str) -> int:
    return sum(getattr(column, which) + _GAP for column in columns) - _GAP


def _drawn(columns: Sequence[_Column], room: int) -> RichTable:
    widths = [column.widest for column in columns]
    for _ in range(_width(columns, "widest") - room):
        slack = [width - column.narrowest for width, column in zip(widths, columns, strict=True)]
        if max(slack) == 0:
            break
        widths[slack.index(max(slack))] -= 1
    drawn = RichTable(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=(0, 1, 0, 0),
        pad_edge=False,
        header_style="",
        border_style="dim",
        width=sum(widths) + _GAP * (len(widths) - 1),
    )
    for column, width in zip(columns, widths, strict=True):
        justify = "right" if column.numeric else "left"
        drawn.add_column(Text(column.header), justify=justify, width=width, overflow="fold")  # type: ignore[arg-type]
    for row in zip(*(column.texts for column in columns), strict=True):
        drawn.add_row(*row)
    return drawn
