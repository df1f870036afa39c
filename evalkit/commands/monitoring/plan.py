"""The metrics and rules that `monitor` watches: the recipe's own, and those of its options."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from evalkit.commands.compare import parse_margins
from evalkit.commands.costs import cost_metrics
from evalkit.commands.recipe_options import MonitorOptions
from evalkit.errors import InputError, listed, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.metrics import USUAL, Metric, distinct, parse_metric, parse_metrics
from evalkit.metrics.own_code import names_code
from evalkit.metrics.regions import COVERAGE, SET_SIZE, WIDTH
from evalkit.metrics.summaries.base import Summary
from evalkit.predictions import REGRESSION, TASKS
from evalkit.stats.gates import Rule, parse_rules
from evalkit.stats.promises import FitNoise
from evalkit.steps.conformal import Conformal
from evalkit.steps.promises import Promise
from evalkit.steps.recipe import StoredRecipe

PSI = Metric(
    "psi",
    "The population stability index over the fit's deciles, of the input that has moved most.",
    np.asarray,
    Summary,  # type: ignore[type-abstract]
    "values",
    TASKS,
    "lower",
    (0.0, math.inf),
)
"""It is measured on the recipe's inputs, so it is never scored as the others are."""


@dataclass(frozen=True)
class MonitorPlan:
    asked: list[Metric]
    """Those that were named, or else the defaults."""
    metrics: list[Metric]
    """All that are scored, which leaves out psi."""
    promised: dict[str, Promise]
    units: int
    constraints: list[Rule]
    drops: list[Rule]
    """Each --max-drop, as a bound on the value."""
    rules: list[Rule]
    notices: list[Notice]

    @classmethod
    def of(cls, options: MonitorOptions, recipe: StoredRecipe) -> Self:
        expects = recipe._expects
        promises, coverage = expects.promises, coverage_of(recipe)
        priced = cost_metrics(options.cost or (promises.cost if promises else None))
        promised = dict(promises.values) if promises else {}
        if promises and any(dict(metric.prices) != promises.cost for metric in priced):
            promised.pop("cost", None)
        if coverage and not promises:
            promised[COVERAGE.name] = Promise(coverage, 0.0)
        sets = coverage and expects.labels and (expects.class_columns or not expects.grades)
        extra = [*priced, PSI, *([SET_SIZE] if sets else [])]
        functions = promises.functions if promises else ()
        with _reminding_of(functions):
            named = parse_metrics(options.metrics, extra)
            rules = parse_rules(options.require, "--require", extra + named, fitting=False)
            guarded, margins = parse_margins(options.max_drop, extra + named)
        typed = [*named, *(rule.metric for rule in rules), *guarded]
        extra += typed
        for metric in typed:
            if not _is_as_fitted(metric, functions):
                promised.pop(metric.name, None)
        stored = {name: _stored_metric(name, extra, functions) for name in promised}
        limits = promises.constraints if promises else ()
        if promises and coverage:
            limits += (f"{COVERAGE.name}>={coverage:g}",)
        stored_rules = {text: _stored_rule(text, extra, functions) for text in limits}
        constraints = [rule for rule in stored_rules.values() if rule]
        usual = [metric for metric in stored.values() if metric]
        if not promises:
            usual = parse_metrics(USUAL[expects.task]) + usual + priced
            usual += [SET_SIZE if sets else WIDTH] if coverage else []
        asked = (
            distinct(named + (priced if options.cost else []))
            if named
            else distinct(usual + priced)
        )
        gated = [*(rule.metric for rule in (*constraints, *rules)), *guarded]
        for metric in typed:
            _refuse_unsuited(metric, recipe)
        lost = [text for text, found in (stored | stored_rules).items() if found is None]
        return cls(
            asked,
            [metric for metric in distinct([*asked, *gated]) if metric.name != PSI.name],
            promised,
            promises.units if promises else 1,
            constraints,
            [_drop_rule(metric, margins[metric.name], promised) for metric in guarded],
            rules,
            list(_shortcomings(recipe, lost)),
        )

    def noise(self, metric: Metric) -> FitNoise:
        promise = self.promised.get(metric.name)
        return FitNoise(promise.error if promise else None, self.units)


