"""Line up the rows of several tables, and refuse tables that show they do not line up."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise, product
from typing import Any

import numpy as np

from evalkit import limits
from evalkit.errors import InputError, counted, listed, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.predictions import Array
from evalkit.reading.ids import comparable_ids, first_repeat, instants, starts_with_dates
from evalkit.reading.selection import refuse_shuffled_frames
from evalkit.reading.table_roles import JobRoles, TableRoles
from evalkit.schema import Model, Place
from evalkit.tables.arrays import is_pandas
from evalkit.tables.arrow import pc, to_numpy
from evalkit.tables.column import Column
from evalkit.tables.names import is_called_id, is_unnamed, name_key
from evalkit.tables.views import ModelRows

_COLUMNS_TO_COMPARE = 20
_OWN_TO_A_MODEL = re.compile(r"(.*_)?(rank|decile|quintile|quartile|quantile|percentile|bin)s?")
"""Columns that each model fills from its own scores, so that they say nothing of the rows' order.
"""
_KEYS_TO_CROSS = 3
_PERIODS = ("date", "day", "week", "month", "quarter", "year", "period")
_TIMES = (*_PERIODS, "ds", "datetime", "timestamp", "time", "target_date", "target_end_date")
"""Under any two of these names, dates say when a row is for. A `cutoff` or `created` does not."""
_OF_A_RUN = re.compile(
    r"(^|_)(run|scor(ed|ing)|created|updated|generated|predicted|cutoff|origin|issued?)(_|$)"
)


def pair_rows(job: JobRoles, models: Sequence[Model]) -> list[Notice]:
    """Join on the ids where there are any, and else by position."""
    unkeyed = [roles for roles in job.all if "id" not in roles.by_role]
    first = next((roles for roles in job.all if roles not in unkeyed), job.anchor)
    for roles in (roles for roles in unkeyed if roles is not first):
        if len(roles.table) != len(first.table):
            shared = _shared_id((first, roles), models)
            raise InputError(
                f"{first.table.name} has {counted(len(first.table), 'row')} and "
                f"{roles.table.name} has {len(roles.table):,}, so they cannot be paired by "
                f"position. Name a column that both have with {Flag('--id')}.",
                [["--id", shared]] if shared else [],
            )
        pairs = [*_alike_columns(first, roles, models)][:_COLUMNS_TO_COMPARE]
        renamed = _keys_of_other_names(first, roles, models)
        for side, holder in enumerate((first, roles)):
            holder.table.fetch({pair[side].position: "text" for pair in pairs + renamed})
        scores = [
            place
            for holder in (first, roles)
            for place in [p for m in models for p in m.places if p.table == holder.number][-1:]
        ]
        for pair in pairs:
            job.evidence.ask(_refuse_other_order, *pair, *scores)
        named = [pair for pair in pairs + renamed if not is_unnamed(pair[0].name)]
        for pair in () if any(job.evidence.ask(_are_same_keys, *p) for p in named) else named:
            job.evidence.ask(_refuse_other_times, *pair)
            job.evidence.ask(_refuse_moved_keys, *pair)
    job.evidence.join(job.ids)
    if len(job.all) == 1 or not unkeyed or _lined_up_by_index(job):
        return []
    refuse_shuffled_frames([roles.table for roles in dict.fromkeys((first, *unkeyed))])
    tables = (roles.table for roles in unkeyed)
    files = dict.fromkeys(t.whole if isinstance(t, ModelRows) else t for t in tables)
    message = (
        "Rows are paired by position, as there is no id column in "
        f"{listed(table.name for table in files)}. If their order may differ, name one with "
        f"{Flag('--id')}."
    )
    if shared := _shared_id(job.all, models):
        message = f"Rows are paired by position. To join them, pass {Flag('--id', quoted(shared))}."
    return [Notice("paired_by_position", message)]


def _shared_id(tables: Sequence[TableRoles], models: Sequence[Model]) -> str | None:
    """A column such as `customer_id` that every table has, and whose first cells are like keys."""
    ours, *others = (_describing(roles, models) for roles in tables)
    for key, place in ours.items():
        shared = is_called_id(place.name) and all(key in theirs for theirs in others)
        if shared and tables[0].field(place.position).preview.like_keys:
            return place.name
    return None


def _lined_up_by_index(job: JobRoles) -> bool:
    """Whether pandas indexes show that all tables line up. Indexes that differ are refused.

    This applies only if some input is a Series, because a frame's index may have been reset.
    """
    origins = [source.origin for source in job.evidence.sources]
    if not any(is_pandas(origin) and origin.ndim == 1 for origin in origins):
        return False
    indexes = [(roles.table.name, roles.table.index_of(None)) for roles in job.all]
    indexed: list[tuple[str, Any]] = [(name, own) for name, own in indexes if own is not None]
    for (first, index), (name, other) in pairwise(indexed):
        if not other.equals(index):
            raise InputError(
                f"The index of {name} differs from that of {first}. Put them in one order with "
                ".loc, or pass .to_numpy() if the rows already are."
            )
    return len(indexed) == len(indexes)


def _alike_columns(
    first: TableRoles, other: TableRoles, models: Sequence[Model]
) -> Iterator[tuple[Place, Place]]:
    """The columns of two tables that may describe the same rows, the likeliest keys first."""
    ours, theirs = (_describing(roles, models) for roles in (first, other))
    shared = [name for name in ours if name in theirs and not _OWN_TO_A_MODEL.fullmatch(name)]
    shared.sort(key=lambda name: not first.field(ours[name].position).preview.like_keys)
    yield from ((ours[name], theirs[name]) for name in shared)
    ids = [
        [p for n, p in own.items() if is_called_id(p.name) and n not in shared]
        for own in (ours, theirs)
    ]
    if all(ids):
        yield ids[0][0], ids[1][0]


def _keys_of_other_names(
    first: TableRoles, other: TableRoles, models: Sequence[Model]
) -> list[tuple[Place, Place]]:
    """Pairs such as `image` and `filename`, or `date` and `ds`, that may hold the same keys."""
    ours, theirs = (_describing(roles, models) for roles in (first, other))

    def keys(roles: TableRoles, own: dict[str, Place]) -> list[Place]:
        alone = (p for name, p in own.items() if name and not (name in ours and name in theirs))
        tried = (roles.field(place.position) for place in islice(alone, _COLUMNS_TO_COMPARE))
        found = [f.place for f in tried if name_key(f.name) in _TIMES or f.preview.like_keys]
        return found[:_KEYS_TO_CROSS]

    return [*product(found, keys(other, theirs))] if (found := keys(first, ours)) else []


def _describing(roles: TableRoles, models: Sequence[Model]) -> dict[str, Place]:
    """The columns that may be keys, by name. An unnamed index goes by ''."""
    taken = {*roles.truth, *roles.predicting(models)}
    taken |= {at for role, at in roles.by_role.items() if role != "id"}
    return {
        "" if is_unnamed(name) else name_key(name): roles.place(at)
        for at, name in enumerate(roles.table.header)
        if at not in taken
    }


def _refuse_other_order(ours: Column, theirs: Column, *scores: Column) -> None:
    """Pairing by position is wrong if a column has the same cells in other rows, or other ids.

    `scores` holds a prediction from each of the two tables that has one.
    """
    if ours.keys.equals(theirs.keys):
        return
    differs = to_numpy(pc.not_equal(ours.keys, theirs.keys))
    same_name = bool(ours.name) and name_key(ours.name) == name_key(theirs.name)
    same_cells = ours.keys.sort().equals(theirs.keys.sort())
    where = f"{{}} differs from the same row of {ours.table.name}"
    if same_cells and len(scores) == 2 and all(map(_is_rank_of, (ours, theirs), scores)):
        theirs.fail(
            differs,
            f"{where}, and follows each file's predictions as a rank does. Remove it if the rows "
            "are in the same order, or give both files an id column.",
        )
    if not first_repeat(ours) and (same_cells or (same_name and is_called_id(ours.name))):
        way_out = (
            f"Join them with {Flag('--id', quoted(ours.name))}"
            if same_name
            else "To join them, name that column id in both"
        )
        theirs.fail(
            differs,
            f"{where}, so the files are not in the same order. {way_out}.",
            [["--id", ours.name]] if same_name else [],
        )
    # A 0/1 column that marks each model's top tenth has the same cells too, but differs in few
    # rows. It does not show another order.
    if same_cells and (differs.mean() > 1 / 3 or len(ours.keys.unique()) > 2):
        theirs.fail(
            differs,
            f"{where}, which has the same cells in another order. Sort the files alike, or give "
            "both an id column.",
        )


def _are_same_keys(ours: Column, theirs: Column) -> bool:
    """Whether names or dates prove that the rows line up, as a count of the rows would not."""
    return ours.keys.equals(theirs.keys) and ours.has_words and not first_repeat(ours)


def _refuse_moved_keys(ours: Column, theirs: Column) -> None:
    """Refuse keys that the other table has in other rows, whatever it calls their column."""
    if ours.keys.equals(theirs.keys) or first_repeat(ours) or first_repeat(theirs):
        return
    rows = to_numpy(pc.index_in(theirs.keys, ours.keys))
    moved, shared = (rows >= 0) & (rows != np.arange(len(rows))), rows >= 0
    if moved.sum() <= (0 if shared.all() else max(3, len(rows) / 4)):
        return
    # A cutoff shares most of its dates with the times that it forecasts.
    if not shared.all() and starts_with_dates(theirs.table, theirs.position):
        return
    # Counters and ranks share their numbers without being keys.
    if not theirs.has_words and np.ptp(theirs.values()) < len(rows) * (1 if shared.all() else 10):
        return
    _refuse_pair(ours, theirs, moved, "is in another row of", bool(shared.all()))


def _refuse_other_times(ours: Column, theirs: Column) -> None:
    """Refuse rows that are for other dates, however each table spells them."""
    both, names = (ours, theirs), {name_key(ours.name), name_key(theirs.name)}
    if ours.keys.equals(theirs.keys) or (len(names) > 1 and not names <= {*_TIMES}):
        return
    if all(starts_with_dates(column.table, column.position) for column in both):
        times = _in_coarser_unit(found) if (found := instants(both)) else _sorted_parts(both)
    else:
        counted_alike = len(names) == 1 and names <= {*_PERIODS}
        numbered = counted_alike and all(column.parsed.all_finite for column in both)
        times = [column.values() for column in both] if numbered else None
    if times is None or not (differs := times[0] != times[1]).any():
        return
    reordered = np.array_equal(np.sort(times[0]), np.sort(times[1]))
    # One date for all rows, or a time with seconds, may well say when a model was run.
    stamps = _OF_A_RUN.search(name_key(ours.name)) or any(
        (own == own[0]).all() or (own.dtype.kind == "M" and (own != own.astype("M8[m]")).any())
        for own in times
    )
    if reordered or not stamps:
        _refuse_pair(ours, theirs, differs, "is another time than in that row of", reordered)


def _in_coarser_unit(times: list[Array]) -> list[Array]:
    """A month may stand for any of its days, and a day for any of its hours."""
    day = np.timedelta64(1, "D")
    for unit, ends in ("M8[M]", times + [own + day for own in times]), ("M8[D]", times):
        if any((own == own.astype(unit)).all() for own in ends):
            return [own.astype(unit) for own in times]
    return times


def _sorted_parts(columns: Sequence[Column]) -> list[Array] | None:
    """Dates whose day, month and year cannot be told apart still differ if their numbers do."""
    if not all(column.matching(r"\d+[/.-]\d+[/.-]\d+").all() for column in columns):
        return None
    texts = (column.keys.to_pylist() for column in columns)
    parts = (np.array([re.split(r"\D", cell) for cell in own], float) for own in texts)
    return [np.sort(own % 100) @ [1, 100, 10_000] for own in parts]


def _refuse_pair(ours: Column, theirs: Column, rows: Array, problem: str, all_match: bool) -> None:
    same_name = name_key(ours.name) == name_key(theirs.name)
    join = ["--id", ours.name, *([] if all_match else ["--unmatched", "drop"])]
    joins = same_name and not (first_repeat(ours) or first_repeat(theirs))
    joins = joins and pc.is_in(*comparable_ids([[ours], [theirs]])).true_count > 0
    theirs.fail(
        rows,
        f"{{}} {problem} {ours.table.name}, column {quoted(ours.name)}, so the rows cannot be "
        f"paired by position. Name the key with {Flag('--id')}, or call it id in both. If the rows "
        f"do line up, {Flag('--ignore')} the column.",
        [*([join] if joins else []), ["--ignore", theirs.name]],
    )


def _is_rank_of(column: Column, scores: Column) -> bool:
    """Whether the scores only rise, or only fall, with the column. Three rows may by chance."""
    if column.has_words or scores.has_words or column.size <= 3 or is_called_id(column.name):
        return False
    steps = np.diff(scores.values()[np.argsort(column.values())])
    return bool(steps.any() and ((steps >= 0).all() or (steps <= 0).all()))


def refuse_differing_copies(
    job: JobRoles, models: Sequence[Model], truth_file: bool, fitting: bool
) -> None:
    """Two files' copies of the truth, the folds or the weights must be the same."""
    if len(job.all) == 1:
        return
    same_rows = "Check that they describe the same rows, with an id column to join on."
    predicted = f"If that column is the prediction, name it with {Flag('--y-pred')}."
    for roles in job.all[1:]:
        copies = {*roles.truth} - {*roles.predicting(models)}
        for truth in job.truth:
            if (at := roles.table.find(truth.name)) is not None and at in copies:
                way_out = predicted if truth_file else same_rows
                job.evidence.ask(_refuse_unequal, truth.place, roles.place(at), "truth", way_out)
    ways_out = {"fold": "Models must be trained on the same folds.", "weight": same_rows}
    ways_out["per"] = ways_out["strata"] = ways_out["time"] = ways_out["series"] = same_rows
    stacked = [roles for roles in job.all if isinstance(roles.table, ModelRows)]
    if (stacked or any(roles.source.run for roles in job.all)) and not fitting:
        # Runs often draw their own folds, which only a fit would use.
        del ways_out["fold"]
    for name in stacked[0].slices if stacked else ():
        first, *others = (s.place(s.slices[name]) for s in stacked if name in s.slices)
        for other in others:
            job.evidence.ask(_refuse_unequal, first, other, "slice", "Models share their slices.")
    shared = [
        (job.playing(role), {"per": "group", "strata": "stratum"}.get(role, role), way_out)
        for role, way_out in ways_out.items()
    ]
    extras = dict.fromkeys(name for roles in job.all for name in roles.extras)
    shared += [(job.holding(name), "value", same_rows) for name in extras]
    for places, what, way_out in shared:
        for other in places[1:]:
            job.evidence.ask(_refuse_unequal, places[0], other, what, way_out)


def _refuse_unequal(first: Column, other: Column, what: str, way_out: str) -> None:
    if (differs := differing_rows(first, other)).any():
        row = int(differs.argmax())
        other.fail(
            row,
            f"the {what} is {{}}, but {quoted(first.cell(row))} in {first.locate(row)}. The files "
            f"disagree on {counted(differs.sum(), 'row')}. {way_out}",
        )


def differing_rows(first: Column, other: Column, exact: bool = False) -> Array:
    """A mask of the rows in which two columns hold another number or another label."""
    if not (first.has_words or other.has_words):
        ours, theirs = first.values(), other.values()
        # One file may have passed through float32, which whole numbers such as ids must survive.
        slack = 2e-7 if not exact and (np.nan_to_num(ours) % 1).any() else 0
        return ~np.isclose(ours, theirs, rtol=slack, atol=0, equal_nan=True)
    if max(first.distinct_cells, other.distinct_cells) > limits.CLASSES:
        return to_numpy(pc.not_equal(first.text(), other.text()))
    order = {key: at for at, key in enumerate(first.labels.spellings | other.labels.spellings)}
    return first.labels.positions(order) != other.labels.positions(order)
