"""Which rows and columns are read at all: --where and --ignore."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from evalkit.errors import InputError, listed, quoted, suggestion
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.options import Names, Where, each, split_names
from evalkit.predictions import Array
from evalkit.reading.evidence import Evidence
from evalkit.reading.ids import comparable_ids, id_names
from evalkit.reading.rows import Rows
from evalkit.schema import Place
from evalkit.tables.arrow import pc, take, text_column, to_numpy
from evalkit.tables.column import Column
from evalkit.tables.keys import as_group_keys
from evalkit.tables.labels import name_order
from evalkit.tables.names import looks_like_id, tidy
from evalkit.tables.table import Table
from evalkit.tables.views import Subset, some_rows


class Condition(NamedTuple):
    """A column has one of some values or, if `negated`, none of them."""

    column: str
    values: tuple[str, ...]
    negated: bool

    def __str__(self) -> str:
        return f"{self.column}{'!=' if self.negated else '='}{','.join(self.values)}"

    def keys(self, decimal: str | None) -> list[str]:
        """The values to match, spelt as slices are. The last is all of them with their commas."""
        texts = text_column([text.strip() for text in (*self.values, ",".join(self.values))])
        return [*map(tidy, as_group_keys(texts.chunk(0), decimal).to_pylist())]

    def met_in(self, column: Column) -> Array:
        found, wanted = column.slices(), {*self.keys(column.table.decimal)}
        return np.array([(name in wanted) != self.negated for name in found.names])[found.codes]


def conditions_of(where: Where | None) -> list[Condition]:
    if isinstance(where, Mapping):
        return [Condition(str(name), _values_of(name, kept), False) for name, kept in where.items()]
    conditions = []
    for text in map(str, each(where)):
        if not (parts := re.fullmatch(r"(.*?[^<>!=])(!=|==?)(.*)", text, re.DOTALL)):
            raise InputError(
                f"{Flag('--where')} takes COL=A,B or COL!=A, not {quoted(text)}. For ranges of a "
                f"number, slice with {Flag('--by')}, as in age@18/65."
            )
        conditions.append(Condition(parts[1].strip(), (*parts[3].split(","),), parts[2] == "!="))
    return conditions


def _values_of(column: str, given: Any) -> tuple[str, ...]:
    """One value or several. They are taken whole, so a comma or a sign in one is only text."""
    values = given if np.iterable(given) and not isinstance(given, str) else [given]
    if not (texts := tuple("" if value is None else str(value) for value in values)):
        raise InputError(f"{Flag('--where')} gives no value for {quoted(column)}.")
    return texts


def rows_by_value(column: Column) -> Counter[str]:
    found = column.slices()
    return Counter(dict(zip(found.names, np.bincount(found.codes).tolist(), strict=False)))


def check_conditions(evidence: Evidence, conditions: Sequence[Condition]) -> list[Notice]:
    """Refuse a condition that no row of some table meets, and tell of values that none has."""
    notices = []
    for condition in conditions:
        places = [
            Place(number, at, table.header[at])
            for number, table in enumerate(evidence.tables)
            if (at := table.find(condition.column)) is not None
        ]
        if not places:
            raise evidence.tables[-1].lacks(condition.column, f"for {Flag('--where')}")
        for place in places:
            table, there = evidence.tables[place.table], evidence.ask(rows_by_value, place)
            *keys, whole = condition.keys(table.decimal)
            absent = [] if whole in there else [key for key in keys if key not in there]
            met = any((name in (*keys, whole)) != condition.negated for name in there)
            if met and not absent:
                continue
            has = f"{quoted(place.name)} has {listed(sorted(there, key=name_order), 12)}."
            if not met:
                asked = Flag("--where", quoted(condition))
                hint = suggestion(absent[0], there) if absent else ""
                raise InputError(f"No row of {table.name} meets {asked}.{hint} {has}")
            if {*map(str.casefold, absent)} & {*map(str.casefold, there)}:
                raise InputError(
                    f"{Flag('--where', quoted(condition))} has another letter case: {has}"
                )
            message = (
                f"{Flag('--where')} names {listed(absent)}, which no row of {table.name} has. {has}"
            )
            notices.append(Notice("absent_value", message))
    return notices


def rows_meeting(table: Table, conditions: Sequence[Condition]) -> Array:
    """A mask, for a table that has every condition's column."""
    masks = (_mask(table, condition) for condition in conditions)
    return np.logical_and.reduce([mask for mask in masks if mask is not None])


