"""Tell probabilities from raw scores, and refuse what should be one and is not."""

from collections.abc import Sequence

import numpy as np

from evalkit.errors import InputError, listed
from evalkit.predictions import Array
from evalkit.tables.column import Column

_OVERSHOOT = 1e-6  # float32 arithmetic gives 1.0000001


def in_unit_range(scores: Array, columns: Sequence[Column], needed_by: str | None) -> Array | None:
    """The scores if they lie from 0 to 1. Otherwise None or, if they are `needed_by`, an error."""
    lowest, highest = scores.min(), scores.max()
    if lowest >= 0 and highest <= 1:
        return scores
    if lowest >= -_OVERSHOOT and highest <= 1 + _OVERSHOOT:
        return scores.clip(0, 1)
    if needed_by:
        _refuse_outside(scores, columns, needed_by)
    return None


def _refuse_outside(scores: Array, columns: Sequence[Column], needed_by: str) -> None:
    outside = (scores < -_OVERSHOOT) | (scores > 1 + _OVERSHOOT)
    row, at = np.argwhere(outside.reshape(len(scores), -1))[0]
    way_out = (
        "Divide percentages by 100"
        if scores.min() >= 0 and 10 < scores.max() <= 100
        else "Correct the cell, or turn raw scores into probabilities with `evalkit calibrate`"
    )
    columns[at].fail(
        int(row), f"{{}} is not a probability from 0 to 1, which {needed_by} needs. {way_out}."
    )


def normalised(scores: Array, columns: Sequence[Column]) -> Array:
    """Class probabilities that sum to 1 up to the file's rounding, made to sum to 1."""
    sums = scores.sum(axis=1)
    gaps = np.abs(sums - 1)
    if gaps.max() <= 1e-12:
        return scores
    if (wrong := gaps > _rounding(scores) + 1e-12).any():
        row = int(wrong.argmax())
        raise InputError(
            f"{columns[0].locate(row)}: the class probabilities sum to {sums[row]:.6g}, not 1, in "
            f"{listed(column.name for column in columns)}. Add any missing class's column, or "
            "divide each row by its sum. If these are separate models, name them with --y-pred."
        )
    return scores / np.where(gaps > 1e-12, sums, 1)[:, None]


def _rounding(scores: Array) -> float:
    """How far rounding to the decimals in use could move a row's sum."""
    sample = scores[:1000]
    # Below two decimals a sum like 0.9 is more likely a mistake than rounding.
    decimals = next((d for d in range(2, 7) if np.allclose(sample.round(d), sample, 0, 1e-9)), 7)
    # The floor covers float16, and rounding to significant digits.
    return float(np.clip(scores.shape[1] * 0.5 * 10.0**-decimals, 2e-3, 0.1))
