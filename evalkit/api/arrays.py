"""Gather the arrays among a function's arguments into a table, and name its columns instead."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from evalkit.api.array_columns import ArrayColumns
from evalkit.errors import InputError
from evalkit.options import each
from evalkit.tables.arrays import Arrays, Block, block_of, is_array, is_pandas, lined_up
from evalkit.tables.source import Source, sources_of

Options = TypeVar("Options")

ARRAY_ARGUMENTS = (
    *("y_true", "y_pred", "proba", "id", "fold", "weight", "group"),
    *("per", "time", "query", "item", "model", "by"),
)


def refuse_positional_arrays(values: tuple[Any, ...]) -> None:
    """scikit-learn's metrics take the truth and the predictions by position."""
    if len(values) > 1 and _holds_values(values[0]) and _holds_values(values[1], names=False):
        raise InputError(
            "Arrays go by keyword, as in evalkit.score(y_true=y, y_pred=p, metrics='auc'). The "
            "first argument is a table or a file, and the second names metrics."
        )


def with_arrays_as_table(options: Options) -> Options:
    """The same request, in which every argument about a column holds that column's name."""
    given = dict(vars(options))
    if "predictions" not in given:
        return options
    if hasattr(options, "space"):
        return replace(options, **_to_blend(given))  # type: ignore[type-var]
    holder = "predictions" if given.get("data") is None else "data"
    if holder == "predictions":
        given |= _first_as_keyword(given)
    if given[holder] is None:
        changes = _alone(given)
    elif candidates := [name for name in ARRAY_ARGUMENTS if _may_be_data(given.get(name), name)]:
        changes = _beside(given, holder, candidates)
    else:
        changes = {}
    return replace(options, **given | changes)  # type: ignore[type-var]


def _holds_values(given: Any, names: bool = True) -> bool:
    """Whether this is an array or a list of values, and no table with named columns."""
    if isinstance(given, list | tuple):
        first = given[0] if given else None
        return (
            isinstance(first, int | float | np.number | np.bool_ | list)
            or (names and isinstance(first, str) and len({*map(str, given)}) < len(given))
            or (not names and isinstance(first, str) and len({*map(str, given)}) < len(given))
        )
    if not is_array(given) or hasattr(given, "columns") or hasattr(given, "schema"):
        return False
    if isinstance(given, np.ndarray):
        return not given.dtype.names
    return hasattr(given, "__array__")


def _first_as_keyword(given: Mapping[str, Any]) -> dict[str, Any]:
    """Arrays in the first argument are the predictions or, with the truth among them, a table."""
    first = given["predictions"]
    parts = list(first.values()) if isinstance(first, Mapping) else [first]
    if not any(map(_holds_values, parts)):
        return {}
    if (
        all(map(is_pandas, parts))
        and not is_array(given.get("y_true"))
        and "y_true" not in (first if isinstance(first, Mapping) else ())
    ):
        return {"predictions": _aligned_series(first)}
    if isinstance(first, Mapping) and ("y_true" in first or isinstance(given.get("y_true"), str)):
        blocks = lined_up([block_of(values, f"[{name!r}]") for name, values in first.items()])
        table = ArrayColumns(None)
        for name, block in zip(first, blocks, strict=True):
            table.add_table_column(str(name), block)
        return {"predictions": Source(table.arrays(blocks))}
    if given["y_pred"] is not None:
        raise InputError("The first argument and y_pred both hold predictions. Give only one.")
    return {"predictions": None, "y_pred": first}


def _aligned_series(given: Any) -> Any:
    if not isinstance(given, Mapping) or any(values.ndim > 1 for values in given.values()):
        return given
    blocks = lined_up([block_of(values, repr(name)) for name, values in given.items()])
    return {name: block.columns[0] for name, block in zip(given, blocks, strict=True)}


def _to_blend(given: Mapping[str, Any]) -> dict[str, Any]:
    """A blend takes a table for each model."""
    keyword = given["predictions"] is None
    first = given["y_pred" if keyword else "predictions"]
    if first is None:
        raise InputError("There is nothing to blend. Give files, frames or a dict of arrays.")
    models = first if isinstance(first, Mapping) else dict(enumerate(_several(first), 1))
    if not (keyword or all(map(_holds_values, models.values()))):
        return {}
    blocks = [block_of(values, f"y_pred[{name!r}]") for name, values in models.items()]
    ids = (
        [block_of(given["id"], "id")]
        if is_array(given["id"]) or (keyword and isinstance(given["id"], list))
        else []
    )
    if not keyword and not ids and all(map(is_pandas, models.values())):
        return {"predictions": _aligned_series(models)}
    blocks, tables = lined_up([*blocks, *ids]), {}
    for name, block in zip(models, blocks, strict=False):
        table = ArrayColumns(None)
        id_names = table.add("id", blocks[-1]) if ids else None
        table.add_table_column("y_pred", block)
        tables[name] = table.arrays(blocks)
    return {"predictions": tables, "y_pred": None, "id": id_names}


