"""Choose the kind of table for a source."""

import os
from collections.abc import Collection
from typing import Any

import numpy as np

from evalkit.options import FileFormat
from evalkit.provenance import note_read
from evalkit.tables.arrays import Arrays, as_frame, is_pandas
from evalkit.tables.formats.in_memory import ArgumentTable, FrameTable, StreamTable
from evalkit.tables.formats.npy import ArrayTable
from evalkit.tables.formats.registry import open_file
from evalkit.tables.formats.typed import TypedTable
from evalkit.tables.source import Source, content_of
from evalkit.tables.table import Table


def open_table(source: Source, layout: FileFormat, expected: Collection[str]) -> Table:
    """`expected` holds the keys of column names that the table is likely to have."""
    if source.path is None:
        return _in_memory(source.origin, source, layout, expected)
    if is_directory(source):
        from evalkit.tables.directory import ShardedTable, open_directory

        return ShardedTable(open_directory(source.path, layout, expected))
    content = content_of(source.path)
    note_read(source.path, content.stored)
    return open_file(content, layout, expected)


def _in_memory(
    origin: Any, source: Source, layout: FileFormat, expected: Collection[str]
) -> TypedTable:
    model, run = source.model, f" (run {source.run})" if source.run else ""
    called = f" {model!r}{run}" if model else ""
    if isinstance(origin, Arrays):
        frame = None if origin.frame is None else _in_memory(origin.frame, source, layout, expected)
        return ArgumentTable(origin, frame, f"the input{called}", layout)
    if is_pandas(origin):
        frame = as_frame(origin, "y_true" if model == "truth" else "y_pred")
        kind = "DataFrame" if origin.ndim == 2 else "Series"
        return FrameTable(frame, f"the {kind}{called}", layout, expected)
    if isinstance(origin, np.ndarray):
        return ArrayTable(origin, f"the array{called}", layout)
    return StreamTable(origin, f"the table{called}", layout)


def is_directory(source: Source) -> bool:
    path = source.path
    return path is not None and str(path) != "-" and os.path.isdir(path)  # noqa: PTH112 (never raises)