def coverage_of(recipe: StoredRecipe) -> float | None:
    return next((step.coverage for step in recipe._steps if isinstance(step, Conformal)), None)


def _name_again() -> str:
    return f"A recipe runs no code, so give your own function again, with {Flag('--metric')}."


@contextmanager
def _reminding_of(functions: Sequence[str]) -> Iterator[None]:
    """A recipe lists a function's promise by its bare name, which users will then type."""
    try:
        yield
    except InputError as error:
        if not any(quoted(name) in str(error) for name in functions):
            raise
        raise InputError(f"{error} {_name_again()}") from None


def _is_as_fitted(metric: Metric, functions: Sequence[str]) -> bool:
    """A function of the user's may have the name of a built-in metric."""
    return bool(metric.function) == (metric.name in functions)


def _stored_metric(name: str, extra: list[Metric], functions: Sequence[str]) -> Metric | None:
    """None for one that needs code or a history, neither of which a recipe holds."""
    with suppress(InputError):
        metric = parse_metric(name, extra)
        if _is_as_fitted(metric, functions) and not metric.history_power:
            return metric
    return None


def _stored_rule(text: str, extra: list[Metric], functions: Sequence[str]) -> Rule | None:
    """A recipe's text must never load code. A count says nothing of another number of rows."""
    with suppress(InputError):
        if not any(map(names_code, text.split(","))) and ":" not in text:
            (rule,) = parse_rules(text, "--subject-to", extra)
            if _is_as_fitted(rule.metric, functions) and not rule.metric.is_count:
                return rule
    return None


def _refuse_unsuited(metric: Metric, recipe: StoredRecipe) -> None:
    task = recipe._expects.task
    of_regions = metric.per_row is COVERAGE.per_row and coverage_of(recipe)
    if not (task in metric.tasks or of_regions or (task == REGRESSION and metric.in_regression)):
        raise InputError(f"{metric.name} does not suit this recipe, whose task is {task}.")
    if metric.history_power:
        raise InputError(
            f"{metric.name} needs each series' history, which monitor does not read. Use "
            "`evalkit score` on what `evalkit apply` writes."
        )


def _drop_rule(metric: Metric, margin: float, promised: dict[str, Promise]) -> Rule:
    if metric.name not in promised:
        has = f"only {listed(promised, show=str)}" if promised else "nothing, as it is an old one"
        raise InputError(
            f"{Flag('--max-drop')} has no promise of {metric.name} to measure a drop from: the "
            f"recipe promises {has}. Fit it again with that metric, or set a bound with "
            f"{Flag('--require')}."
        )
    bound = promised[metric.name].value - metric.sign * margin
    return Rule(
        f"max-drop {metric.name}={margin:g}", metric, ">=" if metric.sign > 0 else "<=", bound
    )


def _shortcomings(recipe: StoredRecipe, lost: list[str]) -> Iterator[Notice]:
    promises = recipe._expects.promises
    if promises is None:
        no_psi = (
            "" if recipe._expects.distributions else " Nor can it tell if its inputs have moved."
        )
        yield Notice(
            "old_recipe",
            "The recipe is of an older version, and lacks its held-out values, its constraints and "
            "any record that its probabilities held. So nothing is promised or estimated."
            f"{no_psi} Fit it again to have those.",
        )
    elif promises.basis == "in_sample":
        yield Notice(
            "in_sample",
            f"The recipe was fitted with {Flag('--folds', '0')}, so its promises flatter it.",
        )
    if lost:
        why = "A count or a scaled error does not carry over to other rows."
        if promises and any(name in text for name in promises.functions for text in lost):
            why = _name_again()
        yield Notice("not_judged", f"The recipe's {listed(lost)} went unchecked. {why}")
