"""Models that are stacked in rows: decide whether they are, and give each its rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from evalkit import limits
from evalkit.choices import keyed_by_model
from evalkit.doubts import Doubt
from evalkit.errors import InputError, listed, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.options import Columns, each, split_names
from evalkit.predictions import DEFAULT_THRESHOLD, Array, Output, Quantiles
from evalkit.reading.checks.pairing import differing_rows
from evalkit.reading.ids import id_codes
from evalkit.reading.infer import column_names
from evalkit.reading.infer.roles import assign_roles
from evalkit.reading.infer.stacks import (
    NEARLY_ALL,
    columns_crossed_with_id,
    likely_id_columns,
    may_repeat_ids,
    named_like_models,
    seed_column,
    surely_names_models,
)
from evalkit.reading.infer.truth import with_truth
from evalkit.reading.pipeline import MODEL_OF_ROW, Reading
from evalkit.reading.request import ReadRequirements
from evalkit.reading.rows import Rows
from evalkit.reading.table_roles import JobRoles, TableRoles
from evalkit.schema import Model
from evalkit.tables.column import Column
from evalkit.tables.names import looks_like_id, name_key, names_from_paths
from evalkit.tables.opening import is_directory
from evalkit.tables.table import Table
from evalkit.tables.views import ModelRows

_KEYS_TO_TRY = 20


class Unstacked(NamedTuple):
    rows: Rows
    columns: Columns
    """The options, completed with the column that names the models and the id that was found."""
    notices: tuple[Notice, ...] = ()
    apart: str | None = None
    """The column that names the models, if they stay in one table because their rows differ."""


@dataclass(frozen=True, eq=False)
class Stack:
    """A table, split by the column that names its models."""

    roles: TableRoles
    position: int
    parts: dict[str, Array]
    """Each model's rows, with the models in the order in which they first come."""

    @classmethod
    def of(cls, roles: TableRoles, position: int) -> "Stack":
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

    def is_crossed_with(self, key: Sequence[int], may_repeat: bool) -> bool:
        """Whether nearly every value of the key comes under every model, with one truth."""
        values, pairs = (id_codes(self.columns(k)).max() + 1 for k in (key, [*key, self.position]))
        full = pairs >= NEARLY_ALL * values * len(self.parts)
        once = pairs == len(self.roles.table)
        return bool(full and (once or may_repeat)) and self.has_one_truth_for(key)

    def overlaps_on(self, key: Sequence[int]) -> bool:
        """Whether no model has a value of the key twice, and many values are shared."""
        codes = id_codes(self.columns(key))
        once = all(len(np.unique(codes[rows])) == len(rows) for rows in self.parts.values())
        return once and 2 * (len(codes) - codes.max() - 1) >= min(map(len, self.parts.values()))

    def has_one_truth_for(self, key: Sequence[int]) -> bool:
        codes = id_codes(self.columns(key))
        first = np.unique(codes, return_index=True)[1][codes]
        pairs = zip(
            self.columns(self.roles.truth), self.columns(self.roles.truth, first), strict=True
        )
        return not any(differing_rows(*pair).any() for pair in pairs)

    def has_same_truths(self) -> bool:
        """Whether the models have the same truths in some order, which a constant does not show."""
        found = self.sorted_by(self.roles.truth) if self.roles.truth else None
        return found is not None and found[1] > 1

    def shares_truths(self) -> bool:
        """Whether the two largest parts have much the same truths, as models of one dataset do."""
        codes = id_codes(self.columns(self.roles.truth))
        largest = sorted(self.parts.values(), key=len)[-2:]
        counts = [np.bincount(codes[rows], minlength=codes.max() + 1) for rows in largest]
        return bool(np.minimum(*counts).sum() >= 0.8 * len(largest[0]))

    def has_ids_in_common(self) -> bool:
        if not (ids := self.roles.ids):
            return False
        alone, with_model = (id_codes(self.columns(key)) for key in (ids, [*ids, self.position]))
        return bool(with_model.max() > alone.max())

    def has_same_ids(self) -> bool:
        """Whether every model has every id, however often."""
        if not self.roles.ids:
            return False
        codes = id_codes(self.columns(self.roles.ids))
        return all(len(np.unique(codes[rows])) == codes.max() + 1 for rows in self.parts.values())

    def has_runs(self, seed: int) -> bool:
        """Whether each seed of each model has every id once, whichever seeds a model has."""
        if not (ids := self.roles.ids):
            return False
        run = [self.position, seed]
        runs, each, both = (id_codes(self.columns(key)).max() + 1 for key in (run, ids, run + ids))
        return bool(runs * each == both == len(self.roles.table))

    def truth_agrees(self, parts: Sequence[Array]) -> bool:
        first, *others = (self.columns(self.roles.truth, rows) for rows in parts)
        pairs = (pair for other in others for pair in zip(first, other, strict=True))
        same_size = len({*map(len, parts)}) == 1
        return same_size and not any(differing_rows(*pair).any() for pair in pairs)

    def agrees_in_order(self) -> bool:
        """Whether the models have the same truth row for row, which a constant does not show."""
        varies = self.roles.truth and id_codes(self.columns(self.roles.truth)).any()
        return bool(varies) and self.truth_agrees([*self.parts.values()])


