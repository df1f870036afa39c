"""A Document as Markdown, for a pull-request comment or a job summary."""

import re
from collections.abc import Iterator

from evalkit.report.cells import MARKS, first_failures
from evalkit.report.document import Cell, Document, Table, harmless

# An underscore inside a word is literal, so names like lgbm_deep stay readable.
_SPECIAL = re.compile(r"[\\`*\[\]|~$#!]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
# What a forge would turn into a mention, an emoji or a link. A comment breaks it, unseen.
_AUTOMATIC = re.compile(r"(?<!\w)@(?=\w)|:(?=[\w+-]+:|//)|\bwww(?=\.)")


def escaped(text: str) -> str:
    text = _SPECIAL.sub(r"\\\g<0>", harmless(text)).translate(_ENTITIES)
    return _AUTOMATIC.sub(r"\g<0><!-- -->", text)


def to_markdown(document: Document) -> str:
    verdict, *rest = document.answer
    blocks = [f"### {escaped(verdict)}", *(_paragraph(line) for line in rest)]
    if document.gates:
        blocks.append("\n".join(_gate_lines(document)))
    blocks.append(escaped(document.facts))
    for table in document.tables:
        blocks += [f"**{escaped(table.title)}**"] if table.title else []
        blocks.append("\n".join(_table_lines(table)))
        blocks += [f"<sub>{'<br>'.join(map(escaped, table.notes))}</sub>"] if table.notes else []
    if document.notices:
        blocks.append("\n".join(f"> - Note: {escaped(n.message)}" for n in document.notices))
    return "\n\n".join(blocks) + "\n"


def _paragraph(line: str) -> str:
    """A line that starts like a list item, as a model's name may, stays a paragraph."""
    return re.sub(r"^(\d*)([-+.)=])", r"\1\\\2", escaped(line))


def _gate_lines(document: Document) -> Iterator[str]:
    for gate in document.gates:
        yield f"- {'✅ PASS' if gate.passed else '❌ **FAIL**'} {escaped(gate.rule)}"
        yield from (f"  - {_paragraph(failure)}" for failure in first_failures(gate))


def _table_lines(table: Table) -> Iterator[str]:
    # Charts drawn in characters need a fixed-width font.
    shown = [at for at, name in enumerate(table.header) if name or at == 0]
    rows = [
        [escaped(table.header[at]) for at in shown],
        ["---:" if table.is_numeric(at) else "---" for at in shown],
        *([_cell(row[at]) for at in shown] for row in table.rows),
    ]
    return (f"| {' | '.join(row)} |" for row in rows)


def _cell(cell: Cell) -> str:
    text = escaped(cell.text)
    if cell.tone in ("best", "worst"):
        return f"{escaped(MARKS[cell.tone])} **{text}**"
    return f"**{text}**" if cell.tone == "bad" and text else text
