"""The truth, the models' outputs, and what else is known about the rows."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from evalkit.predictions import MULTILABEL, REGRESSION, Array, Predictions
from evalkit.reading.convert.context import with_context
from evalkit.reading.convert.outputs import class_numbers, indicator, model_output, stack_targets
from evalkit.reading.rows import Rows
from evalkit.schema import Schema


def convert(rows: Rows, schema: Schema) -> Predictions:
    rows.leave_out_gaps(schema.required)
    # Lists and runs are held in SciPy's sparse arrays, which take long to import.
    if schema.role("query"):
        from evalkit.reading.convert.runs import convert_runs

        return convert_runs(rows, schema)
    if schema.lists:
        from evalkit.reading.convert.lists import convert_lists

        data = convert_lists(rows, schema)
    else:
        truth, grades = _truth(rows, schema), schema.classes.grades
        outputs = {model.name: model_output(rows, schema, model) for model in schema.models}
        scale = None if grades is None else np.array(grades)
        labels = () if schema.targets else schema.classes.labels
        data = Predictions(schema.task, truth, outputs, labels, scale, targets=schema.targets)
    return with_context(_with_cuts(data, schema.threshold), rows.column, schema)


def _with_cuts(data: Predictions, cuts: float | Mapping[str, float]) -> Predictions:
    """A model with a cut of its own carries the decisions that follow from it."""
    if not isinstance(cuts, Mapping):
        return replace(data, threshold=cuts)
    models = {
        name: replace(output, decisions=replace(data, threshold=cuts[name]).decisions(output))
        for name, output in data.models.items()
    }
    return replace(data, models=models)


def _truth(rows: Rows, schema: Schema) -> Array:
    columns = [rows.column(place) for place in schema.truth]
    if not columns:
        first = schema.models[0].places[0] if schema.models else schema.features[0].place
        return np.empty((rows.column(first).size, 0))
    if schema.task == MULTILABEL:
        return np.stack([indicator(column) for column in columns], axis=1)
    if schema.targets:
        return stack_targets(columns)
    if schema.task == REGRESSION:
        way_out = "Use classifiers for classes" if schema.features else "Correct the cell"
        return columns[0].numbers(way_out)
    return class_numbers(columns[0], schema.classes)
