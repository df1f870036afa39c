"""A directory as evidence: each shard answers the questions, and the answers are added up."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from evalkit.errors import InputError
from evalkit.progress import track
from evalkit.reading.evidence import Answer, Evidence, Question
from evalkit.reading.rows import Rows
from evalkit.schema import Place
from evalkit.tables.directory import Directory, ShardedTable
from evalkit.tables.preview import Form
from evalkit.tables.profile import LabelProfile, Profile
from evalkit.tables.source import Source
from evalkit.tables.table import SMALL_ROWS, EmptyTable
from evalkit.workers.engine import Engine

Answers = dict[Question, Any]
"""A refusal is kept as the answer, and is raised only if the question is really asked."""


class NeedsAllRows(Exception):
    """The message names what cannot be computed a shard at a time."""


@dataclass(frozen=True)
class Pass:
    """What to fetch from every shard, and what to ask of it."""

    directory: Directory
    source: Source
    forms: Mapping[int, Form]
    keeps_empty_rows: bool
    questions: Sequence[Question] = ()

    def open(self, number: int) -> ShardedTable | None:
        """Fetch the shard of this number. Returns None if it has no rows."""
        if (shard := self.directory.open(self.directory.shards[number])) is None:
            return None
        table = ShardedTable(self.directory, [shard])
        table.keeps_empty_rows = self.keeps_empty_rows
        with suppress(EmptyTable):
            table.fetch(self.forms or {0: "text"})
            return table
        return None

    def answers(self, table: ShardedTable) -> Answers:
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


def _answer_shard(work: Pass, number: int) -> Answers:
    return work.answers(table) if (table := work.open(number)) is not None else {}


def add_answers(total: Answers, more: Answers) -> None:
    """Add a shard's answers to the total. A question's first refusal stays its answer."""
    for question, answer in more.items():
        if question not in total:
            total[question] = answer
        elif not isinstance(total[question], InputError):
            total[question] = answer if isinstance(answer, InputError) else total[question] + answer


class Survey(Evidence):
    """A question that no pass has answered yet costs another pass over the shards."""

    def __init__(self, directory: Directory, source: Source, engine: Engine) -> None:
        super().__init__([ShardedTable(directory, ())], [source])
        self.directory, self.engine = directory, engine
        self.gathered: Answers = {}
        self.forms: dict[int, Form] = {}

    def next_pass(self, questions: Iterable[Question] = ()) -> Pass:
        keeps_empty_rows = self.tables[0].keeps_empty_rows
        return Pass(self.directory, self.sources[0], self.forms, keeps_empty_rows, [*questions])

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
            raise NeedsAllRows("numbers whose decimal mark is in doubt (see --decimal)")
        return answer

    def _profiles(self) -> Iterable[Question]:
        """Inference is sure to ask these, so any pass may as well answer them."""
        for at, form in self.forms.items():
            place = Place(0, at, self.directory.header[at])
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
        rows = Rows([ShardedTable(self.directory)], self.sources)
        rows.leave_out_gaps(self.without_gaps_in)
        return rows.ask(measure, *arguments)
