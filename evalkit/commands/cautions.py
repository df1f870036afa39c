"""Notices about values, intervals and ties that `score` and `compare` share."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from evalkit.errors import counted
from evalkit.findings import Gate, Notice, Row, slice_name
from evalkit.flags import Flag
from evalkit.metrics import Metric, Scorer
from evalkit.predictions import REGRESSION, Predictions
from evalkit.stats.methods import WILSON
from evalkit.stats.resampling import units
from evalkit.stats.slices import Slices

FEW_UNITS = 30


def interval_cautions(
    data: Predictions, parts: Slices, metrics: Sequence[Metric], rows: Sequence[Row]
) -> Iterator[Notice]:
    """Say which intervals are withheld, and which rest on fewer units than were simulated."""
    unit = "row" if data.groups is None else "group"
    rough = {
        row.slice and slice_name(row.slice) for row in rows if row.interval not in (None, WILSON)
    }
    if None in rough and (count := units(data.drop_zero_weights())) < FEW_UNITS:
        yield Notice(
            "few_rows", f"With {counted(count, unit)}, intervals may cover less than their level."
        )
    elif small := sum(
        slice_name(where) in rough and units(part.drop_zero_weights()) < FEW_UNITS
        for where, part in parts
    ):
        yield Notice(
            "few_rows",
            f"In {counted(small, 'slice')} with under {FEW_UNITS} {unit}s, intervals may "
            "cover less than their level.",
        )
    for reason, count in Counter(row.no_interval for row in rows if row.no_interval).items():
        yield Notice("no_interval", f"No interval for {counted(count, 'value')}: {reason}.")


def inverted_scores(rows: Iterable[Row], metrics: Iterable[Metric], task: str) -> Iterator[Notice]:
    """An AUC far below a coin's usually means that the wrong class is taken for positive."""
    if task == REGRESSION:
        return
    floors = {m.name: m.inverted_below for m in metrics if m.inverted_below is not None}
    for row in rows:
        overall = row.slice is None and row.role in ("input", "baseline")
        if overall and row.value is not None and row.value < floors.get(row.metric, -float("inf")):
            yield Notice(
                "inverted_scores",
                f"{row.model} ranks worse than chance. Check {Flag('--positive')}, and that "
                "higher scores mean positive.",
            )


# A smaller change does not show in a value of four decimals.
_VISIBLE = 5e-5


def without_tie_rule(data: Predictions) -> Predictions | None:
    """The same rankings with their ties in no order. None if no tie matters."""
    if not any(output.unordered for output in data.models.values()):
        return None
    return replace(data, models={name: out.unordered or out for name, out in data.models.items()})


def tie_notices(model: str, scorer: Scorer, metrics: Sequence[Metric]) -> Iterator[Notice]:
    if scorer.output.unordered is None:
        return
    unordered = Scorer(scorer.data, scorer.output.unordered)
    for metric in metrics:
        by_name, mean = scorer.value(metric), unordered.value(metric)
        if abs(by_name - mean) > _VISIBLE:
            yield Notice(
                "tied_scores",
                f"For {model}, {metric.name} rests on tied scores: it is {by_name:.4f} with ties "
                f"ordered by item name, and {mean:.4f} over all their orders. A gate needs both.",
            )


def failing_on_tie_order(gates: Sequence[Gate], unordered: Sequence[Gate]) -> tuple[Gate, ...]:
    """Fail each gate that passes only with the ties in their order."""
    return tuple(
        replace(other, failures=tuple(f"{f} over all orders of ties" for f in other.failures))
        if gate.passed
        else gate
        for gate, other in zip(gates, unordered, strict=True)
    )
