"""Parquet and Arrow files, with the index that pandas saved in them."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from evalkit.errors import InputError
from evalkit.options import FileFormat
from evalkit.tables.arrow import from_numpy
from evalkit.tables.formats.typed import TypedTable
from evalkit.tables.source import Content
from evalkit.tables.table import SAMPLE_ROWS


def saved_columns(schema: Any, rows: int) -> list[tuple[int | range, str]]:
    """Each column's position in the file, or its values if it is a RangeIndex, and its name."""
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    # An index comes first, as it does in the CSV file of the same frame.
    stored = sorted(enumerate(schema.names), key=lambda column: column[1] not in index)
    return [*_range_indexes(index, schema.names, rows), *stored]


def _range_indexes(index: list[Any], stored: list[str], rows: int) -> Iterator[tuple[range, str]]:
    """pandas saves a RangeIndex in the metadata alone. One with a name counts as a column."""
    for level in index:
        if isinstance(level, dict) and level["name"] not in (None, *stored):
            values = range(level["start"], level["stop"], level["step"])
            # A program that filters or splits the rows may leave the old metadata behind.
            if len(values) == rows:
                yield values, str(level["name"])


def range_column(values: range) -> Any:
    return pa.chunked_array([from_numpy(np.arange(values.start, values.stop, values.step))])


def _with_periods_spelt(table: Any) -> Any:
    """pandas saves a period as a bare count, such as 642 for the month 2023-07."""
    for saved in (table.schema.pandas_metadata or {}).get("columns", []):
        at = table.schema.get_field_index(saved.get("field_name") or "")
        if at >= 0 and str(saved.get("numpy_type")).startswith("period["):
            import pandas as pd

            counts = pa.chunked_array([getattr(c, "storage", c) for c in table[at].chunks])
            ordinals = counts.fill_null(pd.NaT.value).to_numpy()
            periods = pd.Series(pd.arrays.PeriodArray(ordinals, dtype=saved["numpy_type"]))
            text = pa.array(periods.astype("str").mask(periods.isna()), from_pandas=True)
            table = table.set_column(at, table.schema.names[at], text)
    return table


class ParquetTable(TypedTable):
    def __init__(self, content: Content, layout: FileFormat, expected: Collection[str]) -> None:
        self.content, self.name = content, content.name
        with self._open() as file:
            self._stored_names, rows = file.schema_arrow.names, file.metadata.num_rows
            columns = saved_columns(file.schema_arrow, rows)
        self._places = [place for place, _ in columns]
        """For each column, its position in the file, or its values if it is a RangeIndex."""
        super().__init__(content.name, [name for _, name in columns], layout, rows)

    def arrays(self, positions: Sequence[int]) -> list[Any]:
        places, names = [self._places[at] for at in positions], self._stored_names
        wanted = {names[place] for place in places if isinstance(place, int)}
        with self._open() as file:
            table = _with_periods_spelt(file.read(list(wanted)))
        # Arrow selects by name, and returns the columns that share one in the file's order.
        found = {name: iter(table.schema.get_all_field_indices(name)) for name in wanted}
        columns = {at: table[next(found[name])] for at, name in enumerate(names) if name in found}
        return [range_column(p) if isinstance(p, range) else columns[p] for p in places]

    def first_values(self, position: int) -> Any:
        place = self._places[position]
        return range_column(place[:SAMPLE_ROWS]) if isinstance(place, range) else self._first[place]

    @cached_property
    def _first(self) -> Any:
        with self._open() as file:
            first = pa.Table.from_batches([next(file.iter_batches(SAMPLE_ROWS))])
            return _with_periods_spelt(first)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        try:
            with self.content.open_native() as stream:
                yield ParquetFile(stream)
        except (pa.ArrowException, OSError, ValueError) as error:
            raise InputError(f"{self.name} is a damaged Parquet file: {error}") from None


class FeatherTable(TypedTable):
    def __init__(self, content: Content, layout: FileFormat, expected: Collection[str]) -> None:
        reader = pa.ipc.open_file if content.starts_with(b"ARROW1") else pa.ipc.open_stream
        try:
            with content.open_native() as stream:
                table = reader(stream).read_all()
            # The format has no checksum, and Arrow trusts the offsets that it is given.
            table.validate(full=True)
            table = _with_periods_spelt(table)
            columns = saved_columns(table.schema, len(table))
        except (pa.ArrowException, OSError, ValueError) as error:
            raise InputError(f"{content.name} is a damaged Arrow file: {error}") from None
        self._columns = [
            range_column(at) if isinstance(at, range) else table[at] for at, _ in columns
        ]
        super().__init__(content.name, [name for _, name in columns], layout, len(table))

    def arrays(self, positions: Sequence[int]) -> list[Any]:
        return [self._columns[at] for at in positions]

    def first_values(self, position: int) -> Any:
        return self._columns[position][:SAMPLE_ROWS]
