"""Tell arrays from names and tables among a function's arguments, and line the arrays up."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from evalkit.errors import InputError
from evalkit.options import each, split_names
from evalkit.reading.arrays.columns import ArrayColumns, Parts
from evalkit.tables.arrays import (
    Arrays,
    Block,
    aligned_by_index,
    as_frame,
    block_of,
    header_of,
    is_array,
    is_pandas,
)
from evalkit.tables.source import Source, lists_runs, sources_of

ARRAY_ARGUMENTS = (
    *("y_true", "y_pred", "proba", "quantiles", "value", "id", "fold", "weight", "group"),
    *("per", "strata", "time", "series", "query", "item", "model", "by"),
)


def quantiles_by_level(given: Mapping[str, Any]) -> dict[str, Any]:
    """A list of levels names the columns of a matrix, as in y_pred=q, quantiles=[0.1, 0.9]."""
    levels: Any = given.get("quantiles")
    if not _is_values(levels) or given["y_pred"] is None:
        return {}
    columns = block_of(given["y_pred"], "y_pred").columns if _is_values(given["y_pred"]) else []
    if np.ndim(levels) != 1 or not len(columns) == len(levels) == len({*levels}):
        raise InputError(
            "A list for quantiles gives a different level for each column of the array y_pred. "
            "Or give each level its values, as in quantiles={0.1: low, 0.9: high}."
        )
    return {"y_pred": None, "quantiles": dict(zip(map(str, levels), columns, strict=True))}


def arrays_as_table(given: Mapping[str, Any]) -> dict[str, Any]:
    """Gather arrays that came with no table. A list then holds data, not names of columns."""
    named = {name: given[name] for name in ARRAY_ARGUMENTS if given.get(name) is not None}
    if not named.keys() & {"y_pred", "proba", "quantiles", "value"}:
        raise InputError(
            "There are no predictions. Give a file or a frame first, or arrays by keyword, as in "
            "y_true=y, y_pred=p."
        )
    if (
        "y_true" in given
        and "recipe" not in given
        and named.keys().isdisjoint(("y_true", "value"))
        and given["truth"] is None
    ):
        raise InputError("There is no truth. Pass it as y_true.")
    data = {name: values for name, values in named.items() if not isinstance(values, str)}
    for name, column in named.items():
        # A column of the truth's table may be named, and so may another array, as in by="fold".
        elsewhere = given.get("truth") is not None and name not in ("y_pred", "proba")
        if name not in data and not elsewhere and column.partition("@")[0] not in data:
            raise InputError(
                f"{name}={column!r} names a column, but there is no table. Give a file or a "
                "frame first, or pass the column's values."
            )
    if isinstance(data.get("value"), Mapping):
        return _table_for_each_model(data, given)
    arrays, names = _gathered(data | _price_arrays(given), given, None)
    return {"predictions": Source(arrays), **names}


def _table_for_each_model(data: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """A dict of values is by model, as one of predictions is. Each has an array, or several."""
    sources, names = [], dict[str, Any]()
    for model, values in data["value"].items():
        several = isinstance(values, Mapping) or np.ndim(values) > 1
        own = values if several else {"value": values}
        arrays, found = _gathered({**data, "value": own}, given, None)
        sources.append(Source(arrays, str(model)))
        names = found | names
    return {"predictions": sources, **names}


def add_arrays_to_tables(given: Mapping[str, Any], holder: str) -> dict[str, Any]:
    """Add the arrays to each table in the argument `holder`."""
    candidates = [name for name in ARRAY_ARGUMENTS if _may_be_data(given.get(name), name)]
    prices = _price_arrays(given)
    if not candidates and not prices:
        return {}
    sources = sources_of(given[holder])
    names = {name: each(given[name]) for name in candidates if _are_names(given[name], sources[0])}
    data = {name: given[name] for name in candidates if name not in names} | prices
    for at, source in enumerate(sources if data else ()):
        if source.path or isinstance(source.origin, Arrays):
            raise InputError(
                f"Beside a {'file' if source.path else 'dict'}, {next(iter(data))} takes a "
                "column's name, not its values. Pass a frame, or every array by keyword."
            )
        arrays, found = _gathered(data, given, as_frame(source.origin))
        if at and not found.items() <= names.items():
            raise InputError("These frames differ in their columns. Put the arrays in each.")
        names |= found
        sources[at] = replace(source, origin=arrays) if arrays.columns else source
    # A stream can be read only once, so its table replaces the argument. A path, such as that of a
    # YAML file, must stay as it was given.
    return names if any(source.path for source in sources) else {holder: sources, **names}


def _price_arrays(given: Mapping[str, Any]) -> dict[str, Any]:
    """The part of `cost` that has a price for each row, if any does."""
    cost = given["cost"] if isinstance(given.get("cost"), Mapping) else {}
    arrays = {cell: price for cell, price in cost.items() if np.ndim(price)}
    return {"cost": arrays} if arrays else {}


def _may_be_data(given: Any, argument: str) -> bool:
    if argument == "quantiles" and isinstance(given, Mapping):
        return not all(isinstance(column, str) for column in given.values())
    if not isinstance(given, list | tuple):
        return isinstance(given, Mapping) or is_array(given)
    repeats = len(given) > 2 and 2 * len({*map(str, given[:100])}) <= len(given[:100])
    if repeats or any(isinstance(value, float | list) for value in given):
        raise InputError(
            f"Beside a table, a list for {argument} names columns. To pass values, make it an "
            f"array: {argument}=np.array(values)."
        )
    return any(map(is_array, given))


def _are_names(given: Any, source: Source) -> bool:
    """Names may come in an array too, as in y_pred=frame.columns[1:]."""
    text = isinstance(given, np.ndarray) and given.dtype.kind in "OU" and given.ndim == 1
    if not (text or hasattr(given, "get_indexer")):
        return False
    if source.path:
        return len({*given}) == len(given)
    header = header_of(as_frame(source.origin))
    return len(given) <= len(header) and len({*map(str, given)} & {*header}) == len(given)


def _gathered(
    data: Mapping[str, Any], given: Mapping[str, Any], frame: Any
) -> tuple[Arrays, dict[str, Any]]:
    """The table, and for each argument in `data` the names that take its place."""
    parts = {name: _parts(name, values) for name, values in data.items()}
    blocks = [block for own in parts.values() for _, block in own if isinstance(block, Block)]
    if frame is not None:
        index = frame.index if is_pandas(frame) else None
        blocks.insert(0, Block("the table", [range(len(frame))], index=index))
    lined = dict(zip(blocks, aligned_by_index(blocks), strict=True))
    parts = {name: [(key, lined.get(b, b)) for key, b in own] for name, own in parts.items()}
    table = ArrayColumns(frame)
    names = table.add_arguments(parts, given)
    return table.arrays(blocks), names


def _parts(argument: str, given: Any) -> Parts:
    if isinstance(given, Mapping):
        if not given:
            raise InputError(f"{argument} is an empty dict.")
        return [(str(k), block_of(values, f"{argument}[{k!r}]")) for k, values in given.items()]
    several = isinstance(given, list | tuple) and any(map(is_array, given[:10]))
    if several and argument in ("by", "id"):
        return [
            (None, part if isinstance(part, str) else block_of(part, f"{argument}[{at}]"))
            for at, part in enumerate(given)
        ]
    return [(None, block_of(given, argument))]


def refuse_positional_arrays(values: tuple[Any, ...]) -> None:
    """Explain the mistake in `score(y, p)`, which is how scikit-learn's metrics are called."""

    def holds_values(given: Any) -> bool:
        # A list of text that repeats a word holds classes: no file or metric is named twice.
        listed = isinstance(given, list) and all(isinstance(name, str) for name in given)
        return len({*given}) < len(given) if listed else _is_values(given)

    if len(values) > 1 and all(map(holds_values, values[:2])):
        raise InputError(
            "Arrays go by keyword, as in evalkit.score(y_true=y, y_pred=p, metrics='auc'). The "
            "first argument is a table or a file, and the second names metrics."
        )


