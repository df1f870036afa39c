"""Score predictions, tune thresholds, calibrate probabilities and prune ensembles.

The names below are the whole public API. They load on first use, so that the command line
starts without NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evalkit.api.apply import apply
    from evalkit.api.blend import blend
    from evalkit.api.calibrate import calibrate
    from evalkit.api.compare import compare
    from evalkit.api.custom_metric import custom_metric
    from evalkit.api.listing import MetricList, list_metrics
    from evalkit.api.prune import prune
    from evalkit.api.score import score
    from evalkit.api.threshold import threshold
    from evalkit.api.tune import tune
    from evalkit.errors import InputError
    from evalkit.estimators.scoring import scorer
    from evalkit.estimators.tuned import TunedClassifier, TunedRegressor
    from evalkit.evaluation.apply import Applied
    from evalkit.evaluation.fitting import FitResult
    from evalkit.evaluation.shown import Result
    from evalkit.steps.recipe import Recipe

__version__ = "0.2.0"

# Where each name is defined, unless it is a function with its own file in `api`.
_HOMES = {
    "Applied": "evaluation.apply",
    "FitResult": "evaluation.fitting",
    "InputError": "errors",
    "MetricList": "api.listing",
    "Recipe": "steps.recipe",
    "Result": "evaluation.shown",
    "TunedClassifier": "estimators.tuned",
    "TunedRegressor": "estimators.tuned",
    "list_metrics": "api.listing",
    "scorer": "estimators.scoring",
}

__all__ = [
    "Applied",
    "FitResult",
    "InputError",
    "MetricList",
    "Recipe",
    "Result",
    "TunedClassifier",
    "TunedRegressor",
    "apply",
    "blend",
    "calibrate",
    "compare",
    "custom_metric",
    "list_metrics",
    "prune",
    "score",
    "scorer",
    "threshold",
    "tune",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'evalkit' has no attribute {name!r}")
    return getattr(import_module("evalkit." + _HOMES.get(name, f"api.{name}")), name)


def __dir__() -> list[str]:
    return __all__
