"""A truth whose cells are lists: the relevant items, or a row's labels."""

from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from evalkit.flags import Flag
from evalkit.predictions import MULTILABEL, RANKING, Output, Predictions
from evalkit.reading.convert.outputs import model_output
from evalkit.reading.convert.relevance import Judgements
from evalkit.reading.rows import Rows
from evalkit.schema import Classes, Schema
from evalkit.tables.arrow import to_numpy
from evalkit.tables.column import Column
from evalkit.tables.labels import class_finder


def convert_lists(rows: Rows, schema: Schema) -> Predictions:
    truth, classes = rows.column(schema.truth[0]), schema.classes
    if not schema.models[0].holds_labels:
        outputs = {model.name: model_output(rows, schema, model) for model in schema.models}
        return Predictions(MULTILABEL, _matrix(truth, classes).toarray(), outputs, classes.labels)
    models = {model.name: rows.column(model.places[0]) for model in schema.models}
    if schema.task == MULTILABEL:
        outputs = {name: Output(decisions=_matrix(c, classes)) for name, c in models.items()}
        return Predictions(MULTILABEL, _matrix(truth, classes), outputs, classes.labels)
    return _rankings(truth, models)


def _matrix(column: Column, classes: Classes) -> Any:
    """A sparse matrix with 1 where a row has a label."""
    rows, items = column.items
    coded, width = items.dictionary_encode(), len(classes.labels)
    find = class_finder(classes.order)
    numbers = [classes.order.get(find(text), -1) for text in coded.dictionary.to_pylist()]
    labels = np.array(numbers, dtype=np.int64)[to_numpy(coded.indices)]
    if (unknown := labels < 0).any():
        column.fail(int(rows[unknown.argmax()]), f"{{}} has a label that {Flag('--labels')} lacks.")
    row, label = np.divmod(np.unique(rows * width + labels), width)
    return csr_array((np.ones(len(row), np.int8), (row, label)), shape=(column.size, width))


def _rankings(truth: Column, models: dict[str, Column]) -> Predictions:
    rows, items = zip(*(column.items for column in (truth, *models.values())), strict=True)
    coded = pa.concat_arrays(items).dictionary_encode()
    codes = np.split(to_numpy(coded.indices).astype(np.int64), np.cumsum([*map(len, rows)])[:-1])
    judged = Judgements(truth.size, len(coded.dictionary), rows[0], codes[0], np.ones(len(rows[0])))
    runs = zip(models, rows[1:], codes[1:], strict=True)
    outputs = {name: judged.output(row, item) for name, row, item in runs}
    return Predictions(RANKING, judged.ideal(), outputs)
