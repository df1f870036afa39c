"""Find the columns that may say which model a row belongs to."""

import re
from collections.abc import Sequence
from itertools import pairwise

from evalkit import limits
from evalkit.options import Columns
from evalkit.predictions import Array
from evalkit.reading.evidence import Evidence, Field
from evalkit.reading.ids import id_names
from evalkit.reading.infer import column_names
from evalkit.reading.infer.roles import keys_named
from evalkit.reading.request import ReadRequirements
from evalkit.reading.table_roles import TableRoles
from evalkit.tables.arrow import pc, text_column, to_numpy
from evalkit.tables.column import Column
from evalkit.tables.names import looks_like_id, name_key
from evalkit.tables.profile import cell_counts

_SURE_NAMES = ("model", "modelo", "algorithm", "algo", "learner", "classifier", "estimator")
_NAMES = (
    *_SURE_NAMES,
    *("system", "method", "run", "arm", "arch", "architecture", "backbone", "wflow", "llm"),
    *("version", "variant", "checkpoint", "ckpt", "config"),
)
"""Names of a column that names models, likeliest first. Most may be those of features too."""
_MODEL_COLUMN = re.compile(
    rf"\.?({'|'.join(_NAMES)})s?(_?(name|id|type|desc))?|\w+_(version|variant|checkpoint)"
)
_NEVER_MODELS = re.compile(
    r"(.*_|\.)?(rep(eat|etition|licate|licat(e|ion))?|seed|epoch|k?fold|resample|iter(ation)?|trial"
    r"|attempt|try|completion|generation|rollout|turn"
    r"|sample|draw|rank|position|item|date(time)?|time(stamp)?|ds|year|quarter|month|week|day|hour"
    r"|period|step|horizon|lead|cutoff|visit|quantile)s?(_?(id|idx|index|no|num(ber)?|level))?"
    r"|id\d"
)
"""Repeats of one model, and the times, ranks and items that an id may have a row for each of."""
_TRAINING_STAGE = re.compile(r"(train(ing)?_)?epoch(_?(no|num(ber)?))?|(global|train(ing)?)_step")
_PERSON = re.compile(r"subj|patient|participant")
_MELTED = ("variable", "name", "key")
"""What pandas and the tidyverse call the former headers of the columns that became `value`."""
SUBJECT = re.compile(
    r"(subject|category|topic|domain|task|subtask|dataset|subset|benchmark|suite|source)(_?name)?"
)
"""The parts of a benchmark, in each of which the ids may start again."""
_SEED = re.compile(r"((random|train|training|run|model|init)_?)?seed|random_state")
_DATE = re.compile(r"\d{4}-\d\d.*|\d\d?[/.]\d\d?[/.]\d{2,4}.*")
NEARLY_ALL = 0.9
"""A model may lack a few rows, where it failed or timed out."""
_FEW_MODELS = 20
_COLUMNS_TO_TRY = 100


def named_stack(evidence: Evidence, columns: Columns, needs: ReadRequirements) -> str | None:
    """A column whose name suggests that it names stacked models. Only all rows can confirm it."""
    if columns.model is not None:
        return columns.model
    fields = named_like_models(TableRoles(evidence, 0), columns, needs)
    return fields[0].name if fields else None


def unnamed_stack(
    evidence: Evidence, columns: Columns, needs: ReadRequirements, small: bool
) -> str | None:
    """A column whose values suggest that it names stacked models, though its name does not."""
    fields = columns_crossed_with_id(TableRoles(evidence, 0), columns, needs, small)
    return fields[0].name if fields else None


def _unclaimed(roles: TableRoles, columns: Columns, needs: ReadRequirements) -> list[int]:
    flags = (columns.y_true, columns.y_pred, columns.proba, columns.id, columns.fold, columns.model)
    claims = [*flags, columns.weight, columns.group, columns.per, needs.query, needs.item]
    claims += [columns.strata, columns.time, columns.series]
    claims += [needs.by_columns, list(needs.extras), needs.values]
    claimed = keys_named(claims)
    return [at for at, name in enumerate(roles.table.header) if name_key(name) not in claimed]


def _name_in(heading: str) -> str | None:
    called = _MODEL_COLUMN.fullmatch(name_key(heading))
    return (called[1] or called[4]) if called else None


def _sizes(field: Field) -> list[int]:
    """The rows of each value, rising. A column with a gap names no models."""
    counts = field.evidence.ask(cell_counts, field.place)
    return [] if "" in counts else sorted(counts.values())


