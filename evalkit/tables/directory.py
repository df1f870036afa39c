"""A directory of shards is one table."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from evalkit.errors import InputError, counted, quoted
from evalkit.options import FileFormat
from evalkit.provenance import note_read
from evalkit.tables.arrow import pc, repeated
from evalkit.tables.formats.registry import open_file
from evalkit.tables.managed import (
    DELTA_LOG,
    delta_files,
    refuse_managed,
    refuse_unfinished,
    superseded_files,
)
from evalkit.tables.names import name_key, tidy
from evalkit.tables.numbers import needed_marks, possible_marks
from evalkit.tables.preview import Form
from evalkit.tables.source import content_of, natural_order
from evalkit.tables.table import SAMPLE_ROWS, EmptyTable, Table

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_TRAITS = ("semicolons", "positional", "fixed_roles")
"""What a directory takes from its first shard."""
_HUB_PAPERS = re.compile(r"readme|license|metadata", re.IGNORECASE)
"""How the names start of the files that a hub keeps beside its forecasts."""
_TEXT = pa.large_string()
_CODED = pa.dictionary(pa.int32(), _TEXT)


@dataclass(frozen=True)
class Shard:
    name: str
    """Its path as the user would type it."""
    path: Path
    """Absolute, because a worker has another working directory."""
    partition: Mapping[str, str]
    """The columns that its key=value folders stand for."""
    columns: Sequence[str] = ()
    """Those that a Delta table's log declares. One that was added later is empty in this file."""

    def open(
        self, layout: FileFormat, expected: Collection[str], header: Sequence[str] = ()
    ) -> Table | None:
        """None if it has no rows. `header` is the directory's, once that is known."""
        try:
            return open_file(replace(content_of(self.path), name=self.name), layout, expected)
        except EmptyTable as empty:
            # An empty Parquet file still has its schema, so this one was cut short.
            if self.path.suffix.lower() in (".parquet", ".pq") and not self.path.stat().st_size:
                raise InputError(
                    f"{self.name} has no bytes, so it was never finished. Write it again."
                ) from None
            if (
                header
                and empty.header
                and {*map(name_key, header)}.isdisjoint(map(name_key, empty.header))
            ):
                raise InputError(
                    f"{self.name}, line 1: {quoted(','.join(empty.header))} is not the header of "
                    "the other shards. Add the header or, if it is no shard, start its name with _."
                ) from None
            return None


@dataclass(frozen=True)
class Directory:
    """What the listing and the first rows say. It is small, and can be sent to a worker."""

    name: str
    shards: Sequence[Shard]
    layout: FileFormat
    expected: Collection[str]
    header: Sequence[str]
    """The header of the first shard that has rows."""
    first_cells: Sequence[list[str]]
    """The directory's first rows, as a list for each column."""
    decimal: str | None = None
    """The mark that the user gave, or the only one that some cells need."""
    semicolons: bool = False
    positional: bool = False
    fixed_roles: Mapping[str, int] = field(default_factory=dict)

    def open(self, shard: Shard) -> "ShardRows | None":
        """None if it has no rows."""
        table = shard.open(self.layout, self.expected, self.header)
        if table is None:
            return None
        # Left to itself, each shard could settle on a decimal mark of its own.
        table.decimal = self.decimal
        return ShardRows(shard, table, self.header)


def open_directory(path: Path, layout: FileFormat, expected: Collection[str]) -> Directory:
    """A file is taken as a directory's only shard."""
    note_read(path, path)
    shards = _shards_of(path)
    for shard in shards:
        note_read(shard.name, shard.path)
    return directory_of(str(path), shards, layout, expected)