def _mask(table: Table, condition: Condition) -> Array | None:
    at = table.find(condition.column)
    return None if at is None else condition.met_in(Column(table, at))


def filter_rows(rows: Rows, conditions: Sequence[Condition], key: Names | None) -> Rows | None:
    """The rows that meet every condition, or None if a table would have none.

    A table without a condition's column loses the rows that one with it does. `key` names the
    columns that tie their rows together, if the user did.
    """
    kept = [np.ones(len(table), bool) for table in rows.tables]
    for condition in conditions:
        masks = [_mask(table, condition) for table in rows.tables]
        holders = [
            (t, mask) for t, mask in zip(rows.tables, masks, strict=True) if mask is not None
        ]
        for table, own, mask in zip(rows.tables, kept, masks, strict=True):
            own &= _following(table, *holders[0], key) if mask is None else mask
    if not all(mask.any() for mask in kept):
        return None
    found = rows.with_tables([*map(some_rows, rows.tables, kept)])
    found.left_out += max(int((~mask).sum()) for mask in kept)
    return found


def _following(table: Table, holder: Table, kept: Array, key: Names | None) -> Array:
    """A mask of the rows of `table` that match the `kept` rows of `holder`, by id or position."""
    if "query" in holder.fixed_roles and key is None:
        key = holder.header[holder.fixed_roles["query"]]
    ids = sorted(filter(looks_like_id, holder.header), key=lambda name: name.casefold() != "id")
    for names in [id_names(holder, key)] if key is not None else ([name] for name in ids):
        ours, theirs = (
            [Column(own, at) for at in map(own.find, names) if at is not None]
            for own in (table, holder)
        )
        if names and len(ours) == len(theirs) == len(names):
            wanted, offered = comparable_ids([ours, theirs])
            remains = pc.is_in(wanted, take(offered, kept))
            # An id that the holder never had is for --unmatched to deal with.
            return to_numpy(remains) | ~to_numpy(pc.is_in(wanted, offered))
    if len(table) != len(holder):
        return np.ones(len(table), bool)
    refuse_shuffled_frames([holder, table])
    return kept


def refuse_shuffled_frames(tables: Sequence[Table]) -> None:
    """Refuse frames whose indexes differ only in order, as pandas users expect them aligned."""
    indexed = [(table.name, own) for table in tables if (own := table.index_of(None)) is not None]
    for (first, ours), (other, theirs) in pairwise(indexed):
        if not ours.equals(theirs) and {*ours} == {*theirs}:
            raise InputError(
                f"The index of {other} is that of {first} in another order. To join on it, name "
                "it id. To pair rows by position, use reset_index(drop=True)."
            )


def no_rows_left(conditions: Sequence[Condition]) -> InputError:
    return InputError(f"No row is left in every file by {Flag('--where', listed(conditions))}.")


def ignored_columns(tables: Sequence[Table], ignore: Names | None) -> list[set[int]]:
    """The positions that --ignore names in each table."""
    found: list[set[int]] = [set() for _ in tables]
    for given in map(str, each(ignore)):
        whole = any(table.find(given) is not None for table in tables)
        for name in [given] if whole else split_names(given):
            picked = [_named(table, name) for table in tables]
            if not any(picked):
                raise tables[-1].lacks(name, f"for {Flag('--ignore')}")
            for own, more in zip(found, picked, strict=True):
                own.update(more)
    for table, own in zip(tables, found, strict=True):
        if len(own) == len(table.header):
            raise InputError(f"{Flag('--ignore')} leaves no column of {table.name}.")
    return found


def _named(table: Table, name: str) -> list[int]:
    with suppress(InputError):
        return table.select([name], "--ignore")
    # A name that the header repeats stands for all those columns.
    return [at for at, heading in enumerate(table.header) if heading == tidy(name)]


def select_rows_and_columns(
    rows: Rows, where: Where | None, ignore: Names | None, key: Names | None
) -> Rows:
    """The rows are chosen first, so that one column may serve both options."""
    hidden = ignored_columns(rows.tables, ignore)
    if conditions := conditions_of(where):
        rows.notices += check_conditions(rows, conditions)
        if (found := filter_rows(rows, conditions, key)) is None:
            raise no_rows_left(conditions)
        rows = found
    pairs = zip(rows.tables, hidden, strict=True)
    return rows.with_tables([Subset(table, None, own) if own else table for table, own in pairs])
