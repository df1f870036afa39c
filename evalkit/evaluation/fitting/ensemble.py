"""What `prune` and `tune` share: check the members, and report the search among them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from evalkit.errors import InputError, listed
from evalkit.evaluation.fitting.contributions import contributions
from evalkit.evaluation.fitting.fitted_method import FittedMethod
from evalkit.evaluation.sections.correlations import correlations
from evalkit.metrics import Metric, Scorer
from evalkit.predictions import ORDINAL, REGRESSION, Predictions
from evalkit.report.steps import are_weights, describe_recipe
from evalkit.results import Notice, Section, finite
from evalkit.sections import (
    Ablation,
    ChosenMoves,
    ExploredMoves,
    FoldsKeptIn,
    SearchMove,
    TargetBlend,
    TargetBlends,
)
from evalkit.steps import selection
from evalkit.steps.base import Step
from evalkit.steps.targets import PerTarget

METHODS = (*selection.METHODS, "linear", "auto")


def check_blendable(data: Predictions, metric: Metric) -> list[Notice]:
    """Refuse a metric that no member has, and tell of scores on unlike scales."""
    reasons = []
    for output in data.models.values():
        reasons.append(Scorer(data, output).measure(metric).undefined)
        if reasons[-1] is None:
            break
    else:
        raise InputError(f"{metric.name} is undefined for every model: {reasons[0]}.")
    raw = [name for name, output in data.models.items() if not output.probabilities]
    if not raw or data.task in (REGRESSION, ORDINAL) or len(data.models) == 1:
        return []
    message = (
        f"The scores of {listed(raw)} are not probabilities, and a mean follows the widest scale. "
        "The method linear weighs scores of any scale."
    )
    return [Notice("raw_scores", message)]


def search_sections(
    selected: FittedMethod, ablations: Mapping[str, Ablation]
) -> list[Section[Any]]:
    """The moves chosen and explored, and each member's folds, effect and likeness to others."""
    steps = (step for fold in selected.folds for step in fold.fit.steps)
    kept = Counter(name for step in steps for name in step.inputs or ())
    path, explored = (
        [SearchMove(move.action, move.member, finite(move.value), move.size) for move in moves]
        for moves in (selected.fit.path, selected.fit.explored)
    )
    counts = [(name, kept[name]) for name in selected.data.models if selected.folds]
    effects = contributions(selected.fit.steps, selected.data)
    alike = correlations(selected.data, dict(effects.entries))
    sections: list[Section[Any]] = [
        ChosenMoves(path),
        ExploredMoves(explored),
        FoldsKeptIn(counts),
        replace(effects, ablations=ablations),
        alike,
    ]
    blends = [
        TargetBlend(target, _blend_in_words(step.targets[target], selected.data.one_target(at)))
        for step in selected.fit.steps
        if isinstance(step, PerTarget)
        for at, target in enumerate(selected.data.targets)
    ]
    return [*sections, TargetBlends(blends)] if blends else sections


def _blend_in_words(blend: Step, data: Predictions) -> str:
    effects = dict(contributions([blend], data).entries)
    return blend.in_words() if are_weights(effects, blend) else describe_recipe([blend], effects)
