"""Notices about values that should not be trusted as they stand."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from evalkit.errors import counted
from evalkit.metrics import Metric
from evalkit.predictions import BINARY, Predictions
from evalkit.results import Notice, Row, slice_name
from evalkit.stats.calibration_error import withheld
from evalkit.stats.intervals import evidence
from evalkit.stats.resampling import units
from evalkit.stats.slices import Slices

FEW_UNITS = 30


def interval_cautions(
    data: Predictions, parts: Slices, metrics: Sequence[Metric], rows: Sequence[Row]
) -> Iterator[Notice]:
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
    unsound = {metric.name: withheld(metric) for metric in metrics}
    missing = [r for r in rows if r.metric in unsound and r.value is not None and not r.interval]
    if not missing:
        return
    sets = chain([(None, data)], parts)
    lone = {slice_name(where) for where, part in sets if units(part.drop_zero_weights()) < 2}
    few = f"too few {unit}s to resample"
    fixed = f"resamples of these {unit}s show no spread, which does not make a value certain"
    reasons = Counter(
        unsound[row.metric] or (few if slice_name(row.slice) in lone else fixed) for row in missing
    )
    for reason, count in reasons.items():
        yield Notice("no_interval", f"No interval for {counted(count, 'value')}: {reason}.")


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
