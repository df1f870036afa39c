"""Calibrators. A new one is a step, its fitting function, and a line in METHODS."""

from collections.abc import Callable
from dataclasses import dataclass

from evalkit import limits
from evalkit.errors import InputError, listed
from evalkit.flags import Flag
from evalkit.metrics import Metric, parse_metric
from evalkit.predictions import BINARY, MULTILABEL, Predictions
from evalkit.steps.base import NOTHING, Fit, Fitter, Step, one_step
from evalkit.steps.blends.mean import mean_of_all
from evalkit.steps.calibration import curves, prior, softmax, stacking  # noqa: F401
from evalkit.steps.calibration.common import Settings
from evalkit.steps.crossfit import best_of
from evalkit.steps.per_column import StepPerClass

# `auto` fits each candidate some thirty times, so it leaves out those that would take minutes.
AUTO_STACKING_ROWS = 20_000
AUTO_CLASSES = 20


@dataclass(frozen=True)
class Method:
    fit: Callable[[Predictions, Settings], Step]
    joint: bool = False
    """Whether it takes all classes at once, rather than each against the rest."""
    stacks: bool = False
    """Whether it takes several models."""
    takes_raw: bool = True
    on_metric: bool = False
    """Whether it searches on the metric itself, which needs no weights to follow --per."""


METHODS = {
    "temperature": Method(softmax.fit_temperature, joint=True),
    "platt": Method(curves.fit_platt),
    "power": Method(curves.fit_power, takes_raw=False, on_metric=True),
    "clip": Method(curves.fit_clip, takes_raw=False, on_metric=True),
    "beta": Method(curves.fit_beta, takes_raw=False),
    "matrix": Method(softmax.fit_matrix, joint=True),
    "isotonic": Method(curves.fit_isotonic),
    "stack-logistic": Method(stacking.fit_logistic_stack, stacks=True),
    "stack-gbdt": Method(stacking.fit_tree_stack, stacks=True),
    "stack-mlp": Method(stacking.fit_neural_stack, stacks=True),
}
"""Simplest first, which is how `auto` breaks near ties."""

CHOICES = ("auto", "none", *METHODS, "sigmoid")


def calibrator(method: str, data: Predictions, metric: Metric, seed: int) -> Fitter:
    """The fitter for a name in CHOICES, if it suits the data's models."""
    if not data.has_class_scores():
        raise InputError("Calibration needs scores for classes, and these are predicted numbers.")
    method = "platt" if method == "sigmoid" else method
    if method != "none" and len(data.models) > limits.WEIGHED_MODELS:
        raise InputError(
            f"A stack takes up to {limits.WEIGHED_MODELS:,} models, and there are "
            f"{len(data.models):,}. Blend them with `evalkit tune`."
        )
    if method == "auto":
        return automatic(auto_candidates(data), data, metric, seed)
    if method == "none":
        return NOTHING if len(data.models) == 1 else mean_of_all("none")
    if reason := _unsuitable(method, data):
        raise InputError(f"{Flag('--method', method)} {reason}")
    chosen, settings = METHODS[method], Settings(metric, seed)

    def learn(data: Predictions) -> Step:
        data = data if chosen.on_metric else data.with_equal_groups()
        if data.task == BINARY or (chosen.joint and data.task != MULTILABEL):
            return chosen.fit(data, settings)
        parts = enumerate(data.labels)
        return StepPerClass(
            {label: chosen.fit(data.one_class(at), settings) for at, label in parts}
        )

    return one_step(method, learn)


def _fit_smooth(data: Predictions) -> Fit:
    method = "beta" if data.output.probabilities else "platt"
    return calibrator(method, data, parse_metric("logloss"), seed=0).fit(data)


SMOOTH = Fitter("smooth", _fit_smooth)
"""For a rule that multiplies small probabilities by large prices, which a staircase would blur."""


def automatic(names: list[str], data: Predictions, metric: Metric, seed: int) -> Fitter:
    candidates = [calibrator(name, data, metric, seed) for name in ("none", *names)]
    return best_of("auto", candidates, metric, seed, drops_early=True)


def auto_candidates(data: Predictions, stackers: bool = True) -> list[str]:
    def worth_trying(method: Method) -> bool:
        if method.stacks:
            small = data.task == BINARY and len(data) <= AUTO_STACKING_ROWS
            return stackers and (small or len(data.models) > 1)
        if data.task in (BINARY, MULTILABEL):
            return not method.joint  # on two classes they are forms of Platt and beta
        return len(data.labels) <= AUTO_CLASSES or method is METHODS["temperature"]

    return [
        name
        for name, method in METHODS.items()
        if worth_trying(method) and not _unsuitable(name, data)
    ]


def _unsuitable(name: str, data: Predictions) -> str | None:
    method = METHODS[name]
    if len(data.models) > 1 and not method.stacks:
        return (
            f"calibrates one model, and there are {len(data.models)}: {listed(data.models)}. Pick "
            f"one with {Flag('--y-pred')}, stack them with {Flag('--method', 'stack-logistic')}, "
            "or use `evalkit tune`."
        )
    if not method.takes_raw and not data.output.probabilities:
        return "needs probabilities, and these scores leave 0 to 1. Use platt or isotonic."
    if name == "matrix" and data.task != MULTILABEL and len(data.labels) > limits.MATRIX_CLASSES:
        return f"takes up to {limits.MATRIX_CLASSES} classes. Use temperature."
    return None
