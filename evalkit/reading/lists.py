"""Cells that hold lists: ranked items, or a row's labels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from evalkit import limits
from evalkit.errors import InputError, quoted
from evalkit.predictions import MULTILABEL, RANKING, Array, Output, Predictions
from evalkit.reading.classes import Classes, Spellings, plain_classes
from evalkit.reading.classification import conversion_for
from evalkit.reading.models import ModelColumns
from evalkit.reading.needs import ReadRequirements
from evalkit.reading.relevance import Judgements
from evalkit.results import Notice
from evalkit.tables.arrow import any_of, matches, take, to_numpy
from evalkit.tables.column import Column
from evalkit.tables.formats.typed import SPACE_IN_ITEM
from evalkit.tables.labels import in_order, label_key

_PRINTED = r"(?s)\[.*\]|\{.*\}|\((.*,.*)?\)|set\(\)|"
"""As pandas saves a list, an array, a set or a tuple."""
_SINGLE_QUOTED = r"'((?:[^'\\]|\\.)*)'"
_DOUBLE_QUOTED = _SINGLE_QUOTED.replace("'", '"')


class ListCells:
    """The items of some columns, numbered in one vocabulary."""

    def __init__(self, columns: list[Column]) -> None:
        self.columns = columns
        split = [_split(column) for column in columns]
        self.size = len(columns[0].text())
        self.rows = [rows for rows, _ in split]
        coded = pa.concat_arrays([items for _, items in split]).dictionary_encode()
        self.vocabulary = coded.dictionary
        ends = np.cumsum([len(rows) for rows in self.rows])
        self.items = np.split(to_numpy(coded.indices).astype(np.int64), ends[:-1])

    def notices(self) -> list[Notice]:
        joined = self.vocabulary.filter(pc.match_substring_regex(self.vocabulary, "[,;|]"))
        if not len(joined):
            return []
        message = f"Lists are split at spaces, so {quoted(joined[0].as_py())} is one item."
        return [Notice("list_separator", message)]

    def as_labels(self, given: Spellings) -> tuple[Classes, list[Any]]:
        """The labels, and each column as a sparse 0/1 matrix."""
        if len(self.vocabulary) > limits.CLASSES:
            raise InputError(
                f"The lists hold {len(self.vocabulary):,} labels; the limit is {limits.CLASSES:,}."
            )
        texts = self.vocabulary.to_pylist()
        keys = [label_key(text) for text in texts]
        classes = plain_classes(dict(zip(keys[::-1], texts[::-1], strict=True)), given)
        if not classes.labels:
            raise InputError(f"{self.columns[0].table.name}: every list is empty.")
        numbers = np.array([classes.order.get(key, -1) for key in keys], dtype=np.int64)
        matrices = []
        for column, rows, items in zip(self.columns, self.rows, self.items, strict=True):
            if (unknown := numbers[items] < 0).any():
                column.fail(int(rows[unknown.argmax()]), "{} has a label that --labels lacks.")
            row, label = np.divmod(
                np.unique(rows * len(classes.labels) + numbers[items]), len(classes.labels)
            )
            shape = (self.size, len(classes.labels))
            matrices.append(csr_array((np.ones(len(row), np.int8), (row, label)), shape=shape))
        return classes, matrices


def read_lists(
    task: str, truth: Column, models: Mapping[str, Column], given: Spellings
) -> tuple[Predictions, list[Notice]]:
    for column in models.values():
        if column.preview.fractional:
            column.fail(
                np.array([n is not None and not n.is_integer() for n in column.preview.numbers]),
                "{} is a score, not a list of items with spaces between. For a row an item, pass "
                "--query and --item; for a column a class, --proba.",
            )
    cells = ListCells([truth, *models.values()])
    if task == MULTILABEL:
        classes, (true, *decided) = cells.as_labels(given)
        outputs = {name: Output(decisions=d) for name, d in zip(models, decided, strict=True)}
        return Predictions(MULTILABEL, true, outputs, classes.labels), cells.notices()
    gains = np.ones(len(cells.rows[0]))
    judged = Judgements(cells.size, len(cells.vocabulary), cells.rows[0], cells.items[0], gains)
    runs = zip(models, cells.rows[1:], cells.items[1:], strict=True)
    outputs = {name: judged.output(rows, items) for name, rows, items in runs}
    return Predictions(RANKING, judged.ideal(), outputs), cells.notices()


def read_label_scores(
    truth: Column, models: Sequence[ModelColumns], needs: ReadRequirements
) -> Predictions:
    """Lists of true labels against a column of scores for each label."""
    classes, (true,) = ListCells([truth]).as_labels(
        {key: str(key) for key in in_order({key for model in models for key in model.by_class})}
    )
    conversion = conversion_for(MULTILABEL, classes, needs)
    outputs = {model.name: conversion.output(model, decided=False) for model in models}
    return Predictions(MULTILABEL, true.toarray(), outputs, classes.labels)


def _split(column: Column) -> tuple[Array, Any]:
    """Each item's row, and the items."""
    text = column.text()
    if words := column.table.na_words(column.position):
        text = pc.replace_substring_regex(text, f"^(?:{any_of(words)})$", "")
    if matches(text, _PRINTED).all():
        text = _from_printed(text)
    else:
        for gap in (", ", "\N{NO-BREAK SPACE}", "\N{IDEOGRAPHIC SPACE}"):
            text = pc.replace_substring(text, gap, " ")
    lists = pc.ascii_split_whitespace(text)
    items = pc.list_flatten(lists)
    kept = to_numpy(pc.binary_length(items)) > 0
    # A list of one number may have passed through a column of floats.
    items = pc.replace_substring_regex(take(items, kept), r"^([0-9]+)\.0?$", r"\1")
    return to_numpy(pc.list_parent_indices(lists))[kept].astype(np.int64), items


def _from_printed(text: Any) -> Any:
    """Items with spaces between. One that has spaces of its own stays whole."""
    for pattern, replacement in (
        (r"(?s)^set\(\)$|^.\s*|.$", ""),
        (rf"np\.\w+\(({_SINGLE_QUOTED}|{_DOUBLE_QUOTED}|[^)]*)\)", r"\1"),
        (rf"[\s,]*(?:{_SINGLE_QUOTED}|{_DOUBLE_QUOTED}|([^\s,]+))[\s,]*", "\\1\\2\\3\t"),
        (" ", SPACE_IN_ITEM),
    ):
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text
