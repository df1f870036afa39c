"""A short way from numbers in memory to a recipe's Predictions, which loads no table library.

It takes only what is plainly right, and has no errors of its own. Anything else goes to the reader
of tables, which reads it or says what is wrong. So one row and a file are held to the same rules.
"""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from evalkit.predictions import (
    BINARY,
    MULTICLASS,
    MULTILABEL,
    ORDINAL,
    REGRESSION,
    Array,
    Output,
    Predictions,
    Quantiles,
    Series,
    as_probabilities,
)
from evalkit.stats.shift import ROWS_TO_SHOW_SCALE
from evalkit.steps.recipe import Expectations, InputColumns

_NUMBERS = (float, int, np.floating, np.integer)
_SEQUENCES = (list, tuple, np.ndarray)
_LIKE_A_PATH = re.compile(r"[*/\\=\0]|\.[A-Za-z]\w*$|^-$")
_RESPELT = re.compile(r"(?i)\.0|\d:\d|\de[+-]\d|^(true|false)$")
"""A series such as 1.0, which the reader of tables may spell otherwise."""
_SORTED_PAIRS = (("0", "1"), ("-1", "1"), ("False", "True"), ("no", "yes"))
_LARGEST = 1e100
_NEARLY_ONE = 1e-3
_MOST_THROUGH_TEXT = 10_000
"""For more float32 values than this, the reader of tables is far quicker."""


class _NotPlain(Exception):
    """The reader of tables must judge this input."""


