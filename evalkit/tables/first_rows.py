"""A table's first rows as a table of their own."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from evalkit.tables.arrow import coded_column, text_column
from evalkit.tables.numbers import Numbers
from evalkit.tables.preview import Form, Preview
from evalkit.tables.table import Table


class FirstRows(Table):
    """Work tried on these rows first shows which columns the whole table must fetch."""

    def __init__(self, whole: Table) -> None:
        super().__init__(whole.name, whole.header, whole.layout)
        self.whole, self.decimal, self.semicolons = whole, whole.decimal, whole.semicolons
        self.positional, self.given_models = whole.positional, whole.given_models
        self.asked: dict[int, Form] = {}

    def __len__(self) -> int:
        return len(self.first_cells(0))

    def first_cells(self, position: int) -> list[str]:
        return self.whole.first_cells(position)

    def preview(self, position: int) -> Preview:
        return self.whole.preview(position)

    def is_partition(self, position: int) -> bool:
        return self.whole.is_partition(position)

    def locate(self, row: int) -> str:
        return self.name

    def prefetch(self, forms: Mapping[int, Form]) -> None:
        self.asked = {**forms, **self.asked}

    def may_mention(self, words: Sequence[str]) -> bool:
        columns = ("\n".join(self.first_cells(at)).casefold() for at in range(len(self.header)))
        return any(word in text for text in columns for word in words)

    @property
    def small(self) -> bool:
        return self.whole.small

    def read(self, forms: Mapping[int, Form]) -> dict[int, Any]:
        # Labels are spelt as typed, which no other form remembers.
        self.asked = {**forms, **self.asked} | {at: f for at, f in forms.items() if f == "coded"}
        return {
            at: (coded_column if form == "coded" else text_column)(self.first_cells(at))
            for at, form in forms.items()
        }

    def numbers(self, position: int) -> Numbers:
        preview = self.preview(position)
        if None in preview.numbers or self.na_words(position):
            return super().numbers(position)
        self.asked.setdefault(position, preview.form)
        return Numbers(np.array(preview.numbers), np.zeros(len(self), bool))
