"""Values that are given in Python: what counts as an array, and how arrays are lined up."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from evalkit.errors import InputError, counted, quoted
from evalkit.predictions import Array

_PROTOCOLS = ("__array__", "__arrow_c_stream__", "__arrow_c_array__", "toarray")


@dataclass(frozen=True, eq=False)
class Block:
    """The values of one argument. Each column is a NumPy array, a Series or a chunked array."""

    argument: str
    """As the user would write it, such as y_pred['lr']."""
    columns: Sequence[Any]
    names: Sequence[str] = ()
    """Those of a Series or of a frame's columns, if they have any."""
    index: Any = None

    def __len__(self) -> int:
        return len(self.columns[0])

    @property
    def wide(self) -> bool:
        return len(self.columns) > 1


@dataclass(frozen=True)
class Arrays:
    """Columns that make a table, alone or beside a frame."""

    columns: Mapping[str, Any]
    models: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The columns of each model that an argument gave."""
    positional: frozenset[str] = frozenset()
    """The models whose columns have no names of their own."""
    index: Any = None
    frame: Any = None


def is_array(given: Any) -> bool:
    """Whether a value has an array protocol. NumPy's scalars and strings do not count."""
    if given is None or isinstance(given, str | np.generic | os.PathLike):
        return False
    return any(hasattr(type(given), protocol) for protocol in _PROTOCOLS)


def is_pandas(given: Any) -> bool:
    return hasattr(type(given), "iloc")


def plain_numbers(values: Any) -> Array | None:
    """A column that is held as NumPy's integers, float32 or float64."""
    kind = getattr(values, "dtype", None)
    if not (isinstance(kind, np.dtype) and kind.isnative) or np.ma.isMaskedArray(values):
        return None
    if kind.kind not in "iu" and kind.char not in "fd":
        return None
    return values.to_numpy() if is_pandas(values) else values


def as_frame(table: Any, unnamed: str = "y_pred") -> Any:
    """A Series as a frame. pandas would call a nameless one 0, which reads as the class 0."""
    if not is_pandas(table) or table.ndim == 2:
        return table
    return table.to_frame(unnamed if table.name is None else table.name)


def header_of(table: Any) -> list[str]:
    """The names of the columns of a table in memory."""
    if isinstance(table, np.ndarray):
        return list(table.dtype.names or ())
    return table.column_names if isinstance(table, pa.Table) else [*map(str, table.columns)]


def from_stream(given: Any) -> Any:
    """A table if the stream has named columns, and else one chunked array."""
    try:
        if isinstance(given, pa.Table):
            return given
        if hasattr(given, "__arrow_c_stream__"):
            values = pa.chunked_array(_in_arrow_types(given))
        else:
            values = pa.chunked_array([pa.array(given)])
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read the {type(given).__name__}: {error}") from None
    if not pa.types.is_struct(values.type):
        return values
    return pa.Table.from_arrays(values.flatten(), [column.name for column in values.type])


def _in_arrow_types(given: Any) -> Any:
    """Polars has types that Arrow lacks, and one such column would refuse all. They become text."""
    if not type(given).__module__.startswith("polars."):
        return given
    if hasattr(given, "get_columns"):
        return given.with_columns(map(_in_arrow_types, given.get_columns()))
    if not re.search("Int128|Object", str(given.dtype)):
        return given
    cells = [None if cell is None else str(cell) for cell in given.to_list()]
    return type(given)(given.name, cells, dtype=str)


def block_of(given: Any, argument: str) -> Block:
    """An argument's columns, which share its memory."""
    if is_pandas(given):
        if given.ndim == 1:
            names = [] if given.name is None else [str(given.name)]
            return Block(argument, [given], names, given.index)
        columns = [given.iloc[:, at] for at in range(given.shape[1])]
        numbered = list(given.columns) == list(range(len(columns)))
        block = Block(argument, columns, [] if numbered else [*map(str, given)], given.index)
    elif hasattr(given, "__arrow_c_stream__") or hasattr(given, "__arrow_c_array__"):
        values = from_stream(given)
        if isinstance(values, pa.Table):
            block = Block(argument, values.columns, values.column_names)
        elif _is_matrix(values):
            flat = values.combine_chunks().flatten().to_numpy(zero_copy_only=False)
            block = Block(argument, list(flat.reshape(len(values), values.type.list_size).T))
        else:
            block = Block(argument, [values], [*filter(None, [getattr(given, "name", "")])])
    else:
        array = _as_numpy(given, argument)
        if fields := array.dtype.names:
            block = Block(argument, [array[name] for name in fields], fields)
        else:
            block = Block(argument, [array] if array.ndim == 1 else list(array.T))
    if not block.columns:
        raise InputError(f"{argument} has no columns.")
    return block


def _is_matrix(values: Any) -> bool:
    """Whether a column is fixed-size lists of floats, as Polars stores a 2-D array."""
    rows_alike = pa.types.is_fixed_size_list(values.type) and not values.null_count
    return rows_alike and pa.types.is_floating(values.type.value_type)


def _as_numpy(given: Any, argument: str) -> Any:
    if hasattr(given, "toarray"):
        given = given.toarray()
    if isinstance(given, list | tuple):
        array = _from_list(given)
    else:
        try:
            array = given if np.ma.isMaskedArray(given) else np.asarray(given)
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"{argument} cannot be made a NumPy array: {error}") from None
    if array.ndim == 0:
        raise InputError(
            f"{argument} must be an array, a list or a Series with a value for each row, not "
            f"{type(given).__name__}."
        )
    if array.ndim > 2:
        raise InputError(
            f"{argument} has the shape {array.shape}. It needs a row for each observation, and "
            "one or two dimensions."
        )
    return array


def _from_list(given: Sequence[Any]) -> Any:
    try:
        array = np.asarray(given)
    except ValueError:
        # The rows are lists of different lengths.
        return np.fromiter(given, object, len(given))
    # Among text, NumPy would turn a NaN into the word nan.
    return np.array(given, object) if array.dtype.kind == "U" else array


def aligned_by_index(blocks: Sequence[Block]) -> list[Block]:
    """The blocks in the row order of the first that has an index."""
    first = blocks[0]
    if not len(first):
        raise InputError(f"{first.argument} is empty: it has no rows.")
    for block in blocks:
        if len(block) != len(first):
            raise InputError(
                f"{first.argument} has {counted(len(first), 'row')} and {block.argument} has "
                f"{len(block):,}. Each needs one for every observation."
            )
    indexed = [block for block in blocks if block.index is not None]
    if all(block.index.equals(indexed[0].index) for block in indexed[1:]):
        return list(blocks)
    aligned = [block if block.index is None else _aligned(block, indexed[0]) for block in blocks]
    if bare := [block.argument for block in blocks if block.index is None]:
        other = next(block for block in indexed if not block.index.equals(indexed[0].index))
        raise InputError(
            f"{indexed[0].argument} and {other.argument} have their index in different orders, "
            f"and {bare[0]} has no index to say which it follows. Make it a Series too."
        )
    return aligned


def _aligned(block: Block, first: Block) -> Block:
    if block.index.equals(first.index):
        return block
    problem = "some labels repeat"
    if first.index.is_unique and block.index.is_unique:
        rows = block.index.get_indexer(first.index)
        if rows.min() >= 0:
            return replace(block, columns=[c.iloc[rows] for c in block.columns], index=first.index)
        problem = f"{block.argument} lacks {quoted(first.index[rows.argmin()])}"
    raise InputError(
        f"{first.argument} and {block.argument} cannot be aligned: each has its own index, and "
        f"{problem}. If the rows are in the same order, pass .to_numpy() of one."
    )