def arrays_from_first_argument(given: Mapping[str, Any]) -> dict[str, Any]:
    """The arrays are the predictions or, with the truth among them, the columns of a table."""
    first = given["predictions"]
    arrays = _arrays_in(first)
    value = each(given["value"]) if isinstance(given.get("value"), str | list | tuple) else []
    names_values = bool(arrays and value) and not arrays.keys().isdisjoint(
        split_names(value, arrays)
    )
    if arrays and len(value) == 1 and not names_values:
        return {"predictions": None, "value": {m: {value[0]: own} for m, own in arrays.items()}}
    if (
        isinstance(first, Mapping)
        and arrays
        and (names_values or _names_truth(first, given.get("y_true")))
    ):
        blocks = aligned_by_index([block_of(values, repr(name)) for name, values in arrays.items()])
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
    blocks, tables = (
        aligned_by_index(blocks + ([block_of(given["id"], "id")] if has_ids else [])),
        {},
    )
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
    """Reorder a pandas `truth` to the index of the predictions, unless an id will join them."""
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
    aligned_by_index([rows, block_of(truth, "truth")])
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
    if isinstance(given, Mapping) and not any(map(lists_runs, given.values())):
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
    aligned_by_index([block_of(values, repr(name)) for name, values in series.items()])
    index = next(iter(series.values())).index
    return {name: s if s.index.equals(index) else s.loc[index] for name, s in series.items()}
