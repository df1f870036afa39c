"""The curves that show what fitted steps do, to their own rows or to new ones."""

from collections.abc import Iterator, Sequence

import numpy as np

from evalkit.evaluation.curves.lines import bin_edges, curve_of, histogram, thinned
from evalkit.evaluation.curves.scores import spreads
from evalkit.metrics import Metric, parse_metric
from evalkit.predictions import (
    BINARY,
    MULTILABEL,
    ORDINAL,
    REGRESSION,
    Output,
    Predictions,
)
from evalkit.results import Curve
from evalkit.stats.gates import Rule


def curves_of_fit(
    command: str,
    name: str,
    inputs: Predictions,
    fitted: Output,
    metric: Metric,
    constraints: Sequence[Rule] = (),
) -> list[Curve]:
    """What the steps fitted on all rows do to those rows."""
    # A step that decides passes on the scores that it cut.
    data = inputs.only(fitted).drop_zero_weights()
    with np.errstate(all="ignore"):
        if command == "calibrate":
            alone = len(inputs.models) == 1 and data.task == BINARY
            return [_mapping(name, inputs.drop_zero_weights(), data)] if alone else []
        if data.output.decisions is None or data.task not in (BINARY, ORDINAL):
            return []
        sweeps = _sweeps(data, metric, constraints) if data.task == BINARY else ()
        return [*sweeps, *spreads(name, data)]


def curves_of_output(data: Predictions, output: Output) -> list[Curve]:
    """How predictions that have no truth are spread."""
    curves, decisions = [], output.decisions
    if output.scores is not None and output.scores.ndim == 1:
        with np.errstate(all="ignore"):
            curves.append(histogram("spread", "", output.scores, None, bin_edges(output.scores)))
    elif decisions is None and data.task not in (MULTILABEL, REGRESSION):
        decisions = data.decisions(output)
    if decisions is not None:
        classes = len(data.labels)
        rows = decisions.sum(0) if decisions.ndim == 2 else np.bincount(decisions, None, classes)
        curves.append(curve_of("tally", "", np.arange(classes), rows))
    return curves


def _sweeps(data: Predictions, metric: Metric, constraints: Sequence[Rule]) -> Iterator[Curve]:
    """The metric at every threshold, with the precision and recall that it trades."""
    from evalkit.steps.decisions.binary import values_at_cuts
    from evalkit.steps.decisions.goal import can_sweep

    traded = [parse_metric(name) for name in ("precision", "recall") if name != metric.name]
    levels, values = np.unique(data.output.scores), values_at_cuts(data)
    for each in [metric, *traded] if can_sweep(metric) else traded:
        yield curve_of("sweep", each.name, *thinned(levels, values(each)[:-1]))
    for rule in (rule for rule in constraints if can_sweep(rule.metric)):
        broken = ~rule.holds(values(rule.metric)[:-1])
        yield curve_of("broken", rule.text, *thinned(levels, broken.astype(float)))


def _mapping(name: str, before: Predictions, after: Predictions) -> Curve:
    scores, first = np.unique(before.output.scores, return_index=True)
    return curve_of("mapping", name, *thinned(scores, after.output.scores[first]))
