"""Tables as HTML, and a Document as the output of a notebook's cell. It needs no extra."""

import re
from collections.abc import Iterable, Iterator
from html import escape
from importlib.resources import files

from evalkit.errors import counted
from evalkit.report.cells import MARKS, first_failures
from evalkit.report.document import Cell, Document, TextTable, harmless
from evalkit.report.layouts.shared import brief_lines

# Keeps a page small, whatever the number of models, classes and slices.
_MOST_CELLS = 8000


def escaped(text: str) -> str:
    return escape(harmless(text))


def within_budget(tables: Iterable[TextTable]) -> Iterator[TextTable]:
    cells = 0
    for table in tables:
        if cells < _MOST_CELLS:
            yield table
        cells += len(table.header) * len(table.rows)


def table_html(table: TextTable) -> str:
    """The heading and the rows, without the title and the notes."""
    header = "".join(_heading(name, table.is_numeric(at)) for at, name in enumerate(table.header))
    rows = "".join(f"<tr>{''.join(map(_cell, row))}</tr>\n" for row in table.rows)
    return (
        f'<div class="scroll"><table>\n<thead><tr>{header}</tr></thead>\n'
        f"<tbody>\n{rows}</tbody>\n</table></div>"
    )


def _heading(name: str, is_numeric: bool) -> str:
    aligned = ' class="n"' if is_numeric else ""
    return f'<th scope="col"{aligned}>{escaped(name)}</th>'


def _cell(cell: Cell) -> str:
    if cell.tone == "chart":
        return f'<td aria-hidden="true">{_chart(cell.shape)}</td>'
    mark = f"{MARKS[cell.tone]} " if cell.tone in MARKS else ""
    beneath = f"<small>{escaped(cell.beneath)}</small>" if cell.beneath else ""
    return f'<td class="{"n " * cell.number}{cell.tone}">{mark}{escaped(cell.text)}{beneath}</td>'


def _chart(shape: tuple[float, ...]) -> str:
    if not any(shape):
        return ""
    start, end = shape[0] if len(shape) > 1 else 0, shape[-1]
    bar = f'<i style="left:{start:.1%};width:{end - start:.1%}"></i>'
    if len(shape) == 3:
        return f'<span class="track forest">{bar}<b style="left:{shape[1]:.1%}"></b></span>'
    return f'<span class="track">{bar}</span>'


MOST_ROWS = 25
_MOST_OPEN_TABLES = 3
_MOST_OPEN_NOTICES = 5


def to_notebook(document: Document) -> str:
    body = "\n".join([*_opening(document), *_tables(document)])
    # MathJax would set "$5 to $6" as a formula. Some notebooks obey the classes below, and
    # none looks for a formula's two ends across elements.
    body = re.sub(r"[$\\]", r"<span>\g<0></span>", body)
    style = files("evalkit.report.render").joinpath("notebook.css").read_text(encoding="utf-8")
    return (
        f'<div class="evalkit tex2jax_ignore mathjax_ignore">\n'
        f"<style>\n{style}</style>\n{body}\n</div>"
    )


def _opening(document: Document) -> Iterator[str]:
    for gate in document.failed:
        failures = "".join(map(_paragraph, first_failures(gate)))
        yield f'<div class="box fail"><b>FAIL {escaped(gate.rule)}</b>{failures}</div>'
    verdict, *rest = document.answer
    yield f'<p class="verdict"><b>{escaped(verdict)}</b></p>'
    yield from map(_paragraph, rest)
    yield _paragraph(" · ".join(document.input_lines), "aside")
    for gate in document.passed:
        yield f'<div class="box pass"><b>PASS</b> {escaped(gate.as_passed)}</div>'
    if notes := [f"<p><b>Note:</b> {escaped(each.message)}</p>" for each in document.notices]:
        yield f'<div class="box caution">{_folded(notes, _MOST_OPEN_NOTICES, "note")}</div>'


def _tables(document: Document) -> Iterator[str]:
    blocks = ["\n".join(_table(table)) for table in within_budget(document.tables)]
    yield _folded(blocks, _MOST_OPEN_TABLES, "table")
    if len(blocks) < len(document.tables):
        yield _paragraph(f"The first {len(blocks)} tables. to_dict() has them all.", "aside")
    if document.provenance:
        yield from (_paragraph(line, "aside") for line in brief_lines(document.provenance))


def _table(table: TextTable) -> Iterable[str]:
    if table.title:
        yield f'<p class="caption"><b>{escaped(table.title)}</b></p>'
    yield table_html(table)
    yield from (_paragraph(note, "aside") for note in table.notes)


def _folded(blocks: list[str], most: int, noun: str) -> str:
    """The first few, and the others behind a click."""
    shown, rest = blocks[:most], blocks[most:]
    if rest:
        summary = f"<summary>{counted(len(rest), f'more {noun}')}</summary>"
        shown += ["<details>", summary, *rest, "</details>"]
    return "\n".join(shown)


def _paragraph(text: str, kind: str = "plain") -> str:
    return f'<p class="{kind}">{escaped(text)}</p>'
