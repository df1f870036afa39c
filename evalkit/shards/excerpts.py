"""A few of a directory's rows, which are read along with each shard."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalkit.predictions import Array
from evalkit.tables.arrow import text_column
from evalkit.tables.directory import Directory, stacked
from evalkit.tables.table import Form


class ColumnsWanted(Exception):
    """An excerpt was asked for columns that it does not hold."""

    def __init__(self, forms: Mapping[int, Form]) -> None:
        super().__init__(forms)
        self.forms = forms


@dataclass(frozen=True)
class Excerpt:
    """Rows in the directory's order. Each column is text, or float64 if only numbers are needed."""

    columns: Mapping[int, Any]
    shards: Array
    """The number of each row's shard."""
    rows: Array
    """Each row's place in its shard."""

    @classmethod
    def first_rows(cls, directory: Directory) -> "Excerpt":
        counts = directory.first_counts
        return cls(
            dict(enumerate(map(text_column, directory.first_cells))),
            np.repeat(np.arange(len(counts)), counts),
            np.concatenate([np.arange(count) for count in counts]),
        )

    @classmethod
    def joined(cls, excerpts: Sequence["Excerpt"], decimal: str | None) -> "Excerpt":
        return cls(
            {
                at: stacked([excerpt.columns[at] for excerpt in excerpts], "number", decimal)
                for at in excerpts[0].columns
            },
            np.concatenate([excerpt.shards for excerpt in excerpts]),
            np.concatenate([excerpt.rows for excerpt in excerpts]),
        )

    def take(self, rows: Array) -> "Excerpt":
        columns = {at: column.take(rows) for at, column in self.columns.items()}
        return Excerpt(columns, self.shards[rows], self.rows[rows])

    def around(self, shard: int) -> tuple["Excerpt", "Excerpt"]:
        """The rows before a shard, and those after it."""
        start, end = np.searchsorted(self.shards, [shard, shard + 1]).tolist()
        return self._part(slice(start)), self._part(slice(end, None))

    def _part(self, rows: slice) -> "Excerpt":
        columns = {at: column[rows] for at, column in self.columns.items()}
        return replace(self, columns=columns, shards=self.shards[rows], rows=self.rows[rows])


class ExcerptRows:
    """An excerpt as a part of a table. It remembers what was read from it."""

    def __init__(self, excerpt: Excerpt, directory: Directory) -> None:
        self.excerpt, self.directory = excerpt, directory
        self.asked: dict[int, Form] = {}

    def read(self, forms: Mapping[int, Form]) -> dict[int, Any]:
        self.asked = widened(self.asked, forms)
        held = self.excerpt.columns
        for at, form in forms.items():
            # Labels are spelt as typed, which numbers no longer tell.
            if at not in held or (form == "coded" and pa.types.is_floating(held[at].type)):
                raise ColumnsWanted(self.asked)
        return {
            at: self._as_numbers(held[at]) if form == "number" else held[at]
            for at, form in forms.items()
        }

    def _as_numbers(self, column: Any) -> Any:
        """Or else the text. That would turn the whole shard into text, which is slower."""
        if pa.types.is_floating(column.type):
            return column
        plain = column
        if self.directory.decimal == ",":
            plain = pc.replace_substring(pc.replace_substring(column, ".", "'"), ",", ".")
        with suppress(pa.ArrowInvalid):
            return plain.cast(pa.float64())
        return column

    def locate(self, row: int) -> str:
        shard = self.directory.shards[self.excerpt.shards[row]]
        rows = self.directory.open(shard)
        return rows.locate(int(self.excerpt.rows[row])) if rows else shard.name

    def last_row(self) -> list[str]:
        """An excerpt does not end where the table does."""
        return []


def widened(forms: Mapping[int, Form], more: Mapping[int, Form]) -> dict[int, Form]:
    """Both sets of columns. Each keeps its first form, unless its labels are needed."""
    return {**more, **forms} | {at: form for at, form in more.items() if form == "coded"}
