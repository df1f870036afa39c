"""A Document as Markdown, for a pull-request comment or a job summary."""

import re
from collections.abc import Iterator
from itertools import accumulate

from evalkit.errors import counted
from evalkit.report.cells import MARKS, first_failures
from evalkit.report.document import MOST_ROWS, Cell, Document, TextTable, harmless
from evalkit.report.layouts.shared import full_tables

# An underscore inside a word is literal, so names like lgbm_deep stay readable.
_SPECIAL = re.compile(r"[\\`*\[\]|~$#!]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
# What a forge would turn into a mention, an emoji or a link. A comment breaks it, unseen.
_AUTOMATIC = re.compile(
    r"(?<!\w)@(?=\w)|@(?=[\w-]+\.[A-Za-z])|#(?=\d)|:(?=[\w+-]+:|//)|\bwww(?=\.)"
)
# GitHub refuses a comment of more than 65,536 characters.
_MOST_CHARACTERS = 60_000
_MOST_OPEN_TABLES = 2
_MOST_NOTICES = 10


def escaped(text: str) -> str:
    text = _SPECIAL.sub(r"\\\g<0>", harmless(text)).translate(_ENTITIES)
    return _AUTOMATIC.sub(r"\g<0><!-- -->", text)


def to_markdown(document: Document) -> str:
    """The tables that broke a gate stand right under it, and then all the others are folded."""
    failures, answer = list(_failures(document)), list(_answer(document))
    closing = list(_provenance(document))
    ordered = sorted(document.tables, key=lambda table: not table.failed)
    tables = [_table_block(table) for table in ordered]
    room = _MOST_CHARACTERS - sum(map(len, failures + answer + closing))
    fitting = sum(total <= room for total in accumulate(map(len, tables)))
    failed = sum(table.failed for table in ordered)
    shown = tables[: min(failed or fitting, fitting, _MOST_OPEN_TABLES)]
    blocks = failures + (shown + answer if failed else answer + shown)
    if folded := tables[len(shown) : fitting]:
        summary = counted(len(folded), "more table")
        blocks += [f"<details><summary>{summary}</summary>", *folded, "</details>"]
    if fitting < len(tables):
        left = counted(len(tables) - fitting, "table")
        blocks.append(f"Left out to fit a comment: {left}. `--json` has everything.")
    return "\n\n".join(blocks + closing) + "\n"


def _provenance(document: Document) -> Iterator[str]:
    if document.provenance:
        yield "<details><summary>Provenance</summary>"
        for table in full_tables(document.provenance):
            yield _table_block(table.shortened(MOST_ROWS, "--json"))
        yield "</details>"


def _failures(document: Document) -> Iterator[str]:
    for gate in document.failed:
        yield f"### ❌ FAIL {escaped(gate.rule)}"
        yield "\n".join(f"- {_paragraph(failure)}" for failure in first_failures(gate))


def _answer(document: Document) -> Iterator[str]:
    verdict, *rest = document.answer
    yield f"**{escaped(verdict).strip()}**" if document.failed else f"### {escaped(verdict)}"
    yield from map(_paragraph, rest)
    yield from (f"✅ PASS {escaped(gate.as_passed)}" for gate in document.passed)
    yield from map(escaped, document.input_lines)
    notes = [escaped(notice.message) for notice in document.notices]
    if len(notes) > _MOST_NOTICES:
        notes[_MOST_NOTICES:] = [f"`--json` has {len(notes) - _MOST_NOTICES:,} more."]
    if notes:
        yield "\n>\n".join(f"> **Note:** {note}" for note in notes)


def _paragraph(line: str) -> str:
    """A line that starts like a list item, as a model's name may, stays a paragraph."""
    return re.sub(r"^(\d*)([-+.)=])", r"\1\\\2", escaped(line).lstrip())


def _table_block(table: TextTable) -> str:
    title = [f"#### {escaped(table.title)}"] if table.title else []
    notes = [f"<sub>{'<br>'.join(map(escaped, table.notes))}</sub>"] if table.notes else []
    return "\n\n".join([*title, "\n".join(_table_lines(table)), *notes])


def _table_lines(table: TextTable) -> Iterator[str]:
    # Charts drawn in characters need a fixed-width font.
    shown = [at for at in range(len(table.header)) if not table.is_chart(at)]
    rows = [
        [escaped(table.header[at]) for at in shown],
        ["---:" if table.is_numeric(at) else "---" for at in shown],
        *([_cell(row[at]) for at in shown] for row in table.rows),
    ]
    return (f"| {' | '.join(row)} |" for row in rows)


def _cell(cell: Cell) -> str:
    text = escaped(cell.text)
    if cell.tone in MARKS:
        text = f"{escaped(MARKS[cell.tone])} **{text}**"
    elif cell.tone == "bad" and text:
        text = f"**{text}**"
    return f"{text}<br><sub>{escaped(cell.beneath)}</sub>" if cell.beneath else text
