"""Is the new model really worse? Paired tests against a baseline, overall and by slice."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

import numpy as np

from evalkit.choices import model_named
from evalkit.commands.blind_spots import (
    blind_spot,
    loose_margins,
)
from evalkit.commands.cautions import (
    FEW_UNITS,
    failing_on_tie_order,
    inverted_scores,
    tie_notices,
    without_tie_rule,
)
from evalkit.commands.class_tables import many_classes
from evalkit.commands.costs import cost_metrics
from evalkit.commands.curves import benefit_curves
from evalkit.commands.default_metrics import usual_metrics
from evalkit.commands.inputs import plan_and_read, scoring_requirements
from evalkit.commands.options import CompareOptions
from evalkit.commands.public import takes
from evalkit.commands.result import Result, measured_rows, result_fields
from evalkit.errors import InputError, counted, listed, quoted
from evalkit.findings import Comparison, Gate, Notice, Row, Slice, slice_name
from evalkit.flags import Flag
from evalkit.metrics import Metric, Scorer, distinct, named_metric, parse_metrics
from evalkit.options import Amounts, Uncertainty, part, slicings
from evalkit.predictions import RANKING, REGRESSION, VALUES, Predictions
from evalkit.progress import track
from evalkit.reading import Reading, ReadRequirements
from evalkit.reading.infer.column_names import read_name
from evalkit.sections import Leaderboard
from evalkit.stats.calibration_error import why_no_interval
from evalkit.stats.drops import (
    BEYOND_NOISE,
    FEWEST_UNITS_FOR_T_TEST,
    lost_value_test,
    run_drop_test,
)
from evalkit.stats.gates import (
    Rule,
    gap_sections,
    judge,
    parse_amounts,
    parse_rules,
    with_intervals,
)
from evalkit.stats.intervals import limiting_units
from evalkit.stats.leaderboard import leaderboard
from evalkit.stats.paired import differences
from evalkit.stats.resampling import units
from evalkit.stats.slices import sliced
from evalkit.stats.verdicts import Matchup, drop_gates, matchup_of, verdicts

_BASELINE_NAMES = ("baseline", "prod", "production", "champion", "control", "old")
_RIVAL_WORDS = {"new", "candidate", "challenger"}


@dataclass(frozen=True)
class _ComparePlan:
    """The options of `compare`, with the metrics, rules and margins that they name parsed."""

    options: CompareOptions
    asked: list[Metric]
    gated: list[Metric]
    """The metrics that a margin or a rule judges."""
    rules: Sequence[Rule]
    margins: dict[str, float]
    uncertainty: Uncertainty
    needs: ReadRequirements

    @property
    def metrics(self) -> list[Metric]:
        return distinct(self.asked + self.gated)

    @property
    def ranked(self) -> list[Metric]:
        """The metrics that get a verdict. A user's function with no direction only serves rules."""
        return [each for each in self.metrics if each.direction != "none" or not each.function]


@dataclass
class _Examined:
    """The values and the tests, on all rows and in every slice."""

    rows: list[Row] = field(default_factory=list)
    trials: list[Matchup] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    scorers: Mapping[str, Scorer] = field(default_factory=dict)
    """Each model on all rows."""
    small_sets: int = 0
    """How many of the tested sets of rows were too small for a reliable interval."""


@takes(CompareOptions)
def compare(options: CompareOptions) -> Result:
    """Compare each model with the baseline on the same rows, overall and by slice.

    The baseline is the model called baseline, prod, production, champion, control or old, or else
    the first.

    `max_drop`, such as {"auc": 0.005}, fails a gate when a drop is significantly larger than that;
    with `strict`, unless it is shown to be smaller. Raises InputError on bad input.

    Example:
        >>> import evalkit
        >>> models = {"prod": [1, 0, 1, 0] * 50, "new": [1, 0, 0, 0] * 50}
        >>> result = evalkit.compare(y_true=[1, 0, 1, 0] * 50, y_pred=models, max_drop={"f1": 0.01})
        >>> result.comparisons[0].verdict, result.passed
        ('worse', False)
    """
    plan, reading = plan_and_read(options, partial(_plan, options))
    if not plan.asked:
        usual, _ = usual_metrics(reading, options.threshold is not None)
        plan = replace(plan, asked=usual[:1])
    return _compare_models(reading, plan)


