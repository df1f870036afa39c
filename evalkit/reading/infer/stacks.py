"""Find the columns that may say which model a row belongs to."""

from evalkit import limits
from evalkit.options import Columns, each, split_names
from evalkit.reading.evidence import Evidence, Field
from evalkit.reading.infer import conventions
from evalkit.reading.request import ReadRequirements
from evalkit.reading.table_roles import TableRoles
from evalkit.tables.names import name_key
from evalkit.tables.profile import cell_counts


def model_columns(roles: TableRoles, columns: Columns, needs: ReadRequirements) -> list[Field]:
    """The columns, likeliest first, that are called so, have several values, and no flag claims."""
    ranked = sorted(
        (conventions.MODEL_NAMES.index(called[1]), at)
        for at, name in enumerate(roles.table.header)
        if (called := conventions.MODEL_COLUMN.fullmatch(name_key(name)))
    )
    keys = [*map(name_key, roles.table.header)]
    if not (columns.y_true or columns.truth is not None or "y_true" in keys):
        last = len(conventions.MODEL_NAMES)
        ranked += [(last, at) for at, k in enumerate(keys) if k in conventions.MORE_MODEL_COLUMNS]
    if not ranked:
        return []
    flags = (columns.y_true, columns.y_pred, columns.proba, columns.id, columns.fold)
    claims = [*flags, columns.weight, columns.group, columns.per, needs.query, needs.item]
    claims += [columns.time, needs.by_columns, list(needs.extras)]
    claimed = {name_key(str(name)) for given in claims for name in each(given) + split_names(given)}
    fields = (roles.field(at) for _, at in ranked)
    return [
        field
        for field in fields
        if name_key(field.name) not in claimed and not field.preview.fractional
        if 1 < field.label_count <= limits.STACKED_MODELS
    ]


def is_balanced(field: Field) -> bool:
    """Whether each value has as many rows as the others, as stacked models must."""
    counts = field.evidence.ask(cell_counts, field.place)
    return "" not in counts and len({*counts.values()}) == 1 and min(counts.values()) > 1


def may_be_stacked(evidence: Evidence, columns: Columns, needs: ReadRequirements) -> bool:
    """False if no table stacks models. To be sure that one does takes all its rows at once."""
    tables = (TableRoles(evidence, number) for number in range(len(evidence.tables)))
    found = (field for roles in tables for field in model_columns(roles, columns, needs))
    return columns.model is not None or any(map(is_balanced, found))
