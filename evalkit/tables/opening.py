"""Choose the kind of table for a source."""

import os
from collections.abc import Collection

from evalkit.options import FileFormat
from evalkit.tables.formats.registry import open_file
from evalkit.tables.source import Source, content_of
from evalkit.tables.table import Table


def open_table(source: Source, layout: FileFormat, expected: Collection[str]) -> Table:
    """`expected` holds the keys of column names that the table is likely to have."""
    if source.path is None:
        from evalkit.tables.formats.frame import FrameTable

        name = f"the DataFrame {source.model!r}" if source.model else "the DataFrame"
        return FrameTable(source.origin, name, layout, expected)
    if is_directory(source):
        from evalkit.tables.directory import ShardedTable, open_directory

        return ShardedTable(open_directory(source.path, layout, expected))
    return open_file(content_of(source.path), layout, expected)


def is_directory(source: Source) -> bool:
    path = source.path
    return path is not None and str(path) != "-" and os.path.isdir(path)  # noqa: PTH112 (never raises)
