"""A recipe as users hold it: it remembers how its inputs were read, predicts, and saves itself."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from evalkit.commands.frames import depth_of, output_array
from evalkit.commands.plain_numbers import PlainNumbers
from evalkit.commands.result import Reportable
from evalkit.errors import InputError, listed, quoted
from evalkit.files import check_outputs, protect, write_atomically
from evalkit.findings import Findings
from evalkit.flags import Flag, with_python_names
from evalkit.metrics import Metric
from evalkit.options import Columns, FileFormat, Labels, Names, split_names
from evalkit.predictions import BINARY, Array, Output, Predictions
from evalkit.schema import SERIES, WHEN, Model, Schema
from evalkit.stats.shift import distributions
from evalkit.steps.base import Step, apply_steps
from evalkit.steps.conformal import Conformal
from evalkit.steps.recipe import Expectations, InputColumns, StoredRecipe
from evalkit.tables.labels import label_key
from evalkit.tables.names import name_key

if TYPE_CHECKING:
    from evalkit.reading import Reading


def expectations(reading: "Reading", steps: Sequence[Step], metric: Metric) -> Expectations:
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
    levels, bounds = (steps[0].quantiles_read, steps[0].reads_bounds) if steps else ((), False)
    by_series = any(isinstance(step, Conformal) and step.known_series for step in steps)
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
        columns=origins.pop() if len(origins) == 1 and not (levels or bounds) else (),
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
        levels=levels,
        spread_columns={
            model.name: _spread_columns(model, levels)
            for model in schema.models
            if model.name in inputs and (levels or bounds)
        },
        series=data.series.column if data.series and by_series else None,
        forecast_columns=tuple(p.name for p in map(schema.role, (SERIES, WHEN)) if p),
        prices=tuple(name for step in steps for name in step.columns_read),
    )


def _score_columns(model: Model, schema: Schema) -> tuple[str, ...]:
    """One column, or one for each class in order."""
    by_class = [model.by_class[key] for key in schema.classes.order if key in model.by_class]
    return tuple(place.name for place in by_class or model.point_places[-1:])


def _source(model: Model, schema: Schema) -> InputColumns:
    by_class = {
        schema.classes.spellings[key]: place.name for key, place in model.in_column_order.items()
    }
    column = model.single.name if model.single and not by_class else None
    return InputColumns(column, by_class, model.confidence.name if model.confidence else None)


def _spread_columns(model: Model, levels: Sequence[float]) -> tuple[str, ...]:
    return tuple(place.name for place in [model.quantiles[q] for q in levels] or model.bounds)


def check_series(expects: Expectations, data: Predictions) -> None:
    """Without their series, all rows would silently get the width of an unknown one."""
    if expects.series and not (data.series and data.series.named):
        raise InputError(
            f"The recipe's widths go by series, and the input has no column "
            f"{quoted(expects.series)} to name each row's. Add it, or give `apply` the one that "
            f"does as {Flag('--series')}."
        )


def _are_columns(given: Mapping[str, Any], expects: Expectations) -> bool:
    """Whether a dict is a table, with any prices among its columns."""
    flat = (np.ndim(v[:1] if isinstance(v, list) else v) == 1 for v in given.values())
    return not expects.are_models(given) and all(flat)


def _handed_back(values: Array, one_row: bool) -> Any:
    """An array of the caller's own or, for one row, its value in Python's own type."""
    if one_row and values.ndim == 1:
        return values.item()
    return (values[0] if one_row else values).copy()


@dataclass(frozen=True, repr=False)
class Recipe(StoredRecipe, Reportable):
    """Steps fitted on all rows. `evalkit.apply(recipe, predictions)` replays them."""

    _files: tuple[Path, ...] = field(default=(), compare=False)
    """The files that the recipe was fitted on or loaded from. Nothing may be saved over them."""

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read the file that `save` or `--save` wrote. Raises InputError if it is no recipe."""
        protect(Path(path))
        return replace(super().load(path), _files=(Path(path).absolute(),))

    def predict(
        self,
        predictions: Any,
        *,
        labels: Labels | None = None,
        scale: str | None = None,
        accept: Names | None = None,
    ) -> Any:
        """The new predictions as an array, from an array, a dict by model or column, or a table.

        One row, as a number or a dict of numbers, gives one value. `labels` gives the class of each
        column that has no name, and `scale` what the scores are, if not what they were in the fit.
        `accept` names doubts that were checked.
        """
        data, output, one_row = self._replay(predictions, labels, scale, accept)
        return _handed_back(output_array(data, self._expects.positive, output), one_row)

    def predict_proba(
        self,
        predictions: Any,
        *,
        labels: Labels | None = None,
        scale: str | None = None,
        accept: Names | None = None,
    ) -> Any:
        """As `predict`, but the scores before the cut: blended and calibrated, if the recipe is."""
        data, output, one_row = self._replay(predictions, labels, scale, accept)
        if output.scores is None:
            raise InputError("These predictions are class labels, which have no scores.")
        uncut = Output(output.scores, None, output.probabilities)
        return _handed_back(output_array(data, self._expects.positive, uncut), one_row)

    def predict_interval(self, predictions: Any, *, accept: Names | None = None) -> Array:
        """Each row's low and high end, on a last axis, from a recipe fitted with `coverage`.

        A recipe that reads a series or a model's own bounds needs those columns too.
        """
        data, output, one_row = self._replay(predictions, None, None, accept)
        if output.region is None or output.region.dtype == bool:
            raise InputError(
                f"This recipe gives no intervals. Fit numbers with {Flag('--coverage')}."
            )
        check_series(self._expects, data)
        return _handed_back(output.region, one_row)

    def predict_quantiles(
        self, predictions: Any, *, accept: Names | None = None
    ) -> dict[float, Any]:
        """The blended quantiles by level, from a table or a row that has those of the members."""
        _, output, one_row = self._replay(predictions, None, None, accept)
        if (quantiles := output.quantiles) is None:
            raise InputError("This recipe gives no quantiles. Tune one for a metric such as wis.")
        return {level: _handed_back(quantiles.at(level), one_row) for level in quantiles.levels}

    @cached_property
    def _plain(self) -> PlainNumbers:
        return PlainNumbers(self._expects)

    def _replay(
        self, predictions: Any, labels: Labels | None, scale: str | None, accept: Names | None
    ) -> tuple[Predictions, Output, bool]:
        """The rows, the steps' output, and whether the caller gave a single row."""
        plain, one_row = self._plain, self._plain.is_one_row(predictions)
        as_fitted = labels is None and scale is None and accept is None
        data = plain.read(predictions, one_row) if as_fitted else None
        if data is None:
            given = plain.for_tables(predictions, one_row)
            with with_python_names({"labels": labels, "scale": scale, "accept": accept}):
                data = self._read_as_table(given, labels, scale, accept)
        return data, apply_steps(self._steps, data), one_row

    def _read_as_table(
        self, predictions: Any, labels: Labels | None, scale: str | None, accept: Names | None
    ) -> Predictions:
        # These load Arrow, which a service that passes plain numbers never needs.
        from evalkit.reading.arrays import as_tables
        from evalkit.reading.inputs.new_rows import read_for_recipe

        # A list is data here, where `apply` would take it for a list of files.
        holder = "y_pred" if isinstance(predictions, list | tuple) else "predictions"
        given = {"predictions": None, "y_pred": None, "labels": labels, holder: predictions}
        if isinstance(predictions, Mapping) and not _are_columns(predictions, self._expects):
            # A dict is by model, but for the prices, which become plain columns.
            prices = {k: v for k, v in predictions.items() if k in self._expects.prices}
            models = {k: v for k, v in predictions.items() if k not in prices}
            if prices and not (models and all(map(np.ndim, prices.values()))):
                raise InputError(
                    f"The recipe needs {listed(self._expects.inputs + self._expects.prices)}, "
                    "each with a value for every row."
                )
            given |= {holder: models, "cost": prices}
        given |= as_tables(given)
        tables, _ = given.pop("predictions"), given.pop("cost", None)
        # The options that settle a column called 0 are not taken here, so it is refused below.
        layout = FileFormat(accept=[*split_names(accept), "column_named_0"])
        columns = Columns(**given, scale=scale)
        reading = read_for_recipe(tables, columns, layout, self._expects)
        names = [[place.name for place in model.places] for model in reading.schema.models]
        if reading.data.task == BINARY and ["0"] in names and "0" not in self._expects.columns:
            raise InputError(
                "A lone column called 0 would be read as the score of the class 0. Pass the "
                "positive class's scores as an array."
            )
        return reading.data

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the recipe as JSON, whatever the name ends in, for `Recipe.load` and `apply`.

        Raises InputError if the file is one of the inputs.
        """
        check_outputs([Path(path)], self._files)
        text = json.dumps(self.to_dict(), indent=2, ensure_ascii=False, allow_nan=False)
        write_atomically(Path(path), text + "\n")

    def _findings(self) -> Findings:
        return Findings(
            command="recipe",
            task=self._expects.task,
            rows=0,
            labels=self._expects.labels,
            positive=self._expects.positive,
            directions={},
            results=(),
            _steps=self._steps,
            inputs=self._expects.inputs,
            _files=self._files,
        )
