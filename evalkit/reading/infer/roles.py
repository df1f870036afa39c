"""Find the columns that describe the rows: ids, folds, weights, groups and slices."""

from collections.abc import Iterable, Mapping, Sequence

from evalkit.errors import InputError
from evalkit.flags import Flag
from evalkit.options import Columns, Names, each, split_names
from evalkit.reading.evidence import Evidence
from evalkit.reading.ids import id_names
from evalkit.reading.infer import column_names
from evalkit.reading.infer.series import counts_horizons
from evalkit.reading.request import ReadRequirements
from evalkit.reading.table_roles import JobRoles, TableRoles
from evalkit.schema import Banding, Place
from evalkit.tables.dates import ends_in_year, parse_banding
from evalkit.tables.names import is_unnamed, looks_like_id, name_key


def likely_names(columns: Columns, needs: ReadRequirements, known: Iterable[str] = ()) -> set[str]:
    """The keys of the names that a header is likely to have. They tell it from a title."""
    names = [
        *(split_names(columns.y_true) or ["y_true"]),
        *(split_names(columns.y_pred) or ["y_pred"]),
        *split_names(columns.proba),
        *filter(None, _flagged_roles(columns, needs).values()),
        *needs.by_columns,
        *needs.extras,
        *each(columns.id),
        *split_names(columns.id),
        *each(columns.model),
        *column_names.NEVER_MODELS,
        *known,
    ]
    return {name_key(str(name)) for name in names}


def keys_named(options: Iterable[Names | None]) -> set[str]:
    """The keys of the columns that these options may mean, whole or split at their commas."""
    given = (option for option in options if option is not None)
    return {name_key(str(name)) for option in given for name in each(option) + split_names(option)}


def _flagged_roles(columns: Columns, needs: ReadRequirements) -> dict[str, str | None]:
    roles = ("fold", "weight", "group", "per", "strata", "time", "series")
    named = {role: getattr(columns, role) for role in roles}
    return named | {"query": needs.query, "item": needs.item}


def assign_roles(evidence: Evidence, columns: Columns, needs: ReadRequirements) -> JobRoles:
    """Every role but the truth. Until that is found, the first table is the anchor."""
    tables = [TableRoles(evidence, number) for number in range(len(evidence.tables))]
    for roles in tables:
        for at, heading in enumerate(roles.table.header):
            if is_unnamed(heading):
                roles.left_out[at] = "it has no name, like an index that a library wrote"
            elif name_key(heading) in column_names.NEVER_MODELS:
                roles.left_out[at] = "its name says that it describes the rows"
        assign_id(roles, columns)
    for role, name in _flagged_roles(columns, needs).items():
        if name is not None or role in column_names.ROLES:
            _assign_role(tables, role, name)
    for name in (name for name in needs.by if not counts_horizons(tables, name, needs)):
        banding = _banding(tables, name)
        column = banding.column if banding else name
        for roles, position in _tables_with_column(tables, column, Flag("--by")):
            roles.slices[name] = position
    for name, needed_by in needs.extras.items():
        for roles, position in _tables_with_column(tables, name, needed_by):
            roles.extras[name] = position
    return JobRoles(tables[0], tables)


def check_na_columns(job: JobRoles) -> None:
    """Refuse --na COL=TEXT for a column that no table has."""
    for given in map(str, each(job.anchor.table.layout.na)):
        column, equals, _ = given.partition("=")
        if column and equals:
            _tables_with_column(job.all, column, Flag("--na"))


def _banding(tables: Sequence[TableRoles], name: str) -> Banding | None:
    """None for a plain column, even one with an @ in its name."""
    column = name.rpartition("@")[0]
    if not column or any(roles.table.find(name) is not None for roles in tables):
        return None
    _tables_with_column(tables, column.strip(), Flag("--by"))
    return parse_banding(name)


def slice_bands(job: JobRoles, slices: Mapping[str, Place]) -> dict[str, Banding]:
    found = {}
    for name, place in slices.items():
        if banding := _banding(job.all, name):
            year_last = bool(banding.period and job.evidence.count(ends_in_year, place))
            found[name] = banding._replace(year_last=year_last)
    return found


def is_row_number(roles: TableRoles, position: int) -> bool:
    """Whether both the name and the cells are those of an id or an index."""
    return looks_like_id(roles.table.header[position]) and not roles.field(position).holds_fractions


def _tables_with_column(
    tables: Sequence[TableRoles], name: str, needed_by: Flag | str
) -> list[tuple[TableRoles, int]]:
    """Each table that has the column, with its position there. Refuses a name that none has."""
    found = [(roles, at) for roles in tables if (at := roles.table.find(name)) is not None]
    if not found:
        raise tables[0].table.lacks(name, f"for {needed_by}")
    return found


def assign_id(roles: TableRoles, columns: Columns) -> None:
    if columns.id is None:
        _assign_role([roles], "id", None)
    elif names := id_names(roles.table, columns.id):
        roles.by_role["id"], *roles.further_ids = (
            _tables_with_column([roles], n, Flag("--id"))[0][1] for n in names
        )
    else:
        raise InputError(f"{Flag('--id')} needs a column's name.")


def _assign_role(tables: Sequence[TableRoles], role: str, name: str | None) -> None:
    if name is not None:
        for roles, position in _tables_with_column(tables, str(name), Flag(f"--{role}")):
            roles.by_role[role] = position
    for roles in tables:
        if role in ("query", "item") and name is not None and role not in roles.by_role:
            raise roles.table.lacks(str(name), f"for {Flag(f'--{role}')}")
        for usual in column_names.ROLES.get(role, ()) if name is None else ():
            if (at := roles.table.find(usual, as_typed=False)) is not None:
                roles.by_role.setdefault(role, at)


def assign_known_id(roles: TableRoles, known_ids: Sequence[Sequence[str]]) -> None:
    """Give new rows the first of these sets of columns that they have as their id."""
    for names in known_ids:
        found = [at for at in map(roles.table.find, names) if at is not None]
        if found and len(found) == len(names):
            roles.by_role["id"], *roles.further_ids = found
            return
