"""Match the rows of two tables by their ids."""

import numpy as np
import pyarrow.compute as pc

from evalkit.errors import counted
from evalkit.predictions import Array
from evalkit.tables.arrow import to_numpy
from evalkit.tables.column import Column


def match_ids(wanted: Column, offered: Column) -> Array:
    """For each wanted id, the row that has it. The two must match one to one."""
    for column in (wanted, offered):
        if (absent := column.missing(is_text=True)) is not None:
            column.fail(absent, "the id is missing. Fill it in, or remove the row.")
    ours, theirs = wanted.text(), offered.text()
    _refuse_repeats(wanted)
    if ours.equals(theirs):
        return np.arange(len(ours))
    _refuse_repeats(offered)
    found = pc.index_in(ours, theirs)
    if found.null_count or len(ours) != len(theirs):
        here, there = (wanted, offered) if found.null_count else (offered, wanted)
        lost = ~to_numpy(pc.is_in(here.text(), there.text()))
        here.fail(
            lost,
            f"the id {{}} is not in {there.table.name}, which lacks {counted(lost.sum(), 'id')} "
            "of this file. Ids are text (007 is not 7) and must match one to one.",
        )
    return to_numpy(found)


def first_repeat(column: Column) -> tuple[int, int] | None:
    """The rows of the first cell that comes twice."""
    codes = column.text_codes()
    # Codes count up from 0 until a cell recurs.
    again = np.flatnonzero(codes != np.arange(len(codes)))
    return (int(codes[again[0]]), int(again[0])) if len(again) else None


def _refuse_repeats(column: Column) -> None:
    if repeat := first_repeat(column):
        earlier = column.locate(repeat[0]).rpartition(", ")[2]
        column.fail(repeat[1], f"the id {{}} is repeated from {earlier}. Each id must come once.")
