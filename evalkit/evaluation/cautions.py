"""Warn where the simulation shows intervals to be less sure than their level says."""

from collections.abc import Iterator, Sequence

from evalkit.errors import counted
from evalkit.predictions import BINARY, Predictions
from evalkit.results import Notice, Row
from evalkit.stats.intervals import evidence
from evalkit.stats.slices import Slices

FEW_UNITS = 30


def interval_cautions(data: Predictions, parts: Slices, rows: Sequence[Row]) -> Iterator[Notice]:
    unit = "row" if data.groups is None else "group"
    of_class = " of the rarer class" if data.task == BINARY else ""
    if (count := evidence(data.drop_zero_weights())) < FEW_UNITS:
        yield Notice(
            "few_rows",
            f"With {counted(count, unit)}{of_class}, intervals may cover less than their level.",
        )
    elif thin := sum(evidence(part.drop_zero_weights()) < FEW_UNITS for _, part in parts):
        yield Notice(
            "few_rows",
            f"In {counted(thin, 'slice')} with under {FEW_UNITS} {unit}s{of_class}, intervals may "
            "cover less than their level.",
        )
    if bare := sum(row.value is not None and row.interval is None for row in rows):
        message = f"No interval for {counted(bare, 'value')}: too few {unit}s to resample."
        yield Notice("no_interval", message)