def unstack_new_rows(
    rows: Rows, columns: Columns, fitted_with: str | None
) -> tuple[Rows, Columns, tuple[Notice, ...]]:
    """Rows without a truth are split only by the column that --model or the recipe names."""
    needs = ReadRequirements()
    job = assign_roles(rows, columns, needs)
    return _unstack(rows, job, _stated(job.all, columns, fitted_with), True, columns, needs)[:3]


def unstack(rows: Rows, columns: Columns, needs: ReadRequirements) -> Unstacked:
    """The tables as they are, unless --model or the rows say that some are stacked."""
    tables = [TableRoles(rows, n) for n in range(columns.truth is not None, len(rows.tables))]
    stated = _stated(tables, columns)
    tried = stated or {
        roles.number: [field.place.position for field in fields]
        for roles in tables
        if (fields := named_like_models(roles, columns, needs))
    }
    if not tried:
        return Unstacked(rows, columns)
    job = with_truth(assign_roles(rows, columns, needs), columns, needs)
    return _unstack(rows, job, tried, bool(stated), columns, needs)


def doubt_unnamed_stacks(rows: Rows, columns: Columns, needs: ReadRequirements) -> list[Doubt]:
    """Doubt a column that may name stacked models: every id comes once for each of its values."""
    # Start from all rows again, so that those dropped for a missing value count too.
    rows = rows.with_tables(rows.tables)
    tables = [TableRoles(rows, n) for n in range(columns.truth is not None, len(rows.tables))]
    for roles in tables[:1] if isinstance(tables[0].table, ModelRows) else tables:
        small = roles.table.small or is_directory(roles.source)
        for field in columns_crossed_with_id(roles, columns, needs, small):
            job = with_truth(assign_roles(rows, columns, needs), columns, needs)
            own = next(other for other in job.all if other.number == roles.number)
            stack = Stack.of(
                own if columns.truth is None else replace(own, truth=[]), field.place.position
            )
            if stack.position not in own.truth and (cause := _crossing(stack, columns, needs)):
                return [_doubt(stack, cause, columns.model is None, needs)]
    return []


def _crossing(stack: Stack, columns: Columns, needs: ReadRequirements) -> str | None:
    """What shows that the parts of a stack have the same observations, if anything does."""
    roles = stack.roles
    if not (ids := likely_id_columns(roles, columns)):
        return "The same truths come for each of" if stack.has_same_truths() else None
    # A column that follows the models or the slices, as their size may, pools nothing.
    model = None if columns.model is None else roles.table.find(str(columns.model))
    key = [*ids, *roles.slices.values(), *([] if model is None else [model])]
    truth = "" if needs.values else ", with the same truth,"
    if stack.is_keyed_by(key):
        return f"Every id comes once{truth} for each of"
    crossed = stack.is_crossed_with(key, may_repeat_ids(roles, stack.name, needs))
    return f"The same ids come{truth} for each of" if crossed else None


def _doubt(stack: Stack, cause: str, may_name_models: bool, needs: ReadRequirements) -> Doubt:
    message = (
        f"{stack.roles.table.name}: {cause} {listed(stack.parts)} in the column "
        f"{quoted(stack.name)}. If those are models, one figure for all their rows would be that "
        "of none."
    )
    ways_out = [["--model", stack.name]] if may_name_models else []
    if needs.own_rows and not needs.values:
        ways_out.append(["--by", stack.name])
    return Doubt(
        "pooled_models",
        message,
        [*ways_out, ["--where", f"{stack.name}={next(iter(stack.parts))}"]],
    )


