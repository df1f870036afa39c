"""How good are these predictions?"""

from dataclasses import replace

from evalkit.api.public import takes
from evalkit.api.reading import scoring_requirements
from evalkit.api.signatures import ScoreOptions
from evalkit.evaluation.jobs.score import ScoreRequest, score_in_memory
from evalkit.evaluation.options.prices import cost_metrics
from evalkit.evaluation.outputs.shown import Result
from evalkit.metrics import distinct, parse_metrics
from evalkit.options import Columns, FileFormat, Uncertainty, part, slicings
from evalkit.reading import read, sources_of
from evalkit.stats.gates import parse_rules, with_intervals
from evalkit.tables.opening import is_directory


@takes(ScoreOptions)
def score(options: ScoreOptions) -> Result:
    """Score each model, on all rows and on each slice of `by`.

    With no `metrics`, the task's usual set is used. `require` takes gates such as "auc>=0.9",
    whose outcome is `Result.passed`. A directory is one table, and is read a shard at a time where
    the metrics allow; `scheduler`, a Dask address or "local", has a cluster do that. Raises
    InputError on bad input.

    Example:
        >>> import evalkit
        >>> y, p = [1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1]
        >>> result = evalkit.score(y_true=y, y_pred=p, metrics="auc", require="auc>=0.9")
        >>> result.value("auc"), result.passed
        (0.75, False)
    """
    request = score_request(options)
    sources = sources_of(options.predictions)
    if options.scheduler is not None or all(map(is_directory, sources)):
        from evalkit.evaluation.jobs.score_shards import score_shards

        if result := score_shards(sources, request, options.scheduler):
            return result
    return score_in_memory(read(sources, request.columns, request.layout, request.needs), request)


def score_request(options: ScoreOptions) -> ScoreRequest:
    priced = cost_metrics(options.cost)
    asked = distinct(parse_metrics(options.metrics, priced) + priced)
    rules = parse_rules(options.require, "--require", asked, fitting=False)
    gated = [rule.metric for rule in rules]
    uncertainty = part(options, Uncertainty)
    resampled = options.interval or bool(with_intervals(rules))
    needs = scoring_requirements(options, asked + gated, bool(rules), resampled)
    needs = replace(needs, confusion=options.confusion, own_rows=True)
    columns, layout = part(options, Columns), part(options, FileFormat)
    by = slicings(options.by)
    return ScoreRequest(
        asked, rules, columns, layout, needs, by, options.confusion, uncertainty, options.interval
    )
