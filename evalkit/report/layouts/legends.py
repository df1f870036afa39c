"""Explain each mark once, under the first table that uses it."""

from collections.abc import Iterable, Iterator, Mapping

from evalkit.report.cells import ARROWS, MARKS, with_arrow
from evalkit.report.document import Table


def arrow_legend(direction: str) -> str:
    return f"{ARROWS[direction]} {direction} is better"


def with_legends(tables: Iterable[Table], directions: Mapping[str, str]) -> Iterator[Table]:
    explained: set[str] = set()
    for table in tables:
        fresh = [entry for entry in _entries(table, directions) if entry not in explained]
        explained.update(fresh)
        yield table.noting(", ".join(fresh), first=True) if fresh else table


def _entries(table: Table, directions: Mapping[str, str]) -> list[str]:
    tones = {cell.tone for row in table.rows for cell in row}
    names = "\n".join([table.title, *table.header, *(row[0].text for row in table.rows)])
    used = {way for metric, way in directions.items() if with_arrow(metric, directions) in names}
    return [
        *(f"{mark} {tone}" for tone, mark in MARKS.items() if tone in tones),
        *(arrow_legend(way) for way in ARROWS if way in used),
    ]
