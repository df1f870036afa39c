"""Check that the models have the levels that the metrics read, and that quantiles do not cross."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from evalkit.errors import InputError, counted, listed
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.metrics import Metric
from evalkit.predictions import (
    REGRESSION,
    Array,
    Output,
    Predictions,
    Quantiles,
    Unavailable,
    central_coverages,
)
from evalkit.reading.request import ReadRequirements
from evalkit.reading.table_roles import JobRoles
from evalkit.schema import Model, Schema
from evalkit.tables.column import Column

_MOST_LEVELS = 30


def quantile_notices(job: JobRoles, schema: Schema, needs: ReadRequirements) -> Iterator[Notice]:
    models = schema.models
    for metric in needs.metrics if schema.task == REGRESSION else ():
        # A table to train on has no models yet.
        if models and all(reasons := [_lack(model, metric) for model in models]):
            raise _refusal(job, models, metric, reasons[0])
    for model in models:
        if model.spread_places and (rows := job.evidence.count(_cross, *model.spread_places)):
            what = "quantiles" if model.quantiles else "bounds"
            yield Notice(
                "crossed_quantiles",
                f"The {what} of {model.name} cross in {counted(rows, 'row')}: a lower one lies "
                "above a higher one. They are scored as given.",
            )
    yield from about_unlike_levels(models, needs)


def about_unlike_levels(models: Sequence[Model], needs: ReadRequirements) -> Iterator[Notice]:
    of_all = [m.name for m in needs.metrics if m.levels and not m.levels(*m.arguments)]
    if of_all and len({(*m.quantiles,) for m in models if m.spread_places}) > 1:
        yield Notice(
            "unlike_levels",
            f"The models have different levels, so their values of {listed(of_all, show=str)} do "
            "not measure the same thing. Compare them at a level that they share, as with "
            "interval_score@0.8 or pinball@0.5.",
        )


def _cross(*columns: Column) -> Array:
    pairs = pairwise(column.values() for column in columns)
    return np.logical_or.reduce([np.zeros(columns[0].size, bool), *(a > b for a, b in pairs)])


def _lack(model: Model, metric: Metric) -> str:
    """Why the model's columns cannot give the metric, or ''. The metric is tried on no rows."""
    if not metric.levels:
        return "" if model.point_places else "the model has no point prediction and no median"
    levels = tuple(model.quantiles)
    output = Output(
        np.empty(0) if model.point_places else None,
        region=np.empty((0, 2)) if model.bounds else None,
        quantiles=Quantiles(levels, np.empty((0, len(levels)))) if levels else None,
    )
    try:
        metric.prepare(Predictions(REGRESSION, np.empty(0), {}), output)
    except Unavailable as reason:
        return str(reason)
    return ""


def _refusal(job: JobRoles, models: Sequence[Model], metric: Metric, reason: str) -> InputError:
    model = next((model for model in models if model.spread_places), models[0])
    start = f"{job.field(model.places[0]).table.name}: {metric.name} cannot be worked out"
    start += f" for {model.name}: {_lack(model, metric) or reason}."
    if not metric.levels:
        return InputError(f"{start} Name one with {Flag('--y-pred')}. {_on_offer(models)}")
    if model.bounds:
        low, high = (place.name for place in model.bounds)
        return InputError(
            f"{start} `coverage` and `width` need none. If these bounds promise 80%, say so with "
            f"{Flag('--quantiles')}:",
            [["--quantiles", f"0.1={low},0.9={high}"]],
        )
    if model.quantiles:
        return InputError(f"{start} {_on_offer(models)}")
    return InputError(
        f"{start} Name the columns as in q10 and q90, or with "
        f"{Flag('--quantiles', '0.1=low,0.9=high')}. `evalkit calibrate --coverage` makes bounds."
    )


def _on_offer(models: Sequence[Model]) -> str:
    levels = sorted({level for model in models for level in model.quantiles})
    coverages = sorted({c for model in models for c in central_coverages(model.quantiles)})
    if not levels:
        return "The bounds give `coverage` and `width`."
    text = f"The levels there are {listed(levels, _MOST_LEVELS, str)}"
    if not coverages:
        return f"{text}, of which no two lie evenly around the median."
    return (
        f"{text}, which give intervals of {listed(coverages, _MOST_LEVELS, str)}, as in "
        f"coverage@{coverages[-1]}."
    )
