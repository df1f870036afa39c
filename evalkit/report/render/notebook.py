"""A Document as the output of a notebook's cell. It needs no extra."""

import re
from collections.abc import Iterable, Iterator
from importlib.resources import files

from evalkit.errors import counted
from evalkit.report.cells import first_failures
from evalkit.report.document import Document, Table
from evalkit.report.layouts.provenance import brief_lines
from evalkit.report.render.html import escaped, table_html, within_budget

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
    yield _paragraph(" · ".join(filter(None, (document.facts, document.columns))), "aside")
    for gate in document.passed:
        yield f'<div class="box pass"><b>PASS</b> {escaped(gate.rule)}</div>'
    if notes := [f"<p><b>Note:</b> {escaped(each.message)}</p>" for each in document.notices]:
        yield f'<div class="box caution">{_folded(notes, _MOST_OPEN_NOTICES, "note")}</div>'


def _tables(document: Document) -> Iterator[str]:
    blocks = ["\n".join(_table(table)) for table in within_budget(document.tables)]
    yield _folded(blocks, _MOST_OPEN_TABLES, "table")
    if len(blocks) < len(document.tables):
        yield _paragraph(f"The first {len(blocks)} tables. to_dict() has them all.", "aside")
    if document.provenance:
        yield from (_paragraph(line, "aside") for line in brief_lines(document.provenance))


def _table(table: Table) -> Iterable[str]:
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
