"""Ids of one column or of several, and how they match the rows of two tables."""

import re
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa

from evalkit.errors import InputError, counted, listed, quoted
from evalkit.flags import Flag
from evalkit.options import Names, each, split_names
from evalkit.predictions import Array
from evalkit.tables.arrow import (
    SortedKeys,
    from_numpy,
    has_empty,
    pc,
    surely_distinct,
    text_column,
    to_numpy,
)
from evalkit.tables.column import Column
from evalkit.tables.dates import dates, moments
from evalkit.tables.table import Table

Ids = Sequence[Column]
"""The columns of one table whose cells together name a row."""

_UNIT_SEPARATOR = "\x1f"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(?i)(\d{{4}}[/.-]\d\d?([/.-]\d\d?)?|\d\d?[ /.-]+(\d\d?|{_MONTH})[ /.-]+\d\d(\d\d)?"
    rf"|{_MONTH}[ -](\d\d?,? )?\d{{4}}|(19|20)\d\d[01]\d[0-3]\d)([T ]\d\d?:.*)?"
)


def id_names(table: Table, given: Names | None) -> list[str]:
    """The columns that --id means. Commas separate them, unless a column has that very name."""
    whole = map(str, each(given))
    names = (n for v in whole for n in ([v] if table.find(v) is not None else split_names(v)))
    return list(dict.fromkeys(names))


def id_text(ids: Ids) -> Any:
    """One string for each row, in which (1, 12) and (11, 2) stay apart."""
    return _joined([column.keys for column in ids])


def _joined(keys: Sequence[Any]) -> Any:
    if len(keys) == 1:
        return keys[0]
    separator = text_column([_UNIT_SEPARATOR])[0]
    return pc.binary_join_element_wise(*(own.cast(separator.type) for own in keys), separator)


def comparable_ids(tables: Sequence[Ids]) -> list[Any]:
    """The `id_text` of each table, in which a date is the same however each spells it."""
    if len({*map(len, tables)}) > 1:
        return [*map(id_text, tables)]
    return [*map(_joined, zip(*map(_comparable, zip(*tables, strict=True)), strict=True))]


def _comparable(columns: Sequence[Column]) -> list[Any]:
    keys = [column.keys for column in columns]
    if not all(starts_with_dates(column.table, column.position) for column in columns):
        return keys
    spelt_alike = all(to_numpy(pc.is_in(own, keys[0])).all() for own in keys[1:])
    if spelt_alike or (times := instants(columns)) is None:
        return keys
    texts = [from_numpy(own.astype(np.int64)).cast(pa.large_string()) for own in times]
    # Codes that only look like dates may fall together.
    apart = all(len(a.unique()) == len(b.unique()) for a, b in zip(keys, texts, strict=True))
    return texts if apart else keys


def starts_with_dates(table: Table, position: int) -> bool:
    preview = table.preview(position)
    return not preview.fractional and all(map(_DATE.fullmatch, preview.cells[:3]))


def instants(columns: Sequence[Column]) -> list[Array] | None:
    """Columns of dates as times, or None if one has a gap or can be read in two ways."""
    try:
        found = [moments(own, columns) if own.has_words else dates(own) for own in columns]
    except InputError:
        return None
    if any(own.dtype.kind != "M" or np.isnat(own).any() for own in found):
        return None
    return [own.astype("datetime64[us]") for own in found]


def sorted_ids(ids: Ids) -> SortedKeys:
    return ids[0].sorted_keys if len(ids) == 1 else SortedKeys(id_text(ids))


def id_codes(ids: Ids) -> Array:
    """A number for each different id, counting up from 0 in the order of the rows."""
    return to_numpy(id_text(ids).dictionary_encode().indices)


def shown_id(ids: Ids, row: int) -> str:
    cells = ", ".join(quoted(column.cell(row)) for column in ids)
    return cells if len(ids) == 1 else f"({cells})"


def described(columns: Sequence[Column], row: int) -> str:
    """A row by its cells, as in location='DE', horizon='1'."""
    return ", ".join(f"{column.name}={quoted(column.cell(row))}" for column in columns)


