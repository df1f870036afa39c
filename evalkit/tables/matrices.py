"""Matrices of scores, which are saved row by row and read column by column."""

import numpy as np

from evalkit.parallel import row_blocks, thread_map
from evalkit.predictions import Array

_FEW_COLUMNS = 100
_TYPED_DECIMALS = 6


def columns_of(matrix: Array) -> Array:
    """The transpose. That of a wide matrix of floats is a copy, with each column in one piece."""
    if matrix.shape[1] <= _FEW_COLUMNS or matrix.dtype.kind != "f":
        return matrix.T
    # A float32 is read as the shortest decimal that gives it back, so that 0.7 reaches a cut of
    # 0.7. That is slow, and a network's unrounded output has no such decimals to recover.
    sample = matrix[:: len(matrix) // 100 + 1]
    with np.errstate(all="ignore"):
        rounded = sample.astype(float).round(_TYPED_DECIMALS).astype(matrix.dtype) == sample
    widened = matrix.itemsize == 4 and not (rounded | np.isnan(sample)).all()
    columns = np.empty(matrix.shape[::-1], float if widened else matrix.dtype)

    def copy(rows: slice) -> None:
        columns[:, rows] = matrix[rows].T

    list(thread_map(copy, row_blocks(*matrix.shape), len(matrix)))
    return columns
