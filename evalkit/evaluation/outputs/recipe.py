"""A recipe as users hold it: it predicts, shows its steps and saves itself."""

import json
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from evalkit.errors import InputError
from evalkit.evaluation.outputs.frames import output_array
from evalkit.evaluation.outputs.shown import Shown
from evalkit.files import check_outputs, protect, write_atomically
from evalkit.findings import Findings
from evalkit.flags import with_python_names
from evalkit.options import Columns, FileFormat, Labels, Names
from evalkit.predictions import BINARY, Array
from evalkit.reading.arrays import as_tables
from evalkit.reading.new_rows import read_for_recipe
from evalkit.steps.base import apply_steps
from evalkit.steps.recipe import StoredRecipe


@dataclass(frozen=True, repr=False)
class Recipe(StoredRecipe, Shown):
    """Steps fitted on all rows. `evalkit.apply(recipe, predictions)` replays them."""

    _files: tuple[Path, ...] = field(default=(), compare=False)
    """Those that it was fitted on or loaded from, which nothing may be saved over."""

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
    ) -> Array:
        """The new predictions as an array, from an array, a dict of them by model, or a table.

        `labels` gives the class of each column, if their order is not as when fitted, and `scale`
        what the scores are, if not what they were then. `accept` names doubts that were checked.
        """
        with with_python_names({"labels": labels, "scale": scale, "accept": accept}):
            return self._predict(predictions, labels, scale, accept)

    def _predict(
        self, predictions: Any, labels: Labels | None, scale: str | None, accept: Names | None
    ) -> Array:
        # A list is data here, where `apply` would take it for a list of files.
        holder = "y_pred" if isinstance(predictions, list | tuple) else "predictions"
        given = {"predictions": None, "y_pred": None, "labels": labels, holder: predictions}
        given |= as_tables(given)
        tables = given.pop("predictions")
        columns, layout = Columns(**given, scale=scale), FileFormat(accept=accept)
        reading = read_for_recipe(tables, columns, layout, self._expects)
        names = [[place.name for place in model.places] for model in reading.schema.models]
        if reading.data.task == BINARY and ["0"] in names and "0" not in self._expects.columns:
            raise InputError(
                "A lone column called 0 would be read as the score of the class 0. Pass the "
                "positive class's scores as an array."
            )
        return output_array(reading, apply_steps(self._steps, reading.data)).copy()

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
