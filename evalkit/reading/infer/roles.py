"""Find the columns that are not predictions: the truth, ids, folds, weights, groups and slices."""

from collections.abc import Mapping, Sequence

from evalkit.errors import InputError
from evalkit.options import Columns, each, split_names
from evalkit.reading.evidence import Evidence
from evalkit.reading.ids import id_names
from evalkit.reading.infer import conventions
from evalkit.reading.infer.truth import assign_truth
from evalkit.reading.request import ReadRequirements
from evalkit.reading.sheets import Sheet, Sheets
from evalkit.schema import Banding, Place
from evalkit.tables.bands import parse_banding
from evalkit.tables.dates import ends_in_year
from evalkit.tables.names import is_unnamed, looks_like_id, name_key


def likely_names(columns: Columns, needs: ReadRequirements) -> set[str]:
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
        *(name for names in needs.known_ids for name in names),
        *conventions.NEVER_MODELS,
        *((*needs.recipe.inputs, *needs.recipe.columns) if needs.recipe else ()),
        *(feature.name for feature in (needs.trained_on.features if needs.trained_on else ())),
    ]
    return {name_key(str(name)) for name in names}


def _flagged_roles(columns: Columns, needs: ReadRequirements) -> dict[str, str | None]:
    named = {role: getattr(columns, role) for role in ("fold", "weight", "group", "per", "time")}
    return named | {"query": needs.query, "item": needs.item}


def assign_roles(evidence: Evidence, columns: Columns, needs: ReadRequirements) -> Sheets:
    sheets = [Sheet(evidence, number) for number in range(len(evidence.tables))]
    for sheet in sheets:
        sheet.never_models = {
            at
            for at, name in enumerate(sheet.table.header)
            if is_unnamed(name) or name_key(name) in conventions.NEVER_MODELS
        }
    for sheet in sheets:
        assign_id(sheet, columns)
    for role, name in _flagged_roles(columns, needs).items():
        _assign_role(sheets, role, name)
    for name in needs.by:
        banding = _banding(sheets, name)
        for sheet, position in _holders(sheets, banding.column if banding else name, "--by"):
            sheet.slices[name] = position
    for name, metric in needs.extras.items():
        asker = f"the parameter {name} of {metric.name}" if metric.function else f"--{metric.name}"
        for sheet, position in _holders(sheets, name, asker):
            sheet.extras[name] = position
    if not needs.labelled:
        for sheet in sheets:
            _assign_remembered(sheet, columns, needs)
        return Sheets(sheets[0], sheets)
    for given in map(str, each(sheets[0].table.layout.na)):
        column, equals, _ = given.partition("=")
        if column and equals:
            _holders(sheets, column, "--na")
    return Sheets(assign_truth(sheets, columns, needs), sheets[columns.truth is not None :])


def _banding(sheets: Sequence[Sheet], name: str) -> Banding | None:
    """None for a plain column, even one with an @ in its name."""
    column = name.rpartition("@")[0]
    if not column or any(sheet.table.find(name) is not None for sheet in sheets):
        return None
    _holders(sheets, column.strip(), "--by")
    return parse_banding(name)


def slice_bands(sheets: Sheets, slices: Mapping[str, Place]) -> dict[str, Banding]:
    found = {}
    for name, place in slices.items():
        if banding := _banding(sheets.all, name):
            year_last = bool(banding.period and sheets.evidence.count(ends_in_year, place))
            found[name] = banding._replace(year_last=year_last)
    return found


def is_row_number(sheet: Sheet, position: int) -> bool:
    """Whether both the name and the cells are those of an id or an index."""
    return looks_like_id(sheet.table.header[position]) and not sheet.field(position).holds_fractions


def _holders(sheets: Sequence[Sheet], name: str, flag: str) -> list[tuple[Sheet, int]]:
    found = [(sheet, at) for sheet in sheets if (at := sheet.table.find(name)) is not None]
    if not found:
        raise sheets[0].table.lacks(name, f"for {flag}")
    return found


def assign_id(sheet: Sheet, columns: Columns) -> None:
    if columns.id is None:
        _assign_role([sheet], "id", None)
    elif names := id_names(sheet.table, columns.id):
        sheet.roles["id"], *sheet.further_ids = (_holders([sheet], n, "--id")[0][1] for n in names)
    else:
        raise InputError("--id needs a column's name.")


def _assign_role(sheets: Sequence[Sheet], role: str, name: str | None) -> None:
    if name is not None:
        for sheet, position in _holders(sheets, str(name), f"--{role}"):
            sheet.roles[role] = position
    for sheet in sheets:
        if role in ("query", "item") and name is not None and role not in sheet.roles:
            raise sheet.table.lacks(str(name), f"for --{role}")
        for usual in conventions.ROLES.get(role, ()) if name is None else ():
            if (at := sheet.table.find(usual, as_typed=False)) is not None:
                sheet.roles.setdefault(role, at)


def _assign_remembered(sheet: Sheet, columns: Columns, needs: ReadRequirements) -> None:
    """New rows keep their id, and a truth that they happen to have is no prediction."""
    table, recipe = sheet.table, needs.recipe
    for names in needs.known_ids if columns.id is None else ():
        found = [at for at in map(table.find, names) if at is not None]
        if found and len(found) == len(names):
            sheet.roles["id"], *sheet.further_ids = found
            break
    if recipe is None:
        return
    flagged = each(columns.y_pred) or each(columns.proba)
    truths = map(table.find, ("y_true", *(() if flagged else recipe.truth)))
    sheet.never_models |= {at for at in truths if at is not None}
    if "id" not in sheet.roles:
        alike = [at for at in sheet.free if is_row_number(sheet, at)]
        if len(alike) == 1 and table.header[alike[0]] not in (*recipe.inputs, *recipe.columns):
            sheet.roles["id"] = alike[0]
