"""Rows that share an id are samples of one question. Each table is brought to a row a question."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from evalkit.doubts import Doubt
from evalkit.errors import counted, listed, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.reading.checks.pairing import differing_rows
from evalkit.reading.convert.marks import Words, value_numbers
from evalkit.reading.convert.questions import Questions
from evalkit.reading.ids import id_codes, refuse_missing_ids, sorted_ids
from evalkit.reading.infer.groups import count_values
from evalkit.reading.infer.stacks import SUBJECT
from evalkit.reading.rows import Rows
from evalkit.reading.table_roles import JobRoles, TableRoles
from evalkit.reading.values.harness import hash_column, refuse_other_documents
from evalkit.tables.column import Column
from evalkit.tables.names import name_key

_QUESTION = re.compile(r"(question|problem)(_?(text|statement))?")
_WORDING = re.compile(r"prompt|input|query|instruction|target|gold|reference")
"""These belong to a question too, but may be varied on purpose among its samples."""


def _named(header: Sequence[str], *patterns: re.Pattern[str]) -> list[int]:
    return [at for p in patterns for at, name in enumerate(header) if p.fullmatch(name_key(name))]


def restarting_subject(job: JobRoles) -> str | None:
    """The column in each of whose values the ids start again, where the questions prove that."""
    roles, ask = job.anchor, job.evidence.ask
    header, ids = roles.table.header, [*map(roles.place, roles.ids)]
    subjects, texts = _named(header, SUBJECT), _named(header, _QUESTION)
    if not (ids and subjects and texts) or ask(count_values, *ids) == len(roles.table):
        return None
    text = roles.place(texts[0])
    if (questions := ask(count_values, *ids, text)) == ask(count_values, *ids):
        return None
    for subject in map(roles.place, subjects):
        parts = {ask(count_values, *ids, subject), ask(count_values, *ids, subject, text)}
        if parts == {questions} and all(r.table.find(subject.name) is not None for r in job.all):
            return subject.name
    return None


def _doubt_unlike_questions(table: Questions, ids: Sequence[str]) -> Iterator[Doubt]:
    """Rows that differ in their subject or their question may be no samples of one."""
    # Where every id has as many rows, the mean is the same either way.
    uneven = [_WORDING] if np.ptp(np.bincount(table.codes)) else []
    for at in _named(table.header, SUBJECT, _QUESTION, *uneven):
        if at not in table.samples and varies_among_samples(table, at):
            yield Doubt(
                "restarted_ids",
                f"{table.name}: rows with one {listed(ids)} differ in {quoted(table.header[at])}. "
                "If they are different questions, they must not be averaged as samples of one.",
                [["--id", ",".join([*ids, table.header[at]])]],
            )
            return


def questions_of(
    rows: Rows, roles: TableRoles, words: Mapping[int, Words], key: Sequence[int]
) -> Questions | None:
    """None if no value of the key comes twice. `words` has an entry for each value column."""
    ids = [rows.column(roles.place(at)) for at in key]
    if not roles.ids or sorted_ids(ids).surely_distinct:
        return None
    refuse_missing_ids(ids)
    codes = id_codes(ids)
    if codes.max() + 1 == len(codes):
        return None
    values = {at: value_numbers(Column(roles.table, at), own) for at, own in words.items()}
    if not roles.table.layout.drop_missing:
        for at, numbers in values.items():
            if (gaps := np.isnan(numbers)).any():
                Column(roles.table, at).fail(
                    gaps,
                    "the value is missing. Fill it in, or leave out such rows with "
                    f"{Flag('--drop-missing')}.",
                )
    questions = Questions(roles.table, codes, values)
    _refuse_unlike_samples(roles, questions)
    return questions


def _refuse_unlike_samples(roles: TableRoles, questions: Questions) -> None:
    """A question has one document, one slice, one weight and one group."""
    if (at := hash_column(roles)) is not None:
        refuse_other_documents(*questions.beside_first(at))
    ids = [roles.table.header[at] for at in roles.ids]
    # Folds matter only to a fit.
    describing = {at for role, at in roles.by_role.items() if role != "fold"}
    for at in sorted(describing.union(roles.slices.values()) - {*roles.ids}):
        first, column = questions.beside_first(at)
        if (differs := differing_rows(first, column)).any():
            row = int(differs.argmax())
            finer = ["--id", ",".join([*ids, column.name])]
            column.fail(
                row,
                f"{{}} differs from {quoted(first.cell(row))} in {first.locate(row)}, which has "
                f"the same {listed(ids)}. Samples of one question are averaged, so they must "
                "agree. Add the column to the id and, if these are one question, keep it whole "
                f"with {Flag('--group')}.",
                [[*finer, "--group", ids[0]], finer],
            )


def about_samples(tables: Sequence[Questions], ids: Sequence[str], gated: bool) -> Iterator[Notice]:
    counts = np.concatenate([table.counts[table.counts > 0] for table in tables] + [[]])
    for table in tables:
        yield from _doubt_unlike_questions(table, ids)
    if len(counts):
        fewest, most = int(counts.min()), int(counts.max())
        each = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
        yield Notice(
            "averaged_samples",
            f"Rows with one {listed(ids)} are samples of one question, {each} of each, and were "
            "averaged first. From here on, a row is a question.",
        )
    for name in dict.fromkeys(filter(None, map(_seed_column, tables))):
        yield Notice(
            "seeds_as_samples",
            f"The samples differ in {quoted(name)}. They are taken for draws of one trained "
            "model, so no luck between trainings is counted for them.",
        )
    if lost := sum(map(dropped_samples, tables)):
        yield Notice("dropped_rows", f"Left out {counted(lost, 'sample')} for a missing value.")
        if gated:
            yield Doubt(
                "dropped_predictions",
                f"A value is missing in {counted(lost, 'sample')}, and the gate would judge only "
                "the others, which may be the better ones. Fill in what counts when a model gives "
                "no answer.",
            )


def _seed_column(table: Questions) -> str | None:
    at = table.find("seed", as_typed=False)
    return table.header[at] if at is not None and varies_among_samples(table, at) else None


def dropped_samples(table: Questions) -> int:
    """The samples with a gap, but for those that stand for a question with no other."""
    return int((~table.complete).sum() - (table.counts == 0).sum())


def varies_among_samples(questions: Questions, position: int) -> bool:
    return bool(differing_rows(*questions.beside_first(position)).any())
