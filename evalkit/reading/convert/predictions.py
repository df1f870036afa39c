"""The truth, the models' outputs, and what else is known about the rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from evalkit.errors import InputError
from evalkit.flags import Flag
from evalkit.predictions import (
    DEFAULT_THRESHOLD,
    MULTILABEL,
    REGRESSION,
    VALUES,
    Array,
    Predictions,
    as_probabilities,
)
from evalkit.reading.convert.context import with_context
from evalkit.reading.convert.outputs import (
    class_numbers,
    indicator,
    model_output,
    stack_targets,
)
from evalkit.reading.rows import Rows
from evalkit.schema import Model, Schema
from evalkit.tables.column import Column


def convert(rows: Rows, schema: Schema) -> Predictions:
    rows.leave_out_gaps(schema.required)
    if schema.task == VALUES:
        from evalkit.reading.convert.values import convert_values

        return convert_values(rows, schema)
    # Lists and runs are held in SciPy's sparse arrays, which take long to import.
    if schema.role("query"):
        from evalkit.reading.convert.rankings import convert_runs

        return convert_runs(rows, schema)
    if schema.lists:
        from evalkit.reading.convert.rankings import convert_lists

        data = convert_lists(rows, schema)
    else:
        truth, grades = _truth(rows, schema), schema.classes.grades
        outputs = {model.name: model_output(rows, schema, model) for model in schema.models}
        scale = None if grades is None else np.array(grades)
        labels = () if schema.targets else schema.classes.labels
        data = Predictions(schema.task, truth, outputs, labels, scale, targets=schema.targets)
    return with_context(_with_cuts(data, schema), rows.column, schema)


def _with_cuts(data: Predictions, schema: Schema) -> Predictions:
    """Where one cut does not serve all models of a kind, each carries its own decisions."""
    for model in (m for m in schema.models if m.saturates and m.cut is None):
        # Huge logits all round to a probability of 1, so they are cut before they are converted.
        output, cut = data.models[model.name], _cut(replace(model, probabilities=False), schema)
        decided = replace(output, decisions=(data.class_scores(output) >= cut).view(np.int8))
        data = replace(data, models={**data.models, model.name: decided})
    cuts = {model.name: _cut(model, schema) for model in schema.models}
    of_probabilities, of_raw = (
        {cuts[name] for name, output in data.models.items() if output.probabilities == kind}
        for kind in (True, False)
    )
    if len(of_probabilities) < 2 and len(of_raw) < 2:
        given = DEFAULT_THRESHOLD if isinstance(schema.threshold, Mapping) else schema.threshold
        threshold = next(iter(of_probabilities), given)
        raw_cut = next(iter(of_raw - {threshold}), None)
        return replace(data, threshold=threshold, raw_cut=raw_cut)
    models = {
        name: replace(output, decisions=replace(data, threshold=cuts[name]).decisions(output))
        for name, output in data.models.items()
    }
    return replace(data, models=models)


def _cut(model: Model, schema: Schema) -> float:
    """A given threshold is in the units of the file's scores, so it is converted as they are."""
    if model.cut is not None:
        return model.cut
    cut = (
        schema.threshold[model.name] if isinstance(schema.threshold, Mapping) else schema.threshold
    )
    if model.probabilities and not model.confidence:
        return float(as_probabilities(np.array([cut]), model.scale)[0])
    return cut


def _truth(rows: Rows, schema: Schema) -> Array:
    columns = [rows.column(place) for place in schema.truth]
    if not columns:
        first = schema.models[0].places[0] if schema.models else schema.features[0].place
        return np.empty((rows.column(first).size, 0))
    return truth_of(columns, schema)


def truth_of(columns: Sequence[Column], schema: Schema) -> Array:
    if schema.task == MULTILABEL:
        return np.stack([indicator(column) for column in columns], axis=1)
    if schema.targets:
        return stack_targets(columns)
    if len(columns) > 1:
        marked = np.stack([indicator(column) for column in columns], axis=1)
        if (wrong := marked.sum(axis=1) != 1).any():
            raise InputError(
                f"{columns[0].locate(int(wrong.argmax()))}: the row has not exactly one class, as "
                "a multiclass truth must. For any number of labels, pass "
                f"{Flag('--task', 'multilabel')}."
            )
        return marked.argmax(axis=1).astype(np.int32)
    if schema.task == REGRESSION:
        way_out = "Use classifiers for classes" if schema.features else "Correct the cell"
        return columns[0].numbers(way_out)
    return class_numbers(columns[0], schema.classes)
