"""Files under one name that share no id are parts of one table, such as its held-out folds."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import groupby

import pyarrow as pa

from evalkit.errors import quoted
from evalkit.findings import Notice
from evalkit.options import FileFormat, Names, split_names
from evalkit.reading.ids import id_text
from evalkit.reading.rows import Rows
from evalkit.tables.column import Column
from evalkit.tables.directory import Shard, ShardedTable, directory_of
from evalkit.tables.source import Source
from evalkit.tables.table import Table


def with_parts_as_one_table(
    rows: Rows, layout: FileFormat, names: Collection[str], key: Names | None
) -> Rows:
    """`key` names the columns of the id, if the user gave them."""
    tables, sources, notices = list[Table](), list[Source](), []
    given = zip(rows.sources, rows.tables, strict=True)
    for model, pairs in groupby(given, lambda pair: pair[0].run and pair[0].model):
        own, opened = zip(*pairs, strict=True)
        paths = [source.path for source in own if source.path and source.path.is_file()]
        if model and len(paths) == len(own) and _share_no_id(opened, split_names(key) or ["id"]):
            shards = [Shard(str(path), path.absolute(), {}) for path in paths]
            whole = directory_of(f"{paths[0]} and its other parts", shards, layout, names)
            opened, own = (ShardedTable(whole),), (replace(own[0], run=None),)
            message = (
                f"The {len(paths)} files of {quoted(model)} share no id, so they were read as "
                "parts of one table, and not as runs."
            )
            notices.append(Notice("stacked_parts", message))
        tables += opened
        sources += own
    joined = rows.with_tables(tables, sources)
    joined.notices += notices
    return joined


def _share_no_id(tables: Sequence[Table], key: Sequence[str]) -> bool:
    found = [[at for at in map(table.find, key) if at is not None] for table in tables]
    if any(len(own) < len(key) for own in found):
        return False
    ids = [*zip(tables, found, strict=True)]
    # Runs nearly always show a shared id in their first rows, which spares a pass over the files.
    first, second = ({*zip(*map(table.first_cells, own), strict=True)} for table, own in ids[:2])
    if first & second:
        return False
    distinct = [id_text([Column(table, at) for at in own]).unique() for table, own in ids]
    every = pa.chunked_array([each.cast(pa.large_string()) for each in distinct])
    return len(every.unique()) == len(every)
