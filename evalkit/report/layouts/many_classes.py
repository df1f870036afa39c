"""What `compare` and `calibrate` show of many classes: the worst few."""

from collections.abc import Iterator
from typing import NamedTuple

from evalkit.findings import Findings
from evalkit.report.cells import count, number, numeric
from evalkit.report.document import TextTable
from evalkit.report.layouts.shared import CellsByHeading, tabulate
from evalkit.report.wrapping import clipped
from evalkit.sections import ClassScore, PerClass

_SHOWN, _NAMED = 8, 3


class _Change(NamedTuple):
    entry: ClassScore
    before: float
    after: float


def class_changes(result: Findings) -> Iterator[TextTable]:
    entries = result.entries(PerClass)
    before = {entry.label: entry.f1 for entry in entries if entry.model == result.baseline}
    drops = [
        _Change(entry, old, entry.f1)
        for entry in entries
        if entry.f1 is not None and (old := before[entry.label]) is not None and entry.f1 < old
    ]
    drops.sort(key=lambda change: change.after - change.before)
    columns: CellsByHeading[_Change] = {
        "class": lambda change: change.entry.label,
        "model": lambda change: change.entry.model,
        "rows": lambda change: numeric(count(change.entry.support)),
        "f1": lambda change: change.after,
        "baseline": lambda change: change.before,
        "change": lambda change: change.after - change.before,
    }
    note = f"Untested: of {len(before):,} classes, some drop by chance. --json has them all."
    yield tabulate("Largest drops in f1, by class", drops[:_SHOWN], columns, [note])


def worst_classes(result: Findings) -> Iterator[str]:
    values = {entry.label: entry.f1 for entry in result.entries(PerClass) if entry.f1 is not None}
    if worst := sorted(values, key=values.__getitem__)[:_NAMED]:
        named = (f"{clipped(label, 20)} ({number(values[label])})" for label in worst)
        yield f"The classes of lowest f1 are {', '.join(named)}."
