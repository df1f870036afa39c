"""What a recipe must remember of a Schema, so that it reads new files the same way."""

from collections.abc import Sequence

from evalkit.evaluation.outputs.top_classes import depth_of
from evalkit.metrics import Metric
from evalkit.reading import Reading
from evalkit.schema import Model, Schema
from evalkit.stats.shift import distributions
from evalkit.steps.base import Step
from evalkit.steps.recipe import Expectations, InputColumns
from evalkit.tables.labels import label_key
from evalkit.tables.names import name_key


def expectations(reading: Reading, steps: Sequence[Step], metric: Metric) -> Expectations:
    data = reading.data.drop_zero_weights()
    inputs = (steps and steps[0].inputs) or tuple(data.models)
    schema, ids = reading.schema, reading.id_names
    columns = {model.name: _score_columns(model, schema) for model in schema.models}
    origins = {columns.get(name, ()) for name in inputs}
    predicting = {name_key(name) for names in columns.values() for name in names}
    labelled = [
        model.name for model in schema.models if model.holds_labels and not model.label_beside_score
    ]
    as_scores = list(map(label_key, data.labels)) == [0, 1]
    scales = {n: "probability" if out.probabilities else "raw" for n, out in data.models.items()}
    scales |= {model.name: model.scale for model in schema.models if model.scale}
    return Expectations(
        task=data.task,  # type: ignore[arg-type]
        labels=data.labels,
        positive=reading.positive,
        grades=None if data.grades is None else tuple(data.grades.tolist()),
        inputs=inputs,
        unused=tuple(name for name in data.models if name not in inputs),
        raw=tuple(name for name in inputs if not data.models[name].probabilities),
        scales={name: scales[name] for name in inputs},  # type: ignore[misc]
        class_columns=data.models[inputs[0]].scores.ndim == 2,
        labelled=tuple(name for name in inputs if name in labelled and not as_scores),
        columns=origins.pop() if len(origins) == 1 else (),
        truth=tuple(place.name for place in schema.truth if name_key(place.name) not in predicting),
        id=ids[0] if len(ids) == 1 else ids or None,
        model=schema.stacked_by,
        targets=data.targets,
        top=depth_of(metric, data),
        sources={m.name: _source(m, schema) for m in schema.models if m.name in inputs},
        distributions={
            name: distributions(data.models[name].scores, data.labels or data.targets)
            for name in inputs
        },
    )


def _score_columns(model: Model, schema: Schema) -> tuple[str, ...]:
    """One column, or one for each class in order."""
    by_class = [model.by_class[key] for key in schema.classes.order if key in model.by_class]
    return tuple(place.name for place in by_class or model.places[-1:])


def _source(model: Model, schema: Schema) -> InputColumns:
    by_class = {schema.classes.spellings[key]: place.name for key, place in model.by_class.items()}
    column = model.single.name if model.single and not by_class else None
    return InputColumns(column, by_class, model.confidence.name if model.confidence else None)
