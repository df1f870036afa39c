"""What users get back: findings that show, draw and save themselves, and the parts that all have.

The reports load on first use, so that a result costs nothing until it is looked at.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from evalkit.errors import require_extra
from evalkit.files import check_outputs, write_atomically
from evalkit.findings import ColumnsRead, Findings, MetricFacts, Notice, Row, Slice, finite
from evalkit.metrics import Metric, Scorer
from evalkit.options import Uncertainty
from evalkit.predictions import BINARY, DEFAULT_THRESHOLD, TASKS, VALUES
from evalkit.schema import Schema
from evalkit.stats.intervals import intervals

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from evalkit.reading import Reading
    from evalkit.report.document import Document
    from evalkit.steps.base import Step


class Reportable(ABC):
    """A dataclass that extends this needs `repr=False`, or it would list all its fields."""

    @abstractmethod
    def _findings(self) -> Findings:
        """What the reports read."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The JSON report."""

    def plot(self) -> "Figure":
        """The figure of `--plot`, as a Matplotlib figure that pyplot does not hold on to."""
        require_extra("plot", "plot()", "matplotlib")
        from evalkit.report.charts import charts_of
        from evalkit.report.charts.figures import figure_of

        return figure_of(self._document(), charts_of(self._findings()))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a report (.json, .md, .html, or .xml for JUnit) or the figure (.png, .svg).

        The file is written whole or not at all. Raises InputError if it is one of the inputs.
        """
        from evalkit.report.formats import file_content

        path, findings = Path(path), self._findings()
        check_outputs([path], findings._files)
        write_atomically(path, file_content(path, findings, self.to_dict))

    def __repr__(self) -> str:
        from evalkit.report.render.terminal import in_brief

        return f"<{type(self).__name__}: {in_brief(self._document())}>"

    def __str__(self) -> str:
        from evalkit.report.render.terminal import with_notices

        return with_notices(self._document())

    def _repr_html_(self) -> str:
        from evalkit.report.render import html

        return html.to_notebook(self._document(html.MOST_ROWS))

    def _document(self, most_rows: int | None = None) -> "Document":
        from evalkit.report.layouts import document_of

        return document_of(self._findings(), most_rows, "to_dict()")


@dataclass(frozen=True, kw_only=True, repr=False)
class Result(Findings, Reportable):
    """The outcome of a job. `to_dict()` is the JSON report and `to_frame()` its rows."""

    def _findings(self) -> Findings:
        return self

    def _made_from(self, files: tuple[Path, ...]) -> Self:
        return replace(self, _files=files)

    def __getstate__(self) -> dict[str, Any]:
        # The curves are small, while the function that makes them holds every row.
        return {**vars(self), "_curves": partial(tuple, self._curves())}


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
            runs=scorer.run_spread(metric),
            targets=scorer.by_target(metric),
        )


def facts_of(metric: Metric) -> MetricFacts:
    return MetricFacts(
        metric.name,
        metric.direction,
        [task for task in (*TASKS, VALUES) if task in metric.tasks],
        finite(metric.bounds[0]),
        finite(metric.bounds[1]),
        metric.definition,
        metric.undefined or None,
        list(metric.aliases),
        metric.needs,
        metric.arguments[0] if metric.promises and metric.arguments else None,
        metric.direction != "none" and metric.ranks,
    )


def _columns_read(reading: "Reading") -> ColumnsRead:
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
    reading: "Reading",
    metrics: Sequence[Metric],
    notices: Iterable[Notice],
    steps: "Sequence[Step]" = (),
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