class PlainNumbers:
    """Reads for one recipe. It never changes once made, so threads may share it."""

    def __init__(self, expects: Expectations) -> None:
        self.expects = expects
        self._columns = _own_columns(expects)
        shared = Counter(column for own in self._columns.values() for column in own)
        self._flat = max(shared.values(), default=0) == 1
        self._named = frozenset(expects.named_columns())
        self._wanted = self._named.union(expects.inputs, expects.prices, [expects.series])
        self._sources = _own_sources(expects)
        # These inputs may have the name of the label that stood beside their scores.
        self._like_labels = [name for name, own in self._sources.items() if own.score_names]
        self._by_class = any(len(own.by_class) > 1 for own in self._sources.values())
        self._by_place = _has_plain_order(expects)
        self._unclear = {name for name in expects.inputs if _is_unclear(expects, name)}
        self._one_row = expects.predictions({"": Output(np.zeros(1))})
        # The values that an input can take as they are, if it is one score that needs no scaling.
        self._ranges = {
            name: (-_LARGEST, _LARGEST) if name in expects.raw else (0, 1)
            for name, scale in expects.scales.items()
            if (name in expects.raw or scale == "probability")
            and name not in (*self._unclear, *expects.labelled)
            and not (expects.class_columns or expects.spread_columns)
        }
        # The inputs that give a probability for each class, in the recipe's order.
        self._shares = {
            name
            for name, scale in expects.scales.items()
            if expects.task == MULTICLASS and scale == "probability" and self._by_place
        }.difference(expects.raw, expects.labelled, self._unclear)

    def is_one_row(self, given: Any) -> bool:
        """Whether this is a number, a row of class scores, or a dict of such."""
        name = self.expects.inputs[0]
        if isinstance(given.get(name) if type(given) is dict else given, float):
            return True
        if isinstance(given, Mapping):
            for key in (*self._columns[name], name, *self.expects.inputs, *given):
                if key in given:
                    name, given = key, given[key]
                    break
            if isinstance(given, dict):
                return bool(given) and all(map(_is_cell, given.values()))
        if not isinstance(given, _SEQUENCES) or getattr(given, "ndim", 1) == 0:
            return _is_cell(given)
        is_model = name not in self._named and name not in self._columns[self.expects.inputs[0]]
        by_class = self.expects.class_columns and is_model and name not in self.expects.labelled
        return by_class and len(given) == len(self.expects.headings) and _is_cell(given[0])

    def read(self, given: Any, one_row: bool) -> Predictions | None:
        """None unless the input is numbers that are plainly right."""
        expects, output_of = self.expects, self._output
        if not isinstance(given, dict):
            given = {expects.inputs[0]: given}
        elif self._named and not given.keys().isdisjoint(self._named):
            # A further column of labels may show that the classes stand in another order.
            if not one_row and self._by_class and not self._named.issuperset(given):
                return None
            output_of = self._from_columns
        elif self._like_labels and any(_may_be_label(given.get(n)) for n in self._like_labels):
            return None
        try:
            models = {name: output_of(name, given, one_row) for name in expects.inputs}
            prices = {name: _numbers(given[name], one_row) for name in expects.prices}
            series = (
                _series(expects.series, given[expects.series], one_row) if expects.series else None
            )
        except (_NotPlain, KeyError):
            return None
        if one_row:
            data = self._one_row.with_models(models)
        else:
            arrays = [*(output.scores for output in models.values()), *prices.values()]
            if len({*map(len, [*arrays, series.codes] if series else arrays)}) > 1:
                return None
            data = expects.predictions(models)
        return replace(data, extras=prices, series=series) if prices or series else data

    def for_tables(self, given: Any, one_row: bool) -> Any:
        """The input in a form that the reader of tables takes."""
        return self._as_batch(given) if one_row else given

    def _as_batch(self, row: Any) -> Any:
        import pandas as pd

        def batch(values: Any) -> Any:
            if isinstance(values, Mapping):
                return pd.DataFrame([values])
            return [values.tolist() if isinstance(values, np.ndarray) else values]

        expects = self.expects
        by_column = expects.class_columns or expects.spread_columns or expects.series
        if not isinstance(row, Mapping) or (by_column and all(map(_is_cell, row.values()))):
            return batch(row)
        needed = {name: v for name, v in row.items() if name in self._wanted or np.isscalar(v)}
        complete = not self._wanted.isdisjoint(row)
        return {name: batch(values) for name, values in (needed if complete else row).items()}

    def _from_columns(self, name: str, given: dict[Any, Any], one_row: bool) -> Output:
        """An input from the columns of the fit, which outrank a key of the input's own name."""
        expects, source = self.expects, self._sources.get(name)
        if expects.spread_columns:
            return self._output(name, given, one_row)
        if expects.class_columns and self._flat and self._columns[name]:
            return self._on_scale(name, _stacked(given, self._columns[name], one_row))
        if source is None:
            raise _NotPlain
        if not source.score_names:
            return self._output(name, {name: given[source.column]}, one_row)
        if expects.task != BINARY:
            raise _NotPlain
        if len(source.by_class) == 2:
            columns = [source.by_class[label] for label in expects.labels]
            return self._on_scale(name, _stacked(given, columns, one_row))
        output = self._on_scale(name, _numbers(given[source.score_names[0]], one_row))
        if expects.labels[1] in source.by_class:
            return output
        if not output.probabilities or (source.confidence and expects.scales[name] == "percent"):
            raise _NotPlain
        if not source.confidence:
            return Output(1 - output.scores, None, True)
        said = self._votes([given[source.column]] if one_row else given[source.column]).scores
        if len(said) != len(output.scores):
            raise _NotPlain
        return Output(np.where(said, output.scores, 1 - output.scores), None, True)

    def _output(self, name: str, given: dict[Any, Any], one_row: bool) -> Output:
        expects, own = self.expects, given.get(name)
        if one_row and isinstance(own, float) and (ends := self._ranges.get(name)):
            if not ends[0] <= own <= ends[1]:
                raise _NotPlain
            return Output(np.array([own]), None, ends[0] == 0)
        if one_row and name in self._shares and _are_shares(own, len(expects.labels)):
            return Output(np.array([own]), None, True)
        if name in self._unclear:
            raise _NotPlain
        if name in expects.labelled:
            return self._votes([own] if one_row else own)
        cells = own if isinstance(own, dict) else given if self._flat else {}
        if expects.spread_columns:
            return self._with_spread(name, cells, one_row)
        if expects.class_columns and (own is None or cells is own):
            named = expects.headings if cells is own else ()
            columns = named if named and named[0] in cells else self._columns[name]
            return self._on_scale(name, _stacked(cells, columns, one_row))
        by_class = expects.class_columns or (
            expects.task == BINARY and not one_row and getattr(own, "ndim", 1) == 2
        )
        if by_class and not self._by_place:
            raise _NotPlain
        return self._on_scale(name, _numbers(own, one_row, len(expects.headings) * by_class))

    def _on_scale(self, name: str, scores: Array) -> Output:
        expects, scale = self.expects, self.expects.scales[name]
        pair = expects.task == BINARY and scores.ndim == 2
        scored = expects.task == BINARY or (expects.class_columns and expects.task != REGRESSION)
        if scored and len(scores) > 1 and _may_have_changed(scale, scores):
            raise _NotPlain
        of_one_score = scores.ndim == 1 and expects.task in (BINARY, ORDINAL)
        # So many whole numbers may be decisions, which the reader of tables doubts.
        first = scores[:ROWS_TO_SHOW_SCALE]
        if of_one_score and len(first) == ROWS_TO_SHOW_SCALE and not (first % 1).any():
            raise _NotPlain
        if name in expects.raw:
            return Output(scores[:, 1] - scores[:, 0] if pair else scores)
        apart = expects.task == MULTILABEL
        scores = as_probabilities(scores.ravel() if apart else scores, scale).reshape(scores.shape)
        if scores.min() < 0 or scores.max() > 1:
            raise _NotPlain
        if scores.ndim == 2 and not apart:
            sums = scores.sum(axis=1, keepdims=True)
            if (gap := (gaps := np.abs(sums - 1)).max()) > _NEARLY_ONE:
                raise _NotPlain
            if gap > 1e-12:
                scores = scores / np.where(gaps > 1e-12, sums, 1)
        return Output(scores[:, 1].copy() if pair else scores, None, True)

    def _votes(self, said: Any) -> Output:
        """A probability of 1 for the class that each row names."""
        labels, task = self.expects.labels, self.expects.task
        if task not in (BINARY, MULTICLASS) or type(said) not in _SEQUENCES or np.ndim(said) != 1:
            raise _NotPlain
        votes = np.array(said).astype(str)[:, None] == np.array(labels)
        if not (len(votes) and votes.any(axis=1).all()):
            raise _NotPlain
        return Output((votes[:, 1] if task == BINARY else votes).astype(float), None, True)

    def _with_spread(self, name: str, cells: dict[Any, Any], one_row: bool) -> Output:
        expects, columns = self.expects, self.expects.spread_columns[name]
        point = expects.sources[name].column
        values = _stacked(cells, (*columns, *filter(None, [point])), one_row)
        scores, spread = values[:, -1] if point else None, values[:, : len(columns)]
        if expects.levels:
            return Output(scores, quantiles=Quantiles(expects.levels, spread)).with_point()
        return Output(scores, region=spread).with_point()


