"""Read a command's predictions as its options say."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from evalkit.commands.options import CompareOptions, ScoreOptions
from evalkit.errors import InputError, quoted
from evalkit.flags import Flag
from evalkit.metrics import Metric
from evalkit.options import (
    Columns,
    Covering,
    FileFormat,
    Rates,
    each,
    part,
    slice_columns,
)
from evalkit.predictions import VALUES
from evalkit.reading import Reading, ReadRequirements, read
from evalkit.reading.arrays.plain import read_plain_arrays
from evalkit.reading.infer.column_names import is_harness_log
from evalkit.reading.infer.stages import Inference
from evalkit.reading.infer.truth import HarnessLog
from evalkit.reading.request import Plan
from evalkit.reading.rows import Rows
from evalkit.stats.gates import parse_amounts

if TYPE_CHECKING:
    from evalkit.commands.fitting.options import (
        CalibrateOptions,
        PruneOptions,
        ThresholdOptions,
        TuneOptions,
    )

_CUTS_EXAMPLE = "prod=0.25,new=0.4"


def read_predictions(
    options: "CalibrateOptions | PruneOptions | ThresholdOptions | TuneOptions",
    needs: ReadRequirements,
) -> Reading:
    covers = isinstance(options, Covering) and options.coverage is not None
    needs = replace(needs, gated=needs.gated or bool(each(options.require)), within_series=covers)
    return read(options.predictions, part(options, Columns), part(options, FileFormat), needs)


def asks_for_values(options: ScoreOptions | CompareOptions) -> bool:
    named = each(options.value) or each(options.lower)
    return bool(named) or str(options.task).casefold() == VALUES


def plan_and_read(
    options: ScoreOptions | CompareOptions,
    plan_with: Callable[[Sequence[Metric]], Plan],
    found: Inference | None = None,
) -> tuple[Plan, Reading]:
    """`plan_with` takes the metrics that the input itself offers, as columns of values do."""
    found, rows = found or Inference(options.accept), None
    if not asks_for_values(options):
        try:
            plan = plan_with(())
        except InputError:
            # A metric that evalkit does not know may be one of a log's.
            if (rows := _open_if_logs(options)) is None:
                raise
        else:
            columns, layout = part(options, Columns), part(options, FileFormat)
            if plain := read_plain_arrays(options.predictions, columns, layout, plan.needs):
                return plan, plain
            try:
                return plan, read(options.predictions, columns, layout, plan.needs, found)
            except HarnessLog as log:
                rows = log.evidence if isinstance(log.evidence, Rows) else None
    from evalkit.commands.values import plan_and_read_values

    return plan_and_read_values(options, plan_with, found, rows)


def _open_if_logs(options: ScoreOptions | CompareOptions) -> Rows | None:
    from evalkit.commands.values import open_values

    with suppress(InputError):
        if not (each(options.y_pred) or each(options.proba)):
            rows = open_values(options)
            return rows if any(is_harness_log(table.header) for table in rows.tables) else None
    return None


def scoring_requirements(
    options: ScoreOptions | CompareOptions,
    metrics: Sequence[Metric],
    gated: bool,
    resampled: bool,
    offered: Sequence[Metric],
) -> ReadRequirements:
    """What must be read to judge predictions as they are, with nothing fitted."""
    return ReadRequirements(
        metrics,
        by=tuple(slice_columns(options.by)),
        query=options.query,
        item=options.item,
        threshold=parse_threshold(options.threshold),
        gated=gated,
        resampled=resampled,
        values=tuple(metric.name for metric in offered),
    )


def parse_threshold(given: Rates | None) -> float | dict[str, float] | None:
    """One cut for all models, or a cut for each by its name."""
    if isinstance(given, Mapping) or (isinstance(given, str) and "=" in given):
        return parse_amounts(given, "--threshold", _CUTS_EXAMPLE)
    try:
        return None if given is None else float(given)
    except (TypeError, ValueError):
        raise InputError(
            f"{Flag('--threshold')} takes a number, or one for each model, as in {_CUTS_EXAMPLE}; "
            f"it is {quoted(str(given))}."
        ) from None
