"""The options of a decision rule, which `threshold` and `tune` share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from evalkit.commands.costs import cost_metrics
from evalkit.commands.fitting.conformal import metrics_to_score
from evalkit.commands.fitting.methods import FittedMethod
from evalkit.commands.fitting.options import ThresholdOptions, TuneOptions
from evalkit.errors import InputError
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.metrics import Metric, Scorer, distinct, parse_metrics
from evalkit.options import Costs, MetricNames, Names
from evalkit.predictions import Output, Predictions
from evalkit.stats.gates import Rule, parse_rules
from evalkit.steps import decisions
from evalkit.steps.base import apply_steps
from evalkit.steps.decisions.by_row import ByRow
from evalkit.steps.decisions.goal import Goal, has_exact_bound
from evalkit.steps.decisions.labels import sweeps_every_cut

_DRIFT = 1e-10


@dataclass(frozen=True)
class DecisionOptions:
    """The metrics, gates and constraints of one run. A cost, if given, is what is optimised."""

    asked: list[Metric]
    rules: list[Rule]
    constraints: tuple[Rule, ...]
    confidence: float | None

    @classmethod
    def of(
        cls, options: ThresholdOptions | TuneOptions, gated: Sequence[Metric] = ()
    ) -> "DecisionOptions":
        return cls.parse(
            options.metrics,
            options.require,
            options.subject_to,
            options.confidence,
            options.cost,
            gated,
        )

    @classmethod
    def parse(
        cls,
        metrics: MetricNames | None,
        require: Names | None = None,
        subject_to: Names | None = None,
        confidence: float | None = None,
        cost: Costs | None = None,
        gated: Sequence[Metric] = (),
    ) -> "DecisionOptions":
        """`gated` are further metrics that only gates may name."""
        priced = cost_metrics(cost)
        asked = distinct(priced + parse_metrics(metrics, priced))
        constraints = tuple(map(_with_slack, parse_rules(subject_to, "--subject-to", asked)))
        known = asked + [rule.metric for rule in constraints] + [*gated]
        return cls(asked, parse_rules(require, "--require", known), constraints, confidence)

    @property
    def mentioned(self) -> list[Metric]:
        return distinct(self.asked + metrics_to_score([*self.constraints, *self.rules]))

    @property
    def decides(self) -> bool:
        """Whether the metric to optimise judges decisions."""
        return bool(self.asked) and self.asked[0].needs == "decisions"

    def goal(self, metric: Metric) -> Goal:
        return Goal(metric, self.constraints, self.confidence)


def _with_slack(rule: Rule) -> Rule:
    """Loosen the bound slightly, so that rounding in sums of weights cannot break it."""
    slack = _DRIFT * abs(rule.bound)
    return replace(rule, bound=rule.bound + (slack if rule.symbol in ("<=", ">") else -slack))


def check_constraints(goal: Goal, method: str, selected: FittedMethod) -> Iterator[Notice]:
    """Refuse constraints that the fit could not meet; tell of those that held only in sample."""
    data = selected.data.only(selected.in_sample).drop_zero_weights()
    tightened = goal.tightened_for(data)
    if not tightened.is_met_by(data, data.output):
        uncut = apply_steps(selected.fit.steps[:-1], selected.data)
        scores = selected.data.only(uncut).drop_zero_weights()
        if isinstance(last := selected.fit.steps[-1], ByRow):
            method, scores = "exact", scores.only(Output(last.savings(scores)))
        raise InputError(_unreachable(goal, tightened.constraints, method, scores))
    for rule in goal.constraints if selected.folds else ():
        value = selected.held_out.measure(rule.metric).value
        if value is None or not rule.holds(value):
            shown = "undefined" if value is None else f"{value:.4f}"
            if value is not None and rule.holds(round(value, 4)):
                shown = f"{value:.8g}"
            guardable = goal.confidence is None and data.weights is None and data.groups is None
            guardable &= all(map(has_exact_bound, goal.constraints))
            advice = f" {Flag('--confidence')} adds a margin." * guardable
            message = f"{rule.text} holds in sample, but cross-fitted it is {shown}.{advice}"
            yield Notice("constraint_missed", message)


def _unreachable(goal: Goal, rules: Sequence[Rule], method: str, data: Predictions) -> str:
    """For each constraint, the best that it can do: under the others, if those can be met."""
    reachable = []
    for rule in rules:
        towards = replace(rule.metric, direction="higher" if rule.is_floor else "lower")
        others = tuple(other for other in rules if other is not rule)
        output = decisions.decider(method, data, Goal(towards, others)).fit(data).apply(data)
        scorer = Scorer(data, output)
        if all(other.holds(scorer.value(other.metric)) for other in others):
            given = f" with {', '.join(other.text for other in others)}" if others else ""
            reachable.append(f"{rule.metric.name} {scorer.value(rule.metric):.6g}{given}")
    wanted = " and ".join(rule.text for rule in goal.constraints)
    best = f" The best reachable is {', or '.join(reachable)}." if reachable else ""
    return f"No decision rule meets {wanted}.{best} Relax {Flag('--subject-to')}."


def search_notices(method: str, data: Predictions, goal: Goal) -> list[Notice]:
    if method != "exact" or decisions.is_exact(data, goal):
        return []
    if not sweeps_every_cut(goal):
        message = (
            f"For {goal.metric.name} here, the search is not exact: it tries a bounded set of "
            "cuts, and may miss the best."
        )
        return [Notice("bounded_search", message)]
    message = (
        f"For {goal.metric.name} here, the search is coordinate ascent: it tunes one value at a "
        "time, and may stop short of the best."
    )
    return [Notice("coordinate_ascent", message)]
