"""Turn a model's columns into its Output."""

from dataclasses import dataclass, replace

import numpy as np

from evalkit.errors import InputError, listed, quoted
from evalkit.predictions import (
    BINARY,
    DEFAULT_THRESHOLD,
    MULTILABEL,
    Array,
    Output,
)
from evalkit.reading.classes import Classes
from evalkit.reading.models import ModelColumns
from evalkit.reading.probabilities import in_unit_range, normalised
from evalkit.tables.column import Column
from evalkit.tables.labels import ONE, ZERO, Key, all_numbers, label_key

_SWITCHES: dict[Key, int] = {ZERO: 0, ONE: 1, "no": 0, "yes": 1, label_key(-1): 0}


@dataclass(frozen=True)
class Conversion:
    """How to read the models of one task."""

    task: str
    classes: Classes
    probabilities_for: str | None = None
    """What needs probabilities, if anything does."""
    scores_for: str | None = None
    """What needs scores, if anything does."""
    scores_only: bool = False
    """Decisions are to be made from the scores, even where the file has its own."""
    raw: bool = False
    """Take the scores as raw, whatever their range."""

    def output(self, model: ModelColumns, decided: bool) -> Output:
        """`decided` says that the model's single column holds class labels."""
        single = None if model.single is None else model.sheet.column(model.single)
        output = self._by_class(model) if model.by_class else Output()
        if single and decided:
            output = self._with_labels(output, single)
        elif single and not model.by_class:
            output = self._scores(single)
        elif single and self.task == BINARY:
            output = replace(
                output, decisions=(single.numbers() >= DEFAULT_THRESHOLD).view(np.int8)
            )
        if self.scores_only and output.scores is not None:
            return replace(output, decisions=None)
        by_class = output.scores is not None and (self.task == BINARY or output.scores.ndim == 2)
        if single and self.scores_for and not by_class:
            holds = "class labels" if decided else "one number a row"
            raise InputError(
                f"{single.table.name}, column {quoted(single.name)} holds {holds}, and "
                f"{self.scores_for} needs a score for each class. Name those columns with --proba"
                + (", or the score with --y-pred." if self.task == BINARY else ".")
            )
        return output

    def _with_labels(self, output: Output, column: Column) -> Output:
        decisions = self.classes.encode(column)
        if output.scores is None and self.task == BINARY and all_numbers(self.classes.spellings):
            return Output(decisions.astype(float), decisions, probabilities=True)
        return replace(output, decisions=decisions)

    def _scores(self, column: Column) -> Output:
        scores = column.numbers()
        return self._graded(scores, [column]) if self.task == BINARY else Output(scores)

    def _graded(self, scores: Array, columns: list[Column]) -> Output:
        unit = None if self.raw else in_unit_range(scores, columns, self.probabilities_for)
        return Output(scores) if unit is None else Output(unit, probabilities=True)

    def _by_class(self, model: ModelColumns) -> Output:
        order, sheet = self.classes.order, model.sheet
        if stray := [sheet.column(at).name for k, at in model.by_class.items() if k not in order]:
            raise InputError(
                f"{sheet.table.name} has class columns ({listed(stray)}) beyond the classes "
                f"{listed(self.classes.labels)}."
            )
        if self.task == BINARY and len(model.by_class) == 1:
            ((key, at),) = model.by_class.items()
            output = self._scores(sheet.column(at))
            if order[key] == 1:
                return output
            return replace(output, scores=float(output.probabilities) - output.scores)
        if absent := [
            name for key, name in self.classes.spellings.items() if key not in model.by_class
        ]:
            raise InputError(
                f"{sheet.table.name}: the model {quoted(model.name)} has no column for the class "
                f"{quoted(absent[0])}."
            )
        columns = [sheet.column(model.by_class[key]) for key in order]
        read = _number_or_switch if self.task == MULTILABEL else Column.numbers
        output = self._graded(np.stack([read(column) for column in columns], axis=1), columns)
        if self.task == MULTILABEL:
            return output
        scores = normalised(output.scores, columns) if output.probabilities else output.scores
        if self.task == BINARY:
            scores = scores[:, 1].copy() if output.probabilities else scores[:, 1] - scores[:, 0]
        return replace(output, scores=scores)


def indicator(column: Column) -> Array:
    """A multilabel truth column as 0 and 1."""
    codes = column.labels.positions(_SWITCHES)
    if codes.min() < 0:
        column.fail(codes < 0, "{} is not 0 or 1, as each of several --y-true columns must be.")
    return codes


def _number_or_switch(column: Column) -> Array:
    return column.numbers() if column.numeric else indicator(column).astype(float)
