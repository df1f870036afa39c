"""Plan and read `score`, `compare` and `inspect` for values of each example."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from evalkit.commands.options import CompareOptions, ScoreOptions
from evalkit.errors import InputError
from evalkit.flags import Flag
from evalkit.metrics import Metric
from evalkit.metrics.values import of_kind
from evalkit.options import Columns, FileFormat, part, slice_columns, split_names
from evalkit.predictions import VALUES
from evalkit.reading import Reading, ReadRequirements
from evalkit.reading.infer.column_names import is_harness_log
from evalkit.reading.infer.roles import likely_names
from evalkit.reading.infer.stages import Inference
from evalkit.reading.inputs.values import read_values, value_metrics
from evalkit.reading.pipeline import all_sources, open_rows
from evalkit.reading.request import Plan
from evalkit.reading.rows import Rows

_OF_PREDICTIONS = (
    *("y_true", "y_pred", "proba", "truth", "positive", "labels", "scale"),
    *("threshold", "cost", "confusion", "query", "item", "history"),
)


def refuse_options_of_predictions(options: ScoreOptions | CompareOptions) -> None:
    given = {
        Flag("--" + name.replace("_", "-")): getattr(options, name, None)
        for name in _OF_PREDICTIONS
    }
    given[Flag("--task", str(options.task))] = str(options.task or VALUES).casefold() != VALUES
    given[Flag("--unmatched", "negative")] = options.unmatched == "negative"
    for flag, value in given.items():
        unset = value is None or value is False or (isinstance(value, list | tuple) and not value)
        if not unset:
            what = f"{Flag('--value')} names" if options.value else "This input has"
            raise InputError(
                f"{what} a value for each example, with no truth or prediction. Leave out {flag}."
            )


def _header_names(options: ScoreOptions | CompareOptions) -> set[str]:
    needs = ReadRequirements(by=slice_columns(options.by))
    return likely_names(part(options, Columns), needs, split_names(options.value))


def open_values(options: ScoreOptions | CompareOptions) -> Rows:
    sources = all_sources(options.predictions, part(options, Columns))
    return open_rows(sources, part(options, FileFormat), _header_names(options), options.id)


def plan_and_read_values(
    options: ScoreOptions | CompareOptions,
    plan_with: Callable[[Sequence[Metric]], Plan],
    found: Inference,
    rows: Rows | None,
) -> tuple[Plan, Reading]:
    """`rows` holds the tables, if they are open already."""
    refuse_options_of_predictions(options)
    rows, columns = rows or open_values(options), part(options, Columns)
    offered = value_metrics(rows, columns, options.value or None, options.lower, found)
    reading = read_values(rows, columns, plan_with(offered).needs, found)
    return plan_with(as_read(offered, reading)), reading


def as_read(offered: Sequence[Metric], reading: Reading) -> list[Metric]:
    """Only a reading tells which values are marks, whose bounds and tests are their own."""
    return [of_kind(metric, reading.schema.value_kinds[metric.name]) for metric in offered]


def offered_by_header(options: ScoreOptions) -> list[Metric] | None:
    """The metrics of --value, with no row read. None for a log, whose rows must be checked."""
    refuse_options_of_predictions(options)
    rows = open_values(replace(options, where=None))
    if any(is_harness_log(table.header) for table in rows.tables):
        return None
    found, columns = Inference(options.accept), part(options, Columns)
    return value_metrics(rows, columns, options.value or None, options.lower, found)