def _plan(options: CompareOptions, offered: Sequence[Metric]) -> _ComparePlan:
    priced = cost_metrics(options.cost)
    asked = parse_metrics(options.metrics, [*offered, *priced]) or [*offered]
    guarded, margins = parse_margins(options.max_drop, [*offered, *asked, *priced])
    asked = distinct((asked or guarded) + priced)
    if options.strict and not margins:
        raise InputError(
            f"{Flag('--strict')} needs a margin to hold to, such as "
            f"{Flag('--max-drop', 'auc=0.005')}."
        )
    # A function's direction may just have been forgotten, and a drop always needs one.
    for metric in [metric for metric in asked if metric.function] + guarded:
        metric.require_direction()
    rules = parse_rules(options.require, "--require", [*offered, *asked, *guarded], fitting=False)
    gated = guarded + [rule.metric for rule in rules]
    needs = scoring_requirements(options, asked + gated, bool(gated), True, offered)
    return _ComparePlan(options, asked, gated, rules, margins, part(options, Uncertainty), needs)


def parse_margins(
    given: Amounts | None, asked: Sequence[Metric]
) -> tuple[list[Metric], dict[str, float]]:
    """The metrics that have a margin, and the margins by name."""
    amounts = parse_amounts(given, "--max-drop", "auc=0.005", [m.name for m in asked])
    if min(amounts.values(), default=0) < 0:
        raise InputError(f"{Flag('--max-drop')} takes how much worse a metric may get: 0 or more.")
    metrics = [named_metric(name, asked) for name in amounts]
    margins = {m.name: amount for m, amount in zip(metrics, amounts.values(), strict=True)}
    if len(margins) < len(amounts):
        raise InputError(f"{Flag('--max-drop')} names one metric twice.")
    for metric in metrics:
        low, high = metric.bounds
        if margins[metric.name] >= high - low:
            gate = Flag("--max-drop", f"{metric.name}={margins[metric.name]:g}")
            raise InputError(
                f"No model can fail {gate}, "
                f"as {metric.name} lies between {low:g} and {high:g}. A margin is in the metric's "
                "own units, so one point in a hundred is 0.01."
            )
    return metrics, margins


def _compare_models(reading: Reading, plan: _ComparePlan) -> Result:
    data, level, margins = reading.data, plan.uncertainty.level, plan.margins
    baseline = _baseline(plan.options.baseline, data)
    chosen, rules, strict = plan.metrics, plan.rules, plan.options.strict

    def gates_of(found: _Examined) -> tuple[Gate, ...]:
        return drop_gates(found.trials, level, margins, strict) + judge(rules, found.rows)

    found = _examine(data, baseline, plan)
    gates = gates_of(found)
    if gates and (unordered := without_tie_rule(data)):
        again = _examine(unordered, baseline, plan)
        gates = failing_on_tie_order(gates, gates_of(again))
    comparisons = tuple(map(_without_false_certainty, verdicts(found.trials, level, margins)))
    cautions = _cautions(comparisons, found.small_sets, strict)
    # The margins' gates come first, in their order.
    passed = {m: margins[m] for m, gate in zip(margins, gates, strict=False) if gate.passed}
    excused = _excused_drops(found.trials, passed, level)
    notices = [
        *found.notices,
        *inverted_scores(found.rows, chosen, reading.data.task),
        *cautions,
        *excused,
        *_about_promises(plan.asked),
    ]
    board = leaderboard(found.scorers, _on_leaderboard(data, plan), found.rows, plan.uncertainty)
    return Result(
        **result_fields("compare", reading, chosen, notices),
        results=tuple(found.rows),
        comparisons=comparisons,
        gates=gates,
        sections=(*board, *gap_sections(rules, found.rows), *many_classes(data)),
        baseline=baseline,
        level=level,
        _asked=tuple(metric.name for metric in plan.asked),
        _curves=lambda: list(benefit_curves(data, chosen)),
    )


def _baseline(name: str | None, data: Predictions) -> str:
    if len(models := list(data.models)) < 2:
        other_way = f"two columns with {Flag('--y-pred')}"
        if data.task == VALUES:
            other_way = f"name the column that tells the models apart with {Flag('--model')}"
        raise InputError(
            f"There is only one model, {quoted(models[0])}, and nothing to compare it with. Give "
            f"two files, or {other_way}."
        )
    if name is not None:
        return model_named(name, models, "--baseline")
    named = (model for usual in _BASELINE_NAMES for model in models if model.lower() == usual)
    return next(chain(named, _with_baseline_word(models)), models[0])


