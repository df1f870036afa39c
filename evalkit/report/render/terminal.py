"""Draw a Document for a terminal. Text wraps and wide tables split; a number is never cut."""

import sys
from collections.abc import Iterator

from evalkit.errors import counted, listed
from evalkit.report.cells import first_failures
from evalkit.report.document import Document
from evalkit.report.layouts.provenance import brief_lines
from evalkit.report.render.grid import table_lines
from evalkit.report.render.screen import Screen
from evalkit.report.wrapping import clipped, wrapped

_LONGEST_PART = 160


def to_terminal(document: Document, screen: Screen) -> str:
    """The text for this screen, styles included. Notices are left for standard error."""
    return "".join(f"{line}\n" for line in _lines(document, screen))


def with_notices(document: Document) -> str:
    """Plain text for `print`, which has no second stream for the notices."""
    screen = _printable()
    notes = (screen.shown(f"note: {notice.message}") for notice in document.notices)
    return "\n".join([*_lines(document, screen), *notes])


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


def _lines(document: Document, screen: Screen) -> Iterator[str]:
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
        yield from prose(f"PASS {gate.rule}", "good", hanging="  ")
    for line in filter(None, (document.facts, document.columns)):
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
