"""A table of several samples a question, seen with one row a question."""

from collections.abc import Mapping

import numpy as np

from evalkit.predictions import Array
from evalkit.tables.column import Column
from evalkit.tables.table import Table
from evalkit.tables.views import Subset


class Questions(Subset):
    """One row of each question, and the means of its samples."""

    def __init__(self, whole: Table, codes: Array, values: Mapping[int, Array]) -> None:
        """`codes` numbers each row's question, and `values` holds the columns by position."""
        complete = ~np.logical_or.reduce([np.isnan(column) for column in values.values()])
        questions, rows = int(codes.max()) + 1, np.arange(len(codes))[::-1]
        # A question is shown by its first complete sample. One with none keeps a row with a gap.
        first = np.empty(questions, np.int64)
        first[codes[rows]] = rows
        rows = rows[complete[rows]]
        first[codes[rows]] = rows
        super().__init__(whole, first)
        self.codes, self.complete, self.samples = codes, complete, values
        self.counts = np.bincount(codes[complete], minlength=questions)

    def sums(self, position: int) -> Array:
        kept = self.complete
        return np.bincount(self.codes[kept], self.samples[position][kept], len(self.counts))

    def beside_first(self, position: int) -> tuple[Column, Column]:
        """A column of all samples, after the same with the cell that stands for each question."""
        assert self.rows is not None
        return Column(self.whole, position, self.rows[self.codes]), Column(self.whole, position)
