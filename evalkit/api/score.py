"""How good are these predictions?"""

from collections.abc import Iterator
from typing import Unpack

from evalkit.api.cautions import interval_cautions
from evalkit.api.common import (
    inverted_scores,
    measured_rows,
    result_fields,
    slice_columns,
    slicings,
    usual_metrics,
)
from evalkit.api.tables import class_tables
from evalkit.metrics import Scorer, distinct, parse_metrics
from evalkit.options import Names, ReadOptions, Uncertainty, read_options
from evalkit.predictions import Predictions
from evalkit.progress import track
from evalkit.reading import Inputs, Needs, read
from evalkit.results import Result, Row
from evalkit.stats.gates import judge, parse_rules
from evalkit.stats.slices import sliced


def score(
    predictions: Inputs,
    metrics: Names | None = None,
    *,
    require: Names | None = None,
    threshold: float | None = None,
    confusion: bool = False,
    by: Names | None = None,
    interval: bool = False,
    level: float = 0.95,
    resamples: int = 1000,
    seed: int = 0,
    query: str | None = None,
    item: str | None = None,
    **options: Unpack[ReadOptions],
) -> Result:
    """Score each model, on all rows and on each slice of `by`.

    With no `metrics`, the task's usual set is used. `require` takes gates such as "auc>=0.9",
    whose outcome is `Result.passed`. Raises InputError on bad input.
    """
    asked, rules = parse_metrics(metrics), parse_rules(require, "--require")
    gated = [rule.metric for rule in rules]
    uncertainty = Uncertainty(level, resamples, seed)
    needs = Needs(asked + gated, by=slice_columns(by), query=query, item=item, threshold=threshold)
    reading = read(predictions, *read_options(options), needs)
    data = reading.data
    shown, notices = (asked, []) if asked else usual_metrics(reading, threshold is not None)
    chosen = distinct(shown + gated)
    parts = sliced(data, slicings(by))

    rows: list[Row] = []
    decided = any(metric.needs == "decisions" for metric in chosen)
    tabled = confusion or (not asked and decided)
    scorers = {}
    for name, scorer in _scorers(data):
        rows += measured_rows(name, scorer, chosen, None, uncertainty if interval else None)
        notices += scorer.caveats(chosen, name)
        if tabled:
            scorers[name] = scorer
    for where, part in track(parts, "Scoring slices", len(parts)):
        for name, scorer in _scorers(part):
            rows += measured_rows(name, scorer, chosen, where, uncertainty if interval else None)

    notices += inverted_scores(rows)
    details = class_tables(scorers, confusion) if tabled else {}
    if interval:
        notices += interval_cautions(data, parts, rows)
        details["level"] = level
    return Result(
        **result_fields("score", reading, chosen, notices),
        results=tuple(rows),
        gates=judge(rules, rows),
        details=details,
        _asked=tuple(metric.name for metric in shown),
    )


def _scorers(data: Predictions) -> Iterator[tuple[str, Scorer]]:
    counted = data.weighed()
    return ((name, Scorer(counted, output)) for name, output in counted.models.items())