def match_ids(wanted: Ids, offered: Ids, ways_out: Sequence[str] = ()) -> Array:
    """For each wanted id, the row that has it. The two must match one to one.

    `ways_out` holds the values of --unmatched that a refusal may offer.
    """
    refuse_missing_ids([*wanted, *offered])
    ours, theirs = id_text(wanted), id_text(offered)
    if ours.equals(theirs):
        _refuse_repeats(wanted)
        return np.arange(len(ours))
    if (rows := sorted_ids(wanted).places_in(sorted_ids(offered))) is not None:
        return rows
    _refuse_repeats(wanted)
    _refuse_repeats(offered)
    ours, theirs = comparable_ids([wanted, offered])
    found = pc.index_in(ours, theirs)
    if found.null_count or len(ours) != len(theirs):
        here, there = (wanted, offered) if found.null_count else (offered, wanted)
        lost = ~to_numpy(pc.is_in(ours, theirs) if found.null_count else pc.is_in(theirs, ours))
        ways_out = () if lost.all() else ways_out
        _refuse(
            here,
            int(lost.argmax()),
            f"is not in {there[0].table.name}, which lacks {counted(lost.sum(), 'id')} of this "
            "file. Ids are text (007 is not 7) and must match one to one."
            + _about_dates(here, there),
            [["--unmatched", how] for how in ways_out if how == "drop" or not found.null_count],
        )
    return to_numpy(found)


def _about_dates(*tables: Ids) -> str:
    dated = [own for ids in tables for own in ids if starts_with_dates(own.table, own.position)]
    unclear = len(dated) > 1 and instants(dated) is None
    return " Write dates as 2025-03-04 in both, with the year first." * unclear


def refuse_parts(model: str, first: Ids, second: Ids) -> None:
    """Files under one name that share no id are parts of a table, and no runs."""
    ours, theirs = id_text(first), id_text(second)
    if len(ours) and not ours.equals(theirs) and not to_numpy(pc.is_in(ours, theirs)).any():
        raise InputError(
            f"{first[0].table.name} and {second[0].table.name} share no id, so they are not runs "
            f"of {quoted(model)} on the same rows. To read parts of one table, such as out-of-fold "
            f"predictions, put them in a directory and give {model}=DIRECTORY."
        )


def common_rows(tables: Sequence[Ids]) -> tuple[list[Array], int]:
    """Each table's rows with an id that all have, in one order, and the count of other ids."""
    for ids in tables:
        refuse_missing_ids(ids)
        _refuse_repeats(ids)
    texts = comparable_ids(tables)
    found = [to_numpy(pc.index_in(texts[0], text)) for text in texts]
    common = ~np.isnan(found).any(axis=0)
    if not common.any():
        others = listed(ids[0].table.name for ids in tables[1:])
        problem = f"is not in all of {others}, nor is any other, so nothing would be left."
        _refuse(tables[0], 0, f"{problem} Ids are text (007 is not 7).")
    every = len(pa.chunked_array(texts).unique())
    return [rows[common].astype(np.int64) for rows in found], every - int(common.sum())


def refuse_missing_ids(ids: Ids) -> None:
    for column in ids:
        may_lack = has_empty(column.keys) or column.table.na_words(column.position)
        if may_lack and (absent := column.missing(is_text=True)) is not None:
            column.fail(absent, "the id is missing. Fill it in, or remove the row.")


def first_repeat(*ids: Column) -> tuple[int, int] | None:
    """The rows of the first id that comes twice."""
    if surely_distinct(id_text(ids)):
        return None
    codes = id_codes(ids)
    again = np.flatnonzero(codes != np.arange(len(codes)))
    return (int(codes[again[0]]), int(again[0])) if len(again) else None


def _refuse_repeats(ids: Ids) -> None:
    if repeat := first_repeat(*ids):
        earlier = ids[0].locate(repeat[0]).rpartition(", ")[2]
        way_out = (
            f"Each id must come once. Name all its columns with {Flag('--id')}, or stacked models "
            f"with {Flag('--model')}."
        )
        _refuse(ids, repeat[1], f"is repeated from {earlier}. {way_out}")


def _refuse(ids: Ids, row: int, problem: str, ways_out: Sequence[Sequence[str]] = ()) -> NoReturn:
    names = listed(column.name for column in ids)
    columns = f"column {quoted(ids[0].name)}" if len(ids) == 1 else f"columns {names}"
    message = f"{ids[0].locate(row)}, {columns}: the id {shown_id(ids, row)} {problem}"
    raise InputError(message, ways_out)