def _unstack(
    rows: Rows,
    job: JobRoles,
    tried: dict[int, list[int]],
    stated: bool,
    columns: Columns,
    needs: ReadRequirements,
) -> Unstacked:
    alone = len(rows.tables) == 1
    stacks, key, differ, doubts = {}, None, False, []
    for roles in job.predictions:
        if roles.number in tried:
            roles.table.fetch_together(range(len(roles.table.header)))
        candidates = []
        for at in tried.get(roles.number, ()):
            if stated and at in (*roles.truth, *roles.ids, *roles.slices.values()):
                name = quoted(roles.table.header[at])
                raise InputError(f"{name} names the models, so no other option can use it.")
            if at not in roles.truth:
                # Beside a truth file, a column with the truth's name may be the prediction.
                own = roles if columns.truth is None else replace(roles, truth=[])
                candidates.append(Stack.of(own, at))
        if found := _likeliest(candidates, stated, columns, needs, alone):
            stacks[roles.number], key, differ = found
        elif unsure := [stack for stack in candidates if _may_be_models(stack)]:
            cause = "The rows cannot be matched between"
            doubts.append(_doubt(unsure[0], cause, True, needs))
    if not stacks:
        return Unstacked(rows, columns, tuple(doubts))
    first = next(iter(stacks.values()))
    if needs.item and columns.truth is None:
        for stack in stacks.values():
            _refuse_other_items(stack)
    dropping = key and first.roles.table.layout.unmatched == "drop"
    if differ and alone and needs.own_rows and not (needs.query or dropping):
        message = (
            f"Took {listed(first.parts)} in the column {quoted(first.name)} for models stacked in "
            "rows, and scored each on its own rows."
        )
        return Unstacked(rows, columns, (Notice("stacked_models", message),), first.name)
    columns = replace(columns, model=first.name)
    if key and alone and not needs.query:
        columns = replace(columns, id=[first.roles.table.header[at] for at in key])
    notices = () if stated else tuple(map(_notice, stacks.values()))
    return Unstacked(_split(rows, stacks), columns, (*notices, *doubts))


def _likeliest(
    stacks: Sequence[Stack], stated: bool, columns: Columns, needs: ReadRequirements, alone: bool
) -> tuple[Stack, list[int] | None, bool] | None:
    """The stack that holds models, the key of their rows, and whether those rows differ."""
    for stack in stacks:
        if (key := pairing_key(stack, columns, needs, alone)) is not None:
            return stack, key, False
    for stack in () if needs.fitting or needs.query else stacks:
        if (seed := seed_column(stack.roles, columns, needs)) is not None and stack.has_runs(seed):
            return stack, None, False
    for stack in () if needs.query else stacks:
        for key in _loose_keys(stack, columns, alone):
            if stack.overlaps_on(key) and stack.has_one_truth_for(key):
                return stack, key, True
    for stack in stacks:
        # If an id has two different truths, go on to the join, whose error points at the row.
        clash = bool(stack.roles.ids) and stack.overlaps_on(stack.roles.ids)
        sure = surely_names_models(stack.name) or not stack.roles.ids
        if stated or (alone and sure and not (clash or needs.query) and stack.has_same_truths()):
            # Samples of a question are averaged, so their number may differ between models.
            return stack, None, not (clash or (needs.values and stack.has_same_ids()))
    return None


def _may_be_models(stack: Stack) -> bool:
    """Whether rows that cannot be matched may yet be of several models, and not of a feature."""
    if stack.roles.truth and not stack.shares_truths() and not stack.has_ids_in_common():
        return False
    if surely_names_models(stack.name):
        return True
    sizes = sorted(map(len, stack.parts.values()))
    # An id that lies within one value, as a customer has one app version, shows a feature.
    return (not stack.roles.ids or stack.has_ids_in_common()) and sizes[0] >= 0.99 * sizes[-1] - 1


def _stated(
    tables: Sequence[TableRoles], columns: Columns, fitted_with: str | None = None
) -> dict[int, list[int]]:
    """The column that --model or the recipe names, in each table that has it."""
    name = fitted_with if columns.model is None else columns.model
    if name is None:
        return {}
    found = {s.number: [at] for s in tables if (at := s.table.find(str(name))) is not None}
    if not found and columns.model is not None:
        raise tables[0].table.lacks(str(name), f"for {Flag('--model')}")
    return found


def pairing_key(
    stack: Stack, columns: Columns, needs: ReadRequirements, alone: bool
) -> list[int] | None:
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


def _possible_keys(stack: Stack, columns: Columns) -> Iterator[list[int]]:
    """Each column that all models share, and then ever more of those together."""
    free = _free_columns(stack, columns)
    shared = [at for at in free if stack.sorted_by([at])]
    yield from ([at] for at in shared)
    key, values = list[int](), 1
    for at in shared:
        if (found := stack.sorted_by([*key, at])) and found[1] > values:
            key, values = [*key, at], found[1]
    if len(key) > 1:
        yield sorted(key)


