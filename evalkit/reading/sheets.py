"""The tables of a job while their columns are being given parts to play."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from evalkit.frozen import frozen
from evalkit.reading.evidence import Evidence, Field
from evalkit.schema import Model, Place
from evalkit.tables.source import Source
from evalkit.tables.table import Table


@dataclass(eq=False)
class Sheet:
    """One table, and the parts found so far. Columns go by their positions."""

    evidence: Evidence
    number: int
    truth: list[int] = field(default_factory=list)
    truth_guessed: bool = False
    """A convention found the truth, so the other columns are read by the conventions too."""
    roles: dict[str, int] = field(default_factory=dict)
    """The id, fold, weight, group, query and item, where present."""
    further_ids: list[int] = field(default_factory=list)
    """The other columns of an id that has several."""
    slices: dict[str, int] = field(default_factory=dict)
    extras: dict[str, int] = field(default_factory=dict)
    """The further columns that metrics read."""
    never_models: set[int] = field(default_factory=set)
    """The columns whose names rule them out as predictions."""

    @property
    def table(self) -> Table:
        return self.evidence.tables[self.number]

    @property
    def source(self) -> Source:
        return self.evidence.sources[self.number]

    def place(self, position: int) -> Place:
        return Place(self.number, position, self.table.header[position])

    def field(self, position: int) -> Field:
        return Field(self.evidence, self.place(position))

    def model(self, position: int, inferred: bool = False) -> Model:
        """The model in a single column, which goes by that column's name."""
        return Model(self.table.header[position], self.place(position), inferred=inferred)

    @property
    def ids(self) -> list[int]:
        return [self.roles["id"], *self.further_ids] if "id" in self.roles else []

    @property
    def reserved(self) -> set[int]:
        """The columns that are never models, truth aside."""
        named = (*self.roles.values(), *self.ids, *self.slices.values(), *self.extras.values())
        return self.never_models.union(named)

    @property
    def free(self) -> list[int]:
        taken = self.reserved.union(self.truth)
        return [at for at in range(len(self.table.header)) if at not in taken]

    def predicting(self, models: Iterable[Model]) -> list[int]:
        """The columns of this table that the models have."""
        return [p.position for model in models for p in model.places if p.table == self.number]


@frozen()
class Sheets:
    anchor: Sheet
    """The table that holds the truth and sets the order of the rows."""
    predictions: Sequence[Sheet]

    @property
    def evidence(self) -> Evidence:
        return self.anchor.evidence

    @property
    def all(self) -> list[Sheet]:
        return [self.anchor, *(sheet for sheet in self.predictions if sheet is not self.anchor)]

    @property
    def truth(self) -> list[Field]:
        return [self.anchor.field(at) for at in self.anchor.truth]

    def field(self, place: Place) -> Field:
        return Field(self.evidence, place)

    @property
    def ids(self) -> list[tuple[Place, ...]]:
        """The id's columns in each table that has them."""
        return [tuple(map(sheet.place, sheet.ids)) for sheet in self.all if sheet.ids]

    def playing(self, role: str) -> tuple[Place, ...]:
        """The column with that role in each table that has one."""
        return tuple(sheet.place(sheet.roles[role]) for sheet in self.all if role in sheet.roles)

    def holding(self, extra: str) -> tuple[Place, ...]:
        """That further column in each table that has it."""
        return tuple(s.place(s.extras[extra]) for s in self.all if extra in s.extras)

    def backed_by(self, evidence: Evidence) -> "Sheets":
        """The same parts, with other rows to answer the questions."""
        copies = {sheet: replace(sheet, evidence=evidence) for sheet in self.all}
        return Sheets(copies[self.anchor], [copies[sheet] for sheet in self.predictions])
