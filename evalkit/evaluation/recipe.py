"""A recipe as users hold it: it predicts, shows its steps and saves itself."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evalkit.evaluation.shown import Shown
from evalkit.files import check_outputs, write_atomically
from evalkit.options import Labels
from evalkit.predictions import Array
from evalkit.results import Findings
from evalkit.steps.recipe import StoredRecipe


@dataclass(frozen=True, repr=False)
class Recipe(StoredRecipe, Shown):
    """Steps fitted on all rows. `evalkit.apply(recipe, predictions)` replays them."""

    _files: tuple[Path, ...] = field(default=(), compare=False)
    """Those that it was fitted on, which nothing may be saved over."""

    def predict(self, predictions: Any, *, labels: Labels | None = None) -> Array:
        """The new predictions as an array, from an array, a dict of them by model, or a table.

        `labels` gives the class of each column, if their order is not as when fitted.
        """
        from evalkit.api.predict import predict

        return predict(self, predictions, labels)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the recipe as JSON, for `Recipe.load` and `evalkit apply`.

        A name that ends in .md, .html, .xml, .png or .svg gets a description, which cannot be
        loaded. Raises InputError if the file is one of the inputs.
        """
        from evalkit.report.formats import SUFFIXES

        path = Path(path)
        if path.suffix.lower() in SUFFIXES - {".json"}:
            super().save(path)
        else:
            check_outputs([path], self._files)
            text = json.dumps(self.to_dict(), indent=2, ensure_ascii=False, allow_nan=False)
            write_atomically(path, text + "\n")

    def _findings(self) -> Findings:
        return Findings(
            command="recipe",
            task=self._expects.task,
            rows=0,
            labels=self._expects.labels,
            positive=self._expects.positive,
            directions={},
            results=(),
            steps=tuple(step.to_dict() for step in self._steps),
            inputs=self._expects.inputs,
            _weights=next((step.member_weights for step in self._steps if step.member_weights), {}),
            _files=self._files,
        )
