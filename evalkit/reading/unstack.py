"""Turn models that are stacked in rows into a table each, which are then joined like files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evalkit import limits
from evalkit.errors import InputError, listed, quoted
from evalkit.frozen import frozen
from evalkit.options import Columns, each, split_names
from evalkit.predictions import Array
from evalkit.reading.checks.pairing import differences
from evalkit.reading.ids import id_codes
from evalkit.reading.infer.roles import assign_roles
from evalkit.reading.infer.stacks import is_balanced, model_columns
from evalkit.reading.infer.truth import with_truth
from evalkit.reading.request import ReadRequirements
from evalkit.reading.rows import Rows
from evalkit.reading.table_roles import JobRoles, TableRoles
from evalkit.results import Notice
from evalkit.tables.column import Column
from evalkit.tables.names import looks_like_id, name_key, names_from_paths
from evalkit.tables.subset import Subset
from evalkit.tables.table import Table

_KEYS_TO_TRY = 20


class Unstacked(NamedTuple):
    rows: Rows
    columns: Columns
    """With the column that names the models, and the id that their rows turned out to have."""
    notices: tuple[Notice, ...] = ()


@frozen()
class _Stack:
    """A table, split by the column that names its models."""

    roles: TableRoles
    position: int
    parts: dict[str, Array]
    """Each model's rows, with the models in the order in which they first come."""

    @classmethod
    def of(cls, roles: TableRoles, position: int) -> "_Stack":
        names = Column(roles.table, position)
        if (absent := names.missing(is_text=True)) is not None:
            names.fail(absent, "the model's name is missing. Fill it in, or remove the row.")
        most = limits.STACKED_MODELS
        names.refuse_over(most, f"different values are over the limit of {most:,} stacked models.")
        parts = sorted(names.categories().members().items(), key=lambda part: part[1][0])
        return cls(roles, position, dict(parts))

    @property
    def name(self) -> str:
        return self.roles.table.header[self.position]

    def columns(self, positions: Sequence[int], rows: Array | None = None) -> list[Column]:
        return [Column(self.roles.table, at, rows) for at in positions]

    def sorted_by(self, key: Sequence[int]) -> tuple[list[Array], int] | None:
        """Each model's rows in the order of a key, and how many values the key has.

        None unless all models have the same values of it, as often.
        """
        codes = id_codes(self.columns(key))
        parts = [rows[np.argsort(codes[rows], kind="stable")] for rows in self.parts.values()]
        alike = all(np.array_equal(codes[rows], codes[parts[0]]) for rows in parts)
        return (parts, int(codes.max()) + 1) if alike else None

    def is_keyed_by(self, key: Sequence[int]) -> bool:
        """Whether each value of the key comes once for each model, with one truth."""
        found = self.sorted_by(key)
        return found is not None and found[1] == len(found[0][0]) and self.truth_agrees(found[0])

    def truth_agrees(self, parts: Sequence[Array]) -> bool:
        first, *others = (self.columns(self.roles.truth, rows) for rows in parts)
        pairs = (pair for other in others for pair in zip(first, other, strict=True))
        same_size = len({*map(len, parts)}) == 1
        return same_size and not any(differences(*pair).any() for pair in pairs)

    def agrees_in_order(self) -> bool:
        """Whether the models have the same truth row for row, which a constant does not show."""
        varies = self.roles.truth and id_codes(self.columns(self.roles.truth)).any()
        return bool(varies) and self.truth_agrees([*self.parts.values()])


def unstack_new_rows(rows: Rows, columns: Columns, fitted_with: str | None) -> Unstacked:
    """Rows without a truth are split only by the column that --model or the recipe names."""
    needs = ReadRequirements()
    job = assign_roles(rows, columns, needs)
    return _unstack(rows, job, _stated(job.all, columns, fitted_with), True, columns, needs)


def unstack(rows: Rows, columns: Columns, needs: ReadRequirements) -> Unstacked:
    """The tables as they are, unless --model or the rows say that some are stacked."""
    tables = [TableRoles(rows, n) for n in range(columns.truth is not None, len(rows.tables))]
    stated = _stated(tables, columns)
    likely = {
        roles.number: [f.place.position for f in model_columns(roles, columns, needs)]
        for roles in tables
        if not stated
    }
    tried = stated or {
        number: balanced
        for number, positions in likely.items()
        if (balanced := [at for at in positions if is_balanced(TableRoles(rows, number).field(at))])
    }
    if not tried:
        return Unstacked(rows, columns)

    job = with_truth(assign_roles(rows, columns, needs), columns, needs)
    return _unstack(rows, job, tried, bool(stated), columns, needs)


