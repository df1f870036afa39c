"""Tables as HTML, for a page and for a notebook. Each of those has its own styles."""

from collections.abc import Iterable, Iterator
from html import escape

from evalkit.report.cells import MARKS
from evalkit.report.document import Cell, Table, harmless

# Keeps a page small, whatever the number of models, classes and slices.
_MOST_CELLS = 8000


def escaped(text: str) -> str:
    return escape(harmless(text))


def within_budget(tables: Iterable[Table]) -> Iterator[Table]:
    cells = 0
    for table in tables:
        if cells < _MOST_CELLS:
            yield table
        cells += len(table.header) * len(table.rows)


def table_html(table: Table) -> str:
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
