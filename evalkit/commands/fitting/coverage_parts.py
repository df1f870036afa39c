"""Coverage within parts of the rows, since it is only promised for all rows together."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evalkit.findings import finite
from evalkit.metrics import Metric, Scorer
from evalkit.metrics.regions import COVERAGE, SET_SIZE, WIDTH
from evalkit.predictions import Array, Categories, Predictions
from evalkit.sections import (
    CoverageByClass,
    CoverageByPart,
    CoverageByPrediction,
    CoverageBySeries,
    CoverageByTarget,
    PartCoverage,
)

_BANDS = 5


def metrics_for(data: Predictions) -> list[Metric]:
    return [COVERAGE, SET_SIZE if data.has_class_scores() else WIDTH]


def coverage_sections(data: Predictions) -> list[CoverageByPart]:
    """By target, by class, or by the size of the prediction and by any series."""
    data = replace(data.drop_zero_weights().with_equal_groups(), per=None)
    if data.targets:
        parts = dict(zip(data.targets, data.each_target(), strict=True))
        scorers = {name: Scorer(part, part.output) for name, part in parts.items()}
        entries = [
            PartCoverage(name, len(data), *(scorer.measure(m).value for m in metrics_for(data)))
            for name, scorer in scorers.items()
        ]
        return [CoverageByTarget(entries)]
    if data.has_class_scores():
        return [CoverageByClass([*_entries(data, data.truth, data.labels)])]
    bands = _bands(data.output.scores)
    sections: list[CoverageByPart] = [
        CoverageByPrediction([*_entries(data, bands.codes, bands.names)])
    ]
    if (series := data.series) and series.column:
        sections.append(CoverageBySeries([*_entries(data, series.codes, series.names)]))
    return sections


def _entries(data: Predictions, codes: Array, names: tuple[str, ...]) -> Iterator[PartCoverage]:
    """All parts are summed in one pass, as there may be a great many series."""
    weights = data.row_weights()
    totals = np.bincount(codes, weights)
    means = []
    for metric in metrics_for(data):
        assert metric.per_row
        sums = np.bincount(codes, weights * metric.per_row(data, data.output))
        means.append((sums / np.where(totals > 0, totals, 1)).tolist())
    for name, rows, coverage, size in zip(names, np.bincount(codes).tolist(), *means, strict=False):
        if rows:
            yield PartCoverage(name, rows, coverage, finite(size))


def _bands(values: Array) -> Categories:
    """Ranges with about as many rows each, named after their ends."""
    starts = np.unique(np.quantile(values, np.arange(_BANDS) / _BANDS, method="lower"))
    ends = [*starts[1:], values.max()]
    for digits in range(4, 18):
        names = [f"{a:.{digits}g} to {b:.{digits}g}" for a, b in zip(starts, ends, strict=True)]
        if len(set(names)) == len(names):
            break
    return Categories(np.searchsorted(starts, values, side="right") - 1, tuple(names))
