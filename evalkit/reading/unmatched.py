"""--unmatched negative: give the ids that a truth file lacks the negative class."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from evalkit.errors import InputError, counted, listed, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.options import Columns
from evalkit.reading.ids import comparable_ids, id_text
from evalkit.reading.infer.classes import given_labels
from evalkit.reading.infer.roles import assign_roles
from evalkit.reading.infer.truth import with_truth
from evalkit.reading.request import ReadRequirements
from evalkit.reading.rows import Rows
from evalkit.tables.arrow import pc, repeated, take, to_numpy
from evalkit.tables.column import Column
from evalkit.tables.labels import label_key
from evalkit.tables.preview import Form
from evalkit.tables.table import SAMPLE_ROWS, Table

_NEGATIVE_AND_POSITIVE = (
    ("0", "1"),
    ("-1", "1"),
    ("no", "yes"),
    ("n", "y"),
    ("negative", "positive"),
    ("neg", "pos"),
)


class _Completed(Table):
    """A truth file with further rows. `columns` holds every cell of both as text."""

    def __init__(self, given: Table, columns: Mapping[str, Any]) -> None:
        super().__init__(given.name, [*columns], given.layout)
        self.given, self.columns = given, [*columns.values()]
        self.decimal, self.semicolons = given.decimal, given.semicolons

    @property
    def small(self) -> bool:
        return self.given.small

    def first_cells(self, position: int) -> list[str]:
        return self.columns[position][:SAMPLE_ROWS].to_pylist()

    def read(self, forms: Mapping[int, Form]) -> dict[int, Any]:
        texts = {at: pa.chunked_array([self.columns[at]]) for at in forms}
        return {at: t.dictionary_encode() if forms[at] == "coded" else t for at, t in texts.items()}

    def locate(self, row: int) -> str:
        if row < len(self.given):
            return self.given.locate(row)
        return f"{self.name}, a row that {Flag('--unmatched')} negative adds"


def with_negatives(rows: Rows, columns: Columns, needs: ReadRequirements) -> Rows:
    """A truth file that has nothing but ids lists the positives."""
    if rows.tables[0].layout.unmatched != "negative" or needs.query:
        return rows
    job = assign_roles(rows, columns, needs)
    if len(job.all) == 1:
        return rows
    only_ids = columns.truth is not None and len(job.anchor.ids) == len(job.anchor.table.header)
    anchor = job.anchor if only_ids else with_truth(job, columns, needs).anchor
    other = next((roles for roles in job.all if roles is not anchor and roles.ids), None)
    if not (anchor.ids and other):
        raise InputError(
            f"{Flag('--unmatched')} negative needs an id in both files. Name it with "
            f"{Flag('--id')}."
        )
    table = anchor.table
    ours, theirs = ([Column(roles.table, at) for at in roles.ids] for roles in (anchor, other))
    absent = np.flatnonzero(~to_numpy(pc.is_in(*comparable_ids([theirs, ours]))))
    # Stacked models have each id several times.
    codes = to_numpy(take(id_text(theirs), absent).dictionary_encode().indices)
    absent = absent[np.unique(codes, return_index=True)[1]]
    if not len(absent):
        return rows

    table.prefetch(dict.fromkeys(range(len(table.header)), "text"))
    negatives = {at: _negative(Column(table, at), columns) for at in anchor.truth}
    added = {at: take(own.text(), absent) for at, own in zip(anchor.ids, theirs, strict=True)}
    cells = {
        name: _joined(
            Column(table, at).text(),
            added[at] if at in added else _filled(negatives.get(at, ""), len(absent)),
        )
        for at, name in enumerate(table.header)
    }
    if only_ids:
        cells["y_true"] = _joined(_filled("1", len(table)), _filled("0", len(absent)))
    tables = [_Completed(table, cells) if own is table else own for own in rows.tables]
    found = rows.with_tables(tables)
    message = (
        f"Gave the class {listed({*negatives.values()} or '0')} to {counted(len(absent), 'id')} "
        f"that {table.name} lacks."
    )
    found.notices.append(Notice("unmatched_ids", message))
    return found


def _filled(cell: str, rows: int) -> Any:
    return repeated(cell, rows).chunk(0).cast(pa.large_string())


def _joined(*texts: Any) -> Any:
    return pa.concat_arrays([text.cast(pa.large_string()) for text in texts])


def _negative(truth: Column, columns: Columns) -> str:
    """The negative class, spelt as the truth spells it if it has any."""
    spelt = {key: texts[0] for key, texts in truth.labels.spellings.items()}
    given = given_labels(columns)
    spelt = {**given, **spelt}
    if len(spelt) == 2 and columns.positive is not None:
        others = spelt.keys() - {label_key(str(columns.positive), None)}
        if len(others) == 1:
            return spelt[others.pop()]
    folded = {label_key(text.casefold(), None): text for text in spelt.values()}
    for negative, positive in _NEGATIVE_AND_POSITIVE:
        low, high = label_key(negative, None), label_key(positive, None)
        if folded.keys() <= {low, high} and columns.positive in (None, folded.get(high), high):
            model = folded.get(high, "")
            like = str.upper if model.isupper() else str.title if model.istitle() else str
            return folded.get(low) or like("false" if model.casefold() == "true" else negative)
    raise InputError(
        f"{Flag('--unmatched')} negative needs a truth of two classes, and {quoted(truth.name)} "
        f"in {truth.table.name} has {listed(spelt.values())}. Name them with {Flag('--labels')} "
        f"and {Flag('--positive')}, or leave out the ids without a truth with "
        f"{Flag('--unmatched', 'drop')}."
    )