def _unstack(
    rows: Rows,
    job: JobRoles,
    tried: dict[int, list[int]],
    stated: bool,
    columns: Columns,
    needs: ReadRequirements,
) -> Unstacked:
    stacks, key = {}, None
    for roles in job.predictions:
        if roles.number in tried:
            roles.table.fetch(dict.fromkeys(range(len(roles.table.header)), "text"))
        for at in tried.get(roles.number, ()):
            if stated and at in (*roles.truth, *roles.ids, *roles.slices.values()):
                name = quoted(roles.table.header[at])
                raise InputError(f"{name} names the models, so no other option can use it.")
            # Beside a truth file, a column with the truth's name may be the prediction.
            stack = _Stack.of(roles if columns.truth is None else replace(roles, truth=[]), at)
            key = _key(stack, columns, needs, alone=len(rows.tables) == 1)
            if stated or (key is not None and at not in roles.truth):
                stacks[roles.number] = stack
                break
    if not stacks:
        return Unstacked(rows, columns)
    first = next(iter(stacks.values()))
    if needs.item and columns.truth is None:
        for stack in stacks.values():
            _refuse_other_items(stack)
    columns = replace(columns, model=first.name)
    if key and len(rows.tables) == 1 and not needs.query:
        columns = replace(columns, id=[first.roles.table.header[at] for at in key])
    notices = () if stated else tuple(map(_notice, stacks.values()))
    return Unstacked(_split(rows, stacks), columns, notices)


def _stated(
    tables: Sequence[TableRoles], columns: Columns, fitted_with: str | None = None
) -> dict[int, list[int]]:
    """The column that --model or the recipe names, in each table that has it."""
    name = fitted_with if columns.model is None else columns.model
    if name is None:
        return {}
    found = {s.number: [at] for s in tables if (at := s.table.find(str(name))) is not None}
    if not found and columns.model is not None:
        raise tables[0].table.lacks(str(name), "for --model")
    return found


def _key(stack: _Stack, columns: Columns, needs: ReadRequirements, alone: bool) -> list[int] | None:
    """The columns that pair the models' rows: none if their order does, None if nothing does."""
    roles = stack.roles
    given = (
        [roles.by_role["query"], roles.by_role["item"]] if needs.query and needs.item else roles.ids
    )
    if given and stack.is_keyed_by(given):
        return given
    # An id that all models share may be only a part of the key, as the name of a fold is.
    if given and (columns.id is not None or needs.query or not stack.sorted_by(given)):
        return None
    if alone and roles.truth and not needs.query:
        for key in _possible_keys(stack, columns):
            if stack.is_keyed_by(key):
                return key
    return [] if not given and stack.agrees_in_order() else None


def _possible_keys(stack: _Stack, columns: Columns) -> Iterator[list[int]]:
    """Each column that all models share, and then ever more of those together."""
    roles, table = stack.roles, stack.roles.table
    flagged = [*split_names(columns.y_pred), *split_names(columns.proba), *each(columns.weight)]
    predictions = {*map(name_key, map(str, ("y_pred", *flagged)))}
    free = [
        at
        for at, name in enumerate(table.header)
        if name and at not in (stack.position, *roles.truth) and name_key(name) not in predictions
        if not table.preview(at).fractional
    ]
    free.sort(key=lambda at: not looks_like_id(table.header[at]))
    shared = [at for at in free[:_KEYS_TO_TRY] if stack.sorted_by([at])]
    yield from ([at] for at in shared)
    key, values = list[int](), 1
    for at in shared:
        if (found := stack.sorted_by([*key, at])) and found[1] > values:
            key, values = [*key, at], found[1]
    if len(key) > 1:
        yield sorted(key)


def _refuse_other_items(stack: _Stack) -> None:
    """The first model's rows serve as the judgements, so they must judge every model's items."""
    key = [stack.roles.by_role["query"], stack.roles.by_role["item"]]
    if stack.roles.truth and not stack.is_keyed_by(key):
        raise InputError(
            f"{stack.roles.table.name}: the models in {quoted(stack.name)} do not have the same "
            "items with the same relevance. Put the judgements in a file of their own, for --truth."
        )


def _split(rows: Rows, stacks: dict[int, _Stack]) -> Rows:
    files = names_from_paths([stack.roles.table.name for stack in stacks.values()])
    file_names = dict(zip(stacks, files, strict=True))
    tables, sources = list[Table](), []
    for number, (table, source) in enumerate(zip(rows.tables, rows.sources, strict=True)):
        if (stack := stacks.get(number)) is None:
            tables.append(table)
            sources.append(source)
            continue
        prefix = f"{source.model or file_names[number]}:" if len(stacks) > 1 else ""
        for name, own in stack.parts.items():
            tables.append(Subset(table, stack.position, name, own))
            sources.append(replace(source, model=prefix + name))
    return Rows(tables, sources)


def _notice(stack: _Stack) -> Notice:
    message = (
        f"Took {listed(stack.parts)} in the column {quoted(stack.name)} for models stacked in "
        "rows, as each has the same observations."
    )
    return Notice("stacked_models", message)
