"""What the jobs share: choosing metrics, and turning measurements into a Result."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from evalkit.errors import InputError
from evalkit.metrics import USUAL, Metric, Scorer, parse_metrics
from evalkit.options import Names, Uncertainty, each, require_names, split_names
from evalkit.predictions import BINARY, MULTILABEL, ORDINAL, Output, Predictions
from evalkit.reading import Reading
from evalkit.reading.suspicions import is_hard
from evalkit.results import Notice, Row, Slice
from evalkit.stats.intervals import intervals


def slicings(by: Names | None) -> list[list[str]]:
    """Commas cross columns; repeating the option makes separate slicings."""
    require_names(by, "by")
    found = [list(dict.fromkeys(split_names(value))) for value in each(by)]
    if not all(found):
        raise InputError("--by needs a column's name.")
    return [names for at, names in enumerate(found) if names not in found[:at]]


def slice_columns(by: Names | None) -> list[str]:
    return list(dict.fromkeys(name for names in slicings(by) for name in names))


def usual_metrics(reading: Reading, cut_given: bool = False) -> tuple[list[Metric], list[Notice]]:
    """The task's usual set, less the metrics that no model can honestly give."""
    data, notices = reading.data, []
    usual = [
        metric
        for metric in parse_metrics(USUAL[data.task])
        if any(_suits(metric, output, data, cut_given) for output in data.models.values())
    ]
    if data.task == BINARY and not reading.positive_known:
        usual = [metric for metric in usual if not metric.needs_positive]
        message = "Name the positive class with --positive to get precision, recall and F1 too."
        notices.append(Notice("no_positive", message))
    raw = [name for name, output in data.models.items() if _is_raw(output, data)]
    if raw:
        message = (
            f"The scores of {', '.join(raw)} leave 0 to 1, so they are not probabilities. Metrics "
            "that need those do not apply."
        )
        notices.append(Notice("raw_scores", message))
    return usual, notices


def _is_raw(output: Output, data: Predictions) -> bool:
    return _scores_classes(output, data) and not output.probabilities


def _scores_classes(output: Output, data: Predictions) -> bool:
    if output.scores is None or not data.labels:
        return False
    return data.task != ORDINAL or output.scores.ndim == 2


def _suits(metric: Metric, output: Output, data: Predictions, cut_given: bool) -> bool:
    if metric.needs in ("scores", "probabilities"):
        graded = _scores_classes(output, data) and not is_hard(output)
        return graded and (output.probabilities or metric.needs == "scores")
    if metric.needs == "decisions" and data.task in (BINARY, MULTILABEL):
        return output.decisions is not None or output.probabilities or cut_given
    return metric.needs != "values" or not _is_raw(output, data)


def measured_rows(
    model: str,
    scorer: Scorer,
    metrics: Sequence[Metric],
    where: Slice = None,
    uncertainty: Uncertainty | None = None,
) -> Iterator[Row]:
    """With `uncertainty`, each row has its interval."""
    found = intervals(scorer, metrics, uncertainty) if uncertainty else {}
    for metric in metrics:
        value, undefined = scorer.measure(metric)
        low, high, method = found.get(metric.name, (None, None, None))
        yield Row(
            model=model,
            metric=metric.name,
            slice=where,
            n=len(scorer.data),
            value=value,
            low=low,
            high=high,
            undefined=undefined,
            interval=method,
        )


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


def result_fields(
    command: str, reading: Reading, metrics: Sequence[Metric], notices: Iterable[Notice]
) -> dict[str, Any]:
    """What every Result says of its input. Each notice comes once."""
    return {
        "command": command,
        "task": reading.data.task,
        "rows": len(reading.data),
        "labels": reading.data.labels,
        "positive": reading.positive,
        "directions": {metric.name: metric.direction for metric in metrics},
        "notices": tuple(dict.fromkeys((*reading.notices, *notices))),
    }
