"""A forecast hub's files, given one by one and not as their folder."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from evalkit.errors import InputError, counted
from evalkit.findings import Notice
from evalkit.options import Columns, FileFormat
from evalkit.provenance import note_read
from evalkit.reading.ids import described
from evalkit.reading.long_form import SURE_LEVELS, level_column
from evalkit.reading.long_form.parts import Parts, type_column
from evalkit.reading.rows import Rows
from evalkit.tables.arrow import pc, text_column, to_numpy
from evalkit.tables.column import Column
from evalkit.tables.directory import ShardedTable, directory_of, hub_shards
from evalkit.tables.names import name_key
from evalkit.tables.source import Source
from evalkit.tables.table import Table


def _level_of_hub(table: Table) -> int | None:
    at = level_column(table)
    sure = at is not None and name_key(table.header[at]) in SURE_LEVELS
    return at if sure or type_column(table) is not None else None


def rounds_as_one_table(
    sources: Sequence[Source], layout: FileFormat, names: Collection[str]
) -> tuple[Table, Source] | None:
    """Read model-output/*/* as the folder is read, if these are a hub's files of several rounds."""
    shards = hub_shards([source.origin for source in sources])
    if len({shard.path.parent for shard in shards}) == len(shards):
        return None
    folder = Path(os.path.commonpath([shard.path for shard in shards]))
    table = ShardedTable(directory_of(folder.name, shards, layout, names))
    if _level_of_hub(table) is None:
        return None
    for shard in shards:
        note_read(shard.name, shard.path)
    return table, Source(folder)


def line_up_quantiles(rows: Rows, columns: Columns) -> list[str] | None:
    """Pair tables of a row a quantile by forecast and level, and name the columns of their values.

    None if they are no such tables, or those columns do not name each row once.
    """
    first = rows.tables[0]
    if (level := _level_of_hub(first)) is None:
        return None
    parts = Parts.of(first, level, columns)
    naming = {*parts.naming, type_column(first), level} - {parts.model}
    names = [name for at, name in enumerate(first.header) if at in naming]
    names = [name for name in names if all(t.find(name) is not None for t in rows.tables)]
    keys = [[Column(t, at) for at in map(t.find, names) if at is not None] for t in rows.tables]
    if not (parts.values and first.header[level] in names):
        return None
    texts = [*map(_key_text, keys)]
    if any(len(text.unique()) < len(text) for text in texts):
        return None
    found = np.array([to_numpy(pc.index_in(texts[0], text)) for text in texts], float)
    common = ~np.isnan(found).any(axis=0)
    if first.layout.unmatched != "drop" or not common.any():
        for other in range(1, len(keys)):
            for here, there in ((0, other), (other, 0)):
                _refuse_lacking(keys[here], texts[here], texts[there], rows.tables[there], common)
    if lost := max(map(len, texts)) - int(common.sum()):
        message = f"Left out {counted(lost, 'row')} that some file lacks."
        rows.notices.append(Notice("unmatched_ids", message))
    rows.line_up(dict(enumerate(found[:, common].astype(np.int64))), lost)
    return [first.header[at] for at in parts.values]


def _key_text(columns: Sequence[Column]) -> Any:
    """A gap is a value here, as a mean has no level and a seasonal target has no horizon."""
    separator = text_column(["\x1f"])[0]
    keys = (column.keys.cast(separator.type) for column in columns)
    cells = (pc.replace_substring_regex(own, "^(NA|NaN|nan)$", "") for own in keys)
    return pc.binary_join_element_wise(*cells, separator)


def _refuse_lacking(
    key: Sequence[Column], ours: Any, theirs: Any, other: Table, common: Any
) -> None:
    if len(lost := np.flatnonzero(~to_numpy(pc.is_in(ours, theirs)))):
        raise InputError(
            f"{key[0].locate(lost[0])}: {other.name} has no row for {described(key, lost[0])}. It "
            f"lacks {counted(len(lost), 'row')} of this file.",
            [["--unmatched", "drop"]] if common.any() else [],
        )
