"""A recipe's predictions as an array."""

from functools import partial
from typing import Any

from evalkit.api.apply import read_for_recipe
from evalkit.api.arrays import call_with_table
from evalkit.api.signatures import ApplyOptions
from evalkit.evaluation.frames import output_array
from evalkit.evaluation.recipe import Recipe
from evalkit.options import Labels
from evalkit.predictions import Array
from evalkit.steps.base import apply_steps


def predict(recipe: Recipe, predictions: Any, labels: Labels | None) -> Array:
    # A list is data here, where `apply` would take it for a list of files.
    if isinstance(predictions, list | tuple):
        options = ApplyOptions(recipe, y_pred=predictions, labels=labels)
    else:
        options = ApplyOptions(recipe, predictions, labels=labels)
    reading = call_with_table(partial(read_for_recipe, recipe), options)
    return output_array(reading, apply_steps(recipe._steps, reading.data)).copy()
