"""Split rows by the values of some columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from evalkit import limits
from evalkit.errors import InputError
from evalkit.findings import SliceValues
from evalkit.flags import Flag
from evalkit.predictions import Array, Predictions


@dataclass(frozen=True, eq=False)
class Slices:
    """Yields each slice's values and its data, copied one at a time."""

    data: Predictions
    members: list[tuple[SliceValues, Array]]

    def __len__(self) -> int:
        return len(self.members)

    def __iter__(self) -> Iterator[tuple[SliceValues, Predictions]]:
        return ((where, self.data.take(rows)) for where, rows in self.members)


def sliced(data: Predictions, slicings: Sequence[Sequence[str]]) -> Slices:
    """Every combination of values that occurs, for each slicing in turn."""
    members: list[tuple[SliceValues, Array]] = []
    for names in slicings:
        columns = [data.slices[name] for name in names]
        keys = [column.bands_of or name for name, column in zip(names, columns, strict=True)]
        if len(set(keys)) < len(keys):
            raise InputError(
                f"{Flag('--by', ','.join(names))} crosses a column with itself. Give each its own "
                f"{Flag('--by')}."
            )
        codes = columns[0].codes
        for column in columns[1:]:
            crossed = codes.astype(np.int64) * len(column.names) + column.codes
            codes = np.unique(crossed, return_inverse=True)[1]
        sizes = np.bincount(codes)
        if len(members) + np.count_nonzero(sizes) > limits.SLICES:
            raise InputError(
                f"{Flag('--by', ','.join(names))} makes {np.count_nonzero(sizes):,} slices; the "
                f"limit is {limits.SLICES:,} in all. Slice by fewer or coarser columns."
            )
        order, edges = np.argsort(codes, kind="stable"), np.append(0, sizes[sizes > 0].cumsum())
        firsts = order[edges[:-1]]
        cells = ([column.names[at] for at in column.codes[firsts].tolist()] for column in columns)
        for (start, end), *values in zip(pairwise(edges.tolist()), *cells, strict=True):
            members.append((SliceValues(zip(keys, values, strict=True), names), order[start:end]))
    return Slices(replace(data, slices={}), members)
