"""Notices about values that should not be trusted as they stand."""

from collections.abc import Iterable, Iterator, Sequence

from evalkit.errors import counted
from evalkit.predictions import BINARY, Predictions
from evalkit.results import Notice, Row
from evalkit.stats.intervals import evidence
from evalkit.stats.slices import Slices

FEW_UNITS = 30


def interval_cautions(data: Predictions, parts: Slices, rows: Sequence[Row]) -> Iterator[Notice]:
    """Warn where the simulation shows intervals to be less sure than their level says."""
    unit = "row" if data.groups is None else "group"
    of_class = " of the rarer class" if data.task == BINARY else ""
    if (count := evidence(data.drop_zero_weights())) < FEW_UNITS:
        yield Notice(
            "few_rows",
            f"With {counted(count, unit)}{of_class}, intervals may cover less than their level.",
        )
    elif small := sum(evidence(part.drop_zero_weights()) < FEW_UNITS for _, part in parts):
        yield Notice(
            "few_rows",
            f"In {counted(small, 'slice')} with under {FEW_UNITS} {unit}s{of_class}, intervals may "
            "cover less than their level.",
        )
    if missing := sum(row.value is not None and row.interval is None for row in rows):
        message = f"No interval for {counted(missing, 'value')}: too few {unit}s to resample."
        yield Notice("no_interval", message)


def inverted_scores(rows: Iterable[Row]) -> Iterator[Notice]:
    """An AUC far below a coin's usually means that the wrong class is taken for positive."""
    floors = {"auc": 0.4, "gini": -0.2}
    for row in rows:
        overall = row.slice is None and row.role in ("input", "baseline")
        if overall and row.value is not None and row.value < floors.get(row.metric, -float("inf")):
            yield Notice(
                "inverted_scores",
                f"{row.model} ranks worse than chance. Check --positive, and that higher scores "
                "mean positive.",
            )
