"""Predictions as the DataFrames that get written: scores, labels, top classes or sets."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from evalkit.errors import InputError, listed, quoted
from evalkit.flags import Flag
from evalkit.metrics import Metric
from evalkit.predictions import BINARY, MULTILABEL, REGRESSION, Array, Output, Predictions

if TYPE_CHECKING:
    import pandas as pd

    from evalkit.reading import Reading


def depth_of(metric: Metric, data: Predictions) -> int | None:
    """How many classes a ranking metric looks at. None for any other metric."""
    if metric.needs != "ranking":
        return None
    depth = metric.name.partition("@")[2]
    return min(int(depth), len(data.labels)) if depth.isdigit() else len(data.labels)


def top_classes(data: Predictions, output: Output, count: int) -> Array:
    """Each row's best classes, as in "b a c". The earlier class wins a tie, as in metrics."""
    scores = output.scores
    if data.task == BINARY:
        scores = np.stack([float(output.probabilities) - scores, scores], axis=1)
    if scores.ndim == 1 or data.targets:
        raise InputError(
            f"{Flag('--top')} lists classes by their scores, and this recipe predicts numbers."
        )
    if count > 1 and (spaced := [label for label in data.labels if len(label.split()) > 1]):
        raise InputError(
            f"The top classes are separated by spaces, and the class {quoted(spaced[0])} has one "
            f"of its own. Rename the class, or write the scores, without {Flag('--top')} and "
            f"{Flag('--like')}."
        )
    order = np.argsort(-scores, axis=1, kind="stable")[:, :count]
    names = np.array(data.labels, dtype=object)[order]
    return np.array([" ".join(row) for row in names.tolist()], dtype=object)


@lru_cache(maxsize=64)
def label_values(labels: tuple[str, ...]) -> Array:
    """The labels as integers or booleans where those would be written the same; else as text."""
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label) for label in labels):
        return np.array(list(map(int, labels)))
    if set(labels) <= {"True", "False"}:
        return np.array([label == "True" for label in labels])
    return np.array(labels, dtype=object)


def output_array(data: Predictions, positive: str | None, output: Output) -> Array:
    """Labels, or scores with a column a class unless one class is the positive one."""
    values = output.scores if output.decisions is None else output.decisions
    if output.decisions is not None and data.task != MULTILABEL:
        return label_values(data.labels)[values]
    if data.task == BINARY and positive is None:
        return np.stack([float(output.probabilities) - values, values], axis=1)
    return values


def output_columns(
    reading: "Reading", output: Output, model: str | None = None
) -> dict[str, Array]:
    """`y_pred`, or a column a class. A `model`'s name takes its place, or prefixes the classes."""
    data, values = reading.data, output_array(reading.data, reading.positive, output)
    if values.ndim == 1:
        return {model or "y_pred": values}
    names = class_column_names(data, [*reading.id_names, *reading.time], model)
    return {name: values[:, at] for at, name in enumerate(names)}


def class_column_names(
    data: Predictions, keys: Iterable[str], model: str | None = None
) -> list[str]:
    """A name for each class or target, which keeps clear of the columns that name a row."""
    # A prediction of the target y_true_0 must not be taken for its truth.
    names = data.labels or [target.removeprefix("y_true_") for target in data.targets]
    roles = {"id", "fold", "weight", "sample_weight", "y_true", *keys}
    clash = roles.intersection(names)
    clash |= set(data.targets).difference(names)
    prefix = f"{model}_" if model else "y_pred_" if clash else ""
    return [prefix + name for name in names]


def region_columns(data: Predictions, output: Output) -> dict[str, Array]:
    """After a conformal step: `set`, or `low` and `high`, which several targets have each.

    Otherwise any quantiles, as q10 or, if some level is under 1%, as q0.1.
    """
    if (region := output.region) is None:
        if (quantiles := output.quantiles) is None:
            return {}
        unit = 100 if quantiles.levels[0] >= 0.01 else 1
        return {f"q{unit * level:.10g}": quantiles.at(level) for level in quantiles.levels}
    if region.dtype == bool:
        return {"set": _set_texts(region, data.labels)}
    if not data.targets:
        return {"low": region[:, 0], "high": region[:, 1]}
    return {
        f"{end}_{target.removeprefix('y_true_')}": region[:, at, side]
        for at, target in enumerate(data.targets)
        for side, end in enumerate(("low", "high"))
    }


def with_regions(columns: dict[str, Array], reading: "Reading", output: Output) -> dict[str, Array]:
    added = region_columns(reading.data, output)
    has_point = any(model.point_places for model in reading.schema.models)
    if output.quantiles and output.region is None and not has_point:
        # No model gave a point or a median, and the middle that stood in for one is no forecast.
        columns = {name: values for name, values in columns.items() if name != "y_pred"}
    if taken := added.keys() & {*columns, *reading.ids, *reading.time}:
        raise InputError(
            f"{Flag('--coverage')} would write a second column {listed(taken)}. Rename it."
        )
    return columns | added


def _set_texts(members: Array, labels: tuple[str, ...]) -> Array:
    """Each row's set as text such as "a c", or as a JSON list if any class name has a space."""
    packed = np.ascontiguousarray(np.packbits(members, axis=1))
    # Many rows have the same set, so the text of each different set is made only once.
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
    names = np.array(labels, dtype=object)
    sets = [names[members[row]].tolist() for row in firsts]
    spaced = any(label.split() != [label] for label in labels)
    texts = [json.dumps(each, ensure_ascii=False) if spaced else " ".join(each) for each in sets]
    return np.array(texts, dtype=object)[codes]


def context_columns(data: Predictions) -> dict[str, Array]:
    """The truth, folds and weights, so that another command can read the file by itself."""
    columns = {}
    if data.truth.ndim == 1:
        regression = data.task == REGRESSION
        columns["y_true"] = data.truth if regression else label_values(data.labels)[data.truth]
    if data.folds:
        columns["fold"] = label_values(data.folds.names)[data.folds.codes]
    if data.weights is not None:
        columns["sample_weight"] = data.weights
    return columns


def frame_of(reading: "Reading", columns: dict[str, Any]) -> "pd.DataFrame":
    """The id and the time, if there are any, and then the columns."""
    import pandas as pd

    ids = {name: id_values(values) for name, values in {**reading.ids, **reading.time}.items()}
    # Times that were given as the column `fold` must not give way to the blocks made from them.
    times = {name: ids[name] for name in reading.time if name == "fold"}
    return pd.DataFrame(ids | columns | times, index=reading.index)


def id_values(ids: Any) -> Any:
    return ids.to_pandas().array if hasattr(ids, "to_pandas") else ids
