"""The index that pandas saves with a frame, in Parquet and Arrow files."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from evalkit.tables.arrow import from_numpy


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


def counting(values: range) -> Any:
    return pa.chunked_array([from_numpy(np.arange(values.start, values.stop, values.step))])
