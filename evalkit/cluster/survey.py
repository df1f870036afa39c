"""Find a few rows that show all that reading infers from a directory.

Those inferences rest on the first rows, on which labels occur, and on whether any cell is missing,
fractional, other than 0 and 1, or beyond some range. One row of each kind is enough.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalkit import limits
from evalkit.cluster.engine import Engine
from evalkit.cluster.excerpts import Excerpt
from evalkit.cluster.pieces import Job
from evalkit.errors import InputError
from evalkit.predictions import Array
from evalkit.progress import track
from evalkit.reading.column import Column
from evalkit.reading.shards import ShardedTable, stacked
from evalkit.reading.table import SAMPLE_ROWS, Form

# Enough to show that a column is over the limit.
_MOST_LABELS = limits.CLASSES + 1
_THIN_OUT_AT = 50_000


def survey(job: Job, forms: Mapping[int, Form], engine: Engine) -> Excerpt:
    """One pass over these columns of every shard."""
    numbers = range(len(job.directory.shards))
    decimal, found, rows = job.decimal, [], 0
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
    size = len(excerpt.rows)
    columns = [Column(table, at) for at in forms if at not in job.ids - job.groups]
    chosen = [np.arange(min(size, SAMPLE_ROWS))]
    complete = np.ones(size, bool)
    for column in columns:
        if (gaps := _gaps(column, forms[column.position], job)) is not None:
            chosen.append(np.flatnonzero(gaps)[:1])
            if column.position not in job.describing:
                complete &= ~gaps
    # Some inferences are made before rows with gaps are dropped, and some after.
    for rows in [np.arange(size), *([] if complete.all() else [np.flatnonzero(complete)])]:
        chosen.append(rows[:SAMPLE_ROWS])
        for column in columns if len(rows) else ():
            if column.position not in job.groups or forms[column.position] != "text":
                cells = excerpt.columns[column.position]
                chosen += _kinds_of_cell(column, cells, forms[column.position], rows)
    return excerpt.take(np.unique(np.concatenate(chosen)))


def _gaps(column: Column, form: Form, job: Job) -> Array | None:
    names = column.position in job.describing | job.groups
    return column.missing(form if names else None)


def _kinds_of_cell(column: Column, cells: pa.Array, form: Form, rows: Array) -> Iterator[Array]:
    """The first of these rows with each kind of cell."""
    glimpse = column.glimpse
    if glimpse.numeric:
        # A cell that is no number is refused later, when its shard is scored.
        with suppress(InputError):
            yield rows[_kinds_of_number(column.numbers()[rows])]
    if form == "number" or (form == "text" and glimpse.numeric and not glimpse.whole):
        return
    text = stacked([cells], "text", None).take(rows).combine_chunks()
    if form == "text":
        # Lists, whose labels are the words.
        lists = pc.split_pattern_regex(text, r"""[\s,'"\[\]]+""")
        text, rows = pc.list_flatten(lists), rows[pc.list_parent_indices(lists).to_numpy()]
    codes = text.dictionary_encode().indices.to_numpy()
    # Codes count up in the order in which values first come.
    yield rows[np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))[:_MOST_LABELS]]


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
