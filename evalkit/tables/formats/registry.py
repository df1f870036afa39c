"""Recognise the format of a file, and open it."""

from collections.abc import Callable, Collection
from importlib import import_module

from evalkit.options import FileFormat
from evalkit.tables.compression import unpacked
from evalkit.tables.formats.delimited import DelimitedTable
from evalkit.tables.source import Content
from evalkit.tables.table import Table

_FORMATS: list[tuple[str, str, Callable[[Content], bool]]] = [
    ("parquet", "ParquetTable", lambda content: content.starts_with(rb"PAR1\x15")),
]
"""Each format's module, imported when needed, its class, and a test that recognises its files.

A test goes by content, because a pipe has no suffix. Any other file is delimited text.
"""


def open_file(content: Content, layout: FileFormat, expected: Collection[str]) -> Table:
    # The formats are asked before unpacking too, because a workbook is itself a zip.
    reader = _reader_for(content) or _reader_for(content := unpacked(content)) or DelimitedTable
    return reader(content, layout, expected)


def _reader_for(content: Content) -> Callable[[Content, FileFormat, Collection[str]], Table] | None:
    for module, reader, recognises in _FORMATS:
        if recognises(content):
            return getattr(import_module(f"evalkit.tables.formats.{module}"), reader)
    return None
