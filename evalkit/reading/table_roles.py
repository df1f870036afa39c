"""The tables of a job while their columns are being given parts to play."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from evalkit.reading.evidence import Evidence, Field
from evalkit.schema import Model, Place
from evalkit.tables.source import Source
from evalkit.tables.table import Table

HELD_THE_TRUTH = "it held the truth when the recipe was fitted"
"""A reason to leave a column out. The user may overrule it, as submissions bear that name too."""


@dataclass(eq=False)
class TableRoles:
    """One table, and the parts found so far. Columns go by their positions."""

    evidence: Evidence
    number: int
    truth: list[int] = field(default_factory=list)
    truth_reason: str = ""
    """Why those columns are the truth, in a few words."""
    by_role: dict[str, int] = field(default_factory=dict)
    """The id, fold, weight, group, query and item, where present."""
    group_inferred: bool = False
    no_groups: set[int] = field(default_factory=set)
    """The id-like columns that are known to tie no rows together."""
    further_ids: list[int] = field(default_factory=list)
    """The other columns of an id that has several."""
    slices: dict[str, int] = field(default_factory=dict)
    extras: dict[str, int] = field(default_factory=dict)
    """The further columns that metrics read."""
    left_out: dict[int, str] = field(default_factory=dict)
    """The columns that are ruled out as predictions, each with the reason in a few words."""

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
        return [self.by_role["id"], *self.further_ids] if "id" in self.by_role else []

    @property
    def with_role(self) -> set[int]:
        """The columns that describe the rows: ids, folds, slices and the like."""
        return {*self.by_role.values(), *self.ids, *self.slices.values(), *self.extras.values()}

    @property
    def reserved(self) -> set[int]:
        """The columns that are never models, truth aside."""
        return self.with_role.union(self.left_out)

    @property
    def free(self) -> list[int]:
        taken = self.reserved.union(self.truth)
        return [at for at in range(len(self.table.header)) if at not in taken]

    def unused(self, models: Iterable[Model]) -> list[int]:
        used = self.with_role.union(self.truth, self.predicting(models))
        return [at for at in range(len(self.table.header)) if at not in used]

    def predicting(self, models: Iterable[Model]) -> list[int]:
        """The columns of this table that the models have."""
        return [p.position for model in models for p in model.places if p.table == self.number]


@dataclass(frozen=True)
class JobRoles:
    """The roles in all of a job's tables."""

    anchor: TableRoles
    """The table that holds the truth and sets the order of the rows."""
    predictions: Sequence[TableRoles]

    @property
    def evidence(self) -> Evidence:
        return self.anchor.evidence

    @cached_property
    def all(self) -> list[TableRoles]:
        return [self.anchor, *(roles for roles in self.predictions if roles is not self.anchor)]

    @property
    def truth(self) -> list[Field]:
        return [self.anchor.field(at) for at in self.anchor.truth]

    def field(self, place: Place) -> Field:
        return Field(self.evidence, place)

    @property
    def ids(self) -> list[tuple[Place, ...]]:
        """The id's columns in each table that has them."""
        return [tuple(map(roles.place, roles.ids)) for roles in self.all if roles.ids]

    def playing(self, role: str) -> tuple[Place, ...]:
        """The column with that role in each table that has one."""
        found: tuple[Place, ...] = ()
        for roles in self.all:
            if role in roles.by_role:
                found += (roles.place(roles.by_role[role]),)
        return found

    def holding(self, extra: str) -> tuple[Place, ...]:
        """That further column in each table that has it."""
        return tuple(s.place(s.extras[extra]) for s in self.all if extra in s.extras)

    def backed_by(self, evidence: Evidence) -> "JobRoles":
        """The same parts, with other rows to answer the questions."""
        copies = {
            roles: replace(roles, evidence=evidence, left_out=dict(roles.left_out))
            for roles in self.all
        }
        return JobRoles(copies[self.anchor], [copies[roles] for roles in self.predictions])
