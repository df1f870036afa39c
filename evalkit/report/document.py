"""What a report says, before it is drawn for a terminal, Markdown or a page."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from evalkit.findings import Gate, Notice
from evalkit.provenance import Provenance

MOST_ROWS = 100
"""A longer table is cut, and says so. JSON and CSV hold everything."""
MOST_TABLES = 40

Tone = Literal["plain", "best", "tied", "worst", "good", "bad", "faint", "chart"]

# Control characters, and those that reorder or hide the text around them.
_HARMFUL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def harmless(text: str) -> str:
    """Users' text with control characters spelt out, so that it cannot drive a terminal."""
    return _HARMFUL.sub(lambda match: ascii(match[0])[1:-1], text)


@dataclass(frozen=True)
class Cell:
    text: str
    tone: Tone = "plain"
    number: bool = False
    """Numbers align right, and are never wrapped."""
    beneath: str = ""
    """A second, fainter line, such as a value's interval."""
    shape: tuple[float, ...] = ()
    """A chart in shares of its width: a bar's length or two ends, or an interval and its dot."""


@dataclass(frozen=True)
class TextTable:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()
    keys: int = 1
    """The leading columns that name a row. They repeat when a table is split to fit."""
    tucked: Sequence[int] = ()
    """The columns that go beneath the one before them, in this order, until the table fits."""
    failed: bool = False
    """Whether it shows a value that broke a gate."""

    def shortened(self, most: int, whole: str) -> "TextTable":
        if len(self.rows) <= most:
            return self
        note = f"The first {most} of {len(self.rows):,} rows. {whole} has them all."
        return replace(self, rows=self.rows[:most]).noting(note)

    def noting(self, note: str, first: bool = False) -> "TextTable":
        return replace(self, notes=[note, *self.notes] if first else [*self.notes, note])

    def is_chart(self, column: int) -> bool:
        """Whether a column is meant for small charts, even if all its cells are empty."""
        cells = (row[column] for row in self.rows)
        return not self.header[column] and all(c.tone == "chart" or not c.text for c in cells)

    def is_numeric(self, column: int) -> bool:
        return any(row[column].number for row in self.rows)


@dataclass(frozen=True)
class Document:
    answer: Sequence[str]
    """The first line is the verdict; any others explain it."""
    facts: str
    """How the input was understood."""
    tables: Sequence[TextTable] = ()
    gates: Sequence[Gate] = ()
    notices: Sequence[Notice] = ()
    columns: str = ""
    """Which columns were the truth and the predictions."""
    provenance: Provenance | None = None

    @property
    def input_lines(self) -> list[str]:
        """What every format says about the input, after the answer."""
        return [line for line in (self.facts, self.columns) if line]

    @property
    def failed(self) -> list[Gate]:
        """Every format shows these before the answer."""
        return [gate for gate in self.gates if not gate.passed]

    @property
    def passed(self) -> list[Gate]:
        return [gate for gate in self.gates if gate.passed]
