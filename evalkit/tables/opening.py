"""Choose the kind of table for a source."""

import os
from collections.abc import Callable, Collection
from importlib import import_module

from evalkit.options import FileFormat
from evalkit.tables.compression import unpacked
from evalkit.tables.formats.delimited import DelimitedTable
from evalkit.tables.source import Content, Source, content_of
from evalkit.tables.table import Table

_FORMATS: list[tuple[str, str, Callable[[Content], bool]]] = [
    ("parquet", "ParquetTable", lambda content: content.starts_with(rb"PAR1\x15")),
]
"""Each format's module, imported when needed, its class, and a test that recognises its files.

A test goes by content, because a pipe has no suffix. Any other file is delimited text.
"""


def open_table(source: Source, layout: FileFormat, expected: Collection[str]) -> Table:
    """`expected` holds the keys of column names that the table is likely to have."""
    if source.opener:
        return source.opener(expected)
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


def open_file(content: Content, layout: FileFormat, expected: Collection[str]) -> Table:
    # The formats are asked before unpacking too, because a workbook is itself a zip.
    reader = _reader_for(content) or _reader_for(content := unpacked(content)) or DelimitedTable
    return reader(content, layout, expected)


def _reader_for(content: Content) -> Callable[[Content, FileFormat, Collection[str]], Table] | None:
    for module, reader, recognises in _FORMATS:
        if recognises(content):
            return getattr(import_module(f"evalkit.tables.formats.{module}"), reader)
    return None