def directory_of(
    name: str, shards: Sequence[Shard], layout: FileFormat, expected: Collection[str]
) -> Directory:
    header: list[str] = []
    cells: list[list[str]] = []
    traits: dict[str, Any] = {}
    for shard in shards:
        if not (room := SAMPLE_ROWS - len(cells[0] if cells else ())):
            break
        if (table := shard.open(layout, expected)) is None:
            continue
        if not header:
            keys = (key for key in shard.partition if table.find(key) is None)
            header = [*map(tidy, shard.columns)] or [*table.header, *keys]
            cells, traits = [[] for _ in header], {key: getattr(table, key) for key in _TRAITS}
        for column, first in zip(cells, ShardRows(shard, table, header).first_cells(), strict=True):
            column += first[:room]
    if not header:
        why = "no shard has a row" if shards else "it holds no shards"
        raise InputError(f"{name} is empty: {why}. Names that start with _ or . are passed over.")
    directory = Directory(name, shards, layout, expected, header, cells, **traits)
    return replace(directory, decimal=layout.decimal or _decimal_of(directory))


def _decimal_of(directory: Directory) -> str | None:
    """Every shard is asked where the first rows leave a decimal comma likely."""
    cells = {cell.strip() for column in directory.first_cells[:50] for cell in column}
    marks = needed_marks(cells)
    commas = any("," in cell and possible_marks(cell) for cell in cells)
    if "." not in marks and (commas or directory.semicolons):
        tables = (shard.open(directory.layout, directory.expected) for shard in directory.shards)
        marks = marks.union(*(table.marks_needed() for table in tables if table is not None))
    return marks.pop() if len(marks) == 1 else None


def _shards_of(path: Path) -> list[Shard]:
    if not os.path.isdir(path):  # noqa: PTH112 (never raises)
        return [Shard(str(path), path.absolute(), {})]
    if not os.path.isdir(path / DELTA_LOG):  # noqa: PTH112
        return list(_shards_in(path, {}))
    columns, live = delta_files(path)
    return [Shard(str(f), f.absolute(), live[f], columns) for f in sorted(live, key=natural_order)]


def _shards_in(folder: Path, partition: Mapping[str, str]) -> Iterator[Shard]:
    try:
        entries = sorted(folder.iterdir(), key=natural_order)
        refuse_managed(folder)
        refuse_unfinished(entries)
        superseded = superseded_files(entries)
        models = [entry for entry in entries if _is_hub_model(entry)]
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}.") from None
    if models or _has_rounds(folder, entries):
        entries = [
            entry for entry in entries if entry.is_dir() or not _HUB_PAPERS.match(entry.name)
        ]
    for entry in (entry for entry in entries if entry.name not in superseded):
        key, equals, value = entry.name.partition("=")
        partitioned = bool(key and equals) and entry.is_dir()
        if entry.name.startswith(".") or (entry.name.startswith("_") and not partitioned):
            continue
        if partitioned:
            cell = "" if value == _HIVE_NULL else unquote(value)
            yield from _shards_in(entry, {**partition, unquote(key): cell})
        elif entry in models:
            yield from _shards_in(entry, {**partition, "model_id": entry.name})
        elif entry.is_dir():
            raise InputError(
                f"{entry} is a folder among the shards, and only folders named key=value are "
                "read. Name it alone, move it, or start its name with _ to have it passed over."
            )
        else:
            yield Shard(str(entry), entry.absolute(), partition)


def _is_hub_model(entry: Path) -> bool:
    return entry.name[0] not in "._" and entry.is_dir() and _has_rounds(entry, entry.iterdir())


def _has_rounds(folder: Path, entries: Iterable[Path]) -> bool:
    """Whether a file is named as a hub names a round: its date, and then the model's folder."""
    name = re.compile(rf"\d{{4}}-\d\d-\d\d-{re.escape(folder.name)}\.")
    return any(name.match(entry.name) for entry in entries)


def hub_shards(paths: Sequence[Path]) -> list[Shard]:
    """The files as shards of their hub, or none unless each is a round's, and comes once."""
    rounds = {path.absolute(): path for path in paths if not _HUB_PAPERS.match(path.name)}
    if len({*paths}) < len(paths) or not all(_has_rounds(at.parent, [at]) for at in rounds):
        return []
    return [Shard(str(path), at, {"model_id": at.parent.name}) for at, path in rounds.items()]


