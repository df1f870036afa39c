"""How often intervals or sets hold the truth, and how large they are."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evalkit.errors import InputError
from evalkit.evaluation.result_parts import measured_rows
from evalkit.flags import Flag
from evalkit.metrics import Metric, Scorer
from evalkit.metrics.regions import COVERAGE, REGION_METRICS, SET_SIZE, WIDTH
from evalkit.predictions import Array, Categories, Predictions
from evalkit.results import SELECTED, Row
from evalkit.sections import (
    CoverageByClass,
    CoverageByPart,
    CoverageByPrediction,
    CoverageByTarget,
    PartCoverage,
)
from evalkit.stats.gates import Rule

_BANDS = 5


def metrics_for(data: Predictions) -> list[Metric]:
    return [COVERAGE, SET_SIZE if data.has_class_scores() else WIDTH]


def metrics_to_score(rules: Sequence[Rule]) -> list[Metric]:
    """The rules' metrics that judge any method's output, and not only its regions."""
    return [rule.metric for rule in rules if rule.metric not in REGION_METRICS]


def check_rules(rules: Sequence[Rule], measured: Sequence[Metric]) -> None:
    """A rule on a value that will not be measured would pass unjudged."""
    for rule in rules:
        if rule.metric in REGION_METRICS and rule.metric not in measured:
            name = rule.metric.name
            if not measured:
                raise InputError(
                    f"A rule on {name} needs {Flag('--coverage')}, such as "
                    f"{Flag('--coverage', '0.9')}."
                )
            raise InputError(f"These predictions have a {measured[1].name}, and no {name}.")


def coverage_rows(model: str, data: Predictions, basis: str) -> list[Row]:
    data = data.drop_zero_weights()
    rows = measured_rows(model, Scorer(data, data.output), metrics_for(data))
    return [replace(row, role=SELECTED, basis=basis) for row in rows]


def coverage_section(data: Predictions) -> CoverageByPart:
    """The promise is for all rows together, and this shows where it falls short."""
    data = replace(data.drop_zero_weights().with_equal_groups(), per=None)

    def entry(label: str, part: Predictions) -> PartCoverage:
        scorer = Scorer(part, part.output)
        return PartCoverage(label, len(part), *(scorer.measure(m).value for m in metrics_for(data)))

    if data.targets:
        targets = enumerate(data.targets)
        return CoverageByTarget([entry(name, data.one_target(at)) for at, name in targets])
    by_class = data.has_class_scores()
    parts = Categories(data.truth, data.labels) if by_class else _bands(data.output.scores)
    entries = [entry(label, data.take(rows)) for label, rows in parts.members().items()]
    return CoverageByClass(entries) if by_class else CoverageByPrediction(entries)


def _bands(values: Array) -> Categories:
    """Ranges with about as many rows each, named after their ends."""
    starts = np.unique(np.quantile(values, np.arange(_BANDS) / _BANDS, method="lower"))
    ends = [*starts[1:], values.max()]
    for digits in range(4, 18):
        names = [f"{a:.{digits}g} to {b:.{digits}g}" for a, b in zip(starts, ends, strict=True)]
        if len(set(names)) == len(names):
            break
    return Categories(np.searchsorted(starts, values, side="right") - 1, tuple(names))
