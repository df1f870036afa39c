"""Test each model against a baseline on the same rows, overall and by slice."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import numpy as np

from evalkit.errors import InputError, counted, listed, quoted, suggestion
from evalkit.evaluation.cautions import FEW_UNITS, inverted_scores
from evalkit.evaluation.result_parts import measured_rows, result_fields
from evalkit.metrics import Metric, Scorer, distinct, parse_metric, parse_metrics
from evalkit.options import Uncertainty
from evalkit.predictions import BINARY, Predictions
from evalkit.progress import track
from evalkit.reading import Reading
from evalkit.results import Comparison, Notice, Result, Row, Slice, slice_name
from evalkit.stats.gates import Amounts, Rule, judge, parse_amounts
from evalkit.stats.intervals import evidence
from evalkit.stats.paired import differences
from evalkit.stats.resampling import units
from evalkit.stats.slices import sliced
from evalkit.stats.verdicts import Trial, drop_gates, trial, verdicts

SMALLEST_SLICE = 20
"""A slice with fewer rows, or groups, gets no verdict."""
RAREST_CLASS = 5
"""A binary slice needs this many rows of each class, for metrics that rest on both."""


def compare_models(
    reading: Reading,
    baseline: str | None,
    asked: list[Metric],
    rules: Sequence[Rule],
    margins: dict[str, float],
    strict: bool,
    by: list[list[str]],
    uncertainty: Uncertainty,
) -> Result:
    data, level = reading.data, uncertainty.level
    baseline = _baseline(baseline, list(data.models))
    chosen = distinct(asked + parse_metrics(list(margins)) + [rule.metric for rule in rules])

    rows: list[Row] = []
    trials: list[Trial] = []
    notices: list[Notice] = []
    small_sets = 0
    parts = sliced(data, by)
    for where, part in track(chain([(None, data)], parts), "Comparing", len(parts) + 1):
        part = part.drop_zero_weights()
        scorers = {name: Scorer(part, output) for name, output in part.models.items()}
        for name, scorer in scorers.items():
            rows += measured_rows(name, scorer, chosen, where)
            notices += scorer.caveats(chosen, name) if where is None else []
        found = list(_trials(scorers, baseline, chosen, where, uncertainty))
        small_sets += any(each.difference for each in found) and evidence(part) < FEW_UNITS
        trials += found

    comparisons = verdicts(trials, level, margins)
    notices += [*inverted_scores(rows), *_cautions(comparisons, small_sets, strict)]
    return Result(
        **result_fields("compare", reading, chosen, notices),
        results=tuple(rows),
        comparisons=comparisons,
        gates=drop_gates(trials, level, margins, strict) + judge(rules, rows),
        baseline=baseline,
        level=level,
        _asked=tuple(metric.name for metric in asked),
    )


def parse_margins(given: Amounts | None) -> dict[str, float]:
    amounts = parse_amounts(given, "--max-drop", "auc=0.005")
    if min(amounts.values(), default=0) < 0:
        raise InputError("--max-drop takes how much worse a metric may get: 0 or more.")
    margins = {parse_metric(name).name: amount for name, amount in amounts.items()}
    if len(margins) < len(amounts):
        raise InputError("--max-drop names one metric twice.")
    return margins


def _baseline(name: str | None, models: list[str]) -> str:
    if len(models) < 2:
        raise InputError(
            f"There is only one model, {quoted(models[0])}, and nothing to compare it with. Give "
            "two files, or two columns with --y-pred."
        )
    if name is not None and name not in models:
        raise InputError(
            f"--baseline {quoted(name)} is not a model.{suggestion(name, models)} "
            f"They are {listed(models)}."
        )
    return name or models[0]


def _trials(
    scorers: Mapping[str, Scorer],
    baseline: str,
    metrics: Sequence[Metric],
    where: Slice,
    uncertainty: Uncertainty,
) -> Iterator[Trial]:
    reference = scorers[baseline]
    data = reference.data
    too_small = {metric.name: where and _too_small(data, metric) for metric in metrics}
    judged = [metric for metric in metrics if not too_small[metric.name]]
    for name, scorer in scorers.items():
        if name == baseline:
            continue
        found = differences(scorer, reference, judged, uncertainty)
        for metric in metrics:
            undefined = scorer.measure(metric).undefined or reference.measure(metric).undefined
            untested = Comparison(
                model=name,
                baseline=baseline,
                metric=metric.name,
                slice=where,
                n=len(data),
                difference=None if undefined else scorer.value(metric) - reference.value(metric),
            )
            reason = undefined or too_small[metric.name] or ""
            yield trial(untested, metric, found.get(metric.name), reason)


def _too_small(data: Predictions, metric: Metric) -> str | None:
    unit = "row" if data.groups is None else "group"
    if (count := units(data)) < SMALLEST_SLICE:
        return f"too small to judge: {counted(count, unit)}"
    by_class = data.task == BINARY and metric.needs in ("scores", "decisions")
    by_class &= metric.name not in ("accuracy", "error_rate")
    if by_class and np.ptp(data.truth) and (count := evidence(data)) < RAREST_CLASS:
        return f"too small to judge: {counted(count, unit)} of the rarer class"
    return None


def _cautions(comparisons: Sequence[Comparison], small_sets: int, strict: bool) -> Iterator[Notice]:
    skipped = dict.fromkeys(slice_name(c.slice) for c in comparisons if c.slice and c.undefined)
    if skipped:
        effect = "--strict fails them" if strict else "No gate covers them"
        count = counted(len(skipped), "slice")
        message = f"Could not judge {count}, too small or undefined: {listed(skipped)}. {effect}."
        yield Notice("unjudged_slices", message)
    if small_sets:
        by_slice = any(c.slice for c in comparisons)
        where = f"In {counted(small_sets, 'set')} of rows" if by_slice else "Here"
        few = f"under {FEW_UNITS} rows, groups or rarer-class rows"
        yield Notice("few_rows", f"{where}, {few} make p-values rough.")