class ShardRows:
    """An open shard, whose columns may be in an order of its own."""

    def __init__(self, shard: Shard, table: Table, header: Sequence[str]) -> None:
        self.shard, self.table, self.header = shard, table, header
        width = len(header) - len(shard.partition)
        if table.positional and len(table.header) != width:
            raise InputError(
                f"{shard.name} has {counted(len(table.header), 'column')} and the first shard has "
                f"{width:,}. If it is no shard, move it, or start its name with _."
            )
        self._positions = [
            at if table.header[at : at + 1] == [name] else table.find(name)
            for at, name in enumerate(header)
        ]

    def first_cells(self) -> Iterator[list[str]]:
        rows = len(self.table.first_cells(0))
        for name, own in zip(self.header, self._positions, strict=True):
            constant = self.shard.partition.get(name, "")
            yield [constant] * rows if own is None else self.table.first_cells(own)

    def read(self, forms: Mapping[int, Form]) -> dict[int, Any]:
        # A JSON file that shares no column with the others is no shard.
        may_lack = self.table.omits_gaps and any(own is not None for own in self._positions)
        for at in forms:
            known = may_lack or self.shard.columns or self.header[at] in self.shard.partition
            if self._positions[at] is None and not known:
                way_out = "If it is no shard, move it, or start its name with _."
                raise self.table.lacks(self.header[at], "as the first shard does", way_out)
        stored = {
            own: form for at, form in forms.items() if (own := self._positions[at]) is not None
        }
        arrays = self.table.read(stored or {0: "text"})
        rows = len(next(iter(arrays.values())))
        return {
            at: repeated(self.shard.partition.get(self.header[at], ""), rows)
            if (own := self._positions[at]) is None
            else arrays[own]
            for at in forms
        }


class ShardedTable(Table):
    """All of a directory's rows, or those of some `parts`. Its first cells are the directory's."""

    def __init__(self, directory: Directory, parts: Sequence[ShardRows] | None = None) -> None:
        super().__init__(directory.name, directory.header, directory.layout)
        self.directory = directory
        if parts is None:
            parts = list(filter(None, map(directory.open, directory.shards)))
        self.parts, self.semicolons = parts, directory.semicolons
        self.positional, self.fixed_roles = directory.positional, directory.fixed_roles
        self.decimal = directory.decimal
        self.sizes: list[int] = []
        """The rows of each part, once a column has been read."""

    def first_cells(self, position: int) -> list[str]:
        return self.directory.first_cells[position]

    def is_partition(self, position: int) -> bool:
        return any(self.header[position] in shard.partition for shard in self.directory.shards)

    def may_mention(self, words: Sequence[str]) -> bool:
        return any(part.table.may_mention(words) for part in self.parts)

    def read(self, forms: Mapping[int, Form]) -> dict[int, Any]:
        for part in self.parts:
            part.table.keeps_empty_rows = self.keeps_empty_rows
        pieces = [part.read(forms) for part in self.parts]
        self.sizes = [len(next(iter(piece.values()))) for piece in pieces]
        return {
            at: _stacked([piece[at] for piece in pieces], form, self.decimal)
            for at, form in forms.items()
        }

    def locate(self, row: int) -> str:
        for part, size in zip(self.parts, self.sizes, strict=True):
            if row < size:
                return part.table.locate(row)
            row -= size
        raise IndexError(row)


def _stacked(arrays: Sequence[Any], form: Form, decimal: str | None) -> Any:
    """One column from its pieces. Numbers become text if any piece could not be read as numbers."""
    chunks = [chunk for array in arrays for chunk in array.chunks if len(chunk)]
    if form == "number" and all(pa.types.is_floating(chunk.type) for chunk in chunks):
        return pa.chunked_array(chunks, pa.float64())
    if form == "coded":
        return pa.chunked_array([_coded(chunk) for chunk in chunks], _CODED)
    return pa.chunked_array([_text(chunk, decimal) for chunk in chunks], _TEXT)


def _coded(chunk: Any) -> Any:
    coded = chunk if pa.types.is_dictionary(chunk.type) else chunk.dictionary_encode()
    return coded.cast(_CODED)


def _text(chunk: Any, decimal: str | None) -> Any:
    if not pa.types.is_floating(chunk.type):
        return chunk.cast(_TEXT)
    return pc.replace_substring(chunk.cast(_TEXT), ".", decimal or ".").fill_null("")