def _with_baseline_word(models: Sequence[str]) -> Iterator[str]:
    """Models such as `old_model` and `pred_prod`, but not `prod_retrained` beside `current`."""
    stems = {model: read_name(model).stem for model in models}
    shared = frozenset.intersection(*stems.values())
    own = {model: stem - shared for model, stem in stems.items()}
    others = [model for model in models if not own[model] & _RIVAL_WORDS]
    for usual in _BASELINE_NAMES:
        yield from (m for m in others if own[m] == {usual} or (usual in own[m] and others == [m]))


def _on_leaderboard(data: Predictions, plan: _ComparePlan) -> list[Metric]:
    first = [metric for metric in plan.ranked if metric.ranks][:1]
    return first if len(data.models) >= Leaderboard.FEWEST_MODELS else []


def _examine(data: Predictions, baseline: str, plan: _ComparePlan) -> _Examined:
    metrics, rules, margins, uncertainty = plan.metrics, plan.rules, plan.margins, plan.uncertainty
    found, parts = _Examined(), sliced(data, slicings(plan.options.by))
    # A model and metric that cannot be compared on all rows are not compared in slices either.
    blind: dict[tuple[str, str], str | None] = {}
    for where, in_slice in track(chain([(None, data)], parts), "Comparing", len(parts) + 1):
        in_slice = in_slice.drop_zero_weights()
        with_interval = distinct(with_intervals(rules) + _on_leaderboard(data, plan) * (not where))
        scorers = {name: Scorer(in_slice, output) for name, output in in_slice.models.items()}
        for name, scorer in scorers.items():
            found.rows += measured_rows(name, scorer, metrics, where, uncertainty, with_interval)
            if where is None:
                found.notices += scorer.caveats(metrics, name)
                found.notices += tie_notices(name, scorer, metrics)
                for m in plan.ranked if name != baseline else ():
                    blind[name, m.name] = why_no_interval(m) or blind_spot(
                        scorer, scorers[baseline], m
                    )
        if where is None:
            found.scorers = scorers
            found.notices += loose_margins(baseline, scorers[baseline], metrics, margins)
        trials = list(_trials(scorers, found.scorers, baseline, where, blind, plan))
        found.small_sets += (
            any(each.difference for each in trials) and limiting_units(in_slice) < FEW_UNITS
        )
        found.trials += trials
    return found


def _trials(
    scorers: Mapping[str, Scorer],
    on_all_rows: Mapping[str, Scorer],
    baseline: str,
    where: Slice,
    blind: Mapping[tuple[str, str], str | None],
    plan: _ComparePlan,
) -> Iterator[Matchup]:
    metrics, margins, uncertainty = plan.ranked, plan.margins, plan.uncertainty
    reference = scorers[baseline]
    data = reference.data
    count = units(data)
    # One row gives no interval, but a predicted number can be wild enough to judge without one.
    lone = count == 1 and data.task in (REGRESSION, VALUES)
    others = [(name, scorer) for name, scorer in scorers.items() if name != baseline]
    for name, scorer in track(others, "Comparing", len(others)):
        barred = {m.name: blind[name, m.name] for m in metrics}
        judged = [metric for metric in metrics if not barred[metric.name]]
        found = differences(scorer, reference, judged, uncertainty)
        for metric in metrics:
            undefined = scorer.measure(metric).undefined or reference.measure(metric).undefined
            untested = Comparison(
                model=name,
                baseline=baseline,
                metric=metric.name,
                slice=where,
                n=len(data),
                difference=None if undefined else scorer.value(metric) - reference.value(metric),
            )
            difference = found.get(metric.name)
            made = matchup_of(untested, metric, difference, undefined or barred[metric.name] or "")
            if not barred[metric.name] and (lost := lost_value_test(scorer, reference, metric)):
                reason = undefined or f"in some group, {metric.undefined or 'it has no value'}"
                made = Matchup(
                    replace(untested, difference=None, undefined=reason), metric, tested=lost
                )
            elif difference and (made.difference or lone):
                pair, whole = (scorer, reference), (on_all_rows[name], on_all_rows[baseline])
                margin = margins.get(metric.name, np.inf)
                made = replace(
                    made, tested=run_drop_test(pair, whole, metric, difference, margin, uncertainty)
                )
            if where and count < FEWEST_UNITS_FOR_T_TEST:
                made = replace(made, unproven="it is too small to prove that there is no drop")
            elif difference and difference.error == 0 and _could_be_chance(scorer, reference):
                made = replace(made, unproven="the rows are few, and the difference never varies")
            yield made


