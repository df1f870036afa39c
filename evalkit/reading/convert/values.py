"""Values as Predictions: a row for each question, and a column for each metric."""

import numpy as np

from evalkit.errors import counted
from evalkit.flags import Flag
from evalkit.metrics.values import pass_at
from evalkit.predictions import VALUES, Array, Output, Predictions
from evalkit.reading.convert.context import with_context
from evalkit.reading.convert.marks import Words, value_numbers
from evalkit.reading.convert.questions import Questions
from evalkit.reading.rows import Rows
from evalkit.schema import Model, Place, Schema, ValueKind
from evalkit.tables.column import Column


def convert_values(rows: Rows, schema: Schema) -> Predictions:
    outputs = {model.name: _output(rows, schema, model) for model in schema.models}
    first = schema.models[0]
    names = (*map(str, first.by_class), *(f"pass@{k}" for k in schema.pass_at))
    truth = np.empty((rows.column(first.places[0]).size, 0))
    data = Predictions(VALUES, truth, outputs, value_names=names)
    return with_context(data, rows.column, schema)


def _output(rows: Rows, schema: Schema, model: Model) -> Output:
    first = model.places[0]
    columns = [_means(rows.column(place), schema.words[place]) for place in model.places]
    columns += [_pass_at(k, rows, schema, first) for k in schema.pass_at]
    return Output(np.stack(columns).T if len(columns) > 1 else columns[0][:, None])


def _means(column: Column, words: Words) -> Array:
    if not isinstance(table := column.table, Questions):
        return value_numbers(column, words)
    return column.in_use(table.sums(column.position)) / column.in_use(table.counts)


def _samples(column: Column, words: Words) -> tuple[Column, Array]:
    """The column before its samples were averaged, and its numbers."""
    if not isinstance(table := column.table, Questions):
        return column, value_numbers(column, words)
    kept = np.flatnonzero(table.complete)
    return Column(table.whole, column.position, kept), table.samples[column.position][kept]


def value_kind(column: Column, words: Words) -> ValueKind:
    means = _means(column, words)
    between = graded = _has_other_than_marks(means)
    if isinstance(column.table, Questions):
        graded = _has_other_than_marks(_samples(column, words)[1])
    low, high = means.min(initial=0), means.max(initial=0)
    return ValueKind(bool(low < 0), bool(high > 0), graded, between)


def _has_other_than_marks(numbers: Array) -> bool:
    # The first values usually settle it.
    return any(((part != 0) & (part != 1)).any() for part in (numbers[:100], numbers))


def _pass_at(k: int, rows: Rows, schema: Schema, place: Place) -> Array:
    sampled, numbers = _samples(rows.column(place), schema.words[place])
    if (odd := (numbers != 0) & (numbers != 1)).any():
        sampled.fail(
            odd,
            f"{{}} is neither a pass nor a fail. pass@{k} needs marks of 0 and 1 in the first "
            f"column of {Flag('--value')}.",
        )
    column = rows.column(place)
    if isinstance(table := column.table, Questions):
        samples, passes = column.in_use(table.counts), column.in_use(table.sums(place.position))
    else:
        samples, passes = np.ones(column.size, np.int64), numbers
    if (few := samples < k).any():
        way_out = f"Take a k up to {samples.min():,}, or draw more samples."
        if samples.max() == 1:
            way_out = f"Samples are rows that share an id, which {Flag('--id')} names."
        named = next((own for own in schema.ids if own.table == place.table), None)
        row = int(few.argmax())
        rows.column(named or place).fail(
            row,
            f"{'the question {}' if named else 'this question'} has "
            f"{counted(int(samples[row]), 'sample')}, and pass@{k} needs at least {k:,} of each. "
            + way_out,
        )
    return pass_at(k, samples, passes) if len(samples) else np.empty(0)
