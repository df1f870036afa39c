"""Seeds that each cover a table's rows are runs of its model, as a file for each would be."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from evalkit.doubts import Doubt
from evalkit.errors import counted, quoted
from evalkit.findings import Notice
from evalkit.options import Columns
from evalkit.reading.ids import id_codes
from evalkit.reading.infer.groups import assign_weights, count_values
from evalkit.reading.infer.models import file_names
from evalkit.reading.infer.roles import assign_roles
from evalkit.reading.infer.stacks import likely_id_columns, seed_column
from evalkit.reading.infer.truth import with_truth
from evalkit.reading.request import ReadRequirements
from evalkit.reading.rows import Rows
from evalkit.reading.table_roles import TableRoles
from evalkit.reading.unstack import Stack, pairing_key
from evalkit.tables.table import Table
from evalkit.tables.views import ModelRows


def with_seeds_as_runs(
    rows: Rows, given: Columns, columns: Columns, needs: ReadRequirements, apart: str | None
) -> tuple[Rows, Columns, list[Notice]]:
    """`columns` is `given` as reading has completed it, so a seed may have joined its id.

    `apart` is the column of any models that stay in one table because their rows differ.
    """
    tables = (TableRoles(rows, n) for n in range(columns.truth is not None, len(rows.tables)))
    seeds = {
        roles.number: at
        for roles in (() if needs.fitting or needs.query else tables)
        if not roles.source.run and (at := seed_column(roles, given, needs)) is not None
    }
    if not seeds:
        return rows, columns, []
    job = assign_roles(rows, columns, needs)
    job = job if needs.values else with_truth(job, columns, needs)
    assign_weights(job, columns)
    runs, key, notices = dict[int, Stack](), list[str](), list[Notice]()
    for roles in (roles for roles in job.predictions if roles.number in seeds):
        at = seeds[roles.number]
        if ids := [own for own in roles.ids if own != at]:
            roles.by_role["id"], *roles.further_ids = ids
        # Beside a truth file, a column with the truth's name may be the prediction.
        stack = Stack.of(roles if columns.truth is None else replace(roles, truth=[]), at)
        if not apart and (found := _key_of_runs(stack, columns, needs)) is not None:
            runs[roles.number], key = stack, [roles.table.header[own] for own in found]
        elif needs.resampled or needs.gated:
            notices += _doubt_pooling(stack, columns, needs, apart)
    if not runs:
        return rows, columns, notices[:1]
    names = file_names(job.predictions, always=bool(needs.values))
    models = {roles.number: name for roles, name in zip(job.predictions, names, strict=True)}
    message = (
        f"Took each value of {quoted(next(iter(runs.values())).name)} for a run, so the luck "
        "between them counts in intervals, verdicts and gates."
    )
    notices = [*notices[:1], Notice("seeds_as_runs", message)]
    return _split(rows, runs, models), replace(columns, id=key or columns.id), notices


def _key_of_runs(stack: Stack, columns: Columns, needs: ReadRequirements) -> list[int] | None:
    """The columns that pair the seeds' rows: none if their order does, None if they are no runs."""
    roles, layout = stack.roles, stack.roles.table.layout
    if _draws_on_seeds(stack, needs) or _parts_differ(stack):
        return None
    if layout.unmatched == "drop" and _shares_ids(stack, roles.ids):
        return roles.ids if needs.values or stack.overlaps_on(roles.ids) else None
    if not needs.values:
        return pairing_key(stack, columns, needs, alone=len(roles.evidence.tables) == 1)
    # A gap in one run would cost every run that question.
    values = [at for at in map(roles.table.find, needs.values) if at is not None]
    gaps = layout.drop_missing and any(roles.field(at).profile.gaps for at in values)
    return roles.ids if stack.has_same_ids() and not gaps else None


def _count(stack: Stack, *positions: int) -> int:
    return count_values(*stack.columns(positions))


def _shares_ids(stack: Stack, ids: Sequence[int]) -> bool:
    """Whether ids come under several seeds, and a seed has most of them."""
    if not ids:
        return False
    return 2 * _count(stack, *ids, stack.position) > _count(stack, *ids) * len(stack.parts)


def _draws_on_seeds(stack: Stack, needs: ReadRequirements) -> bool:
    """Whether pass@k needs more samples than a seed has, which says that the seeds are samples."""
    if not (needs.pass_at and stack.roles.ids):
        return False
    samples = np.bincount(id_codes(stack.columns([*stack.roles.ids, stack.position])))
    return bool(samples.min() < max(needs.pass_at))


def _parts_differ(stack: Stack) -> bool:
    """Runs share their slices, groups and weights, which the folds of --per fold may not do."""
    roles = stack.roles
    shared = {at for role, at in roles.by_role.items() if role != "fold"}
    shared |= {*roles.slices.values(), *roles.extras.values()}
    if roles.ids:
        return _count(stack, *roles.ids, *shared) > _count(stack, *roles.ids)
    if not shared:
        return False
    codes = id_codes(stack.columns([*shared]))
    first, *others = (codes[rows] for rows in stack.parts.values())
    return not all(np.array_equal(first, other) for other in others)


def _doubt_pooling(
    stack: Stack, columns: Columns, needs: ReadRequirements, apart: str | None
) -> Iterator[Doubt]:
    roles, table = stack.roles, stack.roles.table
    ids = roles.ids or likely_id_columns(roles, columns)
    # The folds of --per are the units, and each seed draws its own.
    if _draws_on_seeds(stack, needs) or ("per" in roles.by_role and _parts_differ(stack)):
        return
    if not _shares_ids(stack, ids):
        if ids or not needs.values or len({*map(len, stack.parts.values())}) > 1:
            return
        cause = "have no id to pair their rows"
        ways_out = [["--id", "COLUMN"], ["--group", stack.name]]
    elif apart:
        cause = "are of models with different rows"
        ways_out = [["--where", f"{apart}={table.first_cells(roles.slices[apart])[0]}"]]
    elif _parts_differ(stack):
        if needs.values:
            # Samples that differ so are refused later, with the place of the first.
            return
        cause, ways_out = "differ in their slices, groups or weights", []
    elif table.layout.unmatched == "drop" and roles.ids:
        cause, ways_out = "cannot be paired by id", []
    else:
        named = [] if roles.ids else ["--id", table.header[ids[0]]]
        cause, ways_out = "do not all have the same ids", [[*named, "--unmatched", "drop"]]
    # Without its seed, an id that repeats cannot be joined to another table's.
    if needs.values or not (apart or roles.evidence.tables[1:]):
        ways_out.append(["--ignore", stack.name])
    yield Doubt(
        "pooled_seeds",
        f"{table.name}: the {counted(len(stack.parts), 'seed')} in the column "
        f"{quoted(stack.name)} {cause}, so they cannot be read as runs. If each is of another "
        "training, pooling them would leave their luck out of every interval, verdict and gate.",
        ways_out,
    )


def _split(rows: Rows, runs: dict[int, Stack], models: dict[int, str | None]) -> Rows:
    tables, sources = list[Table](), []
    for number, (table, source) in enumerate(zip(rows.tables, rows.sources, strict=True)):
        source = replace(source, model=models.get(number, source.model))
        if (stack := runs.get(number)) is None:
            tables.append(table)
            sources.append(source)
            continue
        for run, (seed, own) in enumerate(stack.parts.items(), 1):
            tables.append(ModelRows(table, stack.position, seed, own))
            sources.append(replace(source, run=run))
    return rows.with_tables(tables, sources)