def _could_be_chance(model: Scorer, baseline: Scorer) -> bool:
    """Whether a difference may fail to vary by luck. Equal scores of many values are no luck."""
    data, scores = model.data, model.output.scores
    if limiting_units(data) >= FEW_UNITS:
        return False
    if data.task == RANKING or scores is None:
        return True
    return not np.array_equal(scores, baseline.output.scores) or len(np.unique(scores)) <= 2


def _without_false_certainty(comparison: Comparison) -> Comparison:
    if comparison.low is None or comparison.low != comparison.high:
        return comparison
    return replace(comparison, low=None, high=None, detectable=None)


def _cautions(comparisons: Sequence[Comparison], small_sets: int, strict: bool) -> Iterator[Notice]:
    for c in comparisons:
        if c.undefined and c.slice is None and c.difference is not None:
            message = f"{c.model} cannot be compared with {c.baseline} on {c.metric}"
            yield Notice("not_compared", f"{message}: {c.undefined}.")
    if fixed := sum(c.p is not None and c.low is None and not c.undefined for c in comparisons):
        yield Notice(
            "no_interval",
            f"No interval for {counted(fixed, 'difference')} that these rows never vary. Other "
            "rows may.",
        )
    # Where all rows get no verdict either, the slice is not the cause.
    judged = {(c.model, c.metric) for c in comparisons if c.slice is None and not c.undefined}
    skipped = dict.fromkeys(
        slice_name(c.slice) for c in comparisons if c.p is None and (c.model, c.metric) in judged
    )
    if skipped:
        effect = f"{Flag('--strict')} fails them" if strict else "No gate covers them"
        count = counted(len(skipped), "slice")
        message = f"Could not judge {count}, too small or undefined: {listed(skipped)}. {effect}."
        yield Notice("unjudged_slices", message)
    if small_sets:
        by_slice = any(c.slice for c in comparisons)
        where = f"In {counted(small_sets, 'set')} of rows" if by_slice else "Here"
        few = f"under {FEW_UNITS} rows, groups or rarer-class rows"
        yield Notice("few_rows", f"{where}, {few} make intervals rough.")


def _about_promises(metrics: Sequence[Metric]) -> Iterator[Notice]:
    if names := [metric.name for metric in metrics if metric.promises]:
        yield Notice(
            "coverage_not_ranked",
            f"The widest interval has the most {listed(names, show=str)}, so more is not better. "
            "To rank the models, use interval_score or wis.",
        )
    elif names := [metric.name for metric in metrics if not metric.ranks]:
        yield Notice(
            "coverage_not_ranked",
            f"An interval that covers nothing has the least {listed(names, show=str)}, so less is "
            "not better. To rank the models, use interval_score or wis.",
        )


def _excused_drops(
    trials: Sequence[Matchup], passed: Mapping[str, float], level: float
) -> Iterator[Notice]:
    """A drop over the margin passes if an equal model could show it by chance."""
    for each in (each for each in trials if each.metric.name in passed and each.tested):
        name, drop = each.metric.name, -each.metric.sign * (each.comparison.difference or 0)
        where = each.comparison.slice
        vast = each.tested and each.tested.drops.method == BEYOND_NOISE
        # Equal models often exceed a margin of 0, or any margin in some slice.
        # The gate of runs is more cautious than their verdict, which may so be "worse" in a pass.
        of_runs = bool(each.difference and each.difference.of_rows)
        shown = of_runs and each.tested and each.tested.differs.p <= 1 - level
        if drop > passed[name] and (vast or ((passed[name] > 0 or shown) and where is None)):
            place, flaw = (f" in {slice_name(where)}", "few") if where else ("", "noisy")
            evidence = "runs or rows" if of_runs else "rows"
            yield Notice(
                "excused_drop",
                f"{each.comparison.model} is worse on {name}{place} by {drop:.4g}, over the "
                f"margin of {passed[name]:g}. It passes only because these {evidence} are too "
                f"{flaw} to prove that. {Flag('--strict')} would fail it.",
            )