def _loose_keys(stack: Stack, columns: Columns, alone: bool) -> Iterator[list[int]]:
    """The columns that may name the observations of models that do not all have the same ones."""
    if stack.roles.ids:
        yield stack.roles.ids
    if alone and stack.roles.truth and columns.id is None:
        header = stack.roles.table.header
        free = [
            at
            for at in _free_columns(stack, columns)
            if not column_names.read_name(header[at]).predicts
        ]
        yield from ([at] for at in free)
        if len(free) > 1:
            yield sorted(free)


def _free_columns(stack: Stack, columns: Columns) -> list[int]:
    """The columns that may be part of a key, ids first."""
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
    return free[:_KEYS_TO_TRY]


def _refuse_other_items(stack: Stack) -> None:
    """The first model's rows serve as the judgements, so they must judge every model's items."""
    key = [stack.roles.by_role["query"], stack.roles.by_role["item"]]
    if stack.roles.truth and not stack.is_keyed_by(key):
        raise InputError(
            f"{stack.roles.table.name}: the models in {quoted(stack.name)} do not have the same "
            "items with the same relevance. Put the judgements in a file of their own, for "
            f"{Flag('--truth')}."
        )


def _split(rows: Rows, stacks: dict[int, Stack]) -> Rows:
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
            tables.append(ModelRows(table, stack.position, name, own))
            sources.append(replace(source, model=prefix + name))
    return rows.with_tables(tables, sources)


def _notice(stack: Stack) -> Notice:
    message = (
        f"Took {listed(stack.parts)} in the column {quoted(stack.name)} for models stacked in "
        "rows, as they share their observations."
    )
    return Notice("stacked_models", message)


def as_one_model(needs: ReadRequirements, column: str) -> ReadRequirements:
    """Models with rows of their own are read as one, so that all have the same task and classes."""
    cut = DEFAULT_THRESHOLD if isinstance(needs.threshold, Mapping) else needs.threshold
    return replace(needs, by=[*needs.by, column], threshold=cut)


def split_by_model_name(
    reading: Reading, column: str, needs: ReadRequirements, absent: Mapping[str, Sequence[str]]
) -> Reading:
    """Give what was read as one model each of the names in the column.

    `absent` has, for some of those names, the columns of quantiles that are not theirs.
    """
    data, schema = reading.data, reading.schema
    codes, values = data.slices[column].codes, data.slices[column].names
    numbers = codes[np.sort(np.unique(codes, return_index=True)[1])].tolist()
    models = {
        values[n] if len(schema.models) == 1 else f"{values[n]}:{model.name}": (n, model)
        for n in numbers
        for model in schema.models
    }
    cuts = schema.threshold
    if isinstance(needs.threshold, Mapping):
        cuts = keyed_by_model(needs.threshold, [*models], "--threshold")
        if missing := [name for name in models if name not in cuts]:
            raise InputError(
                f"{Flag('--threshold')} has no cut for {listed(missing)}. Name every model."
            )
    guessed = [notice for notice in reading.notices if notice.code == "grouped_rows"]
    # An id that repeats only from model to model ties no rows of one model together.
    if (
        guessed
        and data.groups is not None
        and len(np.unique(data.groups.astype(np.int64) * len(values) + codes)) == len(data)
    ):
        data = replace(data, groups=None)
        schema = replace(schema, roles={r: at for r, at in schema.roles.items() if r != "group"})
        reading = replace(reading, notices=tuple(n for n in reading.notices if n not in guessed))
    own = {
        name: _without_columns(model, data.models[model.name], absent.get(values[n], ()))
        for name, (n, model) in models.items()
    }
    outputs = {name: output for name, (_, output) in own.items()}
    renamed = tuple(replace(model, name=name) for name, (model, _) in own.items())
    about_levels: list[Notice] = []
    if absent:
        from evalkit.reading.checks.quantiles import about_unlike_levels

        about_levels += about_unlike_levels(renamed, needs)
    return replace(
        reading,
        data=replace(data, models=outputs, extras={**data.extras, MODEL_OF_ROW: codes}),
        schema=replace(schema, models=renamed, threshold=cuts, stacked_by=column),
        notices=(*reading.notices, *about_levels),
        model_numbers={name: number for name, (number, _) in models.items()},
    )


def _without_columns(model: Model, output: Output, absent: Sequence[str]) -> tuple[Model, Output]:
    if not absent or output.quantiles is None:
        return model, output
    kept = {level: place for level, place in model.quantiles.items() if place.name not in absent}
    values = output.quantiles.values[:, [level in kept for level in output.quantiles.levels]]
    if model.single and model.single.name in absent:
        model, output = replace(model, single=None), replace(output, scores=None)
    return replace(model, quantiles=kept), replace(output, quantiles=Quantiles((*kept,), values))