def _several(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _alone(given: Mapping[str, Any]) -> dict[str, Any]:
    data = {name: given[name] for name in ARRAY_ARGUMENTS if given.get(name) is not None}
    if not data.keys() & {"y_pred", "proba"}:
        raise InputError(
            "There are no predictions. Give a file or a frame first, or arrays by keyword, as in "
            "y_true=y, y_pred=p."
        )
    if "y_true" in given and "y_true" not in data and given["truth"] is None:
        raise InputError("There is no truth. Pass it as y_true.")
    for name in [name for name, values in data.items() if isinstance(values, str)]:
        # A column of the truth's table may be named, and so may an argument, as in by="fold".
        if given.get("truth") is None and data[name].partition("@")[0] not in data.keys() - {name}:
            raise InputError(
                f"{name}={data[name]!r} names a column, but there is no table. Give a file or a "
                "frame first, or pass the column's values."
            )
        del data[name]
    arrays, names = _gathered(data, given, None)
    return {"predictions": Source(arrays), **names}


def _may_be_data(given: Any, argument: str) -> bool:
    if isinstance(given, list | tuple):
        if any(isinstance(value, float) for value in given):
            raise InputError(
                f"Beside a table, a list for {argument} names columns. To pass values, make it an "
                f"array: {argument}=np.array(values)."
            )
        return any(map(is_array, given))
    return isinstance(given, Mapping) or is_array(given)


def _beside(given: Mapping[str, Any], holder: str, candidates: list[str]) -> dict[str, Any]:
    sources = sources_of(given[holder])
    data = {name: given[name] for name in candidates if not _are_names(given[name], sources[0])}
    if not data:
        return {name: each(given[name]) for name in candidates}
    names: dict[str, Any] = {name: each(given[name]) for name in candidates if name not in data}
    extended: list[Source] = []
    for source in sources:
        if source.path or isinstance(source.origin, Arrays):
            raise InputError(
                f"Beside a file or a dict, {next(iter(data))} takes a column's name, not its "
                "values. Pass a DataFrame as the table, or everything as arrays by keyword."
            )
        arrays, found = _gathered(data, given, source.origin)
        if extended and not found.items() <= names.items():
            raise InputError("These frames differ in their columns. Put the arrays in each.")
        names |= found
        extended.append(replace(source, origin=arrays) if arrays.columns else source)
    return {holder: extended[0] if len(extended) == 1 else extended, **names}


def _are_names(given: Any, source: Source) -> bool:
    """Names may come in an array too, as in y_pred=frame.columns[1:]."""
    listed = hasattr(given, "get_indexer") or (
        isinstance(given, np.ndarray) and given.dtype.kind in "OU"
    )
    if not listed or isinstance(source.origin, Arrays):
        return listed
    if source.path:
        return True
    header = _header(source.origin)
    return len(given) <= len(header) and len({*map(str, given)} & {*header}) == len(given)


def _header(frame: Any) -> list[str]:
    return frame.column_names if isinstance(frame, pa.Table) else [*map(str, frame.columns)]


def _gathered(
    data: Mapping[str, Any], given: Mapping[str, Any], frame: Any
) -> tuple[Arrays, dict[str, Any]]:
    """The table, and for each argument in `data` the names that take its place."""
    parts = [(name, *part) for name, values in data.items() for part in _parts(name, values)]
    blocks = [block for _, _, block in parts if isinstance(block, Block)]
    own = (
        []
        if frame is None
        else [Block("the table", [range(len(frame))], (), getattr(frame, "index", None))]
    )
    lined = lined_up([*own, *blocks])
    if not len(lined[0]):
        raise InputError(f"{lined[0].argument} is empty: it has no rows.")
    in_order, grouped = iter(lined[len(own) :]), dict[str, list[tuple[str | None, Any]]]()
    for name, key, block in parts:
        grouped.setdefault(name, []).append(
            (key, next(in_order) if isinstance(block, Block) else block)
        )
    table = ArrayColumns(frame, () if frame is None else _header(frame))
    names = table.add_arguments(grouped, given)
    return table.arrays(lined), names


def _parts(argument: str, given: Any) -> list[tuple[str | None, Block | str]]:
    """An argument's arrays, each with its key if they came in a dict. `by` may mix in names."""
    if isinstance(given, Mapping):
        if not given:
            raise InputError(f"{argument} is an empty dict.")
        return [(str(k), block_of(values, f"{argument}[{k!r}]")) for k, values in given.items()]
    if (
        argument in ("by", "id")
        and isinstance(given, list | tuple)
        and any(map(is_array, given[:9]))
    ):
        return [
            (None, part if isinstance(part, str) else block_of(part, f"{argument}[{at}]"))
            for at, part in enumerate(given)
        ]
    return [(None, block_of(given, argument))]
