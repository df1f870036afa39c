"""Arrow's own files and streams, which are also called Feather."""

from collections.abc import Collection, Sequence
from typing import Any

import pyarrow as pa

from evalkit.errors import InputError
from evalkit.options import FileFormat
from evalkit.tables.formats.saved_index import counting, saved_columns
from evalkit.tables.formats.typed import TypedTable
from evalkit.tables.source import Content
from evalkit.tables.table import SAMPLE_ROWS


class FeatherTable(TypedTable):
    def __init__(self, content: Content, layout: FileFormat, expected: Collection[str]) -> None:
        reader = pa.ipc.open_file if content.starts_with(b"ARROW1") else pa.ipc.open_stream
        try:
            with content.open_native() as stream:
                table = reader(stream).read_all()
            # The format has no checksum, and Arrow trusts the offsets that it is given.
            table.validate(full=True)
            columns = saved_columns(table.schema, len(table))
        except (pa.ArrowException, OSError, ValueError) as error:
            raise InputError(f"{content.name} is a damaged Arrow file: {error}") from None
        self._columns = [counting(at) if isinstance(at, range) else table[at] for at, _ in columns]
        super().__init__(content.name, [name for _, name in columns], layout, len(table))

    def arrays(self, positions: Sequence[int]) -> list[Any]:
        return [self._columns[at] for at in positions]

    def first_values(self, position: int) -> Any:
        return self._columns[position][:SAMPLE_ROWS]
