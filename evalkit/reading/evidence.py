"""How inference and the checks learn about rows without holding them.

They only ask questions. A question is a function of some columns whose answers add up with `+`
over the parts of a table, so a file in memory and a directory of shards answer alike.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from evalkit import limits
from evalkit.errors import InputError, quoted
from evalkit.options import each
from evalkit.predictions import Array
from evalkit.schema import Key, Place, Required
from evalkit.tables.column import TOO_MANY_CLASSES, Column
from evalkit.tables.names import name_key
from evalkit.tables.numbers import MISSING_WORDS
from evalkit.tables.preview import FEW_VALUES, Form, Preview
from evalkit.tables.profile import LabelProfile, Profile
from evalkit.tables.source import Source
from evalkit.tables.table import Table

Answer = TypeVar("Answer")
RowTest = Callable[..., Array]
"""Takes columns and further arguments, and gives a mask of rows."""


class Question(NamedTuple):
    """A function to call on columns. It is hashable, so that its answer can be kept."""

    measure: Callable[..., Any]
    arguments: tuple[Hashable, ...]
    """Each Place among these is replaced by its Column before `measure` is called."""
    without_gaps_in: tuple[Required, ...]
    """Rows with a gap in one of these columns do not count."""


class Evidence(ABC):
    """Answers questions about a job's tables, whether they are in memory or in shards."""

    def __init__(self, tables: Sequence[Table], sources: Sequence[Source]) -> None:
        self.tables, self.sources = tables, sources
        self.answers: dict[Question, Any] = {}
        self.without_gaps_in: tuple[Required, ...] = ()

    @abstractmethod
    def answer(self, question: Question) -> Any: ...

    @abstractmethod
    def prefetch(self, table: int, forms: Mapping[int, Form]) -> None:
        """Announce the columns that questions will be about, so that one pass can fetch them."""

    @abstractmethod
    def join(self, ids: Sequence[Sequence[Place]]) -> None:
        """Put the rows of each table that has an id in the order of the first such table."""

    @abstractmethod
    def ask_if_small(self, measure: Callable[..., Answer], *arguments: Hashable) -> Answer | None:
        """Call a function that needs whole columns, or return None if they are costly to read."""

    def leave_out_gaps(self, required: Sequence[Required]) -> None:
        """From now on, rows with a gap in one of these columns do not count."""
        self.without_gaps_in = tuple(required)

    def ask(self, measure: Callable[..., Answer], *arguments: Hashable) -> Answer:
        """Answer a question once. `measure` must be defined at module level, to reach a worker."""
        question = Question(measure, arguments, self.without_gaps_in)
        if question not in self.answers:
            self.answers[question] = self.answer(question)
        return self.answers[question]

    def count(self, test: RowTest, *arguments: Hashable) -> int:
        return self.ask(_count, test, *arguments)

    def refuse(self, problem: str, test: RowTest, place: Place, *arguments: Hashable) -> None:
        """Raise at the first cell that the test marks, with its text for `{}` in `problem`."""
        self.ask(_refuse, problem, test, place, *arguments)


def _count(test: RowTest, *arguments: Any) -> int:
    return int(np.count_nonzero(test(*arguments)))


def _refuse(problem: str, test: RowTest, column: Column, *arguments: Any) -> int:
    if (marked := test(column, *arguments)).any():
        column.fail(marked, problem)
    return 0


def every_row(column: Column) -> Array:
    return np.ones(column.size, bool)


@dataclass(frozen=True)
class Field:
    """A column as inference sees it: by its name and the facts about it, never by its rows."""

    evidence: Evidence
    place: Place

    @property
    def name(self) -> str:
        return self.place.name

    @property
    def table(self) -> Table:
        return self.evidence.tables[self.place.table]

    @property
    def where(self) -> str:
        """The file and the column, as the start of a message."""
        return f"{self.table.name}, column {quoted(self.name)}"

    @property
    def preview(self) -> Preview:
        """Facts about the first rows only, which cost no pass over the table."""
        return self.table.preview(self.place.position)

    @property
    def profile(self) -> Profile:
        """Facts about all rows."""
        return self.evidence.ask(Profile.of, self.place)

    @property
    def holds_numbers(self) -> bool:
        return self.profile.numeric

    @property
    def holds_fractions(self) -> bool:
        return self.profile.fractional

    @property
    def holds_text(self) -> bool:
        return self.profile.words > 0 and not self.profile.numeric

    @property
    def has_own_na(self) -> bool:
        """Whether --na names a value for this very column."""
        given = (str(word).partition("=") for word in each(self.table.layout.na))
        return any(equals and name_key(name) == name_key(self.name) for name, equals, _ in given)

    @property
    def label_count(self) -> int:
        return self.evidence.ask(LabelProfile.of, self.place).count

    @property
    def has_labels(self) -> bool:
        """Whether the column could hold classes: it has no fractions, nor too many values."""
        return not self.holds_fractions and self.label_count <= limits.CLASSES

    @property
    def few_values(self) -> bool:
        return self.preview.few_values and self.label_count <= FEW_VALUES

    @cached_property
    def labels(self) -> Mapping[Key, list[str]]:
        """Each label with its spellings, such as 1 and 1.0. A numeric column's NA is left out."""
        found = self.evidence.ask(LabelProfile.of, self.place)
        if found.count > limits.CLASSES:
            raise InputError(f"{self.where}: {found.count:,} {TOO_MANY_CLASSES}")
        gaps = MISSING_WORDS if self.profile.numeric else ()
        return {k: texts for k, texts in found.spellings.items() if texts[0].casefold() not in gaps}

    @property
    def first_spellings(self) -> dict[Key, str]:
        """Each label as the column first spells it."""
        return {key: texts[0] for key, texts in self.labels.items()}

    def refuse(self, problem: str, test: RowTest = every_row, *arguments: Hashable) -> None:
        self.evidence.refuse(problem, test, self.place, *arguments)

    def refuse_labels(self, problem: str, *keys: Key) -> None:
        self.refuse(problem, Column.has_label, *keys)