def _is_cell(value: Any) -> bool:
    """Whether this is one value, as opposed to an array, a table or the name of a file."""
    if isinstance(value, str):
        return not (_LIKE_A_PATH.search(value) or os.access(value, os.F_OK))
    missing = value is None or type(value).__name__ == "NAType"
    return missing or np.isscalar(value) or getattr(value, "shape", None) == ()


def _may_be_label(values: Any) -> bool:
    """Whether a cell, or a column's first cell, is a whole number."""
    if type(values) in _SEQUENCES and getattr(values, "ndim", None) != 0 and len(values):
        values = values[0]
    if isinstance(values, float | np.floating):
        return float(values).is_integer()
    return isinstance(values, _NUMBERS)


def _are_shares(row: Any, count: int) -> bool:
    """Whether this is a list of so many probabilities that need no rescaling to sum to 1."""
    floats = type(row) is list and len(row) == count and {*map(type, row)} == {float}
    return floats and abs(sum(row) - 1) < 1e-13 and 0 <= min(row) <= max(row) <= 1


def _numbers(values: Any, one_row: bool, width: int = 0) -> Array:
    """A copy as floats, of (rows,) or else of (rows, width)."""
    if one_row and not width and isinstance(values, float) and abs(values) <= _LARGEST:
        return np.array([values])
    if type(values) not in _SEQUENCES and not (one_row and isinstance(values, _NUMBERS)):
        raise _NotPlain
    try:
        array = np.array([values] if one_row else values, order="C")
    except ValueError:
        raise _NotPlain from None
    shaped = array.ndim and array.size and array.shape[1:] == ((width,) if width else ())
    if not shaped or array.dtype.kind not in "fiu":
        raise _NotPlain
    if array.dtype.kind == "f" and array.itemsize < 8:
        # As in a table, a float32 is the decimal that it prints as, so 0.7 reaches a cut of 0.7.
        if array.size > _MOST_THROUGH_TEXT:
            raise _NotPlain
        array = array.astype(str)
    array = array.astype(float, copy=False)
    # NaN fails this comparison too.
    if not np.abs(array).max() <= _LARGEST:
        raise _NotPlain
    return array