def named_like_models(roles: TableRoles, columns: Columns, needs: ReadRequirements) -> list[Field]:
    """The columns, likeliest first, whose names and counts are those of stacked models."""
    if not any(map(_name_in, roles.table.header)):
        return []
    names = {at: _name_in(roles.table.header[at]) for at in _unclaimed(roles, columns, needs)}
    found = []
    for rank, at in sorted((_NAMES.index(name), at) for at, name in names.items() if name):
        field, sure = roles.field(at), rank < len(_SURE_NAMES)
        # A version may be 1.5, while a `model` with fractions holds predictions.
        if field.preview.fractional and (
            rank < _NAMES.index("version") or not field.preview.few_values
        ):
            continue
        if not 1 < len(sizes := _sizes(field)) <= limits.STACKED_MODELS or sizes[-1] == 1:
            continue
        if 2 * sizes[len(sizes) // 2 - 1] >= sizes[-1] or (sure and len(sizes) <= _FEW_MODELS):
            found.append(field)
    return found


def seed_column(roles: TableRoles, columns: Columns, needs: ReadRequirements) -> int | None:
    """A column of several seeds that no option uses, each of which has several rows."""
    header = roles.table.header
    named = [at for at, name in enumerate(header) if _SEED.fullmatch(name_key(name))]
    for at in (at for at in named if at in _unclaimed(roles, columns, needs)):
        if 1 < len(sizes := _sizes(roles.field(at))) <= limits.STACKED_MODELS and sizes[-1] > 1:
            return at
    return None


def stack_of_seeds(evidence: Evidence, columns: Columns, needs: ReadRequirements) -> str | None:
    """A column of seeds that have as many rows each, as runs do. Only all rows can confirm it."""
    roles = TableRoles(evidence, 0)
    at = seed_column(roles, columns, needs)
    return None if at is None or len({*_sizes(roles.field(at))}) > 1 else roles.table.header[at]


def likely_id_columns(roles: TableRoles, columns: Columns) -> list[int]:
    table = roles.table
    if columns.id is not None:
        return [at for at in map(table.find, id_names(table, columns.id)) if at is not None]
    ids = (
        at
        for at, name in enumerate(table.header)
        if (looks_like_id(name) or name_key(name) in column_names.OBSERVATIONS)
        and name_key(name) != "x"
    )
    likely = [at for at in ids if not (table.preview(at).fractional or _name_in(table.header[at]))]
    return sorted(likely, key=lambda at: -len({*table.preview(at).cells}))[:1]


def names_setting(header: Sequence[str], name: str, needs: ReadRequirements) -> bool:
    """Whether a name is that of an epoch, a tuning parameter or melted columns.

    The epochs of a language model's evaluation are samples.
    """
    if (key := name_key(name)) in _MELTED:
        return "value" in map(name_key, header)
    is_stage = not needs.values and _TRAINING_STAGE.fullmatch(key)
    return bool(is_stage or column_names.TUNING_PARAMETER.fullmatch(key))


def may_repeat_ids(roles: TableRoles, name: str, needs: ReadRequirements) -> bool:
    """Whether a model in this column may have an id several times, as in a grid of settings."""
    header = roles.table.header
    return names_setting(header, name, needs) or "rowindex" in map(name_key, header)


def _suspects(
    roles: TableRoles, columns: Columns, needs: ReadRequirements, small: bool
) -> tuple[list[int], list[Field]]:
    """The id's columns, and the columns that could name stacked models whatever they are called.

    To save time, a plain score of a big table skips a column that varies while the first ids rise.
    In a stack, whether sorted or shuffled, the ids rise only within one model.
    """
    table = roles.table
    if needs.query or len(table.header) > _COLUMNS_TO_TRY:
        return [], []
    named = [at for at, name in enumerate(table.header) if names_setting(table.header, name, needs)]
    settings = [roles.field(at) for at in named if at in _unclaimed(roles, columns, needs)]
    # An `epoch` whose first cells hardly repeat is a time.
    settings = [f for f in settings if 2 * len({*f.preview.cells}) <= len(f.preview.cells)]
    if not (ids := likely_id_columns(roles, columns)):
        return [], [] if needs.values else settings
    if _PERSON.match(name_key(table.header[ids[0]])):
        # A person's epochs are stretches of a recording.
        settings = [field for field in settings if name_key(field.name) != "epoch"]
    thorough = small or needs.gated or needs.heeds_groups
    thorough = thorough or not _rise(table.preview(ids[0]).cells)
    return ids, settings + [
        field
        for field in map(roles.field, _unclaimed(roles, columns, needs))
        if field.name and field.place.position not in ids and _may_name_models(field)
        if field not in settings and not (needs.values and SUBJECT.fullmatch(name_key(field.name)))
        if thorough or len({*field.preview.cells}) == 1
    ]


def id_columns_for_stack_search(roles: TableRoles, needs: ReadRequirements) -> list[int]:
    """The id's columns, if the search for stacked models will read them, to fetch them early."""
    ids, fields = _suspects(roles, Columns(), needs, roles.table.small)
    return ids if any(field.place.position not in roles.truth for field in fields) else []


def columns_crossed_with_id(
    roles: TableRoles, columns: Columns, needs: ReadRequirements, small: bool
) -> list[Field]:
    """The possible model columns whose values are about as common, one for each row of an id."""
    ids, fields = _suspects(roles, columns, needs, small)
    if not fields:
        return []
    times = 0
    if ids:
        cells = roles.table.preview(ids[0]).cells
        # The first id may be the one that a model lacks.
        tried = {cells[0], cells[len(cells) // 2], cells[-1]} if small else {cells[0]}
        times = max(roles.evidence.count(_has_cell, roles.place(ids[0]), cell) for cell in tried)
        if times < 2:
            return []
    roles.evidence.prefetch(roles.number, {field.place.position: "coded" for field in fields})
    sizes = ((field, _sizes(field)) for field in fields)
    return [
        field
        for field, own in sizes
        if 1 < len(own) <= limits.STACKED_MODELS and own[0] > 1
        if (own[0] >= NEARLY_ALL * own[-1] - 1 and (len(own) == times or len(ids) > 1))
        or may_repeat_ids(roles, field.name, needs)
    ]


def _rise(ids: Sequence[str]) -> bool:
    return all((len(a), a) < (len(b), b) for a, b in pairwise(ids))


def _has_cell(column: Column, cell: str) -> Array:
    return to_numpy(pc.equal(column.text(), text_column([cell])[0]))


def _may_name_models(field: Field) -> bool:
    if _NEVER_MODELS.fullmatch(name_key(field.name)) or column_names.read_name(field.name).kind:
        return False
    first = field.preview.cells[0]
    repeats = _DATE.fullmatch(first) or column_names.RESAMPLE.fullmatch(name_key(first))
    return not repeats and field.preview.few_values


def surely_names_models(heading: str) -> bool:
    return _name_in(heading) in _SURE_NAMES
