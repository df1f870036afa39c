"""Choose the kind of table for a source."""

from collections.abc import Collection

from evalkit.options import FileFormat
from evalkit.reading.delimited import DelimitedTable
from evalkit.reading.source import Source, content_of
from evalkit.reading.table import Table


def open_table(source: Source, layout: FileFormat, expected: Collection[str]) -> Table:
    """`expected` holds the keys of column names that the table is likely to have."""
    if source.path is None:
        from evalkit.reading.typed import FrameTable

        name = f"the DataFrame {source.model!r}" if source.model else "the DataFrame"
        return FrameTable(source.origin, name, layout, expected)
    content = content_of(source.path)
    if content.head().startswith(b"PAR1\x15"):
        from evalkit.reading.typed import ParquetTable

        return ParquetTable(content, layout)
    return DelimitedTable(content, layout, expected)