def _stacked(cells: dict[Any, Any], columns: Sequence[str], one_row: bool) -> Array:
    if not columns:
        raise _NotPlain
    if one_row:
        return _numbers([cells[column] for column in columns], True, len(columns))
    parts = [_numbers(cells[column], False) for column in columns]
    if len({*map(len, parts)}) > 1:
        raise _NotPlain
    return np.stack(parts, axis=1)


def _series(column: str, given: Any, one_row: bool) -> Series:
    cells = [given] if one_row else given
    if type(cells) not in _SEQUENCES:
        raise _NotPlain
    codes: dict[str, int] = {}
    for cell in cells:
        if not isinstance(cell, str | int | np.integer) or isinstance(cell, bool):
            raise _NotPlain
        codes.setdefault(str(cell), len(codes))
    if not all(name and name == name.strip() and name.isascii() for name in codes):
        raise _NotPlain
    if any(map(_RESPELT.search, codes)):
        raise _NotPlain
    return Series(column, np.array([codes[str(cell)] for cell in cells]), tuple(codes), named=True)


def _may_have_changed(scale: str, scores: Array) -> bool:
    """Whether the range suggests another scale, which the reader of tables may doubt."""
    if scale == "probability":
        return False
    low, high = scores.min(), scores.max()
    if scale == "percent":
        return bool(high <= 1.01 or low < 0 or high > 100)
    return bool(low >= -0.01 and (high <= 1.01 or 10 < high <= 100))


def _own_columns(expects: Expectations) -> dict[str, tuple[str, ...]]:
    """The columns that held each input's classes, in their order, or its quantiles or bounds."""
    found = {}
    for name in expects.inputs:
        by_class = source.by_class if (source := expects.sources.get(name)) else {}
        columns = tuple(by_class[label] for label in expects.headings if label in by_class)
        if not source:
            # An older recipe has no sources, and its columns had the usual names.
            prefix = "proba" if name == "y_pred" else name
            columns = expects.columns or tuple(f"{prefix}_{label}" for label in expects.headings)
        complete = expects.class_columns and len(columns) == len(expects.headings)
        found[name] = expects.spread_columns.get(name) or (columns if complete else ())
    return found


def _own_sources(expects: Expectations) -> dict[str, InputColumns]:
    """The inputs' columns, unless they share some, as those from a file each do."""
    names = [name for source in expects.sources.values() for name in source.names]
    return expects.sources if len({*names}) == len(names) else {}


def _has_plain_order(expects: Expectations) -> bool:
    """Whether an array's columns are surely in the order of the recipe's classes."""
    labels = expects.labels
    several = [own.by_class for own in expects.sources.values() if len(own.by_class) > 1]
    if any(tuple(by_class) != expects.headings for by_class in several):
        return False
    if any(name.startswith("#") or name.endswith("]") for own in several for name in own.values()):
        return True
    return len(labels) != 2 or labels in _SORTED_PAIRS


def _is_unclear(expects: Expectations, name: str) -> bool:
    """Whether only a column's name can tell what the input's numbers mean."""
    source = expects.sources.get(name)
    if source and source.confidence:
        return True
    if expects.task != BINARY or name in expects.labelled:
        return False
    if expects.positive is None:
        return True
    if source:
        return bool(source.by_class) and expects.positive not in source.by_class
    lone = expects.columns[0] if len(expects.columns) == 1 else ""
    return expects.labels[0].casefold() in lone.casefold()
