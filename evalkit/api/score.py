"""How good are these predictions?"""

from collections.abc import Iterator
from typing import Any, Unpack

from evalkit.evaluation import curves
from evalkit.evaluation.cautions import interval_cautions
from evalkit.evaluation.common import measured_rows, slice_columns, slicings
from evalkit.evaluation.scorecard import Scorecard
from evalkit.evaluation.tables import ClassCounts, class_tables, has_matrix
from evalkit.metrics import Scorer, parse_metrics
from evalkit.options import Names, ReadOptions, Uncertainty, read_options
from evalkit.predictions import Predictions
from evalkit.progress import track
from evalkit.reading import Inputs, Reading, ReadRequirements, read, sources_of
from evalkit.results import Notice, Result, Row
from evalkit.stats.gates import parse_rules
from evalkit.stats.slices import sliced
from evalkit.tables.opening import is_directory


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
    scheduler: str | None = None,
    **options: Unpack[ReadOptions],
) -> Result:
    """Score each model, on all rows and on each slice of `by`.

    With no `metrics`, the task's usual set is used. `require` takes gates such as "auc>=0.9",
    whose outcome is `Result.passed`. A directory is one table, and is read a shard at a time where
    the metrics allow; `scheduler`, a Dask address or "local", has a cluster do that. Raises
    InputError on bad input.
    """
    asked, rules = parse_metrics(metrics), parse_rules(require, "--require")
    gated = [rule.metric for rule in rules]
    uncertainty = Uncertainty(level, resamples, seed)
    needs = ReadRequirements(
        asked + gated, by=slice_columns(by), query=query, item=item, threshold=threshold
    )
    columns, layout = read_options(options)
    wanted = uncertainty if interval else None
    card = Scorecard(asked, rules, columns, layout, needs, slicings(by), confusion, wanted)
    if scheduler is not None or all(map(is_directory, sources_of(predictions))):
        from evalkit.evaluation.score_shards import score_shards

        if result := score_shards(predictions, card, scheduler):
            return result
    return _in_memory(read(predictions, columns, layout, needs), card)


def _in_memory(reading: Reading, card: Scorecard) -> Result:
    data, metrics, uncertainty = reading.data, card.metrics(reading), card.uncertainty
    parts = sliced(data, card.slicings)
    tabled = card.has_class_tables(reading)
    matrix = tabled and has_matrix(data, card.confusion)

    rows: list[Row] = []
    caveats: list[Notice] = []
    counts = {}
    for name, scorer in _scorers(data):
        rows += measured_rows(name, scorer, metrics, None, uncertainty)
        caveats += scorer.caveats(metrics, name)
        if tabled:
            counts[name] = ClassCounts.of(scorer, matrix)
    for where, part in track(parts, "Scoring slices", len(parts)):
        for name, scorer in _scorers(part):
            rows += measured_rows(name, scorer, metrics, where, uncertainty)

    details: dict[str, Any] = class_tables(data, counts) if tabled else {}
    cautions: list[Notice] = []
    if uncertainty:
        cautions += interval_cautions(data, parts, rows)
        details["level"] = uncertainty.level
    return card.result(
        reading, len(data), rows, caveats, details, cautions, lambda: curves.of_scores(data)
    )


def _scorers(data: Predictions) -> Iterator[tuple[str, Scorer]]:
    counted = data.drop_zero_weights()
    return ((name, Scorer(counted, output)) for name, output in counted.models.items())
