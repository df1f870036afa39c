"""How good are these predictions?"""

from typing import Unpack

from evalkit.evaluation.score import ScoreRequest, score_in_memory
from evalkit.metrics import parse_metrics
from evalkit.options import Names, ReadOptions, Uncertainty, read_options, slice_columns, slicings
from evalkit.reading import Inputs, ReadRequirements, read, sources_of
from evalkit.results import Result
from evalkit.stats.gates import parse_rules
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
    request = ScoreRequest(asked, rules, columns, layout, needs, slicings(by), confusion, wanted)
    if scheduler is not None or all(map(is_directory, sources_of(predictions))):
        from evalkit.evaluation.score_shards import score_shards

        if result := score_shards(predictions, request, scheduler):
            return result
    return score_in_memory(read(predictions, columns, layout, needs), request)
