"""The parts that every Result has: rows of values, and facts about its input and metrics."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from evalkit.metrics import Metric, Scorer
from evalkit.options import Uncertainty
from evalkit.predictions import BINARY, DEFAULT_THRESHOLD, TASKS
from evalkit.reading import Reading
from evalkit.results import ColumnsRead, MetricFacts, Notice, Row, Slice, finite
from evalkit.schema import Schema
from evalkit.stats.intervals import intervals
from evalkit.steps.base import Step


def measured_rows(
    model: str,
    scorer: Scorer,
    metrics: Sequence[Metric],
    where: Slice = None,
    uncertainty: Uncertainty | None = None,
    with_interval: Sequence[Metric] = (),
) -> Iterator[Row]:
    """A row for each metric. Those in `with_interval` have theirs, made as `uncertainty` says."""
    found = intervals(scorer, with_interval, uncertainty) if uncertainty and with_interval else {}
    data = scorer.data
    positives = int(np.count_nonzero(data.truth)) if data.task == BINARY else None
    for metric in metrics:
        value, undefined = scorer.measure(metric)
        low, high, method = found.get(metric.name, (None, None, None))
        yield Row(
            model=model,
            metric=metric.name,
            slice=where,
            n=len(data),
            positives=positives,
            value=value,
            low=low,
            high=high,
            undefined=undefined,
            interval=None if low is None else method,
            no_interval=method if low is None else None,
            per=scorer.spread(metric),
            targets=scorer.by_target(metric),
        )


def facts_of(metric: Metric) -> MetricFacts:
    return MetricFacts(
        metric.name,
        metric.direction,
        [task for task in TASKS if task in metric.tasks],
        finite(metric.bounds[0]),
        finite(metric.bounds[1]),
        metric.definition,
        metric.undefined or None,
        list(metric.aliases),
        metric.needs,
    )


def _columns_read(reading: Reading) -> ColumnsRead:
    schema = reading.schema
    fold, group, weight = map(schema.role, ("fold", "group", "weight"))
    return ColumnsRead(
        truth=[place.name for place in schema.truth],
        models={model.name: [place.name for place in model.places] for model in schema.models},
        id=[place.name for place in schema.ids],
        fold=fold.name if fold else None,
        group=group.name if group else None,
        weight=weight.name if weight else None,
        ignored=list(schema.ignored),
        rows_left_out=reading.rows_left_out,
    )


def _given_cuts(schema: Schema) -> dict[str, float]:
    cuts, names = schema.threshold, [model.name for model in schema.models]
    if isinstance(cuts, Mapping):
        return {name: cuts[name] for name in names}
    return {} if cuts == DEFAULT_THRESHOLD else dict.fromkeys(names, cuts)


def result_fields(
    command: str,
    reading: Reading,
    metrics: Sequence[Metric],
    notices: Iterable[Notice],
    steps: Sequence[Step] = (),
) -> dict[str, Any]:
    """What every Result says of its input and its steps. Each notice comes once."""
    return {
        "command": command,
        "task": reading.data.task,
        "rows": len(reading.data),
        "labels": reading.data.labels,
        "positive": reading.positive,
        "read": _columns_read(reading),
        "thresholds": _given_cuts(reading.schema),
        "prices": {cell: price for metric in metrics for cell, price in metric.prices},
        "directions": {metric.name: metric.direction for metric in metrics},
        "_metrics": {metric.name: facts_of(metric) for metric in metrics},
        "_steps": tuple(steps),
        "notices": tuple(dict.fromkeys((*reading.notices, *notices))),
    }
