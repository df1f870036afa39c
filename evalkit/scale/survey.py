"""A directory as evidence: each shard answers the questions, and the answers are added up."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from evalkit.errors import InputError
from evalkit.flags import Flag
from evalkit.progress import track
from evalkit.reading.evidence import Answer, Evidence, Question
from evalkit.reading.rows import Rows
from evalkit.reading.selection import Condition, no_rows_left, rows_meeting
from evalkit.scale.processes import Engine
from evalkit.schema import Place
from evalkit.tables.directory import Directory, ShardedTable
from evalkit.tables.preview import Form
from evalkit.tables.profile import LabelProfile, Profile
from evalkit.tables.source import Source
from evalkit.tables.table import SAMPLE_ROWS, SMALL_ROWS, EmptyTable, Table
from evalkit.tables.views import Subset, some_rows

Answers = dict[Question, Any]
"""A refusal is kept as the answer, and is raised only if the question is really asked."""


class NeedsAllRows(Exception):
    """The message names what cannot be computed a shard at a time."""


@dataclass(frozen=True)
class ShardSelection:
    """The rows and columns that are read of every shard."""

    conditions: Sequence[Condition] = ()
    hidden: Collection[int] = ()

    def of(self, table: Table) -> Table | None:
        """None if no row is left."""
        if self.conditions:
            if not (kept := rows_meeting(table, self.conditions)).any():
                return None
            table = some_rows(table, kept)
        return Subset(table, None, self.hidden) if self.hidden else table


@dataclass(frozen=True)
class ShardRequest:
    """What to fetch from every shard, and what to ask of it."""

    directory: Directory
    source: Source
    choice: ShardSelection
    forms: Mapping[int, Form]
    keeps_empty_rows: bool
    questions: Sequence[Question] = ()

    def open(self, number: int) -> tuple[Table | None, int]:
        """The chosen rows of a shard, or None if it has none, and the count of its other rows."""
        if (shard := self.directory.open(self.directory.shards[number])) is None:
            return None, 0
        whole = ShardedTable(self.directory, [shard])
        whole.keeps_empty_rows = self.keeps_empty_rows
        with suppress(EmptyTable):
            if (table := self.choice.of(whole)) is None:
                return None, len(whole)
            table.keeps_empty_rows = self.keeps_empty_rows
            table.fetch(self.forms or {0: "text"})
            return table, len(whole) - len(table) if self.choice.conditions else 0
        return None, 0

    def answers(self, table: Table) -> Answers:
        found: Answers = {}
        for required in dict.fromkeys(question.without_gaps_in for question in self.questions):
            rows = Rows([table], [self.source])
            rows.leave_out_gaps(required)
            for question in (q for q in self.questions if q.without_gaps_in == required):
                try:
                    found[question] = rows.answer(question)
                except InputError as refusal:
                    found[question] = refusal
        return found


def _answer_shard(work: ShardRequest, number: int) -> Answers:
    return work.answers(table) if (table := work.open(number)[0]) is not None else {}


def add_answers(total: Answers, more: Answers) -> None:
    """Add a shard's answers to the total. A question's first refusal stays its answer."""
    for question, answer in more.items():
        if question not in total:
            total[question] = answer
        elif not isinstance(total[question], InputError):
            total[question] = answer if isinstance(answer, InputError) else total[question] + answer


def _head(directory: Directory, source: Source, choice: ShardSelection) -> Table:
    """A table with the header and the first cells of what is chosen, and no other rows."""
    shown = [at for at in range(len(directory.header)) if at not in choice.hidden]
    cells = [[] if choice.conditions else directory.first_cells[at] for at in shown]
    work = ShardRequest(directory, source, choice, {}, keeps_empty_rows=False)
    for number in range(len(directory.shards)) if choice.conditions else ():
        if (room := SAMPLE_ROWS - len(cells[0])) and (table := work.open(number)[0]) is not None:
            table.fetch(dict.fromkeys(range(len(shown)), "text"))
            for at, column in enumerate(cells):
                column += table.cells(at, "text").values[:room].to_pylist()
    if not cells[0]:
        raise no_rows_left(choice.conditions)
    header = [directory.header[at] for at in shown]
    return ShardedTable(replace(directory, header=header, first_cells=cells), ())


class Survey(Evidence):
    """A question that no pass has answered yet costs another pass over the shards."""

    def __init__(
        self, directory: Directory, source: Source, engine: Engine, choice: ShardSelection
    ) -> None:
        super().__init__([_head(directory, source, choice)], [source])
        self.directory, self.engine, self.choice = directory, engine, choice
        self.gathered: Answers = {}
        self.forms: dict[int, Form] = {}

    def next_pass(self, questions: Iterable[Question] = ()) -> ShardRequest:
        keeps_empty_rows = self.tables[0].keeps_empty_rows
        return ShardRequest(
            self.directory, self.sources[0], self.choice, self.forms, keeps_empty_rows, [*questions]
        )

    def answer(self, question: Question) -> Any:
        if question not in self.gathered:
            likely = dict.fromkeys((question, *self._profiles()))
            work = self.next_pass(each for each in likely if each not in self.gathered)
            numbers = range(len(self.directory.shards))
            outcomes = self.engine.map(_answer_shard, work, numbers)
            for answers in track(outcomes, "Surveying shards", len(numbers)):
                add_answers(self.gathered, answers)
        if isinstance(answer := self.gathered[question], InputError):
            raise answer
        if isinstance(answer, Profile) and (len(answer.marks) > 1 or "?" in answer.marks):
            raise NeedsAllRows(f"numbers whose decimal mark is in doubt (see {Flag('--decimal')})")
        return answer

    def _profiles(self) -> Iterable[Question]:
        """Inference is sure to ask these, so any pass may as well answer them."""
        for at, form in self.forms.items():
            place = Place(0, at, self.tables[0].header[at])
            if form != "text":
                yield Question(Profile.of, (place,), self.without_gaps_in)
            if form == "coded":
                yield Question(LabelProfile.of, (place,), self.without_gaps_in)

    def prefetch(self, table: int, forms: Mapping[int, Form]) -> None:
        self.forms = {**forms, **self.forms}

    def join(self, ids: Sequence[Sequence[Place]]) -> None:
        """A directory is a single table, so there is nothing to join."""

    def ask_if_small(self, measure: Callable[..., Answer], *arguments: Hashable) -> Answer | None:
        if max(a.rows for a in self.answers.values() if isinstance(a, Profile)) > SMALL_ROWS:
            return None
        table = self.choice.of(ShardedTable(self.directory))
        assert table is not None
        rows = Rows([table], self.sources)
        rows.leave_out_gaps(self.without_gaps_in)
        return rows.ask(measure, *arguments)
