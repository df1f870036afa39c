"""Find a few rows that show all that reading infers from a directory.

Those inferences rest on the first rows, on which labels occur, and on whether any cell is missing,
fractional, other than 0 and 1, or beyond some range. A row or two of each kind will do.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow.compute as pc

from evalkit import limits
from evalkit.errors import InputError
from evalkit.predictions import Array
from evalkit.progress import track
from evalkit.shards.excerpts import Excerpt
from evalkit.shards.pieces import Job
from evalkit.tables.column import Column
from evalkit.tables.directory import ShardedTable
from evalkit.tables.table import SAMPLE_ROWS, Form
from evalkit.workers.engine import Engine

# Enough to show that a column is over the limit.
_MOST_LABELS = limits.CLASSES + 1
_THIN_OUT_AT = 50_000


def survey(job: Job, forms: Mapping[int, Form], engine: Engine) -> Excerpt:
    """One pass over these columns of every shard."""
    numbers = range(len(job.directory.shards))
    decimal, found, rows = job.directory.decimal, [], 0
    outcomes = engine.map(_survey_shard, (job, forms), numbers)
    for excerpt in filter(None, track(outcomes, "Surveying shards", len(numbers))):
        found.append(excerpt)
        rows += len(excerpt.rows)
        if rows > _THIN_OUT_AT:
            found, rows = [_telling(job, Excerpt.joined(found, decimal), forms)], 0
    return _telling(job, Excerpt.joined(found, decimal), forms)


def _survey_shard(shared: tuple[Job, Mapping[int, Form]], number: int) -> Excerpt | None:
    job, forms = shared
    if (shard := job.open_shard(number)) is None:
        return None
    held: dict[int, Form] = {at: "text" if form == "coded" else form for at, form in forms.items()}
    columns = ShardedTable(job.directory, [shard]).read(held)
    if not (rows := len(next(iter(columns.values())))):
        return None
    return _telling(job, Excerpt(columns, np.full(rows, number), np.arange(rows)), forms)


def _telling(job: Job, excerpt: Excerpt, forms: Mapping[int, Form]) -> Excerpt:
    table = ShardedTable(job.directory, [job.rows_of(excerpt)])
    table.fetch(forms)
    columns = [Column(table, at) for at in forms]
    everything = np.arange(len(table))
    chosen, complete = [], np.ones(len(table), bool)
    for column in columns:
        names = column.position in job.describing | job.groups
        if (gaps := column.missing(forms[column.position] if names else None)) is not None:
            chosen.append(np.flatnonzero(gaps)[:1])
            if column.position not in job.describing:
                complete &= ~gaps
    # Some inferences are made before rows with gaps are dropped, and some after.
    for rows in [everything] if complete.all() else [everything, np.flatnonzero(complete)]:
        if len(rows):
            chosen += [rows[:SAMPLE_ROWS], *(rows[at] for at in _kinds(job, columns, forms, rows))]
    return excerpt.take(np.unique(np.concatenate(chosen)))


def _kinds(
    job: Job, columns: list[Column], forms: Mapping[int, Form], rows: Array
) -> Iterator[Array]:
    """The places, among these rows, of each kind of cell."""
    true = []
    for column in columns:
        form, measured = forms[column.position], column.preview.fractional
        # A cell that is no number is refused later, when its shard is scored.
        with suppress(InputError):
            values = column.numbers()[rows]
            yield _kinds_of_number(values)
            true += [values] if column.position in job.truth else []
        if form == "coded":
            yield _first_two(column.table.cells(column.position, form).codes[rows])
        elif form == "text" and column.position not in job.groups and not measured:
            yield _first_with_each_word(column.text().take(rows))
    if len(true) > 1:
        # Whether every row has exactly one label.
        yield _kinds_of_number(np.sum(true, axis=0))


def _kinds_of_number(values: Array) -> Array:
    present = ~np.isnan(values)
    return np.array(
        [
            np.where(present, values, np.inf).argmin(),
            np.where(present, values, -np.inf).argmax(),
            (present & (values != np.floor(values))).argmax(),
            (present & (values != 0) & (values != 1)).argmax(),
        ]
    )


def _first_two(codes: Array) -> Array:
    """Two of each, because a word that comes once among numbers is taken for a slip."""
    first = _first_of_each(codes)
    others = np.delete(np.arange(len(codes)), first)
    return np.concatenate([first, others[_first_of_each(codes[others])]])


def _first_with_each_word(text: Any) -> Array:
    """The cells may be lists, whose words are the labels."""
    lists = pc.split_pattern_regex(text, r"""[\s,'"\[\]]+""")
    codes = pc.list_flatten(lists).dictionary_encode().indices.to_numpy()
    return pc.list_parent_indices(lists).to_numpy()[_first_of_each(codes)]


def _first_of_each(codes: Array) -> Array:
    first = np.full(codes.max(initial=0) + 1, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return np.sort(first[first < len(codes)])[:_MOST_LABELS]
