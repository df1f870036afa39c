"""Arrays that are given where a table is expected."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from evalkit.errors import InputError
from evalkit.reading.arrays.columns import ArrayColumns
from evalkit.tables.arrays import Arrays, Block, block_of, is_array, is_pandas, lined_up
from evalkit.tables.source import Source


def refuse_positional_arrays(values: tuple[Any, ...]) -> None:
    """scikit-learn's metrics take the truth and the predictions by position."""

    def holds_values(given: Any) -> bool:
        # A list of text that repeats a word holds classes: no file or metric is named twice.
        listed = isinstance(given, list) and all(isinstance(name, str) for name in given)
        return len({*given}) < len(given) if listed else _is_values(given)

    if len(values) > 1 and all(map(holds_values, values[:2])):
        raise InputError(
            "Arrays go by keyword, as in evalkit.score(y_true=y, y_pred=p, metrics='auc'). The "
            "first argument is a table or a file, and the second names metrics."
        )


def sorted_out(given: Mapping[str, Any]) -> dict[str, Any]:
    """The arrays are the predictions or, with the truth among them, the columns of a table."""
    first = given["predictions"]
    arrays = _arrays_in(first)
    if isinstance(first, Mapping) and arrays and _names_truth(first, given.get("y_true")):
        blocks = lined_up([block_of(values, repr(name)) for name, values in arrays.items()])
        table = ArrayColumns()
        for name, block in zip(arrays, blocks, strict=True):
            table.add_table_column(name, block)
        return {"predictions": Source(table.arrays(blocks))}
    if not arrays and not _is_values(first):
        return {}
    if all(map(is_pandas, arrays.values() or [first])) and not is_array(given.get("y_true")):
        # A Series is a table of one column, whose name and index count.
        return {"predictions": _aligned(arrays)} if arrays else {}
    if given["y_pred"] is not None:
        raise InputError("The first argument and y_pred both hold predictions. Give only one.")
    return {"predictions": None, "y_pred": arrays or first}


def blend_tables(given: Mapping[str, Any]) -> dict[str, Any]:
    """A blend takes a table for each model."""
    by_keyword = given["predictions"] is None
    models = _arrays_in(given["y_pred" if by_keyword else "predictions"])
    if by_keyword and not models:
        raise InputError("There is nothing to blend. Give files, frames or a dict of arrays.")
    has_ids = _is_values(given["id"]) or (by_keyword and isinstance(given["id"], list))
    if not models:
        return {}
    if not (by_keyword or has_ids) and all(map(is_pandas, models.values())):
        return {"predictions": _aligned(models)}
    blocks = [block_of(values, repr(name)) for name, values in models.items()]
    blocks, tables = lined_up(blocks + ([block_of(given["id"], "id")] if has_ids else [])), {}
    for name, block in zip(models, blocks, strict=False):
        table = ArrayColumns()
        ids = table.add("id", blocks[-1]) if has_ids else None
        table.add_table_column("y_pred", block)
        tables[name] = table.arrays(blocks)
    if len({frozenset(each.columns) for each in tables.values()}) > 1:
        raise InputError("The arrays to blend must all have the same columns.")
    predicted = [name for name in table.columns if name not in (ids or ())]
    return {"predictions": tables, "y_pred": predicted, "id": ids}


def with_aligned_truth(asked: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Unless ids join them, a Series and its `truth` are paired by their indexes."""
    truth: Any = given.get("truth")
    first: Any = given["predictions"]
    if not is_pandas(truth) or asked["id"] is not None or any(truth.index.names):
        return {}
    first = next(iter(first.values()), None) if isinstance(first, Mapping) else first
    first = first.origin if isinstance(first, Source) else first
    if not (is_pandas(first) or isinstance(first, Arrays)) or first.index is None:
        return {}
    if truth.ndim == getattr(first, "ndim", 1) == 2:
        return {}
    rows = Block("y_pred", [first.index], index=first.index)
    lined_up([rows, block_of(truth, "truth")])
    return {} if truth.index.equals(first.index) else {"truth": truth.loc[first.index]}


def _is_values(given: Any) -> bool:
    """Whether this is an array or a list of numbers, and no table with named columns."""
    if isinstance(given, list | tuple):
        return bool(given) and isinstance(given[0], int | float | np.generic | list)
    if isinstance(given, np.ndarray):
        return not given.dtype.names
    return is_array(given) and hasattr(given, "__array__") and not hasattr(given, "columns")


def _arrays_in(given: Any) -> dict[str, Any]:
    """The arrays of a dict, or those of a list by their place. Tables and files give none."""
    if isinstance(given, Mapping):
        if any(isinstance(each, list | tuple) or _is_values(each) for each in given.values()):
            return {str(name): values for name, values in given.items()}
    elif isinstance(given, list | tuple) and given and is_array(given[0]):
        several = len(given) > 1 or not is_pandas(given[0])
        if several and all(map(_is_values, given)):
            return {str(place): values for place, values in enumerate(given, 1)}
    return {}


def _names_truth(columns: Mapping[str, Any], y_true: Any) -> bool:
    return "y_true" in columns if y_true is None else isinstance(y_true, str) and y_true in columns


def _aligned(series: Mapping[str, Any]) -> dict[str, Any]:
    lined_up([block_of(values, repr(name)) for name, values in series.items()])
    index = next(iter(series.values())).index
    return {name: s if s.index.equals(index) else s.loc[index] for name, s in series.items()}
