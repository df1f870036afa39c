"""Is the new model really worse?"""

from typing import Unpack

from evalkit.errors import InputError
from evalkit.evaluation.compare import compare_models, parse_margins
from evalkit.evaluation.default_metrics import usual_metrics
from evalkit.metrics import parse_metrics
from evalkit.options import Names, ReadOptions, Uncertainty, read_options, slice_columns, slicings
from evalkit.reading import Inputs, ReadRequirements, read
from evalkit.results import Result
from evalkit.stats.gates import Amounts, parse_rules


def compare(
    predictions: Inputs,
    metrics: Names | None = None,
    *,
    baseline: str | None = None,
    max_drop: Amounts | None = None,
    strict: bool = False,
    require: Names | None = None,
    threshold: float | None = None,
    by: Names | None = None,
    level: float = 0.95,
    resamples: int = 1000,
    seed: int = 0,
    query: str | None = None,
    item: str | None = None,
    **options: Unpack[ReadOptions],
) -> Result:
    """Compare each model with the baseline (the first) on the same rows, overall and by slice.

    `max_drop`, such as {"auc": 0.005}, fails a gate when a drop is significantly larger than that;
    with `strict`, unless it is shown to be smaller. Raises InputError on bad input.
    """
    margins = parse_margins(max_drop)
    if strict and not margins:
        raise InputError("--strict needs a margin to hold to, such as --max-drop auc=0.005.")
    rules = parse_rules(require, "--require")
    asked = parse_metrics(metrics) or parse_metrics(list(margins))
    gated = parse_metrics(list(margins)) + [rule.metric for rule in rules]
    uncertainty = Uncertainty(level, resamples, seed)
    needs = ReadRequirements(
        asked + gated, by=slice_columns(by), query=query, item=item, threshold=threshold
    )
    reading = read(predictions, *read_options(options), needs)
    asked = asked or usual_metrics(reading, threshold is not None)[0][:1]
    return compare_models(
        reading, baseline, asked, rules, margins, strict, slicings(by), uncertainty
    )
