"""Open a job's tables, and find the columns that are not predictions."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from evalkit.errors import InputError
from evalkit.options import Columns, FileFormat, each, split_names
from evalkit.predictions import Array
from evalkit.reading.needs import ReadRequirements
from evalkit.tables.column import Column
from evalkit.tables.names import is_unnamed, looks_like_id, name_key
from evalkit.tables.opening import open_table
from evalkit.tables.source import Inputs, Source, sources_of
from evalkit.tables.table import Table

_USUAL_NAMES = {"id": ("id",), "fold": ("fold", "kfold")}
_NEVER_MODELS = ("id", "fold", "kfold", "weight", "sample_weight")


@dataclass(eq=False)
class Sheet:
    """A table, the parts that its columns play, and which of its rows are in use."""

    table: Table
    source: Source
    truth: list[int] = field(default_factory=list)
    roles: dict[str, int] = field(default_factory=dict)
    """id, fold, weight, group, query and item, where present."""
    slices: dict[str, int] = field(default_factory=dict)
    rows: Array | None = None
    predicting: list[int] = field(default_factory=list)
    """The models' columns, once they are known."""
    _columns: dict[int, Column] = field(default_factory=dict)

    def column(self, position: int) -> Column:
        if position not in self._columns or self._columns[position].rows is not self.rows:
            self._columns[position] = Column(self.table, position, self.rows)
        return self._columns[position]

    def role(self, role: str) -> Column | None:
        return self.column(self.roles[role]) if role in self.roles else None

    def like_id(self, position: int) -> bool:
        """Whether both the name and the first cells are those of an id or an index."""
        return looks_like_id(self.table.header[position]) and self.table.preview(position).whole

    @cached_property
    def reserved(self) -> set[int]:
        """The columns that are never models, truth aside."""
        by_name = {
            at
            for at, name in enumerate(self.table.header)
            if is_unnamed(name) or name_key(name) in _NEVER_MODELS
        }
        return by_name | {*self.roles.values(), *self.slices.values()}

    @property
    def free(self) -> list[int]:
        taken = self.reserved.union(self.truth)
        return [at for at in range(len(self.table.header)) if at not in taken]


@dataclass(frozen=True)
class Sheets:
    """All of a job's tables. The anchor holds the truth and sets the order of the rows."""

    anchor: Sheet
    predictions: list[Sheet]

    @property
    def all(self) -> list[Sheet]:
        return [self.anchor, *(sheet for sheet in self.predictions if sheet is not self.anchor)]

    @property
    def truth(self) -> list[Column]:
        return [self.anchor.column(at) for at in self.anchor.truth]

    def role(self, role: str) -> Column | None:
        """From the first table that has it."""
        return next(filter(None, (sheet.role(role) for sheet in self.all)), None)

    def slice(self, name: str) -> Column:
        sheet = next(sheet for sheet in self.all if name in sheet.slices)
        return sheet.column(sheet.slices[name])


def open_sheets(
    inputs: Inputs,
    columns: Columns,
    layout: FileFormat,
    needs: ReadRequirements,
    labelled: bool = True,
    other_names: tuple[str, ...] = (),
) -> Sheets:
    """`other_names` are further columns that the tables are likely to have."""
    named = {role: getattr(columns, role) for role in ("id", "fold", "weight", "group")}
    named |= {"query": needs.query, "item": needs.item}
    likely = split_names(columns.y_true) or ["y_true"]
    likely += split_names(columns.y_pred) or ["y_pred"]
    likely += [*split_names(columns.proba), *filter(None, named.values()), *needs.by]
    expected = {name_key(str(name)) for name in (*likely, *_NEVER_MODELS, *other_names)}

    sources = sources_of(inputs)
    truth_sources = []
    if columns.truth is not None:
        truth_sources = [replace(sources_of(columns.truth)[0], model="truth")]
    if sum(str(source.path) == "-" for source in sources + truth_sources) > 1:
        raise InputError("Standard input ('-') can be read only once.")
    sheets = [Sheet(open_table(s, layout, expected), s) for s in truth_sources + sources]
    for role, name in named.items():
        _assign_role(sheets, role, name)
    for name in needs.by:
        for sheet, position in _holders(sheets, name, "--by"):
            sheet.slices[name] = position
    for given in map(str, each(layout.na)) if labelled else ():
        column, equals, _ = given.partition("=")
        if column and equals:
            _holders(sheets, column, "--na")
    anchor = _assign_truth(sheets, columns) if labelled else sheets[0]
    return Sheets(anchor, sheets[len(truth_sources) :])


def _holders(sheets: list[Sheet], name: str, flag: str) -> list[tuple[Sheet, int]]:
    found = [(sheet, at) for sheet in sheets if (at := sheet.table.find(name)) is not None]
    if not found:
        raise sheets[0].table.lacks(name, f"for {flag}")
    return found


def _assign_role(sheets: list[Sheet], role: str, name: str | None) -> None:
    if name is not None:
        for sheet, position in _holders(sheets, str(name), f"--{role}"):
            sheet.roles[role] = position
    for sheet in sheets:
        if role in ("id", "query", "item") and name is not None and role not in sheet.roles:
            raise sheet.table.lacks(str(name), f"for --{role}")
        for usual in _USUAL_NAMES.get(role, ()) if name is None else ():
            if (at := sheet.table.find(usual, as_typed=False)) is not None:
                sheet.roles.setdefault(role, at)


def _assign_truth(sheets: list[Sheet], columns: Columns) -> Sheet:
    """Mark the truth in every table that has all of it. Returns the first."""
    failure = None
    for sheet in sheets:
        if each(columns.y_true):
            try:
                sheet.truth = sheet.table.select(each(columns.y_true), "--y-true", sheet.reserved)
            except InputError as error:
                failure = failure or error
        elif (at := sheet.table.find("y_true", as_typed=False)) is not None:
            sheet.truth = [at]
    first = sheets[0]
    if columns.truth is not None and not each(columns.y_true) and not first.truth:
        name = _solution_column(first, sheets[1])
        for sheet in sheets if name else ():
            sheet.truth = [] if (at := sheet.table.find(name)) is None else [at]
    candidates = [first] if columns.truth is not None else sheets
    anchor = next((sheet for sheet in candidates if sheet.truth), None)
    if anchor is None:
        way_out = "Name the truth column with --y-true, or its file with --truth."
        if sum(name_key(name).startswith("y_true_") for name in first.table.header) > 1:
            way_out = "For a truth column a label, pass --y-true 'y_true_*'."
        raise failure or first.table.lacks("y_true", "for the truth", way_out)
    return anchor


def _solution_column(solution: Sheet, submission: Sheet) -> str:
    """A solution's one column besides the id, or else the one that a submission fills, or ''."""

    def filled(sheet: Sheet) -> list[str]:
        names = [sheet.table.header[at] for at in sheet.free]
        return [name for name in names if not looks_like_id(name)] or names

    own, submitted = filled(solution), filled(submission)
    if len(own) > 1 and len(submitted) == 1:
        own = [name for name in own if name_key(name) == name_key(submitted[0])]
    return own[0] if len(own) == 1 else ""
